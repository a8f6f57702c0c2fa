"""A layer of vector features, whatever its format: its limits, how it is chosen, and its CRS."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
import shapely

from umbracast.core import validate, vecmath
from umbracast.core.arrays import Floats
from umbracast.errors import InputError
from umbracast.geo import geodesy
from umbracast.io import files
from umbracast.io.geo.vector import shapes
from umbracast.scene.scene import Scene

Shape = Literal["point", "polygon"]

MAX_FEATURES = 5_000_000
#: The largest file that is parsed or unpacked whole, in bytes.
MAX_BYTES = 2 * 10**9
#: Features that all fit in a box this small, away from the origin, are in degrees: it is 2 km, or 2 cm.
_MAX_SPAN_IN_DEGREES = 0.02
#: Layers that are read together, because they hold buildings and the parts of those buildings.
_COMPANION_LAYERS = ({"building", "building_part"}, {"buildings", "building_parts"})


class Features(NamedTuple):
    """One layer of a vector file."""

    #: An array of Shapely geometries, one for each feature, or None where it has none. Some may be invalid.
    geometries: Any
    #: Each attribute's values, one for each feature, by its name.
    fields: dict[str, Any]
    #: The CRS that the file names, which for GeoJSON that names none is WGS 84.
    crs: str | None

    def points(self) -> Floats:
        """Returns the positions (N, 3) of features read with `only="point"`. A z that is not given is NaN."""
        positions: Floats = shapely.get_coordinates(self.geometries, include_z=True)
        return positions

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

    def check(self, shape: Shape | None) -> None:
        """Raises InputError for a coordinate that is not finite, or a feature that is not of this shape."""
        validate.floats()(shapely.get_coordinates(self.geometries))
        if not shape:
            return
        if not len(self.geometries):
            raise InputError("there are no features in it")
        is_simple = shapely.get_type_id(self.geometries) == shapely.GeometryType[shape.upper()]
        is_sound = is_simple & shapely.is_valid(self.geometries) & ~shapely.is_empty(self.geometries)
        for index in np.flatnonzero(~is_sound):
            if fault := _fault_of(self.geometries[index], shape):
                raise InputError(f"feature {index + 1} {fault}")


def _is_near(box: Floats, other: Floats) -> bool:
    """Whether a box (2, 2) overlaps the other, when that is widened on every side by its own size."""
    margin = np.ptp(other, axis=0).max()
    return bool((box[0] <= other[1] + margin).all() and (box[1] >= other[0] - margin).all())


def _fault_of(geometry: Any, shape: Shape) -> str | None:
    """Says why a geometry is not one point, or is not made of polygons alone."""
    parts, _ = shapes.single_parts(np.array([geometry]))
    if other := next((part for part in parts if part.geom_type.lower() != shape), None):
        return f"has a {other.geom_type}, which is not a {shape}"
    if not len(parts):
        return f"has no geometry; draw its {shape}, or delete it"
    if shape == "point" and len(parts) > 1:
        return f"has {len(parts)} points; make each a feature of its own"
    if shape == "polygon" and not shapely.area(shapes.repair(parts)).all():
        return "has a polygon with no area"
    return None


def check_feature_count(count: int) -> None:
    if count > MAX_FEATURES:
        raise InputError(f"{count:,} features is past the limit of {MAX_FEATURES:,}; export a smaller area")


def check_size(size: int, ratio: float = 1) -> None:
    """Raises InputError if there are too many bytes to parse or unpack. `ratio` is their compression."""
    files.check_size(size, MAX_BYTES / ratio, "export a smaller area")


def read_whole(file: Path) -> bytes:
    check_size(file.stat().st_size)
    return file.read_bytes()


def choose_layers(suitable: Sequence[str], layer: str | None, shape: Shape) -> list[str]:
    """Checks the layer that was asked for, or else returns the only suitable one, if there is any."""
    if layer and layer not in suitable:
        advice = f"choose one with `layer=`: {', '.join(suitable)}" if suitable else "it has none at all"
        raise InputError(f"it has no layer of {shape}s called '{layer}'; {advice}")
    if not layer and len(suitable) > 1 and set(map(str.lower, suitable)) not in _COMPANION_LAYERS:
        raise InputError(f"choose a layer with `layer=`: {', '.join(suitable)}")
    return [layer] if layer else list(suitable)


def refuse_layer(layer: str | None) -> None:
    """Raises InputError if a layer was asked for, in a format that has none."""
    if layer:
        raise InputError(f"it has no layer '{layer}'; `layer=` is for a file of several, like a GeoPackage")


def join(layers: Sequence[Features]) -> Features:
    """Returns the features of several layers as one. A field that a layer lacks is empty there."""
    first, *others = layers
    if not others:
        return first
    if any(other.crs != first.crs for other in others):
        raise InputError("its layers are in different CRSs; choose one with `layer=`")
    fields = {
        title: np.concatenate(
            [np.asarray(each.fields.get(title, [None] * len(each.geometries)), object) for each in layers]
        )
        for title in dict.fromkeys(title for each in layers for title in each.fields)
    }
    return Features(np.concatenate([each.geometries for each in layers]), fields, first.crs)


def as_columns(records: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """Converts each feature's attributes to each attribute's values, which are None where it is absent."""
    titles = dict.fromkeys(title for record in records for title in record)
    return {title: np.fromiter((each.get(title) for each in records), object) for title in titles}
