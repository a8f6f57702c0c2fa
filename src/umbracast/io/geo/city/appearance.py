"""The rules for materials and themes that CityJSON and CityGML share."""

import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from umbracast.io.geo.city.city import SurfaceMaterial

#: Themes with such names show how things look. Others may show heat, noise or the like.
_VISUAL_THEME = re.compile("rgb|visual|photo|textur|default", re.IGNORECASE)
#: X3D's default diffuse colour.
_DEFAULT_COLOR = 0.8, 0.8, 0.8
#: A surface is never invisible, since some exporters write a transparency of 1 for what is opaque.
_MIN_OPACITY = 0.1


def is_visual(theme: str) -> bool:
    return bool(_VISUAL_THEME.search(theme))


def surface_material(name: object, diffuse: Iterable[Any] | None, transparency: Any) -> SurfaceMaterial:
    """Makes a material from a file's numbers or numerals. One that is missing or bad takes its default."""
    color, opacity = _DEFAULT_COLOR, 1.0
    with suppress(TypeError, ValueError, OverflowError):
        red, green, blue, *_ = map(float, diffuse or ())
        if all(0 <= channel <= 255 for channel in (red, green, blue)):
            white = 255 if max(red, green, blue) >= 2 else max(red, green, blue, 1)
            color = red / white, green / white, blue / white
    with suppress(TypeError, ValueError, OverflowError):
        if 0 <= float(transparency) <= 1:
            opacity = max(1 - float(transparency), _MIN_OPACITY)
    return SurfaceMaterial(str(name or ""), color, opacity)
