"""Reads a tileset of OGC 3D Tiles 1.0 or 1.1 from disk, at one level of detail, as a single model."""

import json
import math
from collections import defaultdict
from contextlib import nullcontext
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

import numpy as np

from umbracast.core import validate, vecmath
from umbracast.core.arrays import Floats
from umbracast.errors import InputError, about
from umbracast.geo import geodesy, georeferencing
from umbracast.geo.reprojection import reproject_mesh
from umbracast.io.files import reading, reporting_damage
from umbracast.io.geo.tiles.contents import read_content, read_gzipped
from umbracast.io.models.gltf.document import Json
from umbracast.io.units import rotation_to_z_up
from umbracast.scene.meshes.mesh import Mesh, check_triangle_count
from umbracast.scene.meshes.model import Model, PlacedMesh

#: The most tiles that are visited. A few small files that refer to each other can describe billions.
MAX_TILES = 250_000
#: The most levels to which tiles, or tilesets, may be nested.
MAX_DEPTH = 100
_SUPPORTED_EXTENSIONS = {"3DTILES_content_gltf", "3DTILES_metadata", "3DTILES_multiple_contents"}
#: A tileset whose centre lies between these distances from the origin, in metres, is on the Earth's surface
#: in Earth-centred, Earth-fixed (ECEF) coordinates.
_ECEF_RADIUS_RANGE = 6.3e6, 6.45e6
_LOD_ADVICE = "; choose a coarser level with `lod=`"


def read_tileset(file: Path, lod: float | None = None) -> Model:
    """Reads a tileset, or a single tile. `lod` is how many levels to descend from the root, by default all.

    A tileset on the Earth's surface is converted to a local CRS, with heights above the ellipsoid.
    """
    with about("lod"):
        lod = validate.optional(validate.number(0))(lod)
    file = file.resolve()
    traversal = _Traversal(file.parent, max_depth=math.inf if lod is None else lod)
    meshes: list[Mesh] = []
    triangle_count = 0
    with reporting_damage("tileset"), np.errstate(all="ignore"):
        root = _TileState(transform=np.eye(4), depth=0, refine="REPLACE", up_axis="y", tilesets=())
        traversal.visit_content(file, root)
        for (tile, up_axis), transforms in traversal.contents.items():
            # The caller already puts the name of the root file in messages.
            with reading(tile) if tile != file else nullcontext(), reporting_damage("tile"):
                z_up_from_gltf = vecmath.affine(rotation_to_z_up(up_axis))
                for mesh in read_content(
                    read_gzipped(tile), tile, np.array(transforms), z_up_from_gltf, traversal.resolve_uri
                ):
                    meshes.append(mesh)
                    triangle_count += mesh.triangle_count
                    check_triangle_count(triangle_count, _LOD_ADVICE)
    return _georeference(meshes)


def _georeference(meshes: list[Mesh]) -> Model:
    """Makes a model of the meshes. If they are in ECEF, they are reprojected to a CRS around their centre."""
    placed_meshes = [PlacedMesh(mesh) for mesh in meshes]
    center = georeferencing.mesh_bounds(placed_meshes).mean(0) if meshes else np.zeros(3)
    min_radius, max_radius = _ECEF_RADIUS_RANGE
    if not min_radius < np.linalg.norm(center) < max_radius:
        return Model(meshes)
    longitude, latitude, _ = geodesy.ecef_to_geodetic(center[None])[0]
    crs = geodesy.as_crs(geodesy.local_crs(longitude, latitude))

    def local_from_ecef(points: Floats) -> Floats:
        geodetic = geodesy.ecef_to_geodetic(points.reshape(-1, 3))
        return geodesy.reproject(geodetic, geodesy.LONLAT, crs).reshape(points.shape)

    reprojected = [reproject_mesh(placed, local_from_ecef) for placed in placed_meshes]
    return Model(reprojected, crs=crs, datum="ellipsoid")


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
    #: The tileset files that lead to the tile, outermost first.
    tilesets: tuple[Path, ...]


class _Traversal:
    """Walks the tree of tiles depth first, and lists the content files that are to be drawn.

    No content is read meanwhile, so a tileset that is too large is refused quickly, and a file that
    several tiles share is later read only once.
    """

    def __init__(self, folder: Path, max_depth: float) -> None:
        self._folder = folder
        self._max_depth = max_depth
        self._tile_count = 0
        self._tilesets: dict[Path, Json] = {}
        self._resolved_uris: dict[tuple[Path, str], Path] = {}
        #: For each content file and its up axis, the transform of every tile that draws it.
        self.contents: dict[tuple[Path, str], list[Floats]] = defaultdict(list)

    def visit_content(self, file: Path, state: _TileState) -> None:
        """Lists a tile's content file, or descends into it if it is another tileset."""
        if file.suffix.lower() != ".json":
            self.contents[file, state.up_axis].append(state.transform)
            return
        if file in state.tilesets:
            raise InputError(f"{file.name} holds itself")
        if file not in self._tilesets:
            with reading(file) if state.tilesets else nullcontext(), reporting_damage("tileset"):
                self._tilesets[file] = json.loads(read_gzipped(file))
        tileset = self._tilesets[file]
        if unsupported := set(tileset.get("extensionsRequired", ())) - _SUPPORTED_EXTENSIONS:
            raise InputError(f"it requires {', '.join(sorted(unsupported))}, which is not supported")
        up_axis = tileset["asset"].get("gltfUpAxis", state.up_axis).lower()
        self._visit_tile(tileset["root"], state._replace(up_axis=up_axis, tilesets=(*state.tilesets, file)))

    def _visit_tile(self, tile: Json, state: _TileState) -> None:
        if "implicitTiling" in tile or "3DTILES_implicit_tiling" in tile.get("extensions", {}):
            raise InputError("implicit tiling is not supported")
        if "transform" in tile:
            state = state._replace(transform=state.transform @ vecmath.from_column_major(tile["transform"]))
        if "refine" in tile:
            state = state._replace(refine=tile["refine"].upper())
        contents = _contents_of(tile)
        self._tile_count += max(len(contents), 1)
        if self._tile_count > MAX_TILES:
            raise InputError(f"it has more than the limit of {MAX_TILES:,} tiles{_LOD_ADVICE}")
        if max(state.depth, len(state.tilesets)) > MAX_DEPTH:
            raise InputError(f"its tiles are nested past the limit of {MAX_DEPTH} levels")
        # A tile with no content is refined even past the chosen depth, because it would leave a gap.
        children = tile.get("children", []) if state.depth < self._max_depth or not contents else []
        if state.refine == "ADD" or not children:
            for content in contents:
                uri = content.get("uri") or content["url"]  # Tilesets from before 1.0 say "url".
                self.visit_content(self.resolve_uri(state.tilesets[-1], uri), state)
        if children:
            child_state = state._replace(depth=state.depth + 1)
            for child in children:
                self._visit_tile(child, child_state)

    def resolve_uri(self, referrer: Path, uri: str) -> Path:
        """Returns the file that a URI in `referrer` names, which must lie in the root tileset's folder."""
        if (referrer, uri) not in self._resolved_uris:
            parts = urlsplit(uri)
            file = (referrer.parent / unquote(parts.path).replace("\\", "/")).resolve()
            if parts.scheme or parts.netloc or not file.is_relative_to(self._folder):
                raise InputError(f"'{uri[:80]}' is not in the tileset's folder, which is all that is read")
            self._resolved_uris[referrer, uri] = file
        return self._resolved_uris[referrer, uri]


def _contents_of(tile: Json) -> list[Json]:
    """Returns a tile's contents, of which it has one, a list in 1.1, or a list in an extension of 1.0."""
    holder = tile.get("extensions", {}).get("3DTILES_multiple_contents", tile)
    contents: Any = holder.get("contents") or holder.get("content") or []
    return contents if isinstance(contents, list) else [contents]
