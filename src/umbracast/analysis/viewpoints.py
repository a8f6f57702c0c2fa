"""Lights, cameras and observers as the kernels take them."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from umbracast.errors import about
from umbracast.scene import space, values
from umbracast.scene.camera import Camera
from umbracast.scene.lights import DirectionalLight, Lamp, SpotLight
from umbracast.scene.observer import Observer
from umbracast.scene.paint import Viewpoint
from umbracast.scene.scene import Scene
from umbracast.scene.values import Floats
from umbracast.visibility.fields import field_row
from umbracast.visibility.standing import stood

_UP = np.array([0.0, 0, 1])


def placed_viewpoints(scene: Scene, given: object) -> list[Viewpoint]:
    """One viewpoint or many, as a list in which every observer has a z."""
    with about("scene"):
        values.instance_of(Scene)(scene)
    viewpoints: list[Any] = list(given) if isinstance(given, Iterable) else [given]
    for each in viewpoints:
        if not isinstance(each, Viewpoint):
            raise values.expected("a light, a Camera or an Observer", each)
    observers = iter(stood(scene, [each for each in viewpoints if isinstance(each, Observer)]))
    return [next(observers) if isinstance(each, Observer) else each for each in viewpoints]


def position_of(viewpoint: Viewpoint) -> Floats | None:
    """None for a directional light."""
    if isinstance(viewpoint, Observer):
        return viewpoint.eye
    return viewpoint.position if isinstance(viewpoint, Camera | Lamp) else None


def row_of(viewpoint: Viewpoint) -> Floats:
    """For a distorting lens, the field is only a cone around the picture."""
    if isinstance(viewpoint, DirectionalLight):
        return field_row(-space.unit(viewpoint.direction), parallel=True)
    if isinstance(viewpoint, Observer):
        low, high = viewpoint.pitch
        cones = [
            (way * _UP, math.sin(math.radians(way * limit)))
            for way, limit in ((1, low), (-1, high))
            if abs(limit) < 90
        ]
        return field_row(
            viewpoint.eye, reach=viewpoint.range, sector=(viewpoint.heading, viewpoint.sweep), cones=cones
        )
    if isinstance(viewpoint, Camera):
        return field_row(viewpoint.position, reach=viewpoint.range, cones=_cones_of(viewpoint))
    assert isinstance(viewpoint, Lamp)
    if isinstance(viewpoint, SpotLight):
        return field_row(
            viewpoint.position, cones=[(viewpoint.direction, math.cos(math.radians(viewpoint.cone / 2)))]
        )
    return field_row(viewpoint.position)


def _cones_of(camera: Camera) -> list[tuple[Floats, float]]:
    if not camera.lens.is_pinhole:
        widest = np.arccos((camera.rays(camera.border(), clamp=True)[1] @ camera.axes[2]).min())
        return [(camera.axes[2], math.cos(min(widest + 0.01, math.pi)))]
    (left, top), (right, bottom) = camera.window
    sides = space.unit([(1, 0, -left), (-1, 0, right), (0, 1, -top), (0, -1, bottom)]) @ camera.axes
    return [(normal, 0.0) for normal in sides]
