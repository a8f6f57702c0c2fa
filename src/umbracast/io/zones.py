"""Zones from GeoJSON, GeoPackage or Shapefile."""

import functools

import numpy as np
import shapely

from umbracast.errors import about
from umbracast.io.files import PathLike, reading
from umbracast.io.geo.features import read_features
from umbracast.io.tables import Table
from umbracast.scene.geo import earth
from umbracast.scene.geo.zone import Zone
from umbracast.scene.scene import Scene

_FIELDS = {"name": ["label", "title", "zone"], "id": []}


def load_zones(path: PathLike, scene: Scene) -> list[Zone]:
    """One zone for each feature, in the scene's coordinates, named by its `name` field."""
    with reading(path) as file:
        features = read_features(file)
        parts, owners = features.polygons(file)
        parts = shapely.transform(
            parts, functools.partial(earth.reproject, source=features.crs_in(scene), target=scene.crs)
        )
        table = Table.of_fields(file, features.fields, len(features.shapes), _FIELDS)
        names = [name or other for name, other in zip(table.texts("name"), table.texts("id"), strict=True)]
        zones = []
        for index in np.unique(owners).tolist():
            with about(table.places[index]):
                zones.append(
                    Zone(shapely.union_all(parts[owners == index]), names[index] or f"Zone {index + 1}")
                )
        return zones
