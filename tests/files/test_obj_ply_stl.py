import random
import struct
import warnings

import numpy as np
import pytest
import reference
import trimesh
from PIL import Image

import umbracast as uc
from umbracast.io.models.obj import parser as obj_parser

TRIANGLE = "v 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0\nvt 1 0\nvt 0 1\n"
TEXTURED = f"mtllib a.mtl\n{TRIANGLE}usemtl skin\nf 1/1 2/2 3/3\n"
#: A square of side 3 with a notch of 1 × 2. A fan from its first corner covers the notch twice.
NOTCHED = [(0, 0), (3, 0), (3, 3), (2, 3), (2, 1), (1, 1), (1, 3), (0, 3)]


def write(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def test_negative_indices_count_back_from_where_they_stand(tmp_path):
    text = "v 0 0 0\nv 5 0 0\nv 0 1 0\nf -3 -2 -1\no next\nv 0 0 2\nv 1 0 2\nv 0 7 2\nf -3 -2 -1\n"
    scene = uc.load(write(tmp_path / "a.obj", text), up="z")
    assert scene.bounds.tolist() == [[0, 0, 0], [5, 7, 2]] and reference.area(scene) == 6


@pytest.mark.parametrize("start", range(8))
def test_concave_polygons_keep_their_area(tmp_path, start):
    text = "".join(f"v {x} 0 {y}\n" for x, y in np.roll(NOTCHED, start, 0)) + "f 1 2 3 4 5 6 7 8\n"
    assert reference.area(uc.load(write(tmp_path / "a.obj", text))) == 7


def test_map_coordinates_keep_their_millimetres(tmp_path):
    text = "v 612345.001 5712345.002 0\nv 612346 5712346 0\nv 612346 5712347 1\nf 1 2 3\n"
    low = uc.load(write(tmp_path / "a.obj", text), up="z").bounds[0]
    assert low == pytest.approx([612345.001, 5712345.002, 0], abs=1e-6)


@pytest.mark.parametrize(
    "reference_path", [r".\maps\Red Skin.png", r"C:\Users\me\MAPS\red skin.PNG", "-s 1 1 1 maps/Red Skin.png"]
)
def test_textures_are_found_however_their_paths_were_written(tmp_path, reference_path):
    (tmp_path / "maps").mkdir()
    Image.new("RGB", (2, 2), "red").save(tmp_path / "maps" / "Red Skin.png")
    write(tmp_path / "A.MTL", f"newmtl skin\r\nmap_Kd {reference_path}\r\n")
    (mesh,) = uc.load(write(tmp_path / "模型 1.OBJ", "\ufeff" + TEXTURED.replace("\n", "\r\n"))).meshes
    assert mesh.material.texture.image[0, 0].tolist() == [255, 0, 0, 255] and mesh.material.color == (1, 1, 1)
    assert mesh.uv[mesh.faces[0]].tolist() == [[0, 1], [1, 1], [0, 0]]


@pytest.mark.parametrize(
    ("mtl", "missing"), [(None, "a.mtl"), ("newmtl skin\nmap_Kd gone.png\n", "gone.png")]
)
def test_a_missing_companion_costs_one_warning(tmp_path, mtl, missing):
    if mtl:
        write(tmp_path / "a.mtl", mtl)
    with pytest.warns(uc.UmbracastWarning, match=missing) as caught:
        assert uc.load(write(tmp_path / "a.obj", TEXTURED)).triangle_count == 1
    assert len(caught) == 1


def test_a_model_cannot_pull_in_pictures_from_elsewhere(tmp_path):
    Image.new("RGB", (2, 2)).save(tmp_path / "private.png")
    for reference_path in "../private.png", tmp_path / "private.png":
        write(tmp_path / "download" / "a.mtl", f"newmtl skin\nmap_Kd {reference_path}\n")
        with pytest.warns(uc.UmbracastWarning, match="not in the model's folder"):
            assert (
                uc.load(write(tmp_path / "download" / "a.obj", TEXTURED)).meshes[0].material.texture is None
            )


def test_mtl_values_and_vertex_colours(tmp_path):
    write(tmp_path / "a.mtl", "newmtl skin\nKd 1 0.2159 0\nKs .5 .5 .5\nNs 80\nKe 0 0 1\nd 0.25\n")
    material = uc.load(write(tmp_path / "a.obj", TEXTURED)).meshes[0].material
    assert material.color == pytest.approx((1, 128 / 255, 0), abs=1e-3)
    assert (material.specular, material.shininess, material.opacity) == (0.5, 80, 0.25)
    assert material.emissive == pytest.approx((0, 0, 1))
    (mesh,) = uc.load(
        write(tmp_path / "b.obj", "v 0 0 0 1 0 0\nv 1 0 0 0 1 0\nv 0 1 0 0 0 1\nf 1 2 3")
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
        (TRIANGLE + "f 1 2 -9\n", "line 7 .* vertex index -9 is out of range"),
        (TRIANGLE + "f 0 1 2\n", "line 7 .* vertex index 0 is out of range"),
        (TRIANGLE + "f 1/1/1/1 2 3\n", "line 7"),
        (TRIANGLE + "f\n", "line 7"),
        ("f 1 2 3\n", "vertex index 3, out of range for the 0 given"),
        ("v\n", "line 1"),
        (TRIANGLE + "v-1 0 0\nf 1 2 3\n", "line 7 .* three finite numbers"),
        ("v 1_0 0 0\n", "line 1"),
        ("v 1e999 0 0\n", "line 1"),
        ("v 0 \\\r\n0 0\r\nv 1 2 # 3\r\n", "line 3 is 'v 1 2 # 3'"),
        (TRIANGLE + "f 1 2 3.7\n", "line 7"),
        (TRIANGLE + "f 1 2 4294967299\n", "line 7"),
    ],
)
def test_bad_obj_files(tmp_path, text, message):
    with pytest.raises(uc.InputError, match=rf"a\.obj: .*({message})"):
        uc.load(write(tmp_path / "a.obj", text))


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
    scene = uc.load(write(tmp_path / "a.ply", header.encode() + body))
    assert reference.area(scene) == 4.5 + 7 + 9
    assert (scene.meshes[0].colors == (200, 0, 0, 255)).all()


def export_ball(kind):
    ball = trimesh.creation.icosphere(1)
    data = ball.export(file_type=kind)
    return ball, f"a.{kind.partition('_')[0]}", data.encode() if isinstance(data, str) else data


@pytest.mark.parametrize("kind", ["ply", "stl", "stl_ascii", "obj", "glb"])
def test_whole_files_load_and_cut_ones_are_refused(tmp_path, kind):
    ball, name, data = export_ball(kind)
    assert reference.area(uc.load(write(tmp_path / name, data), units="cm")) == pytest.approx(ball.area / 1e4)
    with pytest.raises(uc.InputError, match=name):
        uc.load(write(tmp_path / name, data[: len(data) // 2 + 3]))


@pytest.mark.parametrize("kind", ["ply", "stl", "stl_ascii", "obj", "glb"])
def test_damage_gives_a_model_or_an_input_error(tmp_path, kind):
    _, name, data = export_ball(kind)
    rng, refused = np.random.default_rng(0), 0
    for _ in range(150):
        damaged = np.frombuffer(data, np.uint8).copy()
        damaged[rng.integers(rng.choice([200, len(data)]), size=3)] = rng.integers(256, size=3)
        try:
            with warnings.catch_warnings(action="ignore", category=uc.UmbracastWarning):
                assert np.isfinite(uc.load(write(tmp_path / name, damaged.tobytes())).bounds).all()
        except uc.InputError as error:
            assert name in str(error)
            refused += 1
    assert refused


@pytest.mark.parametrize("diffuse", ["0.2159", "0,2159 0,2159 0,2159", "0.2159 0.2159 0.2159  # grey"])
def test_obj_as_other_programs_write_it(tmp_path, diffuse):
    write(tmp_path / "a.mtl", f"newmtl Old Paint\nKd 1 0 0\nnewmtl Old Wood\nKd {diffuse}\n")
    text = f"mtllib a.mtl\n{TRIANGLE}usemtl Old Wood\nf 1 2 3 # the only face"
    material = uc.load(write(tmp_path / "a.obj", text)).meshes[0].material
    assert material.color == pytest.approx([128 / 255] * 3, abs=1e-3)


@pytest.mark.parametrize(
    "names",
    [
        ["木头".encode("gbk"), "石头".encode("gbk")],
        ["pâte".encode("latin-1"), "pête".encode("latin-1")],
        [b"Material #25", b"Material #26"],
        [b"old wood", b"old_wood"],
    ],
)
def test_different_material_names_stay_different(tmp_path, names):
    write(tmp_path / "a.mtl", b"newmtl %b\nKd 1 0 0\nnewmtl %b\nKd 0 0 1\n" % tuple(names))
    faces = b"usemtl %b\nf 1 2 3\nusemtl %b\nf 1 2 3\nf 3 2 1\n" % tuple(names)
    red, blue = uc.load(write(tmp_path / "a.obj", f"mtllib a.mtl\n{TRIANGLE}".encode() + faces)).meshes
    assert (red.triangle_count, blue.triangle_count) == (1, 2)
    assert (*red.material.color, *blue.material.color) == pytest.approx((1, 0, 0, 0, 0, 1))


def test_the_first_library_to_define_a_material_counts(tmp_path):
    write(tmp_path / "a.mtl", "newmtl skin\nKd 1 0 0\nTr 0.25\n")
    write(tmp_path / "b.mtl", "newmtl skin\nKd 0 0 1\n")
    (mesh,) = uc.load(write(tmp_path / "a.obj", TEXTURED.replace("a.mtl", "a.mtl b.mtl"))).meshes
    assert (*mesh.material.color, mesh.material.opacity) == pytest.approx((1, 0, 0, 0.75))


@pytest.mark.parametrize("options", ["-s 2", "-o 0.5 -1", "-mm 0 1 -cc off", "-t 1 1 1 -clamp on"])
def test_texture_options_take_as_many_arguments_as_they_are_given(tmp_path, options):
    Image.new("RGB", (2, 2)).save(tmp_path / "1.png")
    write(tmp_path / "a.mtl", f"newmtl skin\nmap_Kd {options} 1.png\n")
    texture = uc.load(write(tmp_path / "a.obj", TEXTURED)).meshes[0].material.texture
    assert texture.wrap[0] == ("clamp" if "clamp" in options else "repeat")


def test_unreadable_normals_and_unused_indices_do_not_cost_the_model(tmp_path):
    text = "f 1/4/1 2/5/2 3/6/0\nv 0 0 0\nv 1 0 0\nv 0 1 0\nvn nan -nan(ind) inf\nvn 0 0 1\n"
    (mesh,) = uc.load(write(tmp_path / "a.obj", text), up="z").meshes
    assert mesh.uv is None and mesh.normals.tolist() == [[0, 0, 0], [0, 0, 1], [0, 0, 0]]


class MessyObj:
    """Writes an OBJ model in a random mix of the spellings that the format allows, and records its faces.

    Polygon k lies in the plane z = k, which tells the test which polygon a triangle came from.
    """

    #: Anticlockwise outlines, with their areas.
    SHAPES = (([(0, 0), (2, 0), (0, 1)], 1), ([(0, 0), (2, 0), (2, 2), (0, 2)], 4), (NOTCHED, 7))
    NAMES = ("plain", "Old  Wood", "a#1", "木头")
    OPTIONS = ("", "-s 1 1 1", "-o 0 0 0.5 -bm 2", "-blendu off -mm 0 1 -clamp on")
    IGNORED = ("", "# v 1 2 3", "#f 1 2 3", "g f v", "o part", "s off", "vp 0.5", "l 1 1", "p 1")

    def __init__(self, folder, seed):
        self.rng = random.Random(seed)
        self.line_end = self.rng.choice(["\n", "\r\n", "\r"])
        self.has_colors = self.rng.random() < 0.3
        self.counts = {"v": 0, "vt": 0, "vn": 0}
        #: For each polygon: its area, its shininess, and the uv, normal and colour at each corner's x and y.
        self.polygons = []

        Image.new("RGB", (2, 2), "red").save(folder / "red skin #2.png")
        self.write_library(folder / "first one.mtl", self.NAMES[:2])
        self.write_library(folder / "second.mtl", self.NAMES[2:])
        self.lines = []
        for names in self.rng.choice([["first one.mtl second.mtl"], ["first one.mtl", "second.mtl"]]):
            self.add("mtllib", names)
        shininess = uc.Material().shininess
        for z in range(self.rng.randint(1, 12)):
            if self.rng.random() < 0.5:
                name = self.rng.choice(self.NAMES)
                self.add("usemtl", name)
                shininess = self.shininess_of(name)
            self.add_polygon(z, shininess)
        self.file = self.save(folder / "messy.obj")

    def shininess_of(self, name):
        return 100 + self.NAMES.index(name)

    def write_library(self, path, names):
        self.lines = []
        for name in names:
            self.add("newmtl", name)
            self.add("Ns", self.number(self.shininess_of(name)))
            for keyword in self.rng.sample(["Kd", "Ks", "Ke"], 2):
                self.add(keyword, *(self.number(self.rng.randrange(9) / 8) for _ in "rgb"))
            self.add(self.rng.choice(["d", "Tr"]), self.number(self.rng.randrange(9) / 8))
            if name == "plain":
                self.add("map_Kd", *self.rng.choice(self.OPTIONS).split(), "red skin #2.png", comment=False)
        self.save(path)

    def add_polygon(self, z, shininess):
        rng = self.rng
        outline, area = rng.choice(self.SHAPES)
        points = (np.roll(outline, rng.randrange(8), 0) + rng.randrange(-80, 80) / 8).tolist()
        corners, indices = {}, []
        for x, y in points:
            color = [rng.randrange(2) for _ in "rgb"] if self.has_colors else None
            index = {"v": self.define("v", x, y, z, *(color or rng.choice([[], [1]])))}
            uv, normal = [0, 0], [0, 0, 0]
            if rng.random() < 0.6:
                u, v = rng.randrange(9) / 8, rng.randrange(9) / 8
                index["vt"] = self.define("vt", u, v, *rng.choice([[], [0]]))
                uv = [u, 1 - v]
            if rng.random() < 0.6:
                normal = rng.sample([0, 0, rng.choice([-1, 1])], 3)
                index["vn"] = self.define("vn", *normal)
            corners[x, y] = uv, normal, color
            indices.append(index)
        self.lines.append(rng.choice(self.IGNORED))
        self.add("f", *map(self.corner, indices))
        self.polygons.append((area, shininess, corners))

    def define(self, keyword, *values):
        self.add(keyword, *map(self.number, values))
        self.counts[keyword] += 1
        return self.counts[keyword]

    def corner(self, index):
        spelled = {key: self.rng.choice([at, at - self.counts[key] - 1]) for key, at in index.items()}
        return "/".join(str(spelled.get(key, "")) for key in self.counts).rstrip("/")

    def number(self, value):
        spellings = [f"{value:g}", f"{value:+.6f}", f"{value:e}", f"{value * 1000:g}E-3"]
        return self.rng.choice([*spellings, f"{value:.3f}".strip("0") if value else "0."])

    def add(self, *words, comment=True):
        gaps = [" "] * 6 + ["\t", "  ", f" \\{self.line_end}"]
        line = self.rng.choice(["", "", "", " ", "\t "]) + words[0]
        line += "".join(self.rng.choice(gaps) + word for word in words[1:])
        self.lines.append(line + self.rng.choice(["", "", " \t", " # 1 2 3" if comment else ""]))

    def save(self, path):
        start, end = self.rng.choice(["", "\ufeff"]), self.rng.choice(["", self.line_end])
        return write(path, start + self.line_end.join(self.lines) + end)


@pytest.mark.parametrize("seed", range(60))
def test_messy_obj_files_give_their_known_geometry(tmp_path, monkeypatch, seed):
    if seed % 2:  # Small chunks put their boundaries between every kind of statement.
        monkeypatch.setattr(obj_parser, "CHUNK_BYTES", 5 * seed)
    model = MessyObj(tmp_path, seed)
    areas = np.zeros(len(model.polygons))
    for mesh in uc.load_model(model.file, up="z").meshes:
        assert (mesh.material.texture is not None) == (mesh.material.shininess == model.shininess_of("plain"))
        assert (mesh.colors is not None) == model.has_colors
        for a, b, c in mesh.vertices[mesh.faces]:
            area = np.cross(b - a, c - a)[2] / 2
            assert area >= 0 and a[2] == b[2] == c[2]
            areas[int(a[2])] += area
        for vertex, (x, y, z) in enumerate(mesh.vertices):
            _, shininess, corners = model.polygons[int(z)]
            uv, normal, color = corners[x, y]
            assert mesh.material.shininess == shininess
            assert uv == ([0, 0] if mesh.uv is None else mesh.uv[vertex].tolist())
            assert normal == ([0, 0, 0] if mesh.normals is None else mesh.normals[vertex].tolist())
            assert color is None or color == (mesh.colors[vertex, :3] / 255).tolist()
    assert areas.tolist() == [area for area, _, _ in model.polygons]


def test_a_vertex_is_split_only_where_its_corners_differ(tmp_path):
    text = TRIANGLE + "v 1 1 0\nvt 1 1\nf 1/1 2/2 3/3\nf 2/2 4/4 3/1\n"
    (mesh,) = uc.load(write(tmp_path / "a.obj", text)).meshes
    assert len(mesh.vertices) == 5
    assert mesh.uv[mesh.faces].tolist() == [[[0, 1], [1, 1], [0, 0]], [[1, 1], [1, 0], [0, 1]]]
