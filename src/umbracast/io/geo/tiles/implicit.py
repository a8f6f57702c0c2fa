"""Implicit tiling, in which subtree files say which tiles of a regular quadtree or octree exist.

This is the `implicitTiling` of 3D Tiles 1.1, and the 3DTILES_implicit_tiling extension of 1.0.
"""

import struct
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from umbracast.errors import InputError
from umbracast.io.geo.tiles.resources import TilesetFolder
from umbracast.io.models.gltf.decoders import Json, decode_json

_AXIS_COUNTS = {"QUADTREE": 2, "OCTREE": 3}
_SUBTREE_HEADER = struct.Struct("<4sIQQ")
#: Metadata may give a tile a volume that overhangs its cell. It is allowed this many cells on each side.
_OVERHANG = 0.5

#: Says whether the tile, the content or the child subtree with an index exists.
Availability = Callable[[int], bool]


class _Subtree(NamedTuple):
    """What exists in a few levels of the tree, in Morton order, level after level."""

    has_tile: Availability
    #: One for each of the implicit root's contents.
    has_content: list[Availability]
    has_child_subtree: Availability
    has_tile_metadata: bool


class ImplicitTree:
    """What all the tiles under one implicit root share. `file` is the tileset that holds the root."""

    def __init__(
        self, tiling: Json, volume: Json, contents: list[Json], file: Path, folder: TilesetFolder
    ) -> None:
        self.axis_count = _AXIS_COUNTS[tiling["subdivisionScheme"].upper()]
        self.level_count = int(tiling.get("availableLevels") or tiling["maximumLevel"] + 1)
        self.subtree_levels = int(tiling["subtreeLevels"])
        if self.subtree_levels < 1:
            raise InputError(f"a subtree cannot have {self.subtree_levels} levels")
        self.volume = volume
        self.content_templates: list[str] = [content.get("uri") or content["url"] for content in contents]
        self.subtree_template: str = tiling["subtrees"]["uri"]
        self._file = file
        self._folder = folder

    def read_subtree(self, uri: str) -> _Subtree:
        """Reads a subtree file, which is JSON, or JSON and a buffer behind a binary header."""
        resource = self._folder.resolve(self._file, uri)
        with self._folder.opened(resource, "subtree") as data:
            text, binary = _split_subtree(data)
            subtree = decode_json(text)

            def read_buffer(buffer: Json) -> bytes:
                if "uri" not in buffer:
                    return binary
                with self._folder.opened(
                    self._folder.resolve(resource.file, buffer["uri"]), "buffer"
                ) as stored:
                    return stored

            def availability(entry: Json) -> Availability:
                if "constant" in entry:
                    return lambda _: bool(entry["constant"])
                view = subtree["bufferViews"][entry.get("bitstream", entry.get("bufferView"))]
                start = view.get("byteOffset", 0)
                bits = read_buffer(subtree["buffers"][view["buffer"]])[start : start + view["byteLength"]]

                def is_set(index: int) -> bool:
                    if index >> 3 >= len(bits):
                        raise InputError(f"{resource.file}: the subtree has too few bits for its levels")
                    return bool(bits[index >> 3] >> (index & 7) & 1)

                return is_set

            extensions = subtree.get("extensions", {})
            contents = extensions.get("3DTILES_multiple_contents", subtree).get("contentAvailability", [])
            return _Subtree(
                availability(subtree["tileAvailability"]),
                [availability(entry) for entry in (contents if isinstance(contents, list) else [contents])],
                availability(subtree["childSubtreeAvailability"]),
                "tileMetadata" in subtree or "3DTILES_metadata" in extensions,
            )


class ImplicitTile:
    """A tile of an implicit tree. Its subtree is read only when its contents or children are asked for."""

    def __init__(
        self,
        tree: ImplicitTree,
        level: int = 0,
        coordinates: tuple[int, ...] = (0, 0, 0),
        morton_index: int = 0,
        parent_subtree: _Subtree | None = None,
    ) -> None:
        self._tree = tree
        self._level = level
        self._coordinates = coordinates
        #: The tile's place within its level of its own subtree.
        self._morton_index = morton_index
        self._parent_subtree = parent_subtree

    def volume(self) -> Json:
        """The tile's share of the root's box or region. It is empty if the root has neither."""
        cell_counts = np.where(np.arange(3) < self._tree.axis_count, 2.0**self._level, 1)
        margin = _OVERHANG if self._parent_subtree and self._parent_subtree.has_tile_metadata else 0
        low, high = np.add(self._coordinates, [[-margin], [1 + margin]]) / cell_counts
        if box := self._tree.volume.get("box"):
            center, half_axes = np.array(box[:3], float), np.array(box[3:], float).reshape(3, 3)
            return {
                "box": [*center + (low + high - 1) @ half_axes, *((high - low)[:, None] * half_axes).flat]
            }
        if region := self._tree.volume.get("region"):
            west, south, east, north, bottom, top = region
            size = east - west + (2 * np.pi if east < west else 0), north - south, top - bottom
            low, high = np.array([low, high]) * size + (west, south, bottom)
            return {"region": [*low[:2], *high[:2], low[2], high[2]]}
        return {}

    def contents(self) -> list[Json]:
        """The content objects that exist, each with its URI."""
        index = self._first_index(self._level % self._tree.subtree_levels) + self._morton_index
        pairs = zip(self._tree.content_templates, self._subtree.has_content, strict=False)
        return [{"uri": self._fill(template)} for template, has_content in pairs if has_content(index)]

    def children(self) -> list["ImplicitTile"]:
        """The children that exist."""
        tree, level, subtree = self._tree, self._level + 1, self._subtree
        if level >= tree.level_count:
            return []
        level_in_subtree = level % tree.subtree_levels
        exists = subtree.has_tile if level_in_subtree else subtree.has_child_subtree
        first_index = self._first_index(level_in_subtree)
        x, y, z = self._coordinates
        children = []
        for child in range(1 << tree.axis_count):
            morton_index = self._morton_index << tree.axis_count | child
            if exists(first_index + morton_index):
                coordinates = 2 * x + (child & 1), 2 * y + (child >> 1 & 1), 2 * z + (child >> 2)
                own_index = morton_index if level_in_subtree else 0
                children.append(ImplicitTile(tree, level, coordinates, own_index, subtree))
        return children

    @cached_property
    def _subtree(self) -> _Subtree:
        if self._parent_subtree and self._level % self._tree.subtree_levels:
            return self._parent_subtree
        return self._tree.read_subtree(self._fill(self._tree.subtree_template))

    def _first_index(self, level_in_subtree: int) -> int:
        """The number of tiles in the levels of a subtree that come before this one."""
        child_count = 1 << self._tree.axis_count
        return int(child_count**level_in_subtree - 1) // (child_count - 1)

    def _fill(self, template: str) -> str:
        for name, value in zip(
            ("{level}", "{x}", "{y}", "{z}"), (self._level, *self._coordinates), strict=True
        ):
            template = template.replace(name, str(value))
        return template


def _split_subtree(data: bytes) -> tuple[bytes, bytes]:
    """The JSON of a subtree file, and its internal buffer."""
    if not data.startswith(b"subt"):
        return data, b""
    _, _, json_bytes, _ = _SUBTREE_HEADER.unpack_from(data)
    json_end = _SUBTREE_HEADER.size + json_bytes
    return data[_SUBTREE_HEADER.size : json_end], data[json_end:]
