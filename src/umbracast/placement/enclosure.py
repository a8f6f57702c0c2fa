"""Whether a point is in the open, or enclosed in a building or under the ground."""

import numpy as np
from numpy.typing import NDArray

from umbracast.core import vecmath
from umbracast.core.arrays import Floats, Integers
from umbracast.geo import geodesy
from umbracast.geo.enu import EnuFrame
from umbracast.placement.ground import find_ground
from umbracast.placement.occluders import blocking_slope, occluder_bvh
from umbracast.raycast.field_of_view import pack_directions, pack_viewpoint
from umbracast.raycast.ray_caster import RayCaster
from umbracast.raycast.scene_bvh import physical_bvh
from umbracast.scene.scene import Scene

_UP = np.array([0.0, 0, 1])
#: Directions in which to look for the sky, in rounds. Most covered places see it in the first. The last
#: round is a golden-angle spiral that ends in level rays, which get out from under a wide canopy or a wood.
_SKY_ROUNDS = [
    vecmath.direction_from_angles(np.arange(8) * 45 + 7, 35),
    vecmath.direction_from_angles(np.arange(48) * 137.508, 80 * np.linspace(0, 1, 48) ** 2 + 0.05),
]
#: Indoors, less than this fraction of those directions reach the sky. Under a carport, more do.
_MAX_INDOOR_SKY = 0.25
#: A point is tested from this many of the ray caster's tolerances above it, clear of its own surface.
_CLEARANCE = 20
#: A room is explored round this many corners, from this many places each time.
_MAX_CORNERS = 2
_LOOKOUTS = 50


def is_built_on(scene: Scene, ground_points: Floats) -> NDArray[np.bool_]:
    """Whether each point (N, 3) on the ground lies inside a building."""
    built_on = _is_under_terrain(scene, ground_points)
    if not scene.meshes or find_ground(scene).is_all_open:
        return built_on
    caster, covered, points = _covered_points(scene, ground_points)
    ground, inside = find_ground(scene), _sees_no_sky(caster, points)
    if not (scene.terrain or ground.is_assumed):
        # A scanned building is a shell with no floor, out of which a ray may escape under the land.
        inside[~inside] = caster.closest_hits(points[~inside], -_UP)[1] < 0
    if blocking_slope(scene):  # The ground may pass just under a floor that is bent to follow it.
        inside[~inside] = _sees_no_sky(occluder_bvh(EnuFrame(scene)).caster, points[~inside])
    # A building may have doorways and unglazed windows. On its floor, a glimpse of sky is not enough.
    on_floor = np.flatnonzero(~inside)[ground.is_floor(ground_points[covered[~inside], :2])]
    directions = np.concatenate(_SKY_ROUNDS)
    open_count = caster.count_visible(points[on_floor], None, pack_directions(directions))
    inside[on_floor] = open_count < _MAX_INDOOR_SKY * len(directions)
    built_on[covered[inside]] = True
    return built_on


def is_enclosed(scene: Scene, positions: Floats) -> NDArray[np.bool_]:
    """Whether no sky shows from each position (N, 3), in the scene's CRS. Faces may be wound either way.

    Ground under a tree or a canopy is not enclosed. Glass encloses, even if it is clear.
    """
    enclosed = _is_under_terrain(scene, positions)
    if slope := blocking_slope(scene):
        under = np.flatnonzero(positions[:, 2] < slope.heights(positions[:, :2]) - slope.tolerance)
        if len(under):  # Modelled ground, such as a sunken road, may lie lower still.
            heights = find_ground(scene).heights(positions[under, :2])
            enclosed[under] = positions[under, 2] < heights - slope.tolerance
    if scene.meshes:
        caster, covered, points = _covered_points(scene, positions)
        enclosed[covered[_sees_no_sky(caster, points)]] = True
    return enclosed


def _is_under_terrain(scene: Scene, positions: Floats) -> NDArray[np.bool_]:
    """The terrain's buildings count, and its canopy does not."""
    if not (terrain := scene.terrain):
        return np.zeros(len(positions), bool)
    xy = geodesy.reproject(positions[:, :2], scene.crs, scene.terrain_crs)
    return np.asarray(positions[:, 2] < terrain.heights_at(xy, top=True, canopy=False) - 1e-3)


def _covered_points(scene: Scene, positions: Floats) -> tuple[RayCaster, Integers, Floats]:
    """The meshes' ray caster, and the indices and ENU points of the positions that have a mesh overhead."""
    enu = EnuFrame(scene)
    caster = physical_bvh(enu.meshes_only()).caster
    points = enu.to_enu(positions) + _CLEARANCE * caster.tolerance * _UP
    covered = np.flatnonzero(caster.count_visible(points, None, pack_directions(_UP[None])) == 0)
    return caster, covered, points.take(covered, 0)


def _sees_no_sky(caster: RayCaster, points: Floats) -> NDArray[np.bool_]:
    no_sky = np.ones(len(points), bool)
    for directions in _SKY_ROUNDS:
        undecided = np.flatnonzero(no_sky)
        no_sky[undecided] = (
            caster.count_visible(points.take(undecided, 0), None, pack_directions(directions)) == 0
        )
    return no_sky


def reachable_indoors(scene: Scene, eyes: Floats, positions: Floats) -> NDArray[np.bool_]:
    """Whether each position is in the same room as any of the eyes: seen by one, or from round a corner."""
    enu, reached = EnuFrame(scene), np.zeros(len(positions), bool)
    sources, points = enu.to_enu(eyes), enu.to_enu(positions)
    for _ in range(_MAX_CORNERS + 1):
        if not len(sources):
            break
        rest = np.flatnonzero(~reached)
        caster = occluder_bvh(enu).caster
        seen = rest[caster.count_visible(points[rest], None, np.array([*map(pack_viewpoint, sources)])) > 0]
        reached[seen] = True
        sources = points[seen[:: len(seen) // _LOOKOUTS + 1]]
    return reached
