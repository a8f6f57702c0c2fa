"""Conversions between a raster's cells and map coordinates.

A geotransform is an affine matrix (2, 3) that takes (column, row, 1) to (x, y). As in rasterio, column 0
and row 0 are the outer corner of the first cell, so that cell's centre is at (0.5, 0.5).
"""

import numpy as np
from numpy.typing import ArrayLike

from umbracast.core import validate, vecmath
from umbracast.core.arrays import Floats, Integers
from umbracast.errors import InputError


def as_transform(value: object) -> Floats:
    """Converts six numbers in rasterio's order, or an `Affine`, to a read-only invertible geotransform."""
    if hasattr(value, "f"):
        value = [getattr(value, name) for name in "abcdef"]
    coefficients = validate.floats()(value)
    if coefficients.size != 6 or not np.linalg.det(coefficients.reshape(2, 3)[:, :2]):
        raise InputError("expected six numbers: width, 0, west, 0, -height, north")
    return validate.read_only(coefficients.reshape(2, 3), float)


def covering_grid(box: Floats, cell_size: Floats) -> tuple[Floats, tuple[int, int]]:
    """Returns the geotransform and the (rows, columns) of a north-up grid that covers a box (2, 2).

    The cells' edges fall on multiples of `cell_size`, which holds a width and a height.
    """
    west, south = np.floor(box[0] / cell_size + 1e-9)
    east, north = np.ceil(box[1] / cell_size - 1e-9)
    transform = np.array([[1, 0, west], [0, -1, north]]) * cell_size[:, None]
    return transform, (max(int(north - south), 1), max(int(east - west), 1))


def cell_centres(transform: Floats, rows: ArrayLike, columns: ArrayLike) -> Floats:
    """Returns the x and y (..., 2) of the cells' centres. `rows` and `columns` are broadcast together."""
    cells = np.stack(np.broadcast_arrays(columns, rows), -1) + 0.5
    return np.asarray(cells @ transform[:, :2].T + transform[:, 2])


def corner_centres(transform: Floats, shape: tuple[int, ...], margin: float = 0) -> Floats:
    """Returns the centres (2, 2, 2) of a raster's four corner cells, moved outwards by `margin` cells."""
    rows, columns = ([-margin, side - 1 + margin] for side in shape)
    return cell_centres(transform, np.reshape(rows, (2, 1)), columns)


def extent(transform: Floats, shape: tuple[int, ...]) -> Floats:
    """Returns the box (2, 2) around a raster, out to the edges of its cells."""
    return vecmath.bounding_box(corner_centres(transform, shape, 0.5))


def shifted(transform: Floats, x: float) -> Floats:
    """Returns the geotransform of the same raster, moved along x."""
    return np.asarray(transform + np.array([(0, 0, x), (0, 0, 0)]))


def rectangle_corners(box: Floats) -> Floats:
    """Returns the x and y (4, 2) of the corners of a box's footprint."""
    return box[[[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1]]


def rowcol_at(transform: Floats, xy: Floats) -> Floats:
    """Returns the fractional row and column (..., 2) of each point. This is the inverse of `cell_centres`.

    A value within rounding error of a cell's centre is snapped to the exact integer.
    """
    cells = ((xy - transform[:, 2]) @ np.linalg.inv(transform[:, :2]).T - 0.5)[..., ::-1]
    return np.where(np.abs(cells - cells.round()) < 1e-6, cells.round(), cells)


def window(transform: Floats, shape: tuple[int, ...], box: Floats) -> tuple[slice, slice]:
    """Returns the slices of rows and of columns that hold the cells whose centres lie in a box (2, 2)."""
    cells = rowcol_at(transform, rectangle_corners(box))
    start, stop = np.clip([np.ceil(cells.min(0)), np.floor(cells.max(0)) + 1], 0, shape).astype(int).tolist()
    return slice(start[0], stop[0]), slice(start[1], stop[1])


def window_transform(transform: Floats, rows: slice, columns: slice) -> Floats:
    """Returns the geotransform of `raster[rows, columns]`.

    If a slice has a step, the cells grow by that factor and keep their centres.
    """
    steps = np.array([columns.step or 1, rows.step or 1])
    first_center = cell_centres(transform, rows.start or 0, columns.start or 0)
    return np.column_stack([transform[:, :2] * steps, first_center - transform[:, :2] @ steps / 2])


def triangulate_heights(heights: Floats) -> Integers:
    """Returns the faces (F, 3) of a height field, as indices into `heights.ravel()`.

    Each square of four neighbouring samples gives two triangles, split along the diagonal whose midpoint
    is lower. A square with a NaN corner is left out.
    """
    columns = heights.shape[1]
    # The corners a and b are in one row, and c and d in the next. The twist is positive where b–c is lower.
    a, b, c, d = 0, 1, columns, columns + 1
    twist = heights[:-1, :-1] + heights[1:, 1:] - heights[:-1, 1:] - heights[1:, :-1]
    valid = np.isfinite(twist)
    first_corners = np.arange(heights.size, dtype=np.int32).reshape(heights.shape)[:-1, :-1][valid]
    splits = np.array([[a, c, d, a, d, b], [a, c, b, b, c, d]], np.int32)
    return np.asarray(first_corners[:, None] + splits[(twist[valid] > 0).view(np.uint8)]).reshape(-1, 3)
