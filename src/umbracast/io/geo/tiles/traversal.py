"""Walks a tileset's tree of tiles, and lists the contents that are to be drawn."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from umbracast.core import vecmath
from umbracast.core.arrays import Floats
from umbracast.errors import InputError
from umbracast.io.geo.tiles.crop import Crop
from umbracast.io.geo.tiles.implicit import ImplicitTile, ImplicitTree
from umbracast.io.geo.tiles.resources import Resource, TilesetFolder
from umbracast.io.models.gltf.decoders import Json, decode_json

#: The most tiles that are visited. A few small files that refer to each other can describe billions.
MAX_TILES = 250_000
#: The most levels to which tiles, or tilesets, may be nested.
MAX_DEPTH = 100
SIZE_ADVICE = "; choose a coarser level with `lod=`, or a part with `crop=`"
_SUPPORTED_EXTENSIONS = {
    "3DTILES_batch_table_hierarchy",
    "3DTILES_bounding_volume_S2",
    "3DTILES_content_gltf",
    "3DTILES_implicit_tiling",
    "3DTILES_metadata",
    "3DTILES_multiple_contents",
}
#: A file with another suffix, or with none, is opened to see whether it is a tileset.
_CONTENT_SUFFIXES = (".b3dm", ".i3dm", ".cmpt", ".pnts", ".glb", ".gltf")


class _TileState(NamedTuple):
    """What a tile inherits from its ancestors."""

    #: (4, 4), from the tile's coordinates to those of the root tileset.
    transform: Floats
    #: Levels below the root tile.
    depth: int
    #: "ADD" if a tile is drawn along with its children, or "REPLACE" if they are drawn in its place.
    refine: str
    #: The axis that points up in the tile's glTF.
    up_axis: str
    #: The tilesets that lead to the tile, outermost first.
    tilesets: tuple[Resource, ...]


class Traversal:
    """Walks the tree depth first. `make_crop` is given the root tile's volume and transform.

    No content is read meanwhile, so a tileset that is too large is refused quickly, and a file that
    several tiles share is later read only once.
    """

    def __init__(
        self, folder: TilesetFolder, max_depth: float, make_crop: Callable[[Json, Floats], Crop] | None
    ) -> None:
        self._folder = folder
        self._max_depth = max_depth
        self._make_crop = make_crop
        self._tile_count = 0
        self._tilesets: dict[Resource, Json | None] = {}
        #: This stays None if the root file is a single tile.
        self.crop: Crop | None = None
        #: For each content and its up axis, the transform of every tile that draws it.
        self.contents: dict[tuple[Resource, str], list[Floats]] = defaultdict(list)
        self._visit_content(folder.root, _TileState(np.eye(4), 0, "REPLACE", "y", ()))

    def _visit_content(self, resource: Resource, state: _TileState) -> None:
        """Lists a tile's content, or descends into it if it is another tileset."""
        if resource not in self._tilesets:
            self._tilesets[resource] = self._read_if_tileset(resource)
        if (tileset := self._tilesets[resource]) is None:
            self.contents[resource, state.up_axis].append(state.transform)
            return
        if resource in state.tilesets:
            raise InputError(f"{resource.file.name} holds itself")
        if unsupported := set(tileset.get("extensionsRequired", ())) - _SUPPORTED_EXTENSIONS:
            raise InputError(f"it requires {', '.join(sorted(unsupported))}, which is not supported")
        up_axis = tileset["asset"].get("gltfUpAxis", state.up_axis).lower()
        self._visit_tile(
            tileset["root"], state._replace(up_axis=up_axis, tilesets=(*state.tilesets, resource))
        )

    def _read_if_tileset(self, resource: Resource) -> Json | None:
        if resource.inline_data is None and resource.file.suffix.lower() in _CONTENT_SUFFIXES:
            return None
        with self._folder.opened(resource, "tileset") as data:
            if data[:4].isalnum():  # Each binary format starts with four letters or digits.
                return None
            document = decode_json(data)
            return document if "root" in document or "geometricError" in document else None

    def _visit_tile(self, tile: Json | ImplicitTile, state: _TileState) -> bool:
        """Returns whether the tile or any under it has content. One that is cropped away counts."""
        if not isinstance(tile, ImplicitTile):
            tile, state = self._enter(tile, state)
        if self.crop:
            volume = tile.volume() if isinstance(tile, ImplicitTile) else tile.get("boundingVolume", {})
            if not self.crop.overlaps(volume, state.transform):
                self._tile_count += 1
                return True
        contents = tile.contents() if isinstance(tile, ImplicitTile) else _contents_of(tile)
        self._tile_count += max(len(contents), 1)
        if self._tile_count > MAX_TILES:
            raise InputError(f"it has more than the limit of {MAX_TILES:,} tiles{SIZE_ADVICE}")
        if max(state.depth, len(state.tilesets)) > MAX_DEPTH:
            raise InputError(f"its tiles are nested past the limit of {MAX_DEPTH} levels")
        if state.refine == "ADD":
            self._draw(contents, state)
        is_refined = False
        # A tile with no content is refined even past the chosen depth, because it would leave a gap.
        if state.depth < self._max_depth or not contents:
            children = tile.children() if isinstance(tile, ImplicitTile) else tile.get("children")
            if children:
                child_state = state._replace(depth=state.depth + 1)
                for child in children:
                    is_refined |= self._visit_tile(child, child_state)
        if state.refine != "ADD" and not is_refined:
            self._draw(contents, state)
        return is_refined or bool(contents)

    def _enter(self, tile: Json, state: _TileState) -> tuple[Json | ImplicitTile, _TileState]:
        """Applies what a tile's JSON sets, and returns the root of its implicit tree if it has one."""
        if "transform" in tile:
            state = state._replace(transform=state.transform @ vecmath.from_column_major(tile["transform"]))
        if "refine" in tile:
            state = state._replace(refine=tile["refine"].upper())
        volume = tile.get("boundingVolume", {})
        if self._make_crop and not self.crop:
            self.crop = self._make_crop(volume, state.transform)
        tiling = tile.get("implicitTiling", tile.get("extensions", {}).get("3DTILES_implicit_tiling"))
        if tiling is None:
            return tile, state
        tree = ImplicitTree(tiling, volume, _contents_of(tile), state.tilesets[-1].file, self._folder)
        return ImplicitTile(tree), state

    def _draw(self, contents: list[Json], state: _TileState) -> None:
        for content in contents:
            if not self.crop or self.crop.overlaps(content.get("boundingVolume", {}), state.transform):
                uri = content.get("uri") or content["url"]  # Tilesets from before 1.0 say "url".
                self._visit_content(self._folder.resolve(state.tilesets[-1].file, uri), state)


def _contents_of(tile: Json) -> list[Json]:
    """Returns a tile's contents, of which it has one, a list in 1.1, or a list in an extension of 1.0."""
    holder = tile.get("extensions", {}).get("3DTILES_multiple_contents", tile)
    contents: Any = holder.get("contents") or holder.get("content") or []
    return contents if isinstance(contents, list) else [contents]
