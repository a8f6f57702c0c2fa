"""A point's sky, its horizon profile and its picture, against analytic answers."""

import csv

import numpy as np
import pyproj
import pytest
from PIL import Image

import umbracast as uc
from umbracast.analysis.sky.point_sky_result import day_path

SITE = uc.Site(52, 4)


def wall(y):
    """A long wall, 10 m high, whose near face is `y` metres north of the origin."""
    return uc.box((4000, 2, 10), translation=(0, y + np.sign(y), 5))


def wall_horizon(azimuths, facing=0):
    return np.degrees(np.arctan(np.cos(np.radians(azimuths - facing)).clip(0)))


@pytest.fixture(scope="module")
def sky():
    """The wall is to the east, since the y axis points there."""
    return uc.point_sky(uc.Scene([wall(10)]), (0, 0, 0), site=uc.Site(52, 4, heading=90))


def test_a_canyon():
    sky = uc.point_sky(uc.Scene([wall(10), wall(-10)]), (0, 0))
    assert sky.sky_view == pytest.approx(np.sqrt(0.5), abs=0.001)
    expected = np.maximum(wall_horizon(sky.azimuths), wall_horizon(sky.azimuths, 180))
    np.testing.assert_allclose(sky.horizon, expected, atol=0.05)
    assert sky.site is None and sky.hidden_share == 0


def test_the_heading_turns_the_horizon(sky):
    np.testing.assert_allclose(sky.horizon, wall_horizon(sky.azimuths, 90), atol=0.05)


@pytest.mark.parametrize("tilt", [0, 30, 90, 120])
def test_a_surface_is_not_its_own_horizon(tilt):
    normal = 0, -np.sin(np.radians(tilt)), np.cos(np.radians(tilt))
    sky = uc.point_sky(uc.Scene([uc.plane(10)]), (0, 0, 2), normal=normal)
    assert sky.sky_view == pytest.approx((1 + normal[2]) / 2, abs=0.001)
    assert not sky.horizon.any() and sky.is_behind.any() == (tilt > 0)


def test_a_point_just_inside_its_wall():
    sky = uc.point_sky(uc.Scene([wall(10)]), (0, 10.02, 5), normal=(0, -1, 0))
    assert sky.sky_view == pytest.approx(0.5, abs=0.001) and not sky.horizon.any()
    assert sky.assumptions["surface"] == "tilted 90°, facing azimuth 180°"


def test_north_and_level_are_those_at_the_point():
    """The point is 100 km from the scene's centre, where the grid is turned by over 4° from true north."""
    x, y = 750_000, 6_650_000
    mesh = uc.box((400, 2, 100), translation=(x, y + 101, 50))
    scene = uc.Scene([mesh, uc.box(1, translation=(x - 200_000, y, 0))], crs="EPSG:32632")
    sky = uc.point_sky(scene, (x, y, 0))
    turn = pyproj.Proj("EPSG:32632").get_factors(sky.site.longitude, sky.site.latitude).meridian_convergence
    assert turn > 3.5
    near = np.r_[0:60, 310:360]
    np.testing.assert_allclose(sky.horizon[near], wall_horizon(sky.azimuths[near], turn), atol=0.1)


def test_a_sloping_terrain():
    terrain = uc.Terrain(np.tile(5.0 * np.arange(21), (21, 1)), [[10, 0, 0], [0, -10, 210]])
    sky = uc.point_sky(uc.Scene([terrain]), (103, 104))
    expected = np.degrees(np.arctan(0.5 * np.sin(np.radians(sky.azimuths)).clip(0)))
    np.testing.assert_allclose(sky.horizon, expected, atol=0.05)
    assert sky.sky_view == pytest.approx((1 + np.cos(np.arctan(0.5))) / 2, abs=0.001)


def test_the_horizon_is_the_top_of_an_overhang(tmp_path):
    sky = uc.point_sky(uc.Scene([uc.box((4, 4, 0.2), translation=(0, 0, 3))]), (0, 0, 0))
    assert (sky.horizon == 90).all() and sky.hidden_share == pytest.approx(1)
    with pytest.warns(uc.UmbracastWarning, match="overhang"):
        sky.save(tmp_path / "a.hor")


def test_a_crown_dims_the_sky_and_is_drawn_green(tmp_path):
    angles = np.radians(np.arange(721) / 2)
    ring = 10 * np.c_[np.cos(angles), np.sin(angles), 0 * angles]
    low = np.arange(720)
    faces = np.r_[np.c_[low, low + 1, low + 722], np.c_[low, low + 722, low + 721]]
    hedge = uc.Mesh(np.r_[ring, np.add(ring, (0, 0, 10 * np.tan(np.radians(30))))], faces, name="hedge")
    trees = uc.Trees("hedge", transmittance=0.2)
    sky = uc.point_sky(uc.Scene([uc.plane(30), hedge]), (0, 0, 0), trees=trees)
    assert sky.sky_view == pytest.approx(0.75 + 0.25 * 0.2, abs=0.001)
    np.testing.assert_allclose(sky.horizon, 30, atol=0.01)
    sky.save(tmp_path / "a.png")
    red, green, blue = np.moveaxis(np.asarray(Image.open(tmp_path / "a.png"), int)[..., :3], 2, 0)
    assert ((green > red + 30) & (green > blue + 30)).mean() > 0.2


def test_the_profiles_formats(sky, tmp_path):
    for suffix in "csv", "hor", "txt":
        sky.save(tmp_path / f"a.{suffix}")
    table = list(csv.DictReader((tmp_path / "a.csv").read_text("utf-8-sig").splitlines()))
    assert [row["azimuth"] for row in table] == [str(each) for each in range(360)]
    assert float(table[90]["elevation"]) == pytest.approx(45, abs=0.05)
    assert "true north" in table[0]["assumptions"]
    lines = (tmp_path / "a.hor").read_text("ascii").splitlines()
    assert (lines[0], lines[90], lines[-1]) == ("-180 0.0", "-90 45.0", "179 0.0")
    np.testing.assert_allclose(np.loadtxt(tmp_path / "a.txt"), sky.horizon, atol=0.051)
    with pytest.raises(uc.InputError, match=r"\.hor"):
        sky.save(tmp_path / "a.tif")


def test_the_picture_has_east_on_the_right(sky, tmp_path):
    sky.save(tmp_path / "a.png")
    with Image.open(tmp_path / "a.png") as image:
        assert "heading 90°" in image.info["Description"]
        pixels = np.asarray(image)[..., :3]
    columns = np.nonzero((pixels == (0xA3, 0xA7, 0xAE)).all(2))[1]
    assert len(columns) > 100_000 and np.percentile(columns, 2) > pixels.shape[1] / 2


def test_the_sun_is_highest_at_solar_noon():
    path = day_path(SITE, 6)
    assert path.azimuths[720] == pytest.approx(180, abs=0.05)
    assert path.elevations[720] == pytest.approx(90 - 52 + 23.44, abs=0.05)


def test_a_point_indoors_warns():
    with pytest.warns(uc.UmbracastWarning, match="no sky"):
        assert uc.point_sky(uc.Scene([uc.box(10)]), (0, 0, 0)).sky_view == 0


@pytest.mark.parametrize(
    "mistake", [{"point": [(0, 0), (1, 1)]}, {"point": (0, np.nan)}, {"normal": (0, 0, 0)}, {"site": (52, 4)}]
)
def test_mistakes_name_their_keyword(mistake):
    with pytest.raises(uc.InputError, match=next(iter(mistake))):
        uc.point_sky(uc.Scene([uc.plane(10)]), **{"point": (0, 0)} | mistake)
