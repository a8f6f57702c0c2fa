"""Reads CityJSON 1.0 to 2.0, and CityJSONSeq, as one mesh for each kind of surface."""

import functools
import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from umbracast.core import validate, vecmath
from umbracast.core.arrays import Floats, Integers
from umbracast.errors import InputError, about
from umbracast.geo import geodesy
from umbracast.io.files import reporting_damage
from umbracast.io.models.triangulation import triangulate, triangulate_rings
from umbracast.scene.meshes.material import Material
from umbracast.scene.meshes.mesh import Mesh, NamedParts, check_triangle_count
from umbracast.scene.meshes.model import Model

Json = dict[str, Any]

#: For each type of geometry that has surfaces, how many lists deep its lists of surfaces are nested.
_NESTING_DEPTHS = {"MultiSurface": 0, "CompositeSurface": 0, "Solid": 1, "MultiSolid": 2, "CompositeSolid": 2}
#: The colour of each category. A surface belongs to the first category whose name starts its semantic type,
#: or failing that its city object's type. The last category is for everything else.
_CATEGORY_COLORS = {
    "Roof": "#c8705a",
    "Wall": "#ece6dc",
    "Ground": "#8d8a85",
    "Window": "#8fb8d6",
    "Door": "#8a6a4f",
    "Water": "#7fb2d9",
    "Plant": "#9dc183",
    "SolitaryVegetation": "#6fa565",
    "AuxiliaryTraffic": "#b5c29c",
    "Traffic": "#a3a5a9",
    "Road": "#a3a5a9",
    "Railway": "#8f8a88",
    "TransportSquare": "#b4b2ae",
    "LandUse": "#d5d0b4",
    "TINRelief": "#b9bf98",
    "Bridge": "#b9b2a8",
    "Building": "#ece6dc",
    "": "#c9c7c3",
}
_CATEGORIES = list(_CATEGORY_COLORS)
#: In CityJSON a GroundSurface is a building's underside, not the land.
_BUILDING_CATEGORIES = ("Roof", "Wall", "Ground", "Window", "Door", "Building")
_LAND_CATEGORIES = ("Road", "Traffic", "LandUse", "TINRelief")
#: Whether each category is ground. Water, plant cover and bridges may or may not be, so their shape decides.
_IS_GROUND = dict.fromkeys((*_LAND_CATEGORIES, "AuxiliaryTraffic", "Railway", "TransportSquare"), True) | {
    "SolitaryVegetation": False
}


class _Triangles(NamedTuple):
    #: (N, 3) indices of vertices.
    faces: Integers
    #: (N,) indices into `_CATEGORIES`.
    categories: Integers
    #: (N,) indices of city objects.
    objects: Integers


def read_cityjson(file: Path, lod: float | None = None, crs: object = None) -> Model:
    """Reads each city object at its finest level of detail, or at the finest that is not past `lod`.

    `crs` serves a file that names none. Materials and textures are not read.
    """
    with about("lod"):
        lod = validate.optional(validate.number(0))(lod)
    with reporting_damage("CityJSON"):
        header, *features = _parse_json_sequence(file.read_text("utf-8-sig"))
        if header.get("type") != "CityJSON":
            raise InputError("it must start with an object whose type is CityJSON")
        crs = header.get("metadata", {}).get("referenceSystem") or crs
        builder = _CityBuilder(header, lod)
        for document in header, *features:
            builder.add(document)
        vertices, triangles = builder.triangulate()
    if lod is not None and builder.lods and not any(_is_within_lod(level, lod) for level in builder.lods):
        available = ", ".join(f"{level:g}" for level in sorted(builder.lods))
        raise InputError(f"no level of detail up to {lod:g}, only {available}")
    if geodesy.is_geographic(geodesy.as_crs(crs)) and np.abs(vertices[:, 1]).max(initial=0) > 90:
        # The file has latitude first, as its CRS does. Swapping two axes also reverses the winding.
        vertices = vertices[:, [1, 0, 2]]
        triangles = triangles._replace(faces=triangles.faces[:, ::-1])
    if crs:
        vertices[:, 2] *= geodesy.height_unit(crs)
    meshes = _meshes_by_category(vertices, triangles, builder.object_names)
    return Model(meshes, crs=crs, datum=geodesy.vertical_datum(crs) if crs else "sea")


def has_land(meshes: list[Mesh]) -> bool:
    """Whether any of the meshes is a city model's own land, such as its roads or its relief."""
    return any(mesh.objects is not None and mesh.name in _LAND_CATEGORIES for mesh in meshes)


def _parse_json_sequence(text: str) -> list[Json]:
    """Parses all the JSON objects in the text: one for CityJSON, and one a line for CityJSONSeq."""
    decoder = json.JSONDecoder()
    documents = []
    position = 0
    while (position := text.find("{", position)) >= 0:
        document, position = decoder.raw_decode(text, position)
        documents.append(document)
    return documents


def _meshes_by_category(
    vertices: Floats, triangles: _Triangles, object_names: list[tuple[str, ...]]
) -> list[Mesh]:
    """Makes one mesh for each category, named after it, with only the vertices that it uses."""
    ids = np.array([names[0] for names in object_names], str)
    ids = validate.read_only(ids, ids.dtype)  # The meshes share a read-only array instead of copying it.
    meshes = []
    for category in np.unique(triangles.categories):
        name = _CATEGORIES[category]
        selected = triangles.categories == category
        used, faces = np.unique(triangles.faces[selected], return_inverse=True)
        mesh = Mesh(
            vertices[used],
            faces.reshape(-1, 3),
            material=Material(_CATEGORY_COLORS[name], specular=0),
            objects=triangles.objects[selected],
            ids=ids,
            buildings=name in _BUILDING_CATEGORIES,
            is_ground=_IS_GROUND.get(name),
            name=name,
        )
        mesh.parts = NamedParts(object_names, triangles.objects[selected][None])
        meshes.append(mesh)
    return meshes


def _is_within_lod(level: float, lod: float) -> bool:
    """Whether a level of detail is not past `lod`. A whole `lod` includes its refinements: 2 allows 2.2."""
    return level <= lod or int(level) == lod


@functools.cache
def _category_of(*type_names: str) -> int:
    """The index of the category of the first of these types that has one, or else of the last category."""
    for type_name in type_names:
        for index, prefix in enumerate(_CATEGORIES[:-1]):
            if type_name.startswith(prefix):
                return index
    return len(_CATEGORIES) - 1


def _flatten_surfaces(
    boundaries: list[Any], semantic_values: list[Any] | None, depth: int
) -> Iterator[tuple[Any, int | None]]:
    """Yields each surface's rings and the index of its semantics, from lists that are nested alike."""
    for part, value in zip(boundaries, semantic_values or [None] * len(boundaries), strict=True):
        if depth:
            yield from _flatten_surfaces(part, value, depth - 1)
        else:
            yield part, value


class _Surfaces:
    """Collects planar polygons, so that they can all be triangulated at once."""

    def __init__(self) -> None:
        #: Each polygon's exterior ring and holes, as indices of vertices.
        self._polygons: list[list[list[int]]] = []
        #: Each polygon's category, city object and vertex offset.
        self._labels: list[tuple[int, int, int]] = []

    def add(self, geometry: Json, object_type: str, object_index: int, vertex_offset: int) -> None:
        """Adds a geometry's surfaces. `vertex_offset` is the number of vertices in earlier documents."""
        semantics = geometry.get("semantics") or {}
        categories = [_category_of(each["type"], object_type) for each in semantics.get("surfaces") or ()]
        default_category = _category_of(object_type)
        depth = _NESTING_DEPTHS[geometry["type"]]
        for rings, semantic_index in _flatten_surfaces(
            geometry["boundaries"], semantics.get("values"), depth
        ):
            if rings and len(rings[0]) >= 3:
                category = default_category if semantic_index is None else categories[semantic_index]
                self._polygons.append(rings)
                self._labels.append((category, object_index, vertex_offset))

    def triangulate(self, vertices: Floats) -> _Triangles:
        """Triangulates the polygons without holes in one batch, and then the others one by one."""
        categories, objects, vertex_offsets = np.array(self._labels, int).reshape(-1, 3).T
        faces = [np.empty((0, 3), int)]
        polygon_indices = [np.empty(0, int)]
        simple = np.flatnonzero([len(rings) == 1 for rings in self._polygons])
        if len(simple):
            sizes = np.array([len(self._polygons[index][0]) for index in simple])
            corners = np.array([corner for index in simple for corner in self._polygons[index][0]])
            corners += vertex_offsets[simple].repeat(sizes)
            triangles, sources = triangulate(vertices, corners, sizes)
            faces.append(corners[triangles])
            polygon_indices.append(simple[sources])
        for index, rings in enumerate(self._polygons):
            if len(rings) > 1:
                corners = np.concatenate(rings).astype(int) + vertex_offsets[index]
                triangles = triangulate_rings(vertices[corners], [len(ring) for ring in rings])
                faces.append(corners[triangles])
                polygon_indices.append(np.full(len(triangles), index))
        polygon_of_face = np.concatenate(polygon_indices)
        return _Triangles(np.concatenate(faces), categories[polygon_of_face], objects[polygon_of_face])


class _CityBuilder:
    """Gathers the geometry of a CityJSON document, and of any CityJSONFeature documents after it."""

    def __init__(self, header: Json, lod: float | None) -> None:
        self._lod = lod
        self._transform = header.get("transform", {"scale": 1, "translate": 0})
        self._templates: Json = header.get("geometry-templates") or {}
        self._vertices: list[Floats] = []
        self._vertex_count = 0
        self._surfaces = _Surfaces()
        #: For each template and type of city object, each instance's matrix and its object's index.
        self._instances: dict[tuple[int, str], list[tuple[Floats, int]]] = defaultdict(list)
        #: For each city object: its id and its parents' ids, and then their types.
        self.object_names: list[tuple[str, ...]] = []
        #: All the levels of detail that occur in the file.
        self.lods: set[float] = set()

    def add(self, document: Json) -> None:
        quantized = np.array(document["vertices"], float).reshape(-1, 3)
        vertices = quantized * self._transform["scale"] + self._transform["translate"]
        city_objects = document["CityObjects"]
        for object_id, city_object in city_objects.items():
            object_index = len(self.object_names)
            for geometry in self._select_geometries(city_object, city_objects):
                if geometry["type"] == "GeometryInstance":
                    matrix = np.array(geometry["transformationMatrix"], float).reshape(4, 4)
                    matrix[:3, 3] += vertices[geometry["boundaries"][0]]
                    self._instances[geometry["template"], city_object["type"]].append((matrix, object_index))
                else:
                    self._surfaces.add(geometry, city_object["type"], object_index, self._vertex_count)
            family = [object_id, *(city_object.get("parents") or ())]
            types = (city_objects.get(member, {}).get("type", "") for member in family)
            self.object_names.append((*map(str, family), *filter(None, types)))
        self._vertices.append(vertices)
        self._vertex_count += len(vertices)

    def _geometries_by_lod(self, city_object: Json) -> dict[float, list[Json]]:
        """Groups an object's geometries by their level of detail, leaving out points and lines."""
        by_lod = defaultdict(list)
        for geometry in city_object.get("geometry") or ():
            shape = self._templates["templates"][geometry["template"]] if "template" in geometry else geometry
            if shape["type"] in _NESTING_DEPTHS:
                by_lod[float(shape.get("lod", 0))].append(geometry)
        return by_lod

    def _select_geometries(self, city_object: Json, city_objects: Json) -> list[Json]:
        """Returns an object's geometries at the finest level that is allowed, or else at its coarsest.

        A building may hold only its flat footprint (LoD 0), while its children hold the solids. Those
        describe the same thing, so only the kind that was asked for is kept.
        """
        lod = self._lod
        by_lod = self._geometries_by_lod(city_object)
        self.lods |= by_lod.keys()
        if not by_lod:
            return []
        allowed = [level for level in by_lod if lod is None or _is_within_lod(level, lod)]
        chosen = max(allowed, default=min(by_lod))
        wants_footprints = lod is not None and lod < 1
        if (chosen < 1) != wants_footprints:
            for relative_id in city_object.get("parents" if wants_footprints else "children") or ():
                levels = self._geometries_by_lod(city_objects.get(relative_id, {}))
                if any((level < 1) == wants_footprints for level in levels):
                    return []
        return by_lod[chosen]

    def triangulate(self) -> tuple[Floats, _Triangles]:
        """Returns all the vertices (N, 3) and triangles, with a copy of its template for each instance."""
        vertices = [np.concatenate(self._vertices)]
        parts = [self._surfaces.triangulate(vertices[0])]
        vertex_count = self._vertex_count
        template_vertices = np.array(self._templates.get("vertices-templates", ()), float)
        instanced_triangles = 0
        for (template_index, object_type), instances in self._instances.items():
            surfaces = _Surfaces()
            surfaces.add(self._templates["templates"][template_index], object_type, 0, 0)
            template = surfaces.triangulate(template_vertices)
            instanced_triangles += len(template.faces) * len(instances)
            check_triangle_count(instanced_triangles)
            used, faces = np.unique(template.faces, return_inverse=True)
            for matrix, object_index in instances:
                vertices.append(vecmath.transform_points(matrix, template_vertices[used]))
                objects = np.full(len(template.faces), object_index)
                parts.append(_Triangles(faces.reshape(-1, 3) + vertex_count, template.categories, objects))
                vertex_count += len(used)
        faces, categories, objects = map(np.concatenate, zip(*parts, strict=True))
        if faces.dtype.kind != "i":
            raise InputError("a surface names a vertex by something other than a whole number")
        if faces.size and not 0 <= faces.min() <= faces.max() < vertex_count:
            raise InputError(f"a surface names vertex {faces.max()}, and there are {vertex_count}")
        return np.concatenate(vertices), _Triangles(faces, categories, objects)
