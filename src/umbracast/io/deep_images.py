"""Reads the samples of TIFF and PNG files that have more than 8 bits, which Pillow would cut or refuse."""

import warnings
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from umbracast.errors import InputError

#: The most bytes that an image's samples may take once they are decoded.
MAX_SAMPLE_BYTES = 2_000_000_000
_PRIMARIES = "red", "green", "blue"


class Samples(NamedTuple):
    #: (height, width, 1) for grey or (height, width, 3) for RGB, in the file's own type.
    values: NDArray[Any]
    #: (height, width), from 0 where there is no data to 255.
    opacity: NDArray[np.uint8]


def read_samples(data: bytes, driver: str, max_pixels: int) -> Samples:
    """Decodes a file's bytes with this one of GDAL's drivers, which has no other file to refer to."""
    import rasterio  # This is slow to import, and few images need it.

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", rasterio.errors.NotGeoreferencedWarning)
        with rasterio.MemoryFile(data) as file, file.open(driver=driver) as raster:
            pixels = raster.width * raster.height
            size = pixels * raster.count * np.dtype(raster.dtypes[0]).itemsize
            if pixels > max_pixels or size > MAX_SAMPLE_BYTES:
                raise InputError(
                    f"the image is past the limit of {max_pixels:,} pixels or {MAX_SAMPLE_BYTES:,} bytes"
                )
            return _read_bands(raster)


def _read_bands(raster: Any) -> Samples:
    roles = [role.name for role in raster.colorinterp]
    bands = [number for number, role in enumerate(roles, 1) if role != "alpha"]
    if set(_PRIMARIES) <= set(roles):
        bands = [roles.index(primary) + 1 for primary in _PRIMARIES]
    bands = bands[:3] if len(bands) >= 3 else bands[:1]
    values = np.moveaxis(raster.read(bands), 0, 2)
    if values.dtype.kind == "c":
        raise InputError("it holds complex numbers, which are not a picture")
    opacity = raster.read_masks(bands).max(0) if "alpha" not in roles else _read_alpha(raster, roles)
    if raster.tags(ns="IMAGE_STRUCTURE").get("MINISWHITE") and values.dtype.kind == "u":
        values = ~values
    return Samples(values, opacity)


def _read_alpha(raster: Any, roles: list[str]) -> NDArray[np.uint8]:
    alpha = np.nan_to_num(raster.read(roles.index("alpha") + 1))
    # Writers disagree on whether 1, 255 or 65535 is opaque.
    opaque = next((level for level in (1, 255, 65535) if alpha.max() <= level), alpha.max())
    return np.asarray(np.rint(alpha.clip(0) * np.float32(255 / opaque)), np.uint8)
