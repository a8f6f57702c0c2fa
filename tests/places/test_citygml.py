"""CityGML's geometry, semantics and reference systems."""

import numpy as np
import pyproj
import pytest
from city_files import (
    ORIGIN,
    appearance,
    areas,
    boundary,
    box,
    building,
    material,
    members,
    messy_building,
    multi,
    nest,
    numbers,
    plain_box,
    polygon,
    solid,
    tag,
    texture,
    volume,
    write_citygml,
)
from damage import check_damage
from PIL import Image

import umbracast as uc
from umbracast.io.geo.city import citygml
from umbracast.io.geo.city.gml import geometry


@pytest.fixture
def file(tmp_path):
    return tmp_path / "town.gml"


def approx(expected):
    """Map grids differ from true metres by up to a thousandth."""
    return pytest.approx(expected, rel=3e-3)


@pytest.mark.parametrize("seed", range(20))
def test_every_surface_counts_once_however_it_is_written(file, seed):
    rng = np.random.default_rng(seed)
    version, sizes = int(rng.integers(1, 4)), rng.uniform(3, 15, (4, 3))
    boxes = [box(size, np.add(ORIGIN, (50 * n, 0, 30)), rng.uniform(0, 6)) for n, size in enumerate(sizes)]
    content = [messy_building(rng, f"b{n}", rings, version) for n, rings in enumerate(boxes)]
    scene = uc.load(write_citygml(file, *content, version=version))
    expected = {}
    for n, (x, y, z) in enumerate(sizes):
        expected |= {(f"b{n}", "Roof"): x * y, (f"b{n}", "Ground"): x * y, (f"b{n}", "Wall"): 2 * (x + y) * z}
    assert areas(scene) == approx(expected)
    assert volume(scene) == approx(sizes.prod(1).sum())


def test_walls_that_only_the_solid_has_are_kept(file):
    rings = box()
    typed = (
        boundary("GroundSurface", multi(polygon(rings[0]))),
        boundary("RoofSurface", multi(polygon(rings[1]))),
    )
    scene = uc.load(write_citygml(file, building("a", plain_box(2), *typed)))
    assert areas(scene) == approx({("a", "Roof"): 60, ("a", "Ground"): 60, ("a", "Building"): 128})


def test_a_link_may_lead_to_a_later_building_and_a_broken_one_costs_itself(file):
    wall = polygon(box()[2], id="party")
    content = building("a", boundary("WallSurface", multi("#party", "#gone"))), building("b", multi(wall))
    with pytest.warns(uc.UmbracastWarning, match=r"links to geometry that is not in the file \(1\)"):
        assert areas(uc.load(write_citygml(file, *content))) == approx({("a", "Wall"): 40})


def test_links_in_a_cycle_end_and_links_that_multiply_are_refused(file, monkeypatch):
    write_citygml(file, building("a", multi(polygon(box()[1]), "#loop", id="loop")))
    assert areas(uc.load(file)) == approx({("a", "Building"): 60})
    monkeypatch.setattr(geometry, "MAX_LINKED_POLYGONS", 10_000)
    write_citygml(file, building("a", multi(polygon(box()[1]), *["#loop"] * 9, id="loop")))
    with pytest.raises(uc.InputError, match="limit of 10,000 polygons"):
        uc.load(file)


def house_with_a_window(version, *more):
    pane = np.add([(2, 0, 1), (4, 0, 1), (4, 0, 3), (2, 0, 3)], ORIGIN)
    holder = "con:fillingSurface con:WindowSurface" if version == 3 else "bldg:opening bldg:Window"
    window = nest(holder, multi(polygon(pane, id="pane"), *more, lod=3), id="w1")
    wall = boundary(
        "WallSurface", multi(polygon(box()[2], pane[::-1]), lod=3), window, version=version, id="south"
    )
    return building("house", plain_box(1), wall)


def is_blocked(scene, x, z=2):
    return np.isfinite(uc.first_hit(scene, [np.add(ORIGIN, (x, -5, z))], [(0, 1, 0)]).distances[0])


@pytest.mark.parametrize("version", [2, 3])
def test_a_window_is_glass_and_keeps_its_identity(file, version):
    scene = uc.load(write_citygml(file, house_with_a_window(version), version=version))
    assert areas(scene) == approx({("house", "Wall"): 36, ("w1", "Window"): 4})
    assert is_blocked(scene, 7) and not is_blocked(scene, 3)
    assert all(is_blocked(uc.load(file, opaque=name), 3) for name in ("w1", "window", "house"))
    assert not any(is_blocked(uc.load(file, clear=name), 7) for name in ("south", "WallSurface", "wall"))
    assert areas(uc.load(file, lod=2)) == approx({("house", "Building"): 248})


def test_the_frame_of_a_window_with_a_see_through_pane_is_solid(file):
    bar = polygon(np.add([(2, -0.1, 1), (2.5, -0.1, 1), (2.5, -0.1, 3), (2, -0.1, 3)], ORIGIN), id="bar")
    looks = appearance(material((0, 0, 1), "pane", transparency=0.3), material((1, 1, 1), "bar"))
    scene = uc.load(write_citygml(file, house_with_a_window(2, bar), looks))
    assert is_blocked(scene, 2.2) and not is_blocked(scene, 3)


def test_closures_and_the_air_in_rooms_are_not_surfaces(file):
    rings = box()
    floor = boundary("FloorSurface", multi("#floor", lod=4))
    air = solid(polygon(rings[0], id="floor"), *map(polygon, rings[1:]), lod=4)
    content = [
        solid("#roof", "#open", lod=4),
        boundary("RoofSurface", multi(polygon(rings[1], id="roof"), lod=4)),
        boundary("ClosureSurface", multi(polygon(rings[2], id="open"), lod=4)),
        nest("bldg:interiorRoom bldg:Room", air, floor, id="room"),
    ]
    scene = uc.load(write_citygml(file, building("port", *content)))
    assert areas(scene) == approx({("port", "Roof"): 60, ("room", "Building"): 60})


@pytest.mark.parametrize(
    ("whole", "part", "lod", "shown"),
    [
        ([0], [2], None, "part"),
        ([0], [2], 0, "whole"),
        ([1], [2], None, "part"),
        ([1], [2], 1, "whole"),
        ([2], [2], None, "whole part"),
        ([1], [1, 2], None, "whole part"),
        ([2], [1], None, "whole part"),
    ],
)
def test_a_building_and_its_parts_do_not_show_the_same_thing(file, whole, part, lod, shown):
    wing = nest("bldg:consistsOfBuildingPart bldg:BuildingPart", *map(plain_box, part), id="part")
    scene = uc.load(write_citygml(file, building("whole", *map(plain_box, whole), wing)), lod=lod)
    assert {id for id, _ in areas(scene)} == set(shown.split())


def test_installations_follow_their_building_and_do_not_lift_the_ground(file):
    def chimney(lod):
        shape = plain_box(lod, (1, 1, 2), np.add(ORIGIN, (8, 2, 4))).replace(
            f"lod{lod}Solid", f"lod{lod}Geometry"
        )
        return nest("bldg:outerBuildingInstallation bldg:BuildingInstallation", shape, id=f"chimney{lod}")

    write_citygml(file, building("a", *map(plain_box, (1, 2, 3)), chimney(2), chimney(3)))
    for lod, shown in (1, "a"), (2, "a chimney2"), (3, "a chimney3"):
        assert {id for id, _ in areas(uc.load(file, lod=lod))} == set(shown.split())
    grid = uc.grid(uc.load(file), 1, bounds=np.tile(ORIGIN[:2], 2) + np.array([11, 0, 15, 6]))
    assert grid.heights == pytest.approx(0, abs=0.01)


def tree(id, template, at, scale=1):
    matrix = tag("transformationMatrix", numbers(np.diag([scale, abs(scale), abs(scale), 1])))
    shape = (
        tag("relativeGMLGeometry", href=template)
        if template[0] == "#"
        else tag("relativeGMLGeometry", template)
    )
    point = nest("referencePoint gml:Point gml:pos", numbers(at))
    implicit = nest("veg:lod2ImplicitRepresentation ImplicitGeometry", matrix, shape, point)
    return building(id, implicit, kind="veg:SolitaryVegetationObject")


@pytest.mark.parametrize(
    ("crs", "at", "step"), [("EPSG:25832", ORIGIN, (20, 0, 0)), ("EPSG:6697", (35, 139, 0), (0, 2e-4, 0))]
)
def test_implicit_geometry_is_placed_in_metres(file, crs, at, step):
    crown = tag("gml:MultiSurface", members(*map(polygon, box((1, 2, 3), (0, 0, 0)))), id="crown")
    content = tree("a", "#crown", at, 2), tree("b", crown, np.add(at, step)), tree("c", "#crown", at, -1)
    scene = uc.load(write_citygml(file, *content, crs=crs))
    assert {id: area for (id, _), area in areas(scene).items()} == approx({"a": 88, "b": 22, "c": 22})
    assert abs(volume(scene)) == approx(60) and scene.bounds[1, 2] == approx(6)


def test_a_relief_and_roads_are_the_ground(file):
    land = box((40, 40, 2), np.add(ORIGIN, (-20, -20, 0)))[1]
    triangles = (polygon(land[each], name="gml:Triangle") for each in ([0, 1, 2], [0, 2, 3]))
    tin = (
        tag("dem:lod", "1"),
        tag("dem:extent", polygon(land)),
        nest("dem:tin gml:Tin gml:patches", *triangles),
    )
    relief = building(
        "dem", nest("dem:reliefComponent dem:TINRelief", *tin, id="tin"), kind="dem:ReliefFeature"
    )
    lane = boundary("TrafficArea", multi(polygon(box((5, 5, 2.1))[1])), version=3)
    space = nest(
        "tran:section tran:Section tran:trafficSpace tran:TrafficSpace", plain_box(3), lane, id="lane"
    )
    scene = uc.load(write_citygml(file, relief, building("road", space, kind="tran:Road"), version=3))
    assert areas(scene) == approx({("tin", "TINRelief"): 1600, ("lane", "Traffic"): 25})
    assert not scene.ground and all(mesh.is_ground for mesh in scene.meshes)


def test_outlines_with_no_heights(file):
    flat = nest("bldg:lod0FootPrint gml:MultiSurface", members(polygon(box()[0][[0, 1, 2, 3], :2])))
    model = uc.load_model(write_citygml(file, building("a", flat)))
    assert model.datum == "ground" and "no heights" in model.note and "flat outline" in model.note
    assert areas(uc.Scene([model])) == approx({("a", "Ground"): 60})
    with pytest.warns(uc.UmbracastWarning, match="polygons with no heights"):
        scene = uc.load(write_citygml(file, building("a", flat), building("b", plain_box(1))))
    assert areas(scene) == approx({("b", "Building"): 248})


@pytest.mark.parametrize("is_swapped", [False, True])
@pytest.mark.parametrize(
    ("name", "code", "longitude", "latitude"),
    [
        ("http://www.opengis.net/def/crs/EPSG/0/6697", 6668, 139.7, 35.3),
        ("urn:ogc:def:crs:EPSG::4979", 4326, 4.36, 52.01),
        ("http://www.opengis.net/gml/srs/epsg.xml#4326", 4326, 12.5, 41.9),
        ("urn:ogc:def:crs:EPSG::4326", 4326, -74, 40.7),
        ("urn:ogc:def:crs:EPSG::3879", 3879, 24.9, 60.2),
        ("http://www.opengis.net/def/crs/EPSG/0/6677", 6677, 139.7, 35.7),
        ("urn:ogc:def:crs,crs:EPSG:6.12:3068,crs:EPSG:6.12:5783", 3068, 13.4, 52.5),
        ("urn:adv:crs:DE_DHDN_3GK4*DE_DHHN92_NH", 31468, 11.6, 48.1),
        ("EPSG:2180", 2180, 21, 52.2),
    ],
)
def test_either_order_of_axes_is_found(file, name, code, longitude, latitude, is_swapped):
    local = f"+proj=tmerc +lon_0={longitude} +lat_0={latitude} +datum=WGS84"
    rings = box(at=(0, 0, 5), turn=0.6)
    x, y = pyproj.Transformer.from_crs(local, code, always_xy=True).transform(rings[..., 0], rings[..., 1])
    rings = np.stack([y, x, rings[..., 2]] if is_swapped else [x, y, rings[..., 2]], -1)
    scene = uc.load(write_citygml(file, building("a", solid(*map(polygon, rings))), crs=name))
    site = scene.locate()
    assert (site.longitude, site.latitude) == pytest.approx((longitude, latitude), abs=1e-3)
    assert volume(scene) == approx(240)


@pytest.mark.parametrize(
    ("name", "at", "crs", "top"),
    [
        ("urn:adv:crs:ETRS89_UTM32*DE_DHHN2016_NH", ORIGIN, "EPSG:25832", 4),
        ("urn:adv:crs:ETRS89_UTM33", (33_400_000, 5_800_000, 0), "EPSG:5650", 4),
        ("urn:ogc:def:crs:EPSG::7415", (85_000, 447_000, 0), "EPSG:28992", 4),
        ("CH1903+ / LV95", (2_600_000, 1_200_000, 0), "EPSG:2056", 4),
        ("EPSG:2263", (990_000, 200_000, 0), "EPSG:2263", 1.2192),
        (
            "https://x.example/crs-compound?1=/def/crs/EPSG/0/25832&amp;2=/def/crs/EPSG/0/6360",
            ORIGIN,
            "EPSG:25832",
            1.2192,
        ),
        ("#local", (0, 0, 0), None, 4),
    ],
)
@pytest.mark.parametrize("is_on_geometry", [False, True])
def test_names_of_reference_systems(file, name, at, crs, top, is_on_geometry):
    shape = solid(*map(polygon, box(at=at)), srsName=name * is_on_geometry)
    model = uc.load_model(write_citygml(file, building("a", shape), crs=name * (not is_on_geometry)))
    assert model.crs == crs and model.meshes[0].vertices[:, 2].max() == approx(top)
    assert bool(model.note) == (crs is None or top != 4)


def test_mixed_reference_systems_and_degrees_with_none_are_refused(file):
    content = (
        building(name, solid(*map(polygon, box()), srsName=name)) for name in ("EPSG:25832", "EPSG:25833")
    )
    with pytest.raises(uc.InputError, match="mixes CRSs"):
        uc.load(write_citygml(file, *content))
    write_citygml(file, building("a", plain_box(1, (1e-4, 1e-4, 9), (139, 35, 0))), crs="")
    with pytest.raises(uc.InputError, match="seems to be in degrees"):
        uc.load(file)
    assert uc.load(file, crs="EPSG:4326").locate().latitude == approx(35)


@pytest.mark.parametrize(
    ("encoding", "id"), [("Shift_JIS", "建物"), ("GBK", "建筑"), ("ISO-8859-1", "Gebäude"), ("UTF-16", "Ω")]
)
def test_declared_encodings(tmp_path, encoding, id):
    file = write_citygml(tmp_path / "a.xml", building(id, plain_box(1)), encoding=encoding)
    assert list(areas(uc.load(file))) == [(id, "Building")]


@pytest.mark.parametrize("word", ["NaN", "x", "1e999", "1,5.2.", ""])
def test_a_bad_number_costs_its_polygon(file, word):
    shapes = [polygon(rings) for rings in box()]
    shapes[1] = shapes[1].replace(" 4.0 ", f" {word} ", 1)
    with pytest.warns(uc.UmbracastWarning, match=r"bad coordinate \(1\)"):
        scene = uc.load(
            write_citygml(file, building("a", solid(*shapes, *[polygon(box((0, 0, 0))[0])] * 40)))
        )
    assert areas(scene) == approx({("a", "Building"): 188}) and "left out" in scene.items[0].note


def test_an_external_entity_is_not_read(file, tmp_path):
    (tmp_path / "ring.txt").write_text(numbers(box()[1]))
    prolog = f'<!DOCTYPE CityModel [<!ENTITY ring SYSTEM "{(tmp_path / "ring.txt").as_uri()}">]>'
    shape = nest("gml:Polygon gml:exterior gml:LinearRing gml:posList", "&ring;")
    with pytest.raises(uc.InputError, match=r"town\.gml.*CityGML is damaged"):
        uc.load(write_citygml(file, building("a", multi(shape)), prolog=prolog))


def test_the_limit_of_size(file, monkeypatch):
    monkeypatch.setattr(citygml, "MAX_FILE_SIZE", 100)
    with pytest.raises(uc.InputError, match="past the limit"):
        uc.load(write_citygml(file, building("a", plain_box(1))))


def test_a_scene_file_reopens_it(file, tmp_path):
    scene = uc.load(write_citygml(file, house_with_a_window(2)), opaque="w1")
    uc.save_scene(scene, tmp_path / "scene.toml")
    reopened = uc.load(tmp_path / "scene.toml")
    assert areas(reopened) == approx(areas(scene)) and is_blocked(reopened, 3)


def test_damage(tmp_path, capfd):
    Image.new("RGB", (4, 4)).save(tmp_path / "a.png")
    looks = appearance(
        material((1, 0, 0), "pane"), texture("a.png", "pane", [(0, 0), (1, 0), (1, 1), (0, 1)])
    )
    content = house_with_a_window(2), tree("t", "#pane", ORIGIN), looks
    check_damage(uc.load, write_citygml(tmp_path / "town.citygml", *content), capfd)


def test_roads_whose_heights_are_all_zero_lie_on_the_ground(file, tmp_path):
    house = write_citygml(file, building("a", plain_box(1, at=np.add(ORIGIN, (0, 0, 30)))))
    lane = multi(polygon(box((10, 3, 0), np.add(ORIGIN, (0, 5, 0)))[1]), lod=1)
    roads = write_citygml(tmp_path / "roads.gml", building("r", lane, kind="tran:Road"))
    assert uc.load([house, roads]).bounds[:, 2] == pytest.approx((30, 34), abs=0.1)
