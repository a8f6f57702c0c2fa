"""The sky view factor and the sky component, against analytic values."""

import csv

import numpy as np
import pytest
import rasterio
import reference
import terrain_reference as brute
from distributed import Client, LocalCluster
from PIL import Image
from sample_scenes import random_boxes

import umbracast as uc

SOUTH = (0, -1, 0)
pytestmark = pytest.mark.usefixtures("few_zone_samples")


def street(width, height):
    """A very long street that runs east and west through the origin."""
    blocks = [uc.box((9000, 10, height), translation=(0, y * (width / 2 + 5), height / 2)) for y in (-1, 1)]
    return uc.Scene([uc.plane(9000), *blocks])


def hillside(seed=0):
    """A rough terrain with trees and a house."""
    rng = np.random.default_rng(seed)
    heights, canopy = brute.rough_heights(rng, (21, 26), 0.02) / 4, 8.0 * (rng.random((21, 26)) < 0.03)
    terrain = uc.Terrain(heights, (2, 0, 500_000, 0, -2, 5_250_042), crs="EPSG:32632", canopy=canopy)
    return uc.Scene([terrain, uc.box((8, 8, 9), translation=(500_012, 5_250_020, 3), name="house")])


def study_of(kind, scene, **options):
    options |= {"proposed": uc.box((6, 6, 12), translation=(500_030, 5_250_020, 4)), "trees": uc.Trees()}
    if kind == "sun":
        return uc.SunStudy(scene, "2027-03-21", step=30, **options)
    if kind == "sky":
        return uc.SkyStudy(scene, **options)
    return uc.IrradiationStudy(scene, period="2027-03-21", **options)


def results_of(study):
    zone = uc.Zone([(500_018, 5_250_010), (500_030, 5_250_010), (500_030, 5_250_010.2)], "yard")
    points = [(500_020, 5_250_020, 3), (500_040, 5_250_030, 4)]
    return study.on_grid(2), study.on_faces(4), study.at_points(points, normals=SOUTH), study.in_zones(zone)


@pytest.mark.parametrize(("width", "height"), [(20, 5), (12, 12), (6, 24)])
def test_a_street_canyon(width, height):
    scene, y, z = (
        street(width, height),
        np.linspace(-0.45, 0.45, 7) * width,
        np.linspace(0.1, 0.9, 5) * height,
    )
    floor = sum(gap / np.hypot(gap, height) for gap in (width / 2 - y, width / 2 + y)) / 2
    assert uc.sky_view(scene, np.c_[0 * y, y]) == pytest.approx(floor, abs=0.003)
    wall = (1 - np.sin(np.arctan((height - z) / width))) / 2
    found = uc.sky_view(scene, np.c_[0 * z, 0 * z + width / 2, z], normals=SOUTH)
    assert found == pytest.approx(wall, abs=0.003)
    crossed_strings = np.hypot(1, height / width) - height / width
    zone = uc.Zone(np.multiply([(-1, -1), (1, -1), (1, 1), (-1, 1)], (0.1, width / 2)))
    assert uc.SkyStudy(scene).in_zones(zone).values == pytest.approx([crossed_strings], abs=0.003)


@pytest.mark.parametrize("angle", [0, 20, 45, 70])
def test_the_vertical_sky_component_opposite_a_terrace(angle):
    rise = 10 * np.tan(np.radians(angle))
    found = uc.sky_view(street(10, 1 + rise), [(0, 5, 1)], normals=SOUTH, sky="overcast")
    # The sky is a fan of planes through the wall's level line, and over each the integral is elementary.
    a = np.radians(angle)
    expected = (np.pi / 2 * (1 - np.sin(a)) + 4 / 3 * np.cos(a) ** 2) / (7 * np.pi / 3)
    assert found == pytest.approx([expected], abs=0.002)


@pytest.mark.parametrize("ground", [uc.plane(50), uc.Terrain(np.zeros((5, 5)), (9, 0, -20, 0, -9, 20))])
def test_open_planes_at_any_tilt(ground):
    normals = np.r_[np.random.default_rng(0).normal(size=(40, 3)), [(0, 0, 7), (0, 0, -1)]]
    found = uc.sky_view(uc.Scene([ground]), np.tile((0, 0, 2), (42, 1)), normals=normals)
    assert found == pytest.approx((1 + reference.unit(normals)[:, 2]) / 2, abs=0.002)
    assert uc.sky_view(uc.Scene([ground]), [(1, 1)], sky="overcast") == pytest.approx([1], abs=1e-4)
    assert uc.sky_view(uc.Scene([ground]), np.empty((0, 3))).shape == (0,)


def test_random_boxes_match_brute_force():
    rng = np.random.default_rng(1)
    scene = uc.Scene(random_boxes(rng))
    points, normals = rng.uniform((-4, -4, 0.1), (4, 4, 2), (8, 3)), reference.unit(rng.normal(size=(8, 3)))
    sky = brute.directions(np.arange(120)[:, None] * 3 + 1.5, np.degrees(np.arcsin(np.arange(0.5, 40) / 40)))
    is_open = np.isinf(reference.first_hit(reference.triangles_of(scene), points, sky[:, None])[0])
    expected = 2 * (is_open * np.maximum(sky @ normals.T, 0)).mean(0)
    assert uc.sky_view(scene, points, normals=normals) == pytest.approx(expected, abs=0.006)


@pytest.mark.parametrize(("transform", "height"), [((2, 0, 0, 0, -2, 0), 0), ((1, 1, 0, 1.5, -1.5, 0), 1.5)])
def test_a_rough_raster_matches_its_horizons(transform, height):
    heights = 2 * brute.rough_heights(np.random.default_rng(2), (19, 22))
    scene, positions = uc.Scene([uc.Terrain(heights, transform)]), brute.cell_positions(heights, height)[::3]
    steps = brute.rays_on(transform, brute.directions(np.arange(0.5, 360), 0))
    expected = np.mean([1 / (1 + brute.horizon(heights, positions, step).clip(0) ** 2) for step in steps], 0)
    on_map = uc.sky_view_map(scene, target_height=height).values.data.ravel()[::3]
    for found in on_map, uc.sky_view(scene, brute.to_xyz(transform, positions)):
        # The towers are one cell wide, so they can fall between two azimuths.
        assert abs(found - expected).max() < 0.008 and abs(found - expected).mean() < 0.0015


def test_the_faces_of_a_lone_box_and_a_proposal_beside_it():
    scene = uc.Scene([uc.box((4, 4, 4), translation=(0, 0, 2))])
    result = uc.SkyStudy(scene, proposed=uc.box((900, 1, 10), translation=(0, -12.5, 5))).on_faces(2)
    (_, y, z), normals = result.samples.points.T, result.samples.normals
    assert result.values == pytest.approx((1 + normals[:, 2]) / 2, abs=0.002)
    is_south = normals[:, 1] < -0.9
    expected = (1 - np.sin(np.arctan((10 - z) / (12 + y)))) / 2
    assert result.after[is_south] == pytest.approx(expected[is_south], abs=0.003)
    assert not result.loss[normals[:, 1] > 0.9].any()


@pytest.mark.parametrize(
    ("options", "message"),
    [({"sky": "perez"}, "sky: "), ({"day": "2027-01-01"}, "needs trees with `leafless=`")],
)
def test_bad_options(options, message):
    with pytest.raises(uc.InputError, match=message):
        uc.sky_view(street(9, 9), [(0, 0)], **options)


@pytest.mark.parametrize(("kind", "unit"), [("sky", "fraction"), ("irradiation", "kWh/m2")])
def test_every_output_format(kind, unit, tmp_path):
    grid, faces, points, zones = results_of(study_of(kind, hillside()))
    grid.save(tmp_path / "map.tif")
    with rasterio.open(tmp_path / "map.tif") as file:
        assert file.descriptions == tuple(grid.bands) and file.tags()["unit"] == unit
        assert file.transform[:6] == (2, 0, 500_000, 0, -2, 5_250_042)
        for saved, band in zip(file.read(masked=True), grid.bands.values(), strict=True):
            assert np.array_equal(saved.mask, band.mask) and np.ma.allclose(saved, band, atol=1e-3)
    grid.save(tmp_path / "map.png")
    with Image.open(tmp_path / "map.png") as picture:
        assert len(picture.getcolors(1 << 24)) > 20
    for result in grid, faces:
        assert "Mean after" in result.summary()
        for name in "mesh.glb", "mesh.ply":
            result.save(tmp_path / name)
            assert uc.load(tmp_path / name).triangle_count == len(result.mesh().faces)
        for band in result.bands:
            assert len(result.mesh(band).faces)
    column = f"mean_{zones.quantity.band_names[0]}_before"
    for result, name in (grid, "before"), (faces, "before"), (points, "before"), (zones, column):
        result.save(tmp_path / "table.csv")
        lines = (tmp_path / "table.csv").read_text("utf-8-sig").splitlines()
        rows = csv.DictReader(line for line in lines if not line.startswith("#"))
        assert [float(row[name]) for row in rows] == pytest.approx(np.ma.compressed(result.values), abs=1e-3)


def test_a_cluster_gives_identical_results():
    settings, scene = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}, hillside()
    with LocalCluster(n_workers=2, threads_per_worker=1, **settings) as cluster, Client(cluster) as client:
        for kind in "sun", "sky", "irradiation":
            here, there = (results_of(study_of(kind, scene, scheduler=each)) for each in (None, client))
            for first, second in zip(here, there, strict=True):
                for name, band in first.bands.items():
                    np.testing.assert_array_equal(band, second.bands[name])


@pytest.mark.parametrize(("crs", "east", "north"), [("EPSG:32632", 500_000, 5_700_000), (None, 0, 0)])
def test_a_height_that_is_given_for_an_elevation_is_refused(crs, east, north):
    scene = uc.Scene([uc.box((10, 10, 6), translation=(east, north, 297))], crs=crs)
    with pytest.raises(uc.InputError, match=r"292\.4 m under the scene"):
        uc.sky_view(scene, [(east, north - 5, 1.6)], normals=(0, -1, 0))


def test_a_threshold_in_percent_is_refused():
    with pytest.raises(uc.InputError, match="at_least"):
        uc.SkyStudy(uc.Scene([uc.plane(10)])).in_zones(uc.Zone([(0, 0), (1, 0), (1, 1)]), 27)
