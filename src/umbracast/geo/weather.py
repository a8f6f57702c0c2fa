"""A year, or a part of one, of solar irradiance at one place."""

import datetime as dt
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from umbracast.core import validate
from umbracast.core.arrays import Floats, Integers
from umbracast.errors import InputError, about
from umbracast.geo import times
from umbracast.geo.site import Site

Dates = NDArray[np.datetime64]

MINUTES_PER_DAY = 1440
#: The `calendar_days` of the first of each month.
MONTH_STARTS = np.cumsum([0, 31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30])
#: The `calendar_days` of 29 February.
LEAP_DAY = 59
#: The years in which weather with no year of its own is placed.
COMMON_YEAR, LEAP_YEAR = 2025, 2024


def month_indices(dates: Dates) -> Integers:
    """Return the month of each date, from 0 for January."""
    months: Integers = dates.astype("M8[M]").astype(int) % 12
    return months


def calendar_days(dates: Dates) -> Integers:
    """Number the dates from 0 to 365, so that a day of a month has the same number in every year."""
    days: Integers = (dates.astype("M8[D]") - dates.astype("M8[M]")).astype(int)
    days += MONTH_STARTS[month_indices(dates)]
    return days


@dataclass(frozen=True, eq=False)
class Weather:
    """Solar irradiance at one place, in consecutive records of equal length, for a year at most.

    `load_weather` reads one from a file. It stands for the same days of any year.

    Parameters
    ----------
    site : Site
        Where the weather was recorded. Its `timezone` is the fixed offset of the records' clock.
    name : str
        The name of the station or the file.
    start : datetime.datetime
        The start of the first record, in the site's standard time. A typical year joins months from several
        years, so `load_weather` gives a nominal year.
    step : float
        The length of a record in minutes. It must divide an hour.
    dni, dhi, ghi : array_like, shape (N,)
        Each record's mean direct normal, diffuse horizontal and global horizontal irradiance, in W/m².
    notes : tuple of str, optional
        What was corrected or filled in, for results to record among their assumptions.
    """

    site: Site
    name: str
    start: dt.datetime
    step: float
    dni: Floats = field(repr=False)
    dhi: Floats = field(repr=False)
    ghi: Floats = field(repr=False)
    notes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        with about("site"):
            validate.instance_of(Site)(self.site)
        with about("start"):
            start = times.as_datetime(self.start)
            if start.tzinfo:
                start = start.astimezone(dt.timezone(self.utc_offset)).replace(tzinfo=None)
            object.__setattr__(self, "start", start)
        with about("step"):
            if 60 % validate.number(1, 60)(self.step):
                raise validate.expected("minutes that divide an hour", self.step)
        for name in "dni", "dhi", "ghi":
            with about(name):
                values = validate.floats(None if name == "dni" else len(self.dni))(getattr(self, name))
                if not 0 < len(values) * self.step <= 366 * MINUTES_PER_DAY:
                    raise InputError(f"expected from one record to a year of them, got {len(values):,}")
                if values.min() < 0:
                    raise InputError(f"an irradiance cannot be negative, as {values.min():g} is")
                object.__setattr__(self, name, values)

    @property
    def utc_offset(self) -> dt.timedelta:
        """How far the records' clock is ahead of UTC. It never includes daylight saving time."""
        time = dt.datetime(COMMON_YEAR, 1, 1, tzinfo=self.site.zone)
        return (time.utcoffset() or dt.timedelta()) - (time.dst() or dt.timedelta())

    @property
    def starts(self) -> Dates:
        """The start of each record in the site's standard time, as `datetime64[s]` of shape (N,)."""
        seconds = np.round(60 * self.step * np.arange(len(self.dni))).astype("m8[s]")
        starts: Dates = np.datetime64(self.start, "s") + seconds
        return starts

    @property
    def dates(self) -> Dates:
        """The date of the middle of each record, as `datetime64[D]` of shape (N,)."""
        return (self.starts + np.timedelta64(round(30 * self.step), "s")).astype("M8[D]")

    @property
    def span(self) -> str:
        """The first and last days as text, such as "1 June to 31 August"."""
        return " to ".join(f"{day.day} {day:%B}" for day in self.dates[[0, -1]].tolist())
