"""Chooses the grid for some point clouds: its extent, and a cell size that suits their density."""

import math
from typing import NamedTuple

import numpy as np

from umbracast.core import vecmath
from umbracast.core.arrays import Floats
from umbracast.errors import InputError
from umbracast.geo import geodesy, geotransform
from umbracast.geo.terrain_mesh import MAX_MESHED_CELLS
from umbracast.io.geo.lidar.las_file import Points

#: The most cells in a grid whose cell size is given. One that is chosen suits every analysis.
MAX_CELLS = 25_000_000
#: With this many pulses in a cell on average, about one cell in thirty has none.
_PULSES_PER_CELL = 3.5
#: The cell sizes to choose from, in metres.
_CELL_SIZES = [0.25, 0.5, 0.75, *(step * 10**power for power in range(14) for step in (1, 1.5, 2, 3, 5))]
#: The points of a file that are sampled to find what ground it covers.
_SAMPLE_COUNT = 20_000
#: The covered area is counted in squares that hold about this many of the samples.
_SAMPLES_PER_SQUARE = 16
#: A stray lies further from the bulk of the points than that is wide. The bulk is all but this fraction.
_STRAY_FRACTION = 0.002


class Coverage(NamedTuple):
    """The ground that one file covers, in the terrain's CRS."""

    box: Floats
    #: The part of the box that has points, in square units of the CRS.
    area: float
    pulse_count: int


class Grid(NamedTuple):
    transform: Floats
    shape: tuple[int, int]
    #: Metres.
    cell_size: float

    def can_replace(self, other: "Grid") -> bool:
        """Whether this grid is nearly as fine as the other, and covers it but for a cell."""
        low, high = geotransform.extent(self.transform, self.shape)
        inner = vecmath.bounding_box(geotransform.corner_centres(other.transform, other.shape, -1))
        is_covered = (inner[0] >= low).all() and (inner[1] <= high).all()
        return bool(is_covered and self.cell_size < 2 * other.cell_size)


def choose_grid(
    coverages: list[Coverage], crs: str | None, crop: Floats | None, cell_size: float | None
) -> Grid | None:
    """Returns a north-up grid over the files, or None if the crop leaves fewer than 2 × 2 cells."""
    box = vecmath.bounding_box(np.stack([each.box for each in coverages]))
    if crop is not None:
        box = np.array([np.maximum(box[0], crop[0]), np.minimum(box[1], crop[1])])
        if (box[0] >= box[1]).any():
            return None
    middle = box.mean(0)
    metres = np.ones(2) if geodesy.is_metric(crs, *middle) else geodesy.metres_per_unit(crs, *middle)
    spacing = _spacing(coverages, metres)
    sizes = [cell_size] if cell_size else [size for size in _CELL_SIZES if size >= spacing]
    for size in sizes or _CELL_SIZES[-1:]:
        transform, shape = geotransform.covering_grid(box, size / metres)
        if math.prod(shape) <= MAX_MESHED_CELLS:
            break
    if math.prod(shape) > MAX_CELLS:
        raise InputError(
            f"{shape[1]:,} x {shape[0]:,} cells is past the limit of {MAX_CELLS:,} for lidar; "
            "give `crop=`, or a larger `cell_size=`"
        )
    if crop is not None:
        rows, columns = geotransform.window(transform, shape, crop)
        transform = geotransform.window_transform(transform, rows, columns)
        shape = rows.stop - rows.start, columns.stop - columns.start
    return Grid(transform, shape, size) if min(shape) >= 2 else None


def _spacing(coverages: list[Coverage], metres_per_unit: Floats) -> float:
    """The side in metres of a square that holds enough pulses. Files that overlap add to the density."""
    box = vecmath.bounding_box(np.stack([each.box for each in coverages]))
    area = min(sum(each.area for each in coverages), np.ptp(box, axis=0).prod()) * metres_per_unit.prod()
    return math.sqrt(_PULSES_PER_CELL * area / sum(each.pulse_count for each in coverages))


class CoverageMeter:
    """Measures the ground that a file's points cover as they stream by, since its header may mislead.

    A header's box may be out of date, or stretched by a stray point, or mostly empty around a corridor.
    """

    def __init__(self, point_count: int, pulse_count: int) -> None:
        self._pulse_count = pulse_count
        self._sampled_fraction = min(_SAMPLE_COUNT / point_count, 1)
        # Every nth point could fall in step with the scan lines. The seed keeps the result repeatable.
        self._random = np.random.default_rng(0)
        self._samples: list[Floats] = []
        self._boxes: list[Floats] = []

    def add(self, points: Points) -> None:
        x, y = points.x, points.y
        chosen = self._random.choice(len(x), math.ceil(self._sampled_fraction * len(x)), replace=False)
        self._samples.append(np.column_stack([x[chosen], y[chosen]]))
        self._boxes.append(np.array([(x.min(), y.min()), (x.max(), y.max())]))

    def coverage(self) -> Coverage | None:
        """Returns None if there were no points."""
        if not self._samples:
            return None
        samples, corners = np.concatenate(self._samples), np.concatenate(self._boxes)
        low, high = np.quantile(samples, [_STRAY_FRACTION, 1 - _STRAY_FRACTION], axis=0, method="nearest")
        margin = (high - low).max()

        def without_strays(xy: Floats) -> Floats:
            return np.asarray(xy[((xy >= low - margin) & (xy <= high + margin)).all(1)])

        samples = without_strays(samples)
        box = vecmath.bounding_box(np.r_[samples, without_strays(corners)])
        area = float(np.ptp(box, axis=0).prod())
        for _ in range(2 if area else 0):  # The second count is in squares that fit the first one's area.
            side = math.sqrt(_SAMPLES_PER_SQUARE * area / len(samples))
            columns, rows = np.floor((samples - box[0]) / side).T
            area = min(area, len(np.unique(columns + rows * (columns.max() + 1))) * side**2)
        return Coverage(box, area, self._pulse_count)
