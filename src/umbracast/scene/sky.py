"""Light from the whole sky."""

import os
from dataclasses import KW_ONLY, dataclass
from pathlib import Path

from umbracast.core import validate
from umbracast.core.arrays import Floats
from umbracast.core.color import Color, as_color
from umbracast.core.tracking import Validated
from umbracast.errors import InputError
from umbracast.scene.orbit import Orbiting

#: The skies that are computed, and not read from an image.
SKY_MODELS = ("dome", "clear", "studio")
#: The most shadow maps for the sky.
MAX_SKY_SAMPLES = 1024

SkySource = str | Path | Floats


def _as_sky_source(value: object) -> SkySource:
    if isinstance(value, str) and value.strip().lower() in SKY_MODELS:
        return value.strip().lower()
    if isinstance(value, str | os.PathLike):
        path = validate.path(value)
        if not path.suffix:
            raise validate.expected(f"{', '.join(SKY_MODELS)} or an image file", value)
        return path.absolute()
    image = validate.floats(None, None, 3)(value)
    if not image.size or image.min() < 0:
        raise InputError("expected an image of linear radiances, none of which is negative")
    return image


@dataclass(eq=False)
class SkyLight(Orbiting):
    """Light from every direction above the horizon, which casts shadows and is reflected by glossy surfaces.

    A scene has at most one. It affects pictures only.

    Parameters
    ----------
    source : {"dome", "clear", "studio"}, path or array_like, default "dome"
        "dome" is even, or a gradient if it has a `horizon` colour. "clear" is the blue sky that goes with
        the scene's first directional light or `Sun`, and fades at dusk. "studio" is a grey dome with soft
        boxes. A path names an equirectangular image, such as an HDR or EXR file, and an array (height,
        width, 3) holds one as linear values. An image's sun casts a sharp shadow, unless the scene's
        first directional light is a `Sun` or casts shadows, and so takes its place.
    intensity : float, default 1
        The brightness of a level white surface in the open, on the same linear scale as other lights.
    color : str, float or 3 floats, default white
        An sRGB colour: that of a dome's zenith, or a tint for any other sky.
    horizon : str, float or 3 floats, optional
        The sRGB colour of a dome at the horizon. By default it is `color`.
    heading : float, default 0
        The azimuth of the middle of the image, in degrees clockwise from true north. For "studio", it is the
        direction in which the camera looks.
    shadow : bool, default True
        Whether meshes block the sky's light.
    samples : int, optional
        The number of shadow maps in a still picture, from 1 to 1024. The default suits the scene's size.
    orbit : Orbit, optional
        Turns the sky about the vertical.
    """

    source: Validated[SkySource] = Validated(_as_sky_source, "dome")
    _: KW_ONLY
    intensity: Validated[float] = Validated(validate.number(0), 1.0)
    color: Validated[Color] = Validated(as_color, (1.0, 1.0, 1.0))
    horizon: Validated[Color | None] = Validated(validate.optional(as_color), None)
    heading: Validated[float] = Validated(validate.finite, 0.0)
    shadow: Validated[bool] = Validated(validate.boolean, True)
    samples: Validated[int | None] = Validated(validate.optional(validate.integer(1, MAX_SKY_SAMPLES)), None)

    def turn(self, degrees: float, center: Floats) -> None:
        """Rotates the sky in place about the vertical.

        Parameters
        ----------
        degrees : float
            The angle, anticlockwise as seen from above.
        center : ndarray, shape (3,)
            Not used, since the sky is infinitely far away.
        """
        self.heading -= degrees
