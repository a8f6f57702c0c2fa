"""The chance that the sun shines at a time of day and of year, according to a weather file."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from umbracast.analysis.sky import atmosphere, local_weather
from umbracast.core import validate
from umbracast.core.arrays import Floats, Integers
from umbracast.errors import about
from umbracast.geo.site import Site
from umbracast.geo.sun_track import SECONDS_PER_DAY, SunTrack, track_sun
from umbracast.geo.weather import Dates, Weather, calendar_days

#: W/m². The WMO counts sunshine while the DNI is at least this.
SUNSHINE_THRESHOLD = 120
#: Degrees. A lower sun is too dim to count, even in a clear sky.
_MIN_ELEVATION = 3
#: The DNI while the sun shines between clouds or through thin ones, as a share of a clear sky's.
_SHINING_SHARE = 0.6
#: Minutes. A record no longer than this is taken to be all sunshine or none, and others are cut up into it.
_SHORT_STEP = 10
#: Records count for less the further their day is from the one in question, and nothing at this distance.
_WINDOW_DAYS = 21


def sunshine_probability(weather: Weather, site: Site, timestamps: ArrayLike) -> Floats:
    """Return the chance, from 0 to 1, that the DNI at the site is 120 W/m² or more at these Unix times.

    It is the share of sunshine in the same solar hour of the three weeks on either side, because one day of
    a typical year is no forecast. Over a year, the chances add up to the file's own hours of sunshine.
    """
    with about("timestamps"):
        instants = validate.floats()(np.atleast_1d(timestamps))
    with about("weather"):
        local_weather.check_distance(validate.instance_of(Weather)(weather), site)
    if not instants.size:
        return np.zeros(instants.shape)

    count = math.ceil(weather.step / _SHORT_STEP)
    starts = weather.starts.astype(float) - weather.utc_offset.total_seconds()
    recorded = track_sun(weather.site, starts[:, None] + 60 * weather.step * (np.arange(count) + 0.5) / count)
    could_shine = recorded.elevation > _MIN_ELEVATION
    shines = could_shine * _sunshine_fractions(weather, recorded)[:, None]
    dates, hours = _solar_dates_and_hours(recorded)
    cells = (24 * calendar_days(dates) + hours).ravel()
    sunshine, possible = (
        _sum_nearby_days(cells, part.ravel()) for part in (shines, could_shine.astype(float))
    )
    chances = np.minimum(sunshine / np.maximum(possible, 1e-9), 1)

    sun = track_sun(site, instants)
    is_high = sun.elevation > _MIN_ELEVATION
    dates, hours = _solar_dates_and_hours(sun)
    days = calendar_days(dates)
    if (is_absent := is_high & ~_covered_days(weather)[days]).any():
        raise local_weather.not_covered(weather, dates[is_absent][0])
    probabilities: Floats = chances[days, hours] * is_high
    return probabilities


def _sunshine_fractions(weather: Weather, sun: SunTrack) -> Floats:
    """Return the share of sunshine in that part of each record in which the sun is high enough.

    An hour's mean passes the threshold with ten minutes of full sun, so counting such hours would give too
    many. The mean is compared with what unbroken sunshine would give instead.
    """
    if weather.step <= _SHORT_STEP:
        return (weather.dni >= SUNSHINE_THRESHOLD).astype(float)
    clear = 1353 * 0.7 ** (atmosphere.air_mass(sun.cos_zenith) ** 0.678)  # This is Meinel's formula.
    shining = np.maximum(_SHINING_SHARE * clear, SUNSHINE_THRESHOLD) * (sun.elevation > _MIN_ELEVATION)
    fractions: Floats = np.minimum(weather.dni / np.maximum(shining.mean(1), 1e-9), 1)
    return fractions


def _solar_dates_and_hours(sun: SunTrack) -> tuple[Dates, Integers]:
    days, seconds = np.divmod(np.floor(sun.solar_time).astype(int), SECONDS_PER_DAY)
    return days.astype("M8[D]"), seconds // 3600


def _sum_nearby_days(cells: Integers, values: Floats) -> Floats:
    """Return sums (366, 24) for each calendar day and hour, over a triangular window of days."""
    table = np.bincount(cells, values, 366 * 24).reshape(366, 24)
    shifts = range(1 - _WINDOW_DAYS, _WINDOW_DAYS)
    sums: Floats = np.sum([(_WINDOW_DAYS - abs(shift)) * np.roll(table, shift, 0) for shift in shifts], 0)
    return sums


def _covered_days(weather: Weather) -> NDArray[np.bool_]:
    """Return whether each calendar day has records or is next to one that has, as a leap day may be."""
    counts = np.bincount(calendar_days(weather.dates), minlength=366)
    return (counts + np.roll(counts, 1) + np.roll(counts, -1)) > 0
