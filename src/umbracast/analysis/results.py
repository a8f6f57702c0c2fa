"""Counts of observers, over a grid or over faces, and the files that they can become."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from umbracast.analysis.places import Grid, Samples, round_length
from umbracast.io import mesh_writers, tables
from umbracast.io.files import PathLike, output_suffix
from umbracast.scene.color import as_color
from umbracast.scene.material import tint
from umbracast.scene.mesh import Mesh
from umbracast.scene.primitives import grid_faces
from umbracast.scene.values import Floats, Integers

RASTER_SUFFIXES = (".tif", ".tiff", ".png", ".geojson", ".csv", *mesh_writers.SUFFIXES)
FACE_SUFFIXES = (".csv", *mesh_writers.SUFFIXES)
_HIDDEN = as_color("#e0655f")
#: From seen by one to seen by the most. They differ from hidden in lightness too, for the colour-blind.
_SEEN = np.array([as_color(code) for code in ("#b4f0a8", "#3fbf9a", "#1d6fa5")])
#: Neighbouring cells that differ in height by more than this many cell widths lie across a wall.
_CLIFF = 3


def palette(most: int) -> Floats:
    """An sRGB colour for each count from 0 to `most`."""
    along = np.linspace(0, len(_SEEN) - 1, max(most, 1))
    return np.vstack(
        [_HIDDEN, np.stack([np.interp(along, range(len(_SEEN)), channel) for channel in _SEEN.T], 1)]
    )


@dataclass(frozen=True, eq=False)
class Raster:
    #: How many observers see each cell. Cells with no surface, or inside buildings, are masked.
    values: np.ma.MaskedArray[Any, Any]
    grid: Grid
    target_height: float
    observer_count: int
    #: The observers' positions, (N, 3).
    eyes: Floats

    @property
    def area(self) -> float:
        """The square metres of all cells that count, seen from above."""
        return float(self.values.count() * self.grid.resolution**2)

    @property
    def visible_area(self) -> float:
        return float(np.count_nonzero(self.values.filled(0)) * self.grid.resolution**2)

    def mesh(self) -> Mesh:
        """A coloured sheet just over the surface, to add to the scene."""
        layout, cells = self.grid, ~np.ma.getmaskarray(self.values)
        heights = np.where(cells, layout.heights, np.nan).ravel()
        faces = grid_faces(*cells.shape)
        a, b, c = heights[faces.T]
        faces = faces[
            np.maximum(np.maximum(a, b), c) - np.minimum(np.minimum(a, b), c) <= _CLIFF * layout.resolution
        ]
        vertices, counts = layout.points(0.2 * layout.resolution, cells), self.values.compressed()
        colors = palette(int(counts.max()))[counts]
        return Mesh(
            vertices,
            (np.cumsum(cells) - 1)[faces],
            colors=colors,
            material=tint(),
            cast_shadow=False,
            name="viewshed",
        )

    def save(self, path: PathLike) -> None:
        """Writes a GeoTIFF, a PNG map, GeoJSON polygons, a CSV row a cell, or a coloured GLB or PLY."""
        suffix, layout = output_suffix(path, RASTER_SUFFIXES), self.grid
        corner = layout.west, layout.north, layout.resolution
        if suffix in mesh_writers.SUFFIXES:
            mesh_writers.save_mesh(self.mesh(), path)
        elif suffix == ".csv":
            points = layout.points(self.target_height, ~np.ma.getmaskarray(self.values))
            save_counts(path, points, self.values.compressed())
        elif suffix == ".png":
            self._save_map(path)
        else:
            from umbracast.io import rasters

            if suffix == ".geojson":
                rasters.save_polygons(self.values, corner, path)
            else:
                rasters.save_geotiff(
                    self.values,
                    corner,
                    path,
                    {"observers": self.observer_count, "target_height": self.target_height},
                )

    def _save_map(self, path: PathLike) -> None:
        from umbracast.io.maps import Legend, save_map

        layout, most = self.grid, max(int(self.values.max()), 1)
        colors = palette(most)
        steps = np.unique(np.linspace(1, most, 6).round().astype(int)).tolist()
        labels = {0: "Hidden"} | {n: "Visible" if self.observer_count == 1 else f"Seen by {n}" for n in steps}
        who = f"{self.observer_count} observer{'s' * (self.observer_count > 1)}"
        above = f", {self.target_height:g} m above the surface" if self.target_height else ""
        save_map(
            path,
            np.ma.MaskedArray(
                colors[self.values.filled(0)], np.repeat(np.ma.getmaskarray(self.values)[..., None], 3, -1)
            ),
            layout.heights,
            (layout.west, layout.north, layout.resolution),
            Legend(
                title=summary(self),
                caption=f"{who}, cells of {layout.resolution:g} m{above}",
                entries={label: colors[count].tolist() for count, label in labels.items()},
                scale_bar=round_length(self.values.shape[1] * layout.resolution / 6),
            ),
            self.eyes,
        )


@dataclass(frozen=True, eq=False)
class Faces:
    #: How many observers see each sample.
    values: Integers
    samples: Samples
    #: For drawing: a small step off each sample's open side.
    lifts: Floats
    observer_count: int

    @property
    def area(self) -> float:
        return float(self.samples.areas.sum())

    @property
    def visible_area(self) -> float:
        return float(self.samples.areas[self.values > 0].sum())

    def mesh(self) -> Mesh:
        """Coloured triangles just off the faces, to add to the scene."""
        vertices = (self.samples.corners + self.lifts[:, None]).reshape(-1, 3)
        colors = palette(int(self.values.max()))[self.values.repeat(3)]
        return Mesh(
            vertices,
            np.arange(len(vertices)).reshape(-1, 3),
            colors=colors,
            material=tint(),
            cast_shadow=False,
            name="viewshed",
        )

    def save(self, path: PathLike) -> None:
        """Writes a CSV row for each sample, or a coloured GLB or PLY."""
        if output_suffix(path, FACE_SUFFIXES) != ".csv":
            mesh_writers.save_mesh(self.mesh(), path)
            return
        normals = dict(zip(("nx", "ny", "nz"), self.samples.normals.T, strict=True))
        save_counts(path, self.samples.points, self.values, **normals, area=self.samples.areas)


def save_counts(path: PathLike, points: Floats, counts: Integers, **more: Any) -> None:
    tables.save_table(dict(zip("xyz", points.T, strict=True)) | more | {"observers": counts}, path)


def summary(result: Raster | Faces) -> str:
    def amount(area: float) -> str:
        return f"{area:,.0f} m²" if area >= 100 else f"{area:.3g} m²"

    seen, whole = result.visible_area, result.area
    return f"Visible: {amount(seen)} of {amount(whole)} ({seen / whole:.1%})"
