"""Finds where a file gives an object's skin twice: as a plain solid, and again as walls and roofs."""

import numpy as np
from numpy.typing import NDArray

from umbracast.core.arrays import Floats, Integers
from umbracast.io.geo.city.city import groups_of

#: Metres. Surfaces that are closer than this are the same surface.
_TOLERANCE = 0.02
#: The barycentric coordinates at which a triangle is tested: its centre, and a point near each corner.
_SAMPLES = np.vstack([np.full(3, 1 / 3), 0.05 + 0.85 * np.eye(3)])
#: The most pairs of a point and a triangle that are compared at a time, which limits memory use.
_BATCH_SIZE = 1 << 20


def repeated_faces(
    vertices: Floats, faces: Integers, objects: Integers, has_type: NDArray[np.bool_]
) -> NDArray[np.bool_]:
    """Marks the faces with no semantic type that are covered by faces of the same object that have one."""
    is_repeated = np.zeros(len(faces), bool)
    typed_counts = np.bincount(objects, has_type)
    is_mixed = (typed_counts > 0) & (typed_counts < np.bincount(objects))
    candidates = np.flatnonzero(is_mixed[objects])
    for group in groups_of(objects[candidates]):
        own = candidates[group]
        plain, typed = own[~has_type[own]], own[has_type[own]]
        origin = vertices[faces[own[0], 0]]
        points = (_SAMPLES @ (vertices[faces[plain]] - origin)).reshape(-1, 3)
        is_repeated[plain] = _lie_on(points, vertices[faces[typed]] - origin).reshape(len(plain), -1).all(1)
    return is_repeated


def _lie_on(points: Floats, triangles: Floats) -> NDArray[np.bool_]:
    """For each point (N, 3), whether it lies on any of the triangles (M, 3, 3)."""
    edges = np.roll(triangles, -1, 1) - triangles
    normals = np.cross(edges[:, 0], edges[:, 1])
    areas = np.linalg.norm(normals, axis=1)
    triangles, edges, normals = triangles[areas > 0], edges[areas > 0], normals[areas > 0]
    normals /= areas[areas > 0, None]
    offsets = (normals * triangles[:, 0]).sum(1)
    inwards = np.cross(normals[:, None], edges)
    inwards /= np.linalg.norm(inwards, axis=2, keepdims=True)
    # A sliver's edges, moved outwards, meet far beyond its tip, so its box is tested too.
    lows, highs = triangles.min(1) - _TOLERANCE, triangles.max(1) + _TOLERANCE
    found = np.zeros(len(points), bool)
    step = 1 + _BATCH_SIZE // (1 + len(triangles))
    for start in range(0, len(points), step):
        batch = points[start : start + step]
        point, near = np.nonzero(np.abs(batch @ normals.T - offsets) < _TOLERANCE)
        depths = np.einsum("nij,nij->ni", batch[point, None] - triangles[near], inwards[near])
        is_inside = (depths > -_TOLERANCE) & (lows[near] <= batch[point]) & (batch[point] <= highs[near])
        found[start + point[is_inside.all(1)]] = True
    return found
