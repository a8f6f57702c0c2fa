"""Applies a weather file to a site and to dates, which need not be the file's own."""

import math
import os

import numpy as np

from umbracast.core import validate
from umbracast.core.arrays import Floats, Integers
from umbracast.core.vecmath import signed_degrees
from umbracast.errors import InputError, about
from umbracast.geo.site import Site
from umbracast.geo.sun_track import SECONDS_PER_DAY, SECONDS_PER_DEGREE
from umbracast.geo.weather import LEAP_DAY, Dates, Weather, calendar_days
from umbracast.io.weather.reader import load_weather
from umbracast.scene.scene import Scene

#: Kilometres. A file from further away is taken for a mistake.
MAX_DISTANCE = 500
_EARTH_RADIUS = 6371


def locate_with_weather(scene: Scene, site: Site | None, weather: object) -> tuple[Site, Weather | None]:
    """Return a study's place and its weather, which may be given as a file. The scene's own place wins."""
    if weather is None:
        return scene.locate(site), None
    with about("weather"):
        if not isinstance(weather, Weather | str | os.PathLike):
            raise validate.expected("the path of an EPW or TMY3 file, or a Weather", weather)
    records = weather if isinstance(weather, Weather) else load_weather(weather)
    has_place = site is not None or scene.site or scene.crs
    return scene.locate(site) if has_place else records.site, records


def distance_to(weather: Weather, site: Site) -> float:
    """Return the kilometres from the weather's place to the site, along a great circle."""
    first, second = math.radians(weather.site.latitude), math.radians(site.latitude)
    across = math.radians(site.longitude - weather.site.longitude)
    haversine = math.sin((second - first) / 2) ** 2
    haversine += math.cos(first) * math.cos(second) * math.sin(across / 2) ** 2
    return 2 * _EARTH_RADIUS * math.asin(math.sqrt(min(haversine, 1)))


def check_distance(weather: Weather, site: Site) -> None:
    """Raise an InputError if the weather is from too far away to be meant for the site."""
    if (distance := distance_to(weather, site)) > MAX_DISTANCE:
        raise InputError(
            f"{weather.name}, at {weather.site}, is {distance:,.0f} km from the site, at {site}; "
            f"give a weather file from within {MAX_DISTANCE} km"
        )


def records_on(weather: Weather, site: Site, dates: Dates) -> tuple[Integers, Floats]:
    """Return the indices (D, R) of each date's records, and the Unix times at which they start at the site.

    The index of a record that the weather lacks is -1, and 28 February stands in for a missing leap day.
    Each record keeps its solar time, so that its beam stays with the sun.
    """
    length = round(60 * weather.step)
    own_dates = weather.dates
    since_midnight = (weather.starts - own_dates).astype(int)
    slots = (since_midnight + length // 2) // length
    table = np.full((366, SECONDS_PER_DAY // length), -1)
    table[calendar_days(own_dates), slots] = np.arange(len(slots))
    if table[LEAP_DAY].max() < 0:
        table[LEAP_DAY] = table[LEAP_DAY - 1]

    first_start = since_midnight[0] - slots[0] * length - weather.utc_offset.total_seconds()
    first_start -= SECONDS_PER_DEGREE * signed_degrees(site.longitude - weather.site.longitude)
    midnights = dates.astype("M8[s]").astype(float)
    return table[calendar_days(dates)], midnights[:, None] + first_start + length * np.arange(table.shape[1])


def not_covered(weather: Weather, date: np.datetime64) -> InputError:
    """Return the error for a date that the weather has no records for."""
    return InputError(
        f"the weather of {weather.name} runs from {weather.span}, and does not cover {date}; "
        "give a period within it"
    )


def describe_weather(weather: Weather, site: Site) -> str:
    """Return the weather's name, place and distance, and any corrections, for a result to record."""
    distance = distance_to(weather, site)
    away = f", {distance:,.0f} km from the site, at the same solar time" if distance >= 1 else ""
    records = f"records of {weather.step:g} min from {weather.span}"
    return "; ".join([f"{weather.name} ({weather.site}){away}", records, *weather.notes])
