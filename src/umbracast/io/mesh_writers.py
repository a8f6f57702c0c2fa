"""A mesh with vertex colours as GLB or PLY."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from umbracast.io.files import PathLike, output_suffix, writing
from umbracast.io.units import turn_from
from umbracast.scene import space
from umbracast.scene.color import to_linear
from umbracast.scene.mesh import Mesh
from umbracast.scene.values import Floats, Integers, Pixels

SUFFIXES = (".glb", ".ply")
_MATTE = {"pbrMetallicRoughness": {"metallicFactor": 0}, "doubleSided": True}


def save_mesh(mesh: Mesh, path: PathLike, notes: Mapping[str, str] | None = None) -> None:
    """Its arrays as they are, without its placement. Both formats keep map coordinates exact."""
    assert mesh.colors is not None
    encode = _glb if output_suffix(path, SUFFIXES) == ".glb" else _ply
    with writing(path) as scratch:
        scratch.write_bytes(encode(mesh.vertices, mesh.faces, mesh.colors, notes or {}))


def _glb(vertices: Floats, faces: Integers, colors: Pixels, notes: Mapping[str, str]) -> bytes:
    import trimesh

    def add_material(tree: dict[str, Any]) -> None:  # glTF's default is a metal, which viewers draw dark
        tree["materials"], tree["meshes"][0]["primitives"][0]["material"] = [_MATTE], 0
        tree["asset"] |= {"extras": dict(notes)} if notes else {}

    y_up = vertices @ turn_from("y")
    middle = space.box_of(y_up).mean(0)
    linear = np.rint(255 * to_linear(np.arange(256) / 255)).astype(np.uint8)[
        colors | np.array([0, 0, 0, 255], np.uint8)
    ]
    scene = trimesh.Scene()
    scene.add_geometry(
        trimesh.Trimesh(y_up - middle, faces, vertex_colors=linear, process=False),
        transform=space.affine(np.eye(3), middle),
    )
    return bytes(trimesh.exchange.gltf.export_glb(scene, tree_postprocessor=add_material))


def _ply(vertices: Floats, faces: Integers, colors: Pixels, notes: Mapping[str, str]) -> bytes:
    """trimesh would round the positions to float32."""
    header = [
        "ply",
        "format binary_little_endian 1.0",
        *(f"comment {name}: {json.dumps(text)}" for name, text in notes.items()),
        f"element vertex {len(vertices)}",
        *(f"property double {axis}" for axis in "xyz"),
        *(f"property uchar {channel}" for channel in ("red", "green", "blue")),
        f"element face {len(faces)}",
        "property list uchar int vertex_indices",
        "end_header\n",
    ]
    rows, triangles = np.empty(len(vertices), "(3,)<f8, (3,)u1"), np.empty(len(faces), "u1, (3,)<i4")
    rows["f0"], rows["f1"], triangles["f0"], triangles["f1"] = vertices, colors[:, :3], 3, faces
    return "\n".join(header).encode() + rows.tobytes() + triangles.tobytes()
