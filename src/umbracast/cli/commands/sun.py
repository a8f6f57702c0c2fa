"""`umbracast sun`: counts hours of direct sun on a grid, on faces or at points."""

import functools
from pathlib import Path
from typing import Annotated

import umbracast as uc
from umbracast.cli import options
from umbracast.cli.given_flags import refuse_flags
from umbracast.cli.options import option, switch
from umbracast.cli.scene_loader import SceneLoader, with_scene_loader
from umbracast.cli.study_options import StudyOptions, with_study_options
from umbracast.errors import InputError


@with_scene_loader
@with_study_options
def sun(
    loader: SceneLoader,
    shared: StudyOptions,
    date: options.Periods = None,
    latitude: options.Latitude = None,
    longitude: options.Longitude = None,
    timezone: options.Timezone = None,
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
    weather: Annotated[
        Path | None, option("FILE", "Count the hours of sunshine that this EPW or TMY3 file makes probable.")
    ] = None,
    intervals: Annotated[
        Path | None, option("CSV", "Write a table with a row for each period of sun at each of the --points.")
    ] = None,
) -> None:
    """Work out hours of direct sun, and their loss to new buildings."""
    from umbracast.cli.study_runner import StudyRunner
    from umbracast.cli.sun_options import SiteOptions

    weather = weather or loader.pop_last_file(".epw")
    runner = StudyRunner("sun", loader, shared, date, intervals)
    if not date:
        raise InputError("give the period with --date, such as 2027-03-21, 2027-03-01..2027-03-31 or 2027")
    if intervals and not shared.points:
        raise InputError("--intervals needs --points")
    if solar_time:
        refuse_flags("--timezone", when="with --solar-time")
    make_study = functools.partial(
        uc.SunStudy, step=step, window=window, solar_time=solar_time, min_elevation=min_elevation
    )
    runner.run(make_study, SiteOptions(latitude, longitude, timezone), weather)
