"""Puts several elevation rasters on one grid: as a mosaic of tiles, or as heights stacked on the ground."""

import math
from collections.abc import Sequence

import numpy as np
import rasterio
from rasterio.enums import Resampling
from rasterio.warp import reproject

from umbracast.core import vecmath
from umbracast.core.arrays import Floats, Integers
from umbracast.errors import InputError
from umbracast.geo import geotransform, longitude
from umbracast.geo.terrain import Terrain

#: The most cells in one raster, which take 1.6 GB as float32.
MAX_CELLS = 400_000_000
#: GDAL's warper needs a CRS. Rasters that have none are all given this one, so that nothing is reprojected.
PLACEHOLDER_CRS = "EPSG:3857"
#: A mosaic with more than this many times the cells of its tiles is mostly gaps, so a CRS must be wrong.
_MAX_MOSAIC_GROWTH = 50


def allocate_cells(shape: Sequence[int]) -> Floats:
    """Returns an uninitialised float32 raster (rows, columns), unless it would be past the limit."""
    rows, columns = shape
    if rows * columns > MAX_CELLS:
        raise InputError(f"{columns:,} x {rows:,} cells is past the limit of {MAX_CELLS:,}; give `crop=`")
    return np.empty(shape, np.float32)


def mosaic(tiles: list[Terrain]) -> Terrain:
    """Joins tiles on the first one's grid, extended to hold them all. Where two overlap, the earlier wins."""
    first = tiles[0]
    if len(tiles) == 1:
        return first
    if len({tile.datum for tile in tiles}) > 1:
        raise InputError("some of the tiles have heights above the ellipsoid, and some above the sea")
    middles = np.array([longitude.middle_x(tile.bounds, tile.crs, first.crs) for tile in tiles])
    gathered = longitude.gather(middles, first.crs)
    corners = [
        longitude.reproject_near(
            geotransform.rectangle_corners(tile.bounds), first.crs and tile.crs, first.crs, x
        )
        for tile, x in zip(tiles, gathered, strict=True)
    ]
    grid = geotransform.shifted(first.transform, gathered[0] - middles[0])
    corner_cells = geotransform.rowcol_at(grid, np.stack(corners))
    first_cell, last_cell = vecmath.bounding_box(corner_cells).round().astype(int)
    transform, shape = _subgrid(grid, first_cell, last_cell)
    if math.prod(shape) > _MAX_MOSAIC_GROWTH * sum(tile.heights.size for tile in tiles):
        raise InputError(
            f"the rasters {', '.join(tile.name for tile in tiles)} lie far apart; check their CRSs"
        )
    heights = allocate_cells(shape)
    heights[:] = np.nan
    for tile in tiles:
        cells = _resample(tile, transform, shape, first.crs, Resampling.bilinear)
        overlap = np.isfinite(cells) & np.isfinite(heights)
        if overlap.sum() > np.isfinite(cells).sum() / 2:
            raise InputError(
                f"'{tile.name}' lies over '{first.name}'; "
                "open a surface model by itself, or heights above the ground with `above=`"
            )
        np.copyto(heights, cells, where=np.isnan(heights))
    return Terrain(heights, transform, crs=first.crs, datum=first.datum, name=first.name)


def add_layers(ground: Terrain, buildings: list[Terrain], trees: list[Terrain]) -> Terrain:
    """Returns the ground with the tallest of `buildings` as its cover, and of `trees` as its canopy.

    Both are heights above it. The result has the ground's extent, and the finest grid of those rasters that
    are in the ground's CRS.
    """
    in_ground_crs = [raster for raster in (ground, *buildings, *trees) if raster.crs == ground.crs]
    finest = min(in_ground_crs, key=lambda raster: abs(np.linalg.det(raster.transform[:, :2])))
    outer_corners = geotransform.corner_centres(ground.transform, ground.heights.shape, 0.5)
    finest_x = finest.bounds[:, 0].mean()
    grid = geotransform.shifted(
        finest.transform, longitude.turns_toward(finest_x, ground.bounds[:, 0].mean(), ground.crs)
    )
    low, high = vecmath.bounding_box(geotransform.rowcol_at(grid, outer_corners))
    transform, shape = _subgrid(grid, np.ceil(low).astype(int), np.floor(high).astype(int))
    heights = _resample(ground, transform, shape, ground.crs, Resampling.bilinear)

    def tallest_of(layers: list[Terrain]) -> Floats | None:
        tallest = np.zeros_like(heights)
        for layer in layers:
            # Interpolation would turn walls into slopes, so a layer takes the nearest cell.
            cells = _resample(layer, transform, shape, ground.crs, Resampling.nearest)
            if np.isnan(cells + heights).all():
                raise InputError(f"'{layer.name}' does not overlap '{ground.name}'")
            if _is_surface_model(cells, heights):
                raise InputError(
                    f"'{layer.name}' follows '{ground.name}', "
                    "so its heights are not above the ground; open it by itself"
                )
            np.fmax(tallest, cells, out=tallest)
        return tallest if layers else None

    return Terrain(
        heights,
        transform,
        crs=ground.crs,
        datum=ground.datum,
        cover=tallest_of(buildings),
        canopy=tallest_of(trees),
        name=ground.name,
    )


def _is_surface_model(cells: Floats, ground: Floats) -> bool:
    """Whether `cells` seem to be elevations (a DSM) rather than heights above the ground (an nDSM).

    They do if they almost never lie a metre below the ground, and are typically nearer to it than to zero.
    """
    valid = np.isfinite(cells) & np.isfinite(ground)
    above_ground = (cells - ground)[valid]
    is_nearer = abs(np.median(above_ground)) < abs(np.median(cells[valid])) / 2
    return bool((above_ground > -1).mean() > 0.95 and is_nearer)


def _subgrid(transform: Floats, first_cell: Integers, last_cell: Integers) -> tuple[Floats, list[int]]:
    """The transform and shape of a grid's cells from one (row, column) to another, inclusive."""
    row, column = first_cell
    shape = (last_cell - first_cell + 1).tolist()
    return geotransform.window_transform(transform, slice(row, None), slice(column, None)), shape


def _resample(
    source: Terrain, transform: Floats, shape: Sequence[int], crs: str | None, method: Resampling
) -> Floats:
    """Warps a raster's heights onto another grid, with NaN where it has none."""
    cells = allocate_cells(shape)
    crs = crs or source.crs or PLACEHOLDER_CRS
    cells[:] = np.nan
    source_crs = source.crs or crs
    for placed in placements(source.transform, source.heights.shape, source_crs, transform, shape, crs):
        reproject(
            source.heights,
            cells,
            src_transform=placed,
            src_crs=source_crs,
            src_nodata=np.nan,
            dst_transform=rasterio.Affine(*transform.flat),
            dst_crs=crs,
            dst_nodata=np.nan,
            resampling=method,
            init_dest_nodata=False,
        )
    return cells


def placements(
    transform: Floats,
    shape: Sequence[int],
    crs: str | None,
    target_transform: Floats,
    target_shape: Sequence[int],
    target_crs: str | None,
) -> list[rasterio.Affine]:
    """Returns a raster's geotransform once for each side of the antimeridian on which a target may seek it.

    GDAL's warper does not wrap longitudes, so the raster is warped from each of these in turn.
    """
    turn = longitude.period(crs)
    sought = geotransform.extent(target_transform, tuple(target_shape))
    if turn and turn != longitude.period(target_crs):
        sought = np.array([(-turn / 2, 0), (turn / 2, 0)])
    shifts = longitude.overlapping_shifts(geotransform.extent(transform, tuple(shape)), sought, crs)
    return [rasterio.Affine(*geotransform.shifted(transform, shift).flat) for shift in shifts]
