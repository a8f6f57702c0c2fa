"""Reads the names, references and lists of numbers in GML."""

import functools
from array import array
from contextlib import suppress
from typing import Any

import numpy as np

from umbracast.core.arrays import Floats, Integers
from umbracast.io.geo.city.city import NONE

#: An element of lxml's.
Element = Any

HREF = "{http://www.w3.org/1999/xlink}href"
#: Lists of numbers wait as text until there are this many, and are then converted together.
_BATCH_SIZE = 10_000


@functools.lru_cache(4096)
def local_name(tag: object) -> str:
    """A tag without its namespace, which is all that differs between most tags of CityGML 1, 2 and 3."""
    return str(tag).rpartition("}")[2]


def children_by_name(element: Element) -> dict[str, Element]:
    return {local_name(child.tag): child for child in element[:]}


def id_of(element: Element) -> str:
    """The element's `gml:id`, in any version of GML, or an empty string."""
    for name, value in element.items():
        if name.endswith("}id"):
            return str(value)
    return ""


def key_of(reference: str) -> int:
    """The number by which an id is known, given a reference such as "#id". Millions of ids fit in an array.

    Only the fragment counts, so a reference to another file leads nowhere and opens nothing.
    """
    return hash(reference.rpartition("#")[2].strip())


def parse_numbers(text: str | None) -> Floats:
    """The numbers in a text, with NaN for each word that is not one."""
    words = (text or "").replace(",", " ").split()
    numbers = np.full(len(words), np.nan)
    for index, word in enumerate(words):
        with suppress(ValueError):
            numbers[index] = float(word)
    return numbers


class NumberLists:
    """Collects lists of numbers from their texts."""

    def __init__(self) -> None:
        #: The texts that are not yet converted. Append to it, and call `convert_if_due` now and then.
        self.texts: list[str] = []
        self._numbers = array("d")
        self._sizes = array("q")

    def convert_if_due(self) -> None:
        if len(self.texts) >= _BATCH_SIZE:
            self._convert(self.texts)
            self.texts.clear()

    def arrays(self) -> tuple[Floats, Integers]:
        """Returns all the numbers, and how many each list has."""
        self._convert(self.texts)
        self.texts.clear()
        return np.asarray(self._numbers), np.asarray(self._sizes)

    def _convert(self, texts: list[str]) -> None:
        """Converts all the texts in one call, with a NaN to end each. A bad word is found by halving."""
        numbers = np.empty(0)
        with suppress(ValueError, DeprecationWarning):
            numbers = np.fromstring(" nan ".join([*texts, ""]), sep=" ") if texts else numbers
        is_end = np.isnan(numbers)
        if len(ends := np.flatnonzero(is_end)) == len(texts):
            self._numbers.frombytes(numbers[~is_end].tobytes())
            self._sizes.frombytes((np.diff(ends, prepend=-1) - 1).astype(np.int64).tobytes())
        elif len(texts) > 16:
            self._convert(texts[: len(texts) // 2])
            self._convert(texts[len(texts) // 2 :])
        else:
            for each in map(parse_numbers, texts):
                self._numbers.frombytes(each.tobytes())
                self._sizes.append(len(each))


def find_keys(defined: Integers, wanted: Integers) -> Integers:
    """Returns the row of `defined` that each row of `wanted` refers to, or NONE.

    A row holds a key and the number of the top-level feature that it is in. Files that were joined from
    several may repeat an id, and then the one in the same feature is meant.
    """
    if not (len(defined) and len(wanted)):
        return np.full(len(wanted), NONE)
    keys, ranks = np.unique(defined[:, 0], return_inverse=True)
    feature_count = max(defined[:, 1].max(), wanted[:, 1].max()) + 1
    places = ranks * feature_count + defined[:, 1]
    order = np.argsort(places, kind="stable")
    wanted_ranks = np.searchsorted(keys, wanted[:, 0]).clip(max=len(keys) - 1)
    # That is the last one up to the wanted feature, or failing that the first one after it.
    found = np.searchsorted(places[order], wanted_ranks * feature_count + wanted[:, 1], "right") - 1
    found += (found < 0) | (ranks[order[found]] != wanted_ranks)
    return np.where(keys[wanted_ranks] == wanted[:, 0], order[found], NONE)


def as_table(values: "array[int]", width: int) -> Integers:
    """Views a flat array of integers as rows."""
    return np.asarray(values).reshape(-1, width)
