"""Merges the many positions of the sun over a long period into a few thousand directions."""

from typing import NamedTuple

import numpy as np

from umbracast.core import vecmath
from umbracast.core.arrays import Floats, Integers
from umbracast.core.vecmath import INVERSE_GOLDEN_RATIO

#: More suns than this are merged, into this many bins at most.
MAX_SUNS = 2000
#: Degrees. Bins are this high, unless there would be too many. They are a degree wide, because the edges of
#: buildings are mostly upright.
_BIN_HEIGHT = 4
#: Degrees of elevation above which the bins are twice, and four times, as wide. Azimuths converge there.
_WIDENING_ELEVATIONS = (60, 75)
_COLUMN_COUNT = 360
#: A bin's key is made of its column, one of 3 tiers of width, and one of 32 rows.
_KEY_COUNT = _COLUMN_COUNT * 3 * 32


class SunBins(NamedTuple):
    """K directions that stand for S suns."""

    #: Unit vectors (K, 3).
    directions: Floats
    #: The bin (S,) of each sun.
    indices: Integers
    #: Factors (S,) for the suns' weights, with which level ground gets the same from a bin as from its suns.
    scales: Floats


def bin_suns(
    directions: Floats, weights: Floats, *, shares_azimuths: bool, groups: Integers | None = None
) -> SunBins:
    """Merge suns (S, 3) that are up and have positive weights, each bin at its weighted mean direction.

    With `shares_azimuths`, each bin takes its column's azimuth instead, which is a whole degree and a half.
    Suns in different `groups` (S,), such as months, are kept apart, however many bins that takes.
    """
    if len(directions) <= MAX_SUNS:
        return SunBins(directions, np.arange(len(directions)), np.ones(len(directions)))
    x, y, z = directions.T
    elevations = np.degrees(np.arcsin(z))
    tiers = np.digitize(elevations, _WIDENING_ELEVATIONS)
    widths = 2**tiers
    columns = (np.round((np.degrees(np.arctan2(x, y)) - 0.5) / widths).astype(int) * widths) % _COLUMN_COUNT
    # Rows that were level from column to column would show as bands along the shadow of a roof's edge.
    stagger = columns // widths * INVERSE_GOLDEN_RATIO % 1

    height = float(_BIN_HEIGHT)
    while True:
        rows = (elevations / height + stagger).astype(int)
        keys = (columns * 3 + tiers) * 32 + rows
        if groups is not None:
            keys += _KEY_COUNT * groups
        is_used = np.bincount(keys) > 0
        if groups is not None or is_used.sum() <= MAX_SUNS:
            break
        height *= 1.1
    indices = (np.cumsum(is_used) - 1)[keys]

    means = vecmath.normalize(np.column_stack([np.bincount(indices, weights * part) for part in (x, y, z)]))
    if shares_azimuths:
        azimuths = np.flatnonzero(is_used) % _KEY_COUNT // (3 * 32) + 0.5
        means = vecmath.direction_from_angles(azimuths, np.degrees(np.arcsin(means[:, 2])))
    return SunBins(means, indices, z / means[indices, 2])
