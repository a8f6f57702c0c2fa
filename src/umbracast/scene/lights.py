"""Directional, spot and point lights, with their shadow settings."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

from numpy.typing import ArrayLike

from umbracast.core import validate, vecmath
from umbracast.core.arrays import Floats
from umbracast.core.color import Color, as_color
from umbracast.core.tracking import Validated
from umbracast.errors import InputError, about
from umbracast.scene.orbit import Orbiting

FILTERS = ("auto", "sampled", "pcss", "pcf", "hard")
PATTERNS = ("poisson", "uniform")
#: The most shadow filter samples for each pixel.
MAX_SAMPLES = 128
#: The largest radius of the PCF kernel, in texels.
MAX_PCF_RADIUS = 16
_DEFAULT_PCF_SAMPLES = 12
_DEFAULT_PCSS_SAMPLES = 24

#: Validates the number of texels along a side of a shadow map, where None leaves the choice to the renderer.
as_map_size = validate.optional(validate.integer(16, validate.MAX_IMAGE_SIDE))


def _as_shadow_filter(value: object) -> str | None:
    """Converts to one of FILTERS, or to None for None, False or "none"."""
    word = validate.choice(*FILTERS, "none")("none" if value is False else value)
    return None if word == "none" else word


def look_direction(position: Floats, target: Floats) -> Floats:
    """Returns the unit vector from `position` to `target`, and raises InputError if they coincide."""
    if (position == target).all():
        raise InputError(f"position and target are both {tuple(position.tolist())}, which gives no direction")
    return vecmath.normalize(target - position)


@dataclass(eq=False, kw_only=True)
class Light(Orbiting):
    """The base class of `DirectionalLight`, `SpotLight`, `PointLight` and `Sun`, with their shared settings.

    The shadow map's bias and frustum are chosen automatically, so there are no settings for them.

    Parameters
    ----------
    intensity : float
        The brightness, on a linear scale. Each subclass gives its meaning and its default.
    color : str, float or 3 floats, default white
        An sRGB colour: a CSS name or "#rrggbb", a grey level, or red, green and blue from 0 to 1.
    shadow : {"auto", "sampled", "pcss", "pcf", "hard", None}, default "auto"
        How the shadows are drawn. "sampled" adds up many shadow maps from across the light, which is right
        for any size of light. Percentage-closer soft shadows ("pcss") estimate that from one map. "auto" is
        sampled in a still picture, and PCSS in a moving one. Percentage-closer filtering ("pcf") softens
        every edge equally. "hard" does not soften them, and None casts no shadows.
    pattern : {"poisson", "uniform"}, default "poisson"
        How PCF and PCSS place their samples on a disc: as a Poisson disc, or along an equal-area spiral.
    samples : int, optional
        The filter's samples for each pixel, from 1 to 128. More give smoother penumbrae and slower frames.
        The default is 12 for PCF and 24 for PCSS. For "sampled" it is the number of maps, by default up to
        64.
    pcf_radius : float, default 1.5
        The radius of the PCF kernel in shadow map texels, from 0 to 16.
    map_size : int, optional
        The texels along a side of each cascade or cube face, from 16 to 8192. By default the renderer
        chooses: usually 2048, and 1024 for cube faces.
    unlit_self_shadow : bool, default True
        Whether unlit meshes, such as photogrammetry, cast shadows on unlit surfaces. If False, only the
        other meshes darken their photos. It is False for the studio lights.
    marker : bool, default False
        Whether to draw the light as a small glowing ball.
    outline : bool, default False
        Whether to draw the volume that the light covers as lines.
    orbit : Orbit, optional
        Animates the light in a circle about a vertical axis.
    """

    intensity: Validated[float] = Validated(validate.number(0), 1.0)
    color: Validated[Color] = Validated(as_color, (1.0, 1.0, 1.0))
    shadow: Validated[str | None] = Validated(_as_shadow_filter, "auto")
    pattern: Validated[str] = Validated(validate.choice(*PATTERNS), "poisson")
    samples: Validated[int | None] = Validated(validate.optional(validate.integer(1, MAX_SAMPLES)), None)
    pcf_radius: Validated[float] = Validated(validate.number(0, MAX_PCF_RADIUS), 1.5)
    map_size: Validated[int | None] = Validated(as_map_size, None)
    unlit_self_shadow: Validated[bool] = Validated(validate.boolean, True)
    marker: Validated[bool] = Validated(validate.boolean, False)
    outline: Validated[bool] = Validated(validate.boolean, False)

    def is_sampled(self, *, still: bool) -> bool:
        """Returns whether the light's shadow adds up many maps.

        Parameters
        ----------
        still : bool
            Whether the picture is a still one. With "auto", a light that sets `samples` or `pattern` has been
            tuned for PCSS, and keeps that in a still too.

        Returns
        -------
        bool
        """
        is_tuned = self.samples is not None or self.pattern != PATTERNS[0]
        return self.shadow == "sampled" or (self.shadow == "auto" and still and not is_tuned)

    @property
    def shadow_filter(self) -> str | None:
        """The filter for a single shadow map: `shadow`, with PCSS in place of "auto" and "sampled"."""
        return "pcss" if self.shadow in ("auto", "sampled") else self.shadow

    @property
    def sample_count(self) -> int:
        """The shadow filter's samples for each pixel: `samples`, or else the filter's default."""
        return self.samples or (_DEFAULT_PCF_SAMPLES if self.shadow == "pcf" else _DEFAULT_PCSS_SAMPLES)


@dataclass(eq=False)
class DirectionalLight(Light):
    """A light that is infinitely far away, so that its rays are parallel.

    `from_angles` and `from_position` are other ways to aim it. For the real sun, use `Sun`.

    Parameters
    ----------
    direction : array_like, shape (3,)
        The direction in which the light travels, so (0, 0, -1) shines straight down. It may have any
        length except zero. In a georeferenced scene it is in the CRS's axes and units, like the
        difference of two positions.
    intensity : float, default 1
        The brightness, on a linear scale. At 1, a white diffuse surface that faces the light is white.
    angular_diameter : float, default 0.53
        The light's apparent size in degrees, from 0 to 60, which sets the width of penumbrae. The
        default is the sun's.
    position : array_like, shape (3,), optional
        Where the marker is drawn. It does not affect the lighting.
    by_azimuth : bool, default False
        Whether `direction` is instead true east, true north and up, whatever the scene's CRS.
        `from_angles` sets this, and assigning to `direction` clears it.

    Other Parameters
    ----------------
    color, shadow, pattern, samples, pcf_radius, map_size, unlit_self_shadow, marker, outline, orbit
        See `Light`.
    """

    direction: Validated[Floats] = Validated(validate.direction)
    _: KW_ONLY
    angular_diameter: Validated[float] = Validated(validate.number(0, 60), 0.53)
    position: Validated[Floats | None] = Validated(validate.optional(validate.vector), None)
    by_azimuth: Validated[bool] = Validated(validate.boolean, False)

    def __setattr__(self, name: str, value: object) -> None:
        super().__setattr__(name, value)
        if name == "direction":
            self.by_azimuth = False

    @classmethod
    def from_position(cls, position: ArrayLike, target: ArrayLike = (0, 0, 0), **settings: Any) -> Self:
        """Makes a directional light that shines from one point towards another.

        Parameters
        ----------
        position : array_like, shape (3,)
            The point that the light comes from, which is also where its marker is drawn.
        target : array_like, shape (3,), default (0, 0, 0)
            The point that it shines towards.
        **settings
            Any other parameters of `DirectionalLight`.

        Returns
        -------
        DirectionalLight
        """
        with about(cls.__name__):
            direction = look_direction(validate.vector(position), validate.vector(target))
        return cls(direction, position=position, **settings)

    @classmethod
    def from_angles(cls, azimuth: float, elevation: float, **settings: Any) -> Self:
        """Makes a directional light that shines from a point in the sky.

        Parameters
        ----------
        azimuth : float
            Where the light comes from, in degrees clockwise from true north.
        elevation : float
            Its angle above the horizon, in degrees from -90 to 90.
        **settings
            Any other parameters of `DirectionalLight`.

        Returns
        -------
        DirectionalLight
        """
        with about(cls.__name__):
            azimuth = validate.finite(azimuth)
            elevation = validate.number(-90, 90)(elevation)
            return cls(-vecmath.direction_from_angles(azimuth, elevation), **settings | {"by_azimuth": True})

    def turn(self, degrees: float, center: Floats) -> None:
        """Rotates the light's direction, and its marker, in place about a vertical axis.

        Parameters
        ----------
        degrees : float
            The angle, anticlockwise as seen from above.
        center : ndarray, shape (3,)
            A point on the axis. It affects only the marker.
        """
        super().turn(degrees, center)
        turned = vecmath.rotation_matrix((0, 0, degrees)) @ self.direction
        self.direction, self.by_azimuth = turned, self.by_azimuth


@dataclass(eq=False)
class PositionalLight(Light):
    """The base class of `PointLight` and `SpotLight`: a small sphere with inverse-square falloff."""

    position: Validated[Floats] = Validated(validate.vector)
    _: KW_ONLY
    intensity: Validated[float] = Validated(validate.number(0), 50.0)
    radius: Validated[float] = Validated(validate.number(0), 0.1)


@dataclass(eq=False)
class PointLight(PositionalLight):
    """A light that shines equally in all directions from one position.

    Parameters
    ----------
    position : array_like, shape (3,)
        The light's centre, in the scene's coordinates.
    intensity : float, default 50
        The brightness, on a linear scale. A surface that faces the light from d metres away receives
        intensity / d², where 1 makes a white diffuse surface white.
    radius : float, default 0.1
        The light's radius in metres, which sets the width of penumbrae.

    Other Parameters
    ----------------
    color, shadow, pattern, samples, pcf_radius, map_size, unlit_self_shadow, marker, outline, orbit
        See `Light`.
    """


@dataclass(eq=False)
class SpotLight(PositionalLight):
    """A light that shines in a cone from one position.

    Parameters
    ----------
    position : array_like, shape (3,)
        The light's centre, in the scene's coordinates.
    target : array_like, shape (3,)
        A point on the cone's axis, other than `position`.
    cone : float, default 60
        The cone's full angle in degrees, from 0.01 to 180. The light fades out over its outer fifth.
    intensity : float, default 50
        The brightness, on a linear scale. A surface that faces the light from d metres away receives
        intensity / d², where 1 makes a white diffuse surface white.
    radius : float, default 0.1
        The light's radius in metres, which sets the width of penumbrae.

    Other Parameters
    ----------------
    color, shadow, pattern, samples, pcf_radius, map_size, unlit_self_shadow, marker, outline, orbit
        See `Light`.
    """

    target: Validated[Floats] = Validated(validate.vector)
    _: KW_ONLY
    cone: Validated[float] = Validated(validate.number(0.01, 180), 60.0)

    def __post_init__(self) -> None:
        _ = self.direction  # Raises now if the position and the target coincide.

    @property
    def direction(self) -> Floats:
        """The unit vector (3,) along the cone's axis, from `position` towards `target`."""
        with about("SpotLight"):
            return look_direction(self.position, self.target)
