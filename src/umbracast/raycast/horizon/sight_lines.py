"""Tests single lines of sight against a height field, so that a large terrain needs no triangles."""

import numpy as np
from numpy.typing import NDArray

from umbracast.core.arrays import Floats
from umbracast.raycast.directional.height_field import HeightField
from umbracast.raycast.directional.horizon_march import FINISHED, MarchScratch, march, march_scratch
from umbracast.raycast.jit import kernel
from umbracast.raycast.parallel import thread_pool
from umbracast.raycast.simd import load_lane, select, splat, store

_RAYS_PER_JOB = 1 << 14
#: Cells for each step. This stands in for the zero of a vertical ray.
_MIN_SPEED = 1e-12


def are_clear(field: HeightField, starts: Floats, steps: Floats, lengths: Floats) -> NDArray[np.bool_]:
    """Whether each of N rays stays above the field, as far as `lengths` (N,) times its step.

    `starts` and `steps` (N, 3) are rows, columns and heights.
    """
    speeds = np.maximum(np.abs(steps[:, :2]).max(1), _MIN_SPEED)
    slopes = (steps[:, 2] / speeds).astype(np.float32)
    rays = np.column_stack([starts, steps[:, :2] / speeds[:, None], lengths * speeds])
    is_clear = np.empty(len(starts), bool)

    def test_job(first: int) -> None:
        job = slice(first, first + _RAYS_PER_JOB)
        _test_rays(field, rays[job], slopes[job], march_scratch(), is_clear[job])

    thread_pool.run_all(test_job, range(0, len(rays), _RAYS_PER_JOB), "Testing lines of sight")
    return is_clear


@kernel
def _test_rays(
    field: HeightField, rays: Floats, slopes: Floats, scratch: MarchScratch, is_clear: NDArray[np.bool_]
) -> None:
    """Each of the `rays` is a row, a column and a height, its changes in the first two, and its length."""
    for i in range(len(rays)):
        store(scratch.heights, 0, splat(rays[i, 2]))
        store(scratch.horizons, 0, select(1, slopes[i], FINISHED))
        ray = rays[i, 0], rays[i, 1], rays[i, 3], rays[i, 4]
        march(field, ray, rays[i, 5], 1, (slopes, i, i + 1), True, scratch)
        is_clear[i] = load_lane(scratch.horizons, 0, 0) < FINISHED
