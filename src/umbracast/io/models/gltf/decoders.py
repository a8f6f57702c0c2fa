"""Undoes the encodings in glTF and 3D Tiles files: data URIs, gzip, Draco, meshopt and KTX2."""

import base64
import gzip
import importlib
import io
import json
import struct
from typing import Any
from urllib.parse import unquote_to_bytes

import numpy as np
from numpy.typing import NDArray

from umbracast.core.arrays import Integers, Pixels
from umbracast.core.color import as_image
from umbracast.errors import InputError
from umbracast.io.files import reporting_damage
from umbracast.io.images import MAX_PIXELS

Json = dict[str, Any]

#: The most bytes to which one file may decompress, which guards against a decompression bomb.
MAX_DECOMPRESSED_BYTES = 1_000_000_000
GZIP_MAGIC = b"\x1f\x8b"
KTX2_MAGIC = b"\xabKTX 20\xbb"
#: Where a KTX2 file gives the decompressed size of its largest level.
_KTX2_LEVEL_SIZE_OFFSET = 96


class MissingDecoderError(InputError):
    """The file is sound, but the package that decodes it is not installed."""


def check_decompressed_size(byte_count: int) -> None:
    """Raises InputError if a file decompresses to too many bytes."""
    if byte_count > MAX_DECOMPRESSED_BYTES:
        raise InputError(f"it unpacks to more than the limit of {MAX_DECOMPRESSED_BYTES:,} bytes")


def decode_json(text: bytes) -> Json:
    """Parses JSON that may be padded. A name that is not in UTF-8 costs only that name."""
    document: Json = json.loads(text.rstrip(b"\0 ").decode("utf-8-sig", "replace"))
    return document


def is_data_uri(uri: str) -> bool:
    """Whether a URI holds its data, instead of naming a file."""
    return uri[:5].lower() == "data:"


def decode_data_uri(uri: str) -> bytes:
    """The bytes in a data URI, which are percent-encoded, and usually in base64 too."""
    media_type, _, text = uri.partition(",")
    data = unquote_to_bytes(text)
    # Some writers leave out the padding, and too much of it does no harm.
    return base64.b64decode(data + b"==") if media_type.lower().endswith("base64") else data


def gunzip(data: bytes) -> bytes:
    """Decompresses the bytes if they are gzipped, as files that are stored for serving are."""
    if data.startswith(GZIP_MAGIC):
        data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(MAX_DECOMPRESSED_BYTES + 1)
        check_decompressed_size(len(data))
    return data


def decode_draco(data: memoryview, attribute_ids: dict[str, int]) -> tuple[dict[str, NDArray[Any]], Integers]:
    """Decodes a Draco mesh into its attributes, by the names in `attribute_ids`, and its triangles."""
    draco = _import_decoder("DracoPy", "KHR_draco_mesh_compression")
    with reporting_damage("Draco mesh"):
        mesh = draco.decode(bytes(data))
        by_name = {name: mesh.get_attribute_by_unique_id(key)["data"] for name, key in attribute_ids.items()}
        return by_name, np.asarray(mesh.faces)


def decode_meshopt(data: memoryview, layout: Json) -> memoryview:
    """Decodes a buffer view, where `layout` is its EXT_ or KHR_meshopt_compression object."""
    meshopt = _import_decoder("meshopt", "meshopt compression")
    with reporting_damage("meshopt buffer"):
        rows = meshopt.decode_gltf_buffer(
            data, layout["count"], layout["byteStride"], layout["mode"], layout.get("filter")
        )
        return memoryview(rows).cast("B")


def decode_ktx2(data: bytes) -> Pixels:
    """Decodes the largest level of a Basis Universal texture, in ETC1S or UASTC, to RGBA."""
    basisu = _import_decoder("opengl_basisu", "a KTX2 texture")
    with reporting_damage("KTX2 image"):
        try:
            texture = basisu.open(data)
            if texture.width * texture.height > MAX_PIXELS:
                raise InputError(f"the image is past the limit of {MAX_PIXELS:,} pixels")
            # The transcoder allocates whatever the level claims, and a texel needs at most one byte.
            (claimed,) = struct.unpack_from("<Q", data, _KTX2_LEVEL_SIZE_OFFSET)
            if claimed > (texture.width + 3) * (texture.height + 3):
                raise InputError(
                    f"it claims {claimed:,} bytes, which is too many for one picture of its size"
                )
            return as_image(texture.transcode(basisu.Target.RGBA8).data)
        except basisu.UnsupportedError:
            raise InputError("KTX2 is read only with ETC1S or UASTC compression") from None


def _import_decoder(package: str, subject: str) -> Any:
    try:
        return importlib.import_module(package)
    except ImportError:
        raise MissingDecoderError(f"{subject} needs a decoder: pip install {package}") from None
