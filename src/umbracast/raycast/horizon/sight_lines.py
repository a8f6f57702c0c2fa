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


def are_clear(field: HeightField, starts: Floats, steps: Floats, lengths: Floats) -> NDArray[np.bool_]:
    """Whether each of N rays stays above the field, as far as `lengths` (N,) times its step.

    `starts` and `steps` (N, 3) are rows, columns and heights.
    """
    rays, is_clear = np.column_stack([starts, steps, lengths]), np.empty(len(starts), bool)

    def test_job(first: int) -> None:
        job = slice(first, first + _RAYS_PER_JOB)
        _test_rays(field, rays[job], march_scratch(), is_clear[job])

    thread_pool.run_all(test_job, range(0, len(rays), _RAYS_PER_JOB), "Testing lines of sight")
    return is_clear


@kernel
def _test_rays(field: HeightField, rays: Floats, scratch: MarchScratch, is_clear: NDArray[np.bool_]) -> None:
    for i in range(len(rays)):
        speed = max(abs(rays[i, 3]), abs(rays[i, 4]))
        is_clear[i] = True
        if speed > 0:
            slope = np.float32(rays[i, 5] / speed)
            store(scratch.heights, 0, splat(rays[i, 2]))
            store(scratch.horizons, 0, select(1, slope, FINISHED))
            ray = rays[i, 0], rays[i, 1], rays[i, 3] / speed, rays[i, 4] / speed
            march(field, ray, rays[i, 6] * speed, 1, slope, scratch)
            is_clear[i] = load_lane(scratch.horizons, 0, 0) < FINISHED
