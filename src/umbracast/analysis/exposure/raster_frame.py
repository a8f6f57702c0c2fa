"""The frame in which a terrain casts shadows without being triangulated: rows, columns and heights."""

import numpy as np
from numpy.typing import NDArray

from umbracast.core.arrays import Floats
from umbracast.geo import geodesy, geotransform, longitude
from umbracast.geo.enu import EnuFrame
from umbracast.raycast.directional.height_field import HeightField, build_height_field
from umbracast.raycast.vec3 import EPSILON


class RasterFrame:
    """Relates a terrain's cells to the scene's ENU frame, and builds its height fields.

    A height in this frame has the ENU frame's drop for the Earth's curvature, and counts from the middle of
    the terrain's range, which makes the most of float32.
    """

    def __init__(self, enu: EnuFrame) -> None:
        scene = enu.scene
        assert scene.terrain
        self._terrain, self._enu = scene.terrain, enu
        self._crs, self._terrain_crs = scene.crs, scene.terrain_crs
        self._middle = np.subtract(self._terrain.heights.shape, 1) / 2
        rows, columns = (self._middle + np.array([(0, 0), (1, 0), (0, 1)])).T
        xy = geotransform.cell_centres(self._terrain.transform, rows, columns)
        center, *neighbours = enu.to_enu(geodesy.reproject(xy, self._terrain_crs, self._crs))
        self._center, self._metres_from_cells = center, (neighbours - center).T
        self._level = float(self._terrain.bounds[:, 2].mean())
        #: The matrix (2, 2) from a step east and north to one in rows and columns.
        self.cells_from_metres = np.linalg.inv(self._metres_from_cells)
        self._key = (
            self._terrain.version,
            enu.drop_per_square_metre,
            *center,
            *self._metres_from_cells.ravel(),
        )

    @property
    def tolerance(self) -> float:
        """A point within this many metres of the terrain's surface lies on it."""
        corners = np.array([[0], [2]]) * self._middle
        drop = self._drop(corners[:, :1], corners[:, 1]).max()
        return 4 * float(EPSILON) * float(np.abs(self._terrain.bounds[:, 2]).max() + drop + 1)

    def steepest_gradient(self) -> float:
        """An upper bound on the rise over run of the surface's triangles."""
        surface, spacings = self._terrain.surface, np.linalg.norm(self._metres_from_cells, axis=0)
        rises = [np.fmax.reduce(np.abs(np.diff(surface, axis=axis)), None, initial=0) for axis in (0, 1)]
        return float(np.hypot(*(rises / spacings)))

    def _to_terrain_crs(self, positions: Floats) -> Floats:
        """Return the x and y (N, 2), in the terrain's CRS, of positions in the scene's."""
        middle_x = self._terrain.bounds[:, 0].mean()
        return longitude.reproject_near(positions[:, :2], self._crs, self._terrain_crs, middle_x)

    def locate(self, positions: Floats) -> Floats:
        """Convert positions (N, 3) in the scene's CRS to fractional rows and columns, and heights."""
        cells = geotransform.rowcol_at(self._terrain.transform, self._to_terrain_crs(positions))
        return np.column_stack([cells, positions[:, 2] - self._level - self._drop(*cells.T)])

    def is_buried(self, positions: Floats, *, with_canopy: bool) -> NDArray[np.bool_]:
        """Whether each position (N, 3) in the scene's CRS is under the surface.

        The march cannot tell, since a steep ray may come up through the surface before it crosses any edge.
        """
        surface = self._terrain.heights_at(self._to_terrain_crs(positions), top=True, canopy=with_canopy)
        return np.asarray(positions[:, 2] < surface)

    def heights(self, elevations: Floats, rows: slice, columns: slice = slice(None)) -> Floats:
        """Convert the elevations of a window of cells. Equal elevations of a cell give equal heights."""
        row_count, column_count = self._terrain.heights.shape
        drops = self._drop(
            np.arange(row_count, dtype=float)[rows, None], np.arange(column_count, dtype=float)[columns]
        )
        return np.asarray(elevations - (drops + self._level), np.float32)

    def surface_field(self, *, with_canopy: bool) -> HeightField:
        """The land and its buildings, and perhaps its trees, as one solid surface."""
        surface = self._terrain.surface if with_canopy else self._terrain.built_surface
        return self._terrain.cached(
            f"height_field{surface is self._terrain.surface}",
            self._key,
            lambda: build_height_field(surface.shape, lambda rows: self.heights(surface[rows], rows)),
        )

    def crown_field(self, trunk: float) -> HeightField:
        """The canopy as a box in each cell, which starts the fraction `trunk` of the way up the tree."""
        ground, canopy = self._terrain.heights, self._terrain.canopy
        assert canopy is not None

        def at_fraction(fraction: float, rows: slice) -> Floats:
            return self.heights(
                ground[rows] + np.where(canopy[rows] > 0, fraction * canopy[rows], np.nan), rows
            )

        return self._terrain.cached(
            "crown_field",
            (self._key, trunk),
            lambda: build_height_field(
                ground.shape, lambda rows: at_fraction(1, rows), lambda rows: at_fraction(trunk, rows)
            ),
        )

    def _drop(self, rows: Floats, columns: Floats) -> Floats:
        """The curvature's drop at cells. The squared distance is expanded, so that few terms are 2D."""
        per_row, per_column = np.sqrt(self._enu.drop_per_square_metre) * self._metres_from_cells.T
        center = np.sqrt(self._enu.drop_per_square_metre) * self._center
        down, across = rows - self._middle[0], columns - self._middle[1]
        of_row = center @ center + down * (2 * center @ per_row + down * (per_row @ per_row))
        of_column = across * (2 * center @ per_column + across * (per_column @ per_column))
        return np.asarray(of_row + of_column + down * (2 * per_row @ per_column) * across)
