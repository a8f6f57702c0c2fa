"""Builds a scene's BVH, caches it until the scene changes, and maps its triangles back to meshes.

All meshes and their instances are flattened into one list of triangles, in a single-level BVH.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from umbracast.core.arrays import Floats, Integers
from umbracast.raycast.alpha_test import build_alpha_tables, needs_alpha_test
from umbracast.raycast.queries.hit_records import write_hit_records
from umbracast.raycast.ray_caster import RayCaster
from umbracast.scene.meshes.glass import can_occlude, clear_triangles
from umbracast.scene.meshes.model import PlacedMesh, world_triangles
from umbracast.scene.scene import Scene


class SceneBvh(NamedTuple):
    """A scene's ray caster, and three arrays with an entry for each mesh in it, in the caster's order."""

    caster: RayCaster
    #: The mesh's index in `scene.placed_meshes()`.
    mesh_indices: Integers
    #: The caster's index of the mesh's first triangle.
    first_triangles: Integers
    #: The number of faces in one instance of the mesh.
    face_counts: Integers

    def hit_records(
        self, origins: Floats, directions: Floats, max_distances: Floats | float
    ) -> tuple[Floats, Floats, Integers]:
        """Finds the closest hits of rays, whose origins and directions have shape (N, 3).

        Returns the distances (N,), the hit points (N, 3) and the identifiers (3, N) of the triangles. The
        three rows are indices into `scene.meshes`, into that mesh's instances, and into its faces. A ray that
        hits nothing gets `inf`, NaN and -1.
        """
        points = np.empty((len(origins), 3))
        ids = np.empty((3, len(origins)), np.int32)
        tables = self.mesh_indices, self.first_triangles, self.face_counts

        def record_hits(
            first_ray: int, origins: Floats, directions: Floats, distances: Floats, triangles: Integers
        ) -> None:
            write_hit_records(origins, directions, distances, triangles, *tables, first_ray, points, ids)

        distances, _ = self.caster.closest_hits(origins, directions, max_distances, record_hits)
        return distances, points, ids


def scene_bvh(scene: Scene, *, for_light: bool = False) -> SceneBvh:
    """Returns the BVH of the surfaces that block sight, or with `for_light` of those that cast shadows."""
    placed_meshes = scene.placed_meshes()
    # If every mesh casts shadows, then light and sight share one BVH.
    shadow_casters_only = for_light and not all(placed.casts_shadow for placed in placed_meshes)
    return scene.cached(
        "shadow_bvh" if shadow_casters_only else "sight_bvh",
        tuple(placed.state for placed in placed_meshes),
        lambda: _build_scene_bvh(
            placed_meshes, scene.bounds, clear_triangles(placed_meshes), shadow_casters_only
        ),
    )


def bvh_without(scene: Scene, omitted: dict[int, NDArray[np.bool_]]) -> SceneBvh:
    """Returns the BVH of what casts shadows, less the triangles in a flat mask for each of some meshes."""
    placed_meshes = scene.placed_meshes()

    def build() -> SceneBvh:
        clear = {index: mask.ravel() for index, mask in clear_triangles(placed_meshes).items()}
        clear |= {index: mask | clear.get(index, False) for index, mask in omitted.items()}
        return _build_scene_bvh(placed_meshes, scene.bounds, clear, shadow_casters_only=True)

    masks = tuple((index, np.packbits(mask).tobytes()) for index, mask in omitted.items())
    return scene.cached("bvh_without", (tuple(placed.state for placed in placed_meshes), masks), build)


def physical_bvh(scene: Scene) -> SceneBvh:
    """Returns the BVH of the surfaces that a person would touch, which include clear glass."""
    placed_meshes = scene.placed_meshes()

    def build() -> SceneBvh:
        if any(mask.any() for mask in clear_triangles(placed_meshes).values()):
            return _build_scene_bvh(placed_meshes, scene.bounds, {}, shadow_casters_only=False)
        return scene_bvh(scene)

    return scene.cached("physical_bvh", tuple(placed.state for placed in placed_meshes), build)


def _build_scene_bvh(
    placed_meshes: list[PlacedMesh],
    bounds: Floats,
    clear: dict[int, NDArray[np.bool_]],
    shadow_casters_only: bool,
) -> SceneBvh:
    """`clear` holds the triangles to leave out, as `clear_triangles` gives them."""
    alpha_tested: list[int] = []
    opaque: list[int] = []
    for index, placed in enumerate(placed_meshes):
        is_all_clear = index in clear and clear[index].all()
        if can_occlude(placed) and not is_all_clear and (placed.casts_shadow or not shadow_casters_only):
            (alpha_tested if needs_alpha_test(placed) else opaque).append(index)
    mesh_indices = alpha_tested + opaque  # `AlphaTables` needs its triangles to come first.
    occluders = [placed_meshes[index] for index in mesh_indices]

    vertices, faces = world_triangles(occluders)
    triangle_counts = np.array([placed.mesh.triangle_count for placed in occluders], int)
    first_triangles = np.cumsum(triangle_counts) - triangle_counts
    for index, first in zip(mesh_indices, first_triangles, strict=True):
        if index in clear:
            # Clear triangles shrink to points, which no ray hits, so that the others keep their numbers.
            collapsed = first + np.flatnonzero(clear[index])
            faces[collapsed] = faces[collapsed, :1]
    alpha_tables = build_alpha_tables([placed_meshes[index] for index in alpha_tested])
    return SceneBvh(
        caster=RayCaster(vertices, faces, alpha_tables, bounds),
        mesh_indices=np.array(mesh_indices, int),
        first_triangles=first_triangles,
        face_counts=np.array([len(placed.mesh.faces) for placed in occluders], int),
    )
