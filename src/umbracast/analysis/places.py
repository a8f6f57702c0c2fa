"""Places to ask about: a grid over the scene, and samples on its faces."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from umbracast.errors import InputError, about
from umbracast.scene import space, values
from umbracast.scene.scene import Scene
from umbracast.scene.values import Floats
from umbracast.visibility.ground import ground_of
from umbracast.visibility.solids import world_triangles

MOST_CELLS, MOST_SAMPLES = 40_000_000, 15_000_000
_USUAL_CELLS, _USUAL_SAMPLES = 1_000_000, 200_000


@dataclass(frozen=True, eq=False)
class Grid:
    """Square cells, in rows from north to south."""

    west: float
    north: float
    resolution: float
    #: The surface's z at each cell's centre; NaN where there is none.
    heights: Floats

    def points(self, height: float = 0, cells: ArrayLike | None = None) -> Floats:
        """The centres, `height` above the surface, of the chosen cells or else of all that have a surface."""
        chosen = np.isfinite(self.heights) if cells is None else np.asarray(cells)
        rows, columns = np.nonzero(chosen)
        x, y = self.west + (columns + 0.5) * self.resolution, self.north - (rows + 0.5) * self.resolution
        return np.stack([x, y, self.heights[chosen] + height], 1)


@dataclass(frozen=True, eq=False)
class Samples:
    """Small triangles that together are the scene's faces."""

    #: Their centres, unit normals as their faces are wound, and square metres.
    points: Floats
    normals: Floats
    areas: Floats
    #: Their corners, (N, 3, 3).
    corners: Floats


def grid(
    scene: Scene, resolution: float | None = None, *, on: str = "ground", bounds: ArrayLike | None = None
) -> Grid:
    """A grid on the "ground" or on the "top" surface.

    It covers the scene, or `bounds`: west, south, east and north. Cell edges fall on multiples of
    `resolution`, which by default gives about a million cells.
    """
    with about("on"):
        on = values.choice("ground", "top")(on)
    with about("bounds"):
        low, high = (
            _checked(scene).bounds[:, :2] if bounds is None else values.floats(4)(bounds).reshape(2, 2)
        )
        if (high <= low).any():
            raise InputError(
                "there is no area between west, south, east and north"
                if bounds is not None
                else "the scene covers no ground"
            )
    step = _resolution(resolution, math.sqrt((high - low).prod() / _USUAL_CELLS))
    count = float(((high - low) / step + 1).prod())
    if count > MOST_CELLS:
        raise InputError(_too_fine(step, count, MOST_CELLS, "cells"))
    (west, south), (east, north) = np.floor(low / step + 1e-9), np.ceil(high / step - 1e-9)
    layout = Grid(
        west * step, north * step, step, np.zeros((max(int(north - south), 1), max(int(east - west), 1)))
    )
    ground, spots = ground_of(_checked(scene)), layout.points()[:, :2]
    layout.heights.flat[:] = ground.heights(spots) if on == "ground" else ground.tops(spots)
    return layout


def face_samples(scene: Scene, resolution: float | None = None) -> Samples:
    """Every face, façades included, cut into triangles of at most `resolution`² square metres."""
    vertices, faces = world_triangles(_checked(scene).placements())
    corners = vertices[faces]
    normals: Floats = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    areas = np.linalg.norm(normals, axis=1) / 2
    step = _resolution(resolution, math.sqrt(areas.sum() / _USUAL_SAMPLES) or 1)
    longest = _edge_lengths(corners).max(1)
    count = float((2 * np.maximum(areas / step**2, longest / step)).sum())
    if count > MOST_SAMPLES:
        raise InputError(_too_fine(step, count, MOST_SAMPLES, "samples"))

    done: list[tuple[Floats, Floats, Floats]] = []
    corners, normals, areas = corners[areas > 0], space.unit(normals[areas > 0]), areas[areas > 0]
    while True:  # halving each at its longest edge keeps the pieces stout
        lengths = _edge_lengths(corners)
        large = (areas > step**2) | (lengths.max(1) > 2 * step)
        done.append((corners[~large], normals[~large], areas[~large]))
        if not large.any():
            break
        turned = (lengths[large].argmax(1)[:, None] + np.arange(3)) % 3
        a, b, c = np.take_along_axis(corners[large], turned[..., None], 1).swapaxes(0, 1)
        corners = np.concatenate([np.stack([a, (a + b) / 2, c], 1), np.stack([(a + b) / 2, b, c], 1)])
        normals, areas = np.tile(normals[large], (2, 1)), np.tile(areas[large] / 2, 2)
    corners, normals, areas = map(np.concatenate, zip(*done, strict=True))
    return Samples(corners.mean(1), normals, areas, corners)


def round_length(length: float) -> float:
    """The nearest of 1, 2 or 5 times a power of ten."""
    power = 10.0 ** math.floor(math.log10(length))
    return float(f"{min((1, 2, 5, 10), key=lambda m: abs(math.log(m * power / length))) * power:.3g}")


def _checked(scene: Scene) -> Scene:
    if not values.instance_of(Scene)(scene).placements():
        raise InputError("the scene has no meshes")
    return scene


def _resolution(given: float | None, usual: float) -> float:
    with about("resolution"):
        return round_length(usual) if given is None else values.number(1e-12, ends=False)(given)


def _too_fine(step: float, count: float, most: int, what: str) -> str:
    enough = 1.1 * step * math.sqrt(count / most)
    needs = f"a resolution of {step:g} m needs {count:,.0f} {what}"
    return f"{needs}, past the limit of {most:,}; use {enough:.2g} m or more"


def _edge_lengths(corners: Floats) -> Floats:
    """Edge n runs from corner n to the next."""
    edges = np.roll(corners, -1, 1) - corners
    return np.asarray(np.sqrt(np.einsum("nij,nij->ni", edges, edges)))
