"""Prepares a sky for the shading pass: its environment, its irradiance and its reflections."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from umbracast.core import vecmath
from umbracast.core.color import to_linear
from umbracast.rendering.frame_cache import FrameCache
from umbracast.rendering.gbuffer.gbuffer import GBuffer
from umbracast.rendering.gpu.device import GpuTexture, shared_device
from umbracast.rendering.shadows.sampled.sampled_shadow import SampledShadow
from umbracast.rendering.sky import sky_models
from umbracast.rendering.sky.environment import Environment, image_environment, model_environment, rotation_of
from umbracast.rendering.sky.reflections import upload_reflections
from umbracast.scene.lights import DirectionalLight, Light
from umbracast.scene.sky import SkyLight

#: Where a clear sky's sun is taken to be in a scene that has no directional light.
_DEFAULT_SUN = vecmath.direction_from_angles(180, 50)


class PosedSky(NamedTuple):
    """A sky as it is in one frame."""

    light: SkyLight
    environment: Environment
    #: What the environment's radiance is multiplied by.
    tint: tuple[float, ...]


class SkyIllumination(NamedTuple):
    """What sky_lighting.wgsl takes. Equal values give equal light, so it is a cache key."""

    environment: Environment
    tint: tuple[float, ...]
    heading: float
    #: The coefficients (3, 9) of the irradiance in the open, row by row.
    polynomial: tuple[float, ...]
    reflections: GpuTexture | None
    visibility: SampledShadow | None

    def defines(self, gbuffer: GBuffer) -> dict[str, Any]:
        if not self.visibility:
            return {"SKY_VISIBILITY": "none"}
        return {"SKY_VISIBILITY": "full" if self.visibility.masks[gbuffer].step == 1 else "reduced"}

    def inputs(self, gbuffer: GBuffer) -> dict[str, Any]:
        texture, step = self.visibility.masks[gbuffer] if self.visibility else (None, 1)
        red, green, blue = np.reshape(self.polynomial, (3, 9))
        return {
            "sky_red": red,
            "sky_green": green,
            "sky_blue": blue,
            "sky_tint": (*self.tint, self.heading / 360 % 1),
            "sky_step": step,
            "sky_visibility": texture,
            "sky_reflections": self.reflections,
            "sky_sampler": shared_device().sampler(
                address_mode_u="repeat", mag_filter="linear", min_filter="linear", mipmap_filter="linear"
            ),
        }


class SkyPass:
    def __init__(self, cache: FrameCache) -> None:
        self._cache = cache

    def pose(self, sky: SkyLight, lights: list[Light], *, has_sun: bool) -> PosedSky:
        """Finds the environment of a sky, among lights that are already posed.

        If the scene `has_sun` of its own, an image loses its sun, and fades at dusk as a clear sky does.
        """
        source, tint = sky.source, to_linear(sky.color) * sky.intensity
        sun = next((light for light in lights if isinstance(light, DirectionalLight)), None)
        to_sun = -vecmath.normalize(sun.direction) @ rotation_of(sky) if sun else _DEFAULT_SUN
        if not isinstance(source, str):
            key = "sky image", source if isinstance(source, Path) else id(source)
            # The entry holds on to an array, so that no other can take its `id`.
            environment, _ = self._cache.get(key, lambda: (image_environment(source), source))
            if has_sun and environment.sun:
                environment, tint = environment.without_sun, tint * sky_models.twilight(to_sun)
            return PosedSky(sky, environment, tuple(tint.tolist()))

        zenith = horizon = to_linear((1, 1, 1))
        if source == "dome" and sky.horizon:
            zenith, horizon, tint = to_linear(sky.color), to_linear(sky.horizon), np.full(3, sky.intensity)
        if source == "clear":
            tint *= sky_models.twilight(to_sun)
        else:  # The other skies do not follow the sun, so they stay cached while it moves.
            to_sun = _DEFAULT_SUN
        environment = self._cache.get(
            ("sky model", source, np.r_[zenith, horizon, to_sun].tobytes()),
            lambda: model_environment(source, zenith, horizon, to_sun),
        )
        return PosedSky(sky, environment, tuple(tint.tolist()))

    def illumination(
        self, sky: PosedSky, visibility: SampledShadow | None, *, is_reflected: bool
    ) -> SkyIllumination:
        """The sky's light, with reflections if any surface `is_reflected` by the metallic-roughness model."""
        environment, heading = sky.environment, sky.light.heading
        polynomial = self._cache.get(
            ("sky polynomial", environment, heading),
            lambda: environment.irradiance_polynomial(rotation_of(sky.light)),
        )
        reflections = None
        if is_reflected:
            reflections = self._cache.get(
                ("sky reflections", environment), lambda: upload_reflections(shared_device(), environment)
            )
        coefficients = tuple((polynomial * sky.tint).T.ravel().tolist())
        return SkyIllumination(environment, sky.tint, heading, coefficients, reflections, visibility)
