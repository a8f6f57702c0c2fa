"""Sample points to analyse: a grid of cells over the scene, or small triangles that tile its faces."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from umbracast.analysis.map_extent import default_area
from umbracast.analysis.objects import Labels, PartTable, anonymous_labels
from umbracast.core import validate, vecmath
from umbracast.core.arrays import Floats, Integers
from umbracast.errors import InputError, about
from umbracast.geo import geodesy, geotransform
from umbracast.geo.enu import EnuFrame
from umbracast.placement import clamping, enclosure
from umbracast.placement.ground import find_ground
from umbracast.placement.occluders import occluder_bvh
from umbracast.raycast.ray_caster import surface_tolerance
from umbracast.scene.meshes.back_to_back import BACK, sides_of_triangles
from umbracast.scene.meshes.model import world_triangles
from umbracast.scene.scene import Scene

#: A grid with more cells than this is refused before it can exhaust the memory.
MAX_CELLS = 40_000_000
#: The same for samples on faces, each of which takes more memory than a cell.
MAX_SAMPLES = 15_000_000
#: The number of cells that the default resolution aims for.
_DEFAULT_CELL_COUNT = 1_000_000
#: Metres. A terrain with cells up to this size shows the shadows of buildings well enough.
_MAX_FINE_CELL = 2.05
#: The number of samples that the default resolution aims for.
_DEFAULT_SAMPLE_COUNT = 200_000
#: Metres. An offset from a face is normally no longer than this, so that it stays short of the next wall.
_MAX_OFFSET = 0.05
#: An offset is at least this many times the ray caster's tolerance, so that it is clear of rounding errors.
_MIN_OFFSET_TOLERANCES = 25
#: The number of rows at which `cell_areas` works out a cell's area. Those between are interpolated.
_AREA_ROWS = 17

#: Takes triangles' corners (N, K, 3) and returns an index that selects some of the triangles.
_TriangleFilter = Callable[[Floats], NDArray[np.bool_] | slice]


@dataclass(frozen=True, eq=False)
class Grid:
    """A raster of cells, with the height of the surface at the centre of each.

    Rows run from north to south, unless the grid is a terrain's own and the terrain's run otherwise.

    Attributes
    ----------
    transform : ndarray, shape (2, 3)
        The affine geotransform that takes (column, row, 1) to (x, y). The first cell's outer corner
        is at column 0 and row 0.
    crs : str or None
        The CRS of x and y.
    heights : ndarray of float, shape (rows, columns)
        The surface's z at each cell's centre, in metres, or NaN where there is no surface.
    """

    transform: Floats
    crs: str | None
    heights: Floats

    def points(self, height: ArrayLike = 0, cells: ArrayLike | None = None) -> Floats:
        """Return points over the centres of cells.

        Parameters
        ----------
        height : float or array_like of shape (N,), default 0
            Metres above the surface.
        cells : array_like of bool, shape (rows, columns), optional
            The N cells to take. The default is all those that have a surface.

        Returns
        -------
        ndarray, shape (N, 3)
            The points in the grid's coordinates, row by row.
        """
        mask = np.isfinite(self.heights) if cells is None else np.asarray(cells)
        rows, columns = (np.arange(count) + 0.5 for count in mask.shape)
        points = np.empty((np.count_nonzero(mask), 3))
        for axis, (per_column, per_row, origin) in enumerate(self.transform):
            # In an unrotated grid one term is zero, and skipping it avoids an array as large as the grid.
            column_term = columns * per_column if per_column else 0
            row_term = rows[:, None] * per_row if per_row else 0
            points[:, axis] = np.broadcast_to(column_term + row_term + origin, mask.shape)[mask]
        np.add(self.heights[mask], height, out=points[:, 2], dtype=float)
        return points

    def window(self, rows: slice, columns: slice) -> "Grid":
        """Return the grid of a slice of the rows and a slice of the columns, which may have strides."""
        transform = geotransform.window_transform(self.transform, rows, columns)
        return Grid(transform, self.crs, self.heights[rows, columns])

    def cell_axes(self, row: float | None = None) -> Floats:
        """Return the size and orientation of a cell on the ground.

        Parameters
        ----------
        row : float, optional
            The row to measure in, since cells in degrees shrink towards the poles. The default is the middle.

        Returns
        -------
        ndarray, shape (2, 2)
            The first column holds the metres east and north from one column to the next. The second
            holds the same from one row to the next.
        """
        center_row, center_column = np.subtract(self.heights.shape, 1) / 2
        xy = geotransform.cell_centres(self.transform, center_row if row is None else row, center_column)
        return np.asarray(geodesy.enu_jacobian(self.crs, *xy) @ self.transform[:, :2])

    @property
    def resolution(self) -> float:
        """The side in metres of a square with the area of the central cell."""
        return math.sqrt(self._cell_area())

    def area_of(self, cells: NDArray[Any]) -> float:
        """Return the plan area of some of the cells.

        Parameters
        ----------
        cells : ndarray, shape (rows, columns)
            The cells that are true, or not zero, are counted.

        Returns
        -------
        float
            Square metres.
        """
        return float(self.cell_areas() @ [np.count_nonzero(row) for row in cells])

    def cell_areas(self) -> Floats:
        """Return the square metres of a cell in each row, shape (rows,). They differ in a grid in degrees."""
        rows = np.linspace(0, len(self.heights) - 1, _AREA_ROWS)
        return np.interp(range(len(self.heights)), rows, [self._cell_area(row) for row in rows])

    def _cell_area(self, row: float | None = None) -> float:
        return float(abs(np.linalg.det(self.cell_axes(row))))


@dataclass(frozen=True, eq=False)
class Samples:
    """Small triangles that together tile a scene's faces.

    Attributes
    ----------
    points : ndarray, shape (N, 3)
        The triangles' centroids, in the scene's coordinates.
    normals : ndarray, shape (N, 3)
        Their normals, a metre long, in the scene's axes and units like the difference of two positions.
        From `face_samples`, these follow the faces' winding.
    areas : ndarray, shape (N,)
        Their areas in square metres.
    corners : ndarray, shape (N, 3, 3)
        The three corners of each, in the scene's coordinates.
    codes : ndarray of int, shape (N,), or None
        A number for the part of the scene that each lies on. `ids` and `types` spell them out.
    parts : PartTable or None
        What the codes stand for.
    """

    points: Floats
    normals: Floats
    areas: Floats
    corners: Floats
    codes: Integers | None = None
    parts: PartTable | None = field(default=None, repr=False)

    @property
    def ids(self) -> NDArray[np.str_]:
        """The id (N,) of the building, element or other object that each sample lies on."""
        return self.labels().ids.to_array()

    @property
    def types(self) -> NDArray[np.str_]:
        """The type (N,) of each sample's surface, such as "RoofSurface" or "IfcWindow".

        Where the file gives none, it is "terrain", or "ground" on a mesh that is declared to be ground.
        Otherwise `normals` decide: "wall" within 15° of the vertical, and else "roof" or "underside".
        """
        return self.labels().surface_types.to_array()

    def labels(self) -> Labels:
        """Return the ids and types of the samples' objects and surfaces, as indices into their texts."""
        if self.parts is None or self.codes is None:
            return anonymous_labels(self.normals)
        return self.parts.labels(self.codes, self.normals)

    def select(self, index: NDArray[np.bool_] | slice) -> "Samples":
        """Return the samples that `index`, a boolean mask of shape (N,) or a slice, selects."""
        arrays = self.points[index], self.normals[index], self.areas[index], self.corners[index]
        return Samples(*arrays, None if self.codes is None else self.codes[index], self.parts)


def grid(
    scene: Scene, resolution: float | None = None, *, on: str = "ground", bounds: ArrayLike | None = None
) -> Grid:
    """Lay a grid of cells over the scene, and find the surface's height in each.

    Parameters
    ----------
    scene : Scene
        It must have meshes or a terrain.
    resolution : float, optional
        The side of a cell in metres. Cell edges fall on multiples of it. The default is a round
        length that gives about a million cells.
    on : {"ground", "top"}, default "ground"
        The surface to take. "top" is the highest, and so includes roofs.
    bounds : array_like, shape (4,), optional
        West, south, east and north, in the scene's coordinates. The default is the whole scene. Where
        buildings stand on no land, it also reaches past them by twice their height.

    Returns
    -------
    Grid
        Its rows run from north to south.
    """
    top = is_top(on)
    box = _map_area(scene, bounds)
    metres_per_unit = EnuFrame(scene).map_units
    extent = (box[1] - box[0]) * metres_per_unit
    cell_size = _resolution_or_default(resolution, math.sqrt(extent.prod() / _DEFAULT_CELL_COUNT))
    _check_count(float((extent / cell_size + 1).prod()), MAX_CELLS, cell_size, "cells")
    transform, shape = geotransform.covering_grid(box, cell_size / metres_per_unit)
    result = Grid(transform, scene.crs, np.zeros(shape))
    result.heights.flat[:] = clamping.surface_heights(scene, result.points()[:, :2], top=top)
    return result


def grid_with_enclosure(
    scene: Scene, resolution: float | None, *, on: str = "ground", bounds: ArrayLike | None
) -> tuple[Grid, NDArray[np.bool_]]:
    """Return a `grid`, and a mask of its cells that are enclosed in buildings. Both are read-only.

    The scene caches the latest pair, because users try one layout of observers or cameras after another.
    """

    def build() -> tuple[Grid, NDArray[np.bool_]]:
        result = grid(scene, resolution, on=on, bounds=bounds)
        enclosed = np.zeros(result.heights.shape, bool)
        if not is_top(on):
            enclosed[np.isfinite(result.heights)] = enclosure.is_built_on(scene, result.points())
        result.heights.flags.writeable = enclosed.flags.writeable = False
        return result, enclosed

    key = _require_geometry(scene).geometry_state(), resolution, on, _map_area(scene, bounds).tobytes()
    return scene.cached("grid_with_enclosure", key, build)


def keeps_terrain_grid(scene: Scene, resolution: float | None, bounds: ArrayLike | None) -> bool:
    """Whether a study's map is on the terrain's own grid.

    It is if the `resolution` is the terrain's. By default it is too, unless the terrain's cells would hide
    the detail of meshes that a default grid shows.
    """
    if not (terrain := scene.terrain):
        return False
    own = Grid(terrain.transform, scene.terrain_crs, terrain.heights)
    if resolution is not None:
        sides = np.linalg.norm(terrain.transform[:, :2], axis=0)
        is_metric = geodesy.is_metric(own.crs, *terrain.bounds.mean(0)[:2])
        return (
            is_metric and own.crs == scene.crs and np.allclose(sides, _resolution_or_default(resolution, 1))
        )
    area = (np.ptp(scene.area(bounds), axis=0) * EnuFrame(scene).metres_per_unit).prod()
    return not scene.meshes or own.resolution <= max(_MAX_FINE_CELL, math.sqrt(area / _DEFAULT_CELL_COUNT))


def is_top(on: str) -> bool:
    """Validate an `on` argument, and return whether it asks for the top surface rather than the ground."""
    with about("on"):
        return validate.choice("ground", "top")(on) == "top"


def face_samples(
    scene: Scene, resolution: float | None = None, *, bounds: ArrayLike | None = None, terrain: bool = True
) -> Samples:
    """Subdivide every face of the scene, façades included, into small triangles.

    Faces that lie back to back are one surface, and are sampled once.

    Parameters
    ----------
    scene : Scene
        It must have meshes or a terrain.
    resolution : float, optional
        Metres. No triangle has an area above its square, or an edge above twice its length. The default
        is a round length that gives about 200,000 samples.
    bounds : array_like, shape (4,), optional
        West, south, east and north, in the scene's coordinates. Only triangles whose centroids lie
        within them are kept. The default is the whole scene.
    terrain : bool, default True
        Whether to sample the terrain as well as the meshes.

    Returns
    -------
    Samples
        The triangles, in no particular order, with their objects' ids and their surfaces' types.
    """
    enu = EnuFrame(_require_geometry(scene))
    box = None if bounds is None else scene.area(bounds)

    def overlaps_bounds(corners: Floats) -> NDArray[np.bool_] | slice:
        if box is None:
            return slice(None)
        xy = enu.to_crs(corners)[..., :2]
        return np.asarray(((xy.max(1) >= box[0]) & (xy.min(1) <= box[1])).all(1))

    enu_scene = enu.with_full_terrain() if terrain else enu.meshes_only()
    vertices, faces = world_triangles(enu_scene.placed_meshes())
    backs = np.flatnonzero(sides_of_triangles(enu.meshes_only().placed_meshes()) == BACK)
    corners = vertices[np.delete(faces, backs, 0)]
    parts = PartTable(scene, enu_scene.placed_meshes())
    within = overlaps_bounds(corners)
    corners, codes = corners[within], np.delete(parts.triangle_codes(), backs)[within]
    if not len(corners):
        raise InputError("there are no faces" if box is None else "there are no faces within these bounds")
    normals: Floats = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    areas = np.linalg.norm(normals, axis=1) / 2

    # However a face leans, the part within the bounds is no wider than their diagonal, and no longer
    # than that diagonal or the face's own height. This keeps a huge face from inflating the estimate.
    diagonal = np.inf if box is None else math.hypot(*np.ptp(box, axis=0) * enu.metres_per_unit)
    areas_in_bounds = np.minimum(areas, diagonal * np.maximum(diagonal, np.ptp(corners[..., 2], axis=1)))
    size = _resolution_or_default(resolution, math.sqrt(areas_in_bounds.sum() / _DEFAULT_SAMPLE_COUNT) or 1)
    longest_edges = _edge_lengths(corners).max(1)
    estimated_count = float((2 * np.maximum(areas_in_bounds / size**2, longest_edges / size)).sum())
    _check_count(estimated_count, MAX_SAMPLES, size, "samples")

    has_area = areas > 0
    corners, sources, areas = _subdivide(corners[has_area], areas[has_area], size, overlaps_bounds)
    normals = enu.directions_to_crs(vecmath.normalize(normals[has_area]))[sources]
    centroids = corners.mean(1)
    samples = Samples(
        enu.to_crs(centroids), normals, areas, enu.to_crs(corners), codes[has_area][sources], parts
    )
    return samples.select(overlaps_bounds(centroids[:, None]))


def _subdivide(
    corners: Floats, areas: Floats, size: float, keep: _TriangleFilter
) -> tuple[Floats, Integers, Floats]:
    """Split triangles until each is small enough, and return the pieces' corners, sources and areas.

    A piece's source is the index of the triangle that it was cut from.
    This is longest-edge bisection, which does not make slivers. Pieces that `keep` rejects are dropped
    at once, so that no time goes into those outside the bounds.
    """
    finished: list[tuple[Floats, Integers, Floats]] = []
    sources = np.arange(len(corners))
    while True:
        lengths = _edge_lengths(corners)
        too_large = (areas > size**2) | (lengths.max(1) > 2 * size)
        finished.append((corners[~too_large], sources[~too_large], areas[~too_large]))
        if not too_large.any():
            break
        # Rotate each triangle's corners so that its longest edge runs from a to b.
        order = (lengths[too_large].argmax(1)[:, None] + np.arange(3)) % 3
        a, b, c = np.take_along_axis(corners[too_large], order[..., None], 1).swapaxes(0, 1)
        midpoint = (a + b) / 2
        corners = np.concatenate([np.stack([a, midpoint, c], 1), np.stack([midpoint, b, c], 1)])
        sources = np.tile(sources[too_large], 2)
        areas = np.tile(areas[too_large] / 2, 2)
        kept = keep(corners)
        corners, sources, areas = corners[kept], sources[kept], areas[kept]
    corners, sources, areas = map(np.concatenate, zip(*finished, strict=True))
    return corners, sources, areas


def exposed_sides(
    scene: Scene, samples: Samples, *, terrain: bool = True
) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Return whether any sky shows from the front of each sample, and whether any shows from its back."""
    offsets = normal_offsets(scene, samples, True, terrain=terrain)
    probes = samples.points + offsets, samples.points - offsets
    front, back = (~enclosure.is_enclosed(scene, each) for each in probes)
    level = find_ground(scene).level if clamping.has_assumed_ground(scene) else None
    if level is not None:  # An assumed ground stops no rays, but it buries floors and basements.
        front, back = front & (probes[0][:, 2] >= level), back & (probes[1][:, 2] >= level)
    return front, back


def normal_offsets(scene: Scene, samples: Samples, in_front: ArrayLike, *, terrain: bool = True) -> Floats:
    """Return a small step (N, 3) off each sample in the scene's coordinates.

    It runs along the normal where `in_front` is true, and against it elsewhere. Without `terrain`, the
    terrain is not among the triangles that rays are cast against, and a wide one does not lengthen the step.
    """
    enu = EnuFrame(scene)
    box = enu.to_enu(scene.bounds)
    length = min(1e-4 * vecmath.diagonal(box), _MAX_OFFSET)
    tolerance = (
        surface_tolerance(box)
        if terrain and scene.terrain
        else occluder_bvh(enu, terrain=False).caster.tolerance
    )
    length = max(length, _MIN_OFFSET_TOLERANCES * tolerance)
    return np.asarray(length * np.where(in_front, 1, -1)[..., None] * samples.normals)


def _map_area(scene: Scene, bounds: ArrayLike | None) -> Floats:
    _require_geometry(scene)
    return default_area(scene) if bounds is None else scene.area(bounds)


def _require_geometry(scene: Scene) -> Scene:
    if not validate.instance_of(Scene)(scene).meshes and not scene.terrain:
        raise InputError("the scene has no meshes")
    return scene


def _resolution_or_default(resolution: float | None, default: float) -> float:
    """Validate a given resolution, or else round the default to a length such as 0.5 or 20."""
    if resolution is None:
        return vecmath.round_length(default)
    with about("resolution"):
        return validate.number(1e-12, inclusive=False)(resolution)


def _check_count(count: float, limit: int, resolution: float, noun: str) -> None:
    """Refuse a resolution that gives too many cells or samples, and suggest one that would not."""
    if count > limit:
        suggestion = 1.1 * resolution * math.sqrt(count / limit)
        raise InputError(
            f"a resolution of {resolution:g} m needs {count:,.0f} {noun}, past the limit of {limit:,}; "
            f"use {suggestion:.2g} m or more"
        )


def _edge_lengths(corners: Floats) -> Floats:
    """Return the lengths (N, 3) of triangles' edges. Edge n runs from corner n to the next."""
    edges = np.roll(corners, -1, 1) - corners
    return np.asarray(np.sqrt(np.einsum("nij,nij->ni", edges, edges)))
