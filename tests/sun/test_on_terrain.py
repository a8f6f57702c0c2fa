"""Studies on terrains, which are marched as rasters."""

import datetime as dt

import numpy as np
import pyproj
import pytest
import reference
import terrain_reference as brute
import weather_files

import umbracast as uc
from umbracast.geo import terrain_mesh

SITE, DAY = uc.Site(47.38, 8.57, "UTC+1"), "2027-02-20"
NORTH_UP = (2, 0, 0, 0, -2, 80)
TRANSFORMS = {
    "north-up": NORTH_UP,
    "south-up": (2, 0, -30, 0, 2, 5),
    "oblong": (1, 0, 0, 0, -3.5, 0),
    "rotated": (1.6, 1.2, 7, 1.2, -1.6, -9),
}
#: Metres on the central meridian of UTM zone 32, where grid north is true north.
EAST, NORTH = 500_000, 5_250_000


def study_of(*items, **options):
    return uc.SunStudy(uc.Scene(list(items)), DAY, **{"site": SITE, "step": 20} | options)


def flat(shape=(40, 45), z=0, **options):
    return uc.Terrain(np.full(shape, z), NORTH_UP, **options)


def assert_hours(found, study, heights, positions, transform=NORTH_UP, meshes=()):
    suns = study.path.directions
    surely, possibly = brute.lit(heights, positions, brute.rays_on(transform, suns))
    is_clear = True
    if meshes:
        triangles, starts = reference.triangles_of(uc.Scene(meshes)), brute.to_xyz(transform, positions)
        is_clear = np.isinf(reference.first_hit(triangles, starts, suns[:, None])[0])
    steps = np.ravel(found) / study.path.step_hours
    is_right = (steps > (surely & is_clear).sum(0) - 1e-6) & (steps < (possibly & is_clear).sum(0) + 1e-6)
    assert is_right.mean() >= (0.995 if meshes else 1) and np.ptp(steps) > 3


@pytest.mark.parametrize("height", [0, 1.7])
@pytest.mark.parametrize("name", TRANSFORMS)
def test_a_map_keeps_the_grid_and_matches_brute_force_and_points(name, height):
    heights, transform = (
        brute.rough_heights(np.random.default_rng(len(name)), (23, 35), 0.03),
        TRANSFORMS[name],
    )
    study, has_height = study_of(uc.Terrain(heights, transform)), np.isfinite(heights)
    result = study.on_grid(target_height=height)
    assert np.array_equal(result.hours.mask, ~has_height)
    assert np.array_equal(np.ravel(result.grid.transform), transform)
    positions = brute.cell_positions(heights, height)[has_height.ravel()]
    assert_hours(result.hours.compressed(), study, heights, positions, transform)
    at_points = study.values_at(brute.to_xyz(transform, positions[::3]))
    assert np.isclose(at_points, result.hours.compressed()[::3]).mean() > 0.99


def test_few_points_and_many_get_the_same_hours():
    """For many rays, a small terrain is triangulated."""
    rng = np.random.default_rng(0)
    study = study_of(uc.Terrain(brute.rough_heights(rng, (20, 20)), NORTH_UP))
    points = rng.uniform((1, 41), (39, 79), (3000, 2))
    assert np.isclose(study.values_at(points)[:300], study.values_at(points[:300])).mean() > 0.97


def test_a_window_is_shaded_from_outside_it():
    heights = brute.rough_heights(np.random.default_rng(1), (40, 45))
    heights[-1] += 25
    study = study_of(uc.Terrain(heights, NORTH_UP))
    result = study.on_grid(bounds=(10.2, 20.2, 49.8, 65.8))
    assert result.hours.shape == (23, 20)
    positions = brute.cell_positions(heights).reshape(40, 45, 3)[7:30, 5:25].reshape(-1, 3)
    assert_hours(result.hours, study, heights, positions)


def test_cover_casts_shadows_and_has_roofs():
    rng, cover = np.random.default_rng(2), np.zeros((25, 30), np.float32)
    cover[8:14, 5:12], cover[20:, 20:] = 9, 14
    heights = brute.rough_heights(rng, cover.shape) / 4
    study, surface = study_of(uc.Terrain(heights, NORTH_UP, cover=cover)), heights + cover
    ground, positions = study.on_grid().hours, brute.cell_positions(surface)
    assert np.array_equal(ground.mask, cover > 0)
    assert_hours(ground.compressed(), study, surface, positions[cover.ravel() == 0])
    assert_hours(study.on_grid(on="top").hours, study, surface, positions)


def test_meshes_and_the_terrain_both_cast_shadows():
    heights = brute.rough_heights(np.random.default_rng(3), (30, 33)) / 2
    meshes = [
        uc.box((10.6, 8.6, 40), translation=(30, 40, 5)),
        uc.box((7, 5, 1), translation=(14.3, 60.2, 30)),
    ]
    study = study_of(uc.Terrain(heights, NORTH_UP), *meshes)
    hours, positions = study.on_grid(2).hours, brute.cell_positions(heights)
    x, y, _ = brute.to_xyz(NORTH_UP, positions).T
    is_open = (abs(x - 30) > 5.3) | (abs(y - 40) > 4.3)
    assert np.array_equal(hours.mask.ravel(), ~is_open)
    assert_hours(hours.compressed(), study, heights, positions[is_open], meshes=meshes)
    assert study.on_grid(2, on="top").hours[20, 15] == pytest.approx(study.path.hours, abs=0.7)


@pytest.mark.parametrize(
    ("crs", "cell", "scene_crs"),
    [
        ("EPSG:4326", 1e-4, None),
        ("EPSG:4326", 1e-4, "EPSG:32632"),
        ("EPSG:3857", 10, None),
        ("EPSG:32634", 10, None),
        ("EPSG:32634", 10, "EPSG:2056"),
    ],
)
def test_any_crs_keeps_true_north_and_true_metres(crs, cell, scene_crs):
    def convert(source, target, x, y):
        return pyproj.Transformer.from_crs(source, target, always_xy=True).transform(x, y)

    x, y = convert("EPSG:4326", crs, 8.57, 47.38)
    transform = (cell, 0, x - 15 * cell, 0, -cell, y + 12 * cell)
    heights = 4 * brute.rough_heights(np.random.default_rng(4), (24, 30)) + 400
    scene = uc.Scene([uc.Terrain(heights, transform, crs=crs)], crs=scene_crs)
    study, positions = uc.SunStudy(scene, DAY, step=20), brute.cell_positions(heights, 1)
    # A metre towards each sun, along the ellipsoid, gives its ray.
    east, north, up = study.path.directions.T
    ends = pyproj.Geod(ellps="WGS84").fwd(
        8.57 + 0 * up, 47.38 + 0 * up, np.degrees(np.arctan2(east, north)), np.hypot(east, north)
    )
    vectors = np.column_stack([*convert("EPSG:4326", crs, *ends[:2]), up]) - (x, y, 0)
    expected = brute.lit(heights, positions, brute.rays_on(transform, vectors))[0].sum(0) / 3
    assert np.isclose(study.on_grid(target_height=1).hours.ravel(), expected).mean() > 0.97
    points = brute.to_xyz(transform, positions[::4])
    points[:, 0], points[:, 1] = convert(crs, scene.crs, *points[:, :2].T)
    assert np.isclose(study.values_at(points), expected[::4]).mean() > 0.97


@pytest.mark.parametrize("row", [1, 100, 199])
def test_a_distant_ridge_sinks_with_the_curvature(row):
    heights = np.zeros((400, 3))
    heights[row + 200] = 1000
    scene = uc.Scene([uc.Terrain(heights, (200, 0, EAST - 300, 0, -200, NORTH), crs="EPSG:32632")])
    path = uc.SunStudy(scene, "2027-12-21", window=("11:59", "12:01"), solar_time=True, step=2).path
    slope, distance = np.tan(np.arcsin(path.directions[0, 2])), 40_000 / 0.9996
    # The sun is one direction for the whole scene, taken where the ground is level: at the middle.
    north_of_middle = (199.5 - np.array([row, row + 200])) * 200 / 0.9996
    drop = np.diff(north_of_middle**2)[0] * 6 / 7 / (2 * 6_371_000)
    for excess, hours in (5, 0), (-5, path.hours):
        heights[row + 200] = slope * distance + drop + excess
        scene = uc.Scene([uc.Terrain(heights, scene.terrain.transform, crs="EPSG:32632")])
        study = uc.SunStudy(scene, "2027-12-21", window=("11:59", "12:01"), solar_time=True, step=2)
        assert study.on_grid().hours[row, 1] == pytest.approx(hours)
        assert study.values_at([(EAST, NORTH - 200 * row - 100)]) == pytest.approx([hours])


@pytest.mark.parametrize("on", ["ground", "top"])
def test_before_and_after_on_the_terrains_grid(on):
    heights = brute.rough_heights(np.random.default_rng(5), (30, 33)) / 8
    tower = uc.box((10.6, 8.6, 24), translation=(30, 40, 10))
    study = study_of(uc.Terrain(heights, NORTH_UP), proposed=tower)
    result, positions = study.on_grid(2, on=on), brute.cell_positions(heights)
    x, y, _ = brute.to_xyz(NORTH_UP, positions).T
    is_open = (abs(x - 30) > 5.3) | (abs(y - 40) > 4.3)
    assert not result.before.mask.any() and np.array_equal(result.after.mask.ravel(), ~is_open)
    assert_hours(result.before, study, heights, positions)
    assert_hours(result.after.compressed(), study, heights, positions[is_open], meshes=[tower])
    assert "It covers 96 m²" in result.summary()


def test_proposed_paving_is_ground_once_it_is_built():
    paving, tower = (
        uc.box((30, 30, 0.2), translation=(40, 40, 0)),
        uc.box((8, 8, 12), translation=(40, 34, 6)),
    )
    terrain = flat()
    study = study_of(terrain, proposed=[paving, tower])
    result, positions = study.on_grid(2), brute.cell_positions(terrain.heights, 0.1)
    assert result.after.mask.sum() == 16 and not terrain.heights.any() and not result.grid.heights.any()
    on_paving = np.s_[14:20, 14:26]
    positions = positions.reshape(40, 45, 3)[on_paving].reshape(-1, 3)
    assert_hours(result.after[on_paving], study, terrain.heights, positions, meshes=[tower])


def test_an_edited_terrain_casts_new_shadows():
    terrain = flat()
    study = study_of(terrain)
    assert study.on_grid().hours.min() == pytest.approx(study.path.hours)
    terrain.heights = heights = brute.rough_heights(np.random.default_rng(6), (20, 20))
    assert_hours(study.on_grid().hours, study, heights, brute.cell_positions(heights))


@pytest.mark.parametrize("kind", ["sun", "sky", "irradiation"])
@pytest.mark.usefixtures("few_zone_samples")
def test_no_method_triangulates_a_large_terrain(kind, monkeypatch):
    monkeypatch.setattr(terrain_mesh, "_triangulate", lambda *_: pytest.fail("the terrain was triangulated"))
    canopy = np.zeros((1500, 1500), np.float32)
    canopy[10, 10] = 9
    terrain = uc.Terrain(canopy * 0 + 400, (2, 0, EAST, 0, -2, NORTH), crs="EPSG:32632", canopy=canopy)
    x, y = EAST + 500, NORTH - 500
    scene = uc.Scene([terrain, uc.box((8, 8, 8), translation=(x, y, 404))])
    make = {
        "sun": lambda **options: uc.SunStudy(scene, DAY, step=60, **options),
        "sky": lambda **options: uc.SkyStudy(scene, **options),
        "irradiation": lambda **options: uc.IrradiationStudy(scene, period=DAY, **options),
    }[kind]
    study = make(proposed=uc.box((6, 6, 9), translation=(x + 12, y, 404.5)))
    bounds, zone = (x - 8, y - 8, x + 20, y + 8), uc.Zone([(x, y + 5), (x + 14, y + 5), (x, y + 5.2)])
    for result in (
        study.at_points([(x + 6, y), (x + 12, y + 5)]),
        study.on_grid(2, bounds=bounds),
        study.on_grid(3, bounds=bounds, on="top"),
        study.on_faces(4),
        study.in_zones(zone),
    ):
        assert np.nansum(np.ma.filled(result.loss, 0)) > 0
    with pytest.warns(uc.UmbracastWarning, match="inside a building or under the ground"):
        assert not make().at_points([(x, y, 402), (x + 50, y, 390)]).values.any()
    if kind == "sky":
        uc.point_sky(scene, (x, y + 9))


@pytest.mark.parametrize("on_terrain", [False, True])
def test_intervals_are_whole_across_batches_and_are_cut_at_night(on_terrain):
    heights = np.zeros((12, 12), np.float32)
    heights[9, [2, 6, 10]] = 30
    pillars = [uc.box((2, 2, 30), translation=(x, 61, 15)) for x in (5, 13, 21)]
    items = [uc.Terrain(heights, NORTH_UP)] if on_terrain else [uc.plane(200), *pillars]
    study = uc.SunStudy(uc.Scene(items), "2027-03-01..2027-03-03", site=SITE, step=1)
    positions, path = np.array([(2.2, 5.3, 1), (5.1, 1.4, 2), (3, 3, 99)]), study.path
    points = brute.to_xyz(NORTH_UP, positions)
    if on_terrain:
        is_lit = brute.lit(heights, positions, brute.rays_on(NORTH_UP, path.directions))[0]
    else:
        triangles = reference.triangles_of(uc.Scene(pillars))
        is_lit = np.isinf(reference.first_hit(triangles, points, path.directions[:, None])[0])
    for intervals, steps in zip(study.at_points(points).intervals, is_lit.T, strict=True):
        starts = path.starts[steps]
        runs = np.split(starts, np.flatnonzero(np.diff(starts) > 61) + 1)
        found = [(start.timestamp(), end.timestamp()) for start, end in intervals]
        assert np.allclose(found, [(run[0], run[-1] + 60) for run in runs], rtol=0, atol=1)
    assert len(intervals) == 3


def test_probable_sunshine_counts_only_the_hours_with_a_beam(tmp_path):
    table = weather_files.made_up(days=4)
    is_sunny = (table.index.hour >= 9) & (table.index.hour < 12)
    table["dni"] = 900.0 * is_sunny
    table["ghi"] = table.dhi + 0.8 * table.dni
    weather = weather_files.write(tmp_path / "mornings.epw", weather_files.epw_rows(table))
    # The wall hides the eastern sky from the second point.
    scene = uc.Scene([flat(), uc.box((1, 900, 900), translation=(21.5, 40, 450))])
    study = uc.SunStudy(scene, "2027-06-01..2027-06-04", weather=weather)
    result = study.at_points([(60, 40), (20, 40)])
    assert result.hours == pytest.approx([12, 0], abs=0.05)
    assert study.on_grid(2).hours[20, 30] == pytest.approx(12, abs=0.05)
    assert result.intervals[1][0][1] - result.intervals[1][0][0] > dt.timedelta(hours=6)
    assert "Zürich" in result.assumptions["weather"]
    weather_files.write(weather, weather_files.epw_rows(table.assign(dni=0.0, ghi=table.dhi)))
    dull = uc.SunStudy(scene, "2027-06-02", weather=weather).on_grid(2)
    assert dull.hours.max() == 0 and "0.00 h" in dull.summary()
    dull.save(tmp_path / "dull.png")
