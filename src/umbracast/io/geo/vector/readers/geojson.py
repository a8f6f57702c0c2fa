"""Reads GeoJSON and GeoJSONSeq, and also TopoJSON and Esri JSON.

GDAL skips a feature, a polygon or a ring that it does not understand, and it fetches a CRS that is a link.
Whatever it is given is therefore checked and tidied.
"""

import json
import re
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from umbracast.core.arrays import Floats
from umbracast.errors import InputError, about, warn
from umbracast.geo import geodesy
from umbracast.io.crs_names import find_codes
from umbracast.io.geo.vector import shapes
from umbracast.io.geo.vector.layer import (
    Features,
    Shape,
    as_columns,
    check_feature_count,
    read_whole,
    refuse_layer,
)
from umbracast.io.geo.vector.readers import gdal

#: How deep in lists the positions of each type of geometry lie.
_POSITION_DEPTHS = {
    "Point": 0,
    "MultiPoint": 1,
    "LineString": 1,
    "MultiLineString": 2,
    "Polygon": 2,
    "MultiPolygon": 3,
}
_GEOMETRY_TYPES = (*_POSITION_DEPTHS, "GeometryCollection")
_TYPES = {name.lower(): name for name in ("FeatureCollection", "Feature", *_GEOMETRY_TYPES)}
_MEMBERS = frozenset(["type", "features", "geometry", "geometries", "coordinates", "properties", "crs"])
#: The start of the next text in a sequence. RFC 8142 puts a record separator before each.
_NEXT_TEXT = re.compile(r"[^\s\x1e]")


def read(file: Path, layer: str | None, only: Shape | None) -> Features:
    document = _parse(read_whole(file))
    crs = _pop_crs(document, file)
    if document.get("type") == "Topology" or _is_esri_json(document):
        with tempfile.TemporaryDirectory() as folder:
            copy = Path(folder, "layer.json")
            copy.write_bytes(_as_text(document))
            features = gdal.read_layers(copy, layer, only)
        return features._replace(crs=crs or features.crs or geodesy.LONLAT)
    refuse_layer(None if layer == document.get("name") else layer)
    items = _list_features(document)
    check_feature_count(len(items))
    if only:  # Examining every position is slow for a city's footprints.
        _check_geometries(items, range(len(items)))
    geometries = _plain_polygons(items)
    if geometries is None:
        geometries = _any_geometries(items)
    if geodesy.is_geographic(geodesy.as_crs(crs)) and _has_latitude_first(geometries):
        geometries = shapely.transform(geometries, _swap_axes, include_z=None)
    return Features(geometries, as_columns([*map(_attributes, items)]), crs or geodesy.LONLAT)


def _plain_polygons(items: list[dict[str, Any]]) -> Any:
    """Returns the geometries if all are well-formed polygons, as footprints are. GDAL is far slower."""
    rings: list[Any] = []
    ring_polygons: list[int] = []
    polygon_features: list[int] = []
    try:
        for index, item in enumerate(items):
            geometry = item["geometry"]
            coordinates = geometry["coordinates"]
            for polygon in {"Polygon": [coordinates], "MultiPolygon": coordinates}[geometry["type"]]:
                rings += polygon
                ring_polygons += [len(polygon_features)] * len(polygon)
                polygon_features.append(index)
        sizes = [*map(len, rings)]
        positions = np.array([position for ring in rings for position in ring])
        if (
            positions.dtype.kind not in "if"
            or min(sizes) < 4
            or ring_polygons[-1] + 1 < len(polygon_features)
        ):
            return None
        return shapes.multipolygons(positions, sizes, ring_polygons, polygon_features, len(items))
    except (LookupError, TypeError, ValueError):
        return None


def _any_geometries(items: list[dict[str, Any]]) -> Any:
    bare = [{"type": "Feature", "geometry": item.get("geometry")} for item in items]
    geometries = gdal.read_layer(_as_text({"type": "FeatureCollection", "features": bare})).geometries
    if len(geometries) != len(items):
        raise InputError(f"only {len(geometries):,} of its {len(items):,} features can be read")
    _check_geometries(items, np.flatnonzero(shapely.get_num_coordinates(geometries) == 0))
    return geometries


def _attributes(item: dict[str, Any]) -> dict[str, Any]:
    """Returns a feature's properties, with its id if that is a name rather than a mere number."""
    properties = item.get("properties") or _tidy(item).get("properties")
    attributes = properties if isinstance(properties, dict) else {}
    return {"id": item["id"]} | attributes if isinstance(item.get("id"), str) else attributes


def _parse(data: bytes) -> dict[str, Any]:
    """Returns the file's one object, or a FeatureCollection of those in a sequence."""
    text = data.decode(json.detect_encoding(data))
    decoder, documents, position = json.JSONDecoder(), [], 0
    while start := _NEXT_TEXT.search(text, position):
        if start[0] != "{":
            raise InputError("this is not GeoJSON")
        document, position = decoder.raw_decode(text, start.start())
        documents.append(document)
    return (
        _tidy(documents[0]) if len(documents) == 1 else {"type": "FeatureCollection", "features": documents}
    )


def _is_esri_json(document: dict[str, Any]) -> bool:
    if not str(document.get("geometryType")).startswith("esriGeometry"):
        return False
    if document.get("exceededTransferLimit"):
        raise InputError("the server sent only some of the features; export the whole layer")
    return True


def _as_text(document: dict[str, Any]) -> bytes:
    """Returns the JSON for GDAL, without the CRSs of single geometries, which it would fetch if links."""
    text = json.dumps(document, separators=(",", ":"), check_circular=False).encode()
    text = re.sub(rb'"[cC][rR][sS](?:\\u0000[^"]*)?":\{', b'"unused":{', text)
    gdal.refuse_references(text[: gdal.HEAD_SIZE])
    return text


def _pop_crs(document: dict[str, Any], file: Path) -> str | None:
    """Removes the document's CRS, and returns its code. That is found in the text, even of a link."""
    member = document.pop("crs", None) or document.pop("coordRefSys", None)
    if not member:
        return None
    properties = member.get("properties") if isinstance(member, dict) else None
    if isinstance(properties, dict):
        values = (properties.get(key) for key in ("name", "urn", "href", "url"))
        member = next(filter(None, values), f"{member.get('type')}:{properties.get('code')}")
    name = str(member).strip()
    codes = find_codes(name)
    if re.search(r"(CRS:?|^WGS ?)84h?$", name, re.IGNORECASE):
        return geodesy.LONLAT
    if "://" in name and "[" not in name and not codes and "opengis.net/def/" not in name:
        raise InputError("its CRS is a link, which is not followed; name one such as EPSG:32632")
    crs = "+".join(codes) if codes and "[" not in name else name
    if re.search(r"[:\[+]", crs):  # PROJ would take any other word for the start of some CRS's name.
        with suppress(InputError):
            geodesy.as_crs(crs)
            return crs
    warn(f"{file}: its CRS, '{name}', is not known, so it is read as if it named none")
    return None


def _has_latitude_first(geometries: Any) -> bool:
    """Some map servers keep to the order of the CRS's axes. It shows only if the longitude is past 90°."""
    x, y = np.abs(shapely.get_coordinates(geometries)).max(0, initial=0)
    return bool(x <= 90 < y <= 180)


def _swap_axes(positions: Floats) -> Floats:
    positions[:, :2] = positions[:, 1::-1]
    return positions


def _list_features(document: dict[str, Any]) -> list[dict[str, Any]]:
    if document.get("type") not in _TYPES.values():
        raise InputError("this is not GeoJSON")
    items = document.get("features") if document["type"] == "FeatureCollection" else [document]
    if not isinstance(items, list):
        raise InputError("it has no list of features")
    return [_as_feature(item, number) for number, item in enumerate(items, 1)]


def _check_geometries(features: list[dict[str, Any]], indices: Iterable[int]) -> None:
    """Tidies the geometries of these features, and raises InputError for one that cannot be read whole."""
    for index in indices:
        with about(f"feature {index + 1}"):
            features[index]["geometry"] = _checked_geometry(features[index].get("geometry"))


def _tidy(json_object: dict[str, Any]) -> dict[str, Any]:
    """Returns an object with its members' names and its type in the standard's letter case."""
    tidy = {key.lower() if key.lower() in _MEMBERS else key: value for key, value in json_object.items()}
    if name := _TYPES.get(str(tidy.get("type")).strip().lower()):
        tidy["type"] = name
    return tidy


def _as_feature(item: object, number: int) -> dict[str, Any]:
    """Returns an entry of the list of features, which may be a bare geometry or may lack its type."""
    if isinstance(item, dict):
        feature = item if item.get("type") == "Feature" and "geometry" in item else _tidy(item)
        if feature.get("type") in _GEOMETRY_TYPES and "geometry" not in feature:
            return {"type": "Feature", "geometry": feature, "properties": feature.get("properties")}
        if feature.get("type") == "Feature" or "geometry" in feature:
            feature["type"] = "Feature"
            return feature
    raise InputError(f"feature {number} is not a GeoJSON Feature")


def _checked_geometry(geometry: object) -> dict[str, Any] | None:
    """Returns the geometry tidied, after checking that all of it can be read."""
    if not geometry:
        return None
    tidy = _tidy(geometry) if isinstance(geometry, dict) else {}
    name = tidy.get("type")
    if name not in _GEOMETRY_TYPES:
        raise InputError(f"its geometry is of no known type; use one of {', '.join(_GEOMETRY_TYPES)}")
    if name == "GeometryCollection":
        return tidy | {"geometries": [_checked_geometry(part) for part in tidy.get("geometries") or ()]}
    if not tidy.get("coordinates"):
        return None
    depth = _POSITION_DEPTHS[name]
    if not _holds_positions(tidy["coordinates"], depth, are_rings="Polygon" in name):
        form = "[" * depth + "[x, y]" + ", ...]" * depth
        corners = ", with three or more corners to a ring" if "Polygon" in name else ""
        raise InputError(f"the coordinates of a {name} must be numbers in the form {form}{corners}")
    return tidy


def _holds_positions(value: object, depth: int, *, are_rings: bool) -> bool:
    if not isinstance(value, list):
        return False
    if not depth:
        return len(value) >= 2 and all(type(number) in (int, float) for number in value)
    least = 3 if are_rings and depth == 1 else 1
    return len(value) >= least and all(
        _holds_positions(item, depth - 1, are_rings=are_rings) for item in value
    )
