"""A location on the Earth, with its time zone and the sun's position there.

The position comes from pvlib's implementation of NREL's Solar Position Algorithm (SPA): Reda and Andreas,
"Solar position algorithm for solar radiation applications", Solar Energy 76(5), 2004.
"""

import datetime as dt
import functools
import importlib.util
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from umbracast.core import validate, vecmath
from umbracast.core.arrays import Floats
from umbracast.core.tracking import Tracked, Validated
from umbracast.geo import times

#: The conditions that pvlib assumes by default, as keywords of `pvlib.spa.solar_position`.
_SPA_DEFAULTS = {
    "elev": 0,  # metres above sea level
    "pressure": 1013.25,  # millibars
    "temp": 12,  # degrees Celsius
    "delta_t": 67,  # seconds by which terrestrial time is ahead of UT1
    "atmos_refract": 0.5667,  # degrees of refraction at sunrise and sunset
}
#: The most timestamps in one call to the SPA, which keeps its temporary arrays small.
_SPA_BATCH_SIZE = 2048
_MINUTES_PER_DAY = 1440
_MINUTES_PER_DEGREE = 4


class SolarPosition(NamedTuple):
    """The sun's position at a series of times.

    Attributes
    ----------
    azimuth : ndarray, shape (N,)
        Degrees clockwise from true north.
    elevation : ndarray, shape (N,)
        Degrees above the horizon, including atmospheric refraction.
    equation_of_time : ndarray, shape (N,)
        Minutes by which apparent solar time is ahead of local mean time.
    """

    azimuth: Floats
    elevation: Floats
    equation_of_time: Floats


def _as_timezone_name(value: object) -> str:
    return str(times.as_timezone(value))


@dataclass(eq=False)
class Site(Tracked):
    """Where a scene is on the Earth, which decides the sun's position and the local time.

    A georeferenced scene finds its own site: see `Scene.locate`.

    Parameters
    ----------
    latitude : float
        Degrees north, from -90 to 90.
    longitude : float
        Degrees east, from -180 to 360.
    timezone : str, optional
        An IANA name such as "Europe/London", or a fixed offset such as "UTC-5". By default it is looked up
        from the latitude and longitude.
    heading : float, default 0
        The azimuth of the model's y axis, in degrees clockwise from true north. It is only for a scene
        with no CRS.
    """

    latitude: Validated[float] = Validated(validate.number(-90, 90))
    longitude: Validated[float] = Validated(validate.number(-180, 360))
    timezone: Validated[str | None] = Validated(validate.optional(_as_timezone_name), None)
    _: KW_ONLY
    heading: Validated[float] = Validated(validate.number(-360, 360), 0.0)

    def __str__(self) -> str:
        longitude = self._signed_longitude
        north_south = "S" if self.latitude < 0 else "N"
        east_west = "W" if longitude < 0 else "E"
        return f"{abs(self.latitude):.5f}° {north_south}, {abs(longitude):.5f}° {east_west}"

    @property
    def _signed_longitude(self) -> float:
        """The longitude, wrapped to the range from -180 to 180."""
        return vecmath.signed_degrees(self.longitude)

    @property
    def zone(self) -> dt.tzinfo:
        """The time zone as a `datetime.tzinfo`: that of `timezone`, or else the one at this location."""

        def look_up() -> dt.tzinfo:
            import tzfpy

            return times.as_timezone(self.timezone or tzfpy.get_tz(self._signed_longitude, self.latitude))

        return self.cached("zone", self.version, look_up)

    def sun_at(self, time: object) -> tuple[float, float]:
        """Returns the sun's position at one time.

        Parameters
        ----------
        time : str, datetime.datetime or numpy.datetime64
            A date and a time of day, such as "2027-06-21 15:00". With no time zone, it is in the site's.

        Returns
        -------
        azimuth : float
            Degrees clockwise from true north.
        elevation : float
            Degrees above the horizon, including atmospheric refraction. It is negative at night.
        """
        position = self.solar_position(times.to_timezone(times.as_datetime(time), self.zone).timestamp())
        return float(position.azimuth[0]), float(position.elevation[0])

    def solar_position(self, timestamps: ArrayLike) -> SolarPosition:
        """Returns the sun's position at many times.

        Parameters
        ----------
        timestamps : float or array_like, shape (N,)
            Unix times: seconds since the start of 1970, UTC.

        Returns
        -------
        SolarPosition
            A named tuple of arrays (N,): `azimuth` and `elevation` in degrees, as in `sun_at`, and
            `equation_of_time` in minutes.
        """
        seconds = np.array(timestamps, float, ndmin=1)
        batches = np.array_split(seconds, len(seconds) // _SPA_BATCH_SIZE + 1)
        spa = _load_spa()
        results = [
            spa.solar_position(batch, self.latitude, self.longitude, **_SPA_DEFAULTS) for batch in batches
        ]
        _, _, apparent_elevation, _, azimuth, equation_of_time = np.concatenate(results, 1)
        return SolarPosition(azimuth, apparent_elevation, equation_of_time)

    def direction_toward(self, azimuth: ArrayLike, elevation: ArrayLike) -> Floats:
        """Converts compass angles to directions in the model's axes, allowing for `heading`.

        Parameters
        ----------
        azimuth : float or array_like
            Degrees clockwise from true north.
        elevation : float or array_like
            Degrees above the horizon. It is broadcast with `azimuth`.

        Returns
        -------
        ndarray, shape (..., 3)
            Unit vectors that point towards those angles.
        """
        return vecmath.direction_from_angles(np.subtract(azimuth, self.heading), elevation)

    def solar_timezones(self, days: list[dt.date]) -> list[dt.tzinfo]:
        """Returns time zones that show apparent solar time, in which the sun is highest at 12:00.

        Parameters
        ----------
        days : list of datetime.date
            The dates. Solar time drifts against UTC, so each needs its own offset.

        Returns
        -------
        list of datetime.tzinfo
            One fixed-offset time zone for each date.
        """
        noons = [(times.midnight(day, self.zone) + times.DAY / 2) for day in days]
        equation_of_time = self.solar_position([noon.timestamp() for noon in noons]).equation_of_time
        solar_offsets = _MINUTES_PER_DEGREE * self._signed_longitude + equation_of_time
        civil_offsets = np.array(
            [(noon.utcoffset() or dt.timedelta()).total_seconds() / 60 for noon in noons]
        )
        # Near the date line the two offsets can differ by a whole day. Solar time keeps the civil date.
        solar_offsets += _MINUTES_PER_DAY * np.round((civil_offsets - solar_offsets) / _MINUTES_PER_DAY)
        return [
            dt.timezone(dt.timedelta(seconds=round(60 * minutes)), "solar")
            for minutes in np.fmod(solar_offsets, _MINUTES_PER_DAY)
        ]

    def daylight(self, day: object) -> tuple[dt.datetime, dt.datetime] | None:
        """Returns the times of sunrise and sunset.

        Parameters
        ----------
        day : str, datetime.date or numpy.datetime64
            A date, such as "2027-03-21".

        Returns
        -------
        tuple of datetime.datetime, or None
            The first and last minute at which the sun's centre is above the horizon, in the site's time
            zone. They are 24 hours apart in a polar day. The result is None in a polar night.
        """
        date = times.as_date(day)
        solar_midnight = times.midnight(date, self.solar_timezones([date])[0])
        timestamps = solar_midnight.timestamp() + 60 * np.arange(_MINUTES_PER_DAY + 1)
        sunlit = timestamps[self.solar_position(timestamps).elevation > 0]
        if not len(sunlit):
            return None
        sunrise = dt.datetime.fromtimestamp(sunlit[0], self.zone)
        sunset = dt.datetime.fromtimestamp(sunlit[-1], self.zone)
        return sunrise, sunset


@functools.cache
def _load_spa() -> Any:
    """Loads `pvlib.spa` from its file, without importing the rest of pvlib.

    The module needs only NumPy, whereas `import pvlib` brings in pandas and SciPy and adds about half a
    second to a command. This relies on pvlib's layout, so its version has an upper bound, and
    tests/sun/test_sky.py compares the results with those of pvlib's public interface.
    """
    package: Any = importlib.util.find_spec("pvlib")
    spec: Any = importlib.util.spec_from_file_location("pvlib.spa", Path(package.origin).with_name("spa.py"))
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
