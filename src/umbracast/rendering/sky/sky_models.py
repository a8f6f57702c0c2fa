"""The radiance of the skies that are computed. Each takes unit vectors (..., 3), and returns linear RGB."""

import numpy as np

from umbracast.core import vecmath
from umbracast.core.arrays import Floats

#: The ground's brightness, as a fraction of the sky's light on it. The ground shows only in reflections.
_GROUND_ALBEDO = 0.3
#: That of a studio's floor, which is pale and has the key light on it too, under the model and far from it.
_NEAR_FLOOR, _FAR_FLOOR = 1.5, 0.25
#: The linear colours of a clear sky at its deepest and at its palest, each with a luminance of about 1.
_DEEP_BLUE = np.array([0.7, 1.0, 1.75])
_PALE_BLUE = np.array([0.96, 1.0, 1.1])
#: The studio's soft boxes: the azimuth from the camera's heading, the elevation, half the width and half the
#: height, all in degrees, and then the radiance. They are a fill light, a back light and the key light.
_SOFT_BOXES = ((138, 27, 20, 17, 4.2), (8, 30, 30, 9, 2.4), (-112, 46, 24, 18, 3.6))
#: Degrees. The edge of a soft box fades over this width.
_SOFT_BOX_EDGE = 4


def dome(rays: Floats, zenith: Floats, horizon: Floats) -> Floats:
    """A gradient between two linear colours (3,), in the sine of the elevation."""
    return np.asarray(horizon + (zenith - horizon) * np.maximum(rays[..., 2:], 0))


def clear(rays: Floats, to_sun: Floats) -> Floats:
    """The luminance of the CIE standard clear sky (ISO 15469, type 12), paler where it is brighter."""
    cosine = np.clip(rays @ to_sun, -1, 1)
    gradation = 1 - np.exp(-0.32 / np.maximum(rays[..., 2], 0.01))
    indicatrix = 0.91 + 10 * np.exp(-3 * np.arccos(cosine)) + 0.45 * cosine**2
    luminance = (gradation * indicatrix)[..., None]
    paleness = np.clip((luminance - 0.25) / 0.9, 0, 1)
    return np.asarray(luminance * (_DEEP_BLUE + (_PALE_BLUE - _DEEP_BLUE) * paleness))


def studio(rays: Floats) -> Floats:
    """A grey dome with soft boxes, for a camera that looks north."""
    azimuth, elevation = (
        np.degrees(np.arctan2(rays[..., 0], rays[..., 1])),
        np.degrees(np.arcsin(rays[..., 2])),
    )
    radiance = 0.3 + 0.55 * np.exp(-np.abs(elevation) / 22)
    for box_azimuth, box_elevation, half_width, half_height, box_radiance in _SOFT_BOXES:
        across = half_width - np.abs((azimuth - box_azimuth + 180) % 360 - 180)
        down = half_height - np.abs(elevation - box_elevation)
        radiance += box_radiance * np.clip(np.minimum(across, down) / _SOFT_BOX_EDGE + 0.5, 0, 1)
    return np.asarray(radiance[..., None] * (0.96, 1.0, 1.07))


def ground(rays: Floats, name: str) -> Floats:
    """The brightness (..., 1) of the ground under the sky of this name, for a sky whose light on it is 1."""
    if name != "studio":
        return np.full((*rays.shape[:-1], 1), _GROUND_ALBEDO)
    return np.asarray(_FAR_FLOOR + (_NEAR_FLOOR - _FAR_FLOOR) * np.minimum(-2 * rays[..., 2:], 1))


def twilight(to_sun: Floats) -> float:
    """The fraction of a clear sky's light that is left, from 1 with the sun 6° up to 0 at the end of dusk."""
    _, elevation = vecmath.angles_from_direction(to_sun)
    return float(np.clip((elevation + 6) / 12, 0, 1) ** 2)
