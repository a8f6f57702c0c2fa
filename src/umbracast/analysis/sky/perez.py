"""The Perez model, which divides diffuse light into an even sky, a circumsolar part and a horizon band.

Perez, Ineichen, Seals, Michalsky and Stewart, "Modeling daylight availability and irradiance components from
direct and global irradiance", Solar Energy 44(5), 1990. The coefficients are its composite of all sites.
"""

import math

import numpy as np

from umbracast.analysis.sky.atmosphere import air_mass
from umbracast.core.arrays import Floats

#: The circumsolar part is brighter for a lower sun, until the zenith angle has this cosine.
MIN_COS_ZENITH = math.cos(math.radians(85))
#: The limits between the categories of the sky's clearness, from overcast to clear.
_CLEARNESS_LIMITS = (1.065, 1.23, 1.5, 1.95, 2.8, 4.5, 6.2)
#: For each category, F11, F12, F13, F21, F22 and F23.
_COEFFICIENTS = np.array(
    [
        [-0.008, 0.588, -0.062, -0.060, 0.072, -0.022],
        [0.130, 0.683, -0.151, -0.019, 0.066, -0.029],
        [0.330, 0.487, -0.221, 0.055, -0.064, -0.026],
        [0.568, 0.187, -0.295, 0.109, -0.152, -0.014],
        [0.873, -0.392, -0.362, 0.226, -0.462, 0.001],
        [1.132, -1.237, -0.412, 0.288, -0.823, 0.056],
        [1.060, -1.600, -0.359, 0.264, -1.127, 0.131],
        [0.678, -0.327, -0.250, 0.156, -1.377, 0.251],
    ]
)
#: The greatest brightness. A sun on the horizon gives more, far outside what the model was fitted to.
_MAX_BRIGHTNESS = 1
#: The height of the horizon band. It is as low as it can be, and still dim an overcast sky by enough.
_BAND_HEIGHT = math.sin(math.radians(8))


def brightening(
    dni: Floats, dhi: Floats, cos_zenith: Floats, extraterrestrial: Floats
) -> tuple[Floats, Floats]:
    """Return the circumsolar and horizon coefficients, F1 and F2, for irradiances in W/m²."""
    zenith = np.arccos(cos_zenith)
    clearness = 1 + dni / np.maximum(dhi, 1e-9) / (1 + 1.041 * zenith**3)
    brightness = np.minimum(dhi * air_mass(cos_zenith) / extraterrestrial, _MAX_BRIGHTNESS)
    f11, f12, f13, f21, f22, f23 = np.moveaxis(
        _COEFFICIENTS[np.digitize(clearness, _CLEARNESS_LIMITS)], -1, 0
    )
    return np.clip(f11 + f12 * brightness + f13 * zenith, 0, 1), f21 + f22 * brightness + f23 * zenith


def horizon_weights(heights: Floats, even_weights: Floats) -> Floats:
    """Return weights for a dome's directions that give an open wall 1, and open level ground nothing.

    The model's band has no height, so it does not light level ground. A real one does, and that much is taken
    back from the whole sky. `even_weights` are those of an even sky that gives level ground 1.
    """
    band = np.where(heights < _BAND_HEIGHT, even_weights, 0)
    on_ground = band @ heights
    on_wall = band @ np.sqrt(1 - heights**2) / np.pi
    weights: Floats = (band - on_ground * even_weights) / (on_wall - on_ground / 2)
    return weights
