"""Writes small files of 3D Tiles, glTF 1.0 and KTX2."""

import base64
import io
import json
import struct

import numpy as np
import pyproj
from PIL import Image

#: A level square, 1 m across and y up, and the corners of a picture on it as seen from above.
SQUARE = np.array([[0, 0, 0], [1, 0, 0], [1, 0, -1], [0, 0, -1]], "f4")
SQUARE_UV = np.array([[0, 1], [1, 1], [1, 0], [0, 0]], "f4")
SQUARE_FACES = np.array([0, 1, 2, 0, 2, 3], "u2")
#: Red and green over blue and clear white, 16 × 8 pixels.
QUARTERS = np.array([[(255, 0, 0, 255), (0, 255, 0, 255)], [(0, 0, 255, 255), (255, 255, 255, 0)]], "u1")
QUARTERS = QUARTERS.repeat(4, 0).repeat(8, 1)
#: That picture as Basis Universal encodes it. The UASTC is compressed with Zstandard.
KTX2 = {
    "etc1s": base64.b64decode(
        "q0tUWCAyMLsNChoKAAAAAAEAAAAQAAAACAAAAAAAAAAAAAAAAQAAAAEAAAABAAAAaAAAADwAAACkAAAAJAAAAMgAAAAAAAAA"
        "kwAAAAAAAABbAQAAAAAAAAYAAAAAAAAAAAAAAAAAAAA8AAAAAAAAAAIAOACjAQIAAwMAAAgIAAAAAAAAAAA/AAAAAAAAAAAA"
        "/////0AAPw8AAAAAAAAAAP////8fAAAAS1RYd3JpdGVyAEJhc2lzIFVuaXZlcnNhbCAyLjEwAAAFAAMALAAAAA0AAAAyAAAA"
        "AAAAAAAAAAAAAAAABAAAAAQAAAACAAAAIMBEAAAAAAAA4kQEMBEAAAAAAIAsEAAmAAAAAAAAEAKACQAAAAAAAARwYwNUVVVV"
        "BQAAAKiqqqoCNMCEAAEAAAAQNKIjgQXABIAAAAAAACKJgLgBAwAAQLDQ0egEpyAAZgAAAAAAAJAABAB6wiYAuWs="
    ),
    "uastc": base64.b64decode(
        "q0tUWCAyMLsNChoKAAAAAAEAAAAQAAAACAAAAAAAAAAAAAAAAQAAAAEAAAACAAAAaAAAACwAAACUAAAAJAAAAAAAAAAAAAAA"
        "AAAAAAAAAAC4AAAAAAAAADMAAAAAAAAAgAAAAAAAAAAsAAAAAAAAAAIAKACmAQIAAwMAABAAAAAAAAAAAAB/AwAAAAAAAAAA"
        "/////x8AAABLVFh3cml0ZXIAQmFzaXMgVW5pdmVyc2FsIDIuMTAAACi1L/0ggFUBAOD3HwDgH3oAF+Af4B8CDwDg/x8C4AH3"
        "//8fAHzvBQBgMQA0wLaZCBTACA=="
    ),
}


def png(pixels):
    Image.fromarray(np.array(pixels, "u1")).save(stream := io.BytesIO(), "png")
    return stream.getvalue()


def data_uri(data):
    return "data:application/octet-stream;base64," + base64.b64encode(data).decode()


def b3dm(glb):
    return struct.pack("<4s6I", b"b3dm", 1, 28 + len(glb), 0, 0, 0, 0) + glb


def write_tileset(path, root, **asset):
    path.write_text(json.dumps({"asset": {"version": "1.1", **asset}, "geometricError": 9, "root": root}))
    return path


def ecef_from_enu(longitude, latitude):
    """The matrix (4, 4) for metres east, north and up from a place, by finite differences of pyproj."""
    convert = pyproj.Transformer.from_crs(4979, 4978, always_xy=True).transform
    steps = np.array([(1e-4, 0, 0), (0, 1e-4, 0), (0, 0, 1)])
    place = np.array([longitude, latitude, 0])
    axes = np.array([np.subtract(convert(*place + step), convert(*place - step)) for step in steps])
    return np.r_[np.c_[(axes / np.linalg.norm(axes, axis=1)[:, None]).T, convert(*place)], [[0, 0, 0, 1]]]


def gltf1_square():
    """The JSON and the body of a glTF 1.0 as photogrammetry writes it: interleaved, textured and unlit."""
    parts = {
        "vertices": np.c_[SQUARE, SQUARE_UV].tobytes(),
        "indices": SQUARE_FACES.tobytes(),
        "png": png(QUARTERS),
    }
    offsets = np.cumsum([0, *map(len, parts.values())]).tolist()
    vertices = {"bufferView": "vertices", "byteStride": 20, "componentType": 5126, "count": 4}
    parameters = {"p": {"semantic": "POSITION"}, "t": {"semantic": "TEXCOORD_0"}, "tex": {"type": 35678}}
    primitive = {"attributes": {"POSITION": "xyz", "TEXCOORD_0": "uv"}, "indices": "ijk", "material": "photo"}
    document = {
        "asset": {"version": "1.0"},
        "buffers": {"binary_glTF": {"uri": "data:,"}},
        "bufferViews": {
            name: {"buffer": "binary_glTF", "byteOffset": offset, "byteLength": len(part)}
            for (name, part), offset in zip(parts.items(), offsets, strict=False)
        },
        "accessors": {
            "ijk": {
                "bufferView": "indices",
                "byteOffset": 0,
                "componentType": 5123,
                "count": 6,
                "type": "SCALAR",
            },
            "uv": vertices | {"byteOffset": 12, "type": "VEC2"},
            "xyz": vertices | {"byteOffset": 0, "type": "VEC3"},
        },
        "images": {"image": {"uri": "data:,", "extensions": {"KHR_binary_glTF": {"bufferView": "png"}}}},
        "samplers": {"clamp": {"wrapS": 33071, "wrapT": 33071}},
        "textures": {"texture": {"source": "image", "sampler": "clamp"}},
        "techniques": {"flat": {"parameters": parameters, "states": {"enable": [2929]}}},
        "materials": {"photo": {"technique": "flat", "values": {"tex": "texture"}}},
        "meshes": {"square": {"primitives": [primitive]}},
        "nodes": {"leaf": {"meshes": ["square"]}, "top": {"children": ["leaf"], "scale": [2, 2, 2]}},
        "scenes": {"empty": {"nodes": []}, "main": {"nodes": ["top"]}},
        "scene": "main",
    }
    return document, b"".join(parts.values())


def glb1(document, body):
    text = json.dumps(document).encode()
    return struct.pack("<4s4I", b"glTF", 1, 20 + len(text) + len(body), len(text), 0) + text + body
