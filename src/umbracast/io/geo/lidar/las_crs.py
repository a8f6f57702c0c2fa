"""Finds a LAS file's CRS, which is held either as WKT or as the keys of a GeoTIFF."""

import io
import struct
from typing import Any

from PIL import Image, TiffImagePlugin, TiffTags

from umbracast.errors import InputError
from umbracast.geo import geodesy
from umbracast.io.geo.raster.raster_files import geotiff_crs

#: The ids of the records. The last three are also the TIFF tags that they are copies of.
_WKT, _KEYS, _DOUBLES, _TEXTS = 2112, 34735, 34736, 34737
_PROJECTED_CRS_KEY = 3072
_LINEAR_UNITS_KEY = 3076
_VERTICAL_UNITS_KEY = 4099
#: The metres in each of the EPSG's units: the metre, the foot and the US survey foot.
_UNITS = {9001: 1.0, 9002: 0.3048, 9003: 1200 / 3937}


def read_crs(header: Any, default_crs: object) -> tuple[object, float | None]:
    """Returns the CRS with any vertical part, and the metres in a unit of height if that is stated apart.

    `header` is laspy's. A file that names no CRS, or one that cannot be read, takes `default_crs`.
    """
    records = {
        record.record_id: record.record_data_bytes()
        for record in (*header.vlrs, *(header.evlrs or ()))
        if record.user_id == "LASF_Projection"
    }
    wkt = records.get(_WKT, b"").decode(errors="replace").strip("\0 \r\n'\"")
    keys = _parse_keys(records.get(_KEYS, b""))
    values = {key: value for key, location, _, value in keys if not location}
    # Where a file has both, a flag in its header says which counts.
    if keys and not (wkt and header.global_encoding.wkt) and (crs := _crs_of_keys(keys, records)):
        return crs, _UNITS.get(values.get(_VERTICAL_UNITS_KEY, 0))
    if wkt:
        try:
            geodesy.parse_crs(wkt)
        except InputError:
            if default_crs is None:
                raise InputError("its CRS cannot be read; give it with `crs=`") from None
        else:
            return wkt, None
    linear_unit = None if default_crs else _UNITS.get(values.get(_LINEAR_UNITS_KEY, 0))
    return default_crs, _UNITS.get(values.get(_VERTICAL_UNITS_KEY, 0), linear_unit)


def _parse_keys(directory: bytes) -> list[tuple[int, ...]]:
    """Returns each key's id, location, count and value, without the blank keys that some writers add."""
    entries = struct.iter_unpack("<4H", directory[8 : len(directory) // 8 * 8])
    return sorted(entry for entry in entries if entry[0])


def _crs_of_keys(keys: list[tuple[int, ...]], records: dict[int, bytes]) -> str | None:
    """Has GDAL read the keys from a GeoTIFF of one pixel, since they may spell out a projection in full."""
    if _PROJECTED_CRS_KEY in (key[0] for key in keys) and keys[0][0] != 1024:
        keys = [(1024, 0, 1, 1), *keys]  # GDAL needs the model's type, which some writers leave out.
    doubles = records.get(_DOUBLES, b"")
    tags = TiffImagePlugin.ImageFileDirectory_v2()
    for tag, tiff_type, value in (
        (_KEYS, TiffTags.SHORT, (1, 1, 0, len(keys), *(number for key in keys for number in key))),
        (_DOUBLES, TiffTags.DOUBLE, struct.unpack_from(f"<{len(doubles) // 8}d", doubles)),
        (_TEXTS, TiffTags.ASCII, records.get(_TEXTS, b"").replace(b"\0", b"|")),
    ):
        if value:
            tags.tagtype[tag] = tiff_type
            tags[tag] = value
    tiff = io.BytesIO()
    Image.new("L", (1, 1)).save(tiff, "TIFF", tiffinfo=tags)
    crs = geotiff_crs(tiff.getvalue())
    # For keys that it cannot place, GDAL makes up a local CRS, which must not overrule `crs=`.
    return crs if geodesy.as_crs(crs) else None
