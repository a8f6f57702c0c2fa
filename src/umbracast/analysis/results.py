"""Counts of observers, over a grid or over faces, and the files that they can become."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from umbracast.analysis.places import Grid, Samples, round_length
from umbracast.io import mesh_writers, tables
from umbracast.io.files import PathLike, output_suffix
from umbracast.scene.color import as_color
from umbracast.scene.geo import earth, lattice, relief
from umbracast.scene.material import tint
from umbracast.scene.mesh import Mesh
from umbracast.scene.values import Floats, Integers

RASTER_SUFFIXES = (".tif", ".tiff", ".png", ".geojson", ".csv", *mesh_writers.SUFFIXES)
CLEARANCE_SUFFIXES = (".tif", ".tiff", ".png", ".csv")
FACE_SUFFIXES = (".csv", *mesh_writers.SUFFIXES)
_HIDDEN = as_color("#e0655f")
#: From seen by one to seen by the most. They differ from hidden in lightness too, for the colour-blind.
_SEEN = np.array([as_color(code) for code in ("#b4f0a8", "#3fbf9a", "#1d6fa5")])
#: Neighbouring cells that differ in height by more than this many cell widths lie across a wall.
_CLIFF = 3
_MOST_SHEET = 4_000_000
_NEEDED_STEPS = (2, 5, 10, 25, 50, 100, 250)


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
        return self.grid.area_of(~np.ma.getmaskarray(self.values))

    @property
    def visible_area(self) -> float:
        return self.grid.area_of(self.values.filled(0))

    def mesh(self) -> Mesh:
        """A coloured sheet just over the surface, to add to the scene."""
        thinned = slice(
            None, None, relief.drawn_step(self.values.shape) if self.values.size > _MOST_SHEET else 1
        )
        layout, values = self.grid.part(thinned, thinned), self.values[thinned, thinned]
        cells = ~np.ma.getmaskarray(values)
        heights = np.where(cells, layout.heights, np.nan)
        faces = lattice.sheet_faces(heights)
        a, b, c = heights.ravel()[faces.T]
        faces = faces[
            np.maximum(np.maximum(a, b), c) - np.minimum(np.minimum(a, b), c) <= _CLIFF * layout.resolution
        ]
        vertices, counts = layout.points(0.2 * layout.resolution, cells), values.compressed()
        colors = palette(int(counts.max()))[counts]
        return Mesh(
            vertices,
            (np.cumsum(cells) - 1)[faces],
            colors=colors,
            material=tint(),
            cast_shadow=False,
            name="viewshed",
            crs=layout.crs,
        )

    def save(self, path: PathLike) -> None:
        """Writes a GeoTIFF, a PNG map, GeoJSON polygons, a CSV row a cell, or a coloured GLB or PLY."""
        suffix, layout = output_suffix(path, RASTER_SUFFIXES), self.grid
        if suffix in mesh_writers.SUFFIXES:
            mesh_writers.save_mesh(self.mesh(), path)
        elif suffix == ".csv":
            points = layout.points(self.target_height, ~np.ma.getmaskarray(self.values))
            save_points(path, points, layout.crs, observers=self.values.compressed())
        elif suffix == ".png":
            self._save_map(path)
        else:
            from umbracast.io import rasters

            if suffix == ".geojson":
                rasters.save_polygons(self.values, layout.transform, layout.crs, layout.resolution**2, path)
            else:
                rasters.save_geotiff(
                    self.values,
                    layout.transform,
                    layout.crs,
                    path,
                    {"observers": self.observer_count, "target_height": self.target_height},
                )

    def _save_map(self, path: PathLike) -> None:
        most = max(int(self.values.max()), 1)
        colors = palette(most)
        steps = np.unique(np.linspace(1, most, 6).round().astype(int)).tolist()
        labels = {0: "Hidden"} | {n: "Visible" if self.observer_count == 1 else f"Seen by {n}" for n in steps}
        who = f"{self.observer_count} observer{'s' * (self.observer_count > 1)}"
        above = f", {self.target_height:g} m above the surface" if self.target_height else ""
        caption = f"{who}, cells of {self.grid.resolution:.3g} m{above}"
        _save_map(path, self.values, colors, labels, self, summary(self), caption)


@dataclass(frozen=True, eq=False)
class Clearance:
    #: Metres above the surface; `inf` where no height would do. Masked as in a Raster.
    values: np.ma.MaskedArray[Any, Any]
    grid: Grid
    eyes: Floats

    def save(self, path: PathLike) -> None:
        """Writes a GeoTIFF, a PNG map, or a CSV row a cell."""
        suffix, layout = output_suffix(path, CLEARANCE_SUFFIXES), self.grid
        if suffix == ".csv":
            points = layout.points(0, ~np.ma.getmaskarray(self.values))
            save_points(
                path, points, layout.crs, height_needed=self.values.compressed().astype(float).round(3)
            )
        elif suffix == ".png":
            bands = np.searchsorted([0, *_NEEDED_STEPS], self.values.data).astype(np.uint8)
            names = ["Visible", *(f"Up to {step} m" for step in _NEEDED_STEPS), "More"]
            colors = np.roll(palette(len(names) - 1), -1, 0)
            caption = f"Cells of {layout.resolution:.3g} m"
            classes = np.ma.MaskedArray(bands, self.values.mask)
            _save_map(
                path, classes, colors, dict(enumerate(names)), self, "Height needed to be seen", caption
            )
        else:
            from umbracast.io import rasters

            rasters.save_geotiff(self.values, layout.transform, layout.crs, path, {})


def _save_map(
    path: PathLike,
    classes: np.ma.MaskedArray[Any, Any],
    colors: Floats,
    labels: dict[int, str],
    result: Raster | Clearance,
    title: str,
    caption: str,
) -> None:
    from umbracast.io.maps import MOST_PIXELS, Legend, Sheet, save_map

    thinned = slice(None, None, math.ceil(max(classes.shape) / MOST_PIXELS))
    layout, classes = result.grid.part(thinned, thinned), classes[thinned, thinned]
    sheet = Sheet(
        colors[classes.filled(0)],
        np.ma.getmaskarray(classes),
        layout.heights,
        layout.transform,
        layout.steps(),
        layout.crs,
    )
    entries = {label: colors[index].tolist() for index, label in labels.items()}
    bar = round_length(classes.shape[1] * float(np.linalg.norm(sheet.steps[:, 0])) / 6)
    save_map(path, sheet, Legend(title, caption, entries, bar), result.eyes)


@dataclass(frozen=True, eq=False)
class Faces:
    #: How many observers see each sample.
    values: Integers
    samples: Samples
    #: For drawing: a small step off each sample's open side.
    lifts: Floats
    observer_count: int
    crs: str | None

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
        save_points(
            path, self.samples.points, self.crs, **normals, area=self.samples.areas, observers=self.values
        )


def save_points(path: PathLike, points: Floats, crs: str | None, **more: Any) -> None:
    """A CSV cannot name its CRS, so a placed one also holds longitudes and latitudes."""
    columns = dict(zip("xyz", points.T, strict=True))
    if crs:
        columns["longitude"], columns["latitude"], _ = earth.reproject(points, crs, earth.LONLAT).T
    tables.save_table(columns | more, path)


def summary(result: Raster | Faces) -> str:
    def amount(area: float) -> str:
        if whole >= 1e6:
            return f"{area / 1e6:,.2f} km²"
        return f"{area:,.0f} m²" if area >= 100 else f"{area:.3g} m²"

    seen, whole = result.visible_area, result.area
    return f"Visible: {amount(seen)} of {amount(whole)} ({seen / whole:.1%})"
