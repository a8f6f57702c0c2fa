"""IFC files: what is read, its names and its glass, and what happens to damage."""

import sys
import zipfile

import numpy as np
import pytest
from damage import check_damage
from ifc_files import Ifc

import umbracast as uc
from umbracast.io.models import batching
from umbracast.io.models.ifc import reader, worker
from umbracast.io.models.ifc.panes import panes_by_shape

pytest.importorskip("ifcopenshell")


def window_items(ifc, glass=None, frame=None):
    """A window of 2 × 1 m in the plane y = 0, whose frame is 0.1 m wide."""
    bars = [(0, 0, 2, 0.1), (0, 0.9, 2, 1), (0, 0.1, 0.1, 0.9), (1.9, 0.1, 2, 0.9)]
    items = [ifc.box((x0, 0, z0), (x1, 0.08, z1), frame) for x0, z0, x1, z1 in bars]
    return [*items, ifc.box((0.1, 0.03, 0.1), (1.9, 0.05, 0.9), glass)]


def room(ifc, glass=None, frame=None):
    """A room of 6 × 4 × 3 m, with a window in its south wall from x = 2 to 4 and z = 1 to 2."""
    south = ifc.element(
        "Wall", "south", ifc.box((0, 0, 0), (6, 0.08, 3), ifc.style("Brick", (0.6, 0.2, 0.1)))
    )
    hole = ifc.element("OpeningElement", "hole", ifc.box((2, -1, 1), (4, 1, 2)))
    ifc.relate("VOIDSELEMENT", south, hole)
    ifc.element(
        "Window", "window", representations=[ifc.shared(*window_items(ifc, glass, frame))], at=(2, 0, 1)
    )
    for name, low, high in (
        ("north", (0, 3.9), (6, 4)),
        ("west", (0, 0), (0.1, 4)),
        ("east", (5.9, 0), (6, 4)),
    ):
        ifc.element("WallStandardCase", name, ifc.box((*low, 0), (*high, 3)))
    ifc.element("Slab", "roof", ifc.box((0, 0, 3), (6, 4, 3.2)), predefined="ROOF")
    return ifc


def ids_of(model, **settings):
    meshes = [mesh for mesh in model.meshes if all(getattr(mesh, k) is v for k, v in settings.items())]
    return {name.rstrip("_") for mesh in meshes for name in mesh.ids[mesh.objects]}


@pytest.mark.parametrize(("schema", "unit"), [("IFC2X3", "mm"), ("IFC4", "ft"), ("IFC4X3_ADD2", "m")])
def test_physical_elements_are_read_in_metres(tmp_path, schema, unit):
    ifc = room(Ifc(schema, unit))
    huge = ifc.box((-9, -9, -9), (9, 9, 9))
    for kind in "Space", "Annotation", "VirtualElement":
        ifc.element(kind, kind, huge)
    clearance = ifc.representation(huge, identifier="Clearance")
    ifc.element("Column", "post", ifc.box((1, 1, 0), (1.2, 1.2, 3)), representations=[clearance])
    ifc.element("Column", "bodiless", representations=[clearance])
    if schema != "IFC2X3":
        ifc.element("BuildingElementProxy", "void", huge, predefined="PROVISIONFORVOID")
    scene = uc.load(ifc.write(tmp_path / "room.ifc"))
    np.testing.assert_allclose(scene.bounds, [(0, 0, 0), (6, 4, 3.2)], atol=1e-9)
    assert ids_of(scene.items[0]) == {"south", "north", "west", "east", "roof", "window", "post"}
    brick = next(mesh.material for mesh in scene.meshes if mesh.material.name == "Brick")
    assert brick.color == pytest.approx((0.6, 0.2, 0.1))


@pytest.mark.parametrize("styles", ["transparent", "named", "none", "one transparent", "one opaque"])
def test_panes_are_clear_and_frames_are_not(tmp_path, styles):
    ifc = Ifc()
    glass, frame = {
        "transparent": (ifc.style("a", transparency=1), ifc.style("b")),
        "named": (ifc.style("Verre"), ifc.style("Fibreglass")),
        "none": (None, None),
        "one transparent": [ifc.style("a", transparency=0.6)] * 2,
        "one opaque": [ifc.style("a")] * 2,
    }[styles]
    scene = uc.load(room(ifc, glass, frame).write(tmp_path / "room.ifc"))
    hits = uc.first_hit(scene, [(x, -5, 1.5) for x in (1, 2.05, 3)], (0, 1, 0))
    assert [name.rstrip("_") for name in hits.ids] == ["south", "window", "north"]
    assert ids_of(scene.items[0], is_clear=True) == {"window"}
    assert ("by its shape" in scene.items[0].note) == (styles not in ("transparent", "named"))


@pytest.mark.parametrize("seed", range(25))
def test_panes_are_found_in_windows_of_any_shape_and_pose(seed):
    rng = np.random.default_rng(seed)
    columns, rows = rng.integers(1, 4, 2)
    (width, height), bar, depth = rng.uniform(0.45, 1.6, 2), rng.uniform(0.03, 0.1), rng.uniform(0.05, 0.3)
    whole_width, whole_height = columns * width, rows * height
    bars = [((bar, depth, whole_height), (i * width, 0, whole_height / 2)) for i in range(columns + 1)]
    bars += [((whole_width, depth, bar), (whole_width / 2, 0, i * height)) for i in range(rows + 1)]
    bars += [((whole_width + 0.2, 0.3, 0.03), (whole_width / 2, 0.05, -0.06))] * rng.integers(2)  # A sill.
    size = width - bar, rng.uniform(0.004, 0.04), height - bar
    panes = [(size, ((i + 0.5) * width, 0, (j + 0.5) * height)) for i in range(columns) for j in range(rows)]
    boxes = [(uc.box(size), center) for size, center in bars + panes]
    vertices, faces = [], []
    for box, center in boxes:
        unique, indices = np.unique(box.vertices, axis=0, return_inverse=True)
        faces.append(indices.ravel()[box.faces] + 8 * len(vertices))
        vertices.append(unique + center)
    rotation = np.linalg.qr(rng.normal(size=(3, 3)))[0]
    found = panes_by_shape(
        np.concatenate(vertices) @ rotation + rng.uniform(0, 1e6, 3), np.concatenate(faces)
    )
    assert found.tolist() == [False] * 12 * len(bars) + [True] * 12 * len(panes)


def test_a_glazed_room_of_curtain_walls_lets_light_in(tmp_path):
    ifc = Ifc()
    wall, glass = ifc.element("CurtainWall", "facade"), ifc.style("a", transparency=0.7)
    plates = [
        ifc.element("Plate", f"p{turn}", ifc.box((-3, -3, 0), (3, -2.98, 3), glass), turn=turn)
        for turn in (0, 90, 180)
    ]
    plates.append(ifc.element("Plate", "Panel:Glazed", ifc.box((-3, -3, 0), (3, -2.98, 3)), turn=270))
    ifc.element("Plate", "Spandrel glass", ifc.box((-3, -3, 3), (3, -2.98, 4)))
    ifc.relate("AGGREGATES", wall, f"({','.join(plates)})")
    file = ifc.write(tmp_path / "atrium.ifc")
    assert ids_of(uc.load_model(file), is_clear=True) == {"p0", "p90", "p180", "Panel:Glazed"}
    assert not ids_of(uc.load_model(file, opaque="facade"), is_clear=True)


def test_elements_can_be_named_by_id_name_class_and_type(tmp_path):
    file = room(Ifc()).write(tmp_path / "room.ifc")
    for name, expected in {
        "IfcWall": {"south", "north", "west", "east"},
        f"{'west':_<22}": {"west"},
        "east": {"east"},
        "brick": {"south"},
    }.items():
        assert ids_of(uc.load_model(file, clear=name), is_clear=True) == expected | {"window"}


def test_the_site_and_terrain_are_ground(tmp_path):
    ifc = Ifc()
    ifc.land(ifc.box((-20, -20, -1), (20, 20, 0)))
    ifc.element("GeographicElement", "bank", ifc.box((20, -20, -1), (40, 20, 4)), predefined="TERRAIN")
    ifc.element("GeographicElement", "tree", ifc.box((0, 0, 0), (1, 1, 9)))
    scene = uc.load(ifc.write(tmp_path / "site.ifc"))
    assert uc.find_ground(scene).heights([(-5, 0), (30, 0), (0.5, 0.5)]) == pytest.approx([0, 4, 0], abs=1e-6)


def test_heavy_repeated_shapes_are_instances_with_their_own_names(tmp_path, monkeypatch):
    monkeypatch.setattr(batching, "_MIN_INSTANCED_TRIANGLES", 30)
    ifc = Ifc(north=(1, 0))
    shared = ifc.shared(ifc.box((0, 0, 0), (1, 1, 1)))
    for index in range(3):
        ifc.element("Column", f"c{index}", representations=[shared], at=(5 * index, 0, 0))
    file = ifc.write(tmp_path / "posts.ifc")
    (mesh,) = uc.load_model(file).meshes
    assert [name[:2] for name in mesh.ids] == ["c0", "c1", "c2"]
    clear = [mesh for mesh in uc.load_model(file, clear="c2").meshes if mesh.is_clear]
    np.testing.assert_allclose(uc.Scene(clear).bounds, [(-1, 10, 0), (0, 11, 1)], atol=1e-9)


def test_a_zipped_file_is_read_up_to_the_limit(tmp_path, monkeypatch):
    text = room(Ifc()).write(tmp_path / "room.ifc")
    with zipfile.ZipFile(tmp_path / "room.ifcZIP", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(text, "../out/Room.IFC")
        archive.writestr("__MACOSX/._Room.ifc", "")
    assert uc.load(tmp_path / "room.ifcZIP").bounds[1] == pytest.approx((6, 4, 3.2))
    monkeypatch.setattr(reader, "MAX_BYTES", text.stat().st_size - 1)
    for file in text, tmp_path / "room.ifcZIP":
        with pytest.raises(uc.InputError, match="past the limit"):
            uc.load(file)


@pytest.mark.parametrize(
    ("written", "name"),
    [
        ("Wänd 玻璃", "Wänd 玻璃"),
        (r"C:\Models\X2\a", r"C:\Models\X2\a"),
        ("1/2\\", "1/2\\"),
        (r"a\\b \X\E4 \S\d \X2\73BB\X0\ c\d", r"a\b ä ä 玻 c\d"),
    ],
)
def test_text_without_its_escapes_is_read_as_it_was_typed(tmp_path, written, name):
    ifc = Ifc()
    ifc.element("Wall", "wall", ifc.box((0, 0, 0), (1, 2, 3)))
    text = ifc.write(tmp_path / "a.ifc").read_text().replace("'wall'", f"'{written}'")
    text = text.replace("FILE_NAME('", r"FILE_NAME('C:\Users\Jörg\a.ifc")
    (tmp_path / "a.ifc").write_text(text, "utf-8-sig")
    (mesh,) = uc.load_model(tmp_path / "a.ifc", clear=name).meshes
    assert mesh.is_clear


@pytest.mark.parametrize("fault", ["no profile", "crash"])
def test_an_element_that_fails_costs_only_itself(tmp_path, fault):
    ifc = Ifc()
    ifc.element("Wall", "first", ifc.box((0, 0, 0), (1, 1, 1)))
    solid = ifc.box((0, 0, 0), (9, 9, 9)) if fault == "crash" else ifc.add("EXTRUDEDAREASOLID", "$,$,$,1.")
    ifc.element("Wall", "broken", solid)
    if fault == "crash":  # A placement that is relative to itself overflows IfcOpenShell's stack.
        ifc.lines[-2] = ifc.lines[-2].replace(f"({ifc.placement},", f"(#{len(ifc.lines) - 1},")
    ifc.element("Wall", "last", ifc.box((1, 0, 0), (2, 1, 1)))
    with pytest.warns(uc.UmbracastWarning, match="walls.ifc: left out .* IfcWall 'broken'"):
        model = uc.load_model(ifc.write(tmp_path / "walls.ifc"))
    assert ids_of(model) == {"first", "last"} and "broken" in model.note


def test_a_worker_that_hangs_is_stopped(tmp_path, monkeypatch):
    monkeypatch.setattr(worker, "_PATIENCE", 1e-4)
    monkeypatch.setattr(worker, "_PATIENCE_PER_BYTE", 0)
    ifc = Ifc()
    for index in range(300):
        ifc.element("Wall", str(index), ifc.box((0, 0, 0), (1, 1, 1)))
    with pytest.raises(uc.InputError, match=r"room\.ifc.*hang"):
        uc.load(ifc.write(tmp_path / "room.ifc"))


def test_refusals_say_why(tmp_path, monkeypatch):
    file = room(Ifc()).write(tmp_path / "room.ifc")
    text = file.read_text()
    for contents, message in {
        text[: len(text) // 2]: "cut short",
        "<xml/>": "not an IFC file",
        text.replace("'IFC4'", "'IFC9'"): "export it as IFC 2x3, 4 or 4.3",
        Ifc().write(file).read_text(): "no physical elements",
    }.items():
        file.write_text(contents)
        with pytest.raises(uc.InputError, match=message):
            uc.load(file)
    monkeypatch.setitem(sys.modules, "ifcopenshell", None)
    with pytest.raises(uc.InputError, match=r"pip install 'umbracast\[ifc\]'"):
        uc.load(file)


def test_damage(tmp_path, capfd):
    ifc = Ifc(lonlat=(6.1, 49.6), north=(1, 2))
    ifc.map_conversion("EPSG:2169", (76670, 77179, 290), (0.6, 0.8), 1, "m")
    ifc.element("Window", "window", ifc.box((0, 0, 0), (1, 0.1, 1), ifc.style("Glass", transparency=0.5)))
    check_damage(uc.load, ifc.write(tmp_path / "window.ifc"), capfd)
