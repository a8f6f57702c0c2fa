"""Lines of sight over a terrain that is too large to triangulate, or not worth it."""

import numpy as np
from numpy.typing import NDArray

from umbracast.analysis.exposure.raster_frame import RasterFrame
from umbracast.analysis.viewpoints import (
    RAY_END_EPSILON,
    eye_position,
    rays_to,
)
from umbracast.core.arrays import Floats
from umbracast.geo.enu import EnuFrame
from umbracast.geo.terrain_mesh import MAX_MESHED_CELLS
from umbracast.raycast.horizon.sight_lines import are_clear
from umbracast.scene.projectors import Viewpoint
from umbracast.scene.scene import Scene

#: A terrain with no more cells than this is triangulated for any query, which takes about a second.
_MIN_MARCHED_CELLS = 1_100_000


def marches_terrain(scene: Scene, ray_count: int) -> bool:
    """Whether the terrain is tested as a raster, because it is too large to triangulate or not worth it."""
    cell_count = scene.terrain.heights.size if scene.terrain else 0
    return cell_count > min(max(ray_count, _MIN_MARCHED_CELLS), MAX_MESHED_CELLS)


def clears_terrain(enu: EnuFrame, viewpoint: Viewpoint, points: Floats) -> NDArray[np.bool_]:
    """Whether the line from each point (N, 3) to the viewpoint stays above the terrain, or on it."""
    raster = RasterFrame(enu)
    positions = np.add(enu.to_crs(points), (0, 0, raster.tolerance))
    starts = raster.locate(positions)
    lengths: Floats | float
    if (eye := eye_position(viewpoint)) is not None and not getattr(viewpoint, "ortho_height", None):
        # Between two CRSs a long step is not quite linear, so it is taken from its ends.
        steps, lengths = raster.locate(enu.to_crs(np.array([eye]))) - starts, 1 - RAY_END_EPSILON
    else:
        direction, lengths = rays_to(viewpoint, points)
        steps = np.broadcast_to(np.r_[raster.cells_from_metres @ direction[:2], direction[2]], points.shape)
    field = raster.surface_field(with_canopy=True)
    is_clear = are_clear(field, starts, steps, np.broadcast_to(lengths, len(points)))
    return is_clear & ~raster.is_buried(positions, with_canopy=True)
