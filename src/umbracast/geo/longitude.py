"""Wraps x round the globe, so that places on either side of the antimeridian lie next to each other.

In degrees, x and x + 360 are the same place, and a cylindrical projection such as Web Mercator repeats in
the same way. A scene or a raster keeps one continuous range of x, which may run past 180°, and whatever
meets it is moved by whole turns into that range.
"""

import functools
import math
import re
from typing import Any

import numpy as np

from umbracast.core.arrays import Floats
from umbracast.geo import geodesy

#: The projection methods in which x is proportional to longitude.
_CYLINDRICAL = re.compile(r"(Popular Visualisation Pseudo )?Mercator|(Lambert|Equidistant) Cylindrical")
#: Turns. An x beyond this is a mistake, such as an easting in metres, which wrapping would hide.
_MAX_TURNS = 1.5
#: Turns. Both edges of a raster of the whole globe stay where they are, despite rounding.
_TOLERANCE = 1e-9


@functools.lru_cache(64)
def period(crs: str | None) -> float | None:
    """Returns the change of x in one turn round the globe, or None if x does not repeat in this CRS."""
    if crs is None:
        return None
    parsed = geodesy.parse_crs(crs)
    if parsed.is_geographic:
        return round(math.tau / float(parsed.axis_info[0].unit_conversion_factor), 6)
    projection = (parsed.source_crs if parsed.is_bound else parsed).coordinate_operation
    if not (projection and _CYLINDRICAL.match(projection.method_name)):
        return None
    # The projection's own seam can fall in only one of these two steps of a degree.
    x = geodesy.reproject(np.array([(0.0, 0), (1, 0), (2, 0)]), geodesy.LONLAT, crs)[:, 0]
    return 360 * float(np.abs(np.diff(x)).min())


def wrap(points: Floats, crs: str | None, near: float) -> Floats:
    """Moves points (..., 2) or (..., 3) to within half a turn of the x `near`. It copies only if any move."""
    turn = period(crs)
    if turn is None:
        return points
    x = points[..., 0]
    is_far = np.abs(x - near) > (0.5 + _TOLERANCE) * turn
    if not is_far.any():
        return points
    wrapped = np.array(points, float)
    wrapped[..., 0] -= np.where(
        is_far & (np.abs(x) <= _MAX_TURNS * turn), turn * np.round((x - near) / turn), 0
    )
    return wrapped


def turns_toward(x: float, near: float, crs: str | None) -> float:
    """Returns the change of x, in whole turns, that brings it to within half a turn of `near`."""
    return float(wrap(np.array([x, 0]), crs, near)[0] - x)


def reproject_near(points: Floats, source: str | None, target: str | None, near: float) -> Floats:
    """Like `geodesy.reproject`, with each x of the result within half a turn of `near`."""
    return wrap(geodesy.reproject(points, source, target), target, near)


def reproject_whole(points: Floats, source: str | None, target: str | None, near: float | None) -> Floats:
    """Reprojects the points of one shape, and keeps it in one piece, with its middle nearest to `near`."""
    return wrap(geodesy.reproject(points, source, target), target, middle_x(points, source, target, near))


def middle_x(points: Floats, source: str | None, target: str | None, near: float | None = None) -> float:
    """Returns the x in `target` of the middle of some points, within half a turn of any `near`."""
    if period(target) is None:
        return 0.0
    xy = np.reshape(points[..., :2], (-1, 2))
    middle = geodesy.reproject((xy.min(0) + xy.max(0)) / 2, source, target)
    return float((middle if near is None else wrap(middle, target, near))[0])


def gather(x: Floats, crs: str | None) -> Floats:
    """Moves values of x (N,) by whole turns into the shortest range that holds them all."""
    turn = period(crs)
    if turn is None:
        return x
    around = np.argsort(x % turn)
    gaps = np.diff(x[around] % turn, prepend=x[around[-1]] % turn - turn)
    if np.ptp(x) <= (1 + _TOLERANCE) * turn - gaps.max():
        return x
    west = x[around[gaps.argmax()]]
    return np.asarray(x - turn * np.floor((x - west) / turn + _TOLERANCE))


def to_lonlat(points: Floats, crs: str | None) -> Floats:
    """Converts points to WGS 84, with longitudes from -180 to 180."""
    return reproject_near(points, crs, geodesy.LONLAT, 0)


def unwrap_box(box: Floats, crs: str | None) -> Floats:
    """Returns a box (2, 2) whose east is not below its west, given one that may cross the antimeridian.

    As in GeoJSON, a box from 179 to -179 is 2° wide. One that would be over half a turn wide is left as it
    is, because its edges are more likely swapped.
    """
    turn = period(crs)
    if turn is None or not turn / 2 <= box[0, 0] - box[1, 0] <= turn:
        return box
    return np.asarray(box + np.array([(0, 0), (turn, 0)]))


def overlapping_shifts(box: Floats, target: Floats, crs: str | None) -> list[float]:
    """Returns the changes of x, in whole turns, that each make one box overlap another, smallest first.

    There are two where `target` lies across the seam of a raster of the whole globe. If there are none, or
    if x does not repeat, the result is [0].
    """
    turn = period(crs)
    if turn is None:
        return [0.0]
    shifts = [turns * turn for turns in (0, 1, -1)]
    return [
        each for each in shifts if box[0, 0] + each < target[1, 0] and box[1, 0] + each > target[0, 0]
    ] or [0.0]


def lonlat_polygons(rings: list[Floats], crs: str) -> list[list[Floats]]:
    """Converts a polygon's closed rings, outer first, to WGS 84 polygons that stay within ±180°."""
    converted = [geodesy.reproject(ring, crs, geodesy.LONLAT) for ring in rings]
    if crs != geodesy.LONLAT and np.ptp(converted[0][:, 0]) > 180:
        converted = [_continuous(ring) for ring in converted]
    elif np.abs(converted[0][:, 0]).max() <= 180:
        return [converted]

    import shapely

    def folded(ring: Floats) -> Any:
        area = shapely.make_valid(shapely.Polygon(ring), method="structure")
        pieces = [shapely.transform(area, functools.partial(np.add, (shift, 0))) for shift in (0, 360, -360)]
        return shapely.union_all(shapely.intersection(pieces, shapely.box(-180, -90, 180, 90)))

    outer, *holes = map(folded, converted)
    parts = shapely.get_parts(shapely.difference(outer, shapely.union_all(holes)))
    return [
        [shapely.get_coordinates(ring) for ring in shapely.get_rings(part)] for part in parts if part.area
    ]


def _continuous(ring: Floats) -> Floats:
    """Takes the jumps out of a ring's longitudes. One that goes round a pole is closed through that pole."""
    x, y = np.unwrap(ring[:, 0], period=360), ring[:, 1]
    if abs(x[-1] - x[0]) > 180:
        pole = math.copysign(90, y.mean())
        x, y = np.r_[x, x[-1], x[0]], np.r_[y, pole, pole]
    return np.column_stack([x, y])
