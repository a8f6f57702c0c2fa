"""Triangulates a sloping ground through the feet of buildings, as a triangulated irregular network (TIN)."""

from collections.abc import Callable

import numpy as np

from umbracast.core.arrays import Floats, Integers
from umbracast.placement.ground_filter.building_bases import Footing
from umbracast.placement.ground_filter.edge_keys import are_among
from umbracast.raycast.ray_caster import RayCaster

#: Metres. A wall gets a vertex at least this often, so that the triangles' edges run along it.
_SPACING = 6.0
#: Metres. Vertices that are closer than this are one.
_WELD_DISTANCE = 1e-3
#: The rim has this many vertices on each side.
_RIM_VERTICES = 9
#: Rise over run. Where two bases are a step apart, the ground goes round it as a bank this steep.
_BANK_GRADIENT = 1.0
_BANK_ROUNDS = 4
#: A piece of wall that triangles cross is tested at this many points.
_WALL_SAMPLES = 25
_QUADRANTS = np.array([(-0.5, -0.5), (0.5, -0.5), (-0.5, 0.5), (0.5, 0.5)])


def triangulate_ground(footing: Footing, known: Floats, area: Floats) -> tuple[Floats, Integers]:
    """The vertices and faces of a surface that passes under no wall, and fills a rectangle.

    It also passes through the `known` points (N, 3). `area` (2, 2) holds the rectangle's corners, and the
    surface runs level from the outermost buildings to its rim.
    """
    from scipy.spatial import Delaunay, KDTree  # slow to import

    walls, limits = _split_edges(footing)
    points = np.r_[walls[..., [0, 1, 3]].reshape(-1, 3), known]
    cells = np.rint((points[:, :2] - area[0]) / _WELD_DISTANCE).astype(np.int64)
    _, firsts, numbers = np.unique(cells[:, 0] << 32 | cells[:, 1], return_index=True, return_inverse=True)
    vertices, ceilings = points[firsts], np.full(len(firsts), np.inf)
    np.maximum.at(vertices[:, 2], numbers, points[:, 2])
    np.minimum.at(ceilings, numbers, np.r_[limits.repeat(2), known[:, 2]])

    steps = np.mgrid[:_RIM_VERTICES, :_RIM_VERTICES].reshape(2, -1).T / (_RIM_VERTICES - 1)
    rim = area[0] + steps[(steps % 1 == 0).any(1)] * (area[1] - area[0])
    tree = KDTree(vertices[:, :2], balanced_tree=False)
    rim_heights = vertices[tree.query(rim)[1], 2]
    vertices, ceilings = np.r_[vertices, np.c_[rim, rim_heights]], np.r_[ceilings, rim_heights]

    faces = Delaunay(vertices[:, :2] - area.mean(0)).simplices
    _bank_up(vertices, faces, ceilings)
    # Triangles that fan out from a wall across a wide gap would draw each step in the wall out into a scarp.
    infill = _graded_points(lambda xy: tree.query(xy)[0], area)
    infill = np.c_[infill, RayCaster.around(vertices, faces).top_heights(infill)]
    vertices = np.r_[vertices, infill[np.isfinite(infill[:, 2])]]
    faces = Delaunay(vertices[:, :2] - area.mean(0)).simplices

    pieces = numbers[: 2 * len(walls)].reshape(-1, 2).T
    is_crossed = ~are_among(pieces, np.stack([faces.ravel(), np.roll(faces, -1, 1).ravel()]))
    _close_gaps(vertices, faces, walls[is_crossed, :, :3])
    return vertices, faces


def _split_edges(footing: Footing) -> tuple[Floats, Floats]:
    """Short pieces of the edges, and their limits. Each end (N, 2, 4) has x, y, z and the ground's z."""
    edges = np.dstack([footing.edges, footing.heights])
    spans = edges[:, 1] - edges[:, 0]
    counts = (np.hypot(*spans[:, :2].T) // _SPACING).astype(int) + 1
    source = np.repeat(np.arange(len(edges)), counts)
    ranks = np.arange(len(source)) - (np.cumsum(counts) - counts)[source]
    fractions = (ranks[:, None] + (0, 1)) / counts[source, None]
    return edges[source, :1] + fractions[..., None] * spans[source, None], footing.limits[source]


def _graded_points(distances_to_walls: Callable[[Floats], Floats], area: Floats) -> Floats:
    """The centres (N, 2) of a quadtree's cells, each of which is about as wide as it is far from any wall."""
    centers, size, found = area.mean(0)[None], area[1] - area[0], []
    while len(centers) and size.max() > _SPACING:
        is_clear = distances_to_walls(centers) > size.max()
        found.append(centers[is_clear])
        size = size / 2
        centers = (centers[~is_clear, None] + size * _QUADRANTS).reshape(-1, 2)
    return np.concatenate([np.empty((0, 2)), *found])


def _bank_up(vertices: Floats, faces: Integers, ceilings: Floats) -> None:
    """Raises the vertices that are far below a close neighbour, up to their `ceilings`."""
    starts, ends = faces.ravel(), np.roll(faces, -1, 1).ravel()
    falls = _BANK_GRADIENT * np.hypot(*(vertices[starts, :2] - vertices[ends, :2]).T)
    z = vertices[:, 2].copy()
    for _ in range(_BANK_ROUNDS):
        np.maximum.at(z, ends, np.minimum(z[starts] - falls, ceilings[ends]))
    vertices[:, 2] = z


def _close_gaps(vertices: Floats, faces: Integers, walls: Floats) -> None:
    """Raises the triangles that pass under the feet (N, 2, 3) of walls."""
    if not len(walls):
        return
    points = np.linspace(walls[:, 0], walls[:, 1], _WALL_SAMPLES, axis=1).reshape(-1, 3)
    triangles = RayCaster.around(vertices, faces).top_hits(points)[1]
    corners = faces[triangles]
    x, y = (vertices[corners, :2] - points[:, None, :2]).transpose(2, 0, 1)
    weights = np.abs(np.cross(x, y)) + 1e-12  # The areas opposite the corners give barycentric coordinates.
    weights /= weights.sum(1, keepdims=True)
    depths = points[:, 2:] - vertices[corners, 2]
    gaps = np.vecdot(weights, depths)
    is_open = (gaps > 1e-6) & (triangles >= 0)
    # The low corners each rise by the same fraction of their depth, so that none passes the wall's foot.
    corners, depths = corners[is_open], depths[is_open].clip(0)
    fractions = gaps[is_open] / np.vecdot(weights[is_open], depths)
    np.maximum.at(vertices[:, 2], corners, vertices[corners, 2] + fractions[:, None] * depths)
