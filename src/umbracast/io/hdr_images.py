"""Reads and writes images of linear light, through FFmpeg."""

import io

import numpy as np
from numpy.typing import ArrayLike

from umbracast.core import validate
from umbracast.core.arrays import Floats
from umbracast.core.color import to_linear
from umbracast.errors import InputError
from umbracast.io.files import PathLike, output_suffix, reading, reporting_damage, writing
from umbracast.io.images import load_image

#: The suffixes that `save_linear_image` writes.
LINEAR_SUFFIXES = (".exr", ".npy")
#: FFmpeg's decoder for each suffix of a file that holds linear light.
_DECODERS = {".hdr": "hdr", ".pic": "hdr", ".exr": "exr"}
#: The pixels of a 16K panorama.
_MAX_PIXELS = 16384 * 8192


def load_linear_image(path: PathLike) -> Floats:
    """Returns a Radiance HDR, OpenEXR or ordinary image as linear RGB, float32 (height, width, 3)."""
    import av

    with reading(path) as file:
        decoder_name = _DECODERS.get(file.suffix.lower())
        if decoder_name:
            with reporting_damage("image"):
                decoder = av.VideoCodecContext.create(decoder_name, "r")
                decoder.options = {"max_pixels": str(_MAX_PIXELS)}
                assert isinstance(decoder, av.VideoCodecContext)
                frame = (decoder.decode(av.Packet(file.read_bytes())) or decoder.decode(None))[0]
                return _clean(_planes_of(frame))
    return to_linear(np.arange(256) / 255).astype(np.float32)[load_image(path)[..., :3]]


def _planes_of(frame: "av.VideoFrame") -> Floats:  # type: ignore[name-defined]  # noqa: F821
    """The RGB of a frame of planar floats. FFmpeg's own conversion would clip them at 1."""
    layout = frame.format.name
    if not layout.endswith(("f16le", "f32le")):
        raise InputError("its pixels are not floating-point numbers")
    dtype = np.float16 if layout.endswith("f16le") else np.float32
    planes = [
        np.frombuffer(plane, dtype).reshape(frame.height, -1)[:, : frame.width] for plane in frame.planes
    ]
    # The planes are green, blue and red, or else there is one of grey.
    return np.stack([planes[i] for i in ((2, 0, 1) if len(planes) >= 3 else (0, 0, 0))], -1, dtype=np.float32)


def _clean(image: Floats) -> Floats:
    """A sun that overflows a half float is infinite, and resampling leaves negative values beside it."""
    return np.maximum(np.nan_to_num(image, posinf=float(np.finfo(np.float16).max), neginf=0), 0)


def save_linear_image(image: ArrayLike, path: PathLike) -> None:
    """Write an image of linear light, such as `Renderer.linear` returns, as OpenEXR or as a NumPy array.

    Parameters
    ----------
    image : array_like, shape (height, width, 4)
        Linear RGB, premultiplied by the alpha that follows it, with the top row first.
    path : str or path-like
        The file to write, ending in ``.exr`` or ``.npy``. Both hold 32-bit floats.
    """
    suffix = output_suffix(path, LINEAR_SUFFIXES)
    pixels = validate.floats(None, None, 4, dtype=np.float32)(image)
    encoded = io.BytesIO()
    if suffix == ".npy":
        np.save(encoded, pixels)
    else:
        import av

        encoder = av.VideoCodecContext.create("exr", "w")
        assert isinstance(encoder, av.VideoCodecContext)
        encoder.height, encoder.width, _ = pixels.shape
        encoder.pix_fmt, encoder.options = "gbrapf32le", {"compression": "zip16"}
        frame = av.VideoFrame.from_ndarray(pixels, "gbrapf32le")
        encoded.writelines(bytes(packet) for packet in [*encoder.encode(frame), *encoder.encode(None)])
    with writing(path) as temporary:
        temporary.write_bytes(encoded.getbuffer())
