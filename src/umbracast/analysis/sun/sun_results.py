"""The results of a sun study, which call their values `hours`. Those at points also have sunlit intervals."""

import datetime as dt
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from umbracast.analysis.exposure.study_result import StudyPoints, StudyResult
from umbracast.analysis.exposure.surface_results import StudyFaces, StudyMap
from umbracast.analysis.exposure.zone_results import StudyZones
from umbracast.analysis.results.base import Columns, Table
from umbracast.analysis.sun.intervals import Interval, RunFinder, SunlitRuns
from umbracast.analysis.sun.sun_path import SunPath
from umbracast.core.arrays import Floats
from umbracast.geo import times
from umbracast.io.files import PathLike


@dataclass(frozen=True, eq=False, kw_only=True)
class SunResult(StudyResult):
    """Hours of direct sun, before and after any proposal is built.

    Attributes
    ----------
    path : SunPath
        The site, the period and the sun's positions.
    """

    MESH_NAME: ClassVar[str] = "sun"

    path: SunPath

    @property
    def hours(self) -> Any:
        """Another name for `values`: the total over the period, in the scene as it stands."""
        return self.values


@dataclass(frozen=True, eq=False, kw_only=True)
class SunMap(SunResult, StudyMap):
    """Hours of direct sun, as `SunStudy.on_grid` returns them.

    Attributes
    ----------
    values, after, grid, target_height, parts, parts_after, quantity, assumptions
        As in `StudyMap`. The `values` are also called `hours`, and have no parts.
    path : SunPath
        The site, the period and the sun's positions.
    """


@dataclass(frozen=True, eq=False, kw_only=True)
class SunFaces(SunResult, StudyFaces):
    """Hours of direct sun, as `SunStudy.on_faces` returns them.

    Attributes
    ----------
    values, after, samples, offsets, crs, parts, parts_after, quantity, assumptions
        As in `StudyFaces`. The `values` are also called `hours`, and have no parts.
    path : SunPath
        The site, the period and the sun's positions.
    """


@dataclass(frozen=True, eq=False, kw_only=True)
class SunZones(SunResult, StudyZones):
    """Hours of direct sun, as `SunStudy.in_zones` returns them.

    Attributes
    ----------
    zones, at_least, values, area, share, after, area_after, share_after
        As in `StudyZones`. The `values` are also called `hours`.
    parts, parts_after, quantity, assumptions
        As in `StudyZones`. Hours have no parts.
    path : SunPath
        The site, the period and the sun's positions.
    """


@dataclass(frozen=True, eq=False, kw_only=True)
class SunPoints(SunResult, StudyPoints):
    """Hours of direct sun and sunlit intervals at points, as `SunStudy.at_points` returns them.

    It can be saved as a CSV table. In a study of several days, the intervals are found to the minute
    whatever the step, when they are first asked for.

    Attributes
    ----------
    values, after, points, names, crs, parts, parts_after, quantity, assumptions
        As in `StudyPoints`. The `values` are also called `hours`, and have no parts.
    path : SunPath
        The site, the period and the sun's positions.
    """

    _find_runs: RunFinder

    @property
    def intervals(self) -> list[list[Interval]]:
        """For each point, a list of the start and end of each unbroken sunlit interval, as datetimes."""
        return self._runs.intervals()

    @property
    def longest(self) -> Floats:
        """The length in hours of each point's longest sunlit interval, shape (N,)."""
        return self._runs.longest

    @property
    def intervals_after(self) -> list[list[Interval]] | None:
        """The `intervals` with the proposal, or None if there is no proposal."""
        return self._runs_after.intervals() if self._runs_after else None

    @property
    def longest_after(self) -> Floats | None:
        """The `longest` with the proposal, or None if there is no proposal."""
        return self._runs_after.longest if self._runs_after else None

    def columns(self) -> Columns:
        """Return a dict of columns with a row for each point. A one-day study lists its intervals as text."""
        columns = super().columns()
        runs_by_suffix = {f"_{case}" if case else "": runs for case, runs in self._runs_by_case.items()}
        for suffix, runs in runs_by_suffix.items():
            columns[f"longest_run{suffix}"] = runs.longest.round(self.DECIMALS)
        if self.path.day_count == 1:
            for suffix, runs in runs_by_suffix.items():
                columns[f"intervals{suffix}"] = [self._format_intervals(each) for each in runs.intervals()]
        return columns

    def save_intervals(self, path: PathLike) -> None:
        """Write a table with a row for each sunlit interval.

        Parameters
        ----------
        path : str or path
            A file whose name ends in ".csv". Its `point` column counts the points from 1.
        """
        cases = self._runs_by_case
        point_indices = np.concatenate([runs.point_indices for runs in cases.values()])
        intervals = [each for runs in cases.values() for of_point in runs.intervals() for each in of_point]
        columns: Columns = {"point": point_indices + 1}
        if self.names:
            columns["name"] = [self.names[index] for index in point_indices]
        if self._runs_after:
            columns["case"] = [case for case, runs in cases.items() for _ in runs.point_indices]
        columns["start"] = [start.isoformat(" ", "seconds") for start, _ in intervals]
        columns["end"] = [end.isoformat(" ", "seconds") for _, end in intervals]
        columns["hours"] = np.concatenate([runs.durations for runs in cases.values()]).round(self.DECIMALS)
        Table(data=columns, assumptions=self.assumptions).save(path)

    @property
    def _runs(self) -> SunlitRuns:
        return self._find_runs()[0]

    @property
    def _runs_after(self) -> SunlitRuns | None:
        return self._find_runs()[1]

    @property
    def _runs_by_case(self) -> dict[str, SunlitRuns]:
        return {"before": self._runs, "after": self._runs_after} if self._runs_after else {"": self._runs}

    def _format_intervals(self, intervals: list[Interval]) -> str:
        """Format one day's intervals, as in "08:10-11:00 13:30-24:00"."""
        midnight = times.midnight(self.path.first_day, None)

        def clock(time: dt.datetime) -> str:
            return times.format_time_of_day(time.replace(tzinfo=None) - midnight)

        return " ".join(f"{clock(start)}-{clock(end)}" for start, end in intervals)
