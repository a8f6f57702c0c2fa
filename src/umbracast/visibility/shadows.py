"""The one triangle test. A triangle's shadow from a source is the space inside four planes.

A source is (x, y, z, w): a position with w = 1, or the direction towards it with w = 0. Everything
here works on sixteen boxes or triangles at once.
"""

from typing import Any

import numpy as np

from umbracast.scene.values import Floats
from umbracast.visibility.compiling import inlined
from umbracast.visibility.hierarchy import LEAF_ROWS, NODE_ROWS, Tree
from umbracast.visibility.lanes import Lanes, absolute, fused, greater, lesser, load, spread, store, with_sign

Vector = tuple[Any, Any, Any]
Source = tuple[Any, Any, Any, Any]
#: How near a triangle's plane a point must be to lie on it, and how near the source.
Tolerances = tuple[Any, Any]
#: For each of a box's six sides: where it starts, and one over its speed as it sweeps towards a source.
Beam = tuple[Any, ...]

#: A float32's relative step.
STEP = np.float32(2**-23)
#: Each plane is four rows of the scratch array: the three edges', then the triangle's own.
PLANE_ROWS = 16
_STILL = np.float32(1e-25)


@inlined
def slack_for(reach: float, low: Vector, high: Vector) -> Any:
    """The rounding error of a plane's sum, for points in a box and vertices within `reach` of the origin."""
    furthest = max(max(-low[0], high[0]), max(max(-low[1], high[1]), max(-low[2], high[2])))
    return np.float32(2 * STEP * max(reach, furthest))


@inlined
def _sweep_of(start: Any, source: Any, w: Any, outward: Any, margin: Any) -> tuple[Any, Any]:
    speed = source - w * start
    return start + outward * margin, np.float32(1) / (speed if abs(speed) > _STILL else _STILL)


@inlined
def beam_from(low: Vector, high: Vector, source: Source, margin: Any) -> Beam:
    """The hull of a box and the source. It runs from the box at t = 0, and reaches a position at t = 1."""
    w, down, up = source[3], np.float32(-1), np.float32(1)
    return (
        _sweep_of(low[0], source[0], w, down, margin),
        _sweep_of(low[1], source[1], w, down, margin),
        _sweep_of(low[2], source[2], w, down, margin),
        _sweep_of(high[0], source[0], w, up, margin),
        _sweep_of(high[1], source[1], w, up, margin),
        _sweep_of(high[2], source[2], w, up, margin),
    )


@inlined
def _narrowed(
    enter: Lanes, leave: Lanes, limit: Lanes, side: tuple[Any, Any], outward: int
) -> tuple[Lanes, Lanes]:
    """A side of the beam must be past `limit`. Moving outward it gets there, and inward it leaves."""
    when = (limit - side[0]) * side[1]
    if side[1] * outward > 0:
        return greater(enter, when), leave
    return enter, lesser(leave, when)


@inlined
def children_in(tree: Tree, node: int, beam: Beam, end: Any) -> tuple[int, Lanes]:
    """Which of a node's children the beam touches before t = `end`, and when it enters each."""
    row, boxes = node * NODE_ROWS, tree.boxes
    enter, leave = _narrowed(spread(0), spread(end), load(boxes, row + 3), beam[0], -1)
    enter, leave = _narrowed(enter, leave, load(boxes, row + 4), beam[1], -1)
    enter, leave = _narrowed(enter, leave, load(boxes, row + 5), beam[2], -1)
    enter, leave = _narrowed(enter, leave, load(boxes, row), beam[3], 1)
    enter, leave = _narrowed(enter, leave, load(boxes, row + 1), beam[4], 1)
    enter, leave = _narrowed(enter, leave, load(boxes, row + 2), beam[5], 1)
    return (leave * (1 + 4 * STEP) >= enter) & (load(boxes, row + 3) >= load(boxes, row)), enter


@inlined
def dot(a: Vector, b: Vector, plus: Any) -> Lanes:
    return fused(a[0], b[0], fused(a[1], b[1], fused(a[2], b[2], plus)))


@inlined
def in_front(normal: Vector, toward: Vector) -> Any:
    """A zero normal faces every way."""
    return (dot(normal, toward, 0) > 0) | (spread(0) >= dot(normal, normal, 0))


@inlined
def rows_at(array: Floats, row: int) -> Vector:
    return load(array, row), load(array, row + 1), load(array, row + 2)


@inlined
def _size(v: Vector) -> Lanes:
    return greater(absolute(v[0]), greater(absolute(v[1]), absolute(v[2])))


@inlined
def _keep(planes: Floats, row: int, normal: Vector, offset: Lanes, low: Vector, high: Vector) -> int:
    """Stores planes, and says which of them have any of the box on their positive side."""
    store(planes, row, normal[0])
    store(planes, row + 1, normal[1])
    store(planes, row + 2, normal[2])
    store(planes, row + 3, offset)
    # The same sums as a point's, on the furthest corner, so that this never drops what a point would keep.
    z = greater(fused(normal[2], low[2], offset), fused(normal[2], high[2], offset))
    y = greater(fused(normal[1], low[1], z), fused(normal[1], high[1], z))
    return greater(fused(normal[0], low[0], y), fused(normal[0], high[0], y)) >= 0  # type: ignore[no-any-return]


@inlined
def _edge(a: Vector, b: Vector, source: Source, side: Lanes, slack: Any) -> tuple[Vector, Lanes]:
    """The plane through an edge and the source, moved outward by its rounding error so that no seam leaks."""
    x, y, z = (b[0] - a[0]) * side, (b[1] - a[1]) * side, (b[2] - a[2]) * side
    w = -source[3]
    toward = fused(a[0], w, source[0]), fused(a[1], w, source[1]), fused(a[2], w, source[2])
    normal = toward[1] * z - toward[2] * y, toward[2] * x - toward[0] * z, toward[0] * y - toward[1] * x
    return normal, _size((x, y, z)) * _size(toward) * slack - dot(normal, a, 0)


@inlined
def shadows_over(
    tree: Tree,
    leaf: int,
    source: Source,
    low: Vector,
    high: Vector,
    tolerances: Tolerances,
    slack: Any,
    planes: Floats,
) -> int:
    """Writes the planes of a leaf's triangles, and says which of their shadows may touch the box.

    A triangle hides no point that lies in its plane, and hides nothing from a source that does.
    """
    row = leaf * LEAF_ROWS
    normal, offset = rows_at(tree.leaves, row + 9), load(tree.leaves, row + 12)
    height = dot(normal, (source[0], source[1], source[2]), offset * -source[3])
    side = with_sign(1, height)
    away = 0 - side
    a = rows_at(tree.leaves, row)
    reach = max(abs(source[0]), max(abs(source[1]), abs(source[2])))
    casting = absolute(height) > greater(
        fused(absolute(offset), source[3], reach) * (2 * STEP), tolerances[1]
    )
    casting &= _keep(
        planes,
        12,
        (normal[0] * away, normal[1] * away, normal[2] * away),
        offset * side - tolerances[0],
        low,
        high,
    )
    if not casting:
        return 0
    b, c = rows_at(tree.leaves, row + 3), rows_at(tree.leaves, row + 6)
    normal, offset = _edge(b, c, source, side, slack)
    casting &= _keep(planes, 0, normal, offset, low, high)
    normal, offset = _edge(c, a, source, side, slack)
    casting &= _keep(planes, 4, normal, offset, low, high)
    normal, offset = _edge(a, b, source, side, slack)
    return casting & _keep(planes, 8, normal, offset, low, high)  # type: ignore[no-any-return]


@inlined
def plane_at(planes: Floats, row: int, lane: int, points: Vector) -> Lanes:
    """One triangle's plane at sixteen points."""
    return dot(
        (planes[row, lane], planes[row + 1, lane], planes[row + 2, lane]), points, planes[row + 3, lane]
    )


@inlined
def in_shadow(planes: Floats, lane: int, points: Vector) -> int:
    near = lesser(plane_at(planes, 0, lane, points), plane_at(planes, 4, lane, points))
    return lesser(near, lesser(plane_at(planes, 8, lane, points), plane_at(planes, 12, lane, points))) >= 0  # type: ignore[no-any-return]
