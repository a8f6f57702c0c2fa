"""CityJSON's reference systems, windows and bad values."""

import json

import numpy as np
import pytest
from city_files import BOX_FACES, BOX_TYPES, ORIGIN, areas, box, volume

import umbracast as uc


def write_box(path, rings, crs="urn:adv:crs:ETRS89_UTM32", types=BOX_TYPES, change=lambda city, shape: None):
    vertices = np.zeros((8, 3))
    vertices[BOX_FACES] = rings
    shape = {"type": "Solid", "lod": "2", "boundaries": [[[list(face)] for face in BOX_FACES]]}
    shape["semantics"] = {"surfaces": [{"type": each} for each in types], "values": [list(range(6))]}
    city = {"type": "CityJSON", "metadata": {"referenceSystem": crs}, "vertices": vertices.tolist()}
    city["CityObjects"] = {"a": {"type": "Building", "geometry": [shape]}}
    change(city, shape)
    (path / "a.city.json").write_text(json.dumps(city))
    return path / "a.city.json"


def test_a_german_crs(tmp_path):
    assert uc.load(write_box(tmp_path, box())).crs == "EPSG:25832"


@pytest.mark.parametrize("at", [(52.01, 4.36), (4.36, 52.01), (35.3, 139.7), (139.7, 35.3)])
def test_latitude_may_come_first_or_second(tmp_path, at):
    scene = uc.load(
        write_box(tmp_path, box((1e-4, 1e-4, 9), (*at, 0)), "https://www.opengis.net/def/crs/EPSG/0/4979")
    )
    assert round(scene.locate().latitude) in (52, 35) and volume(scene) > 0


def test_where_both_orders_are_plausible_the_crs_decides_unless_the_user_does(tmp_path):
    file = write_box(tmp_path, box((1e-4, 1e-4, 9), (50, 28, 0)) - (20, 0, 0), "EPSG:4326")
    scene = uc.load(file)
    assert round(scene.locate().latitude) == 30 and "latitude is taken to come first" in scene.items[0].note
    assert round(uc.load(file, crs="OGC:CRS84").locate().latitude) == 28


def test_a_bent_concave_roof_in_degrees_keeps_its_notch(tmp_path):
    outline = np.array([(0, 0, 5), (9, 0, 5.1), (9, 3, 5), (3, 3, 5.1), (3, 9, 5), (0, 9, 5.1)])

    def change(city, shape):
        city["vertices"] = (np.roll(outline, 4, 0) / (111_320, 110_574, 1) + (110, 0, 0)).tolist()
        shape["boundaries"] = [[[list(range(6))]]]

    scene = uc.load(write_box(tmp_path, box(), "EPSG:4326", change=change))
    assert sum(areas(scene).values()) == pytest.approx(45, rel=0.01)


def test_each_window_is_an_object_of_glass(tmp_path):
    scene = uc.load(
        write_box(tmp_path, box(), types=(*BOX_TYPES[:2], "Window", "ClosureSurface", *BOX_TYPES[4:]))
    )
    expected = {("a", "Ground"): 60, ("a", "Roof"): 60, ("a", "Wall"): 64, ("a-Window-1", "Window"): 40}
    assert areas(scene) == pytest.approx(expected, rel=0.01)
    hits = uc.first_hit(scene, [np.add(ORIGIN, (5, -4, 2))], [(0, 1, 0)])
    assert hits.distances[0] == pytest.approx(10, rel=0.01)


@pytest.mark.filterwarnings("ignore::umbracast.errors.UmbracastWarning")
@pytest.mark.parametrize("value", [None, "x", -1, 99, 0.5, [], {"a": 1}, 1e308, 10**400])
@pytest.mark.parametrize(
    ("path", "least_area"),
    [
        (("boundaries", 0, 1, 0, 2), 188),
        (("boundaries", 0, 1, 0), 188),
        (("boundaries", 0, 1), 188),
        (("semantics", "values", 0, 1), 248),
        (("semantics", "surfaces", 1), 248),
        (("texture",), 248),
        (("vertices", 6), 124),
    ],
)
def test_one_bad_value_costs_only_what_it_describes(tmp_path, path, least_area, value):
    def change(city, shape):
        node = city if path[0] == "vertices" else shape
        for key in path[:-1]:
            node = node[key]
        node[path[-1]] = value

    scene = uc.load(write_box(tmp_path, box(), change=change))
    assert sum(areas(scene).values()) == pytest.approx(least_area, rel=0.01)


def test_the_air_in_a_storey_does_not_replace_its_building(tmp_path):
    def change(city, shape):
        air = {"type": "Solid", "lod": "3", "boundaries": shape["boundaries"]}
        city["CityObjects"]["floor"] = {"type": "BuildingStorey", "parents": ["a"], "geometry": [air]}

    assert {id for id, _ in areas(uc.load(write_box(tmp_path, box(), change=change)))} == {"a"}
