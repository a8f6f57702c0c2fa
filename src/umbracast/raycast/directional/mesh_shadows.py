"""Clears from the tiles' masks the points that triangles hide.

Each tile is traced as one beam for each direction, as `queries.point_tiles` describes. A tile whose points
are too far apart for that overspends its budget, and its points then cast their own packets of directions.
"""

import numpy as np

from umbracast.core.arrays import Floats, Integers
from umbracast.raycast.directional.packets import trace_packet_from
from umbracast.raycast.jit import inlined, kernel
from umbracast.raycast.queries.point_tiles import (
    INITIAL_BUDGET,
    SINGLE_RAY_COST,
    bound_groups,
    gather_tile,
    trace_tile,
)
from umbracast.raycast.simd import LANE_INDEX_MASK, LOG2_WIDTH, WIDTH
from umbracast.raycast.traversal import TILE_SIZE, KernelScene, Scratch
from umbracast.raycast.vec3 import load_relative

#: Fewer directions than this lie too far apart to make coherent packets, and are cast as single rays.
MIN_PACKET_DIRECTIONS = 96
#: What a ray costs in a packet, measured in a tile's visits to a leaf.
_PACKET_RAY_COST = 0.2
#: A tile gets a fresh budget after this many directions, since high suns are cheaper than low ones.
_DIRECTIONS_PER_BUDGET = 256


@kernel
def cast_mesh_shadows(
    scene: KernelScene,
    points: Floats,
    order: Integers,
    sizes: Integers,
    directions: Floats,
    packets: Floats,
    occluder_cache: Integers,
    scratch: Scratch,
    masks: Integers,
) -> None:
    """Updates `masks` (T, M, 16). Tile t has `sizes[t]` points, which `order` lists from index 256 * t on.

    `directions` (M, 3) are float32, and `packets` are the same from `make_packets`. `occluder_cache` has an
    entry for each direction, which starts as -1.
    """
    use_packets = len(directions) >= MIN_PACKET_DIRECTIONS
    ray_cost = _PACKET_RAY_COST if use_packets else SINGLE_RAY_COST
    for tile in range(len(masks)):
        size = sizes[tile]
        for first in range(0, len(directions), _DIRECTIONS_PER_BUDGET):
            end = min(first + _DIRECTIONS_PER_BUDGET, len(directions))
            gather_tile(points, scene.origin, order, tile * TILE_SIZE, size, scratch.points)
            error = bound_groups(scratch, size, scene.half_extent)
            budget, index = INITIAL_BUDGET * size, first
            while index < end and budget >= 0:
                budget += int(ray_cost * size)
                lit = masks[tile, index]
                active = 0
                for group in range(WIDTH):
                    scratch.visible_masks[group] = lit[group]
                    active |= (lit[group] != 0) << group
                if active:
                    source = directions[index, 0], directions[index, 1], directions[index, 2], np.float32(0)
                    _, budget, occluder_cache[index] = trace_tile(
                        scene, source, error, scratch, active, budget, occluder_cache[index]
                    )
                    for group in range(WIDTH):
                        lit[group] = scratch.visible_masks[group]
                index += budget >= 0
            for point in range(size if index < end else 0):
                origin = load_relative(points, order[tile * TILE_SIZE + point], scene.origin)
                _trace_point(scene, origin, point, packets, index, end, use_packets, scratch, masks[tile])


@inlined
def _trace_point(
    scene: KernelScene,
    origin: tuple[float, float, float],
    point: int,
    packets: Floats,
    first: int,
    end: int,
    use_packets: bool,
    scratch: Scratch,
    masks: Integers,
) -> None:
    """Updates one point's bits in a tile's `masks` (M, 16), for the directions from `first` to `end`."""
    group, lane = np.uint64(point >> LOG2_WIDTH), point & LANE_INDEX_MASK
    cached_leaf = -1
    for packet in range(first // WIDTH, (end + WIDTH - 1) // WIDTH):
        directions = range(np.uint64(max(first, packet * WIDTH)), np.uint64(min(end, (packet + 1) * WIDTH)))
        lit = 0
        for index in directions:
            lit |= ((masks[index, group] >> lane) & 1) << (np.int64(index) & LANE_INDEX_MASK)
        if not lit:
            continue
        lit, cached_leaf = trace_packet_from(
            scene, origin, packets, packet, lit, use_packets, scratch, cached_leaf
        )
        for index in directions:
            masks[index, group] &= ~((~lit >> (np.int64(index) & LANE_INDEX_MASK) & 1) << lane)
