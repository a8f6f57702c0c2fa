import json
import struct

import numpy as np
import pyogrio
import pyproj
import pytest
import shapely
import trimesh

import umbracast as uc

EAST, NORTH = 500_000, 5_780_000


def top_at(scene, *points):
    return uc.first_hit(scene, [(*xy, 1000) for xy in points], (0, 0, -1))


def write_json(path, *documents):
    path.write_text("\n".join(map(json.dumps, documents)))
    return path


def test_scale_offset_and_feet(raster):
    cells = np.array([[0, 10], [20, 30]], "i2")
    assert uc.load_terrain(raster(cells, scales=[0.5], offsets=[100])).heights.tolist() == [
        [100, 105],
        [110, 115],
    ]
    for file in raster(cells, units=["ft"], name="a.tif"), raster(cells, crs="EPSG:2227", name="b.tif"):
        assert uc.load_terrain(file).heights == pytest.approx(cells * 0.3048, abs=1e-4)
    assert uc.load_terrain(file, units="m").heights == pytest.approx(cells)


def test_tiles_join_and_crop(raster):
    whole = np.random.default_rng(0).random((20, 30), "f4")
    tiles = [
        raster(whole[:, i : i + 15], (10, 0, EAST + 10 * i, 0, -10, NORTH), name=f"{i}.tif") for i in (15, 0)
    ]
    assert uc.load(tiles).terrain.heights == pytest.approx(whole)
    part = uc.load_terrain(tiles[1], crop=(EAST + 20, NORTH - 100, EAST + 60, NORTH - 50))
    assert (part.heights == whole[5:10, 2:6]).all() and part.bounds[0, 0] == EAST + 25


def test_a_picture_is_draped_in_its_place(raster, renderer):
    red = np.zeros((3, 10, 10), "u1")
    red[0] = 255
    image = raster(red, (10, 0, EAST + 100, 0, -10, NORTH), name="photo.tif")
    scene = uc.load(raster(np.zeros((20, 20), "f4")), image=image)
    picture = renderer.render(scene, uc.frame(scene, (100, 100), azimuth=180, elevation=90)).astype(int)
    reddish = picture[[30, 30, 70, 70], [30, 70, 30, 70]] @ (1, -1, 0, 0) > 100
    assert reddish.tolist() == [False, True, False, False]
    with pytest.raises(uc.InputError, match=r"photo\.tif.*`image=`"):
        uc.load(image)


def test_a_damaged_raster_is_named(raster):
    file = raster(np.ones((300, 300), "f4"))
    file.write_bytes(file.read_bytes()[:90_000])
    with pytest.raises(uc.InputError, match=r"dem\.tif.*damaged"):
        uc.load(file)


def city(tmp_path, *, sequence=False):
    """A roof with a skylight at two levels of detail, and a template that stands once, doubled."""
    ring = np.array([(0, 0), (10, 0), (10, 10), (0, 10)])
    vertices = [
        [*xy, z] for points, z in ((ring, 5), (ring, 8), (ring[::-1] // 5 + 4, 8)) for xy in points.tolist()
    ]
    fine = {"type": "Solid", "lod": "2.2", "boundaries": [[[[4, 5, 6, 7], [8, 9, 10, 11]]]]}
    fine["semantics"] = {"surfaces": [{"type": "RoofSurface"}], "values": [[0]]}
    coarse = {"type": "MultiSurface", "lod": "1", "boundaries": [[[0, 1, 2, 3]]]}
    matrix = [2, 0, 0, 20, 0, 2, 0, 0, 0, 0, 2, 0, 0, 0, 0, 1]
    instance = {"type": "GeometryInstance", "template": 0, "boundaries": [0], "transformationMatrix": matrix}
    objects = {
        "hall": {"type": "Building", "geometry": [fine, coarse]},
        "oak": {"type": "SolitaryVegetationObject", "geometry": [instance]},
    }
    head = {
        "type": "CityJSON",
        "version": "2.0",
        "transform": {"scale": [1, 1, 0.5], "translate": [EAST, NORTH, 100]},
        "metadata": {"referenceSystem": "https://www.opengis.net/def/crs/EPSG/0/25832"},
        "geometry-templates": {
            "templates": [coarse],
            "vertices-templates": np.c_[ring / 10, [1] * 4].tolist(),
        },
    }
    if not sequence:
        return write_json(tmp_path / "town.city.json", head | {"CityObjects": objects, "vertices": vertices})
    features = [
        {"type": "CityJSONFeature", "CityObjects": {key: item}, "vertices": vertices}
        for key, item in objects.items()
    ]
    return write_json(tmp_path / "town.city.jsonl", head | {"CityObjects": {}, "vertices": []}, *features)


@pytest.mark.parametrize("sequence", [False, True])
def test_cityjson(tmp_path, sequence):
    file, points = city(tmp_path, sequence=sequence), np.add([(1, 1), (5, 5), (21.5, 1.5)], (EAST, NORTH))
    scene = uc.load(file)
    hits = top_at(scene, *points)
    assert scene.crs == "EPSG:25832" and hits.ids.tolist() == ["hall", "", "oak"]
    assert hits.points[:, 2] == pytest.approx([104, np.nan, 104.5], nan_ok=True, abs=1e-3)
    assert scene.meshes[hits.meshes[0]].name == "Roof"
    assert top_at(uc.load(file, lod=1), *points).points[:2, 2] == pytest.approx([102.5] * 2, abs=1e-3)
    with pytest.raises(uc.InputError, match=r"no level of detail up to 0, only 1, 2\.2"):
        uc.load(file, lod=0)


def footprints(path, crs="EPSG:32632", **fields):
    """Squares of 20 m, 30 m apart, each round a courtyard."""
    count = len(next(iter(fields.values())))
    shapes = [
        shapely.box(30 * i, 0, 30 * i + 20, 20) - shapely.box(30 * i + 8, 8, 30 * i + 12, 12)
        for i in range(count)
    ]
    to_crs = pyproj.Transformer.from_crs(32632, crs, always_xy=True).transform
    moved = shapely.transform(
        shapes, lambda xy: np.transpose(to_crs(*(xy + np.array([EAST + 20, NORTH - 100])).T))
    )
    columns = [np.array(column, object) for column in fields.values()]
    pyogrio.raw.write(path, shapely.to_wkb(moved), columns, list(fields), geometry_type="Polygon", crs=crs)
    return path


@pytest.mark.parametrize(
    ("name", "crs"), [("a.geojson", "EPSG:4326"), ("a.gpkg", "EPSG:3857"), ("a.shp", "EPSG:32632")]
)
def test_footprints_stand_on_the_terrain(raster, tmp_path, name, crs):
    slope = np.tile(np.arange(30, dtype="f4") + 0.5, (30, 1))  # a tenth of the easting
    heights = ["12 m", "7,5", "10'6\"", None, "20 ft"]
    file = footprints(
        tmp_path / name, crs, Height=heights, levels=[None, None, None, "4", None], id=list("abcde")
    )
    scene, centers = uc.load([file, raster(slope)]), 30 + 30 * np.arange(5)
    roofs = top_at(scene, *((EAST + x, NORTH - 97) for x in centers))
    assert roofs.points[:, 2] - centers / 10 == pytest.approx([12, 7.5, 3.2004, 12, 6.096], abs=0.01)
    assert "".join(roofs.ids) == "abcde"
    assert top_at(scene, (EAST + 30, NORTH - 90)).points[0, 2] == pytest.approx(3, abs=0.01)
    assert scene.placed_meshes()[0].bounds()[0, 2] == pytest.approx(2, abs=0.01)
    assert (uc.face_samples(uc.load(file), 5).normals[:, 2] > 0.9).any()


def test_missing_heights_are_named(tmp_path):
    file = footprints(tmp_path / "a.geojson", roof=["5", None])
    with pytest.raises(uc.InputError, match=r"2 of 2 footprints.*`default_height=`.*`height_field=`.*roof"):
        uc.load(file)
    assert uc.load(file, height_field="ROOF", default_height=9).bounds[:, 2].tolist() == [0, 9]


def ecef_from_enu(height=0):
    """East, north and up at 9° E, 52° N."""
    at = pyproj.Transformer.from_crs(4979, 4978, always_xy=True).transform
    origin = np.array(at(9, 52, height))
    axes = np.array([at(9 + 1e-6, 52, height), at(9, 52 + 1e-6, height), at(9, 52, height + 1)]) - origin
    return np.r_[np.c_[(axes / np.linalg.norm(axes, axis=1)[:, None]).T, origin], [[0, 0, 0, 1]]]


def box_tile(magic, table, binary=b""):
    """A box 2 m by 4 m and 6 m tall, standing y up on its origin."""
    glb = trimesh.creation.box(bounds=[(-1, 0, -2), (1, 6, 2)]).export(file_type="glb")
    if not magic:
        return glb
    text = json.dumps(table).encode()
    gltf_format = struct.pack("<I", 1) if magic == b"i3dm" else b""
    body = gltf_format + text + binary + glb
    return magic + struct.pack("<6I", 1, 28 + len(body), len(text), len(binary), 0, 0) + body


def tileset(path, root):
    return write_json(path, {"asset": {"version": "1.1"}, "geometricError": 9, "root": root})


@pytest.mark.parametrize(
    ("refine", "lod", "boxes"), [("ADD", None, 2), ("REPLACE", None, 1), ("REPLACE", 0, 1)]
)
def test_nested_tilesets(tmp_path, refine, lod, boxes):
    (tmp_path / "sub").mkdir()
    (tmp_path / "coarse.glb").write_bytes(box_tile(None, None))
    (tmp_path / "sub/a b.b3dm").write_bytes(box_tile(b"b3dm", {"BATCH_LENGTH": 0, "RTC_CENTER": [0, 30, 0]}))
    shift = [1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 50, 0, 0, 1]
    tileset(tmp_path / "sub/more.json", {"transform": shift, "content": {"uri": "a%20b.b3dm"}})
    root = {
        "transform": ecef_from_enu(80).T.ravel().tolist(),
        "refine": refine,
        "content": {"uri": "coarse.glb"},
    }
    scene = uc.load(
        tileset(tmp_path / "tileset.json", root | {"children": [{"content": {"uri": "sub/more.json"}}]}),
        lod=lod,
    )
    place = (
        (9, 52)
        if lod == 0
        else pyproj.Geod(ellps="WGS84").fwd(9, 52, np.degrees(np.arctan2(50, 30)), np.hypot(50, 30))[:2]
    )
    box = scene.placed_meshes()[-1].bounds()
    assert scene.triangle_count == 12 * boxes and box[1] - box[0] == pytest.approx((2, 4, 6), abs=0.01)
    assert box.mean(0) == pytest.approx(scene.positions((*place, 83)), abs=0.01)


def test_instanced_tiles_and_mixed_datums(tmp_path, raster):
    table = {"INSTANCES_LENGTH": 2, "RTC_CENTER": ecef_from_enu(45)[:3, 3].tolist(), "EAST_NORTH_UP": True}
    table |= {"POSITION": {"byteOffset": 0}, "SCALE": {"byteOffset": 24}}
    binary = np.r_[0, 0, 0, 20 * ecef_from_enu()[:3, 0], 1, 2].astype("<f4").tobytes()
    (tmp_path / "trees.i3dm").write_bytes(box_tile(b"i3dm", table, binary))
    file = tileset(tmp_path / "tileset.json", {"content": {"uri": "trees.i3dm"}})
    assert np.ptp(uc.load(file).bounds, axis=0) == pytest.approx((23, 8, 12), abs=0.01)
    dem = raster(np.zeros((30, 30), "f4"), (10, 0, 499_850, 0, -10, 5_761_200))
    with pytest.raises(uc.InputError, match=r"ellipsoid.*`geoid=`"):
        uc.load([file, dem])
    assert uc.load([file, dem], geoid=45).bounds[:, 2] == pytest.approx((0, 12), abs=0.01)


@pytest.mark.parametrize(
    ("root", "message"),
    [
        ({"content": {"uri": "cloud.pnts"}}, "point clouds"),
        ({"content": {"uri": "tileset.json"}}, "holds itself"),
        ({"content": {"uri": "../other.glb"}}, "not in the tileset's folder"),
        ({"content": {"uri": "gone.b3dm"}}, "gone.b3dm: no such file"),
    ],
)
def test_tiles_that_are_refused(tmp_path, root, message):
    (tmp_path / "cloud.pnts").write_bytes(b"pnts" + bytes(30))
    with pytest.raises(uc.InputError, match=message):
        uc.load(tileset(tmp_path / "tileset.json", root))


def test_a_plain_model_is_placed_or_refused(raster, tmp_path):
    trimesh.creation.box(bounds=[(-1, 0, 0), (1, 40, 5)]).export(tmp_path / "barn.stl")
    files = [
        raster(np.full((30, 30), 70, "f4"), (0.001, 0, 8.985, 0, -0.001, 52.015), "EPSG:4326"),
        tmp_path / "barn.stl",
    ]
    scene = uc.load(files, at=(9, 52), heading=90)
    points = [pyproj.Geod(ellps="WGS84").fwd(9, 52, azimuth, 39)[:2] for azimuth in (90, 0)]
    assert top_at(scene, *points).points[:, 2] == pytest.approx([75, 70], abs=0.01)
    with pytest.raises(uc.InputError, match=r"'barn' lies .* km from 'dem'; place it"):
        uc.load(files)


def test_layers_that_lie_apart(raster, tmp_path):
    near, far = (
        raster(np.zeros((9, 9), "f4"), (10, 0, EAST + x, 0, -10, NORTH), name=f"{x}.tif")
        for x in (500, 90_000)
    )
    with pytest.warns(uc.UmbracastWarning, match="do not overlap"):
        uc.load([near, city(tmp_path)])
    with pytest.raises(uc.InputError, match="check their CRSs"):
        uc.load([far, city(tmp_path)])


@pytest.mark.parametrize("edited", [False, True])
def test_a_place_round_trips_through_a_scene_file(raster, tmp_path, renderer, edited):
    dem = raster(np.random.default_rng(0).random((30, 30), "f4") + 99, (10, 0, EAST - 50, 0, -10, NORTH + 50))
    scene = uc.load(
        [dem, city(tmp_path), footprints(tmp_path / "a.gpkg", "EPSG:4326", up=["9"])],
        lod=1,
        height_field="up",
    )
    scene.camera = uc.Camera.from_angles((EAST, NORTH - 200, 200), 10, -40, size=(120, 90))
    scene.add(uc.ViewshedOverlay(uc.Observer(scene.lonlat((EAST, NORTH - 40)), crs=4326)))
    if edited:
        scene.terrain.heights = scene.terrain.heights + 1
        for mesh in scene.meshes:
            mesh.material.color = "teal"
    uc.save_scene(scene, tmp_path / "place.toml")
    assert bool(list(tmp_path.glob("*.npz"))) == edited
    assert (renderer.render(uc.load(tmp_path / "place.toml")) == renderer.render(scene)).all()


def test_a_roof_with_no_floor_is_not_ground(tmp_path):
    house = trimesh.creation.box(bounds=[(0, 0, 0), (10, 10, 6)])
    shell = [[face] for face in house.faces[house.face_normals[:, 2] > -0.5].tolist()]
    objects = {
        "house": {
            "type": "Building",
            "geometry": [{"type": "MultiSurface", "lod": "1", "boundaries": shell}],
        },
        "lane": {
            "type": "Road",
            "geometry": [{"type": "MultiSurface", "lod": "1", "boundaries": [[[8, 9, 10, 11]]]}],
        },
    }
    vertices = [*house.vertices.tolist(), [10, 0, 0], [40, 0, 0], [40, 10, 0], [10, 10, 0]]
    file = write_json(tmp_path / "a.json", {"type": "CityJSON", "CityObjects": objects, "vertices": vertices})
    seen = uc.viewshed(uc.load(file), uc.Observer((20, 5), height=30), resolution=0.5, bounds=(0, 0, 40, 10))
    assert (seen.area, seen.visible_area) == pytest.approx((300, 300))
    assert not uc.load(file).ground and uc.load(city(tmp_path)).ground


@pytest.mark.parametrize(("hole", "tag"), [(np.finfo("f4").min, np.finfo("f4").min), (-9999, None)])
def test_holes_are_found_before_scaling(raster, hole, tag):
    file = raster(np.array([[hole, 10], [20, 30]], "f4"), nodata=tag, scales=[0.1], units=["m a.s.l."])
    assert uc.load(file).bounds[:, 2] == pytest.approx([1, 3])


def test_rasters_that_would_be_misread_are_refused(raster):
    hills = 100 + np.random.default_rng(0).random((9, 9), "f4")
    with pytest.raises(uc.InputError, match="not above the ground"):
        uc.load(raster(hills), above=raster(hills + 5, name="surface.tif"))
    degrees = raster(hills, (0.001, 0, 249, 0, -0.001, 52), None, name="degrees.tif")
    with pytest.raises(uc.InputError, match='`crs="EPSG:4326"`'):
        uc.load(degrees)
    assert uc.load(degrees, crs=4326).bounds[0, 0] == pytest.approx(-110.9995)


@pytest.mark.parametrize(("field", "metres"), [("height_ft", 3.048), ("Height (m)", 10), ("num_stories", 30)])
def test_a_fields_name_gives_its_unit(tmp_path, field, metres):
    file = footprints(tmp_path / "a.gpkg", **{field: ["10"]})
    assert uc.load(file, height_field=field).bounds[1, 2] == pytest.approx(metres)


def test_each_part_of_a_feature_finds_its_own_ground(raster, tmp_path):
    parts = shapely.MultiPolygon(
        [shapely.box(EAST + x, NORTH - 60, EAST + x + 20, NORTH - 40) for x in (20, 220)]
    )
    pyogrio.raw.write(
        tmp_path / "a.gpkg",
        shapely.to_wkb([parts]),
        [np.array([9.0])],
        ["height"],
        geometry_type="MultiPolygon",
        crs="EPSG:32632",
    )
    scene = uc.load([raster(np.tile(np.arange(30, dtype="f4") + 0.5, (30, 1))), tmp_path / "a.gpkg"])
    assert top_at(scene, (EAST + 30, NORTH - 50), (EAST + 230, NORTH - 50)).points[:, 2] == pytest.approx(
        [12, 32], abs=0.01
    )


def test_the_ground_between_a_citys_buildings_follows_their_feet(tmp_path):
    houses = [
        trimesh.creation.box(bounds=[(x, 0, z), (x + 10, 10, z + 6)]) for x, z in ((0, 0), (20, 0), (200, 30))
    ]
    objects = {
        f"house {index}": {
            "type": "Building",
            "geometry": [
                {
                    "type": "MultiSurface",
                    "lod": "1",
                    "boundaries": (house.faces[:, None] + 8 * index).tolist(),
                }
            ],
        }
        for index, house in enumerate(houses)
    }
    vertices = np.vstack([house.vertices for house in houses]).tolist()
    scene = uc.load(
        write_json(tmp_path / "a.json", {"type": "CityJSON", "CityObjects": objects, "vertices": vertices})
    )
    bounds = scene.area().ravel()
    assert uc.grid(scene, 1, bounds=bounds).heights[5, [15, 195]] == pytest.approx(
        (0, 30 * (195.5 - 30) / (200 - 30)),
        abs=0.5,  # The ground rises evenly between the last two houses.
    )
    assert uc.viewshed(scene, uc.Observer((15, 5)), resolution=1, bounds=bounds).area == pytest.approx(1800)
