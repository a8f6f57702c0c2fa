"""Maps a camera's pixels to the scene and back, taking account of occlusion and of the scene's CRS."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from umbracast.analysis import line_of_sight
from umbracast.core import validate
from umbracast.core.arrays import Floats
from umbracast.errors import about
from umbracast.geo.enu import EnuFrame
from umbracast.placement.occluders import occluder_bvh
from umbracast.scene.optics.camera import Camera
from umbracast.scene.scene import Scene


class ImagePoints(NamedTuple):
    """Where N points appear in a camera's image.

    Attributes
    ----------
    pixels : ndarray of float, shape (N, 2)
        Pixels from the top left, or NaN where the lens cannot see the point, as behind the camera.
    hidden : ndarray of bool, shape (N,)
        Whether the image fails to show the point, because it is occluded, out of range or `outside`.
    outside : ndarray of bool, shape (N,)
        Whether the point is outside the frame.
    """

    pixels: Floats
    hidden: NDArray[np.bool_]
    outside: NDArray[np.bool_]


def pick(scene: Scene, camera: Camera, pixels: ArrayLike) -> line_of_sight.Hits:
    """Find the surface that each pixel of a camera shows.

    Parameters
    ----------
    scene : Scene
        The meshes and terrain to hit.
    camera : Camera
        Its lens distortion counts, and its range does not.
    pixels : array_like, shape (N, 2) or (2,)
        Columns and rows from the top left. The first pixel's centre is (0, 0).

    Returns
    -------
    Hits
        One row for each pixel. A pixel that shows the sky, or that the lens does not cover, is a miss.
    """
    enu, enu_camera = _camera_in_enu(scene, camera)
    with about("pixels"):
        given = validate.floats()(pixels)
        rows = validate.numeric(given[None] if given.ndim == 1 else given, None, 2)
        origins, directions = enu_camera.rays(rows)
    # A pixel that the lens does not cover has no ray, so it gets one of zero length.
    has_ray = np.isfinite(directions[:, 0])
    directions = np.where(has_ray[:, None], directions, enu_camera.axes[2])
    max_distances = np.where(has_ray, np.inf, 0)
    return line_of_sight.closest_hits_enu(enu, origins, directions, max_distances, for_light=False)


def to_pixels(scene: Scene, camera: Camera, points: ArrayLike) -> ImagePoints:
    """Find where points appear in a camera's image, and whether they are hidden.

    Unlike `Camera.project`, this allows for the scene's CRS and for the Earth's curvature.

    Parameters
    ----------
    scene : Scene
        The meshes and terrain that block the view.
    camera : Camera
        Its lens distortion counts.
    points : array_like, shape (N, 3) or (3,)
        Positions in the scene's coordinates.

    Returns
    -------
    ImagePoints
        A named tuple of `pixels` (N, 2) from the top left, which are NaN where the lens cannot see;
        `hidden` (N,), for points that the image does not show for any reason; and `outside` (N,),
        for those beyond its frame.
    """
    enu, enu_camera = _camera_in_enu(scene, camera)
    enu_points = _points_in_enu(enu, points)
    pixels = enu_camera.project(enu_points)
    hidden = line_of_sight.count_visible_enu(enu, [enu_camera], enu_points) == 0
    return ImagePoints(pixels, hidden, outside=~enu_camera.contains_pixels(pixels))


def pixel_density(scene: Scene, camera: Camera, points: ArrayLike) -> Floats:
    """Find how sharply a camera sees a small target that faces it at each point.

    Parameters
    ----------
    scene : Scene
        The meshes and terrain that block the view.
    camera : Camera
        Its lens, image size and range all count.
    points : array_like, shape (N, 3) or (3,)
        Positions in the scene's coordinates.

    Returns
    -------
    ndarray of float, shape (N,)
        Pixels a metre in the direction that has the fewest, or 0 where the point is not seen.
    """
    enu, enu_camera = _camera_in_enu(scene, camera)
    enu_points = _points_in_enu(enu, points)
    caster = occluder_bvh(enu).caster
    (seen,) = line_of_sight.seen_by_each(caster, [enu_camera], enu_points, None, lambda _, indices: indices)
    densities = np.zeros(len(enu_points))
    densities[seen] = enu_camera.density(enu_points[seen])
    return densities


def _camera_in_enu(scene: Scene, camera: Camera) -> tuple[EnuFrame, Camera]:
    """Validate both, and return the scene's ENU frame with the camera in it."""
    with about("scene"):
        enu = EnuFrame(validate.instance_of(Scene)(scene))
    with about("camera"):
        return enu, enu.viewpoint_to_enu(validate.instance_of(Camera)(camera))


def _points_in_enu(enu: EnuFrame, points: ArrayLike) -> Floats:
    with about("points"):
        return enu.to_enu(validate.points(points))
