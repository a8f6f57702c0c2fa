"""Buildings on a hillside whose land is left out: the ground that is assumed, and what it blocks."""

from typing import NamedTuple

import numpy as np
import pytest
from site_generator import block, gable_roof, sheet

import umbracast as uc

LONDON = uc.Site(51.5, -0.12)
WINTER = "2027-12-21"
DOWN = 0, 0, -1


class Town(NamedTuple):
    buildings: list
    land: uc.Mesh
    hill: object
    #: Points (N, 3) along the feet of the walls, and points (N, 3) on the hill in the streets.
    feet: np.ndarray
    streets: np.ndarray


def make_town(seed):
    """Turned houses and terraces, whose bases are level or follow a hill, and which may have fixtures."""
    random = np.random.default_rng(seed)
    tilt, height, level = random.uniform(-0.12, 0.12, 2), random.uniform(8, 20), random.choice([0.7, 340])

    def hill(x, y):
        return level + tilt[0] * x + tilt[1] * y + height * np.exp(-(x * x + y * y) / 70**2)

    buildings, feet, follows_hill = [], [], seed % 3 == 2
    for plot in np.mgrid[-4:5, -4:5].reshape(2, -1).T * 30.0:
        angle, (width, depth) = random.uniform(0, 6.3), random.uniform(5, 8, 2)
        turn = np.array([[np.cos(angle), np.sin(angle), 0], [-np.sin(angle), np.cos(angle), 0], [0, 0, 1]])
        for x in [[0], [-width / 2, width / 2]][random.integers(2)]:
            parts = [block((width, depth, 1), x, random.uniform(-1, 1), 0)]
            corners = (parts[0].vertices + parts[0].translation) @ turn + (*plot, 0)
            is_low, ground = corners[:, 2] < 0.5, hill(*corners.T[:2])
            eaves = ground.max() + random.uniform(3, 9)
            corners[:, 2] = np.where(is_low, ground if follows_hill else ground.min(), eaves)
            has_floor = random.random() < 0.7
            faces = parts[0].faces[has_floor | ~is_low[parts[0].faces].all(1)]
            buildings.append(uc.Mesh(corners, faces))
            ring = np.unique(corners[is_low], axis=0)
            ring = ring[np.argsort(np.arctan2(*(ring - ring.mean(0)).T[:2]))]
            feet.append(np.linspace(ring, np.roll(ring, 1, 0), 9).reshape(-1, 3))
            y = parts[0].translation[1]
            for extra in [
                [],
                [gable_roof(width + 0.8, depth + 0.8, 2.5, x, y, eaves)],
                [block((1.5, 0.8, 2.2), x, y + depth / 2 + 0.4, eaves - 0.5)],
            ][random.integers(3)]:
                buildings.append(
                    uc.Mesh((extra.vertices + extra.translation) @ turn + (*plot, 0), extra.faces)
                )
    xy = np.mgrid[-4:4, -4:4].reshape(2, -1).T * 30.0 + 15 + random.uniform(-3, 3, (64, 2))
    land = sheet(hill, (-135, -135), (135, 135), 55)
    return Town(buildings, land, hill, np.concatenate(feet), np.c_[xy, hill(*xy.T)])


def ridge(**options):
    """Rows of huts over a ridge that runs east and west, 20 m high at y = 0, with slopes of 1 in 3."""
    return [
        block((6, 6, 4), x, y, 120 - (abs(y) + 3) / 3, **options)
        for x in (-60, -20, 20, 60)
        for y in range(-60, 61, 15)
    ]


@pytest.mark.parametrize("seed", range(6))
def test_a_town_without_its_land_gives_about_the_answers_of_the_town_with_it(seed):
    town = make_town(seed)
    bare, whole = uc.Scene(town.buildings), uc.Scene([*town.buildings, town.land])
    ground, xy = uc.find_ground(bare), town.streets[:, :2]
    assert (ground.assumed_heights(town.feet[:, :2]) > town.feet[:, 2] - 0.02).all()
    errors = np.abs(ground.heights(xy) - town.streets[:, 2])
    assert errors.mean() < 0.3 and errors.max() < 2  # The summit bulges this much between houses.

    hours = [uc.sun_hours(scene, xy, WINTER, site=LONDON, step=10) for scene in (bare, whole)]
    assert np.abs(hours[0] - hours[1]).mean() < 0.25
    observer, bounds = uc.Observer(xy[seed * 9], height=6), (-120, -120, 120, 120)
    seen = [uc.viewshed(scene, observer, 1.5, resolution=3, bounds=bounds).values for scene in (bare, whole)]
    assert np.mean(seen[0] != seen[1]) < 0.04 and np.mean(seen[0].mask != seen[1].mask) < 0.002


@pytest.mark.parametrize("crs", [None, "EPSG:32631"])
def test_a_ridge_hides_and_shades_its_far_side(crs):
    shift = np.array([500_000, 5_705_000, 0]) * bool(crs)
    scene = uc.Scene([uc.Model(ridge(), translation=shift, crs=crs)])
    south, near, north = np.array([(0, -50), (0, -30), (0, 40)]) + shift[:2]
    points = np.c_[[near, north], uc.find_ground(scene).heights([near, north]) + 0.5]
    assert points[:, 2] == pytest.approx([110.5, 107.2], abs=0.5)
    scene.add(uc.find_ground(scene).mesh())  # Its tint is not taken for land.
    observer = uc.Observer(south)
    assert uc.visible(scene, observer, points).tolist() == [True, False]
    hits = uc.hidden_by(scene, observer, points)
    assert hits.meshes.tolist() == [-1, len(scene.meshes)] and hits.ids.tolist() == ["", ""]
    # The slope of 18° is steeper than the sun is high.
    hours = uc.sun_hours(scene, [near, north], WINTER, site=None if crs else LONDON)
    assert hours[0] > 4 and hours[1] == 0
    camera = uc.Camera.from_angles((*south, 108), heading=0, pitch=0)
    zone = uc.Zone(north + np.array([(-2, -2), (2, -2), (2, 2), (-2, 2)]), density=1)
    assert uc.coverage(scene, camera, resolution=5, zones=zone).zones[0].share == 0


@pytest.mark.parametrize("curvature", [0, 0.857, 1])
@pytest.mark.parametrize("spread", [1, 60])
def test_the_slope_does_not_hide_what_lies_on_it(spread, curvature):
    huts = [
        block((6, 6, 4), 5e5 + x * spread, 5e6 + y * spread, 90 + x / 9) for x in (-60, 60) for y in (-50, 50)
    ]
    scene = uc.Scene(huts, crs="EPSG:32631")
    high = uc.Observer((5e5, 5e6), height=90_000)
    assert uc.viewshed(scene, high, curvature=curvature, resolution=4.3 * spread).values.mean() > 0.998
    xy = np.random.default_rng(0).uniform(-45, 45, (200, 2)) * spread + (5e5, 5e6)
    hits = uc.first_hit(scene, np.c_[xy, np.full(200, 300)], DOWN)
    assert hits.points[:, 2] == pytest.approx(uc.find_ground(scene).heights(xy), abs=0.01)


def test_a_room_that_is_dug_into_the_slope_is_open_to_its_window_and_the_earth_outside_is_not():
    room = block((6, 12, 5), 0, -30, 108)
    room.faces = room.faces[(room.vertices[room.faces, 1] > 0).any(1)]  # It has no south wall.
    scene = uc.Scene([*ridge(), room])
    assert uc.find_ground(scene).heights([(0, -25), (5, -25)]).min() > 110
    assert uc.visible(
        scene, uc.Observer((0, -50, 110), height=0), [(0, -25, 108.5), (5, -25, 108.5)]
    ).tolist() == [
        True,
        False,
    ]
    with pytest.warns(UserWarning, match="under the ground"):
        uc.SunStudy(scene, WINTER, site=LONDON).at_points([(5, -25, 108.5)])


def test_a_sunken_road_is_ground_and_is_not_covered():
    road = sheet(lambda x, y: 107 + 0 * x, (-5, -33), (5, -27), 3, is_ground=True)
    scene, xy = uc.Scene([*ridge(), road]), np.mgrid[-4:5, -32:-27].reshape(2, -1).T
    assert uc.find_ground(scene).heights(xy) == pytest.approx(107, abs=1e-3)
    assert (uc.first_hit(scene, np.c_[xy, np.full(len(xy), 200)], DOWN).meshes == len(ridge())).all()


def test_neighbours_whose_boxes_overlap_each_stand_on_their_own_base():
    rows = [block((60, 5, 6), 9 * n, -9 * n, 50 + 2 * n, rotation=(0, 0, 45)) for n in range(3)]
    downhill_walls = [(9 * n - 1.8, 1.8 - 9 * n) for n in range(3)]
    assert uc.find_ground(uc.Scene(rows)).heights(downhill_walls) == pytest.approx([50, 52, 54], abs=0.1)


def test_a_spike_under_a_surveyed_building_digs_no_pit():
    house, spike = block((20, 20, 9), 0, 0, 5), [(10, 0, 3.5), (10, 2, 2), (10, 4, 3), (10, 2, 8)]
    vertices, count = np.r_[house.vertices + house.translation, spike], len(house.vertices)
    flawed = uc.Mesh(vertices, np.r_[house.faces, count + np.array([(0, 1, 3), (1, 2, 3)])], buildings=True)
    assert uc.find_ground(uc.Scene([flawed])).level == pytest.approx(5)


def test_models_that_state_their_levels_keep_their_basements():
    models = [
        uc.Model(block((10, 10, 12), 0, 0, -4), translation=(40 * n, 0, 6 * n), ground_level=0)
        for n in (0, 1)
    ]
    hits = uc.first_hit(uc.Scene(models), [(20, 0, 50), (40, 0, 10)], DOWN)
    assert hits.points[:, 2] == pytest.approx([3, 2], abs=0.01) and hits.meshes.tolist() == [2, 1]


@pytest.mark.parametrize("seed", range(40))
def test_a_few_buildings_on_any_slope_get_a_ground_that_rays_hit(seed):
    random = np.random.default_rng(seed)
    count, gap, gradient = random.integers(2, 7), random.choice([0, 3, 40]), random.uniform(0.03, 0.3)
    steps = (10 + gap) * np.arange(count)
    houses = [
        block((10, random.uniform(8, 30), random.uniform(6, 30)), x, 0, 9 + gradient * x) for x in steps
    ]
    scene = uc.Scene([uc.Model(houses, rotation=(0, 0, random.uniform(0, 360)))])
    xy = random.uniform(*scene.bounds[:, :2], (50, 2))
    tops = uc.first_hit(scene, np.c_[xy, np.full(50, 500)], DOWN).points[:, 2]
    assert (tops > uc.find_ground(scene).heights(xy) - 1e-3).all()


def test_a_proposal_does_not_move_the_ground():
    scene, xy = uc.Scene(ridge()), [(0, -45), (0, -35), (8, -40)]
    on_stilts = block((6, 6, 6), 0, -25, 125)
    study = uc.SunStudy(scene, WINTER, site=LONDON, proposed=on_stilts)
    result = study.at_points(xy)
    assert result.after == pytest.approx(result.hours) and result.hours.min() > 3
    assert uc.find_ground(study.after).heights(xy) == pytest.approx(uc.find_ground(scene).heights(xy))
    on_level = uc.SunStudy(uc.Scene([block((6, 6, 6), 0, 0, 119)]), WINTER, site=LONDON, proposed=on_stilts)
    assert np.isinf(uc.first_hit(on_level.after, (9, -9, 200), DOWN).distances)


@pytest.mark.parametrize(
    "meshes",
    [
        pytest.param(lambda: [*make_town(0).buildings, make_town(0).land], id="land"),
        pytest.param(
            lambda: [*ridge(), sheet(lambda x, y: 120 - abs(y) / 3, (-70, -70), (70, 70), base=0)], id="solid"
        ),
        pytest.param(lambda: [*ridge(), uc.plane(200, cast_shadow=False)], id="plane"),
        pytest.param(lambda: [block((6, 6, n), 20 * n, 0, 31) for n in range(3, 9)], id="level"),
        pytest.param(lambda: [block((6, 6, 5), 20 * n, 0, 0) for n in range(5)] + ridge()[:1], id="zero"),
        pytest.param(lambda: [sheet(lambda x, y: x / 3, (-70, -70), (70, 70))], id="no buildings"),
    ],
)
def test_a_plain_query_does_not_search_for_a_ground_that_cannot_slope(meshes, monkeypatch):
    monkeypatch.setattr("umbracast.placement.occluders.find_ground", None)
    assert uc.visible(uc.Scene(meshes()), uc.PointLight((0, 0, 900)), (0, 0, 800)).all()


@pytest.mark.parametrize("shape", [lambda **at: uc.sphere(2, 16, **at), lambda **at: uc.box(3, **at)])
def test_objects_in_the_air_are_no_hillside(shape):
    scene = uc.Scene([shape(translation=at) for at in np.random.default_rng(0).uniform(-20, 20, (20, 3))])
    assert uc.find_ground(scene).level == pytest.approx(scene.bounds[0, 2])
