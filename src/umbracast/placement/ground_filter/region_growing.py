"""Decides which triangles are the ground: what a person could stand on in the open.

It is a segment-based ground filter, like those used on lidar. The ground starts from what the file or
the user has declared, or else from the largest surfaces that look like land (`land.py`). It then grows
onto each surface that is a low step above ground already found, such as paving, stairs or a podium.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from umbracast.core import vecmath
from umbracast.core.arrays import Floats, Integers
from umbracast.errors import InputError
from umbracast.placement.dimensions import DOOR_HEIGHT, STEP_HEIGHT
from umbracast.placement.ground_filter.land import is_land
from umbracast.placement.ground_filter.regions import Regions
from umbracast.placement.ground_filter.segmentation import find_surfaces
from umbracast.placement.interpolation import HeightField, interpolate_heights
from umbracast.raycast.ray_caster import RayCaster

#: What a triangle is declared to be.
UNDECLARED, GROUND, NOT_GROUND = range(3)

#: Metres. A surface's neighbours are looked for this far from its rim, which bridges cracks between meshes.
_RIM_OFFSET = 0.05
#: Metres. A surface this low is paving, however small it is.
_COBBLE_HEIGHT = 0.08
#: A floor may stick out from under its building by this fraction of its area.
_MAX_FLOOR_EXPOSURE = 0.15
#: So many of the largest regions are tested as land in each round.
_LAND_CANDIDATES = 8


class GroundFilter:
    """Call `grow`, and then read `ground_triangles`."""

    def __init__(self, vertices: Floats, faces: Integers, declared: Integers, caster: RayCaster) -> None:
        """`caster` holds the same triangles, and `declared` has one of the three constants for each."""
        self._vertices, self._faces, self._caster, self._declared = vertices, faces, caster, declared
        self.surfaces = surfaces = find_surfaces(vertices, faces, declared)
        reach = np.maximum(np.minimum(_RIM_OFFSET, surfaces.width / 8), 4 * caster.tolerance)
        offsets = reach[surfaces.owners, None] * surfaces.outward
        #: For each sample, a point just outside the rim and one just inside it.
        self._probes = np.stack([surfaces.rim_points + offsets, surfaces.rim_points - offsets], 1)
        #: For each sample, the z of the highest ground found so far at either of those points; or NaN.
        self._ground_z = np.full(len(surfaces.owners), np.nan)
        self.regions = Regions(surfaces, vertices, caster, self._probes[:, 0])

        labelled = surfaces.labels >= 0
        kinds = np.zeros(len(surfaces), int)
        kinds[surfaces.labels[labelled]] = declared[labelled]
        #: For each surface.
        self.is_ground = np.zeros(len(surfaces), bool)
        self._is_pending = kinds == UNDECLARED
        self._accept(kinds == GROUND)

    def add_height_field(self, heights: HeightField) -> None:
        """Takes in ground that is not among the triangles, such as a terrain."""
        found = heights(self._probes[..., :2].reshape(-1, 2)).reshape(-1, 2)
        self._ground_z = np.fmax(self._ground_z, np.fmax(*found.T))

    def grow(self, name_of: Callable[[int], str] | None) -> None:
        """Adds surfaces to the ground until no more qualify.

        `name_of` names a triangle's mesh, for messages. Without it, the ground grows by steps alone.
        """
        # Where some ground is known from the start, a surface above it is not taken for land.
        untested = self.surfaces.mean(np.isnan(self._ground_z)) > 0.5
        while (
            self._accept(self._low_surfaces(self._ground_z))
            or (name_of and self._accept(self._find_land(untested, name_of)))
            or self._accept(self._low_surfaces(self._nearest_ground_z()))
        ):
            pass

    def lacks_land(self) -> bool:
        """Whether there is no ground, or so little that most of the buildings stand on nothing."""
        surfaces, regions = self.surfaces, self.regions
        exposed_area = surfaces.area * regions.exposure
        roofs = exposed_area * (regions.is_structure & ~self.is_ground)
        ground = exposed_area[self.is_ground].sum()
        if not self.is_ground.any() or roofs @ regions.over_void > roofs.sum() / 2:
            return True
        return bool(ground < roofs.sum() / 4 and not (self._declared == GROUND).any())

    def ground_triangles(self) -> NDArray[np.bool_]:
        """Those of the ground's surfaces, with the cliffs that lie within them."""
        surfaces = self.surfaces
        found = self._triangles_of(self.is_ground) | (self._declared == GROUND)
        cliffs = np.flatnonzero(
            (surfaces.bands >= 0) & (surfaces.labels < 0) & (self._declared == UNDECLARED)
        )
        if len(cliffs):
            # A leaning wall also touches a roof. A cliff touches little but ground.
            touching = np.zeros((2, surfaces.welded.max() + 1), bool)
            touching[0, surfaces.welded[found]] = True
            touching[1, surfaces.welded[~found & (surfaces.labels >= 0)]] = True
            bands = surfaces.bands[cliffs]
            ground, other = (np.bincount(bands, each[surfaces.welded[cliffs]].sum(1)) for each in touching)
            found[cliffs] = (ground > 10 * other)[bands]
        return np.asarray(found)

    def floor_triangles(self) -> NDArray[np.bool_]:
        """Those of the ground that are covered and have walls around them: the floors of buildings."""
        surfaces = self.surfaces
        is_covered = self.is_ground & (self.regions.exposure < _MAX_FLOOR_EXPOSURE)
        has_wall = is_covered[surfaces.owners]
        outward = surfaces.outward[has_wall]
        starts = surfaces.rim_points[has_wall] + 0.5 * outward + np.array([0, 0, DOOR_HEIGHT / 4])
        has_wall[np.flatnonzero(has_wall)] = self._caster.closest_hits(starts, -outward, 1.5)[1] >= 0
        return self._triangles_of(surfaces.mean(has_wall) > 0.5)

    def rim_of_ground(self) -> Floats:
        """Points on the edges of the ground, from which it can be interpolated across its gaps."""
        surfaces = self.surfaces
        visible = self.is_ground & (self.regions.exposure > 0)
        corners = surfaces.rim_vertices[visible[surfaces.rim_owners]]
        return np.concatenate([corners, surfaces.rim_points[visible[surfaces.owners]]])

    def _accept(self, chosen: NDArray[np.bool_]) -> bool:
        """Makes these surfaces ground, with the rest of their regions. Returns whether there were any."""
        if not chosen.any():
            return False
        surfaces, regions = self.surfaces, self.regions.labels
        chosen = chosen | (self._is_pending & np.isin(regions, regions[chosen]))
        self.is_ground |= chosen
        self._is_pending &= ~chosen
        low, high = vecmath.bounding_box(surfaces.bounds[chosen])[:, :2]
        xy = surfaces.rim_points[:, :2]
        near = self._is_pending[surfaces.owners] & ((xy > low - 1) & (xy < high + 1)).all(1)
        if near.any():
            caster = self._caster.with_triangles(self._vertices, self._faces[self._triangles_of(chosen)])
            found = caster.top_heights(self._probes[near].reshape(-1, 3)).reshape(-1, 2)
            self._ground_z[near] = np.fmax(self._ground_z[near], np.fmax(*found.T))
        return True

    def _low_surfaces(self, ground_z: Floats) -> NDArray[np.bool_]:
        """The pending surfaces that a person could get onto from the ground, and that are not roofs."""
        surfaces = self.surfaces
        heights, width = surfaces.rim_points[:, 2] - ground_z, surfaces.width
        known = surfaces.mean(np.isfinite(heights))

        def rim_below(limit: Floats | float) -> Floats:
            """The fraction of each rim, of the part that has ground by it, that is no higher than this."""
            limits = np.broadcast_to(limit, len(surfaces))[surfaces.owners]
            return surfaces.mean(heights <= limits) / np.maximum(known, 0.2)

        flush = rim_below(np.clip(width / 2, _COBBLE_HEIGHT, STEP_HEIGHT))
        bulge = np.maximum(surfaces.bulge, 0)
        is_paving_or_hill = (flush >= 0.5) & (bulge <= width / 4)
        is_stair = (flush >= 0.2) & (width < DOOR_HEIGHT) & (np.ptp(surfaces.bounds[..., 2], axis=1) < 0.05)
        is_podium = rim_below(np.minimum(DOOR_HEIGHT, width / 4) - bulge - 1e-3) >= 0.5
        is_terrace = (rim_below(DOOR_HEIGHT - 1e-3) >= 0.2) & (rim_below(width / 8 - bulge) >= 0.5)
        # Of what the sky does not see, only a floor at ground level counts: not a basement or an underside.
        is_floor = (flush - rim_below(-STEP_HEIGHT) >= 0.5) & (np.abs(surfaces.bulge) < 0.01 * width)
        is_low = np.where(
            self.regions.exposure > 0, is_paving_or_hill | is_stair | is_podium | is_terrace, is_floor
        )
        return np.asarray(self._is_pending & is_low)

    def _find_land(self, untested: NDArray[np.bool_], name_of: Callable[[int], str]) -> NDArray[np.bool_]:
        """The surfaces of the first large region that is land, if any. It updates `untested`."""
        surfaces, regions = self.surfaces, self.regions.labels
        areas = np.bincount(regions, surfaces.area * self.regions.exposure * self._is_pending)
        for region in np.argsort(-areas)[:_LAND_CANDIDATES].tolist():
            members = (regions == region) & self._is_pending
            if areas[region] > 0.1 * areas.max() and untested[members].any():
                if self.is_ground.any():  # Otherwise the answer may change once some ground is known.
                    untested[members] = False
                if self._is_land(members, name_of):
                    return np.asarray(members)
        return np.zeros(len(surfaces), bool)

    def _is_land(self, members: NDArray[np.bool_], name_of: Callable[[int], str]) -> bool:
        region = self.regions.measure(members, self.is_ground)
        if (answer := is_land(region)) is None:
            raise InputError(
                f"{name_of(int(self._triangles_of(members).argmax()))} is {region.width:.0f} m wide and "
                f"{region.thickness:.3g} m high, and could be either the ground or a "
                "building; name the ground with `ground=` as it loads or by a mesh's `is_ground`, or if "
                "there is no land, give the `ground_level=`"
            )
        return answer

    def _triangles_of(self, chosen: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """For each triangle, whether it belongs to one of the chosen surfaces."""
        return np.append(chosen, False)[self.surfaces.labels]

    def _nearest_ground_z(self) -> Floats:
        """The ground's z at each sample. Where there is none, as around a courtyard, it is interpolated."""
        surfaces, z = self.surfaces, self._ground_z.copy()
        cut_off = self._is_pending & (self.regions.exposure > 0) & (surfaces.mean(np.isnan(z)) > 0.5)
        missing = cut_off[surfaces.owners] & np.isnan(z)
        if missing.any() and len(known := self.rim_of_ground()):
            z[missing] = interpolate_heights(known, surfaces.rim_points[missing, :2])
        return z
