"""`umbracast sky` and `umbracast irradiation`, against analytic values and pvlib."""

import csv
import shutil
from pathlib import Path

import numpy as np
import pvlib
import pytest
import rasterio
import trimesh
from typer.testing import CliRunner
from weather_files import GREENSBORO

import umbracast as uc
from umbracast.cli.main import app


def run(*words):
    result = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def rows(name):
    return list(csv.DictReader(Path(name).read_text("utf-8-sig").splitlines()))


def write_raster(name, heights):
    transform = rasterio.Affine(1, 0, 500_000, 0, -1, 5_700_000)
    with rasterio.open(
        name, "w", "GTiff", *heights.shape[::-1], 1, "EPSG:32632", transform, "float32"
    ) as file:
        file.write(heights[None])


@pytest.fixture(autouse=True)
def street(tmp_path, monkeypatch):
    """A street from west to east, 10 m wide between walls that are 10 m high."""
    monkeypatch.chdir(tmp_path)
    parts = {"land": ((900, 900, 1), (0, 0, -0.5)), "north": ((800, 8, 10), (0, 9, 5))}
    parts["south"] = (800, 8, 10), (0, -9, 5)
    model = trimesh.Scene()
    for name, (size, center) in parts.items():
        box = trimesh.creation.box(size).apply_translation(center)
        model.add_geometry(
            trimesh.Trimesh(box.vertices[:, [0, 2, 1]] * (1, 1, -1), box.faces), node_name=name
        )
    model.export("street.glb")


def test_sky_gives_the_canyons_view_factors():
    Path("points.csv").write_text("name,x,y,z,facing\nmiddle,0,0,,\nwindow,0,5,5,S\n")
    run("sky", "street.glb", "--points", "points.csv", "-o", "out.csv")
    expected = 5**-0.5, (1 - np.sin(np.arctan(0.5))) / 2
    assert [float(row["sky_view"]) for row in rows("out.csv")] == pytest.approx(expected, abs=0.003)


def test_a_heading_says_which_way_a_window_faces_without_a_location():
    Path("points.csv").write_text("x,y,z,facing\n0,5,5,W\n")
    run("sky", "street.glb", "--heading", 90, "--points", "points.csv", "-o", "out.csv")
    assert float(rows("out.csv")[0]["sky_view"]) == pytest.approx((1 - np.sin(np.arctan(0.5))) / 2, abs=0.003)


def test_a_dome_gives_the_horizon_of_the_street():
    said = run("sky", "street.glb", "--dome", "0,0", "--target-height", 5, "-o", "a.csv", "-o", "a.png")
    horizon = [float(row["elevation"]) for row in rows("a.csv")]
    assert [horizon[azimuth] for azimuth in (0, 90, 180)] == pytest.approx((45, 0, 45), abs=0.05)
    assert "Sky view factor: 0.70" in said and uc.load_image("a.png").size


def test_a_tilted_panel_gets_what_pvlib_gives_at_the_weather_files_place():
    Path("panels.csv").write_text("x,y,z,facing,tilt\n0,9,12,180,30\n0,9,12,,0\n")
    shutil.copy(GREENSBORO, "weather.csv")
    options = "--points", "panels.csv", "--sky", "uniform", "--albedo", 0, "--by-month", "-o", "out.csv"
    run("irradiation", "street.glb", "weather.csv", *options)
    hours, place = pvlib.iotools.read_tmy3(GREENSBORO, coerce_year=2027)
    middles = hours.index - np.timedelta64(30, "m")
    sun = pvlib.solarposition.get_solarposition(middles, place["latitude"], place["longitude"])
    for row, tilt in zip(rows("out.csv"), (30, 0), strict=True):
        angles = tilt, 180, sun.apparent_zenith.to_numpy(), sun.azimuth.to_numpy()
        light = pvlib.irradiance.get_total_irradiance(*angles, hours.dni, hours.ghi, hours.dhi, albedo=0)
        assert float(row["irradiation"]) == pytest.approx(light.poa_global.sum() / 1000, rel=0.01)
        assert float(row["june"]) == pytest.approx(
            light.poa_global[middles.month == 6].sum() / 1000, rel=0.01
        )


def test_the_object_table_adds_up_each_roof():
    options = "--on", "faces", "--resolution", 8, "--object-table", "roofs.csv", "--by", "type"
    run("irradiation", "street.glb", "--weather", GREENSBORO, *options)
    (roof,) = (row for row in rows("roofs.csv") if (row["id"], row["type"]) == ("north", "roof"))
    yearly = pvlib.iotools.read_tmy3(GREENSBORO)[0].ghi.sum() / 1000
    assert float(roof["irradiation_kWh"]) == pytest.approx(800 * 8 * yearly, rel=0.01)


def test_trees_pass_their_share_of_the_sky_in_each_season():
    write_raster("dem.tif", np.zeros((40, 40), "f4"))
    write_raster("chm.tif", np.full((40, 40), 10, "f4"))
    season = "--trunk", 0, "--leafless", "1 Nov..15 Apr", "--date", "2027-01-10", "--date", "2027-07-10"
    run("sky", "dem.tif", "--canopy", "chm.tif", *season, "-o", "sky.tif")
    for date, share in ("2027-01-10", 0.5), ("2027-07-10", 0.03):
        with rasterio.open(f"sky-{date}.tif") as file:
            np.testing.assert_allclose(file.read(1), np.full((40, 40), share), atol=1e-4)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("sky --object-table a.csv", "--object-table needs --on faces"),
        ("sky --on faces --by type", "--by has no effect"),
        ("sky --dome 0,0 --resolution 2", "--resolution has no effect with --dome"),
        ("sky --dome 0,0 --tilt 30", "--tilt has no effect without --facing"),
        ("sky --latitude 5 --longitude 5", "no effect without --dome"),
        ("sky --sky perez", "--sky: 'perez' is unknown"),
        ("sky --date 2027-01-01", "--date has no effect without --leafless"),
        ("sky --trees oak", "--trees: nothing is named 'oak'"),
        ("sky --transmittance 3", "--transmittance: "),
        ("sky --trunk 0.3", "no canopy"),
        ("irradiation", "--latitude and --longitude"),
        ("irradiation --weather gone.epw", "gone.epw: no such file"),
        ("irradiation --latitude 5 --longitude 5 --albedo 20", "--albedo: "),
        ("irradiation --latitude 5 --longitude 5 --points steep.csv", "a tilt needs the azimuth"),
    ],
)
def test_mistakes_are_named(words, message):
    Path("steep.csv").write_text("x,y,z,tilt\n0,9,12,30\n")
    command, *options = words.split()
    with pytest.raises(uc.InputError, match=message):
        run(command, "street.glb", *options)
