"""Finds the horizon in one azimuth for a block of 16 × 16 cells, by marching across a height field.

Parallel rays from cell centres cross the raster's grid lines at the same offsets from their own cells. So a
row of 16 rays reads its heights with plain vector loads, and the whole block shares one list of crossings.
The answer is exact for the triangulated surface: each square is split along its lower diagonal, which hides
nothing that the square's sides do not. A single point anywhere is a block with one row and one lane.

Boxes have light under them, so they make no horizon and each slope is a ray of its own. A single point then
spreads up to 16 slopes over its row's lanes, which all cross the same cells.

The march goes in spans, and skips any span whose upper bound in the field's pyramid is under the horizon so
far, as in maximum mipmaps (Tevs, Ihrke and Seidel, 2008). Distances t count cells along the ray's major
axis, and a horizon is a slope in metres for each unit of t.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from umbracast.core.arrays import Floats, Integers
from umbracast.core.threads import per_thread
from umbracast.raycast.directional.height_field import (
    LEVEL_SHIFT,
    MAX_LEVELS,
    PADDING,
    SPAN_SHIFT,
    HeightField,
)
from umbracast.raycast.jit import inlined
from umbracast.raycast.simd import (
    ALL_LANES,
    WIDTH,
    Mask,
    aligned_rows,
    count_trailing_zeros,
    fma,
    load,
    load_flat,
    load_lane,
    maximum,
    minimum,
    select,
    splat,
    store,
)

#: The horizon of a ray that needs no more work, because it is absent or is known to be blocked.
FINISHED = np.float32(np.inf)
_SPAN = 1 << SPAN_SHIFT
#: A span crosses at most one grid line in each axis for each unit of t, and rounding may add one.
_MAX_CROSSINGS = 2 * _SPAN + 4
#: A ray that passes within this many cells of a vertex passes through it.
_SNAP = 1e-9

#: A ray's row and column at t = 0, and their changes for each unit of t. The larger change is 1 or -1.
Ray = tuple[float, float, float, float]
#: An array, and the start and end of the part of it that holds the slopes of interest, from the lowest up.
Slopes = tuple[Floats, int, int]


class MarchScratch(NamedTuple):
    """One thread's working memory."""

    #: The rays' starting heights, and their horizons so far, with a row for each row of the block.
    heights: Floats
    horizons: Floats
    #: For each level of the pyramid, the mask of the block's rows that could not skip its current span.
    rows_at_level: Integers
    #: For each crossing of a surface: the flat indices of its edge's two ends; and how far it is along that
    #: edge, and 1 / t. For each box that is crossed: its flat index; and the t of entering and of leaving.
    indices: Integers
    factors: Floats


@per_thread
def march_scratch() -> MarchScratch:
    """Returns the calling thread's working memory, which is allocated on first use."""
    return MarchScratch(
        heights=aligned_rows(WIDTH),
        horizons=aligned_rows(WIDTH),
        rows_at_level=np.zeros(MAX_LEVELS + 1, np.int64),
        indices=np.zeros((_MAX_CROSSINGS, 2), np.int64),
        factors=np.zeros((_MAX_CROSSINGS, 2), np.float32),
    )


@inlined
def march(
    field: HeightField,
    ray: Ray,
    t_max: float,
    rows: Mask,
    slopes: Slopes,
    is_single: bool,
    scratch: MarchScratch,
) -> None:
    """Raises `scratch.horizons` in some `rows` of a block, whose first cell casts `ray`, up to `t_max`.

    The horizons start as the least of the `slopes`. One that passes them all becomes FINISHED, and so does
    that of a ray which, at its starting slope, meets a box. With `is_single`, all lanes start from one point,
    and its horizon is rounded up to the next of the `slopes`, so that more spans can be skipped.
    """
    values, next_slope, end_slope = slopes
    ceiling = values[np.uint64(end_slope - 1)]
    row_count, column_count = field.heights.shape
    t_first, t_last = _clip_to_axis(0.0, t_max, ray[0], ray[2], row_count)
    t_first, t_last = _clip_to_axis(t_first, t_last, ray[1], ray[3], column_count)
    top_level = len(field.level_starts) - 1
    for level in range(top_level + 2):
        scratch.rows_at_level[level] = rows
    level = position = 0  # The position counts spans of level 0.
    while rows and t_first + _SPAN * position < t_last:
        length = 1 << (LEVEL_SHIFT * level)
        start = t_first + _SPAN * position
        end = min(t_first + _SPAN * (position + length), t_last)
        candidates = rows & scratch.rows_at_level[level + 1]
        reached = _rows_under_bound(field, level, ray, start, end, candidates, is_single, scratch)
        if reached and level:
            scratch.rows_at_level[level] = reached
            level -= 1
            continue
        if reached and len(field.bottoms):
            rows ^= _cross_boxes(field, ray, start, end, reached, is_single, scratch)
        elif reached:
            rows ^= _cross_surface(field, ray, start, end, reached, ceiling, scratch)
            if is_single and rows:
                while values[np.uint64(next_slope)] < load_lane(scratch.horizons, 0, 0):
                    next_slope += 1
                store(scratch.horizons, 0, select(1, values[np.uint64(next_slope)], FINISHED))
        position += length
        level = min(count_trailing_zeros(position) // LEVEL_SHIFT, top_level)


@inlined
def _clip_to_axis(first: float, last: float, start: float, step: float, size: int) -> tuple[float, float]:
    """Narrows a range of t to where, along one axis of `size` padded cells, the block is on the raster."""
    low, high = -WIDTH - start, size - 2 * PADDING - start
    if abs(step) < _SNAP:
        return first, last if low <= 0 <= high else first
    return max(first, min(low / step, high / step)), min(last, max(low / step, high / step))


@inlined
def _load_cells(raster: Floats, index: int, is_single: bool) -> Any:
    """Loads the cell that each lane of a row is over, given the flat index of the first lane's."""
    return splat(load_lane(raster, 0, index)) if is_single else load_flat(raster, index)


@inlined
def _rows_under_bound(
    field: HeightField,
    level: int,
    ray: Ray,
    start: float,
    end: float,
    rows: Mask,
    is_single: bool,
    scratch: MarchScratch,
) -> Mask:
    """The mask of the `rows` in which some ray is below the pyramid's bound for a span."""
    first_row = int(ray[0] + min(start * ray[2], end * ray[2]) + PADDING + _SNAP)
    first_column = int(ray[1] + min(start * ray[3], end * ray[3]) + PADDING + _SNAP)
    pitch, shift = field.maxima.shape[1], SPAN_SHIFT - 1 + LEVEL_SHIFT * level
    offset = field.level_starts[np.uint64(level)] * pitch + first_column
    reached = 0
    while rows:
        row = count_trailing_zeros(rows)
        rows &= rows - 1
        bounds = _load_cells(field.maxima, offset + ((first_row + row) >> shift) * pitch, is_single)
        rises, horizons = bounds - load(scratch.heights, row), load(scratch.horizons, row)
        reached |= ((rises > minimum(horizons * start, horizons * end)) != 0) << row
    return reached


@inlined
def _cross_surface(
    field: HeightField, ray: Ray, start: float, end: float, rows: Mask, ceiling: Any, scratch: MarchScratch
) -> Mask:
    """Raises the horizons over the edges that a span crosses, and returns the rows that are then finished."""
    pitch = field.heights.shape[1]
    count = _list_edges(ray[0], ray[2], pitch, ray[1], ray[3], 1, start, end, scratch, 0)
    count = _list_edges(ray[1], ray[3], 1, ray[0], ray[2], pitch, start, end, scratch, count)
    finished = 0
    while rows:  # Two rows share each pass over the crossings. An odd one out is paired with itself.
        row = count_trailing_zeros(rows)
        rows &= rows - 1
        other = count_trailing_zeros(rows) if rows else row
        rows &= rows - 1
        heights, horizons = load(scratch.heights, row), load(scratch.horizons, row)
        other_heights, other_horizons = load(scratch.heights, other), load(scratch.horizons, other)
        for index in range(np.uint64(count)):
            # With the arguments in this order, NaN is ignored.
            horizons = maximum(_slopes_to(field, row * pitch, heights, scratch, index), horizons)
            other_horizons = maximum(
                _slopes_to(field, other * pitch, other_heights, scratch, index), other_horizons
            )
        finished |= _store_horizons(scratch, row, horizons, horizons > ceiling)
        finished |= _store_horizons(scratch, other, other_horizons, other_horizons > ceiling)
    return finished


@inlined
def _slopes_to(field: HeightField, offset: int, heights: Any, scratch: MarchScratch, crossing: Any) -> Any:
    """The slopes from a row of rays, `offset` cells after the block's first, to where they cross an edge."""
    first = load_flat(field.heights, scratch.indices[crossing, 0] + offset)
    second = load_flat(field.heights, scratch.indices[crossing, 1] + offset)
    return fma(second - first, scratch.factors[crossing, 0], first - heights) * scratch.factors[crossing, 1]


@inlined
def _store_horizons(scratch: MarchScratch, row: int, horizons: Any, is_finished: Mask) -> Mask:
    """Stores a row's horizons, and returns that row's bit if all of its rays are finished."""
    store(scratch.horizons, row, select(is_finished, FINISHED, horizons))
    return (is_finished == ALL_LANES) << row


@inlined
def _list_edges(
    origin: float,
    step: float,
    stride: int,
    other_origin: float,
    other_step: float,
    other_stride: int,
    start: float,
    end: float,
    scratch: MarchScratch,
    count: int,
) -> int:
    """Appends the crossings of one axis's grid lines, after `start` and up to `end`. Returns the count."""
    if abs(step) < _SNAP:
        return count
    # The axis is mirrored if need be, so that the ray runs towards higher lines.
    sign, speed = 1 if step > 0 else -1, abs(step)
    origin, inverse_speed = sign * origin, 1 / speed
    for line in range(
        math.floor(origin + start * speed + _SNAP) + 1, math.floor(origin + end * speed + _SNAP) + 1
    ):
        t = (line - origin) * inverse_speed
        across = other_origin + t * other_step + PADDING
        whole = int(across + _SNAP)
        index, entry = (sign * line + PADDING) * stride + whole * other_stride, np.uint64(count)
        scratch.indices[entry, 0] = index
        # At a vertex the next one plays no part, and must not spoil the height by being a hole.
        scratch.indices[entry, 1] = index + other_stride * (across - whole > _SNAP)
        scratch.factors[entry, 0] = across - whole
        scratch.factors[entry, 1] = np.float32(1) / np.float32(t)
        count += 1
    return count


@inlined
def _cross_boxes(
    field: HeightField, ray: Ray, start: float, end: float, rows: Mask, is_single: bool, scratch: MarchScratch
) -> Mask:
    """Finishes the rising rays that meet a box within a span, and returns the rows that are then finished."""
    pitch = field.heights.shape[1]
    count = _list_cells(ray, start, end, pitch, scratch)
    finished = 0
    while rows:
        row = count_trailing_zeros(rows)
        rows &= rows - 1
        heights, slopes = load(scratch.heights, row), load(scratch.horizons, row)
        is_finished = slopes >= FINISHED
        for index in range(np.uint64(count)):
            cell = scratch.indices[index, 0] + row * pitch
            tops = _load_cells(field.heights, cell, is_single)
            bottoms = _load_cells(field.bottoms, cell, is_single)
            enters_under_top = tops > fma(slopes, scratch.factors[index, 0], heights)
            leaves_over_bottom = fma(slopes, scratch.factors[index, 1], heights) > bottoms
            is_finished |= enters_under_top & leaves_over_bottom
        finished |= _store_horizons(scratch, row, slopes, is_finished)
    return finished


@inlined
def _list_cells(ray: Ray, start: float, end: float, pitch: int, scratch: MarchScratch) -> int:
    """Lists the cells that a span passes through, and returns their number."""
    count, t = 0, start
    while t < end and count < _MAX_CROSSINGS:
        row, row_exit = _cell_on_axis(ray[0], ray[2], t)
        column, column_exit = _cell_on_axis(ray[1], ray[3], t)
        scratch.indices[count, 0] = row * pitch + column
        scratch.factors[count, 0] = t
        t = min(min(row_exit, column_exit), end)
        scratch.factors[count, 1] = t
        count += 1
    return count


@inlined
def _cell_on_axis(origin: float, step: float, t: float) -> tuple[int, float]:
    """The padded index of the cell that a ray is in just after `t`, and the t at which it leaves it."""
    shifted = origin + PADDING + 0.5
    cell = int(shifted + t * step + math.copysign(_SNAP, step))
    return cell, (cell + (step > 0) - shifted) / step if abs(step) >= _SNAP else math.inf
