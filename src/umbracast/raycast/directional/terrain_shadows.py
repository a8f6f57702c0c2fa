"""Clears from the tiles' masks the points that a height field hides.

Directions that share an azimuth form a fan. One march finds the horizon in that azimuth, and each
direction of the fan is then compared with it.
"""

import math
from typing import NamedTuple

import numpy as np

from umbracast.core.arrays import Floats, Integers
from umbracast.raycast.directional.height_field import HeightField
from umbracast.raycast.directional.horizon_march import FINISHED, MarchScratch, march
from umbracast.raycast.jit import inlined, kernel
from umbracast.raycast.simd import (
    WIDTH,
    count_trailing_zeros,
    load,
    load_flat,
    load_lane,
    reduce_min,
    select,
    splat,
    store,
)

#: Radians. Azimuths that round to the same multiple of this are one.
_AZIMUTH_PRECISION = 1e-9
#: A vertical direction is given this speed across the raster, in cells for each metre.
_MIN_SPEED = 1e-9


class Fans(NamedTuple):
    """F fans, which between them hold M directions."""

    #: Each fan's change in row and in column (F, 2) for each cell along its major axis.
    steps: Floats
    #: Where each fan starts in `members`, and where the last one ends.
    starts: Integers
    #: The directions' indices (M,), fan by fan and from the lowest up, and their rises for each step.
    #: Those are padded, so that a vector can be loaded from any of them.
    members: Integers
    slopes: Floats


def make_fans(directions: Floats, cells_from_metres: Floats) -> Fans:
    """Groups unit vectors (M, 3) by azimuth.

    `cells_from_metres` (2, 2) takes a step in x and y to one in rows and columns.
    """
    velocities = directions[:, :2] @ cells_from_metres.T
    velocities[np.abs(velocities).max(1) < _MIN_SPEED] = 0, _MIN_SPEED
    speeds = np.abs(velocities).max(1)
    slopes = directions[:, 2] / speeds
    keys = np.rint(np.arctan2(*velocities.T) / _AZIMUTH_PRECISION)
    members = np.lexsort((slopes, keys))
    starts = np.flatnonzero(np.diff(keys[members], prepend=-np.inf, append=np.inf))
    steps = (velocities / speeds[:, None])[members[starts[:-1]]]
    return Fans(steps, starts, members, np.pad(slopes[members].astype(np.float32), (0, WIDTH)))


@kernel
def cast_terrain_shadows(
    field: HeightField, cells: Floats, heights: Floats, fans: Fans, scratch: MarchScratch, masks: Integers
) -> None:
    """Updates `masks` (T, M, 16), given the `heights` (T * 16, 16) of the tiles' points.

    `cells` holds their rows and columns (T, 256, 2). If it is (T, 1, 2), each tile is instead a block of
    16 × 16 cells, of which that is the first.
    """
    is_block, has_boxes = cells.shape[1] == 1, len(field.bottoms) > 0
    is_spread = has_boxes and not is_block
    row_count, lanes = (WIDTH, (1 << WIDTH) - 1) if is_block else (1, 1)
    # This many of a fan's directions share one march.
    share = WIDTH if is_spread else 1 if has_boxes else len(fans.members)
    for tile in range(len(masks)):
        for point in range(cells.shape[1]):
            group, lane = point // WIDTH, point % WIDTH
            lowest = FINISHED
            for row in range(row_count):
                row_heights = load(heights, tile * WIDTH + row)
                if not is_block:
                    row_heights = splat(load_lane(heights, tile * WIDTH + group, lane))
                store(scratch.heights, row, row_heights)
                lowest = min(lowest, reduce_min(row_heights))

            fan = end = 0
            while end < len(fans.members):
                fan += end == fans.starts[fan + 1]
                first, end = end, min(end + share, fans.starts[fan + 1])
                # The meshes often hide a point's lowest directions, which are the longest to march.
                while not is_block and first < end - 1 and not _is_lit(masks, tile, group, lane, fans, first):
                    first += 1
                floor, rows = fans.slopes[first], 0
                if is_spread:
                    rows = _spread_slopes(masks, tile, group, lane, fans, first, end, scratch)
                for row in range(0 if is_spread else row_count):
                    lit = (_lit_in_any(masks, tile, group + row, fans, first, end) >> lane) & lanes
                    store(scratch.horizons, row, select(lit, floor, FINISHED))
                    rows |= (lit != 0) << row
                if not rows:
                    continue
                ray = cells[tile, point, 0], cells[tile, point, 1], fans.steps[fan, 0], fans.steps[fan, 1]
                t_max = (field.top - lowest) / floor if floor > 0 else math.inf
                march(field, ray, t_max, rows, (fans.slopes, first, end), not is_block, scratch)
                while rows:
                    row = count_trailing_zeros(rows)
                    rows &= rows - 1
                    horizons = load(scratch.horizons, row)
                    for index in range(np.uint64(first), np.uint64(end)):
                        above = horizons > fans.slopes[index]
                        if is_spread:
                            above >>= np.int64(index) - first
                        elif not above & lanes:
                            break
                        member = np.uint64(fans.members[index])
                        masks[tile, member, np.uint64(group + row)] &= ~((above & lanes) << lane)


@inlined
def _is_lit(masks: Integers, tile: int, group: int, lane: int, fans: Fans, index: int) -> int:
    """1 if a point is still lit from the direction at this index of the fans, and otherwise 0."""
    lit: int = masks[tile, np.uint64(fans.members[np.uint64(index)]), np.uint64(group)]
    return (lit >> lane) & 1


@inlined
def _spread_slopes(
    masks: Integers, tile: int, group: int, lane: int, fans: Fans, first: int, end: int, scratch: MarchScratch
) -> int:
    """Gives each of a point's directions that is still lit a lane of row 0, and returns the rows to march."""
    lit = 0
    for index in range(first, end):
        lit |= _is_lit(masks, tile, group, lane, fans, index) << (index - first)
    store(scratch.horizons, 0, select(lit, load_flat(fans.slopes, first), FINISHED))
    return 1 if lit else 0


@inlined
def _lit_in_any(masks: Integers, tile: int, group: int, fans: Fans, first: int, end: int) -> int:
    """The mask of a group's points that are still lit from any direction of a fan."""
    lit = 0
    for index in range(end - 1, first - 1, -1):  # The highest direction is the likeliest to light them all.
        lit |= masks[tile, np.uint64(fans.members[np.uint64(index)]), np.uint64(group)]
        if lit == (1 << WIDTH) - 1:
            break
    return lit
