"""Items that paint what a viewpoint reaches, or draw where it looks."""

from dataclasses import KW_ONLY, dataclass

from umbracast.errors import redacted
from umbracast.scene import values
from umbracast.scene.camera import Camera
from umbracast.scene.color import Color, as_color
from umbracast.scene.lights import Light
from umbracast.scene.observer import Observer
from umbracast.scene.sources import Source, as_source
from umbracast.scene.tracking import Checked, Tracked

OUTLINE_COLOR = (1.0, 0.75, 0.1)
Eye = Camera | Observer
Viewpoint = Eye | Light


def _eye(value: object) -> Eye:
    if not isinstance(value, Eye):
        raise values.expected("a Camera or an Observer", value)
    return value


def _viewpoint(value: object) -> Viewpoint:
    if not isinstance(value, Viewpoint):
        raise values.expected("a light, a Camera or an Observer", value)
    return value


@dataclass(eq=False, kw_only=True)
class Paint(Tracked):
    """What projectors and overlays share. Paint is mixed over the shaded scene."""

    opacity: Checked[float] = Checked(values.share, 1.0)
    #: Metres in a straight line from the viewpoint.
    range: Checked[float | None] = Checked(values.optional(values.positive), None)
    #: Texels along a side of the depth map that finds occluders. By default 2048.
    map_size: Checked[int | None] = Checked(values.optional(values.whole(16, values.LONGEST_SIDE)), None)
    #: Draws the frustum or sector as lines.
    outline: Checked[bool] = Checked(values.flag, False)

    @property
    def seen_from(self) -> Eye:
        raise NotImplementedError

    @property
    def reach(self) -> float | None:
        """The shorter of its own range and its observer's."""
        ranges = self.range, getattr(self.seen_from, "range", None)
        return min(filter(None, ranges), default=None)


@dataclass(eq=False, repr=False)
class Projector(Paint):
    """Paints a picture on what its camera sees. The picture is stretched to the camera's frame."""

    camera: Checked[Camera] = Checked(values.instance_of(Camera))
    #: A colour, an image array, or the path or URL of an image, a video or a live stream.
    source: Checked[Source] = Checked(as_source)
    _: KW_ONLY
    #: An image over the same frame: paint lands where it is white, and not where it is black.
    mask: Checked[Source | None] = Checked(values.optional(as_source), None)
    #: The width of a fade at the picture's edge, as a share of its shorter side.
    feather: Checked[float] = Checked(values.number(0, 0.5), 0.0)
    #: Seconds into the video at the scene's time 0.
    offset: Checked[float] = Checked(values.finite, 0.0)
    #: Without it, a video holds its first and last frames.
    loop: Checked[bool] = Checked(values.flag, False)
    #: Seconds of silence after which a stream counts as lost, and is opened again.
    timeout: Checked[float] = Checked(values.number(0.1, 3600), 4.0)

    def __repr__(self) -> str:
        return f"<Projector of {self.label}>"

    @property
    def label(self) -> str:
        """The source in words, with no password."""
        if isinstance(self.source, tuple):
            return "#" + bytes(round(255 * channel) for channel in self.source).hex()
        shape = getattr(self.source, "shape", None)
        return f"a {shape[1]} x {shape[0]} image" if shape else redacted(str(self.source))

    @property
    def seen_from(self) -> Camera:
        return self.camera


@dataclass(eq=False)
class ViewshedOverlay(Paint):
    """Tints what lies in a viewpoint's field. Where several overlap, a place is visible if any sees it."""

    viewpoint: Checked[Eye] = Checked(_eye)
    _: KW_ONLY
    visible: Checked[Color] = Checked(as_color, (0.0, 1.0, 0.0))
    hidden: Checked[Color] = Checked(as_color, (1.0, 0.0, 0.0))
    opacity: Checked[float] = Checked(values.share, 0.5)

    @property
    def seen_from(self) -> Eye:
        return self.viewpoint


@dataclass(eq=False)
class Outline(Tracked):
    """Draws a viewpoint's frustum or sector as lines."""

    viewpoint: Checked[Viewpoint] = Checked(_viewpoint)
    _: KW_ONLY
    color: Checked[Color] = Checked(as_color, OUTLINE_COLOR)
    #: How far the lines reach. By default the viewpoint's range, or a length that suits the scene.
    length: Checked[float | None] = Checked(values.optional(values.positive), None)
