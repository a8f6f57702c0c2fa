"""Reads, writes and annotates still images, through Pillow."""

import io
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image, ImageDraw, ImageFont, ImageOps, UnidentifiedImageError

from umbracast.core.arrays import Floats, Pixels
from umbracast.core.color import as_image
from umbracast.errors import InputError, warn
from umbracast.io.display_range import display_range, has_value
from umbracast.io.files import PathLike, output_suffix, reading, reporting_damage, writing

#: The suffixes that `save_image` writes.
IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg")
#: The most pixels in an image that is read, just under the size at which Pillow itself refuses one.
MAX_PIXELS = 170_000_000
_TOO_LARGE = f"the image is past the limit of {MAX_PIXELS:,} pixels"
#: The only decoders that Pillow may try.
_FORMATS = ("PNG", "JPEG", "WEBP", "BMP", "GIF", "TIFF", "TGA", "DDS", "PPM")


def decode_image(data: bytes, *, upright: bool) -> Pixels:
    """Decodes an image file's bytes to RGBA, uint8 (height, width, 4).

    `upright` applies the EXIF orientation, which a photo needs and a texture must ignore.
    """
    with reporting_damage("image"), warnings.catch_warnings():
        warnings.simplefilter("ignore", Image.DecompressionBombWarning)
        try:
            image: Image.Image = Image.open(io.BytesIO(data), formats=_FORMATS)
        except UnidentifiedImageError:
            raise InputError(f"this is not an image in a known format ({', '.join(_FORMATS)})") from None
        except Image.DecompressionBombError:
            raise InputError(_TOO_LARGE) from None
        if image.width * image.height > MAX_PIXELS:
            raise InputError(_TOO_LARGE)
        if upright:
            ImageOps.exif_transpose(image, in_place=True)
        if image.mode.startswith("I;16"):  # Pillow would clip 16-bit grey to 255 rather than scale it.
            return as_image(np.asarray(image) >> 8)
        return as_image(image)


def to_display(values: NDArray[Any], is_valid: NDArray[np.bool_] | None = None) -> Pixels:
    """Converts grey (height, width, 1) or RGB (height, width, 3) samples of any type to RGBA bytes.

    `display_range` chooses black and white. A pixel is transparent where `is_valid` (height, width) is
    false, and where it holds NaN or a marker for nodata.
    """
    is_valid = has_value(values) if is_valid is None else is_valid & has_value(values)
    rgba = np.empty((*values.shape[:2], 4), np.uint8)
    if values.dtype == np.uint8:
        rgba[..., :3] = values
    else:
        black, white = display_range(values, is_valid)
        for band in range(values.shape[2]):
            levels = np.where(is_valid, values[..., band], black).clip(black, white) - black
            rgba[..., band] = levels * (255 / (white - black)) + 0.5
        if values.shape[2] == 1:
            rgba[..., 1] = rgba[..., 2] = rgba[..., 0]
    rgba[..., 3] = is_valid * np.uint8(255)
    return as_image(rgba)


def load_image(path: PathLike) -> Pixels:
    """Read an image file, turned upright by its EXIF orientation.

    Parameters
    ----------
    path : str or path-like
        A PNG, JPEG, WebP, BMP, GIF, TIFF, TGA, DDS or PPM file of at most 170 million pixels.

    Returns
    -------
    ndarray of uint8, shape (height, width, 4)
        RGBA values from 0 to 255, with the top row first.
    """
    with reading(path) as file:
        return decode_image(file.read_bytes(), upright=True)


def save_image(picture: ArrayLike, path: PathLike) -> None:
    """Write a picture as PNG or JPEG.

    Parameters
    ----------
    picture : array_like, shape (height, width), (height, width, 3) or (height, width, 4)
        Grey, RGB or RGBA values, as integers from 0 to 255 or floats from 0 to 1, with the top row first.
    path : str or path-like
        The file to write, ending in ``.png``, ``.jpg`` or ``.jpeg``. JPEG has no transparency, so
        there the picture is put over white.
    """
    suffix = output_suffix(path, IMAGE_SUFFIXES)
    # The image is encoded in memory, because Pillow's JPEG writer does not notice a full disk.
    encoded = io.BytesIO()
    if suffix == ".png":
        Image.fromarray(as_image(picture)).save(encoded, "png", compress_level=3)
    else:
        flatten_alpha(picture).save(encoded, "jpeg", quality=93, subsampling=0)
    with writing(path) as temporary:
        temporary.write_bytes(encoded.getbuffer())


def texture_image(model: PathLike, name: str, fetch: Callable[[], bytes]) -> Pixels | None:
    """Decodes the bytes that `fetch` returns as one of a model's textures.

    A texture that is missing or damaged gives a warning and None, so that the model still loads.
    """
    try:
        return decode_image(fetch(), upright=False)
    except (InputError, OSError) as error:
        cause = str(error).replace(f"'{name}'", "it")
        warn(f"{model}: the texture '{name}' is left out: {cause}")
        return None


def flatten_alpha(picture: ArrayLike, background: str = "white") -> Image.Image:
    """Composites a picture over a colour, for formats that have no alpha channel."""
    rgba = Image.fromarray(as_image(picture))
    if rgba.getchannel("A").getextrema() != (255, 255):
        rgba = Image.alpha_composite(Image.new("RGBA", rgba.size, background), rgba)
    return rgba.convert("RGB")


def add_caption(picture: ArrayLike, text: str) -> Pixels:
    """Returns the picture over white, as RGB, with a label in its top left corner."""
    image = flatten_alpha(picture)
    draw = ImageDraw.Draw(image, "RGBA")
    font = ImageFont.load_default(max(image.height // 26, 14))
    origin = 20, 14
    left, top, right, bottom = draw.textbbox(origin, text, font)
    draw.rounded_rectangle((left - 9, top - 7, right + 9, bottom + 7), radius=6, fill=(20, 22, 28, 190))
    draw.text(origin, text, "white", font)
    return np.asarray(image)


def draw_markers(picture: ArrayLike, xy: Floats, labels: list[str], colors: list[str]) -> Pixels:
    """Returns the picture over white, as RGB, with a labelled ring at each pixel position in `xy` (N, 2)."""
    image = flatten_alpha(picture)
    draw = ImageDraw.Draw(image)
    size = max(image.height // 60, 11)
    for (x, y), label, color in zip(xy.tolist(), labels, colors, strict=True):
        draw.circle((x, y), 0.5 * size + 1, outline="black", width=4)
        draw.circle((x, y), 0.5 * size, outline=color, width=2)
        label_origin = x + 0.7 * size, y - 1.4 * size
        draw.text(label_origin, label, color, font_size=size, stroke_width=2, stroke_fill="black")
    return np.asarray(image)
