"""Loads cameras from a table, and mounts them at their heights above the scene's ground."""

import numpy as np

from umbracast.analysis.plausibility import check_plausible
from umbracast.errors import about
from umbracast.geo.geodesy import as_crs
from umbracast.io.files import PathLike
from umbracast.io.tables.camera_tables import read_cameras
from umbracast.placement.clamping import clamp_to_ground
from umbracast.scene.optics.camera import Camera
from umbracast.scene.scene import Scene


def load_cameras(
    path: PathLike, scene: Scene, *, crs: object = None, layer: str | None = None, encoding: str | None = None
) -> list[Camera]:
    """Load cameras from a table of their positions, aims and datasheet figures.

    Parameters
    ----------
    path : str or path
        A CSV file, a workbook or a vector file of points. The manual's page on cameras lists the columns.
    scene : Scene
        The scene to mount them in. Each camera is at its `height` above its `z`, or above the scene's
        ground if it has no `z`. The cameras are not added to the scene.
    crs : str, int or pyproj.CRS, optional
        The CRS of the positions, if the file does not state it. The default is the scene's.
    layer : str, optional
        The sheet of a workbook, or the layer of a vector file, if several hold positions.
    encoding : str, optional
        The encoding of a CSV file that is not UTF-8, such as ``"cp1252"`` or ``"gbk"``.

    Returns
    -------
    list of Camera
        One for each row, in the scene's coordinates.
    """
    rows = read_cameras(path, scene, as_crs(crs), layer, encoding)
    cameras = []
    check_plausible(scene)
    with about(path):
        bases = clamp_to_ground(scene, np.array([row.position for row in rows]), "camera")
        for row, base in zip(rows, bases, strict=True):
            with about(row.location):
                cameras.append(Camera.from_datasheet(base + np.array([0, 0, row.height]), **row.settings))
    return cameras
