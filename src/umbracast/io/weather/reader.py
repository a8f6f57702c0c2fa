"""Loads a weather file: finds its format, and then orders, checks and completes its records.

pvlib's readers are not used, because importing them takes several times as long as all of this, and they
accept only files that no spreadsheet has saved.
"""

import codecs
import csv
import datetime as dt
import io
import itertools
import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from umbracast.core import validate
from umbracast.core.arrays import Floats
from umbracast.core.vecmath import signed_degrees
from umbracast.errors import InputError, warn
from umbracast.geo.site import Site
from umbracast.geo.weather import MINUTES_PER_DAY, Weather
from umbracast.io.files import PathLike, check_size, reading, reporting_damage
from umbracast.io.weather import closure, epw, gaps, tmy3
from umbracast.io.weather.records import Records, Row, Station
from umbracast.io.weather.timeline import Timeline, arrange

#: Bytes. A year of EPW records that are a minute long takes about 100 MB.
MAX_FILE_SIZE = 150e6
_DELIMITERS = ",;\t|"
#: The header must lie within so many characters, and so many rows, of the start.
_HEAD_LENGTH, _MAX_HEADER_ROW = 50_000, 20
#: Degrees. No time zone lies further than this from its meridian.
_MAX_ZONE_ERROR = 60
#: W/m², outside the atmosphere.
_SOLAR_CONSTANT = 1366.1


def load_weather(path: PathLike) -> Weather:
    """Reads the solar irradiance in an EPW or TMY3 weather file.

    The records are checked against the sun's position. A clock that is plainly off is corrected, and a few
    missing values are filled in. Each gives a warning, and is recorded in the result's `notes`.

    Parameters
    ----------
    path : str or path-like
        The file, of 150 MB at most. It holds a year or a part of one, in records of an hour or less.

    Returns
    -------
    Weather
        The file's place, and its irradiance in W/m².

    Raises
    ------
    InputError
        If the file is damaged, lacks much of its irradiance, or does not fit the sun at its own place.
    """
    if not isinstance(path, str | os.PathLike):
        raise validate.expected("the path of an EPW or TMY3 file", path)
    with reading(validate.path(path)) as file:
        check_size(file.stat().st_size, MAX_FILE_SIZE, "a weather file holds one year at most")
        with reporting_damage("weather file"):
            records = _parse(_read_text(file))
        return _to_weather(records, file)


def _read_text(file: Path) -> str:
    data = file.read_bytes()
    if data.startswith(b"PK\3\4"):
        raise InputError("this is a ZIP archive or a workbook; unpack its EPW file, or save it as CSV")
    try:
        is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        return data.decode("utf-16" if is_wide else "utf-8-sig")
    except UnicodeDecodeError:
        return data.decode("cp1252", "replace")  # Only the name of the place depends on this.


def _rows(text: str, delimiter: str) -> Iterator[Row]:
    """Yields the rows that are not empty. Each line is split alone, so a stray quote swallows no others."""
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        line = line.rstrip("\n\x1a")
        if '"' in line:
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
        else:
            cells = line.split(delimiter)
        if any(map(str.strip, cells)):
            yield number, cells


def _parse(text: str) -> Records:
    for delimiter in _DELIMITERS:
        head = [
            cells for _, cells in itertools.islice(_rows(text[:_HEAD_LENGTH], delimiter), _MAX_HEADER_ROW)
        ]
        for index, cells in enumerate(head):
            rest = itertools.islice(_rows(text, delimiter), index + 1, None)
            if epw.is_header(cells):
                return epw.parse_epw(cells, rest)
            if tmy3.is_header(cells):
                return tmy3.parse_tmy3(head[:index], cells, rest)
    raise InputError(
        "this is neither an EPW file, which starts with LOCATION, nor a TMY3 file, whose second line has "
        "the titles Date, Time, GHI, DNI and DHI"
    )


def _to_weather(records: Records, file: Path) -> Weather:
    station, timeline = records.station, arrange(records)
    utc_offset = _local_utc_offset(station)
    site = Site(station.latitude, station.longitude, str(dt.timezone(utc_offset)))
    hours_ahead = utc_offset.total_seconds() / 3600
    notes, repairs = [], []
    if (offset := records.irradiance_time_offset) is None:
        timeline = timeline.shifted(60 * (hours_ahead - station.utc_offset))
    else:
        # PVGIS writes its times in UTC, whatever time zone it names. Each record is centred on its instant.
        timeline = timeline.shifted(60 * (hours_ahead + offset) + timeline.step / 2)
        notes.append(f"the times are UTC with an offset of {offset:g} h, as PVGIS writes them")

    timeline = timeline._replace(irradiance=gaps.blank_unused_columns(timeline.irradiance))
    heights = closure.SunHeights(site, timeline)
    if shift := closure.find_clock_error(timeline.irradiance, heights, utc_offset):
        timeline = timeline.shifted(shift)
        heights = closure.SunHeights(site, timeline)
        way = "later" if shift > 0 else "earlier"
        repairs.append(f"the records are moved {abs(shift):g} min {way}, where they fit the sun's position")
    cos_zenith = heights.mean()
    closure.check_daylight(timeline.irradiance, cos_zenith)
    irradiance, filled = gaps.fill_gaps(timeline.irradiance, cos_zenith, timeline.step)
    repairs += filled
    if not irradiance.any() and cos_zenith.max() > 0.1:
        raise InputError("the irradiance is 0 in every record")
    if _holds_energies(timeline, irradiance[:, 0], cos_zenith):
        irradiance *= 60 / timeline.step
        repairs.append(f"the values are too low for W/m², and are read as Wh/m² in {timeline.step} min")

    for repair in repairs:
        warn(f"{file}: {repair}")
    name = file.stem if station.name.lower() in ("", "-", "unknown") else station.name
    ghi, dni, dhi = irradiance.T
    return Weather(site, name, timeline.start, timeline.step, dni, dhi, ghi, (*notes, *repairs))


def _local_utc_offset(station: Station) -> dt.timedelta:
    """Returns the station's offset, or one that suits its longitude if the file is in UTC far from there."""
    if abs(signed_degrees(station.longitude - 15 * station.utc_offset)) <= _MAX_ZONE_ERROR:
        return dt.timedelta(minutes=round(60 * station.utc_offset))
    if station.utc_offset == 0:
        return dt.timedelta(hours=round(signed_degrees(station.longitude) / 15))
    raise InputError(
        f"the header's time zone, UTC{station.utc_offset:+g}, does not suit its longitude, "
        f"{station.longitude:g}; both are negative to the west of Greenwich"
    )


def _holds_energies(timeline: Timeline, ghi: Floats, cos_zenith: Floats) -> bool:
    """Whether short records hold the energy of their own minutes, rather than a mean power.

    Both are written. Two weeks of powers always have a brighter moment than energies could show.
    """
    is_high = cos_zenith > 0.2
    if timeline.step == 60 or len(ghi) * timeline.step < 14 * MINUTES_PER_DAY or not is_high.any():
        return False
    clearness = np.percentile(ghi[is_high] / (_SOLAR_CONSTANT * cos_zenith[is_high]), 99)
    return bool(clearness * 60 / timeline.step < 1.1)
