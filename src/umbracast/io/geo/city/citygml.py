"""Reads CityGML 1.0 to 3.0 as a stream, so that only the geometry of a large file is held in memory."""

import functools
import itertools
import re
from array import array
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import numpy as np

from umbracast.errors import InputError
from umbracast.geo import geodesy
from umbracast.io.files import check_size, reporting_damage
from umbracast.io.geo.city.categories import OPENING_TYPES, is_space
from umbracast.io.geo.city.city import NONE, City, Placements
from umbracast.io.geo.city.gml.appearance import SURFACE_DATA_NAMES, GmlAppearance
from umbracast.io.geo.city.gml.geometry import GmlGeometry, dimension_of, positions_of
from umbracast.io.geo.city.gml.text import (
    HREF,
    Element,
    as_table,
    children_by_name,
    id_of,
    key_of,
    local_name,
    parse_numbers,
)
from umbracast.io.geo.city.lod import as_lod, choose_levels
from umbracast.io.geo.city.meshing.builder import build_model
from umbracast.io.geo.city.parsing import pausing_collection
from umbracast.io.geo.city.reference_systems import crs_from_name
from umbracast.scene.meshes.model import Model

MAX_FILE_SIZE = 8 * 10**9
#: A file is CityGML if one of its first so many elements is. A web feature service wraps them in its own.
_SNIFFED_ELEMENTS = 30
#: A CRS is looked for on every shape, and deep inside it as well among the first so many polygons.
_SEARCHED_ITEMS = 50
_MEMBER_NAMES = ("cityObjectMember", "featureMember", "featureMembers", "member")
_PATCHES_NAMES = ("trianglePatches", "patches")
#: What a feature's property holds, by its name. The other properties are attributes, lines and relations.
_PROPERTY_ROLES = {
    "instance": r"lod\dImplicitRepresentation",
    "geometry": r"lod\d(Solid|MultiSolid|MultiSurface|Surface|Geometry|FootPrint|RoofEdge)|tin",
    "surface": r"boundedBy|boundary|opening|filling|fillingSurface|(auxiliaryT|t)rafficArea",
    "object": r"\w+(Part|Installation|Room|Furniture|Construct\w+Element|Subdivision|Space)"
    r"|storey|buildingUnit|section|intersection|marking|hole|reliefComponent|groupMember",
    "unread": r"grid|reliefPoints|breaklines|ridgeOrValleyLines",
}
#: The semantic types of the outlines that make LoD 0.
_OUTLINE_TYPES = {"lod0FootPrint": "GroundSurface", "lod0RoofEdge": "RoofSurface"}


def is_citygml(file: Path) -> bool:
    """Whether a .gml or .xml file is a city model, rather than a layer of plain features."""
    with file.open("rb") as stream, suppress(SyntaxError):
        elements = itertools.islice(_parse(stream, events=["start"], recover=True), _SNIFFED_ELEMENTS)
        return any(re.search("opengis.net/citygml/|citygml.org/", element.tag) for _, element in elements)
    return False


def read_citygml(file: Path, lod: float | None = None, crs: object = None) -> Model:
    """Reads each city object at its finest level of detail, or at the finest that is not past `lod`.

    `crs` serves a file that names none.
    """
    lod = as_lod(lod)
    check_size(file.stat().st_size, MAX_FILE_SIZE, "split it into tiles")
    parser = _Parser(file)
    with reporting_damage("CityGML"), pausing_collection(), file.open("rb") as stream:
        parser.read(stream)
    city, placements = parser.city, parser.placements(lod)
    polygons, is_flat = parser.geometry.polygons()
    parser.appearance.apply(polygons)
    del parser
    lacks_heights = is_flat[placements.polygons] & (placements.instances == NONE)
    # PLATEAU writes heights of 0 in its files of roads and land use.
    is_all_flat = lacks_heights.all() or not (city.instances or polygons.vertices[:, 2].any())
    if is_all_flat:
        city.notes.append("it has no heights, so it lies on the ground")
    else:
        city.left_out["polygons with no heights"] += int(lacks_heights.sum())
        placements = placements.take(~lacks_heights)
    model = build_model(file, city, polygons, placements, crs)
    if is_all_flat:
        model.datum = "ground"
    return model


def _parse(stream: IO[bytes], **options: Any) -> Iterator[tuple[str, Element]]:
    """Streams XML in the encoding that it declares. No DTD or external entity is ever loaded."""
    from lxml import etree

    safe = {"resolve_entities": "internal", "load_dtd": False, "no_network": True}
    lean = {"remove_blank_text": True, "remove_comments": True, "remove_pis": True, "collect_ids": False}
    yield from etree.iterparse(stream, **safe, **lean, **options)


@functools.lru_cache(4096)
def _role_of(tag: str) -> str:
    """What a feature's property holds, or an empty string if that is of no use."""
    name = local_name(tag)
    if "opengis.net/gml" in tag:  # GML's own boundedBy holds an envelope.
        return ""
    return next((role for role, names in _PROPERTY_ROLES.items() if re.fullmatch(names, name)), "")


def _discard(element: Element) -> None:
    """Frees an element that has been read. The parser may still need it, so it goes with the next one."""
    element.clear(keep_tail=True)
    previous = element.getprevious()
    if previous is not None and previous.tag == element.tag and not len(previous):
        element.getparent().remove(previous)


class _Parser:
    """Gathers a file's city objects, and the geometries that each of their surfaces has at each level."""

    def __init__(self, file: Path) -> None:
        self.city = City()
        self.geometry = GmlGeometry()
        self.appearance = GmlAppearance(file, self.city, self.geometry)
        #: Rows of: first item, end item, surface, object, level of detail, instance.
        self._shapes = array("q")
        #: The names of the CRS on geometries, and on the envelopes of features and of the whole model.
        self._crs_names: dict[str, dict[str, None]] = {"geometry": {}, "feature": {}, "model": {}}

    def read(self, stream: IO[bytes]) -> None:
        """Reads each top-level feature, and frees it.

        A relief or an appearance can be most of a file, so their triangles and textures are read one by one.
        """
        names = *_MEMBER_NAMES, *SURFACE_DATA_NAMES, *_PATCHES_NAMES, "Triangle", "Envelope"
        first_triangle = NONE
        for _, element in _parse(stream, tag=[f"{{*}}{name}" for name in names]):
            name = local_name(element.tag)
            if name == "Triangle":
                first_triangle = self.geometry.item_count if first_triangle == NONE else first_triangle
                self.geometry.add_polygon(element)
                _discard(element)
            elif name in _PATCHES_NAMES:
                if first_triangle != NONE:
                    self._link_to_triangles(element, first_triangle)
                first_triangle = NONE
            elif name == "Envelope":
                is_outermost = len(list(element.iterancestors())) <= 2
                self._note_reference_system(element, "model" if is_outermost else "feature")
            elif name in SURFACE_DATA_NAMES:
                holder = element.getparent()
                self.appearance.read(element, holder.getparent().findtext("{*}theme") or "")
                _discard(holder)
            else:
                for feature in element:
                    self._read_object(feature, ())
                self.geometry.feature += 1
                _discard(element)
        self.city.crs_name = self._crs_name()

    def _link_to_triangles(self, patches: Element, first_triangle: int) -> None:
        """Replaces the triangles that have been read with a link to them."""
        reference = f"#triangles from {first_triangle}"
        self.geometry.name_range(key_of(reference), first_triangle)
        patches.append(patches.makeelement("MultiSurface"))
        patches[-1].append(patches.makeelement("surfaceMember", {HREF: reference}))

    def _note_reference_system(self, element: Element, scope: str) -> None:
        if name := element.get("srsName"):
            self._crs_names[scope][name] = None
        self.geometry.dimension = dimension_of(element) or self.geometry.dimension

    def _crs_name(self) -> str:
        """The CRS that is named nearest to the coordinates."""
        for names in self._crs_names.values():
            known = {geodesy.as_crs(crs): name for name in reversed(names) if (crs := crs_from_name(name))}
            if len(known) > 1:
                both = " and ".join(list(known.values())[:2])
                raise InputError(f"it mixes CRSs, such as {both}; export it in one")
            if known:
                return next(iter(known.values()))
        return next(itertools.chain(*self._crs_names.values()), "")

    def _read_object(self, feature: Element, parents: tuple[int, ...]) -> None:
        object_type = local_name(feature.tag)
        object_id = id_of(feature) or f"{object_type}-{len(self.city.objects) + 1}"
        owner = self.city.add_object(object_id, object_type, parents)
        self._read_properties(feature, owner, NONE if is_space(object_type) else self.city.add_surface(owner))

    def _read_surface(self, feature: Element, owner: int) -> None:
        surface_type, surface_id = local_name(feature.tag), id_of(feature)
        if surface_type in OPENING_TYPES and self.city.objects[owner].type not in OPENING_TYPES:
            owner = self.city.add_opening(owner, surface_type, surface_id)
        self._read_properties(feature, owner, self.city.add_surface(owner, surface_type, surface_id))

    def _read_properties(self, feature: Element, owner: int, surface: int) -> None:
        """Reads a feature's shapes as those of `surface`. If that is NONE, only links can show them."""
        for holder in feature[:]:
            role = _role_of(holder.tag)
            if role == "surface":
                for child in holder[:]:
                    self._read_surface(child, owner)
            elif role == "object":
                for child in holder[:]:
                    self._read_object(child, (owner,))
            elif role in ("geometry", "instance"):
                self._read_shape(holder, role, owner, surface)
            elif role == "unread":
                self.city.left_out["reliefs that are not triangles"] += 1

    def _read_shape(self, holder: Element, role: str, owner: int, surface: int) -> None:
        name, geometry = local_name(holder.tag), self.geometry
        start, instance = geometry.item_count, NONE
        if role == "instance":
            instance = self._read_instance(holder)
        else:
            for child in holder[:]:
                self._note_reference_system(child, "geometry")
            geometry.read(holder)
            if start < _SEARCHED_ITEMS:
                for element in holder.iterfind(".//*[@srsName]"):
                    self._note_reference_system(element, "geometry")
        if surface == NONE or geometry.item_count == start:
            return
        if name in _OUTLINE_TYPES:
            surface = self.city.add_surface(owner, _OUTLINE_TYPES[name])
        level = (holder.getparent().findtext("{*}lod") or "").strip() if name == "tin" else name[3]
        level = int(level[0]) if level[:1].isdecimal() else 1
        self._shapes.extend((start, geometry.item_count, surface, owner, level, instance))

    def _read_instance(self, holder: Element) -> int:
        """Reads an implicit geometry: a template, a matrix and a point. Returns the instance's index."""
        fields = children_by_name(holder[0]) if len(holder) else {}
        template = fields.get("relativeGMLGeometry", fields.get("relativeGeometry"))
        if template is None or "referencePoint" not in fields:
            self.city.left_out["implicit geometries whose shape is in another file"] += 1
            return NONE
        self.geometry.read(template)
        for point in fields["referencePoint"]:
            self._note_reference_system(point, "geometry")
        anchor = parse_numbers(positions_of(fields["referencePoint"])[0])
        text = fields["transformationMatrix"].text if "transformationMatrix" in fields else None
        matrix = np.eye(4).ravel() if text is None else parse_numbers(text)
        if len(matrix) != 16 or len(anchor) != 3:
            matrix, anchor = np.full(16, np.nan), np.zeros(3)
        self.city.instances.append((matrix.reshape(4, 4), anchor))
        return len(self.city.instances) - 1

    def placements(self, lod: float | None) -> Placements:
        """The polygons at the chosen levels of detail. One that several shapes link to is placed once."""
        city, shapes = self.city, as_table(self._shapes, 6)
        levels = defaultdict(set)
        for pair in np.unique(shapes[:, 3] * 10 + shapes[:, 4]).tolist():
            levels[pair // 10].add(pair % 10)
        chosen = np.full(len(city.objects), np.nan)
        choices = choose_levels(city, levels, lod)
        chosen[list(choices)] = list(choices.values())
        starts, ends, surfaces, _, _, instances = shapes[chosen[shapes[:, 3]] == shapes[:, 4]].T
        members = self.geometry.members(starts, ends)
        city.left_out["links to geometry that is not in the file"] += members.broken_count
        placements = Placements(
            members.polygons, surfaces[members.ranges], instances[members.ranges], members.is_reversed
        )
        # A polygon goes to the surface that says most about it: a window, then a wall, then a plain solid.
        ranks = np.array([(not each.type) - (each.type in OPENING_TYPES) for each in city.surfaces], int)
        order = np.argsort(ranks[placements.surfaces], kind="stable")
        keys = placements.instances * self.geometry.item_count + placements.polygons
        return placements.take(order[np.unique(keys[order], return_index=True)[1]])
