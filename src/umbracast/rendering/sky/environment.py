"""A sky's radiance in the forms that lighting needs: spherical harmonics, reflections, and any sun."""

import math
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from umbracast.core import vecmath
from umbracast.core.arrays import Floats
from umbracast.core.color import LUMINANCE, to_linear, to_srgb
from umbracast.errors import InputError, about
from umbracast.io.hdr_images import load_linear_image
from umbracast.rendering.sky import panorama, sky_models
from umbracast.scene.lights import DirectionalLight
from umbracast.scene.sky import SkyLight, SkySource

#: The rows of the panorama that mirrors reflect: for an image, for the studio, and for a sky with no detail.
_IMAGE_ROWS = 512
_STUDIO_ROWS = 256
_SMOOTH_ROWS = 64
#: The rows of the panorama from which diffuse light is integrated.
_COARSE_ROWS = 32
#: Degrees. A sun and its glare lie within this angle of the brightest texel.
_SUN_RADIUS = 4
#: A bright spot is a sun if it gives this fraction of what a level surface gets, to a surface that faces it.
_MIN_SUN_FRACTION = 0.15


class ImageSun(NamedTuple):
    """A sun that has been cut out of an image, to be drawn as a directional light."""

    direction: Floats
    #: The linear colour (3,) of a white surface that faces it.
    irradiance: Floats
    angular_diameter: float


class Environment:
    """A sky at a heading of 0, scaled so that a level white surface under it has a luminance of 1."""

    def __init__(self, radiance: Floats, sun: ImageSun | None = None) -> None:
        level = panorama.level_irradiance(radiance) + (sun.irradiance * sun.direction[2] if sun else 0)
        scale = 1 / (float(level @ LUMINANCE) or 1)
        #: An equirectangular image without the sun.
        self.radiance = radiance * scale
        self.sun = sun and sun._replace(irradiance=sun.irradiance * scale)

    @cached_property
    def without_sun(self) -> "Environment":
        """The rest of the sky, scaled so that it alone gives a level white surface a luminance of 1."""
        return Environment(self.radiance)

    @cached_property
    def _upper_half(self) -> tuple[Floats, Floats, Floats]:
        """Directions (N, 3) above the horizon, with the radiance (N, 3) and the solid angle of each."""
        upper = slice(_COARSE_ROWS // 2)
        return (
            panorama.directions(_COARSE_ROWS)[upper].reshape(-1, 3),
            panorama.resample(self.radiance, _COARSE_ROWS)[upper].reshape(-1, 3),
            panorama.solid_angles(_COARSE_ROWS)[upper].repeat(2 * _COARSE_ROWS),
        )

    def irradiance_polynomial(self, rotation: Floats) -> Floats:
        """The coefficients (9, 3) of `sky_irradiance` in sky_lighting.wgsl, for the sky turned by `rotation`.

        They are its first nine spherical harmonics, convolved with the cosine (Ramamoorthi and Hanrahan,
        2001).
        """
        rays, radiance, solid_angles = self._upper_half
        x, y, z = rotation @ rays.T
        terms = np.stack([np.ones_like(x), x, y, z, x * y, y * z, z * x, 3 * z * z - 1, x * x - y * y])
        # Each is the squared norm of the harmonic, times the cosine lobe's factor for its degree.
        factors = np.array([1, 2, 2, 2, 15 / 4, 15 / 4, 15 / 4, 5 / 16, 15 / 16]) / (4 * math.pi)
        return np.asarray(factors[:, None] * ((terms * solid_angles) @ radiance))

    def weights(self, directions: Floats) -> Floats:
        """The share of the sky's light around each of these directions (N, 3), which are evenly spread."""
        rays, radiance, solid_angles = self._upper_half
        # The parts overlap a little, so that the result changes smoothly as the sky turns.
        kernels = np.exp((directions @ rays.T - 1) * min(len(directions), _COARSE_ROWS**2 / 4)) * solid_angles
        luminances = kernels @ (radiance @ LUMINANCE) / kernels.sum(1)
        return np.asarray(luminances / (luminances.sum() or 1))

    def sun_light(self, sky: SkyLight) -> DirectionalLight | None:
        """The image's sun, with the heading, the brightness and the tint of `sky`."""
        if not self.sun:
            return None
        color = self.sun.irradiance * to_linear(sky.color)
        return DirectionalLight(
            -rotation_of(sky) @ self.sun.direction,
            by_azimuth=True,
            intensity=color.max() * sky.intensity,
            color=to_srgb(color / (color.max() or 1)),
            angular_diameter=self.sun.angular_diameter,
            shadow="auto" if sky.shadow else None,
        )


def rotation_of(sky: SkyLight) -> Floats:
    """The matrix (3, 3) from a sky's own axes to the world's."""
    return vecmath.rotation_matrix((0, 0, -sky.heading))


def image_environment(source: SkySource) -> Environment:
    """The environment of an image file or an array."""
    image = load_linear_image(source) if isinstance(source, Path) else np.asarray(source)
    height, width, _ = image.shape
    if abs(width / height - 2) > 0.1:
        with about(source if isinstance(source, Path) else "SkyLight source"):
            raise InputError(f"a sky must be twice as wide as it is high, and this is {width} × {height}")
    return Environment(*_cut_out_sun(panorama.resample(image, _IMAGE_ROWS)))


def model_environment(name: str, zenith: Floats, horizon: Floats, to_sun: Floats) -> Environment:
    """The environment of a computed sky. A dome takes the linear colours, and a clear sky the sun."""
    rays = panorama.directions(_STUDIO_ROWS if name == "studio" else _SMOOTH_ROWS)
    if name == "dome":
        radiance = sky_models.dome(rays, zenith, horizon)
    else:
        radiance = sky_models.clear(rays, to_sun) if name == "clear" else sky_models.studio(rays)
    below = slice(len(rays) // 2, None)
    radiance[below] = sky_models.ground(rays[below], name) * (panorama.level_irradiance(radiance) @ LUMINANCE)
    return Environment(radiance)


def _cut_out_sun(image: Floats) -> tuple[Floats, ImageSun | None]:
    """Returns the image without its sun, and that sun, if the brightest spot of its sky is one."""
    height = len(image)
    rays, luminance = panorama.directions(height), image @ LUMINANCE
    brightest = np.unravel_index(luminance[: height // 2].argmax(), luminance.shape)
    cosines = rays @ rays[brightest]
    is_near = cosines > math.cos(math.radians(_SUN_RADIUS))
    surround = np.median(image[~is_near & (cosines > math.cos(math.radians(2 * _SUN_RADIUS)))], 0)
    excess = np.maximum(image[is_near] - surround, 0)
    power = excess * np.broadcast_to(panorama.solid_angles(height), is_near.shape)[is_near, None] / math.pi
    weights = power @ LUMINANCE
    if weights.sum() <= _MIN_SUN_FRACTION * (panorama.level_irradiance(image) @ LUMINANCE):
        return image, None
    direction = vecmath.normalize(weights @ rays[is_near])
    # A disc holds half of its light within 1 / √2 of its radius.
    angles = np.degrees(np.arccos(np.minimum(rays[is_near] @ direction, 1)))
    median_angle = np.quantile(angles, 0.5, weights=weights, method="inverted_cdf")
    sky = image.copy()
    sky[is_near] -= excess
    return sky, ImageSun(direction, power.sum(0), max(2 * math.sqrt(2) * float(median_angle), 0.53))
