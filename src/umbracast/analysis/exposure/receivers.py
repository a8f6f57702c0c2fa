"""Points and terrain cells that are ready to receive light, and the weighted sums that they get."""

import functools
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from umbracast.analysis.exposure.light_source import LightSource
from umbracast.analysis.exposure.obstructions import Obstructions, ShadowPass
from umbracast.analysis.exposure.slopes import cell_normals
from umbracast.analysis.line_of_sight import closest_hits_enu, validate_points_and_normals
from umbracast.analysis.sky.dome import dome_directions
from umbracast.analysis.terrain_cells import TerrainCells
from umbracast.core import validate, vecmath
from umbracast.core.arrays import Floats, Integers
from umbracast.errors import about
from umbracast.geo import geodesy
from umbracast.geo.enu import EnuFrame
from umbracast.placement import clamping
from umbracast.placement.walls import Walls, snap_to_terrain
from umbracast.raycast.directional.query import Batch, ShadowCasters, run_jobs, weighted_sums
from umbracast.raycast.directional.tiles import CellBlock, CellTiling, PointTiling, Tiles
from umbracast.raycast.directional.weighted_directions import WeightedDirections
from umbracast.raycast.field_of_view import pack_directions
from umbracast.raycast.parallel.dask_cluster import Cluster
from umbracast.raycast.queries.batching import sort_points
from umbracast.raycast.scene_bvh import physical_bvh, scene_bvh
from umbracast.scene.scene import Scene

#: A point is raised by this many tolerances. A surface does not shade a point that lies on it, so a slope
#: that faces away from the sun would otherwise be lit.
CLEARANCE = 3
#: A probe stands this many tolerances off its surface, which is more than the test for enclosure raises it.
_PROBE_CLEARANCE = 25
#: A unit normal whose z is below this belongs to an underside.
_UNDERSIDE_Z = -0.05
#: A raster with more cells than this has results in float32.
_MAX_FLOAT64_CELLS = 1 << 24
#: This many directions over the sky lie about 2° apart, so that a small window spans several.
_SKY_DIRECTIONS = 5000
_UP = np.array([0.0, 0, 1])


class PointReceivers:
    """Positions (N, 3) and any normals in the scene's coordinates, which are taken exactly as they are."""

    def __init__(self, obstructions: Obstructions, positions: Floats, normals: Floats | None) -> None:
        self.obstructions, self.positions, self.normals = obstructions, positions, normals

    @classmethod
    def at_given_points(cls, obstructions: Obstructions, positions: Floats, normals: Floats | None) -> Self:
        """Take a user's positions, which rounding may have put inside the surfaces that they belong to."""
        scene, enu = obstructions.scene, obstructions.enu
        positions = snap_to_terrain(scene, positions)
        if scene.meshes:
            walls = Walls(scene, enu, for_light=True, terrain=False)
            enu_normals = None if normals is None else enu.vectors_to_enu(normals)
            rows, moved = walls.snap(enu.to_enu(positions), enu_normals, np.arange(len(positions)))
            positions[rows] = enu.to_crs(moved)
        # Raising a point that faces down would put it back into its surface.
        is_raised = 1 if normals is None else normals[:, 2] > -1e-6
        positions[:, 2] += CLEARANCE * obstructions.tolerance * is_raised
        return cls(obstructions, positions, normals)

    def sums(self, source: LightSource, cluster: Cluster | None) -> Floats:
        """Return what each point gets of each of the source's bands, shape (B, N)."""
        totals = np.zeros((len(source.quantity.band_names), len(self.positions)))
        normals = self._enu_normals(uses_cosine=source.uses_cosine)
        for each in self.obstructions.passes(source.dates) if len(self.positions) else ():
            light = source.weighted_directions(
                each.fractions, shares_azimuths=bool(each.casters.fields), is_level=normals is None
            )
            weighted_sums(each.casters, self._tiling(each, normals), light, cluster, totals)
            if normals is None or light.mirrored_weights is None:
                continue
            if len(rows := np.flatnonzero(normals[:, 2] < _UNDERSIDE_Z)):
                totals[:, rows] += self._further_reflection(each, light, rows, normals[rows], cluster)
        return totals

    def _further_reflection(
        self,
        shadow_pass: ShadowPass,
        light: WeightedDirections,
        rows: Integers,
        normals: Floats,
        cluster: Cluster | None,
    ) -> Floats:
        """Return the reflected light (B, N) that the mirrored sky misses on some points that face down.

        A solid hides that sky from its own underside, so the sky is taken from the surface below instead.
        """
        reflected = light._replace(weights=np.zeros_like(light.weights))

        def sums_at(positions: Floats, facing: Floats) -> Floats:
            tiling = PointReceivers(self.obstructions, positions, None)._tiling(shadow_pass, facing)
            return weighted_sums(shadow_pass.casters, tiling, reflected, cluster)

        below = _surface_below(self.obstructions, self.positions[rows])
        from_below = sums_at(below, np.broadcast_to(-_UP, normals.shape)) * (1 - normals[:, 2]) / 2
        return np.maximum(from_below - sums_at(self.positions[rows], normals), 0)

    def transmittance(self, directions: Floats) -> Floats:
        """Return the fraction (M,) of light that reaches the only point from each ENU direction (M, 3)."""
        fractions = np.zeros(len(directions))
        light = WeightedDirections(directions, np.ones((len(directions), 1)))
        for each in self.obstructions.passes(None):
            tiling = self._tiling(each, self._enu_normals(uses_cosine=False))
            share = 1 if each.fractions is None else each.fractions
            for job in run_jobs(each.casters, tiling, light, _first_points_bits, None, keeps_order=True):
                fractions[job.batch.indices] += share * job.reduction
        return fractions

    def with_solid_trees(self) -> tuple[ShadowCasters, PointTiling | None]:
        """Return the arguments of a query in which every tree is solid. No points means no tiling."""
        shadow_pass, normals = self.obstructions.with_solid_trees(), self._enu_normals(uses_cosine=False)
        return shadow_pass.casters, self._tiling(shadow_pass, normals) if len(self.positions) else None

    def _tiling(self, shadow_pass: ShadowPass, enu_normals: Floats | None) -> PointTiling:
        """Arrange the points for a pass. There must be at least one."""
        raster = self.obstructions.raster
        points = self.obstructions.enu.to_enu(self.positions)
        keys, index_mask = sort_points(shadow_pass.casters.meshes, points)
        if not raster:
            return PointTiling(keys, index_mask, points, enu_normals)
        is_open = ~raster.is_buried(self.positions, with_canopy=shadow_pass.has_solid_canopy)
        return PointTiling(keys, index_mask, points, enu_normals, raster.locate(self.positions), is_open)

    def probes(self, rows: Integers) -> Floats:
        """Return positions in the scene's coordinates just in front of some of the points."""
        enu = self.obstructions.enu
        points = enu.to_enu(self.positions[rows])
        if self.normals is not None:
            has_normal = self.normals[rows].any(1)
            directions = vecmath.normalize(enu.vectors_to_enu(self.normals[rows][has_normal]))
            points[has_normal] += _PROBE_CLEARANCE * self.obstructions.tolerance * directions
        return enu.to_crs(points)

    def _enu_normals(self, *, uses_cosine: bool) -> Floats | None:
        """With `uses_cosine` they are unit vectors, a zero one faces up, and None means that all face up."""
        if self.normals is None:
            return None
        normals = self.obstructions.enu.vectors_to_enu(self.normals)
        if not uses_cosine:
            return normals
        if not normals[:, :2].any() and (normals[:, 2] >= 0).all():
            return None
        return vecmath.normalize(np.where(normals.any(1, keepdims=True), normals, _UP))


def _first_points_bits(_: Tiles, __: Batch, masks: Integers) -> Integers:
    return masks[0, :, 0]


def _surface_below(obstructions: Obstructions, positions: Floats) -> Floats:
    """Return positions just clear of the first surface under each (N, 3), or else a metre under the scene."""
    scene, enu = obstructions.scene, obstructions.enu
    z = np.full(len(positions), np.nan)
    if scene.meshes:
        hits = closest_hits_enu(enu, enu.to_enu(positions), -_UP, np.inf, for_light=True, terrain=False)
        z = hits.points[:, 2]
    if scene.terrain:
        xy = geodesy.reproject(positions[:, :2], scene.crs, scene.terrain_crs)
        z = np.fmax(z, scene.terrain.heights_at(xy, top=True, canopy=False))
    z = np.where(np.isnan(z), scene.bounds[0, 2] - 1, z + CLEARANCE * obstructions.tolerance)
    return np.column_stack([positions[:, :2], np.minimum(z, positions[:, 2])])


def cell_sums(
    obstructions: Obstructions,
    cells: TerrainCells,
    target_height: float,
    source: LightSource,
    cluster: Cluster | None,
) -> Floats:
    """Return what a target above each cell of the window gets of each band, shape (B, rows, columns)."""
    scene, raster = obstructions.scene, obstructions.raster
    assert raster and scene.terrain
    terrain, grid = scene.terrain, cells.full_grid
    window = [range(side)[part] for side, part in zip(grid.heights.shape, cells.window, strict=True)]
    is_sloped = source.follows_slope and not target_height
    mesh_clearance = max(target_height, CLEARANCE * obstructions.mesh_tolerance)

    def read_block(rows: slice, columns: slice, surface: Floats) -> CellBlock:
        rows, columns = (
            slice(axis[part].start, axis[part].stop)
            for axis, part in zip(window, (rows, columns), strict=True)
        )
        elevations = np.nan_to_num(grid.heights[rows, columns], nan=terrain.bounds[1, 2]).astype(float)
        points = None
        if scene.meshes:
            block = grid.window(rows, columns)
            positions = block.points(0, np.ones(elevations.shape, bool))
            positions[:, 2] = elevations.ravel() + mesh_clearance
            points = obstructions.enu.to_enu(geodesy.reproject(positions, grid.crs, scene.crs))
        elevations += target_height
        return CellBlock(
            is_open=~cells.masked[rows, columns] & (elevations >= surface[rows, columns]),
            heights=raster.heights(elevations, rows, columns),
            points=None if points is None else points.reshape(*elevations.shape, 3),
            normals=cell_normals(grid.heights, rows, columns, raster.cells_from_metres)
            if is_sloped
            else None,
        )

    shape = cells.grid.heights.shape
    dtype = np.float32 if cells.grid.heights.size > _MAX_FLOAT64_CELLS else float
    totals = np.zeros((len(source.quantity.band_names), *shape), dtype)
    for each in obstructions.passes(source.dates):
        surface = terrain.surface if each.has_solid_canopy else terrain.built_surface
        light = source.weighted_directions(each.fractions, shares_azimuths=True, is_level=not is_sloped)
        tiling = CellTiling((window[0], window[1]), functools.partial(read_block, surface=surface))
        weighted_sums(each.casters, tiling, light, cluster, totals)
    return totals


def place_points(
    scene: Scene, points: ArrayLike, normals: ArrayLike | None, keyword: str = "points"
) -> tuple[Floats, Floats | None, bool]:
    """Return validated points and normals, and whether they were given as (x, y) and so put on the ground."""
    with about(keyword):
        given = validate.numeric(points)
        if on_ground := given.shape[-1:] == (2,):
            xy = validate.floats()(given).reshape(-1, 2)
            points = np.c_[xy, clamping.require_heights(scene, xy, "point")]
    positions, normals = validate_points_and_normals(points, normals)
    clamping.check_near_scene(scene, positions, "point")
    if not on_ground:
        clamping.check_not_under_scene(scene, positions)
    return positions, normals, on_ground


def sees_sky_through_glass(scene: Scene, positions: Floats) -> NDArray[np.bool_]:
    """Whether clear glass shows some of the sky to each position (N, 3), in the scene's coordinates."""
    if len(positions) and scene.meshes:
        enu = EnuFrame(scene)
        sight, touch = (bvh(enu.meshes_only()).caster for bvh in (scene_bvh, physical_bvh))
        if sight is not touch:
            points = np.add(enu.to_enu(positions), (0, 0, CLEARANCE * sight.tolerance))
            sky = pack_directions(dome_directions(_SKY_DIRECTIONS)[0])
            return np.asarray(sight.count_visible(points, None, sky) > touch.count_visible(points, None, sky))
    return np.zeros(len(positions), bool)
