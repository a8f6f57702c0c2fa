"""An output is written whole or not at all, and never over an input."""

import errno
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import samples
from videos import eventually

import umbracast as uc

resource = pytest.importorskip("resource")
NOISE = np.random.default_rng(0).integers(256, size=(120, 160, 3), dtype=np.uint8)


@pytest.fixture(scope="module")
def writers():
    spots = np.random.default_rng(1).uniform((-30, -30, 0), (30, 30, 2), (300, 3))
    camera = uc.Camera((0, -20, 30), (0, 0, 0))
    scene = uc.Scene([uc.plane(60), uc.box(instances=spots), uc.Projector(camera, NOISE)])
    seen, ortho = uc.viewshed(scene, camera, resolution=0.2), uc.Orthophoto(scene, 0.2)
    return {f"seen.{suffix}": seen.save for suffix in ("tif", "png", "geojson", "csv", "glb", "ply")} | {
        "ortho.tif": ortho.save,
        "scene.toml": lambda path: uc.save_scene(scene, path),
        **dict.fromkeys(["a.png", "a.jpg"], lambda path: uc.save_image(NOISE, path)),
        **dict.fromkeys(["a.mp4", "a.gif"], lambda path: uc.save_movie([NOISE] * 3, path)),
    }


def test_a_full_disk_harms_no_earlier_file(writers, tmp_path):
    """A limit on a file's size makes writes fail as a full disk does, at their start or near their end."""
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    for name, write in writers.items():
        (folder := tmp_path / name).mkdir()
        write(folder / name)
        before = {file: file.read_bytes() for file in folder.iterdir()}
        for room in 100, max(map(len, before.values())) - 20:
            resource.setrlimit(resource.RLIMIT_FSIZE, (room, usual[1]))
            try:
                with pytest.raises(uc.InputError, match="cannot be written"):
                    write(folder / name)
            finally:
                resource.setrlimit(resource.RLIMIT_FSIZE, usual)
            assert {file: file.read_bytes() for file in folder.iterdir()} == before, name


def test_a_read_only_folder_is_named(writers, tmp_path, monkeypatch):
    def refuse(*_):
        raise PermissionError(errno.EACCES, "Permission denied")

    tmp_path.chmod(0o555)
    if os.geteuid() == 0:  # who may write anywhere
        monkeypatch.setattr(Path, "touch", refuse)
    for name, write in writers.items():
        with pytest.raises(uc.InputError, match=rf"{name}: cannot be written \(Permission denied"):
            write(tmp_path / name)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interruption_leaves_only_what_was_there(stop, tmp_path):
    samples.gltf(tmp_path / "a.glb")
    (tmp_path / "a.mp4").write_text("earlier")
    words = "-m umbracast render a.glb -o a.mp4 --turntable --duration 9000 --size 64x64"
    with subprocess.Popen(
        [sys.executable, *words.split()], cwd=tmp_path, stderr=subprocess.PIPE, text=True
    ) as run:
        eventually(lambda: len(list(tmp_path.iterdir())) > 2, 60)
        run.send_signal(stop)
        assert "Traceback" not in run.communicate(timeout=60)[1] and run.returncode
    assert (
        sorted(file.name for file in tmp_path.iterdir()) == ["a.glb", "a.mp4"]
        and (tmp_path / "a.mp4").read_text() == "earlier"
    )


@pytest.mark.parametrize(
    "words",
    [
        "render part.glb --project photo.png --from 0,0,9 -o photo.png",
        "viewshed land.tif --observer 500020,5779980 -o land.tif",
        "viewshed site.toml --observers observers.csv -o observers.csv",
        "sun site.toml --date 2027 --proposed part.glb -o part.glb",
        "sun site.toml --date 2027 --points points.csv --intervals points.csv",
        "coverage site.toml cameras.csv -o cameras.csv",
        "coverage site.toml cameras.csv --zones zones.geojson -o zones.geojson",
        "calibrate site.toml pairs.csv --photo photo.png -o photo.png",
        "calibrate site.toml pairs.csv --photo photo.png -o site.toml",
        "ortho land.tif -o land.tif",
    ],
)
def test_no_command_overwrites_its_input(words, command, tmp_path):
    samples.write_all(tmp_path), uc.save_image(NOISE, tmp_path / "photo.png")
    uc.save_scene(samples.SITE, tmp_path / "site.toml")
    assert "this is one of the inputs" in command(*words.split()).stderr
