"""Model files of any format, turned to z up and scaled to metres."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from umbracast.errors import InputError, about
from umbracast.io.files import PathLike, reading
from umbracast.io.gltf.reader import read_gltf
from umbracast.io.obj import read_obj
from umbracast.io.ply import read_ply
from umbracast.io.stl import read_stl
from umbracast.scene import space, values
from umbracast.scene.mesh import Mesh
from umbracast.scene.model import Model, Source


class Format(NamedTuple):
    name: str
    read: Callable[[Path], list[Mesh]]
    up: str


FORMATS = {
    ".glb": Format("glTF", read_gltf, "y"),
    ".gltf": Format("glTF", read_gltf, "y"),
    ".obj": Format("OBJ", read_obj, "y"),
    ".ply": Format("PLY", read_ply, "z"),
    ".stl": Format("STL", read_stl, "z"),
}
METRES = {"m": 1.0, "cm": 0.01, "mm": 0.001, "km": 1000.0, "in": 0.0254, "ft": 0.3048}
_UNIT_WORDS = {"inch": "in", "inches": "in", "foot": "ft", "feet": "ft"} | {
    prefix + word: f"{letter}m"
    for prefix, letter in (("", ""), ("centi", "c"), ("milli", "m"), ("kilo", "k"))
    for word in ("metre", "metres", "meter", "meters")
}
_TURNS = {
    "z": (0, 0, 0),
    "y": (90, 0, 0),
    "x": (0, -90, 0),
    "-z": (180, 0, 0),
    "-y": (-90, 0, 0),
    "-x": (0, 90, 0),
}


def load_model(path: PathLike, *, up: str | None = None, units: str | float = "m") -> Model:
    """A model file as one movable item.

    `up` is the file's upward axis: by default y for glTF and OBJ, and z for PLY and STL.
    `units` is m, cm, mm, km, in, ft, or the metres in one of the file's units.
    """
    with reading(path) as file:
        kind = FORMATS.get(file.suffix.lower())
        if kind is None:
            raise InputError(f"'{file.suffix}' is not a model format; those are {', '.join(FORMATS)}")
        with about("up"):
            up = values.choice(*_TURNS)(str(up or kind.up).removeprefix("+"))
        with about("units"):
            units = _units(units)
        meshes = kind.read(file)
        if not meshes:
            raise InputError(f"there are no triangles in this {kind.name} file")
        turn = space.rotation_matrix(_TURNS[up]).round()
        linear = turn * (METRES[units] if isinstance(units, str) else units)
        for mesh in meshes if (linear != np.eye(3)).any() else ():
            if mesh.instances is not None:
                mesh.instances = space.affine(linear) @ mesh.instances
                continue
            mesh.vertices = mesh.vertices @ linear.T
            if mesh.normals is not None:
                mesh.normals = mesh.normals @ turn.T
    model = Model(meshes, name=file.stem)
    model.source = Source(file.absolute(), up, units, model.state)
    return model


def _units(given: str | float) -> str | float:
    try:
        factor = float(given)
    except (TypeError, ValueError):
        word = str(given).strip().lower()
        return values.choice(*METRES)(_UNIT_WORDS.get(word, word))
    return values.positive(factor)
