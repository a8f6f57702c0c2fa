"""Simple animation: circling a vertical axis."""

import copy
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from umbracast.scene import space, values
from umbracast.scene.tracking import Checked, Tracked
from umbracast.scene.values import Floats


@dataclass(eq=False)
class Orbit(Tracked):
    """One turn about a vertical axis every `period` seconds."""

    period: Checked[float] = Checked(values.positive, 6.0)
    #: A point on the axis. By default the target, or for a point light the middle of the scene.
    center: Checked[Floats | None] = Checked(values.optional(values.vector), None)
    #: As seen from above.
    clockwise: Checked[bool] = Checked(values.flag, False)


@dataclass(eq=False, kw_only=True)
class Orbiting(Tracked):
    """A light or a camera."""

    POINTS: ClassVar[tuple[str, ...]] = ("position", "target")

    orbit: Checked[Orbit | None] = Checked(values.optional(values.instance_of(Orbit)), None)

    def at(self, time: float, middle: Floats) -> Self:
        """This as it stands after `time` seconds, in a scene around `middle`. It is not changed."""
        if self.orbit is None:
            return self
        moved = copy.copy(self)
        moved.advance(time, middle)
        moved.orbit = None
        return moved

    def advance(self, seconds: float, middle: Floats) -> None:
        """Moves this along its orbit."""
        if orbit := self.orbit:
            center = getattr(self, "target", middle) if orbit.center is None else orbit.center
            degrees = 360 * (seconds / orbit.period % 1)
            self.turn(-degrees if orbit.clockwise else degrees, center)

    def turn(self, degrees: float, center: Floats) -> None:
        """Moves this anticlockwise about the vertical through `center`."""
        rotation = space.rotation_matrix((0, 0, degrees))
        for name in self.POINTS:
            if (point := getattr(self, name, None)) is not None:
                setattr(self, name, center + rotation @ np.subtract(point, center))
