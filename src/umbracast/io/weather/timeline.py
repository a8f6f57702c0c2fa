"""Puts a file's records in order on a nominal year, with a place for each one that is absent."""

import datetime as dt
from typing import NamedTuple

import numpy as np

from umbracast.core.arrays import Floats
from umbracast.errors import InputError
from umbracast.geo.weather import COMMON_YEAR, LEAP_DAY, LEAP_YEAR, MINUTES_PER_DAY, MONTH_STARTS
from umbracast.io.weather.records import Records

_MONTH_LENGTHS = np.diff(MONTH_STARTS, append=366)


class Timeline(NamedTuple):
    """Consecutive records of equal length."""

    #: The start of the first record, in local standard time.
    start: dt.datetime
    #: Minutes.
    step: int
    #: Shape (N, 3), as in `Records`.
    irradiance: Floats
    is_whole_year: bool

    def shifted(self, minutes: float) -> "Timeline":
        """Returns the records so many minutes later. Those that leave a whole year enter at its other end."""
        start = self.start + dt.timedelta(seconds=round(60 * minutes))
        if not self.is_whole_year:
            return self._replace(start=start)
        step = dt.timedelta(minutes=self.step)
        new_year = dt.datetime((self.start + dt.timedelta(days=180)).year, 1, 1)
        count = (start - new_year + step / 2) // step
        return self._replace(start=start - count * step, irradiance=np.roll(self.irradiance, count, 0))


def arrange(records: Records) -> Timeline:
    """Sorts the records by their time of year. A part of a year may cross New Year."""
    lines, months, days = records.line_numbers, records.months, records.days
    is_possible = (months >= 1) & (months <= 12) & (days >= 1) & (days <= _MONTH_LENGTHS[(months - 1) % 12])
    if not is_possible.all():
        bad = is_possible.argmin()
        raise InputError(f"line {lines[bad]}: there is no day {days[bad]} in month {months[bad]}")
    calendar_days = MONTH_STARTS[months - 1] + days - 1
    has_leap_day = bool(((calendar_days == LEAP_DAY) & (records.ends > 0)).any())
    if not has_leap_day:
        calendar_days -= calendar_days > LEAP_DAY
    year_minutes = (365 + has_leap_day) * MINUTES_PER_DAY
    ends = (calendar_days * MINUTES_PER_DAY + records.ends - 1) % year_minutes + 1

    order = np.argsort(ends, kind="stable")
    ends, lines = ends[order], lines[order]
    gaps = np.diff(ends, append=ends[0] + year_minutes)
    if not gaps.all():
        index = gaps.argmin()
        raise InputError(
            f"lines {lines[index]} and {lines[index + 1]} are for the same time of year; "
            "keep one record for each time, and one year at most"
        )
    step = int(np.bincount(gaps).argmax())
    if 60 % step:
        raise InputError("the records must be an hour apart, or a whole fraction of an hour")
    if (gaps % step).any():
        line = lines[((gaps % step).argmax() + 1) % len(lines)]
        raise InputError(f"line {line} is out of step with the other records, which are {step} min apart")

    is_whole_year = bool(gaps.max() <= MINUTES_PER_DAY)
    first_end = int((ends[0] - 1) % step + 1 if is_whole_year else ends[(gaps.argmax() + 1) % len(ends)])
    slots = (ends - first_end) % year_minutes // step
    irradiance = np.full((year_minutes // step if is_whole_year else slots.max() + 1, 3), np.nan)
    irradiance[slots] = records.irradiance[order]

    start = dt.datetime(LEAP_YEAR if has_leap_day else COMMON_YEAR, 1, 1)
    if has_leap_day and first_end > (LEAP_DAY + 1) * MINUTES_PER_DAY:  # The leap day is in the next year.
        start -= dt.timedelta(days=366)
    return Timeline(start + dt.timedelta(minutes=first_end - step), step, irradiance, is_whole_year)
