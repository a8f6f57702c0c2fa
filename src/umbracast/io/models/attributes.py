"""Repairs and completes the vertex attributes that model files hold: normals, colours and uv."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from umbracast.core.arrays import Floats, Integers
from umbracast.core.validate import MAX_COORDINATE

#: Each pair is a value for white, and the brightest channel that a file with that scale is taken to hold.
_COLOR_SCALES = ((1, 1.5), (255, 256), (65535, 65536))
#: Radians. The faces around a vertex cancel if their weighted normals add up to less than this.
_MIN_NORMAL_SUM = 1e-3


def zero_bad_rows(rows: NDArray[Any]) -> NDArray[Any]:
    """Normals or uv, with zeros in each row that has a NaN or a huge number. A zero normal is shaded flat."""
    if not rows.size or -MAX_COORDINATE < float(rows.min()) <= float(rows.max()) < MAX_COORDINATE:
        return rows
    return np.where((np.abs(rows) < MAX_COORDINATE).all(1, keepdims=True), rows, 0)


def unit_colors(colors: NDArray[Any]) -> Floats:
    """Brings colours whose scale is 1, 255 or 65535 into the range 0 to 1. A NaN becomes white.

    The scale is the first that fits all but a few of the channels, so that one wild value darkens no other.
    """
    allowed = colors.size // 100
    white = next((white for white, top in _COLOR_SCALES if np.count_nonzero(colors > top) <= allowed), 255)
    return np.asarray(np.nan_to_num(np.clip(colors / white, 0, 1), nan=1))


def smooth_normals(vertices: Floats, faces: Integers, shared: Integers) -> Floats:
    """Averages the normals of faces (N, 3), each weighted by its angle at the corner.

    `shared` (N, 3) numbers the corners that have one normal, and the result has a row for each number.
    See Thürmer and Wüthrich, "Computing Vertex Normals from Polygonal Facets", 1998.
    """
    corners = np.ascontiguousarray(vertices.T).take(faces.T, 1)  # by axis, then corner, then face
    edges = np.roll(corners, -1, 1) - corners
    normals = np.cross(edges[:, 0], edges[:, 1], axis=0)
    lengths = np.linalg.norm(normals, axis=0)
    angles = np.arctan2(lengths, -np.einsum("icf,icf->cf", edges, np.roll(edges, 1, 1)))
    weights = angles / np.where(lengths > 0, lengths, np.inf)
    numbers = shared.T.ravel()
    sums = np.stack([np.bincount(numbers, (weights * axis).ravel()) for axis in normals], 1)
    sizes = np.linalg.norm(sums, axis=1, keepdims=True)
    return np.asarray(sums / np.where(sizes > _MIN_NORMAL_SUM, sizes, np.inf))
