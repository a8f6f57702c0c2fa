"""Rewrites the JSON of glTF 1.0 in the form of glTF 2.0.

Version 1.0 keeps its objects in dictionaries and refers to them by id, where 2.0 has arrays and indices.
"""

from typing import Any

from umbracast.errors import InputError
from umbracast.io.models.gltf import techniques
from umbracast.io.models.gltf.decoders import Json

#: The ids of the buffer that is the body of a binary file.
_BODY_IDS = ("binary_glTF", "KHR_binary_glTF")
#: For each table, those keys of its entries that hold an id or a list of ids, and the table of those ids.
_REFERENCES: dict[str, dict[str, str]] = {
    "accessors": {"bufferView": "bufferViews"},
    "bufferViews": {"buffer": "buffers"},
    "buffers": {},
    "images": {"bufferView": "bufferViews"},
    "materials": {},
    "meshes": {},
    "nodes": {"children": "nodes", "meshes": "meshes", "skin": "skins"},
    "samplers": {},
    "scenes": {"nodes": "nodes"},
    "skins": {"inverseBindMatrices": "accessors"},
    "textures": {"source": "images", "sampler": "samplers"},
}
_ATTRIBUTE_NAMES = {"TEXCOORD": "TEXCOORD_0", "COLOR": "COLOR_0", "JOINT": "JOINTS_0", "WEIGHT": "WEIGHTS_0"}
#: An extension that changes what the buffers hold. Version 1.0 has no list of required extensions.
_OPEN3DGC = "Open3DGC-compression"


def upgrade(old: Json) -> Json:
    """Returns the glTF 2.0 that says the same as `old`, whose entries are reused and changed.

    An accessor keeps its own `byteStride`, and a skin its `bindShapeMatrix`.
    """
    tables: dict[str, Json] = {name: old.get(name) or {} for name in _REFERENCES}
    indices = {name: {key: index for index, key in enumerate(table)} for name, table in tables.items()}

    def index_of(table: str, ids: Any) -> Any:
        return [indices[table][key] for key in ids] if isinstance(ids, list) else indices[table][ids]

    for key in _BODY_IDS:
        tables["buffers"].get(key, {}).pop("uri", None)
    for image in tables["images"].values():
        if embedded := image.get("extensions", {}).get("KHR_binary_glTF"):
            image.update(uri="", bufferView=embedded["bufferView"])
    for name, references in _REFERENCES.items():
        for entry in tables[name].values():
            entry.update(
                {key: index_of(table, entry[key]) for key, table in references.items() if key in entry}
            )
    for mesh in tables["meshes"].values():
        if _OPEN3DGC in mesh.get("extensions", {}):
            raise InputError(f"it requires {_OPEN3DGC}, which is not supported; export it without")
        for primitive in mesh.setdefault("primitives", []):
            _upgrade_primitive(primitive, indices)

    new: Json = {name: list(table.values()) for name, table in tables.items()}
    new["materials"] = [
        techniques.from_version1(material, old.get("techniques") or {}, indices["textures"])
        for material in new["materials"]
    ]
    joints = {node["jointName"]: index for index, node in enumerate(new["nodes"]) if "jointName" in node}
    for skin in new["skins"]:
        skin["joints"] = [joints[name] for name in skin["jointNames"]]
    _give_each_mesh_a_node(new["nodes"])
    return new | {
        "scene": indices["scenes"].get(old.get("scene", ""), 0),
        "extensions": old.get("extensions", {}),
    }


def _upgrade_primitive(primitive: Json, indices: dict[str, dict[str, int]]) -> None:
    accessors = indices["accessors"]
    primitive["attributes"] = {
        _ATTRIBUTE_NAMES.get(name, name): accessors[key]
        for name, key in primitive.get("attributes", {}).items()
        if key in accessors or name == "POSITION"
    }
    if key := primitive.pop("indices", None):
        primitive["indices"] = accessors[key]
    primitive["material"] = indices["materials"].get(primitive.get("material", ""))


def _give_each_mesh_a_node(nodes: list[Json]) -> None:
    """A node may have several meshes in version 1.0 and one in 2.0, so each goes to a new child."""
    for node in list(nodes):
        for mesh in node.pop("meshes", ()):
            node.setdefault("children", []).append(len(nodes))
            nodes.append({"mesh": mesh, "skin": node.get("skin")})
