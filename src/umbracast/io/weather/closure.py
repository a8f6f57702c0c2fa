"""Checks a file's clock, place and columns by the closure equation, GHI = DNI cos(zenith) + DHI."""

import datetime as dt
import itertools
import math

import numpy as np

from umbracast.core.arrays import Floats, Integers
from umbracast.errors import InputError
from umbracast.geo.site import Site
from umbracast.geo.sun_track import track_sun
from umbracast.io.weather.records import COMPONENTS
from umbracast.io.weather.timeline import Timeline

#: Minutes. The search for a clock's error reaches this far each way.
_MAX_SHIFT = 14 * 60
#: Minutes. A smaller error is left alone, because it may come from the way in which the file was averaged.
_MIN_SHIFT = 15
#: Minutes between the positions of the sun from which a record's mean is found.
_SAMPLE_SPACING = 10
#: The most records that a search uses, and the fewest sunlit ones that count as evidence.
_MAX_RECORDS, _MIN_RECORDS = 1500, 24
#: Closure errors, as fractions of the total GHI. A sound file has the first or less.
_GOOD_ERROR, _POOR_ERROR, _MAX_ERROR = 0.02, 0.08, 0.2
_ADVICE = "check the header's latitude, longitude and time zone"


class SunHeights:
    """The mean cosine of the sun's zenith angle in each record, for any error of the clock."""

    def __init__(self, site: Site, timeline: Timeline) -> None:
        self._step = timeline.step
        self._starts = timeline.step * np.arange(len(timeline.irradiance), dtype=float)
        margin = _MAX_SHIFT + 120
        self._edges = np.arange(-margin, self._starts[-1] + margin, _SAMPLE_SPACING)
        start = timeline.start.replace(tzinfo=site.zone).timestamp()
        sun = track_sun(site, start + 60 * (self._edges[:-1] + _SAMPLE_SPACING / 2))
        self._integral = np.concatenate([[0], np.cumsum(sun.cos_zenith) * _SAMPLE_SPACING])

    def mean(self, shift: float = 0, which: slice | Integers = slice(None)) -> Floats:
        """Returns the means for some records, if they are really `shift` minutes later than they say."""
        starts = self._starts[which] + shift
        before, after = (np.interp(at, self._edges, self._integral) for at in (starts, starts + self._step))
        means: Floats = (after - before) / self._step
        return means


def _closure_error(irradiance: Floats, cos_zenith: Floats) -> float:
    ghi, dni, dhi = irradiance.T
    return float(np.abs(ghi - dhi - dni * cos_zenith).sum() / max(ghi.sum(), 1))


def find_clock_error(irradiance: Floats, heights: SunHeights, utc_offset: dt.timedelta) -> float:
    """Returns the minutes to add to the records' times, which is 0 unless the evidence is clear.

    It raises an InputError where the records fit the sun at no time, or only at an inexplicable one.
    """
    usable = np.flatnonzero(irradiance.sum(1) > 0)
    if len(usable) < _MIN_RECORDS:
        return 0
    which = usable[np.linspace(0, len(usable) - 1, min(len(usable), _MAX_RECORDS)).astype(int)]
    values = irradiance[which]

    def error_at(shift: float) -> float:
        return _closure_error(values, heights.mean(shift, which))

    error = error_at(0)
    if error <= _GOOD_ERROR:
        return 0
    coarse = min(range(-_MAX_SHIFT, _MAX_SHIFT + 1, 30), key=error_at)
    shift = min(range(coarse - 25, coarse + 26, 5), key=error_at)
    if abs(shift) >= _MIN_SHIFT and error_at(shift) < min(error / 2, _POOR_ERROR):
        # A summer time, another hour convention or times in UTC explain an error.
        if abs(shift) > 120 and abs(shift - utc_offset.total_seconds() / 60) > 60:
            raise InputError(f"the irradiance is {abs(shift) / 60:.1f} h out of step with the sun; {_ADVICE}")
        return shift
    if error > _POOR_ERROR:
        _check_column_order(values, heights.mean(0, which), error)
    if error > _MAX_ERROR:
        raise InputError(
            f"GHI differs from DNI × cos(zenith) + DHI by {error:.0%}; {_ADVICE}, and the columns' units"
        )
    return 0


def _check_column_order(values: Floats, cos_zenith: Floats, error: float) -> None:
    orders = itertools.permutations(range(3))
    least, best = min((_closure_error(values[:, order], cos_zenith), order) for order in orders)
    if least < min(error / 3, _POOR_ERROR):
        moved = " and ".join(name for index, name in enumerate(COMPONENTS) if best[index] != index)
        raise InputError(
            f"the columns of {moved} seem to be swapped, because only then is GHI = DNI × cos(zenith) + DHI"
        )


def check_daylight(irradiance: Floats, cos_zenith: Floats) -> None:
    """Raises an InputError if much of the light falls at night. This needs no closure."""
    light = np.nansum(irradiance, 1)
    share = light[cos_zenith <= 0].sum() / (light.sum() or math.inf)
    if share > 0.03 and light[cos_zenith <= 0].max() > 100:
        raise InputError(f"{share:.0%} of the irradiance falls while the sun is down; {_ADVICE}")
