"""The sun's position at very many times, from one run of the Solar Position Algorithm for each day."""

from typing import NamedTuple

import numpy as np

from umbracast.core.arrays import Floats
from umbracast.core.vecmath import signed_degrees
from umbracast.geo.site import Site

SECONDS_PER_DAY = 86_400
#: Seconds by which solar time is ahead for each degree of longitude to the east.
SECONDS_PER_DEGREE = 240
#: Degrees. The SPA applies no refraction to a sun that is lower than this.
_LOWEST_REFRACTED = -0.8334


class SunTrack(NamedTuple):
    """The sun at a series of times. The angles are within 0.02° of those of `Site.solar_position`."""

    #: Degrees clockwise from true north.
    azimuth: Floats
    #: Degrees above the horizon, including refraction.
    elevation: Floats
    #: Apparent solar time, in seconds since the start of 1970.
    solar_time: Floats

    @property
    def cos_zenith(self) -> Floats:
        """The cosine of the zenith angle, which is 0 while the sun is down."""
        return np.maximum(np.sin(np.radians(self.elevation)), 0)


def track_sun(site: Site, timestamps: Floats) -> SunTrack:
    """Return the sun at Unix times of any shape. There must be at least one."""
    days = np.unique(timestamps // SECONDS_PER_DAY)
    noons = SECONDS_PER_DAY * (np.unique(days + np.array([[-1], [0], [1]])) + 0.5)
    # At noon on the equator, the northward part of the direction to the sun is the sine of its declination.
    equator = Site(0, 0)
    at_noon = equator.solar_position(noons)
    sin_declination = np.interp(
        timestamps, noons, equator.direction_toward(at_noon.azimuth, at_noon.elevation)[:, 1]
    )
    cos_declination = np.sqrt(1 - sin_declination**2)
    solar_time = timestamps + SECONDS_PER_DEGREE * signed_degrees(site.longitude)
    solar_time += 60 * np.interp(timestamps, noons, at_noon.equation_of_time)
    hour_angle = 2 * np.pi * (solar_time / SECONDS_PER_DAY % 1 - 0.5)

    latitude = np.radians(site.latitude)
    toward_meridian = cos_declination * np.cos(hour_angle)
    east = -cos_declination * np.sin(hour_angle)
    north = np.cos(latitude) * sin_declination - np.sin(latitude) * toward_meridian
    up = np.sin(latitude) * sin_declination + np.cos(latitude) * toward_meridian
    elevation = np.degrees(np.arcsin(np.clip(up, -1, 1)))
    return SunTrack(np.degrees(np.arctan2(east, north)) % 360, elevation + _refraction(elevation), solar_time)


def _refraction(elevation: Floats) -> Floats:
    """Return the degrees by which standard air raises the sun, as the SPA has it."""
    clamped = np.maximum(elevation, _LOWEST_REFRACTED)
    lift = 0.016935 / np.tan(np.radians(clamped + 10.3 / (clamped + 5.11)))
    return np.where(elevation >= _LOWEST_REFRACTED, lift, 0)
