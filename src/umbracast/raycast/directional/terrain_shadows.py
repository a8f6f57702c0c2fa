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
from umbracast.raycast.simd import WIDTH, count_trailing_zeros, load, load_lane, reduce_min, select, store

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
    members: Integers
    slopes: Floats


def make_fans(directions: Floats, cells_from_metres: Floats, *, shared: bool) -> Fans:
    """Groups unit vectors (M, 3) by azimuth or, unless `shared`, gives each a fan of its own.

    `cells_from_metres` (2, 2) takes a step in x and y to one in rows and columns.
    """
    velocities = directions[:, :2] @ cells_from_metres.T
    velocities[np.abs(velocities).max(1) < _MIN_SPEED] = 0, _MIN_SPEED
    speeds = np.abs(velocities).max(1)
    slopes = directions[:, 2] / speeds
    keys = np.rint(np.arctan2(*velocities.T) / _AZIMUTH_PRECISION) if shared else np.arange(len(slopes))
    members = np.lexsort((slopes, keys))
    starts = np.flatnonzero(np.diff(keys[members], prepend=-np.inf, append=np.inf))
    steps = (velocities / speeds[:, None])[members[starts[:-1]]]
    return Fans(steps, starts, members, slopes[members].astype(np.float32))


@kernel
def cast_terrain_shadows(
    field: HeightField, cells: Floats, heights: Floats, fans: Fans, scratch: MarchScratch, masks: Integers
) -> None:
    """Updates `masks` (T, M, 16), given the `heights` (T * 16, 16) of the tiles' points.

    `cells` holds their rows and columns (T, 256, 2). If it is (T, 1, 2), each tile is instead a block of
    16 × 16 cells, of which that is the first.
    """
    is_block = cells.shape[1] == 1
    for tile in range(len(masks)):
        for point in range(cells.shape[1]):
            group, lane = point // WIDTH, point % WIDTH
            row_count, lanes = (WIDTH, (1 << WIDTH) - 1) if is_block else (1, 1)
            lowest = FINISHED
            for row in range(row_count):
                row_heights = load(heights, tile * WIDTH + row)
                if not is_block:
                    row_heights = select(1, load_lane(heights, tile * WIDTH + group, lane), FINISHED)
                store(scratch.heights, row, row_heights)
                lowest = min(lowest, reduce_min(row_heights))

            for fan in range(len(fans.steps)):
                first, end = fans.starts[fan], fans.starts[fan + 1]
                floor, ceiling = fans.slopes[first], fans.slopes[end - 1]
                rows = 0
                for row in range(row_count):
                    lit = (_lit_in_any(masks, tile, group + row, fans, first, end) >> lane) & lanes
                    store(scratch.horizons, row, select(lit, floor, FINISHED))
                    rows |= (lit != 0) << row
                if not rows:
                    continue
                ray = cells[tile, point, 0], cells[tile, point, 1], fans.steps[fan, 0], fans.steps[fan, 1]
                march(
                    field,
                    ray,
                    (field.top - lowest) / floor if floor > 0 else math.inf,
                    rows,
                    ceiling,
                    scratch,
                )
                while rows:
                    row = count_trailing_zeros(rows)
                    rows &= rows - 1
                    horizons = load(scratch.horizons, row)
                    for index in range(np.uint64(first), np.uint64(end)):
                        hidden = ((horizons > fans.slopes[index]) & lanes) << lane
                        if not hidden:
                            break
                        masks[tile, np.uint64(fans.members[index]), np.uint64(group + row)] &= ~hidden


@inlined
def _lit_in_any(masks: Integers, tile: int, group: int, fans: Fans, first: int, end: int) -> int:
    """The mask of a group's points that are still lit from any direction of a fan."""
    lit = 0
    for index in range(end - 1, first - 1, -1):  # The highest direction is the likeliest to light them all.
        lit |= masks[tile, np.uint64(fans.members[np.uint64(index)]), np.uint64(group)]
        if lit == (1 << WIDTH) - 1:
            break
    return lit
