"""Counts the viewpoints that see each point: an alias-free shadow map (Aila and Laine, 2004).

Points are taken in tiles of neighbours. For each viewpoint, the beam from a tile is walked through
the tree, and each triangle in it is tested against all the tile's points. Points that lie too far
apart to share a beam go one by one instead, through the same code.
"""

import numpy as np

from umbracast.scene.values import Floats, Integers
from umbracast.visibility.beams import NO_LIMIT, TILE, Scratch, World, box_of, first_bits, walk
from umbracast.visibility.compiling import inlined, kernel
from umbracast.visibility.curve import Keys, widest_break
from umbracast.visibility.fields import WEIGHT, in_field, source_of
from umbracast.visibility.lanes import WIDTH, bit_count, fused, load, spread, store, where
from umbracast.visibility.shadows import in_front, rows_at, slack_for

#: The count of a point that is too far from its neighbours, and has been left for a fan.
SCATTERED = -1
#: A beam that meets more leaves than this, and one for each point in it, is slower than single rays.
_SPARE_LEAVES = 8
#: Fans cost about a leaf for this many points. The first directions may be low, so a tile starts in credit.
_POINTS_A_LEAF, _FIRST_CREDIT = 3, 400


@inlined
def _gather(values: Floats, origin: Floats, order: Integers, start: int, size: int, rows: Floats) -> None:
    for at in range(size):
        for axis in range(3):
            rows[3 * (at // WIDTH) + axis, at % WIDTH] = values[order[start + at], axis] - origin[axis]


@kernel
def count_tiles(
    world: World,
    points: Floats,
    normals: Floats,
    keys: Keys,
    order: Integers,
    fields: Floats,
    fanned: bool,
    hints: Integers,
    work: Scratch,
    counts: Integers,
) -> None:
    """Writes how many of `fields` see each of the points in `order`, whose places on the curve are `keys`.

    `normals` may be empty. If the fields are `fanned`, a tile whose beams are too wide is left as SCATTERED.
    """
    start, tolerances = 0, (np.float32(world.tolerance), np.float32(0))
    while start < len(keys):
        size = min(TILE, len(keys) - start)
        if start + size < len(keys):
            size = widest_break(keys, start + TILE // 3, start + TILE) - start
        groups = (size + WIDTH - 1) // WIDTH
        _gather(points, world.origin[0], order, start, size, work.points)
        if len(normals):
            _gather(normals, world.origin[1], order, start, size, work.normals)
        for group in range(groups):
            work.live[group] = first_bits(size - group * WIDTH)
            store(work.counts, group, spread(0))
        low, high = box_of(work.points, work.live, 0, groups)
        slack, scattered, credit = slack_for(world.reach, low, high), 0, _FIRST_CREDIT

        for index in range(len(fields)):
            source, left = source_of(fields, index), 0
            for group in range(groups):
                at = rows_at(work.points, 3 * group)
                bits = first_bits(size - group * WIDTH) & in_field(fields, index, at)
                if len(normals):
                    toward = (
                        fused(at[0], -source[3], source[0]),
                        fused(at[1], -source[3], source[1]),
                        fused(at[2], -source[3], source[2]),
                    )
                    facing = rows_at(work.normals, 3 * group)
                    bits &= in_front(facing, toward)
                work.live[group] = bits
                left += bit_count(bits)
            credit += size // _POINTS_A_LEAF
            # Step -1 walks the whole tile. If that gives up, the later steps walk each point that is left.
            step = -1 if scattered % 8 < 2 else 0
            scattered += step == 0
            while left and step < size:
                live, first, end, count = work.live, 0, groups, left
                budget = credit if fanned else _SPARE_LEAVES + left
                if step >= 0:
                    live, first, count, budget = work.single, step // WIDTH, 1, NO_LIMIT
                    end, live[first] = first + 1, work.live[first] & (1 << step % WIDTH)
                    work.live[first] ^= live[first]
                if step < 0 or live[first]:
                    credit, hints[index] = walk(
                        world, source, tolerances, slack, work, live, first, end, count, budget, hints[index]
                    )
                    if step < 0:
                        scattered = 0 if credit >= 0 else scattered + 1
                        if credit >= 0 or fanned:
                            break
                    else:
                        work.live[first] |= live[first]
                step += 1
            if fanned and scattered:
                break
            for group in range(groups):
                store(
                    work.counts,
                    group,
                    load(work.counts, group) + where(work.live[group], fields[index, WEIGHT], 0),
                )

        for point in range(size):
            counts[start + point] = (
                SCATTERED if fanned and scattered else work.counts[point // WIDTH, point % WIDTH]
            )
        start += size
