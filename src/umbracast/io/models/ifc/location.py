"""Finds what an IFC file says about its units and its place. It runs in the worker process."""

import math
from typing import Any

import ifcopenshell.util.placement
import ifcopenshell.util.unit

from umbracast.errors import InputError
from umbracast.io.axes.map_placement import MAX_REACH, Georeference, MapConversion, Point, heading_of_y_axis
from umbracast.io.units import metres_in

#: An IfcOpenShell file, or an instance in one.
Entity = Any

#: Metres. A larger coordinate is not on the Earth, even if it was meant as millimetres.
MAX_LENGTH = 1e11
#: How many of each part of a compound angle make a degree.
_PARTS_PER_DEGREE = (1, 60, 3600, 3.6e9)


def has_unit(file: Entity) -> bool:
    """Whether the project declares its unit of length, as it must."""
    assignments = [project.UnitsInContext for project in file.by_type("IfcProject")[:1]]
    units = [unit for assignment in assignments if assignment for unit in assignment.Units]
    return any(getattr(unit, "UnitType", None) == "LENGTHUNIT" for unit in units)


def _project_unit(file: Entity) -> float:
    return metres_in(ifcopenshell.util.unit.calculate_unit_scale(file))


def georeference(file: Entity) -> Georeference:
    """The map conversion, the site's place and true north, as far as the file has them."""
    unit = _project_unit(file)
    contexts = file.by_type("IfcGeometricRepresentationContext", include_subtypes=False)
    context = max(contexts, key=lambda each: str(each.ContextType).lower() == "model", default=None)
    north = [*map(_number, getattr(getattr(context, "TrueNorth", None), "DirectionRatios", None) or ())]
    stated = Georeference(
        unit, _map_conversion(file, context, unit), heading=heading_of_y_axis(north) if north[1:] else 0
    )
    sites = file.by_type("IfcSite")
    site = max(sites, key=lambda each: bool(each.RefLatitude and each.RefLongitude), default=None)
    if not site:
        return stated
    has_place = site.RefLatitude and site.RefLongitude
    return stated._replace(
        lonlat=(_degrees(site.RefLongitude), _degrees(site.RefLatitude)) if has_place else None,
        elevation=_number(site.RefElevation) * unit,
        site_origin=_origin(site, unit),
    )


def levels(file: Entity) -> list[float]:
    """The heights of the project's zero, of its sites and buildings, and of its storeys from the lowest."""
    unit = _project_unit(file)
    sites, buildings, storeys = (
        [_origin(each, unit)[2] for each in file.by_type(name)]
        for name in ("IfcSite", "IfcBuilding", "IfcBuildingStorey")
    )
    return [0, *sites, *buildings, *sorted(storeys)]


def _number(value: object, default: float = 0) -> float:
    """A value that is missing or makes no sense is the default. Property sets often hold numbers as text."""
    try:
        number = float(getattr(value, "wrappedValue", value))  # type: ignore[arg-type]
    except (TypeError, ValueError):
        return default
    return number if abs(number) < MAX_LENGTH else default


def _degrees(parts: tuple[int, ...]) -> float:
    """Every part should have the angle's sign, but some exporters give it only to the first."""
    magnitude = sum(abs(part) / count for part, count in zip(parts, _PARTS_PER_DEGREE, strict=False))
    return math.copysign(magnitude, next((part for part in parts if part), 1))


def _as_point(coordinates: Any, unit: float) -> Point:
    x, y, z = (_number(each) * unit for each in (*coordinates, 0, 0, 0)[:3])
    return x, y, z


def _origin(product: Entity, unit: float) -> Point:
    try:
        return _as_point(
            ifcopenshell.util.placement.get_local_placement(product.ObjectPlacement)[:3, 3], unit
        )
    except (AttributeError, RecursionError, TypeError, ValueError):
        return 0, 0, 0


def _map_conversion(file: Entity, context: Entity, unit: float) -> MapConversion | None:
    """From the model's coordinate operation, or else from the property sets that stand for it in IFC 2x3."""
    location = getattr(getattr(context, "WorldCoordinateSystem", None), "Location", None)
    anchor = _as_point(getattr(location, "Coordinates", None) or (), unit)
    operations = [] if file.schema == "IFC2X3" else file.by_type("IfcCoordinateOperation")
    if operation := max(operations, key=lambda each: each.SourceCRS == context, default=None):
        values, target = _attributes(operation), _attributes(operation.TargetCRS)
        definitions = [
            each.WellKnownText for each in getattr(operation.TargetCRS, "WellKnownText", None) or ()
        ]
    else:
        values, target = _property_set(file, "mapconversion"), _property_set(file, "projectedcrs")
        definitions = []
    if not values:
        # Before there were map conversions, the world coordinate system held the offset to the map.
        is_on_map = math.hypot(*anchor[:2]) > MAX_REACH
        return MapConversion(origin=anchor, unit=1, scale=unit) if is_on_map else None
    names = target.get("name"), values.get("targetcrs"), *definitions, target.get("description")
    keys = ("firstcoordinate", "secondcoordinate", "height")  # These are an IfcRigidOperation's.
    if keys[0] not in values:
        keys = "eastings", "northings", "orthogonalheight"
    scale, x, y, z = (
        abs(_number(values.get(key))) or 1 for key in ("scale", "factorx", "factory", "factorz")
    )
    x_axis = _number(values.get("xaxisordinate")), _number(values.get("xaxisabscissa"))
    return MapConversion(
        crs_names=[name for name in names if name and isinstance(name, str)],
        origin=_as_point(map(values.get, keys), 1),
        unit=_map_unit(target.get("mapunit")),
        heading=heading_of_y_axis(x_axis),
        scale=scale,
        factors=(x, y, z),
        anchor=anchor,
    )


def _attributes(entity: Entity) -> dict[str, Any]:
    return {name.lower(): value for name, value in entity.get_info().items()} if entity else {}


def _property_set(file: Entity, name: str) -> dict[str, Any]:
    """The values of an ePSet, by their lower-case names. It may be on the project or on the site."""
    for each in file.by_type("IfcPropertySet"):
        if str(each.Name).lower() in (f"epset_{name}", f"pset_{name}"):
            values = {
                str(item.Name).lower(): getattr(item, "NominalValue", None) for item in each.HasProperties
            }
            return {key: getattr(value, "wrappedValue", None) for key, value in values.items()}
    return {}


def _map_unit(unit: Entity) -> float | None:
    """The metres in a unit, which is an instance or a name, or None if it is missing or unknown."""
    try:
        return metres_in(unit if isinstance(unit, str) else ifcopenshell.util.unit.get_unit_scale(unit))
    except (AttributeError, InputError, TypeError):
        return None
