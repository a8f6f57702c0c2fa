"""Finds the sky that one point sees, by casting rays on a grid of azimuths and elevations."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from umbracast.analysis.assumptions import describe_site, made_with, scene_assumptions
from umbracast.analysis.exposure.obstructions import Obstructions
from umbracast.analysis.exposure.receivers import PointReceivers, place_points
from umbracast.analysis.exposure.trees import Trees, as_tree_list
from umbracast.analysis.plausibility import check_plausible
from umbracast.analysis.sky.point_sky_result import PointSky, day_path
from umbracast.core import validate, vecmath
from umbracast.core.arrays import Floats
from umbracast.errors import InputError, about, warn
from umbracast.geo import geodesy
from umbracast.geo.site import Site
from umbracast.scene.scene import Scene

_AZIMUTHS_PER_DEGREE = 3
_ELEVATION_COUNT = 330
#: The number of rays that narrow the horizon down between two of the grid's elevations.
_REFINEMENT_COUNT = 32
#: What lets less than this share of light through is an obstacle in the horizon profile.
_OBSTACLE_TRANSMITTANCE = 0.5
#: A direction whose cosine with the normal is below this is behind the surface, whatever the rounding.
_GRAZING_COSINE = 1e-4
#: What a ray hits within this cosine of a wall's plane, about 1°, is taken for that wall. Otherwise a rounded
#: normal would put spikes of 90° into the horizon profile. The margin shrinks to nothing on a level surface.
_OWN_WALL_COSINE = 0.02
_UP = np.array([0.0, 0, 1])


def point_sky(
    scene: Scene,
    point: ArrayLike,
    *,
    normal: ArrayLike | None = None,
    site: Site | None = None,
    trees: Trees | Sequence[Trees] | None = None,
) -> PointSky:
    """Find the sky that a point sees, for a sun-path diagram or a horizon profile.

    Parameters
    ----------
    scene : Scene
        The meshes and terrain that hide the sky.
    point : array_like, shape (3,) or (2,)
        A position in the scene's coordinates. One given as (x, y) is on the ground.
    normal : array_like, shape (3,), optional
        The direction that the point faces, in the scene's axes and units. The point then sees only the sky
        in front of it, and if it lies up to 5 cm inside its own wall, it is taken on the wall's face.
    site : Site, optional
        The place and time zone, and for a plain model its heading. The default is the scene's own. With
        neither, the y axis is taken for north and no sun is drawn.
    trees : Trees or list of Trees, optional
        Trees that let some light through, which are taken in leaf. By default they are solid.

    Returns
    -------
    PointSky
        The obstructed sky, its sky view factor and its horizon profile.
    """
    with about("scene"):
        validate.instance_of(Scene)(scene)
    check_plausible(scene)
    position, on_ground = _place_point(scene, point)
    with about("normal"):
        facing = None if normal is None else validate.vector(normal)
        if facing is not None and not facing.any():
            raise InputError("it has no direction; leave it out for a point that faces the whole sky")
    site = _locate(scene, position, site)
    with about("trees"):
        tree_list = as_tree_list(trees)
    obstructions = Obstructions(scene, tree_list)
    dome = _Dome(obstructions, position, facing, site.heading if site else 0)

    azimuths = np.arange(360 * _AZIMUTHS_PER_DEGREE) / _AZIMUTHS_PER_DEGREE
    elevations = 90 * (np.arange(_ELEVATION_COUNT) + 0.5) / _ELEVATION_COUNT
    transmittance, is_behind, is_obstacle = dome.cast(azimuths[:, None], elevations)
    tops = _highest(is_obstacle, elevations)
    whole_degrees = slice(None, None, _AZIMUTHS_PER_DEGREE)

    solid_angles = np.cos(np.radians(elevations)) * np.pi**2 / transmittance.size
    light = transmittance * dome.cosines(azimuths[:, None], elevations).clip(0) * solid_angles / np.pi
    sky_view = float(light.sum())
    if not transmittance.any() and not is_behind.all():
        warn("the point sees no sky; it may be inside a building or under the ground, or face into its wall")
    return PointSky(
        point=position,
        site=site,
        sky_view=min(sky_view, 1),
        azimuths=azimuths[whole_degrees],
        horizon=_refine_horizon(dome, azimuths[whole_degrees], tops[whole_degrees]),
        hidden_share=float(light[elevations <= tops[:, None]].sum() / sky_view) if sky_view else 0,
        transmittance=transmittance,
        is_behind=is_behind,
        assumptions=_assumptions(obstructions, position, dome, site, on_ground),
    )


class _Rays(NamedTuple):
    """What each of an array of rays met."""

    transmittance: Floats
    is_behind: NDArray[np.bool_]
    #: Whether it counts towards the horizon profile.
    is_obstacle: NDArray[np.bool_]


class _Dome:
    """The directions around a point, by their angles from true north and from the level at that point."""

    def __init__(
        self, obstructions: Obstructions, position: Floats, normal: Floats | None, heading: float
    ) -> None:
        scene, enu, self._heading = obstructions.scene, obstructions.enu, heading
        normals = None if normal is None else normal[None]
        self._receiver = PointReceivers.at_given_points(obstructions, position[None], normals)
        #: Its rows are east, north and up at the point, in the ENU frame.
        self._axes = np.eye(3)
        if scene.crs:
            # Away from the frame's origin, the meridians converge and the curved ground tilts.
            self._axes[:2, :2] = np.linalg.inv(geodesy.enu_jacobian(scene.crs, *position[:2])).T
            level = enu.vectors_to_enu(self._axes[:2])
            point = enu.to_enu(position)
            level[:, 2] = (enu.curvature_drop(point - level) - enu.curvature_drop(point + level)) / 2
            self._axes[:2] = level
        self._enu_normal = None if normal is None else vecmath.normalize(enu.vectors_to_enu(normal))
        self._local_normal = _UP
        if self._enu_normal is not None:
            east_north = self._enu_normal[:2] @ np.linalg.inv(self._axes[:2, :2])
            self._local_normal = vecmath.normalize(np.r_[east_north, self._enu_normal[2]])

    def cast(self, azimuths: Floats, elevations: Floats) -> _Rays:
        """Cast a ray at each pair of the angles, which are broadcast."""
        directions = vecmath.normalize(self._local_directions(azimuths, elevations) @ self._axes)
        shares = self._receiver.transmittance(directions.reshape(-1, 3))
        shares = shares.reshape(directions.shape[:-1])
        is_obstacle = shares < _OBSTACLE_TRANSMITTANCE
        if self._enu_normal is None:
            return _Rays(shares, np.zeros(shares.shape, bool), is_obstacle)
        cosines = directions @ self._enu_normal
        is_behind = cosines < _GRAZING_COSINE
        # A surface is not its own obstacle, because a PV tool allows for its tilt already.
        is_obstacle &= cosines >= _GRAZING_COSINE + _OWN_WALL_COSINE * np.hypot(*self._enu_normal[:2])
        return _Rays(np.where(is_behind, 0, shares), is_behind, is_obstacle)

    def cosines(self, azimuths: Floats, elevations: Floats) -> Floats:
        """Return the cosine of the angle of incidence on the surface, which is level if it has no normal."""
        return np.asarray(self._local_directions(azimuths, elevations) @ self._local_normal)

    def describe_surface(self) -> str:
        east, north, up = self._local_normal
        tilt = np.degrees(np.arctan2(np.hypot(east, north), up))
        if tilt < 0.5:
            return "level"
        azimuth = round(np.degrees(np.arctan2(east, north)) + self._heading) % 360
        return f"tilted {tilt:.0f}°, facing azimuth {azimuth}°"

    def _local_directions(self, azimuths: Floats, elevations: Floats) -> Floats:
        return vecmath.direction_from_angles(azimuths - self._heading, elevations)


def _highest(is_obstacle: NDArray[np.bool_], elevations: Floats) -> Floats:
    """Return the elevation of the highest obstacle in each row, or 0 where there is none."""
    return np.asarray(np.where(is_obstacle, elevations, 0).max(1))


def _refine_horizon(dome: _Dome, azimuths: Floats, tops: Floats) -> Floats:
    """Find where each obstacle ends, between its highest blocked elevation on the grid and the next."""
    step = 90 / _ELEVATION_COUNT / _REFINEMENT_COUNT
    elevations = np.minimum(tops[:, None] + step * np.arange(1, _REFINEMENT_COUNT + 1), 90)
    return np.maximum(tops, _highest(dome.cast(azimuths[:, None], elevations).is_obstacle, elevations))


def _place_point(scene: Scene, point: ArrayLike) -> tuple[Floats, bool]:
    """Return the validated position (3,), and whether it was given as (x, y) and so put on the ground."""
    with about("point"):
        position = validate.floats()(point)
        if position.shape not in ((2,), (3,)):
            raise validate.expected("one point, as (x, y) or (x, y, z)", point)
    positions, _, on_ground = place_points(scene, position[None], None, "point")
    return positions[0], on_ground


def _locate(scene: Scene, position: Floats, site: Site | None) -> Site | None:
    """Return the given site or the scene's, or else the point's own place if the scene has a CRS."""
    if site is not None or scene.site:
        return scene.locate(site)
    if not scene.crs:
        return None
    longitude, latitude = scene.lonlat(position[:2]).tolist()
    return Site(latitude, longitude)


def _assumptions(
    obstructions: Obstructions, position: Floats, dome: _Dome, site: Site | None, on_ground: bool
) -> dict[str, str]:
    scene = obstructions.scene
    decimals = 7 if geodesy.is_geographic(scene.crs) else 2
    point = "({:.{n}f}, {:.{n}f}, {:.2f})".format(*position.round(decimals) + 0, n=decimals)
    if scene.crs:
        point += f" in {geodesy.crs_name(scene.crs)}"
    assumptions = {"point": point + ", on the ground" * on_ground, "surface": dome.describe_surface()}
    if site:
        june, december = (day_path(site, month).noon for month in (6, 12))
        assumptions["site"] = describe_site(site)
        assumptions["solar_noon"] = (
            f"{june:%H:%M} on 21 June and {december:%H:%M} on 21 December in {site.zone}"
        )
    north = "true north" if site else "the y axis, since the scene has no location"
    assumptions["azimuth"] = f"clockwise from {north}"
    assumptions["horizon"] = "the highest obstacle in front of the surface"
    assumptions["sky_view_factor"] = "cosine-weighted, under an even sky"
    assumptions |= scene_assumptions(scene, uses_ground=on_ground) | obstructions.assumptions()
    return assumptions | made_with()
