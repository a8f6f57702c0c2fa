"""Studies of BIM models, which bring their own elevations, rooms and windows."""

import numpy as np
import pytest

import umbracast as uc

UTM, CENTER, DAY = "EPSG:32631", np.array([500_000, 5_760_000, 0]), "2027-03-21"
NOON = {"window": ("11:59", "12:01"), "solar_time": True}
#: At noon on that day the sun is 38.3° high there, so a block 10 m high has a shadow 12.7 m long.
EITHER_SIDE = CENTER[:2] + np.array([(0, 5 + 12.4), (0, 5 + 13)])


def block(elevation, basement=2, **settings):
    """A building 10 m high, as an IFC file gives it."""
    middle = np.add(CENTER, (0, 0, elevation + 5 - basement / 2))
    box = uc.box((10, 10, 10 + basement), translation=middle)
    return uc.Model([box], crs=UTM, datum="sea", ground_level=elevation, name="block", **settings)


def footprints():
    return uc.Scene([uc.box((8, 8, 6), translation=np.add(CENTER, (0, 3.9, 3)), crs=UTM, datum="ground")])


def land(elevation):
    corner = CENTER[:2] + np.array([-50, 50])
    return uc.Scene([uc.Terrain(np.full((20, 20), elevation), (5, 0, corner[0], 0, -5, corner[1]), crs=UTM)])


def room(*, window, **settings):
    """A closed room whose north wall has a window of a square metre, which is a pane or a panel."""
    parts = [((6, 6, 0.2), (0, 0, 3.1)), ((6, 0.2, 3), (0, -3, 1.5))]
    parts += [((0.2, 6, 3), (x, 0, 1.5)) for x in (-3, 3)]
    parts += [((2.5, 0.2, 3), (x, 3, 1.5)) for x in (-1.75, 1.75)]
    parts += [((1, 0.2, 1), (0, 3, z)) for z in (0.5, 2.5)]
    meshes = [uc.box(size, translation=at) for size, at in parts]
    return uc.Model([*meshes, uc.box((1, 0.02, 1), translation=(0, 3, 1.5), is_clear=window)], **settings)


@pytest.mark.parametrize("elevation", [293.7, 6, -20])
def test_a_building_with_an_elevation_comes_down_to_footprints_that_have_none(elevation):
    scene, proposed = footprints(), block(elevation)
    scene.items[0].translation = np.add(CENTER, (8, 0, 3))
    study = uc.SunStudy(scene, DAY, proposed=proposed, **NOON)
    result = study.at_points(EITHER_SIDE)
    assert (result.loss > 0).tolist() == [True, False]
    assert f"elevation of {elevation} m put at z = 0" in result.assumptions["proposed"]
    assert not proposed.translation.any()
    proposed.translation = (0, 1, 0)
    assert (study.at_points(EITHER_SIDE).loss > 0).all()


def test_points_at_the_elevation_that_the_proposal_lost_are_refused():
    scene, points = footprints(), np.c_[EITHER_SIDE, [300, 300]]
    with pytest.raises(uc.InputError, match="give `ground_level=300`"):
        uc.SunStudy(scene, DAY, proposed=block(300), **NOON).at_points(points)
    scene.ground_level = 300
    result = uc.SunStudy(scene, DAY, proposed=block(300), **NOON).at_points(points)
    assert (result.loss > 0).tolist() == [True, False]


def test_footprints_do_not_climb_onto_a_storey_that_is_proposed_for_them():
    storey = uc.box((8, 8, 3), translation=np.add(CENTER, (0, 3.9, 7.5)), crs=UTM)
    after = uc.SunStudy(footprints(), DAY, proposed=storey).after
    np.testing.assert_allclose(after.bounds[:, 2], (0, 9), atol=1e-6)


@pytest.mark.parametrize(("rise", "fault"), [(-47, "hangs in the air, 47.0 m"), (6, "floor is 6.0 m under")])
def test_an_elevation_that_misses_the_terrain_is_refused_with_the_move_that_mends_it(rise, fault):
    with pytest.raises(uc.InputError, match=rf"{fault}.*translation = \[0, 0, {rise}.0\]"):
        uc.SunStudy(land(100), DAY, proposed=block(100 - rise))
    with pytest.raises(uc.InputError, match=fault):
        uc.SunStudy(uc.Scene([block(100 - rise), *land(100).items]), DAY)
    with pytest.raises(uc.InputError, match=fault):
        uc.viewshed(uc.Scene([block(100 - rise), *land(100).items]), uc.Observer(EITHER_SIDE[0][:2]))
    study = uc.SunStudy(land(100), DAY, proposed=block(100 - rise, translation=(0, 0, rise)), **NOON)
    assert (study.at_points(EITHER_SIDE).loss > 0).tolist() == [True, False]


def test_a_basement_and_a_storey_on_a_roof_meet_the_ground():
    uc.SunStudy(land(100), DAY, proposed=block(100.5, basement=12))
    uc.SunStudy(uc.Scene([*land(100).items, block(100)]), DAY, proposed=block(110, basement=0))


def test_a_sunless_room_with_a_window_is_no_mistake():
    def study(window):
        scene = uc.Scene([uc.plane(40), room(window=window)])
        return uc.SunStudy(scene, "2027-12-21", site=uc.Site(52, 0)).at_points([(0, -2, 0.8), (2, 0, 0)])

    assert not study(True).hours.any()
    with pytest.warns(uc.UmbracastWarning, match="inside a building"):
        study(False)


def test_the_sunlit_floor_of_a_proposed_room_is_not_open_ground():
    proposed = room(window=True, rotation=(0, 0, 180))
    study = uc.SunStudy(uc.Scene([uc.plane(20)]), DAY, site=uc.Site(52, 0), proposed=proposed, step=20)
    zone = uc.Zone([(-5, -5), (5, -5), (5, 5), (-5, 5)])
    assert study.in_zones([zone]).area_after == pytest.approx([100 - 6.2**2], abs=1)
