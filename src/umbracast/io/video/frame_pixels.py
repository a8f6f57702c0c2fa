"""Converts PyAV's frames to upright sRGB pictures with square pixels."""

import functools
from fractions import Fraction
from typing import Any

import numpy as np
from av.video.reformatter import Colorspace, Interpolation, VideoReformatter
from PIL import Image

from umbracast.core.arrays import Pixels
from umbracast.io.images import to_display
from umbracast.io.video.transfer import table_to_srgb

#: The codes in ITU-T H.273 that name no matrix for YUV: the identity, "unspecified" and "reserved".
_UNTAGGED = (0, 2, 3)
#: The code in H.273 of BT.2020's primaries, and the codes of PQ and HLG, which imply BT.2020's matrix.
_BT2020_PRIMARIES = 9
_HDR_TRANSFERS = (16, 18)
#: Video is standard definition if its longer side is under the first, and its shorter at most the second.
_HD_WIDTH = 1280
_SD_HEIGHT = 576
#: A pixel's stated shape is believed if neither of its sides is more than this many times the other.
_MAX_PIXEL_ASPECT = 4
#: FFmpeg's quick conversion is up to two levels out, which the steep curves of HDR would magnify.
_ACCURATE = Interpolation.BILINEAR | Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT


class FrameConverter:
    """Converts the frames of one video, reusing FFmpeg's scaler."""

    def __init__(self) -> None:
        self._reformatter = VideoReformatter()

    def to_rgba(self, frame: Any, pixel_aspect: Fraction | None) -> Pixels:
        """Returns uint8 (height, width, 4). `pixel_aspect` is a stored pixel's width over its height."""
        width, height = _square_pixel_size(frame, pixel_aspect)
        reformat: Any = functools.partial(self._reformatter.reformat, frame, width, height)
        if frame.format.name in ("gray16le", "gray16be"):  # A thermal camera's, as a rule.
            rgba = to_display(reformat("gray16le").to_ndarray()[..., None])
        elif table := table_to_srgb(frame.color_trc, frame.color_primaries):
            signal = reformat("rgba", _assumed_matrix(frame), interpolation=_ACCURATE).to_ndarray()
            rgba = np.asarray(Image.fromarray(signal).filter(table))
        else:
            rgba = reformat("rgba", _assumed_matrix(frame)).to_ndarray()
        if matrix := frame.side_data.get("DISPLAYMATRIX"):
            rgba = _apply_display_matrix(rgba, bytes(matrix))
        return np.ascontiguousarray(rgba)


def _square_pixel_size(frame: Any, pixel_aspect: Fraction | None) -> tuple[int, int]:
    """The frame's size with one side stretched, so that no detail is lost."""
    if not pixel_aspect or not 1 / _MAX_PIXEL_ASPECT <= pixel_aspect <= _MAX_PIXEL_ASPECT:
        return frame.width, frame.height
    return round(frame.width * max(pixel_aspect, 1)), round(frame.height / min(pixel_aspect, 1))


def _assumed_matrix(frame: Any) -> Colorspace | None:
    """The matrix that players assume for YUV that names none, or None to follow the frame's own tag."""
    if frame.colorspace not in _UNTAGGED or frame.format.is_rgb or frame.format.has_palette:
        return None
    if frame.color_primaries == _BT2020_PRIMARIES or frame.color_trc in _HDR_TRANSFERS:
        return Colorspace.BT2020
    shorter, longer = sorted((frame.width, frame.height))
    return Colorspace.ITU709 if longer >= _HD_WIDTH or shorter > _SD_HEIGHT else Colorspace.ITU601


def _apply_display_matrix(rgba: Any, matrix: bytes) -> Any:
    """Applies the quarter turns and mirroring in FFmpeg's 3×3 display matrix, with which phones tag video."""
    a, b, _, c, d = np.frombuffer(matrix, np.int32, 5).tolist()
    pixels = rgba.view(np.uint32)  # Whole pixels are copied faster than their single bytes.
    if abs(b) > abs(a):
        pixels = pixels.swapaxes(0, 1)
        x_scale, y_scale = c, b
    else:
        x_scale, y_scale = a, d
    if x_scale < 0:
        pixels = pixels[:, ::-1]
    if y_scale < 0:
        pixels = pixels[::-1]
    return np.ascontiguousarray(pixels).view(np.uint8)


def has_alpha(frame: Any) -> bool:
    """Whether the pixel format of one of PyAV's frames can hold transparency."""
    return bool(frame.format.has_palette or any(component.is_alpha for component in frame.format.components))
