"""Sunlight above the atmosphere, and under a cloudless one."""

import importlib.util
from pathlib import Path
from typing import Any

import numpy as np

from umbracast.core.arrays import Floats
from umbracast.geo.site import Site
from umbracast.geo.weather import MONTH_STARTS, Dates, calendar_days

#: W/m².
_SOLAR_CONSTANT = 1366.1
_TURBIDITY_CELLS_PER_DEGREE = 12
#: pvlib's map holds the Linke turbidity times this.
_TURBIDITY_SCALE = 20


def extraterrestrial_irradiance(dates: Dates) -> Floats:
    """Return the normal irradiance above the atmosphere in W/m². It is greatest on about 3 January."""
    return _SOLAR_CONSTANT * (1 + 0.0334 * np.cos(2 * np.pi * (calendar_days(dates) - 2) / 366))


def air_mass(cos_zenith: Floats) -> Floats:
    """Return the relative air mass of Kasten and Young (1989), for an apparent sun that is up."""
    masses: Floats = 1 / (cos_zenith + 0.50572 * (96.07995 - np.degrees(np.arccos(cos_zenith))) ** -1.6364)
    return masses


def linke_turbidity(site: Site, dates: Dates) -> Floats:
    """Return the usual haziness of a clear sky on these dates, from pvlib's map of monthly values.

    The map is read directly, for the reason that `geo.site` gives for the SPA, and the tests compare the
    results with those of pvlib's public interface.
    """
    import h5py  # type: ignore[import-untyped]

    package: Any = importlib.util.find_spec("pvlib")
    with h5py.File(Path(package.origin).parent / "data" / "LinkeTurbidities.h5") as file:
        cells = file["LinkeTurbidity"]
        row = min(int((90 - site.latitude) * _TURBIDITY_CELLS_PER_DEGREE), cells.shape[0] - 1)
        column = int((site.longitude + 180) * _TURBIDITY_CELLS_PER_DEGREE) % cells.shape[1]
        monthly = cells[row, column] / _TURBIDITY_SCALE
    turbidity: Floats = np.interp(calendar_days(dates), MONTH_STARTS + 14.5, monthly, period=366)
    return turbidity


def clear_sky(
    cos_zenith: Floats, turbidity: Floats, extraterrestrial: Floats, altitude: float
) -> tuple[Floats, Floats, Floats]:
    """Return the DNI, DHI and GHI of a cloudless sky in W/m², at an altitude in metres.

    Ineichen and Perez, "A new airmass independent formulation for the Linke turbidity coefficient", Solar
    Energy 73(3), 2002.
    """
    relative_pressure = (1 - altitude / 44331.514) ** 5.25588
    mass = air_mass(cos_zenith) * relative_pressure
    air, haze = np.exp(-altitude / 8000), np.exp(-altitude / 1250)
    extinction = (0.0387 + 3.92e-5 * altitude) * (air + haze * (turbidity - 1))
    # The fit would let more light through than there is, above about 4,000 m.
    global_normal = extraterrestrial * np.minimum(
        (0.868 + 5.09e-5 * altitude) * np.exp(-extinction * mass), 1
    )
    beam = extraterrestrial * (0.664 + 0.163 / air) * np.exp(-0.09 * mass * (turbidity - 1))
    least_diffuse_fraction = (0.1 - 0.2 * np.exp(-turbidity)) / (0.1 + 0.882 / air)
    dni = np.minimum(beam, global_normal * np.minimum(1 - least_diffuse_fraction, 1)) * (cos_zenith > 0)
    return dni, (global_normal - dni) * cos_zenith, global_normal * cos_zenith
