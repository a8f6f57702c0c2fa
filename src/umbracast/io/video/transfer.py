"""Converts high dynamic range and wide gamut video to sRGB, through a 3D look-up table.

The formulas are those of ITU-R BT.2100. Reference white, which ITU-R BT.2408 puts at 203 cd/m², becomes
sRGB's white, and what is brighter is clipped.
"""

import functools

import numpy as np
from PIL import ImageFilter

from umbracast.core.arrays import Floats
from umbracast.core.color import to_linear, to_srgb

#: The codes of transfer functions in ITU-T H.273, which FFmpeg uses too.
_PQ = 16
_HLG = 18
#: The x and y of red, green and blue, by their code in H.273: BT.709, BT.2020 and Display P3.
_PRIMARIES = {
    1: ((0.64, 0.33), (0.3, 0.6), (0.15, 0.06)),
    9: ((0.708, 0.292), (0.17, 0.797), (0.131, 0.046)),
    12: ((0.68, 0.32), (0.265, 0.69), (0.15, 0.06)),
}
_BT709 = 1
_BT2020 = 9
_D65 = 0.3127, 0.329
#: Luminances in cd/m².
_REFERENCE_WHITE = 203
_HLG_PEAK = 1000
_PQ_PEAK = 10_000
_HLG_SYSTEM_GAMMA = 1.2
#: The points along each side of the table, which is the most that Pillow takes.
_TABLE_SIZE = 65


@functools.lru_cache(maxsize=4)
def table_to_srgb(transfer: int, primaries: int) -> ImageFilter.Color3DLUT | None:
    """Returns the filter that turns RGB with these H.273 tags into sRGB, or None if it is close to that."""
    is_hdr = transfer in (_PQ, _HLG)
    if primaries not in _PRIMARIES:
        primaries = _BT2020 if is_hdr else _BT709
    if primaries == _BT709 and not is_hdr:
        return None
    # In Pillow's table, red changes fastest.
    signal = np.indices((_TABLE_SIZE,) * 3)[::-1].reshape(3, -1).T / (_TABLE_SIZE - 1)
    xyz_from_rgb = _xyz_from_rgb(primaries)
    linear: Floats
    if transfer == _PQ:
        linear = np.divide(_pq_luminance(signal), _REFERENCE_WHITE)
    elif transfer == _HLG:
        linear = np.divide(_hlg_luminance(signal, xyz_from_rgb[1]), _REFERENCE_WHITE)
    else:
        linear = to_linear(signal)
    bt709 = linear @ np.linalg.solve(_xyz_from_rgb(_BT709), xyz_from_rgb).T
    # The table runs on past white, which Pillow clips after interpolating, so that no corner is rounded off.
    srgb = to_srgb(bt709) * np.clip(bt709, 1, 2) ** (1 / 2.4)
    return ImageFilter.Color3DLUT(_TABLE_SIZE, np.ascontiguousarray(srgb, np.float32))


def _xyz_from_rgb(primaries: int) -> Floats:
    x, y = np.transpose([*_PRIMARIES[primaries], _D65])
    xyz = np.array([x, y, 1 - x - y]) / y
    return np.asarray(xyz[:, :3] * np.linalg.solve(xyz[:, :3], xyz[:, 3]))


def _pq_luminance(signal: Floats) -> Floats:
    power = signal ** (32 / 2523)
    ratio = np.maximum(power - 107 / 128, 0) / (2413 / 128 - 2392 / 128 * power)
    return np.asarray(_PQ_PEAK * ratio ** (8192 / 1305))


def _hlg_luminance(signal: Floats, luminance_weights: Floats) -> Floats:
    a, b, c = 0.17883277, 0.28466892, 0.55991073
    scene_light = np.where(signal <= 0.5, signal**2 / 3, (np.exp((signal - c) / a) + b) / 12)
    gain = (scene_light @ luminance_weights) ** (_HLG_SYSTEM_GAMMA - 1)
    return np.asarray(_HLG_PEAK * gain[:, None] * scene_light)
