"""Writes a horizon profile in the bare text formats that PV tools import. Neither has room for notes."""

from collections.abc import Iterable

import numpy as np

from umbracast.core.arrays import Floats
from umbracast.io.files import PathLike, writing


def save_hor(azimuths: Floats, elevations: Floats, path: PathLike) -> None:
    """Writes PV*SOL's format, given degrees clockwise from north and degrees above the level.

    Each line has an azimuth and an elevation. The file's azimuths run from -180 at north, through 0 at south.
    """
    _save_lines((f"{a - 180:g} {e:.1f}" for a, e in np.c_[azimuths, elevations].tolist()), path)


def save_elevations(elevations: Floats, path: PathLike) -> None:
    """Writes PVGIS's format: one elevation a line, for evenly spaced azimuths clockwise from north."""
    _save_lines((f"{elevation:.1f}" for elevation in elevations.tolist()), path)


def _save_lines(lines: Iterable[str], path: PathLike) -> None:
    with writing(path) as temporary:
        temporary.write_text("".join(f"{line}\n" for line in lines), "ascii", newline="\r\n")
