"""A weather file's records as it gives them, and the parsing of cells that both formats share."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from umbracast.core import validate
from umbracast.core.arrays import Floats, Integers
from umbracast.errors import InputError, about
from umbracast.io.tables import numerals

#: The order of the columns of an array of irradiances.
COMPONENTS = ("GHI", "DNI", "DHI")
#: A line's number, and its cells.
Row = tuple[int, list[str]]

#: W/m². Values outside this range are missing. The codes for that are 9999 in EPW, and -9900 in TMY3.
_LOWEST, _HIGHEST = -50, 2000
_BLANKS = ("", "-", "na", "n/a", "#n/a", "nan", "null", "none")


class Station(NamedTuple):
    """The place that a file's header gives."""

    name: str
    latitude: float
    longitude: float
    #: Hours ahead of UTC.
    utc_offset: float


class Records(NamedTuple):
    """N records, in the order of the file."""

    station: Station
    line_numbers: Integers
    months: Integers
    days: Integers
    #: Minutes from midnight to the end of each record.
    ends: Integers
    #: W/m², of shape (N, 3) in the order of `COMPONENTS`. A missing value is NaN.
    irradiance: Floats
    #: Hours from a record's time, taken as UTC, to the instant of its irradiance. Only PVGIS gives this.
    irradiance_time_offset: float | None = None


def parse_station(name: str, latitude: str, longitude: str, utc_offset: str) -> Station:
    """Parses the cells of a header that give the place."""

    def parse(text: str, what: str, low: float, high: float) -> float:
        value = numerals.parse_coordinate(text, what)
        if value is None:
            value = parse_decimal(text, f"the header's {what}")
        with about(f"the header's {what}"):
            return validate.number(low, high)(value)

    return Station(
        name.strip(),
        parse(latitude, "latitude", -90, 90),
        parse(longitude, "longitude", -180, 360),
        parse(utc_offset, "time zone", -12, 14),
    )


def parse_decimal(text: str, location: str) -> float:
    """Parses a number that is too small to have thousands, so that either mark is a decimal one."""
    return numerals.parse_number(text.strip(), "," if "," in text else ".", location)


def take_columns(rows: Iterable[Row], indices: Sequence[int]) -> tuple[Integers, list[Sequence[str]]]:
    """Returns the rows' line numbers, and the cells of the columns at these indices."""
    line_numbers, kept = [], []
    needed = max(indices) + 1
    for number, cells in rows:
        if len(cells) < needed:
            raise InputError(
                f"line {number} has {len(cells)} of the {needed} fields that are needed; "
                "the file may be cut short"
            )
        line_numbers.append(number)
        kept.append([cells[index] for index in indices])
    if not kept:
        raise InputError("there are no records under the header")
    return np.array(line_numbers), list(zip(*kept, strict=True))


def distinct_cells(cells: Sequence[str], line_numbers: Integers) -> dict[str, int]:
    """Returns each different cell, with the first line that has it."""
    first_lines: dict[str, int] = {}
    for cell, number in zip(cells, line_numbers.tolist(), strict=True):
        first_lines.setdefault(cell, number)
    return first_lines


def parse_integers(cells: Sequence[str], line_numbers: Integers, what: str, low: int, high: int) -> Integers:
    """Parses a column of whole numbers from `low` to `high`."""
    values = {}
    for cell, number in distinct_cells(cells, line_numbers).items():
        value = parse_decimal(cell, f"line {number}: the {what}")
        if value % 1 or not low <= value <= high:
            raise InputError(f"line {number}: the {what} is {value:g}, but must be from {low} to {high}")
        values[cell] = int(value)
    return np.array([values[cell] for cell in cells])


def parse_irradiance(cells: Sequence[str], line_numbers: Integers, what: str) -> Floats:
    """Parses a column in W/m². The slightly negative values that a sensor gives at night become 0."""
    first_lines = distinct_cells(cells, line_numbers)
    # Where no number shows the decimal mark, one such as 1,013 has thousands.
    marks = numerals.find_decimal_marks(cell.strip() for cell in first_lines)
    mark = marks.pop() if len(marks) == 1 else None if marks else ""
    values = {}
    for cell, number in first_lines.items():
        text = cell.strip()
        is_blank = text.lower() in _BLANKS
        value = math.nan if is_blank else numerals.parse_number(text, mark, f"line {number}: the {what}")
        values[cell] = max(value, 0) + 0.0 if _LOWEST <= value <= _HIGHEST else math.nan
    return np.array([values[cell] for cell in cells])
