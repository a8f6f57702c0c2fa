"""Weather files are read as people save them, and checked against the sun."""

import datetime as dt
import random
import re

import numpy as np
import pandas as pd
import pvlib
import pytest
from damage import check_damage
from weather_files import GREENSBORO, SAND_POINT, ZURICH, epw_rows, made_up, tmy3_rows, write

import umbracast as uc

FORMATS = pytest.mark.parametrize("rows_of", [epw_rows, tmy3_rows])


@pytest.fixture
def load(tmp_path):
    return lambda rows: uc.load_weather(write(tmp_path / "weather.txt", rows))


def assert_holds(weather, table):
    np.testing.assert_array_equal(np.column_stack([weather.ghi, weather.dni, weather.dhi]), table)
    assert list(pd.DatetimeIndex(weather.starts).strftime("%m%d %H%M")) == list(
        table.index.strftime("%m%d %H%M")
    )


@pytest.mark.parametrize("path", [GREENSBORO, SAND_POINT])
def test_tmy3_agrees_with_pvlib(path):
    table, station = pvlib.iotools.read_tmy3(path, coerce_year=2025)
    weather = uc.load_weather(path)
    assert_holds(weather, table[["ghi", "dni", "dhi"]].shift(-1, freq="h"))
    assert (weather.site.latitude, weather.site.longitude) == (station["latitude"], station["longitude"])
    assert weather.utc_offset == dt.timedelta(hours=station["TZ"])
    assert weather.notes == ()


def test_epw_agrees_with_pvlib(tmp_path):
    place = (28.58, 77.2, 5.5)
    rows = epw_rows(made_up(place=place), place, "Delhi")
    rows[5][1] = "A plain comment"
    path = write(tmp_path / "delhi.epw", rows)
    weather = uc.load_weather(path)
    assert_holds(weather, pvlib.iotools.read_epw(path)[0][["ghi", "dni", "dhi"]])
    assert weather.utc_offset == dt.timedelta(hours=5.5)


@FORMATS
@pytest.mark.parametrize("seed", range(20))
def test_files_as_people_save_them(rows_of, seed, tmp_path):
    # With 12 days or fewer, only their order shows whether days or months come first.
    rng, table = random.Random(seed), made_up(days=3 + seed)
    options = {}
    if rows_of is tmy3_rows:
        dates = "%m/%d/%Y", "%d/%m/%Y", "%Y-%m-%d", "%m/%d/%y", "%d %B %Y", "%d-%b-%y", "%Y-%m-%d 00:00:00"
        options = {"date": rng.choice(dates), "time": rng.choice(["{:02}:00", "{}:00:00", "{}"])}
    rows, delimiter = rows_of(table, **options), rng.choice(",;\t")
    if delimiter != "," and rng.random() < 0.7:
        rows = [[re.sub(r"(?<=\d)\.(?=\d)", ",", cell) for cell in row] for row in rows]
    if rng.random() < 0.5:
        rows = [row + [""] * (40 - len(row)) for row in rows]
    for _ in range(rng.randrange(4)):
        rows.insert(rng.choice([0, 1, 30, len(rows)]), rng.choice([[], [""] * 9]))
    text = rng.choice(["\n", "\r\n", "\r"]).join(map(delimiter.join, rows))
    path = tmp_path / "saved.csv"
    path.write_bytes(text.encode(rng.choice(["utf-8", "utf-8-sig", "latin-1", "utf-16"])))
    weather = uc.load_weather(path)
    assert_holds(weather, table)
    assert (weather.name, weather.site.latitude, weather.site.longitude) == ("Zürich", *ZURICH[:2])


@pytest.mark.parametrize("is_next_day", [False, True])
def test_midnight_written_as_zero(load, is_next_day):
    table = made_up("2020-02-25", 4)
    rows = tmy3_rows(table)
    for row, start in zip(rows[2:], table.index, strict=True):
        if row[1] == "24:00":
            row[:2] = f"{start + pd.Timedelta(hours=int(is_next_day)):%m/%d/%Y}", "00:00"
    assert_holds(load(rows), table)


@FORMATS
@pytest.mark.parametrize(("first", "days"), [("2020-02-20", 15), ("2018-12-25", 14), ("2019-12-30", 65)])
def test_leap_days_and_new_year(load, rows_of, first, days):
    table = made_up(first, days)
    assert_holds(load(rows_of(table)), table)


@pytest.mark.parametrize(
    "minutes", [("15", "30", "45", "60"), ("15", "30", "45", "0"), ("0", "15", "30", "45")]
)
def test_records_shorter_than_an_hour(load, minutes):
    table = made_up(days=3, step=15)
    rows = epw_rows(table)
    for index, row in enumerate(rows[8:]):
        row[4] = minutes[index % 4]
    assert_holds(load(rows), table)


def test_short_records_in_watt_hours(load):
    table = made_up(step=30)
    assert_holds(load(epw_rows(table)), table)
    with pytest.warns(uc.UmbracastWarning, match="Wh/m² in 30 min"):
        assert_holds(load(epw_rows(table / 2)), table)


def test_pvgis_times_are_utc_with_an_offset(load):
    # The record of hour 13 is for 12:15 UTC, so it is centred on 13:15 at the site.
    table = made_up("2019-06-01 00:45")
    rows = epw_rows(table.shift(-45, freq="min"), comment="Irradiance Time Offset (h):-0.75")
    weather = load(rows)
    assert_holds(weather, table)
    assert "PVGIS" in weather.notes[0]


@pytest.mark.parametrize("minutes", [-60, -30, 30, 60])
def test_a_wrong_clock_is_corrected(load, minutes):
    table = made_up(str(pd.Timestamp("2019-06-01") + pd.Timedelta(minutes=minutes)))
    with pytest.warns(uc.UmbracastWarning, match=f"moved {abs(minutes)} min"):
        assert_holds(load(epw_rows(table.shift(-minutes, freq="min"))), table)


def test_a_whole_year_in_utc_is_turned_to_local_days(load):
    place = (-33.9, 151.2, 10)
    table = made_up("2019-01-01", 365, place=place)
    assert_holds(load(epw_rows(table.shift(-10, freq="h"), (*place[:2], 0))), table)


@FORMATS
@pytest.mark.parametrize("code", [9999, -9900, np.nan])
def test_a_few_missing_values_are_filled(load, rows_of, code):
    table = made_up()
    broken = table.copy()
    broken.iloc[[1, 60]] = code
    broken.iloc[84, 1] = code
    with pytest.warns(uc.UmbracastWarning, match="in 1 record"):
        weather = load(rows_of(broken))
    assert weather.ghi[1] == 0
    assert weather.ghi[60] == table.ghi.iloc[[36, 84]].mean()
    assert weather.dni[84] == pytest.approx(table.dni.iloc[84], abs=5)
    assert len(weather.notes) == 2


@pytest.mark.parametrize("name", ["ghi", "dni", "dhi"])
@pytest.mark.parametrize("code", [0, 9999])
def test_one_absent_column_is_derived(load, name, code):
    table = made_up()
    with pytest.warns(uc.UmbracastWarning, match=f"{name.upper()} is derived"):
        weather = load(epw_rows(table.assign(**{name: code})))
    assert getattr(weather, name).sum() == pytest.approx(table[name].sum(), rel=0.02)


def test_tmy3_columns_are_found_by_title(load):
    table = made_up()
    station, *rows = tmy3_rows(table)
    assert_holds(load([station, *(row[::-1] for row in rows)]), table)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda table: epw_rows(table[["ghi", "dhi", "dni"]]), "DNI and DHI seem to be swapped"),
        (lambda table: epw_rows(table.assign(dni=9999, dhi=9999)), "DNI and DHI are missing"),
        (lambda table: epw_rows(table.drop(table.index[100:200])), "are missing in"),
        (lambda table: epw_rows(table * 0), "0 in every record"),
        (lambda table: epw_rows(table, (-47.38, 8.57, 1)), "check the header's latitude"),
        (lambda table: epw_rows(table, (47.38, 53.57, 1)), "3.0 h out of step"),
        (lambda table: epw_rows(table, (47.38, 80, -5)), "does not suit its longitude"),
        (lambda table: epw_rows(table, (147, 8, 1)), "latitude: expected a number from -90"),
        (lambda table: epw_rows(pd.concat([table, table])), "lines 9 and 489 are for the same time"),
        (lambda table: epw_rows(table)[:8], "no records"),
        (lambda table: [*epw_rows(table), ["2019", "6"]], "line 489 has 2 of the 16 fields"),
        (lambda table: tmy3_rows(table)[1:], "must give the station"),
        (lambda table: tmy3_rows(table.assign(dni="cloudy")), "line 3: the DNI is 'cloudy'"),
        (lambda table: tmy3_rows(table.iloc[::3]), "an hour apart"),
        (lambda table: [["x", "y"], ["1", "2"]], "neither an EPW file"),
    ],
)
def test_refusals_name_the_file_and_the_cause(load, make, message):
    with pytest.raises(uc.InputError, match=f"weather.txt: .*{message}"):
        load(make(made_up()))


def test_an_oversize_file_is_not_read(tmp_path):
    with (path := tmp_path / "huge.epw").open("wb") as file:
        file.truncate(200_000_000)
    with pytest.raises(uc.InputError, match="past the limit of 150 MB"):
        uc.load_weather(path)


@FORMATS
def test_a_damaged_file_is_read_or_refused_by_name(rows_of, tmp_path, capfd):
    check_damage(uc.load_weather, write(tmp_path / "damaged.epw", rows_of(made_up(days=2))), capfd)


@pytest.mark.parametrize("change", [{"step": 7}, {"dhi": [1]}, {"ghi": [-1, 0]}, {"dni": [np.nan, 0]}])
def test_weather_from_arrays_is_validated(change):
    good = {"start": "2027-06-01 12:00", "step": 60, "dni": [1, 2], "dhi": [1, 2], "ghi": [2, 3]}
    assert uc.Weather(uc.Site(47, 8), "own", **good).utc_offset == dt.timedelta(hours=1)
    with pytest.raises(uc.InputError, match=f"^{next(iter(change))}: "):
        uc.Weather(uc.Site(47, 8), "own", **good | change)
