"""Trees that let some light through, stand on clear trunks, and lose their leaves for a season."""

import contextlib
import re
from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass

import numpy as np
from numpy.typing import NDArray

from umbracast.core import validate
from umbracast.core.arrays import Floats
from umbracast.core.tracking import Tracked, Validated
from umbracast.errors import InputError
from umbracast.geo import times

#: A month and a day of that month.
MonthDay = tuple[int, int]
#: Any leap year, in which every month and day exists.
_LEAP_YEAR = 2024


def _as_names(value: object) -> tuple[str, ...]:
    names = list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    if not names or not all(isinstance(name, str) and name.strip() for name in names):
        raise validate.expected("the name of a material, an object or a file, or a list of them", value)
    return tuple(str(name).strip() for name in names)


def _as_season(value: object) -> tuple[MonthDay, MonthDay]:
    ends = value.split("..") if isinstance(value, str) else value
    if isinstance(ends, list | tuple) and len(ends) == 2:
        with contextlib.suppress(InputError):  # Its message would show a year that the user did not give.
            return _as_month_day(ends[0]), _as_month_day(ends[1])
    raise validate.expected('a first and a last day, such as "1 Nov..15 Apr" or "11-01..04-15"', value)


def _as_month_day(value: object) -> MonthDay:
    if isinstance(value, list | tuple):
        value = "-".join(map(str, value))
    if isinstance(value, str) and not re.search(r"\d{4}", value):
        is_numeric = re.fullmatch(r"\d\d?-\d\d?", value := value.strip())
        value = f"{_LEAP_YEAR}-{value}" if is_numeric else f"{value} {_LEAP_YEAR}"
    date = times.as_date(value)
    return date.month, date.day


@dataclass(eq=False)
class Trees(Tracked):
    """How a study treats some of a scene's trees. Without this, trees are solid.

    A ray that meets any of them is dimmed once, however many crowns it passes through. The defaults are
    those of UMEP's SOLWEIG model.

    Parameters
    ----------
    names : str or list of str, optional
        The materials, objects or files that are trees, in which * and ? are wildcards. "canopy" names the
        terrain's canopy. The default is that canopy, and a city model's SolitaryVegetationObjects.
    transmittance : float, default 0.03
        The fraction of the light that passes through a tree in leaf, from 0 to 1.
    trunk : float, default 0.25
        The fraction of the canopy's height that is clear under its crowns, from 0 to 1. A tree that is a
        mesh keeps its own shape.
    leafless : str or pair, optional
        The first and last day without leaves, such as "1 Nov..15 Apr", or month first as "11-01..04-15".
        It holds for every year. By default the trees are evergreen.
    leafless_transmittance : float, default 0.5
        The fraction of the light that passes in that season.
    """

    names: Validated[tuple[str, ...] | None] = Validated(validate.optional(_as_names), None)
    _: KW_ONLY
    transmittance: Validated[float] = Validated(validate.fraction, 0.03)
    trunk: Validated[float] = Validated(validate.fraction, 0.25)
    leafless: Validated[tuple[MonthDay, MonthDay] | None] = Validated(validate.optional(_as_season), None)
    leafless_transmittance: Validated[float] = Validated(validate.fraction, 0.5)

    def transmittance_on(self, dates: NDArray[np.datetime64] | None) -> Floats:
        """Return the fraction of the light that passes on each of N dates, or with None (1,) in leaf."""
        if dates is None or not self.leafless:
            return np.full(1 if dates is None else len(dates), self.transmittance)
        months = dates.astype("datetime64[M]")
        # These numbers read as the month and then the day, such as 1101.
        days = 100 * (months.astype(int) % 12 + 1) + (dates - months).astype(int) + 1
        first, last = (100 * month + day for month, day in self.leafless)
        is_bare = (days >= first) & (days <= last) if first <= last else (days >= first) | (days <= last)
        return np.where(is_bare, self.leafless_transmittance, self.transmittance)

    def describe_light(self) -> str:
        """Say how much light passes, as in "3% of the light passes, and 50% from 11-01 to 04-15"."""
        text = f"{100 * self.transmittance:g}% of the light passes"
        if self.leafless:
            first, last = (f"{month:02}-{day:02}" for month, day in self.leafless)
            text += f", and {100 * self.leafless_transmittance:g}% from {first} to {last}"
        return text


def as_tree_list(trees: object) -> list[Trees]:
    """Validate a `trees` argument, which may be None, one Trees or several."""
    if trees is None:
        return []
    items = trees if isinstance(trees, list | tuple) else [trees]
    return [validate.instance_of(Trees)(item) for item in items]
