"""Lines of sight over a terrain that is too large to triangulate."""

import numpy as np
import pytest

import umbracast as uc
from umbracast.analysis import terrain_sight
from umbracast.geo import terrain_mesh

EAST, NORTH = 500_000, 5_700_000


@pytest.fixture(autouse=True)
def every_terrain_is_large(monkeypatch):
    monkeypatch.setattr(terrain_sight, "MAX_MESHED_CELLS", 0)
    monkeypatch.setattr(terrain_mesh, "MAX_MESHED_CELLS", 0)


def clearances(terrain, points, ends):
    """The least height of each line over the terrain, from many samples along it."""
    samples = np.linspace(points, ends, 4000)[1:].reshape(-1, 3)
    gaps = samples[:, 2] - terrain.heights_at(samples[:, :2])
    return np.nanmin(gaps.reshape(-1, len(points)), 0)


@pytest.mark.parametrize("seed", range(4))
def test_observers_and_lights_reach_what_sampled_lines_do(seed):
    rng = np.random.default_rng(seed)
    heights = rng.normal(size=rng.integers(30, 70, 2)).cumsum(0).cumsum(1) / 4 + 300
    terrain = uc.Terrain(heights, (2, 0.3 * (seed % 2), EAST, 0, -3, NORTH), crs="EPSG:32632")
    scene = uc.Scene([terrain])
    xy = rng.uniform((EAST + 25, NORTH - 85), (EAST + 58, NORTH - 3), (300, 2))
    points = np.c_[xy, terrain.heights_at(xy) + rng.uniform(0.1, 1, 300)]
    eye, way = points[0] + (0, 0, 1), np.array([rng.normal(), rng.normal(), 0.2])
    for viewpoint, ends in (
        (uc.Observer(eye, height=0), np.broadcast_to(eye, points.shape)),
        (uc.DirectionalLight(-way), points + 250 * way / np.linalg.norm(way)),
    ):
        least = clearances(terrain, points, ends)
        is_decided = np.abs(least) > 0.08
        assert (uc.visible(scene, viewpoint, points) == (least > 0))[is_decided].all()
        assert is_decided.mean() > 0.7


def test_meshes_ranges_and_the_horizon_all_count():
    sea = uc.Terrain(np.zeros((40, 400)), (50, 0, EAST, 0, -50, NORTH), crs="EPSG:32632")
    wall = uc.box((1, 20, 9), translation=(EAST + 200, NORTH - 1300, 4))
    scene, observer = uc.Scene([sea, wall]), uc.Observer((EAST + 100, NORTH - 1000), height=2)
    offsets = [(5300, 0), (5650, 0), (150, -450), (150, 450)]  # From 2 m up, the horizon is 5.46 km away.
    points = np.c_[np.add(observer.position[:2], offsets), np.zeros(4)]
    assert uc.visible(scene, observer, points).tolist() == [True, False, False, True]
    observer.range = 1000
    seen = uc.viewshed(scene, observer, resolution=100)
    assert seen.values.count() == pytest.approx(np.pi * 100 / 2 + 20, rel=0.05)


def test_a_point_with_a_normal_that_is_just_under_the_land_is_taken_on_it():
    scene = uc.Scene([uc.Terrain(np.full((9, 9), 100.0), (1, 0, EAST, 0, -1, NORTH), crs="EPSG:32632")])
    points = [(EAST + 4.2, NORTH - 4.3, 100 - depth) for depth in (0.03, 0.2)]
    seen = uc.visible(scene, uc.DirectionalLight((1, 0, -1)), points, normals=(0, 0, 1))
    assert seen.tolist() == [True, False]
