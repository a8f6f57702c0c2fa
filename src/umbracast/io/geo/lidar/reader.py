"""Grids LAS or LAZ files as one terrain, in one pass over their points if their headers are true."""

from pathlib import Path

import numpy as np

from umbracast.core import vecmath
from umbracast.core.arrays import Floats
from umbracast.errors import InputError, about
from umbracast.geo import geodesy, geotransform, longitude
from umbracast.geo.terrain import Terrain
from umbracast.io.geo.lidar.binning import Bins
from umbracast.io.geo.lidar.classes import Kind
from umbracast.io.geo.lidar.gaps import Mask
from umbracast.io.geo.lidar.grid_choice import Coverage, CoverageMeter, Grid, choose_grid
from umbracast.io.geo.lidar.las_file import LasFile, Points
from umbracast.io.geo.lidar.layers import Layers
from umbracast.io.geo.raster.dem import ReadOptions

#: Tiles that cover less than this fraction of the box around them are not meant for each other.
_MIN_COVERED_FRACTION = 1 / 1000


def read_lidar(paths: list[Path], options: ReadOptions, *, colors: bool) -> Terrain:
    """Returns the terrain, in the first file's CRS. With `colors`, any that the points have are its image."""
    files = [LasFile(path, options) for path in paths]
    if not any(file.point_count for file in files):
        raise InputError(f"{paths[0]}: it has no points")
    return _Survey([file for file in files if file.point_count], options, colors=colors).read()


class _Survey:
    """Some tiles, and the ground that each covers: at first by its header, and then as measured."""

    def __init__(self, files: list[LasFile], options: ReadOptions, *, colors: bool) -> None:
        self._first = files[0]
        self._label = str(files[0].path) + (" and the other tiles" if len(files) > 1 else "")
        self._cell_size = options.cell_size
        self._colors = colors
        self._crs = next((file.crs for file in files if file.crs), None)
        self._lacks_ground = False
        with about(self._label):
            if len({file.datum for file in files}) > 1:
                raise InputError("some of the tiles have heights above the ellipsoid, and some above the sea")
            boxed = next((file for file in files if file.box is not None), files[0])
            self._near = 0.0 if boxed.box is None else longitude.middle_x(boxed.box, boxed.crs, self._crs)
            self._coverages = {file: self._claimed_coverage(file) for file in files}
        self._crop = options.crop_in(self._crs)
        if self._crop is not None:
            self._crop = longitude.reproject_whole(
                self._crop * self._first.plan_unit, None, self._crs, self._near
            )

    def read(self) -> Terrain:
        with about(self._label):
            grid = self._choose_grid(self._claims_in_crop())
        bins = self._gather(grid)
        with about(self._label):
            measured = self._choose_grid(self._claims_in_crop())
            if measured is None:
                raise InputError(self._explain_no_cells())
        if bins is None or not bins.grid.can_replace(measured):
            del bins
            bins = self._gather(measured)
        assert bins
        with about(self._label):
            if not bins.counts.any():
                raise InputError(self._explain_no_cells())
            layers = Layers(bins, self._covered_cells(bins.grid), lacks_ground=self._lacks_ground)
            return self._terrain(layers, bins.grid)

    def _claimed_coverage(self, file: LasFile) -> Coverage | None:
        if file.box is None:
            return None
        corners = geotransform.rectangle_corners(file.box)
        box = vecmath.bounding_box(longitude.reproject_whole(corners, file.crs, self._crs, self._near))
        return Coverage(box, float(np.ptp(box, axis=0).prod()), file.pulse_count)

    def _may_be_in_crop(self, coverage: Coverage | None) -> bool:
        if coverage is None or self._crop is None:
            return True
        return bool((coverage.box[0] < self._crop[1]).all() and (coverage.box[1] > self._crop[0]).all())

    def _claims_in_crop(self) -> list[Coverage]:
        return [each for each in self._coverages.values() if each and self._may_be_in_crop(each)]

    def _choose_grid(self, coverages: list[Coverage]) -> Grid | None:
        if not coverages:
            return None
        boxes = np.stack([each.box for each in coverages])
        whole = vecmath.bounding_box(boxes)
        if np.ptp(boxes, axis=1).prod(1).sum() < _MIN_COVERED_FRACTION * np.ptp(whole, axis=0).prod():
            raise InputError("they lie far apart; check their CRSs, or give `crop=`")
        if not self._crs and self._first.is_unit_assumed:
            spacing = np.sqrt(coverages[0].area / coverages[0].pulse_count)
            geodesy.check_not_degrees(whole, 100 * spacing)
        return choose_grid(coverages, self._crs, self._crop, self._cell_size)

    def _gather(self, grid: Grid | None) -> Bins | None:
        """Streams the files that the crop needs into any grid, and measures what each of them covers."""
        bins = Bins(grid) if grid else None
        for file, claimed in self._coverages.items():
            if not self._may_be_in_crop(claimed):
                continue
            meter = CoverageMeter(file.point_count, file.pulse_count)
            has_ground = False
            for batch in file.batches(colors=self._colors):
                if len(batch.x):
                    with about(file.path):
                        points = self._reproject(batch, file)
                    meter.add(points)
                    has_ground = has_ground or bool((points.kinds == Kind.GROUND.value).any())
                    if bins:
                        bins.add(points)
            self._coverages[file] = meter.coverage()
            self._lacks_ground |= not has_ground
        return bins

    def _reproject(self, points: Points, file: LasFile) -> Points:
        if file.crs in (None, self._crs) and not longitude.period(self._crs):
            return points
        x, y = longitude.reproject_near(
            np.column_stack([points.x, points.y]), file.crs, self._crs, self._near
        ).T
        return points._replace(x=x, y=y)

    def _explain_no_cells(self) -> str:
        boxes = [each.box for each in self._coverages.values() if each]
        if not boxes:
            return "all of its points are noise, withheld or of a class that is left out"
        box = vecmath.bounding_box(np.stack(boxes)) / self._first.plan_unit
        extent = ", ".join(f"{edge:.9g}" for edge in box.flat)
        if self._crop is not None:
            return f"`crop=` leaves nothing of it; it spans {extent}"
        return f"its points cover fewer than 2 × 2 cells; they span {extent}"

    def _covered_cells(self, grid: Grid) -> Mask:
        """The cells in some file's box. A missing tile is not, even if there are tiles all round it."""
        is_covered = np.zeros(grid.shape, bool)
        margin = np.abs(grid.transform.diagonal()) * [[-1], [1]]
        for coverage in self._claims_in_crop():
            is_covered[geotransform.window(grid.transform, grid.shape, coverage.box + margin)] = True
        return is_covered

    def _terrain(self, layers: Layers, grid: Grid) -> Terrain:
        """Leaves out the margins that have no heights, and the layers that are empty."""
        rows, columns = (_span(np.isfinite(layers.ground), axis) for axis in (1, 0))

        def trimmed(layer: Floats) -> Floats | None:
            return layer[rows, columns] if layer.any() else None

        notes = [f"lidar in cells of {grid.cell_size:g} m", *layers.notes]
        if self._first.is_unit_assumed:
            notes.append("it names no CRS or unit, so it is taken to be in metres")
        image = layers.image()
        return Terrain(
            layers.ground[rows, columns],
            geotransform.window_transform(grid.transform, rows, columns),
            crs=self._crs,
            datum=self._first.datum,
            cover=trimmed(layers.cover),
            canopy=trimmed(layers.canopy),
            image=None if image is None else image[rows, columns],
            name=self._first.path.stem.removesuffix(".copc"),
            note="; ".join(notes),
        )


def _span(mask: Mask, axis: int) -> slice:
    """From the first to the last of the lines along `axis` that have a true cell."""
    indices = np.flatnonzero(mask.any(axis))
    return slice(indices[0], indices[-1] + 1)
