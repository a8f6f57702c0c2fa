"""The first and the last step for a tile: which points face each direction, and the sum of what lights them.

Normals have shape (T * 48, 16): three rows for each group, as `vec3` lays vectors out. They may be empty.
"""

import numpy as np

from umbracast.core.arrays import Floats, Integers
from umbracast.raycast.jit import kernel
from umbracast.raycast.simd import WIDTH, absolute, fma, maximum, select, splat, store
from umbracast.raycast.vec3 import is_front_facing, load_vec3


@kernel
def cull_back_faces(normals: Floats, directions: Floats, is_mirrored: bool, masks: Integers) -> None:
    """Clears from `masks` (T, M, 16) the points that face away from a direction.

    With `is_mirrored`, a point is kept if it faces the direction's mirror image under the horizon.
    """
    for tile in range(len(masks)):
        for group in range(WIDTH):
            x, y, z = load_vec3(normals, 3 * (tile * WIDTH + group))
            normal = x, y, absolute(z) if is_mirrored else z
            for index in range(np.uint64(len(directions))):
                direction = directions[index, 0], directions[index, 1], directions[index, 2]
                masks[tile, index, group] &= is_front_facing(normal, direction)


@kernel
def sum_weights(
    masks: Integers,
    normals: Floats,
    directions: Floats,
    weights: Floats,
    mirrored_weights: Floats,
    sums: Floats,
) -> None:
    """Writes to `sums` (T * B * 16, 16) the total `weights` (M, B) of the directions that light each point.

    With `normals`, each weight is multiplied by the cosine of the angle of incidence. `mirrored_weights` are
    then added likewise, with the cosine to the direction's mirror image. They may be empty.
    """
    band_count, direction_count = weights.shape[1], np.uint64(len(directions))
    for tile in range(len(masks)):
        for band in range(band_count):
            for group in range(WIDTH):
                total = splat(0)
                if len(normals):
                    x, y, z = load_vec3(normals, 3 * (tile * WIDTH + group))
                    for index in range(direction_count):
                        sideways = fma(x, directions[index, 0], y * directions[index, 1])
                        light = maximum(fma(z, directions[index, 2], sideways), 0) * weights[index, band]
                        if len(mirrored_weights):
                            cosines = maximum(fma(z, -directions[index, 2], sideways), 0)
                            light = fma(cosines, mirrored_weights[index, band], light)
                        total = select(masks[tile, index, group], total + light, total)
                else:
                    for index in range(direction_count):
                        total = select(masks[tile, index, group], total + weights[index, band], total)
                store(sums, (tile * band_count + band) * WIDTH + group, total)
