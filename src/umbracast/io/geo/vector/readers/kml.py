"""Reads the placemarks of KML and KMZ files.

GDAL is not used, because it makes a layer of each folder, and pyogrio parses the whole file again for each.
A polygon's `extrude` and `altitudeMode` become fields of the names that GDAL gives them.
"""

import html
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from umbracast.core.arrays import Floats
from umbracast.errors import InputError, about, warn
from umbracast.geo import geodesy
from umbracast.io.files import zipped_files
from umbracast.io.geo.vector import shapes
from umbracast.io.geo.vector.layer import (
    Features,
    Shape,
    as_columns,
    check_feature_count,
    check_size,
    choose_layers,
    read_whole,
)
from umbracast.io.geo.vector.readers.xml_tree import parse_xml

#: A row of the HTML table in which ArcGIS writes a feature's attributes into its description.
_TABLE_ROW = re.compile(r"<t[dh][^>]*>([^<]+)</t[dh]>\s*<td[^>]*>([^<]*)</td>\s*</tr>", re.IGNORECASE)
#: The elements of a placemark that are read, in any namespace.
_ELEMENTS = [
    f"{{*}}{name}"
    for name in (
        *("Point", "LineString", "Polygon", "Model", "outerBoundaryIs", "innerBoundaryIs", "coordinates"),
        *(
            "extrude",
            "altitudeMode",
            "name",
            "description",
            "Data",
            "SimpleData",
            "LookAt",
            "Camera",
            "Region",
        ),
    )
]


class _Placemark:
    """A placemark's attributes, and the text of its geometries' coordinates."""

    def __init__(self, element: Any) -> None:
        self.attributes: dict[str, Any] = {}
        #: For each kind of geometry, the rings of each. A point or a line has one.
        self.geometries: dict[str, list[list[str]]] = {}
        self.is_extruded = False
        self.altitude_mode = "clampToGround"
        rings: list[str] = []
        view_settings: list[Any] = []
        is_outer = True
        for child in element.iter(_ELEMENTS):
            name, text = child.tag.rpartition("}")[2], (child.text or "").strip()
            match name:
                case "coordinates" if text:
                    rings.insert(0 if is_outer else len(rings), text)
                case "outerBoundaryIs" | "innerBoundaryIs":
                    is_outer = name == "outerBoundaryIs"
                case "Point" | "LineString" | "Polygon" | "Model":
                    self.geometries.setdefault(name, []).append(rings := [])
                case "LookAt" | "Camera" | "Region":  # Each has an altitude mode that is not the geometry's.
                    view_settings += child.iter()
                case "extrude":
                    self.is_extruded |= text in ("1", "true")
                case "altitudeMode" if (
                    text.startswith(("absolute", "relative")) and child not in view_settings
                ):
                    self.altitude_mode = "absolute" if text == "absolute" else "relativeToGround"
                case "name" if child.getparent() is element:
                    self.attributes.setdefault(name, text)
                case "description":
                    for title, value in _TABLE_ROW.findall(text):
                        self._set(html.unescape(title).strip(), html.unescape(value).strip())
                case "Data":
                    self._set(child.get("name", ""), child.findtext("{*}value", "").strip())
                case "SimpleData":
                    self._set(child.get("name", ""), text)

    def _set(self, title: str, value: str) -> None:
        if value and value != "<Null>":
            self.attributes["name" if title.lower() == "name" else title] = value


def read(file: Path, layer: str | None, only: Shape | None) -> Features:
    """Reads the placemarks of one shape from every folder, or from the folders that are called `layer`."""
    roots = [parse_xml(text) for text in _documents(file)]
    links = [link.findtext(".//{*}href", "") for root in roots for link in root.iter("{*}NetworkLink")]
    unread_links = len(links) - (len(roots) - 1)
    if layer:
        folders = [folder for root in roots for folder in root.iter("{*}Folder", "{*}Document")]
        names = [folder.findtext("{*}name", "").strip() for folder in folders]
        choose_layers([*filter(None, dict.fromkeys(names))], layer, only or "polygon")
        roots = [folder for folder, name in zip(folders, names, strict=True) if name == layer]
    elements = dict.fromkeys(element for root in roots for element in root.iter("{*}Placemark"))
    check_feature_count(len(elements))
    if unread_links > 0:
        message = "its network links are not followed; save their contents in Google Earth, and load that"
        if not elements:
            raise InputError(message)
        warn(f"{file}: {message}")
    placemarks = list(map(_Placemark, elements))
    return _points(placemarks) if only == "point" else _polygons(placemarks)


def _documents(file: Path) -> Iterator[bytes]:
    """Yields the file, or each of the KML files in a KMZ, which the first of them links to."""
    if not zipfile.is_zipfile(file):
        yield read_whole(file)
        return
    with zipfile.ZipFile(file) as archive:
        members = zipped_files(archive, ".kml")
        check_size(sum(member.file_size for member in members))
        yield from map(archive.read, members)


def _points(placemarks: list[_Placemark]) -> Features:
    """An altitude above the sea is the point's z, and one above the ground is its field `height`."""
    points = [(each, rings) for each in placemarks for rings in each.geometries.get("Point", ()) if rings]
    geometries, records = [], []
    for number, (placemark, rings) in enumerate(points, 1):
        with about(f"feature {number}"):
            position = _positions(rings[0])[0]
        record = placemark.attributes
        has_height = any("height" in title.lower() for title in record)
        if placemark.altitude_mode == "relativeToGround" and position[2] and not has_height:
            record = record | {"height": position[2]}
        geometries.append(shapely.Point(position if placemark.altitude_mode == "absolute" else position[:2]))
        records.append(record)
    return Features(np.array(geometries, object), as_columns(records), geodesy.LONLAT)


def _polygons(placemarks: list[_Placemark]) -> Features:
    """A pin is only a label, and is left out. A line or a model is kept, for the caller to report."""
    kept = [each for each in placemarks if each.geometries.keys() - {"Point"}]
    if kept and all(each.geometries.keys() == {"Model"} for each in kept):
        raise InputError("it holds only COLLADA models; export them as glTF, and place them with `at=`")
    positions: list[Floats] = []
    ring_polygons: list[int] = []
    polygon_features: list[int] = []
    for index, placemark in enumerate(kept):
        placemark.attributes |= {"extrude": placemark.is_extruded, "altitudeMode": placemark.altitude_mode}
        for texts in placemark.geometries.get("Polygon", ()):
            try:
                rings = [_positions(text) for text in texts]
            except InputError as error:
                raise InputError(f"feature {index + 1}: {error}") from None
            if rings and len(rings[0]) >= 3:
                rings = [ring for ring in rings if len(ring) >= 3]
                positions += rings
                ring_polygons += [len(polygon_features)] * len(rings)
                polygon_features.append(index)
    geometries = np.array([_line_of(each) for each in kept], object)
    if polygon_features:
        sizes = [*map(len, positions)]
        polygons = shapes.multipolygons(
            np.concatenate(positions), sizes, ring_polygons, polygon_features, len(kept)
        )
        geometries[polygon_features] = polygons[polygon_features]
    return Features(geometries, as_columns([each.attributes for each in kept]), geodesy.LONLAT)


def _line_of(placemark: _Placemark) -> Any:
    """Returns the first path of a placemark that has no polygon, or else None."""
    if "Polygon" not in placemark.geometries:
        for rings in placemark.geometries.get("LineString", ()):
            if rings and len(positions := _positions(rings[0])) > 1:
                return shapely.LineString(positions)
    return None


def _positions(text: str) -> Floats:
    """Parses "longitude,latitude,altitude ..." into an array (N, 3). The altitude is 0 if it is left out."""
    try:
        numbers = text.replace(",", " ").split()
        count = len(numbers) - text.count(",")
        if len(numbers) == 3 * count == 3 * len(text.split()):
            return np.array(numbers, float).reshape(-1, 3)
        tuples = [each.strip(",").split(",") for each in re.sub(r"\s*,\s*", ",", text).split()]
        return np.array([[*each, 0] if len(each) == 2 else each for each in tuples], float).reshape(
            len(tuples), 3
        )
    except ValueError:
        raise InputError("its coordinates must be numbers in the form longitude,latitude,altitude") from None
