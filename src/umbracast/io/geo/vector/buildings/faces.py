"""Tells polygons that are the faces of a building from footprints that merely carry the ground's z."""

import functools
from typing import Any

import numpy as np
import shapely

from umbracast.core.arrays import Floats, Integers
from umbracast.io.geo.vector import shapes
from umbracast.io.geo.vector.buildings.blocks import Triangles
from umbracast.io.geo.vector.buildings.rings import Rings
from umbracast.io.models.triangulation import triangulate, triangulate_rings

#: A wall's normal is within about 6° of level, and its area in square metres is at least this.
_MAX_WALL_NORMAL_Z = 0.1
_MIN_WALL_AREA = 0.1
#: Metres. A wall is no wider than this in plan, unlike a footprint that has one wild z.
_MAX_WALL_THICKNESS = 0.25
#: Polygons lie above one another, as a roof above its floor, if they cover their plan this many times.
_MIN_STACKING = 1.5
#: A roof's plane slopes by more than about 8°.
_MAX_ROOF_NORMAL_Z = 0.99
#: Metres. The corners of a planar ring are this near to its plane.
_FLATNESS = 0.05
#: Two planes meet in a ridge or a hip if their unit normals differ by this much in x or in y.
_MIN_RIDGE_TURN = 0.25
#: If this fraction of the features are single walls or pitched planes, each face is a feature of its own.
_MIN_SHARE_OF_LOOSE_FACES = 0.2


class Surfaces:
    """The polygons of those features that have a z. `scale` (3,) is the metres in a unit of each axis."""

    def __init__(self, geometries: Any, scale: Floats) -> None:
        self._geometries = geometries
        self._z_unit = scale[2]
        self._polygons, features = shapes.polygons_in(np.where(shapely.has_z(geometries), geometries, None))
        self._source = rings = Rings.of(self._polygons)
        self._rings = rings._replace(corners=(rings.corners - rings.corners[:1] * (1, 1, 0)) * scale)
        self._features = features[rings.polygons]
        self._ring_counts = np.bincount(self._features, minlength=len(geometries))
        vector_areas = self._rings.vector_areas()
        self._areas = np.linalg.norm(vector_areas, axis=1)
        self._normals = vector_areas / np.maximum(self._areas, 1e-12)[:, None]
        x, y, _ = self._rings.offsets().T
        thicknesses = np.abs(vector_areas[:, 2]) / np.maximum.reduceat(np.hypot(x, y) + 1e-9, rings.starts)
        is_upright = (np.abs(self._normals[:, 2]) < _MAX_WALL_NORMAL_Z) & (thicknesses < _MAX_WALL_THICKNESS)
        self._is_wall = is_upright & (self._areas > _MIN_WALL_AREA)

    def z_range(self) -> Floats:
        """Returns each feature's lowest and highest z (2, F) in metres, which are 0 if it has none."""
        z, features = self._rings.corners[:, 2], self._features.repeat(self._rings.sizes)
        extremes = np.full((2, len(self._geometries)), np.nan)
        np.fmin.at(extremes[0], features, z)
        np.fmax.at(extremes[1], features, z)
        return np.where(np.isnan(extremes), 0.0, extremes)

    def are_faces(self, has_height: Any) -> Any:
        """Whether each feature is made of faces. `has_height` says which could be raised instead."""
        lowest, highest = self.z_range()
        if not (lowest.any() or highest.any()):
            return np.zeros(len(lowest), bool)
        is_3d = self._ring_counts > 0
        if self._are_faces_loose:
            return is_3d
        # A sliver of a footprint that lies on rough ground can be as steep as a wall, but is one ring.
        has_walls = self._any(self._is_wall) & (self._ring_counts > 1)
        overlaps = self._overlaps(~has_walls & (highest - lowest > _FLATNESS))
        is_roof = (overlaps > 0) & (~has_height | self._any(self._meets_at_ridge))
        is_faces = has_walls | is_roof | (overlaps > _MIN_STACKING)
        # A polygon in the air that has no height to be raised by is a canopy, if others show what z means.
        is_sheet = is_3d & ~has_height & ((lowest != 0) | (highest != 0))
        if is_faces.any() or 2 * (self._any(self._is_pitched) & is_sheet).sum() > is_3d.sum():
            is_faces |= is_sheet
        return is_faces

    @functools.cached_property
    def _are_faces_loose(self) -> bool:
        """Whether the layer has walls and roofs as features of their own, rather than whole buildings."""
        is_loose = self._any(self._is_wall) & ~self._any(~self._is_wall)
        is_loose |= (self._ring_counts == 1) & self._any(self._meets_at_ridge)
        return bool(is_loose.sum() >= _MIN_SHARE_OF_LOOSE_FACES * np.count_nonzero(self._ring_counts))

    def has_walls(self, is_chosen: Any) -> bool:
        return bool((self._any(self._is_wall) & is_chosen).any())

    def _any(self, is_true_of_ring: Any) -> Any:
        """Whether it is true of any of each feature's rings."""
        return np.bincount(self._features[is_true_of_ring], minlength=len(self._geometries)) > 0

    @functools.cached_property
    def _is_pitched(self) -> Any:
        """Whether each ring is a sloping plane. A footprint on a hillside is seldom a plane."""
        rings = self._rings
        depths = np.einsum("ni,ni->n", rings.offsets(), self._normals.repeat(rings.sizes, axis=0))
        is_planar = np.maximum.reduceat(np.abs(depths), rings.starts) < _FLATNESS
        steepness = np.abs(self._normals[:, 2])
        return is_planar & (steepness >= _MAX_WALL_NORMAL_Z) & (steepness < _MAX_ROOF_NORMAL_Z)

    @functools.cached_property
    def _meets_at_ridge(self) -> Any:
        """Whether each ring is pitched, and shares two corners with pitched ones that face another way."""
        is_pitched = self._is_pitched
        ring_of_corner = np.arange(len(is_pitched)).repeat(self._rings.sizes)
        corners = np.flatnonzero(is_pitched[ring_of_corner])
        points, rings = _point_indices(self._rings.corners[corners]), ring_of_corner[corners]
        downhill = (self._normals[:, :2] * np.sign(self._normals[:, 2:]))[rings]
        least, greatest = np.full((2, len(points), 2), np.nan)
        np.fmin.at(least, points, downhill)
        np.fmax.at(greatest, points, downhill)
        is_on_ridge = (greatest - least)[points].max(1, initial=0) > _MIN_RIDGE_TURN
        return np.bincount(rings[is_on_ridge], minlength=len(is_pitched)) >= 2

    def _overlaps(self, is_candidate: Any) -> Floats:
        """For each candidate whose polygons touch in plan, their area over that of their union. Else 0."""
        features = self._features[self._rings.is_exterior]
        is_candidate = is_candidate & (np.bincount(features, minlength=len(is_candidate)) > 1)
        is_chosen = is_candidate[features] & shapely.is_valid(self._polygons)
        overlaps, plans = np.zeros(len(is_candidate)), np.full(len(is_candidate), None)
        if is_chosen.any():
            shapely.multipolygons(self._polygons[is_chosen], indices=features[is_chosen], out=plans)
            touch = ~shapely.is_valid(plans) & ~shapely.is_missing(plans)
            overlaps[touch] = shapely.area(plans[touch]) / shapely.area(shapes.repair(plans[touch]))
        return overlaps

    def triangulate(self, is_chosen: Any) -> tuple[Triangles, Integers]:
        """Returns the chosen features' triangles, facing outwards, and the building that each is part of.

        Loose faces that share corners are one building. `Triangles.polygons` are indices of features.
        """
        is_kept = is_chosen[self._features]
        is_corner_kept = is_kept.repeat(self._rings.sizes)
        starts_face = self._starts_face()[is_kept]
        rings = Rings(
            self._rings.corners[is_corner_kept], self._rings.sizes[is_kept], np.cumsum(starts_face) - 1
        )
        is_whole = np.bincount(rings.polygons) == 1
        is_alone = is_whole[rings.polygons]
        corners = np.flatnonzero(is_alone.repeat(rings.sizes))
        groups: list[Integers] = (
            [corners[triangulate(rings.corners, corners, rings.sizes[is_alone])[0]]] if len(corners) else []
        )
        for start, end, sizes in rings.spans(~is_whole):
            groups.append(start + triangulate_rings(rings.corners[start:end], sizes))
        faces = np.concatenate(groups)

        feature_of_corner = self._features[is_kept].repeat(rings.sizes)
        features = feature_of_corner[faces[:, 0]]
        buildings = features
        if self._are_faces_loose:
            buildings = _connected_features(feature_of_corner, _point_indices(rings.corners))[features]
        is_inward = _signed_volumes(rings.corners[faces], buildings) < 0
        faces[is_inward] = faces[is_inward, ::-1]
        vertices = self._source.corners[is_corner_kept] * (1, 1, self._z_unit)
        return Triangles(vertices, faces, features), buildings

    def _starts_face(self) -> Any:
        """Whether each ring is a face's exterior. GDAL takes a Shapefile's walls and floors for holes."""
        rings = self._rings
        exteriors = np.flatnonzero(rings.is_exterior)[rings.polygons]
        low, high = (bound.reduceat(rings.corners, rings.starts) for bound in (np.minimum, np.maximum))
        is_inside = ((low >= low[exteriors] - _FLATNESS) & (high <= high[exteriors] + _FLATNESS)).all(1)
        is_parallel = np.abs(np.einsum("ri,ri->r", self._normals, self._normals[exteriors])) > 0.99
        is_hole = ~rings.is_exterior & is_inside & is_parallel & (self._areas < 0.99 * self._areas[exteriors])
        return ~is_hole


def _point_indices(corners: Floats) -> Integers:
    """Returns the same index for corners that are at the same place, to the centimetre."""
    x, y, z = np.rint(corners * 100).T
    order = np.lexsort((x, y, z))
    is_new = np.diff(np.c_[x, y, z][order], axis=0, prepend=np.nan).any(1)
    indices = np.empty(len(corners), int)
    indices[order] = np.cumsum(is_new) - 1
    return indices


def _connected_features(features: Integers, points: Integers) -> Integers:
    """Given each corner's feature and point, returns for each feature the first that it is connected to."""
    labels = np.arange(features.max() + 1)
    while True:
        least = np.full(points.max() + 1, len(labels))
        np.minimum.at(least, points, labels[features])
        joined = labels.copy()
        np.minimum.at(joined, labels[features], least[points])
        joined = joined[joined[labels]]
        if np.array_equal(joined, labels):
            return labels
        labels = joined


def _signed_volumes(triangles: Floats, groups: Integers) -> Floats:
    """For each triangle (N, 3, 3), a multiple of its group's volume, negative if that is inside out.

    The volume is measured from the middle of the group's base, so that it may be open below.
    """
    counts = np.maximum(np.bincount(groups), 1)
    origins = np.stack([np.bincount(groups, axis) / counts for axis in triangles.mean(1).T], axis=1)
    np.minimum.at(origins[:, 2], groups, triangles[..., 2].min(1) - 0.01)
    a, b, c = (triangles - origins[groups, None]).swapaxes(0, 1)
    return np.asarray(np.bincount(groups, np.einsum("ni,ni->n", a, np.cross(b, c)))[groups], float)
