"""The first and the last step for a tile: which points face each direction, and the sum of what lights them.

Normals have shape (T * 48, 16): three rows for each group, as `vec3` lays vectors out. They may be empty.
"""

import numpy as np

from umbracast.core.arrays import Floats, Integers
from umbracast.raycast.jit import kernel
from umbracast.raycast.simd import WIDTH, absolute, fma, load, maximum, select, store
from umbracast.raycast.vec3 import dot_add, is_front_facing, load_vec3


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
    """Adds to `sums` (T * B * 16, 16) the `weights` (M, B) of the directions that light each point.

    With `normals`, each weight is multiplied by the cosine of the angle of incidence. `mirrored_weights` are
    then added likewise, with the cosine to the direction's mirror image. They may be empty.
    """
    band_count = weights.shape[1]
    for tile in range(len(masks)):
        first_row = tile * band_count * WIDTH
        for index in range(np.uint64(len(directions))):
            if not len(normals):
                for band in range(band_count):
                    weight = weights[index, band]
                    for group in range(WIDTH):
                        row = first_row + band * WIDTH + group
                        total = load(sums, row)
                        store(sums, row, select(masks[tile, index, group], total + weight, total))
                continue
            x, y, z = directions[index, 0], directions[index, 1], directions[index, 2]
            for group in range(WIDTH):
                lit, normal = masks[tile, index, group], load_vec3(normals, 3 * (tile * WIDTH + group))
                cosine = select(lit, maximum(dot_add(normal, (x, y, z), 0), 0), 0)
                mirrored_cosine = select(lit, maximum(dot_add(normal, (x, y, -z), 0), 0), 0)
                for band in range(np.uint64(band_count)):
                    row = first_row + np.int64(band) * WIDTH + group
                    total = fma(cosine, weights[index, band], load(sums, row))
                    if len(mirrored_weights):
                        total = fma(mirrored_cosine, mirrored_weights[index, band], total)
                    store(sums, row, total)
