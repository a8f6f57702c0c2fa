"""The manual's examples run as they are written."""

import re
from pathlib import Path

import numpy as np
import pytest
import rasterio
import trimesh

import umbracast as uc

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(language):
    found = (
        (page, re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S))
        for page in PAGES
    )
    return [pytest.param(code, id=page.name) for page, codes in found for code in codes]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    trimesh.creation.box().export("chair.glb")
    uc.save_image(np.eye(8), "dots.png")
    Path("cameras.csv").write_text(blocks("csv")[0].values[0])
    transform = rasterio.Affine(0.001, 0, 8.996, 0, -0.001, 52.004)
    with rasterio.open("dem.tif", "w", "GTiff", 8, 8, 1, "EPSG:4326", transform, "float32") as dem:
        dem.write(np.ones((1, 8, 8)))


@pytest.mark.parametrize("code", blocks("python"))
def test_python_examples_write_pictures(code):
    exec(code, {})
    written = [file for file in Path().glob("*.png") if file.name != "dots.png"]
    assert written and all(uc.load_image(file)[..., :3].std() > 10 for file in written)


@pytest.mark.parametrize("text", blocks("toml"))
def test_scene_files_draw(text):
    Path("scene.toml").write_text(text, "utf-8")
    assert uc.render(uc.load("scene.toml"), size=(160, 90))[..., :3].std() > 10
