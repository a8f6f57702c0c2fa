import csv
import datetime as dt
import json
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import rasterio
import reference
from PIL import Image
from pvlib.solarposition import get_solarposition
from pyproj import Geod, Transformer

import umbracast as uc

LONDON = uc.Site(51.5, -0.12, "Europe/London")
DAY = "2027-03-21"
OPEN = uc.Scene([uc.plane(10)])


def suns(site=LONDON, day=DAY):
    """pvlib's sun in the middle of each minute for which it is up."""
    ends = pd.date_range(day, periods=2, tz=site.timezone)
    minutes = pd.date_range(*ends, freq="1min", inclusive="left") + pd.Timedelta(seconds=30)
    path = get_solarposition(minutes, site.latitude, site.longitude).query("apparent_elevation > 0")
    a, e = np.radians([path.azimuth, path.apparent_elevation])
    return path, np.c_[np.sin(a) * np.cos(e), np.cos(a) * np.cos(e), np.sin(e)]


def block(size, x, y, **settings):
    return uc.box(size, translation=(x, y, size[2] / 2), **settings)


def rows(file):
    with open(file, encoding="utf-8-sig", newline="") as stream:  # noqa: PTH123
        return list(csv.DictReader(stream))


@pytest.mark.parametrize("seed", range(3))
def test_minutes_match_a_ray_tracer_whether_points_are_dense_or_scattered(seed):
    rng = np.random.default_rng(seed)
    scene = uc.Scene([block(rng.uniform(2, 14, 3), *rng.uniform(-25, 25, 2)) for _ in range(6)])
    scene.add(uc.sphere(3, translation=(0, 0, 9), instances=rng.uniform(-200, 200, (40, 3)) * (1, 1, 0)))
    scene.meshes[-1].faces = scene.meshes[-1].faces[:3]
    points = np.r_[rng.uniform((-30, -30, 0), (30, 30, 8), (40, 3)), rng.uniform(0, 0.5, (70, 3))]
    hits, _ = reference.first_hit(reference.triangles_of(scene), points[:, None], suns()[1])
    truth = np.isinf(hits).sum(1)
    study = uc.SunStudy(scene, DAY, site=LONDON)
    with pytest.warns(uc.UmbracastWarning) if (truth == 0).any() else np.errstate():
        found = uc.sun_hours(scene, points, DAY, site=LONDON), study.at_points(points).hours
    assert np.abs(60 * np.array(found) - truth).max() < 1.01 and np.ptp(truth) > 200


def test_scattered_points_among_many_triangles_get_the_same_minutes_one_sun_at_a_time():
    rng = np.random.default_rng(3)
    scene = uc.Scene(
        [uc.plane(400), uc.sphere(4, instances=rng.uniform((-150, -150, 4), (150, 150, 20), (300, 3)))]
    )
    points = rng.uniform((-150, -150, 0), (150, 150, 0), (300, 3))
    single = sum(uc.visible(scene, uc.DirectionalLight(-direction), points) for direction in suns()[1])
    assert np.abs(60 * uc.sun_hours(scene, points, DAY, site=LONDON) - single).max() < 1.01


def test_polar_day_and_night_and_the_days_on_which_clocks_change():
    def hours(site, day, **options):
        return uc.sun_hours(OPEN, [(0, 0, 0)], day, site=site, **options)[0]

    tromso = uc.Site(69.65, 18.96)
    assert (hours(tromso, "2027-06-21"), hours(tromso, "2027-12-21")) == (pytest.approx(24), 0)
    assert hours(uc.Site(90, 0, "Europe/London"), "2027-03-28") == pytest.approx(23)
    run = uc.SunStudy(OPEN, ("2027-06-20", "2027-06-22"), site=tromso).at_points([(0, 0, 0)])
    assert run.longest == pytest.approx([72]) and len(run.intervals[0]) == 1


@pytest.mark.parametrize("azimuth", [90, 180, 270])
def test_a_sun_at_a_right_angle_is_like_any_nearby(azimuth):
    scene = uc.Scene([uc.plane(40), block((4, 4, 6), 0, 0)])
    points = uc.grid(scene, 0.25).points() + np.array([0.01, 0.01, 0])
    lit = [
        uc.visible(scene, uc.DirectionalLight.from_angles(azimuth + turn, 45), points) for turn in (0, 1e-3)
    ]
    assert (lit[0] == lit[1]).all() and (~lit[0]).sum() * 0.25**2 == pytest.approx(16 + 24)


def test_windows_solar_time_and_a_minimum_elevation():
    def hours(site=LONDON, **options):
        return uc.sun_hours(OPEN, [(0, 0, 0)], DAY, site=site, **options)[0]

    assert hours(window="9:00-15:30") == hours(window=(9, dt.time(15, 30))) == pytest.approx(6.5)
    assert hours(min_elevation=10) == pytest.approx((suns()[0].apparent_elevation > 10).sum() / 60)
    # Far west in its zone, the sun crosses the meridian at 14:17 by the clocks.
    urumqi, wall = uc.Site(43.8, 87.6, "Asia/Shanghai"), uc.Scene([block((1, 900, 900), -0.5, 0)])
    for solar_time, noon in (True, 12), (False, 14 + 17 / 60):
        study = uc.SunStudy(wall, DAY, site=urumqi, solar_time=solar_time, window=(10, 16))
        (((start, end),),) = study.at_points([(0, 0, 1)]).intervals
        assert start.hour == 10 and end.hour + end.minute / 60 == pytest.approx(noon, abs=0.02)


def test_a_pole_breaks_the_day_into_two_runs():
    scene, (path, _) = uc.Scene([block((2, 0.001, 500), 0, -10)]), suns()
    found = uc.SunStudy(scene, DAY, site=LONDON).at_points([(0, 0, 1)])
    shaded = path.index[np.abs(path.azimuth - 180) < np.degrees(np.arctan(0.1))]
    half = pd.Timedelta(seconds=30)
    spans = [(path.index[0] - half, shaded[0] - half), (shaded[-1] + half, path.index[-1] + half)]
    assert found.intervals == [spans]
    assert found.longest[0] == pytest.approx(max(end - start for start, end in spans).total_seconds() / 3600)


def test_a_normal_leaves_only_the_sun_in_front():
    found = uc.sun_hours(OPEN, [(0, 0, 1)] * 2, DAY, site=LONDON, normals=[(1, 0, 0), (0, 1, 0)])
    assert 60 * found == pytest.approx((suns()[1][:, :2] > 0).sum(0))


def test_one_pole_casts_one_shadow_in_krovak_utm_and_local_axes():
    longitude, latitude, time = 14.42, 50.09, "2027-03-21 10:00"
    azimuth, elevation = uc.Site(latitude, longitude).sun_at(time)
    length = 20 / np.tan(np.radians(elevation))
    offsets = [(0, 0.95), (0, 1.05), (4, 0.95), (-4, 0.95)]
    positions = [
        Geod(ellps="WGS84").fwd(longitude, latitude, azimuth + 180 + a, length * b)[:2] for a, b in offsets
    ]
    for crs in "EPSG:5514", "EPSG:32633", f"+proj=aeqd +lat_0={latitude} +lon_0={longitude}":
        place = Transformer.from_crs("EPSG:4326", crs, always_xy=True).transform
        scene = uc.Scene([block((1, 1, 20), *place(longitude, latitude))], crs=crs)
        points = [(*place(*position), 0) for position in positions]
        assert uc.visible(scene, uc.Sun(scene.locate(), time), points).tolist() == [False, True, True, True]
        minutes = 60 * uc.sun_hours(scene, points, DAY, window="9:59:30-10:00:30")
        assert minutes.round().tolist() == [0, 1, 1, 1]


def test_a_model_that_is_turned_from_north():
    upright, turned = (uc.Scene([block((4, 4, 9), *position)]) for position in ((0, -6), (-6, 0)))
    askew = uc.Site(51.5, -0.12, heading=-90)
    hours = uc.sun_hours(upright, [(1, 0, 0)], DAY, site=LONDON)
    assert uc.sun_hours(turned, [(0, -1, 0)], DAY, site=askew) == pytest.approx(hours) and hours < 10


def test_a_tower_outside_the_area_casts_into_it_with_no_seam():
    study = uc.SunStudy(uc.Scene([uc.plane(120), block((10, 10, 60), 0, -40)]), DAY, site=LONDON)
    west, east, whole = (
        study.on_grid(1, bounds=(w, -10, e, 10)).hours for w, e in ((-9, 0), (0, 9), (-9, 9))
    )
    assert np.array_equal(np.hstack([west, east]), whole) and whole.max() < study.path.hours - 0.5


def test_terrain_casts_and_a_slope_shades_itself():
    heights = np.tile(np.arange(40.0)[:, None] * 10, 60)  # it rises to the south at 45°, past the winter sun
    scene = uc.Scene([uc.Terrain(heights, (10, 0, 700_000, 0, -10, 5_710_000), crs="EPSG:32630")])
    assert (
        uc.SunStudy(scene, "2027-12-21")
        .on_grid(20, bounds=(700_020, 5_709_620, 700_580, 5_709_980))
        .hours.max()
        == 0
    )
    ridge = np.zeros((40, 600))
    ridge[30] = 50
    scene = uc.Scene([uc.Terrain(ridge, (10, 0, -3000, 0, -10, 205))])
    _, directions = suns(day="2027-12-21")
    found = uc.sun_hours(scene, [(0, 100, 0)], "2027-12-21", site=LONDON)
    assert 60 * found == pytest.approx([(directions[:, 2] / -directions[:, 1] > 50 / 200).sum()], abs=1)


def test_each_facade_gets_the_sun_that_it_faces():
    found = uc.SunStudy(uc.Scene([uc.plane(30), block((6, 6, 9), 0, 0)]), DAY, site=LONDON).on_faces(1)
    samples, walls = found.samples, found.samples.points[:, 2] > 0.01
    assert 60 * found.hours[walls] == pytest.approx(
        (samples.normals[walls] @ suns()[1].T > 0).sum(1), abs=1.01
    )
    assert samples.areas[walls].sum() == pytest.approx(4 * 54 + 36)
    assert (np.vecdot(samples.normals, samples.points)[walls] > 0).all()
    assert samples.areas[~walls].sum() == pytest.approx(900 - 36, rel=0.01)


def test_a_proposal_and_the_share_of_a_zone():
    """At solar noon a long wall shades a strip of its height over the tangent of the sun's elevation."""
    scene, wall = uc.Scene([uc.plane(100)]), block((100, 2, 8), 0, -1)
    study = uc.SunStudy(scene, DAY, site=LONDON, proposed=wall, window="11:59-12:01", solar_time=True)
    strip = 8 / np.tan(np.radians(suns()[0].apparent_elevation.max()))
    zones = study.in_zones(uc.Zone([(-10, -2), (10, -2), (10, 20), (-10, 20)], "Garden"), at_least=2 / 60)
    assert (zones.area[0], zones.area_after[0]) == pytest.approx((440, 400), rel=0.01)
    assert (zones.share[0], zones.share_after[0]) == pytest.approx((1, 1 - strip / 20), abs=0.01)
    found = study.on_grid(0.1, bounds=(-5, -10, 5, 20))
    assert (found.loss > 0).sum() * 0.01 == pytest.approx(10 * strip, rel=0.01)
    assert found.after.mask.sum() == 2000 and not found.before.mask.any() and found.loss.min() == 0
    assert len(scene.meshes) == 1


def test_a_year_is_near_its_minutes_and_takes_no_more_memory_than_a_day():
    scene = uc.Scene([uc.plane(60), block((8, 8, 20), 0, -8)])
    points = uc.grid(scene, 0.2).points()
    hourly, fine = (uc.sun_hours(scene, points[::900], 2027, site=LONDON, step=step) for step in (None, 4))
    assert hourly == pytest.approx(fine, abs=0.004 * fine.max())

    def peak(period):
        tracemalloc.start()
        uc.sun_hours(scene, points, period, site=LONDON)
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    uc.sun_hours(scene, points, 2027, site=LONDON)  # This loads whatever a first call does.
    assert peak(2027) < peak(DAY) + 3e6  # a bit for each point and hour would be 50 MB


@pytest.fixture
def files(tmp_path):
    uc.save_scene(uc.Scene([uc.plane(60), block((8, 8, 6), 12, 12)]), tmp_path / "site.toml")
    uc.save_scene(uc.Scene([block((10, 6, 20), 0, -10)]), tmp_path / "tower.toml")
    ring = [(-5, 0), (5, 0), (5, 8), (-5, 8), (-5, 0)]
    garden = {
        "type": "Feature",
        "properties": {"Name": "=花园 $1$"},
        "geometry": {"type": "Polygon", "coordinates": [ring]},
    }
    (tmp_path / "zones.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": [garden]}))
    (tmp_path / "windows.csv").write_text("Name;X;Y;Z;Facing\nEast;0;0;1,5;90\nAny;0;0;1,5;\n")
    return "site.toml", "--latitude", 51.5, "--longitude", -0.12, "--date", DAY


def test_the_command_writes_each_file_with_its_assumptions(command, files, tmp_path):
    outputs = [word for suffix in ("tif", "png", "csv", "glb", "ply") for word in ("-o", f"out.{suffix}")]
    options = "--proposed tower.toml --zones zones.geojson --zone-table z.csv --at-least 9 --resolution 1"
    done = command("sun", *files, *options.split(), "--min-elevation", 7, *outputs)
    assert done.returncode == 0, done.stderr
    with rasterio.open(tmp_path / "out.tif") as raster:
        before, after, loss = raster.read(masked=True)
        assert (
            raster.descriptions == ("before", "after", "loss") and raster.tags()["minimum_elevation"] == "7°"
        )
    assert before.max() == pytest.approx((suns()[0].apparent_elevation > 7).sum() / 60)
    assert np.ma.allclose(before - after, loss, atol=1e-5) and (before.count(), after.count()) == (3536, 3476)
    (zone,) = rows(tmp_path / "z.csv")
    assert zone["name"] == "'=花园 $1$" and float(zone["share_after"]) < float(zone["share_before"]) == 1
    for text in (
        zone["assumptions"],
        rows(tmp_path / "out.csv")[0]["assumptions"],
        Image.open(tmp_path / "out.png").text["Description"],
        *((tmp_path / name).read_bytes().decode("latin-1") for name in ("out.glb", "out.ply")),
    ):
        assert all(word in text for word in (DAY, "Europe/London", "every 1 min"))
    assert uc.load(tmp_path / "out.glb").triangle_count and uc.load(tmp_path / "out.ply").triangle_count


def test_the_command_on_windows(command, files, tmp_path):
    done = command(
        "sun", *files, "--points", "windows.csv", "--window", "9-15", "--solar-time", "--intervals", "i.csv"
    )
    assert done.returncode == 0, done.stderr
    found = [(row["name"], row["hours"], row["intervals"]) for row in rows(tmp_path / "site-sun.csv")]
    assert found == [("East", "3.0", "09:00-12:00"), ("Any", "6.0", "09:00-15:00")]
    assert [row["end"][:16] for row in rows(tmp_path / "i.csv")] == [f"{DAY} 12:00", f"{DAY} 15:00"]


def test_a_days_movie_swings_the_shadow_from_west_to_east(command, files, tmp_path):
    import av

    uc.save_scene(uc.Scene([uc.plane(60), block((3, 3, 12), 0, 0)]), tmp_path / "site.toml")
    options = "--view 180,90 --orthographic --size 200x200 --duration 1 --fps 10 -o day.mp4"
    assert command("render", *files, *options.split()).returncode == 0
    with av.open(tmp_path / "day.mp4") as movie:
        frames = [frame.to_ndarray(format="gray")[50:150, 30:170] for frame in movie.decode(video=0)]
    shadows = [np.argwhere(frame < 0.75 * np.median(frame)).mean(0) - (50, 70) for frame in frames[2:9:3]]
    assert len(frames) == 10 and shadows[0][1] < -15 and shadows[2][1] > 15
    assert abs(shadows[1][1]) < 3 and shadows[1][0] < -10


def test_slips_of_place_and_size_are_refused():
    scene = uc.Scene([uc.plane(200, translation=(85_000, 447_000, 0))], crs="EPSG:28992")
    with pytest.raises(uc.InputError, match="far from the scene"):
        uc.sun_hours(scene, [(447_000, 85_000, 1)], DAY)
    with pytest.raises(uc.InputError, match="check its units"):
        uc.SunStudy(scene, DAY, proposed=block((9000, 9000, 30_000), 85_000, 447_000))
    assert uc.sun_hours(scene, [(85_000, 447_000)], DAY) == pytest.approx([12.2], abs=0.1)


@pytest.mark.parametrize(("window", "hours"), [("9:30-15:00", 5.5), ("12:00-12:20", 1 / 3)])
def test_long_steps_fill_a_window_exactly(window, hours):
    found = uc.sun_hours(OPEN, [(0, 0, 1)], 2027, site=LONDON, window=window)
    assert found == pytest.approx([365 * hours])


def test_a_point_on_a_slope_that_faces_away_gets_no_sun():
    slope = uc.Scene([uc.plane(10, rotation=(-45, 0, 0))])
    assert uc.sun_hours(slope, [(0, 1, -1)], "2027-12-21", site=LONDON) == [0]


def test_solar_time_at_the_south_pole():
    assert uc.sun_hours(OPEN, [(0, 0, 1)], "2027-12-21", site=uc.Site(-90, 0), solar_time=True) == [24]
