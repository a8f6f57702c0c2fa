"""Flattens the node hierarchy of a glTF scene into instanced meshes."""

import re
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from umbracast.core import vecmath
from umbracast.core.arrays import Floats, Integers
from umbracast.core.color import to_srgb
from umbracast.errors import InputError, warn
from umbracast.io.files import reporting_damage
from umbracast.io.models.gltf import vertex_data
from umbracast.io.models.gltf.decoders import Json
from umbracast.io.models.gltf.document import Document
from umbracast.io.models.gltf.materials import IMAGE_EXTENSIONS, Appearance, MaterialConverter
from umbracast.scene.meshes.mesh import Mesh, NamedParts, check_instance_count, check_triangle_count

_SUPPORTED_EXTENSIONS = {
    *IMAGE_EXTENSIONS,
    "CESIUM_RTC",
    "EXT_mesh_gpu_instancing",
    "EXT_meshopt_compression",
    "KHR_blend",
    "KHR_draco_mesh_compression",
    "KHR_materials_common",
    "KHR_materials_emissive_strength",
    "KHR_materials_pbrSpecularGlossiness",
    "KHR_materials_transmission",
    "KHR_materials_unlit",
    "KHR_mesh_quantization",
    "KHR_meshopt_compression",
    "KHR_node_visibility",
    "KHR_texture_transform",
    "WEB3D_quantized_attributes",
}
#: Matches the extensions that give no surfaces: lights, sound, animation, interaction and metadata.
_IRRELEVANT_EXTENSION = re.compile(
    "_lights_|_audio|_animation_|_interactivity|_hoverability|_selectability|_xmp|_metadata|_features|_outline"
)
#: Matches the extensions that leave the geometry alone.
_APPEARANCE_EXTENSION = re.compile("_texture_|_materials_|_techniques?_")
#: A node goes by the names of up to this many ancestors, which bounds the cost of a very deep hierarchy.
_MAX_ANCESTOR_NAMES = 64


class _MeshVariant(NamedTuple):
    """All that decides a node's vertices. Nodes that agree in this become instances of the same meshes."""

    mesh: int
    skin: int | None
    morph_weights: tuple[float, ...]


class _Instances(NamedTuple):
    """All the uses of one variant."""

    #: The world-from-mesh matrix of each, shape (N, 4, 4).
    matrices: Floats
    #: The node of each, by its own name and those of its ancestors.
    nodes: NamedParts


def read_gltf(file: Path) -> list[Mesh]:
    """The meshes of the file's default scene, in its own axes and units."""
    data = file.read_bytes()
    with reporting_damage("glTF"):
        document = Document(data, file)
        meshes = read_meshes(document)
        if (center := document.rtc_center).any():
            for mesh in meshes:
                mesh.translation = center  # Unlike the instances, this is not turned when z is made up.
        return meshes


def read_meshes(document: Document) -> list[Mesh]:
    """The meshes of a document's default scene. The caller adds the document's `rtc_center`."""
    _check_extensions(document)
    with np.errstate(all="ignore"):
        return _read_scene(document)


def _check_extensions(document: Document) -> None:
    """Refuses a file that requires an unsupported extension, or only warns if it leaves geometry alone."""
    unknown = [
        name
        for name in document.json.get("extensionsRequired", ())
        if name not in _SUPPORTED_EXTENSIONS and not _IRRELEVANT_EXTENSION.search(name)
    ]
    if essential := [name for name in unknown if not _APPEARANCE_EXTENSION.search(name)]:
        raise InputError(f"it requires {', '.join(essential)}, which is not supported; export it without")
    if unknown := [name for name in unknown if name != "KHR_techniques_webgl"]:
        warn(f"{document.file}: {', '.join(unknown)} is not supported; the geometry is whole")


def _read_scene(document: Document) -> list[Mesh]:
    """One mesh for each triangle primitive of each variant, with an instance for each use of it."""
    world_from_node = _world_matrices(document)
    visible = _without_hidden(document, world_from_node)
    _check_size(document, [document.item("nodes", index) for index in visible])
    materials = MaterialConverter(document)
    meshes = []
    skipped = dropped = 0
    for variant, instances in _group_instances(document, visible).items():
        definition = document.item("meshes", variant.mesh)
        for primitive in _drawn_primitives(document, variant.mesh):
            if primitive.get("mode", vertex_data.TRIANGLES) < vertex_data.TRIANGLES:
                skipped += 1
                continue
            attributes, all_faces = vertex_data.read_primitive(document, primitive)
            vertex_data.apply_morph_targets(document, primitive, attributes, list(variant.morph_weights))
            skinned = False
            if variant.skin is not None and "JOINTS_0" in attributes:
                vertex_data.apply_skin(attributes, _joint_matrices(document, variant.skin, world_from_node))
                skinned = True
            faces = vertex_data.repair(attributes, all_faces)
            dropped += len(all_faces) - len(faces)
            if not len(faces):
                continue
            appearance = materials.appearance(primitive.get("material"), attributes, faces)
            name = definition.get("name") or instances.nodes.common_name() or appearance.material.name
            # glTF ignores the transform of a skinned mesh's own node.
            mesh = _make_mesh(
                attributes, faces, appearance, None if skinned else instances.matrices, str(name)
            )
            mesh.parts = instances.nodes._replace(indices=instances.nodes.indices[: mesh.instance_count])
            meshes.append(mesh)
    if skipped and meshes:
        warn(f"{document.file}: {skipped} sets of points or lines are left out")
    if dropped:
        warn(f"{document.file}: {dropped:,} triangles are left out, because a corner is not a number")
    return meshes


def _make_mesh(
    attributes: vertex_data.Attributes,
    faces: Integers,
    appearance: Appearance,
    instances: Floats | None,
    name: str,
) -> Mesh:
    if appearance.is_per_corner:
        attributes = {key: rows[faces.ravel()] for key, rows in attributes.items()}
        faces = np.arange(faces.size).reshape(-1, 3)
    colors = attributes.get("COLOR_0")
    return Mesh(
        attributes["POSITION"],
        faces,
        material=appearance.material,
        normals=attributes.get("NORMAL"),
        uv=appearance.uv,
        colors=None if colors is None else np.c_[to_srgb(colors[:, :3]), colors[:, 3:].clip(0, 1)],
        instances=instances,
        name=name,
    )


def _drawn_primitives(document: Document, mesh: int) -> list[Json]:
    """A mesh's primitives, but for those with no positions or with none to draw."""
    return [
        primitive
        for primitive in document.item("meshes", mesh).get("primitives", ())
        if "POSITION" in primitive.get("attributes", ()) and _corner_count(document, primitive)
    ]


def _corner_count(document: Document, primitive: Json) -> int:
    return int(
        document.item("accessors", primitive.get("indices", primitive["attributes"]["POSITION"]))["count"]
    )


def visible_nodes(document: Document) -> dict[int, Floats]:
    """The world-from-node matrix of each node of the default scene that is not hidden."""
    return _without_hidden(document, _world_matrices(document))


def _without_hidden(document: Document, world_from_node: dict[int, Floats]) -> dict[int, Floats]:
    """Leaves out the nodes that KHR_node_visibility hides, and all that are under them."""
    hidden: set[int] = set()
    for index in world_from_node:
        node = document.item("nodes", index)
        if index in hidden or not node.get("extensions", {}).get("KHR_node_visibility", {}).get(
            "visible", True
        ):
            hidden.update((index, *node.get("children", ())))
    return {index: matrix for index, matrix in world_from_node.items() if index not in hidden}


def _group_instances(
    document: Document, world_from_node: dict[int, Floats]
) -> dict[_MeshVariant, _Instances]:
    """Gathers the nodes that use each variant. `world_from_node` lists parents before their children."""
    matrices: dict[_MeshVariant, list[Floats]] = defaultdict(list)
    node_names: dict[_MeshVariant, list[tuple[str, ...]]] = defaultdict(list)
    inherited_names: dict[int, tuple[str, ...]] = {}
    for index, matrix in world_from_node.items():
        node = document.item("nodes", index)
        names = inherited_names.pop(index, ())
        if node.get("name"):
            names = (str(node["name"]), *names[:_MAX_ANCESTOR_NAMES])
        inherited_names.update(dict.fromkeys(node.get("children", ()), names))
        if "mesh" in node:
            weights = node.get("weights") or document.item("meshes", node["mesh"]).get("weights", ())
            variant = _MeshVariant(node["mesh"], node.get("skin"), tuple(weights))
            matrices[variant].append(matrix @ _gpu_instances(document, node))
            node_names[variant].append(names)
    instances = {}
    for variant, of_each_node in matrices.items():
        nodes = np.arange(len(of_each_node)).repeat([*map(len, of_each_node)])[:, None]
        instances[variant] = _Instances(np.concatenate(of_each_node), NamedParts(node_names[variant], nodes))
    return instances


def _check_size(document: Document, nodes: list[Json]) -> None:
    """Refuses too many instances or triangles from the declared counts, before any array is read."""

    def element_count(accessor: int) -> int:
        return int(document.item("accessors", accessor)["count"])

    instance_counts = Counter[int]()
    for node in nodes:
        if "mesh" in node:
            accessors = _instancing_accessors(node).values()
            instance_counts[node["mesh"]] += max(map(element_count, accessors), default=1)
    check_instance_count(instance_counts.total())
    corner_count = 0
    for index, instance_count in instance_counts.items():
        for primitive in _drawn_primitives(document, index):
            corner_count += instance_count * _corner_count(document, primitive)
    check_triangle_count(corner_count // 3)


def _instancing_accessors(node: Json) -> Json:
    """The accessor of each of a node's EXT_mesh_gpu_instancing attributes, such as TRANSLATION."""
    return dict(node.get("extensions", {}).get("EXT_mesh_gpu_instancing", {}).get("attributes", {}))


def _world_matrices(document: Document) -> dict[int, Floats]:
    """The world-from-node matrix of each node of the default scene, or of all if there is no scene."""
    if document.json.get("scenes"):
        roots = document.item("scenes", document.json.get("scene", 0)).get("nodes", [])
    else:
        nodes = document.json.get("nodes", [])
        children = {child for node in nodes for child in node.get("children", ())}
        roots = sorted(set(range(len(nodes))) - children)
    world_from_node: dict[int, Floats] = {}
    stack: list[tuple[int, Floats]] = [(root, np.eye(4)) for root in reversed(roots)]
    while stack:
        index, world_from_parent = stack.pop()
        if index in world_from_node:
            raise InputError(f"node {index} has two parents, or is its own ancestor")
        node = document.item("nodes", index)
        parent_from_node = (
            vecmath.from_column_major(node["matrix"]) if "matrix" in node else _compose_trs(node)
        )
        world_from_node[index] = world_from_parent @ parent_from_node
        stack.extend((child, world_from_node[index]) for child in reversed(node.get("children", ())))
    return world_from_node


def _compose_trs(trs: dict[str, Any]) -> Floats:
    """4 × 4 matrices from a "translation", a "rotation" quaternion (x, y, z, w) and a "scale".

    Each may be missing, be a single value, or have one row for each instance.
    """
    if "rotation" not in trs and "scale" not in trs and np.ndim(trs.get("translation", 0)) < 2:
        return vecmath.affine(np.eye(3), trs.get("translation", 0))
    rotation = _rotation_matrices(trs["rotation"]) if "rotation" in trs else np.eye(3)
    scale = np.asarray(trs.get("scale", (1, 1, 1)))[..., None, :]
    linear = rotation * scale
    translation = np.asarray(trs.get("translation", (0, 0, 0)))
    # Adding zeros broadcasts a single rotation and scale over the translations.
    return vecmath.affine(linear + np.zeros_like(translation)[..., None], translation)


def _rotation_matrices(quaternions: Any) -> Floats:
    """The matrices (..., 3, 3) for quaternions (..., 4), which are (x, y, z, w) and have any length."""
    x, y, z, w = vecmath.normalize(quaternions).T
    columns = [
        [0.5 - y * y - z * z, x * y + z * w, x * z - y * w],
        [x * y - z * w, 0.5 - x * x - z * z, y * z + x * w],
        [x * z + y * w, y * z - x * w, 0.5 - x * x - y * y],
    ]
    return np.asarray(2 * np.array(columns).T)


def _gpu_instances(document: Document, node: Json) -> Floats:
    """A node's node-from-mesh matrices, shape (N, 4, 4). Without instancing there is one identity."""
    if not (accessors := _instancing_accessors(node)):
        return np.eye(4)[None]
    trs = {name.lower(): document.accessor(index) for name, index in accessors.items()}
    return _compose_trs(trs).reshape(-1, 4, 4)


def _joint_matrices(document: Document, skin_index: int, world_from_node: dict[int, Floats]) -> Floats:
    """The world-from-mesh matrix of each of a skin's joints, shape (joints, 4, 4)."""
    skin = document.item("skins", skin_index)
    world_from_joint = np.stack([world_from_node.get(joint, np.eye(4)) for joint in skin["joints"]])
    if "inverseBindMatrices" not in skin:
        return world_from_joint
    joint_from_mesh = document.accessor(skin["inverseBindMatrices"]).reshape(-1, 4, 4).mT
    bind_shape = vecmath.from_column_major(skin.get("bindShapeMatrix", np.eye(4)))  # Only glTF 1.0 has one.
    return np.asarray(world_from_joint @ joint_from_mesh[: len(world_from_joint)] @ bind_shape)
