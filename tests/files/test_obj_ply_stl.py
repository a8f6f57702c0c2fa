import struct
import warnings

import numpy as np
import pytest
import reference
import trimesh
from PIL import Image

import umbracast as uc

TRIANGLE = "v 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0\nvt 1 0\nvt 0 1\n"
TEXTURED = f"mtllib a.mtl\n{TRIANGLE}usemtl skin\nf 1/1 2/2 3/3\n"
#: A square of side 3 with a notch of 1 × 2. A fan from its first corner covers the notch twice.
NOTCHED = [(0, 0), (3, 0), (3, 3), (2, 3), (2, 1), (1, 1), (1, 3), (0, 3)]


def written(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def test_negative_indices_count_back_from_where_they_stand(tmp_path):
    text = "v 0 0 0\nv 5 0 0\nv 0 1 0\nf -3 -2 -1\no next\nv 0 0 2\nv 1 0 2\nv 0 7 2\nf -3 -2 -1\n"
    scene = uc.load(written(tmp_path / "a.obj", text), up="z")
    assert scene.bounds.tolist() == [[0, 0, 0], [5, 7, 2]] and reference.area(scene) == 6


@pytest.mark.parametrize("start", range(8))
def test_concave_polygons_keep_their_area(tmp_path, start):
    text = "".join(f"v {x} 0 {y}\n" for x, y in np.roll(NOTCHED, start, 0)) + "f 1 2 3 4 5 6 7 8\n"
    assert reference.area(uc.load(written(tmp_path / "a.obj", text))) == 7


def test_map_coordinates_keep_their_millimetres(tmp_path):
    text = "v 612345.001 5712345.002 0\nv 612346 5712346 0\nv 612346 5712347 1\nf 1 2 3\n"
    low = uc.load(written(tmp_path / "a.obj", text), up="z").bounds[0]
    assert low == pytest.approx([612345.001, 5712345.002, 0], abs=1e-6)


@pytest.mark.parametrize(
    "named", [r".\maps\Red Skin.png", r"C:\Users\me\MAPS\red skin.PNG", "-s 1 1 1 maps/Red Skin.png"]
)
def test_textures_are_found_however_their_paths_were_written(tmp_path, named):
    (tmp_path / "maps").mkdir()
    Image.new("RGB", (2, 2), "red").save(tmp_path / "maps" / "Red Skin.png")
    written(tmp_path / "A.MTL", f"newmtl skin\r\nmap_Kd {named}\r\n")
    (mesh,) = uc.load(written(tmp_path / "模型 1.OBJ", "\ufeff" + TEXTURED.replace("\n", "\r\n"))).meshes
    assert mesh.material.texture.image[0, 0].tolist() == [255, 0, 0, 255] and mesh.material.color == (1, 1, 1)
    assert mesh.uv[mesh.faces[0]].tolist() == [[0, 1], [1, 1], [0, 0]]


@pytest.mark.parametrize(
    ("mtl", "missing"), [(None, "a.mtl"), ("newmtl skin\nmap_Kd gone.png\n", "gone.png")]
)
def test_a_missing_companion_costs_one_warning(tmp_path, mtl, missing):
    if mtl:
        written(tmp_path / "a.mtl", mtl)
    with pytest.warns(uc.UmbracastWarning, match=missing) as caught:
        assert uc.load(written(tmp_path / "a.obj", TEXTURED)).triangle_count == 1
    assert len(caught) == 1


def test_a_model_cannot_pull_in_pictures_from_elsewhere(tmp_path):
    Image.new("RGB", (2, 2)).save(tmp_path / "private.png")
    for named in "../private.png", tmp_path / "private.png":
        written(tmp_path / "download" / "a.mtl", f"newmtl skin\nmap_Kd {named}\n")
        with pytest.warns(uc.UmbracastWarning, match="not in the model's folder"):
            assert (
                uc.load(written(tmp_path / "download" / "a.obj", TEXTURED)).meshes[0].material.texture is None
            )


def test_mtl_values_and_vertex_colours(tmp_path):
    written(tmp_path / "a.mtl", "newmtl skin\nKd 1 0.2159 0\nKs .5 .5 .5\nNs 80\nKe 0 0 1\nd 0.25\n")
    material = uc.load(written(tmp_path / "a.obj", TEXTURED)).meshes[0].material
    assert material.color == pytest.approx((1, 128 / 255, 0), abs=1e-3)
    assert (material.specular, material.shininess, material.opacity) == (0.5, 80, 0.25)
    assert material.emissive == pytest.approx((0, 0, 1))
    (mesh,) = uc.load(
        written(tmp_path / "b.obj", "v 0 0 0 1 0 0\nv 1 0 0 0 1 0\nv 0 1 0 0 0 1\nf 1 2 3")
    ).meshes
    assert mesh.colors[:, :3].tolist() == (255 * np.eye(3)).tolist()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "the file is empty"),
        ("hello", "no triangles"),
        ("v 0 0 0\nv 1 nan 0\nv 0 1 0\nf 1 2 3\n", "line 2 is 'v 1 nan 0'"),
        ("v 0 0 0\nv 1,5 0 0\n", "line 2"),
        (TRIANGLE + "f 1 2 3\nf 1 2", "line 8 .* three corners"),
        (TRIANGLE + "f 1 2 3 9\n", "vertex index 9, out of range"),
        (TRIANGLE + "f 1/1 2/2 3/7\n", "texture index 7, out of range"),
        (TRIANGLE + "f 1 2 -9\n", "damaged|out of range"),
        (TRIANGLE + "f 1 2 3.7\n", "line 7"),
        (TRIANGLE + "f 1 2 4294967299\n", "line 7"),
    ],
)
def test_bad_obj_files(tmp_path, text, message):
    with pytest.raises(uc.InputError, match=rf"a\.obj: .*({message})"):
        uc.load(written(tmp_path / "a.obj", text))


@pytest.mark.parametrize("encoding", ["ascii", "binary_little_endian", "binary_big_endian"])
def test_ply_with_mixed_polygons_and_face_colours(tmp_path, encoding):
    header = (
        f"ply\nformat {encoding} 1.0\nMade by something\nelement vertex 8\n"
        "property double x\nproperty double y\nproperty float32 z\n"
        "element face 3\nproperty list uchar int vertex_indices\n"
        "property uchar red\nproperty uchar green\nproperty uchar blue\nend_header\n"
    )
    rows = [("ddf", (x, y, 0)) for x, y in NOTCHED]
    rows += [
        (f"B{len(face)}i3B", (len(face), *face, 200, 0, 0)) for face in ([0, 1, 2], range(8), [0, 1, 2, 7])
    ]
    if encoding == "ascii":
        body = "\n".join(" ".join(map(str, row)) for _, row in rows).encode()
    else:
        body = b"".join(
            struct.pack(("<" if "little" in encoding else ">") + kinds, *row) for kinds, row in rows
        )
    scene = uc.load(written(tmp_path / "a.ply", header.encode() + body))
    assert reference.area(scene) == 4.5 + 7 + 9
    assert (scene.meshes[0].colors == (200, 0, 0, 255)).all()


def exported(kind):
    ball = trimesh.creation.icosphere(1)
    data = ball.export(file_type=kind)
    return ball, f"a.{kind.partition('_')[0]}", data.encode() if isinstance(data, str) else data


@pytest.mark.parametrize("kind", ["ply", "stl", "stl_ascii", "obj", "glb"])
def test_whole_files_load_and_cut_ones_are_refused(tmp_path, kind):
    ball, name, data = exported(kind)
    assert reference.area(uc.load(written(tmp_path / name, data), units="cm")) == pytest.approx(
        ball.area / 1e4
    )
    with pytest.raises(uc.InputError, match=name):
        uc.load(written(tmp_path / name, data[: len(data) // 2 + 3]))


@pytest.mark.parametrize("kind", ["ply", "stl", "stl_ascii", "obj", "glb"])
def test_damage_gives_a_model_or_an_input_error(tmp_path, kind):
    _, name, data = exported(kind)
    rng, refused = np.random.default_rng(0), 0
    for _ in range(150):
        damaged = np.frombuffer(data, np.uint8).copy()
        damaged[rng.integers(rng.choice([200, len(data)]), size=3)] = rng.integers(256, size=3)
        try:
            with warnings.catch_warnings(action="ignore", category=uc.UmbracastWarning):
                assert np.isfinite(uc.load(written(tmp_path / name, damaged.tobytes())).bounds).all()
        except uc.InputError as error:
            assert name in str(error)
            refused += 1
    assert refused


@pytest.mark.parametrize("diffuse", ["0.2159", "0,2159 0,2159 0,2159", "0.2159 0.2159 0.2159  # grey"])
def test_obj_as_other_programs_write_it(tmp_path, diffuse):
    written(tmp_path / "a.mtl", f"newmtl Old Paint\nKd 1 0 0\nnewmtl Old Wood\nKd {diffuse}\n")
    text = f"mtllib a.mtl\n{TRIANGLE}usemtl Old Wood\nf 1 2 3 # the only face"
    material = uc.load(written(tmp_path / "a.obj", text)).meshes[0].material
    assert material.color == pytest.approx([128 / 255] * 3, abs=1e-3)
