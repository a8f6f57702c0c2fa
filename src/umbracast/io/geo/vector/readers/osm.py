"""Reads OpenStreetMap XML and PBF through GDAL. Tags other than the name are in the field `other_tags`."""

import re
import tempfile
from pathlib import Path
from typing import Any

import shapely
from lxml import etree

from umbracast.errors import InputError
from umbracast.io.geo.vector.layer import (
    Features,
    Shape,
    check_size,
    read_whole,
    refuse_layer,
)
from umbracast.io.geo.vector.readers import gdal
from umbracast.io.geo.vector.readers.xml_tree import parse_xml

#: A PBF file is compressed to about this many times less than its XML.
_PBF_RATIO = 10
#: GDAL's own settings would take a building:part for a line.
_SETTINGS = """\
closed_ways_are_polygons=building,building:part,aeroway,amenity,boundary,historic,landuse,leisure,\
man_made,military,natural,place,shop,sport,tourism
[points]
osm_id=yes
attributes=name,height
other_tags=no
unsignificant=created_by,source
[multipolygons]
osm_id=yes
attributes=name,building
ignore=created_by,source,source:,addr:,name:,note,fixme
"""
_PBF_SIGNATURE = re.compile(rb"\0\0..\x0a\x09OSMHeader", re.DOTALL)
_ELEMENT_ORDER = {"node": 0, "way": 1, "relation": 2}


def read(file: Path, layer: str | None, only: Shape | None) -> Features:
    name = "points" if only == "point" else "multipolygons"
    refuse_layer(None if layer == name else layer)
    source = _source(file)
    # GDAL sets aside so many MB for its index of nodes, and past that writes to the working folder.
    index_size = 2 + len(source) * (_PBF_RATIO if file.suffix.lower() == ".pbf" else 1) // 10**6
    with tempfile.TemporaryDirectory() as folder:
        settings = Path(folder, "osmconf.ini")
        settings.write_text(_SETTINGS, "ascii")
        features = gdal.read_layer(
            source,
            name,
            CONFIG_FILE=str(settings),
            MAX_TMPFILE_SIZE=index_size,
            USE_CUSTOM_INDEXING="NO",  # That index needs ids that are positive and ascending.
        )
    if only == "polygon" and not shapely.get_num_coordinates(features.geometries).any():
        raise InputError("it has no areas; tag each closed way with area=yes")
    return features


def _source(file: Path) -> bytes:
    """Returns the file's contents in a form that GDAL reads whole."""
    if file.suffix.lower() == ".pbf":
        check_size(file.stat().st_size, ratio=_PBF_RATIO)
        if not _PBF_SIGNATURE.match(data := file.read_bytes()):
            raise InputError("this is not an OpenStreetMap PBF file")
        return data
    text = read_whole(file)
    if b"<osm" not in text[:1024] or _is_untidy(text):
        text = _tidy(text)
    gdal.refuse_references(text[: gdal.HEAD_SIZE])
    return text


def _is_untidy(text: bytes) -> bool:
    """Whether the elements are out of order, as Overpass leaves them, or were deleted in an editor."""
    first_way, first_relation = text.find(b"<way"), text.find(b"<relation")
    return (
        not 0 <= text.rfind(b"<node") < first_way
        or 0 <= first_relation < text.rfind(b"<way")
        or text.find(b" lat=", first_way) >= 0
        or bool(re.search(rb"action=.delete", text))
    )


def _tidy(text: bytes) -> bytes:
    """Returns the live nodes, then ways, then relations, with positions given inline made into nodes."""
    root = parse_xml(text)
    if root.tag != "osm":
        raise InputError("this is not OpenStreetMap XML")
    elements: dict[tuple[str, str], Any] = {}
    for element in root.iterchildren(*_ELEMENT_ORDER):
        key = element.tag, element.get("id")
        # Overpass repeats an element without its tags if another refers to it.
        if element.get("action") != "delete" and len(element) >= len(elements.get(key, ())):
            elements[key] = element
    for member in root.iterfind("relation/member[nd]"):
        way = elements.setdefault(("way", member.get("ref")), etree.Element("way", id=member.get("ref")))
        way.extend([] if len(way) else list(member))
        member[:] = []
    node_ids: dict[tuple[str, str], str] = {}
    for element in list(elements.values()):
        for corner in element.iterfind("nd[@lat]"):
            latitude, longitude = position = corner.get("lat"), corner.get("lon")
            node_id = node_ids.setdefault(position, str(10**12 + len(node_ids)))
            corner.set("ref", node_id)
            elements["node", node_id] = etree.Element("node", id=node_id, lat=latitude, lon=longitude)
    tidy = etree.Element("osm", version="0.6")
    tidy.extend(sorted(elements.values(), key=lambda element: _ELEMENT_ORDER[element.tag]))
    return bytes(etree.tostring(tidy))
