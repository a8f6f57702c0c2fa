"""Splits polygons into triangles, concave ones too."""

import mapbox_earcut
import numpy as np

from umbracast.scene import space
from umbracast.scene.values import Floats, Integers


def triangulate(vertices: Floats, corners: Integers, sizes: Integers) -> tuple[Integers, Integers]:
    """Triangles as indices into `corners`, and the polygon of each.

    `corners` holds the vertex indices of one polygon after another, and `sizes` how many each has.
    """
    if sizes.min() == sizes.max() == 3:
        return np.arange(len(corners)).reshape(-1, 3), np.arange(len(sizes))
    starts = np.cumsum(sizes) - sizes
    triangles, owners = [np.empty((0, 3), int)], [np.empty(0, int)]
    for size in np.flatnonzero(np.bincount(sizes)[3:]) + 3:
        polygons = np.flatnonzero(sizes == size)
        fan = np.stack([np.zeros(size - 2, int), np.arange(1, size - 1), np.arange(2, size)], 1)
        if size > 3:
            rings = vertices[corners[starts[polygons, None] + np.arange(size)]]
            spokes = rings[:, 1:] - rings[:, :1]
            blades = np.cross(spokes[:, :-1], spokes[:, 1:])
            normals = blades.sum(1)
            folded = (np.einsum("pbi,pi->pb", blades, normals) < 0).any(1)
            for polygon, ring, normal in zip(polygons[folded], rings[folded], normals[folded], strict=True):
                triangles.append(starts[polygon] + _clip_ears(ring, normal))
                owners.append(np.full(len(triangles[-1]), polygon))
            polygons = polygons[~folded]
        triangles.append((starts[polygons, None, None] + fan).reshape(-1, 3))
        owners.append(np.repeat(polygons, size - 2))
    return np.concatenate(triangles), np.concatenate(owners)


def _clip_ears(ring: Floats, normal: Floats) -> Integers:
    flat = np.ascontiguousarray((ring - ring[0]) @ space.view_axes(normal)[:2].T, np.float64)
    return (
        mapbox_earcut.triangulate_float64(flat, np.array([len(ring)], np.uint32)).reshape(-1, 3).astype(int)
    )
