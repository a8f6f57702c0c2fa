"""Fills in the irradiance that a weather file lacks, where that is little or follows from the rest."""

import numpy as np

from umbracast.core.arrays import Floats
from umbracast.errors import InputError
from umbracast.geo.weather import MINUTES_PER_DAY
from umbracast.io.weather.records import COMPONENTS

#: The greatest share of the daylight records that may be interpolated.
_MAX_MISSING = 0.05
#: DNI is not derived for a sun under about 3°, where the division would magnify every error.
_MIN_COS_ZENITH = 0.05
#: W/m². No beam at the ground is stronger.
_MAX_DNI = 1200


def blank_unused_columns(irradiance: Floats) -> Floats:
    """Returns the values with NaN in a column that holds only zeros, where the others show that it cannot."""
    ghi, dni, dhi = np.nansum(irradiance, 0)
    is_unused = [not ghi and dni + dhi > 0, not dni and ghi > 1.1 * dhi, not dhi and ghi > 0]
    return np.where(is_unused, np.nan, irradiance)


def fill_gaps(irradiance: Floats, cos_zenith: Floats, step: int) -> tuple[Floats, list[str]]:
    """Returns the values (N, 3) with none missing, and notes on what was filled."""
    is_day = cos_zenith > 0
    values = np.where(np.isnan(irradiance) & ~is_day[:, None], 0, irradiance)
    is_missing = np.isnan(values)
    notes = []

    is_derived = is_missing & (is_missing.sum(1, keepdims=True) == 1)
    ghi, dni, dhi = values.T
    beam = (ghi - dhi) / np.maximum(cos_zenith, _MIN_COS_ZENITH)
    closed = np.column_stack([dhi + dni * cos_zenith, np.minimum(beam, _MAX_DNI), ghi - dni * cos_zenith])
    values[is_derived] = np.maximum(closed[is_derived], 0)
    for name, count in zip(COMPONENTS, is_derived.sum(0), strict=True):
        if count:
            notes.append(f"{name} is derived from the other two components in {_records(count)}")

    is_missing = np.isnan(values)
    count = int(is_missing.any(1).sum())
    if not count:
        return values, notes
    if count > _MAX_MISSING * is_day.sum():
        names = " and ".join(np.array(COMPONENTS)[is_missing.sum(0) > count / 2])
        raise InputError(
            f"{names} are missing in {count:,} of {is_day.sum():,} daylight records, and no more than "
            f"{_MAX_MISSING:.0%} can be filled in; at least two of GHI, DNI and DHI are needed"
        )
    per_day = MINUTES_PER_DAY // step
    for slot in np.unique(np.flatnonzero(is_missing.any(1)) % per_day):
        for series in values[slot::per_day].T:
            is_gap = np.isnan(series)
            if is_gap.all():
                raise InputError("the irradiance is missing at the same time of every day")
            series[is_gap] = np.interp(np.flatnonzero(is_gap), np.flatnonzero(~is_gap), series[~is_gap])
    return values, [*notes, f"the days before and after fill a gap in {_records(count)}"]


def _records(count: int) -> str:
    return "1 record" if count == 1 else f"{count:,} records"
