"""Polygon triangulation: a triangle fan where that is valid, and otherwise ear clipping with Earcut."""

from collections.abc import Sequence

import mapbox_earcut
import numpy as np

from umbracast.core import vecmath
from umbracast.core.arrays import Floats, Integers

#: A polygon is bent if it leaves its plane by more than this fraction of its size.
_MAX_FLAT_DEVIATION = 1e-3
#: The most corners of a polygon that is triangulated in 3D, which takes cubic time.
_MAX_BENT_CORNERS = 200


def triangulate(vertices: Floats, corners: Integers, sizes: Integers) -> tuple[Integers, Integers]:
    """Triangulates many polygons without holes. Those with fewer than three corners are dropped.

    `corners` holds the vertex indices of one polygon after another, and `sizes` how many each has.
    Returns the triangles, shape (N, 3), as indices into `corners`, and the polygon that each came from.
    """
    if sizes.min() == sizes.max() == 3:
        return np.arange(len(corners)).reshape(-1, 3), np.arange(len(sizes))
    starts = np.cumsum(sizes) - sizes
    triangles = [np.empty((0, 3), int)]
    source_polygons = [np.empty(0, int)]
    for size in np.flatnonzero(np.bincount(sizes)[3:]) + 3:
        polygons = np.flatnonzero(sizes == size)
        fan = np.stack([np.zeros(size - 2, int), np.arange(1, size - 1), np.arange(2, size)], 1)
        if size > 3:
            rings = vertices[corners[starts[polygons, None] + np.arange(size)]]
            fan_edges = rings[:, 1:] - rings[:, :1]
            fan_normals = np.cross(fan_edges[:, :-1], fan_edges[:, 1:])
            normals = fan_normals.sum(1)
            # A fan is invalid if any of its triangles faces away from the polygon's normal.
            needs_earcut = (np.einsum("pbi,pi->pb", fan_normals, normals) < 0).any(1)
            for polygon, ring in zip(polygons[needs_earcut], rings[needs_earcut], strict=True):
                triangles.append(starts[polygon] + triangulate_rings(ring, [len(ring)]))
                source_polygons.append(np.full(len(triangles[-1]), polygon))
            polygons = polygons[~needs_earcut]
        triangles.append((starts[polygons, None, None] + fan).reshape(-1, 3))
        source_polygons.append(np.repeat(polygons, size - 2))
    return np.concatenate(triangles), np.concatenate(source_polygons)


def triangulate_rings(corners: Floats, sizes: Sequence[int]) -> Integers:
    """Triangulates one polygon with holes, and returns indices into `corners`, shape (N, 3).

    `corners` holds the 2D or 3D points of the outline and then of each hole, and `sizes` how many each of
    those rings has. A 3D polygon is projected onto its own plane, and its triangles keep its winding. A
    bent one keeps all its corners, even those that the projection hides.
    """
    xy = offsets = corners - corners[0]
    if offsets.shape[1] == 3:
        outline = offsets[: sizes[0]]
        normal = np.cross(outline[:-1], outline[1:]).sum(0)
        if not normal.any():
            return np.empty((0, 3), int)
        xy = offsets @ vecmath.view_axes(normal)[:2].T
    ring_ends = np.cumsum(sizes, dtype=np.uint32)
    triangles = mapbox_earcut.triangulate_float64(np.ascontiguousarray(xy, np.float64), ring_ends)
    lost_corners = len(sizes) == 1 and len(triangles) < 3 * (len(corners) - 2)
    if lost_corners and xy is not offsets and len(corners) <= _MAX_BENT_CORNERS:
        deviation = np.ptp(offsets @ vecmath.normalize(normal))
        if deviation > _MAX_FLAT_DEVIATION * np.abs(offsets).max():
            return _least_area_triangles(offsets)
    return triangles.reshape(-1, 3).astype(int)


def _least_area_triangles(ring: Floats) -> Integers:
    """The triangulation of a 3D ring that has the least area, by dynamic programming.

    See Barequet and Sharir, "Filling Gaps in the Boundary of a Polyhedron", 1995.
    """
    count = len(ring)
    # For the part of the ring from corner i to corner j: its least area, and the apex over its chord.
    areas, apexes = np.zeros((count, count)), np.zeros((count, count), int)
    for span in range(2, count):
        i = np.arange(count - span)[:, None]
        j, k = i + span, i + np.arange(1, span)
        totals = areas[i, k] + areas[k, j]
        totals += np.linalg.norm(np.cross(ring[k] - ring[i], ring[j] - ring[i]), axis=2)
        areas[i, j] = totals.min(1, keepdims=True)
        apexes[i, j] = i + 1 + totals.argmin(1, keepdims=True)
    triangles = []
    chords = [(0, count - 1)]
    while chords:
        first, last = chords.pop()
        if last - first > 1:
            apex = apexes[first, last]
            triangles.append((first, apex, last))
            chords += (first, apex), (apex, last)
    return np.array(triangles)
