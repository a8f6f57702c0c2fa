"""What casts shadows in a study: the meshes, the terrain as a raster, and trees that pass some light.

Light that trees only dim is split into parts, each of which a given set of trees stops altogether. With one
kind of tree that passes 3%, that is 97% which the trees stop, and 3% which only the rest of the scene does.
Each part is then an ordinary pass of the kernels.
"""

import itertools
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from umbracast.analysis.exposure.raster_frame import RasterFrame
from umbracast.analysis.exposure.trees import Trees
from umbracast.core.arrays import Floats, Integers
from umbracast.errors import InputError, about
from umbracast.geo.enu import EnuFrame
from umbracast.io.models.overrides import describe_missing_name, select_by_name
from umbracast.placement.occluders import occluder_bvh, occluding_meshes
from umbracast.raycast.directional.query import ShadowCasters
from umbracast.raycast.ray_caster import RayCaster
from umbracast.raycast.scene_bvh import bvh_without
from umbracast.scene.meshes.mesh import Mesh
from umbracast.scene.meshes.model import Model
from umbracast.scene.scene import Scene

_CANOPY = "canopy"
_DEFAULT_NAMES = _CANOPY, "SolitaryVegetationObject"
#: In place of an index into the trees, for what is not a tree.
_SOLID = -1
#: Triangulating a cell takes about as long as this many single rays lose by marching, and 280 bytes.
_RAYS_PER_MESHED_CELL = 100
_MAX_CELLS_WORTH_MESHING = 2_000_000
#: Rise over run. A point that is raised off a steeper triangle stays so close that it sees through it.
_MAX_MESHED_GRADIENT = 2.5


class ShadowPass(NamedTuple):
    """One part of the light, and all that stops it."""

    casters: ShadowCasters
    #: That part's fraction of the light in each time step, or None for all of it.
    fractions: Floats | None
    #: Whether the terrain's solid surface is that with its canopy.
    has_solid_canopy: bool


class Obstructions:
    """A scene's shadow casters. Where two `trees` name the same thing, the later one has it.

    With `is_strict`, a name that selects nothing raises InputError.
    """

    def __init__(self, scene: Scene, trees: list[Trees], *, is_strict: bool = True) -> None:
        self.scene, self.enu, self._trees = scene, EnuFrame(scene), trees
        self.raster = RasterFrame(self.enu) if scene.terrain else None
        #: The index into `trees` of the canopy, and of each triangle of the meshes that have any trees.
        self._canopy_kind = _SOLID
        self._triangle_kinds: dict[int, Integers] = {}
        self._selections: list[list[str]] = []
        with about("trees"):
            for kind, each in enumerate(trees):
                self._selections.append(self._select(kind, each, is_strict))

    def expect_suns(self, ray_count: int) -> None:
        """Use the terrain's triangles instead of its raster, if they repay their cost on this many rays.

        Rays from the raster's own cells are marched 256 at a time, but those from other points one by one,
        which is several times slower than tracing a tile of them through a BVH.
        """
        terrain = self.scene.terrain
        if self._trees or not (terrain and self.raster):
            return
        is_small = terrain.heights.size <= min(ray_count / _RAYS_PER_MESHED_CELL, _MAX_CELLS_WORTH_MESHING)
        if is_small and self.raster.steepest_gradient() <= _MAX_MESHED_GRADIENT:
            self.raster = None

    @property
    def mesh_tolerance(self) -> float:
        """A point within this many metres of a mesh lies on it."""
        return caster.tolerance if (caster := self._solid_meshes()) else 0

    @property
    def tolerance(self) -> float:
        """A point within this many metres of any surface lies on it."""
        return max(self.mesh_tolerance, self.raster.tolerance if self.raster else 0)

    def passes(self, dates: NDArray[np.datetime64] | None) -> Iterator[ShadowPass]:
        """Split the light of time steps that fall on these dates. With None, the trees are in leaf."""
        if not self._trees:
            yield self.with_solid_trees()
            return
        by_step = np.column_stack([each.transmittance_on(dates) for each in self._trees])
        fractions: dict[frozenset[int], Floats] = defaultdict(lambda: np.zeros(len(by_step)))
        for transmittances in np.unique(by_step, axis=0):
            steps = (by_step == transmittances).all(1)
            for low, high in itertools.pairwise(np.unique([0, *transmittances, 1])):
                fractions[frozenset(np.flatnonzero(transmittances <= low).tolist())][steps] += high - low
        for kinds, of_steps in fractions.items():
            yield self._make_pass(kinds, of_steps)

    def with_solid_trees(self) -> ShadowPass:
        """The pass in which every tree stops the light. Trunk zones are still clear."""
        return self._make_pass(frozenset(range(len(self._trees))), None)

    def assumptions(self) -> dict[str, str]:
        """Say how the trees were treated, if the scene is known to have any."""
        texts = []
        for kind, (trees, names) in enumerate(zip(self._trees, self._selections, strict=True)):
            trunk = (
                f"; the canopy's lowest {100 * trees.trunk:g}% is clear" if kind == self._canopy_kind else ""
            )
            texts.append(f"{', '.join(names)}: {trees.describe_light()}{trunk}")
        if self._canopy_kind == _SOLID and self._has_canopy:
            texts.append("the canopy is solid down to the ground")
        return {"trees": "; ".join(texts)} if texts else {}

    @property
    def _has_canopy(self) -> bool:
        return self.scene.terrain is not None and self.scene.terrain.canopy is not None

    def _select(self, kind: int, trees: Trees, is_strict: bool) -> list[str]:
        """Mark what the names select, and return those that select anything."""
        nodes = [item for item in self.scene.items if isinstance(item, Mesh | Model)]
        found = []
        for name in trees.names or _DEFAULT_NAMES:
            is_canopy = name.casefold() == _CANOPY and self._has_canopy
            masks = {} if is_canopy else select_by_name(nodes, name)
            self._canopy_kind = kind if is_canopy else self._canopy_kind
            for index, mask in masks.items():
                self._triangle_kinds.setdefault(index, np.full(len(mask), _SOLID))[mask] = kind
            if is_canopy or masks:
                found.append(name)
            elif is_strict and trees.names:
                raise InputError(describe_missing_name(name, nodes))
        if is_strict and not found:
            raise InputError("the scene has no canopy and no vegetation objects; give the names of its trees")
        return found

    def _solid_meshes(self) -> RayCaster | None:
        """All the triangles, including the terrain's if it is not used as a raster."""
        if not (self.scene.meshes or (self.scene.terrain and not self.raster)):
            return None
        return occluder_bvh(self.enu, for_light=True, terrain=not self.raster).caster

    def _make_pass(self, kinds: frozenset[int], fractions: Floats | None) -> ShadowPass:
        """The pass in which only these kinds of tree stop the light."""
        is_clear = {index: ~np.isin(each, [_SOLID, *kinds]) for index, each in self._triangle_kinds.items()}
        has_clear = any(mask.any() for mask in is_clear.values())
        meshes = (
            bvh_without(occluding_meshes(self.enu), is_clear).caster if has_clear else self._solid_meshes()
        )
        if not self.raster:
            return ShadowPass(meshes.shadow_casters if meshes else ShadowCasters(None), fractions, False)
        trunk = self._trees[self._canopy_kind].trunk if self._canopy_kind in kinds else 0
        has_solid_canopy = self._canopy_kind in (_SOLID, *kinds) and not trunk
        fields = [self.raster.surface_field(with_canopy=has_solid_canopy)]
        if 0 < trunk < 1:
            fields.append(self.raster.crown_field(trunk))
        casters = ShadowCasters(
            meshes.kernel_scene if meshes else None, tuple(fields), self.raster.cells_from_metres
        )
        # A cluster is sent the same object only once, so an equal one is reused.
        key = meshes, *map(id, fields)
        casters = self.scene.cached(f"shadow_casters{sorted(kinds)}", key, lambda: casters)
        return ShadowPass(casters, fractions, has_solid_canopy)
