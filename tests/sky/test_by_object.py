"""Samples know their objects and surfaces, and results on faces are summarised by them."""

import csv
import json
from dataclasses import dataclass, replace

import numpy as np
import pytest

import umbracast as uc
from umbracast.analysis.results.faces import FaceResult

#: The floor, the roof and the four walls of a box whose corners are numbered by their x, y and z as bits.
BOX_FACES = [[0, 2, 6, 4], [1, 5, 7, 3], [0, 4, 5, 1], [2, 3, 7, 6], [0, 1, 3, 2], [4, 6, 7, 5]]


@dataclass(frozen=True, eq=False, kw_only=True)
class Energy(FaceResult):
    values: np.ndarray

    @property
    def bands(self):
        return {"irradiation": self.values}

    def panel(self):
        raise NotImplementedError

    def _total_unit(self):
        return "kWh"


def heights(scene, transform=lambda z: z):
    """A result whose value is each sample's z, so that its means are the heights of centroids."""
    samples = uc.face_samples(scene, 1)
    values = transform(samples.points[:, 2])
    return Energy(
        values=values, samples=samples, offsets=0 * samples.points, crs=None, assumptions={"a": "b"}
    )


def rows(table, *columns):
    return list(zip(*(table.data[name] for name in columns), strict=True))


def house(name="house", x=0):
    return uc.box((4, 5, 6), translation=(x, 0, 3), name=name)


@pytest.fixture
def city(tmp_path):
    """A building of two parts, 10 m cubes, in a group. One part has semantic surfaces."""
    corners = [[x + at, y, z] for at in (0, 20) for x in (0, 10) for y in (0, 10) for z in (0, 10)]
    surfaces = [
        {"type": name} for name in ("GroundSurface", "RoofSurface", "WallSurface", "WallSurface", "Window")
    ]

    def part(first, **semantics):
        boundaries = [[[first + corner for corner in face]] for face in BOX_FACES]
        geometry = {"type": "MultiSurface", "lod": "2", "boundaries": boundaries, **semantics}
        return {"type": "BuildingPart", "parents": ["hall"], "geometry": [geometry]}

    document = {
        "type": "CityJSON",
        "version": "2.0",
        "transform": {"scale": [1, 1, 1], "translate": [85000, 447000, 0]},
        "metadata": {"referenceSystem": "https://www.opengis.net/def/crs/EPSG/0/7415"},
        "vertices": corners,
        "CityObjects": {
            "campus": {"type": "CityObjectGroup", "children": ["hall"]},
            "hall": {"type": "Building", "parents": ["campus"], "children": ["west", "east"]},
            "west": part(0, semantics={"surfaces": surfaces, "values": [0, 1, 2, 3, 3, 4]}),
            "east": part(8),
        },
    }
    (tmp_path / "a.city.json").write_text(json.dumps(document))
    return uc.load(tmp_path / "a.city.json")


def test_means_and_totals_are_weighted_by_area():
    result = heights(uc.Scene([house("b"), house("a", 10)]))
    table = result.by_object()
    assert isinstance(table, uc.Table) and table.assumptions == {"a": "b"}
    assert list(table.data) == ["id", "type", "area", "irradiation", "irradiation_kWh"]
    assert rows(table, *table.data) == [("a", "object", 148, 3, 444), ("b", "object", 148, 3, 444)]
    by_type = rows(result.by_object("type"), "type", "area", "irradiation")
    assert by_type[:3] == [("roof", 20, 6), ("underside", 20, 0), ("wall", 108, 3)]


def test_samples_with_no_value_are_left_out():
    result = heights(uc.Scene([house()]), lambda z: np.where(z < 6 - 1e-9, np.nan, z))
    assert rows(result.by_object(), "area", "irradiation", "irradiation_kWh") == [(148, 6, 120)]
    np.testing.assert_equal(result.by_object("type").data["irradiation_kWh"], [120, np.nan, np.nan])


def test_labels_follow_selection_and_flipped_normals():
    samples = uc.face_samples(uc.Scene([house("a"), house("b", 10)]), 1, bounds=(5, -9, 20, 9))
    tops = samples.select(samples.points[:, 2] > 5.999)
    assert set(tops.ids) == {"b"} and set(tops.types) == {"roof"}
    assert set(replace(tops, normals=-tops.normals).types) == {"underside"}
    assert set(uc.Samples(tops.points, tops.normals, tops.areas, tops.corners).types) == {"roof"}
    assert not len(samples.select(slice(0)).ids)


def test_a_building_takes_in_its_parts(city):
    result = heights(city)
    assert rows(result.by_object(), "id", "type") == [("hall", "Building")]
    table = result.by_object("surface")
    assert [(*row[:2], round(row[2])) for row in rows(table, "type", "surface", "area")] == [
        ("GroundSurface", "west-GroundSurface-1", 100),
        ("RoofSurface", "west-RoofSurface-1", 100),
        ("WallSurface", "west-WallSurface-1", 100),
        ("WallSurface", "west-WallSurface-2", 200),
        ("Window", "west-Window-1", 100),
        ("roof", "east", 100),
        ("underside", "east", 100),
        ("wall", "east", 400),
    ]


def test_identities_survive_a_scene_file(city, tmp_path):
    city.meshes[0].material.color = "red"  # A changed model is stored, and not referred to.
    uc.save_scene(city, tmp_path / "a.toml")
    before, after = (heights(scene).by_object("surface") for scene in (city, uc.load(tmp_path / "a.toml")))
    assert rows(before, "id", "type", "surface") == rows(after, "id", "type", "surface")


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("o all\ng a", "g b", [("a", ""), ("b", "")]),
        ("o a\ng pane", "o b\ng default", [("a", "pane"), ("b", "")]),
    ],
)
def test_obj_objects_and_groups(tmp_path, first, second, expected):
    vertices = "v 0 0 0\nv 4 0 0\nv 0 4 0\nv 0 0 4"
    (tmp_path / "a.obj").write_text(f"{vertices}\n{first}\nf 1 2 3\n{second}\nf 1 2 4\n")
    assert rows(heights(uc.load(tmp_path / "a.obj")).by_object("surface"), "id", "surface") == expected


def test_instances_models_ground_and_terrain():
    trees = uc.box(1, instances=[(20, 0, 5), (30, 0, 5)], name="tree")
    named = uc.box(1, instances=[(20, 9, 5), (30, 9, 7)])
    named.ids = ["low", "high"]
    lawn = uc.plane(3, translation=(9, 9, 1), is_ground=True, name="lawn")
    terrain = uc.Terrain(np.zeros((3, 3)), [[1, 0, 0], [0, -1, 3]])
    scene = uc.Scene([uc.Model([house()]), trees, terrain, named, lawn, uc.Model([house(x=10)])])
    assert rows(heights(scene).by_object(), "id", "type", "irradiation") == [
        ("high", "object", pytest.approx(7, abs=0.01)),
        ("house", "object", pytest.approx(3, abs=0.01)),
        ("house (2)", "object", pytest.approx(3, abs=0.01)),
        ("lawn", "ground", pytest.approx(1, abs=0.01)),
        ("low", "object", pytest.approx(5, abs=0.01)),
        ("terrain", "terrain", pytest.approx(0, abs=0.01)),
        ("tree[0]", "object", pytest.approx(5, abs=0.01)),
        ("tree[1]", "object", pytest.approx(5, abs=0.01)),
    ]


def test_a_sun_study_and_its_files(tmp_path):
    study = uc.SunStudy(uc.Scene([house("=1+1")]), "2027-03-21", site=uc.Site(50, 0), step=30)
    result = study.on_faces(2)
    assert rows(result.by_object("type"), "type", "hours")[0] == ("roof", study.path.hours)
    for each in result, result.by_object("type"):
        each.save(tmp_path / "a.csv")
        saved = list(csv.DictReader((tmp_path / "a.csv").read_text("utf-8-sig").splitlines()))
        assert {row["id"] for row in saved} == {"'=1+1"} and "wall" in {row["type"] for row in saved}
        assert "2027-03-21" in saved[0]["assumptions"]
    with pytest.raises(uc.InputError, match="by"):
        result.by_object("building")


def test_a_viewshed_leaves_out_its_status_and_what_is_out_of_range():
    scene = uc.Scene([house("near"), house("far", 100)])
    table = uc.face_viewshed(scene, uc.Observer((0, 0, 20), range=50), resolution=2).by_object()
    assert list(table.data) == ["id", "type", "area", "observers"]
    assert np.isnan(table.data["observers"][0])
    assert table.data["observers"][1] == pytest.approx(20 / table.data["area"][1], abs=1e-3)
