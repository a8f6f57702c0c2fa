"""Takes a file's physical elements and their triangles from IfcOpenShell. It runs in the worker process."""

import functools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import ifcopenshell
import ifcopenshell.geom
import ifcopenshell.util.element
import numpy as np

from umbracast.core.threads import thread_count
from umbracast.errors import InputError
from umbracast.io.models.ifc import location
from umbracast.io.models.ifc.records import (
    Element,
    Failure,
    Occurrence,
    Project,
    Record,
    Shape,
    Style,
    Summary,
)

#: An IfcOpenShell file, or an instance in one.
Entity = Any

_NOT_PHYSICAL_CLASSES = {"IfcFeatureElementSubtraction", "IfcVirtualElement", "IfcGeotechnicalAssembly"}
_NOT_PHYSICAL_TYPES = {"provisionforvoid", "provisionforspace"}
#: Representations that show something other than the element's body. Exporters have many names for a body.
_NOT_BODIES = {
    *("annotation", "axis", "box", "clearance", "cog", "footprint", "lighting", "plan", "profile"),
    *("reference", "surveypoints"),
}
_KINDS_WITHOUT_SURFACES = ("boundingbox", "curve", "geometriccurveset", "point", "annotation")
#: Every element derives from these, so they tell nothing apart.
_ROOT_CLASSES = ("IfcElement", "IfcSpatialStructureElement", "IfcProduct")
_MAX_ASSEMBLY_DEPTH = 8
_LOGGED_ERROR = re.compile(r"^\[error\](?: \[[^]]*\])* (.*)", re.MULTILINE | re.IGNORECASE)


def extract(path: Path, numbers: list[int] | None) -> Iterator[Record]:
    """Yields the records of the whole file, or of the elements with these numbers, one at a time."""
    ifcopenshell.get_log()  # This empties the log.
    try:
        file = ifcopenshell.open(path, ".ifc")
    except ifcopenshell.SchemaError as error:
        raise InputError(f"its schema is not read ({error}); export it as IFC 2x3, 4 or 4.3") from None
    settings = ifcopenshell.geom.settings()
    settings.set("apply-default-materials", False)
    for name in "use-material-names", "surface-colour", "no-normals":
        settings.set(name, True)
    sent: set[str] = set()
    if numbers is None:
        products = [product for product in _candidates(file) if _is_physical(product)]
        elements = {product.id(): _describe(product) for product in products}
        yield Project(elements, location.georeference(file), location.has_unit(file), location.levels(file))
        # The CGAL kernels are faster than the default, Open CASCADE, but they silently lose some bodies.
        for built in ifcopenshell.geom.iterator(settings, file, thread_count(), products) if products else ():
            if built.context.lower() not in _NOT_BODIES:
                yield from _records_of(built, sent)
    for number in numbers or ():
        try:
            product = file.by_id(number)
            built = ifcopenshell.geom.create_shape(settings, product, _bodies(product)[0])
            records = list(_records_of(built, sent))
        except Exception:  # IfcOpenShell raises many kinds.
            records = []
        yield from records or [Failure(number)]
    errors = _LOGGED_ERROR.findall(ifcopenshell.get_log())
    yield Summary([error for error in errors if "GlobalId" not in error])  # A malformed id still serves.


def _candidates(file: Entity) -> Iterator[Entity]:
    """The elements and sites, and the buildings that are modelled only as masses."""
    yield from file.by_type("IfcElement")
    yield from file.by_type("IfcSite")
    if file.schema in ("IFC2X3", "IFC4"):
        yield from file.by_type("IfcProxy")
    for building in file.by_type("IfcBuilding"):
        contents = ifcopenshell.util.element.get_decomposition(building) if building.Representation else ()
        if not any(each.is_a("IfcElement") for each in contents):
            yield building


def _is_physical(product: Entity) -> bool:
    classes = _classes(product.is_a(True))
    if not _NOT_PHYSICAL_CLASSES.isdisjoint(classes):
        return False
    if "IfcBuildingElementProxy" in classes and _NOT_PHYSICAL_TYPES & {*map(str.lower, _types(product))}:
        return False
    try:
        return bool(_bodies(product))
    except (AttributeError, TypeError):  # It is damaged, and will be reported as a failure.
        return True


def _bodies(product: Entity) -> list[Entity]:
    return [
        each
        for each in (product.Representation.Representations if product.Representation else ())
        if (each.RepresentationIdentifier or "").lower() not in _NOT_BODIES
        and not (each.RepresentationType or "").lower().startswith(_KINDS_WITHOUT_SURFACES)
    ]


@functools.cache
def _classes(qualified_name: str) -> tuple[str, ...]:
    """The name of a class, such as "IFC4.IfcWall", and those of its supertypes."""
    schema, _, name = qualified_name.partition(".")
    declaration = ifcopenshell.schema_by_name(schema).declaration_by_name(name)
    names = []
    while declaration.name() not in _ROOT_CLASSES:
        names.append(declaration.name())
        declaration = declaration.supertype()
    return tuple(names)


def _texts(*values: object) -> tuple[str, ...]:
    """Those of the values that say something."""
    texts = (value for value in values if isinstance(value, str))
    return tuple(dict.fromkeys(text for text in texts if text not in ("", "NOTDEFINED", "USERDEFINED")))


def _types(product: Entity) -> tuple[str, ...]:
    kind = ifcopenshell.util.element.get_type(product)
    predefined = [getattr(each, "PredefinedType", None) for each in (product, kind)]
    return _texts(*predefined, product.ObjectType, getattr(kind, "Name", None))


def _describe(product: Entity) -> Element:
    classes = _classes(product.is_a(True))
    wholes: list[object] = []
    whole = product
    for _ in range(_MAX_ASSEMBLY_DEPTH):
        whole = ifcopenshell.util.element.get_aggregate(whole)
        if not whole or not whole.is_a("IfcElement"):
            break
        wholes += whole.GlobalId, whole.Name, whole.is_a()
    materials = ifcopenshell.util.element.get_materials(product) if "IfcPlate" in classes else ()
    return Element(
        global_id=str(product.GlobalId or f"#{product.id()}"),
        name=str(product.Name or ""),
        classes=classes,
        types=_types(product),
        wholes=_texts(*wholes),
        materials=_texts(*(getattr(material, "Name", None) for material in materials)),
    )


def _records_of(built: Entity, sent: set[str]) -> Iterator[Record]:
    """The records of a built element, or none if it has no usable triangles. `sent` holds shapes' keys."""
    geometry = built.geometry
    matrix = np.frombuffer(built.transformation_buffer).reshape(4, 4).T
    if not _is_usable(matrix):
        return
    if geometry.id not in sent:
        vertices = np.frombuffer(geometry.verts_buffer).reshape(-1, 3)
        faces = np.frombuffer(geometry.faces_buffer, np.int32).reshape(-1, 3)
        if not len(faces) or not _is_usable(vertices):
            return
        styles = [*map(_style, geometry.materials)]
        yield Shape(
            geometry.id,
            vertices,
            faces,
            styles,
            np.frombuffer(geometry.material_ids_buffer, np.int32)[: len(faces)],
        )
        sent.add(geometry.id)
    yield Occurrence(built.id, geometry.id, matrix)


def _is_usable(numbers: Any) -> bool:
    return bool(np.abs(numbers).max() < location.MAX_LENGTH)


def _style(style: Entity) -> Style:
    channels = np.nan_to_num([*style.get_color().components, style.transparency]).clip(0, 1)
    red, green, blue, transparency = channels.tolist()
    return Style(style.name, (red, green, blue), 1 - transparency)
