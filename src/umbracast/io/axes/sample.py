"""A sample of a model's triangles, from which its shape is judged at a cost that its size hardly affects."""

from collections.abc import Sequence

import numpy as np

from umbracast.core import vecmath
from umbracast.core.arrays import Floats, Integers
from umbracast.core.vecmath import INVERSE_GOLDEN_RATIO
from umbracast.scene.meshes.mesh import Mesh

#: This many triangles, a box's worth, are taken from each end of every mesh, where the ground often is.
_END_TRIANGLES = 12
#: A triangle that is larger than this share of the others is a rarity, and stands only for itself.
_RARE_QUANTILE = 0.98


class ShapeSample:
    """About `size` triangles of some meshes, transformed by the matrix (3, 3) `linear` if it is given.

    Attributes
    ----------
    low, high : ndarray, shape (3, N)
        Each triangle's bounding box.
    normals : ndarray, shape (3, N)
        Their unit normals.
    areas : ndarray, shape (N,)
        The area of the surface that each stands for.
    bounds : ndarray, shape (2, 3)
        The bounding box of them all.
    """

    def __init__(self, meshes: Sequence[Mesh], size: int, linear: Floats | None = None) -> None:
        rate = size / sum(mesh.triangle_count for mesh in meshes)
        samples, multiples = zip(*(_sample_mesh(mesh, rate) for mesh in meshes), strict=True)
        corners = np.concatenate(samples)
        if linear is not None:
            corners = (corners.reshape(-1, 3) @ linear.T).reshape(-1, 3, 3)
        a, b, c = np.ascontiguousarray(corners.transpose(1, 2, 0))
        self.low: Floats = np.minimum(np.minimum(a, b), c)
        self.high: Floats = np.maximum(np.maximum(a, b), c)
        self.bounds: Floats = np.array([self.low.min(1), self.high.max(1)])
        self.extent: Floats = self.bounds[1] - self.bounds[0]
        with np.errstate(all="ignore"):
            u, v = b - a, c - a
            cross = u[[1, 2, 0]] * v[[2, 0, 1]] - u[[2, 0, 1]] * v[[1, 2, 0]]
            lengths = np.sqrt((cross * cross).sum(0))
            is_valid = np.isfinite(lengths) & (lengths > 0)
            self.normals: Floats = np.where(is_valid, cross / lengths, 0)
        areas = np.where(is_valid, lengths / 2, 0)
        if rate < 1:
            rank = int(_RARE_QUANTILE * len(areas))
            areas += (np.concatenate(multiples) - 1) * np.minimum(areas, np.partition(areas, rank)[rank])
        self.areas: Floats = areas

    def plan(self, up: int) -> Floats:
        """The lengths (2,) of the bounding box across the axis `up`."""
        return self.extent[[up - 2, up - 1]]


def _sample_mesh(mesh: Mesh, rate: float) -> tuple[Floats, Floats]:
    """The corners (N, 3, 3) of a share of a mesh's triangles, and how many triangles each stands for."""
    picks, multiples = _pick(mesh.triangle_count, rate)
    corners = mesh.vertices.take(mesh.faces.take(picks % len(mesh.faces), 0), 0)
    if mesh.instances is not None:
        matrices = mesh.instances[picks // len(mesh.faces)]
        corners = corners @ matrices[:, :3, :3].transpose(0, 2, 1) + matrices[:, None, :3, 3]
    if mesh.translation.any() or mesh.rotation.any() or (mesh.scale != 1).any():
        corners = vecmath.transform_points(mesh.matrix, corners.reshape(-1, 3)).reshape(-1, 3, 3)
    return corners, multiples


def _pick(total: int, rate: float) -> tuple[Integers, Floats]:
    """Indices below `total`, and how many each stands for. A fixed stride could keep step with a pattern."""
    count, inner = int(total * rate) + 1, total - 2 * _END_TRIANGLES
    if count >= inner:
        return np.arange(total), np.ones(total)
    ends = np.arange(-_END_TRIANGLES, _END_TRIANGLES) % total
    spread = _END_TRIANGLES + (np.arange(count) * INVERSE_GOLDEN_RATIO % 1 * inner).astype(int)
    return np.concatenate([ends, spread]), np.repeat([1, inner / count], [len(ends), count])
