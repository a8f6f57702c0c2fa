"""Looks up the edges of triangles by their vertices' numbers."""

import numpy as np
from numpy.typing import NDArray

from umbracast.core.arrays import Integers


def are_among(edges: Integers, others: Integers) -> NDArray[np.bool_]:
    """Whether each of the `edges` (2, N) is one of the `others` (2, M), in either direction."""
    keys, known = (ends.min(0).astype(np.int64) << 32 | ends.max(0) for ends in (edges, others))
    known = np.r_[np.sort(known), -1]  # Sorting is several times faster than the hashing in `np.isin`.
    return np.asarray(known[np.searchsorted(known[:-1], keys)] == keys)
