"""Reads what the comments at the head of an OBJ, PLY or STL file say about its exporter and its units."""

import re
from pathlib import Path
from typing import NamedTuple

from umbracast.errors import InputError
from umbracast.io.units import as_unit

_HEADER_BYTES = 2048
_STL_COMMENT_BYTES = 80
#: For each exporter, how strongly its name suggests z up, on the scale of `Clue.weight`. Most of them can
#: write either axis, so none is believed without the shape's support.
_EXPORTERS = {
    "IfcOpenShell": 2.0,
    "Revit": 1.5,
    "Pix4D": 1.5,
    "ContextCapture": 1.5,
    "Rhino": 1.0,
    "Agisoft": 1.0,
    "RealityCapture": 1.0,
    "CloudCompare": 1.0,
    "SketchUp": 0.5,
    "3ds Max": 0.5,
    "Blender": 0.0,
}
#: Matches "File units = inches" (SketchUp), "Unit: meter" (Scaniverse) and "UNITS=mm" (STL comments).
_DECLARED_UNITS = re.compile(r"\bunits?\s*[=:]\s*(us survey foot|[a-z][a-z_-]*)", re.IGNORECASE)
#: Maya writes this line whatever its users take a unit to be.
_HABITUAL_UNITS = re.compile(r"This file uses (\w+) as units")


class Header(NamedTuple):
    """What a file says of itself."""

    exporter: str | None = None
    units: str | float | None = None
    #: Whether `units` is only the exporter's default setting, which is often untrue.
    units_are_habitual: bool = False
    #: Whether `units` is a field of the format and not a comment, so that it holds for a small object too.
    units_are_binding: bool = False

    @property
    def z_up_weight(self) -> float:
        """How strongly the exporter's name suggests that z is up."""
        return _EXPORTERS.get(self.exporter or "", 0.0)


def read_header(file: Path) -> Header:
    """The exporter and the units that a file's first comments name, if they name any."""
    comments = _comments(file)
    # Blender's comment goes on to name the user's file, so the first name found is the exporter's.
    found = {name: comments.lower().find(name.lower()) for name in _EXPORTERS}
    exporter = min((name for name in found if found[name] >= 0), key=found.__getitem__, default=None)
    match = _DECLARED_UNITS.search(comments) or _HABITUAL_UNITS.search(comments)
    try:
        return Header(
            exporter, as_unit(match[1]) if match else None, bool(match and match.re is _HABITUAL_UNITS)
        )
    except InputError:
        return Header(exporter)


def _comments(file: Path) -> str:
    with file.open("rb") as stream:
        text = stream.read(_HEADER_BYTES).decode("latin-1").removeprefix("\xef\xbb\xbf")
    if file.suffix.lower() == ".stl":
        return text[:_STL_COMMENT_BYTES].partition("\n")[0]
    # Later comments in an OBJ file name its objects, which may be called anything.
    head = re.split(r"\n(?:[vgo]\s|#\s*object\b|end_header)", "\n" + text, maxsplit=1)[0]
    return "\n".join(re.findall(r"\n\s*(?:#|comment (?!TextureFile)|obj_info )(.*)", head))
