"""Reading a large mesh in each format."""

import tempfile
from functools import partial
from pathlib import Path

import trimesh

import umbracast as uc
from benchmarks.timing import row


def rows():
    ball = trimesh.creation.icosphere(7)
    with tempfile.TemporaryDirectory() as folder:
        for suffix in "glb", "obj", "ply", "stl":
            file = Path(folder, f"ball.{suffix}")
            ball.export(file)
            peer = partial(trimesh.load, file, process=False)
            yield row(f"Load 328k triangles, {suffix.upper()}", partial(uc.load, file), peer, "trimesh", 5, 1)
