"""An eye with no picture."""

from dataclasses import KW_ONLY, dataclass

import numpy as np

from umbracast.errors import InputError
from umbracast.scene import space, values
from umbracast.scene.geo.earth import as_crs
from umbracast.scene.tracking import Checked, Tracked
from umbracast.scene.values import Floats

EYE_HEIGHT = 1.7


def _position(value: object) -> Floats:
    if values.numeric(value).shape not in ((2,), (3,)):
        raise values.expected("x and y, or x, y and z", value)
    return values.floats()(value)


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

    #: With x and y alone, it stands on the ground.
    position: Checked[Floats] = Checked(_position)
    _: KW_ONLY
    #: The eye's metres above `position`. By default 1.7 for one that stands, and otherwise 0.
    height: Checked[float | None] = Checked(values.optional(values.finite), None)
    #: Clockwise from the first to the second, so (300, 20) spans north.
    azimuth: Checked[tuple[float, float]] = Checked(_azimuths, (0, 360))
    pitch: Checked[tuple[float, float]] = Checked(_pitches, (-90, 90))
    #: Metres in a straight line from the eye.
    range: Checked[float | None] = Checked(values.optional(values.positive), None)
    #: The CRS of `position`, if it is not the scene's: "EPSG:4326" for a longitude and latitude.
    crs: Checked[str | None] = Checked(as_crs, None)

    @property
    def stands(self) -> bool:
        return len(self.position) == 2

    @property
    def eye_height(self) -> float:
        return EYE_HEIGHT * self.stands if self.height is None else self.height

    @property
    def eye(self) -> Floats:
        if self.stands:
            raise InputError("an observer that stands on the ground has no eye until it is in a scene")
        return np.asarray(self.position + np.array([0, 0, self.eye_height]))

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
