"""Reads vector features and their attributes from GeoJSON, GeoPackage and Shapefile, through pyogrio."""

import re
import warnings
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
import pyogrio
import shapely

from umbracast.core import validate, vecmath
from umbracast.core.arrays import Floats, Integers
from umbracast.errors import InputError, warn
from umbracast.geo import geodesy
from umbracast.io.files import reporting_damage
from umbracast.io.geo.vector import geojson
from umbracast.scene.scene import Scene

Shape = Literal["point", "polygon"]

#: The bytes with which a file of each suffix starts.
_MAGIC_BYTES = {".geojson": b"{", ".json": b"{", ".gpkg": b"SQLite format 3", ".shp": b"\0\0\x27\x0a"}
#: The lower-case extensions of the files that `read_features` takes.
VECTOR_SUFFIXES = tuple(_MAGIC_BYTES)
_BOM_AND_WHITESPACE = b"\xef\xbb\xbf \t\r\n"
#: Patterns for the geometry types of the layers that may hold each shape.
_LAYER_TYPES = {"point": "Point|Unknown", "polygon": "Polygon|Surface|Collection|Unknown"}
#: Features that all fit in a box this small, away from the origin, are in degrees: it is 2 km, or 2 cm.
_MAX_SPAN_IN_DEGREES = 0.02


class Features(NamedTuple):
    """One layer of a vector file."""

    #: An array of Shapely geometries, one for each feature. Invalid ones have been repaired.
    geometries: Any
    #: Each attribute's values, one for each feature, by its name.
    fields: dict[str, Any]
    #: The CRS that GDAL reports, which for GeoJSON that names none is WGS 84.
    crs: str | None

    def points(self) -> Floats:
        """Returns the positions (N, 3) of features read with `only="point"`. A z that is not given is NaN."""
        positions: Floats = shapely.get_coordinates(self.geometries, include_z=True)
        return positions

    def polygons(self, file: Path) -> tuple[Any, Integers]:
        """Returns the single polygons, and the index of each one's feature. Other features draw a warning."""
        parts, feature_indices = _single_parts(self.geometries)
        is_polygon = (shapely.get_type_id(parts) == shapely.GeometryType.POLYGON) & (shapely.area(parts) > 0)
        if not is_polygon.any():
            raise InputError("there are no polygons in it")
        if skipped := len(self.geometries) - len(np.unique(feature_indices[is_polygon])):
            warn(f"{file}: {skipped:,} features that are not polygons are left out")
        return parts[is_polygon], feature_indices[is_polygon]

    def infer_crs(self, scene: Scene) -> str | None:
        """Returns the CRS in which to read these features for this scene.

        GeoJSON is meant to be in degrees, but often holds a scene's own coordinates. It is taken to do so
        if the scene has no CRS, or if only that reading puts the features near the scene.
        """
        crs = geodesy.as_crs(self.crs)
        if crs != geodesy.LONLAT:
            return crs or scene.crs
        box = shapely.total_bounds(self.geometries).reshape(2, 2)
        if not scene.crs:
            if 0 < np.ptp(box, axis=0).max() < _MAX_SPAN_IN_DEGREES < np.abs(box).max():
                raise InputError(
                    "it seems to be in degrees, and the scene has no CRS; place the scene with `at=`"
                )
            return None
        scene_in_degrees = vecmath.bounding_box(scene.lonlat(vecmath.box_corners(scene.bounds))[:, :2])
        if _is_near(box, scene.bounds[:, :2]) and not _is_near(box, scene_in_degrees):
            return scene.crs
        return crs


def _is_near(box: Floats, other: Floats) -> bool:
    """Whether a box (2, 2) overlaps the other, when that is widened on every side by its own size."""
    margin = np.ptp(other, axis=0).max()
    return bool((box[0] <= other[1] + margin).all() and (box[1] >= other[0] - margin).all())


def read_features(file: Path, layer: str | None = None, *, only: Shape | None = None) -> Features:
    """Reads one layer of a vector file, by default one of polygons.

    With `only`, every feature must be wholly of that shape, and the first that is not raises InputError.
    `layer` must choose among a GeoPackage's layers if several of them may hold the shape.
    """
    suffix = file.suffix.lower()
    if suffix not in VECTOR_SUFFIXES:
        raise InputError(f"the name must end in {', '.join(VECTOR_SUFFIXES)}")
    with reporting_damage("file"), warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # These are GDAL's notes on what it has repaired.
        # GDAL picks a driver by the contents, and some drivers follow references to other files or servers.
        with file.open("rb") as stream:
            if not stream.read(4096).lstrip(_BOM_AND_WHITESPACE).startswith(_MAGIC_BYTES[suffix]):
                raise InputError(f"this is not a {file.suffix} file")
        source: Path | bytes = file.absolute()
        json_count = None
        if "json" in suffix:
            source, json_count = geojson.prepare_for_gdal(file, check_coordinates=bool(only))
        if layer or suffix == ".gpkg":
            layer = _choose_layer(source, layer, only or "polygon")
        metadata, _, wkb, columns = pyogrio.raw.read(source, layer=layer)
        if wkb is None:
            raise InputError("it is a table with no geometry")
        geometries = shapely.from_wkb(wkb, on_invalid="fix")
        if json_count is not None:
            if len(geometries) != json_count:
                raise InputError(f"only {len(geometries):,} of its {json_count:,} features can be read")
            if len(blank := np.flatnonzero(shapely.get_num_coordinates(geometries) == 0)):
                geojson.check_features(file, blank)
        validate.floats()(shapely.get_coordinates(geometries))
        if only:
            _check_shapes(geometries, only)
        invalid = ~shapely.is_valid(geometries)
        geometries[invalid] = _repair(geometries[invalid])
    return Features(geometries, dict(zip(metadata["fields"], columns, strict=True)), metadata["crs"])


def _choose_layer(source: Path | bytes, layer: str | None, shape: Shape) -> str | None:
    """Checks the layer that was asked for, or else returns the only suitable one, if there is any."""
    suitable = [
        name
        for name, geometry_type in pyogrio.list_layers(source)
        if geometry_type and re.search(_LAYER_TYPES[shape], geometry_type)
    ]
    if layer and layer not in suitable:
        if not (isinstance(source, Path) and source.suffix.lower() == ".gpkg"):
            raise InputError(f"it has no layer '{layer}'; `layer=` is for a GeoPackage")
        advice = f"choose one with `layer=`: {', '.join(suitable)}" if suitable else "it has none at all"
        raise InputError(f"it has no layer of {shape}s called '{layer}'; {advice}")
    if not layer and len(suitable) > 1:
        raise InputError(f"choose a layer with `layer=`: {', '.join(suitable)}")
    return layer or next(iter(suitable), None)


def _check_shapes(geometries: Any, shape: Shape) -> None:
    """Raises InputError for the first feature that is not one point, or is not made of polygons alone."""
    if not len(geometries):
        raise InputError("there are no features in it")
    for number, geometry in enumerate(geometries, 1):
        parts, _ = _single_parts([geometry])
        if other := next((part for part in parts if part.geom_type.lower() != shape), None):
            fault = f"has a {other.geom_type}, which is not a {shape}"
        elif not len(parts):
            fault = f"has no geometry; draw its {shape}, or delete it"
        elif shape == "point" and len(parts) > 1:
            fault = f"has {len(parts)} points; make each a feature of its own"
        elif shape == "polygon" and not shapely.area(_repair(parts)).all():
            fault = "has a polygon with no area"
        else:
            continue
        raise InputError(f"feature {number} {fault}")


def _single_parts(geometries: Any) -> tuple[Any, Integers]:
    """Returns the points, lines and polygons in collections of any depth, and the index of each's source."""
    parts, indices = shapely.get_parts(geometries, return_index=True)
    while (shapely.get_type_id(parts) >= shapely.GeometryType.MULTIPOINT).any():
        parts, parents = shapely.get_parts(parts, return_index=True)
        indices = indices[parents]
    is_present = ~shapely.is_empty(parts)
    return parts[is_present], indices[is_present]


def _repair(geometries: Any) -> Any:
    return shapely.make_valid(geometries, method="structure", keep_collapsed=False)
