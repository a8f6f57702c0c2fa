"""Trees that pass some light, stand on trunks and lose their leaves."""

import datetime as dt

import numpy as np
import pytest
import terrain_reference as brute

import umbracast as uc

SITE, DAY = uc.Site(47.38, 8.57, "UTC+1"), "2027-03-21"
TRANSFORM = (2, 0, 0, 0, -2, 40)


def shelter(name, z=5, **options):
    """A slab so wide that it hides practically all of the sky."""
    return uc.box((90_000, 90_000, 1), translation=(0, 0, z), name=name, **options)


def sunlit_fraction(scene, trees, day=DAY, point=(0, 0, 1)):
    study = uc.SunStudy(scene, day, site=SITE, trees=trees, step=30, min_elevation=2)
    return study.values_at([point])[0] / study.path.hours


def wood(seed):
    rng = np.random.default_rng(seed)
    heights = brute.rough_heights(rng, (18, 21)) / 5
    canopy = ((rng.random(heights.shape) < 0.08) * rng.uniform(4, 15, heights.shape)).astype(np.float32)
    return heights, canopy, uc.Scene([uc.Terrain(heights, TRANSFORM, canopy=canopy)], site=SITE)


@pytest.mark.parametrize("transmittance", [0, 0.03, 0.6, 1])
def test_every_study_is_dimmed_once_however_many_crowns_are_in_the_way(transmittance):
    scene = uc.Scene([shelter("oak"), shelter("oak", 9)], site=SITE)
    trees = uc.Trees("oak", transmittance=transmittance)
    assert sunlit_fraction(scene, trees) == pytest.approx(transmittance)
    assert uc.sky_view(scene, [(0, 0, 1)], trees=trees) == pytest.approx([transmittance], abs=1e-4)
    under, above = uc.irradiation(scene, [(0, 0, 1), (0, 0, 20)], period=DAY, trees=trees)
    assert under == pytest.approx(transmittance * above, abs=1e-3)


def test_what_is_not_named_stays_solid():
    assert (
        sunlit_fraction(uc.Scene([shelter("oak"), shelter("roof", 9)]), uc.Trees("o*", transmittance=1)) == 0
    )


def test_of_two_kinds_the_denser_in_the_way_decides():
    scene = uc.Scene([shelter("oak"), shelter("birch", 9)])
    oak, birch = uc.Trees("oak", transmittance=0.1), uc.Trees("birch", transmittance=0.4)
    assert sunlit_fraction(scene, [oak, birch]) == pytest.approx(0.1)
    assert sunlit_fraction(scene, [birch, oak], point=(0, 0, 7)) == pytest.approx(0.4)
    assert sunlit_fraction(scene, [uc.Trees("*", transmittance=0.7), birch]) == pytest.approx(0.4)


@pytest.mark.parametrize(("trunk", "height"), [(0.25, 0), (0.6, 1.1), (1, 0)])
def test_a_canopy_with_a_trunk_zone_matches_brute_force(trunk, height):
    heights, canopy, scene = wood(1)
    study = uc.SunStudy(scene, DAY, step=40, trees=uc.Trees(transmittance=0.2, trunk=trunk))
    positions, rays = brute.cell_positions(heights, height), brute.rays_on(TRANSFORM, study.path.directions)
    tops = np.where((canopy > 0) & (trunk < 1), heights + canopy, np.nan)
    is_dimmed = np.array([brute.meets_boxes(heights + trunk * canopy, tops, positions, ray) for ray in rays])
    expected = (brute.lit(heights, positions, rays)[0] * np.where(is_dimmed, 0.2, 1)).sum(0) * 2 / 3
    assert np.isclose(study.on_grid(target_height=height).hours.ravel(), expected).mean() > 0.99
    assert np.isclose(study.values_at(brute.to_xyz(TRANSFORM, positions)), expected).mean() > 0.99


def test_a_canopy_without_a_trunk_zone_mixes_the_solid_and_the_bare_scene():
    heights, canopy, scene = wood(2)
    study = uc.SunStudy(scene, DAY, step=40, trees=uc.Trees(transmittance=0.3, trunk=0))
    positions, rays = brute.cell_positions(heights), brute.rays_on(TRANSFORM, study.path.directions)
    bare, solid = (brute.lit(each, positions, rays)[0].sum(0) * 2 / 3 for each in (heights, heights + canopy))
    solid *= canopy.ravel() == 0
    assert np.isclose(study.on_grid().hours.ravel(), 0.3 * bare + 0.7 * solid).mean() > 0.99
    assert np.isclose(uc.SunStudy(scene, DAY, step=40).on_grid().hours.ravel(), solid).mean() > 0.99


@pytest.mark.parametrize("trunk", [0, 0.25])
def test_the_top_of_a_level_canopy_is_in_the_open(trunk):
    scene = uc.Scene([uc.Terrain(np.full((9, 9), 431.7), TRANSFORM, canopy=np.full((9, 9), 12.3))])
    for resolution in None, 3:
        result = uc.sky_view_map(scene, resolution, on="top", trees=uc.Trees(trunk=trunk))
        assert result.values.compressed() == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize(
    ("day", "expected"),
    [
        ("2027-10-31", 0.03),
        ("2027-11-01", 0.5),
        ("2028-01-01", 0.5),
        ("2028-04-15", 0.5),
        ("1965-04-16", 0.03),
    ],
)
def test_a_season_across_the_new_year(day, expected):
    scene, trees = uc.Scene([shelter("oak")]), uc.Trees("oak", leafless="1 Nov..15 Apr")
    assert sunlit_fraction(scene, trees, day) == pytest.approx(expected)
    assert uc.sky_view(scene, [(0, 0, 1)], trees=trees, day=day) == pytest.approx([expected], abs=1e-4)


def test_a_period_that_spans_the_fall_of_the_leaves():
    scene, trees = uc.Scene([shelter("oak")], site=SITE), uc.Trees("oak", leafless="06-01..08-31")
    period = "2027-05-29..2027-06-01"
    assert uc.sky_view(scene, [(0, 0, 1)], trees=trees) == pytest.approx([0.03], abs=1e-4)
    assert uc.sky_view(scene, [(0, 0, 1)], trees=trees, day=period) == pytest.approx([0.1475], abs=1e-4)
    study = uc.IrradiationStudy(scene, period=period, by_month=True, trees=trees)
    parts = study.at_points([(0, 0, 1), (0, 0, 9)]).parts
    assert [np.divide(*parts[month]) for month in ("may", "june")] == pytest.approx([0.03, 0.5], abs=1e-3)


def test_named_instances_in_a_georeferenced_scene():
    x, y = 500_020, 5_250_020
    terrain = uc.Terrain(np.full((30, 30), 400), (2, 0, x - 30, 0, -2, y + 30), crs="EPSG:32632")
    crowns = uc.box((6, 6, 2), instances=[(x - 10, y, 404), (x + 10, y, 404)], name="lime")
    hut = uc.box((4, 4, 3), translation=(x, y + 9, 401.5), name="hut")
    points = [(x - 10, y), (x + 10, y), (x, y + 5)]
    solid, bare = (uc.sky_view(uc.Scene([terrain, hut, *more]), points) for more in ([crowns], []))
    found = uc.sky_view(uc.Scene([terrain, hut, crowns]), points, trees=uc.Trees("lime", transmittance=0.25))
    assert (bare - solid)[:2].min() > 0.5
    assert found == pytest.approx(0.25 * bare + 0.75 * solid, abs=1e-4)


@pytest.mark.parametrize("ground", [uc.plane(80), uc.Terrain(np.zeros((20, 20)), TRANSFORM)])
def test_proposed_trees_take_only_part_of_the_light(ground):
    scene, crown = uc.Scene([ground], site=SITE), uc.box((6, 6, 4), translation=(20, 20, 5), name="lime")
    solid, dimmed = (
        uc.SunStudy(scene, DAY, step=30, proposed=crown, trees=trees)
        for trees in (None, uc.Trees("lime", transmittance=0.25))
    )
    for ask in lambda study: study.on_grid(2), lambda study: study.at_points([(20, 24), (20, 20)]):
        assert ask(solid).loss.max() > 2
        assert np.ma.allclose(ask(dimmed).loss, 0.75 * ask(solid).loss, atol=1e-4)
    assert ask(dimmed).assumptions["trees"] == "lime: 25% of the light passes"


def test_ground_inside_a_proposed_hedge_is_covered_like_that_inside_an_existing_one():
    hedge, trees = (
        uc.box((4, 4, 2), translation=(20, 20, 1), name="hedge"),
        uc.Trees("hedge", transmittance=0.5),
    )
    for ground in uc.plane(80), uc.Terrain(np.zeros((20, 20)), TRANSFORM):
        built = uc.SkyStudy(uc.Scene([ground, hedge]), trees=trees).on_grid(2, bounds=(10, 10, 30, 30))
        study = uc.SkyStudy(uc.Scene([ground]), trees=trees, proposed=hedge)
        after = study.on_grid(2, bounds=(10, 10, 30, 30)).after
        assert np.array_equal(after.mask, built.values.mask) and np.ma.allclose(
            after, built.values, atol=1e-4
        )


def test_a_change_to_the_trees_is_followed():
    scene, trees = wood(3)[2], uc.Trees(transmittance=0)
    study = uc.SkyStudy(scene, trees=trees)
    dense = study.on_grid().values
    trees.trunk = 0.9
    fresh = uc.sky_view_map(wood(3)[2], trees=uc.Trees(transmittance=0, trunk=0.9)).values
    assert np.array_equal(study.on_grid().values, fresh) and fresh.mean() > dense.mean()


@pytest.mark.parametrize(
    "season",
    [
        "1 Nov..29 Feb",
        "Nov 1 .. February 29",
        "11-01..02-29",
        "11-1..2-29",
        "2027-11-01..2028-02-29",
        ("1 November", "29 feb"),
        ((11, 1), (2, 29)),
        [[11, 1], [2, 29]],
        (dt.date(2027, 11, 1), dt.date(2028, 2, 29)),
    ],
    ids=str,
)
def test_spellings_of_a_season(season):
    assert uc.Trees(leafless=season).leafless == ((11, 1), (2, 29))


@pytest.mark.parametrize(
    "options",
    [
        {"transmittance": 3},
        {"trunk": -0.1},
        {"leafless_transmittance": float("nan")},
        {"names": []},
        {"names": ["oak", 3]},
        *(
            {"leafless": each}
            for each in ("winter", "13-01..04-15", "31 Nov..1 Apr", "Nov..Apr", "..", (11, 4))
        ),
    ],
    ids=str,
)
def test_bad_settings_name_the_setting_and_no_year(options):
    with pytest.raises(uc.InputError, match=next(iter(options))) as error:
        uc.Trees(**options)
    assert "2024" not in str(error.value)


@pytest.mark.parametrize(
    ("trees", "message"),
    [
        ("oak", "trees: expected"),
        (uc.Trees("elm"), "trees: .*elm"),
        (uc.Trees(), "no canopy and no vegetation"),
    ],
)
def test_trees_that_select_nothing_are_refused(trees, message):
    with pytest.raises(uc.InputError, match=message):
        uc.sky_view(uc.Scene([shelter("oak")]), [(0, 0, 1)], trees=trees)
