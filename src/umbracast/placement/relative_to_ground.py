"""Stands footprints and placed models, whose heights count from the ground, on the rest of their scene."""

import math

import numpy as np

from umbracast.core.arrays import Floats, Integers
from umbracast.geo import geodesy, georeferencing
from umbracast.geo.reprojection import reproject_mesh
from umbracast.placement import street_level
from umbracast.placement.ground import Ground, find_ground
from umbracast.scene.meshes.mesh import Mesh, SceneNode
from umbracast.scene.meshes.model import Model, PlacedMesh
from umbracast.scene.scene import Scene


def stand_on_ground(scene: Scene, node: Mesh | Model, parts: list[PlacedMesh]) -> list[PlacedMesh]:
    """The node's `parts`, which are in the scene's CRS, raised onto the ground of the scene's other layers.

    A model moves as a whole. Each object of a mesh that has them, such as a footprint, finds its own ground.
    """
    layers = [
        each for each in scene.items if isinstance(each, georeferencing.Layer) and each.datum != "ground"
    ]
    if not parts or (not layers and scene.ground_level is None):
        return parts
    base = scene.cached(
        "base_layers",
        (*layers, scene.crs, scene.ground_level),
        lambda: Scene(layers, crs=scene.crs, ground_level=scene.ground_level),
    )
    ground, states = find_ground(base), tuple(part.state for part in parts)
    is_rigid = isinstance(node, Model) and node.ground_level is not None
    rises = node.cached("rises", (ground, states), lambda: _rises(base, ground, parts, is_rigid))
    # Other layers can change without moving this one, which then need not be built and uploaded again.
    key = states, tuple(rise.tobytes() for rise in rises)
    return node.cached("stood", key, lambda: [*map(_raised, parts, rises)])


def _rises(base: Scene, ground: Ground, parts: list[PlacedMesh], is_rigid: bool) -> list[Floats]:
    """For each part: the metres to raise it by, or to raise each of its vertices by."""
    center = georeferencing.mesh_bounds(parts).mean(0)[None, :2]
    is_georeferenced = (
        base.terrain or base.ground_level is not None or any(node.crs for node in base.all_of(SceneNode))
    )
    # A plain mesh beside the node, such as a proposed tower, says nothing about the node's ground.
    if not is_georeferenced and (ground.is_assumed or np.isnan(ground.heights(center)[0])):
        return [np.zeros(1) for _ in parts]
    whole = np.nan_to_num(ground.heights(center, extrapolate=True))
    if is_rigid:
        return [whole] * len(parts)
    return [_object_rises(base, ground, part) if _has_objects(part.mesh) else whole for part in parts]


def _has_objects(mesh: Mesh) -> bool:
    return mesh.objects is not None and mesh.instances is None


def _object_rises(base: Scene, ground: Ground, part: PlacedMesh) -> Floats:
    """Each object's height counts from its mean ground, and its walls reach down to its lowest."""
    vertices = reproject_mesh(part, lambda points: points).vertices
    objects = np.asarray(part.mesh.objects)
    owners = np.full(len(vertices), objects.max() + 1)  # Vertices that no face uses belong to no object.
    owners[part.mesh.faces] = objects[:, None]
    owners = np.unique(owners, return_inverse=True)[1]
    z = np.nan_to_num(ground.heights(vertices[:, :2], extrapolate=True))
    streets = _street_levels(base, ground, vertices, owners)[owners]
    z = np.where(np.isnan(streets), z, streets)
    lowest = np.full(owners.max() + 1, np.inf)
    np.minimum.at(lowest, owners, z)
    means = np.bincount(owners, z) / np.bincount(owners)
    return np.where(vertices[:, 2] <= 0, lowest[owners], means[owners])


def _street_levels(base: Scene, ground: Ground, vertices: Floats, owners: Integers) -> Floats:
    """For each object, the street's z if the terrain is a surface model that holds it. Otherwise NaN."""
    if terrain := base.terrain:
        steps = geodesy.enu_jacobian(base.terrain_crs, *terrain.bounds.mean(0)[:2]) @ terrain.transform[:, :2]
        if (cell_size := math.sqrt(abs(np.linalg.det(steps)))) <= street_level.MAX_CELL_SIZE:
            scale = geodesy.metres_per_unit(base.crs, *vertices[0, :2])
            return street_level.street_levels(
                lambda xy: ground.heights(xy / scale, extrapolate=True),
                vertices * np.r_[scale, 1],
                owners,
                cell_size,
            )
    return np.full(owners.max() + 1, np.nan)


def _raised(part: PlacedMesh, rise: Floats) -> PlacedMesh:
    if not rise.any():
        return part
    if len(rise) == 1:
        return PlacedMesh(reproject_mesh(part, lambda points: points + np.r_[0, 0, rise]))
    mesh = reproject_mesh(part, lambda points: points)
    mesh.vertices = mesh.vertices + np.outer(rise, (0, 0, 1))
    return PlacedMesh(mesh)
