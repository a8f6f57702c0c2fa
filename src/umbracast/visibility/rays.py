"""What a ray hits first, by the same triangle test."""

import numpy as np

from umbracast.scene.values import Floats, Integers
from umbracast.visibility.beams import Scratch, World
from umbracast.visibility.compiling import kernel
from umbracast.visibility.cutouts import is_solid
from umbracast.visibility.hierarchy import LEAF_ROWS
from umbracast.visibility.lanes import first_bit
from umbracast.visibility.shadows import beam_from, children_in, shadows_over, slack_for


@kernel
def cast_rays(
    world: World,
    starts: Floats,
    directions: Floats,
    work: Scratch,
    distances: Floats,
    triangles: Integers,
) -> None:
    """`starts` are about the tree's origin, and `directions` are unit. `distances` come in as limits."""
    tree, cutouts, stack = world.tree, world.cutouts, work.stack
    tolerances = np.float32(world.tolerance), np.float32(0)
    for ray in range(len(starts)):
        x, y, z = np.float32(starts[ray, 0]), np.float32(starts[ray, 1]), np.float32(starts[ray, 2])
        source = (
            np.float32(directions[ray, 0]),
            np.float32(directions[ray, 1]),
            np.float32(directions[ray, 2]),
            np.float32(0),
        )
        slack = slack_for(world.reach, (x, y, z), (x, y, z))
        beam = beam_from((x, y, z), (x, y, z), source, 4 * slack)
        nearest, found = distances[ray], -1
        stack[0], depth = 0, 1
        while depth:
            depth -= 1
            entry = stack[depth]
            if entry >= 0:
                touched, _ = children_in(tree, entry, beam, np.float32(min(nearest, 1e30)))
                while touched:
                    stack[depth] = tree.children[entry, first_bit(touched)]
                    depth, touched = depth + 1, touched & (touched - 1)
                continue
            # For a box that is one point, these are exactly the triangles whose shadows hold it.
            hits = shadows_over(tree, ~entry, source, (x, y, z), (x, y, z), tolerances, slack, work.planes)
            while hits:
                lane, row = first_bit(hits), ~entry * LEAF_ROWS
                hits &= hits - 1
                gap = closing = 0.0
                for axis in range(3):
                    normal = tree.leaves[row + 9 + axis, lane]
                    gap += normal * (tree.leaves[row + axis, lane] - starts[ray, axis])
                    closing += normal * directions[ray, axis]
                triangle = tree.triangles[~entry, lane]
                if gap / closing < nearest and (
                    triangle >= len(cutouts.sheet_of)
                    or is_solid(cutouts, triangle, work.planes, lane, x, y, z)
                ):
                    nearest, found = gap / closing, triangle
        distances[ray], triangles[ray] = nearest if found >= 0 else np.inf, found
