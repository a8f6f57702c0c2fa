"""Smooth shading for scans that come with no normals. A mesh of flat faces, as CAD makes, is left flat."""

import math
from typing import NamedTuple

import numpy as np

from umbracast.core.arrays import Floats, Integers
from umbracast.scene.meshes import topology

#: Degrees. The crease angle that a mesh gets if its file has no normals.
DEFAULT_CREASE_ANGLE = 35.0
#: A mesh with fewer triangles is taken to have been modelled face by face.
_MIN_SCAN_TRIANGLES = 200
#: A scan has at least this fraction of its corners at vertices where five or more triangles meet in a curve.
_MIN_CURVED_FRACTION = 0.5
_MIN_CURVED_VALENCE = 5
#: The cosine of about 0.1°. Faces that agree better than this lie in one plane.
_COPLANAR_COSINE = 0.9999985
#: A crease at a vertex with more triangles than this, such as a cone's tip, is shaded flat.
_MAX_CREASE_VALENCE = 24


class SmoothedMesh(NamedTuple):
    """A mesh's faces with vertex normals. A vertex on a crease has a copy for each of its corners."""

    #: For each vertex, the index of the mesh's own vertex that it is a copy of.
    sources: Integers
    faces: Integers
    normals: Floats


def smooth_up_to_creases(vertices: Floats, faces: Integers, crease_angle: float) -> SmoothedMesh | None:
    """Averages the normals of faces that meet at less than the angle, in degrees, if the mesh is a scan."""
    if len(faces) < _MIN_SCAN_TRIANGLES:
        return None
    centered = (vertices - vertices[faces[0, 0]]).astype(np.float32)
    welded_of_vertex = topology.weld_vertices(centered)
    welded = welded_of_vertex[faces].ravel()
    a, b, c = (centered.take(faces[:, corner], 0) for corner in range(3))
    weighted = np.cross(b - a, c - a)
    units = _normalize(weighted)
    count = int(welded_of_vertex.max()) + 1
    means = _normalize(np.stack([np.bincount(welded, axis.repeat(3), count) for axis in weighted.T], 1))
    cosines = np.einsum("fci,fi->fc", means.take(welded, 0).reshape(-1, 3, 3), units).ravel()
    cosines[~units.any(1).repeat(3)] = 1

    def at_any_corner(mask: np.ndarray) -> np.ndarray:
        return np.bincount(welded, mask, count) > 0

    valences, limit = np.bincount(welded, minlength=count), math.radians(crease_angle)
    is_curved = at_any_corner(cosines < _COPLANAR_COSINE) & ~at_any_corner(cosines < math.cos(limit))
    if (is_curved & (valences >= _MIN_CURVED_VALENCE))[welded].mean() < _MIN_CURVED_FRACTION:
        return None

    # Faces that are all within half of the angle of their mean are within the angle of each other.
    corners = np.flatnonzero(at_any_corner(cosines < math.cos(limit / 2))[welded])
    corners = corners[np.argsort(welded[corners], kind="stable")]
    normals = _crease_normals(corners // 3, welded[corners], weighted, math.cos(limit))
    new_faces = faces.ravel().copy()
    new_faces[corners] = len(vertices) + np.arange(len(corners))
    sources = np.r_[np.arange(len(vertices)), faces.ravel()[corners]]
    return SmoothedMesh(sources, new_faces.reshape(-1, 3), np.r_[means.take(welded_of_vertex, 0), normals])


def _crease_normals(faces: Integers, vertices: Integers, weighted: Floats, min_cosine: float) -> Floats:
    """The normal at each of some corners, given its face and its vertex. They are sorted by vertex."""
    own = weighted.take(faces, 0)
    sums, units = own.copy(), _normalize(own)
    may_join = np.bincount(vertices)[vertices] <= _MAX_CREASE_VALENCE
    first = np.flatnonzero(may_join)
    for gap in range(1, _MAX_CREASE_VALENCE):
        first = first[first + gap < len(vertices)]
        first = first[vertices[first] == vertices[first + gap]]
        joined = first[np.einsum("ij,ij->i", units.take(first, 0), units.take(first + gap, 0)) > min_cosine]
        sums[joined] += own.take(joined + gap, 0)
        sums[joined + gap] += own.take(joined, 0)
    return _normalize(sums)


def _normalize(vectors: Floats) -> Floats:
    """Unit vectors as float32. Zero vectors stay zero."""
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors, dtype=float))
    return np.asarray(vectors / np.maximum(lengths, 1e-300)[:, None], np.float32)
