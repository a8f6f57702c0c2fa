"""Takes a point that rounding has put just inside a wall, a roof or the ground on that surface instead.

A point moves onto the first face in front of it, and no further, so it never passes through a solid. What
is left to decide is whether that face is the point's own surface, or a screen in front of its own surface.
A point belongs to a face unless another lies close behind it, which is not the back of the same solid.
"""

from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

from umbracast.core import vecmath
from umbracast.core.arrays import Floats, Integers
from umbracast.errors import InputError
from umbracast.geo import geodesy
from umbracast.geo.enu import EnuFrame
from umbracast.placement.ground import find_ground
from umbracast.placement.occluders import occluder_bvh
from umbracast.scene.meshes import topology
from umbracast.scene.meshes.mesh import Mesh
from umbracast.scene.scene import Scene

#: Metres. A point that lies deeper than this is really inside.
MAX_DEPTH = 0.05
#: A face behind a point may be its own, unless it is this many times further off than the face in front.
_CLEARANCE_RATIO = 4
_UP = np.array([0.0, 0, 1])


class Walls:
    """The surfaces of a scene that block sight, or with `for_light` light. Points are in the ENU frame."""

    def __init__(self, scene: Scene, enu: EnuFrame, *, for_light: bool, terrain: bool = True) -> None:
        self._scene, self._enu = scene, enu
        self._bvh = occluder_bvh(enu, for_light=for_light, terrain=terrain)
        self._meshes = enu.meshes_only().meshes
        self._tolerance = self._bvh.caster.tolerance
        self._reach = MAX_DEPTH + self._tolerance

    def snap(self, points: Floats, normals: Floats | None, rows: Integers) -> tuple[Integers, Floats]:
        """Returns those of the `rows` whose points (N, 3) are just inside a surface, and their new places.

        A point with a normal may leave a wall along it, or rise onto the ground. A point with a zero normal,
        or none, may rise onto the ground or a roof.
        """
        rows = self._bvh.caster.near_faces(points, normals, rows, self._reach)
        given = points[rows]
        snapped = self._snap_each(given.copy(), None if normals is None else normals[rows])
        has_moved = (snapped != given).any(1)
        return rows[has_moved], snapped[has_moved]

    def _snap_each(self, points: Floats, normals: Floats | None) -> Floats:
        """Moves the points in place, and returns them."""
        has_normal = np.zeros(len(points), bool)
        if normals is not None:
            has_normal = np.einsum("ij,ij->i", normals, normals) > 0

        rows, depths = self._first_faces(points, _UP)
        # A window may be just under the eaves, so only a point with no normal rises onto a roof.
        rises = ~has_normal[rows]
        rises[rises] = self._is_own_face(points[rows[rises]], _UP, depths[rises])
        rises[~rises] = self._is_under_ground(points[rows[~rises]])
        points[rows[rises], 2] += depths[rises]

        if normals is not None and has_normal.any():
            rows, depths = self._first_faces(points, np.where(has_normal[:, None], normals, _UP))
            rows, depths = rows[has_normal[rows]], depths[has_normal[rows]]
            directions = vecmath.normalize(normals[rows])
            is_own = self._is_own_face(points[rows], directions, depths)
            points[rows[is_own]] += (depths[:, None] * directions)[is_own]
        return points

    def _first_faces(self, points: Floats, directions: Floats) -> tuple[Integers, Floats]:
        """The indices of the points that have a face within reach along the directions, and its distance."""
        depths, _ = self._bvh.caster.closest_hits(points, directions, self._reach)
        rows = np.flatnonzero(np.isfinite(depths))
        return rows, depths[rows]

    def _is_own_face(self, points: Floats, directions: Floats, depths: Floats) -> NDArray[np.bool_]:
        """Whether the face at each depth along a unit direction is the one that the point was meant for."""
        directions = np.broadcast_to(directions, points.shape)
        # Casting back from the face itself also finds a surface that the point lies exactly on.
        hits = points + depths[:, None] * directions
        gaps, _, back = self._bvh.hit_records(hits, -directions, (1 + _CLEARANCE_RATIO) * depths)
        _, _, front = self._bvh.hit_records(points, directions, self._reach)
        is_own = np.isinf(gaps)
        (meshes, instances, faces), (back_meshes, back_instances, back_faces) = front, back
        is_between = ~is_own & (gaps > depths + self._tolerance)
        in_one_mesh = is_between & (meshes == back_meshes) & (instances == back_instances)
        # A terrain or an assumed slope, which comes after the scene's meshes, is no solid.
        for index in np.unique(meshes[in_one_mesh & (meshes < len(self._scene.meshes))]):
            rows, solids = in_one_mesh & (meshes == index), _solids(self._meshes[index])
            is_own[rows] = solids[faces[rows]] == solids[back_faces[rows]]
        return is_own

    def _is_under_ground(self, points: Floats) -> NDArray[np.bool_]:
        """Whether each point is just under the ground. Where the ground is in doubt, none is."""
        if not len(points):
            return np.zeros(0, bool)
        positions = self._enu.to_crs(points)
        depths = np.zeros(len(points))
        with suppress(InputError):
            depths = find_ground(self._scene).heights(positions[:, :2]) - positions[:, 2]
        return (depths > self._tolerance) & (depths <= self._reach)


def snap_to_terrain(scene: Scene, positions: Floats) -> Floats:
    """Returns a copy of positions (N, 3), with those just under a terrain's land, roofs or trees on them."""
    snapped = positions.copy()
    if terrain := scene.terrain:
        xy = geodesy.reproject(positions[:, :2], scene.crs, scene.terrain_crs)
        for canopy in (False,) if terrain.canopy is None else (False, True):
            z = terrain.heights_at(xy, top=True, canopy=canopy)
            np.copyto(snapped[:, 2], z, where=(z > snapped[:, 2]) & (z <= snapped[:, 2] + MAX_DEPTH))
    return snapped


def _solids(mesh: Mesh) -> Integers:
    """For each face, the number of the connected part of the mesh that it belongs to."""

    def find() -> Integers:
        return topology.connected_components(
            topology.weld_vertices(mesh.vertices - mesh.vertices[0])[mesh.faces]
        )

    return mesh.cached("solids", mesh.version, find)
