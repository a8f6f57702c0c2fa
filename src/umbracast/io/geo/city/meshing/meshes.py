"""Groups a city's triangles into as few meshes as their kinds and their looks allow."""

import functools
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from umbracast.core import validate
from umbracast.core.arrays import Floats, Integers
from umbracast.core.color import as_color
from umbracast.io.geo.city.categories import CATEGORY_COLORS, OPENING_TYPES, Kind
from umbracast.io.geo.city.city import NONE, City, Placements, Polygons, groups_of
from umbracast.io.geo.city.meshing.atlas import Atlases
from umbracast.io.geo.city.meshing.triangles import Triangles
from umbracast.scene.meshes.material import Material
from umbracast.scene.meshes.mesh import Identity, Mesh, NamedParts

#: A window is drawn with at most this opacity, which makes it glass.
_WINDOW_OPACITY = 0.4
#: Opacities are rounded to so many steps, since each one needs meshes of its own.
_OPACITY_STEPS = 50
#: An object of these types is told into roofs and walls by slope, where its surfaces have no types.
_BUILDING_TYPES = ("Building", "BuildingPart")


class PartNames(Sequence[tuple[str, ...]]):
    """The names of each placement, which are made only when they are asked for.

    They are the ids of its object and of those that it belongs to, then their types, then its surface's
    type and id and its material's name. Those that the file does not give are left out.
    """

    def __init__(self, city: City, surfaces: Integers, materials: Integers) -> None:
        self._city, self._surfaces, self._materials = city, surfaces, materials

    def __len__(self) -> int:
        return len(self._surfaces)

    def __getitem__(self, index: Any) -> Any:
        city, material = self._city, self._materials[index]
        surface = city.surfaces[self._surfaces[index]]
        family = [city.objects[member] for member in (surface.object, *city.ancestors(surface.object))]
        names = [member.id for member in family] + [member.type for member in family]
        names += [surface.type, surface.id, "" if material == NONE else city.materials[material].name]
        return tuple(filter(None, names))


class PartIdentities(Sequence[Identity]):
    """The identity of each part, which is made only when it is asked for.

    A building's parts, installations, windows and doors all have the building's id.
    """

    def __init__(self, city: City, surfaces: Integers) -> None:
        self._city, self._surfaces = city, surfaces

    def __len__(self) -> int:
        return len(self._surfaces)

    def __getitem__(self, index: Any) -> Any:
        city, surface_index = self._city, self._surfaces[index]
        surface = city.surfaces[surface_index]
        owner = city.objects[surface.object]
        ancestors = [city.objects[member] for member in city.ancestors(surface.object)]
        whole = next((each for each in reversed(ancestors) if each.type != "CityObjectGroup"), owner)
        if owner.type in OPENING_TYPES:
            return Identity(whole.id, whole.type, owner.type, owner.id)
        if surface.type:
            surface_id = surface.id or f"{owner.id}-{surface.type}-{self._ordinals[surface_index]}"
            return Identity(whole.id, whole.type, surface.type, surface_id)
        surface_type = "" if owner.type in _BUILDING_TYPES else owner.type
        return Identity(whole.id, whole.type, surface_type, "" if owner is whole else owner.id)

    @functools.cached_property
    def _ordinals(self) -> list[int]:
        """Each surface's number, from 1, among those of its object that have its type."""
        counts: Counter[tuple[int, str]] = Counter()
        ordinals = []
        for surface in self._city.surfaces:
            counts[surface.object, surface.type] += 1
            ordinals.append(counts[surface.object, surface.type])
        return ordinals


class MeshBuilder:
    """Makes the meshes of a city.

    `kinds` lists the kinds of surface, and `kind_indices` has an index into it for each placement.
    `locate` gives the positions (N, 3) of vertices, each in one of the instances or in NONE.
    """

    def __init__(
        self,
        city: City,
        polygons: Polygons,
        placements: Placements,
        kinds: list[Kind],
        kind_indices: Integers,
        locate: Callable[[Integers, Integers], Floats],
    ) -> None:
        self._city, self._polygons, self._placements = city, polygons, placements
        self._kinds, self._kind_indices, self._locate = kinds, kind_indices, locate
        self._materials = polygons.materials[placements.polygons]
        self._objects = np.array([surface.object for surface in city.surfaces], int)[placements.surfaces]
        # The meshes share a read-only array of ids instead of copying it.
        ids = np.array([each.id for each in city.objects], str)
        self._ids = validate.read_only(ids, ids.dtype)
        pairs = placements.surfaces * (len(city.materials) + 1) + self._materials
        _, firsts, self._parts = np.unique(pairs, return_index=True, return_inverse=True)
        self._names = PartNames(city, placements.surfaces[firsts], self._materials[firsts])
        self._identities = PartIdentities(city, placements.surfaces[firsts])
        self._colors = np.array([*(material.color for material in city.materials), (0, 0, 0)], float)

    def meshes(self, triangles: Triangles, atlases: Atlases | None) -> Iterator[Mesh]:
        opacity_steps = np.rint(self._opacities() * _OPACITY_STEPS).astype(int)
        keys = (self._kind_indices * (_OPACITY_STEPS + 1) + opacity_steps)[triangles.placements]
        if atlases:
            keys = keys * (len(atlases.textures) + 1) + atlases.pages[triangles.corners[:, 0]]
        for group in groups_of(keys):
            own = triangles.take(group)
            yield self._mesh(own, float(opacity_steps[own.placements[0]] / _OPACITY_STEPS), atlases)

    def _opacities(self) -> Floats:
        """Each placement's opacity. Where only some of a window is see-through, the rest is its frame."""
        opacities = np.array([*(material.opacity for material in self._city.materials), 1.0])[self._materials]
        is_window = np.array([kind.category == "Window" for kind in self._kinds], bool)[self._kind_indices]
        has_pane = np.bincount(self._objects, is_window & (opacities < 1))[self._objects] > 0
        is_pane = is_window & ((opacities < 1) | ~has_pane)
        return np.where(is_pane, np.minimum(opacities, _WINDOW_OPACITY), opacities)

    def _mesh(self, triangles: Triangles, opacity: float, atlases: Atlases | None) -> Mesh:
        corners, placements = triangles
        kind = self._kinds[self._kind_indices[placements[0]]]
        material = Material(1, specular=0, opacity=opacity)
        materials = self._materials[placements]
        self._colors[NONE] = as_color(CATEGORY_COLORS[kind.category])
        is_textured = atlases is not None and atlases.pages[corners[0, 0]] != NONE
        is_multicolored = not is_textured and materials.min() != materials.max()

        # Polygons share a vertex, unless each has its own colour or texture coordinates there.
        keys = corners if is_textured or is_multicolored else self._polygons.corners[corners]
        instances = self._placements.instances[placements]
        keys = keys + (instances[:, None] - NONE) * (int(keys.max()) + 1)
        firsts, faces = _renumber(keys.ravel())
        corners = corners.ravel()[firsts]
        vertices = self._locate(self._polygons.corners[corners], instances[firsts // 3])
        mesh = Mesh(
            vertices,
            faces.reshape(-1, 3),
            material=material,
            objects=self._objects[placements],
            ids=self._ids,
            buildings=kind.is_building,
            is_ground=kind.is_ground,
            name=kind.category,
        )
        if atlases and is_textured:
            material.texture, mesh.uv = atlases.textures[atlases.pages[corners[0]]], atlases.uv[corners]
        elif is_multicolored:
            mesh.colors = self._colors[materials[firsts // 3]]
        else:
            material.color = self._colors[materials[0]]
        mesh.parts = NamedParts(self._names, self._parts[placements][None], self._identities)
        return mesh


def _renumber(keys: Integers) -> tuple[Integers, Integers]:
    """Numbers the distinct keys from 0. Returns a position of each, and the number at every position."""
    keys = keys - keys.min()
    if keys.max() > 16 * len(keys):
        return np.unique(keys, return_index=True, return_inverse=True)[1:]
    # A table of all the values is quicker than sorting, where they are dense.
    positions = np.full(keys.max() + 1, NONE)
    positions[keys] = np.arange(len(keys))
    is_used = positions != NONE
    return positions[is_used], (np.cumsum(is_used) - 1)[keys]
