"""Projectors and overlays through the scene file and the command."""

import av
import numpy as np
import pytest
from videos import flat, write_video

import umbracast as uc

#: Version 1 as released. It must open for ever: add to it, but change nothing.
SITE = """
version = 1
ambient = 0

[camera]
position = [0, 0, 20]
target = [0, 0, 0]
ortho_height = 12
size = [96, 96]

[[mesh]]
shape = "plane"
size = 20

[[projector]]
source = "clip.mp4"
offset = 0.5
camera = { position = [-3, 3, 2], heading = 0, pitch = -90, hfov = 90, size = [64, 64] }

[[projector]]
source = "blue"
feather = 0.1
outline = true
[projector.camera]
K = [[50, 0, 49.5], [0, 50, 49.5], [0, 0, 1]]
R = [[1, 0, 0], [0, -1, 0], [0, 0, -1]]
t = [-3, 3, 2]
size = [100, 100]
distortion = [-0.1, 0, 0, 0]

[[overlay]]
observer = { position = [0, -3, 0], height = 1, azimuth = [180, 270], range = 3 }
visible = "yellow"
opacity = 1

[[outline]]
light = { type = "point", position = [4, -4, 1] }
length = 1
"""


@pytest.fixture(autouse=True)
def site(tmp_path):
    write_video(tmp_path / "clip.mp4", [flat(10 * index) for index in range(20)])
    (tmp_path / "site.toml").write_text(SITE)
    return tmp_path / "site.toml"


def test_render_writes_the_fused_video(command, tmp_path):
    assert command("render", "site.toml", "-o", "out.mp4", "--fps", 10).returncode == 0
    with av.open(str(tmp_path / "out.mp4")) as movie:
        frames = np.array([frame.to_ndarray(format="rgb24") for frame in movie.decode(video=0)], int)
    assert frames[:, 24, 24, 1] == pytest.approx(10 * np.arange(5, 20), abs=5)
    assert frames[0, 24, 66] == pytest.approx([0, 0, 255], abs=25)
    assert frames[0, 80, 40] == pytest.approx([255, 255, 0], abs=25)


def test_it_all_round_trips(site, tmp_path):
    scene, rng = uc.load(site), np.random.default_rng(0)
    camera = uc.Camera((0, 0, 3), (1, 0, 0), fisheye=True, distortion=(0.1, 0, 0, 0))
    scene.add(uc.Projector(camera, rng.random((6, 6, 4)), mask=rng.random((2, 2)) > 0.3, range=4))
    scene.add(uc.ViewshedOverlay(camera))
    (tmp_path / "other").mkdir()
    uc.save_scene(scene, tmp_path / "other/saved.toml")
    assert np.array_equal(
        uc.render(uc.load(tmp_path / "other/saved.toml"), time=0.7), uc.render(scene, time=0.7)
    )


def test_short_options(command, tmp_path):
    (tmp_path / "bare.toml").write_text(SITE.partition("[[projector]]")[0])
    options = "--project clip.mp4 --from 0,0,3 --to 0,0,0 --fov 90 --time 1.55"
    command("render", "bare.toml", "-o", "a.png", *options.split())
    painted = np.abs(uc.load_image(tmp_path / "a.png")[..., :3].astype(int) - 150).max(-1) < 4
    assert (painted.sum(1).max(), painted.sum(0).max()) == pytest.approx((48, 36), abs=2)  # the clip is 4:3
    command("render", "bare.toml", "-o", "b.png", *["--observer", "0,0,3", "--range", "5", "--opacity", "1"])
    assert (uc.load_image(tmp_path / "b.png")[..., 0] < 128).sum() == pytest.approx(np.pi * 32**2, rel=0.03)


def test_the_source_is_never_overwritten(command):
    assert "one of the inputs" in command("render", "site.toml", "-o", "clip.mp4").stderr


def test_a_stream_is_recorded_by_the_clock(command, server, tmp_path):
    (tmp_path / "live.toml").write_text(SITE.replace("clip.mp4", server.url("camera.mjpg")))
    assert "--duration" in command("render", "live.toml", "-o", "out.mp4").stderr
    assert "hunter2" not in command("info", "live.toml").stdout
    command("render", "live.toml", "-o", "out.mp4", "--duration", 0.4)
    with av.open(str(tmp_path / "out.mp4")) as movie:
        reds = [frame.to_ndarray(format="rgb24")[24, 24, 0] for frame in movie.decode(video=0)]
    assert len(reds) == 10 and min(reds) > 240
