"""Orders things along a Z-order curve, so that neighbours in space are neighbours in memory."""

import numpy as np
from numpy.typing import NDArray

from umbracast.scene.values import Floats
from umbracast.visibility.compiling import inlined, kernel

Keys = NDArray[np.int64]
#: A key is, from the top: a sign bit, two bits of class, the place on the curve, and the index.
_FREE_BITS = 61


def sorted_keys(points: Floats, box: Floats, classes: NDArray[np.uint8] | None = None) -> tuple[Keys, int]:
    """Keys in order of class and then of place, and the mask that leaves each one's index."""
    index_bits = max(len(points) - 1, 1).bit_length()
    cells = 1 << min((_FREE_BITS - index_bits) // 3, 20)
    keys = np.empty(len(points), np.int64)
    scale = cells / (float((box[1] - box[0]).max()) or 1)
    _write_keys(points, np.array(box[0], float), scale, cells - 1, index_bits, keys)
    if classes is not None:
        keys |= classes.astype(np.int64) << _FREE_BITS
    keys.sort()  # values alone sort several times faster than an argsort
    return keys, (1 << index_bits) - 1


@kernel
def _write_keys(
    points: Floats, low: Floats, scale: float, last_cell: int, index_bits: int, keys: Keys
) -> None:
    for index in range(len(points)):
        place = 0
        for axis in range(3):
            cell = min(max((points[index, axis] - low[axis]) * scale, 0.0), float(last_cell))
            place |= _every_third_bit(int(cell)) << axis
        keys[index] = place << index_bits | index


@inlined
def _every_third_bit(bits: int) -> int:
    bits = (bits | bits << 32) & 0x1F00000000FFFF
    bits = (bits | bits << 16) & 0x1F0000FF0000FF
    bits = (bits | bits << 8) & 0x100F00F00F00F00F
    bits = (bits | bits << 4) & 0x10C30C30C30C30C3
    return (bits | bits << 2) & 0x1249249249249249


@inlined
def widest_break(keys: Keys, first: int, last: int) -> int:
    """The index after `first`, up to `last`, at which the curve enters the largest new cell."""
    differing = keys[first] ^ keys[last]
    while differing & (differing - 1):
        differing &= differing - 1
    while last - first > 1:
        middle = (first + last) // 2
        if keys[middle] & differing:
            last = middle
        else:
            first = middle
    return last
