"""Sorts an IFC file's triangles into meshes, by their element's class and their style."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from umbracast.core import validate
from umbracast.core.color import Color, as_color
from umbracast.io.models.batching import Copies, batched
from umbracast.io.models.ifc.panes import find_panes
from umbracast.io.models.ifc.records import Element, Occurrence, Shape, Style
from umbracast.scene.meshes.mesh import Identity, Mesh, check_triangle_count

#: For surfaces that have no style.
_DEFAULT_COLORS = {"IfcWall": "#ece6dc", "IfcRoof": "#c8705a", "IfcDoor": "#8a6a4f", "IfcWindow": "#f2f0ec"}
_GROUND_COLOR, _OTHER_COLOR = "#b9bf98", "#c9c7c3"
_DEFAULT_GLASS = Style("Glass", as_color("#8fb8d6"), 0.3)
#: Glass that is drawn more faintly would not show at all.
_MIN_OPACITY = 0.1
#: Classes that are ground, and what an IfcGeographicElement or a proxy may be called if it is.
_GROUND_CLASSES = {"IfcSite", "IfcPavement", "IfcCourse", "IfcEarthworksFill"}
_GROUND_TYPES = {"terrain", "topography", "toposolid", "toposurface"}
#: Classes whose elements may be ground, as paving or steps are, so their shape decides. No others are.
_MAYBE_GROUND_CLASSES = {
    *(
        "IfcBuildingElementProxy",
        "IfcProxy",
        "IfcGeographicElement",
        "IfcCivilElement",
        "IfcGeotechnicalElement",
    ),
    *("IfcSlab", "IfcStair", "IfcStairFlight", "IfcRamp", "IfcRampFlight", "IfcKerb"),
}


class _Kind(NamedTuple):
    """What the triangles of one mesh have in common."""

    class_name: str
    is_ground: bool | None
    is_clear: bool | None
    style: Style


def build_meshes(
    elements: dict[int, Element], shapes: dict[str, Shape], occurrences: list[Occurrence]
) -> tuple[list[Mesh], int]:
    """Returns the meshes, and the number of windows whose panes had to be found by their shape."""
    check_triangle_count(sum(len(shapes[each.shape].faces) for each in occurrences))
    indices = {number: index for index, number in enumerate(elements)}
    # Elements are built in parallel, and sorting them makes every load of a file alike.
    alike: dict[object, list[Occurrence]] = defaultdict(list)
    for each in sorted(occurrences, key=lambda each: (each.element, each.shape)):
        element = elements[each.element]
        alike[each.shape, element.classes, element.types, element.materials, _is_ground(element)].append(each)

    by_kind: dict[_Kind, list[Copies]] = defaultdict(list)
    judged_count = 0
    for group in alike.values():
        shape, element = shapes[group[0].shape], elements[group[0].element]
        matrices = np.array([each.matrix for each in group])
        parts = np.array([indices[each.element] for each in group])
        is_pane, is_judged = find_panes(shape, element)
        judged_count += len(group) * is_judged
        labels = 2 * shape.style_indices + is_pane
        distinct = np.unique(labels).tolist()
        for label in distinct:
            vertices, faces = shape.vertices, shape.faces
            if len(distinct) > 1:
                used, faces = np.unique(faces[labels == label], return_inverse=True)
                vertices, faces = vertices[used], faces.reshape(-1, 3)
            style = shape.styles[label // 2] if label >= 0 else None
            kind = _kind_of(element, style, is_pane=bool(label % 2), is_judged=is_judged)
            by_kind[kind].append(Copies(vertices, faces, kind.style.color, matrices, parts))
    return list(_meshes(by_kind, list(elements.values()))), judged_count


def _is_ground(element: Element) -> bool | None:
    if not _GROUND_CLASSES.isdisjoint(element.classes):
        return True
    if _MAYBE_GROUND_CLASSES.isdisjoint(element.classes) or not {"ROOF", "VEGETATION"}.isdisjoint(
        element.types
    ):
        return False
    if "IfcRoof" in element.wholes:
        return False
    # Revit writes a name as "family:type:number".
    words = {name.partition(":")[0].strip().lower() for name in (element.name, *element.types)}
    return None if _GROUND_TYPES.isdisjoint(words) else True


def _default_color(element: Element, is_ground: bool | None) -> Color:
    classes = ("IfcRoof",) if "ROOF" in element.types else element.classes
    colors = (_DEFAULT_COLORS[name] for name in classes if name in _DEFAULT_COLORS)
    return as_color(next(colors, _GROUND_COLOR if is_ground else _OTHER_COLOR))


def _kind_of(element: Element, style: Style | None, *, is_pane: bool, is_judged: bool) -> _Kind:
    is_ground = _is_ground(element)
    if is_pane and (not style or style.opacity == 1):
        style = _DEFAULT_GLASS
    elif not style or (is_judged and not is_pane and style.opacity < 1):
        style = Style("", _default_color(element, is_ground), 1)
    return _Kind(_class_name(element), False if is_pane else is_ground, is_pane or None, style)


def _class_name(element: Element) -> str:
    return element.classes[0].removesuffix("StandardCase").removesuffix("ElementedCase")


def _meshes(by_kind: dict[_Kind, list[Copies]], elements: list[Element]) -> Iterator[Mesh]:
    names = [
        tuple(filter(None, (each.global_id, each.name, *each.classes, *each.types, *each.wholes)))
        for each in elements
    ]
    identities = [Identity(each.global_id, _class_name(each), _class_name(each)) for each in elements]
    ids = np.array([each.global_id for each in elements], str)
    ids = validate.read_only(ids, ids.dtype)  # The meshes share a read-only array instead of copying it.
    for kind, shapes in by_kind.items():
        for mesh in batched(shapes, names):
            assert mesh.parts
            mesh.parts = mesh.parts._replace(identities=identities)
            objects = mesh.parts.indices.ravel()
            mesh.objects, mesh.ids = (objects, ids) if mesh.instances is None else (None, ids[objects])
            mesh.name, mesh.is_ground, mesh.is_clear = kind.class_name, kind.is_ground, kind.is_clear
            mesh.material.name, mesh.material.opacity = kind.style.name, max(kind.style.opacity, _MIN_OPACITY)
            if not kind.is_clear:
                mesh.material.specular = 0
            yield mesh
