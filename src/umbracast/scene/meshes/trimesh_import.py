"""Converts objects from the trimesh library, without importing it."""

from collections import defaultdict
from typing import Any

import numpy as np

from umbracast.core.color import to_srgb
from umbracast.errors import InputError
from umbracast.scene.meshes.material import Material
from umbracast.scene.meshes.mesh import Mesh
from umbracast.scene.meshes.model import Model


def is_trimesh(item: object) -> bool:
    """Whether the object's class, or one of its base classes, comes from trimesh."""
    return any(base.__module__.startswith("trimesh.") for base in type(item).__mro__)


def from_trimesh(item: Any, *, smooth: bool = False) -> Mesh | Model:
    """Converts a mesh or a scene from the trimesh library, with its colours, textures and materials.

    Coordinates are kept as they are, so they should be in metres with z up.

    Parameters
    ----------
    item : trimesh.Trimesh or trimesh.Scene
        The object to convert. A scene's paths and point clouds are left out.
    smooth : bool, default False
        Whether to shade with trimesh's vertex normals. Otherwise the meshes are shaded flat.

    Returns
    -------
    Mesh or Model
        A Mesh for a `trimesh.Trimesh`. For a `trimesh.Scene`, a Model with a mesh for each geometry, which
        has an instance for each node that uses it.
    """
    if not hasattr(item, "graph"):
        return _convert_mesh(item, smooth)
    instances = defaultdict(list)
    for node in item.graph.nodes_geometry:
        matrix, name = item.graph[node]
        if hasattr(item.geometry[name], "faces"):
            instances[name].append(matrix)
    return Model(
        [
            _convert_mesh(item.geometry[name], smooth, name=name, instances=matrices)
            for name, matrices in instances.items()
        ]
    )


def _convert_mesh(source: Any, smooth: bool, **options: Any) -> Mesh:
    if not hasattr(source, "faces"):
        raise InputError(f"a trimesh {type(source).__name__} has no triangles")
    mesh = Mesh(source.vertices, source.faces, **options)
    if smooth:
        mesh.normals = source.vertex_normals
    visual = source.visual
    if visual.kind == "texture":
        if visual.uv is not None:
            mesh.uv = visual.uv * (1, -1) + (0, 1)  # In trimesh, v runs upwards from the image's bottom.
        mesh.material = _convert_material(visual.material)
    elif visual.kind == "vertex":
        mesh.colors = visual.vertex_colors
        mesh.material.color = "white"
    elif visual.kind == "face":
        _set_face_colors(mesh, visual.face_colors)
    return mesh


def _set_face_colors(mesh: Mesh, colors: Any) -> None:
    """Colours each face. A mesh has only vertex colours, so each face gets three vertices of its own."""
    corners = mesh.faces.ravel()
    mesh.vertices = mesh.vertices[corners]
    mesh.faces = np.arange(len(corners)).reshape(-1, 3)
    if mesh.normals is not None:
        mesh.normals = mesh.normals[corners]
    mesh.colors = np.repeat(colors, 3, axis=0)
    mesh.material.color = "white"


def _convert_material(source: Any) -> Material:
    """Converts trimesh's SimpleMaterial or PBRMaterial."""
    if not hasattr(source, "baseColorFactor"):
        image = getattr(source, "image", None)
        return Material(source.main_color[:3] / 255 if image is None else "white", texture=image)
    base_color = np.ones(4) if source.baseColorFactor is None else source.baseColorFactor / 255
    roughness = 1 if source.roughnessFactor is None else source.roughnessFactor
    return Material(
        to_srgb(base_color[:3]),
        texture=source.baseColorTexture,
        opacity=base_color[3],
        alpha_mode=source.alphaMode or "opaque",
        alpha_cutoff=source.alphaCutoff if source.alphaMode == "MASK" else None,
        name=source.name or "",
        metallic=source.metallicFactor or 0,
        roughness=roughness,
        roughness_texture=source.metallicRoughnessTexture,
        occlusion_texture=source.occlusionTexture,
        normal_texture=source.normalTexture,
    )
