"""Automatic exposure, which meters the light that falls on the scene, so that a black model stays black."""

import numpy as np

from umbracast.core.arrays import Floats

#: The light is metered at this percentile of the visible surfaces, so that a lamp's hot spot does not count.
_PERCENTILE = 85
#: Light within this range needs no correction. Any other is brought to the nearer end of it.
_DARKEST, _BRIGHTEST = 0.7, 1.0
#: The most that a dark scene is brightened by.
_MAX_GAIN = 1024


def automatic_exposure(illuminance: Floats) -> float:
    """The factor for all light, given that on each of some surfaces, where 1 makes a white surface white."""
    lit = illuminance[illuminance > 0]
    if not len(lit):
        return 1.0
    metered = float(np.percentile(lit, _PERCENTILE))
    return min(min(max(metered, _DARKEST), _BRIGHTEST) / metered, _MAX_GAIN)
