"""The normals of the ground and of roofs, from the heights around each point."""

import numpy as np

from umbracast.core import vecmath
from umbracast.core.arrays import Floats
from umbracast.geo.enu import EnuFrame
from umbracast.placement import clamping
from umbracast.scene.scene import Scene

#: Rise over run. Where the slopes on a point's two sides differ by more, one of them is a wall or a ridge.
_MAX_BEND = 0.5
#: Metres between a point and the places at which the heights around it are found.
_PROBE_DISTANCE = 0.1


def surface_normals(scene: Scene, positions: Floats, *, top: bool) -> Floats:
    """Return the normals (N, 3), in the scene's axes, at positions on its ground or its `top` surface."""
    enu = EnuFrame(scene)
    gradients = []
    for step in enu.directions_to_crs(np.eye(3)[:2])[:, :2] * _PROBE_DISTANCE:
        behind, ahead = (
            clamping.surface_heights(scene, positions[:, :2] + way, top=top) for way in (-step, step)
        )
        gradients.append(_gradient(behind, positions[:, 2], ahead, _PROBE_DISTANCE) / _PROBE_DISTANCE)
    return enu.directions_to_crs(_normals(*gradients))


def cell_normals(heights: Floats, rows: slice, columns: slice, cells_from_metres: Floats) -> Floats:
    """Return the ENU normals (rows, columns, 3) of a window of a raster.

    `cells_from_metres` (2, 2) takes a step east and north to one in rows and columns.
    """
    around = heights[max(rows.start - 1, 0) : rows.stop + 1, max(columns.start - 1, 0) : columns.stop + 1]
    margins = [
        (part.start == 0, part.stop == side)
        for part, side in zip((rows, columns), heights.shape, strict=True)
    ]
    z = np.pad(around, np.array(margins, int), constant_values=np.nan)
    row_spacing, column_spacing = np.linalg.norm(np.linalg.inv(cells_from_metres), axis=0)
    per_row = _gradient(z[:-2, 1:-1], z[1:-1, 1:-1], z[2:, 1:-1], row_spacing)
    per_column = _gradient(z[1:-1, :-2], z[1:-1, 1:-1], z[1:-1, 2:], column_spacing)
    return _normals(*(per_row * of_row + per_column * of_column for of_row, of_column in cells_from_metres.T))


def _gradient(behind: Floats, here: Floats, ahead: Floats, spacing: float) -> Floats:
    """The rise for each step: a central difference, or the gentler side's beside a wall, edge or hole."""
    before, after = here - behind, ahead - here
    gentler = np.where((np.abs(before) < np.abs(after)) | np.isnan(after), before, after)
    return np.nan_to_num(
        np.where(np.abs(after - before) < _MAX_BEND * spacing, (before + after) / 2, gentler)
    )


def _normals(east: Floats, north: Floats) -> Floats:
    return vecmath.normalize(np.stack([-east, -north, np.ones_like(east)], -1))
