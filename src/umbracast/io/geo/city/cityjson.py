"""Reads CityJSON 1.0 to 2.0, and CityJSONSeq."""

import json
import math
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from umbracast.core.arrays import Floats, Integers
from umbracast.errors import InputError
from umbracast.io.files import check_size, reporting_damage
from umbracast.io.geo.city.appearance import is_visual, surface_material
from umbracast.io.geo.city.categories import LAND_CATEGORIES, OPENING_TYPES
from umbracast.io.geo.city.city import NONE, City, Placements, Polygons, SurfaceTexture
from umbracast.io.geo.city.json_values import MALFORMED, Json, as_dict, as_list, as_numbers, as_rows, flatten
from umbracast.io.geo.city.lod import as_lod, choose_levels
from umbracast.io.geo.city.meshing.builder import build_model
from umbracast.io.geo.city.parsing import pausing_collection
from umbracast.scene.meshes.mesh import Mesh, check_triangle_count
from umbracast.scene.meshes.model import Model

MAX_FILE_SIZE = 2 * 10**9
#: For each type of geometry that has surfaces, how many lists deep its lists of surfaces are nested.
_NESTING_DEPTHS = {"MultiSurface": 0, "CompositeSurface": 0, "Solid": 1, "MultiSolid": 2, "CompositeSolid": 2}


def read_cityjson(file: Path, lod: float | None = None, crs: object = None) -> Model:
    """Reads each city object at its finest level of detail, or at the finest that is not past `lod`.

    `crs` serves a file that names none.
    """
    lod = as_lod(lod)
    check_size(file.stat().st_size, MAX_FILE_SIZE, "split it into tiles")
    with reporting_damage("CityJSON"), pausing_collection():
        city, polygons, placements = _parse(file, lod)
    return build_model(file, city, polygons, placements, crs)


def has_land(meshes: list[Mesh]) -> bool:
    """Whether any of the meshes is a city model's own land, such as its roads or its relief."""
    return any(mesh.objects is not None and mesh.name in LAND_CATEGORIES for mesh in meshes)


def _parse(file: Path, lod: float | None) -> tuple[City, Polygons, Placements]:
    header, *features = _parse_json_sequence(file.read_text("utf-8-sig"))
    if header.get("type") != "CityJSON":
        raise InputError("it must start with an object whose type is CityJSON")
    parser = _Parser(header)
    for document in header, *features:
        parser.add(document)
    return parser.city, *parser.finish(lod)


def _parse_json_sequence(text: str) -> list[Json]:
    """Parses all the JSON objects in the text: one for CityJSON, and one a line for CityJSONSeq."""
    decoder = json.JSONDecoder()
    documents = []
    position = 0
    while (position := text.find("{", position)) >= 0:
        document, position = decoder.raw_decode(text, position)
        documents.append(document)
    return documents


class _Span(NamedTuple):
    """Where one document's own list lies among those of all the documents."""

    start: int
    size: int


def _global_indices(values: Sequence[Any], spans: Integers) -> Integers:
    """Converts indices into documents' own lists, whose `spans` are (N, 2). Bad ones become NONE."""
    numbers = as_numbers(values)
    is_valid = (numbers >= 0) & (numbers < spans[:, 1]) & (numbers == np.floor(numbers))
    return np.where(is_valid, numbers + spans[:, 0], NONE).astype(int)


class _Document(NamedTuple):
    """The lists that a geometry's indices refer to."""

    vertices: _Span
    uv: _Span
    materials: _Span
    textures: _Span


class _Parser:
    """Gathers a CityJSON document, and any CityJSONFeature documents after it."""

    def __init__(self, header: Json) -> None:
        self.city = City(crs_name=str(as_dict(header.get("metadata")).get("referenceSystem") or ""))
        self._transform = header.get("transform", {"scale": 1, "translate": 0})
        self._appearance = as_dict(header.get("appearance"))
        self._vertices: list[Floats] = []
        self._uv: list[Floats] = []
        self._vertex_count = self._uv_count = 0
        self._documents: list[_Document] = []
        templates = as_dict(header.get("geometry-templates"))
        self._templates = as_list(templates.get("templates"))
        self._add_lists(as_rows(templates.get("vertices-templates"), 3), self._appearance)
        #: For each object, its document, and its geometries by their level of detail.
        self._geometries: dict[int, dict[float, list[Json]]] = {}
        self._object_documents: dict[int, int] = {}

        #: For each polygon: its rings, its document, and the indices of its material and its texture.
        self._polygons: list[list[list[Any]]] = []
        self._polygon_documents: list[int] = []
        self._materials: list[Any] = []
        self._textures: list[Any] = []
        #: The polygons of each template that has been read.
        self._template_polygons: dict[int, range] = {}
        #: The columns of the placements.
        self._placed: tuple[list[int], list[int], list[int]] = [], [], []

    def add(self, document: Json) -> None:
        with np.errstate(over="ignore", invalid="ignore"):
            vertices = as_rows(document["vertices"], 3) * self._transform["scale"]
            vertices += self._transform["translate"]
        appearance = as_dict(document.get("appearance"))
        self._add_lists(vertices, {} if appearance is self._appearance else appearance)
        city_objects = document["CityObjects"]
        indices = {object_id: len(self.city.objects) + index for index, object_id in enumerate(city_objects)}
        parents: dict[object, dict[int, None]] = defaultdict(dict)
        for object_id, city_object in city_objects.items():
            # Either side may state the relation.
            with suppress(*MALFORMED):
                for parent_id in city_object.get("parents") or ():
                    parents[object_id][indices[parent_id]] = None
            with suppress(*MALFORMED):
                for child_id in city_object.get("children") or ():
                    parents[child_id][indices[object_id]] = None
        for object_id, city_object in city_objects.items():
            city_object = as_dict(city_object)
            index = self.city.add_object(
                object_id, str(city_object.get("type", "")), tuple(parents.get(object_id, ()))
            )
            if by_lod := self._geometries_by_lod(city_object):
                self._geometries[index], self._object_documents[index] = by_lod, len(self._documents) - 1

    def _add_lists(self, vertices: Floats, appearance: Json) -> None:
        """Adds a document's vertices and appearances. Where it has none of its own, it uses the header's."""
        city = self.city
        uv = as_rows(appearance.get("vertices-texture"), 2)
        materials = [as_dict(each) for each in as_list(appearance.get("materials"))]
        textures = [as_dict(each) for each in as_list(appearance.get("textures"))]
        spans = [
            _Span(self._uv_count, len(uv)),
            _Span(len(city.materials), len(materials)),
            _Span(len(city.textures), len(textures)),
        ]
        if self._documents:
            spans = [
                own if own.size else shared for own, shared in zip(spans, self._documents[0][1:], strict=True)
            ]
        self._documents.append(_Document(_Span(self._vertex_count, len(vertices)), *spans))
        self._vertices.append(vertices)
        self._uv.append(uv)
        self._vertex_count += len(vertices)
        self._uv_count += len(uv)
        for each in materials:
            city.materials.append(
                surface_material(each.get("name"), each.get("diffuseColor"), each.get("transparency"))
            )
        city.textures += [
            SurfaceTexture(str(each.get("image")), str(each.get("wrapMode"))) for each in textures
        ]

    def _geometries_by_lod(self, city_object: Json) -> dict[float, list[Json]]:
        """Groups an object's geometries by their level of detail, leaving out points and lines."""
        by_lod = defaultdict(list)
        for geometry in as_list(city_object.get("geometry")):
            try:
                shape = self._templates[geometry["template"]] if "template" in geometry else geometry
                if shape["type"] not in ("MultiPoint", "MultiLineString") and shape["boundaries"]:
                    by_lod[_level_of(shape)].append(geometry)
            except MALFORMED:
                self.city.left_out["malformed geometries"] += 1
        return by_lod

    def finish(self, lod: float | None) -> tuple[Polygons, Placements]:
        """Reads the geometries at the chosen levels of detail."""
        for index, level in choose_levels(self.city, self._geometries, lod).items():
            for geometry in self._geometries[index][level]:
                try:
                    self._place(geometry, index)
                except MALFORMED:
                    self.city.left_out["malformed geometries"] += 1
                check_triangle_count(len(self._placed[0]))
        polygons, surfaces, instances = (np.array(column, int) for column in self._placed)
        return self._polygon_arrays(), Placements(
            polygons, surfaces, instances, np.zeros(len(polygons), bool)
        )

    def _place(self, geometry: Json, owner: int) -> None:
        document, instance = self._object_documents[owner], NONE
        if "template" in geometry:
            matrix = as_numbers(geometry["transformationMatrix"]).reshape(4, 4)
            anchor = self._vertices[document][geometry["boundaries"][0]].reshape(3)
            instance, template = len(self.city.instances), geometry["template"]
            self.city.instances.append((matrix, anchor))
            geometry = self._templates[template]
            if template not in self._template_polygons:
                self._template_polygons[template] = self._add_polygons(geometry, 0)
            polygons = self._template_polygons[template]
        else:
            polygons = self._add_polygons(geometry, document)
        columns = polygons, self._add_surfaces(geometry, owner, len(polygons)), [instance] * len(polygons)
        for column, values in zip(self._placed, columns, strict=True):
            column.extend(values)

    def _add_polygons(self, geometry: Json, document: int) -> range:
        polygons = list(geometry["boundaries"])
        for _ in range(_NESTING_DEPTHS[geometry["type"]]):
            polygons = list(chain.from_iterable(polygons))
        self._materials += self._appearances(geometry, "material", len(polygons))
        self._textures += self._appearances(geometry, "texture", len(polygons))
        self._polygons += polygons
        self._polygon_documents += [document] * len(polygons)
        return range(len(self._polygons) - len(polygons), len(self._polygons))

    def _appearances(self, geometry: Json, kind: str, count: int) -> list[Any]:
        """Each polygon's "material" or "texture", in the default theme, or else the first visual one."""
        if kind in geometry:
            with suppress(*MALFORMED):
                default = self._appearance.get(f"default-theme-{kind}")
                theme = geometry[kind][
                    max(geometry[kind], key=lambda name: (name == default, is_visual(name)))
                ]
                if "value" in theme:
                    return [theme["value"]] * count
                return flatten(geometry["boundaries"], theme["values"], _NESTING_DEPTHS[geometry["type"]])
        return [None] * count

    def _add_surfaces(self, geometry: Json, owner: int, count: int) -> list[int]:
        """Adds a geometry's semantic surfaces, and returns the one that each polygon belongs to."""
        city = self.city
        plain = city.add_surface(owner)
        if not (semantics := as_dict(geometry.get("semantics"))):
            return [plain] * count
        surfaces = {}
        for index, surface in enumerate(map(as_dict, as_list(semantics.get("surfaces")))):
            surface_type, surface_id = str(surface.get("type") or ""), str(surface.get("id") or "")
            is_opening = surface_type in OPENING_TYPES
            holder = city.add_opening(owner, surface_type, surface_id) if is_opening else owner
            surfaces[index] = city.add_surface(holder, surface_type, surface_id)
        values = flatten(geometry["boundaries"], semantics.get("values"), _NESTING_DEPTHS[geometry["type"]])
        return [surfaces.get(value, plain) if type(value) is int else plain for value in values]

    def _polygon_arrays(self) -> Polygons:
        # What is malformed gets a corner of None, which selects the last vertex, and that is NaN.
        polygons = [each if type(each) is list and each else [[]] for each in self._polygons]
        rings = [ring if type(ring) is list else [None] for ring in chain.from_iterable(polygons)]
        ring_counts, ring_sizes = (np.fromiter(map(len, each), int, len(each)) for each in (polygons, rings))
        spans = np.array(self._documents, int)[self._polygon_documents]
        vertex_spans = spans[:, 0].repeat(ring_counts, 0).repeat(ring_sizes, 0)
        corners = _global_indices(list(chain.from_iterable(rings)), vertex_spans)
        vertices = np.concatenate([*self._vertices, np.full((1, 3), np.nan)])
        materials = textures = np.full(len(polygons), NONE)
        if self.city.materials:
            materials = _global_indices(self._materials, spans[:, 2])
        uv = None
        if self.city.textures:
            images, points = (
                zip(*map(_texture_of, polygons, self._textures), strict=True) if polygons else ((), ())
            )
            textures = _global_indices(images, spans[:, 3])
            uv_spans = spans[:, 1].repeat(ring_counts, 0).repeat(ring_sizes, 0)
            indices = _global_indices(list(chain.from_iterable(points)), uv_spans)
            uv = np.concatenate([*self._uv, np.full((1, 2), np.nan)])[indices] * (1, -1) + (0, 1)
        return Polygons(vertices, corners % len(vertices), ring_sizes, ring_counts, materials, textures, uv)


def _level_of(geometry: Json) -> float:
    """A geometry's level of detail. One that is missing or is not a number counts as 1."""
    with suppress(*MALFORMED):
        if math.isfinite(level := float(geometry["lod"])):
            return level
    return 1


def _texture_of(rings: list[Any], values: Any) -> tuple[Any, list[Any]]:
    """A polygon's texture, and a texture vertex for each corner. Each ring lists the one, then the others."""
    sizes = [len(ring) if type(ring) is list else 1 for ring in rings]
    if values:
        with suppress(*MALFORMED):
            points = [each for size, ring in zip(sizes, values, strict=True) for each in ring[1 : size + 1]]
            if len(points) == sum(sizes):
                return values[0][0], points
    return None, [None] * sum(sizes)
