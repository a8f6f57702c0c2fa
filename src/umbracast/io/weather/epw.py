"""Parses EnergyPlus weather (EPW) files.

The format is defined by the data dictionary in EnergyPlus's "Auxiliary Programs". Hour 1 lasts from 00:00 to
01:00 in local standard time, and a shorter record gives the minute of that hour at which it ends.
"""

import itertools
import re
from collections.abc import Iterator

import numpy as np

from umbracast.core.arrays import Integers
from umbracast.errors import InputError
from umbracast.io.weather import records
from umbracast.io.weather.records import COMPONENTS, Records, Row

#: The fields of a record that hold the month, day, hour and minute, and then the `COMPONENTS`.
_FIELDS = (1, 2, 3, 4, 13, 14, 15)
_LOCATION_FIELD_COUNT = 10
_PVGIS_OFFSET = re.compile(r"Irradiance Time Offset \(h\):\s*([-+−]?\d+(?:[.,]\d+)?)", re.IGNORECASE)


def is_header(cells: list[str]) -> bool:
    """Whether a row is the first of an EPW file."""
    return len(cells) > 2 and cells[0].strip().upper() == "LOCATION"


def parse_epw(location: list[str], rows: Iterator[Row]) -> Records:
    """Parses the LOCATION row, and the rows that follow it."""
    while len(location) > _LOCATION_FIELD_COUNT and not location[-1].strip():
        location = location[:-1]
    if len(location) < _LOCATION_FIELD_COUNT - 1:
        raise InputError("the LOCATION line must end with the latitude, longitude, time zone and elevation")
    # A comma in a place's name adds a field, so the numbers are counted from the end.
    first = max(len(location), _LOCATION_FIELD_COUNT) - 4
    station = records.parse_station(location[1], *location[first : first + 3])

    offset = None
    for row in rows:
        if row[1][0].strip()[:1].isdigit():
            rows = itertools.chain([row], rows)
            break
        if match := _PVGIS_OFFSET.search(",".join(row[1])):
            offset = records.parse_decimal(match[1], "the irradiance time offset")
            if abs(offset) > 2:
                raise InputError(f"the irradiance time offset is {offset:g} h, which is more than 2 h")

    lines, (months, days, hours, minutes, *columns) = records.take_columns(rows, _FIELDS)
    irradiance = [
        records.parse_irradiance(cells, lines, name) for cells, name in zip(columns, COMPONENTS, strict=True)
    ]
    hour_starts = 60 * (records.parse_integers(hours, lines, "hour", 0, 24) - 1)
    return Records(
        station,
        lines,
        records.parse_integers(months, lines, "month", 1, 12),
        records.parse_integers(days, lines, "day", 1, 31),
        hour_starts + _end_minutes(records.parse_integers(minutes, lines, "minute", 0, 60)),
        np.column_stack(irradiance),
        offset,
    )


def _end_minutes(minutes: Integers) -> Integers:
    """Returns the minute of its hour at which each record ends. Hourly files write 0, 30 or 60 for it."""
    per_hour = len(np.unique(minutes % 60))
    if per_hour == 1:
        return np.full_like(minutes, 60)
    if minutes[0] == 0 and minutes.max() < 60:  # These are the minutes at which the records start.
        return minutes + 60 // per_hour
    return np.where(minutes == 0, 60, minutes)
