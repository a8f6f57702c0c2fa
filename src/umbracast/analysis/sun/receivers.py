"""Points that are ready to cast shadow rays from, and the hours and intervals of sun that they get."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from umbracast.analysis.sun.intervals import SunlitRuns, find_sunlit_runs
from umbracast.analysis.sun.sun_path import SunPath
from umbracast.core import vecmath
from umbracast.core.arrays import Floats, Integers
from umbracast.geo.enu import EnuFrame
from umbracast.placement.occluders import occluder_bvh
from umbracast.placement.walls import Walls
from umbracast.raycast.field_of_view import pack_directions
from umbracast.raycast.parallel.dask_cluster import Cluster
from umbracast.raycast.ray_caster import RayCaster
from umbracast.raycast.scene_bvh import physical_bvh, scene_bvh
from umbracast.scene.scene import Scene

#: A point is raised by this many of the ray caster's tolerances. A surface does not shade a point that lies
#: on it, so a slope that faces away from the sun would otherwise be lit.
_CLEARANCE = 3
#: Directions about 2° apart that cover the sky, in a golden-angle spiral. A small window spans several.
_SKY = vecmath.direction_from_angles(
    np.arange(5000) * 137.508, np.degrees(np.arcsin((np.arange(5000) + 0.5) / 5000))
)


class Receivers(NamedTuple):
    """Points (N, 3) and any normals in a scene's ENU frame, with all that casts shadows in that scene."""

    caster: RayCaster
    points: Floats
    normals: Floats | None

    @classmethod
    def at(cls, scene: Scene, positions: Floats, normals: Floats | None) -> Self:
        """Take positions and normals, in the scene's coordinates, exactly as they are."""
        enu = EnuFrame(scene)
        enu_normals = None if normals is None else enu.vectors_to_enu(normals)
        return cls(_shadow_caster(scene), enu.to_enu(positions), enu_normals)

    @classmethod
    def at_given_points(cls, scene: Scene, positions: Floats, normals: Floats | None) -> Self:
        """Take a user's positions, which rounding may have put inside the surfaces that they belong to."""
        caster, points, normals = cls.at(scene, positions, normals)
        walls = Walls(scene, EnuFrame(scene), for_light=True)
        rows, moved = walls.snap(points, normals, np.arange(len(points)))
        points = points.copy()
        points[rows] = moved
        # Raising a point that faces down would put it back into its surface.
        points[:, 2] += _CLEARANCE * caster.tolerance * (1 if normals is None else normals[:, 2] > -1e-6)
        return cls(caster, points, normals)

    def hours(self, path: SunPath, cluster: Cluster | None) -> Floats:
        """Return the hours of the path's steps in which each point is sunlit."""
        suns = pack_directions(path.directions)
        return self.caster.count_visible(self.points, self.normals, suns, cluster) * path.step_hours

    def probes(self, scene: Scene, rows: Integers) -> Floats:
        """Return positions in the scene's coordinates just in front of some of the points."""
        points = self.points[rows]
        if self.normals is not None:
            has_normal = self.normals[rows].any(1)
            directions = vecmath.normalize(self.normals[rows][has_normal])
            points[has_normal] += _CLEARANCE * self.caster.tolerance * directions
        return EnuFrame(scene).to_crs(points)


class RunFinder:
    """Finds the sunlit runs before and after any proposal when it is first called, and then keeps them.

    Long steps that are staggered from day to day give a good total, but a thin shadow can slip between two
    of them. The runs of such a path are therefore found on a refined one, which takes far longer.
    Later changes to the scene have no effect.
    """

    def __init__(self, before: Receivers, after: Receivers | None, path: SunPath) -> None:
        self._before, self._after, self._path = before, after, path
        self._runs: tuple[SunlitRuns, SunlitRuns | None] | None = None

    def __call__(self, cluster: Cluster | None = None) -> tuple[SunlitRuns, SunlitRuns | None]:
        if not self._runs:
            path = self._path.refined() if self._path.is_staggered else self._path
            before = find_sunlit_runs(*self._before, path, cluster)
            self._runs = before, find_sunlit_runs(*self._after, path, cluster) if self._after else None
        return self._runs

    def hours(self, cluster: Cluster | None) -> tuple[Floats, Floats | None]:
        """Return the total hours before and after, in the path's own steps."""
        if self._path.is_staggered:
            hours = self._before.hours(self._path, cluster)
            return hours, self._after.hours(self._path, cluster) if self._after else None
        before, after = self(cluster)
        return before.hours, after.hours if after else None


def raise_points(scene: Scene, positions: Floats, height: float) -> Floats:
    """Raise positions (N, 3) on a surface by `height`, and always by enough to clear that surface."""
    raised = positions.copy()
    raised[:, 2] += max(height, _CLEARANCE * _shadow_caster(scene).tolerance)
    return raised


def sees_sky_through_glass(scene: Scene, positions: Floats) -> NDArray[np.bool_]:
    """Whether clear glass shows some of the sky to each position (N, 3), in the scene's coordinates."""
    if len(positions):
        enu = EnuFrame(scene)
        sight, touch = (bvh(enu.with_full_terrain()).caster for bvh in (scene_bvh, physical_bvh))
        if sight is not touch:
            points = np.add(enu.to_enu(positions), (0, 0, _CLEARANCE * sight.tolerance))
            sky = pack_directions(_SKY)
            return np.asarray(sight.count_visible(points, None, sky) > touch.count_visible(points, None, sky))
    return np.zeros(len(positions), bool)


def _shadow_caster(scene: Scene) -> RayCaster:
    return occluder_bvh(EnuFrame(scene), for_light=True).caster
