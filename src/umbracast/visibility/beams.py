"""Walks the beam between a source and a tile of points through the tree, and finds which are hidden."""

from typing import Any, NamedTuple

import numpy as np

from umbracast.scene.values import Floats, Integers
from umbracast.visibility.compiling import inlined
from umbracast.visibility.cutouts import Cutouts, is_solid
from umbracast.visibility.hierarchy import Tree, aligned
from umbracast.visibility.lanes import (
    WIDTH,
    bit_count,
    first_bit,
    greater,
    least,
    lesser,
    most,
    spread,
    where,
)
from umbracast.visibility.shadows import (
    PLANE_ROWS,
    Source,
    Tolerances,
    Vector,
    beam_from,
    children_in,
    in_shadow,
    rows_at,
    shadows_over,
)

GROUPS = 4
TILE = GROUPS * WIDTH
#: A stack holds at most fifteen entries for each level of the tree.
STACK = 2048
NO_LIMIT = 1 << 60
_FAR = np.float32(1e30)


class World(NamedTuple):
    """All that the kernels know of a scene."""

    tree: Tree
    cutouts: Cutouts
    #: The tree's origin in its first row, and zeros in its second.
    origin: Floats
    #: No vertex is further than this from the origin along any axis.
    reach: float
    #: A point this near a surface lies on it.
    tolerance: float


class Scratch(NamedTuple):
    """One thread's working memory."""

    #: Rows x, y and z for each group of sixteen points, and the same for their normals.
    points: Floats
    normals: Floats
    counts: Floats
    #: For each group, a bit for each point that may still be seen.
    live: Integers
    single: Integers
    planes: Floats
    stack: Integers


def scratch() -> Scratch:
    rows = (aligned((count, WIDTH)) for count in (3 * GROUPS, 3 * GROUPS, GROUPS))
    live, single = np.zeros((2, GROUPS), np.int64)
    return Scratch(
        next(rows),
        next(rows),
        next(rows),
        live,
        single,
        aligned((PLANE_ROWS, WIDTH)),
        np.zeros(STACK, np.int32),
    )


@inlined
def box_of(points: Floats, live: Integers, first: int, end: int) -> tuple[Vector, Vector]:
    x0 = y0 = z0 = spread(_FAR)
    x1 = y1 = z1 = spread(-_FAR)
    for group in range(first, end):
        bits, (x, y, z) = live[group], rows_at(points, 3 * group)
        x0, y0, z0 = (
            where(bits, lesser(x0, x), x0),
            where(bits, lesser(y0, y), y0),
            where(bits, lesser(z0, z), z0),
        )
        x1, y1, z1 = (
            where(bits, greater(x1, x), x1),
            where(bits, greater(y1, y), y1),
            where(bits, greater(z1, z), z1),
        )
    return (least(x0), least(y0), least(z0)), (most(x1), most(y1), most(z1))


@inlined
def _strike(
    tree: Tree, cutouts: Cutouts, leaf: int, casting: int, work: Scratch, live: Integers, first: int, end: int
) -> int:
    """Clears the bits of points in the shadows of these triangles, and returns how many are left."""
    left = 0
    for group in range(first, end):
        bits, rest, points = live[group], casting, rows_at(work.points, 3 * group)
        while rest and bits:
            lane = first_bit(rest)
            rest &= rest - 1
            hidden = in_shadow(work.planes, lane, points) & bits
            if len(cutouts.sheet_of) and tree.triangles[leaf, lane] < len(cutouts.sheet_of):
                doubtful = hidden
                while doubtful:
                    at = first_bit(doubtful)
                    doubtful &= doubtful - 1
                    x, y, z = (
                        work.points[3 * group, at],
                        work.points[3 * group + 1, at],
                        work.points[3 * group + 2, at],
                    )
                    if not is_solid(cutouts, tree.triangles[leaf, lane], work.planes, lane, x, y, z):
                        hidden ^= 1 << at
            bits ^= hidden
        live[group] = bits
        left += bit_count(bits)
    return left


@inlined
def walk(
    world: World,
    source: Source,
    tolerances: Tolerances,
    slack: Any,
    work: Scratch,
    live: Integers,
    first: int,
    end: int,
    left: int,
    budget: int,
    hint: int,
) -> tuple[int, int]:
    """Clears the bits of hidden points in these groups. Returns the budget left, and a new hint.

    The budget counts leaves, and is below 0 if it gave up. The hint is a leaf that hid the last tile,
    and so is worth trying first.
    """
    tree, cutouts, stack = world.tree, world.cutouts, work.stack
    stack[0], stack[1], depth = 0, hint, 2 if hint else 1
    boxed, hint = 4 * left, 0
    low = high = (_FAR, _FAR, _FAR)
    beam, end_of_beam = beam_from(low, high, source, slack), np.float32(1) if source[3] else _FAR
    while depth:
        if 3 * left <= 2 * boxed:  # the beam narrows as points drop out
            low, high = box_of(work.points, live, first, end)
            beam, boxed = beam_from(low, high, source, 4 * slack), left
        depth -= 1
        entry = stack[depth]
        if entry >= 0:
            touched, _ = children_in(tree, entry, beam, end_of_beam)
            while touched:
                stack[depth] = tree.children[entry, first_bit(touched)]
                depth, touched = depth + 1, touched & (touched - 1)
            continue
        casting = shadows_over(tree, ~entry, source, low, high, tolerances, slack, work.planes)
        if casting:
            left = _strike(tree, cutouts, ~entry, casting, work, live, first, end)
            if not left:
                return budget, entry
        budget -= 1
        if budget < 0:
            return budget, 0
    return budget, hint


@inlined
def first_bits(count: int) -> int:
    """A group's bits for the first `count` points, which may be more than it holds."""
    return (1 << min(count, WIDTH)) - 1
