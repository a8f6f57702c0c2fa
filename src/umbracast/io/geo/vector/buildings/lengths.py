"""Parses heights and counts of storeys as people write them in tags and fields."""

import math
import re

from umbracast.errors import InputError
from umbracast.io.units import METRES_PER_UNIT, metres_in

#: A length such as 7,5 or 12 m or 10'6" or 10 ft 6 in.
_LENGTH = re.compile(
    r"""
    (?P<number> -? (?: \d+ (?:[.,]\d*)? | \.\d+ ) (?:e[-+]?\d+)? ) \s*
    (?: (?P<foot_mark> ['\u2019\u2032] | ft | feet ) [\s-]* (?P<inches> \d+ (?:\.\d*)? ) \s*
        (?: ["\u201d\u2033] | '' | in(?:ch(?:es)?)? )?
      | (?P<unit> [^\W\d]+ | ['\u2019\u2032] ) )? \.?
    """,
    re.VERBOSE,
)
#: Words and signs that make a value approximate, which changes nothing.
_APPROXIMATION = re.compile(r"^(?:[~≈]|ca?\b\.?|circa|approx\w*\.?|about)\s*|\s*[+?]$")
#: What separates the values in a list such as 9;12, or the ends of a range such as 2-3.
_SEPARATOR = re.compile(r";|(?<=\d)\s*[-–]\s*(?=\d)")
#: Storeys as India and the Gulf count them: the ground floor, and so many more.
_GROUND_PLUS = re.compile(r"g(?:\s*\+\s*(\d+))?")
#: A number such as 1,234, whose comma may separate either decimals or thousands.
_AMBIGUOUS_COMMA = re.compile(r"[1-9]\d{0,2},\d{3}\b")
_STOREY_WORDS = re.compile("floors?|levels?|stor(eys?|y|ies)")
_UNIT_SIGNS = dict.fromkeys("'\u2019\u2032", "ft") | dict.fromkeys("\u043c米", "m")
_EMPTY_VALUES = ("", "none", "nan", "null", "<null>", "n/a", "na", "unknown", "-")


def parse_length(text: str, unit: float, storey_height: float) -> float | None:
    """Returns metres, or NaN for an empty value, or None for one that cannot be read.

    `unit` is the metres in a bare number. Of a list or a range, the greatest value counts.
    """
    text = text.strip().lower()
    if text in _EMPTY_VALUES:
        return math.nan
    if match := _GROUND_PLUS.fullmatch(text):
        return (1 + int(match[1] or 0)) * storey_height
    parts = [_APPROXIMATION.sub("", part.strip()) for part in _SEPARATOR.split(text) if part.strip()]
    lengths = []
    for part in reversed(parts):  # In "20-30 ft" the unit of the last value is that of the first too.
        match = _LENGTH.fullmatch(part)
        if not match or _AMBIGUOUS_COMMA.match(part):
            return None
        if word := "ft" if match["foot_mark"] else match["unit"]:
            try:
                unit = (
                    storey_height if _STOREY_WORDS.fullmatch(word) else metres_in(_UNIT_SIGNS.get(word, word))
                )
            except InputError:
                return None
        inches = float(match["inches"] or 0)
        lengths.append(float(match["number"].replace(",", ".")) * unit + inches * METRES_PER_UNIT["in"])
    return max(lengths, default=None)
