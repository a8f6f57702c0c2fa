"""Reads an image to drape over a terrain, warping a georeferenced one into its place."""

from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from numpy.typing import NDArray
from rasterio.enums import ColorInterp, Resampling
from rasterio.vrt import WarpedVRT

from umbracast.core.arrays import Floats, Pixels
from umbracast.core.color import as_image
from umbracast.errors import InputError
from umbracast.geo import geodesy, geotransform
from umbracast.geo.terrain import Terrain
from umbracast.io.geo.raster.raster_files import open_raster
from umbracast.io.geo.raster.resampling import PLACEHOLDER_CRS, placements
from umbracast.io.images import flatten_alpha, load_image, to_display

#: The pixels along the longer side of a warped image.
_TEXTURE_SIZE = 4096
#: The light grey of the terrain where the image is transparent, or does not reach.
_FILL_COLOR = "#c8c8c8"
_PRIMARIES = "red", "green", "blue"


def read_terrain_image(path: Path, terrain: Terrain) -> Pixels:
    """Returns an opaque RGBA image that spans the terrain's cells.

    A georeferenced image is warped onto them. Any other is left to be stretched over them, north side up.
    """
    with open_raster(path) as raster:
        image = None if raster.transform.is_identity else _warp_onto(raster, terrain)
    if image is None:
        image = _in_cell_order(load_image(path), terrain.transform)
    return as_image(flatten_alpha(image, _FILL_COLOR))


def _in_cell_order(image: Pixels, transform: Floats) -> Pixels:
    """Turns a north-up image to match a raster whose rows or columns may run some other way."""
    (x_per_column, x_per_row), (y_per_column, y_per_row) = transform[:, :2]
    if abs(x_per_column * y_per_row) >= abs(x_per_row * y_per_column):
        return image[:: -1 if y_per_row > 0 else 1, :: -1 if x_per_column < 0 else 1]
    return image[:: -1 if y_per_column > 0 else 1, :: -1 if x_per_row < 0 else 1].swapaxes(0, 1)


def _warp_onto(raster: Any, terrain: Terrain) -> Pixels:
    rows, columns = terrain.heights.shape
    scale = _TEXTURE_SIZE / max(rows, columns)
    shape = max(round(rows * scale), 1), max(round(columns * scale), 1)
    transform = terrain.transform * (columns / shape[1], rows / shape[0], 1)
    own_crs = geodesy.as_crs(raster.crs and raster.crs.to_wkt())
    crs = terrain.crs or own_crs or PLACEHOLDER_CRS
    own_crs = own_crs or crs
    first, *others = (
        _warp(raster, placed, own_crs, transform, shape, crs)
        for placed in placements(
            geotransform.as_transform(raster.transform), raster.shape, own_crs, transform, shape, crs
        )
    )
    values, opacity = first
    for other_values, other_opacity in others:
        np.copyto(values, other_values, where=(other_opacity > opacity)[..., None])
        opacity = np.maximum(opacity, other_opacity)
    if not opacity.any():
        raise InputError("the picture does not overlap the terrain")
    if _has_palette(raster):
        palette = np.array(list(raster.colormap(1).values()), np.uint8)
        image = palette.take(values[..., 0], 0, mode="clip")
    else:
        image = to_display(values, opacity > 0).copy()
    np.minimum(image[..., 3], opacity, out=image[..., 3])
    return image


def _warp(
    raster: Any, own_transform: Any, own_crs: str, transform: Floats, shape: tuple[int, int], crs: str
) -> tuple[NDArray[Any], NDArray[np.uint8]]:
    """Returns the grey or RGB samples (height, width, bands) on another grid, and their opacity to 255."""
    has_alpha = ColorInterp.alpha in raster.colorinterp
    with WarpedVRT(
        raster,
        src_transform=own_transform,
        src_crs=own_crs,
        crs=crs,
        transform=rasterio.Affine(*transform.flat),
        width=shape[1],
        height=shape[0],
        resampling=Resampling.nearest if _has_palette(raster) else Resampling.bilinear,
        add_alpha=not has_alpha,
    ) as warped:
        values = np.dstack(list(warped.read(_color_bands(raster))))
        alpha = warped.read(raster.colorinterp.index(ColorInterp.alpha) + 1 if has_alpha else warped.count)
    # In wider types, writers disagree on whether 1, 255 or the type's largest value is opaque.
    return values, alpha if alpha.dtype == np.uint8 else (alpha > 0) * np.uint8(255)


def _has_palette(raster: Any) -> bool:
    return bool(raster.colorinterp[0] == ColorInterp.palette)


def _color_bands(raster: Any) -> list[int]:
    """The numbers of the red, green and blue bands, or of the one grey band.

    Descriptions come before colour tags, because a writer tags any three bands of bytes as RGB by default.
    """
    descriptions = [(text or "").strip().lower() for text in raster.descriptions]
    tags = [tag.name for tag in raster.colorinterp]
    for names in descriptions, tags:
        if set(_PRIMARIES) <= set(names):
            return [names.index(name) + 1 for name in _PRIMARIES]
    bands = [number for number, tag in enumerate(tags, 1) if tag != "alpha"]
    return bands[:3] if len(bands) >= 3 and not _has_palette(raster) else bands[:1]
