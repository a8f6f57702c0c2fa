"""Reads a tileset of OGC 3D Tiles 1.0 or 1.1 from disk, at one level of detail, as a single model."""

import math
import mmap
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from umbracast.core import validate, vecmath
from umbracast.core.arrays import Floats
from umbracast.errors import InputError, about
from umbracast.geo import geodesy, georeferencing
from umbracast.geo.reprojection import reproject_mesh
from umbracast.io.files import reporting_damage
from umbracast.io.geo.tiles import ecef
from umbracast.io.geo.tiles.contents import read_content
from umbracast.io.geo.tiles.crop import Crop
from umbracast.io.geo.tiles.resources import TilesetFolder
from umbracast.io.geo.tiles.traversal import SIZE_ADVICE, Traversal
from umbracast.io.models.gltf.decoders import GZIP_MAGIC
from umbracast.io.models.gltf.document import Document
from umbracast.io.units import rotation_to_z_up
from umbracast.scene.meshes.mesh import Mesh, check_triangle_count
from umbracast.scene.meshes.model import Model, PlacedMesh

#: Metres. No ground is higher, so a position with a larger z is not an easting, a northing and a height.
_MAX_HEIGHT = 9000


def read_tileset(
    file: Path, lod: float | None = None, crop: ArrayLike | None = None, crop_crs: str | None = None
) -> Model:
    """Reads a tileset, or a single tile. `lod` is how many levels to descend from the root, by default all.

    With `crop`, only the tiles that reach into that rectangle are read, as `Crop` describes. A tileset on
    the Earth's surface is converted to a local CRS, with heights above the ellipsoid.
    """
    with about("lod"):
        lod = validate.optional(validate.number(0))(lod)
    with about("crop_crs"):
        crop_crs = geodesy.as_crs(crop_crs)
    with about("crop"):
        make_crop = None if crop is None else partial(Crop, validate.floats(4)(crop), crop_crs)
    folder = TilesetFolder(file)
    meshes: list[Mesh] = []
    triangle_count = 0
    with reporting_damage("tileset"), np.errstate(all="ignore"):
        traversal = Traversal(folder, math.inf if lod is None else lod, make_crop)
        for (resource, up_axis), transforms in traversal.contents.items():
            z_up_from_gltf = vecmath.affine(rotation_to_z_up(up_axis))
            with folder.opened(resource, "tile") as data:
                for mesh in read_content(data, resource.file, np.array(transforms), z_up_from_gltf, folder):
                    meshes.append(mesh)
                    triangle_count += mesh.triangle_count
                    check_triangle_count(triangle_count, SIZE_ADVICE)
    if not traversal.crop:
        return _georeference(meshes)
    if not meshes:
        raise traversal.crop.empty_error()
    model = _georeference(meshes, traversal.crop.model_crs)
    model.note = (
        f"only the tiles that reach into the crop were read, which was taken in {traversal.crop.units}"
    )
    return model


def belongs_to_tiles(file: Path) -> bool:
    """Whether a file is a gzipped tileset, or a glTF that CESIUM_RTC places on the Earth as it would a tile.

    A centre that can be an easting, a northing and a height is taken for those, since some of them are as
    far from the origin as the Earth's surface is.
    """
    suffix = file.suffix.lower()
    if suffix not in (".json", ".glb", ".gltf"):
        return False
    with file.open("rb") as stream, mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as data:
        if suffix == ".json":
            return data[:2] == GZIP_MAGIC
        # A GLB's JSON follows 20 bytes of headers, which give its length.
        json_end = 20 + int.from_bytes(data[12:16], "little") if data[:4] == b"glTF" else len(data)
        if data[:2] != GZIP_MAGIC and data.find(b"CESIUM_RTC", 0, json_end) < 0:
            return False
    with reporting_damage("glTF"):
        center = Document(file.read_bytes(), file).rtc_center
    is_on_map = center[:2].min() > 0 and abs(center[2]) < _MAX_HEIGHT
    return ecef.is_on_surface(center) and not is_on_map


def _georeference(meshes: list[Mesh], crs: str | None = None) -> Model:
    """Makes a model of the meshes. If they are in ECEF, they go to `crs`, or else one around their centre."""
    if not meshes:
        return Model(meshes)
    placed_meshes = [PlacedMesh(mesh) for mesh in meshes]
    center = georeferencing.mesh_bounds(placed_meshes).mean(0)
    if not ecef.is_on_surface(center):
        if all(ecef.is_on_surface(placed.bounds().mean(0)) for placed in placed_meshes):
            raise InputError("it covers too much of the Earth for one scene; choose a part with `crop=`")
        return Model(meshes)
    crs = crs or ecef.local_crs_at(center)

    def local_from_ecef(points: Floats) -> Floats:
        geodetic = geodesy.ecef_to_geodetic(points.reshape(-1, 3))
        return geodesy.reproject(geodetic, geodesy.LONLAT, crs).reshape(points.shape)

    reprojected = [reproject_mesh(placed, local_from_ecef) for placed in placed_meshes]
    return Model(reprojected, crs=crs, datum="ellipsoid")
