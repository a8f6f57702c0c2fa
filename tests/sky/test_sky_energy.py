"""The sky's energy and the chance of sunshine, against pvlib and analytic values."""

import dataclasses
import datetime as dt

import numpy as np
import pandas as pd
import pvlib
import pytest
from weather_files import GREENSBORO, SAND_POINT, made_up

import umbracast as uc
from umbracast.analysis.sky.local_weather import describe_weather
from umbracast.analysis.sky.sky_energy import SkyEnergy
from umbracast.analysis.sky.sunshine import sunshine_probability
from umbracast.core.vecmath import direction_from_angles
from umbracast.geo.sun_track import track_sun

UP = np.array([0, 0, 1.0])


@pytest.fixture(scope="module")
def weather():
    return uc.load_weather(GREENSBORO)


def received(light, normal, is_open=True):
    """The kWh/m² in each band on a surface, from the directions that are open."""
    total = (is_open * np.maximum(light.directions @ normal, 0)) @ light.weights
    if light.mirrored_weights is not None:
        total += (is_open * np.maximum(light.directions * (1, 1, -1) @ normal, 0)) @ light.mirrored_weights
    return total


def weather_from(table, step=60):
    site = uc.Site(47.38, 8.57, "UTC+1")
    return uc.Weather(site, "made up", table.index[0], step, table.dni, table.dhi, table.ghi)


def middles(weather):
    return weather.starts.astype(float) + 30 * weather.step - weather.utc_offset.total_seconds()


@pytest.mark.parametrize("place", [(0, 0), (52, 359), (-34, 151), (78, -160), (-90, 0)])
def test_the_quick_sun_agrees_with_the_spa(place):
    site, timestamps = uc.Site(*place), np.random.default_rng(0).uniform(0, 2e9, 1000)
    quick, exact = track_sun(site, timestamps), site.solar_position(timestamps)
    error = direction_from_angles(*quick[:2]) - direction_from_angles(*exact[:2])
    assert np.degrees(np.linalg.norm(error[exact.elevation > 0], axis=1)).max() < 0.02


@pytest.mark.parametrize("path", [GREENSBORO, SAND_POINT])
@pytest.mark.parametrize(("sky", "model"), [("perez", "perez"), ("uniform", "isotropic")])
def test_open_surfaces_agree_with_pvlib(path, sky, model):
    weather = uc.load_weather(path)
    times = pd.to_datetime(middles(weather), unit="s", utc=True)
    sun = pvlib.solarposition.get_solarposition(times, weather.site.latitude, weather.site.longitude)
    inputs = sun.apparent_zenith, sun.azimuth, weather.dni, weather.ghi, weather.dhi
    extra = pvlib.irradiance.get_extra_radiation(times)
    energy = SkyEnergy(weather.site, weather, sky=sky)
    lights = [energy.weighted_directions(shares_azimuths=shares) for shares in (False, True)]
    for tilt, azimuth in np.random.default_rng(1).uniform(0, (150, 360), (12, 2)):
        theirs = pvlib.irradiance.get_total_irradiance(tilt, azimuth, *inputs, extra, albedo=0.2, model=model)
        parts = theirs.sum()[["poa_global", "poa_direct", "poa_sky_diffuse", "poa_ground_diffuse"]] / 1000
        for light in lights:
            ours = received(light, direction_from_angles(azimuth, 90 - tilt))
            np.testing.assert_allclose(ours, parts, atol=0.01 * parts.iloc[0])


@pytest.mark.parametrize("shares_azimuths", [False, True])
def test_level_ground_gets_exactly_the_diffuse_light(weather, shares_azimuths):
    energy = SkyEnergy(weather.site, weather, by_month=True)
    light = energy.weighted_directions(shares_azimuths=shares_azimuths)
    total, _, diffuse, reflected, *months = received(light, UP)
    assert diffuse == pytest.approx(weather.dhi.sum() / 1000, rel=1e-9)
    assert (total, sum(months), reflected) == pytest.approx((energy.open_ground, total, 0))
    assert total == pytest.approx(weather.ghi.sum() / 1000, rel=0.003)
    assert received(light, -UP)[0] == pytest.approx(0.2 * weather.ghi.sum() / 1000)
    assert light.weights.min() >= 0
    whole_year = SkyEnergy(weather.site, weather).weighted_directions(shares_azimuths=shares_azimuths)
    assert len(whole_year.directions) <= 3600
    if shares_azimuths:
        assert len(np.unique(np.arctan2(*light.directions.T[:2]).round(9))) == 360


@pytest.mark.parametrize("shares_azimuths", [False, True])
def test_binned_suns_cast_the_same_shade_in_a_street(weather, shares_azimuths):
    light = SkyEnergy(weather.site, weather).weighted_directions(shares_azimuths=shares_azimuths)
    sun = track_sun(weather.site, middles(weather)[:, None] + np.arange(-1740, 1800, 120))
    suns = direction_from_angles(sun.azimuth, sun.elevation)
    beam = weather.dni[:, None] * sun.cos_zenith / 30_000
    for azimuth, slope in np.random.default_rng(2).uniform((0, 0.3), (180, 3), (10, 2)):
        across = direction_from_angles(azimuth, 0) * slope
        ours = received(light, UP, light.directions[:, 2] > np.abs(light.directions @ across))[1]
        exact = beam[suns[..., 2] > np.abs(suns @ across)].sum()
        assert ours == pytest.approx(exact, abs=0.005 * beam.sum())


def test_periods_add_up_across_new_year_and_a_leap_day(weather):
    def total(period):
        return SkyEnergy(weather.site, weather, period).open_ground

    winter = SkyEnergy(weather.site, weather, "2027-12..2028-02", by_month=True)
    assert winter.band_names[4:] == ["december", "january", "february"]
    assert winter.period == "2027-12-01 to 2028-02-29"
    expected = total("2030-12"), total("2030-01"), total("2030-02") + total("2030-02-28")
    np.testing.assert_allclose(received(winter.weighted_directions(), UP)[4:], expected, rtol=0.01)


def test_a_day_keeps_its_exact_suns_and_its_energy(weather):
    light = SkyEnergy(weather.site, weather, "2027-03-21", albedo=0).weighted_directions()
    is_sun = light.weights[:, 1] > 0
    assert light.mirrored_weights is None
    assert is_sun.sum() > 600
    day = weather.dates == np.datetime64("2025-03-21")
    assert light.weights[:, 1].sum() == pytest.approx(weather.dni[day].sum() / 1000)


def test_step_weights_scale_their_own_dates(weather):
    energy = SkyEnergy(weather.site, weather, "2027", by_month=True)
    is_june = energy.dates.astype("M8[M]") == np.datetime64("2027-06")
    june = received(energy.weighted_directions(), UP)[energy.band_names.index("june")]
    assert received(energy.weighted_directions(0.5 * is_june), UP)[0] == pytest.approx(june / 2)
    assert not len(energy.weighted_directions(np.zeros(len(is_june))).directions)


def test_another_site_keeps_solar_time_and_its_heading(weather):
    site = uc.Site(weather.site.latitude, weather.site.longitude + 5, heading=90)
    moved = SkyEnergy(site, weather)
    east = received(SkyEnergy(weather.site, weather).weighted_directions(), np.array([1, 0, 0]))
    np.testing.assert_allclose(received(moved.weighted_directions(), np.array([0, 1, 0])), east, rtol=0.005)
    assert "449 km from the site" in moved.assumptions()["weather"]
    assert "km" not in describe_weather(weather, weather.site)


def test_a_part_of_a_year_covers_only_its_days():
    table = made_up(step=15)
    part = weather_from(table, 15)
    energy = SkyEnergy(part.site, part, "2027-06-01..2027-06-20")
    assert energy.open_ground == pytest.approx(table.ghi.sum() / 4000, rel=0.003)
    for period in None, "2027-06":
        with pytest.raises(uc.InputError, match="from 1 June to 20 June, and does not cover"):
            SkyEnergy(part.site, part, period)
    with pytest.raises(uc.InputError, match="does not cover 2027-08-01"):
        sunshine_probability(part, part.site, [dt.datetime(2027, 8, 1, 12, tzinfo=dt.UTC).timestamp()])


@pytest.mark.parametrize("place", [(36.1, -79.95, 0), (-16.52, -68.13, 3600), (60.2, 24.9, 20)])
def test_a_clear_sky_agrees_with_pvlib(place):
    latitude, longitude, altitude = place
    times = pd.date_range("2027-03-01 00:05", "2027-04-01", freq="10min", tz="UTC")
    theirs = pvlib.location.Location(latitude, longitude, altitude=altitude).get_clearsky(times).sum() / 6000
    energy = SkyEnergy(uc.Site(latitude, longitude), None, "2027-03", altitude=altitude)
    light = energy.weighted_directions()
    ours = energy.open_ground, light.weights[:, 1].sum(), received(light, UP)[2]
    np.testing.assert_allclose(ours, theirs[["ghi", "dni", "dhi"]], rtol=0.01)


def test_a_polar_night_has_no_light():
    site, zeros = uc.Site(80, 15, "UTC+1"), np.zeros(744)
    for weather in None, uc.Weather(site, "night", "2027-12-01 00:00", 60, zeros, zeros, zeros):
        energy = SkyEnergy(site, weather, "2027-12", by_month=True)
        assert (energy.open_ground, energy.weighted_directions().weights.shape) == (0, (0, 5))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sky": "peres"}, "sky: .*did you mean 'perez'"),
        ({"albedo": 20}, "albedo: "),
        ({"period": "2000..2030"}, "period: .*ten years"),
        ({"site": uc.Site(51, 0)}, "weather: .*within 500 km"),
    ],
)
def test_bad_arguments_are_named(weather, options, message):
    with pytest.raises(uc.InputError, match=message):
        SkyEnergy(**{"site": weather.site, "weather": weather} | options)


def test_sunshine_adds_up_to_that_of_short_records():
    table = made_up("2025-01-01", 365, step=10)
    weather = weather_from(table, 10)
    chances = sunshine_probability(weather, weather.site, middles(weather))
    is_high = weather.site.solar_position(middles(weather)).elevation > 3
    assert chances.sum() == pytest.approx((table.dni[is_high] >= 120).sum(), rel=0.005)
    assert not chances[table.ghi == 0].any()


def test_sunshine_follows_the_season_and_the_time_of_day(weather):
    times = pd.DatetimeIndex(weather.starts)
    sunny_mornings = dataclasses.replace(weather, dni=900 * ((times.hour < 12) & (times.month < 7)))
    asked = pd.DatetimeIndex(["2028-02-29 10:00", "2028-02-29 15:00", "2028-10-01 10:00", "2028-07-01 10:00"])
    timestamps = [time.timestamp() for time in asked.tz_localize("Etc/GMT+5")]
    chances = sunshine_probability(sunny_mornings, weather.site, timestamps)
    np.testing.assert_allclose(chances, [1, 0, 0, 0.5], atol=0.05)
