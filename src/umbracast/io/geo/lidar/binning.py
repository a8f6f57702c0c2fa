"""Gathers streamed points into the cells of a grid, so that memory depends on the cells alone."""

import math

import numpy as np
from numpy.typing import NDArray

from umbracast.core.arrays import Floats, Integers
from umbracast.io.geo.lidar.classes import Kind
from umbracast.io.geo.lidar.grid_choice import Grid
from umbracast.io.geo.lidar.las_file import Points

#: Cells. A point on the grid's very edge is in it, despite rounding.
_EDGE_TOLERANCE = 1e-6


class Bins:
    """What has fallen in each cell of a grid. Every array ends in the grid's rows and columns."""

    def __init__(self, grid: Grid) -> None:
        self.grid = grid
        #: The points of each kind.
        self.counts = np.zeros((Kind.IGNORED, *grid.shape), np.int32)
        #: The highest z of each kind, or -inf.
        self.tops = np.full((Kind.IGNORED, *grid.shape), -np.inf, np.float32)
        self._ground_sums = np.zeros(grid.shape)
        #: The lowest unclassified z, or inf. It is kept only where a batch has no ground to go by.
        self.lows: Floats | None = None
        #: Red, green and blue of one of the highest points, in the file's own range.
        self.colors: NDArray[np.uint16] | None = None
        self._color_heights: Floats | None = None

    def add(self, points: Points) -> None:
        has_ground = (points.kinds == Kind.GROUND.value).any()
        points, cells = self._locate(points)
        slots = cells + points.kinds * np.intp(math.prod(self.grid.shape))
        np.add.at(self.counts.ravel(), slots, np.int32(1))
        np.maximum.at(self.tops.ravel(), slots, points.z)
        if has_ground:
            ground_z = np.multiply(points.z, points.kinds == Kind.GROUND.value, dtype=float)
            np.add.at(self._ground_sums.ravel(), cells, ground_z)
        else:
            if self.lows is None:
                self.lows = np.full(self.grid.shape, np.inf, np.float32)
            is_unclassified = points.kinds == Kind.UNCLASSIFIED.value
            np.minimum.at(self.lows.ravel(), cells, np.where(is_unclassified, points.z, np.inf))
        if points.colors and any(channel.any() for channel in points.colors):
            self._add_colors(points.colors, points.z, cells)

    def _locate(self, points: Points) -> tuple[Points, Integers]:
        """Returns those of the points that are on the grid, and the flat index of each one's cell."""
        (width, _, west), (_, height, north) = self.grid.transform
        row_count, column_count = self.grid.shape
        rows, columns = (points.y - north) * (1 / height), (points.x - west) * (1 / width)
        if min(rows.min(), columns.min()) < 0 or rows.max() >= row_count or columns.max() >= column_count:
            is_inside = np.abs(rows - row_count / 2) <= row_count / 2 + _EDGE_TOLERANCE
            is_inside &= np.abs(columns - column_count / 2) <= column_count / 2 + _EDGE_TOLERANCE
            points = points.select(is_inside)
            rows = np.minimum(rows[is_inside], row_count - 1)
            columns = np.minimum(columns[is_inside], column_count - 1)
        return points, rows.astype(np.intp) * column_count + columns.astype(np.intp)

    def _add_colors(self, channels: list[NDArray[np.uint16]], z: Floats, cells: Integers) -> None:
        if self.colors is None or self._color_heights is None:
            self.colors = np.zeros((3, *self.grid.shape), np.uint16)
            self._color_heights = np.full(math.prod(self.grid.shape), -np.inf, np.float32)
        np.maximum.at(self._color_heights, cells, z)
        highest = np.flatnonzero(z == self._color_heights.take(cells))
        cells = cells.take(highest)
        for plane, channel in zip(self.colors, channels, strict=True):
            plane.ravel()[cells] = channel.take(highest)

    def mean_ground(self) -> Floats:
        """The mean z of each cell's ground points, or NaN."""
        with np.errstate(invalid="ignore"):
            return np.asarray(self._ground_sums / self.counts[Kind.GROUND], np.float32)
