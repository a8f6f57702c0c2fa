"""Where a picture is taken from."""

import math
from dataclasses import KW_ONLY, dataclass

import numpy as np
from numpy.typing import ArrayLike

from umbracast.errors import about
from umbracast.scene import space, values
from umbracast.scene.lights import aim
from umbracast.scene.orbit import Orbiting
from umbracast.scene.tracking import Checked
from umbracast.scene.values import Floats

DEFAULT_SIZE = (1280, 720)
_field_of_view = values.optional(values.number(0, 180, ends=False))


@dataclass(eq=False)
class Camera(Orbiting):
    """A perspective or orthographic camera. It sees everything in front of it, however near or far."""

    position: Checked[Floats] = Checked(values.vector)
    target: Checked[Floats] = Checked(values.vector)
    _: KW_ONLY
    #: Degrees from top to bottom; 50 if `hfov` is not given either. Give both only for oblong pixels.
    vfov: Checked[float | None] = Checked(_field_of_view, None)
    hfov: Checked[float | None] = Checked(_field_of_view, None)
    #: Width and height in pixels.
    size: Checked[tuple[int, int]] = Checked(values.picture_size, DEFAULT_SIZE)
    #: Degrees about the line of sight. Positive lowers the camera's right side.
    roll: Checked[float] = Checked(values.finite, 0.0)
    #: Makes the camera orthographic, showing this many metres from top to bottom.
    ortho_height: Checked[float | None] = Checked(values.optional(values.positive), None)

    def __post_init__(self) -> None:
        _ = self.axes

    @property
    def axes(self) -> Floats:
        """Rows right, down and forward: OpenCV's R."""
        with about("Camera"):
            return self.remember(
                "axes", self.version, lambda: space.view_axes(aim(self.position, self.target), self.roll)
            )

    @property
    def focal(self) -> Floats:
        """Focal lengths across and down, in pixels. For an orthographic camera, pixels a metre."""
        if self.ortho_height:
            return np.full(2, self.size[1] / self.ortho_height)
        fields = (self.hfov, self.vfov or (None if self.hfov else 50))
        given = [
            side / 2 / math.tan(math.radians(field) / 2)
            for side, field in zip(self.size, fields, strict=True)
            if field
        ]
        return np.array([given[0], given[-1]])

    @property
    def center(self) -> Floats:
        """The pixel on the line of sight. The first pixel's centre is (0, 0)."""
        return np.array([(side - 1) / 2 for side in self.size])

    def project(self, points: ArrayLike) -> Floats:
        """The pixels (..., 2) at which world points (..., 3) appear; NaN for those behind the camera."""
        with about("points"):
            world = values.numeric(points)
            values.numeric(world.reshape(-1, *world.shape[-1:]), None, 3)
        local = (world - self.position) @ self.axes.T
        ahead = np.where(local[..., 2:] > 0, 1.0 if self.ortho_height else local[..., 2:], np.nan)
        return np.asarray(local[..., :2] / ahead * self.focal + self.center)

    def turn(self, degrees: float, center: Floats) -> None:
        super().turn(degrees, center)
        pitch = space.angles(self.axes[2])[1]
        if abs(pitch) > 90 - 1e-7:  # looking straight down or up, only the roll can show the turn
            self.roll += math.copysign(1, pitch) * degrees
