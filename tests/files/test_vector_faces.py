"""Polygons with a z are faces if they make up a building, and are raised if they lie on the ground."""

import struct

import numpy as np
import pytest
import shapely
from shapely import MultiPolygon, Polygon, box
from vector_samples import ORIGIN, placemark, tops, write_geojson, write_kml, write_layer

import umbracast as uc


def house(rng, x, ground):
    """Returns a house's roofs, walls and floor as rings, a point under a roof, and the roof's z there."""
    length, width, eaves = rng.uniform((8, 6, 3), (20, 12, 20))
    ridge, inset = eaves + rng.choice([0, rng.uniform(1.5, 5)]), rng.choice([0, 2])
    plan = [(0, 0), (length, 0), (length, width), (0, width)]
    floor, (a, b, c, d) = ([(*xy, z) for xy in plan] for z in (0, eaves))
    e, f = (inset, width / 2, ridge), (length - inset, width / 2, ridge)
    roofs = [[a, b, f, e], [c, d, e, f], [d, a, e], [b, c, f]] if ridge > eaves else [[a, b, c, d]]
    walls = [[floor[i - 1], floor[i], (a, b, c, d)[i], (a, b, c, d)[i - 1]] for i in range(4)]
    angle = rng.uniform(0, 7)
    turn = np.array([(np.cos(angle), np.sin(angle), 0), (-np.sin(angle), np.cos(angle), 0), (0, 0, 1)])

    def place(points):
        return (np.array(points) @ turn + (x, 0, ground)).round(3)

    *point, z = place((length / 2, width / 4, (eaves + ridge) / 2))
    return [*map(place, roofs)], [*map(place, walls)], [place(floor[::-1])], point, z


def triangles(rings):
    return [ring[[0, i, i + 1]] for ring in rings for i in range(1, len(ring) - 1)]


@pytest.mark.parametrize("layout", ["whole", "triangles", "by kind", "by face", "no floors", "no walls"])
@pytest.mark.parametrize("seed", range(4))
def test_faces_keep_their_z(tmp_path, layout, seed):
    rng = np.random.default_rng(seed)
    features, points, heights = [], [], []
    for number in range(rng.integers(1, 6)):
        roofs, walls, floors, point, z = house(rng, 60 * number, seed % 2 * rng.uniform(40, 60))
        rings = roofs + walls + floors
        groups = {
            "whole": [rings],
            "triangles": [triangles(rings)],
            "by kind": [roofs, walls, floors],
            "by face": [[ring] for ring in rings],
            "no floors": [roofs + walls],
            "no walls": [roofs + floors],
        }[layout]
        fields = {"height": 9} if seed < 2 else {}
        features += [(MultiPolygon(map(Polygon, group)), fields) for group in groups]
        points.append(point)
        heights.append(z)
    scene = uc.load(write_geojson(tmp_path / "a.geojson", *features), default_height=[None, 5][seed % 2])
    assert tops(scene, *points) == pytest.approx(heights, abs=0.01)
    assert "3D faces" in scene.items[0].note and scene.items[0].datum == ["ground", "sea"][seed % 2]


@pytest.mark.parametrize("land", ["zero", "level", "per building", "plane", "hills", "rough", "voids"])
@pytest.mark.parametrize("seed", range(3))
def test_footprints_on_the_ground_are_raised(tmp_path, land, seed):
    rng = np.random.default_rng(seed)
    slope, level = rng.uniform(-0.4, 0.4, 2), rng.uniform(-5, 900)

    def drape(points):
        x, y, _ = points.T
        z = {
            "zero": 0,
            "level": level,
            "per building": rng.uniform(0, 99),
            "plane": level + points[:, :2] @ slope,
            "hills": level + 8 * np.sin(x / 30) * np.cos(y / 20),
            "rough": level + np.sin(x * 7 + y * 13),
            "voids": np.where(np.sin(x * 7 + y * 13) > 0.6, -9999, level),
        }[land]
        return np.c_[x, y, np.broadcast_to(z, len(x))]

    def footprint(x):
        plain = box(x, 0, x + 12, rng.choice([10, 10, 18]))
        shapes = [
            plain,
            plain - box(x + 5, 5, x + 8, 8),
            MultiPolygon([box(x, 0, x + 5, 10), box(x + 5, 0, x + 12, 10)]),
            plain | box(x, 30, x + 5, 35),
            plain - box(x + 6, 6, x + 12, 20),
        ]
        return shapely.transform(shapely.force_3d(shapes[rng.integers(len(shapes))]), drape, include_z=True)

    heights = rng.uniform(3, 40, rng.integers(1, 12)).tolist()
    features = [(footprint(12 * i), {"height": height}) for i, height in enumerate(heights)]
    scene = uc.load(write_geojson(tmp_path / "a.geojson", *features))
    assert tops(scene, *((12 * i + 2, 3) for i in range(len(heights)))) == pytest.approx(heights, abs=1e-3)


def surface_wkb(kind, rings):
    """A polyhedral surface (15) of polygons, or a TIN (16) of triangles, with z."""
    record = struct.pack("<BII", 1, 1000 + kind, len(rings))
    for ring in rings:
        closed = np.r_[ring, ring[:1]] + (*ORIGIN, 0)
        record += struct.pack("<BIII", 1, 1003 if kind == 15 else 1017, 1, len(closed)) + closed.tobytes()
    return record


@pytest.mark.parametrize("form", ["TIN", "polyhedral", "multipatch", "PolygonZ", "KML", "degrees"])
def test_each_formats_faces(tmp_path, form):
    roofs, walls, floors, point, z = house(np.random.default_rng(3), 0, 50)
    rings = [ring[::-1] for ring in roofs + walls + floors]
    shape, fields = MultiPolygon(map(Polygon, rings)), {"height": [9.0]}
    if form == "KML":
        file = write_kml(tmp_path / "a.kml", placemark(shape, "<altitudeMode>absolute</altitudeMode>"))
    elif form == "PolygonZ":
        file = write_layer(tmp_path / "a.shp", [shape], fields)
    elif form == "degrees":
        file = write_layer(tmp_path / "a.fgb", [shape], fields, "EPSG:4326")
    elif form == "multipatch":
        records, options = [surface_wkb(16, triangles(rings))], {"layer_options": {"SHPT": "MULTIPATCH"}}
        file = write_layer(tmp_path / "a.shp", records, fields, geometry_type="Unknown", **options)
    else:
        record = surface_wkb(16, triangles(rings)) if form == "TIN" else surface_wkb(15, rings)
        file = write_layer(tmp_path / "a.gml", [record], fields, geometry_type="Unknown")
    scene = uc.load(file)
    assert tops(scene, point) == pytest.approx([z], abs=0.01)
    assert scene.triangle_count == len(triangles(rings))
    corners = scene.meshes[0].vertices[scene.meshes[0].faces]
    assert form == "PolygonZ" or np.linalg.det(corners - corners.mean((0, 1))).min() > 0


def test_a_wall_keeps_its_window(tmp_path):
    wall = Polygon(
        [(0, 0, 0), (9, 0, 0), (9, 0, 6), (0, 0, 6)], [[(2, 0, 2), (2, 0, 4), (5, 0, 4), (5, 0, 2)]]
    )
    mesh = uc.load_model(write_geojson(tmp_path / "a.geojson", (wall, {}))).meshes[0]
    a, b, c = mesh.vertices[mesh.faces].swapaxes(0, 1)
    assert np.linalg.norm(np.cross(b - a, c - a), axis=1).sum() / 2 == pytest.approx(48)


def test_footprints_among_faces_stand_beside_them(tmp_path):
    roofs, walls, _, point, z = house(np.random.default_rng(0), 0, 50)
    others = (box(40, 0, 50, 9), {"height": 4}), (shapely.force_3d(box(60, 0, 70, 9), 52), {"height": 4})
    scene = uc.load(
        write_geojson(tmp_path / "a.geojson", (MultiPolygon(map(Polygon, roofs + walls)), {}), *others)
    )
    assert tops(scene, point, (45, 4), (65, 4)) == pytest.approx([z, 54, 56], abs=0.01)


def test_a_level_polygon_with_no_height_is_asked_about(tmp_path):
    file = write_geojson(tmp_path / "a.geojson", (shapely.force_3d(box(0, 0, 9, 9), 12), {}))
    with pytest.raises(uc.InputError, match='`height_field=`, which may be "z"'):
        uc.load(file)
    assert tops(uc.load(file, height_field="z"), (5, 4)) == [12]
    assert tops(uc.load(file, default_height=5), (5, 4)) == [5]
