"""Resamples textures that have different texture coordinates, so that they can share one set."""

import math

import numpy as np

from umbracast.core.arrays import Floats, Pixels
from umbracast.scene.meshes.material import Texture

#: The most texels along a side of an atlas.
_MAX_ATLAS_SIZE = 2048
#: The texels around each triangle, which keep filtering from reaching the next one.
_MARGIN = 2
#: The most by which an atlas may be coarser than the first of its textures.
_MAX_COARSENING = 2


def bake_atlas(layers: list[tuple[Texture, Floats]]) -> tuple[list[Texture], Floats] | None:
    """Copies each triangle's part of each texture to a square cell of its own in a new texture.

    A layer is a texture and the coordinates (F, 3, 2) at which the triangles' corners read it. Returns the
    new textures and the coordinates (F × 3, 2) that they share, or None if the first would lose its detail.
    """
    face_count = len(layers[0][1])
    columns = math.isqrt(face_count - 1) + 1
    extents = [np.ptp(uv, axis=1) * texture.image.shape[1::-1] for texture, uv in layers]
    needed = math.ceil(max(1, *(extent.max() for extent in extents)))
    inner = min(needed, _MAX_ATLAS_SIZE // columns - 2 * _MARGIN)
    if inner < max(1, extents[0].max(1).mean() / _MAX_COARSENING):
        return None
    cell = inner + 2 * _MARGIN
    # The weight of each triangle's second corner grows across its cell, and that of its third down it.
    weights = ((np.arange(cell, dtype=np.float32) + 0.5 - _MARGIN) / inner)[:, None]
    textures = []
    for texture, uv in layers:
        first, second, third = uv.astype(np.float32).swapaxes(0, 1)[:, :, None, None]
        cells = np.zeros((columns * columns, cell, cell, 4), np.uint8)
        cells[:face_count] = _sample(
            texture, first + (second - first) * weights + (third - first) * weights[:, None]
        )
        image = cells.reshape(columns, columns, cell, cell, 4).swapaxes(1, 2).reshape(columns * cell, -1, 4)
        textures.append(Texture(image, "clamp", smooth=texture.smooth))
    rows_and_columns = np.divmod(np.arange(face_count), columns)
    origins = np.stack(rows_and_columns[::-1], 1) * cell + _MARGIN
    corners = origins[:, None] + np.array([(0, 0), (inner, 0), (0, inner)])
    return textures, corners.reshape(-1, 2) / (columns * cell)


def _sample(texture: Texture, uv: Floats) -> Pixels:
    """The texels (..., 4) that are nearest to the coordinates (..., 2)."""
    indices = []
    for axis, (size, wrap) in enumerate(zip(texture.image.shape[1::-1], texture.wrap, strict=True)):
        index = np.floor(uv[..., axis] * size).astype(int)
        if wrap == "mirror":
            index = np.minimum(index % (2 * size), (-1 - index) % (2 * size))
        indices.append(index.clip(0, size - 1) if wrap == "clamp" else index % size)
    return np.asarray(texture.image[indices[1], indices[0]])
