"""Elevation rasters, through rasterio."""

import os
import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from numpy.typing import ArrayLike
from rasterio.enums import MaskFlags, Resampling
from rasterio.vrt import WarpedVRT
from rasterio.warp import reproject, transform_bounds

from umbracast.errors import InputError, about
from umbracast.io.files import PathLike, damaged, reading
from umbracast.io.images import load_image
from umbracast.io.units import metres_in
from umbracast.scene import space, values
from umbracast.scene.color import as_image
from umbracast.scene.geo import earth, lattice
from umbracast.scene.geo.terrain import Terrain
from umbracast.scene.values import Floats, Pixels

MOST_CELLS = 400_000_000
_LONGEST_IMAGE = 4096
#: Values that mark holes even in files that do not say so.
_HOLES = (-9999, -32767, -32768, 32767, 65535, -99999, -999999)
_LOWEST, _HIGHEST, _ABSURD = -9998, 32766, 1e9
#: Drivers that fetch from servers. GDAL is also kept off the network, so that a downloaded file stays local.
_ONLINE = {
    "DAAS",
    "EEDAI",
    "GTI",
    "HTTP",
    "NGW",
    "OGCAPI",
    "PLMOSAIC",
    "PostGISRaster",
    "STACIT",
    "STACTA",
    "WCS",
    "WMS",
    "WMTS",
}
_SETTINGS = {
    "GDAL_CACHEMAX": 8 << 20,
    "GTIFF_REPORT_COMPD_CS": True,
    "CPL_VSIL_CURL_ALLOWED_FILENAME": "none",
}

#: For resampling rasters that have no CRS.
_ANY_CRS = "EPSG:3857"
_UNKNOWN = "this is not a model format (glTF, GLB, OBJ, PLY, STL), CityJSON, 3D Tiles, footprints or a raster"

Paths = PathLike | Sequence[PathLike]


def load_terrain(
    path: Paths,
    *,
    above: Paths = (),
    image: PathLike | None = None,
    crop: ArrayLike | None = None,
    nodata: float | None = None,
    units: str | float | None = None,
    crs: object = None,
    geoid: float | None = None,
) -> Terrain:
    """An elevation raster, or tiles of one to join.

    `above` are rasters of heights above the ground, and `image` is draped over it all. `crop` is west,
    south, east and north in the raster's CRS. `units` are those of its heights, and `crs` serves files
    that name none. `geoid` is the metres to take from heights above the ellipsoid.
    `nodata` is a further value that marks holes.
    """
    tiles, covers = _paths(path), _paths(above)
    with about("crop"):
        box = None if crop is None else values.floats(4)(crop).reshape(2, 2)
    with about("units"):
        unit = None if units is None else metres_in(units)
    with about("crs"):
        earth.as_crs(crs)
    if not tiles:
        raise InputError("there is no raster to load")
    first, *others = (_read(file, box, None, unit, crs, nodata) for file in tiles)
    terrain = _joined([first, *others]) if others else first
    if covers:
        terrain = _covered(terrain, [_read(file, box, terrain.crs, unit, crs, None) for file in covers])
    if image is not None:
        terrain.image = _draped(Path(image), terrain)
    if geoid is not None and terrain.datum == "ellipsoid":
        terrain.heights, terrain.datum = terrain.heights - values.finite(geoid), "sea"
    given: dict[str, Any] = {
        "file": [file.absolute() for file in tiles],
        "above": [file.absolute() for file in covers] or None,
        "image": image and Path(image).absolute(),
        "units": units,
        "geoid": geoid,
        "nodata": nodata,
    }
    given |= {"crop": None if box is None else box.ravel().tolist(), "crs": crs and str(crs)}
    terrain.source = {name: value for name, value in given.items() if value is not None}
    return terrain


def _paths(given: Paths) -> list[Path]:
    return [Path(each) for each in ([given] if isinstance(given, str | os.PathLike) else given)]


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    with (
        reading(path) as file,
        rasterio.Env(**_SETTINGS) as gdal,
        warnings.catch_warnings(),
        ExitStack() as stack,
    ):
        warnings.simplefilter("ignore", rasterio.errors.NotGeoreferencedWarning)
        reader = partial(rasterio.DatasetReader, str(file.absolute()), list(gdal.drivers().keys() - _ONLINE))
        try:
            raster = stack.enter_context(reader())
            if raster.driver == "GTiff" and raster.compression:  # threads would slow any other down
                raster = stack.enter_context(reader(num_threads="all_cpus"))
        except rasterio.errors.RasterioIOError as error:
            known = "not recognized" not in str(error)
            raise InputError(f"the raster is damaged ({error})" if known else _UNKNOWN) from None
        for name in raster.files:  # those of a VRT
            with reading(name):
                pass
        with damaged("raster"):
            yield raster


def _read(
    path: Path,
    box: Floats | None,
    box_crs: str | None,
    unit: float | None,
    assumed: object,
    nodata: float | None,
) -> Terrain:
    with _opened(path) as raster:
        if not raster.count or (raster.count >= 3 and raster.dtypes[0] == "uint8"):
            raise InputError(
                "this holds a picture, not heights; drape it on a terrain with --image"
                if raster.count
                else "it has no band of heights"
            )
        if raster.transform.is_identity:
            raise InputError("it does not say where its cells are, or how large; give it a world file")
        named = raster.crs.to_wkt() if raster.crs else assumed
        crs, transform, window = earth.as_crs(named), lattice.as_transform(raster.transform), None
        if named and not crs:  # a site grid, in units of its own
            transform = transform * earth.height_unit(named)
        if box is not None:
            own = np.reshape(transform_bounds(box_crs, crs, *box.flat), (2, 2)) if box_crs and crs else box
            rows, columns = lattice.window(transform, raster.shape, own)
            if min(rows.stop - rows.start, columns.stop - columns.start) < 2:
                raise InputError(
                    f"the crop leaves nothing of it; it spans {', '.join(f'{x:.9g}' for x in raster.bounds)}"
                )
            transform, window = (
                lattice.of_window(transform, rows, columns),
                ((rows.start, rows.stop), (columns.start, columns.stop)),
            )
        heights = _cells(np.diff(window).ravel().tolist() if window else raster.shape)
        raster.read(1, out=heights, window=window)
        if MaskFlags.nodata in raster.mask_flag_enums[0]:
            heights[heights == np.float32(np.clip(raster.nodata, -3e38, 3e38))] = np.nan
        elif MaskFlags.all_valid not in raster.mask_flag_enums[0]:
            heights[raster.read_masks(1, window=window) == 0] = np.nan
        if nodata is not None:
            heights[heights == np.float32(values.finite(nodata))] = np.nan
        scale, offset = raster.scales[0], raster.offsets[0]
        if (
            scale == 1
            and not _LOWEST < np.fmin.reduce(heights, None) <= np.fmax.reduce(heights, None) < _HIGHEST
        ):
            for row in heights:
                row[np.isin(row, _HOLES) | (np.abs(row) > _ABSURD)] = np.nan
        with about("the unit of its heights"):
            unit = unit or (
                metres_in(raster.units[0]) if raster.units[0] else earth.height_unit(named) if named else 1
            )
        if (scale * unit, offset) != (1, 0):
            heights *= scale * unit
            heights += offset * unit
        heights.flags.writeable = False
        return Terrain(
            heights, transform, crs=crs, datum=earth.datum_of(named) if named else "sea", name=path.stem
        )


def _cells(shape: Sequence[int]) -> Floats:
    if shape[0] * shape[1] > MOST_CELLS:
        raise InputError(
            f"{shape[1]:,} x {shape[0]:,} cells is past the limit of {MOST_CELLS:,}; give --crop"
        )
    return np.empty(shape, np.float32)


def _resampled(source: Terrain, transform: Floats, shape: Sequence[int], crs: str | None, how: Any) -> Floats:
    cells = _cells(shape)
    crs = crs or source.crs or _ANY_CRS
    reproject(
        source.heights,
        cells,
        rasterio.Affine(*source.transform.flat),
        src_crs=source.crs or crs,
        src_nodata=np.nan,
        dst_transform=rasterio.Affine(*transform.flat),
        dst_crs=crs,
        dst_nodata=np.nan,
        resampling=how,
    )
    return cells


def _joined(tiles: list[Terrain]) -> Terrain:
    """On the first one's grid, extended."""
    first = tiles[0]
    if len({tile.datum for tile in tiles}) > 1:
        raise InputError("some of the tiles have heights above the ellipsoid, and some above the sea")
    corners = [
        earth.reproject(space.corners(tile.bounds)[:, :2], first.crs and tile.crs, first.crs)
        for tile in tiles
    ]
    low, high = space.box_of(lattice.cells_at(first.transform, np.stack(corners))).round().astype(int)
    transform = lattice.of_window(first.transform, slice(low[0], None), slice(low[1], None))
    heights = _cells((high - low + 1).tolist())
    heights[:] = np.nan
    for tile in tiles:
        cells = _resampled(tile, transform, heights.shape, first.crs, Resampling.bilinear)
        shared = np.isfinite(cells) & np.isfinite(heights)
        if shared.sum() > np.isfinite(cells).sum() / 2:
            raise InputError(
                f"'{tile.name}' lies over '{first.name}'; give heights above the ground with --above"
            )
        np.copyto(heights, cells, where=np.isnan(heights))
    if heights.size > 50 * sum(tile.heights.size for tile in tiles):
        raise InputError(
            f"the rasters {', '.join(tile.name for tile in tiles)} lie far apart; check their CRSs"
        )
    return Terrain(heights, transform, crs=first.crs, datum=first.datum, name=first.name)


def _covered(ground: Terrain, covers: list[Terrain]) -> Terrain:
    """On the finest grid among those in the ground's CRS, over the ground's extent."""
    alike = [each for each in (ground, *covers) if each.crs == ground.crs]
    finest = min(alike, key=lambda each: abs(np.linalg.det(each.transform[:, :2])))
    spots = lattice.centres(
        ground.transform, [[-0.5], [len(ground.heights) - 0.5]], [-0.5, ground.heights.shape[1] - 0.5]
    )
    low, high = space.box_of(lattice.cells_at(finest.transform, spots))
    low, high = np.ceil(low).astype(int), np.floor(high).astype(int)
    transform, shape = (
        lattice.of_window(finest.transform, slice(low[0], None), slice(low[1], None)),
        (high - low + 1).tolist(),
    )
    heights = _resampled(ground, transform, shape, ground.crs, Resampling.bilinear)
    tallest = np.zeros_like(heights)
    for cover in covers:
        cells = _resampled(cover, transform, shape, ground.crs, Resampling.nearest)
        if np.isnan(cells).all():
            raise InputError(f"'{cover.name}' does not overlap '{ground.name}'")
        np.fmax(tallest, cells, out=tallest)
    return Terrain(heights, transform, crs=ground.crs, datum=ground.datum, cover=tallest, name=ground.name)


def _draped(path: Path, terrain: Terrain) -> Pixels:
    """A georeferenced picture is put in its place, and any other is stretched over the terrain."""
    with _opened(path) as raster:
        if not raster.transform.is_identity:
            rows, columns = terrain.heights.shape
            scale = _LONGEST_IMAGE / max(rows, columns)
            shape = max(round(rows * scale), 1), max(round(columns * scale), 1)
            transform = rasterio.Affine(*(terrain.transform * (columns / shape[1], rows / shape[0], 1)).flat)
            crs, bands = terrain.crs or raster.crs or _ANY_CRS, [1, 2, 3] if raster.count >= 3 else [1]
            indexed = raster.colorinterp[0].name == "palette"
            options = {
                "src_crs": raster.crs or crs,
                "crs": crs,
                "transform": transform,
                "height": shape[0],
                "width": shape[1],
            }
            has_alpha = raster.colorinterp[-1].name == "alpha"
            with WarpedVRT(
                raster,
                resampling=Resampling.nearest if indexed else Resampling.bilinear,
                add_alpha=not has_alpha,
                **options,
            ) as placed:
                picture, covered = np.dstack(list(placed.read(bands))), placed.read(placed.count) > 0
            if not covered.any():
                raise InputError("the picture does not overlap the terrain")
            if indexed:
                picture = np.array(list(raster.colormap(1).values()), np.uint8)[picture[..., 0], :3]
            elif picture.dtype != np.uint8:
                picture = (255 * (picture / (np.nanpercentile(picture[covered], 99) or 1)).clip(0, 1)).astype(
                    np.uint8
                )
            return as_image(np.where(covered[..., None], picture, np.full(3, 200, np.uint8)))
    return load_image(path)
