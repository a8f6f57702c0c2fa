"""Reads buildings from a vector file: footprints, which are raised to their heights, and 3D faces."""

from pathlib import Path

from umbracast.core import validate
from umbracast.errors import about
from umbracast.io.geo.vector.features import read_features
from umbracast.io.units import metres_in
from umbracast.scene.meshes.model import Model


def read_footprints(
    file: Path,
    height_field: str | None = None,
    default_height: float | None = None,
    storey_height: float = 3.0,
    layer: str | None = None,
    units: str | float | None = None,
    crs: object = None,
) -> Model:
    """Reads a layer of polygons as one mesh of buildings.

    A height comes from `height_field` or a usual field, or else from a count of storeys, or else is
    `default_height`. That and `storey_height` are metres. `units` is the unit of z and of bare numbers in
    the fields, by default the CRS's. `layer` chooses one of several, and `crs` serves a file that names none.
    """
    from umbracast.io.geo.vector.buildings.builder import BuildingLayer

    with about("default_height"):
        default_height = validate.optional(validate.positive)(default_height)
    with about("storey_height"):
        storey_height = validate.positive(storey_height)
    return BuildingLayer(
        file,
        read_features(file, layer),
        crs=crs,
        unit=metres_in(units) if units else None,
        height_field=height_field,
        default_height=default_height,
        storey_height=storey_height,
    ).build()
