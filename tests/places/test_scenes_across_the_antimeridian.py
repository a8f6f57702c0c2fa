"""Models, zones, bounds and tables meet a scene on its own side of the antimeridian."""

import csv
import json

import numpy as np
import pytest

import umbracast as uc
from umbracast.analysis.zonal import sample_zones


def plain():
    return uc.Terrain(np.full((40, 40), 20.0), (0.001, 0, 179.98, 0, -0.001, -16.7), crs="EPSG:4326")


def polygon_file(path, west, east, **properties):
    ring = [(west, -16.721), (east, -16.721), (east, -16.719), (west, -16.719), (west, -16.721)]
    geometry = {"type": "Polygon", "coordinates": [ring]}
    features = [{"type": "Feature", "properties": properties, "geometry": geometry}]
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    return path


def test_models_stand_on_the_far_side(tmp_path):
    block = uc.load_model(polygon_file(tmp_path / "a.geojson", -179.991, -179.989, height=30))
    box = uc.box((50, 50, 50), translation=(-179.995, -16.71, 45))
    scene = uc.Scene([plain(), block, box])
    assert scene.bounds[:, 0] == pytest.approx([179.9805, 180.0195])
    below = [(-179.99, -16.72, 49), (180.01, -16.72, 51), (180.005, -16.71, 21), (179.99, -16.72, 21)]
    assert uc.visible(scene, uc.DirectionalLight((0, 0, -1)), below).tolist() == [False, True, False, True]
    assert scene.positions([-179.99, -16.72])[0] == pytest.approx(180.01)
    assert scene.lonlat([180.01, -16.72])[0] == pytest.approx(-179.99)


def test_two_layers_meet_with_no_terrain(tmp_path):
    east = polygon_file(tmp_path / "e.geojson", 179.998, 180, height=9)
    west = polygon_file(tmp_path / "w.geojson", -180, -179.998, height=9)
    scene = uc.load([east, west])
    corners = scene.lonlat(scene.bounds)[:, 0]
    assert corners == pytest.approx([179.998, -179.998], abs=1e-5)


def test_zones_bounds_and_tables(tmp_path):
    scene = uc.Scene([plain()])
    zones = uc.load_zones(polygon_file(tmp_path / "z.geojson", -179.991, -179.989), scene)
    zones.append(uc.Zone([(179.999, -16.721), (-179.999, -16.721), (-179.999, -16.719), (179.999, -16.719)]))
    assert sample_zones(scene, zones, top=False).integrate() == pytest.approx([213.3 * 221.3] * 2, rel=0.01)
    for bounds in (179.995, -16.73, -179.995, -16.71), (-180.005, -16.73, -179.995, -16.71):
        result = uc.viewshed(scene, uc.Observer((180, -16.72), height=9), bounds=bounds)
        assert result.values.shape == (20, 10)
    result.save(tmp_path / "seen.csv")
    lines = (line for line in (tmp_path / "seen.csv").read_text("utf-8-sig").splitlines() if line[0] != "#")
    longitudes = [float(row["longitude"]) for row in csv.DictReader(lines)]
    assert (min(longitudes), max(longitudes)) == pytest.approx((-179.9995, 179.9995))
