"""Validates viewpoints (lights, cameras and observers), and packs their fields of view for the ray caster."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from umbracast.analysis.results.wording import format_others
from umbracast.core import validate, vecmath
from umbracast.core.arrays import Floats
from umbracast.errors import about, warn
from umbracast.geo import geodesy
from umbracast.placement.clamping import place_observers
from umbracast.raycast.field_of_view import pack_viewpoint
from umbracast.scene.lights import DirectionalLight, PositionalLight, SpotLight
from umbracast.scene.observer import Observer
from umbracast.scene.optics.camera import Camera
from umbracast.scene.projectors import Viewpoint
from umbracast.scene.scene import Scene

#: A cone's axis, and the cosine of its half angle. With a cosine of 0 it is a half-space.
Cone = tuple[Floats, float]
_UP = np.array([0.0, 0, 1])
#: Radians added to the cone around a distorted image, whose border is only sampled.
_CONE_MARGIN = 0.01

#: A ray to an eye stops this fraction of its length short, because the eye may lie on a surface.
RAY_END_EPSILON = 1e-6


def place_viewpoints(scene: Scene, viewpoints: object) -> list[Viewpoint]:
    """Return one viewpoint or many as a list, in which every observer has a z in the scene's CRS."""
    with about("scene"):
        validate.instance_of(Scene)(scene)
    items: list[Any] = list(viewpoints) if isinstance(viewpoints, Iterable) else [viewpoints]
    for item in items:
        if not isinstance(item, Viewpoint):
            raise validate.expected("a light, a Camera or an Observer", item)
    observers = iter(place_observers(scene, [item for item in items if isinstance(item, Observer)]))
    return [next(observers) if isinstance(item, Observer) else item for item in items]


def eye_position(viewpoint: Viewpoint) -> Floats | None:
    """Return the point that the viewpoint's rays start from, or None for a directional light."""
    if isinstance(viewpoint, Observer):
        return viewpoint.eye
    return viewpoint.position if isinstance(viewpoint, Camera | PositionalLight) else None


def warn_if_under_canopy(scene: Scene, eyes: Floats, noun: str) -> None:
    """Warn of eyes (N, 3) that are below the top of a terrain's canopy, which they cannot see out of."""
    terrain = scene.terrain
    if not terrain or terrain.canopy is None:
        return
    xy = geodesy.reproject(eyes[:, :2], scene.crs, scene.terrain_crs)
    depths = terrain.heights_at(xy, top=True) - eyes[:, 2]
    if len(under := np.flatnonzero(depths > 0)):
        x, y, _ = eyes[under[0]]
        warn(
            f"the {noun} at ({x:.12g}, {y:.12g}) is {depths[under[0]]:.1f} m below the top of the canopy"
            f"{format_others(len(under))}; trees block sight, so move it into the open or raise it"
        )


def pack_field_of_view(viewpoint: Viewpoint) -> Floats:
    """Return the row of numbers that describes a viewpoint's position and limits to the ray caster.

    For a distorting lens this is only a cone around the image, so the caller must test the frame itself.
    """
    if isinstance(viewpoint, DirectionalLight):
        return pack_viewpoint(-vecmath.normalize(viewpoint.direction), directional=True)
    if isinstance(viewpoint, Observer):
        sector = viewpoint.heading, viewpoint.sweep
        return pack_viewpoint(
            viewpoint.eye, max_range=viewpoint.range, sector=sector, cones=_pitch_cones(viewpoint)
        )
    if isinstance(viewpoint, Camera):
        return pack_viewpoint(viewpoint.position, max_range=viewpoint.range, cones=_frustum_cones(viewpoint))
    assert isinstance(viewpoint, PositionalLight)
    if isinstance(viewpoint, SpotLight):
        cone = viewpoint.direction, math.cos(math.radians(viewpoint.cone / 2))
        return pack_viewpoint(viewpoint.position, cones=[cone])
    return pack_viewpoint(viewpoint.position)


def _pitch_cones(observer: Observer) -> list[Cone]:
    """Express the lowest pitch as a cone about the zenith, and the highest as one about the nadir."""
    low, high = observer.pitch
    return [
        (sign * _UP, math.sin(math.radians(sign * limit)))
        for sign, limit in ((1, low), (-1, high))
        if abs(limit) < 90
    ]


def _frustum_cones(camera: Camera) -> list[Cone]:
    """Return the four side planes of a pinhole's frustum, or one cone that bounds any other lens's view."""
    if not camera.lens.is_pinhole:
        _, border_directions = camera.rays(camera.border(), clamp=True)
        half_angle = np.arccos((border_directions @ camera.axes[2]).min())
        return [(camera.axes[2], math.cos(min(half_angle + _CONE_MARGIN, math.pi)))]
    (left, top), (right, bottom) = camera.window
    normals = vecmath.normalize([(1, 0, -left), (-1, 0, right), (0, 1, -top), (0, -1, bottom)]) @ camera.axes
    return [(normal, 0.0) for normal in normals]


def rays_to(viewpoint: Viewpoint, points: Floats) -> tuple[Floats, Floats | float]:
    """Return the unit direction and the distance from each point to the viewpoint, or one for all."""
    if isinstance(viewpoint, DirectionalLight):
        return -vecmath.normalize(viewpoint.direction), np.inf
    if isinstance(viewpoint, Camera) and viewpoint.ortho_height:
        return -viewpoint.axes[2], (points - viewpoint.position) @ viewpoint.axes[2]
    offsets = np.asarray(eye_position(viewpoint)) - points
    distances = np.linalg.norm(offsets, axis=1)
    directions = offsets / np.maximum(distances, 1e-300)[:, None]
    return directions, distances * (1 - RAY_END_EPSILON)
