"""The coordinates of a city model: its CRS, the order of its axes, its unit of height and its instances."""

import numpy as np

from umbracast.core.arrays import Floats, Integers
from umbracast.geo import geodesy
from umbracast.io.geo.city import reference_systems
from umbracast.io.geo.city.city import NONE, City, Placements, Polygons
from umbracast.io.geo.city.meshing.triangles import (
    Triangles,
    is_in_range,
    polygons_of_corners,
)
from umbracast.io.geo.city.reference_systems import Axes

#: Roughly the metres in a degree, which is close enough for judging a polygon's shape.
_METRES_PER_DEGREE = 1e5
#: The order of the axes is judged from at most this many triangles.
_MAX_SAMPLED_TRIANGLES = 50_000


class Frame:
    """Takes vertices from the file's coordinates, or a template's, to the model's."""

    def __init__(self, city: City, polygons: Polygons, given_crs: object) -> None:
        self._city, self._vertices = city, polygons.vertices
        self._given_crs = str(given_crs) if given_crs else None
        self._own_crs = reference_systems.crs_from_name(city.crs_name) if city.crs_name else None
        self.crs = self._own_crs or self._given_crs
        if city.crs_name and not self.crs:
            city.notes.append(
                f"its CRS, '{city.crs_name}', is unknown, so it is in plain metres (give `crs=`)"
            )
        self._is_geographic = geodesy.is_geographic(geodesy.as_crs(self.crs))
        self._height_unit = geodesy.height_unit(self.crs) if self.crs else 1.0
        if self._height_unit != 1:
            city.notes.append(f"heights are taken to be in its CRS's unit, of {self._height_unit:.4f} m")
        self._polygons = polygons
        self.axes = Axes()
        #: The CRS's units in one of a template's, along each of the file's axes.
        self._template_scale: Floats = np.ones(3)

        # The last instance is the identity, which NONE selects.
        matrices = np.array([*(matrix for matrix, _ in city.instances), np.eye(4)])[:, :3]
        self._anchors = np.array([*(anchor for _, anchor in city.instances), np.zeros(3)])
        self.is_valid_instance = is_in_range(matrices.reshape(-1, 12)) & is_in_range(self._anchors)
        self._matrices = np.where(self.is_valid_instance[:, None, None], matrices, 0)
        self.is_mirroring = np.linalg.det(self._matrices[..., :3]) < 0

    def roughly_in_metres(self, placements: Placements) -> Floats:
        """The vertices, in the file's order of axes, with degrees scaled to about the size of metres."""
        if not self._is_geographic:
            return self._vertices
        with np.errstate(over="ignore"):
            scaled = self._vertices * (_METRES_PER_DEGREE, _METRES_PER_DEGREE, 1)
        if len(templates := placements.polygons[placements.instances != NONE]):
            in_templates = self._polygons.corners[np.isin(polygons_of_corners(self._polygons), templates)]
            scaled[in_templates] = self._vertices[in_templates]
        return scaled

    def settle(self, corners: Integers, placements: Placements, triangles: Triangles) -> None:
        """Decides the order of the axes, and checks that the coordinates suit the CRS."""
        instances = placements.instances[triangles.placements]
        direct = np.flatnonzero(instances == NONE)[:_MAX_SAMPLED_TRIANGLES]
        sample = self._vertices[corners[triangles.corners[direct]]]
        center = np.median((sample[:, 0] if len(sample) else self._anchors[instances])[:, :2], 0)
        if not self.crs or not geodesy.as_crs(self.crs):
            # Degrees make a city far taller than it is wide.
            if len(sample) and np.ptp(sample[..., 2]) > np.ptp(sample[..., :2], (0, 1)).max():
                width = np.ptp(sample[..., :2], 1).max()
                geodesy.check_not_degrees(np.array([center, center]), float(width))
            return
        self.crs = reference_systems.with_zone_prefix(self.crs, center[0])
        is_x_first = not self._own_crs or "CRS84" in (self._given_crs or "").upper()
        self.axes = reference_systems.find_axes(self.crs, center, sample, is_x_first_by_default=is_x_first)
        self._city.notes.append(self.axes.note)
        if self._is_geographic and len(sample) < len(instances):
            x, y = center[::-1] if self.axes.is_swapped else center
            metres = geodesy.metres_per_unit(geodesy.as_crs(self.crs), x, y)
            self._template_scale = 1 / np.append(metres[::-1] if self.axes.is_swapped else metres, 1)

    def locate(self, vertices: Integers, instances: Integers) -> Floats:
        """The positions (N, 3) of vertices, each in its instance, with x first and heights in metres."""
        points = self._vertices.take(vertices, 0)
        if len(copies := np.flatnonzero(instances != NONE)):
            owners, template = instances[copies], points[copies]
            offsets = self._matrices[owners, :, 3]
            for axis in range(3):
                offsets += self._matrices[owners, :, axis] * template[:, axis, None]
            points[copies] = self._anchors[owners] + offsets * self._template_scale
        points[:, 2] *= self._height_unit
        return points[:, [1, 0, 2]] if self.axes.is_swapped else points
