"""How a mesh's triangles are joined: welded vertices, connected components and boundary edges."""

import numpy as np
from numpy.typing import NDArray

from umbracast.core.arrays import Floats, Integers

#: Odd multipliers for a 64-bit multiply-xorshift hash.
_HASH_MULTIPLIERS = np.array([0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F], np.uint64)
#: Positions are rounded to this before they are hashed, to undo the rounding errors of a transform.
_POSITION_STEP = 2.0**-26
#: This many vertices are hashed at a time, so that the temporary arrays stay in the cache.
_VERTICES_AT_ONCE = 1 << 13


def weld_vertices(vertices: Floats) -> Integers:
    """Numbers the distinct positions from 0, and returns each vertex's number.

    Files repeat a vertex wherever its normal or texture coordinate changes, so faces that meet often
    share no index. Positions are compared as float32, and so should lie about their own centre.
    """
    bits = (vertices.astype(np.float32) + np.float32(0)).view(np.uint32)  # adding zero turns -0 into 0
    return np.unique(_hash_rows(bits), return_inverse=True)[1]


def position_hashes(vertices: Floats) -> NDArray[np.uint64]:
    """A hash of each position, which is the same in every mesh and however far from the origin it lies."""
    hashes = np.empty(len(vertices), np.uint64)
    for first in range(0, len(vertices), _VERTICES_AT_ONCE):
        part = slice(first, first + _VERTICES_AT_ONCE)
        keys = _hash_rows((np.rint(vertices[part] / _POSITION_STEP) + 0.0).view(np.uint64))
        hashes[part] = keys ^ keys >> np.uint64(32)
    return hashes


def edge_hashes(corners: NDArray[np.uint64]) -> NDArray[np.int64]:
    """A hash of the edge from each corner to the next, given those of the corners (N, 3).

    The hashes of an edge and of its reverse add up to zero.
    """
    mixed = _hash(corners)
    following = [1, 2, 0]
    return np.asarray((corners * mixed[:, following] - corners[:, following] * mixed).view(np.int64))


def _hash_rows(bits: NDArray[np.unsignedinteger]) -> NDArray[np.uint64]:
    keys = np.zeros(len(bits), np.uint64)
    for column in bits.T:
        keys = _hash(keys + column)
    return keys


def _hash(keys: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """Mixes the bits of each key, so that similar keys give unrelated results."""
    for multiplier in _HASH_MULTIPLIERS:
        keys = (keys ^ keys >> np.uint64(31)) * multiplier
    return keys


def connected_components(faces: Integers) -> Integers:
    """Numbers from 0 the sets of faces (N, 3) that are joined by vertices, and returns each face's number."""
    if not len(faces):
        return np.zeros(0, int)
    # A vectorised union-find: hook each edge's higher root to its lower one, then compress the paths.
    roots = np.arange(faces.max() + 1)
    starts, ends = np.tile(faces[:, 0].astype(np.intp), 2), faces[:, 1:].T.astype(np.intp).ravel()
    while len(starts):
        np.minimum.at(roots, np.maximum(starts, ends), np.minimum(starts, ends))
        while ((grandparents := roots[roots]) != roots).any():
            roots = grandparents
        starts, ends = roots[starts], roots[ends]
        apart = starts != ends
        starts, ends = starts[apart], ends[apart]
    face_roots = roots[faces[:, 0]]
    is_root = np.zeros(len(roots), bool)
    is_root[face_roots] = True
    return np.asarray((np.cumsum(is_root) - 1)[face_roots])


def is_closed(faces: Integers, components: Integers) -> NDArray[np.bool_]:
    """For each component of welded faces, whether every edge is run along as often one way as the other."""
    edges = edge_hashes(_hash(faces.astype(np.uint64) + np.uint64(1)))
    # The hashes of an edge and of its reverse cancel, so their sum over a closed component is zero.
    sums = np.zeros(components.max() + 1, np.int64)
    np.add.at(sums, components, edges[:, 0] + edges[:, 1] + edges[:, 2])
    return np.asarray(sums == 0)


def grouped_bounds(points: Floats, groups: Integers, count: int) -> Floats:
    """The bounding box (count, 2, 3) of each group of points (N, 3)."""
    bounds = np.stack([np.full((3, count), np.inf), np.full((3, count), -np.inf)])
    for axis, column in enumerate(np.ascontiguousarray(points.T)):
        np.minimum.at(bounds[0, axis], groups, column)
        np.maximum.at(bounds[1, axis], groups, column)
    return bounds.transpose(2, 0, 1)


def boundary_edges(faces: Integers) -> tuple[Integers, Integers]:
    """The edges that no face runs along in the opposite direction, as a face and a corner for each.

    The edge runs from that corner to the next. The faces must be welded and consistently wound.
    """
    # Around an inner vertex, the edges that leave cancel those that arrive. That leaves few to look up.
    weights = _hash(np.arange(faces.max(initial=0) + 1, dtype=np.uint64)) >> np.uint64(40)
    corners = np.ascontiguousarray(faces.T)
    at_corners = weights.astype(float)[corners]
    balance = sum(
        np.bincount(corners[n], at_corners[n - 2] - at_corners[n - 1], len(weights)) for n in range(3)
    )
    on_boundary = np.asarray(balance != 0)[corners]
    corner, face = np.nonzero(on_boundary & np.roll(on_boundary, -1, 0))
    starts, ends = corners[corner, face].astype(np.int64), corners[corner - 2, face].astype(np.int64)
    is_open = ~np.isin(starts << 32 | ends, ends << 32 | starts)
    return face[is_open], corner[is_open]
