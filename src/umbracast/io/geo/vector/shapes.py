"""Operations on arrays of Shapely geometries: decoding, splitting, repairing, and joining at 180°."""

import struct
from typing import Any

import numpy as np
import shapely

from umbracast.core.arrays import Floats, Integers
from umbracast.geo import geodesy, longitude

#: GEOS lacks WKB's PolyhedralSurface, TIN and Triangle, which are laid out like MultiPolygon and Polygon.
_WKB_STAND_INS = {15: 6, 16: 6, 17: 3}
#: Features straddle 180° if they span less than this fraction of a turn when they are taken to.
_MAX_STRADDLING_SPAN = 0.25


def from_wkb(records: Any) -> Any:
    """Decodes well-known binary. A record that is missing, or is beyond repair, gives None."""
    geometries = shapely.from_wkb(records, on_invalid="fix")
    for index in np.flatnonzero(shapely.is_missing(geometries)):
        if records[index]:
            record = bytearray(records[index])
            _retype_surfaces(record, 0)
            geometries[index] = shapely.from_wkb(bytes(record), on_invalid="fix")
    return geometries


def _retype_surfaces(record: bytearray, start: int) -> int:
    """Gives the geometry at `start`, and its members, types that GEOS knows. Returns where it ends."""
    integer = struct.Struct("<I" if record[start] else ">I")
    (code,) = integer.unpack_from(record, start + 1)
    # A z or an m is marked either by ISO's thousands or by the top two bits.
    thousands, kind = divmod(code & 0xFFFF, 1000)
    position_size = 8 * (2 + (thousands | code >> 30).bit_count())
    known_kind = _WKB_STAND_INS.get(kind, kind)
    integer.pack_into(record, start + 1, code - kind + known_kind)
    if kind == 1:
        return int(start + 5 + position_size)
    (count,) = integer.unpack_from(record, start + 5)
    end = start + 9
    if kind == 2:
        return int(end + count * position_size)
    for _ in range(count):
        if known_kind == 3:
            end += 4 + integer.unpack_from(record, end)[0] * position_size
        else:
            end = _retype_surfaces(record, end)
    return end


def multipolygons(
    positions: Floats,
    ring_sizes: list[int],
    ring_polygons: list[int],
    polygon_features: list[int],
    count: int,
) -> Any:
    """Builds `count` features from the positions of one ring after another. One with no polygon is None."""
    rings = shapely.linearrings(positions, indices=np.arange(len(ring_sizes)).repeat(ring_sizes))
    polygons = shapely.polygons(rings, indices=ring_polygons)
    geometries = np.full(count, None)
    geometries[polygon_features] = polygons
    indices = np.array(polygon_features)
    if (is_multiple := np.bincount(indices)[indices] > 1).any():
        shapely.multipolygons(polygons[is_multiple], indices=indices[is_multiple], out=geometries)
    return geometries


def single_parts(geometries: Any) -> tuple[Any, Integers]:
    """Returns the points, lines and polygons in collections of any depth, and the index of each's source."""
    parts, indices = geometries, np.arange(len(geometries))
    while (shapely.get_type_id(parts) >= shapely.GeometryType.MULTIPOINT).any():
        parts, parents = shapely.get_parts(parts, return_index=True)
        indices = indices[parents]
    is_present = shapely.get_num_coordinates(parts) > 0
    return parts[is_present], indices[is_present]


def polygons_in(geometries: Any) -> tuple[Any, Integers]:
    """Returns the single polygons as they are, and the index of each one's source."""
    parts, indices = single_parts(geometries)
    is_polygon = shapely.get_type_id(parts) == shapely.GeometryType.POLYGON
    return parts[is_polygon], indices[is_polygon]


def valid_polygons_in(geometries: Any) -> tuple[Any, Integers]:
    """Returns the single polygons, repaired and with some area, and the index of each one's source."""
    geometries = geometries.copy()
    is_invalid = ~shapely.is_valid(geometries)
    geometries[is_invalid] = repair(geometries[is_invalid])
    return polygons_in(geometries)


def repair(geometries: Any) -> Any:
    return shapely.make_valid(geometries, method="structure", keep_collapsed=False)


def contiguous(geometries: Any, crs: str | None) -> Any:
    """Returns features that straddle 180° with their western longitudes continued past it.

    That mends a ring that jumps from 179.9° to −179.9°, and brings together one that was cut in two.
    """
    if not (turn := longitude.period(geodesy.as_crs(crs))):
        return geometries
    x = shapely.get_coordinates(geometries)[:, 0]
    if not (len(x) and np.ptp(x) > turn / 2 and 0 < np.ptp(x % turn) < _MAX_STRADDLING_SPAN * turn):
        return geometries

    def continued(positions: Floats) -> Floats:
        positions[:, 0] %= turn
        return positions

    return shapely.transform(geometries, continued, include_z=None)
