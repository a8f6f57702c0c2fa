"""Tells the glass of windows, doors and curtain walls from their frames.

A style's transparency decides, or else its name. Many windows have no styles, or one for frame and glass
alike, and then their shape decides.
"""

import re

import numpy as np
import shapely
from numpy.typing import NDArray

from umbracast.core import vecmath
from umbracast.core.arrays import Floats, Integers
from umbracast.io.models.ifc.records import Element, Shape
from umbracast.scene.meshes import topology

#: A style with more opacity is not see-through.
_MAX_OPACITY = 0.95
_GLASS_NAME = re.compile(r"gla[sz]|verre|vitr|vetro|vidrio?|szk[lł]o|стекл|ガラス|玻璃|유리", re.IGNORECASE)
_OPAQUE_NAME = re.compile(
    r"fib(er|re)|faser|wool|wolle|foam|spandrel|opaque|mirror|frame|bead|bar\b|leiste", re.IGNORECASE
)
_GLAZED_CLASSES = {"IfcWindow", "IfcDoor", "IfcPlate", "IfcCurtainWall"}
#: Metres, and a fraction of the widest pane's width. What is narrower than either is a bar of the frame.
_MIN_PANE_WIDTH, _MIN_RELATIVE_WIDTH = 0.12, 0.2
#: The least share of its convex hull that a pane fills. A frame's face is a ring.
_MIN_FILL = 0.85
#: The cosine of the widest angle between a window's normal and a pane's, which may be curved or tilted.
_MIN_FACING = 0.5
#: The window's normal is sought among those of this many of its largest triangles.
_NORMAL_CANDIDATES = 32


def is_glass_name(*names: str) -> bool:
    """Whether any of the names of a style, a material or an element is that of clear glass."""
    return any(_GLASS_NAME.search(name) for name in names) and not any(map(_OPAQUE_NAME.search, names))


def find_panes(shape: Shape, element: Element) -> tuple[NDArray[np.bool_], bool]:
    """Returns which of an element's faces are clear, and whether that had to be judged from its shape."""

    def faces_with(chosen: list[bool]) -> NDArray[np.bool_]:
        return np.array([*chosen, False])[shape.style_indices]

    see_through = faces_with([style.opacity <= _MAX_OPACITY for style in shape.styles])
    named = faces_with([is_glass_name(style.name) for style in shape.styles])
    if _GLAZED_CLASSES.isdisjoint(element.classes):
        return see_through & named, False
    panes = see_through if see_through.any() else named
    if "IfcWindow" in element.classes and panes.all() == panes.any():
        by_shape = panes_by_shape(shape.vertices, shape.faces)
        if by_shape.any() and (by_shape != panes).any():
            return by_shape, True
    if "IfcPlate" in element.classes and not panes.any():
        return np.full(len(panes), is_glass_name(element.name, *element.types, *element.materials)), False
    return panes, False


def panes_by_shape(vertices: Floats, faces: Integers) -> NDArray[np.bool_]:
    """Which faces of a window are glass: those of the broad, unbroken sheets that lie in its plane."""
    vertices = vertices - vertices[faces[0, 0]]
    corners = vertices[faces]
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]) / 2
    areas = np.linalg.norm(normals, axis=1)
    largest = np.argsort(-areas)[: min(_NORMAL_CANDIDATES, np.count_nonzero(areas))]
    if not len(largest):
        return np.zeros(len(faces), bool)
    # A window is thinnest across its own plane.
    directions = normals[largest] / areas[largest, None]
    normal = directions[np.ptp(vertices @ directions.T, axis=0).argmin()]
    projected_areas = np.abs(normals @ normal)
    facing = np.flatnonzero(projected_areas > _MIN_FACING * areas)

    sheets = topology.connected_components(faces[facing])
    order = np.argsort(sheets, kind="stable")
    points = corners[facing[order]].reshape(-1, 3) @ vecmath.view_axes(normal)[:2].T
    hulls = shapely.convex_hull(shapely.linestrings(points, indices=sheets[order].repeat(3)))
    is_filled = np.bincount(sheets, projected_areas[facing]) >= _MIN_FILL * shapely.area(hulls)
    widths = 2 * shapely.length(shapely.maximum_inscribed_circle(hulls, _MIN_PANE_WIDTH / 50)) * is_filled
    is_pane = np.zeros(len(faces), bool)
    is_pane[facing] = (widths >= max(_MIN_PANE_WIDTH, _MIN_RELATIVE_WIDTH * widths.max()))[sheets]

    # The edges of a pane that is a solid of its own are glass too.
    pieces = topology.connected_components(faces)
    has_frame = np.isin(pieces, pieces[facing][~is_pane[facing]])
    return np.asarray(is_pane | (np.isin(pieces, pieces[is_pane]) & ~has_frame))
