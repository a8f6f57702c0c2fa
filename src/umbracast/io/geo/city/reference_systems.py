"""Finds the CRS that a city model names, and which of its first two coordinates runs east."""

from typing import NamedTuple

import numpy as np

from umbracast.core.arrays import Floats
from umbracast.geo import geodesy
from umbracast.io.crs_names import find_codes, is_in_area_of_use

#: The EPSG codes of the names that Germany's surveying authorities (AdV) and swisstopo use.
_NATIONAL_NAMES = {
    **{f"ETRS89_UTM{zone}": 25800 + zone for zone in (31, 32, 33)},
    **{f"DE_DHDN_3GK{zone}": 31464 + zone for zone in (2, 3, 4, 5)},
    **{f"DE_42-83_3GK{zone}": 2394 + zone for zone in (4, 5)},
    **{f"DE_PD-83_3GK{zone}": 3393 + zone for zone in (3, 4)},
    **{f"DE_RD-83_3GK{zone}": 3394 + zone for zone in (4, 5)},
    "DE_42-83_3GK3": 2397,
    "DE_DHDN_SOLDNER": 3068,
    "ETRS89_LAT-LON-H": 4937,
    "ETRS89_LAT-LON": 4258,
    "LV95": 2056,
    "CH1903+": 2056,
    "CH1903": 21781,
}
#: German UTM eastings may start with their zone's number, which makes them those of another CRS.
_WITH_ZONE_PREFIX = {("EPSG:25831", 31): 5649, ("EPSG:25832", 32): 4647, ("EPSG:25833", 33): 5650}
#: Degrees. Data may lie this far outside the area that its CRS is meant for.
_AREA_MARGIN = 1.0
#: A corner is square if the cosine of its angle is under this.
_SQUARE_COSINE = 0.01


class Axes(NamedTuple):
    """How to turn a file's coordinates into those of a model."""

    #: Whether the file has its latitude or its northing first.
    is_swapped: bool = False
    #: Whether its faces point inwards once those axes are in order.
    is_inside_out: bool = False
    note: str = ""


def crs_from_name(name: str) -> str | None:
    """The CRS that a file's name for one stands for, or None if that is unknown. No URL is opened."""
    import pyproj

    upper = name.upper()
    if "[" in name or name.startswith("+proj="):
        candidates = [name]
    else:
        codes = find_codes(name)
        # A height system that is unknown costs only itself.
        candidates = ["+".join(codes[:2]), codes[0].partition("+")[0]] if codes else []
        candidates += [f"EPSG:{code}" for known, code in _NATIONAL_NAMES.items() if known in upper]
        candidates += ["OGC:CRS84"] * upper.endswith(("CRS84", "CRS:84"))
    for candidate in candidates:
        try:
            pyproj.CRS(candidate)
        except pyproj.exceptions.CRSError:
            continue
        return candidate
    return None


def with_zone_prefix(crs: str, x: float) -> str:
    """The CRS that an easting of `x` is really in."""
    code = _WITH_ZONE_PREFIX.get((geodesy.as_crs(crs) or "", int(x // 1e6)))
    return f"EPSG:{code}" if code else crs


def find_axes(crs: str, center: Floats, triangles: Floats, *, is_x_first_by_default: bool) -> Axes:
    """Decides the order of the axes, since files follow their CRS's own order about as often as not.

    `center` (2,) and a sample of `triangles` (N, 3, 3) are in the file's coordinates.
    """
    import pyproj

    parsed = pyproj.CRS(crs).to_2d()
    is_north_first = [axis.direction for axis in parsed.axis_info] == ["north", "east"]
    if not (is_north_first or parsed.is_geographic):
        return Axes()
    # Faces point outwards on the Earth, so they point inwards in axes that are its mirror image.
    is_mirrored = _signed_volume(triangles) < 0
    orders = center, center[::-1]
    fits = [is_in_area_of_use(point, crs, _AREA_MARGIN) for point in orders]
    if fits[0] != fits[1]:
        return Axes(fits[1], fits[1] and not is_mirrored)
    if not parsed.is_geographic:
        return Axes(is_mirrored, note=f"{'northing' if is_mirrored else 'easting'} is taken to come first")
    if is_x_first_by_default or not is_north_first or np.abs(center).max() > 90:
        return Axes()
    is_swapped = is_mirrored or _seems_latitude_first(center, triangles)
    note = f"{'latitude' if is_swapped else 'longitude'} is taken to come first"
    advice = ' (if it does not, give `crs="OGC:CRS84"`)' * is_swapped
    return Axes(is_swapped, is_swapped and not is_mirrored, note + advice)


def _signed_volume(triangles: Floats) -> float:
    """A multiple of the volume under the triangles, which is positive if roofs and land face up."""
    if not len(triangles):
        return 0
    u, v = (triangles[:, 1:, :2] - triangles[:, :1, :2]).transpose(1, 2, 0)
    heights = triangles[..., 2].mean(1)
    return float((u[0] * v[1] - u[1] * v[0]) @ (heights - heights.min()))


def _seems_latitude_first(center: Floats, triangles: Floats) -> bool:
    """A city is on land, and its corners are square at its true latitude. A tie goes to the CRS's order."""
    from tzfpy import get_tz

    is_at_sea = [get_tz(*point).startswith("Etc/") for point in (center.tolist(), center[::-1].tolist())]
    if is_at_sea[0] != is_at_sea[1]:
        return is_at_sea[0]
    cosines = np.cos(np.radians(center))
    as_written = _count_square_corners(triangles[..., :2] * (cosines[1], 1))
    return as_written <= 2 * _count_square_corners(triangles[..., :2] * (1, cosines[0]))


def _count_square_corners(triangles: Floats) -> int:
    edges = triangles - np.roll(triangles, 1, 1)
    lengths = np.linalg.norm(edges, axis=2)
    products = np.abs((edges * np.roll(edges, 1, 1)).sum(2))
    return int((products < _SQUARE_COSINE * lengths * np.roll(lengths, 1, 1)).sum())
