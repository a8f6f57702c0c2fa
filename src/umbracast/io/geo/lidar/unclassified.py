"""Tells ground, buildings and trees apart where a survey has not classified its points."""

import math

import numpy as np
from scipy import ndimage

from umbracast.core.arrays import Floats
from umbracast.io.geo.lidar.gaps import Mask, fill_gaps

#: Metres. The ground is sought among the lowest points of blocks of about this size.
_BLOCK_SIZE = 2.0
#: Metres. A roof that is wider than this every way is taken for ground.
MAX_ROOF_WIDTH = 120
#: Metres. What drops by more than this, and than this slope, when the window grows by a block is no hill.
_MIN_DROP = 1.0
_MAX_SLOPE = 0.5
#: Metres by which level ground may lie above the lowest point of its block.
_GROUND_ROUGHNESS = 0.3
#: Metres. A cell that is this far above or below all that is around it holds a bird, a wire or noise.
_MIN_SPIKE = 3.0
#: Blocks. A window this wide usually holds a second glimpse of the ground, even in a wood.
_PIT_WINDOW = 7
#: Metres between the three cells that are tested for lying in a line.
_SPACING = 1.5
#: They are in line if their second difference is below this many metres, plus this many cells.
_TOLERANCE = 0.1
_TOLERANCE_IN_CELLS = 0.33
#: A roof starts where this fraction of the cells in a square of this many metres are solid and straight.
_MIN_ROOF_FRACTION = 0.6
_ROOF_WINDOW = 3.0
#: The directions in which a cell must be straight, by whether the survey records several returns of a pulse.
_MIN_DIRECTIONS = {True: 1, False: 2}
_DIRECTIONS = (0, 1), (1, 0), (1, 1), (1, -1)


def find_ground(lows: Floats, cell_size: float) -> Mask:
    """Returns the cells whose lowest point, which is NaN if there is none, lies on the ground.

    This is a progressive morphological filter (Zhang and others, 2003). The surface is opened with ever
    wider windows. A hill wears down a little at each step, whereas a roof or a crown goes all at once.
    """
    factor = max(round(_BLOCK_SIZE / cell_size), 1)
    padded = np.pad(lows, [(0, -side % factor) for side in lows.shape], constant_values=np.nan)
    blocks = np.fmin.reduce([padded[i::factor, j::factor] for i in range(factor) for j in range(factor)])
    fill_gaps(blocks, np.ones(blocks.shape, bool))
    blocks = _without_pits(blocks)
    step = factor * cell_size
    max_drop = _MIN_DROP + _MAX_SLOPE * step
    is_raised = np.zeros(blocks.shape, bool)
    surface = eroded = blocks
    for radius in range(1, math.ceil(MAX_ROOF_WIDTH / 2 / step) + 1):
        eroded = ndimage.minimum_filter(eroded, 3)
        opened = ndimage.maximum_filter(eroded, 2 * radius + 1)
        is_raised |= surface - opened > max_drop
        surface = opened
    levels = np.where(is_raised, np.nan, blocks)
    fill_gaps(levels, is_raised)
    # On a slope, the ground in a block rises above its lowest point by as much as the next block does.
    rises = ndimage.median_filter(ndimage.maximum_filter(levels, 3) - levels, 3)
    floors, ceilings = (
        heights.repeat(factor, 0).repeat(factor, 1)[: len(lows), : lows.shape[1]]
        for heights in (levels - max_drop, levels + np.minimum(_GROUND_ROUGHNESS + rises, max_drop))
    )
    return np.asarray((lows > floors) & (lows < ceilings))


def _without_pits(lows: Floats) -> Floats:
    """Raises each block that is far below all the others near it, and so holds noise."""
    others = np.ones((_PIT_WINDOW, _PIT_WINDOW), bool)
    others[_PIT_WINDOW // 2, _PIT_WINDOW // 2] = False
    lowest = ndimage.minimum_filter(lows, footprint=others, mode="constant", cval=np.inf)
    return np.where((lowest - lows > _MIN_SPIKE) & np.isfinite(lowest), lowest, lows)


def without_spikes(heights: Floats, min_height: float) -> Floats:
    """Takes what is only one cell wide out of heights above the ground, which are 0 where nothing stands."""
    opened = ndimage.grey_opening(heights, 2)
    # An opening takes the ragged rim off a roof or a crown too, so what adjoins the rest is put back.
    beside = ndimage.maximum_filter(opened, 3)
    return np.where((beside < min_height) | (heights - beside > _MIN_SPIKE), opened, heights)


def find_roofs(tops: Floats, is_hard: Mask, is_solid: Mask, cell_size: float, *, has_returns: bool) -> Mask:
    """Returns those of the hard cells that are roofs, given the elevations `tops`.

    In a hard cell most pulses end on something tall, and in a solid one all do. A roof is solid and
    straight. If the survey records several returns of a pulse, few trees are solid, and less straightness
    is asked for.
    """
    stride = max(round(_SPACING / cell_size), 1)
    padded = np.pad(np.where(is_hard, tops, np.nan), stride, constant_values=np.nan)
    rows, columns = tops.shape

    def moved(i: int, j: int) -> Floats:
        return padded[stride * (1 + i) :, stride * (1 + j) :][:rows, :columns]

    tolerance = _TOLERANCE + _TOLERANCE_IN_CELLS * cell_size
    straight_count = np.zeros(tops.shape, np.uint8)
    for i, j in _DIRECTIONS:
        straight_count += np.abs(moved(i, j) + moved(-i, -j) - 2 * moved(0, 0)) < tolerance
    is_straight = is_solid & (straight_count >= _MIN_DIRECTIONS[has_returns])
    radius = max(round(_ROOF_WINDOW / cell_size / 2), 1)
    seeds = ndimage.uniform_filter(is_straight.astype(np.float32), 2 * radius + 1) >= _MIN_ROOF_FRACTION
    square = np.ones((3, 3), bool)
    roofs = ndimage.binary_dilation(seeds & is_hard, square, stride + radius + 1, mask=is_hard)
    return np.asarray(roofs | (ndimage.minimum_filter(ndimage.maximum_filter(roofs, 3), 3) & ~np.isnan(tops)))
