"""Which of many directions are clear from a point: the tiles' walk, turned round.

Scattered points share no beam, but the sun's directions lie close together. So the point becomes
the source, and its tile is made of one target beyond the scene for each direction.
"""

import math

import numpy as np

from umbracast.scene.values import Floats, Integers
from umbracast.visibility.beams import NO_LIMIT, Scratch, World, first_bits, walk
from umbracast.visibility.compiling import kernel
from umbracast.visibility.hierarchy import aligned
from umbracast.visibility.lanes import WIDTH, bit_count, fused, store
from umbracast.visibility.shadows import STEP, in_front, rows_at

#: A fan that meets more leaves than this is slower than its sixteen single rays.
_WIDEST = 64


def fan_order(directions: Floats) -> Integers:
    """An order in which every sixteen are neighbours."""
    waiting, done = [np.arange(len(directions))], []
    while waiting:
        part = waiting.pop()
        if len(part) <= WIDTH:
            done.append(part)
            continue
        ways = directions[part]
        part = part[np.argsort(ways[:, np.ptp(ways, axis=0).argmax()], kind="stable")]
        half = math.ceil(len(part) / WIDTH / 2) * WIDTH
        waiting += part[half:], part[:half]
    return np.concatenate(done)


def fan_rows(directions: Floats) -> Floats:
    """Rows x, y and z for each sixteen. They end on the faces of a cube, where a box fits them best."""
    groups = math.ceil(len(directions) / WIDTH)
    ends = np.resize(directions / np.abs(directions).max(1, keepdims=True), (groups, WIDTH, 3))
    rows = aligned((3 * groups, WIDTH))
    rows[:] = ends.swapaxes(1, 2).reshape(-1, WIDTH)
    return rows


@kernel
def open_fans(
    world: World,
    points: Floats,
    normals: Floats,
    order: Integers,
    ways: Floats,
    count: int,
    work: Scratch,
    clear: Integers,
) -> None:
    """Writes a bit for each of the points in `order`, and each of `count` directions from `fan_rows`."""
    tolerances, live = (np.float32(0), np.float32(world.tolerance)), work.live
    for row in range(len(order)):
        index, hint = order[row], 0
        x = np.float32(points[index, 0] - world.origin[0, 0])
        y = np.float32(points[index, 1] - world.origin[0, 1])
        z = np.float32(points[index, 2] - world.origin[0, 2])
        beyond = np.float32(1.1 * (world.reach + max(abs(x), max(abs(y), abs(z)))))
        source, slack = (x, y, z, np.float32(1)), np.float32(4 * STEP * beyond)
        for group in range(clear.shape[1]):
            way, waiting = rows_at(ways, 3 * group), first_bits(count - group * WIDTH)
            if len(normals):
                waiting &= in_front((normals[index, 0], normals[index, 1], normals[index, 2]), way)
            store(work.points, 0, fused(way[0], beyond, x))
            store(work.points, 1, fused(way[1], beyond, y))
            store(work.points, 2, fused(way[2], beyond, z))
            found, taken, budget = 0, waiting, _WIDEST
            while waiting:  # all at once, and if that gives up, one by one
                live[0], waiting = taken, waiting ^ taken
                budget, hint = walk(
                    world, source, tolerances, slack, work, live, 0, 1, bit_count(taken), budget, hint
                )
                if budget < 0:
                    waiting = live[0]
                else:
                    found |= live[0]
                taken, budget = waiting & -waiting, NO_LIMIT
            clear[row, group] = found
