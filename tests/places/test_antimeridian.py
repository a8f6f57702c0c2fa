"""Longitude wraps at 180°: the same place gives the same answer, however its longitudes are written."""

import json

import numpy as np
import pyproj
import pytest
import shapely

import umbracast as uc

LONLAT = "EPSG:4326"
NORTH = -16.7


def degrees(west, cell=0.001, north=NORTH):
    return cell, 0, west, 0, -cell, north


def ridge():
    """From 179.95 to 180.05, with a wall just east of the antimeridian."""
    heights = np.full((100, 100), 20.0)
    heights[:, 50] = 200
    return uc.Terrain(heights, degrees(179.95), crs=LONLAT)


@pytest.mark.parametrize("seed", range(8))
def test_tiles_join_in_any_order_and_spelling(raster, seed):
    rng = np.random.default_rng(seed)
    whole = rng.uniform(0, 50, (6, 40)).astype("f4")
    files = []
    for index in rng.permutation(4):
        west = 178 + index
        west -= 360 * (west >= 180 and rng.random() < 0.7)
        files.append(raster(whole[:, 10 * index :][:, :10], degrees(west, 0.1), LONLAT, f"{index}.tif"))
    terrain = uc.load_terrain(files)
    assert terrain.transform[0, 2] == pytest.approx(178)
    np.testing.assert_allclose(terrain.heights, whole, atol=1e-4)


def test_tiles_of_the_whole_globe_keep_their_longitudes(raster):
    wests = 90, -180, 0, -90
    files = [raster(np.full((4, 9), x), degrees(x, 10, 20), LONLAT, f"{x}.tif") for x in np.float32(wests)]
    terrain = uc.load_terrain(files)
    assert terrain.transform[0, 2] == -180 and terrain.heights[0, ::9].tolist() == sorted(wests)


def test_web_mercator_tiles_join(raster):
    edge = np.pi * 6_378_137
    files = [
        raster(np.full((5, 5), z), (100, 0, west, 0, -100, -2e6), "EPSG:3857", f"{z}.tif")
        for z, west in ((1.0, edge - 500), (2.0, -edge))
    ]
    assert uc.load_terrain(files).heights[2].tolist() == pytest.approx([1] * 5 + [2] * 5)


@pytest.mark.parametrize("first", [-180, 0])
@pytest.mark.parametrize(
    ("west", "east"), [(175, -175), (175, 185), (-185, -175), (-5, 5), (355, 5), (-30, -20)]
)
def test_a_crop_crosses_the_seam_of_a_globe(raster, first, west, east):
    longitudes = np.arange(360) + first + 0.5
    file = raster(np.tile(longitudes % 360, (10, 1)), degrees(first, 1, 5), LONLAT)
    terrain = uc.load_terrain(file, crop=(west, -3, east, 3))
    expected = (west + 0.5 + np.arange(10)) % 360
    np.testing.assert_allclose(terrain.heights, np.tile(expected, (6, 1)))
    xy = np.c_[(expected + 180) % 360 - 180, np.zeros(10)]
    np.testing.assert_allclose(terrain.heights_at(xy), expected)


def test_layers_and_images_come_from_the_other_side(raster):
    dem = raster(np.full((20, 40), 50.0), degrees(179.98), LONLAT)
    roofs = raster(np.full((20, 20), 9.0), degrees(-180, 0.0005), LONLAT, "roofs.tif")
    globe = np.zeros((3, 180, 360), "u1")
    globe[0, :, 180:], globe[2, :, :180] = 255, 255
    terrain = uc.load_terrain(
        dem, buildings=roofs, image=raster(globe, degrees(-180, 1, 90), LONLAT, "i.tif")
    )
    assert terrain.cover.shape == (40, 80) and terrain.cover.sum() == terrain.cover[:20, 40:60].sum() == 3600
    assert terrain.image[9, [9, -9], :3].tolist() == [[255, 0, 0], [0, 0, 255]]


def test_an_image_in_degrees_drapes_a_projected_terrain(raster):
    x, y = pyproj.Transformer.from_crs(LONLAT, "EPSG:32760", always_xy=True).transform(180, -16.75)
    dem = raster(np.zeros((4, 40)), (10, 0, x - 200, 0, -10, y), "EPSG:32760")
    halves = np.repeat([[60] * 50 + [120] * 50], 100, 0).astype("u1")
    image = uc.load_terrain(dem, image=raster(halves, degrees(179.95), LONLAT, "i.tif")).image
    assert image[9, [9, -9], 0].tolist() == [60, 120]


def test_observers_and_points_in_either_spelling():
    scene = uc.Scene([ridge()])
    for x, crs in (180.02, None), (-179.98, None), (-179.98, LONLAT):
        observer = uc.Observer((x, -16.75), height=10, crs=crs)
        seen = uc.viewshed(scene, observer).values
        assert seen[:, 52:].all() and not seen[:, :48].any()
        points = [(-179.99, -16.75, 22), (180.01, -16.75, 22), (179.99, -16.75, 22)]
        assert uc.visible(scene, observer, points).tolist() == [True, True, False]


@pytest.mark.parametrize("crs", [LONLAT, "EPSG:32760"])
def test_saved_polygons_are_cut_at_the_antimeridian(tmp_path, crs):
    x, y = pyproj.Transformer.from_crs(LONLAT, crs, always_xy=True).transform(179.99, NORTH)
    cell = 0.001 if crs == LONLAT else 100
    scene = uc.Scene([uc.Terrain(np.zeros((20, 20)), degrees(x, cell, y), crs=crs)])
    result = uc.viewshed(scene, uc.Observer((-179.995, -16.71), height=50, crs=LONLAT))
    result.save(tmp_path / "seen.geojson")
    (feature,) = json.loads((tmp_path / "seen.geojson").read_text())["features"]
    shape = shapely.geometry.shape(feature["geometry"])
    assert shape.is_valid and len(shape.geoms) == 2 and shape.bounds[::2] == (-180, 180)
    area, _ = pyproj.Geod(ellps="WGS84").geometry_area_perimeter(shape)
    assert area == pytest.approx(400 * (106.6 * 110.7 if crs == LONLAT else 1e4), rel=0.01)


def test_a_raster_in_degrees_reaches_the_pole(tmp_path):
    scene = uc.Scene([uc.Terrain(np.zeros((41, 41)), degrees(-0.25, 0.5, 90.25), crs=LONLAT)])
    result = uc.viewshed(scene, uc.Observer((10, 75), height=2000))
    assert result.values[30, 20] and not result.values[:20].any()
    band = 2 * np.pi * 6_399_000**2 * (1 - np.sin(np.radians(69.75))) * 20.5 / 360
    assert result.grid.area_of(np.ones((41, 41))) == pytest.approx(band, rel=0.01)
    with pytest.raises(uc.InputError, match=r"reproject .* EPSG:3413"):
        uc.viewshed(scene, uc.Observer((10, 89.5), height=2000))


def test_a_polar_grid_holds_the_pole(tmp_path):
    scene = uc.Scene([uc.Terrain(np.zeros((20, 20)), (100, 0, -1000, 0, -100, 1000), crs="EPSG:3031")])
    result = uc.viewshed(scene, uc.Observer((0, -90), height=20, crs=LONLAT))
    assert result.values.all()
    result.save(tmp_path / "seen.geojson")
    (feature,) = json.loads((tmp_path / "seen.geojson").read_text())["features"]
    shape = shapely.geometry.shape(feature["geometry"])
    assert all(shape.contains(shapely.Point(x, -89.995)) for x in range(-175, 180, 50))
