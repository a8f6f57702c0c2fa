"""Where an IFC file is put, from its map conversion, its site, true north and the options."""

import numpy as np
import pyproj
import pytest
from ifc_files import UNITS, Ifc

import umbracast as uc
from umbracast.io.axes.map_placement import Georeference, MapConversion, place

pytest.importorskip("ifcopenshell")
GEOD = pyproj.Geod(ellps="WGS84")
#: A CRS, its unit in metres, and a place in its area of use.
GRIDS = [
    ("EPSG:32632", 1, (9.2, 48.7)),
    ("EPSG:28992", 1, (4.4, 52.0)),
    ("EPSG:27700", 1, (-1.5, 53.8)),
    ("EPSG:2056", 1, (8.5, 47.4)),
    ("EPSG:28356", 1, (151.2, -33.9)),
    ("EPSG:2263", 1200 / 3937, (-73.9, 40.7)),
]


def with_post(ifc, tmp_path, at=(0, 20, 0)):
    """Writes a file with one thin post, 10 m high."""
    ifc.element("Column", "post", ifc.box((-0.1, -0.1, 0), (0.1, 0.1, 10)), at=at)
    return ifc.write(tmp_path / "post.ifc")


def bearing(scene, lonlat):
    """The true azimuth and the distance from a place to the middle of the scene."""
    azimuth, _, distance = GEOD.inv(*lonlat, *scene.lonlat(scene.bounds.mean(0)[:2]))
    return azimuth % 360, distance


@pytest.mark.parametrize("schema", ["IFC2X3", "IFC4", "IFC4X3_ADD2"])
def test_the_map_conversion_overrules_the_site_and_true_north(tmp_path, schema):
    ifc = Ifc(schema, "mm", north=(1, 1), lonlat=(-87.6, 41.9))
    ifc.map_conversion("EPSG:25832", (500_000.125, 5_400_000.25, 300), (0, 2), 0.0009996, "m")
    scene = uc.load(with_post(ifc, tmp_path))
    assert scene.crs == "EPSG:25832" and scene.items[0].datum == "sea"
    np.testing.assert_allclose(scene.bounds.mean(0), (500_000.125 - 19.992, 5_400_000.25, 304.998), 0, 1e-6)


@pytest.mark.parametrize("seed", range(60))
def test_map_conversions_are_read_as_their_exporters_meant(seed):
    rng = np.random.default_rng(seed)
    crs, crs_unit, lonlat = GRIDS[seed % len(GRIDS)]
    xy = pyproj.Transformer.from_crs(4326, crs, always_xy=True).transform(*lonlat + rng.uniform(-0.1, 0.1, 2))
    origin = np.array([*np.multiply(xy, crs_unit), rng.uniform(5, 900)])
    unit, heading = rng.choice([UNITS["m"], UNITS["mm"], UNITS["cm"]]), rng.uniform(-180, 180)
    written_unit = rng.choice([crs_unit, unit])
    habit = rng.choice(["plain", "offset in the world system too", "already on the map"])
    anchor = tuple(origin) if habit == "offset in the world system too" else (0, 0, 0)
    conversion = MapConversion(
        crs_names=[rng.choice([crs, crs.lower(), crs.replace(":", " "), crs[5:], pyproj.CRS(crs).to_wkt()])],
        origin=tuple(origin / written_unit),
        unit=[None, written_unit, crs_unit][rng.integers(3)],
        heading=heading,
        scale=rng.choice([1, unit, 1 / unit]),
        anchor=anchor,
    )
    sine, cosine = np.sin(np.radians(heading)), np.cos(np.radians(heading))
    expected = np.add(origin, (30 * sine, 30 * cosine, 7))
    point = expected if habit == "already on the map" else np.array([0, 30, 7])
    box = np.array([point - 10, point + 10])
    placement = place(Georeference(unit, conversion), box, crs=None, at=None, heading=None)
    np.testing.assert_allclose(
        (placement.matrix @ [*point, 1])[:3] * (crs_unit, crs_unit, 1), expected, 0, 1e-3
    )


def test_a_model_keeps_its_size_in_web_mercator(tmp_path):
    ifc = Ifc()
    ifc.map_conversion("EPSG:3857", (*pyproj.Transformer.from_crs(4326, 3857).transform(60, 10), 5))
    scene = uc.load(with_post(ifc, tmp_path))
    assert bearing(scene, (10, 60))[1] == pytest.approx(20, abs=0.05) and scene.bounds[1, 2] == pytest.approx(
        15
    )


@pytest.mark.parametrize("lonlat", [(4.36, 52.01), (-0.25, -0.5), (-70.65, -33.45)])
def test_the_site_places_a_model_with_true_north(tmp_path, lonlat):
    ifc = Ifc("IFC2X3", "mm", north=(-1, 1), lonlat=lonlat, elevation=120, origin=(70, 30, 4))
    ifc.map_conversion("EPSG:32631", (0, 0, 0))
    scene = uc.load(with_post(ifc, tmp_path))
    assert bearing(scene, lonlat) == pytest.approx((45, 20), abs=1e-3)
    assert scene.bounds[:, 2] == pytest.approx((120, 130)) and "site's longitude" in scene.items[0].note
    assert bearing(uc.load(tmp_path / "post.ifc", heading=200), lonlat)[0] == pytest.approx(200, abs=1e-3)


def test_a_site_with_no_elevation_stands_on_the_terrain(tmp_path):
    model = uc.load_model(with_post(Ifc(lonlat=(4.36, 52.01), elevation=0), tmp_path))
    scene = uc.Scene([model], ground_level=35)
    assert scene.bounds[:, 2] == pytest.approx((35, 45)) and "no elevation" in model.note


@pytest.mark.parametrize(
    "lonlat", [None, (0, 0), (-71.2580719, 42.4148636), (-105.242139, 40.018309), (5, 95)]
)
def test_a_place_that_nobody_chose_is_not_used_but_true_north_is(tmp_path, lonlat):
    file = with_post(Ifc(north=(-1, 0), lonlat=lonlat), tmp_path)
    scene = uc.load(file)
    assert scene.crs is None and scene.bounds.mean(0) == pytest.approx((20, 0, 5))
    assert "90° clockwise" in scene.items[0].note and ("no place" in scene.items[0].note) == bool(lonlat)
    assert bearing(uc.load(file, at=(8, 47)), (8, 47)) == pytest.approx((90, 20), abs=1e-3)
    assert uc.load(file, heading=0).bounds.mean(0) == pytest.approx((0, 20, 5))


def test_a_given_place_replaces_the_map_conversion(tmp_path):
    ifc = Ifc()
    ifc.map_conversion("EPSG:25832", (9e6, 1e3, 300), (0, 1))
    file = with_post(ifc, tmp_path)
    with pytest.raises(uc.InputError, match=r"far outside .* `at=`"):
        uc.load(file)
    scene = uc.load(file, at=(8, 47, 50))
    assert bearing(scene, (8, 47)) == pytest.approx((270, 20), abs=1e-3) and scene.bounds[0, 2] == 50


@pytest.mark.parametrize("where", ["site", "element", "world", "conversion"])
def test_map_coordinates_keep_their_precision_and_take_a_given_crs(tmp_path, where):
    far = 500_000.001, 5_400_000.002, 300
    settings = {"site": {"origin": far}, "world": {"world": far}}.get(where, {})
    ifc = Ifc(unit="mm", lonlat=(0, 0), **settings)
    if where == "conversion":
        ifc.map_conversion("Site grid", far, unit="m")
    file = with_post(ifc, tmp_path, far if where == "element" else (0, 0, 0))
    for crs in None, "EPSG:25832":
        scene = uc.load(file, crs=crs)
        assert scene.crs == crs
        np.testing.assert_allclose(scene.bounds[0], np.subtract(far, (0.1, 0.1, 0)), 0, 1e-6)
    assert bearing(uc.load(file, at=(8, 47)), (8, 47))[1] < 1e-3


@pytest.mark.parametrize(
    "options", [{}, {"heading": 0}, {"at": np.array([8, 47, 5]), "heading": 30}, {"at": (8, 47)}]
)
@pytest.mark.parametrize("settings", [{}, {"lonlat": (4, 52), "origin": (85e3, 447e3, 3)}])
def test_a_scene_file_reopens_it_in_the_same_place(tmp_path, settings, options):
    scene = uc.load(with_post(Ifc(north=(1, 2), **settings), tmp_path), clear="post", **options)
    uc.save_scene(scene, tmp_path / "scene.toml")
    again = uc.load(tmp_path / "scene.toml")
    assert not list(tmp_path.glob("*.npz")) and again.meshes[0].is_clear
    assert (again.crs, again.items[0].note) == (scene.crs, scene.items[0].note)
    np.testing.assert_allclose(again.bounds, scene.bounds, 0, 1e-9)
