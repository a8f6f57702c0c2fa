"""What CityJSON and CityGML have in common: the tables that each parser fills, and that make a model."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from umbracast.core.arrays import Floats, Integers
from umbracast.core.color import Color

#: The index of something that is absent, such as the texture of a plain polygon.
NONE = -1


class CityObject(NamedTuple):
    """A building, a part of one, a window, a road or the like."""

    id: str
    type: str
    #: The indices of the objects that it belongs to.
    parents: tuple[int, ...] = ()


class Surface(NamedTuple):
    """A semantic surface, such as one wall. One with no type holds an object's other polygons."""

    object: int
    type: str = ""
    id: str = ""


class SurfaceMaterial(NamedTuple):
    """An X3D material."""

    name: str
    color: Color
    opacity: float


class SurfaceTexture(NamedTuple):
    """A reference to an image file."""

    uri: str
    #: As the formats spell it. It is empty if the file gives none.
    wrap_mode: str = ""
    #: Whether its coordinates count pixels, rather than fractions of the image.
    is_in_pixels: bool = False


@dataclass
class Polygons:
    """Polygons with holes, stored one after another. Each has its exterior ring first."""

    #: (V, 3) in the file's own axes and units. Those that could not be read are NaN.
    vertices: Floats
    #: (C,) the vertex at each corner of each ring. A ring does not repeat its first corner.
    corners: Integers
    #: (R,) the number of corners in each ring.
    ring_sizes: Integers
    #: (P,) the number of rings in each polygon.
    ring_counts: Integers
    #: (P,) indices into the city's materials and textures, or NONE.
    materials: Integers
    textures: Integers
    #: (C, 2) from the image's top left corner, or None if there are no textures. Missing ones are NaN.
    uv: Floats | None = None


class Placements(NamedTuple):
    """The polygons that are shown. One of a template is placed once for each instance."""

    polygons: Integers
    #: Indices into the city's surfaces.
    surfaces: Integers
    #: Indices into the city's instances, or NONE.
    instances: Integers
    is_reversed: NDArray[np.bool_]

    def take(self, selection: Integers | NDArray[np.bool_]) -> "Placements":
        return Placements._make(column[selection] for column in self)


@dataclass
class City:
    """All that a file says about a city, apart from its polygons."""

    objects: list[CityObject] = field(default_factory=list)
    surfaces: list[Surface] = field(default_factory=list)
    materials: list[SurfaceMaterial] = field(default_factory=list)
    textures: list[SurfaceTexture] = field(default_factory=list)
    #: For each instance, a matrix (4, 4) from its template to offsets, and the point (3,) they start at.
    instances: list[tuple[Floats, Floats]] = field(default_factory=list)
    #: The CRS, as the file spells it.
    crs_name: str = ""
    #: What had to be assumed.
    notes: list[str] = field(default_factory=list)
    #: How many things could not be used, by a plural phrase that names them.
    left_out: Counter[str] = field(default_factory=Counter)
    _opening_counts: Counter[int] = field(default_factory=Counter)

    def add_object(self, object_id: str, object_type: str, parents: tuple[int, ...] = ()) -> int:
        self.objects.append(CityObject(object_id, object_type, parents))
        return len(self.objects) - 1

    def add_surface(self, owner: int, surface_type: str = "", surface_id: str = "") -> int:
        self.surfaces.append(Surface(owner, surface_type, surface_id))
        return len(self.surfaces) - 1

    def add_opening(self, host: int, opening_type: str, opening_id: str) -> int:
        """Adds a window or a door as an object of its own. One with no id is numbered after its host."""
        self._opening_counts[host] += 1
        opening_id = opening_id or f"{self.objects[host].id}-{opening_type}-{self._opening_counts[host]}"
        return self.add_object(opening_id, opening_type, (host,))

    def ancestors(self, index: int) -> list[int]:
        """The indices of the objects that an object belongs to, the nearest first."""
        family = [index]
        for member in family:
            family += [parent for parent in self.objects[member].parents if parent not in family]
        return family[1:]


def starts_of(sizes: Integers) -> Integers:
    """Where each of several runs starts, if they lie end to end."""
    return np.asarray(np.cumsum(sizes) - sizes)


def expand_ranges(starts: Integers, sizes: Integers) -> tuple[Integers, Integers]:
    """Returns every index in each of the ranges, and the range that each came from."""
    ranges = np.repeat(np.arange(len(sizes)), sizes)
    return np.arange(len(ranges)) + (starts - starts_of(sizes))[ranges], ranges


def groups_of(keys: Integers) -> list[Integers]:
    """The positions at which each distinct key occurs, in the order of the keys."""
    order = np.argsort(keys, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(keys[order])) + 1) if len(keys) else []
