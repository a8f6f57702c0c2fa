"""What the BVH queries share: the scene's arrays, working memory, and depth-first traversal by a beam.

The traversal stack has one entry for each level of the tree. An entry is `node << 16 | mask`, where the mask
holds the node's children that the beam touches and that have not yet been visited. Children are visited
in the order of their lanes, not by distance, because an any-hit query can stop at any occluder.

Kernels cast many indices to `np.uint64`. That spares the test which Numba makes for negative indices.
"""

from typing import Any, NamedTuple

import numpy as np

from umbracast.core.arrays import Floats, Integers
from umbracast.core.threads import per_thread
from umbracast.raycast.alpha_test import AlphaTables, is_opaque_at
from umbracast.raycast.beam import Beam, intersect_children
from umbracast.raycast.bvh import Bvh
from umbracast.raycast.intersect import PLANE_ROWS, points_in_shadow
from umbracast.raycast.jit import inlined
from umbracast.raycast.simd import (
    ALL_LANES,
    LANE_INDEX_MASK,
    LOG2_WIDTH,
    WIDTH,
    Mask,
    aligned_rows,
    count_trailing_zeros,
)
from umbracast.raycast.vec3 import load_vec3

#: The points in a full tile: 16 groups of 16.
TILE_SIZE = WIDTH * WIDTH
#: The first rows of the fields in `Scratch.group_boxes`.
BOX_CENTER = 0
BOX_HALF_SIZE = 3
#: The first rows of the fields in `Scratch.rays`.
RAY_ORIGIN = 0
RAY_DIRECTION = 3
RAY_T_MAX = 6
#: More levels than a BVH can have.
_MAX_DEPTH = 128


class KernelScene(NamedTuple):
    """A scene as plain arrays and numbers, which can be passed to a kernel or sent to a Dask worker."""

    bvh: Bvh
    alpha_tables: AlphaTables
    #: The position in the scene of the BVH's origin. Kernels subtract it from their float64 input.
    origin: tuple[float, float, float]
    #: No vertex is further than this from the origin along any axis.
    half_extent: float
    #: A point within this distance of a triangle's plane lies on it, and is not hidden by it.
    tolerance: float


class Scratch(NamedTuple):
    """One thread's working memory, since kernels cannot allocate their own."""

    #: For every query: the traversal stack.
    stack: Integers
    #: For every query: the current leaf's shadow volumes, laid out as `intersect` describes.
    planes: Floats
    #: For tiles and packets: the points that are tested against the shadow volumes. Group g has its x, y
    #: and z in the three rows from 3 * g. A packet uses only group 0.
    points: Floats

    #: For tiles: the points' normals, laid out like the points.
    normals: Floats
    #: For tiles: the groups' bounding boxes, with a lane for each group.
    group_boxes: Floats
    #: For tiles: each group's mask of the points that may still be visible from the current viewpoint.
    visible_masks: Integers
    #: For tiles: each point's count so far, with a row for each group.
    counts: Floats

    #: For closest hits: a packet's rays, with a lane for each.
    rays: Floats
    #: For closest hits: the leaf slot of the nearest triangle that each ray has hit so far, or -1.
    hit_slots: Integers
    #: For closest hits: at each level of the stack, the distance at which a single ray enters each child.
    entry_distances: Floats


@per_thread
def thread_scratch() -> Scratch:
    """Returns the calling thread's working memory, which is allocated on first use."""
    return Scratch(
        stack=np.zeros(_MAX_DEPTH, np.int64),
        planes=aligned_rows(PLANE_ROWS),
        points=aligned_rows(3 * WIDTH),
        normals=aligned_rows(3 * WIDTH),
        group_boxes=aligned_rows(BOX_HALF_SIZE + 3),
        visible_masks=np.zeros(WIDTH, np.int64),
        counts=aligned_rows(WIDTH),
        rays=aligned_rows(RAY_T_MAX + 1),
        hit_slots=np.zeros(WIDTH, np.int64),
        entry_distances=aligned_rows(_MAX_DEPTH),
    )


@inlined
def first_lanes(count: int) -> Mask:
    """The mask of the first `count` lanes, or of all 16 if `count` is more than that."""
    return (1 << min(count, WIDTH)) - 1


@inlined
def push_children(bvh: Bvh, node: int, beam: Beam, t_max: Any, stack: Integers, depth: int) -> Any:
    """Pushes the node's children that the beam touches, and returns the stack's new depth."""
    touched, _ = intersect_children(bvh, node, beam, t_max)
    # To avoid a branch, the entry is always written. It is kept only if it has any children.
    stack[np.uint64(depth)] = (node << WIDTH) | touched
    return depth + (touched != 0)


@inlined
def pop_child(stack: Integers, depth: int) -> tuple[int, int]:
    """Takes the next child off the stack, and returns its slot and the stack's new depth."""
    entry = stack[np.uint64(depth - 1)]
    remaining = entry & (entry - 1)  # The mask is never empty, so this clears a bit of it, not of the node.
    stack[np.uint64(depth - 1)] = remaining
    slot = ((entry >> WIDTH) << LOG2_WIDTH) | count_trailing_zeros(entry)
    return slot, depth - ((remaining & ALL_LANES) == 0)


@inlined
def child_at(bvh: Bvh, slot: int) -> Any:
    """The child in a node's slot: a node's index, or `~leaf`, which is negative."""
    return np.int64(bvh.children[np.uint64(slot >> LOG2_WIDTH), np.uint64(slot & LANE_INDEX_MASK)])


@inlined
def next_leaf(bvh: Bvh, beam: Beam, t_max: Any, stack: Integers, depth: int) -> tuple[int, int]:
    """Resumes a traversal. Returns the next leaf that the beam touches, or -1, and the stack's new depth."""
    while depth:
        slot, depth = pop_child(stack, depth)
        child = child_at(bvh, slot)
        if child < 0:
            return ~child, depth
        depth = push_children(bvh, child, beam, t_max, stack, depth)
    return -1, 0


@inlined
def occluded_points(
    scene: KernelScene, leaf: int, lane: int, scratch: Scratch, group: int, active: Mask
) -> Mask:
    """The mask of a group's `active` points that the triangle in a leaf's lane hides, after the alpha test.

    The leaf's shadow volumes must already be in `scratch.planes`.
    """
    points, row = scratch.points, 3 * group
    occluded = points_in_shadow(scratch.planes, lane, load_vec3(points, row)) & active
    if len(scene.alpha_tables.texture_indices):
        untested = occluded
        while untested:
            i = count_trailing_zeros(untested)
            untested &= untested - 1
            point = points[row, i], points[row + 1, i], points[row + 2, i]
            triangle = scene.bvh.triangles[leaf, lane]
            if not is_opaque_at(scene.alpha_tables, triangle, scratch.planes, lane, *point):
                occluded ^= 1 << i
    return occluded
