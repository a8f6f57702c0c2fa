"""Files that have a place on the map, loaded with some that have none."""

import json

import ezdxf
import numpy as np
import pyproj
import pytest
from ifc_files import Ifc

import umbracast as uc

pytestmark = pytest.mark.filterwarnings("ignore:.*do not overlap")
UTM, ORIGIN = "EPSG:32632", np.array([500_000, 5_400_000])
THERE = ORIGIN + np.array([40, 30])
AT = pyproj.Transformer.from_crs(UTM, 4326, always_xy=True).transform(*THERE)
SQUARE = np.array([(-2, -2, 0), (2, -2, 0), (2, 2, 0), (-2, 2, 0)])


def ifc(path, *, placed):
    pytest.importorskip("ifcopenshell")
    file = Ifc()
    if placed:
        file.map_conversion(UTM, (*ORIGIN, 300))
    file.element("Wall", "wall", file.box((-2, -2, 0), (2, 2, 3)))
    return file.write(path.with_suffix(".ifc"))


def dxf(path, *, placed):
    document = ezdxf.new(units=6)
    document.modelspace().add_3dface(SQUARE + np.r_[ORIGIN, 0] * placed)
    document.saveas(path.with_suffix(".dxf"))
    return path.with_suffix(".dxf")


def obj(path, *, placed):
    path.mkdir()
    if placed:
        (path / "metadata.xml").write_text(
            f"<ModelMetadata><SRS>{UTM}</SRS><SRSOrigin>500000,5400000,9</SRSOrigin></ModelMetadata>"
        )
    (path / "a.obj").write_text("".join(f"v {x} {y} {z}\n" for x, y, z in SQUARE) + "f 1 2 3 4\n")
    return path / "a.obj"


def middles(scene):
    to_utm = pyproj.Transformer.from_crs(scene.crs, UTM, always_xy=True).transform
    return [to_utm(*box.mean(0)[:2]) for box in scene.layer_bounds().values()]


@pytest.mark.parametrize(("site", "shed"), [(ifc, obj), (ifc, ifc), (dxf, obj), (obj, dxf), (obj, obj)])
def test_only_the_model_with_no_place_is_moved(tmp_path, site, shed):
    files = [site(tmp_path / "site", placed=True), shed(tmp_path / "shed", placed=False)]
    scene = uc.load(files, at=AT, heading=30, crs=UTM if site is dxf else None)
    np.testing.assert_allclose(middles(scene), [ORIGIN, THERE], 0, 1e-3)
    uc.save_scene(scene, tmp_path / "saved.toml")
    np.testing.assert_allclose(middles(uc.load(tmp_path / "saved.toml")), [ORIGIN, THERE], 0, 1e-3)


def test_all_are_moved_if_all_have_a_place(tmp_path):
    files = [ifc(tmp_path / "a", placed=True), obj(tmp_path / "b", placed=True)]
    np.testing.assert_allclose(middles(uc.load(files, at=AT)), [THERE, THERE], 0, 1e-3)


def test_a_flag_keeps_a_scan_off_the_map(tmp_path, command):
    done = command("info", obj(tmp_path / "scan", placed=True), "--no-map-origin", "--up", "z")
    assert "(-2, -2, 0) to (2, 2, 0)" in done.stdout and UTM not in done.stdout


def test_a_terrain_with_no_crs_beside_degrees_asks_for_one(tmp_path):
    (tmp_path / "dem.asc").write_text(
        "ncols 2\nnrows 2\nxllcorner 499900\nyllcorner 5399900\ncellsize 100\n7 7\n7 7\n"
    )
    ring = (AT + SQUARE[[0, 1, 2, 0], :2] / 1e5).tolist()
    geometry = {"type": "Polygon", "coordinates": [ring]}
    feature = {"type": "Feature", "properties": {"height": 5}, "geometry": geometry}
    (tmp_path / "a.geojson").write_text(json.dumps(feature))
    files = tmp_path / "dem.asc", tmp_path / "a.geojson"
    with pytest.raises(uc.InputError, match=r"'dem' names no CRS.*give `crs=`"):
        uc.load(files)
    scene = uc.load(files, crs=UTM)
    np.testing.assert_allclose(middles(scene), [ORIGIN, THERE], 0, 0.1)


@pytest.mark.parametrize(
    ("name", "text", "given", "advice"),
    [
        ("tiles/tileset.json", "{}", "tiles", "name its tileset.json"),
        ("metadata.xml", "<ModelMetadata></ModelMetadata>", "metadata.xml", "load the OBJ or PLY"),
        ("a.json", '{"version": 0.6, "generator": "Overpass API"}', "a.json", "export it as GeoJSON"),
    ],
)
def test_the_wrong_file_of_an_export_says_which_to_give(tmp_path, name, text, given, advice):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text(text)
    with pytest.raises(uc.InputError, match=advice):
        uc.load(tmp_path / given)
