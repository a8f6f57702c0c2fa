"""The geometric rule that tells the skin of a see-through building from panes of glass.

Glass is a building's skin where it makes up most of the walls of a room: a space that is wider than a
window frame and taller than a door. Only the glass is looked at, so it does not matter what closes the
room above and below, how the glass is split into meshes, or how its faces are wound.

A piece is a connected set of triangles, and an assembly is a set of pieces with only frames between them.
Rooms are found in level sections through each assembly. Lengths are in metres, and z is up.
"""

from functools import cached_property
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from umbracast.core.arrays import Floats, Integers
from umbracast.core.vecmath import INVERSE_GOLDEN_RATIO
from umbracast.scene.meshes import topology

#: A narrower gap between two pieces is a mullion, a column or a slab's edge. A room is wider than this.
_FRAME_WIDTH = 1.0
#: A room is at least this tall. Balustrades, wind screens and ribbon windows are lower.
_ROOM_HEIGHT = 2.2
#: The least share of a room's walls that is glass. Three sides of a square pass, and two do not.
_GLAZED_SHARE = 2 / 3
#: A room's outline is tested for glass at this many points.
_OUTLINE_SAMPLES = 61
#: A room is sought at up to this many levels, and at no more than one for each step of spare height.
_MAX_LEVELS = 12
_LEVEL_STEP = 0.25
#: Sections keep this far from an assembly's top and bottom.
_SECTION_MARGIN = 0.01
#: A closed piece is a body, not a sheet, if its thickness is over this fraction of its breadth.
_MAX_SHEET_THICKNESS = 0.15
#: Square metres in plan. A larger piece is land or water, not a pane.
_MAX_PANE_AREA = 500.0

#: A Shapely geometry, or an array of them.
Geometry = Any


class Glazing:
    """A scene's see-through triangles, grouped into pieces."""

    def __init__(self, vertices: Floats, faces: Integers, is_doubled: NDArray[np.bool_]) -> None:
        """`is_doubled` marks the faces that lie back to back with others, and so count for half."""
        vertices = vertices - vertices[faces[0, 0]]
        welded = topology.weld_vertices(vertices)[faces]
        #: For each triangle, its piece.
        self.pieces = topology.connected_components(welded)
        self._count = int(self.pieces.max()) + 1
        # The triangles are stored in the order of their pieces.
        order = np.argsort(self.pieces, kind="stable")
        self._corners, self._owners = vertices[faces[order]], self.pieces[order]
        self._firsts = np.searchsorted(self._owners, np.arange(self._count + 1))
        points, starts = self._corners.reshape(-1, 3), 3 * self._firsts[:-1]
        self._low, self._high = np.minimum.reduceat(points, starts), np.maximum.reduceat(points, starts)

        a, b, c = self._corners.transpose(1, 0, 2)
        normals = np.cross(b - a, c - a) / np.where(is_doubled[order, None], 4, 2)
        self._area = np.bincount(self._owners, np.linalg.norm(normals, axis=1))
        self._plan_area = np.bincount(self._owners, np.abs(normals[:, 2]))
        volume = np.bincount(self._owners, np.einsum("ij,ij->i", normals, a - self._low[self._owners])) / 3
        #: That of a slab with the same volume and area, or zero for a piece that is not closed.
        self._thickness = 2 * np.abs(volume) / np.maximum(self._area, 1e-30)
        self._thickness *= topology.is_closed(welded, self.pieces)

    def is_pane_shaped(self) -> NDArray[np.bool_]:
        """For each piece, whether it is a sheet or a thin box, and too small to be land."""
        is_thin = self._thickness <= _MAX_SHEET_THICKNESS * np.sqrt(self._area / 2)
        return np.asarray(is_thin & (self._plan_area <= _MAX_PANE_AREA))

    def is_building(self) -> NDArray[np.bool_]:
        """For each piece, whether it is a wall of a glazed room, or lies over or under one."""
        # A closed block of a room's size needs no sections, which makes a whole see-through city quick.
        is_tall = (self._high - self._low)[:, 2] >= _ROOM_HEIGHT
        is_building = is_tall & (self._thickness > _FRAME_WIDTH)
        pending = self._roomy_assemblies(np.flatnonzero(~is_building))
        while pending:
            assembly = pending.pop()
            if len(skin := self._skin_of_first_rooms(assembly)):
                is_building[skin] = True
                # What is left may be a wing with rooms of its own, or only a canopy.
                pending += self._roomy_assemblies(np.setdiff1d(assembly, skin))
        return np.asarray(is_building)

    @cached_property
    def _hulls(self) -> Geometry:
        """Each piece's convex hull in plan."""
        points = self._corners[..., :2].reshape(-1, 2)
        return shapely.convex_hull(shapely.linestrings(points, indices=self._owners.repeat(3)))

    def _triangles_of(self, pieces: Integers) -> tuple[Integers, Integers]:
        """The pieces' triangles, and for each the position of its piece in `pieces`."""
        counts = self._firsts[pieces + 1] - self._firsts[pieces]
        positions = np.repeat(np.arange(len(pieces)), counts)
        shifts = self._firsts[pieces] - (np.cumsum(counts) - counts)
        return np.arange(len(positions)) + shifts[positions], positions

    def _roomy_assemblies(self, pieces: Integers) -> list[Integers]:
        """Groups pieces into assemblies, and returns those that are tall and wide enough to hold a room."""
        if not len(pieces) or self._high[pieces, 2].max() - self._low[pieces, 2].min() < _ROOM_HEIGHT:
            return []
        first, second = self._neighbors(pieces)
        own = np.arange(len(pieces))
        links = np.c_[np.r_[own, first], np.r_[own, second], np.r_[own, second]]
        labels = topology.connected_components(links)[: len(pieces)]
        order = np.argsort(labels, kind="stable")
        pieces, labels = pieces[order], labels[order]
        starts = np.flatnonzero(np.diff(labels, prepend=-1))
        heights = np.maximum.reduceat(self._high[pieces, 2], starts)
        heights -= np.minimum.reduceat(self._low[pieces, 2], starts)
        hulls = shapely.convex_hull(shapely.geometrycollections(self._hulls[pieces], indices=labels))
        ends = np.r_[starts[1:], len(pieces)]
        is_roomy = (heights >= _ROOM_HEIGHT) & _may_hold_room(hulls)
        return [pieces[start:end] for start, end in zip(starts[is_roomy], ends[is_roomy], strict=True)]

    def _neighbors(self, pieces: Integers) -> tuple[Integers, Integers]:
        """The pairs of positions in `pieces` that are no more than a frame apart, in plan and in height."""
        low, high = self._low[pieces] - _FRAME_WIDTH / 2, self._high[pieces] + _FRAME_WIDTH / 2
        boxes = shapely.box(*low[:, :2].T, *high[:, :2].T)
        first, second = shapely.STRtree(boxes).query(boxes)
        first, second = first[first < second], second[first < second]
        overlap = (low[first, 2] <= high[second, 2]) & (low[second, 2] <= high[first, 2])
        first, second = first[overlap], second[overlap]
        # A pane's hull is as good as the pane, but that of a wide piece may span a yard.
        plans = self._hulls[pieces]
        paired = np.union1d(first, second)
        if len(wide := paired[_may_hold_room(plans[paired])]):
            triangles, positions = self._triangles_of(pieces[wide])
            edges = shapely.linestrings(self._corners[triangles][:, [0, 1, 2, 0], :2])
            plans[wide] = shapely.multilinestrings(edges, indices=positions)
            shapely.prepare(plans[wide])
        is_near = shapely.dwithin(plans[first], plans[second], _FRAME_WIDTH)
        return first[is_near], second[is_near]

    def _skin_of_first_rooms(self, assembly: Integers) -> Integers:
        """The pieces around, over and under the rooms at the first level that has any, if there is one."""
        triangles, _ = self._triangles_of(assembly)
        corners, owners = self._corners[triangles], self._owners[triangles]
        bottom = self._low[assembly, 2].min()
        spare_height = self._high[assembly, 2].max() - bottom - _ROOM_HEIGHT
        # Levels follow the golden ratio, so that they cannot all fall on evenly spaced slabs or transoms.
        steps = np.arange(min(_MAX_LEVELS, 1 + int(spare_height / _LEVEL_STEP))) * INVERSE_GOLDEN_RATIO % 1
        rises = np.linspace(_SECTION_MARGIN, _ROOM_HEIGHT - _SECTION_MARGIN, 3)
        for level in bottom + spare_height * np.sort(steps):
            rooms, walls = _glazed_rooms(corners, level + rises[0])
            headroom = rooms
            for rise in rises[1:]:
                if not headroom.is_empty:
                    headroom = headroom.intersection(_glazed_rooms(corners, level + rise)[0])
            if not headroom.is_empty:
                footprint = rooms.buffer(0.75 * _FRAME_WIDTH, join_style="mitre")
                centers = (self._low[assembly] + self._high[assembly]) / 2
                is_within = shapely.contains_xy(footprint, centers[:, 0], centers[:, 1])
                return np.union1d(owners[walls], assembly[is_within])
        return assembly[:0]


def _may_hold_room(hulls: Geometry) -> NDArray[np.bool_]:
    """A convex shape that holds a circle has an area of at least half its perimeter times the radius."""
    return np.asarray(shapely.area(hulls) > shapely.length(hulls) * _FRAME_WIDTH / 4)


def _glazed_rooms(corners: Floats, z: float) -> tuple[Geometry, Integers]:
    """The spaces in a level section whose walls are mostly glass, and some triangles of those walls.

    The glass is thickened until its frames close. The spaces are what that leaves of its convex hull.
    """
    segments, triangles = _section(corners, z)
    lines = shapely.linestrings(segments)
    glass = shapely.line_merge(shapely.multilinestrings(lines))
    hull = shapely.convex_hull(glass)
    if not _may_hold_room(hull):
        return shapely.MultiPolygon(), triangles[:0]
    spaces = shapely.get_parts(hull.difference(glass.buffer(_FRAME_WIDTH / 2, quad_segs=3)))
    spaces = spaces[shapely.area(spaces) > 0]
    fractions = (np.arange(_OUTLINE_SAMPLES) + 0.5) / _OUTLINE_SAMPLES
    samples = shapely.line_interpolate_point(shapely.boundary(spaces)[:, None], fractions, normalized=True)
    nearest = shapely.STRtree(lines).nearest(samples.ravel()).reshape(samples.shape)
    # A point of an outline is at a glass wall if it faces a segment squarely, from no further than the
    # thickening. Otherwise it is at a frame or an opening.
    along = shapely.line_locate_point(lines[nearest], samples, normalized=True)
    is_beside = shapely.dwithin(lines[nearest], samples, 0.51 * _FRAME_WIDTH)
    is_glass = is_beside & (along > 0) & (along < 1)
    is_room = is_glass.mean(1) >= _GLAZED_SHARE
    return shapely.MultiPolygon(list(spaces[is_room])), triangles[nearest[is_glass & is_room[:, None]]]


def _section(corners: Floats, z: float) -> tuple[Floats, Integers]:
    """The segments (N, 2, 2) in which a level plane cuts triangles (M, 3, 3), and the triangle of each."""
    is_above = corners[..., 2] > z
    triangles, edges = np.nonzero(is_above != np.roll(is_above, -1, 1))
    # Each edge is followed upwards, so that the two triangles which share it get exactly the same point.
    descends = is_above[triangles, edges]
    lower, upper = corners[triangles, (edges + descends) % 3], corners[triangles, (edges + ~descends) % 3]
    points = lower + (upper - lower) * ((z - lower[:, 2]) / (upper - lower)[:, 2])[:, None]
    segments = points[:, :2].reshape(-1, 2, 2)
    has_length = (segments[:, 0] != segments[:, 1]).any(1)
    return segments[has_length], triangles[::2][has_length]
