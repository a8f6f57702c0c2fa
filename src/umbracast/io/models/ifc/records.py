"""The plain data that the worker process sends back. Lengths are in metres."""

from typing import NamedTuple

from umbracast.core.arrays import Floats, Integers
from umbracast.core.color import Color
from umbracast.io.axes.map_placement import Georeference


class Element(NamedTuple):
    """A physical thing that has a body."""

    global_id: str
    name: str
    #: Its class and then those that it derives from, such as IfcWallStandardCase and IfcWall.
    classes: tuple[str, ...]
    #: What else it is called: its predefined type, its object type, and its type's name.
    types: tuple[str, ...]
    #: The ids, names and classes of the elements that it is a part of, such as a curtain wall.
    wholes: tuple[str, ...]
    #: The names of its materials. They are looked up only for what may be a pane.
    materials: tuple[str, ...]


class Project(NamedTuple):
    """The first record of a file."""

    #: By their numbers in the file.
    elements: dict[int, Element]
    georeference: Georeference
    has_unit: bool
    #: Heights that may be that of the ground, the likeliest first.
    levels: list[float]


class Style(NamedTuple):
    name: str
    color: Color
    opacity: float


class Shape(NamedTuple):
    """Triangles that any number of elements may share. It is sent before its first occurrence."""

    key: str
    vertices: Floats
    faces: Integers
    styles: list[Style]
    #: For each face, an index into `styles`, or -1.
    style_indices: Integers


class Occurrence(NamedTuple):
    """An element's use of a shape."""

    element: int
    shape: str
    matrix: Floats


class Failure(NamedTuple):
    """An element whose body cannot be built."""

    element: int


class Summary(NamedTuple):
    """The last record of a file."""

    #: The errors that IfcOpenShell logged, each of which cost some part of an element.
    errors: list[str]


Record = Project | Shape | Occurrence | Failure | Summary
