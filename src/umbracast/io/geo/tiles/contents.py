"""Reads the content of one tile of 3D Tiles.

That is glTF, either alone or wrapped as a Batched 3D Model (b3dm) or an Instanced 3D Model (i3dm), or it
is a Composite (cmpt) of several such contents.
"""

import struct
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from umbracast.core import vecmath
from umbracast.core.arrays import Floats
from umbracast.errors import InputError
from umbracast.geo import geodesy
from umbracast.io.geo.tiles import ecef
from umbracast.io.geo.tiles.resources import TilesetFolder
from umbracast.io.models.gltf.decoders import decode_json
from umbracast.io.models.gltf.document import Document
from umbracast.io.models.gltf.reader import read_meshes
from umbracast.scene.meshes.mesh import Mesh, check_instance_count, check_triangle_count

#: The bytes in each format's header, by the magic number with which it starts.
_HEADER_BYTES = {b"b3dm": 28, b"i3dm": 32, b"cmpt": 16}
_UNSUPPORTED_FORMATS = {
    b"pnts": "point clouds (pnts)",
    b"vctr": "vector tiles (vctr)",
    b"geom": "geometry tiles (geom)",
}
_UINT16_MAX = 65535


def read_content(
    data: bytes,
    file: Path,
    world_from_tile: Floats,
    z_up_from_gltf: Floats,
    folder: TilesetFolder,
) -> Iterator[Mesh]:
    """Yields the meshes in `data`, which came from `file`, with every transform put in their `instances`.

    `world_from_tile` (N, 4, 4) holds a matrix for each tile that draws this content, and `z_up_from_gltf`
    (4, 4) turns the glTF's up axis to z.
    """
    magic = data[:4]
    if magic in _UNSUPPORTED_FORMATS:
        raise InputError(f"{_UNSUPPORTED_FORMATS[magic]} are not supported")
    if magic == b"cmpt":
        for inner in _split_composite(data):
            yield from read_content(inner, file, world_from_tile, z_up_from_gltf, folder)
        return
    gltf = data
    tile_from_model: Floats = np.eye(4)[None]
    if magic == b"b3dm":
        table, gltf = _split_feature_table(data)
        tile_from_model = vecmath.affine(np.eye(3), table.global_value("RTC_CENTER", "<f4", 3))[None]
    elif magic == b"i3dm":
        table, gltf = _split_feature_table(data)
        tile_from_model = _instance_matrices(table)
        is_embedded = _uint32_at(data, 28)  # This is the header's gltfFormat. With 0, the body is a URI.
        if not is_embedded:
            model = folder.resolve(file, gltf.decode().strip("\0 "))
            with folder.opened(model, "glTF") as gltf:
                file = model.file
    document = Document(gltf, file, partial(folder.find_file, file))
    check_instance_count(len(world_from_tile) * len(tile_from_model))
    world_from_model = _all_products(world_from_tile, tile_from_model)
    world_from_gltf = world_from_model @ vecmath.affine(np.eye(3), document.rtc_center) @ z_up_from_gltf
    if not len(world_from_gltf):
        return
    for mesh in read_meshes(document):
        gltf_from_mesh = np.eye(4)[None] if mesh.instances is None else mesh.instances
        check_triangle_count(len(world_from_gltf) * mesh.triangle_count)
        check_instance_count(len(world_from_gltf) * len(gltf_from_mesh))
        mesh.instances = _all_products(world_from_gltf, gltf_from_mesh)
        yield mesh


def _all_products(left: Floats, right: Floats) -> Floats:
    """Multiplies each of the matrices (M, 4, 4) by each of (N, 4, 4), giving (M × N, 4, 4)."""
    return (left[:, None] @ right).reshape(-1, 4, 4)


def _uint32_at(data: bytes, offset: int) -> int:
    return int(struct.unpack_from("<I", data, offset)[0])


def _split_composite(data: bytes) -> Iterator[bytes]:
    """Yields the tiles in a cmpt. Their count is at its byte 12, and each has its length at byte 8."""
    start = _HEADER_BYTES[b"cmpt"]
    for _ in range(_uint32_at(data, 12)):
        end = start + _uint32_at(data, start + 8)
        yield data[start:end]
        start = end


class _FeatureTable:
    """The feature table of a b3dm or i3dm: JSON whose entries are values, or offsets into a binary body."""

    def __init__(self, text: bytes, binary: bytes) -> None:
        self.json = decode_json(text) if text.strip(b"\0 ") else {}
        self._binary = binary

    def global_value(self, name: str, dtype: str, components: int) -> Floats:
        """Returns a value (components,) that applies to the whole tile, or zeros if the table lacks it."""
        value = self.json.get(name, [0] * components)
        if isinstance(value, dict):
            value = np.frombuffer(self._binary, dtype, components, value["byteOffset"])
        return np.array(value, float).reshape(components)

    def per_instance(self, name: str, dtype: str, components: int) -> Floats:
        """Returns a value for each instance of an i3dm, (N, components)."""
        count = int(self.global_value("INSTANCES_LENGTH", "<u4", 1)[0])
        values = np.frombuffer(self._binary, dtype, count * components, self.json[name]["byteOffset"])
        return values.reshape(count, components).astype(float)


def _split_feature_table(data: bytes) -> tuple[_FeatureTable, bytes]:
    """Returns the feature table of a b3dm or i3dm, and its body. The batch table between them is skipped."""
    length, json_bytes, binary_bytes, batch_json_bytes, batch_binary_bytes = struct.unpack_from(
        "<5I", data, 8
    )
    if len(data) < length:
        raise InputError(f"the tile is cut short: it holds {len(data)} of its {length} bytes")
    # Early b3dm has a shorter header and no feature table. What follows such a header is text, which
    # reads as a length that is far too great.
    if data.startswith(b"b3dm") and batch_json_bytes > length:
        _, batch_bytes = struct.unpack_from("<2I", data, 12)
        return _FeatureTable(b"", b""), data[20 + batch_bytes : length]
    if data.startswith(b"b3dm") and batch_binary_bytes > length:
        batch_bytes = sum(struct.unpack_from("<2I", data, 12))
        return _FeatureTable(b"", b""), data[24 + batch_bytes : length]
    json_start = _HEADER_BYTES[data[:4]]
    binary_start = json_start + json_bytes
    batch_start = binary_start + binary_bytes
    body_start = batch_start + batch_json_bytes + batch_binary_bytes
    table = _FeatureTable(data[json_start:binary_start], data[binary_start:batch_start])
    return table, data[body_start:length]


def _instance_matrices(table: _FeatureTable) -> Floats:
    """Returns the matrices (N, 4, 4) that take an i3dm's model to each of its instances in the tile."""
    rtc_center = table.global_value("RTC_CENTER", "<f4", 3)
    if "POSITION" in table.json:
        positions = table.per_instance("POSITION", "<f4", 3) + rtc_center
    else:
        offset = table.global_value("QUANTIZED_VOLUME_OFFSET", "<f4", 3)
        scale = table.global_value("QUANTIZED_VOLUME_SCALE", "<f4", 3)
        quantized = table.per_instance("POSITION_QUANTIZED", "<u2", 3)
        positions = quantized / _UINT16_MAX * scale + offset + rtc_center
    x_axes, y_axes = _instance_axes(table, positions)
    linear = np.stack([x_axes, y_axes, np.cross(x_axes, y_axes)], -1)
    for name, components in ("SCALE", 1), ("SCALE_NON_UNIFORM", 3):
        if name in table.json:
            linear *= table.per_instance(name, "<f4", components)[:, None]
    return vecmath.affine(linear, positions)


def _instance_axes(table: _FeatureTable, positions: Floats) -> tuple[Floats, Floats]:
    """Returns the directions (N, 3) of each instance's x and y axes, which the format calls right and up."""
    if "NORMAL_UP" in table.json:
        return table.per_instance("NORMAL_RIGHT", "<f4", 3), table.per_instance("NORMAL_UP", "<f4", 3)
    if "NORMAL_UP_OCT32P" in table.json:
        right = _decode_octahedral(table.per_instance("NORMAL_RIGHT_OCT32P", "<u2", 2))
        up = _decode_octahedral(table.per_instance("NORMAL_UP_OCT32P", "<u2", 2))
        return right, up
    if table.json.get("EAST_NORTH_UP"):
        longitude, latitude, _ = geodesy.ecef_to_geodetic(positions).T
        axes = ecef.enu_axes(longitude, latitude)
        return axes[:, 0], axes[:, 1]
    return np.broadcast_to([1.0, 0, 0], positions.shape), np.broadcast_to([0, 1.0, 0], positions.shape)


def _decode_octahedral(codes: Floats) -> Floats:
    """Decodes unit vectors (N, 3) from their octahedral encoding as pairs of 16-bit integers (N, 2).

    See Cigolle et al., "A Survey of Efficient Representations for Independent Unit Vectors", JCGT, 2014.
    """
    xy = codes / _UINT16_MAX * 2 - 1
    z = 1 - np.abs(xy).sum(1, keepdims=True)
    folded = np.copysign(1 - np.abs(xy[:, ::-1]), xy)
    return vecmath.normalize(np.c_[np.where(z < 0, folded, xy), z])
