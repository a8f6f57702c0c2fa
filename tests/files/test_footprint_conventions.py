"""Heights, parts and underground buildings, as OpenStreetMap and Overture give them."""

import random

import numpy as np
import pytest
import shapely
from shapely import box
from vector_samples import ORIGIN, UTM, hits, tops, undersides, write_geojson, write_layer

import umbracast as uc

HOUSE = box(100, 0, 110, 10), {"building": "yes", "height": "9"}
PLOT = box(0, 0, 10, 10)


@pytest.fixture
def load(tmp_path):
    return lambda *features, **options: uc.load(write_geojson(tmp_path / "a.geojson", *features), **options)


def spell(rng, metres):
    """A height as someone might type it, and what that text means."""
    feet, inches = divmod(round(metres / 0.0254), 12)
    imperial = feet * 0.3048 + inches * 0.0254
    text, value = rng.choice(
        [
            *(
                (form.format(metres), metres)
                for form in ("{}", "{} m", "{}M", "{} metres", "{} m.", "1;{}", "1-{}")
            ),
            *(
                (form.format(feet, inches), imperial)
                for form in ("{}'{}\"", "{} ft {} in", "{}\u2032{}\u2033")
            ),
            *((form.format(feet), feet * 0.3048) for form in ("{}'", "{}ft", "{} Feet", "2 - {} ft")),
            (str(metres).replace(".", ","), metres),
            (f"{round(metres * 100)} cm", metres),
        ]
    )
    return rng.choice(["", "", " ", "~", "ca. ", "approx "]) + text + rng.choice(["", "", " ", "?"]), value


def test_heights_as_people_type_them(load):
    rng = random.Random(0)
    texts, metres = zip(*(spell(rng, rng.randrange(30, 2000) / 10) for _ in range(150)), strict=True)
    scene = load(*((box(20 * i, 0, 20 * i + 10, 10), {"height": text}) for i, text in enumerate(texts)))
    assert tops(scene, *((20 * i + 5, 4) for i in range(len(texts)))) == pytest.approx(metres, abs=0.01)


@pytest.mark.parametrize(
    ("tags", "base", "top"),
    [
        ({"building:levels": "G+2"}, 0, 9),
        ({"building:levels": "2-3"}, 0, 9),
        ({"building:levels": "2", "roof:levels": "1"}, 0, 9),
        ({"building:levels": "2", "roof:levels": "1", "roof:height": "4.5"}, 0, 10.5),
        ({"height": "12", "roof:height": "4", "building:levels": "2"}, 0, 12),
        ({"building:levels": "5", "building:min_level": "2"}, 6, 15),
        ({"height": "20", "min_height": "8 m", "building:min_level": "2"}, 8, 20),
        ({"building:part": "roof", "min_height": "8", "roof:height": "2"}, 8, 10),
        ({"num_floors": 4, "min_floor": 1, "roof_height": 2.0}, 3, 14),
        ({"height": "0", "building:levels": "2", "min_height": "-3"}, 0, 6),
        ({"height": "6", "layer": "-1"}, 0, 6),
        (
            {"other_tags": '"note"=>"a \\"height\\"=>\\"1\\"","height"=>"10\'6\\"","min_height"=>"1"'},
            1,
            3.2004,
        ),
        ({"tags": {"height": "14"}}, 0, 14),
    ],
)
def test_tags(load, tags, base, top):
    scene = load(HOUSE, (PLOT, {"building": "yes"} | tags))
    assert undersides(scene, (5, 4)) + tops(scene, (5, 4)) == pytest.approx([base, top], abs=1e-4)


@pytest.mark.parametrize(
    "tags",
    [
        {"building": "parking", "location": "underground", "height": "9"},
        {"building": "yes", "is_underground": True, "num_floors": 2},
        {"building": "yes", "building:levels": "0", "building:levels:underground": "2"},
        {"building:part": "yes", "layer": "-2"},
        {"building": "no", "height": "9"},
        {"landuse": "grass"},
        {"natural": "wood", "height": "25"},
        {"other_tags": '"indoor"=>"room"'},
    ],
)
def test_what_is_not_a_building_above_ground_is_left_out_and_counted(load, tags):
    scene = load(HOUSE, (PLOT, tags), default_height=6)
    assert scene.triangle_count == 12 and "1 feature left out" in scene.items[0].note


def test_other_layers_keep_every_feature(load):
    named = (
        (PLOT, {"building": "Library", "id": 1, "building_id": 2}),
        (HOUSE[0], {"id": 2, "building_id": 1}),
    )
    assert tops(load(*named, default_height=6), (5, 4), (105, 4)) == [6, 6]
    assert tops(load(HOUSE, (PLOT, {"man_made": "silo", "height": "30"})), (5, 4)) == [30]


@pytest.mark.parametrize("value", ["tall", "1,234", "12 yards", 9999, [1, 2]])
def test_a_bad_value_costs_only_itself(load, value):
    bad = {"building": "yes", "height": value}
    for tags, options, top in (bad | {"building:levels": 2}, {}, 6), (bad, {"default_height": 4}, 4):
        with pytest.warns(uc.UmbracastWarning, match="feature 2: height is"):
            assert tops(load(HOUSE, (PLOT, tags), **options), (105, 4), (5, 4)) == [9, top]
    with pytest.raises(uc.InputError, match=r"1 of 2 footprints.*feature 2: height is.*`default_height=`"):
        load(HOUSE, (PLOT, bad))


def test_assumed_heights_are_counted(load):
    others = (PLOT, {"building": "yes"}), (box(20, 0, 30, 9), {"building": "yes", "building:levels": "2"})
    note = load(HOUSE, *others, default_height=5).items[0].note
    assert note == "1 of 3 heights from storeys of 3 m; 1 of 3 heights by default, at 5 m"
    assert not load(HOUSE).items[0].note


def terrace(rng, convention):
    """Adjoining buildings, some cut into strips of their own heights. Returns features, points and tops."""
    features, points, heights = [], [], []
    for number in range(8):
        west, count = 30 * number, rng.choice([0, 2, 3, 5])
        strips = [rng.randrange(3, 90) for _ in range(count or 1)]
        outline = {"height": max(strips)} if not count or rng.random() < 0.7 else {}
        if convention == "overture":
            outline |= {"id": f"b{number}", "has_parts": bool(count)}
        features.append((box(west, 0, west + 30, 20), outline))
        if convention != "overture":
            outline["building"] = rng.choice(["yes", "church"])
        for index, height in enumerate(strips):
            left, right = west + 30 * index / len(strips), west + 30 * (index + 1) / len(strips)
            points.append(((left + right) / 2, 7))
            heights.append(height)
            if count:
                link = {"building_id": f"b{number}"} if convention == "overture" else {"building:part": "yes"}
                slack = rng.uniform(-0.2, 0.2)
                features.append((box(left + slack, -slack, right + slack, 20), link | {"height": height}))
    if convention == "hstore":
        for _, tags in features:
            pairs = [f'"{key}"=>"{tags.pop(key)}"' for key in list(tags) if key != "building"]
            tags["other_tags"] = ",".join(pairs) or None
    rng.shuffle(features)
    return features, points, heights


@pytest.mark.parametrize("convention", ["osm", "hstore", "overture"])
@pytest.mark.parametrize("seed", range(3))
def test_parts_replace_their_outline(load, convention, seed):
    features, points, heights = terrace(random.Random(seed), convention)
    assert tops(load(*features), *points) == pytest.approx(heights)


@pytest.mark.parametrize(
    ("height", "default", "nave"), [(12, None, 12), (None, 7, 7), (40, 7, 7), (40, None, 0)]
)
def test_the_rest_of_an_outline_stands_if_it_has_a_height(load, height, default, nave):
    church = box(0, 0, 40, 10), {"building": "church", "height": height}
    scene = load(church, (PLOT, {"building:part": "yes", "height": 40}), default_height=default)
    assert tops(scene, (5, 4), (25, 4)) == pytest.approx([40, nave])
    assert ("left out" in scene.items[0].note) == (not nave)


def test_parts_share_their_buildings_ground_id_and_height(load):
    (model,) = load(
        (box(0, 0, 40, 10), {"building": "yes", "height": 20, "id": "hall"}),
        (box(0, 0, 20, 10), {"building:part": "yes", "id": "west"}),
        (box(20, 0, 40, 10), {"building:part": "yes", "height": 20, "id": "east"}),
    ).items
    slope = np.tile(np.arange(9.0) - 1.5, (9, 1))  # a tenth of x
    scene = uc.Scene([uc.Terrain(slope, (10, 0, ORIGIN[0] - 20, 0, -10, ORIGIN[1] + 50), crs=UTM), model])
    found = hits(scene, [(5, 4), (35, 4)], 99, -1)
    assert found.points[:, 2] == pytest.approx([22, 22], abs=0.01) and list(found.ids) == ["hall", "hall"]


def test_overtures_two_layers_are_read_together(tmp_path):
    file = tmp_path / "a.gpkg"
    write_layer(
        file, [box(0, 0, 20, 10)], {"id": ["a"], "height": [30.0], "has_parts": [True]}, layer="building"
    )
    assert "not in the file" in uc.load(file).items[0].note
    fields = {"building_id": ["a", "a"], "height": [30.0, 5.0]}
    write_layer(file, [PLOT, box(10, 0, 20, 10)], fields, layer="building_part")
    assert tops(uc.load(file), (5, 4), (15, 4)) == [30, 5]


def test_parts_that_gdal_took_for_lines(tmp_path):
    file, tags = tmp_path / "a.gpkg", ['"building:part"=>"yes","height"=>"5"', '"barrier"=>"fence"']
    write_layer(file, [PLOT], {"building": ["yes"], "other_tags": ['"height"=>"30"']}, layer="multipolygons")
    write_layer(file, shapely.boundary([PLOT, HOUSE[0]]), {"other_tags": tags}, layer="lines")
    write_layer(file, [shapely.GeometryCollection([PLOT])], {}, layer="other_relations")
    assert tops(uc.load(file), (5, 4), (105, 4)) == [5, 0]


def test_overtures_two_files_are_joined(tmp_path):
    wholes = (
        (box(0, 0, 20, 10), {"id": "a", "height": 30, "has_parts": True}),
        (box(-20, -20, 110, 20) - box(-9, -9, 30, 15), {"id": "b", "height": 9}),
    )
    part = {"building_id": "a", "version": 1}
    parts = (PLOT, part | {"height": 30}), (box(10, 0, 20, 10), part | {"height": 5})
    both = uc.load(
        [write_geojson(tmp_path / "a.geojson", *wholes), write_geojson(tmp_path / "b.geojson", *parts)]
    )
    uc.save_scene(both, tmp_path / "site.toml")
    scene = uc.load(tmp_path / "site.toml")
    assert tops(scene, (5, 4), (15, 4), (105, 4)) == [30, 5, 9]
    assert scene.items[0].note == "1 feature replaced by parts from another file"


def test_names_that_a_shapefile_cut_short(tmp_path):
    fields = {"building_l": [10, 2], "building_p": ["", "yes"], "roof_heigh": [0, 1.5]}
    assert tops(uc.load(write_layer(tmp_path / "a.shp", [PLOT, PLOT], fields)), (5, 4)) == [7.5]


@pytest.mark.parametrize(("tags", "top"), [({"building": "yes"}, 30), ({}, 9.144)])
def test_openstreetmaps_numbers_are_metres_in_any_crs(tmp_path, tags, top):
    file = write_geojson(tmp_path / "a.geojson", (PLOT, tags | {"height": 30}), crs="EPSG:2263")
    assert uc.load_model(file).meshes[0].vertices[:, 2].max() == pytest.approx(top, abs=1e-3)


@pytest.mark.parametrize("seed", range(3))
def test_blocks_are_closed_and_face_outwards(tmp_path, seed):
    rng = np.random.default_rng(seed)
    discs = shapely.buffer(shapely.points(rng.uniform(0, 90, (40, 2))), rng.uniform(3, 9, 40), quad_segs=2)
    polygons = shapely.get_parts(shapely.union_all(discs))
    polygons[::2] = shapely.reverse(polygons[::2])
    file = write_geojson(tmp_path / "a.geojson", *((each, {"height": 2}) for each in polygons))
    mesh = uc.load_model(file).meshes[0]
    corners = (mesh.vertices - (*ORIGIN, -5))[mesh.faces]
    assert np.linalg.det(corners).sum() / 6 == pytest.approx(2 * shapely.area(polygons).sum())
