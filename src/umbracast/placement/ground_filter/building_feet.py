"""Finds which parts of a scene stand on the ground, and the edges along which their walls meet it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from umbracast.core.arrays import Floats, Integers
from umbracast.placement.dimensions import DOOR_HEIGHT, SAME_LEVEL, STEP_HEIGHT
from umbracast.placement.ground_filter.edge_keys import are_among
from umbracast.raycast.ray_caster import RayCaster
from umbracast.scene.meshes import topology

#: A wall leans by less than 10°. This is the sine of that angle.
_MAX_LEAN = 0.17
#: Metres. A wall that starts less than this above its building's base stands on the ground, and is no eave.
_MAX_PLINTH = 1.0
#: A part that hangs on a wall, as a bay window does, has less than this fraction of its building's plan.
_MAX_FIXTURE_AREA = 0.15
#: About this many triangles are tested for what is under and over them, besides one in each part.
_MAX_PROBES = 50_000
#: A foot that is shorter than this fraction of its building's longest is a column's if it is about level.
_MIN_CHAIN_FRACTION = 0.25
_MAX_COLUMN_GRADIENT = 0.05
_UP = np.array([0.0, 0, 1])


class Parts(NamedTuple):
    """A scene's triangles, divided into buildings and pieces of buildings."""

    #: Their positions (V, 3): x and y in the ENU frame, and z as the scene has it.
    vertices: Floats
    #: For each triangle: its vertices, the same once they are welded, and its part or -1.
    faces: Integers
    welded: Integers
    labels: Integers
    #: Whether the parts are the buildings of a city model, and not just connected sets of triangles.
    is_surveyed: bool

    def boxes(self) -> Floats:
        """The bounding box (M, 2, 3) of each part."""
        chosen = self.labels >= 0
        corners, labels = self.vertices[self.faces[chosen].ravel()], self.labels[chosen].repeat(3)
        return topology.grouped_bounds(corners, labels, int(labels.max()) + 1)


def measure_triangles(corners: Floats) -> tuple[Floats, NDArray[np.bool_]]:
    """For triangles (N, 3, 3), the area of each as seen from above, and whether it is part of a wall."""
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    plan_areas = np.abs(normals[:, 2]) / 2
    return plan_areas, plan_areas < _MAX_LEAN * np.sqrt(np.einsum("ij,ij->i", normals, normals)) / 2


def find_supports(parts: Parts, boxes: Floats, caster: RayCaster) -> tuple[Integers, Integers]:
    """Pairs of a part that is off the ground, such as a roof or a tree's crown, and a part that holds it up.

    `caster` holds the parts' triangles, in the same order.
    """
    probed = np.flatnonzero(parts.labels >= 0)
    if len(probed) > _MAX_PROBES:
        chances = _MAX_PROBES / len(boxes) / np.bincount(parts.labels[probed]) + _MAX_PROBES / len(probed)
        probed = probed[np.random.default_rng(0).random(len(probed)) < chances[parts.labels[probed]]]
    corners = parts.vertices[parts.faces[probed]]
    areas, is_wall = measure_triangles(corners)
    origins, areas, owners = corners[~is_wall].mean(1), areas[~is_wall], parts.labels[probed[~is_wall]]
    bases, tops = boxes[..., 2].T

    def first_parts(direction: Floats) -> Integers:
        """The part that a vertical ray through each probe meets first. It is the probe's own if none."""
        origins[:, 2] = caster.bounds[int(direction[2] < 0), 2] - direction[2]
        triangles = caster.closest_hits(origins, direction)[1]
        labels = np.where(triangles >= 0, parts.labels[triangles], -1)
        return np.where(labels >= 0, labels, owners)

    def in_most_of_part(is_true: NDArray[np.bool_]) -> NDArray[np.bool_]:
        return is_true & (np.bincount(owners, areas * (is_true - 0.5), len(boxes)) > 0)[owners]

    under, over = first_parts(_UP), first_parts(-_UP)
    # The parts of a surveyed building overlap, and each has a base of its own on the ground.
    rests = in_most_of_part(bases[owners] > bases[under] + (DOOR_HEIGHT if parts.is_surveyed else SAME_LEVEL))
    if parts.is_surveyed:
        return owners[rests], under[rests]
    carries = in_most_of_part(bases[over] > (bases[owners] + tops[owners]) / 2)
    fixtures, hosts = _find_fixtures(boxes)
    return np.r_[owners[rests], over[carries], fixtures], np.r_[under[rests], owners[carries], hosts]


def _find_fixtures(boxes: Floats) -> tuple[Integers, Integers]:
    """Pairs of a part that is small, thin or a canopy, and a lower part that it is fixed to."""
    import shapely

    low, high = boxes[:, 0] - STEP_HEIGHT, boxes[:, 1] + STEP_HEIGHT
    outlines = shapely.box(*low[:, :2].T, *high[:, :2].T)
    upper, lower = shapely.STRtree(outlines).query(outlines)
    sizes, bases = np.ptp(boxes, axis=1), boxes[:, 0, 2]
    areas = sizes[:, 0] * sizes[:, 1]
    is_slight = (areas[upper] <= _MAX_FIXTURE_AREA * areas[lower]) | (sizes[upper].min(1) < DOOR_HEIGHT)
    is_fixed = is_slight & (bases[upper] > bases[lower] + _MAX_PLINTH) & (bases[upper] < high[lower, 2])
    return upper[is_fixed], lower[is_fixed]


def find_feet(parts: Parts) -> tuple[Floats, Integers]:
    """The ends (N, 2, 3) of the walls' lowest edges, and each one's part.

    They need not be level, since some models cut their walls off at the terrain.
    """
    chosen = np.flatnonzero(parts.labels >= 0)
    chosen = chosen[measure_triangles(parts.vertices[parts.faces[chosen]])[1]]
    corners, welded = parts.vertices[parts.faces[chosen]], parts.welded[chosen]
    starts, ends, apexes = (np.roll(corners, -turn, 1).reshape(-1, 3) for turn in range(3))
    along, across = ends - starts, apexes - starts
    runs = np.einsum("ij,ij->i", along[:, :2], along[:, :2])
    gentle = np.flatnonzero(runs > along[:, 2] ** 2)
    along, across, owners = along[gentle], across[gentle], parts.labels[chosen[gentle // 3]]
    is_bottom = across[:, 2] * runs[gentle] > along[:, 2] * np.einsum("ij,ij->i", along[:, :2], across[:, :2])

    # An edge within a wall is the bottom of one triangle and the top of another.
    pairs = np.stack([welded.ravel()[gentle], np.roll(welded, -1, 1).ravel()[gentle]])
    free = np.flatnonzero(is_bottom & ~are_among(pairs, pairs[:, ~is_bottom]))
    edges, owners = np.stack([starts[gentle[free]], ends[gentle[free]]], 1), owners[free]
    chains = topology.connected_components(pairs[[0, 1, 1]].T[free])
    is_grounded = _is_grounded(edges, owners, chains)
    return edges[is_grounded], owners[is_grounded]


def _is_grounded(edges: Floats, owners: Integers, chains: Integers) -> NDArray[np.bool_]:
    """Whether the chain of each bottom edge leads down to its part's base. Eaves and lintels do not."""
    spans, lows = edges[:, 1] - edges[:, 0], edges[..., 2].min(1)
    lengths = np.bincount(chains, np.hypot(*spans[:, :2].T))[chains]
    longest, bases = np.full((2, owners.max(initial=0) + 1), [[0], [np.inf]])
    np.maximum.at(longest, owners, lengths)
    # Where a survey has fitted a roof badly, a corner of it may plunge below the base.
    is_level = np.bincount(chains, np.abs(spans[:, 2]))[chains] < _MAX_COLUMN_GRADIENT * lengths
    is_sound = is_level | (lengths >= _MIN_CHAIN_FRACTION * longest[owners])
    np.minimum.at(bases, owners[is_sound], lows[is_sound])
    return np.asarray(is_sound & (np.bincount(chains, lows < bases[owners] + _MAX_PLINTH)[chains] > 0))
