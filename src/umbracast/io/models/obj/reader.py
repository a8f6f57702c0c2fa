"""Reads a Wavefront OBJ file and its MTL libraries as one mesh for each material."""

import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np

from umbracast.core import validate
from umbracast.core.arrays import Floats, Integers
from umbracast.errors import InputError, warn
from umbracast.io.files import companion_file, spellings
from umbracast.io.models.attributes import smooth_normals, unit_colors
from umbracast.io.models.obj import wavefront
from umbracast.io.models.obj.mtl import MaterialLibrary
from umbracast.io.models.obj.mtl_textures import UvMapping
from umbracast.io.models.obj.parser import ABSENT, ObjData, parse_obj
from umbracast.io.models.triangulation import triangulate
from umbracast.scene.meshes.material import Material
from umbracast.scene.meshes.mesh import Identity, Mesh, NamedParts, first_real_name

#: The material, or the smoothing group, of a face that has none.
_NONE = -1
_BETWEEN_LIBRARIES = re.compile(rb"""(?:(?<=\.mtl)|(?<=\.mtl"))\s+""", re.IGNORECASE)


def read_obj(file: Path) -> list[Mesh]:
    """The file's meshes, in its own axes and units. Points and lines are ignored."""
    data = parse_obj(wavefront.read_text(file))
    for omission in data.omissions:
        warn(f"{file}: {omission}")
    library_files = _find_libraries(file, data)
    library = MaterialLibrary(file, library_files)

    names = dict.fromkeys(name for _, name in data.material_changes)
    material_indices = {name: index for name in names if (index := library.find(name)) is not None}
    undefined = {wavefront.decode(name) for name in names if name not in material_indices} - {""}
    # If no library could be found, that has had its warning already.
    if undefined and (library_files or not data.libraries):
        listed = ", ".join(sorted(undefined))
        warn(f"{file}: no MTL file defines the materials {listed}, so they are drawn grey")

    if not len(data.face_sizes):
        return []
    data.positions = validate.floats(None, 3)(data.positions)
    face_materials = _per_face(data, data.material_changes, material_indices)
    return _build_meshes(data, library, face_materials, _face_parts(data))


def _find_libraries(file: Path, data: ObjData) -> list[Path]:
    """The MTL files that the `mtllib` statements name, with a warning for each that is missing.

    If there is none, one with the model's own name will do, since the two are often renamed together.
    """
    found, missing = [], []
    for names in dict.fromkeys(map(wavefront.file_name, data.libraries)):
        # The specification separates names with spaces, but exporters also write names that contain them.
        for name in filter(None, _BETWEEN_LIBRARIES.split(names)):
            try:
                found.append(companion_file(file, name))
            except InputError as error:
                missing.append(error)
    if data.material_changes and not found:
        with suppress(InputError):
            return [companion_file(file, f"{file.stem}.mtl")]
    for cause in missing:
        warn(f"{file}: its materials are drawn grey: {cause}")
    return found


def _per_face(data: ObjData, changes: list[tuple[int, bytes]], numbers: dict[bytes, int]) -> Integers:
    """For each face, the number of the latest statement's argument, or _NONE if it has no number."""
    run_starts = [0, *(first_face for first_face, _ in changes)]
    run_numbers = [_NONE, *(numbers.get(argument, _NONE) for _, argument in changes)]
    return np.repeat(np.array(run_numbers, np.int32), np.diff(run_starts, append=len(data.face_sizes)))


def _face_parts(data: ObjData) -> NamedParts:
    """Each face's object, group and `usemtl` name, which counts even if no library defines it."""
    changes = data.object_changes, data.group_changes, data.material_changes
    starts = np.unique([0, *(first_face for each in changes for first_face, _ in each)])
    columns = []
    for each in changes:
        texts = [b"", *(name for _, name in each)]
        latest = np.searchsorted([first_face for first_face, _ in each], starts, "right")
        columns.append([texts[index] for index in latest.tolist()])
    numbers: dict[tuple[bytes, ...], int] = {}
    runs = [numbers.setdefault(statements, len(numbers)) for statements in zip(*columns, strict=True)]
    names, identities = [], []
    # A file's only object is the whole model, and then its groups are what tell things apart.
    has_many_objects = len(set(columns[0])) > 1
    for statements in numbers:
        object_name, group, material = (" ".join(wavefront.decode(each).split()) for each in statements)
        # A `g` statement may list several groups, or give one name that has spaces in it.
        own_names = [object_name, group, *group.split(), material]
        # A name in a code page is matched by whatever text has the same bytes.
        for statement in statements:
            if not statement.isascii() and "\\x" in wavefront.decode(statement):
                own_names += spellings(b" ".join(statement.split()))
        names.append(tuple(filter(None, own_names)))
        own_id = first_real_name((object_name, group) if has_many_objects else (group, object_name))
        identities.append(Identity(own_id, surface_id="" if group == own_id else first_real_name([group])))
    indices = np.repeat(np.array(runs, np.int32), np.diff(starts, append=len(data.face_sizes)))
    return NamedParts(names, indices[None], identities)


def _build_meshes(
    data: ObjData, library: MaterialLibrary, face_materials: Integers, parts: NamedParts
) -> list[Mesh]:
    """Triangulates the faces, and makes one mesh of those that share each material."""
    triangles, source_faces = triangulate(data.positions, data.position_indices, data.face_sizes)
    if not len(triangles):
        return []
    _smooth(data, triangles, source_faces)
    colors = None if data.colors is None else unit_colors(data.colors)

    meshes = []
    triangle_materials = face_materials[source_faces]
    order = np.argsort(triangle_materials, kind="stable")
    for group in np.split(order, np.flatnonzero(np.diff(triangle_materials[order])) + 1):
        corners = triangles.take(group, 0).ravel()
        unique, faces = _weld_corners(
            data.position_indices[corners], data.normal_indices[corners], data.uv_indices[corners]
        )
        corners = corners[unique]
        vertices = data.position_indices[corners]
        uv_indices = data.uv_indices[corners]
        if (index := triangle_materials[group[0]]) == _NONE:
            material, mapping = Material() if colors is None else Material(1), UvMapping()
        else:
            material, mapping = library.material(index, has_uv=uv_indices.max() != ABSENT)
        own_parts = parts._replace(indices=parts.indices.take(source_faces[group], 1))
        mesh = Mesh(
            data.positions.take(vertices, 0),
            faces.reshape(-1, 3),
            material=material,
            normals=_gather(data.normals, data.normal_indices[corners]),
            uv=_gather(data.uv, uv_indices, mapping.apply),
            colors=None if colors is None else colors.take(vertices, 0),
            name=own_parts.common_name(),
        )
        mesh.parts = own_parts
        meshes.append(mesh)
    return meshes


def _smooth(data: ObjData, triangles: Integers, source_faces: Integers) -> None:
    """Gives a normal to each corner that has none and is in a smoothing group."""
    if not data.smoothing_changes or data.normal_indices.min() != ABSENT:
        return
    words = {text: wavefront.strip_comments(text).strip().lower() for _, text in data.smoothing_changes}
    numbers = {word: number for number, word in enumerate(sorted({*words.values()} - {b"", b"0", b"off"}))}
    by_text = {text: numbers[word] for text, word in words.items() if word in numbers}
    groups = _per_face(data, data.smoothing_changes, by_text)[source_faces]
    if not len(corners := triangles[groups != _NONE]):
        return
    vertices = data.position_indices[corners]
    keys = groups[groups != _NONE, None].astype(np.int64) * len(data.positions) + vertices
    _, shared = _label(keys.ravel())
    smoothed = np.full(len(data.normal_indices), ABSENT)
    smoothed[corners.ravel()] = len(data.normals) + shared
    data.normal_indices = np.where(data.normal_indices == ABSENT, smoothed, data.normal_indices)
    normals = smooth_normals(data.positions, vertices, shared.reshape(-1, 3))
    data.normals = np.concatenate([data.normals, normals])


def _weld_corners(position_indices: Integers, *attribute_indices: Integers) -> tuple[Integers, Integers]:
    """Merges the corners whose indices all agree, since a mesh has one index for all of a vertex's data.

    Returns one corner for each merged vertex, and the merged vertex of each corner.
    """
    unique, vertex_of_corner = _label(position_indices)
    for indices in attribute_indices:
        if indices.max() != ABSENT and (indices[unique][vertex_of_corner] != indices).any():
            unique, vertex_of_corner = _label(vertex_of_corner * (int(indices.max()) + 2) + indices + 1)
    return unique, vertex_of_corner


def _label(keys: Integers) -> tuple[Integers, Integers]:
    """Numbers the distinct keys in rising order. Returns one place of each, and the number at each place."""
    keys = keys - keys.min()
    if keys.max() < 4 * len(keys):  # Keys this dense are quicker to look up in a table than to sort.
        used = np.zeros(keys.max() + 1, bool)
        used[keys] = True
        labels = (np.cumsum(used, dtype=np.int64) - 1)[keys]
    else:
        labels = np.unique(keys, return_inverse=True)[1]
    places = np.empty(labels.max() + 1, int)
    places[labels] = np.arange(len(labels))
    return places, labels


def _gather(
    table: Floats, indices: Integers, convert: Callable[[Floats], Floats] = np.asarray
) -> Floats | None:
    """Rows of `table`, with zeros for ABSENT indices, or None if all are. A zero normal is shaded flat."""
    if indices.max() == ABSENT:
        return None
    rows = convert(table.take(indices, 0))
    rows[indices == ABSENT] = 0
    return rows
