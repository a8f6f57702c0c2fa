"""Terrain as a height field: a digital elevation model (DEM) with a geotransform."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from umbracast.core import validate, vecmath
from umbracast.core.arrays import Floats, Pixels
from umbracast.core.color import as_image
from umbracast.core.tracking import Tracked, Validated
from umbracast.errors import InputError
from umbracast.geo import geodesy, geotransform, longitude


def _as_raster(value: object) -> Floats:
    """Converts to a read-only float32 raster, with NaN for masked cells."""
    filled = np.ma.filled(value.astype(float), np.nan) if isinstance(value, np.ma.MaskedArray) else value
    array = validate.numeric(filled, None, None)
    if min(array.shape) < 2:
        raise InputError(f"expected at least 2 × 2 cells, got {array.shape}")
    return validate.read_only(array, np.float32)


@dataclass(eq=False, repr=False)
class Terrain(Tracked):
    """Ground that is given as a raster of heights. A scene holds at most one terrain.

    Its surface has a vertex at each cell's centre. Each square of four vertices is split into two
    triangles along its lower diagonal. Use `load_terrain` to read one from a file.

    Parameters
    ----------
    heights : array_like, shape (rows, columns)
        Elevations in metres, at least 2 × 2, stored as float32. A NaN or masked cell is a hole.
    transform : array_like of 6 numbers, or affine.Affine
        The geotransform in rasterio's order, in the units of `crs`. For a north-up raster this is
        (cell width, 0, west edge, 0, -cell height, north edge). It is stored with shape (2, 3).
    crs : str or CRS object, optional
        The CRS of `transform`, such as "EPSG:32632". By default it is the scene's.
    datum : {"sea", "ellipsoid"}, default "sea"
        The surface that the heights are measured from.
    cover : array_like, shape (rows, columns), optional
        The height in metres of buildings above the ground in each cell. Cover blocks sight and casts
        shadows, and the ground under it is built on. Negative and NaN values count as 0.
    canopy : array_like, shape (rows, columns), optional
        The same for trees. They block sight and cast shadows too, but the ground under them is open
        ground in shade, which counts in maps, zones and areas.
    image : array_like or PIL.Image.Image, optional
        A grey, RGB or RGBA image that is stretched over the whole raster. Without one, the terrain is
        tinted by elevation.
    name : str, default ""
        A label for messages and reports.
    note : str, default ""
        What `load_terrain` took for ground, buildings and trees, in words. Every result records it.
    source : dict, optional
        The arguments with which `load_terrain` made this terrain, so that `save_scene` can refer to the
        file. Changing any field other than `name` resets it to None.
    """

    heights: Validated[Floats] = Validated(_as_raster)
    transform: Validated[Floats] = Validated(geotransform.as_transform)
    _: KW_ONLY
    crs: Validated[str | None] = Validated(geodesy.as_crs, None)
    datum: Validated[str] = Validated(validate.choice("sea", "ellipsoid"), "sea")
    cover: Validated[Floats | None] = Validated(validate.optional(_as_raster), None)
    canopy: Validated[Floats | None] = Validated(validate.optional(_as_raster), None)
    image: Validated[Pixels | None] = Validated(validate.optional(as_image), None)
    name: Validated[str] = Validated(validate.instance_of(str), "")
    note: Validated[str] = Validated(validate.instance_of(str), "")
    source: dict[str, Any] | None = None

    def __post_init__(self) -> None:
        _ = self.bounds  # Raises now if the heights, the cover or the canopy cannot be used.

    def __setattr__(self, name: str, value: object) -> None:
        # `name` and `source` are only labels, so they leave the version, and with it the caches, alone.
        if name == "name":
            vars(self)[name] = validate.instance_of(str)(value)
        elif name == "source":
            vars(self)[name] = value
        else:
            super().__setattr__(name, value)
            self.source = None

    def __repr__(self) -> str:
        return f"<Terrain {self.name!r}: {self.heights.shape[1]} x {self.heights.shape[0]} cells>"

    @property
    def surface(self) -> Floats:
        """The digital surface model (rows, columns): `heights` plus any `cover` or `canopy`, in metres."""
        if self.canopy is None:
            return self.built_surface
        return self.cached(
            "surface", self.version, lambda: _as_raster(np.maximum(self.built_surface, self._tops("canopy")))
        )

    @property
    def built_surface(self) -> Floats:
        """The `surface` (rows, columns) without its trees: `heights` plus any `cover`, in metres."""
        if self.cover is None:
            return self.heights
        return self.cached("built_surface", self.version, lambda: _as_raster(self._tops("cover")))

    def _tops(self, layer_name: str) -> Floats:
        """Returns the elevations of the top of the cover or of the canopy."""
        layer = getattr(self, layer_name)
        if layer.shape != self.heights.shape:
            raise InputError(
                f"Terrain {layer_name}: expected the shape {self.heights.shape}, got {layer.shape}"
            )
        return np.asarray(self.heights + np.fmax(layer, 0))

    def holes(self) -> NDArray[np.bool_]:
        """Returns a new boolean array (rows, columns) that is True where a cell has no height."""
        has_holes = self.cached("has_holes", self.version, lambda: np.isnan(self.heights.min()))
        return np.isnan(self.heights) if has_holes else np.zeros(self.heights.shape, bool)

    @property
    def bounds(self) -> Floats:
        """The minimum and maximum corners (2, 3) of `surface`, in the terrain's own CRS.

        The box reaches the centres of the outermost cells, not their edges.
        """

        def compute() -> Floats:
            low = np.fmin.reduce(self.surface, None)
            high = np.fmax.reduce(self.surface, None)
            if not np.isfinite([low, high]).all():
                problem = "there are none" if np.isnan(low) else "one is infinite"
                raise InputError(f"Terrain heights: {problem}")
            footprint = vecmath.bounding_box(geotransform.corner_centres(self.transform, self.heights.shape))
            return np.column_stack([footprint, [low, high]])

        return self.cached("bounds", self.version, compute)

    @property
    def triangle_count(self) -> int:
        """The number of triangles at full resolution, counting holes as if they were filled."""
        return int(2 * np.subtract(self.heights.shape, 1).prod())

    def heights_at(
        self, xy: Floats, *, top: bool = False, canopy: bool = True, beyond: bool = False
    ) -> Floats:
        """Interpolates heights on the terrain's triangles.

        Parameters
        ----------
        xy : ndarray, shape (N, 2)
            Positions in the terrain's own CRS.
        top : bool, default False
            Whether to include the `cover` and the `canopy`.
        canopy : bool, default True
            If false, `top` includes only the `cover`.
        beyond : bool, default False
            Whether a position outside the raster takes the height of the nearest edge, instead of NaN.

        Returns
        -------
        ndarray, shape (N,)
            Heights in metres, with NaN in holes.
        """
        heights = self.heights
        if top:
            heights = self.surface if canopy else self.built_surface
        cells = geotransform.rowcol_at(self.transform, longitude.wrap(xy, self.crs, self.bounds[:, 0].mean()))
        last = np.subtract(heights.shape, 1)
        inside = ((cells >= -0.5) & (cells <= last + 0.5)).all(1) | beyond
        cells = cells.clip(0, last)
        first_corner = np.minimum(cells.astype(int), last - 1)
        row, column = first_corner.T
        down, across = (cells - first_corner).T
        # Corners and twist are as in `geotransform.triangulate_heights`, so that both pick the same diagonal.
        a, b, c, d = (heights[row + i, column + j].astype(float) for i in (0, 1) for j in (0, 1))
        twist = a + d - b - c
        weight_of_d = np.where(twist > 0, np.maximum(down + across - 1, 0), np.minimum(down, across))
        z = a + across * (b - a) + down * (c - a) + twist * weight_of_d
        # Beside a hole a corner is missing, so the nearest cell's height is used instead.
        nearest = heights[tuple(cells.round().astype(int).T)]
        return np.where(inside, np.where(np.isnan(z), nearest, z), np.nan)
