"""Decides from a tile's bounding volume whether it reaches into the rectangle that is asked for."""

from typing import Any

import numpy as np

from umbracast.core import vecmath
from umbracast.core.arrays import Floats
from umbracast.errors import InputError
from umbracast.geo import geodesy
from umbracast.io.geo.tiles import ecef
from umbracast.io.models.gltf.decoders import Json

#: Degrees. The numbers of a wider rectangle are taken for metres.
_MAX_DEGREES = 30
#: Metres. The rectangle is followed between these heights, since its verticals are not quite parallel.
_HEIGHT_RANGE = -500, 9000
#: Metres. A volume with a larger radius is around a good part of the Earth, wherever its centre is.
_GLOBAL_RADIUS = 1e6
_POINTS_PER_EDGE = 9
_UNIT_CORNERS = vecmath.box_corners(np.array([(-1.0, -1, -1), (1, 1, 1)]))


class Crop:
    """A rectangle (west, south, east, north), seen from above, in a tileset with the root `volume`.

    On the Earth its edges are in `crs`, or else in degrees, or if they cannot be, in metres from the centre
    of the root's volume. A tileset that is not on the Earth is cropped in its own x and y.
    """

    def __init__(self, edges: Floats, crs: str | None, volume: Json, world_from_tile: Floats) -> None:
        import shapely

        self._root_points, self._root_radius = _hull(volume, world_from_tile)
        center = self._root_points.mean(0)
        radius = self._root_radius + np.linalg.norm(self._root_points - center, axis=1).max()
        self._is_on_earth = "region" in volume or ecef.is_on_surface(center) or radius > _GLOBAL_RADIUS
        #: The CRS that the model must have for the edges to be in its coordinates, if they are metres.
        self.model_crs = None
        self.units = "the tileset's own coordinates"
        if self._is_on_earth:
            if not crs and not _fits_degrees(edges):
                crs = self.model_crs = ecef.local_crs_at(center)
            crs = crs or geodesy.LONLAT
            self.units = geodesy.crs_name(crs)
        west, south, east, north = edges
        if self._is_on_earth and geodesy.is_geographic(crs) and east < west:
            east += 360
        if not (west < east and south < north):
            raise InputError("`crop=` must be west, south, east and north, in that order")
        outline = _grid(west, south, east, north)
        self._plan_from_world: Floats = np.eye(3)
        if self._is_on_earth:
            outline = self._place_on_earth(geodesy.reproject(outline, crs, geodesy.LONLAT))
        self._outline = shapely.multipoints(outline[:, :2]).convex_hull

    def _place_on_earth(self, lonlat: Floats) -> Floats:
        """Sets up the plan, a view straight down at the middle of the points, and returns them in it."""
        longitude, latitude = lonlat[len(lonlat) // 2]
        lonlat = np.c_[longitude + _wrap(lonlat[:, 0] - longitude), lonlat[:, 1]]
        self._lonlat_box = vecmath.bounding_box(lonlat)
        self._plan_from_world = ecef.enu_axes(longitude, latitude)
        points = np.concatenate([ecef.from_geodetic(lonlat, height) for height in _HEIGHT_RANGE])
        return np.asarray(points @ self._plan_from_world.T)

    def overlaps(self, volume: Json, world_from_tile: Floats) -> bool:
        """Whether anything in a bounding volume can be in the rectangle. A volume of no known kind can."""
        import shapely

        if "box" not in volume and "region" in volume and self._is_on_earth:
            west, south, east, north = np.degrees(volume["region"][:4])
            width = east - west + (360 if east < west else 0)
            (crop_west, crop_south), (crop_east, crop_north) = self._lonlat_box
            meets = (crop_west - west) % 360 <= width or (west - crop_west) % 360 <= crop_east - crop_west
            return bool(meets and south <= crop_north and crop_south <= north)
        if not volume.keys() & {"box", "sphere"}:
            return True
        points, radius = _hull(volume, world_from_tile)
        in_plan = points @ self._plan_from_world.T
        if self._is_on_earth and in_plan[:, 2].max() + radius < 0:  # It is on the far side of the Earth.
            return False
        return not self._outline.distance(shapely.multipoints(in_plan[:, :2]).convex_hull) > radius

    def empty_error(self) -> InputError:
        """The error for a rectangle that no tile reaches, which says where the tileset is."""
        points = self._root_points
        if self._root_radius:
            points = points + self._root_radius * np.r_[np.eye(3), -np.eye(3)]
        if self._is_on_earth:
            points = geodesy.ecef_to_geodetic(points)
            points[:, 0] = points[0, 0] + _wrap(points[:, 0] - points[0, 0])
        extent = ", ".join(f"{edge:.9g}" for edge in vecmath.bounding_box(points[:, :2]).flat)
        unit = " in longitude and latitude" if self._is_on_earth else ""
        return InputError(f"`crop=`, taken in {self.units}, leaves nothing of it; it spans {extent}{unit}")


def _fits_degrees(edges: Floats) -> bool:
    west, south, east, north = edges
    is_in_range = (np.abs(edges) <= (360, 90, 360, 90)).all()
    return bool(
        is_in_range and max(abs(_wrap(east - west)), north - south) <= _MAX_DEGREES and east - west < 180
    )


def _wrap(degrees: Any) -> Any:
    return (degrees + 180) % 360 - 180


def _grid(west: float, south: float, east: float, north: float) -> Floats:
    """Points (N, 2) spread over a rectangle and its edges. The middle one is its centre."""
    x, y = np.meshgrid(np.linspace(west, east, _POINTS_PER_EDGE), np.linspace(south, north, _POINTS_PER_EDGE))
    return np.column_stack([x.ravel(), y.ravel()])


def _hull(volume: Json, world_from_tile: Floats) -> tuple[Floats, float]:
    """Points (N, 3) in the world, and a distance from their convex hull within which the volume lies."""
    if "box" in volume:
        center, *half_axes = np.array(volume["box"], float).reshape(4, 3)
        return vecmath.transform_points(world_from_tile, center + _UNIT_CORNERS @ np.array(half_axes)), 0
    if "region" in volume:  # A tile's transform does not apply to a region.
        west, south, east, north = np.degrees(volume["region"][:4])
        lonlat = _grid(west, south, east + (360 if east < west else 0), north)
        return np.concatenate([ecef.from_geodetic(lonlat, height) for height in volume["region"][4:]]), 0
    if "sphere" in volume:
        sphere = np.array(volume["sphere"], float)
        scale = np.linalg.norm(world_from_tile[:3, :3], axis=0).max()
        return vecmath.transform_points(world_from_tile, sphere[None, :3]), float(sphere[3] * scale)
    raise InputError("`crop=` needs a tileset whose root has a box, a region or a sphere around it")
