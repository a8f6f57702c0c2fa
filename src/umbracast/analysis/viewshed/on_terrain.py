"""Viewsheds on a terrain's own grid.

A horizon sweep over the raster finds what the land hides. Rays are then cast from the cells that
remain, to find what the meshes on the land hide.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from umbracast.analysis.sampling import Grid
from umbracast.analysis.viewpoints import pack_field_of_view
from umbracast.analysis.viewshed.targets import all_have_limits, lift_onto_faces
from umbracast.core import vecmath
from umbracast.core.arrays import Cells, Floats, Integers
from umbracast.errors import InputError
from umbracast.geo import geodesy, geotransform, longitude
from umbracast.geo.enu import EnuFrame
from umbracast.geo.reprojection import reproject_viewpoint
from umbracast.placement import clamping, enclosure
from umbracast.raycast.horizon.octants import TargetSurface, sweep_terrain
from umbracast.raycast.parallel import thread_pool
from umbracast.raycast.parallel.dask_cluster import Cluster
from umbracast.raycast.scene_bvh import scene_bvh
from umbracast.scene.observer import Observer
from umbracast.scene.projectors import Viewpoint
from umbracast.scene.scene import Scene

#: Slices of a raster's rows and columns.
_Window = tuple[slice, slice]
#: The cells that are outside every observer's limits, or None if some observer has no limits.
_OutOfRange = NDArray[np.bool_] | None
#: The cells whose rays are cast together, which bounds the memory that their points take.
_CELLS_PER_STRIP = 1 << 21
#: Tasks for each thread of a Dask cluster. There are few, because each sends a whole raster back.
_TASKS_PER_THREAD = 4
#: A task gets about this many observers at most, which takes precedence over the above.
_MAX_OBSERVERS_PER_TASK = 200
#: Metres. A surface that is no higher than this above the terrain is the terrain itself.
_MIN_RISE = 1e-6
#: Metres. The height needed to be seen over a mesh is found to this precision.
_HEIGHT_TOLERANCE = 0.01
#: Metres. The search for that height starts here, and doubles.
_FIRST_HEIGHT = 0.25
#: Metres. A target that a mesh still hides at this height is taken never to be seen.
_MAX_HEIGHT = 20_000.0
#: Beyond this latitude, an eye on a grid in degrees may look only this fraction of its way to the pole.
_POLAR_LATITUDE = 85
_MAX_POLAR_REACH = 0.1


class TerrainViewshed:
    """A scene's terrain, prepared for viewsheds of the ground or, with `top`, of the highest surface.

    The sweep always covers the whole terrain, since land outside `bounds` can hide what is inside them.
    The results, like `grid`, cover only the window within the bounds.
    """

    def __init__(self, scene: Scene, curvature: float, *, top: bool, bounds: ArrayLike | None) -> None:
        terrain = scene.terrain
        assert terrain
        self._scene = scene
        self._terrain = terrain
        self._middle_x = float(terrain.bounds[:, 0].mean())
        self._enu = EnuFrame(scene, curvature)
        self._curvature = curvature
        heights = terrain.surface if top else terrain.built_surface
        self._full_grid = Grid(terrain.transform, scene.terrain_crs, heights)
        self._window: _Window = slice(None), slice(None)
        if bounds is not None:
            self._window = self._window_of(scene.area(bounds))
        #: The cells that no observer is asked about: holes, and ground that is built on.
        self._masked = terrain.holes()
        if terrain.cover is not None and not top:
            self._masked |= terrain.cover > 0
        if scene.meshes:
            self._stand_on_meshes(top=top)
        if self._full_grid.heights is heights:
            key = terrain.version, top
            self._targets = terrain.cached("target_surface", key, lambda: TargetSurface.on(terrain, heights))
        else:
            self._targets = TargetSurface.on(terrain, self._full_grid.heights)
        self.grid = self._full_grid.window(*self._window)
        if all(row.all() for row in self._masked[self._window]):
            where = "" if bounds is None else " within these bounds"
            raise InputError(f"there is no open ground to look at{where}")

    def to_grid_crs(self, positions: Floats) -> Floats:
        """Convert positions from the scene's CRS to the terrain's."""
        return longitude.reproject_near(positions, self._scene.crs, self._full_grid.crs, self._middle_x)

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
        lowest = np.full(self._masked.shape, np.inf, np.float32)
        out_of_range = ~self._masked if all_have_limits(observers) else None
        for observer in thread_pool.with_progress(observers, "Observers"):
            if not self._scene.meshes:
                self._sweep(observer, 0.0, lowest, out_of_range)
                continue
            needed = np.full_like(lowest, np.inf)
            self._sweep(observer, 0.0, needed, out_of_range)
            for window, cells, grid in self._strips(needed < lowest):
                over_land = grid.points(needed[window][cells], cells)
                needed[window][cells] += self._heights_over_meshes(observer, over_land)
            np.minimum(lowest, needed, out=lowest)
        return self._with_mask(*self._in_window(lowest, out_of_range))

    def _count(self, task: tuple[list[Observer], float, bool]) -> tuple[Integers, _OutOfRange]:
        """Count some observers over the window. This is also what a Dask worker runs."""
        observers, target_height, is_limited = task
        counts = np.zeros(self._masked.shape, _count_dtype(observers))
        out_of_range = ~self._masked if is_limited else None
        for observer in thread_pool.with_progress(observers, "Observers"):
            if not self._scene.meshes:
                self._sweep(observer, target_height, counts, out_of_range)
                continue
            clears_land = np.zeros(counts.shape, bool)
            self._sweep(observer, target_height, clears_land.view(np.uint8), out_of_range)
            unlimited = Observer(observer.eye)  # the sweep has applied the limits already
            for window, cells, grid in self._strips(clears_land):
                counts[window][cells] += self._clears_meshes(unlimited, grid.points(target_height, cells))
        return self._in_window(counts, out_of_range)

    def _window_of(self, box: Floats) -> _Window:
        """Return the cells that a bounding box in the scene's CRS covers."""
        corners = longitude.reproject_whole(
            geotransform.rectangle_corners(box), self._scene.crs, self._full_grid.crs, self._middle_x
        )
        return geotransform.window(
            self._full_grid.transform, self._full_grid.heights.shape, vecmath.bounding_box(corners)
        )

    def _cells_under_meshes(self) -> Iterator[tuple[_Window, NDArray[np.bool_], Floats]]:
        """Yield `_strips` of the cells in meshes' bounding boxes, with their points in the scene's CRS."""
        under = np.zeros_like(self._masked)
        for placed in self._scene.placed_meshes():
            under[self._window_of(placed.bounds())] = True
        for window, cells, grid in self._strips(under):
            yield window, cells, geodesy.reproject(grid.points(0, cells), grid.crs, self._scene.crs)

    def _stand_on_meshes(self, *, top: bool) -> None:
        """Raise cells onto paving and podiums, or with `top` onto roofs, and mask those that are built on."""
        scene, heights = self._scene, self._full_grid.heights
        for window, cells, points in self._cells_under_meshes():
            surface = clamping.surface_heights(scene, points[:, :2], top=top)
            is_raised = surface > points[:, 2] + _MIN_RISE
            points[is_raised, 2] = surface[is_raised]
            if not top:
                self._masked[window][cells] = enclosure.is_built_on(scene, points)
            if is_raised.any():
                points[is_raised] = lift_onto_faces(scene, points[is_raised], self._curvature)
                # In float32, rounding could put a target under the face that it stands on.
                heights = heights.astype(float, copy=False)
                heights[window][cells] = points[:, 2]
        self._full_grid = Grid(self._full_grid.transform, self._full_grid.crs, heights)

    def _strips(self, selection: NDArray[np.bool_]) -> Iterator[tuple[_Window, NDArray[np.bool_], Grid]]:
        """Split the window into strips of rows, and yield those that have selected, unmasked cells.

        Each comes as its window in the full grid, the mask of those cells within it, and its own grid.
        """
        rows, columns = self._window
        first_row, end_row, _ = rows.indices(len(selection))
        rows_per_strip = max(_CELLS_PER_STRIP // selection.shape[1], 1)
        for start in range(first_row, end_row, rows_per_strip):
            window = slice(start, min(start + rows_per_strip, end_row)), columns
            cells = selection[window] & ~self._masked[window]
            if cells.any():
                yield window, cells, self._full_grid.window(*window)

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
            self._full_grid.crs,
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
        if not geodesy.is_geographic(self._full_grid.crs) or abs(latitude) < _POLAR_LATITUDE:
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
        enu_points = enu.to_enu(geodesy.reproject(points, self._full_grid.crs, self._scene.crs))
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
        return values[self._window], None if out_of_range is None else out_of_range[self._window]

    def _with_mask(self, values: NDArray[Any], out_of_range: _OutOfRange) -> tuple[Cells, _OutOfRange]:
        """Mask all the cells of the window that were not asked about."""
        mask = self._masked[self._window]
        return np.ma.MaskedArray(values, mask if out_of_range is None else mask | out_of_range), out_of_range


def _count_dtype(observers: list[Observer]) -> Any:
    """Return a type that holds any count, and leaves a value free for a GeoTIFF's nodata."""
    return np.uint8 if len(observers) < 255 else np.int32


def _require_observers(viewpoints: list[Viewpoint]) -> list[Observer]:
    observers = [viewpoint for viewpoint in viewpoints if isinstance(viewpoint, Observer)]
    if len(observers) < len(viewpoints):
        raise InputError("a terrain's own grid is for Observers; for cameras or lights, give `resolution=`")
    return observers
