"""The vertex attributes and faces of one glTF primitive, with morphing, skinning and repairs."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from umbracast.core import vecmath
from umbracast.core.arrays import Floats, Integers
from umbracast.io.models.gltf.decoders import Json, decode_draco
from umbracast.io.models.gltf.document import Document

Attributes = dict[str, NDArray[Any]]
# Primitive modes. Lower ones are points and lines, and the only higher one is the triangle fan.
TRIANGLES = 4
_TRIANGLE_STRIP = 5
_UNSIGNED_BYTE = 5121
_USED_ATTRIBUTES = ("POSITION", "NORMAL", "TEXCOORD_", "COLOR_0", "JOINTS_", "WEIGHTS_")
#: The numbers of components with which an attribute can be used. Old shaders unpacked others themselves.
_USABLE_WIDTHS = {"NORMAL": (3,), "TEXCOORD": (2,), "COLOR": (3, 4)}


def read_primitive(document: Document, primitive: Json) -> tuple[Attributes, Integers]:
    """A primitive's vertex attributes by their glTF names, and its triangles, shape (N, 3)."""
    accessors = {
        name: index for name, index in primitive["attributes"].items() if name.startswith(_USED_ATTRIBUTES)
    }
    decoded: Attributes = {}
    faces = None
    if draco := primitive.get("extensions", {}).get("KHR_draco_mesh_compression"):
        decoded, faces = decode_draco(document.buffer_view(draco["bufferView"]), draco["attributes"])
    attributes = {name: document.accessor(index, decoded.get(name)) for name, index in accessors.items()}
    vertex_count = len(attributes["POSITION"])
    for name, rows in list(attributes.items()):
        kind = name.partition("_")[0]
        if kind in _USABLE_WIDTHS and (
            len(rows) != vertex_count or rows.shape[1] not in _USABLE_WIDTHS[kind]
        ):
            del attributes[name]
        elif kind == "COLOR" and rows.dtype.kind == "u":  # Integer colours are normalised, said so or not.
            component_type = document.item("accessors", accessors[name])["componentType"]
            attributes[name] = rows / (255 if component_type == _UNSIGNED_BYTE else 65535)
    return attributes, _read_faces(document, primitive, vertex_count) if faces is None else faces


def _read_faces(document: Document, primitive: Json, vertex_count: int) -> Integers:
    if "indices" in primitive:
        indices = document.accessor(primitive["indices"])[:, 0]
    else:
        indices = np.arange(vertex_count)
    mode = primitive.get("mode", TRIANGLES)
    if mode == TRIANGLES:
        return indices[: len(indices) // 3 * 3].reshape(-1, 3)
    triangle = np.arange(len(indices) - 2)
    if mode == _TRIANGLE_STRIP:
        odd = triangle % 2  # Every other triangle swaps two corners, to keep the winding.
        order = [triangle, triangle + 1 + odd, triangle + 2 - odd]
    else:
        order = [triangle + 1, triangle + 2, np.zeros_like(triangle)]
    return indices[np.stack(order, 1)]


def apply_morph_targets(
    document: Document, primitive: Json, attributes: Attributes, weights: list[float]
) -> None:
    """Adds the weighted morph targets to `attributes`."""
    for target, weight in zip(primitive.get("targets", ()), weights, strict=False):
        for name in target.keys() & attributes.keys() if weight else ():
            attributes[name] = attributes[name] + weight * document.accessor(target[name])


def apply_skin(attributes: Attributes, joint_matrices: Floats) -> None:
    """Linear blend skinning by matrices of shape (joints, 4, 4). It leaves `attributes` in world space."""
    sets = [name.removeprefix("JOINTS_") for name in attributes if name.startswith("JOINTS_")]
    joints = np.hstack([attributes[f"JOINTS_{number}"] for number in sets]).astype(int)
    weights = np.hstack([attributes[f"WEIGHTS_{number}"] for number in sets]).astype(float)
    # Rounded weights do not quite add up to 1. A vertex with none follows its first joint.
    weights[~weights.any(1), 0] = 1
    weights /= weights.sum(1, keepdims=True)
    blended = np.einsum("vj,vjab->vab", weights, joint_matrices[np.where(weights, joints, 0), :3])
    attributes["POSITION"] = (
        np.einsum("vab,vb->va", blended[..., :3], attributes["POSITION"]) + blended[..., 3]
    )
    if "NORMAL" in attributes:
        attributes["NORMAL"] = np.einsum("vab,vb->va", blended[..., :3], attributes["NORMAL"])


def repair(attributes: Attributes, faces: Integers) -> Integers:
    """Replaces the values in `attributes` that are not numbers, and returns the faces that can be kept.

    A bad position costs its triangles. A bad or zero normal is taken from its triangles, and any other
    value from the vertices around it.
    """
    if not np.isfinite(positions := attributes["POSITION"]).all():
        is_sound = np.asarray(np.isfinite(positions).all(1))
        faces = faces[is_sound[faces].all(1)]
        attributes["POSITION"] = positions = np.where(
            is_sound[:, None], positions, positions[is_sound.argmax()]
        )
    for name, rows in attributes.items():
        if name == "NORMAL":
            xx, yy, zz = np.square(rows, dtype=np.float32).T
            squared_lengths = xx + yy + zz  # This is several times faster than summing along the rows.
            if not 0 < squared_lengths.min() <= squared_lengths.max() < np.inf:
                is_bad = ~np.isfinite(squared_lengths) | (squared_lengths == 0)
                first, second, third = positions[faces].astype(float).swapaxes(0, 1)
                sums = _sum_at_vertices(np.cross(second - first, third - first), faces, len(rows))
                sums[~sums.any(1)] = 0, 1, 0
                attributes[name] = np.where(is_bad[:, None], vecmath.normalize(sums), rows)
        elif name != "POSITION" and not np.isfinite(rows).all():
            is_sound = np.asarray(np.isfinite(rows).all(1, keepdims=True))
            values_and_counts = np.where(is_sound, np.c_[rows, is_sound], 0)
            sums = _sum_at_vertices(values_and_counts[faces].sum(1), faces, len(rows))
            attributes[name] = np.where(is_sound, rows, sums[:, :-1] / np.maximum(sums[:, -1:], 1))
    return faces


def _sum_at_vertices(face_values: Floats, faces: Integers, vertex_count: int) -> Floats:
    """For each vertex, the sum of the values (F, N) of the faces that use it."""
    sums = np.zeros((vertex_count, face_values.shape[1]))
    np.add.at(sums, faces, face_values[:, None])
    return sums
