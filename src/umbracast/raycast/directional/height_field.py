"""A raster of heights as the terrain kernel reads it: padded, and with a pyramid of upper bounds.

The heights have a border of NaN, so that the 16 × 16 rays of a tile can leave the raster with no test at
each step. Level l of the pyramid bounds whatever a ray can cross within one span of that level. Its rows are
coarse, but it has an entry for every column, so that 16 neighbouring rays load their bounds at once.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from umbracast.core.arrays import Floats, Integers
from umbracast.raycast.parallel import thread_pool
from umbracast.raycast.simd import WIDTH

#: The cells of NaN on every side.
PADDING = WIDTH + 2
#: A span of level 0 is 2 ** this many cells long, and each level's is 2 ** `LEVEL_SHIFT` times the last.
SPAN_SHIFT = 3
LEVEL_SHIFT = 2
MAX_LEVELS = 6
#: The cells that are converted together, which bounds the memory for temporary arrays.
_CELLS_PER_JOB = 1 << 18

#: Gives the heights (rows, columns) of a slice of a raster's rows.
RowReader = Callable[[slice], Floats]


class HeightField(NamedTuple):
    """A triangulated surface with solid ground under it or, if it has `bottoms`, a box in each cell."""

    #: float32 of shape (rows, columns), with `PADDING` added on every side.
    heights: Floats
    #: The undersides of the boxes, laid out like `heights`, or empty.
    bottoms: Floats
    #: The pyramid's levels, one below the other, and the first row of each.
    maxima: Floats
    level_starts: Integers
    #: The greatest height.
    top: float


def build_height_field(
    shape: tuple[int, ...], heights: RowReader, bottoms: RowReader | None = None
) -> HeightField:
    """Reads a raster of this (rows, columns) strip by strip. A height of NaN is a hole."""
    padded = _read_padded(shape, heights)
    span, ratio = 1 << SPAN_SHIFT, 1 << LEVEL_SHIFT
    # A level's row stands for half a span of starting rows. A ray touches cells up to one past its span.
    levels = [_window_maxima(padded, span // 2, span // 2 + span + 1, 1, span + 2)]
    while span < max(shape) and len(levels) < MAX_LEVELS:
        levels.append(_window_maxima(levels[-1], ratio, 3 * ratio - 2, span, ratio))
        span *= ratio
    row_counts = [len(level) for level in levels]
    return HeightField(
        heights=padded,
        bottoms=_read_padded(shape, bottoms) if bottoms else np.empty((0, 0), np.float32),
        maxima=np.concatenate(levels),
        level_starts=np.cumsum(row_counts) - row_counts,
        top=float(np.fmax.reduce(levels[-1], None, initial=-np.inf)),
    )


def _read_padded(shape: tuple[int, ...], read: RowReader) -> Floats:
    padded = np.full(np.add(shape, 2 * PADDING), np.nan, np.float32)
    inside, step = padded[PADDING:-PADDING, PADDING:-PADDING], max(_CELLS_PER_JOB // shape[1], 1)

    def read_strip(first: int) -> None:
        rows = slice(first, min(first + step, shape[0]))
        inside[rows] = read(rows)

    thread_pool.run_all(read_strip, range(0, shape[0], step), "Preparing the terrain")
    return padded


def _window_maxima(
    values: Floats, row_step: int, row_count: int, column_step: int, column_count: int
) -> Floats:
    """Entry (i, j) is the maximum of `row_count` rows from `i * row_step`, and of some columns from j.

    Those are `column_count` columns that lie `column_step` apart. NaN is ignored.
    """
    in_rows = values[::row_step].copy()
    for offset in range(1, row_count):
        rows = values[offset::row_step]
        np.fmax(in_rows[: len(rows)], rows, out=in_rows[: len(rows)])
    maxima = in_rows.copy()
    for offset in range(column_step, min(column_count * column_step, values.shape[1]), column_step):
        np.fmax(maxima[:, :-offset], in_rows[:, offset:], out=maxima[:, :-offset])
    return maxima
