"""Hours of sun on a grid, on faces, at points and in zones, and the files that they can become."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from umbracast.analysis import sheets
from umbracast.analysis.places import Grid, Samples
from umbracast.analysis.sun import bands
from umbracast.analysis.sun.path import SunPath
from umbracast.analysis.sun.runs import Interval, Runs
from umbracast.analysis.zoning import Survey, Zones, listed
from umbracast.errors import about
from umbracast.io import mesh_writers, tables
from umbracast.io.charts import Chart, Panel
from umbracast.io.files import PathLike, output_suffix
from umbracast.scene import values
from umbracast.scene.geo.zone import Zone
from umbracast.scene.mesh import Mesh
from umbracast.scene.sky import times
from umbracast.scene.values import Floats

_DECIMALS = 4


@dataclass(frozen=True, eq=False)
class Sunlight:
    SUFFIXES: ClassVar[tuple[str, ...]] = (".csv",)

    #: In total over the period, as the scene stands.
    hours: Any
    #: The same with the proposal, if there is one. It is masked or NaN inside the proposal.
    after: Any
    path: SunPath
    #: All that the result rests on. Every file records it.
    assumptions: dict[str, str]

    @property
    def before(self) -> Any:
        return self.hours

    @property
    def loss(self) -> Any:
        return None if self.after is None else self.hours - self.after

    @property
    def layers(self) -> dict[str, Any]:
        if self.after is None:
            return {"hours": self.hours}
        return {"before": self.hours, "after": self.after, "loss": self.loss}

    @property
    def _note(self) -> str:
        return "; ".join(f"{name.replace('_', ' ')}: {text}" for name, text in self.assumptions.items())

    def _panel(self, layer: str | None) -> Panel:
        """By default the loss, if there is a proposal."""
        with about("layer"):
            name = values.choice(*self.layers)(layer or list(self.layers)[-1])
        hours, title = np.ma.masked_invalid(self.layers[name]), name.capitalize() * (name != "hours")
        return (
            bands.loss_panel(hours, title)
            if name == "loss"
            else bands.sun_panel(hours, self.path.hours, title)
        )

    def _summary(self, areas: Floats | float) -> str:
        before, loss = (
            np.ma.masked_invalid(each)
            for each in (self.hours, self.hours if self.loss is None else self.loss)
        )
        weights = np.where(np.ma.getmaskarray(before), 0, areas)
        mean, days = (before * weights).sum() / weights.sum(), self.path.day_count
        text = (
            f"Mean: {mean:,.2f} h over {sheets.area_text(weights.sum())}"
            + f", or {mean / days:.2f} h a day" * (days > 1)
        )
        if self.after is None:
            return text
        lost = loss.filled(0)
        shaded = sheets.area_text(weights[lost > 0].sum())
        built, left = np.ma.getmaskarray(loss) * weights, np.where(np.ma.getmaskarray(loss), 0, weights)
        after = ((before - lost) * left).sum() / (left.sum() or 1)
        return (
            f"{text}\nProposed: {self.assumptions['proposed']}\n"
            f"It covers {sheets.area_text(built.sum())}, and takes sun from {shaded} more: "
            f"at most {lost.max():,.2f} h\n"
            f"Mean after: {after:,.2f} h"
        )

    def _colored_notes(self) -> dict[str, str]:
        panel = self._panel(None)
        key = (
            f"#{bytes((255 * panel.colors[n]).round().astype('u1')).hex()} {text}"
            for n, text in panel.labels.items()
        )
        return self.assumptions | {"colors": f"{list(self.layers)[-1]}: {', '.join(key)}"}


@dataclass(frozen=True, eq=False)
class SunMap(Sunlight):
    """Cells with no surface, or inside buildings, are masked."""

    SUFFIXES = (".tif", ".tiff", ".png", ".csv", *mesh_writers.SUFFIXES)

    grid: Grid
    target_height: float

    def summary(self) -> str:
        return self._summary(self.grid.resolution**2)

    def mesh(self, layer: str | None = None) -> Mesh:
        """A coloured sheet to add to the scene, of one of the `layers`; by default the last."""
        return sheets.grid_mesh(self.grid, self._panel(layer), "sun")

    def save(self, path: PathLike, zones: Zones = ()) -> None:
        """Writes a GeoTIFF, a PNG map with any `zones` on it, a CSV row a cell, or a coloured GLB or PLY."""
        suffix, grid, cells = output_suffix(path, self.SUFFIXES), self.grid, ~np.ma.getmaskarray(self.hours)
        if suffix in mesh_writers.SUFFIXES:
            mesh_writers.save_mesh(self.mesh(), path, self._colored_notes())
        elif suffix == ".csv":
            columns = {
                name: layer.filled(np.nan)[cells].round(_DECIMALS) for name, layer in self.layers.items()
            }
            sheets.save_points(path, grid.points(self.target_height, cells), grid.crs, columns, self._note)
        elif suffix == ".png":
            sheets.save_chart(path, grid, self._chart(listed(zones)))
        else:
            from umbracast.io import rasters

            rasters.save_geotiff(
                self.layers, grid.transform, grid.crs, path, self.assumptions | {"unit": "hours"}
            )

    def _chart(self, zones: list[Zone]) -> Chart:
        panels = [self._panel(name) for name in self.layers]
        if self.after is not None:
            built = np.ma.getmaskarray(self.after) & ~np.ma.getmaskarray(self.hours)
            panels[1:] = (bands.with_proposal(panel, built) for panel in panels[1:])
        return Chart(
            f"Hours of direct sun, {self.path.period}",
            f"{self.path.site}; {self.assumptions['surface']}; {self.path.hours:,.1f} h in the open",
            panels,
            outlines=[(zone.name, zone.rings) for zone in zones],
            notes=f"Assumptions. {self._note}.",
            north=-self.path.site.heading,
            relief=0.3,
        )


@dataclass(frozen=True, eq=False)
class SunFaces(Sunlight):
    SUFFIXES = (".csv", *mesh_writers.SUFFIXES)

    #: Their normals point to the open side.
    samples: Samples
    #: For drawing: a small step off that side.
    lifts: Floats
    crs: str | None

    def summary(self) -> str:
        return self._summary(self.samples.areas)

    def mesh(self, layer: str | None = None) -> Mesh:
        """Coloured triangles to add to the scene, of one of the `layers`; by default the last."""
        panel = self._panel(layer)
        kept = ~np.ma.getmaskarray(panel.classes)
        colors = panel.colors[panel.classes.compressed()]
        return sheets.face_mesh(self.samples.chosen(kept), self.lifts[kept], colors, "sun")

    def save(self, path: PathLike) -> None:
        """Writes a CSV row for each sample, or a coloured GLB or PLY."""
        if output_suffix(path, self.SUFFIXES) == ".csv":
            columns = {name: layer.round(_DECIMALS) for name, layer in self.layers.items()}
            sheets.save_samples(path, self.samples, self.crs, columns, self._note)
        else:
            mesh_writers.save_mesh(self.mesh(), path, self._colored_notes())


@dataclass(frozen=True, eq=False)
class SunPoints(Sunlight):
    points: Floats
    crs: str | None
    names: Sequence[str] | None
    _runs: Runs
    _runs_after: Runs | None

    @property
    def intervals(self) -> list[list[Interval]]:
        """For each point, the start and end of each spell of sun."""
        return self._runs.intervals()

    @property
    def longest(self) -> Floats:
        """The hours of each point's longest spell."""
        return self._runs.longest

    @property
    def intervals_after(self) -> list[list[Interval]] | None:
        return self._runs_after.intervals() if self._runs_after else None

    @property
    def longest_after(self) -> Floats | None:
        return self._runs_after.longest if self._runs_after else None

    @property
    def _cases(self) -> dict[str, Runs]:
        return {"before": self._runs, "after": self._runs_after} if self._runs_after else {"": self._runs}

    def columns(self) -> dict[str, Any]:
        """One row a point. A single day's intervals are listed as text."""
        columns = {name: layer.round(_DECIMALS) for name, layer in self.layers.items()}
        for case, runs in self._cases.items():
            columns[f"longest_run_{case}".strip("_")] = runs.longest.round(_DECIMALS)
        for case, runs in self._cases.items() if self.path.day_count == 1 else ():
            texts = [
                " ".join("-".join(map(self._clock, span)) for span in spans) for spans in runs.intervals()
            ]
            columns[f"intervals_{case}".strip("_")] = texts
        return ({"name": list(self.names)} if self.names else {}) | columns

    def _clock(self, time: dt.datetime) -> str:
        return times.clock_text(time.replace(tzinfo=None) - times.midnight(self.path.first, None))

    def save(self, path: PathLike) -> None:
        """Writes a CSV row for each point."""
        sheets.save_points(path, self.points, self.crs, self.columns(), self._note)

    def save_intervals(self, path: PathLike) -> None:
        """Writes a CSV row for each spell of sun."""
        cases = self._cases
        owners = np.concatenate([runs.owners for runs in cases.values()])
        spans = [span for runs in cases.values() for spans in runs.intervals() for span in spans]
        columns: dict[str, Any] = {"point": owners + 1}
        if self.names:
            columns["name"] = [self.names[owner] for owner in owners]
        if self._runs_after:
            columns["case"] = [case for case, runs in cases.items() for _ in runs.owners]
        for index, name in enumerate(("start", "end")):
            columns[name] = [span[index].isoformat(" ", "seconds") for span in spans]
        columns["hours"] = np.concatenate([runs.lengths for runs in cases.values()]).round(_DECIMALS)
        tables.save_table(columns, path, self._note)


@dataclass(frozen=True, eq=False)
class SunZones(Sunlight):
    """One value for each zone. Hours are means over its open ground."""

    zones: list[Zone]
    at_least: float
    #: Square metres of open ground, and the share of it with `at_least` so many hours.
    area: Floats
    share: Floats
    #: The same with the proposal, whose own ground is left out.
    area_after: Floats | None
    share_after: Floats | None

    @classmethod
    def of(
        cls,
        survey: Survey,
        hours: tuple[Floats, Floats | None],
        least: float,
        path: SunPath,
        notes: dict[str, str],
    ) -> Self:
        def figures(given: Floats | None) -> Any:
            if given is None:
                return None, None, None
            area = survey.total(np.isfinite(given))
            sums = survey.total(np.nan_to_num(given)), survey.total(given >= least - 1e-9)
            return area, *(each / np.where(area > 0, area, 1) for each in sums)

        (area, mean, share), (area_after, mean_after, share_after) = map(figures, hours)
        return cls(mean, mean_after, path, notes, survey.zones, least, area, share, area_after, share_after)

    def columns(self) -> dict[str, Any]:
        figures: dict[str, Any] = {"area": self.area, "share": self.share, "mean_hours": self.hours}
        if self.after is not None:
            later = zip(figures.items(), (self.area_after, self.share_after, self.after), strict=True)
            figures = {
                f"{name}_{case}": column
                for (name, before), after in later
                for case, column in (("before", before), ("after", after))
            }
        return {"name": [zone.name for zone in self.zones]} | {
            name: each.round(_DECIMALS) for name, each in figures.items()
        }

    def save(self, path: PathLike) -> None:
        """Writes a CSV row for each zone."""
        tables.save_table(self.columns(), path, self._note)
