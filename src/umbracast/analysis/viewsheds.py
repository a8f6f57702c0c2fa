"""What observers see of the ground, the roofs or every face."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from umbracast.analysis import places
from umbracast.analysis.results import Faces, Raster
from umbracast.analysis.sight import count_visible
from umbracast.analysis.viewpoints import placed_viewpoints, position_of
from umbracast.errors import InputError, about, warn
from umbracast.scene import space, values
from umbracast.scene.observer import Observer
from umbracast.scene.paint import Viewpoint
from umbracast.scene.scene import Scene
from umbracast.scene.values import Floats
from umbracast.visibility.ground import ground_of

Viewpoints = Viewpoint | Iterable[Viewpoint]


def viewshed(
    scene: Scene,
    observers: Viewpoints,
    target_height: float = 0,
    curvature: float = 6 / 7,
    *,
    resolution: float | None = None,
    on: str = "ground",
    bounds: ArrayLike | None = None,
) -> Raster:
    """How many of the observers see each cell of a grid, `target_height` above the "ground" or the "top".

    Ground inside buildings is left out, unless that is where the observers are. Without `bounds`
    the grid covers the scene, as far as the observers' ranges reach. `curvature` is the share of
    the Earth's that counts; a scene with no place on the Earth is taken as it is modelled.
    """
    with about("target_height"):
        target_height = values.finite(target_height)
    with about("curvature"):
        values.finite(curvature)
    placed, eyes = _observers(scene, observers)
    layout = places.grid(
        scene, resolution, on=on, bounds=_in_range(scene, placed) if bounds is None else bounds
    )
    cells, ground = np.isfinite(layout.heights), ground_of(scene)
    indoors = _indoors(scene, placed, eyes)
    if on.strip().lower() == "ground" and len(indoors) < len(placed):
        shut = np.zeros_like(cells)
        shut[cells] = ground.is_enclosed(layout.points())
        shut[shut] = count_visible(scene, indoors, layout.points(target_height, shut)) == 0
        cells &= ~shut
    if not cells.any():
        raise InputError("there is no open ground to look at; try the top surface")
    counts = np.zeros(cells.shape, np.int32)
    counts[cells] = count_visible(scene, placed, layout.points(target_height, cells))
    return Raster(np.ma.MaskedArray(counts, ~cells), layout, target_height, len(placed), eyes)


def face_viewshed(scene: Scene, observers: Viewpoints, *, resolution: float | None = None) -> Faces:
    """How many of the observers see each piece of the meshes' faces, from whichever side.

    Faces shut inside solids, such as the undersides of buildings, are left out, unless that is
    where the observers are.
    """
    placed, eyes = _observers(scene, observers)
    samples, ground = places.face_samples(scene, resolution), ground_of(scene)
    counts = count_visible(scene, placed, samples.points)
    step = 1e-4 * space.diagonal(scene.bounds) * samples.normals
    open_front, open_back = (~ground.is_enclosed(samples.points + way * step) for way in (1, -1))
    kept = open_front | open_back | (counts > 0) | (len(_indoors(scene, placed, eyes)) == len(placed))
    # The result is drawn just off the side that is out in the open, or failing that towards an observer.
    toward = np.einsum("ij,ij->i", eyes[0] - samples.points, step) > 0 if len(eyes) else open_front
    lifts = np.where(np.where(open_front != open_back, open_front, toward)[:, None], step, -step)
    return Faces(
        counts[kept],
        places.Samples(*(array[kept] for array in vars(samples).values())),
        lifts[kept],
        len(placed),
    )


def _observers(scene: Scene, given: Viewpoints) -> tuple[list[Viewpoint], Floats]:
    placed = placed_viewpoints(scene, given)
    if not placed:
        raise InputError("there are no observers")
    return placed, np.reshape([eye for eye in map(position_of, placed) if eye is not None], (-1, 3))


def _indoors(scene: Scene, placed: list[Viewpoint], eyes: Floats) -> list[Viewpoint]:
    shut = ground_of(scene).is_enclosed(eyes)
    if shut.any():
        x, y, _ = eyes[shut.argmax()]
        others = f", and so are {shut.sum() - 1} more" * int(shut.sum() > 1)
        warn(f"the observer at ({x:.12g}, {y:.12g}) is inside a building or under the ground{others}")
    with_eyes = [each for each in placed if position_of(each) is not None]
    return [each for each, inside in zip(with_eyes, shut, strict=True) if inside]


def _in_range(scene: Scene, placed: list[Viewpoint]) -> Floats | None:
    """West, south, east and north of the part of the scene that ranges reach; None for all of it."""
    ranged = [each for each in placed if isinstance(each, Observer) and each.range]
    if len(ranged) < len(placed):
        return None
    reached = space.box_of(np.array([each.eye[:2] + np.array([[-1], [1]]) * each.range for each in ranged]))
    box = np.clip(reached, *scene.bounds[:, :2])
    return box.ravel() if (box[1] > box[0]).all() else None
