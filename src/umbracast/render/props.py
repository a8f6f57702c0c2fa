"""Meshes that a picture shows besides the scene's own: the ground, and lights' markers."""

import functools

import numpy as np

from umbracast.render.cache import FrameCache
from umbracast.scene import primitives, space
from umbracast.scene.color import Color
from umbracast.scene.lights import DirectionalLight, Lamp, Light
from umbracast.scene.material import Material
from umbracast.scene.mesh import Mesh
from umbracast.scene.values import Floats

_GROUND_REACH = 25  # the sun must sink to about two degrees before a shadow runs off it
_MARKER_SHARE = 0.008


def ground(cache: FrameCache, bounds: Floats, eye: Floats) -> list[Mesh]:
    """A catcher just under the scene, unless it would hide the scene from the eye."""
    size = space.diagonal(bounds)
    at = (*bounds.mean(0)[:2], bounds[0, 2] - 1e-4 * size)
    if eye[2] <= at[2]:
        return []
    catcher = Material(shadow_catcher=True, specular=0)
    return [
        cache.get(
            ("ground", at, size),
            lambda: primitives.plane(2 * _GROUND_REACH * size, translation=at, material=catcher),
        )
    ]


def markers(cache: FrameCache, lights: list[Light], bounds: Floats, eye: Floats) -> list[Mesh]:
    found = []
    for light in (light for light in lights if light.marker):
        assert isinstance(light, Lamp | DirectionalLight)
        at = light.position
        if at is None:
            assert isinstance(light, DirectionalLight)
            at = bounds.mean(0) - space.unit(light.direction) * space.diagonal(bounds) / 2
        distance = float(np.linalg.norm(at - eye))
        radius = max(light.radius if isinstance(light, Lamp) else 0, _MARKER_SHARE * distance)
        if distance > 2 * radius:  # a lamp at the camera must not fill the picture
            shape = tuple(at), radius, light.color
            found.append(cache.get(("marker", shape), functools.partial(_marker, *shape)))
    return found


def _marker(at: tuple[float, ...], radius: float, color: Color) -> Mesh:
    ball, glowing = _ball(), Material(color, unlit=True, specular=0)
    return Mesh(ball.vertices, ball.faces, material=glowing, translation=at, scale=radius, cast_shadow=False)


@functools.cache
def _ball() -> Mesh:
    return primitives.sphere(1, 32)
