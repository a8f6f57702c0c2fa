"""Raises outlines into flat-roofed (LoD1) blocks."""

from typing import Any, NamedTuple

import numpy as np

from umbracast.core.arrays import Floats, Integers
from umbracast.io.geo.vector.buildings.rings import Rings
from umbracast.io.models.triangulation import triangulate_rings


class Outlines(NamedTuple):
    """Single, valid polygons. A feature that is a multipolygon has several."""

    polygons: Any
    #: The index of each polygon's feature.
    features: Integers
    #: For each polygon, an index that it shares with the other parts of its building.
    buildings: Integers


class Triangles(NamedTuple):
    vertices: Floats
    faces: Integers
    #: For each face, the index of the polygon that it came from.
    polygons: Integers


def extrude(polygons: Any, bases: Floats, tops: Floats, z_unit: float) -> Triangles:
    """Builds a closed prism on each polygon. Where its top is NaN, the roof is at the polygon's own z.

    The vertices are all the corners at their bases, followed by the same corners at their tops.
    """
    rings = _anticlockwise(Rings.of(polygons))
    polygon_of_corner = rings.polygons.repeat(rings.sizes)
    corner_count = len(rings.corners)
    corner_tops = tops[polygon_of_corner]
    vertices = np.tile(rings.corners, (2, 1))
    vertices[:corner_count, 2] = bases[polygon_of_corner]
    vertices[corner_count:, 2] = np.where(np.isnan(corner_tops), rings.corners[:, 2] * z_unit, corner_tops)

    caps = _triangulate_plans(rings)
    base, next_base = np.arange(corner_count), rings.next_corners()
    top, next_top = base + corner_count, next_base + corner_count
    walls = np.c_[base, next_base, next_top], np.c_[base, next_top, top]
    faces = np.vstack([caps + corner_count, caps[:, ::-1], *walls])
    return Triangles(vertices, faces, polygon_of_corner[faces[:, 0] % corner_count])


def _anticlockwise(rings: Rings) -> Rings:
    """Turns exterior rings anticlockwise, and holes clockwise, as seen from above."""
    x, y, _ = rings.offsets().T
    following = rings.next_corners()
    areas = np.add.reduceat(x * y[following] - y * x[following], rings.starts)
    is_reversed = ((areas > 0) != rings.is_exterior).repeat(rings.sizes)
    order = np.arange(len(x))
    mirrored = (2 * rings.starts + rings.sizes).repeat(rings.sizes) - order
    is_moved = is_reversed & (order != rings.starts.repeat(rings.sizes))
    return rings._replace(corners=rings.corners[np.where(is_moved, mirrored, order)])


def _triangulate_plans(rings: Rings) -> Integers:
    """Returns triangles (N, 3) of corners: a fan for each convex polygon, and Earcut's for the others."""
    xy = np.ascontiguousarray(rings.corners[:, :2])
    following = rings.next_corners()
    x, y = (xy[following] - xy).T
    polygon_of_corner = rings.polygons.repeat(rings.sizes)
    # A hole runs clockwise, so a polygon that has one turns right somewhere too.
    is_concave = np.bincount(polygon_of_corner, x * y[following] - y * x[following] <= 0) > 0
    first = rings.starts.repeat(rings.sizes)
    in_fans = np.flatnonzero(
        ~is_concave[polygon_of_corner] & (first != following) & (first != np.arange(len(xy)))
    )
    fans = np.c_[first[in_fans], in_fans, in_fans + 1]
    others = (
        start + triangulate_rings(xy[start:end], sizes) for start, end, sizes in rings.spans(is_concave)
    )
    return np.concatenate([fans, *others])
