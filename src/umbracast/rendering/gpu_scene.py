"""A scene's meshes on the device, kept in step with the scene from frame to frame."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from umbracast.core import vecmath
from umbracast.core.arrays import Floats
from umbracast.errors import about
from umbracast.rendering.gbuffer import attachments
from umbracast.rendering.geometry.draw_list import DrawList, GeometryPass
from umbracast.rendering.geometry.drawables import Drawable
from umbracast.rendering.geometry.mesh_buffers import GeometryCache
from umbracast.rendering.gpu.encoder import Encoder
from umbracast.rendering.gpu.textures import TextureCache
from umbracast.scene.meshes.back_to_back import with_sides_apart
from umbracast.scene.meshes.glass import with_glass_declared
from umbracast.scene.meshes.mesh import check_triangle_count
from umbracast.scene.meshes.model import PlacedMesh

#: A scan's bumps are taken to be this fraction of its diagonal across, up to this many metres.
_SCAN_NOISE_FRACTION = 0.004
_MAX_SCAN_NOISE = 0.5


class GpuScene:
    """A set of placed meshes with their buffers, textures and draw list. Gizmos have one of their own."""

    def __init__(self, encoder: Encoder, *, holds_gizmos: bool = False) -> None:
        self._encoder = encoder
        self._holds_gizmos = holds_gizmos
        self._geometries = GeometryCache(encoder.device)
        self._textures = TextureCache(encoder)
        self._mesh_states: list[object] | None = None
        self._drawables: dict[object, Drawable] = {}
        self._awaiting_clusters: list[Drawable] = []
        self._draw_list: DrawList | None = None
        self._passes_since_update = 0
        #: Tokens for cache keys. They are replaced when any mesh changes, and when any shadow caster does.
        self.state = object()
        self._caster_state = object()
        self._caster_mesh_states: list[object] = []
        self._caster_boxes: Floats = np.zeros((0, 2, 3))
        self._glass_boxes: Floats = np.zeros((0, 2, 3))
        #: The triangles of the shadow casters, counting every instance.
        self.caster_triangles = 0
        self.bounds: Floats = np.zeros((2, 3))
        #: The z of a floor that catches the meshes' shadows, if it does not lie at the bottom of `bounds`.
        self.floor_level: float | None = None
        #: The union of the meshes' `Drawable.features`.
        self.features: set[str] = set()
        self.constant_attachments: attachments.ConstantValues = {}
        #: Whether any shadow caster is unlit, and whether any is lit.
        self.has_unlit_casters = self.has_lit_casters = False
        #: The size in metres of the bumps that an unlit scan may have.
        self.scan_noise = 0.0

    @property
    def is_empty(self) -> bool:
        return self._draw_list is None

    @property
    def has_transparency(self) -> bool:
        return self._draw_list is not None and self._draw_list.has_transparency

    @property
    def has_glass(self) -> bool:
        """Whether there is clear glass, which only a sampled light's shadow shows."""
        return bool(len(self._glass_boxes))

    @property
    def lowest_receiver(self) -> float:
        """The lowest z that a shadow can fall on."""
        lowest = float(self.bounds[0, 2])
        return lowest if self.floor_level is None else min(lowest, self.floor_level)

    def floor_under(self, height: float) -> float:
        """The z at or below which nothing can shadow the scene from a light at this height."""
        floor = self.lowest_receiver + 1e-7 * vecmath.diagonal(self.bounds)
        return floor if height > floor else -np.inf

    def caster_state(self, floor: float) -> Hashable:
        """A cache key that changes whenever the shadow casters that rise above `floor` do."""
        return self._caster_state, int((self._caster_boxes[:, 1, 2] > floor).sum())

    def caster_bounds(self, floor: float, *, with_glass: bool = False) -> Floats | None:
        """The box around the shadow casters that rise above `floor`, or None if there are none."""
        boxes = np.r_[self._caster_boxes, self._glass_boxes] if with_glass else self._caster_boxes
        boxes = boxes[boxes[:, 1, 2] > floor]
        return vecmath.bounding_box(boxes) if len(boxes) else None

    def update(self, meshes: list[PlacedMesh], *, ends_in_terrain: bool = False) -> None:
        """Uploads the meshes that have changed, and clusters those that have been drawn often enough."""
        passes, self._passes_since_update = self._passes_since_update, 0
        has_new_clusters = self._build_clusters_if_due(passes)
        states: list[object] = [mesh.state for mesh in meshes]
        if states != self._mesh_states:
            # Gizmos and a terrain are made here, and so have no back-to-back faces to look for.
            loaded = 0 if self._holds_gizmos else len(meshes) - ends_in_terrain
            parts = with_glass_declared(with_sides_apart(meshes[:loaded]) + meshes[loaded:])
            self._replace_meshes({part.state: part for part in parts})
            self._mesh_states = states
        elif not has_new_clusters:
            return
        self._rebuild_draw_list()

    def prepare_for_passes(self, count: int) -> None:
        """Clusters now the meshes for which that pays over so many coming passes."""
        if self._awaiting_clusters:
            self._encoder.submit()  # The recorded passes expect the triangles in their old order.
            if self._build_clusters_if_due(count):
                self._rebuild_draw_list()

    def _build_clusters_if_due(self, passes: int) -> bool:
        geometries = {drawable.geometry for drawable in self._awaiting_clusters}
        return (
            sum(geometry.build_clusters_if_due(self._encoder.device, passes) for geometry in geometries) > 0
        )

    def _rebuild_draw_list(self) -> None:
        device, drawables = self._encoder.device, list(self._drawables.values())
        self._awaiting_clusters = [d for d in drawables if d.geometry.wants_clusters(device, len(d.matrices))]
        self._draw_list = DrawList(self._encoder, drawables, self.bounds.mean(0)) if drawables else None

    def draw(self, render_pass: Any, geometry_pass: GeometryPass) -> None:
        """Records the draw calls of one pass."""
        if self._draw_list:
            self._passes_since_update += 1
            pivot = np.clip(geometry_pass.frustum.position, *self.bounds)
            self._draw_list.draw(render_pass, geometry_pass, pivot)

    def _replace_meshes(self, meshes: dict[object, PlacedMesh]) -> None:
        """Takes the meshes by their states, and keeps the drawables of those whose state is unchanged."""
        with about("the scene"):
            check_triangle_count(sum(placed.mesh.triangle_count for placed in meshes.values()))
        changed = {state: placed for state, placed in meshes.items() if state not in self._drawables}
        geometries = self._geometries.get(placed.mesh for placed in changed.values())
        known = self._drawables | {
            state: Drawable(placed, geometry, self._textures, self._encoder.device, self._holds_gizmos)
            for (state, placed), geometry in zip(changed.items(), geometries, strict=True)
        }
        self._drawables = {state: known[state] for state in meshes}
        self.state = object()
        self.bounds = vecmath.bounding_box(_boxes_of(self._drawables)) if meshes else np.zeros((2, 3))
        casters = {state: drawable for state, drawable in self._drawables.items() if drawable.casts_shadow}
        glass = {state: drawable for state, drawable in self._drawables.items() if drawable.dims_light}
        if [*casters, *glass] != self._caster_mesh_states:
            self._caster_state = object()
            self._caster_mesh_states = [*casters, *glass]
            self._caster_boxes, self._glass_boxes = _boxes_of(casters), _boxes_of(glass)
            self.caster_triangles = sum(len(d.geometry.faces) * len(d.matrices) for d in casters.values())
        scans = {state: drawable for state, drawable in casters.items() if drawable.is_unlit}
        self.has_unlit_casters, self.has_lit_casters = bool(scans), len(scans) < len(casters)
        scan_size = vecmath.diagonal(vecmath.bounding_box(_boxes_of(scans))) if scans else 0
        self.scan_noise = min(_SCAN_NOISE_FRACTION * scan_size, _MAX_SCAN_NOISE)
        drawables = self._drawables.values()
        self.features = set().union(*(drawable.features for drawable in drawables))
        self.constant_attachments = attachments.merge_constants(d.constant_attachments for d in drawables)


def _boxes_of(drawables: dict[object, Drawable]) -> Floats:
    return np.concatenate([np.zeros((0, 2, 3)), *(drawable.boxes for drawable in drawables.values())])


def combined_bounds(gpu_scenes: list[GpuScene]) -> Floats:
    """The box around all that are not empty."""
    boxes = [gpu_scene.bounds for gpu_scene in gpu_scenes if not gpu_scene.is_empty]
    return vecmath.bounding_box(np.stack(boxes or [np.zeros(3)]))
