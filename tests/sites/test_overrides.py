"""The load options that declare things clear, opaque, ground or not ground by name."""

import csv
import json

import numpy as np
import pytest
from gltf_files import Gltf

import umbracast as uc
from umbracast.scene.glass_description import describe_glass

#: Level squares of 4 m in a row, by the statements before each. The last two are see-through.
PANELS = [
    "o Terrace\nusemtl stone",
    "o Basic Roof [412]\ng Level1 Roofs",
    "o Skylight\ng Level2 Roofs\nusemtl Glass #2",
    "o Awning\ng Extras",
]


@pytest.fixture
def site(tmp_path):
    (tmp_path / "site.mtl").write_text("newmtl stone\nKd 1 1 1\nnewmtl Glass #2\nd 0.3\n")
    text = "mtllib site.mtl\n"
    for number, statements in enumerate(PANELS):
        text += "".join(f"v {10 * number + x} {y} 3\n" for x, y in ((-2, -2), (2, -2), (2, 2), (-2, 2)))
        text += f"{statements}\nf -4 -3 -2 -1\n"
    (tmp_path / "site.obj").write_text(text)
    return tmp_path / "site.obj"


def blocked(scene, count=4):
    origins = [(10 * number + 0.2, 0.1, 9) for number in range(count)]
    return np.isfinite(uc.first_hit(scene, origins, [(0, 0, -1)] * count).distances).astype(int).tolist()


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, [1, 1, 0, 0]),
        ({"opaque": "glass #2"}, [1, 1, 1, 1]),
        ({"opaque": "AWN*"}, [1, 1, 0, 1]),
        ({"clear": "Basic Roof [412]"}, [1, 0, 0, 0]),
        ({"clear": ["terrace", "level?"]}, [0, 0, 0, 0]),
        ({"clear": "site.obj", "opaque": "roofs"}, [0, 1, 1, 0]),
        ({"opaque": "site", "clear": "roofs"}, [1, 0, 0, 1]),
    ],
)
def test_names_in_an_obj_survive_saving(site, tmp_path, options, expected):
    scene = uc.load(site, up="z", **options)
    assert blocked(scene) == expected and scene.triangle_count == 8
    assert all(mesh.objects is None for mesh in scene.meshes)
    uc.save_scene(scene, tmp_path / "saved.toml")
    assert 'file = "site.obj"' in (tmp_path / "saved.toml").read_text()
    reopened = uc.load(tmp_path / "saved.toml")
    assert blocked(reopened) == expected and describe_glass(reopened) == describe_glass(scene)


def test_a_name_means_the_part_that_the_file_is_called_after(site):
    file = site.rename(site.with_name("terrace.obj"))
    assert blocked(uc.load(file, up="z", clear="Terrace")) == [0, 1, 0, 0]
    assert blocked(uc.load(file, up="z", clear="terrace.obj")) == [0, 0, 0, 0]


def test_a_name_goes_to_the_file_that_has_it_and_can_change_a_scene_file(site, tmp_path):
    (tmp_path / "lawn.obj").write_text("o Lawn\nv 50 0 0\nv 90 0 0\nv 50 40 0\nf 1 2 3\n")
    scene = uc.load([site, tmp_path / "lawn.obj"], up="z", ground="lawn", opaque="awning", not_ground="stone")
    assert "'Lawn'" in uc.find_ground(scene).description
    uc.save_scene(scene, tmp_path / "a.toml")
    changed = uc.load(tmp_path / "a.toml", clear="awning", ground_level=-2)
    uc.save_scene(changed, tmp_path / "b.toml")
    reopened = uc.load(tmp_path / "b.toml")
    assert blocked(reopened) == [1, 1, 0, 0] and reopened.ground_level == -2
    assert [mesh.is_ground for mesh in reopened.meshes] == [False, None, None, True]


def test_ground_at_the_top_of_a_scene_file_is_a_switch_or_a_name(site, tmp_path):
    for value, declared in ("true", [None, None]), ('"terrace"', [None, True, None]):
        (tmp_path / "a.toml").write_text(f'ground = {value}\n[[model]]\nfile = "site.obj"\nup = "z"\n')
        scene = uc.load(tmp_path / "a.toml")
        assert scene.ground == (value == "true") and [mesh.is_ground for mesh in scene.meshes] == declared


def test_gltf_nodes_and_their_ancestors_select_instances(tmp_path):
    file = Gltf()
    mesh = file.mesh([(-2, -2, 0), (2, -2, 0), (0, 2, 0)], material=file.add("materials", name="Slate"))
    nodes = [file.add("nodes", mesh=mesh, name=f"Tile.{n}", translation=[10 * n, 0, 0]) for n in range(3)]
    file.add("nodes", name="East wing", children=nodes[1:])
    path = file.save(tmp_path / "a.glb")
    assert uc.load(path).meshes[0].name == "Slate"
    for name, expected in ("tile.1", [1, 0, 1]), ("east wing", [1, 0, 0]), ("slate", [0, 0, 0]):
        assert blocked(uc.load(path, up="z", clear=name), 3) == expected


def test_city_objects_by_id_parent_type_and_category(tmp_path):
    def part(kind, first, **more):
        surface = {"type": "MultiSurface", "lod": "1", "boundaries": [[[first, first + 1, first + 2]]]}
        return {"type": kind, "geometry": [surface], **more}

    objects = {
        "hall": {"type": "Building", "children": ["hall-0"]},
        "hall-0": part("BuildingPart", 0, parents=["hall"]),
        "shed": part("Building", 3),
        "pond": part("WaterBody", 6),
    }
    vertices = [(10 * n + x, y, 0) for n in range(3) for x, y in ((-2, -2), (2, -2), (0, 2))]
    path = tmp_path / "a.city.json"
    path.write_text(json.dumps({"type": "CityJSON", "CityObjects": objects, "vertices": vertices}))
    for name, expected in ("hall", [0, 1, 1]), ("building", [0, 0, 1]), ("waterbody", [1, 1, 0]):
        assert blocked(uc.load(path, clear=name), 3) == expected
    assert uc.first_hit(uc.load(path, clear="hall"), [(10, 0, 9)], [(0, 0, -1)]).ids[0] == "shed"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"clear": "skylite"}, "nothing is named 'skylite'; the nearest names are 'Skylight'"),
        ({"opaque": "glass"}, "the nearest names are 'Glass #2'"),
        ({"ground": True}, "ground: expected the name"),
        ({"clear": [""]}, "clear: expected the name"),
        ({"clear": "awning", "opaque": "extras"}, "name the same surfaces"),
        ({"ground_level": "low"}, "ground_level"),
    ],
)
def test_mistakes(site, options, message):
    with pytest.raises(uc.InputError, match=message):
        uc.load(site, up="z", **options)


def test_flags_reach_the_scene_and_its_proposals(site, command, tmp_path):
    corners = "".join(f"v {x} {y} 9\n" for x, y in ((-90, -90), (90, -90), (90, 90), (-90, 90)))
    (tmp_path / "lid.obj").write_text(f"o Lid\n{corners}f 1 2 3 4\n")
    (tmp_path / "points.csv").write_text("x,y,z\n0,0,0\n20,0,0\n30,0,0\n")
    arguments = ["sun", "site.obj", "--proposed", "lid.obj", "--up", "z", "--points", "points.csv"]
    arguments += ["--latitude", "0", "--longitude", "0", "--date", "2027-03-21", "--ground-level", "0"]
    command(*arguments, "--clear", "lid", "--clear", "stone", "--opaque", "awning", "-o", "hours.csv")
    table = list(csv.DictReader((tmp_path / "hours.csv").read_text("utf-8-sig").splitlines()))
    before, after = ([float(row[name]) for row in table] for name in ("before", "after"))
    assert after == before
    # At the equator, a roof of 4 m that is 3 m overhead hides the sun for 2 atan(2 / 3) of its arc.
    assert after[0] - after[2] == pytest.approx(4.49, abs=0.2)
