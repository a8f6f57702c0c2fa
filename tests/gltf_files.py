"""Writes small glTF files."""

import json
import struct

import numpy as np

COMPONENTS = {"int8": 5120, "uint8": 5121, "int16": 5122, "uint16": 5123, "uint32": 5125, "float32": 5126}
TRIANGLE = [[0, 0, 0], [1, 0, 0], [0, 2, 0]]


class Gltf:
    def __init__(self):
        self.json, self.data = {"asset": {"version": "2.0"}}, b""

    def add(self, table, **entry):
        self.json.setdefault(table, []).append(entry)
        return len(self.json[table]) - 1

    def view(self, data, **more):
        index = self.add("bufferViews", buffer=0, byteOffset=len(self.data), byteLength=len(data), **more)
        self.data += data + b"\0" * (-len(data) % 4)
        return index

    def accessor(self, rows, dtype="float32", **more):
        rows = np.array(rows, dtype)
        kind = "SCALAR" if rows.ndim == 1 else "MAT4" if rows.ndim == 3 else f"VEC{rows.shape[1]}"
        view = self.view(rows.tobytes())
        return self.add(
            "accessors", bufferView=view, componentType=COMPONENTS[dtype], count=len(rows), type=kind, **more
        )

    def mesh(self, points=TRIANGLE, attributes=None, **primitive):
        attributes = {"POSITION": self.accessor(points)} | (attributes or {})
        return self.add("meshes", primitives=[{"attributes": attributes, **primitive}])

    def save(self, path):
        self.json["buffers"] = [{"byteLength": len(self.data)}]
        if path.suffix == ".gltf":
            self.json["buffers"][0]["uri"] = "the%20data.bin"
            path.with_name("the data.bin").write_bytes(self.data)
            path.write_text(json.dumps(self.json))
            return path
        text = json.dumps(self.json).encode()
        text += b" " * (-len(text) % 4)
        body = (
            struct.pack("<I4s", len(text), b"JSON")
            + text
            + struct.pack("<I4s", len(self.data), b"BIN")
            + self.data
        )
        path.write_bytes(struct.pack("<4sII", b"glTF", 2, 12 + len(body)) + body)
        return path
