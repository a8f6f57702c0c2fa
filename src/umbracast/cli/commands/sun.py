"""`umbracast sun`: counts hours of direct sun on a grid, on faces or at points."""

import functools
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

import typer

import umbracast as uc
from umbracast.cli import options
from umbracast.cli.given_flags import refuse_flags, require_any
from umbracast.cli.options import POSITION_CRS_FLAGS, Surface, option, output_option, switch
from umbracast.cli.output_files import OutputFiles, protect_inputs
from umbracast.cli.printing import print_table
from umbracast.cli.scene_loader import SceneLoader, with_scene_loader
from umbracast.errors import InputError, about

if TYPE_CHECKING:
    from umbracast.io.tables.points import Points


class _Period(NamedTuple):
    """One --date, and the files to write for it."""

    date: str
    results: list[Path]
    intervals: Path | None
    zone_table: Path | None

    @property
    def paths(self) -> list[Path]:
        return [path for path in (*self.results, self.intervals, self.zone_table) if path]


@with_scene_loader
def sun(
    loader: SceneLoader,
    date: Annotated[
        list[str] | None,
        option(
            "DATE",
            "The period to study: a day (2027-03-21), a month (2027-06), a year (2027) or FIRST..LAST. "
            "Repeat it to study several, each of which gets its own files with the date in their names.",
        ),
    ] = None,
    output: Annotated[
        list[Path] | None, output_option("The .png, .tif, .csv, .glb or .ply to write.")
    ] = None,
    latitude: options.Latitude = None,
    longitude: options.Longitude = None,
    timezone: options.Timezone = None,
    proposed: Annotated[
        list[Path] | None,
        option(
            "FILE",
            "A proposed building. The result then has the hours before it, after it, and lost. "
            "May be repeated.",
        ),
    ] = None,
    step: Annotated[
        float | None,
        option(
            "MINUTES", "The time between sun positions. By default 1 for up to a week, and 60 for a year."
        ),
    ] = None,
    window: Annotated[
        str | None, option("FROM-TO", "Count only these times of day, such as 8:00-16:00.")
    ] = None,
    solar_time: Annotated[
        bool, switch("--solar-time", "Use solar time, in which the sun is highest at 12:00, not clock time.")
    ] = False,
    min_elevation: Annotated[
        float, option("DEGREES", "Count the sun only when it is higher than this. By default 0.")
    ] = 0,
    on: options.On = Surface.GROUND,
    target_height: options.TargetHeight = 0,
    resolution: options.Resolution = None,
    bounds: options.Bounds = None,
    points: options.Points = None,
    point_layer: options.PointLayers = None,
    encoding: options.Encoding = None,
    intervals: Annotated[
        Path | None, option("CSV", "Write a table with a row for each period of sun at each of the --points.")
    ] = None,
    zones: Annotated[
        list[Path] | None,
        option(
            "FILE", "Polygons, such as gardens. The sunlit fraction of each is reported. May be repeated."
        ),
    ] = None,
    zone_layer: options.ZoneLayers = None,
    at_least: Annotated[
        float | None,
        option(
            "HOURS", "The total hours of sun for ground in a zone to count as sunlit. By default 2 a day."
        ),
    ] = None,
    zone_table: options.ZoneTable = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Work out hours of direct sun, and their loss to new buildings."""
    from umbracast.cli.input_files import check_encoding_is_used, load_points, load_zones
    from umbracast.cli.sun_options import set_up_site
    from umbracast.cli.viewpoint_options import place_targets
    from umbracast.io.files import output_suffix
    from umbracast.raycast.parallel.dask_cluster import connect

    suffixes: tuple[str, ...]
    if points:
        suffixes, default_suffix = uc.SunPoints.SUFFIXES, ".csv"
    elif on == Surface.FACES:
        suffixes, default_suffix = uc.SunFaces.SUFFIXES, ".glb"
    else:
        suffixes, default_suffix = uc.SunMap.SUFFIXES, ".png"
    tables = [path for path in (intervals, zone_table) if path]
    for path in *(output or ()), *tables:
        output_suffix(path, [".csv"] if path in tables else suffixes)
    if not date:
        raise InputError("give the period with --date, such as 2027-03-21, 2027-03-01..2027-03-31 or 2027")
    if intervals and not points:
        raise InputError("--intervals needs --points")
    if (zone_table or at_least is not None) and not zones:
        raise InputError("--at-least and --zone-table need --zones")
    if on == Surface.FACES and (points or zones or target_height):
        raise InputError("--on faces cannot go with --points, --zones or --target-height")
    if points and (bounds or resolution):
        raise InputError("--points cannot go with --bounds or --resolution")
    if solar_time:
        refuse_flags("--timezone", when="with --solar-time")
    require_any("--points", "--bounds", by=POSITION_CRS_FLAGS)
    check_encoding_is_used(points)

    files = OutputFiles("sun")
    default = Path(f"{loader.name}-sun{default_suffix}")
    periods = _plan_periods(date, files, output, default, intervals, zone_table)
    heading = loader.pop_site_heading()
    with protect_inputs(*(path for period in periods for path in period.paths)):
        scene, proposal = loader.load_with_proposals(proposed) if proposed else (loader.load(), None)
        targets = load_points(points, point_layer, scene, loader, encoding, oriented=True)
        zone_list = load_zones(zones, zone_layer, scene)
    set_up_site(scene, latitude, longitude, timezone, heading)

    def measure(study: "uc.SunStudy") -> Any:
        if targets:
            positions = place_targets(scene, targets, on, target_height)
            return study.at_points(
                positions, normals=_normals(targets, scene, study.path.site), names=targets.names
            )
        if on == Surface.FACES:
            return study.on_faces(resolution, bounds=loader.parse_bounds(bounds))
        return study.on_grid(
            resolution, on=on, bounds=loader.parse_bounds(bounds), target_height=target_height
        )

    def report(study: "uc.SunStudy", period: _Period) -> None:
        notes = study.path.assumptions()
        typer.echo("; ".join(notes[name] for name in ("period", "site", "time_zone", "window", "sampling")))
        typer.echo(f"In the open: {study.path.hours:,.2f} h")
        zone_result = None
        if zone_list:
            zone_result = study.in_zones(zone_list, at_least, on=on, target_height=target_height)
        result = measure(study)
        if targets:
            print_table(result.columns())
        else:
            typer.echo(result.summary())
        if zone_result:
            typer.echo(f"Shares are of open ground with at least {zone_result.at_least:g} h:")
            print_table(zone_result.columns())
        is_map = isinstance(result, uc.SunMap)
        files.save_each(
            period.results, functools.partial(result.save, zones=zone_list) if is_map else result.save
        )
        if targets:
            files.save_each([period.intervals], result.save_intervals)
        if zone_result:
            files.save_each([period.zone_table], zone_result.save)

    with connect(scheduler) as cluster:
        # Every study is set up before any is run, so that a period which cannot be studied costs no wait.
        studies = [
            uc.SunStudy(
                scene,
                period.date,
                proposed=proposal,
                scheduler=cluster,
                step=step,
                window=window,
                solar_time=solar_time,
                min_elevation=min_elevation,
            )
            for period in periods
        ]
        for period in periods:
            report(studies.pop(0), period)
            if studies:
                typer.echo()


def _plan_periods(
    dates: list[str],
    files: OutputFiles,
    outputs: list[Path] | None,
    default: Path,
    intervals: Path | None,
    zone_table: Path | None,
) -> list[_Period]:
    """Returns each distinct period with its files. If there are several, their dates go in the names."""
    from umbracast.geo.times import as_date_range

    with about("--date"):
        date_by_range = {as_date_range(date): date for date in dates}
    if len(date_by_range) == 1:
        return [_Period(dates[0], outputs or [files.choose(default)], intervals, zone_table)]

    def dated(path: Path, label: str) -> Path:
        return files.choose(path.with_stem(f"{path.stem}-{label}"))

    periods = []
    for (first, last), date in date_by_range.items():
        label = f"{first}" if first == last else f"{first}-to-{last}"
        results = [dated(path, label) for path in outputs or [default]]
        tables = (dated(path, label) if path else None for path in (intervals, zone_table))
        periods.append(_Period(date, results, *tables))
    return periods


def _normals(points: "Points", scene: "uc.Scene", site: "uc.Site") -> Any:
    """Returns each point's normal, from the azimuth that it faces or else from its normal's columns.

    A point with neither gets a zero normal, which means that it faces in every direction.
    """
    import numpy as np

    from umbracast.geo.enu import EnuFrame

    has_facing = ~np.isnan(points.facings)
    facings = EnuFrame(scene).directions_to_crs(site.direction_toward(np.nan_to_num(points.facings), 0))
    return np.where(has_facing[:, None], facings, np.nan_to_num(points.normals))
