"""What OBJ, MTL, PLY and STL files say about shape and colour, as real exporters write it."""

import os
import random
import struct
import sys
import unicodedata
import warnings

import numpy as np
import pytest
import reference
import trimesh
from damage import check_damage
from PIL import Image

import umbracast as uc

SQUARE = "v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\nvt 0 0\nvt 1 0\nvt 1 1\nvt 0 1\n"
SKIN = f"mtllib a.mtl\n{SQUARE}usemtl skin\nf 1/1 2/2 3/3 4/4\n"
#: In Shift-JIS, GBK and Big5, the last byte of some of these is a backslash.
NAMES = [
    ("gbk", "贴图", "玻璃"),
    ("gbk", "地面", "乗"),
    ("shift_jis", "表", "ソ"),
    ("big5", "功", "許"),
    ("latin-1", "façade", "pâte"),
    ("cp1251", "стена", "окно"),
    ("euc_kr", "유리", "벽"),
]


def load(folder, obj=SKIN, mtl=None):
    for name, text in ("a.obj", obj), ("a.mtl", mtl):
        if text:
            (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return uc.load_model(folder / "a.obj", up="z").meshes


def texel(image, u, v):
    """The texel at repeating coordinates whose v runs upwards."""
    return image[-1 - int(v % 1 * len(image)), int(u % 1 * image.shape[1])].tolist()


def shown(mesh, texture, x, y):
    """The texel at a point of the unit square."""
    mapping = np.linalg.lstsq(np.c_[mesh.vertices[:, :2], np.ones(len(mesh.uv))], mesh.uv)[0]
    u, v = np.array([x, y, 1]) @ mapping
    return texel(texture.image, u, 1 - v)


@pytest.mark.parametrize("on_disk", ["text", "decomposed", "bytes"])
@pytest.mark.parametrize(("encoding", "first", "second"), NAMES)
def test_names_and_file_names_in_code_pages(tmp_path, encoding, first, second, on_disk):
    if on_disk == "bytes" and (sys.platform != "linux" or b"\\" in (first + second).encode(encoding)):
        pytest.skip("a file cannot have this name")

    def stored(name):
        if on_disk == "bytes":
            return os.fsdecode(name.encode(encoding))
        return unicodedata.normalize("NFD" if on_disk == "decomposed" else "NFC", name)

    (folder := tmp_path / stored(first)).mkdir()
    Image.new("RGB", (1, 1), "red").save(folder / stored(f"{first}.png"), "png")
    Image.new("RGB", (1, 1), "blue").save(folder / stored(f"{second}.png"), "png")
    mtl = "".join(f"newmtl {name}\r\nmap_Kd {first}\\{name}.png\r\n" for name in (first, second))
    (tmp_path / stored(f"{second}.mtl")).write_bytes(mtl.encode(encoding))
    faces = f"usemtl {first}\nf 1/1 2/2 3/3\nusemtl {second}\nf 1/1 3/3 4/4\n"
    (tmp_path / "m.obj").write_bytes(f"mtllib {second}.mtl\n{SQUARE}{faces}".encode(encoding))
    red, blue = uc.load_model(tmp_path / "m.obj", clear=second).meshes
    assert [texel(mesh.material.texture.image, 0, 0)[:3] for mesh in (red, blue)] == [
        [255, 0, 0],
        [0, 0, 255],
    ]
    assert red.material.name != blue.material.name and (red.is_clear, blue.is_clear) == (None, True)


def test_utf16_a_comment_that_ends_in_a_folder_and_a_renamed_library(tmp_path):
    obj = "# from C:\\models\\\n" + SKIN.replace("mtllib a.mtl\n", "") + "mtllib ????.mtl\n"
    (mesh,) = load(tmp_path, obj.encode("utf-16"), "newmtl skin\nKd 1 0 0\n")
    assert mesh.triangle_count == 2 and mesh.material.color == pytest.approx((1, 0, 0))


@pytest.mark.parametrize("seed", range(20))
def test_each_map_has_its_own_scale_and_offset(tmp_path, seed):
    rng, mtl, maps = random.Random(seed), "newmtl skin\n", {}
    for keyword in "map_Kd", "map_d", "map_Ke":
        image = np.random.default_rng([seed, len(maps)]).integers(256, size=(4, 4, 3), dtype=np.uint8)
        Image.fromarray(image.repeat(16, 0).repeat(16, 1)).save(tmp_path / f"{keyword} 1.png")
        scale = rng.choice([-1, 1]) * rng.choice([1, 2, 4]) * np.ones(2)
        offset = np.array([rng.randrange(-4, 4) / 4 for _ in "uv"])
        options = ["-s {} {}".format(*scale) + rng.choice(["", " 1"]), "-o {} {} 0".format(*offset)]
        options += ["-imfchan b" if keyword == "map_d" else "-blendu on", "-bm 0.2"]
        words = [" ".join(rng.sample(options, 4)), f"{keyword} 1.png"]
        mtl += f"{keyword} {' '.join(words[:: rng.choice([1, -1])])}\n"
        maps[keyword] = lambda point, i=image, s=scale, o=offset: texel(i, *(point * s + o))
    (mesh,) = load(tmp_path, mtl=mtl)
    for point in (np.random.default_rng(seed).integers(16, size=(12, 2)) + 0.5) / 16:
        assert shown(mesh, mesh.material.texture, *point) == [*maps["map_Kd"](point), maps["map_d"](point)[2]]
        assert shown(mesh, mesh.material.emissive_texture, *point)[:3] == maps["map_Ke"](point)


@pytest.mark.parametrize(
    ("statements", "expected"),
    [
        ("map_Kd -mm 0 0.2159 t.png", [128, 0, 0, 255]),
        ("map_Kd -mm 1 -1 t.png", [0, 255, 255, 255]),
        ("map_Kd t.png\nmap_d t.png", [255, 0, 0, 255]),
        ("map_d t.png", [255, 255, 255, 76]),
        ("map_d -imfchan r -mm 0.2 0.4 t.png", [255, 255, 255, 153]),
    ],
)
def test_the_range_and_the_channel_of_a_map(tmp_path, statements, expected):
    Image.new("RGB", (2, 2), "red").save(tmp_path / "t.png")
    (mesh,) = load(tmp_path, mtl=f"newmtl skin\n{statements}\n")
    assert texel(mesh.material.texture.image, 0, 0) == expected


@pytest.mark.parametrize(
    ("statements", "opacity"),
    [
        ("d 0,25", 0.25),
        ("d -halo 0.25", 0.25),
        ("illum 4\nTf .25 .25 .25", 0.25),
        ("illum 2\nTf .2 .2 .2", 1),
    ],
)
def test_opacity(tmp_path, statements, opacity):
    assert load(tmp_path, mtl=f"newmtl skin\n{statements}\n")[0].material.opacity == opacity


def test_faces_with_no_coordinates_for_their_texture_take_kd(tmp_path):
    Image.new("RGB", (2, 2), "red").save(tmp_path / "t.png")
    obj = f"mtllib a.mtl\n{SQUARE}usemtl skin\nf 1 2 3\n"
    assert load(tmp_path, obj, "newmtl skin\nKd 0 0 1\nmap_Kd t.png")[0].material.color == pytest.approx(
        (0, 0, 1)
    )


@pytest.mark.parametrize(
    ("obj", "mtl", "message"),
    [
        (SKIN, "Kd spectral a.rfl", "Kd is ignored"),
        (SKIN, "Ks nan 0 0", "Ks is ignored"),
        (SKIN.replace("4/4", "4/9"), "", "texture indices"),
        (SKIN.replace("4/4", "4/4/-2") + "vn 1e40 0 0\n", "", "normal indices"),
        (SKIN + "cstype bspline\nsurf 0 1 0 1 1 2 3 4\n", "", "free-form"),
    ],
)
def test_one_bad_value_costs_a_warning(tmp_path, obj, mtl, message):
    with pytest.warns(uc.UmbracastWarning, match=message):
        assert load(tmp_path, obj, f"newmtl skin\n{mtl}\n")[0].triangle_count == 2


def test_smoothing_groups_round_a_drum_and_keep_its_rims_sharp(tmp_path):
    angles = np.linspace(0, 2 * np.pi, 12, endpoint=False)
    obj = "".join(f"v {np.cos(a)} {np.sin(a)} {z}\n" for z in (0, 1) for a in angles)
    for i in range(12):
        obj += "s 1\n" if i % 2 else "s  1 # side\n"
        obj += f"f {i + 1} {(i + 1) % 12 + 1} {(i + 1) % 12 + 13} {i + 13}\n"
    obj += f"s 2\nf {' '.join(map(str, range(13, 25)))}\ns off\nf {' '.join(map(str, range(12, 0, -1)))}\n"
    (mesh,) = load(tmp_path, obj)
    for corners, normals in zip(mesh.vertices[mesh.faces], mesh.normals[mesh.faces], strict=True):
        expected = corners * ((1, 1, 0) if np.ptp(corners[:, 2]) else (0, 0, 1))
        assert normals == pytest.approx(expected, abs=1e-6)
    assert load(tmp_path, f"{SQUARE}s 0\nf 1 2 3\n")[0].normals is None


@pytest.mark.parametrize("seed", range(30))
def test_a_bent_polygon_keeps_its_whole_outline(tmp_path, seed):
    rng = np.random.default_rng(seed)
    ring = np.array([(0, 0), (2, 0), (4, 0), (4, 2), (2, 2), (2, 4), (0, 4), (0, 2)], float)
    ring = np.c_[ring, rng.integers(-1, 2, 8) * rng.choice([0.1, 3])]
    ring[1, 2] = ring[0, 2] + 1
    ring = np.roll(ring, seed, 0)
    (mesh,) = load(tmp_path, "".join(f"v {x} {y} {z}\n" for x, y, z in ring) + "f 1 2 3 4 5 6 7 8\n")
    edges = {(face[n - 1], face[n]) for face in mesh.faces.tolist() for n in range(3)}
    assert {edge for edge in edges if edge[::-1] not in edges} == {(n, (n + 1) % 8) for n in range(8)}


def write_ply(file, vertex, face, comments="", binary=False):
    """`vertex` and `face` hold columns by their declarations, such as "uchar red"."""
    codes = {"uchar": "B", "ushort": "H", "int": "i", "float": "f"}
    header, values = f"ply\nformat {'binary_little_endian' if binary else 'ascii'} 1.0\n{comments}", []
    for name, columns in ("vertex", vertex), ("face", face):
        rows = list(zip(*columns.values(), strict=True))
        header += f"element {name} {len(rows)}\n" + "".join(f"property {each}\n" for each in columns)
        for row in rows:
            for words, value in zip(map(str.split, columns), row, strict=True):
                is_list = words[0] == "list"
                values += [("B", len(value))] if is_list else []
                values += [(codes[words[-2]], item) for item in (value if is_list else [value])]
    body = (struct.pack(f"<{code}", value) if binary else f"{value}\n".encode() for code, value in values)
    file.write_bytes(f"{header}end_header\n".encode() + b"".join(body))
    return file


CORNERS = {"float x": [0, 1, 1, 0], "float y": [0, 0, 1, 1], "float z": [0, 0, 0, 0]}
HALVES = {"list uchar int vertex_indices": [[0, 1, 2], [0, 2, 3]]}


def textured_ply(folder, binary=False):
    for color in "red", "blue":
        Image.new("RGB", (1, 1), color).save(folder / f"{color} one.png")
    face = {
        "list uchar int vertex_indices": [[0, 1, 3], [0, 1, 2, 3], [1, 2, 3]],
        "list uchar float texcoord": [[], [0, 0, 1, 0, 1, 1, 0, 1], [1, 0, 1, 1, 0, 1]],
        "int texnumber": [0, 1, 0],
    }
    colors = {f"uchar {name}": [9] * 4 for name in ("red", "green", "blue")}
    comments = "comment TextureFile red one.png\r\ncomment TextureFile blue one.png\n"
    return write_ply(folder / "a.ply", CORNERS | colors, face, comments, binary)


@pytest.mark.parametrize("binary", [False, True])
def test_ply_with_several_textures(tmp_path, binary):
    plain, red, blue = uc.load(textured_ply(tmp_path, binary)).meshes
    assert plain.material.texture is None and (plain.colors[:, :3] == 9).all()
    for mesh, color, count in (red, [255, 0, 0], 1), (blue, [0, 0, 255], 2):
        assert texel(mesh.material.texture.image, 0, 0)[:3] == color and mesh.colors is None
        assert mesh.triangle_count == count and (mesh.uv == mesh.vertices[:, :2] * (1, -1) + (0, 1)).all()


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize(
    ("kind", "values", "expected"),
    [
        ("uchar", [0, 1, 1, 0], [0, 1, 1, 0]),
        ("ushort", [0, 65535, 257, 32896], [0, 255, 1, 128]),
        ("float", [-0.01, 1.01, 0.2, float("nan")], [0, 255, 51, 255]),
        ("float", [0, 255, 51, 3], [0, 255, 51, 3]),
    ],
)
def test_ply_colour_types(tmp_path, kind, values, expected, binary):
    colors = {f"{kind} {name}": values for name in ("red", "green", "blue")} | {f"{kind} alpha": [0] * 4}
    (mesh,) = uc.load(write_ply(tmp_path / "a.ply", CORNERS | colors, HALVES, binary=binary)).meshes
    assert mesh.colors.tolist() == [[value] * 3 + [255] for value in expected]


def test_ply_faces_with_alpha_are_glass(tmp_path):
    colors = {f"uchar {name}": [255, 60] for name in ("red", "green", "blue", "alpha")}
    scene = uc.load(write_ply(tmp_path / "a.ply", CORNERS, HALVES | colors))
    lit = uc.visible(scene, uc.DirectionalLight((0, 0, -1)), [(0.8, 0.2, -1), (0.2, 0.8, -1)])
    assert lit.tolist() == [False, True]


@pytest.mark.parametrize("bad", ["nan", "-nan(ind)", "-1.#IND00", "1.#INF", "1e300"])
def test_a_bad_normal_in_ply_or_stl_costs_that_normal(tmp_path, bad, caplog):
    normals = {"float nx": [0, bad, 0, 0], "float ny": [0] * 4, "float nz": [1] * 4}
    (mesh,) = uc.load(write_ply(tmp_path / "a.ply", CORNERS | normals, HALVES)).meshes
    assert mesh.normals[:, 2].tolist() == [1, 0, 1, 1]
    facet = (
        f"facet normal {bad} 0 0\nouter loop\nvertex 0 0 0\nvertex 2 0 0\nvertex 0 1 0\nendloop\nendfacet\n"
    )
    (tmp_path / "a.stl").write_text(f"solid a\n{facet}endsolid a\n")
    assert reference.area(uc.load(tmp_path / "a.stl")) == 1 and not caplog.text


@pytest.mark.parametrize(
    ("comment", "attributes", "expected"),
    [
        (b"VisCAM", [0x8000 | 31 << 10, 0], [[255, 0, 0], [204, 204, 204]]),
        (b"COLOR=\x00\x80\x00\xff", [31, 0x8000], [[255, 0, 0], [0, 128, 0]]),
        (b"COLOR=\x00\x80\x00\xff", [0, 0], [[0, 128, 0], [0, 128, 0]]),
        (b"solid", [0x2020, 0x2020], None),
    ],
)
def test_stl_colours(tmp_path, comment, attributes, expected):
    faces = b"".join(struct.pack("<12fH", np.nan, 0, 0, *np.eye(3).ravel(), each) for each in attributes)
    (tmp_path / "a.stl").write_bytes(comment.ljust(80) + struct.pack("<I", 2) + faces)
    (mesh,) = uc.load(tmp_path / "a.stl").meshes
    assert expected == (None if mesh.colors is None else mesh.colors[::3, :3].tolist())


def test_damage(tmp_path, capfd):
    check_damage(uc.load_model, textured_ply(tmp_path), capfd)
    ball = trimesh.creation.icosphere(0).export(file_type="obj")
    mtl = (
        "newmtl skin\nKd 1 1 1\nmap_Kd -s 2 2 -mm 0 1 red one.png\nmap_d -o 1 0 -s 3 1 -mm 0 1 blue one.png\n"
    )
    load(tmp_path, f"s 1\n{ball}\n{SKIN}", mtl)

    def read(file):
        """Damage to a library never costs the model, so a warning stands in for a refusal."""
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", uc.UmbracastWarning)
            assert len(uc.load_model(tmp_path / "a.obj").meshes) in (1, 2)
        if caught:
            raise uc.InputError(file.name)

    check_damage(read, tmp_path / "a.mtl", capfd)
    check_damage(uc.load_model, tmp_path / "a.obj", capfd)
