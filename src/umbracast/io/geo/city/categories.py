"""What the types of city objects and surfaces mean: their colour, and whether they are ground or solid."""

import functools
import re
from typing import NamedTuple

#: The colour of each category. A surface belongs to the first category whose name starts its semantic type,
#: or failing that its city object's type. The last category is for everything else.
CATEGORY_COLORS = {
    "Roof": "#c8705a",
    "Wall": "#ece6dc",
    "Ground": "#8d8a85",
    "Window": "#8fb8d6",
    "Door": "#8a6a4f",
    "Water": "#7fb2d9",
    "Plant": "#9dc183",
    "SolitaryVegetation": "#6fa565",
    "AuxiliaryTraffic": "#b5c29c",
    "Traffic": "#a3a5a9",
    "Road": "#a3a5a9",
    "Railway": "#8f8a88",
    "TransportSquare": "#b4b2ae",
    "LandUse": "#d5d0b4",
    "TINRelief": "#b9bf98",
    "Bridge": "#b9b2a8",
    "Building": "#ece6dc",
    "": "#c9c7c3",
}
#: CityGML's types that CityJSON has another name for.
_SYNONYMS = {
    **dict.fromkeys(("Track", "Section", "Intersection", "Marking"), "Road"),
    **dict.fromkeys(("Room", "IntBuildingInstallation", "Storey"), "Building"),
    "Square": "TransportSquare",
}
#: A GroundSurface is a building's underside, not the land.
_BUILDING_CATEGORIES = ("Roof", "Wall", "Ground", "Window", "Door", "Building")
LAND_CATEGORIES = ("Road", "Traffic", "LandUse", "TINRelief")
#: Whether each category is ground. Water, plant cover and bridges may or may not be, so their shape decides.
_IS_GROUND = dict.fromkeys((*LAND_CATEGORIES, "AuxiliaryTraffic", "Railway", "TransportSquare"), True) | {
    "SolitaryVegetation": False
}
OPENING_TYPES = frozenset(("Window", "Door", "WindowSurface", "DoorSurface"))
_FITTING_TYPES = re.compile(r"(Window|Door)(Surface)?|\w*(Installation|Furniture|Room|Storey|Unit|Marking)")
_SPACE_TYPES = re.compile(
    r"\w*(Room|Storey)|BuildingUnit|CityObjectGroup|Hole|\w*(Traffic|Clearance|Hollow|Logical|Unoccupied)Space"
)


class Kind(NamedTuple):
    """The settings of the mesh that a surface goes into."""

    category: str
    #: Whether it is the body of a building, whose foot shows where the ground is.
    is_building: bool
    is_ground: bool | None


@functools.lru_cache(1024)
def is_fitting(object_type: str) -> bool:
    """Whether such an object is added to its parent, as a dormer or a window is, rather than a part of it."""
    return bool(_FITTING_TYPES.fullmatch(object_type))


@functools.lru_cache(1024)
def is_space(object_type: str) -> bool:
    """Whether such an object's own shape is only air, as that of a room or of a road's clearance is."""
    return bool(_SPACE_TYPES.fullmatch(object_type))


@functools.lru_cache(1024)
def kind_of(object_type: str, surface_type: str) -> Kind | None:
    """The kind of a surface, or None for one that only closes a volume, and so stops no light."""
    if surface_type.endswith("ClosureSurface") or (not surface_type and is_space(object_type)):
        return None
    category = _category_of(surface_type) or _category_of(object_type)
    if category not in _BUILDING_CATEGORIES:
        return Kind(category, False, _IS_GROUND.get(category))
    if is_fitting(object_type) or object_type.startswith(("Bridge", "Tunnel")):
        return Kind(category, False, False)
    return Kind(category, True, None)


def _category_of(type_name: str) -> str:
    return next(name for name in CATEGORY_COLORS if _SYNONYMS.get(type_name, type_name).startswith(name))
