"""Viewsheds on a terrain's own grid.

A horizon sweep over the raster finds what the land hides. Rays are then cast from the cells that
remain, to find what the meshes on the land hide.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from umbracast.analysis.terrain_cells import TerrainCells
from umbracast.analysis.viewpoints import pack_field_of_view
from umbracast.analysis.viewshed.targets import all_have_limits
from umbracast.core.arrays import Cells, Floats, Integers
from umbracast.errors import InputError
from umbracast.geo import geodesy
from umbracast.geo.enu import EnuFrame
from umbracast.geo.reprojection import reproject_viewpoint
from umbracast.raycast.horizon.octants import TargetSurface, sweep_terrain
from umbracast.raycast.parallel import thread_pool
from umbracast.raycast.parallel.dask_cluster import Cluster
from umbracast.raycast.scene_bvh import scene_bvh
from umbracast.scene.observer import Observer
from umbracast.scene.projectors import Viewpoint
from umbracast.scene.scene import Scene

#: The cells that are outside every observer's limits, or None if some observer has no limits.
_OutOfRange = NDArray[np.bool_] | None
#: Tasks for each thread of a Dask cluster. There are few, because each sends a whole raster back.
_TASKS_PER_THREAD = 4
#: A task gets about this many observers at most, which takes precedence over the above.
_MAX_OBSERVERS_PER_TASK = 200
#: Metres. The height needed to be seen over a mesh is found to this precision.
_HEIGHT_TOLERANCE = 0.01
#: Metres. The search for that height starts here, and doubles.
_FIRST_HEIGHT = 0.25
#: Metres. A target that a mesh still hides at this height is taken never to be seen.
_MAX_HEIGHT = 20_000.0
#: Beyond this latitude, an eye on a grid in degrees may look only this fraction of its way to the pole.
_POLAR_LATITUDE = 85
_MAX_POLAR_REACH = 0.1


class TerrainViewshed(TerrainCells):
    """A scene's terrain, prepared for viewsheds of the ground or, with `top`, of the highest surface.

    The sweep always covers the whole terrain, since land outside `bounds` can hide what is inside them.
    The results, like `grid`, cover only the window within the bounds.
    """

    def __init__(self, scene: Scene, curvature: float, *, top: bool, bounds: ArrayLike | None) -> None:
        super().__init__(scene, top=top, bounds=bounds, curvature=curvature)
        terrain, heights = scene.terrain, self.full_grid.heights
        assert terrain
        self._terrain = terrain
        self._enu = EnuFrame(scene, curvature)
        if heights is (terrain.surface if top else terrain.built_surface):
            key = terrain.version, top
            self._targets = terrain.cached("target_surface", key, lambda: TargetSurface.on(terrain, heights))
        else:
            self._targets = TargetSurface.on(terrain, heights)
        if self.is_empty:
            where = "" if bounds is None else " within these bounds"
            raise InputError(f"there is no open ground to look at{where}")

    def count_observers(
        self, viewpoints: list[Viewpoint], target_height: float, cluster: Cluster | None
    ) -> tuple[Cells, _OutOfRange]:
        """Return how many of the observers see a target `target_height` metres above each cell."""
        observers = _require_observers(viewpoints)
        is_limited = all_have_limits(observers)
        if cluster is None:
            return self._with_mask(*self._count((observers, target_height, is_limited)))
        task_count = max(
            _TASKS_PER_THREAD * cluster.thread_count, len(observers) // _MAX_OBSERVERS_PER_TASK, 1
        )
        task_count = min(task_count, len(observers))

        def make_task(index: int) -> tuple[list[Observer], float, bool]:
            return observers[index::task_count], target_height, is_limited

        counts = np.zeros(self.grid.heights.shape, _count_dtype(observers))
        out_of_range = np.ones(counts.shape, bool) if is_limited else None
        tasks = cluster.run(TerrainViewshed._count, self, make_task, task_count, "Observers")
        for _, (task_counts, task_out_of_range) in tasks:
            counts += task_counts
            if out_of_range is not None:
                out_of_range &= task_out_of_range
        return self._with_mask(counts, out_of_range)

    def heights_needed(self, viewpoints: list[Viewpoint]) -> tuple[Cells, _OutOfRange]:
        """Return the metres above each cell at which a target is first seen by any of the observers."""
        observers = _require_observers(viewpoints)
        lowest = np.full(self.masked.shape, np.inf, np.float32)
        out_of_range = ~self.masked if all_have_limits(observers) else None
        for observer in thread_pool.with_progress(observers, "Observers"):
            if not self._scene.meshes:
                self._sweep(observer, 0.0, lowest, out_of_range)
                continue
            needed = np.full_like(lowest, np.inf)
            self._sweep(observer, 0.0, needed, out_of_range)
            for window, cells, grid in self.strips(needed < lowest):
                over_land = grid.points(needed[window][cells], cells)
                needed[window][cells] += self._heights_over_meshes(observer, over_land)
            np.minimum(lowest, needed, out=lowest)
        return self._with_mask(*self._in_window(lowest, out_of_range))

    def _count(self, task: tuple[list[Observer], float, bool]) -> tuple[Integers, _OutOfRange]:
        """Count some observers over the window. This is also what a Dask worker runs."""
        observers, target_height, is_limited = task
        counts = np.zeros(self.masked.shape, _count_dtype(observers))
        out_of_range = ~self.masked if is_limited else None
        for observer in thread_pool.with_progress(observers, "Observers"):
            if not self._scene.meshes:
                self._sweep(observer, target_height, counts, out_of_range)
                continue
            clears_land = np.zeros(counts.shape, bool)
            self._sweep(observer, target_height, clears_land.view(np.uint8), out_of_range)
            unlimited = Observer(observer.eye)  # the sweep has applied the limits already
            for window, cells, grid in self.strips(clears_land):
                counts[window][cells] += self._clears_meshes(unlimited, grid.points(target_height, cells))
        return self._in_window(counts, out_of_range)

    def _sweep(
        self, observer: Observer, target_height: float, out: Integers | Floats, out_of_range: _OutOfRange
    ) -> None:
        """Add 1 to each cell of `out` that is seen or, if it holds floats, lower it to the height needed."""
        on_grid = reproject_viewpoint(observer, self.to_grid_crs)
        self._check_clear_of_pole(on_grid)
        # The sweep takes the field of view about the origin, so the eye is moved there.
        at_origin = reproject_viewpoint(observer, lambda _: np.array([0, 0, -observer.eye_height]))
        sweep_terrain(
            self._terrain,
            self.full_grid.crs,
            on_grid,
            pack_field_of_view(at_origin),
            self._curvature,
            self._targets,
            target_height,
            out,
            out_of_range,
        )

    def _check_clear_of_pole(self, observer: Observer) -> None:
        """The sweep takes sight lines to be straight on the grid, which in degrees fails near a pole."""
        latitude = observer.eye[1]
        if not geodesy.is_geographic(self.full_grid.crs) or abs(latitude) < _POLAR_LATITUDE:
            return
        reach = np.abs(self._terrain.bounds[:, 1] - latitude).max()
        if observer.range:
            reach = min(reach, np.degrees(observer.range / geodesy.EARTH_RADIUS))
        if reach > _MAX_POLAR_REACH * (90 - abs(latitude)):
            raise InputError(
                f"the observer at latitude {latitude:.9g} is too near the pole for a terrain in degrees; "
                f"reproject the raster to a polar CRS, such as EPSG:{3413 if latitude > 0 else 3031}"
            )

    def _clears_meshes(self, observer: Observer, points: Floats) -> NDArray[np.bool_]:
        """Return whether each point, in the terrain's CRS, would be seen if only the meshes blocked."""
        enu = self._enu
        enu_points = enu.to_enu(geodesy.reproject(points, self.full_grid.crs, self._scene.crs))
        field = pack_field_of_view(enu.viewpoint_to_enu(observer))
        return scene_bvh(enu.meshes_only()).caster.count_visible(enu_points, None, field[None]) > 0

    def _heights_over_meshes(self, observer: Observer, points: Floats) -> Floats:
        """Find by bisection how far each point must rise to be seen over the meshes.

        The answer is `inf` where the point would then be outside the observer's limits.
        """
        unlimited = Observer(observer.eye)
        hidden = np.flatnonzero(~self._clears_meshes(unlimited, points))

        def is_seen(which: Integers, heights: Floats) -> NDArray[np.bool_]:
            return self._clears_meshes(unlimited, points[hidden[which]] + np.outer(heights, (0, 0, 1)))

        low = np.zeros(len(hidden))
        high = np.full(len(hidden), _FIRST_HEIGHT)
        # The answer is bracketed from below, since a tree over the observer may hide a higher target.
        rest = np.arange(len(hidden))
        while len(rest := rest[~is_seen(rest, high[rest]) & (high[rest] < _MAX_HEIGHT)]):
            low[rest], high[rest] = high[rest], 2 * high[rest]
        while len(rest := np.flatnonzero(high - low > _HEIGHT_TOLERANCE)):
            midpoint = (low[rest] + high[rest]) / 2
            seen = is_seen(rest, midpoint)
            high[rest[seen]], low[rest[~seen]] = midpoint[seen], midpoint[~seen]
        targets = points[hidden] + np.outer(high, (0, 0, 1))
        extra = np.zeros(len(points))
        extra[hidden] = np.where(self._clears_meshes(observer, targets), high, np.inf)
        return extra

    def _in_window(self, values: NDArray[Any], out_of_range: _OutOfRange) -> tuple[NDArray[Any], _OutOfRange]:
        return values[self.window], None if out_of_range is None else out_of_range[self.window]

    def _with_mask(self, values: NDArray[Any], out_of_range: _OutOfRange) -> tuple[Cells, _OutOfRange]:
        """Mask all the cells of the window that were not asked about."""
        mask = self.masked[self.window]
        return np.ma.MaskedArray(values, mask if out_of_range is None else mask | out_of_range), out_of_range


def _count_dtype(observers: list[Observer]) -> Any:
    """Return a type that holds any count, and leaves a value free for a GeoTIFF's nodata."""
    return np.uint8 if len(observers) < 255 else np.int32


def _require_observers(viewpoints: list[Viewpoint]) -> list[Observer]:
    observers = [viewpoint for viewpoint in viewpoints if isinstance(viewpoint, Observer)]
    if len(observers) < len(viewpoints):
        raise InputError("a terrain's own grid is for Observers; for cameras or lights, give `resolution=`")
    return observers
