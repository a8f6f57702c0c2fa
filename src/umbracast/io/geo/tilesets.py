"""3D Tiles 1.0 and 1.1, from disk."""

import json
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import numpy as np

from umbracast.errors import InputError, about
from umbracast.io.files import damaged, reading
from umbracast.io.geo.tile_contents import read_content, unpacked
from umbracast.io.gltf.document import Json
from umbracast.io.units import turn_from
from umbracast.scene import space, values
from umbracast.scene.geo import earth, layers
from umbracast.scene.geo.warping import warped
from umbracast.scene.mesh import MOST_TRIANGLES, Mesh
from umbracast.scene.model import Model, Placement
from umbracast.scene.values import Floats

_UNDERSTOOD = {"3DTILES_content_gltf", "3DTILES_metadata", "3DTILES_multiple_contents"}
#: Metres from the Earth's centre, between which a tileset counts as standing on it.
_SURFACE = 6.3e6, 6.45e6


def read_tileset(file: Path, lod: float | None = None) -> Model:
    """`lod` is how many levels to go down from the root."""
    with about("lod"):
        lod = values.optional(values.number(0))(lod)
    meshes, count = [], 0
    with damaged("tileset"):
        for mesh in _Walk(file.resolve().parent, lod).content(
            file.resolve(), np.eye(4), 0, "REPLACE", "y", ()
        ):
            meshes.append(mesh)
            if (count := count + mesh.triangle_count) > MOST_TRIANGLES:
                raise InputError(
                    f"it holds more than {MOST_TRIANGLES:,} triangles; choose a coarser level with --lod"
                )
    placements = [Placement(mesh) for mesh in meshes]
    middle = layers.box_of(placements).mean(0) if meshes else np.zeros(3)
    if not _SURFACE[0] < np.linalg.norm(middle) < _SURFACE[1]:
        return Model(meshes)
    crs = earth.as_crs(earth.crs_around(*earth.from_earth_centred(middle[None])[0, :2]))

    def convert(points: Floats) -> Floats:
        return earth.reproject(earth.from_earth_centred(points.reshape(-1, 3)), earth.LONLAT, crs).reshape(
            points.shape
        )

    return Model([warped(placement, convert) for placement in placements], crs=crs, datum="ellipsoid")


class _Walk:
    def __init__(self, home: Path, deepest: float | None) -> None:
        self._home, self._deepest = home, np.inf if deepest is None else deepest

    def content(
        self, file: Path, matrix: Floats, depth: int, refine: str, up: str, within: tuple[Path, ...]
    ) -> Iterator[Mesh]:
        """`within` lists the tilesets that led here."""
        if file in within:
            raise InputError(f"{file.name} holds itself")
        with reading(file) if within else nullcontext(), damaged("tile"):
            data = unpacked(file.read_bytes())
            tileset = json.loads(data) if file.suffix.lower() == ".json" else None
            if tileset is None:
                turn = space.affine(turn_from(up))
                yield from read_content(data, file, matrix, turn, lambda uri: self._path(file, uri))
                return
            if unknown := set(tileset.get("extensionsRequired", ())) - _UNDERSTOOD:
                raise InputError(f"it requires {', '.join(sorted(unknown))}, which is not supported")
            up = tileset["asset"].get("gltfUpAxis", up).lower()
        yield from self._tile(tileset["root"], matrix, depth, refine, up, (*within, file))

    def _tile(
        self, tile: Json, matrix: Floats, depth: int, refine: str, up: str, within: tuple[Path, ...]
    ) -> Iterator[Mesh]:
        extensions = tile.get("extensions", {})
        if "implicitTiling" in tile or "3DTILES_implicit_tiling" in extensions:
            raise InputError("implicit tiling is not supported")
        matrix = matrix @ np.reshape(tile.get("transform", np.eye(4)), (4, 4)).T
        refine = tile.get("refine", refine).upper()
        several = extensions.get("3DTILES_multiple_contents", tile)
        given: Any = several.get("contents") or several.get("content") or []
        contents = given if isinstance(given, list) else [given]
        # Past the chosen depth, only a tile with nothing to show is looked into.
        children = tile.get("children", []) if depth < self._deepest or not contents else []
        for content in contents if refine == "ADD" or not children else ():
            file = self._path(within[-1], content.get("uri") or content["url"])
            yield from self.content(file, matrix, depth, refine, up, within)
        for child in children:
            yield from self._tile(child, matrix, depth + 1, refine, up, within)

    def _path(self, beside: Path, uri: str) -> Path:
        parts = urlsplit(uri)
        file = (beside.parent / unquote(parts.path).replace("\\", "/")).resolve()
        if parts.scheme or not file.is_relative_to(self._home):
            raise InputError(f"'{uri[:80]}' is not in the tileset's folder, which is all that is read")
        return file
