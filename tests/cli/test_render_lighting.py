"""The sky, exposure, linear outputs and the turntable, through `umbracast render`."""

import av
import numpy as np
import pytest
import trimesh

import umbracast as uc
from umbracast.io.hdr_images import load_linear_image

SCENE = """ambient = 0
camera = { position = [0, 0, 5], target = [0, 0, 0], ortho_height = 1, size = [8, 8] }
[[mesh]]
shape = "plane"
size = 9
material = { color = 1, specular = 0 }
"""


@pytest.mark.parametrize(
    ("lighting", "flags", "expected"),
    [
        ("[sky]\nintensity = 3", "", 3),
        ("[sky]\nintensity = 3", "--exposure 1", 6),
        ("[sky]\nintensity = 3", "--exposure AUTO", 1),
        ("", "--sky dome --exposure 0", 1),
        ('[[light]]\ntype = "directional"\ndirection = [0, 0, -1]\n[sky]', "--sky none", 1),
    ],
)
def test_linear_light_is_written_as_exr_and_npy(command, tmp_path, lighting, flags, expected):
    (tmp_path / "scene.toml").write_text(SCENE + lighting)
    assert command(*f"render scene.toml {flags} -o light.exr -o light.npy".split()).returncode == 0
    assert np.load(tmp_path / "light.npy")[4, 4] == pytest.approx((expected, expected, expected, 1), rel=0.01)
    assert load_linear_image(tmp_path / "light.exr") == pytest.approx(expected, rel=0.01)


def test_a_turntable_is_lit_alike_from_every_side(command, tmp_path):
    trimesh.creation.icosphere(3).export(tmp_path / "ball.ply")
    assert (
        command(
            *[
                "render",
                "ball.ply",
                "--turntable",
                "--duration",
                "1",
                "--fps",
                "4",
                "--size",
                "96x96",
                "-o",
                "spin.mp4",
            ]
        ).returncode
        == 0
    )
    with av.open(tmp_path / "spin.mp4") as movie:
        frames = np.array([frame.to_ndarray(format="gray") for frame in movie.decode()], float)
    assert len(frames) == 4 and np.abs(frames - frames[0]).mean() < 2


def test_a_sky_that_is_not_known_is_named(command, tmp_path):
    uc.save_scene(uc.Scene([uc.box()]), tmp_path / "scene.toml")
    assert "--sky" in command(*["render", "scene.toml", "--sky", "cloudy"]).stderr
    assert "--exposure" in command(*["render", "scene.toml", "--exposure", "bright"]).stderr
