"""Reads GML and GPX through GDAL, from a copy that names no schema.

GDAL would download a schema that the file names, and would write a .gfs file beside the original.
"""

import re
import tempfile
from pathlib import Path

from umbracast.errors import InputError
from umbracast.io.geo.vector.layer import Features, Shape, read_whole
from umbracast.io.geo.vector.readers import gdal, kml, osm

#: The name of an XML document's root element, without its prefix.
_ROOT = re.compile(rb"(?:\xef\xbb\xbf)?(?:\s|<\?.*?\?>|<!--.*?-->)*+<(?:[\w.-]+:)?([\w.-]+)", re.DOTALL)
#: What a receiver records of its fix. Its elevation is often 10 m out, so a waypoint stands on the ground.
_GPS_FIELDS = ("ele", "geoidheight", "magvar", "sat", "hdop", "vdop", "pdop", "ageofdgpsdata", "dgpsid")


def read(file: Path, layer: str | None, only: Shape | None) -> Features:
    text = read_whole(file)
    head = text[: gdal.HEAD_SIZE]
    root = match[1] if (match := _ROOT.match(head)) else b""
    if root == b"osm":
        return osm.read(file, layer, only)
    if root == b"kml":
        return kml.read(file, layer, only)
    if root == b"CityModel":
        raise InputError("this is CityGML, which is loaded as a model from a file that is not zipped")
    if root == b"ModelMetadata":
        raise InputError(
            "this only places a photogrammetry export; load the OBJ or PLY files that go with it"
        )
    if root != b"gpx" and not (root and b"opengis.net/gml" in head):
        raise InputError("this is not CityGML, GML, GPX, KML or OpenStreetMap XML")
    gdal.refuse_references(head)
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "layer.gpx" if root == b"gpx" else "layer.gml")
        copy.write_bytes(_without_schemas(text))
        if (schema := file.with_suffix(".xsd")).is_file():  # It saves GDAL from scanning for the fields.
            copy.with_suffix(".xsd").write_bytes(_without_schemas(read_whole(schema)))
        if root == b"gpx":
            return _without_gps_fields(gdal.read_layers(copy, layer or "waypoints", only))
        return gdal.read_layers(copy, layer, only)


def _without_schemas(text: bytes) -> bytes:
    return re.sub(rb"(?i)schemaLocation", b"unusedLocation", text)


def _without_gps_fields(features: Features) -> Features:
    """Also drops the empty fields, since GDAL gives a GPX layer every one that the format allows."""
    fields = {
        title: column
        for title, column in features.fields.items()
        if title not in _GPS_FIELDS and any(value is not None and value == value for value in column)
    }
    return features._replace(fields=fields)
