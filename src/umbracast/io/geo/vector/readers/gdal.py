"""Reads a layer through GDAL: GeoPackage, Shapefile, FlatGeobuf, File Geodatabase, MapInfo and SpatiaLite.

GDAL picks a driver by a file's contents, and some drivers follow references to other files or to servers.
A file must therefore start as its extension says, and must not bear the mark of such a driver.
"""

import re
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
import pyogrio
import shapely
from pyogrio._geometry import GEOMETRY_TYPES

from umbracast.errors import InputError
from umbracast.io.geo.vector import shapes
from umbracast.io.geo.vector.layer import (
    Features,
    Shape,
    check_feature_count,
    choose_layers,
    join,
    read_whole,
    refuse_layer,
)

#: How much of a file's start is examined, in bytes. GDAL's drivers recognise theirs by less.
HEAD_SIZE = 1 << 16
#: A pattern for the start of a file of each suffix.
_SIGNATURES = {
    ".gpkg": rb"SQLite format 3\0",
    ".sqlite": rb"SQLite format 3\0",
    ".shp": rb"\0\0\x27\x0a",
    ".fgb": rb"fgb\x03fgb",
    ".tab": rb"(?i)(\xef\xbb\xbf)?\s*!table",
    ".mif": rb"(?i)(\xef\xbb\xbf)?\s*version",
}
_LAYERED_SUFFIXES = (".gpkg", ".sqlite", ".gdb")
#: The marks of the formats that refer to other data: VRT, WFS, GDALG, PDS, and MapInfo's views and mosaics.
_REFERENCES = re.compile(
    rb"<OGR(VRT|WFS)DataSource|<(wfs:)?WFS_Capabilities|gdal_streamed_alg|PDS_VERSION_ID|pds\.nasa\.gov"
    rb"|LBLSIZE *=|(?i:\n\s*create\s+view|\\IsSeamless\"\s*=\s*\"true)"
)
#: Patterns for the geometry types of the layers that may hold each shape.
_LAYER_TYPES = {"point": "Point|Unknown", "polygon": "Polygon|Surface|Collection|Unknown"}
#: In a copy of OpenStreetMap data that GDAL made, this layer holds only routes, sites and the like.
_OSM_RELATIONS_LAYER = "other_relations"

# pyogrio refuses a whole file that has a layer of a type that it cannot name, although it passes on such
# geometries. These are polyhedral surfaces, TINs, triangles, and "any type, with z", signed or not.
for _code in (kind + thousands for kind in (15, 16, 17) for thousands in range(0, 4000, 1000)):
    GEOMETRY_TYPES.setdefault(_code, "Surface")
for _code in 2**31, -(2**31), 2000, 3000:
    GEOMETRY_TYPES.setdefault(_code, "Unknown")


def read(file: Path, layer: str | None, only: Shape | None) -> Features:
    suffix = file.suffix.lower()
    if suffix == ".gdb":
        if not any(file.glob("*.gdbtable")):
            raise InputError("this is not a File Geodatabase, which is a folder of .gdbtable files")
    else:
        with file.open("rb") as stream:
            head = stream.read(HEAD_SIZE)
        if not re.match(_SIGNATURES[suffix], head):
            raise InputError(f"this is not a {file.suffix} file")
        # GDAL's search for a driver's mark ends at a zero byte, but a whole .tab file is parsed.
        refuse_references(file.read_bytes() if suffix == ".tab" else head.partition(b"\0")[0])
    if suffix == ".sqlite":
        _refuse_virtual_tables(file)
    source = file.absolute()
    if "!" in str(source):  # pyogrio takes it for the end of an archive's name.
        raise InputError("a path with '!' in it cannot be opened; rename the file or its folder")
    if suffix in _LAYERED_SUFFIXES:
        return read_layers(source, layer, only)
    refuse_layer(None if layer == file.stem else layer)
    check_feature_count(pyogrio.read_info(source)["features"])
    features = read_layer(source)
    if suffix == ".mif":
        _check_against_mid(file, len(features.geometries))
    return features


def _check_against_mid(file: Path, count: int) -> None:
    """A .mif file does not say how many features it has, but its .mid file has a line for each."""
    table = file.with_suffix(".MID" if file.suffix.isupper() else ".mid")
    if table.is_file() and count < (rows := len(read_whole(table).strip().splitlines())):
        raise InputError(f"the file is damaged or cut short (it has {count:,} of {rows:,} features)")


def refuse_references(head: bytes) -> None:
    """Raises InputError if a file that starts like this would make GDAL open something else."""
    if _REFERENCES.search(head):
        raise InputError("it refers to other data, which is not followed; export the features themselves")


def _refuse_virtual_tables(file: Path) -> None:
    """SpatiaLite can present any file on the machine as a table."""
    with closing(sqlite3.connect(f"{file.resolve().as_uri()}?immutable=1", uri=True)) as database:
        for (statement,) in database.execute("SELECT sql FROM sqlite_master WHERE sql LIKE '%virtual%'"):
            if re.search("Virtual(Shape|Text|DBF|XL|OGR|GeoJSON|Postgres)", statement, re.IGNORECASE):
                raise InputError("it has a table that refers to other data; export a GeoPackage")


def read_layers(source: Path, layer: str | None, only: Shape | None) -> Features:
    """Reads the layer that was asked for, or else the only one that may hold the shape."""
    shape = only or "polygon"
    geometry_types = dict(pyogrio.list_layers(source))
    suitable = [
        name
        for name, geometry_type in geometry_types.items()
        if re.search(_LAYER_TYPES[shape], geometry_type or "") and (layer or name != _OSM_RELATIONS_LAYER)
    ]
    names = choose_layers(suitable, layer, shape)
    for name in names:
        check_feature_count(pyogrio.read_info(source, layer=name)["features"])
    layers = [read_layer(source, name) for name in names] or [read_layer(source)]
    if not only and names == ["multipolygons"] and "lines" in geometry_types:
        layers += _osm_parts_among_lines(source)
    return join(layers)


def _osm_parts_among_lines(source: Path) -> list[Features]:
    """When GDAL converts OpenStreetMap data, it takes a way that is only a building:part for a line."""
    if "other_tags" not in pyogrio.read_info(source, layer="lines")["fields"]:
        return []
    lines, fields, crs = read_layer(source, "lines", where="other_tags LIKE '%\"building:part\"=>%'")
    is_ring = shapely.is_closed(lines) & (shapely.get_num_coordinates(lines) >= 4)
    polygons = np.array([shapely.Polygon(shapely.get_coordinates(line)) for line in lines[is_ring]], object)
    return [Features(polygons, {title: column[is_ring] for title, column in fields.items()}, crs)]


def read_layer(source: Path | bytes, layer: str | None = None, **options: Any) -> Features:
    """Reads a layer, by default the first, of a file that has been checked. `options` go to pyogrio."""
    metadata, _, records, columns = pyogrio.raw.read(source, layer=layer, **options)
    if records is None:
        raise InputError("it is a table with no geometry")
    check_feature_count(len(records))
    fields = dict(zip(metadata["fields"], columns, strict=True))
    return Features(shapes.from_wkb(records), fields, metadata["crs"])
