"""Hours of direct sun, found by casting a shadow ray from each point to each position of the sun."""

import importlib.metadata
from collections.abc import Sequence
from dataclasses import replace
from typing import Unpack

import numpy as np
from numpy.typing import ArrayLike

from umbracast.analysis import sampling, zonal
from umbracast.analysis.assumptions import scene_assumptions
from umbracast.analysis.line_of_sight import validate_points_and_normals
from umbracast.analysis.map_extent import default_area
from umbracast.analysis.plausibility import check_plausible
from umbracast.analysis.results.gridded import scatter_to_grid
from umbracast.analysis.results.wording import format_others
from umbracast.analysis.sun.point_results import SunPoints
from umbracast.analysis.sun.proposals import Proposal
from umbracast.analysis.sun.receivers import Receivers, RunFinder, raise_points, sees_sky_through_glass
from umbracast.analysis.sun.sun_path import SunPath, TimeSampling
from umbracast.analysis.sun.surface_results import SunFaces, SunMap
from umbracast.analysis.sun.zone_results import SunZones, zone_statistics
from umbracast.core import validate, vecmath
from umbracast.core.arrays import Floats
from umbracast.errors import InputError, about, warn
from umbracast.geo.site import Site
from umbracast.geo.terrain import Terrain
from umbracast.placement import clamping, enclosure
from umbracast.raycast.parallel.dask_cluster import Scheduler, connect
from umbracast.scene.meshes.mesh import SceneNode
from umbracast.scene.scene import Scene

#: The hours of sun for each day that a zone is tested for by default.
_DEFAULT_HOURS_PER_DAY = 2
#: The most meshes, models and terrains that the assumptions name.
_MAX_NAMES = 4
_UP = np.array([0.0, 0, 1])


def sun_hours(
    scene: Scene,
    points: ArrayLike,
    day: object,
    *,
    site: Site | None = None,
    normals: ArrayLike | None = None,
    scheduler: Scheduler = None,
    **time_sampling: Unpack[TimeSampling],
) -> Floats:
    """Find the hours of direct sun at points, in total over a period.

    Parameters
    ----------
    scene : Scene
        The meshes and terrain that cast shadows.
    points : array_like, shape (N, 3) or (N, 2)
        Positions in the scene's coordinates. Those given as (x, y) are on the ground, and so are
        those up to 5 cm under it. The same goes for a roof.
    day : date, str, int or pair
        A day, or any other period that `SunStudy` takes.
    site : Site, optional
        The place and time zone. The default is the scene's own.
    normals : array_like, shape (N, 3) or (3,), optional
        The direction that each point faces, in the scene's axes and units. A point then gets only the sun
        that is in front of it, and if it lies up to 5 cm inside its own wall, it is taken on the wall's face.
    scheduler : str or distributed.Client, optional
        A Dask scheduler's address, or a client, to run on. By default the work is done on this machine.
    **time_sampling
        `step`, `window`, `solar_time` and `min_elevation`, as for `SunStudy`.

    Returns
    -------
    ndarray of float, shape (N,)
        The hours at each point.
    """
    path = SunStudy(scene, day, site=site, **time_sampling).path
    positions, normals, _ = _place_points(scene, points, normals)
    with connect(scheduler) as cluster:
        return Receivers.at_given_points(scene, positions, normals).hours(path, cluster)


class SunStudy:
    """A scene, a place and a period, for which to find hours of direct sun under a clear sky.

    Its methods give the hours at points, on a grid, on faces or in zones. With a proposal, each result
    holds the hours before and after it is built.

    Parameters
    ----------
    scene : Scene
        The meshes and terrain that cast shadows.
    day : date, str, int or pair
        The period: a day, a month such as "2027-06", a year, or a first and a last day as a pair or
        as "A..B".
    site : Site, optional
        The place and time zone. The default is the scene's own, which a georeferenced scene always has.
    proposed : Mesh, Model, Scene or path, or a list of them, optional
        What is to be built. `scene` itself is not changed. Its own paving or podium is ground once it is
        built. A proposal that lies inside an existing building raises InputError.
    scheduler : str or distributed.Client, optional
        A Dask scheduler's address, or a client, to run on. By default the work is done on this machine.
    step : float, optional
        The time step in minutes, from 0.01 to 240. The default is 1 for up to a week, 5 for up to a
        month, 15 for up to three months, and otherwise 60.
    window : pair or str, optional
        The part of each day that counts, such as ("8:00", "16:00"). The default is the whole day.
    solar_time : bool, default False
        Whether the window and the intervals are in apparent solar time, rather than the site's civil time.
    min_elevation : float, default 0
        The elevation in degrees above which the sun counts.

    Attributes
    ----------
    scene : Scene
        The scene as it stands.
    path : SunPath
        The sun's positions. `path.hours` is what an unobstructed point gets.
    """

    def __init__(
        self,
        scene: Scene,
        day: object,
        *,
        site: Site | None = None,
        proposed: object = None,
        scheduler: Scheduler = None,
        **time_sampling: Unpack[TimeSampling],
    ) -> None:
        with about("scene"):
            self.scene = validate.instance_of(Scene)(scene)
        check_plausible(scene)
        self.path = SunPath(scene.locate(site), day, **time_sampling)
        self._scheduler = scheduler
        with about("proposed"):
            self._last_proposal = None if proposed is None else Proposal(scene, proposed)

    @property
    def after(self) -> Scene | None:
        """The scene with the proposal, or None if there is no proposal."""
        return self._proposal.after if self._proposal else None

    @property
    def _proposal(self) -> Proposal | None:
        """The proposal, in step with any change to it or to the scene."""
        if self._last_proposal:
            with about("proposed"):
                self._last_proposal = self._last_proposal.refreshed()
        return self._last_proposal

    def at_points(
        self, points: ArrayLike, *, normals: ArrayLike | None = None, names: Sequence[str] | None = None
    ) -> SunPoints:
        """Find the hours of sun at points, and the intervals in which each is sunlit.

        Parameters
        ----------
        points : array_like, shape (N, 3) or (N, 2)
            Positions in the scene's coordinates, as for `sun_hours`.
        normals : array_like, shape (N, 3) or (3,), optional
            The direction that each point faces, as for `sun_hours`.
        names : sequence of N str, optional
            Names for the points, which warnings and saved tables use.

        Returns
        -------
        SunPoints
            The hours and intervals at each point.
        """
        positions, point_normals, on_ground = _place_points(self.scene, points, normals)
        if names is not None and len(names) != len(positions):
            raise InputError(f"names: expected one for each of {len(positions)} points, got {len(names)}")
        before = Receivers.at_given_points(self.scene, positions, point_normals)
        after = None
        rises: Floats = np.zeros(len(positions))
        if self._proposal:
            self._proposal.check_heights(positions)
            rises = self._proposal.rises(positions) if on_ground else rises
            raised = positions + np.outer(rises, _UP)
            after = Receivers.at_given_points(self._proposal.after, raised, point_normals)
        find_runs = RunFinder(before, after, self.path)
        with connect(self._scheduler) as cluster:
            if cluster:
                find_runs(cluster)  # It may be gone by the time that the intervals are asked for.
            hours, hours_after = find_runs.hours(cluster)
        if hours_after is not None:
            hours_after = np.where(rises > 0, hours_after, np.minimum(hours_after, hours))
        sunless = np.flatnonzero(hours == 0)
        enclosed = sunless[enclosure.is_enclosed(self.scene, before.probes(self.scene, sunless))]
        enclosed = enclosed[~sees_sky_through_glass(self.scene, before.probes(self.scene, enclosed))]
        if len(enclosed):
            first = f"'{names[enclosed[0]]}'" if names is not None else f"point {enclosed[0] + 1}"
            warn(f"{first} is inside a building or under the ground{format_others(len(enclosed))}")
        notes = {"intervals": "followed minute by minute"} if self.path.is_staggered else {}
        return SunPoints(
            hours=hours,
            after=hours_after,
            points=positions,
            crs=self.scene.crs,
            names=None if names is None else list(names),
            path=self.path,
            assumptions=self._assumptions(notes, uses_ground=on_ground),
            _find_runs=find_runs,
        )

    def on_grid(
        self,
        resolution: float | None = None,
        *,
        on: str = "ground",
        bounds: ArrayLike | None = None,
        target_height: float = 0,
    ) -> SunMap:
        """Map the hours of sun on a grid. Ground inside buildings is left out.

        Parameters
        ----------
        resolution : float, optional
            The side of a cell in metres. The default gives about a million cells.
        on : {"ground", "top"}, default "ground"
            The surface to map. "top" is the highest, and so includes roofs.
        bounds : array_like, shape (4,), optional
            West, south, east and north, in the scene's coordinates. Whatever lies outside them still
            casts shadows. The default is the whole scene, with any proposal and its shadows. Where
            buildings stand on no land, it takes in their shadows too.
        target_height : float, default 0
            The height above the surface at which the hours are counted, in metres.

        Returns
        -------
        SunMap
            The hours, with their grid.
        """
        if bounds is None and self.scene.triangle_count:
            bounds = self._default_area().ravel()
        grid, enclosed = sampling.grid_with_enclosure(self.scene, resolution, on=on, bounds=bounds)
        cells = np.isfinite(grid.heights) & ~enclosed
        if not cells.any():
            raise InputError('there is no open ground to study; try other `bounds=`, or `on="top"`')
        before, after = self._hours_above(grid.points(0, cells), target_height)
        surface = f"{_describe_surface(on, target_height)}, cells of {grid.resolution:.3g} m"
        notes = {"surface": surface}
        if self._proposal and not self._proposal.is_on_map(self.scene.area(bounds)):
            notes |= self._report_proposal_off_map()
        return SunMap(
            hours=scatter_to_grid(before, cells),
            after=None if after is None else scatter_to_grid(after, cells),
            grid=grid,
            target_height=target_height,
            path=self.path,
            assumptions=self._assumptions(notes, on=on),
        )

    def on_faces(self, resolution: float | None = None, *, bounds: ArrayLike | None = None) -> SunFaces:
        """Find the hours of sun on the meshes' roofs, façades and other exposed faces.

        The terrain casts shadows, but is not sampled.

        Parameters
        ----------
        resolution : float, optional
            The size of a sample in metres, as for `face_samples`. The default gives about 200,000 samples.
        bounds : array_like, shape (4,), optional
            West, south, east and north, in the scene's coordinates. Whatever lies outside them still
            casts shadows. The default is the whole scene.

        Returns
        -------
        SunFaces
            The hours, with their samples.
        """
        samples = sampling.face_samples(self.scene, resolution, bounds=bounds, terrain=False)
        front_exposed, back_exposed = sampling.exposed_sides(self.scene, samples)
        exposed = front_exposed | back_exposed
        two_sided = front_exposed & back_exposed
        # Normals are turned to the exposed side, or upwards if both sides are exposed.
        keeps_normal = np.where(two_sided, samples.normals[:, 2] > -1e-6, front_exposed)
        outward_normals = np.where(keeps_normal[:, None], samples.normals, -samples.normals)
        samples = replace(samples, normals=outward_normals).select(exposed)
        offsets = sampling.normal_offsets(self.scene, samples, True)
        # A zero normal lets a two-sided sample take the sun from either side.
        ray_normals = np.where(two_sided[exposed, None], 0, samples.normals)
        before, after = self._hours_before_and_after(samples.points, ray_normals, samples.points + offsets)
        notes = {"surface": "faces"}
        if self._proposal and bounds is not None and not self._proposal.overlaps(self.scene.area(bounds)):
            notes |= self._report_proposal_off_map()
        return SunFaces(
            hours=before,
            after=after,
            samples=samples,
            offsets=offsets,
            crs=self.scene.crs,
            path=self.path,
            assumptions=self._assumptions(notes, uses_ground=False),
        )

    def in_zones(
        self,
        zones: zonal.Zones,
        at_least: float | None = None,
        *,
        on: str = "ground",
        target_height: float = 0,
    ) -> SunZones:
        """Find the fraction of each zone's open ground that gets enough sun.

        Parameters
        ----------
        zones : Zone or iterable of Zone
            Each is sampled on a lattice of its own, of up to about 20,000 points.
        at_least : float, optional
            The hours over the whole period that count as enough. The default is two for each day.
        on : {"ground", "top"}, default "ground"
            The surface to sample. "top" is the highest, and so includes roofs.
        target_height : float, default 0
            The height above the surface at which the hours are counted, in metres.

        Returns
        -------
        SunZones
            Each zone's open area, its sunlit fraction and its mean hours.
        """
        if at_least is None:
            min_hours: float = _DEFAULT_HOURS_PER_DAY * self.path.day_count
        else:
            with about("at_least"):
                min_hours = validate.number(0)(at_least)
        samples = zonal.sample_zones(self.scene, zones, top=sampling.is_top(on))
        hours_before, hours_after = self._hours_above(samples.points, target_height)
        before = zone_statistics(samples, hours_before, min_hours)
        after = None if hours_after is None else zone_statistics(samples, hours_after, min_hours)
        surface = _describe_surface(on, target_height)
        return SunZones(
            zones=samples.zones,
            at_least=min_hours,
            hours=before.mean_hours,
            area=before.area,
            share=before.sunlit_fraction,
            after=after.mean_hours if after else None,
            area_after=after.area if after else None,
            share_after=after.sunlit_fraction if after else None,
            path=self.path,
            assumptions=self._assumptions({"surface": surface, "at_least": f"{min_hours:g} h"}, on=on),
        )

    def _default_area(self) -> Floats:
        """Return the corners (2, 2) of the default map. Only an assumed ground reaches past the scene."""
        area = default_area(self.scene, self.path.directions)
        if self._proposal and clamping.has_assumed_ground(self.scene):
            return vecmath.bounding_box(np.r_[area, self._proposal.shadow_area(self.path.directions)])
        return area

    def _report_proposal_off_map(self) -> dict[str, str]:
        """Warn that a result does not show the proposal, and return the assumption that says so."""
        assert self._proposal
        x, y = self._proposal.area.mean(0)
        warn(
            f"the proposal, around ({x:.9g}, {y:.9g}), lies off the ground that is studied, so only its "
            f"shadow counts. {clamping.describe_extent(self.scene)}"
        )
        return {"proposed": f"{self._describe_proposal()}; off the map, where only its shadow counts"}

    def _hours_above(self, surface_points: Floats, target_height: float) -> tuple[Floats, Floats | None]:
        """Return `_hours_before_and_after` at a height above points on the surface."""
        with about("target_height"):
            height = validate.number(0)(target_height)
        points = raise_points(self.scene, surface_points, height)
        if not self._proposal:
            return self._hours_before_and_after(points, None, points)
        rises = self._proposal.rises(surface_points)
        before, after = self._hours_before_and_after(points, None, points, rises)
        assert after is not None
        after[self._proposal.covers(surface_points + np.outer(rises, _UP))] = np.nan
        return before, after

    def _hours_before_and_after(
        self, points: Floats, normals: Floats | None, probes: Floats, rises: Floats | None = None
    ) -> tuple[Floats, Floats | None]:
        """Return the hours at each point without the proposal, and with it if there is one.

        Each point has a probe just clear of its surface. Where the proposal encloses the probe, the
        hours with the proposal are NaN. The proposal raises points by `rises`, in metres.
        """
        with connect(self._scheduler) as cluster:
            before = Receivers.at(self.scene, points, normals).hours(self.path, cluster)
            if not self._proposal:
                return before, None
            scene = self._proposal.after
            is_raised = np.zeros(len(points), bool) if rises is None else rises > 0
            if rises is not None and is_raised.any():
                points = probes = points + np.outer(rises, _UP)
            # The proposal alone is quick to cast against, and shows which points must be counted again.
            is_shaded = self._proposal.shades(points, self.path.directions, cluster)
            changed = np.flatnonzero(is_shaded | is_raised)
            receivers = Receivers.at(scene, points[changed], None if normals is None else normals[changed])
            recounted = receivers.hours(self.path, cluster)
        after = before.copy()
        after[changed] = np.where(is_raised[changed], recounted, np.minimum(recounted, before[changed]))
        # The sun may reach the proposal's rooms through its windows.
        doubtful = np.union1d(np.flatnonzero(after == 0), self._proposal.within_area(probes))
        after[doubtful[enclosure.is_enclosed(scene, probes[doubtful])]] = np.nan
        return before, after

    def _assumptions(
        self, notes: dict[str, str], *, uses_ground: bool = True, on: str = "ground"
    ) -> dict[str, str]:
        """Return the text that a result records: the path's settings, the geometry, and the `notes`."""
        assumptions = self.path.assumptions() | {"scene": _describe_geometry(self.scene.items)}
        if self._proposal:
            assumptions["proposed"] = self._describe_proposal()
        top = sampling.is_top(on)
        assumptions |= scene_assumptions(
            self.scene, uses_ground=uses_ground and not top, on_top=top, after=self.after
        )
        return assumptions | notes | {"made_with": f"Umbracast {importlib.metadata.version('umbracast')}"}

    def _describe_proposal(self) -> str:
        assert self._proposal
        text = f"{_describe_geometry(self._proposal.nodes)}, {self._proposal.describe_size()}"
        if drop := round(self._proposal.drop, 2):
            text += f", with its elevation of {drop:g} m put at z = 0, since the scene has no elevations"
        return text


def _place_points(
    scene: Scene, points: ArrayLike, normals: ArrayLike | None
) -> tuple[Floats, Floats | None, bool]:
    """Return validated points and normals, and whether they were given as (x, y) and so put on the ground."""
    with about("points"):
        given = validate.numeric(points)
        if on_ground := given.shape[-1:] == (2,):
            xy = validate.floats()(given).reshape(-1, 2)
            points = np.c_[xy, clamping.require_heights(scene, xy, "point")]
    positions, normals = validate_points_and_normals(points, normals)
    clamping.check_near_scene(scene, positions, "point")
    return positions, normals, on_ground


def _describe_surface(on: str, height: float) -> str:
    surface = "the top surface" if sampling.is_top(on) else "the ground"
    return f"{height:g} m above {surface}" if height else surface


def _describe_geometry(items: Sequence[object]) -> str:
    """List the first few names among the meshes, models and terrain, and count their triangles."""
    geometry = [item for item in items if isinstance(item, SceneNode | Terrain)]
    names = list(dict.fromkeys(item.name for item in geometry if item.name))
    if len(names) > _MAX_NAMES:
        names = [*names[:_MAX_NAMES], "and others"]
    triangle_count = sum(Scene([item]).triangle_count for item in geometry)
    return ", ".join([*names, f"{triangle_count:,} triangles"])
