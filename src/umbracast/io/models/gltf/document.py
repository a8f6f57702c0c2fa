"""The JSON of a glTF file, and the buffers, buffer views and accessors that it describes."""

import struct
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
from numpy.typing import NDArray

from umbracast.core.arrays import Floats
from umbracast.errors import InputError
from umbracast.io.files import companion_file
from umbracast.io.models.gltf import decoders, version1
from umbracast.io.models.gltf.decoders import Json
from umbracast.scene.meshes.mesh import MAX_TRIANGLES

#: The most elements in an accessor with no buffer view, with which a tiny file could claim any memory.
_MAX_ZERO_FILLED_ELEMENTS = 10_000_000
#: Bytes before a GLB's JSON: the file's header and the first chunk's.
_GLB_JSON_OFFSET = 20
_GLB_CHUNK_HEADER_BYTES = 8
_COMPONENT_DTYPES = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
_COMPONENT_COUNTS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT4": 16}
_MESHOPT_EXTENSIONS = ("KHR_meshopt_compression", "EXT_meshopt_compression")


class Document:
    """A parsed glTF or GLB, in the form of version 2.0.

    `file` is where `data` came from. The file that a path names is looked for with `find_file`, if that is
    given, and then beside `file`.
    """

    def __init__(
        self, data: bytes, file: Path, find_file: Callable[[str], Path | None] | None = None
    ) -> None:
        self.file = file
        self._find_file = find_file
        data = decoders.gunzip(data)
        text, self._binary_chunk = _split_glb(data) if data.startswith(b"glTF") else (data, memoryview(b""))
        self.json = decoders.decode_json(text)
        # Only version 1.0 may leave out its number.
        version = str(self.json.get("asset", {}).get("version", self.json.get("version", 1)))
        if not version.startswith(("1", "2")):
            raise InputError(f"glTF {version} is not supported; export it as glTF 2.0")
        if isinstance(self.json.get("meshes"), dict) or isinstance(self.json.get("nodes"), dict):
            self.json = version1.upgrade(self.json)
        self._buffers: dict[int, memoryview] = {}
        self._decoded_views: dict[int, memoryview] = {}
        self._decoded_bytes = 0

    @property
    def rtc_center(self) -> Floats:
        """The origin (3,) of relative-to-centre (RTC) coordinates, which is added once the model is z up."""
        center = self.json.get("extensions", {}).get("CESIUM_RTC", {}).get("center", (0, 0, 0))
        return np.array(center, float).reshape(3)

    def item(self, table: str, index: int) -> Json:
        """An entry of a top-level array, such as "nodes", with its index checked."""
        entries: list[Json] = self.json.get(table, [])
        if not 0 <= index < len(entries):
            raise InputError(f"index {index} is out of range for the {len(entries)} {table}")
        return entries[index]

    def read_uri(self, uri: str) -> bytes:
        """The bytes of a data URI, or of a file in the model's folder."""
        if decoders.is_data_uri(uri):
            return decoders.decode_data_uri(uri)
        path = unquote(uri.partition("?")[0])
        file = self._find_file(path) if self._find_file else None
        return decoders.gunzip((file or companion_file(self.file, path)).read_bytes())

    def buffer_view(self, index: int) -> memoryview:
        """The bytes of a buffer view, which is decoded once if it is compressed."""
        view = self.item("bufferViews", index)
        extensions = view.get("extensions", {})
        layout = next((extensions[name] for name in _MESHOPT_EXTENSIONS if name in extensions), None)
        if layout is None:
            return self._stored_bytes(view)
        if index not in self._decoded_views:
            self._decoded_bytes += abs(int(layout["count"]) * int(layout["byteStride"]))
            decoders.check_decompressed_size(self._decoded_bytes)
            self._decoded_views[index] = decoders.decode_meshopt(self._stored_bytes(layout), layout)
        return self._decoded_views[index]

    def _stored_bytes(self, view: Json) -> memoryview:
        """A range of a buffer. Each buffer is read once, when it is first needed."""
        buffer_index = view["buffer"]
        start = view.get("byteOffset", 0)
        uri = self.item("buffers", buffer_index).get("uri")
        if buffer_index not in self._buffers:
            self._buffers[buffer_index] = memoryview(self.read_uri(uri)) if uri else self._binary_chunk
        buffer = self._buffers[buffer_index]
        length = view.get("byteLength") or max(len(buffer) - start, 0)  # glTF 1.0 may leave it out.
        data = buffer[start : start + length]
        if len(data) != length:
            name = f"'{uri}'" if uri and not decoders.is_data_uri(uri) else f"buffer {buffer_index}"
            raise InputError(f"{name} is cut short: {start + length} bytes are needed")
        return data

    def accessor(self, index: int, decoded: NDArray[Any] | None = None) -> NDArray[Any]:
        """An accessor's values, shape (count, components), with sparse values and normalisation applied.

        `decoded` takes the place of the buffer view for an attribute of a compressed mesh.
        """
        accessor = self.item("accessors", index)
        dtype = np.dtype(_COMPONENT_DTYPES[accessor["componentType"]])
        components = _COMPONENT_COUNTS[accessor["type"]]
        rows = self._read_rows(accessor, dtype, accessor["count"], components) if decoded is None else decoded
        if sparse := accessor.get("sparse"):
            index_dtype = np.dtype(_COMPONENT_DTYPES[sparse["indices"]["componentType"]])
            sparse_indices = self._read_rows(sparse["indices"], index_dtype, sparse["count"], 1)[:, 0]
            rows = rows.copy()
            rows[sparse_indices] = self._read_rows(sparse["values"], dtype, sparse["count"], components)
        if quantization := accessor.get("extensions", {}).get("WEB3D_quantized_attributes"):
            matrix = np.array(quantization["decodeMatrix"], float).reshape(components + 1, components + 1)
            return np.asarray(rows @ matrix[:-1, :-1] + matrix[-1, :-1])  # The matrix is column-major.
        if accessor.get("normalized") and rows.dtype.kind in "iu":
            return np.asarray(np.maximum(rows / np.iinfo(dtype).max, -1))
        return rows

    def _read_rows(self, source: Json, dtype: np.dtype[Any], count: int, components: int) -> NDArray[Any]:
        """A view of the data of an accessor or of one of its sparse parts, or zeros if it has none."""
        if not 0 < count <= MAX_TRIANGLES:
            raise InputError(f"an accessor claims {count:,} elements")
        if "bufferView" not in source:
            if count > _MAX_ZERO_FILLED_ELEMENTS:
                raise InputError(f"an accessor claims {count:,} elements, and holds none")
            return np.zeros((count, components), dtype)
        view = source["bufferView"]
        stride = source.get("byteStride") or self.item("bufferViews", view).get("byteStride")
        stride = stride or components * dtype.itemsize
        offset = source.get("byteOffset", 0)
        return np.ndarray(
            (count, components), dtype, self.buffer_view(view), offset, (stride, dtype.itemsize)
        )


def _split_glb(data: bytes) -> tuple[bytes, memoryview]:
    """The JSON chunk and the binary chunk of a GLB."""
    version, length, json_length = struct.unpack_from("<III", data, 4)
    if version not in (1, 2):
        raise InputError(f"GLB version {version} is not supported; export it as glTF 2.0")
    if len(data) < length:
        raise InputError(f"the GLB is cut short: it holds {len(data)} of its {length} bytes")
    json_end = _GLB_JSON_OFFSET + json_length
    body_start = json_end + (_GLB_CHUNK_HEADER_BYTES if version == 2 else 0)
    return data[_GLB_JSON_OFFSET:json_end], memoryview(data)[body_start:length]
