"""Fills the cells of a grid that no point fell in, from the nearest known cells in their row and column."""

import numpy as np
from numpy.typing import NDArray

from umbracast.core.arrays import Floats, Integers

Mask = NDArray[np.bool_]
#: The weight of a known cell that has none opposite, and so can only be copied, relative to one that has.
_ONE_SIDED_WEIGHT = 1e-6


class Gaps:
    """The N wanted cells that are not known, each with the known cell on each of its four sides.

    Those are weighted by the inverse of their distance. That is linear interpolation along the row and
    along the column, so a gap in a plane is filled exactly.
    """

    def __init__(self, is_known: Mask, is_wanted: Mask) -> None:
        column_count = is_known.shape[1]
        #: Flat indices (N,).
        self.cells = np.flatnonzero(is_wanted & ~is_known)
        rows, columns = np.divmod(self.cells, column_count)
        across = _distances(is_known, rows, columns)
        down = _distances(is_known.T, columns, rows)
        steps = np.array([-1, 1, -column_count, column_count], np.int32)[:, None]
        distances = np.concatenate([across, down])
        self._sides = self.cells.astype(np.int32) + steps * distances
        self._has_side = distances > 0
        self._weights = np.divide(self._has_side, np.maximum(distances, 1), dtype=np.float32)
        self._weights *= np.where(self._has_side[[1, 0, 3, 2]], np.float32(1), np.float32(_ONE_SIDED_WEIGHT))

    def interpolate(self, values: Floats, min_sides: int = 1) -> Floats:
        """Returns a value (N,) for each gap, or NaN where fewer than `min_sides` sides have a finite one."""
        sides = values.take(self._sides).astype(np.float32, copy=False)
        has_value = self._has_side & np.isfinite(sides)
        weights = self._weights * has_value
        with np.errstate(invalid="ignore"):
            means = np.einsum("ij,ij->j", np.where(has_value, sides, 0), weights) / weights.sum(0)
        return np.where(has_value.sum(0, np.uint8) >= min_sides, means, np.nan)


def _distances(is_known: Mask, lines: Integers, positions: Integers) -> Integers:
    """The cells (2, N) back and forward along a row to a known one, from unknown ones; 0 if there is none."""
    # A known cell is added at both ends of each row, so that no search runs on into the next.
    padded = np.pad(is_known, ((0, 0), (1, 1)), constant_values=True)
    width = padded.shape[1]
    flat = padded.ravel()
    starts = lines * width + positions + 1
    known = np.flatnonzero(flat)
    following = np.cumsum(flat, dtype=np.int32).take(starts)
    back, forward = starts - known.take(following - 1), known.take(following) - starts
    return np.array([back * (back <= positions), forward * (positions + forward < width - 2)], np.int32)


def fill_gaps(values: Floats, is_wanted: Mask) -> None:
    """Replaces each NaN among the wanted cells, in place. There must be a value somewhere."""
    gaps = Gaps(~np.isnan(values), is_wanted)
    filled = gaps.interpolate(values)
    values.put(gaps.cells, filled)
    if np.isnan(filled).any():  # These have no value in their row or column, until the others are filled.
        everywhere = Gaps(~np.isnan(values), ~is_wanted)
        spread = values.copy()
        spread.put(everywhere.cells, everywhere.interpolate(values))
        gaps = Gaps(~np.isnan(spread), is_wanted)
        values.put(gaps.cells, gaps.interpolate(spread))
