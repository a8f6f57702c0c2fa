"""A face that is written twice, once for each side, shows each side's material and counts once."""

import numpy as np
import pytest
import reference
import trimesh

import umbracast as uc
from umbracast.analysis.face_sampling import face_samples
from umbracast.scene.meshes.back_to_back import BACK, FRONT, doubled_faces, sides_of_triangles

OUTLINES = (
    [(0, 0), (3, 0), (0, 3)],
    [(0, 0), (3, 0), (3, 3), (0, 3)],
    [(0, 0), (3, 0), (3, 3), (2, 3), (2, 1), (1, 1), (1, 3), (0, 3)],
    [(0, 1), (1, 0), (2, 0), (3, 1), (2, 3), (1, 3)],
)
RED, GREEN = (uc.Material(0, emissive=color, specular=0) for color in ("red", "lime"))


def write_doubled(folder, seed):
    """Polygons that are red above and green below, with their copies in any order and from any corner."""
    rng = np.random.default_rng(seed)
    lines, faces, count = ["mtllib m.mtl"], [], 0
    for x in range(0, 16, 4):
        outline = np.array(OUTLINES[rng.integers(4)], float)
        ring = np.c_[outline + np.array([x, 0]), outline @ rng.integers(-2, 3, 2) / 8]
        if len(ring) == 4:
            ring[0, 2] += rng.choice([0, 0.3])
        for material, step in ("above", 1), ("below", -1):
            lines += [f"v {x} {y} {z}" for x, y, z in np.roll(ring[::step], rng.integers(8), 0)]
            faces.append(f"usemtl {material}\nf {' '.join(map(str, count + 1 + np.arange(len(ring))))}")
            count += len(ring)
    (folder / "m.mtl").write_text("newmtl above\nKd 0 0 0\nKe 1 0 0\nnewmtl below\nKd 0 0 0\nKe 0 1 0\n")
    (folder / "m.obj").write_text("\n".join([*lines, *rng.permutation(faces)]))
    return folder / "m.obj"


def colours_from(scene, z):
    """How many pixels are red, and how many green."""
    x, y, _ = scene.bounds.mean(0)
    picture = uc.render(scene, uc.Camera((x + 1, y - 2, z), (x, y, 0), size=(96, 64))).astype(int)
    difference = picture[..., 0] - picture[..., 1]
    return (difference > 100).sum(), (difference < -100).sum()


@pytest.mark.parametrize("seed", range(40))
def test_twins_are_found_however_they_are_triangulated(tmp_path, seed):
    scene = uc.load(write_doubled(tmp_path, seed), up="z")
    sides = doubled_faces(scene.placed_meshes())
    for index, mesh in enumerate(scene.meshes):
        a, b, c = mesh.vertices[mesh.faces].swapaxes(0, 1)
        assert (
            sides[index][np.cross(b - a, c - a).any(1)] == (FRONT if mesh.material.name == "above" else BACK)
        ).all()


@pytest.mark.parametrize("seed", range(4))
def test_each_side_shows_its_own_material(tmp_path, seed):
    model = uc.load_model(write_doubled(tmp_path, seed), up="z", at=(9, 52, 0) if seed % 2 else None)
    model.scale = (-1, 1, 1) if seed > 1 else 1
    scene = uc.Scene([model])
    (red, green), (red_below, green_below) = colours_from(scene, 25), colours_from(scene, -25)
    assert red > 50 and green_below > 50 and green == red_below == 0
    assert all(mesh.material.double_sided for mesh in scene.meshes)


def test_a_face_with_no_twin_keeps_both_sides_and_so_does_one_whose_twin_moves_away():
    corners = [(0, 0, 0), (4, 0, 0), (0, 4, 0), (4, 4, 0)]
    top = uc.Mesh(corners, [(0, 1, 2), (1, 3, 2)], material=RED, instances=[(0, 0, 0), (5, 0, 0)])
    bottom = uc.Mesh(corners, [(2, 1, 0)], material=GREEN, instances=top.instances)
    scene = uc.Scene([top, bottom])
    red, green = colours_from(scene, -15)
    assert red == pytest.approx(green, rel=0.2) and colours_from(scene, 15)[1] == 0
    bottom.translation = (0, 0, 1)
    assert colours_from(scene, -15)[0] == pytest.approx(2 * red, rel=0.25)


def test_a_small_sign_is_found_in_a_large_scan():
    ball = trimesh.creation.icosphere(5, 9)
    sign = [uc.Mesh(np.eye(3), [face]) for face in ((0, 1, 2), (2, 1, 0))]
    assert doubled_faces(uc.Scene([uc.Mesh(ball.vertices, ball.faces), *sign]).placed_meshes()).keys() == {
        1,
        2,
    }


def test_thin_solids_and_objects_that_touch_are_not_doubled():
    shapes = [trimesh.creation.box((9, 9, 0.001)), trimesh.creation.icosphere(3).apply_scale((9, 9, 0.2))]
    meshes = [uc.Mesh(shape.vertices, shape.faces) for shape in shapes]
    roof = [(0, 0, 0), (9, 0, 0), (9, 9, 0), (0, 9, 0), (4, 4, 1)]
    meshes.append(uc.Mesh(roof, [(4, 0, 1), (4, 1, 2), (4, 2, 3), (4, 3, 0), (0, 3, 2), (0, 2, 1)]))
    meshes.append(uc.Mesh(np.eye(3), [(0, 1, 2), (2, 1, 0)], objects=[0, 1], ids=["a", "b"]))
    assert not sides_of_triangles(uc.Scene(meshes).placed_meshes()).any()


def test_a_doubled_glass_roof_is_not_taken_for_twice_its_size():
    corners = [(0, 0, 5), (20, 0, 5), (20, 20, 5), (0, 20, 5)]
    faces = [(0, 1, 2), (0, 2, 3), (3, 2, 1), (3, 1, 0)]
    scene = uc.Scene([uc.Mesh(corners, faces, material=uc.Material(opacity=0.6))])
    assert uc.visible(scene, uc.DirectionalLight((0, 0, -1)), [(5, 6, 0)]).all()
    assert reference.area(scene) == 800


@pytest.mark.parametrize("suffix", ["glb", "ply", "stl"])
def test_a_doubled_sheet_is_sampled_once_in_any_format(tmp_path, suffix):
    corners = [(0, 0, 0), (3, 0, 0), (3, 2, 0), (0, 2, 0)]
    sheet = trimesh.Trimesh(corners, [(0, 1, 2), (2, 3, 0), (3, 2, 1), (1, 0, 3)], process=False)
    sheet.export(tmp_path / f"a.{suffix}")
    samples = face_samples(uc.load(tmp_path / f"a.{suffix}", up="z"), 1)
    assert samples.areas.sum() == pytest.approx(6) and (samples.normals[:, 2] == 1).all()
