"""Rough rasters, and brute-force answers for them that share no code with Umbracast.

A position is a row, a column and a height. A ray is the change in those three for each metre.
"""

import numpy as np


def rough_heights(rng, shape, holes=0.0):
    """Waves, noise, towers and pits, with a fraction `holes` of the cells missing."""
    rows, columns = np.indices(shape)
    heights = 3 * np.sin(rows / 7 + rng.uniform(0, 6)) * np.cos(columns / 11) + rng.normal(0, 0.3, shape)
    heights += (rng.random(shape) < 0.01) * rng.uniform(-10, 40, shape)
    is_hole = rng.random(shape) < holes
    is_hole[0, 0] = False
    return np.where(is_hole, np.nan, heights).astype(np.float32)


def cell_positions(heights, above=0.0):
    return np.column_stack([*np.indices(heights.shape).reshape(2, -1), heights.ravel().astype(float) + above])


def horizon(heights, positions, step):
    """The steepest rise, for each `step` in rows and columns, to any grid line that lies that way."""
    steepest = np.full(len(positions), -np.inf)
    for axis, lines in enumerate((heights.astype(float), heights.T.astype(float))):
        if abs(step[axis]) < 1e-12:
            continue
        numbers, last = np.arange(len(lines)), lines.shape[1] - 1
        t = (numbers - positions[:, axis, None]) / step[axis]
        along = (positions[:, 1 - axis, None] + t * step[1 - axis]).round(9)
        low, high = (each(along).clip(0, last).astype(int) for each in (np.floor, np.ceil))
        z = lines[numbers, low] + (along - low) * (lines[numbers, high] - lines[numbers, low])
        is_crossed = (t > 1e-9) & (along >= 0) & (along <= last) & np.isfinite(z)
        slopes = (z - positions[:, 2:]) / np.where(is_crossed, t, 1)
        steepest = np.maximum(steepest, np.where(is_crossed, slopes, -np.inf).max(1))
    return steepest


def lit(heights, positions, rays):
    """Whether, along each of M rays, each of N positions is surely lit (M, N), and whether it may be."""
    margins = np.array([ray[2] - horizon(heights, positions, ray[:2]) for ray in rays])
    return margins > 1e-4, margins > -1e-4


def meets_boxes(bottoms, tops, positions, ray, margin=0.0):
    """Whether the ray from each position meets the box of any cell, with every box grown by `margin`."""
    cells = np.argwhere(np.isfinite(tops))
    low = np.column_stack([cells - 0.5, bottoms[*cells.T]]) - margin
    high = np.column_stack([cells + 0.5, tops[*cells.T]]) + margin
    ray = np.where(np.abs(ray) < 1e-12, 1e-12, ray)
    first, second = ((corners - positions[:, None]) / ray for corners in (low, high))
    enters, leaves = np.minimum(first, second).max(2), np.maximum(first, second).min(2)
    return (np.maximum(enters, 0) < leaves).any(1)


def directions(azimuths, elevations):
    """Unit vectors east, north and up, from degrees."""
    azimuths, elevations = np.radians(np.broadcast_arrays(azimuths, elevations)).reshape(2, -1)
    level = np.cos(elevations)
    return np.column_stack([level * np.sin(azimuths), level * np.cos(azimuths), np.sin(elevations)])


def rays_on(transform, vectors):
    """Converts vectors in a raster's x, y and z to rays, given its geotransform."""
    a, b, _, d, e, _ = np.ravel(transform)
    return np.column_stack([np.linalg.solve([[b, a], [e, d]], vectors[:, :2].T).T, vectors[:, 2]])


def to_xyz(transform, positions):
    a, b, c, d, e, f = np.ravel(transform)
    rows, columns = (positions[:, :2] + 0.5).T
    return np.column_stack([a * columns + b * rows + c, d * columns + e * rows + f, positions[:, 2]])
