"""Arranges points in tiles of 16 groups of 16, and puts the tiles' results back in the points' order."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from umbracast.core.arrays import Floats, Integers
from umbracast.raycast.hilbert import Keys
from umbracast.raycast.jit import kernel
from umbracast.raycast.queries.point_tiles import MIN_TILE_SIZE, next_tile_size
from umbracast.raycast.simd import WIDTH
from umbracast.raycast.traversal import TILE_SIZE


class Tiles(NamedTuple):
    """T tiles. Arrays that the shadow casters at hand do not need are None."""

    #: Whether each place (T, 256) holds a point that may be lit. A tile's points end at its `sizes` (T,).
    is_open: NDArray[np.bool_]
    sizes: Integers
    #: Shape (T, 256, 3), in the meshes' frame.
    points: Floats | None
    normals: Floats | None
    #: For height fields: the points' rows and columns (T, 256, 2), or those of each block's first cell
    #: (T, 1, 2); and their heights (T, 256).
    cells: Floats | None
    heights: Floats | None

    def select(self, tiles: slice) -> "Tiles":
        return Tiles(*(None if array is None else array[tiles] for array in self))  # type: ignore[arg-type]


class Tiling(Protocol):
    """Points that are put in tiles a few at a time, which bounds the memory that the tiles take."""

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of an array with a value for each point."""

    @property
    def tile_count(self) -> int: ...

    def tiles(self, which: slice) -> Tiles: ...

    def add_to(self, totals: Floats, which: slice, sums: Floats) -> None:
        """Adds some tiles' `sums` (B, T, 256) to `totals`, which has B bands of `shape`."""


class PointTiling:
    """Any points, in tiles of neighbours along a Hilbert curve."""

    def __init__(
        self,
        keys: Keys,
        index_mask: int,
        points: Floats,
        normals: Floats | None,
        on_raster: Floats | None = None,
        is_open: NDArray[np.bool_] | None = None,
    ) -> None:
        """`keys` and `index_mask` come from `sorted_keys`. `on_raster` (N, 3) is row, column and height."""
        starts = np.empty(len(keys) // MIN_TILE_SIZE + 2, np.int64)
        self._starts = starts[: _find_tile_starts(keys, starts) + 1]
        self._keys, self._index_mask = keys, index_mask
        self._points, self._normals, self._on_raster, self._is_open = points, normals, on_raster, is_open
        self.shape = (len(keys),)
        self.tile_count = len(self._starts) - 1

    def indices(self, which: slice) -> tuple[Integers, NDArray[np.bool_]]:
        """The index (T, 256) of the point in each place of some tiles, and whether that place is used."""
        places = self._starts[:-1][which, None] + np.arange(TILE_SIZE)
        ends = self._starts[1:][which, None]
        return self._keys[np.minimum(places, ends - 1)] & self._index_mask, places < ends

    def tiles(self, which: slice) -> Tiles:
        indices, is_used = self.indices(which)
        on_raster = None if self._on_raster is None else self._on_raster.take(indices, 0)
        return Tiles(
            is_open=is_used if self._is_open is None else is_used & self._is_open[indices],
            sizes=is_used.sum(1),
            points=self._points.take(indices, 0),
            normals=None if self._normals is None else self._normals[indices],
            cells=None if on_raster is None else on_raster[..., :2],
            heights=None if on_raster is None else on_raster[..., 2],
        )

    def add_to(self, totals: Floats, which: slice, sums: Floats) -> None:
        indices, is_used = self.indices(which)
        totals[:, indices[is_used]] += sums[:, is_used]


class CellBlock(NamedTuple):
    """What a `CellTiling` needs to know about a rectangle of cells. Each array starts with its two axes."""

    is_open: NDArray[np.bool_]
    #: On the scale of the height fields. They are finite, even where a cell is not open.
    heights: Floats
    points: Floats | None
    normals: Floats | None


class CellTiling:
    """A window of the height fields' own raster, in blocks of 16 × 16 cells that are numbered row by row."""

    def __init__(self, window: tuple[range, range], read: Callable[[slice, slice], CellBlock]) -> None:
        """`read` takes slices of the window's rows and columns."""
        self._window, self._read = window, read
        self.shape = len(window[0]), len(window[1])
        tile_rows, self._tiles_per_row = (-(-side // WIDTH) for side in self.shape)
        self.tile_count = tile_rows * self._tiles_per_row

    def tiles(self, which: slice) -> Tiles:
        blocks = [self._read(rows, columns) for rows, columns in self._rectangles(which)]

        def gather(name: str, padding: Any = "edge") -> Any:
            arrays = [getattr(block, name) for block in blocks]
            return (
                None if arrays[0] is None else np.concatenate([_to_tiles(each, padding) for each in arrays])
            )

        numbers = np.arange(*which.indices(self.tile_count))
        corners = WIDTH * np.column_stack(np.divmod(numbers, self._tiles_per_row))
        return Tiles(
            is_open=gather("is_open", "constant"),
            sizes=np.full(len(numbers), TILE_SIZE),
            points=gather("points"),
            normals=gather("normals"),
            cells=np.add(corners, [axis.start for axis in self._window])[:, None],
            heights=gather("heights"),
        )

    def add_to(self, totals: Floats, which: slice, sums: Floats) -> None:
        for rows, columns in self._rectangles(which):
            part = totals[:, rows, columns]
            _, height, width = part.shape
            down, across = -(-height // WIDTH), -(-width // WIDTH)
            blocks, sums = sums[:, : down * across], sums[:, down * across :]
            cells = blocks.reshape(-1, down, across, WIDTH, WIDTH).swapaxes(2, 3)
            part += cells.reshape(-1, down * WIDTH, across * WIDTH)[:, :height, :width]

    def _rectangles(self, which: slice) -> list[tuple[slice, slice]]:
        """The rows and columns of a range of tiles: the rest of one row of tiles, whole rows, and a start."""
        first, end, _ = which.indices(self.tile_count)
        rectangles = []
        while first < end:
            row, column = divmod(first, self._tiles_per_row)
            across = min(self._tiles_per_row - column, end - first)
            down = (end - first) // across if across == self._tiles_per_row else 1
            rows = slice(WIDTH * row, min(WIDTH * (row + down), self.shape[0]))
            rectangles.append((rows, slice(WIDTH * column, min(WIDTH * (column + across), self.shape[1]))))
            first += down * across
        return rectangles


def _to_tiles(cells: NDArray[Any], padding: Any) -> NDArray[Any]:
    """Cuts an array (rows, columns, ...) into tiles (T, 256, ...). `padding` is a mode of `np.pad`."""
    rows, columns, *rest = cells.shape
    if rows % WIDTH or columns % WIDTH:
        cells = np.pad(cells, [(0, -rows % WIDTH), (0, -columns % WIDTH)] + [(0, 0)] * len(rest), padding)
    blocks = cells.reshape(len(cells) // WIDTH, WIDTH, -1, WIDTH, *rest).swapaxes(1, 2)
    return blocks.reshape(-1, TILE_SIZE, *rest)


@kernel
def _find_tile_starts(keys: Keys, starts: Integers) -> int:
    """Writes where each tile starts and where the last one ends, and returns the number of tiles."""
    count = starts[0] = 0
    while starts[count] < len(keys):
        starts[count + 1] = starts[count] + next_tile_size(keys, starts[count])
        count += 1
    return count
