"""Footprints, zones and points from each vector format."""

import contextlib
import http.server
import json
import re
import sys
import threading

import damage
import numpy as np
import pytest
import shapely
from shapely import box
from vector_samples import (
    ORIGIN,
    UTM,
    on_map,
    placemark,
    tops,
    undersides,
    write_buildings,
    write_geojson,
    write_kml,
    write_layer,
    write_osm,
    write_parquet,
    write_zip,
)

import umbracast as uc
from umbracast.io.geo.vector import layer as limits
from umbracast.io.geo.vector.features import read_features

POLYGONS = [box(0, 0, 20, 10), box(30, 0, 50, 20) - box(40, 10, 50, 20)]
NAMES = [
    *("a.fgb", "a.gml", "a.geojsonl", "a.tab", "a.mif", "a.sqlite", "a.kml", "a.kmz", "a.osm", "a.pbf"),
    *("a.shp.zip", "a.gdb.zip", "a.gpkg.zip", "a.parquet"),
]
EXTRUDED = "<extrude>1</extrude><altitudeMode>{}</altitudeMode>"
SITE = uc.Scene([uc.plane(200, translation=(*ORIGIN, 0))], crs=UTM)


def sample(folder, name):
    if name.endswith("parquet"):
        pytest.importorskip("pyarrow")
    return write_buildings(folder / name, POLYGONS, [12.5, 7.0])


@pytest.mark.parametrize("name", NAMES)
def test_each_format_gives_buildings_and_zones_and_leaves_no_side_file(tmp_path, name):
    file = sample(tmp_path, name)
    for schema in tmp_path.glob("*.xsd"):
        schema.unlink()
    before = sorted(tmp_path.iterdir())
    assert tops(uc.load(file), (5, 4), (35, 15), (45, 15)) == pytest.approx([12.5, 7, 0])
    assert sorted(zone.shape.area for zone in uc.load_zones(file, SITE)) == pytest.approx([200, 300], abs=1)
    assert sorted(tmp_path.iterdir()) == before


@pytest.mark.parametrize("name", NAMES)
def test_damage(tmp_path, capfd, monkeypatch, name):
    monkeypatch.setattr(damage, "ROUNDS", damage.ROUNDS // 6)
    file = sample(tmp_path, name)
    if name == "a.geojsonl":
        file.write_text(file.read_text().replace('{ "type": "Feature"', '\x1e{ "type": "Feature"'))
    damage.check_damage(uc.load_model, file, capfd)


@pytest.mark.parametrize("name", [name for name in NAMES if name not in ("a.tab", "a.sqlite", "a.geojsonl")])
def test_a_file_that_is_cut_short_is_refused(tmp_path, name):
    file = sample(tmp_path, name)
    data = file.read_bytes()
    file.write_bytes(data[: data.rindex(b"Region") if name == "a.mif" else -40])
    with pytest.raises(uc.InputError, match=name):
        uc.load(file)


@pytest.mark.parametrize("name", ["a.fgb", "a.gml", "a.shp", "a.gdb"])
def test_points_keep_their_z_fields_and_crs(tmp_path, name):
    file = write_layer(tmp_path / name, [shapely.Point(1, 2, 30)], {"name": ["Mast"]})
    features = read_features(file, only="point")
    assert features.points().tolist() == [[500_001, 5_700_002, 30]]
    assert (features.fields["name"][0], features.infer_crs(SITE)) == ("Mast", UTM)


def test_a_geodatabase_folder_in_a_scene_file(tmp_path):
    uc.save_scene(uc.load(sample(tmp_path, "a.gdb")), tmp_path / "site.toml")
    assert '"a.gdb"' in (tmp_path / "site.toml").read_text()
    assert tops(uc.load(tmp_path / "site.toml"), (5, 4)) == [12.5]


def test_gpx_waypoints(tmp_path):
    (file := tmp_path / "a.gpx").write_text(
        '<gpx version="1.1"><wpt lat="51" lon="9"><name>Hide</name></wpt><trk><name>Walk</name></trk></gpx>'
    )
    features = read_features(file, only="point")
    assert features.points()[:, :2].tolist() == [[9, 51]] and list(features.fields) == ["name"]


def test_esri_json_and_topojson(tmp_path):
    ring = shapely.get_coordinates(on_map(POLYGONS[0]))[::-1].tolist()
    esri = {
        "geometryType": "esriGeometryPolygon",
        "spatialReference": {"wkid": 32632},
        "fields": [{"name": "height", "type": "esriFieldTypeDouble"}],
        "features": [{"attributes": {"height": 8}, "geometry": {"rings": [ring]}}],
    }
    house = {"type": "Polygon", "arcs": [[0]], "properties": {"height": 8}}
    topology = {"type": "Topology", "crs": UTM, "arcs": [ring]}
    topology["objects"] = {"houses": {"type": "GeometryCollection", "geometries": [house]}}
    for name, document in ("a.json", esri), ("a.topojson", topology):
        (tmp_path / name).write_text(json.dumps(document))
        assert tops(uc.load(tmp_path / name), (5, 4)) == [8]


def test_an_archive_of_several_layers(tmp_path):
    for name, height in ("old", 5.0), ("new", 9.0):
        write_buildings(tmp_path / f"{name}.shp", POLYGONS[:1], [height])
    write_layer(tmp_path / "trees.shp", [shapely.Point(1, 2)], {"name": ["Oak"]})
    file = write_zip(tmp_path / "site.zip", sorted(tmp_path.iterdir()))
    with pytest.raises(uc.InputError, match=r"`layer=`: new, old$"):
        uc.load(file)
    assert tops(uc.load(file, layer="old"), (5, 4)) == [5]
    assert read_features(file, only="point").fields["name"].tolist() == ["Oak"]
    with pytest.raises(uc.InputError, match="unzip"):
        uc.load(write_zip(tmp_path / "other.zip", [tmp_path / "old.dbf"]))


@pytest.mark.parametrize("style", ["sorted", "ways first", "inline", "editor"])
def test_openstreetmap_xml_as_each_tool_writes_it(tmp_path, style):
    areas = [
        (box(-50, -50, 90, 90), {"landuse": "residential"}),
        (box(0, 0, 60, 60), {"building": "yes", "height": "120"}),
        (box(0, 0, 60, 60), {"building:part": "yes", "building:levels": "3"}),
        (box(25, 25, 35, 35), {"building:part": "yes", "height": "120", "min_height": "9"}),
    ]
    scene = uc.load(write_osm(tmp_path / "map.osm", areas, style))
    assert tops(scene, (5, 8), (30, 31), (-20, -20)) == pytest.approx([9, 120, 0])
    assert scene.triangle_count == 24


def test_kml_folders_extrusion_and_attributes(tmp_path):
    table = "<table><tr><td>FID</td><td>0</td></tr><tr><td>Height</td>\n<td>20 ft</td>\n</tr></table>"
    arcgis = placemark(box(60, 0, 70, 10)).replace(
        "<name>", f"<description><![CDATA[{table}]]></description><name>"
    )
    drawn = placemark(
        shapely.force_3d(box(0, 0, 9, 9) - box(6, 6, 8, 8), 25), EXTRUDED.format("relativeToGround")
    )
    clamped = placemark(shapely.force_3d(box(20, 0, 29, 9), 400), EXTRUDED.format("clampToGround"), height=4)
    canopy = placemark(
        shapely.force_3d(box(40, 0, 49, 9), 5), "<altitudeMode>relativeToGround</altitudeMode>"
    )
    pin = placemark(shapely.Point(1, 1))
    clamped = clamped.replace(
        "<name>", "<LookAt><altitudeMode>relativeToGround</altitudeMode></LookAt><name>"
    )
    body = (
        f'<Folder xsi:schemaLocation="a b"><name>New</name>{drawn}<Folder>{canopy}</Folder></Folder>'
        f"<Folder><name>Old</name>{clamped.replace(',', ', ')}{arcgis}{pin}</Folder>"
    )
    file, places = write_kml(tmp_path / "a.kml", body), [(2, 3), (7, 7.1), (22, 3), (42, 3), (62, 3)]
    assert tops(scene := uc.load(file), *places) == pytest.approx([25, 0, 4, 5, 6.096])
    assert undersides(scene, (2, 3), (42, 3)) == pytest.approx([0, 5], abs=1e-6)
    assert tops(uc.load(file, layer="New"), *places) == pytest.approx([25, 0, 0, 5, 0])
    with pytest.raises(uc.InputError, match="`layer=`: New, Old"):
        uc.load(file, layer="Other")


@pytest.mark.parametrize(("mode", "top"), [("absolute", 130), ("relativeToGround", 230)])
def test_kml_altitudes_on_a_terrain(tmp_path, mode, top):
    file = write_kml(tmp_path / "a.kml", placemark(shapely.force_3d(POLYGONS[0], 130), EXTRUDED.format(mode)))
    terrain = uc.Terrain(np.full((9, 9), 100.0), (10, 0, ORIGIN[0] - 30, 0, -10, ORIGIN[1] + 50), crs=UTM)
    assert tops(uc.Scene([terrain, uc.load_model(file)]), (5, 4)) == pytest.approx([top], abs=0.01)


def test_kml_points(tmp_path):
    modes = "absolute", "relativeToGround", "clampToGround"
    pins = (
        placemark(shapely.Point(0, 0, 30), f"<altitudeMode>{mode}</altitudeMode>", mode) for mode in modes
    )
    features = read_features(
        write_kml(tmp_path / "a.kml", "".join(pins) + placemark(POLYGONS[0])), only="point"
    )
    assert np.nan_to_num(features.points()[:, 2]).tolist() == [30, 0, 0]
    assert features.fields["height"].tolist() == [None, 30, None]
    assert tuple(features.fields["name"]) == modes


def test_geoparquet_with_its_crs_and_nested_columns(tmp_path, monkeypatch):
    pytest.importorskip("pyarrow")
    import pyproj

    fields = {"height": [None, 7.0], "num_floors": [2, None], "names": [{"primary": "Hall"}, None]}
    file = write_parquet(tmp_path / "a.parquet", on_map(POLYGONS), fields, crs=pyproj.CRS(UTM).to_json_dict())
    scene = uc.load(file)
    assert scene.crs == UTM and tops(scene, (5, 4), (35, 15)) == [6, 7]
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(uc.InputError, match=r"pip install 'umbracast\[parquet\]'"):
        uc.load(file)


@pytest.mark.parametrize(
    "crs",
    [
        "http://www.opengis.net/gml/srs/epsg.xml#32632",
        "https://www.opengis.net/def/crs/EPSG/0/32632",
        "urn:x-ogc:def:crs:EPSG:6.11.2:32632",
        "urn:ogc:def:crs,crs:EPSG::32632,crs:EPSG::5783",
        "epsg:32632",
        {"type": "EPSG", "properties": {"code": 32632}},
        {"type": "link", "properties": {"href": "http://spatialreference.org/ref/epsg/32632/proj4/"}},
    ],
)
def test_the_spellings_of_a_geojson_crs(tmp_path, crs):
    file = write_geojson(tmp_path / "a.geojson", (POLYGONS[0], {"height": 9}), crs=crs)
    if isinstance(crs, dict):
        file.write_text(json.dumps(json.loads(file.read_text()) | {"crs": crs}))
    assert uc.load(file).crs == UTM


def test_latitude_first(tmp_path):
    ring = [(35.5, 139.7), (35.5, 139.701), (35.501, 139.701), (35.5, 139.7)]
    feature = {"type": "Feature", "geometry": {"type": "Polygon", "coordinates": [ring]}}
    (tmp_path / "a.geojson").write_text(json.dumps(feature | {"crs": "urn:ogc:def:crs:EPSG::4326"}))
    (tmp_path / "a.gml").write_text(
        '<c xmlns:gml="http://www.opengis.net/gml"><gml:featureMember><house><shape>'
        '<gml:Polygon srsName="urn:ogc:def:crs:EPSG::4326"><gml:exterior><gml:LinearRing><gml:posList>'
        f"{' '.join(map(str, np.ravel(ring)))}</gml:posList></gml:LinearRing></gml:exterior></gml:Polygon>"
        "</shape></house></gml:featureMember></c>"
    )
    for file in tmp_path.iterdir():
        assert uc.load(file, default_height=3).bounds[0, :2] == pytest.approx([139.7, 35.5])


def test_a_multipolygon_in_a_collection(tmp_path):
    shape = shapely.GeometryCollection([shapely.Point(0, 0), shapely.MultiPolygon(POLYGONS)])
    assert tops(uc.load(write_geojson(tmp_path / "a.geojson", (shape, {"height": 9}))), (5, 4), (35, 15)) == [
        9,
        9,
    ]


@pytest.mark.parametrize("is_cut", [False, True])
def test_a_polygon_across_the_antimeridian(tmp_path, is_cut):
    whole = shapely.Polygon([(179.999, -17), (180.001, -17), (180.002, -16.999), (179.998, -16.998)])
    halves = [
        whole & box(179, -18, 180, -16),
        shapely.affinity.translate(whole & box(180, -18, 181, -16), -360),
    ]
    jumping = shapely.transform(whole, lambda xy: (xy + 180) % 360 - 180)
    (file := tmp_path / "a.geojson").write_text(
        shapely.to_geojson(shapely.MultiPolygon(halves) if is_cut else jumping)
    )
    scene = uc.load(file, default_height=9)
    assert scene.bounds[:, :2].ravel() == pytest.approx(whole.bounds, abs=1e-9)
    (zone,) = uc.load_zones(file, scene)
    assert zone.shape.geom_type == "Polygon" and zone.shape.area == pytest.approx(whole.area)


def test_a_wide_zone_in_a_scenes_own_metres_is_not_wrapped(tmp_path):
    (file := tmp_path / "a.geojson").write_text(shapely.to_geojson(box(-175, -50, 175, 50)))
    assert uc.load_zones(file, uc.Scene([uc.plane(400)]))[0].shape.area == 35_000


@pytest.mark.parametrize("name", ["a.fgb", "a.kmz", "a.geojsonl", "a.gdb.zip", "a.pbf", "a.gml"])
def test_limits(tmp_path, monkeypatch, name):
    file = sample(tmp_path, name)
    for limit in ["MAX_FEATURES"] + ["MAX_BYTES"] * (name != "a.fgb"):
        with monkeypatch.context() as patch, pytest.raises(uc.InputError, match="past the limit"):
            patch.setattr(limits, limit, 1)
            uc.load(file)


def test_no_reference_is_followed(tmp_path, recwarn):
    class Listener(http.server.BaseHTTPRequestHandler):
        def log_message(self, *_):
            requests.append(self.path)

    requests = []
    with http.server.HTTPServer(("127.0.0.1", 0), Listener) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/a"
        gml, kml, osm, sequence = (
            sample(tmp_path, name).read_text() for name in ("a.gml", "a.kml", "a.osm", "a.geojsonl")
        )
        vrt = f'<OGRVRTDataSource><OGRVRTLayer name="a"><SrcDataSource>{url}</SrcDataSource></OGRVRTLayer>'
        vrt += "</OGRVRTDataSource>"
        query = "?SERVICE=WFS&amp;VERSION=1.1.0&amp;REQUEST=DescribeFeatureType&amp;TYPENAME=a"
        link = json.dumps({"type": "link", "properties": {"href": url}})
        files = {
            "schema.gml": gml.replace("ogr:FeatureC", "wfs:FeatureC").replace("a.xsd", url + query),
            "crs.gml": gml.replace("urn:ogc:def:crs:EPSG::32632", url),
            "link.gml": gml.replace("<ogr:geometryProperty>", f'<ogr:geometryProperty xlink:href="{url}#b">'),
            "link.kml": kml.replace("<Pl", f"<NetworkLink><Link><href>{url}</href></Link></NetworkLink><Pl"),
            "entity.kml": f'<!DOCTYPE kml [<!ENTITY e SYSTEM "{url}">]>{kml.replace("<name>", "<name>&e;")}',
            "crs.geojsonl": sequence.replace('"coordinates"', f'"CRS": {link}, "coordinates"'),
            "second.gml": f'<a xmlns:gml="http://www.opengis.net/gml"/>{vrt}',
            "second.osm": f'<osm version="0.6"/>{vrt}{osm}',
            "second.mif": f"Version 300\n{vrt}",
        } | {f"vrt{suffix}": vrt for suffix in (".gml", ".fgb", ".tab", ".osm", ".pbf", ".kml", ".xml")}
        schema = (
            (tmp_path / "a.xsd")
            .read_text()
            .replace("<xs:import", f'<xs:include SCHEMALOCATION="{url}"/><xs:import')
        )
        (tmp_path / "link.xsd").write_text(re.sub(r'http://schemas[^"]+', url, schema))
        for name, text in files.items():
            (tmp_path / name).write_text(text)
            for file in tmp_path / name, write_zip(tmp_path / "b.zip", [tmp_path / name]):
                with contextlib.suppress(uc.InputError):
                    uc.load(file)
            assert not requests, name
        server.shutdown()
    assert any("network links are not followed" in str(each.message) for each in recwarn)
