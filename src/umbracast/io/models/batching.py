"""Joins the many small shapes of a BIM or CAD file into a few meshes, and instances the heavy ones."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from umbracast.core import vecmath
from umbracast.core.arrays import Floats, Integers
from umbracast.core.color import Color
from umbracast.scene.meshes.material import Material
from umbracast.scene.meshes.mesh import Mesh, NamedParts

#: A shape is instanced if its copies have this many triangles. Fewer cost less than another mesh.
_MIN_INSTANCED_TRIANGLES = 20_000


class Copies(NamedTuple):
    """A shape of one colour, and the places where it occurs."""

    vertices: Floats
    faces: Integers
    color: Color
    #: For each copy, its matrix (N, 4, 4), and the index (N,) of its names.
    matrices: Floats
    parts: Integers

    @property
    def triangle_count(self) -> int:
        return len(self.faces) * len(self.matrices)


def batched(shapes: Sequence[Copies], names: Sequence[tuple[str, ...]]) -> Iterator[Mesh]:
    """Yields meshes that hold all the copies, with their colours and with `parts` that index `names`."""
    joined = []
    for shape in shapes:
        if len(shape.matrices) > 1 and shape.triangle_count >= _MIN_INSTANCED_TRIANGLES:
            mesh = Mesh(shape.vertices, shape.faces, material=Material(shape.color), instances=shape.matrices)
            mesh.parts = NamedParts(names, shape.parts[:, None])
            yield mesh
        else:
            joined.append(shape)
    if joined:
        yield _flattened(joined, names)


def _flattened(shapes: list[Copies], names: Sequence[tuple[str, ...]]) -> Mesh:
    vertices, faces, parts = [], [], []
    vertex_count = 0
    for shape in shapes:
        vertices.append(vecmath.transform_points(shape.matrices, shape.vertices).reshape(-1, 3))
        starts = vertex_count + len(shape.vertices) * np.arange(len(shape.matrices))
        is_mirrored = np.linalg.det(shape.matrices)[:, None, None] < 0
        wound = np.where(is_mirrored, shape.faces[:, ::-1], shape.faces)
        faces.append((wound + starts[:, None, None]).reshape(-1, 3))
        parts.append(shape.parts.repeat(len(shape.faces)))
        vertex_count += len(vertices[-1])
    mesh = Mesh(np.concatenate(vertices), np.concatenate(faces), material=Material(shapes[0].color))
    if len({shape.color for shape in shapes}) > 1:
        mesh.material.color = 1
        mesh.colors = np.repeat([shape.color for shape in shapes], [*map(len, vertices)], 0)
    mesh.parts = NamedParts(names, np.concatenate(parts)[None])
    return mesh
