"""Videos are written from the standards' own formulas, and must show the colour that went in."""

from fractions import Fraction

import av
import numpy as np
import pytest

from umbracast.io.video.feed import grab_frame

GREEN = np.array([30, 200, 60])
#: The weights of red and blue in luma.
BT601, BT709, BT2020 = (0.299, 0.114), (0.2126, 0.0722), (0.2627, 0.0593)
#: From ITU-R BT.2087.
BT2020_FROM_BT709 = np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]])


def shown(folder, rgb, weights, size=(64, 48), bits=8, full_range=False, rotation=0, **tags):
    red, blue = weights
    luma = np.dot(rgb, [red, 1 - red - blue, blue])
    chroma = np.array([(rgb[2] - luma) / (2 - 2 * blue), (rgb[0] - luma) / (2 - 2 * red)])
    levels = [255 * luma, *(128 + 255 * chroma)] if full_range else [16 + 219 * luma, *(128 + 224 * chroma)]
    pixel_format = "yuv420p" if bits == 8 else "yuv420p10le"
    frame = av.VideoFrame(*size, pixel_format)
    for plane, level in zip(frame.planes, levels, strict=True):
        np.frombuffer(plane, "u1" if bits == 8 else "<u2")[:] = round(level * 2 ** (bits - 8))
    with av.open(str(folder / "a.mp4"), "w") as file:
        stream = file.add_stream("libx264", 10, options={"qp": "0", "preset": "ultrafast"})
        stream.width, stream.height, stream.pix_fmt = *size, pixel_format
        for name, value in (tags | ({"color_range": 2} if full_range else {})).items():
            setattr(stream.codec_context, name, value)
            if hasattr(frame, name):
                setattr(frame, name, value)
        if rotation:
            stream.set_display_rotation(rotation)
        file.mux([*stream.encode(frame), *stream.encode()])
    return grab_frame(folder / "a.mp4").astype(int)


@pytest.mark.parametrize("bits, full_range", [(8, False), (8, True), (10, True)])
@pytest.mark.parametrize(
    "size, weights, tags",
    [
        ((1280, 720), BT709, {}),
        ((720, 1280), BT709, {}),
        ((720, 576), BT601, {}),
        ((480, 640), BT601, {}),
        ((1280, 720), BT601, {"colorspace": 6}),
        ((64, 48), BT709, {"colorspace": 1}),
    ],
)
def test_the_matrix_is_the_tagged_one_or_else_that_of_the_size(
    tmp_path, size, weights, tags, bits, full_range
):
    picture = shown(tmp_path, GREEN / 255, weights, size, bits, full_range, **tags)
    assert picture[9, 9] == pytest.approx([*GREEN, 255], abs=3)


def hdr(folder, transfer, signal):
    tags = {"colorspace": 9, "color_primaries": 9, "color_trc": transfer}
    return shown(folder, np.broadcast_to(signal, 3), BT2020, bits=10, **tags)[9, 9, :3]


@pytest.mark.parametrize("transfer, grey_card, white", [(16, 0.38, 0.58), (18, 0.38, 0.75)])
def test_hdr_reference_levels(tmp_path, transfer, grey_card, white):
    """ITU-R BT.2408 shows a grey card at 26 cd/m² and white at 203, which is 100 and 255 in sRGB."""
    for signal, level in (0, 0), (grey_card, 100), (white, 255), (1, 255):
        assert hdr(tmp_path, transfer, signal) == pytest.approx([level] * 3, abs=3)


def test_a_colour_in_pq_returns_to_srgb(tmp_path):
    color = np.array([200, 120, 70])
    linear = BT2020_FROM_BT709 @ ((color / 255 + 0.055) / 1.055) ** 2.4
    power = (linear * 203 / 10_000) ** 0.1593017578125
    signal = ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375
    assert hdr(tmp_path, 16, signal) == pytest.approx(color, abs=4)


@pytest.mark.parametrize(
    "size, aspect, rotation, shape",
    [((144, 108), "4/3", 0, (108, 192)), ((72, 48), "8/9", 0, (54, 72)), ((144, 108), "4/3", 90, (192, 108))],
)
def test_oblong_pixels_are_made_square(tmp_path, size, aspect, rotation, shape):
    picture = shown(
        tmp_path, GREEN / 255, BT601, size, rotation=rotation, sample_aspect_ratio=Fraction(aspect)
    )
    assert picture.shape[:2] == shape
