"""An eye with no picture."""

from dataclasses import KW_ONLY, dataclass

import numpy as np

from umbracast.errors import InputError
from umbracast.scene import space, values
from umbracast.scene.tracking import Checked, Tracked
from umbracast.scene.values import Floats


def _azimuths(value: object) -> tuple[float, float]:
    start, end = values.floats(2)(value).tolist()
    if start == end:
        raise InputError(f"from {start:g} to {end:g} is no sector; use (0, 360) for all round")
    return start, end


def _pitches(value: object) -> tuple[float, float]:
    low, high = map(values.number(-90, 90), values.numeric(value, 2).tolist())
    if low >= high:
        raise InputError(f"expected the lower angle first, got {low:g} and {high:g}")
    return low, high


@dataclass(eq=False)
class Observer(Tracked):
    """Sees all round, or within limits of azimuth, pitch and range."""

    position: Checked[Floats] = Checked(values.vector)
    _: KW_ONLY
    #: The eye's metres above `position`.
    height: Checked[float] = Checked(values.finite, 0.0)
    #: Clockwise from the first to the second, so (300, 20) spans north.
    azimuth: Checked[tuple[float, float]] = Checked(_azimuths, (0, 360))
    pitch: Checked[tuple[float, float]] = Checked(_pitches, (-90, 90))
    #: Metres in a straight line from the eye.
    range: Checked[float | None] = Checked(values.optional(values.positive), None)

    @property
    def eye(self) -> Floats:
        return np.asarray(self.position + np.array([0, 0, self.height]))

    @property
    def sweep(self) -> float:
        """The sector's width in degrees."""
        start, end = self.azimuth
        return 360 if end - start >= 360 else (end - start) % 360 or 360

    @property
    def heading(self) -> float:
        """The azimuth of the sector's middle."""
        return (self.azimuth[0] + self.sweep / 2) % 360

    @property
    def axes(self) -> Floats:
        """Rows right, down and forward, looking at the sector's middle."""
        return space.view_axes(space.bearing(self.heading, sum(self.pitch) / 2))
