"""The energy that the sun, the sky and the ground send over a period, as weighted directions."""

import datetime as dt
import math
from typing import NamedTuple

import numpy as np

from umbracast.analysis.assumptions import describe_site
from umbracast.analysis.sky import atmosphere, local_weather, perez
from umbracast.analysis.sky.dome import dome_directions
from umbracast.analysis.sky.sun_bins import bin_suns
from umbracast.core import validate
from umbracast.core.arrays import Floats, Integers
from umbracast.core.vecmath import INVERSE_GOLDEN_RATIO, signed_degrees
from umbracast.errors import InputError, about
from umbracast.geo import times
from umbracast.geo.site import Site
from umbracast.geo.sun_track import SECONDS_PER_DEGREE, SunTrack, track_sun
from umbracast.geo.weather import (
    COMMON_YEAR,
    LEAP_DAY,
    LEAP_YEAR,
    MINUTES_PER_DAY,
    Dates,
    Weather,
    calendar_days,
    month_indices,
)
from umbracast.raycast.directional.weighted_directions import WeightedDirections

SKY_MODELS = ("perez", "uniform")
#: The longest period, which is ten years.
MAX_DAYS = 3653
#: Metres above sea level.
ALTITUDE_RANGE = -500, 9000
_BANDS = ("irradiation", "beam", "diffuse", "reflected")
_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
#: Pairs of the longest period in days and its time step in minutes.
_STEPS = ((1, 1), (4, 2), (92, 5), (math.inf, 10))
#: The arguments of `dome_directions`. The second has the azimuths of the sun's bins, and so their horizons.
_DOME, _DOME_ON_SHARED_AZIMUTHS = (1597, 1), (360, 4)
#: Degrees. A day is covered by the weather unless the sun is higher than this in a record that it lacks.
_NEGLIGIBLE_ELEVATION = 2


class _Records(NamedTuple):
    """R records of irradiance, each of which is cut into K time steps."""

    #: Shape (R,).
    dates: Dates
    #: Shape (R, K).
    sun: SunTrack
    #: The length of a time step.
    minutes: float
    #: Means (R,) in W/m².
    dni: Floats
    dhi: Floats
    ghi: Floats


class _Energies(NamedTuple):
    """The kWh/m² of each part of the light, in each time step."""

    #: On a surface that faces the sun.
    beam: Floats
    circumsolar: Floats
    #: On level ground.
    isotropic: Floats
    #: On a wall. It is negative under an overcast sky.
    horizon: Floats
    #: On a surface that faces down.
    reflected: Floats


class SkyEnergy:
    """The solar energy of a period, by the direction from which it comes.

    Parameters
    ----------
    site : Site
        The place.
    weather : Weather or None
        The irradiance, or None for a clear sky.
    period : optional
        A day, a month, a year or a range of those. By default it is a whole year.
    sky : {"perez", "uniform"}, default "perez"
        How diffuse light is spread over the sky.
    albedo : float, default 0.2
        The share of the light that the ground reflects.
    by_month : bool, default False
        Whether to add a band for each month's total.
    altitude : float, default 0
        Metres above sea level. Only a clear sky depends on it.

    Attributes
    ----------
    band_names : list of str
        "irradiation", which is the sum of "beam", "diffuse" and "reflected", and then any months.
    dates : ndarray of datetime64[D], shape (S,)
        The date of each time step that has light.
    period : str
        The period as text, for a title.
    open_ground : float
        The kWh/m² on open, level ground.
    """

    def __init__(
        self,
        site: Site,
        weather: Weather | None,
        period: object = None,
        *,
        sky: str = "perez",
        albedo: float = 0.2,
        by_month: bool = False,
        altitude: float = 0,
    ) -> None:
        with about("site"):
            self.site = validate.instance_of(Site)(site)
        with about("weather"):
            self.weather = validate.optional(validate.instance_of(Weather))(weather)
            if weather is not None:
                local_weather.check_distance(weather, site)
        with about("sky"):
            self.sky = validate.choice(*SKY_MODELS)(sky)
        with about("albedo"):
            self.albedo = validate.fraction(albedo)
        with about("by_month"):
            self.by_month = validate.boolean(by_month)
        with about("altitude"):
            self.altitude = validate.number(*ALTITUDE_RANGE)(altitude)
        with about("period"):
            days, self.period = _days_of(period, weather)
            step = next(minutes for max_days, minutes in _STEPS if len(days) <= max_days)
            if weather is None:
                records = _clear_records(site, days, step, self.altitude)
            else:
                records = _weather_records(site, days, step, weather)

        energies = _split_records(records, self.sky, self.albedo)
        has_light = np.any(energies, 0)
        self._energies = _Energies(*(part[has_light] for part in energies))
        self._suns = site.direction_toward(records.sun.azimuth[has_light], records.sun.elevation[has_light])
        self.dates = records.dates[np.nonzero(has_light)[0]]
        self._months = list(dict.fromkeys(month_indices(days).tolist())) if by_month else []
        self.band_names = [*_BANDS, *(_MONTHS[month] for month in self._months)]
        from_sun = (self._energies.beam + self._energies.circumsolar) @ self._suns[:, 2]
        self.open_ground = float(from_sun + self._energies.isotropic.sum())

    def weighted_directions(
        self, step_weights: Floats | None = None, *, shares_azimuths: bool = False
    ) -> WeightedDirections:
        """Return the directions of the sun and the sky, with their kWh/m² in each band.

        `step_weights` (S,) scales each time step, and must not be negative. With `shares_azimuths`, the
        dome and any binned suns lie on 360 azimuths, so that few horizons serve them all.
        """
        energies = self._energies
        if step_weights is not None:
            with about("step_weights"):
                scales = validate.floats(len(self.dates))(np.asarray(step_weights, float))
                if (scales < 0).any():
                    raise InputError("a weight cannot be negative")
            energies = _Energies(*(part * scales for part in energies))
        months = month_indices(self.dates)
        suns, sun_weights = self._sun_weights(energies, months, shares_azimuths)
        dome, sky_weights, ground_weights = self._dome_weights(energies, months, shares_azimuths)

        weights = np.concatenate([sun_weights, sky_weights])
        mirrored = np.concatenate([np.zeros_like(sun_weights), ground_weights])
        is_kept = (weights[:, 0] > 0) | (mirrored[:, 0] > 0)
        directions = np.concatenate([suns, dome])[is_kept]
        return WeightedDirections(
            directions, weights[is_kept], True, mirrored[is_kept] if self.albedo else None
        )

    def _sun_weights(
        self, energies: _Energies, months: Integers, shares_azimuths: bool
    ) -> tuple[Floats, Floats]:
        totals = energies.beam + energies.circumsolar
        is_lit = totals > 0
        # A bin's direction suits all of its suns together, and not each month's alone.
        groups = months[is_lit] if self.by_month else None
        bins = bin_suns(self._suns[is_lit], totals[is_lit], shares_azimuths=shares_azimuths, groups=groups)
        cells, count = 12 * bins.indices + months[is_lit], len(bins.directions)
        beam, diffuse = (
            np.bincount(cells, part[is_lit] * bins.scales, 12 * count).reshape(count, 12).astype(float)
            for part in (energies.beam, energies.circumsolar)
        )
        return bins.directions, self._bands(beam=beam, diffuse=diffuse)

    def _dome_weights(
        self, energies: _Energies, months: Integers, shares_azimuths: bool
    ) -> tuple[Floats, Floats, Floats]:
        """Return the dome's directions, the sky's weights, and the ground's."""
        directions, solid_angles = dome_directions(*(_DOME_ON_SHARED_AZIMUTHS if shares_azimuths else _DOME))
        even = solid_angles / (solid_angles @ directions[:, 2])
        band = perez.horizon_weights(directions[:, 2], even)
        # The band may not make any part of the sky darker than black.
        ratios = band / even
        horizon = np.clip(
            energies.horizon, -energies.isotropic / ratios.max(), -energies.isotropic / ratios.min()
        )

        def spread(weights: Floats, energy: Floats) -> Floats:
            return np.outer(weights, np.bincount(months, energy, 12))

        sky = np.maximum(spread(even, energies.isotropic) + spread(band, horizon), 0)
        return directions, self._bands(diffuse=sky), self._bands(reflected=spread(even, energies.reflected))

    def _bands(self, **parts: Floats) -> Floats:
        """Turn the weights (M, 12) of some parts of the light in each month into the bands (M, B)."""
        monthly = np.sum(list(parts.values()), 0)
        totals = [parts[name].sum(1) if name in parts else np.zeros(len(monthly)) for name in _BANDS[1:]]
        return np.column_stack([monthly.sum(1), *totals, monthly[:, self._months]])

    def assumptions(self) -> dict[str, str]:
        """Return the settings as text, for a result to record."""
        if self.weather is None:
            weather = (
                "none: a clear sky every day (Ineichen and Perez, monthly Linke turbidity, "
                f"{self.altitude:.0f} m above sea level)"
            )
        else:
            weather = local_weather.describe_weather(self.weather, self.site)
        skies = {"perez": "Perez 1990, with circumsolar light counted as diffuse", "uniform": "evenly bright"}
        reflection = (
            "from level ground, which is as obstructed as the sky above it; buildings reflect nothing"
            if self.albedo
            else "no reflection"
        )
        return {
            "period": self.period,
            "site": describe_site(self.site),
            "weather": weather,
            "sky": skies[self.sky],
            "albedo": f"{self.albedo:g}, {reflection}",
        }


def _days_of(period: object, weather: Weather | None) -> tuple[Dates, str]:
    """Return the period's dates, and its description."""
    if period is None:
        has_leap_day = weather is not None and LEAP_DAY in calendar_days(weather.dates)
        first, last = times.as_date_range(LEAP_YEAR if has_leap_day else COMMON_YEAR)
        text = "a year of clear skies" if weather is None else "a typical year"
    else:
        first, last = times.as_date_range(period)
        text = f"{first}" if first == last else f"{first} to {last}"
    if last - first >= dt.timedelta(days=MAX_DAYS):
        raise InputError(f"{text} is past the limit of ten years; every year has the same weather")
    return np.arange(np.datetime64(first), np.datetime64(last + times.DAY)), text


def _sample_times(starts: Floats, count: int, minutes: float) -> Floats:
    """Return the Unix times (R, K) of the sun in `count` steps of each record, from the starts (D, R / D).

    Each day takes another part of its steps, so that the suns do not line up and stripe a map.
    """
    fractions = (0.5 + INVERSE_GOLDEN_RATIO * np.arange(len(starts))) % 1
    offsets = 60 * minutes * (np.arange(count) + fractions[:, None, None])
    timestamps: Floats = (starts[..., None] + offsets).reshape(-1, count)
    return timestamps


def _weather_records(site: Site, days: Dates, step: float, weather: Weather) -> _Records:
    indices, starts = local_weather.records_on(weather, site, days)
    count = math.ceil(weather.step / step)
    minutes = weather.step / count
    dates, timestamps = np.repeat(days, indices.shape[1]), _sample_times(starts, count, minutes)
    indices = indices.ravel()
    if (is_absent := indices < 0).any():
        is_needed = track_sun(site, timestamps[is_absent]).elevation.min(1) > _NEGLIGIBLE_ELEVATION
        if is_needed.any():
            raise local_weather.not_covered(weather, dates[is_absent][is_needed.argmax()])
    values = np.where(is_absent, 0, [part[indices] for part in (weather.dni, weather.dhi, weather.ghi)])
    is_kept = values.sum(0) > 0
    is_kept[0] = True  # A polar night still needs one record.
    return _Records(dates[is_kept], track_sun(site, timestamps[is_kept]), minutes, *values[:, is_kept])


def _clear_records(site: Site, days: Dates, step: int, altitude: float) -> _Records:
    """Return a record for each time step, from one mean solar midnight to the next."""
    midnights = days.astype("M8[s]").astype(float) - SECONDS_PER_DEGREE * signed_degrees(site.longitude)
    starts = midnights[:, None] + 60 * np.arange(0, MINUTES_PER_DAY, step)
    sun = track_sun(site, _sample_times(starts, 1, step))
    is_up = sun.elevation[:, 0] > 0
    sun = SunTrack(*(part[is_up] for part in sun))
    day_indices = np.flatnonzero(is_up) // starts.shape[1]
    turbidity = atmosphere.linke_turbidity(site, days)[day_indices]
    extraterrestrial = atmosphere.extraterrestrial_irradiance(days)[day_indices]
    irradiance = atmosphere.clear_sky(sun.cos_zenith[:, 0], turbidity, extraterrestrial, altitude)
    return _Records(days[day_indices], sun, step, *irradiance)


def _split_records(records: _Records, sky: str, albedo: float) -> _Energies:
    """Share each record's energy equally among those of its steps (R, K) in which the sun is up.

    A record in which it never is keeps its twilight, as an even sky.
    """
    is_up = records.sun.elevation > 0
    has_sun = is_up.sum(1) > 0
    is_active = is_up | ~has_sun[:, None]
    active_share = is_active.mean(1)
    dni, dhi, ghi = (part / active_share for part in (records.dni * has_sun, records.dhi, records.ghi))
    extraterrestrial = atmosphere.extraterrestrial_irradiance(records.dates)
    dni = np.minimum(dni, extraterrestrial)
    cos_zenith = records.sun.cos_zenith.mean(1) / active_share

    circumsolar = horizon = np.zeros_like(dhi)
    if sky == "perez":
        f1, f2 = perez.brightening(dni, dhi, cos_zenith, extraterrestrial)
        circumsolar = has_sun * dhi * f1 / np.maximum(cos_zenith, perez.MIN_COS_ZENITH)
        horizon = has_sun * dhi * f2
    isotropic = np.maximum(dhi - circumsolar * cos_zenith, 0)
    kilohours = is_active * (records.minutes / 60 / 1000)
    return _Energies(
        *(part[:, None] * kilohours for part in (dni, circumsolar, isotropic, horizon, albedo * ghi))
    )
