"""The range, transparency and colour space of still images."""

import io
import struct
import warnings

import numpy as np
import pytest
import rasterio
from damage import check_damage
from PIL import Image, ImageOps, PngImagePlugin

import umbracast as uc
from umbracast.io.images import texture_image, to_display

RAMP = np.tile(np.linspace(0, 1, 256), (4, 1))
GREYS = np.rint(255 * RAMP)


def write(path, *bands, dtype, **profile):
    driver = "PNG" if path.suffix == ".png" else "GTiff"
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        height, width = bands[0].shape
        with rasterio.open(path, "w", driver, width, height, len(bands), dtype=dtype, **profile) as file:
            file.write(np.array(bands).astype(dtype))
    return path


@pytest.mark.parametrize(
    "name, dtype, low, high",
    [
        ("a.png", "uint16", 29315, 31015),
        ("a.tif", "uint16", 7000, 8400),
        ("a.tif", "uint16", 0, 4095),
        ("a.tif", "int16", -200, 900),
        ("a.tif", "float32", -12.5, 40),
        ("a.tif", "float64", 280, 310),
    ],
)
def test_measurements_are_stretched_and_the_range_is_stated(tmp_path, name, dtype, low, high):
    file = write(tmp_path / name, low + (high - low) * RAMP, dtype=dtype)
    with pytest.warns(uc.UmbracastWarning, match=f"{name}: .* from {low} as black to {high} as white"):
        assert uc.load_image(file)[..., 1] == pytest.approx(GREYS, abs=1)
    with pytest.warns(uc.UmbracastWarning, match="the texture 'wall'"):
        assert texture_image("a.obj", "wall", file.read_bytes)[..., 1] == pytest.approx(GREYS, abs=1)


@pytest.mark.parametrize("bands", [1, 3])
@pytest.mark.parametrize(
    "name, dtype, white", [("a.png", "uint16", 65535), ("a.tif", "uint16", 65535), ("a.tif", "float32", 1)]
)
def test_an_ordinary_picture_keeps_its_levels(tmp_path, name, dtype, white, bands):
    file = write(tmp_path / name, *[white * (0.2 + 0.5 * RAMP)] * bands, dtype=dtype)
    assert uc.load_image(file)[..., 2] == pytest.approx(51 + 127.5 * RAMP, abs=1.1)


@pytest.mark.filterwarnings("ignore::umbracast.UmbracastWarning")
@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_twelve_bit_colour_keeps_its_hue(tmp_path, name):
    file = write(tmp_path / name, *(np.full((4, 4), level) for level in (4000, 2000, 800)), dtype="uint16")
    assert uc.load_image(file)[0, 0].tolist() == [255, 128, 51, 255]


@pytest.mark.filterwarnings("ignore::umbracast.UmbracastWarning")
@pytest.mark.parametrize(
    "dtype, hole, declared",
    [("float32", np.nan, None), ("float32", -9999, None), ("float32", -3.4e38, None), ("uint16", 5, 5)],
)
def test_nodata_is_transparent_and_does_not_set_the_range(tmp_path, dtype, hole, declared):
    values = 3000 + 510 * RAMP
    values[0] = hole
    picture = uc.load_image(write(tmp_path / "a.tif", values, dtype=dtype, nodata=declared))
    assert picture[:, 9, 3].tolist() == [0, 255, 255, 255]
    assert picture[1:, :, 0] == pytest.approx(GREYS[1:], abs=1)


@pytest.mark.parametrize("seed", range(30))
def test_any_thermal_scene_has_contrast_and_keeps_its_order(seed):
    rng = np.random.default_rng(seed)
    celsius = rng.uniform(-20, 40) + rng.uniform(2, 50) * rng.beta(2, 2, (80, 80))
    scale, offset, dtype = [
        (1, 0, "f4"),
        (1, 273, "f8"),
        (100, 27315, "u2"),
        (25, 7000, "u2"),
        (10, 0, "i2"),
    ][seed % 5]
    values = (scale * celsius + offset).astype(dtype)
    values[0, :2] = values.max() + 200 * scale, 0  # Dead pixels.
    if rng.random() < 0.5:  # A mosaic's margin.
        values[60:] = 0 if dtype == "u2" else -9999
    shown = to_display(values[..., None])[1:60, :, 0].ravel().astype(int)
    assert np.ptp(np.percentile(shown, [5, 95])) > 140
    assert (np.diff(shown[np.argsort(values[1:60].ravel())]) >= 0).all()


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_sixteen_bit_grey_with_alpha(tmp_path, name):
    options = {"alpha": "yes"} if name == "a.tif" else {}
    picture = uc.load_image(
        write(tmp_path / name, 65535 * RAMP, 65535 * RAMP[:, ::-1], dtype="uint16", **options)
    )
    assert picture[0, 55].tolist() == [55, 55, 55, 200]


def saved(path, image, **options):
    image.save(path, **options)
    return uc.load_image(path).astype(int)


def test_palettes_grey_alpha_inks_and_padding(tmp_path):
    indexed = Image.fromarray(np.array([[0, 1]], np.uint8)).convert("P")
    indexed.putpalette([255, 0, 0, 0, 0, 255])
    expected = [[255, 0, 0, 0], [0, 0, 255, 128]]
    assert saved(tmp_path / "a.png", indexed, transparency=bytes([0, 128]))[0].tolist() == expected
    assert saved(tmp_path / "a.png", Image.new("LA", (1, 1), (70, 90)))[0, 0].tolist() == [70, 70, 70, 90]
    assert saved(tmp_path / "a.tga", Image.new("RGBA", (1, 1), (1, 2, 3, 0)))[0, 0].tolist() == [1, 2, 3, 255]
    for name in "a.jpg", "a.tif":
        red = saved(tmp_path / name, Image.new("CMYK", (8, 8), (0, 255, 255, 0)))
        assert red[0, 0] == pytest.approx([255, 0, 0, 255], abs=2)


def linear_grey_profile():
    """An ICC profile of the fewest tags, for grey with a gamma of 1."""
    white = struct.pack(">3i", 63190, 65536, 54061)
    header = struct.pack(">I4xI12s12x4s28x12s48x", 188, 0x02100000, b"mntrGRAYXYZ ", b"acsp", white)
    tags = struct.pack(">I4sII4sII", 2, b"wtpt", 156, 20, b"kTRC", 176, 12)
    return header + tags + b"XYZ \0\0\0\0" + white + b"curv" + bytes(8)


def test_a_photo_follows_its_profile_or_gamma_and_a_texture_does_not(tmp_path):
    """A linear half is 188 in sRGB."""
    half = Image.new("LA", (2, 2), (128, 77))
    gamma = PngImagePlugin.PngInfo()
    gamma.add(b"gAMA", struct.pack(">I", 100_000))
    for options in {"icc_profile": linear_grey_profile()}, {"pnginfo": gamma}:
        assert saved(tmp_path / "a.png", half, **options)[0, 0] == pytest.approx([188, 188, 188, 77], abs=1)
        assert texture_image("a.glb", "a", (tmp_path / "a.png").read_bytes)[0, 0, 0] == 128
    assert saved(tmp_path / "a.png", half, icc_profile=b"damaged")[0, 0, 0] == 128


@pytest.mark.parametrize("container", ["PNG", "TIFF"])
def test_a_sixteen_bit_photo_is_turned_upright(tmp_path, container):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.array([[0, 65535]], np.uint16)).save(data := io.BytesIO(), container, exif=exif)
    (tmp_path / "a").write_bytes(data.getvalue())
    assert uc.load_image(tmp_path / "a")[..., 0].tolist() == [[0], [255]]


def test_damage(tmp_path, capfd):
    file = write(tmp_path / "heat.tif", *[RAMP[:, ::64]] * 3, dtype="float32", nodata=-1)
    check_damage(uc.load_image, file, capfd)


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.jpg"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_orientation_agrees_with_pillow(tmp_path, name, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    picture = saved(tmp_path / name, Image.fromarray(np.arange(0, 240, 40, "u1").reshape(2, 3)), exif=exif)
    with Image.open(io.BytesIO((tmp_path / name).read_bytes())) as image:
        assert picture[..., 0].tolist() == np.asarray(ImageOps.exif_transpose(image)).tolist()


def test_damaged_exif_costs_only_the_orientation(tmp_path):
    assert saved(tmp_path / "a.png", Image.new("L", (2, 1)), exif=b"Exif\0\0nonsense").shape == (1, 2, 4)
