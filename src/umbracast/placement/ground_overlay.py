"""Builds the tinted mesh that shows what was taken for the ground. Positions are in the scene's CRS."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from umbracast.core.arrays import Floats, Integers
from umbracast.core.color import Color, as_color, rgba_bytes
from umbracast.errors import InputError
from umbracast.geo import geotransform, longitude, terrain_mesh
from umbracast.geo.terrain import Terrain
from umbracast.placement.interpolation import HeightField
from umbracast.scene.meshes import primitives
from umbracast.scene.meshes.material import overlay_material
from umbracast.scene.meshes.mesh import Mesh

_MODELLED_COLOR = as_color("#3d9bff")
_ASSUMED_COLOR = as_color("#ffb02e")
#: The overlay floats this fraction of the scene's diagonal above the ground, up to this many metres.
_LIFT_FRACTION = 1e-4
_MAX_LIFT = 0.05
#: An assumed ground is shown by a grid of this many lines a side, which is this much wider than the scene.
_GRID_LINES = 129
_GRID_MARGIN = 0.1


class Patch(NamedTuple):
    """One part of the ground, in one colour."""

    vertices: Floats
    faces: Integers
    color: Color = _MODELLED_COLOR


def triangles_patch(corners: Floats) -> Patch:
    """Triangles that are given by their corners (N, 3, 3)."""
    return Patch(corners.reshape(-1, 3), np.arange(3 * len(corners)).reshape(-1, 3))


def terrain_patch(terrain: Terrain, crs: str | None) -> Patch:
    """The bare terrain, on the grid lines that pictures draw it with."""
    rows, columns = map(np.array, terrain_mesh.select_grid_lines(terrain, np.empty((0, 2))))
    heights = terrain.heights[np.ix_(rows, columns)]
    xy = geotransform.cell_centres(terrain.transform, rows[:, None], columns)
    vertices = np.dstack([xy, np.nan_to_num(heights, nan=terrain.bounds[0, 2])]).reshape(-1, 3)
    faces = geotransform.triangulate_heights(heights)
    return Patch(longitude.reproject_whole(vertices, terrain.crs, crs, None), faces)


def assumed_patch(heights: HeightField, bounds: Floats) -> Patch:
    """An assumed ground, to a little beyond a scene's `bounds`."""
    margin = _GRID_MARGIN * np.ptp(bounds, axis=0)
    x, y, _ = np.linspace(bounds[0] - margin, bounds[1] + margin, _GRID_LINES).T
    xy = np.stack(np.meshgrid(x, y[::-1]), -1).reshape(-1, 2)
    return Patch(np.c_[xy, heights(xy)], primitives.grid_faces(_GRID_LINES, _GRID_LINES), _ASSUMED_COLOR)


def overlay_mesh(patches: Sequence[Patch], diagonal: float) -> Mesh:
    """Joins the patches, just clear of the ground of a scene whose diagonal is this many metres."""
    if not any(len(patch.faces) for patch in patches):
        raise InputError("the scene has no ground to show")
    counts = [len(patch.vertices) for patch in patches]
    firsts = np.cumsum(counts) - counts
    lift = np.array([0, 0, min(_LIFT_FRACTION * diagonal, _MAX_LIFT)])
    return Mesh(
        np.concatenate([patch.vertices for patch in patches]) + lift,
        np.concatenate([patch.faces + first for patch, first in zip(patches, firsts, strict=True)]),
        colors=rgba_bytes(np.array([patch.color for patch in patches])).repeat(counts, 0),
        material=overlay_material(),
        cast_shadow=False,
        is_ground=False,
        name="ground",
    )
