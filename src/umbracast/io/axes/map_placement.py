"""Puts a BIM or CAD model on the map, from what its file says and from the options `at`, `heading` and `crs`.

Exporters disagree about the units of a map conversion, and write a place whether or not anyone chose it.
Each reading is therefore tested against the part of the world that the CRS is for.
"""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from umbracast.core import vecmath
from umbracast.core.arrays import Floats
from umbracast.errors import InputError
from umbracast.geo import geodesy
from umbracast.io.crs_names import find_codes, is_in_area_of_use

Point = tuple[float, float, float]

#: The longitudes and latitudes that programs give a project until someone moves it.
_DEFAULT_PLACES = {
    (0, 0): "zero",
    (-71.25807, 42.41486): "Revit's default near Boston",
    (-71.05674, 42.35866): "Revit's default in Boston",
    (-71.05980, 42.35840): "Revit's default in Boston",
    (-71.03300, 42.21300): "Revit's default near Boston",
    (-0.12624, 51.50015): "Revit's default in London",
    (116.43300, 39.91600): "Revit's default in Beijing",
    (-105.24214, 40.01831): "SketchUp's default in Boulder",
}
#: Degrees, or about 20 m. Exporters round the same default in different ways.
_SAME_PLACE = 2e-4
#: Metres. A model that is further from a point was not drawn about it.
MAX_REACH = 5000.0
#: Metres. A model that starts higher, or ends lower than minus this, has its heights above the sea already.
_MAX_BASE_HEIGHT = 3.0
#: In a CRS's units. Few places are nearer to their map grid's origin, and none has a larger coordinate.
_MIN_GRID_DISTANCE, _MAX_GRID_COORDINATE = 5e4, 4e7
#: Degrees beyond a CRS's area of use: first a close fit, and then as far as a zone is ever stretched.
_AREA_MARGINS = (0.5, 6.0)
#: A scale that differs from 1 by less than this is a map grid's scale factor.
_MAX_GRID_ERROR = 0.01


class MapConversion(NamedTuple):
    """A similarity transform from a model's coordinates to those of a CRS."""

    #: What the file calls the CRS, the most reliable first.
    crs_names: Sequence[str] = ()
    #: The easting, northing and height of `anchor`, as they are written.
    origin: Point = (0, 0, 0)
    #: The metres in one unit of `origin`, if the file says.
    unit: float | None = None
    #: The direction of the model's y axis, in degrees clockwise from grid north.
    heading: float = 0
    #: As it is written, which may or may not include a change of units.
    scale: float = 1
    #: A further scale for each axis.
    factors: Point = (1, 1, 1)
    #: A point of the model, in metres.
    anchor: Point = (0, 0, 0)


class Georeference(NamedTuple):
    """All that a file says about where its model is. Lengths are in metres."""

    #: The metres in the unit that the model was drawn in.
    unit: float = 1
    conversion: MapConversion | None = None
    #: The longitude and latitude of `site_origin`, and its height above the sea.
    lonlat: tuple[float, float] | None = None
    elevation: float = 0
    site_origin: Point = (0, 0, 0)
    #: The direction of the model's y axis, in degrees clockwise from true north.
    heading: float = 0
    #: The z at which the model meets the ground.
    ground_level: float = 0


class Placement(NamedTuple):
    """Where a model goes, and why."""

    #: The matrix (4, 4) from the model's metres to x and y in the CRS's units, and z in metres.
    matrix: Floats
    crs: str | None
    datum: str | None
    note: str


def heading_of_y_axis(north: Sequence[float]) -> float:
    """The azimuth in degrees of a model's y axis, given the direction of north in the model's x and y."""
    return -math.degrees(math.atan2(north[0], north[1]))


def place(
    stated: Georeference, box: Floats, *, crs: object, at: Sequence[float] | None, heading: float | None
) -> Placement:
    """Places a model whose bounding box (2, 3) is in metres.

    `at` overrules the file. Otherwise a map conversion is preferred to a longitude and a latitude.
    """
    conversion = stated.conversion
    own_heading = stated.heading or (conversion.heading if conversion else 0)
    turn = own_heading if heading is None else heading
    north = ""
    if turn := round(turn, 9) % 360:
        source = "the file says" if heading is None else "given"
        north = f"turned so that its y axis points {turn:.6g}° clockwise from north, as {source}"
    if at is not None:
        return _at_given_place(stated, box, at, turn, north)

    doubt = _doubt_about_site(stated, box)
    site_crs = geodesy.as_crs(geodesy.local_crs(*stated.lonlat)) if stated.lonlat and not doubt else None
    given_crs = geodesy.as_crs(crs)
    if given_crs and site_crs and geodesy.crs_name(given_crs) == geodesy.crs_name(site_crs):
        given_crs = None  # A scene file repeats the CRS that the site gave.
    is_far_off = not _is_near(box, (0, 0))
    if conversion and (any(conversion.origin[:2]) or is_far_off):
        if map_crs := _named_crs(conversion.crs_names) or given_crs:
            _refuse_heading(heading)
            return _by_map_conversion(conversion, stated.unit, box, map_crs)
        if not site_crs:
            _refuse_heading(heading)
            return _on_unknown_grid(conversion, stated.unit)
    elif given_crs and (is_far_off or _is_far_off_for_its_size(box, stated.unit)):
        _refuse_heading(heading)
        return _in_given_crs(stated.unit, box, given_crs)
    if site_crs:
        return _at_site(stated, box, site_crs, turn, north)
    matrix = _similarity(turn)
    if given_crs:
        matrix[:2] /= _metres_per_unit(given_crs)
    return Placement(matrix, given_crs, None, _joined("" if given_crs else doubt, north))


def _refuse_heading(heading: float | None) -> None:
    if heading is not None:
        raise InputError("its map coordinates say where north is; to turn it with `heading=`, give `at=` too")


def _joined(*clauses: str) -> str:
    return "; ".join(filter(None, clauses))


def _is_near(box: Floats, point: Sequence[float]) -> bool:
    return math.dist(point[:2], np.clip(point[:2], box[0, :2], box[1, :2])) < MAX_REACH


def _is_far_off_for_its_size(box: Floats, unit: float) -> bool:
    """Whether a model would be at map coordinates, if it declared a unit that is too small."""
    distance = math.hypot(*box.mean(0)[:2])
    return distance / unit > _MIN_GRID_DISTANCE and distance > 10 * vecmath.diagonal(box)


def _similarity(heading: float, anchor: Sequence[float] = (0, 0, 0), scale: Floats | float = 1) -> Floats:
    """The matrix that scales and turns a model about `anchor`, and moves that to the origin."""
    linear = vecmath.rotation_matrix((0, 0, -heading)) * scale
    return vecmath.affine(linear, -linear @ anchor)


def _is_drawn_from_zero(box: Floats) -> bool:
    return bool(box[0, 2] < _MAX_BASE_HEIGHT and box[1, 2] > -_MAX_BASE_HEIGHT)


def _at_given_place(
    stated: Georeference, box: Floats, at: Sequence[float], turn: float, north: str
) -> Placement:
    (x, y, z), what = (0.0, 0.0, 0.0), ""
    if not _is_near(box, (x, y)):
        if _is_near(box, stated.site_origin):
            (x, y, z), what = stated.site_origin, "its site's origin is at the place given"
        else:
            (x, y), what = (
                box.mean(0)[:2],
                "it is drawn far from its origin, so its middle is at the place given",
            )
    matrix = _similarity(turn, (x, y, z - at[2] if len(at) == 3 else stated.ground_level))
    overruled = "the place given replaces its map conversion" if stated.conversion else ""
    datum = None if len(at) == 3 else "ground"
    return Placement(matrix, geodesy.local_crs(*at[:2]), datum, _joined(overruled, what, north))


def _doubt_about_site(stated: Georeference, box: Floats) -> str:
    """Why the file's longitude and latitude cannot be used, or nothing."""
    if not stated.lonlat:
        return ""
    longitude, latitude = stated.lonlat
    reasons = [name for each, name in _DEFAULT_PLACES.items() if math.dist(each, stated.lonlat) < _SAME_PLACE]
    if not (abs(latitude) <= 90 and -180 <= longitude <= 360):
        reasons.append("not on the Earth")
    if reasons:
        return f"it has no place, since its latitude and longitude are {reasons[0]}"
    if not _is_near(box, stated.site_origin):
        return "it has no place, since it is drawn far from its site, in a CRS that it does not name"
    return ""


def _at_site(stated: Georeference, box: Floats, crs: str, turn: float, north: str) -> Placement:
    assert stated.lonlat
    x, y, z = stated.site_origin
    elevation = stated.elevation
    matrix = _similarity(turn, (x, y, z - elevation if elevation else 0))
    datum, height = _datum(box, has_height=bool(elevation))
    longitude, latitude = stated.lonlat
    where = f"placed by its site's longitude and latitude, {longitude:.6f}, {latitude:.6f}"
    return Placement(matrix, crs, datum, _joined(where, height, north or "its y axis was taken as north"))


def _datum(box: Floats, *, has_height: bool) -> tuple[str | None, str]:
    """What z is measured from, and a note. A height of exactly zero is one that nobody set."""
    if has_height or not _is_drawn_from_zero(box):
        return "sea", ""
    return "ground", "it gives no elevation, so its z = 0 is at the ground"


def _named_crs(names: Sequence[str]) -> str | None:
    """The first projected CRS that is named by a code, by WKT or by its exact name."""
    for name in map(str.strip, names):
        code = next(iter(find_codes(f"EPSG:{name}" if name.isdigit() else name)), None)
        is_wkt = re.match(r"[A-Z_]+\s*\[", name)
        if not (code or is_wkt or re.fullmatch(r"[\w ()+-]+ / [\w ()/.'-]+", name)):
            continue
        try:
            crs = geodesy.as_crs(code.partition("+")[0] if code and not is_wkt else name)
        except InputError:
            continue
        # PROJ takes a name that it does not know for the one that is most like it.
        is_exact = code or is_wkt or (crs and geodesy.crs_name(crs).lower().endswith(name.lower()))
        if is_exact and crs and not geodesy.is_geographic(crs):
            return crs
    return None


def _metres_per_unit(crs: str) -> float:
    if geodesy.is_geographic(crs):
        raise InputError(
            "it is drawn in lengths, not degrees; give a projected `crs=`, or place it with `at=`"
        )
    return geodesy.height_unit(crs)  # With no vertical axis, this is the unit of x and y.


def _true_scale(conversion: MapConversion, unit: float, map_unit: float) -> Floats:
    """The scale of each axis, without the change of units that an exporter may have put in it or left out."""
    scales = [conversion.scale * each for each in (map_unit / unit, 1, 1 / unit, unit / map_unit, unit)]
    scale = min(scales, key=lambda each: max(abs(math.log(each)), _MAX_GRID_ERROR))
    return np.array([scale * factor for factor in conversion.factors])


def _by_map_conversion(conversion: MapConversion, unit: float, box: Floats, crs: str) -> Placement:
    crs_unit = _metres_per_unit(crs)
    scale = _true_scale(conversion, unit, conversion.unit or crs_unit)
    is_far_off = not _is_near(box, (0, 0))
    # Some exporters write the same offset twice: in the anchor, or in the model's own coordinates.
    anchor = conversion.anchor if is_far_off or _is_near(box, conversion.anchor) else (0, 0, 0)
    readings = []
    for origin_unit in dict.fromkeys((conversion.unit or crs_unit, crs_unit, unit, 1)):
        origin = np.multiply(conversion.origin, origin_unit)
        matrix = _similarity(conversion.heading, anchor, scale)
        matrix[:3, 3] += origin
        if is_far_off and not any(anchor) and _is_near(box, origin.tolist()):
            matrix = np.eye(4)
        matrix[:2] /= crs_unit
        readings.append(matrix)
    if not any(conversion.origin):
        readings.append(_as_drawn(unit, crs_unit))
    center = box.mean(0)
    chosen = _first_within_area(readings, center, crs)
    if chosen is None:
        raise InputError(
            f"its map conversion puts it far outside the area of {geodesy.crs_name(crs)}; place it with `at=`"
        )
    if _is_near(box, anchor):
        chosen = _at_true_size(chosen, anchor, crs)
    datum, height = _datum(box, has_height=bool(conversion.origin[2]))
    return Placement(chosen, crs, datum, _joined("placed by its map conversion", height))


def _at_true_size(matrix: Floats, anchor: Point, crs: str) -> Floats:
    """In a CRS such as Web Mercator, a unit is far from its nominal length. Few conversions say so."""
    pivot = vecmath.transform_points(matrix, np.array([anchor], float))[0]
    metres = geodesy.metres_per_unit(crs, *pivot[:2]).mean()
    if abs(metres / _metres_per_unit(crs) - 1) < _MAX_GRID_ERROR:
        return matrix
    scale = 1 / (np.linalg.norm(matrix[:3, :3], axis=0) * (metres, metres, 1))
    return np.asarray(vecmath.affine(np.eye(3), pivot) @ _similarity(0, pivot, scale) @ matrix)


def _in_given_crs(unit: float, box: Floats, crs: str) -> Placement:
    """The model is drawn at map coordinates, in its own unit or else in the CRS's, whatever it declares."""
    crs_unit = _metres_per_unit(crs)
    as_declared, in_crs_unit = np.diag([1 / crs_unit, 1 / crs_unit, 1, 1]), _as_drawn(unit, crs_unit)
    if math.isclose(unit, crs_unit, rel_tol=1e-4):  # A foot is the CRS's kind of foot.
        return Placement(in_crs_unit, crs, None, "")
    readings = [as_declared, in_crs_unit]
    if math.hypot(*box.mean(0)[:2]) < _MIN_GRID_DISTANCE:
        readings.reverse()
    if _first_within_area(readings, box.mean(0), crs) is in_crs_unit:
        return Placement(
            in_crs_unit, crs, None, "it was taken to be in the CRS's unit, which its coordinates fit"
        )
    return Placement(as_declared, crs, None, "")


def _as_drawn(unit: float, crs_unit: float) -> Floats:
    """The matrix that takes the numbers in the file for coordinates in the CRS."""
    return np.diag([1 / unit, 1 / unit, crs_unit / unit, 1])


def _on_unknown_grid(conversion: MapConversion, unit: float) -> Placement:
    origin_unit = conversion.unit or (unit if np.abs(conversion.origin).max() > _MAX_GRID_COORDINATE else 1)
    matrix = _similarity(conversion.heading, conversion.anchor, _true_scale(conversion, unit, origin_unit))
    matrix[:3, 3] += np.multiply(conversion.origin, origin_unit)
    name = next((f"'{name[:60]}' is not a known CRS" for name in conversion.crs_names), "it names no CRS")
    return Placement(matrix, None, None, f"it is at the coordinates of its map conversion, but {name}")


def _first_within_area(matrices: list[Floats], point: Floats, crs: str) -> Floats | None:
    """The first of the matrices that takes the point to where the CRS is used."""
    for margin in _AREA_MARGINS:
        for matrix in matrices:
            position = vecmath.transform_points(matrix, point[None])[0]
            if np.abs(position).max() < _MAX_GRID_COORDINATE and is_in_area_of_use(position, crs, margin):
                return matrix
    return None
