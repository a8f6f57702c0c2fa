"""Whatever changes a raster's shape, place or colour is honoured: masks, orientation and bands."""

import numpy as np
import pytest
import rasterio
from PIL import Image
from rasterio.enums import ColorInterp as Band

import umbracast as uc

WEST, NORTH = 500_000, 5_780_000
TURN = np.radians(30)
#: Geotransforms of 20 × 20 cells of 10 m, whose middle is 100 m east and south of (WEST, NORTH).
LAYOUTS = {
    "north-up": (10, 0, 0, -10),
    "south-up": (10, 0, 0, 10),
    "east-to-west": (-10, 0, 0, -10),
    "transposed": (0, 10, -10, 0),
    "rotated": (10 * np.cos(TURN), 10 * np.sin(TURN), 10 * np.sin(TURN), -10 * np.cos(TURN)),
}


def write(path, bands, tags=None, palette=None, **options):
    count, height, width = bands.shape
    transform = rasterio.Affine(10, 0, WEST, 0, -10, NORTH)
    with rasterio.open(
        path, "w", "GTiff", width, height, count, "EPSG:32632", transform, bands.dtype, **options
    ) as file:
        if tags:
            file.colorinterp = tags
        file.write(bands)
        if palette:
            file.write_colormap(1, palette)
    return path


def laid_out(raster, layout):
    """A plane that rises 1 in 10 to the east and 1 in 5 to the north."""
    axes = np.reshape(LAYOUTS[layout], (2, 2))
    x, y = np.tensordot(axes, np.mgrid[:20, :20][::-1] - 9.5, 1)
    origin = (WEST + 100, NORTH - 100) - axes @ (10, 10)
    return raster(100 + x / 10 + y / 5, np.c_[axes, origin].ravel(), name=f"{layout}.tif")


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "int16", "float32"])
@pytest.mark.parametrize("nodata", [None, 7])
def test_an_alpha_band_marks_holes(tmp_path, dtype, nodata):
    bands = np.full((2, 20, 20), [[[100]], [[255]]], dtype)
    bands[1, :5], bands[0, 10, 10] = 0, 7
    holes = uc.load_terrain(write(tmp_path / "d.tif", bands, alpha="YES", nodata=nodata)).holes()
    assert holes[:5].all() and holes.sum() == 100 + bool(nodata)


def test_latitude_in_place_of_longitude_is_refused(raster):
    with pytest.raises(uc.InputError, match=r"dem.tif: .* no latitude"):
        uc.load_terrain(raster(np.zeros((9, 9)), (0.01, 0, 35, 0, -0.01, 139), "EPSG:4326"))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_is_the_same_ground_and_wears_an_image_north_up(raster, tmp_path, layout):
    quadrants = (
        np.array([[(255, 0, 0), (0, 255, 0)], [(0, 0, 255), (255, 255, 0)]], "u1").repeat(10, 0).repeat(10, 1)
    )
    Image.fromarray(quadrants).save(tmp_path / "plain.png")
    file = laid_out(raster, layout)
    offsets = np.array([(-30, 30), (30, 30), (-30, -30), (30, -30)])
    xy = offsets + np.array([WEST + 100, NORTH - 100])
    cropped = uc.load_terrain(file, crop=(*xy[2] - 15, *xy[1] + 15))
    assert cropped.heights_at(xy) == pytest.approx(100 + offsets @ (0.1, 0.2), abs=1e-4)
    scene = uc.load(file, image=tmp_path / "plain.png")
    scene.add(uc.DirectionalLight((0, 0, -1)))
    camera = uc.Camera((WEST + 100, NORTH - 101, 400), (WEST + 100, NORTH - 100, 100), size=(64, 64))
    columns, rows = uc.to_pixels(scene, camera, np.c_[xy, 100 + offsets @ (0.1, 0.2)])[0].astype(int).T
    seen = uc.render(scene, camera)[rows, columns, :3] > 128
    assert (seen == (quadrants[::10, ::10].reshape(4, 3) > 0)).all()
    assert uc.viewshed(scene, uc.Observer(xy[0], height=5)).values.all()


def draped(raster, image):
    """The colours at the west and east ends of a strip of terrain under the image."""
    terrain = uc.load_terrain(raster(np.zeros((2, 20)), (10, 0, WEST, 0, -1, NORTH - 90)), image=image)
    return terrain.image[9, [300, -300], :3].astype(int).tolist()


def halves(west, east, dtype="uint8"):
    return np.array([west, east], dtype).T[:, None].repeat(20, 1).repeat(10, 2)


@pytest.mark.parametrize(
    ("bands", "options", "colors"),
    [
        (
            halves((10, 20, 200), (90, 0, 0)),
            {"tags": (Band.blue, Band.green, Band.red)},
            [[200, 20, 10], [0, 0, 90]],
        ),
        (
            halves((0, 0, 0, 128), (9, 9, 9, 0)),
            {"alpha": "YES", "photometric": "RGB"},
            [[100] * 3, [200] * 3],
        ),
        (
            halves((9, 8, 7, 0), (1, 2, 3, 0)),
            {"alpha": "UNSPECIFIED", "photometric": "RGB"},
            [[9, 8, 7], [1, 2, 3]],
        ),
        (halves((50, 255), (50, 0)), {"alpha": "YES"}, [[50] * 3, [200] * 3]),
        (halves((0, 90, 0), (0, 0, 0)), {"nodata": 0}, [[0, 90, 0], [200] * 3]),
        (
            halves([1], [0]),
            {"palette": {0: (0, 0, 0, 0), 1: (9, 99, 199, 255)}, "nodata": 0},
            [[9, 99, 199], [200] * 3],
        ),
        (halves((65535, 0, 25700), (0, 0, 0), "uint16"), {}, [[255, 0, 100], [0, 0, 0]]),
        (
            halves((65535, 0, 25700, 65535), (0, 0, 0, 0), "uint16"),
            {"alpha": "YES", "photometric": "RGB"},
            [[255, 0, 100], [200] * 3],
        ),
        (halves([291.5], [303.5], "float32"), {}, [[0] * 3, [255] * 3]),
        (halves([-12], [-3], "float32"), {}, [[0] * 3, [255] * 3]),
        (halves([29150], [30350], "uint16"), {}, [[0] * 3, [255] * 3]),
        (halves([1], [np.nan], "float32"), {}, [[255] * 3, [200] * 3]),
    ],
)
def test_an_image_keeps_its_colours(raster, tmp_path, bands, options, colors):
    np.testing.assert_allclose(draped(raster, write(tmp_path / "i.tif", bands, **options)), colors, atol=1)


def test_bands_that_are_described_by_their_colours(raster):
    image = raster(halves((10, 20, 200), (90, 0, 0)), name="i.tif", descriptions=("Blue", "Green", "Red"))
    assert draped(raster, image) == [[200, 20, 10], [0, 0, 90]]


@pytest.mark.parametrize("direction", [(1, 0, -0.1), (-1, 0.2, -0.1), (0, 1, -0.1), (0.3, -1, -0.1)])
def test_no_light_gets_in_under_a_canopy_at_an_edge_or_a_hole(direction):
    heights = np.zeros((12, 12))
    heights[5:7, 5:7] = np.nan
    scene = uc.Scene([uc.Terrain(heights, (1, 0, 0, 0, -1, 12), canopy=np.full((12, 12), 9))])
    points = [(x, y, 0.1) for x in (1.1, 4.2, 8.3, 10.9) for y in (1.1, 4.2, 6.1, 10.9)]
    assert not uc.visible(scene, uc.DirectionalLight(direction), points).any()
