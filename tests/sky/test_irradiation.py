"""Irradiation, against sums over the weather's own records."""

import numpy as np
import pandas as pd
import pvlib
import pyproj
import pytest
import reference
import terrain_reference as brute
import weather_files

import umbracast as uc

SOUTH = (0, -1, 0)
SITE = uc.Site(*weather_files.ZURICH[:2], "UTC+1")
TABLE = weather_files.made_up("2019-05-25", days=12)
PERIOD = "2019-05-25..2019-06-05"
pytestmark = pytest.mark.usefixtures("few_zone_samples")
PARTS = "beam", "diffuse", "reflected"
GHI, DHI = TABLE.ghi.sum() / 1000, TABLE.dhi.sum() / 1000


@pytest.fixture(scope="module")
def weather(tmp_path_factory):
    path = tmp_path_factory.mktemp("weather") / "zurich.epw"
    return uc.load_weather(weather_files.write(path, weather_files.epw_rows(TABLE)))


@pytest.fixture(scope="module")
def study_of(weather):
    def make(*items, **options):
        return uc.IrradiationStudy(
            uc.Scene(list(items)), weather, **{"period": PERIOD, "sky": "uniform"} | options
        )

    return make


def in_the_open(normals, albedo=0.2):
    """The beam, diffuse and reflected kWh/m² (3, N) on planes under an even sky."""
    normals = reference.unit(np.reshape(normals, (-1, 3)))
    times = pd.date_range(TABLE.index[0], periods=6 * len(TABLE), freq="10min", tz="UTC") - pd.Timedelta(
        "55min"
    )
    sun = pvlib.solarposition.ephemeris(times, SITE.latitude, SITE.longitude)
    suns = brute.directions(sun.azimuth, sun.apparent_elevation)
    beam = (TABLE.dni.to_numpy().repeat(6) * (suns[:, 2] > 0)) @ np.maximum(suns @ normals.T, 0) / 6000
    return np.array([beam, DHI * (1 + normals[:, 2]) / 2, albedo * GHI * (1 - normals[:, 2]) / 2])


def close_to(expected):
    return pytest.approx(expected, rel=0.01, abs=0.003 * GHI)


def slope(east, north):
    """A terrain with these gradients, and its normal."""
    rows, columns = np.indices((19, 21))
    return uc.Terrain(2 * east * columns - 2 * north * rows, (2, 0, 0, 0, -2, 38)), (-east, -north, 1)


@pytest.mark.parametrize("ground", [uc.plane(50), slope(0, 0)[0]])
def test_open_planes_at_any_tilt_with_the_grounds_reflection(study_of, ground):
    normals = np.r_[np.random.default_rng(0).normal(size=(30, 3)), [(0, 0, 1), (0, 0, -1), SOUTH]]
    result = study_of(ground, albedo=0.6).at_points(np.tile((9, 9, 2), (33, 1)), normals=normals)
    assert np.array([result.parts[name] for name in PARTS]) == close_to(in_the_open(normals, 0.6))
    assert result.values[30] == pytest.approx(GHI, rel=0.005)


@pytest.mark.parametrize("sky", ["perez", "uniform"])
def test_parts_and_months_add_up_before_and_after(study_of, sky):
    terrain = uc.Terrain(brute.rough_heights(np.random.default_rng(1), (12, 14)) / 3, (2, 0, 0, 0, -2, 24))
    house, tower = (uc.box((5, 5, 12), translation=(x, 12, 3)) for x in (8, 16))
    fence = uc.box((60, 0.2, 3), translation=(14, 0.5, 1))
    study = study_of(terrain, house, sky=sky, by_month=True, proposed=[tower, fence])
    points = study.at_points([(8, 9.4, 1.6), (12, 12, 4), (14, 22, 2.2)], normals=SOUTH)
    for result in study.on_grid(2), study.on_grid(3), study.on_faces(2), points:
        for total, parts in (result.values, result.parts), (result.after, result.parts_after):
            for names in PARTS, ("may", "june"):
                added = np.ma.filled(sum(parts[name] for name in names), np.nan)
                np.testing.assert_allclose(added, np.ma.filled(total, np.nan), rtol=1e-4, atol=1e-4)
            assert all(np.nanmin(np.ma.compressed(part)) >= 0 for part in parts.values())


def test_each_month_has_its_own_records(study_of):
    parts = study_of(uc.plane(9), by_month=True).at_points([(0, 0)]).parts
    expected = TABLE.ghi.groupby(TABLE.index.month).sum() / 1000
    assert [*parts["may"], *parts["june"]] == pytest.approx(list(expected), rel=0.005)


@pytest.mark.parametrize("gradients", [(0, 0.6), (0.3, -0.8), (-1.5, 0)])
def test_maps_and_zones_follow_the_slope(study_of, gradients):
    terrain, normal = slope(*gradients)
    study, zone = study_of(terrain, albedo=0), uc.Zone([(15, 15), (25, 15), (25, 15.2)])
    expected = in_the_open(normal, 0).sum()
    assert study.on_grid().values.compressed() == close_to(expected)
    assert study.on_grid(3, bounds=(6, 6, 30, 30)).values.compressed() == close_to(expected)
    assert study.in_zones(zone).values == close_to([expected])
    assert study.on_grid(target_height=5000).values.compressed() == close_to(GHI)


def test_an_open_slope_gets_the_reflection_of_an_open_plane(study_of):
    terrain, normal = slope(0, 0.8)
    study = study_of(terrain, albedo=1)
    expected = in_the_open(normal, 1)[2, 0]
    assert study.on_grid().parts["reflected"].compressed() == close_to(expected)


def test_a_roof_on_a_map_has_its_own_slope_up_to_its_edge(study_of):
    vertices = [(0, 0, 3), (10, 0, 3), (10, 8, 9), (0, 8, 9)]
    study = study_of(uc.plane(60), uc.Mesh(vertices, [(0, 1, 2), (0, 2, 3)]), albedo=0)
    values = study.on_grid(1, on="top", bounds=(0, 0, 10, 8)).values
    assert values.compressed() == close_to(in_the_open((0, -0.6, 0.8), 0).sum())


def test_a_closed_room_gets_nothing(weather):
    scene = uc.Scene([uc.plane(50), uc.box((6, 6, 4), translation=(0, 0, 2))])
    normals = [(0, 0, 1), (0, 0, -1), SOUTH, (1, 1, -1)]
    assert not uc.irradiation(scene, [(0, 0, 2)] * 4, weather, normals=normals, period=PERIOD, albedo=1).any()


def test_polar_night_has_no_energy(tmp_path):
    scene = uc.Scene([slope(0, 0)[0], uc.box(4, translation=(9, 9, 2))], site=uc.Site(80, 15, "UTC"))
    study = uc.IrradiationStudy(scene, period="2027-12-21", by_month=True)
    assert study.values_at([(20, 20)]) == 0
    for result in study.on_grid(2), study.on_faces(2):
        assert not result.values.any() and result.summary().startswith("Mean: 0.000 kWh/m²")
        result.save(tmp_path / "night.glb")
    study.on_grid(2).save(tmp_path / "night.png")


@pytest.mark.parametrize("faces", [[(0, 1, 2), (0, 2, 3)], [(2, 1, 0), (3, 2, 0)]])
def test_a_two_sided_face_has_the_value_of_its_brighter_side(study_of, faces):
    result = study_of(uc.Mesh([(0, 0, 0), (4, 0, 0), (4, 0, 3), (0, 0, 3)], faces)).on_faces(2)
    assert result.values == close_to(in_the_open(SOUTH).sum())
    assert np.allclose(result.samples.normals, SOUTH) and (result.offsets[:, 1] < 0).all()


def test_an_objects_total_is_in_kwh(study_of):
    result = study_of(uc.box((4, 5, 3), translation=(0, 0, 1.5), name="shed")).on_faces(2)
    expected = in_the_open([(0, 0, 1), (1, 0, 0), (-1, 0, 0), (0, 1, 0), SOUTH]) @ (20, 15, 15, 12, 12)
    table = result.by_object().data
    assert list(table["id"]) == ["shed"] and table["area"] == pytest.approx([74])
    assert table["irradiation_kWh"] == pytest.approx([expected.sum()], rel=0.01)
    assert [table[f"{name}_kWh"][0] for name in PARTS] == pytest.approx(expected, rel=0.01)


def test_the_weather_gives_the_site_unless_there_is_one(study_of):
    site = study_of(uc.plane(9)).site
    assert (site.latitude, site.longitude) == weather_files.ZURICH[:2]
    assert study_of(uc.plane(9), site=uc.Site(47, 8)).site.latitude == 47
    with pytest.raises(uc.InputError, match="km from the site"):
        study_of(uc.plane(9), site=uc.Site(-34, 151))
    with pytest.raises(uc.InputError, match=r"[Ss]ite"):
        uc.irradiation(uc.Scene([uc.plane(9)]), [(0, 0)])


@pytest.mark.parametrize("ground", [uc.plane(50), slope(0, 0)[0]])
def test_a_heading_turns_the_model(study_of, ground):
    study = study_of(ground, site=uc.Site(SITE.latitude, SITE.longitude, "UTC+1", heading=90))
    # The model's y axis points east, and so its x axis points south.
    found = study.values_at([(9, 9, 2)] * 3, [(0, 1, 0), (1, 0, 0), (-1, 0, 0)])
    assert found == close_to(in_the_open([(1, 0, 0), SOUTH, (0, 1, 0)]).sum(0))


@pytest.mark.parametrize("crs", ["EPSG:4326", "EPSG:3857", "EPSG:32634"])
def test_slopes_are_true_on_a_rotated_grid_in_any_crs(study_of, crs):
    local = f"+proj=aeqd +lat_0={SITE.latitude} +lon_0={SITE.longitude} +datum=WGS84"
    convert = pyproj.Transformer.from_crs(local, crs, always_xy=True).transform
    (x, y), cell = convert(0, 0), 5e-5 if crs == "EPSG:4326" else 5
    transform = (0.8 * cell, 0.6 * cell, x - 14 * cell, 0.6 * cell, -0.8 * cell, y + 2 * cell)
    centres = brute.to_xyz(transform, brute.cell_positions(np.zeros((20, 20))))
    east, north = convert(*centres[:, :2].T, direction="INVERSE")
    terrain = uc.Terrain((0.5 * east - 0.7 * north).reshape(20, 20), transform, crs=crs)
    study, expected = study_of(terrain, albedo=0), in_the_open((-0.5, 0.7, 1), 0).sum()
    zone = uc.Zone(np.column_stack(convert([-5, 5, 0], [0, 0, 5])))
    assert study.on_grid().values.compressed() == close_to(expected)
    assert np.ma.median(study.on_grid(7).values) == close_to(expected)
    assert study.in_zones(zone).values == close_to([expected])


def test_the_back_of_a_thick_panel_gets_the_light_that_the_ground_reflects():
    scene = uc.Scene([uc.plane(400), uc.box((0.5, 0.5, 0.1), translation=(0, 0, 10.05))])
    back = uc.IrradiationStudy(scene, weather_files.GREENSBORO, albedo=0.3).at_points(
        [(0, 0, 10)], normals=(0, 0, -1)
    )
    yearly = pvlib.iotools.read_tmy3(weather_files.GREENSBORO)[0].ghi.sum() / 1000
    assert back.values == pytest.approx(0.3 * yearly, rel=0.005)
    assert back.parts["reflected"] == pytest.approx(back.values)


def test_each_month_on_a_wall_is_what_pvlib_gives_for_that_month():
    study = uc.IrradiationStudy(uc.Scene([uc.plane(1)]), weather_files.GREENSBORO, albedo=0, by_month=True)
    wall = study.at_points([(0, 0, 1)], normals=SOUTH)
    hours, place = pvlib.iotools.read_tmy3(weather_files.GREENSBORO, coerce_year=2027)
    hours.index -= pd.Timedelta(minutes=30)
    sun = pvlib.solarposition.get_solarposition(hours.index, place["latitude"], place["longitude"])
    angles, extra = (
        (90, 180, sun.apparent_zenith, sun.azimuth),
        pvlib.irradiance.get_extra_radiation(hours.index),
    )
    light = pvlib.irradiance.get_total_irradiance(
        *angles, hours.dni, hours.ghi, hours.dhi, dni_extra=extra, albedo=0, model="perez"
    ).poa_global
    for month, name in (6, "june"), (12, "december"):
        assert wall.parts[name] == pytest.approx(light[hours.index.month == month].sum() / 1000, rel=0.012)
