"""Turns the polygons that a city model shows into triangles."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from umbracast.core import validate
from umbracast.core.arrays import Floats, Integers
from umbracast.io.geo.city.city import NONE, Placements, Polygons, expand_ranges, starts_of
from umbracast.io.models.triangulation import triangulate, triangulate_rings
from umbracast.scene.meshes.mesh import check_triangle_count


class Triangles(NamedTuple):
    #: (N, 3) indices of the polygons' corners.
    corners: Integers
    #: (N,) the placement that each comes from.
    placements: Integers

    def take(self, selection: Integers | NDArray[np.bool_]) -> "Triangles":
        return Triangles(self.corners[selection], self.placements[selection])


def is_in_range(rows: Floats) -> NDArray[np.bool_]:
    """For each row of numbers, whether a mesh could hold them."""
    is_valid = np.abs(rows) < validate.MAX_COORDINATE
    return np.ones(len(rows), bool) if is_valid.all() else np.asarray(is_valid.all(1))


def polygons_of_corners(polygons: Polygons) -> Integers:
    return np.arange(len(polygons.ring_counts)).repeat(polygons.ring_counts).repeat(polygons.ring_sizes)


def damaged_rings(polygons: Polygons) -> NDArray[np.bool_]:
    """For each ring, whether any of its vertices could not be read."""
    is_damaged = np.zeros(len(polygons.ring_sizes), bool)
    corners = np.flatnonzero(~is_in_range(polygons.vertices)[polygons.corners])
    is_damaged[np.searchsorted(np.cumsum(polygons.ring_sizes), corners, "right")] = True
    return is_damaged


def triangulate_placements(
    polygons: Polygons, vertices: Floats, placements: Placements, is_damaged: NDArray[np.bool_]
) -> Triangles:
    """Triangulates each polygon once, however often it is placed. Holes that are damaged are filled.

    `vertices` are those of the polygons in about equal units along each axis, as a bent polygon needs.
    """
    ring_starts, first_rings = starts_of(polygons.ring_sizes), starts_of(polygons.ring_counts)
    is_usable = ~is_damaged & (polygons.ring_sizes >= 3)
    is_shown = np.bincount(placements.polygons, minlength=len(first_rings)).astype(bool)
    is_shown &= is_usable[first_rings]
    faces, sources = [np.empty((0, 3), int)], [np.empty(0, int)]
    if len(simple := np.flatnonzero(is_shown & (polygons.ring_counts == 1))):
        sizes = polygons.ring_sizes[first_rings[simple]]
        corners, _ = expand_ranges(ring_starts[first_rings[simple]], sizes)
        triangles, indices = triangulate(vertices, polygons.corners[corners], sizes)
        faces.append(corners[triangles])
        sources.append(simple[indices])
    for polygon in np.flatnonzero(is_shown & (polygons.ring_counts > 1)):
        rings = first_rings[polygon] + np.arange(polygons.ring_counts[polygon])
        rings = rings[is_usable[rings]]
        corners, _ = expand_ranges(ring_starts[rings], polygons.ring_sizes[rings])
        triangles = triangulate_rings(
            vertices[polygons.corners[corners]], polygons.ring_sizes[rings].tolist()
        )
        faces.append(corners[triangles])
        sources.append(np.full(len(triangles), polygon))

    source = np.concatenate(sources)
    counts = np.bincount(source, minlength=len(first_rings))
    check_triangle_count(int(counts[placements.polygons].sum()))
    indices, placed = expand_ranges(starts_of(counts)[placements.polygons], counts[placements.polygons])
    corners = np.concatenate(faces).take(np.argsort(source, kind="stable")[indices], 0)
    is_reversed = placements.is_reversed[placed]
    corners[is_reversed] = corners[is_reversed, ::-1]
    return Triangles(corners, placed)


def textures_of_corners(polygons: Polygons, uv: Floats, placements: Placements) -> Integers:
    """Each corner's texture. It is NONE for a polygon that is not shown, or that lacks any coordinates."""
    owners = polygons_of_corners(polygons)
    textures = np.full(len(polygons.textures), NONE)
    textures[placements.polygons] = polygons.textures[placements.polygons]
    textures[owners[~is_in_range(uv)]] = NONE
    return np.asarray(textures[owners])
