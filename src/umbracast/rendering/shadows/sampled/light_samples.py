"""Evenly spread points on lights and on the sky, each of which gets a hard shadow map of its own."""

import copy
import functools
import math

import numpy as np

from umbracast.core import vecmath
from umbracast.core.arrays import Floats
from umbracast.rendering.shadows.sample_patterns import GOLDEN_ANGLE, vogel_disc
from umbracast.scene.lights import DirectionalLight, Light, PositionalLight, SpotLight

#: The lines on which a light's points are evened out, and the rounds of doing so.
_SLICES = 192
_SLICING_ROUNDS = 40


def sky_directions(count: int) -> Floats:
    """Unit vectors (count, 3) along a golden-angle spiral, each for an equal part of the sky."""
    index = np.arange(count)
    elevations = np.arcsin((index + 0.5) / count)
    return vecmath.direction_from_angles(np.degrees(index * GOLDEN_ANGLE), np.degrees(elevations))


def sample_light(light: Light, count: int) -> list[Light]:
    """Copies of the light that are spread over its disc or its ball."""
    samples = [copy.copy(light) for _ in range(count)]
    if isinstance(light, DirectionalLight):
        right, down, forward = vecmath.view_axes(light.direction)
        disc = disc_points(count) * math.tan(math.radians(light.angular_diameter) / 2)
        for sample, offset in zip(samples, disc @ (right, down), strict=True):
            assert isinstance(sample, DirectionalLight)
            sample.direction = forward + offset
        return samples
    assert isinstance(light, PositionalLight)
    for sample, offset in zip(samples, light.radius * ball_points(count), strict=True):
        assert isinstance(sample, PositionalLight)
        sample.position = light.position + offset
        if isinstance(sample, SpotLight):
            sample.target = sample.target + offset
    return samples


@functools.cache
def disc_points(count: int) -> Floats:
    """Points (count, 2) in the unit disc, which a straight edge in any direction covers at an even rate."""
    angles = np.arange(_SLICES) * math.pi / _SLICES
    return _even_out(vogel_disc(count), np.stack([np.cos(angles), np.sin(angles)], 1))


@functools.cache
def ball_points(count: int) -> Floats:
    """Points (count, 3) in the unit ball, which look like an even disc from every side."""
    # They start on a spiral round the ball, at depths that are shuffled along it.
    index = np.arange(count)[:, None]
    radii = 0.4 + 0.4 * (index * math.sqrt(2) % 1)
    return _even_out(sky_directions(count) * (-1) ** index * radii, sky_directions(_SLICES))


def _even_out(points: Floats, lines: Floats) -> Floats:
    """Moves points so that along each of these unit vectors they are spread as a disc's area is.

    That is all that a straight edge can tell of them. It is sliced optimal transport (Paulin et al., 2020).
    """
    count, dimensions = points.shape
    sines = np.sin(angles := np.linspace(-math.pi / 2, math.pi / 2, 1024))
    fractions_of_disc = 0.5 + (angles + sines * np.cos(angles)) / math.pi
    wanted = np.interp((np.arange(count) + 0.5) / count, fractions_of_disc, sines)
    for _ in range(_SLICING_ROUNDS):
        positions = lines @ points.T
        points = points + (wanted[positions.argsort(1).argsort(1)] - positions).T @ lines * dimensions / len(
            lines
        )
    return np.asarray(points / np.maximum(np.linalg.norm(points, axis=1, keepdims=True), 1))
