"""Parses NREL's TMY3 files: a line for the station, a line of titles, and a record for each hour.

A record's time is the end of its hour, in local standard time, from 01:00 to 24:00.
"""

import datetime as dt
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np

from umbracast.core.arrays import Integers
from umbracast.errors import InputError, about
from umbracast.geo import times
from umbracast.geo.weather import MINUTES_PER_DAY, MONTH_STARTS
from umbracast.io.weather import records
from umbracast.io.weather.records import COMPONENTS, Records, Row

#: Matches "GHI (W/m^2)" and "GHI", but not "GHI source".
_TITLE = re.compile(r"\s*(date|time|ghi|dni|dhi)[\s_]*(?:[(\[].*|wh?[/_ ]?m.*)?", re.IGNORECASE | re.DOTALL)
#: Matches a date whose day and month may be in either order.
_YEAR_LAST = re.compile(r"(\d\d?)[-/. ]+(\d\d?)[-/. ]+(?:\d\d|\d{4})\.?(?:\s.*)?")
#: The day from which spreadsheets count.
_SERIAL_EPOCH = dt.date(1899, 12, 30)
#: The date that a spreadsheet puts before a time of 24:00.
_DATE_BEFORE_TIME = re.compile(r"^\S*(?:1899|1900)\S*\s+")


def _find_columns(titles: list[str]) -> dict[str, int]:
    matches = [(_TITLE.fullmatch(title), index) for index, title in enumerate(titles)]
    return {match[1].upper(): index for match, index in reversed(matches) if match}


def is_header(cells: list[str]) -> bool:
    """Whether a row holds the titles of a TMY3 file's columns."""
    return {"DATE", "TIME"} < _find_columns(cells).keys()


def parse_tmy3(above: list[list[str]], titles: list[str], rows: Iterator[Row]) -> Records:
    """Parses the rows above the titles, of which one gives the station, and the rows under them."""
    station = next((cells for cells in reversed(above) if len(cells) > 5 and cells[5].strip()), None)
    if station is None:
        raise InputError(
            "the line above the titles must give the station: its number, name, state, time zone, latitude, "
            "longitude and elevation"
        )
    indices = _find_columns(titles)
    lines, columns = records.take_columns(rows, list(indices.values()))
    cells = dict(zip(indices, columns, strict=True))
    irradiance = [
        records.parse_irradiance(cells.get(name, [""] * len(lines)), lines, name) for name in COMPONENTS
    ]
    months, days = _parse_dates(cells["DATE"], lines)
    ends = _parse_times(cells["TIME"], lines)
    # A spreadsheet shows 24:00 as 00:00, and leaves the date as it was.
    ends[1:][(ends[1:] == 0) & (ends[:-1] > 0) & (days[1:] == days[:-1])] = MINUTES_PER_DAY
    place = records.parse_station(station[1], station[4], station[5], station[3])
    return Records(place, lines, months, days, ends, np.column_stack(irradiance))


def _parse_times(cells: Sequence[str], lines: Integers) -> Integers:
    """Returns minutes since midnight."""
    minutes = {}
    for cell, number in records.distinct_cells(cells, lines).items():
        with about(f"line {number}"):
            time = times.as_time_of_day(_DATE_BEFORE_TIME.sub("", cell.strip()))
        minutes[cell] = round(time.total_seconds() / 60)
    return np.array([minutes[cell] for cell in cells])


def _parse_dates(cells: Sequence[str], lines: Integers) -> tuple[Integers, Integers]:
    """Returns the months and days. The day comes first only where that makes more dates consecutive."""
    first_lines = records.distinct_cells(cells, lines)
    readings = []
    for cell, number in first_lines.items():
        with about(f"line {number}"):
            readings.append(_read_both_ways(cell.strip()))

    def merit(pairs: Integers) -> tuple[int, int]:
        months, days = pairs.T
        gaps = np.diff(np.sort(MONTH_STARTS[np.clip(months, 1, 12) - 1] + days))
        return int((months <= 12).sum()), int((gaps == 1).sum())

    month_first, day_first = np.array(readings).transpose(1, 0, 2)
    chosen = dict(zip(first_lines, max(month_first, day_first, key=merit).tolist(), strict=True))
    months, days = np.array([chosen[cell] for cell in cells]).T
    return months, days


def _read_both_ways(text: str) -> list[tuple[int, int]]:
    """Returns a date's month and day if the file has months first, and if it has days first."""
    if match := _YEAR_LAST.fullmatch(text):
        first, second = int(match[1]), int(match[2])
        return [(first, second), (second, first)]
    if re.fullmatch(r"\d{5}", text):
        date = _SERIAL_EPOCH + int(text) * times.DAY
        return [(date.month, date.day)] * 2
    with suppress(ValueError):
        date = dt.datetime.strptime(text, "%d-%b-%y").date()
        return [(date.month, date.day)] * 2
    date = times.as_date(re.sub(r"[T\s]+\d\d?:\d\d.*", "", text))
    return [(date.month, date.day)] * 2
