"""Counts the viewpoints that see each point: an alias-free shadow map (Aila and Laine, 2004).

Points are taken in tiles of neighbours. For each viewpoint, the beam from a tile is walked through
the tree, and each triangle in it is tested against all the tile's points. Points that lie too far
apart to share a beam go one by one instead, through the same code.
"""

from typing import Any, NamedTuple

import numpy as np

from umbracast.scene.values import Floats, Integers
from umbracast.visibility.compiling import inlined, kernel
from umbracast.visibility.curve import Keys, widest_break
from umbracast.visibility.cutouts import Cutouts, is_solid
from umbracast.visibility.fields import in_field, source_of
from umbracast.visibility.hierarchy import Tree, aligned
from umbracast.visibility.lanes import (
    WIDTH,
    bit_count,
    first_bit,
    fused,
    greater,
    least,
    lesser,
    load,
    most,
    spread,
    store,
    where,
)
from umbracast.visibility.shadows import (
    PLANE_ROWS,
    Source,
    Vector,
    beam_from,
    children_in,
    dot,
    in_shadow,
    rows_at,
    shadows_over,
    slack_for,
)

GROUPS = 4
TILE = GROUPS * WIDTH
#: A stack holds at most fifteen entries for each level of the tree.
STACK = 2048
#: A beam that meets more leaves than this for each point in it is slower than single rays.
_LEAVES_A_POINT = 1
_FAR = np.float32(1e30)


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
def _box_of(points: Floats, live: Integers, first: int, end: int) -> tuple[Vector, Vector]:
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
def _walk(
    tree: Tree,
    cutouts: Cutouts,
    source: Source,
    tolerance: Any,
    slack: Any,
    work: Scratch,
    live: Integers,
    first: int,
    end: int,
    left: int,
    hint: int,
) -> tuple[bool, int]:
    """Clears the bits of hidden points in these groups. Returns whether it finished, and a new hint.

    The hint is a leaf that hid the last tile, and so is worth trying first.
    """
    stack, budget = work.stack, 8 + _LEAVES_A_POINT * left if left > 1 else 1 << 60
    stack[0], stack[1], depth = 0, hint, 2 if hint else 1
    boxed, hint = 4 * left, 0
    low = high = (_FAR, _FAR, _FAR)
    beam, end_of_beam = beam_from(low, high, source, slack), np.float32(1) if source[3] else _FAR
    while depth:
        if 3 * left <= 2 * boxed:  # the beam narrows as points drop out
            low, high = _box_of(work.points, live, first, end)
            beam, boxed = beam_from(low, high, source, 4 * slack), left
        depth -= 1
        entry = stack[depth]
        if entry >= 0:
            touched, _ = children_in(tree, entry, beam, end_of_beam)
            while touched:
                stack[depth] = tree.children[entry, first_bit(touched)]
                depth, touched = depth + 1, touched & (touched - 1)
            continue
        casting = shadows_over(tree, ~entry, source, low, high, tolerance, slack, work.planes)
        if casting:
            left = _strike(tree, cutouts, ~entry, casting, work, live, first, end)
            if not left:
                return True, entry
        budget -= 1
        if budget < 0:
            return False, 0
    return True, hint


@inlined
def _gather(
    values: Floats, origin: Floats, keys: Keys, mask: int, start: int, size: int, rows: Floats
) -> None:
    for at in range(size):
        for axis in range(3):
            rows[3 * (at // WIDTH) + axis, at % WIDTH] = values[keys[start + at] & mask, axis] - origin[axis]


@kernel
def count_tiles(
    tree: Tree,
    cutouts: Cutouts,
    origin: Floats,
    reach: float,
    tolerance: float,
    points: Floats,
    normals: Floats,
    keys: Keys,
    mask: int,
    fields: Floats,
    hints: Integers,
    work: Scratch,
    counts: Integers,
) -> None:
    """Writes, for each of `keys` in turn, how many of `fields` see its point. `normals` may be empty.

    `origin` has the tree's origin in its first row, and zeros in its second. No vertex is further
    than `reach` from it along any axis.
    """
    start = 0
    while start < len(keys):
        size = min(TILE, len(keys) - start)
        if start + size < len(keys):
            size = widest_break(keys, start + TILE // 3, start + TILE) - start
        groups = (size + WIDTH - 1) // WIDTH
        _gather(points, origin[0], keys, mask, start, size, work.points)
        if len(normals):
            _gather(normals, origin[1], keys, mask, start, size, work.normals)
        for group in range(groups):
            work.live[group] = (1 << min(size - group * WIDTH, WIDTH)) - 1
            store(work.counts, group, spread(0))
        low, high = _box_of(work.points, work.live, 0, groups)
        slack, scattered = slack_for(reach, low, high), 0

        for index in range(len(fields)):
            source, left = source_of(fields, index), 0
            for group in range(groups):
                at = rows_at(work.points, 3 * group)
                bits = ((1 << min(size - group * WIDTH, WIDTH)) - 1) & in_field(fields, index, at)
                if len(normals):
                    toward = (
                        fused(at[0], -source[3], source[0]),
                        fused(at[1], -source[3], source[1]),
                        fused(at[2], -source[3], source[2]),
                    )
                    bits &= dot(rows_at(work.normals, 3 * group), toward, 0) > 0
                work.live[group] = bits
                left += bit_count(bits)
            # Step -1 walks the whole tile. If that gives up, the later steps walk each point that is left.
            step = -1 if scattered % 8 < 2 else 0
            scattered += step == 0
            while left and step < size:
                live, first, end, count = work.live, 0, groups, left
                if step >= 0:
                    live, first, count = work.single, step // WIDTH, 1
                    end, live[first] = first + 1, work.live[first] & (1 << step % WIDTH)
                    work.live[first] ^= live[first]
                if step < 0 or live[first]:
                    done, hints[index] = _walk(
                        tree,
                        cutouts,
                        source,
                        np.float32(tolerance),
                        slack,
                        work,
                        live,
                        first,
                        end,
                        count,
                        hints[index],
                    )
                    if step < 0:
                        scattered = 0 if done else scattered + 1
                        if done:
                            break
                    else:
                        work.live[first] |= live[first]
                step += 1
            for group in range(groups):
                store(work.counts, group, load(work.counts, group) + where(work.live[group], 1, 0))

        for point in range(size):
            counts[start + point] = work.counts[point // WIDTH, point % WIDTH]
        start += size
