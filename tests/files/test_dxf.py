"""DXF files: their surfaces, blocks, layers, units and place, and what is said of the rest."""

import ezdxf
import ezdxf.acis.api
import numpy as np
import pytest
from damage import check_damage
from ezdxf.render import forms

import umbracast as uc
from umbracast.io.models.dxf import reader as dxf
from umbracast.scene.meshes.model import world_triangles

SQUARE = [(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0)]


@pytest.fixture
def document():
    return ezdxf.new(units=6)


@pytest.fixture
def load(document, tmp_path):
    def save_and_load(fmt="asc", **options):
        document.saveas(tmp_path / "plan.dxf", fmt=fmt)
        return uc.load(tmp_path / "plan.dxf", **options)

    return save_and_load


def triangles(scene):
    vertices, faces = world_triangles(scene.placed_meshes())
    return vertices[faces]


def areas(scene):
    result = {}
    for mesh in scene.meshes:
        a, b, c = triangles(uc.Scene([mesh])).transpose(1, 0, 2)
        result[mesh.name] = (
            result.get(mesh.name, 0) + np.linalg.norm(np.cross(b - a, c - a), axis=1).sum() / 2
        )
    return result


@pytest.mark.parametrize("fmt", ["asc", "bin"])
def test_every_kind_of_surface(document, load, fmt):
    space = document.modelspace()
    space.add_3dface(SQUARE[:3], {"layer": "triangle"})
    space.add_3dface([(4, 0, 0), (1, 1, 0), (0, 4, 0), (0, 0, 0)], {"layer": "dart"})
    forms.cube().render_polyface(space, {"layer": "polyface"})
    forms.cube().scale_uniform(2).render_mesh(space, {"layer": "mesh"})
    tube = space.add_polymesh((4, 2), {"layer": "tube"})
    for row, (x, y, _) in enumerate(SQUARE):
        for z in 0, 1:
            tube.set_mesh_vertex((row, z), (x, y, z))
    tube.close(True, False)
    space.add_lwpolyline([(0, 0), (3, 0), (3, 4)], close=True, dxfattribs={"layer": "wall", "thickness": 2})
    space.add_solid([(0, 0), (1, 0), (0, 1), (1, 1)], {"layer": "block", "thickness": 1})
    space.add_circle((0, 0), 1, {"layer": "post", "thickness": 1})
    space.add_line((0, 0), (90, 90))
    space.add_solid([(0, 0), (1, 0), (0, 1)])
    document.paperspace().add_3dface(SQUARE)
    expected = {"triangle": 0.5, "dart": 4, "polyface": 6, "mesh": 24, "tube": 4, "wall": 24, "block": 6}
    assert areas(load(fmt)) == pytest.approx(expected | {"post": 4 * np.pi}, rel=0.005)


def test_an_object_coordinate_system(document, load):
    attributes = {"thickness": 2, "elevation": 5, "extrusion": (0, 0, -1)}
    document.modelspace().add_lwpolyline([(1, 0), (3, 4)], dxfattribs=attributes)
    np.testing.assert_allclose(load().bounds, [(-3, 0, -7), (-1, 4, -5)], atol=1e-12)


def test_nested_arrayed_and_mirrored_blocks(document, load):
    document.blocks.new("tile", base_point=(1, 0, 0)).add_3dface(SQUARE)
    row = document.blocks.new("row").add_blockref("tile", (0, 0, 1), {"xscale": 2, "rotation": 90})
    row.grid((1, 3), (0, 10))
    document.modelspace().add_blockref("row", (100, 0, 0), {"extrusion": (0, 0, -1), "yscale": -1})
    centers = triangles(load(up="z")).reshape(3, 6, 3)
    boxes = np.stack([centers.min(1), centers.max(1)], 1)
    expected = [[(-100, -10 * i, -1), (-99, 2 - 10 * i, -1)] for i in range(3)]
    np.testing.assert_allclose(boxes, expected, atol=1e-9)
    assert all(mesh.is_clear for mesh in load(clear="tile").meshes + load(clear="row").meshes)


def test_large_arrays_are_instances_and_huge_ones_are_refused(document, load):
    document.blocks.new("tile").add_3dface(SQUARE)
    array = document.modelspace().add_blockref("tile", (0, 0)).grid((200, 100), (2, 2))
    scene = load()
    assert scene.meshes[0].instance_count == 20_000 and scene.bounds[1].tolist() == [199, 399, 0]
    array.grid((30_000, 30_000), (2, 2))
    with pytest.raises(uc.InputError, match="past the limit"):
        load()


def test_layers_and_colours_are_inherited(document, load):
    document.layers.add("Red", color=1)
    document.layers.add("Glass", true_color=0x0080FF, transparency=0.6)
    document.layers.add("off").off()
    document.layers.add("frozen").freeze()
    document.blocks.new("plain").add_3dface(SQUARE)
    document.blocks.new("own").add_3dface(SQUARE, {"layer": "own", "color": 0})
    space = document.modelspace()
    space.add_blockref("plain", (0, 0), {"layer": "RED"})
    space.add_3dface(SQUARE, {"layer": "Glass"})
    space.add_3dface(SQUARE, {"invisible": 1})
    for layer in "off", "frozen":
        space.add_3dface(SQUARE, {"layer": layer})
        space.add_blockref("plain", (0, 0), {"layer": layer})
        space.add_blockref("own", (0, 0), {"layer": layer, "color": 3})
    scene = load()
    assert areas(scene) == {"Red": 1, "Glass": 1, "own": 1} and "off or frozen" in scene.items[0].note
    looks = {mesh.name: (*mesh.material.color, mesh.material.opacity) for mesh in scene.meshes}
    assert looks["Red"] == (1, 0, 0, 1) and looks["own"] == (0, 1, 0, 1)
    assert looks["Glass"] == pytest.approx((0, 0.5, 1, 0.4), abs=0.01)


def test_faces_keep_their_own_colours_and_transparency(document, load):
    space = document.modelspace()
    space.add_polyface().append_face(SQUARE, {"color": 5})
    space.add_3dface(SQUARE, {"true_color": 0x102030})
    space.add_3dface(SQUARE, {"layer": "veil"}).transparency = 0.5
    solid, veil = load().meshes
    assert {tuple(color) for color in solid.colors[:, :3].tolist()} == {(0, 0, 255), (16, 32, 48)}
    assert veil.material.opacity == pytest.approx(0.5, abs=0.01)


@pytest.mark.parametrize(("code", "metres"), [(0, 1), (1, 0.0254), (4, 0.001), (14, 0.1), (21, 1200 / 3937)])
def test_declared_units(document, load, code, metres):
    document.header["$INSUNITS"] = code
    document.modelspace().add_3dface(np.multiply(SQUARE, 900).tolist())
    assert load().bounds[1, 0] == pytest.approx(900 * metres)
    assert load(units="cm").bounds[1, 0] == pytest.approx(9)


@pytest.mark.parametrize(
    ("code", "scale", "crs", "origin", "height"),
    [
        (4, 1, "EPSG:28992", (85_000, 447_000), 1),
        (4, 1000, "EPSG:28992", (85_000, 447_000), 1),
        (1, 1, "EPSG:27700", (530_000, 180_000), 1),
        (2, 1, "EPSG:2263", (990_000, 200_000), 1200 / 3937),
        (0, 1, "EPSG:2263", (990_000, 200_000), 1200 / 3937),
    ],
)
def test_a_drawing_at_map_coordinates_fits_its_crs(
    document, load, tmp_path, code, scale, crs, origin, height
):
    document.header["$INSUNITS"] = code
    document.modelspace().add_3dface((np.add(np.multiply(SQUARE, 50), (*origin, 10)) * scale).tolist())
    uc.save_scene(scene := load(crs=crs), tmp_path / "scene.toml")
    for each in scene, uc.load(tmp_path / "scene.toml"):
        np.testing.assert_allclose(each.bounds[0], (*origin, 10 * height), 0, 1e-6)


def test_geodata(document, load):
    document.header["$INSUNITS"] = 4
    document.modelspace().add_3dface([(1000, 0, 0), (11_000, 0, 0), (1000, 0, 5000)])
    geodata = document.modelspace().new_geodata()
    geodata.dxf.design_point, geodata.dxf.north_direction = (1000, 0, 0), (1, 0)
    geodata.dxf.reference_point = 9, 48, 200
    scene = load()
    assert scene.lonlat(scene.bounds[0, :2]) == pytest.approx((9, 48))
    assert np.ptp(scene.bounds, axis=0) == pytest.approx((0, 10, 5), abs=1e-9)
    geodata.dxf.coordinate_type, geodata.dxf.reference_point = geodata.LOCAL_GRID, (500_000, 5_400_000, 200)
    geodata.coordinate_system_definition = (
        '<Dictionary><Alias id="25832" type="CoordinateSystem"/></Dictionary>'
    )
    scene = load()
    assert scene.crs == "EPSG:25832"
    np.testing.assert_allclose(scene.bounds, [(5e5, 54e5, 200), (5e5, 54e5 + 10, 205)], 0, 1e-6)


def test_what_is_not_read_is_named(document, load, monkeypatch):
    space = document.modelspace()
    space.add_line((0, 0), (1, 1))
    with pytest.raises(uc.InputError, match=r"only lines.*export"):
        load()
    ezdxf.acis.api.export_dxf(space.add_3dsolid(), [ezdxf.acis.api.body_from_mesh(forms.cube())])
    with pytest.raises(uc.InputError, match=r"ACIS solids .*1 3DSOLID.*STL"):
        load()
    space.add_3dface(SQUARE)
    space.add_3dface([(np.nan, 0, 0), *SQUARE[1:]])
    document.add_xref_def("other.dxf", "other")
    document.blocks.new("loop").add_blockref("loop", (0, 0))
    for name in "other", "loop", "missing":
        space.add_blockref(name, (0, 0))
    with pytest.warns(uc.UmbracastWarning, match=r"1 3DSOLID.*external references \(1\).*damaged \(3 "):
        scene = load()
    assert areas(scene) == {"0": 1} and "3DSOLID" in scene.items[0].note
    monkeypatch.setattr(dxf, "MAX_BYTES", 100)
    with pytest.raises(uc.InputError, match="past the limit"):
        load()


def test_damage(tmp_path, capfd):
    face = "0 3DFACE 8 a 62 1 10 0 20 0 30 0 11 9 21 0 31 0 12 9 22 9 32 4 13 0 23 9 33 4"
    points = "10 0 20 0 30 0 10 1 20 0 30 0 10 1 20 1 30 0"
    mesh = f"0 MESH 100 AcDbEntity 100 AcDbSubDMesh 92 3 {points} 93 4 90 3 90 0 90 1 90 2 94 0 95 0"
    text = (
        "0 SECTION 2 HEADER 9 $INSUNITS 70 6 0 ENDSEC "
        f"0 SECTION 2 BLOCKS 0 BLOCK 2 b 70 0 {face} 0 ENDBLK 0 ENDSEC "
        f"0 SECTION 2 ENTITIES 0 INSERT 2 b 10 1 20 2 41 2 50 30 70 2 44 20 {mesh} 0 ENDSEC 0 EOF "
    )
    (tmp_path / "plan.dxf").write_text(text.replace(" ", "\n"))
    check_damage(uc.load, tmp_path / "plan.dxf", capfd)
