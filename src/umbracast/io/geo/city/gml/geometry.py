"""Collects GML's polygons as a file streams past, and afterwards follows the XLinks between them.

Each polygon and each link is an item, numbered in the file's order. Any geometry is thus a range of items.
The loops take an element's children as a slice, which lxml makes much faster than an iterator.
"""

from array import array
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from umbracast.core.arrays import Integers
from umbracast.errors import InputError
from umbracast.io.geo.city.city import NONE, Polygons, expand_ranges, starts_of
from umbracast.io.geo.city.gml.text import (
    HREF,
    Element,
    NumberLists,
    as_table,
    find_keys,
    id_of,
    key_of,
    local_name,
)

_POLYGON_NAMES = frozenset(("Polygon", "PolygonPatch", "Triangle", "Rectangle"))
_RING_ROLES = frozenset(("exterior", "interior", "outerBoundaryIs", "innerBoundaryIs"))
#: Links that lead to further links are followed this many times, which ends any cycle.
_MAX_LINK_DEPTH = 16
#: The most polygons that links may stand for, since a few links can name a large geometry many times.
MAX_LINKED_POLYGONS = 50_000_000


class Members(NamedTuple):
    """The polygons in some ranges of items."""

    polygons: Integers
    #: The range that each is in.
    ranges: Integers
    is_reversed: NDArray[np.bool_]
    #: How many links lead nowhere.
    broken_count: int


class GmlGeometry:
    """The geometries of a file."""

    def __init__(self) -> None:
        #: The number of the top-level feature that is being read.
        self.feature = 0
        #: The `srsDimension` that was last given on an envelope or a geometry, or 0.
        self.dimension = 0
        #: For each item, its number of rings, which is 0 for a link.
        self._ring_counts = array("i")
        #: The ranges of items whose faces are turned over.
        self._reversals: list[tuple[int, int]] = []
        self._coordinates = NumberLists()
        #: Rows of: key, feature, dimension.
        self._rings = array("q")
        #: Rows of: key, feature, item.
        self._links = array("q")
        #: For each geometry with an id, a row of: key, feature, first item, end item, whether it is reversed.
        self._named = array("q")

    @property
    def item_count(self) -> int:
        return len(self._ring_counts)

    def read(self, holder: Element, is_reversed: bool = False) -> None:
        """Adds the items of a property, which holds geometries or links to one."""
        items = self._ring_counts
        if not len(holder):
            if reference := holder.get(HREF):
                self._links.extend((key_of(reference), self.feature, len(items)))
                items.append(0)
            return
        for geometry in holder[:]:
            start, name = len(items), local_name(geometry.tag)
            if name in _POLYGON_NAMES:
                self.add_polygon(geometry)
            else:
                reverses = name == "OrientableSurface" and geometry.get("orientation") == "-"
                for member in geometry[:]:
                    self.read(member, is_reversed ^ reverses)
                if reverses:
                    self._reversals.append((start, len(items)))
            if geometry_id := id_of(geometry):
                self._named.extend((hash(geometry_id), self.feature, start, len(items), is_reversed))

    def name_range(self, key: int, start: int) -> None:
        """Lets links refer to the items from `start` up to the latest."""
        self._named.extend((key, self.feature, start, self.item_count, False))

    def add_polygon(self, polygon: Element) -> None:
        ring_count = 0
        for role in polygon[:]:
            if local_name(role.tag) in _RING_ROLES:
                for ring in role[:]:
                    if len(ring) == 1 and local_name((first := ring[0]).tag) == "posList":
                        text, dimension = first.text or "", dimension_of(first) or self.dimension
                    else:
                        text, dimension = positions_of(ring)
                    self._coordinates.texts.append(text)
                    self._rings.extend((hash(id_of(ring)), self.feature, dimension))
                    ring_count += 1
        if ring_count:
            self._ring_counts.append(ring_count)
            self._coordinates.convert_if_due()

    def polygons(self) -> tuple[Polygons, NDArray[np.bool_]]:
        """Returns the polygons, and whether each has only two dimensions. Their heights are then 0."""
        numbers, counts = self._coordinates.arrays()
        starts, stated = starts_of(counts), as_table(self._rings, 3)[:, 2]

        def is_closed(dimension: int) -> NDArray[np.bool_]:
            closed = (counts % dimension == 0) & (counts >= 4 * dimension)
            for axis in range(dimension):
                firsts = starts[closed] + axis
                closed[closed] = numbers[firsts] == numbers[firsts + counts[closed] - dimension]
            return np.asarray(closed)

        # Files often state no dimension or a wrong one, but a ring shows its own by ending where it starts.
        closed_2d, closed_3d = is_closed(2), is_closed(3)
        is_only_2d = closed_2d & ~closed_3d & ((stated != 3) | (counts % 3 != 0))
        is_flat = np.where(stated == 2, closed_2d | ~closed_3d, is_only_2d)
        dimensions = np.where(is_flat, 2, 3)
        sizes = -(-counts // dimensions) - np.where(is_flat, closed_2d, closed_3d)
        positions, rings = expand_ranges(np.zeros_like(sizes), sizes)
        positions *= dimensions[rings]
        positions += starts[rings]
        vertices = np.empty((len(positions), 3))
        for axis in range(3):
            vertices[:, axis] = numbers.take(positions + axis, mode="clip")
        vertices[is_flat[rings], 2] = 0
        vertices[(counts % dimensions != 0)[rings]] = np.nan
        ring_counts = np.asarray(self._ring_counts, int)
        ring_counts = ring_counts[ring_counts > 0]
        plain = np.full(len(ring_counts), NONE)
        polygons = Polygons(vertices, np.arange(len(vertices)), sizes, ring_counts, plain, plain.copy())
        return polygons, is_flat[starts_of(ring_counts)]

    def find_rings(self, references: Integers) -> Integers:
        """The index of the ring that each row of a key and a feature refers to, or NONE."""
        return find_keys(as_table(self._rings, 3), references)

    def members_of_named(self, references: Integers) -> Members:
        """The polygons of the geometry that each row of a key and a feature refers to."""
        return self.members(*self._find_ranges(references)[:2])

    def _find_ranges(self, references: Integers) -> Integers:
        """The first items, the end items and the reversals of named geometries. Unknown ones are empty."""
        named = as_table(self._named, 5)
        return np.asarray(np.vstack([named[:, 2:], (NONE, NONE, 0)])[find_keys(named, references)].T)

    def members(self, starts: Integers, ends: Integers) -> Members:
        """The polygons in ranges of items, with those that their links lead to."""
        is_polygon = np.asarray(self._ring_counts) > 0
        # An item's index among the polygons, or among the links.
        indices = np.where(is_polygon, np.cumsum(is_polygon), np.cumsum(~is_polygon)) - 1
        is_item_reversed = np.zeros(len(is_polygon), bool)
        for start, end in self._reversals:
            is_item_reversed[start:end] ^= True
        targets = self._find_ranges(as_table(self._links, 3))
        ranges, is_reversed = np.arange(len(starts)), np.zeros(len(starts), bool)
        found = []
        broken_count = total = 0
        for _ in range(_MAX_LINK_DEPTH):
            total += int((ends - starts).sum())
            if total > len(is_polygon) + MAX_LINKED_POLYGONS:
                raise InputError(
                    f"its links stand for more than the limit of {MAX_LINKED_POLYGONS:,} polygons"
                )
            items, sources = expand_ranges(starts, ends - starts)
            ranges, is_reversed = ranges[sources], is_reversed[sources] ^ is_item_reversed[items]
            is_link = ~is_polygon[items]
            found.append((indices[items[~is_link]], ranges[~is_link], is_reversed[~is_link]))
            if not is_link.any():
                break
            starts, ends, was_reversed = targets[:, indices[items[is_link]]]
            ranges, is_reversed = ranges[is_link], is_reversed[is_link] ^ was_reversed.astype(bool)
            broken_count += int((starts == NONE).sum())
        polygons, ranges, is_reversed = map(np.concatenate, zip(*found, strict=True))
        return Members(polygons, ranges, is_reversed, broken_count)


def dimension_of(element: Element) -> int:
    """The element's `srsDimension`, or 0 if it has none."""
    stated = element.get("srsDimension")
    return 3 if stated == "3" else 2 if stated == "2" else 0


def positions_of(geometry: Element) -> tuple[str, int]:
    """The coordinates of a ring or a point in any of GML's spellings, and their dimension, or 0."""
    texts, dimension = [], 0
    for element in geometry.iter("{*}pos", "{*}posList", "{*}coordinates", "{*}coord"):
        name, text = local_name(element.tag), " ".join(element.itertext())
        if name == "coordinates":
            separators = {element.get("cs", ","): " ", element.get("ts", " "): " "}
            text = text.translate(str.maketrans(separators | {element.get("decimal", "."): "."}))
        dimension = len(text.split()) if name in ("pos", "coord") else dimension_of(element)
        texts.append(text)
    return " ".join(texts), dimension
