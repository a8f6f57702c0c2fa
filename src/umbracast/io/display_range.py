"""Chooses the values that show as black and as white, in a picture of more than 8 bits a sample.

Such a file holds either an ordinary picture, which fills the range of its type, or measurements, such
as temperatures or a 12-bit sensor's counts, which would show as black or as one flat grey in that range.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from umbracast.core.arrays import Floats

#: An ordinary picture's highlights reach this share of its type's range. A 14-bit sensor's counts do not.
_MIN_HIGHLIGHT = 1 / 4
#: An ordinary grey picture spans this share of its type's range, which in hundredths of a kelvin is 82 K.
_MIN_CONTRAST = 1 / 8
#: Resampling takes the values of a picture of floats this far past 0 and 1.
_OVERSHOOT = 0.1
#: This percentage of the values is ignored at each end, so that dead pixels do not set the range.
_OUTLIER_PERCENT = 0.1
#: In measured colour, this percentile of the values becomes white, so that glints do not dim the rest.
_WHITE_PERCENTILE = 99
#: Values that stand for nodata even where the file does not say so, as do floats past `_MAX_MAGNITUDE`.
_NODATA_MARKERS = (-999, -9999, -10000, -32767, -32768, -99999)
_MAX_MAGNITUDE = 1e30
#: The range is found from about this many pixels.
_MAX_SAMPLES = 250_000


def has_value(values: NDArray[Any]) -> NDArray[np.bool_]:
    """Whether each pixel of (height, width, bands) is free of NaN, infinity and markers for nodata."""
    is_valid = np.ones(values.shape[:2], bool)
    if values.dtype.kind != "u":
        for band in np.moveaxis(values, 2, 0):
            is_valid &= np.abs(band) < np.float64(_MAX_MAGNITUDE)
            is_low = band <= max(_NODATA_MARKERS)
            is_valid[is_low] &= ~np.isin(band[is_low], _NODATA_MARKERS)
    return is_valid


def full_scale(values: NDArray[Any]) -> float:
    """The value that is white in an ordinary picture of this type."""
    return 1.0 if values.dtype.kind == "f" else float(np.iinfo(values.dtype).max)


def display_range(values: NDArray[Any], is_valid: NDArray[np.bool_]) -> tuple[float, float]:
    """Returns the values for black and for white, judged from the valid pixels of (height, width, bands).

    An ordinary picture keeps its type's range, which for floats is 0 to 1. Measurements in one band are
    stretched from their lowest value to their highest. In colour, black stays at 0, which keeps the hues.
    """
    largest = full_scale(values)
    samples = _sample(values, is_valid)
    if not samples.any():
        return 0.0, largest
    if values.shape[2] == 1:
        return _grey_range(samples, largest)
    highlight = np.percentile(samples, 100 - _OUTLIER_PERCENT)
    for white in largest, 255.0:  # Bytes are often saved in a wider type as they are.
        if _MIN_HIGHLIGHT <= highlight / white <= 1 + _OVERSHOOT:
            return 0.0, white
    white = float(np.percentile(samples, _WHITE_PERCENTILE))
    return 0.0, white if white > 0 else float(np.abs(samples).max())


def _sample(values: NDArray[Any], is_valid: NDArray[np.bool_]) -> Floats:
    """Returns the values of valid pixels on an even grid, or of them all if the grid misses most."""
    step = max(int((np.count_nonzero(is_valid) / _MAX_SAMPLES) ** 0.5), 1)
    samples = values[::step, ::step][is_valid[::step, ::step]]
    return np.asarray(samples if len(samples) else values[is_valid], float).ravel()


def _grey_range(samples: Floats, largest: float) -> tuple[float, float]:
    low, high = _spread(samples)
    # A mosaic's margin is filled with 0 or with the type's largest value, far from what was measured.
    for fill in 0, largest:
        if fill in (low, high) and low < high:
            inner_low, inner_high = _spread(samples[samples != fill])
            gap = max(inner_low - fill, fill - inner_high)
            is_one_sided = inner_low > 0 and inner_high != largest
            if is_one_sided and 0 < inner_high - inner_low < gap:
                low, high = inner_low, inner_high
    fits_type = low >= -_OVERSHOOT * largest and high <= (1 + _OVERSHOOT) * largest
    if low == high:
        return (0.0, largest) if fits_type else (low - abs(low), low + abs(low))
    if fits_type and high >= _MIN_HIGHLIGHT * largest and high - low >= _MIN_CONTRAST * largest:
        return 0.0, largest
    return low, high


def _spread(samples: Floats) -> tuple[float, float]:
    """The lowest and highest values but for outliers, unless those are all that differ from the rest."""
    low, high = np.percentile(samples, [_OUTLIER_PERCENT, 100 - _OUTLIER_PERCENT], method="nearest")
    return (float(low), float(high)) if low < high else (float(samples.min()), float(samples.max()))
