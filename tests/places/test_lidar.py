"""LAS and LAZ point clouds as terrain, against the shapes that their points were drawn from."""

import struct

import laspy
import numpy as np
import pyproj
import pytest
from damage import check_damage
from lidar_surveys import ORIGIN, town, write_las

import umbracast as uc

FOOT = 1200 / 3937


def plane(x, y):
    return 100 + x / 10 - y / 20


def yard(spacing=0.25):
    """A slope 40 m square. A roof at z = 115 spans x and y from 10 to 20, and a crown at 112, 28 to 34."""
    x, y = np.mgrid[spacing / 2 : 40 : spacing, spacing / 2 : 40 : spacing].reshape(2, -1)
    roof, crown = (np.maximum(abs(x - middle), abs(y - middle)) < half for middle, half in ((15, 5), (31, 3)))
    return np.c_[x, y, np.select([roof, crown], [115, 112], plane(x, y))], np.select([roof, crown], [6, 5], 2)


def centres(terrain):
    rows, columns = np.indices(terrain.heights.shape) + 0.5
    (width, _, west), (_, height, north) = terrain.transform
    return west + columns * width - ORIGIN[0], north + rows * height - ORIGIN[1]


def assert_is_yard(terrain):
    x, y = centres(terrain)
    cell_area = abs(terrain.transform[0, 0] * terrain.transform[1, 1])
    np.testing.assert_allclose(terrain.heights, plane(x, y), atol=0.005)
    assert (terrain.cover > 0).sum() * cell_area == 100 and (terrain.canopy > 0).sum() * cell_area == 36
    np.testing.assert_allclose(terrain.surface[terrain.cover > 0], 115, atol=0.002)
    np.testing.assert_allclose(terrain.surface[terrain.canopy > 0], 112, atol=0.002)


@pytest.mark.parametrize(
    ("name", "form"), [("a.las", 0), ("a.LAZ", 1), ("a.laz", 3), ("a.las", 6), ("a.copc.laz", 8)]
)
def test_classes_become_layers(tmp_path, name, form):
    terrain = uc.load(write_las(tmp_path / name, *yard(), form=form)).terrain
    assert_is_yard(terrain)
    assert (terrain.crs, terrain.name, terrain.image) == ("EPSG:32632", "a", None)
    assert terrain.transform[0, 0] == 0.5 and "cells of 0.5 m" in terrain.note


@pytest.mark.parametrize("form", [1, 6])
def test_noise_wires_cars_grass_and_withheld_points_are_left_out(tmp_path, form):
    xyz, classes = yard()
    extras = [(2, 2, 400, 18, 0), (3, 3, -50, 7, 0), (4, 4, 130, 14, 0), (5, 5, 300, 6, 1), (6, 6, 50, 2, 1)]
    extras += [(7, 7, 101, 3, 0), (8, 8, 101.5, 1, 0), (9, 30, 250, 1, 0), (-9000, 0, 0, 7, 0)]
    extras = np.array(extras)
    withheld = np.r_[np.zeros(len(xyz)), extras[:, 4]].astype("u1")
    classes = np.r_[classes, extras[:, 3]].astype("u1")
    file = write_las(tmp_path / "a.laz", np.r_[xyz, extras[:, :3]], classes, form=form, withheld=withheld)
    assert_is_yard(uc.load_terrain(file))


@pytest.mark.parametrize(
    "box", [(0, 0, 0, 0), (500_020, 500_000, 5_700_020, 5_700_000), (9e6, 0, 9e6, 0), (np.nan,) * 4]
)
def test_a_header_with_the_wrong_extent(tmp_path, box):
    data = bytearray((file := write_las(tmp_path / "a.las", *yard())).read_bytes())
    struct.pack_into("<4d", data, 179, *box)
    file.write_bytes(data)
    assert_is_yard(uc.load_terrain(file))


def test_a_stray_point_does_not_stretch_the_grid(tmp_path):
    xyz, classes = yard()
    file = write_las(tmp_path / "a.laz", np.r_[xyz, [(-4e5, 0, 0)]], np.r_[classes, 2])
    assert_is_yard(uc.load_terrain(file))


def test_the_cells_suit_a_corridor_and_not_its_box(tmp_path):
    along, across = np.mgrid[0:600:0.5, 0:12:0.5].reshape(2, -1)
    xyz = np.c_[along + across, along - across, along / 50] / (2**0.5, 2**0.5, 1)
    terrain = uc.load_terrain(write_las(tmp_path / "a.las", xyz, 2))
    assert terrain.transform[0, 0] <= 2 and terrain.holes().mean() > 0.9
    assert terrain.heights_at(ORIGIN + xyz[None, 14_412, :2]) == pytest.approx(6, abs=0.05)


def test_tiles_crop_and_cell_size_survive_a_scene_file(tmp_path):
    xyz, classes = yard()
    east = xyz[:, 0] > 15
    other = np.c_[pyproj.Transformer.from_crs(32632, 3857).transform(*(xyz[east, :2] + ORIGIN).T)]
    files = [
        write_las(tmp_path / "w.laz", xyz[~east], classes[~east]),
        write_las(
            tmp_path / "e.las",
            np.c_[other - other[0], xyz[east, 2]],
            classes[east],
            crs=3857,
            origin=other[0],
        ),
    ]
    assert_is_yard(uc.load_terrain(files, cell_size=0.5))
    scene = uc.Scene([uc.load_terrain(files, cell_size=2, crop=(*ORIGIN + 4, *ORIGIN + 36))])
    uc.save_scene(scene, tmp_path / "scene.toml")
    terrain = uc.load(tmp_path / "scene.toml").terrain
    assert terrain.heights.shape == (16, 16) and terrain.note == scene.terrain.note
    assert_is_yard(terrain)
    with pytest.raises(uc.InputError, match=r"w.laz.*`crop=` leaves nothing"):
        uc.load_terrain(files, crop=(0, 0, 9, 9))


def test_a_lake_is_filled_a_bridge_is_ground_and_beyond_the_survey_is_a_hole(tmp_path):
    x, y = np.mgrid[0.25:60:0.5, 0.25:60:0.5].reshape(2, -1)
    lake, deck, outside = np.hypot(x - 20, y - 20) < 9, (abs(x - 45) < 3) & (abs(y - 20) < 9), x + y > 100
    kept = ~lake & ~outside
    classes = np.select([deck, np.hypot(x - 20, y - 20) < 11], [17, 9], 2)
    terrain = uc.load_terrain(write_las(tmp_path / "a.laz", np.c_[x, y, 5 + 4 * deck][kept], classes[kept]))
    heights = terrain.heights_at(ORIGIN + np.array([(20, 20), (45, 20), (57, 57)]))
    np.testing.assert_allclose(heights, [5, 9, np.nan], atol=1e-3)
    assert terrain.cover is None and "bridge" in terrain.note


def test_old_codes_for_overlap_and_withheld_points(tmp_path):
    xyz, classes = yard()
    strip = xyz[xyz[:, 1] > 24]
    classes = np.r_[classes, [17] * len(strip), 11]
    assert_is_yard(
        uc.load_terrain(
            write_las(tmp_path / "a.las", np.r_[xyz, strip, [(5, 5, 900)]], classes, form=1), cell_size=0.5
        )
    )


def geo_keys(keys, doubles=()):
    entries = [(key, 34736 * isinstance(value, list), 1, np.ravel(value)[0]) for key, value in keys.items()]
    data = np.array([(1, 1, 0, len(keys)), *entries], "<u2").tobytes(), np.array(doubles, "<f8").tobytes()
    return [
        laspy.VLR("LASF_Projection", number, "", each)
        for number, each in zip((34735, 34736), data, strict=True)
    ]


#: New York's Long Island zone in US survey feet, spelt out as an old exporter does.
LAMBERT = {1024: 1, 2048: 4269, 3072: 32767, 3074: 32767, 3075: 8, 3076: 9003, 3078: [0], 3079: [1]}
LAMBERT |= {3084: [2], 3085: [3], 3086: [4], 3087: [5]}


@pytest.mark.parametrize(
    ("options", "z_unit"),
    [
        ({"crs": "EPSG:2263"}, FOOT),
        ({"crs": "EPSG:2263+6360"}, FOOT),
        ({"crs": "EPSG:2263+5703"}, 1),
        ({"records": geo_keys({3072: 2263})}, FOOT),
        ({"records": geo_keys({1024: 1, 3072: 2263, 4099: 9001})}, 1),
        ({"records": geo_keys({1024: 1, 3072: 2263, 4096: 5703, 4099: 9003})}, FOOT),
        ({"records": geo_keys(LAMBERT, (41 + 1 / 30, 40 + 2 / 3, -74, 40 + 1 / 6, 984_250, 0))}, FOOT),
    ],
)
def test_feet_from_wkt_and_from_geotiff_keys(tmp_path, options, z_unit):
    xyz, classes = yard(0.5)
    options = options if "crs" in options else options | {"crs": None, "form": 1}
    file = write_las(tmp_path / "a.las", xyz / (FOOT, FOOT, z_unit), classes, origin=(1e6, 2e5), **options)
    scene = uc.load(file)
    assert scene.bounds[1, 2] == pytest.approx(115, abs=0.002)
    assert scene.terrain.transform[0, 0] == pytest.approx(1 / FOOT, rel=1e-3)
    expected = pyproj.Transformer.from_crs(2263, 4326, always_xy=True).transform(1e6, 2e5)
    assert scene.lonlat((1e6, 2e5)) == pytest.approx(expected, abs=2e-5)


def test_a_file_with_no_crs(tmp_path):
    xyz, classes = yard()
    file = write_las(tmp_path / "a.las", xyz, classes, crs=None)
    assert "taken to be in metres" in uc.load_terrain(file).note
    assert uc.load_terrain(file, crs=32632).crs == "EPSG:32632"
    feet = write_las(tmp_path / "b.las", xyz / 0.3048, classes, crs=None, origin=ORIGIN / 0.3048)
    assert_is_yard(uc.load_terrain(feet, units="ft"))
    degrees = write_las(
        tmp_path / "c.las", xyz / (1e5, 1e5, 1), classes, crs=None, origin=(179.9998, 9), scale=1e-8
    )
    with pytest.raises(uc.InputError, match=r"c.las.*degrees"):
        uc.load_terrain(degrees)
    assert uc.load_terrain(degrees, crs=4326).heights_at(np.array([(-179.9999, 9.00005)])) == pytest.approx(
        plane(30, 5), abs=0.02
    )


@pytest.mark.parametrize("white", [255, 65535])
def test_the_highest_points_colour_the_terrain(tmp_path, white):
    xyz, classes = yard()
    xyz, classes = (
        np.r_[xyz, np.c_[xyz[:, :2], plane(*xyz[:, :2].T)][classes == 5]],
        np.r_[classes, [2] * 576],
    )
    colors = {name: white * (classes == each) for name, each in (("red", 6), ("green", 5), ("blue", 2))}
    image = uc.load_terrain(write_las(tmp_path / "a.laz", xyz, classes, form=7, **colors)).image
    assert image[[50, 18, 2], [30, 62, 2], :3].tolist() == (255 * np.eye(3)).tolist()


def test_lidar_with_rasters(tmp_path, raster):
    cloud = write_las(tmp_path / "a.laz", *yard())
    grid = 2, 0, ORIGIN[0], 0, -2, ORIGIN[1] + 40
    dem = raster(np.full((20, 20), 60.0), grid)
    terrain = uc.load_terrain(dem, above=cloud)
    assert (terrain.heights == 60).all() and terrain.cover[50, 30] == pytest.approx(
        115 - plane(15, 15), abs=0.1
    )
    trees = raster(np.full((20, 20), 3.0), grid, name="trees.tif")
    terrain = uc.load_terrain(cloud, canopy=trees)
    assert terrain.cover.any() and terrain.canopy.min() == 3 and terrain.canopy.max() > 9
    with pytest.raises(uc.InputError, match="`above=`"):
        uc.load([dem, cloud])
    with pytest.raises(uc.InputError, match=r"a.laz.*past the limit.*`cell_size=`"):
        uc.load_terrain(write_las(cloud, np.array([(0, 0, 0), (900, 900, 0)]), 2), cell_size=0.1)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("kept", [(2, 5, 6), (2, 6), (2,), ()])
def test_towns_however_little_is_classified(tmp_path, seed, kept):
    survey = town(seed, multiple_returns=seed % 3 > 0)
    classes = np.where(np.isin(survey.classes, kept), survey.classes, 1)
    returns = {"return_number": survey.returns[:, 0], "number_of_returns": survey.returns[:, 1]}
    terrain = uc.load_terrain(write_las(tmp_path / "a.las", survey.xyz, classes, **returns))
    ground, roofs, crowns = survey.truth(*centres(terrain))
    assert np.quantile(np.abs(terrain.heights - ground), 0.98) < 0.4
    least = 0.85 if seed % 3 or 6 in kept else 0.7  # With one return a pulse, only shape tells a roof.
    for layer, truth in (terrain.cover, roofs), (terrain.canopy, crowns):
        both = (layer > 0) & (truth > 0)
        assert both.sum() / ((layer > 0) | (truth > 0)).sum() > least
        assert abs(np.median((layer - truth)[both])) < 0.6
    assert ("estimated" in terrain.note, "unclassified" in terrain.note) == (not kept, len(kept) < 3)


@pytest.mark.parametrize(("name", "form"), [("cloud.las", 1), ("cloud.laz", 3), ("cloud.laz", 7)])
def test_damage(tmp_path, capfd, name, form):
    check_damage(uc.load_terrain, write_las(tmp_path / name, *yard(4), form=form), capfd)
