"""Reads CityJSON's lists and objects leniently, so that a bad value costs only itself."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import chain
from typing import Any

import numpy as np

from umbracast.core.arrays import Floats

Json = dict[str, Any]

#: What a value of the wrong type or shape raises.
MALFORMED = AttributeError, LookupError, OverflowError, TypeError, ValueError


def as_numbers(values: Sequence[Any]) -> Floats:
    """Converts a flat list to floats, with NaN for whatever is not a number."""
    with suppress(*MALFORMED):
        return np.fromiter(values, float, len(values))
    return np.array([each if type(each) in (int, float) and abs(each) < 1e300 else np.nan for each in values])


def as_rows(rows: Any, width: int) -> Floats:
    """Converts a list of points to an array (N, width), with NaN for whatever is not such a point."""
    rows = [row if type(row) is list and len(row) == width else [None] * width for row in as_list(rows)]
    return as_numbers(list(chain.from_iterable(rows))).reshape(-1, width)


def as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def as_dict(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def flatten(boundaries: list[Any], values: object, depth: int) -> list[Any]:
    """A value for each of a geometry's polygons, from lists that are nested alike. A missing one is None."""
    padded = (as_list(values) + [None] * len(boundaries))[: len(boundaries)]
    if not depth:
        return padded
    return [each for part in zip(boundaries, padded, strict=True) for each in flatten(*part, depth - 1)]
