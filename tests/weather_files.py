"""Weather with known values, written as EPW and TMY3 files."""

import functools
from pathlib import Path

import numpy as np
import pandas as pd
import pvlib

GREENSBORO = Path(pvlib.__file__).parent / "data" / "723170TYA.CSV"
SAND_POINT = GREENSBORO.with_name("703165TY.csv")
#: A latitude, a longitude and a UTC offset.
ZURICH = (47.38, 8.57, 1)


@functools.cache
def _made_up(first, days, step, place, seed):
    latitude, longitude, offset = place
    starts = pd.date_range(first, periods=days * 1440 // step, freq=f"{step}min")
    middles = (starts + pd.Timedelta(minutes=step / 2 - 60 * offset)).tz_localize("UTC")
    elevation = pvlib.solarposition.ephemeris(middles, latitude, longitude).apparent_elevation.to_numpy()
    height = np.maximum(np.sin(np.radians(elevation)), 0)
    rng = np.random.default_rng(seed)
    dni = np.round(950 * height**0.4 * np.clip(rng.uniform(-0.5, 1.3, len(starts)), 0, 1))
    dhi = np.round(height * rng.uniform(90, 300, len(starts)))
    return pd.DataFrame({"ghi": np.round(dhi + dni * height), "dni": dni, "dhi": dhi}, starts)


def made_up(first="2019-06-01", days=20, step=60, place=ZURICH, seed=0):
    """Irradiance that fits the sun, indexed by the start of each record in local standard time."""
    return _made_up(first, days, step, place, seed).copy()


def epw_rows(table, place=ZURICH, name="Zürich", comment=""):
    step = (table.index[1] - table.index[0]).seconds // 60
    rows = [
        ["LOCATION", name, "-", "CHE", "made up", "066700", *map(str, place), "413.0"],
        ["DESIGN CONDITIONS", "0"],
        ["TYPICAL/EXTREME PERIODS", "0"],
        ["GROUND TEMPERATURES", "0"],
        ["HOLIDAYS/DAYLIGHT SAVINGS", "No", "0", "0", "0"],
        ["COMMENTS 1", '"A quote that never ends'],
        ["COMMENTS 2", comment],
        ["DATA PERIODS", "1", str(60 // step), "Data", "Sunday", " 1/ 1", "12/31"],
    ]
    for start, *values in table.itertuples():
        time = start.year, start.month, start.day, start.hour + 1, start.minute + step
        others = "?9?9", "10.5", "5.0", "70", "96500", "9999", "9999", "300"
        rows.append([*map(str, time), *others, *(f"{value:.1f}" for value in values), *["0"] * 19])
    return rows


def tmy3_rows(table, place=ZURICH, name="Zürich", date="%m/%d/%Y", time="{:02}:00"):
    latitude, longitude, offset = map(str, place)
    rows = [
        ["066700", f'"{name}"', "ZH", offset, latitude, longitude, "413"],
        ["Date (MM/DD/YYYY)", "Time (HH:MM)", "GHI (W/m^2)", "GHI source", "DNI (W/m^2)", "DHI (W/m^2)"],
    ]
    for start, ghi, dni, dhi in table.itertuples():
        rows.append([f"{start:{date}}", time.format(start.hour + 1), str(ghi), "1", str(dni), str(dhi)])
    return rows


def write(path, rows):
    path.write_text("".join(",".join(row) + "\n" for row in rows), "utf-8")
    return path
