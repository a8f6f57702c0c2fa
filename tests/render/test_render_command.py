"""What `umbracast render` adds to the renderer's exposure and data."""

import av
import numpy as np
import pytest
from sample_scenes import top_down_camera

import umbracast as uc


def test_a_time_lapse_is_metered_under_its_highest_sun(command, tmp_path):
    sun = uc.Sun(uc.Site(0, 0), "2027-03-21 06:30", intensity=4, speed=3 * 3600)
    ground = uc.plane(40, material=uc.Material(0.8, specular=0))
    scene = uc.Scene([ground, sun, top_down_camera(4, (320, 320))], ambient=0, exposure="auto")
    uc.save_scene(scene, tmp_path / "day.toml")
    assert command("render", "day.toml", "--fps", 1, "-o", "day.mp4").returncode == 0
    with av.open(tmp_path / "day.mp4") as movie:
        seen = [frame.to_ndarray(format="rgb24")[-40:, :, 1].mean() / 255 for frame in movie.decode()]
    # On the equator at an equinox, the sun passes overhead, and there it is exposed to 1.
    sines = np.sin(np.radians([sun.angles(second)[1] for second in range(4)]))
    albedo = ((0.8 + 0.055) / 1.055) ** 2.4
    assert seen == pytest.approx(1.055 * (albedo * sines) ** (1 / 2.4) - 0.055, abs=0.02)


def test_depth_needs_no_light(command, tmp_path):
    camera = uc.Camera((0, 0, 5), (0, 0, 0), size=(8, 8))
    uc.save_scene(uc.Scene([uc.plane(20), uc.SkyLight(), camera]), tmp_path / "sky.toml")
    assert command("render", "sky.toml", "--draw", "depth", "-o", "depth.npy").returncode == 0
    assert np.load(tmp_path / "depth.npy") == pytest.approx(5, rel=1e-4)
    assert "only a sky" in command("render", "sky.toml", "--draw", "visibility", "-o", "seen.npy").stderr
