import os
import sys
from pathlib import Path

import av
import numpy as np
import pytest
import trimesh
from PIL import Image

import umbracast as uc


@pytest.fixture(autouse=True)
def model(tmp_path):
    trimesh.creation.box((1, 2, 3)).export(tmp_path / "box.glb")


def test_render_draws_a_model_with_its_shadow(command, tmp_path):
    done = command("render", "box.glb", "-o", "out.png", "--size", "200x150", "--background", "transparent")
    assert (done.returncode, done.stderr) == (0, "") and "out.png" in done.stdout
    alpha = uc.load_image(tmp_path / "out.png")[..., 3]
    assert alpha.shape == (150, 200) and alpha[0].max() == 0
    assert (alpha == 255).mean() > 0.1 and ((alpha > 40) & (alpha < 200)).mean() > 0.02


def test_render_writes_data(command, tmp_path):
    command(
        "render", "box.glb", "-o", "d.npy", "--draw", "depth", "--position", "0, 0, 10", "--size", "32x32"
    )
    assert np.load(tmp_path / "d.npy")[16, 16] == pytest.approx(9)
    command("render", "box.glb", "-o", "m.png", "--draw", "shadow-map", "--map-size", "64", "--sun", "0,90")
    depth = uc.load_depth(tmp_path / "m.png")
    assert depth.shape == (64, 64) and depth[32, 32] < 0.1 and depth[0, 0] == 1


def test_render_writes_a_turntable(command, tmp_path):
    done = command(
        "render", "box.glb", "-o", "a.mp4", "--turntable", "--duration", 1, "--fps", 8, "--size", "64x48"
    )
    assert "100%" in done.stderr
    with av.open(str(tmp_path / "a.mp4")) as movie:
        frames = [frame.to_ndarray(format="gray").astype(int) for frame in movie.decode(video=0)]
    assert len(frames) == 8 and np.abs(frames[0] - frames[2]).mean() > 2


def test_info(command):
    said = command("info", "box.glb", "--units", "mm").stdout
    for fact in "y up", "units of mm", "Triangles  12", "0.001 x 0.003 x 0.002 m", uc.Renderer().adapter:
        assert fact in said


def test_demo_writes_pictures_and_scenes_and_says_where(command, tmp_path):
    said = command("demo", "-o", "shown").stdout
    for name in "still-life.png", "filters.png", "ball.gif", "town.png", "town.mp4", "town.toml":
        assert str(Path("shown", name)) in said
    hard, pcf, pcss, sampled = (
        np.diff(panel[100:, 20:-20, 1].astype(int), axis=0) ** 2
        for panel in np.array_split(uc.load_image(tmp_path / "shown/filters.png"), 4, 1)
    )
    assert hard.sum() > pcf.sum() > max(pcss.sum(), sampled.sum())
    with Image.open(tmp_path / "shown/ball.gif") as gif:
        assert gif.n_frames > 20
    assert uc.load(tmp_path / "shown/ball.toml").duration > 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["gone.glb"], "gone.glb: no such file"),
        (["empty.glb"], "empty.glb: the file is empty"),
        (["cut.glb"], "cut.glb: the GLB is cut short"),
        (["bad.toml"], "bad.toml: unknown key 'fog'"),
        (["box.glb", "--size", "big"], "--size: expected WxH"),
        (["box.glb", "--shadow", "soft"], "--shadow"),
        (["box.glb", "--view", "nan,3"], "--view"),
        (["textured.toml"], "out.png: this is one of the inputs"),
    ],
)
def test_bad_input_gets_one_line_and_spares_the_output(command, tmp_path, arguments, message):
    (tmp_path / "empty.glb").touch()
    (tmp_path / "cut.glb").write_bytes((tmp_path / "box.glb").read_bytes()[:-40])
    (tmp_path / "bad.toml").write_text("fog = 1")
    (tmp_path / "textured.toml").write_text("[[mesh]]\nshape = 'box'\nmaterial.texture = 'out.png'")
    uc.save_image(np.eye(4), tmp_path / "out.png")
    before = (tmp_path / "out.png").read_bytes()
    done = command("render", *arguments, "-o", "out.png")
    assert done.returncode == 1 and message in done.stderr and len(done.stderr.splitlines()) == 1
    assert (tmp_path / "out.png").read_bytes() == before


@pytest.mark.skipif(sys.platform != "linux", reason="hides Linux's drivers")
def test_with_no_adapter_the_message_names_the_package(command, tmp_path):
    hidden = dict.fromkeys(
        ("VK_DRIVER_FILES", "VK_ICD_FILENAMES", "__EGL_VENDOR_LIBRARY_FILENAMES"), "/none.json"
    )
    done = command("render", "box.glb", "-o", "out.png", env=os.environ | hidden)
    assert (
        done.returncode == 1 and "mesa-vulkan-drivers" in done.stderr and len(done.stderr.splitlines()) == 1
    )
    assert not (tmp_path / "out.png").exists()
