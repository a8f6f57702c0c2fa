"""Sites whose true axis and units are known, written as exporters write them."""

import numpy as np
import pytest
import trimesh
from site_generator import LAND_KINDS, block, gable_roof, make_site, sheet

import umbracast as uc
from umbracast.analysis import plausibility
from umbracast.analysis.plausibility import check_plausible, describe_axes
from umbracast.scene.meshes.model import world_triangles

DEFAULT_UP = {".obj": "y", ".glb": "y", ".ply": "z", ".stl": "z"}
PER_METRE = {"m": 1, "cm": 100, "mm": 1000, "in": 1 / 0.0254}


def write(path, meshes, up="z", units="m", header=""):
    """Writes z-up meshes in metres with another axis and unit, and returns their true bounds."""
    vertices, faces = world_triangles(uc.Scene(meshes).placed_meshes())
    bounds = np.array([vertices[faces].min((0, 1)), vertices[faces].max((0, 1))])
    vertices = (vertices if up == "z" else vertices[:, [0, 2, 1]] * (1, 1, -1)) * PER_METRE[units]
    if path.suffix == ".obj":
        lines = [f"v {x} {y} {z}" for x, y, z in vertices.tolist()]
        lines += [f"f {a} {b} {c}" for a, b, c in (faces + 1).tolist()]
        path.write_text("\n".join([header, *lines, ""]))
    else:
        trimesh.Trimesh(vertices, faces, process=False).export(path)
    return bounds


def doubt(scene):
    try:
        check_plausible(scene)
    except uc.InputError as error:
        return str(error)
    return ""


def town():
    return [block((20, 20, 15), 60 * i + 10, 60 * j + 10, 0) for i in range(5) for j in range(5)]


def house(x=0, y=0):
    return [block((12, 8, 5), x, y, 0), gable_roof(12.6, 8.6, 3, x, y, 5)]


def mountains(span, relief, random, **options):
    u, v = random.uniform(0, 6, 2)

    def height(x, y):
        return relief / 2 * (1 + np.sin(9 * x / span + u) * np.cos(7 * y / span + v))

    return sheet(height, (0, 0), (span, span * random.uniform(0.6, 1)), 21, **options)


def awkward(kind, random):
    """Upright things in metres that resemble a site on its side, or one in other units."""
    size = random.uniform
    if kind == "tower":
        return [block((size(12, 60), size(12, 60), size(80, 800)), 0, 0, 0)]
    if kind == "slab block":
        return [block((size(40, 150), size(11, 24), size(25, 70)), 0, 0, 0)]
    if kind == "wall":
        return [block((size(10, 300), size(0.1, 2), size(3, 40)), 0, 0, 0)]
    if kind == "street":  # with the fronts in line
        sizes = size((12, 10, 8), (20, 25, 60), (random.integers(2, 12), 3))
        return [block(each, 21 * n, each[1] / 2, 0) for n, each in enumerate(sizes)]
    if kind == "wings":
        height, depth = size(6, 40), size(20, 60)
        return [block((60, 12, height), 30, 6, 0), block((12, depth, height), 6, 12 + depth / 2, 0)]
    if kind == "downtown":
        towers = [block((25, 25, size(60, 300)), 40 * i, 40 * j, 0) for i in (-1, 0, 1) for j in (-1, 0, 1)]
        return [uc.plane(random.choice([130, 5000])), *towers]
    if kind == "houses":
        return [mesh for n in range(random.integers(1, 6)) for mesh in house(15 * n, size(0, 3))]
    if kind == "region":
        base = block((size(2000, 30_000),) * 2 + (200,), 0, 0, -200)
        return [base, *(block((30, 20, size(6, 90)), *size(-900, 900, 2), 0) for _ in range(30))]
    span = size(5000, 200_000)
    base = -size(10, 3000) if kind == "terrain block" else None
    return [mountains(span, min(span / 5, size(100, 8000)), random, base=base)]


AWKWARD = "tower", "slab block", "wall", "street", "wings", "downtown", "houses", "region", "terrain"
AWKWARD += ("terrain block",)


@pytest.mark.parametrize("kind", LAND_KINDS)
def test_a_site_is_upright_or_its_study_stops(kind, tmp_path):
    for seed, suffix in enumerate([".obj", ".ply", ".stl", ".glb"]):
        meshes, file = make_site(seed, kind).scene.items, tmp_path / f"site{suffix}"
        for up in "yz":
            bounds = write(file, meshes, up)
            scene = uc.load(file)
            is_upright = np.allclose(scene.bounds, bounds, atol=1)
            if up == DEFAULT_UP[suffix]:
                assert is_upright and not doubt(scene)
            elif is_upright:
                assert suffix != ".glb" and not doubt(scene)
            else:
                assert f'Give `up="{up}"`' in doubt(scene)


@pytest.mark.parametrize("kind", LAND_KINDS)
def test_a_site_in_small_units_stops(kind, tmp_path):
    for seed, units in enumerate(["mm", "cm", "in"]):
        write(tmp_path / "site.ply", make_site(seed, kind).scene.items, units=units)
        assert f'`units="{units}"` to make it' in doubt(uc.load(tmp_path / "site.ply"))
        assert not doubt(uc.load(tmp_path / "site.ply", units="m"))


@pytest.mark.parametrize("kind", AWKWARD)
def test_what_is_right_is_neither_turned_nor_stopped(kind, tmp_path):
    for seed in range(8):
        suffix = ".obj" if seed % 2 else ".ply"
        meshes = awkward(kind, np.random.default_rng(seed))
        bounds = write(tmp_path / f"m{suffix}", meshes, DEFAULT_UP[suffix])
        scene = uc.load(tmp_path / f"m{suffix}")
        assert scene.bounds == pytest.approx(bounds, abs=0.1) and not doubt(scene)


@pytest.mark.parametrize(("suffix", "up"), [(".obj", "z"), (".ply", "y"), (".stl", "y")])
def test_a_town_loads_upright_and_says_why(suffix, up, tmp_path):
    bounds = write(tmp_path / f"town{suffix}", town(), up)
    scene = uc.load(tmp_path / f"town{suffix}")
    assert scene.bounds == pytest.approx(bounds)
    for fact in f"town{suffix}, taken as {up} up", f"bases line up in {up}", "units assumed":
        assert fact in describe_axes(scene)


def test_a_large_mesh_is_judged_from_a_sample(tmp_path):
    land = sheet(lambda x, y: 40 + 8 * np.sin(x / 30) * np.cos(y / 20), (-90, -90), (90, 90), 200)
    bounds = write(tmp_path / "scan.ply", [land], "y")
    assert uc.load(tmp_path / "scan.ply").bounds == pytest.approx(bounds, abs=1e-3)


def test_buildings_on_a_slope_with_no_land_load_upright(tmp_path):
    places = np.random.default_rng(0).uniform(0, 1, (80, 4)) * (600, 600, 15, 90)
    blocks = [block((12, 9, 6 + h), x, y, 0.02 * x + 5, rotation=(0, 0, turn)) for x, y, h, turn in places]
    bounds = write(tmp_path / "town.obj", blocks)
    assert uc.load(tmp_path / "town.obj").bounds == pytest.approx(bounds)


def test_a_scan_in_centimetres_stops(tmp_path):
    def height(x, y):
        return 25 / (1 + np.exp(-20 * (np.sin(x / 9) * np.sin(y / 9) - 0.3))) + 0.02 * x + 0.1 * y

    write(tmp_path / "scan.ply", [sheet(height, (0, 0), (200, 200), 120)], units="cm")
    assert '`units="cm"`' in doubt(uc.load(tmp_path / "scan.ply"))


def test_map_coordinates_settle_even_a_tower(tmp_path):
    bounds = write(tmp_path / "tower.obj", [block((20, 20, 90), 500_000, 5_700_000, 31)])
    assert uc.load(tmp_path / "tower.obj", crs="EPSG:32632").bounds == pytest.approx(bounds)


@pytest.mark.parametrize("up", "yz")
@pytest.mark.parametrize("header", ["# Rhino", "# File generated by IfcOpenShell 0.8.0"])
def test_an_exporter_may_have_written_either_axis(header, up, tmp_path):
    bounds = write(tmp_path / "house.obj", house(), up, header=header)
    assert uc.load(tmp_path / "house.obj").bounds == pytest.approx(bounds)


def test_a_flat_part_is_no_site(tmp_path):
    write(tmp_path / "plate.stl", [block((150, 70, 4), 0, 0, 0)], "y")
    assert np.ptp(uc.load(tmp_path / "plate.stl").bounds, axis=0) == pytest.approx((150, 4, 70))


def test_what_is_given_wins_and_is_not_questioned(tmp_path):
    write(tmp_path / "town.obj", town(), units="mm", header="# File units = millimeters")
    scene = uc.load(tmp_path / "town.obj", up="y", units="m")
    assert np.ptp(scene.bounds, axis=0) == pytest.approx((260_000, 15_000, 260_000))
    assert not doubt(scene) and "both as given" in describe_axes(scene)


def test_a_gltf_is_believed_and_both_faults_are_named_at_once(tmp_path):
    write(tmp_path / "town.glb", town(), units="mm")
    scene = uc.load(tmp_path / "town.glb")
    assert np.ptp(scene.bounds, axis=0) == pytest.approx((260_000, 15_000, 260_000))
    for advice in 'Give `up="z"`, or `up="y"` if', '`units="mm"` to make it 260 m across', '`units="m"` if':
        assert advice in doubt(scene)


@pytest.mark.parametrize(
    ("header", "units"),
    [
        ("# Alias OBJ Model File\n# Exported from SketchUp\n# File units = inches", "in"),
        ("# This file uses centimeters as units for non-parametric coordinates.", "cm"),
        ("# This file uses centimeters as units for non-parametric coordinates.", "m"),
        ("# File units = furlongs", "m"),
    ],
)
def test_declared_units(header, units, tmp_path):
    bounds = write(tmp_path / "town.obj", [uc.plane(900), *town()], "y", units, header)
    scene = uc.load(tmp_path / "town.obj")
    assert scene.bounds == pytest.approx(bounds) and not doubt(scene)


def test_an_object_keeps_its_size_and_a_study_asks(tmp_path):
    write(tmp_path / "stool.obj", [block((0.4, 0.4, 0.5), 0, 0, 0)], "y", "cm", "# File units = centimeters")
    scene = uc.load(tmp_path / "stool.obj")
    assert scene.bounds[1, 2] == pytest.approx(50) and 'Give `units="cm"`' in doubt(scene)


def test_a_transform_that_mends_a_model_is_respected(tmp_path):
    write(tmp_path / "town.glb", town(), units="mm")
    scene = uc.load(tmp_path / "town.glb")
    assert doubt(scene)
    scene.items[0].rotation, scene.items[0].scale = (-90, 0, 0), 0.001
    assert not doubt(scene)


def test_a_transform_that_mends_it_twice_is_caught(tmp_path):
    write(tmp_path / "town.obj", town(), units="mm", header="# File units = millimeters")
    scene = uc.load(tmp_path / "town.obj")
    scene.items[0].rotation, scene.items[0].scale = (-90, 0, 0), 0.001
    assert "Take out the rotation" in doubt(scene) and "Take out the scale" in doubt(scene)


def test_a_proposal_follows_its_site(tmp_path):
    write(tmp_path / "town.obj", town())
    bounds = write(tmp_path / "tower.obj", [block((20, 20, 60), 40, 40, 0)])
    write(tmp_path / "house.obj", house(), "y")
    _, tower, other = uc.load([tmp_path / f"{name}.obj" for name in ("town", "tower", "house")]).items
    assert uc.Scene([tower]).bounds == pytest.approx(bounds) and uc.Scene([other]).bounds[1, 2] == 8
    apart = uc.Scene([uc.load_model(tmp_path / name) for name in ("town.obj", "tower.obj")])
    assert "tower.obj: it seems to lie on its side" in doubt(apart)


def test_an_axis_that_may_not_be_meant_for_a_gltf_stops(tmp_path):
    write(tmp_path / "town.obj", town())
    bounds = write(tmp_path / "tower.glb", [block((20, 20, 60), 40, 40, 0)], "y")
    files = [tmp_path / "town.obj", tmp_path / "tower.glb"]
    with pytest.raises(uc.InputError, match=r"meant for town\.obj alone"):
        uc.load(files, up="z")
    assert uc.Scene(uc.load(files).items[1:]).bounds == pytest.approx(bounds)


def test_meshes_built_in_python_are_not_judged():
    scene = uc.Scene([uc.Model(town(), rotation=(90, 0, 0), scale=1000)])
    assert not doubt(scene) and not describe_axes(scene)


def test_the_verdict_is_kept(tmp_path, monkeypatch):
    write(tmp_path / "town.obj", town())
    scene = uc.load(tmp_path / "town.obj")
    check_plausible(scene)
    monkeypatch.delattr(plausibility, "_doubt")
    check_plausible(scene)


def test_scene_files_keep_the_axis_and_the_doubt(tmp_path):
    bounds = write(tmp_path / "town.obj", town(), units="mm")
    uc.save_scene(uc.load(tmp_path / "town.obj"), tmp_path / "new.toml")
    scene = uc.load(tmp_path / "new.toml")
    assert scene.bounds == pytest.approx(1000 * bounds) and '`units="mm"`' in doubt(scene)
    # Earlier versions wrote out the defaults.
    (tmp_path / "old.toml").write_text('version = 1\n[[model]]\nfile = "town.obj"\nup = "y"\nunits = "m"\n')
    assert np.ptp(uc.load(tmp_path / "old.toml").bounds, axis=0) == pytest.approx((260e3, 15e3, 260e3))


@pytest.mark.parametrize("load", [uc.load, uc.load_model])
def test_a_plain_model_takes_no_geoid(load, tmp_path):
    write(tmp_path / "town.obj", town())
    with pytest.raises(uc.InputError, match=r"geoid.* does not apply"):
        load(tmp_path / "town.obj", at=(9, 51), geoid=45)


def test_info_states_the_axes_and_the_ground(command, tmp_path):
    write(tmp_path / "town.obj", town())
    write(tmp_path / "town.glb", town())
    write(tmp_path / "ball.glb", [uc.sphere(40)], "y")
    said = command("info", "town.obj").stdout
    assert "taken as z up" in said and "Ground     level at z = 0" in said
    assert "Give --up z, or --up y if" in command("info", "town.glb").stdout
    assert "does not look like a site" in command("info", "ball.glb").stdout


def test_info_survives_an_ambiguous_ground(command, tmp_path):
    write(tmp_path / "podium.ply", [block((120, 120, 10), 0, 0, 0), block((20, 20, 60), 30, 30, 10)])
    done = command("info", "podium.ply")
    assert done.returncode == 0 and "Ground     unclear: " in done.stdout
