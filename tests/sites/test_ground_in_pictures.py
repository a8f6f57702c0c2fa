"""Pictures show the same ground that the numbers use: the floor that takes paint, and the ground's tint."""

import subprocess
import sys

import numpy as np
import pytest
from PIL import Image
from sample_scenes import floor_points, pixel_at, top_down_camera
from site_generator import LAND_KINDS, block, make_site

import umbracast as uc

ABOVE = top_down_camera(160)


def beam(source="white"):
    return uc.Projector(uc.Camera((0, 0, 300), (0, 0, 0), ortho_height=200, size=(64, 64)), source)


def with_a_basement():
    return [block((10, 10, 10), -30, 0, 0), block((10, 10, 10), 30, 0, 0), block((10, 10, 26), 0, 30, -6)]


def on_a_slope():
    return [block((10, 10, 10), x, y, 20 + 0.1 * (x - 5)) for x in range(-60, 61, 30) for y in (-30, 30)]


def test_nothing_is_painted_beyond_a_models_own_land(renderer):
    scene = uc.Scene([uc.plane(60), block((10, 10, 10), 0, 0, 0), beam()], ground=True)
    x, y = floor_points(ABOVE)
    assert ((renderer.paint(scene, ABOVE)[..., 3] > 0) == (np.maximum(abs(x), abs(y)) < 30)).all()
    photo = uc.Orthophoto(scene, 1, bounds=(-50, -50, 50, 50), renderer=renderer).picture()
    assert (photo[..., 3] > 0).sum() == 60 * 60


@pytest.mark.parametrize(
    ("meshes", "level", "point"),
    [(with_a_basement, None, (0, 0, 0)), (with_a_basement, 2, (0, 0, 2)), (on_a_slope, None, (30, 0, 23))],
)
def test_paint_lands_at_the_height_of_an_assumed_ground(renderer, meshes, level, point):
    """A narrow beam at 45° lands as far from its target as the floor is from the target's height."""
    spot = uc.Camera(np.add(point, (0, -15, 15)), point, ortho_height=3, size=(16, 16))
    scene = uc.Scene([*meshes(), uc.Projector(spot, "white")], ground=True, ground_level=level)
    camera = top_down_camera(20, at=point[:2])
    is_painted = renderer.paint(scene, camera)[..., 3] > 0
    assert [each[is_painted].mean() for each in floor_points(camera)] == pytest.approx(point[:2], abs=0.3)


def test_a_given_level_catches_the_shadow_of_the_lowest_mesh(renderer):
    scene = uc.Scene([uc.plane(10, translation=(0, 0, 20))], ground=True, ground_level=0)
    visibility = renderer.visibility(scene, ABOVE, uc.DirectionalLight((1, 0, -1)))
    assert [pixel_at(visibility, ABOVE, (x, 0, 0)) for x in (10, 20, 30)] == [1, 0, 1]


def test_an_ambiguous_ground_stops_no_picture(renderer, monkeypatch):
    def refuse(scene):
        raise uc.InputError("this may be a building or the ground")

    monkeypatch.setattr("umbracast.rendering.floor.find_ground", refuse)
    scene = uc.Scene([block((20, 20, 10), 0, 0, 0), beam()], ground=True)
    assert (renderer.paint(scene, ABOVE)[..., 3] > 0).sum() == 20 * 20


def test_a_plain_picture_does_not_load_numba():
    program = (
        "import sys, umbracast as uc\n"
        "for level in None, -2:\n"
        "    uc.render(uc.Scene([uc.box()], ground=True, ground_level=level), size=(8, 8))\n"
        "assert 'numba' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize("kind", LAND_KINDS)
def test_the_tint_covers_open_ground_and_changes_no_answer(renderer, kind):
    site = make_site(1, kind)
    ground = uc.find_ground(site.scene)
    tint = ground.mesh()
    for x, y, z in site.open_ground[:4]:
        camera = uc.Camera((x, y, z + 1), (x, y, z), vfov=1, size=(1, 1))
        assert renderer.depth(uc.Scene([tint]), camera)[0, 0] == pytest.approx(1, abs=0.2)
    site.scene.add(tint)
    assert uc.find_ground(site.scene).description == ground.description


def test_the_tint_of_a_terrain_lies_under_its_cover_and_leaves_out_holes():
    heights = np.full((5, 5), 7.0)
    heights[0, 0] = np.nan
    terrain = uc.Terrain(heights, (1, 0, 0, 0, -1, 5), cover=np.full((5, 5), 10))
    tint = uc.find_ground(uc.Scene([terrain])).mesh()
    assert len(tint.faces) == 2 * 15 and tint.vertices[tint.faces, 2] == pytest.approx(7, abs=0.01)


def test_show_ground_tells_modelled_ground_from_assumed(command, tmp_path):
    colors = []
    for land in [uc.plane(100)], []:
        camera = top_down_camera(100, (32, 32))
        uc.save_scene(uc.Scene([*land, *with_a_basement(), camera]), tmp_path / "site.toml")
        command("render", "site.toml", "--show-ground", "-o", "ground.png")
        colors.append(Image.open(tmp_path / "ground.png").getpixel((16, 16)))
    (land_red, _, land_blue, *_), (assumed_red, _, assumed_blue, *_) = colors
    assert land_blue > land_red + 60 and assumed_red > assumed_blue + 60
