"""A quadrature rule for the sky: a lattice of directions over the upper hemisphere."""

import numpy as np

from umbracast.core import vecmath
from umbracast.core.arrays import Floats
from umbracast.core.vecmath import INVERSE_GOLDEN_RATIO


def dome_directions(
    azimuth_count: int, per_azimuth: int = 1, *, favors_zenith: bool = False
) -> tuple[Floats, Floats]:
    """Return unit vectors (M, 3) and the solid angle (M,) in steradians that each stands for.

    The azimuths are evenly spaced, and each has elevations of its own. With one direction for each azimuth,
    this is a Fibonacci lattice, which is the more accurate. With several, a terrain is quicker to test,
    because one horizon serves them all. `favors_zenith` makes the directions as dense as the light that a
    level surface gets from them, and otherwise they are evenly dense.
    """
    columns = np.arange(azimuth_count)[:, None] + 0.5
    fractions = (np.arange(per_azimuth) + columns * INVERSE_GOLDEN_RATIO % 1) / per_azimuth
    heights = np.sqrt(fractions) if favors_zenith else fractions
    directions = vecmath.direction_from_angles(360 * columns / azimuth_count, np.degrees(np.arcsin(heights)))
    solid_angles = np.pi / heights if favors_zenith else np.full(heights.shape, 2 * np.pi)
    return directions.reshape(-1, 3), solid_angles.ravel() / heights.size
