"""Reads observers and target points from tables."""

from typing import Any, NamedTuple

import numpy as np

from umbracast.core.arrays import Floats
from umbracast.errors import InputError, about, warn
from umbracast.geo.geodesy import as_crs
from umbracast.io.files import PathLike, reading
from umbracast.io.tables.reader import read_table
from umbracast.io.tables.titles import COORDINATE, Column
from umbracast.scene.observer import Observer
from umbracast.scene.scene import Scene


def height_titles(*titles: str) -> list[str]:
    """The titles, and each of them with the words that say it counts from the ground."""
    endings = "", "_agl", "_above_ground", "_above_ground_level"
    return [title + ending for title in titles for ending in endings]


_SEA_LEVEL_ENDINGS = "", "_asl", "_amsl", "_msl", "_aod", "_above_sea_level"
POSITION_COLUMNS = {
    "x": Column(COORDINATE, ["easting", "east", "point_x", "x_coord", "rechtswert"]),
    "y": Column(COORDINATE, ["northing", "north", "point_y", "y_coord", "hochwert"]),
    "longitude": Column("deg", ["lon", "long", "lng"]),
    "latitude": Column("deg", ["lat"]),
    "z": Column(
        "m", [title + ending for title in ("z", "elevation", "elev") for ending in _SEA_LEVEL_ENDINGS]
    ),
}
_LABEL_COLUMNS = {"name": Column(titles=["label", "window", "point"]), "id": Column()}
#: The things whose height may be that of an observer or a target, as in "tip_height".
_RAISED_THINGS = "eye", "observer", "tip", "blade_tip", "hub", "mast", "tower", "antenna"
_HEIGHT_TITLES = height_titles("height", *(f"{thing}_height" for thing in _RAISED_THINGS))
_LIMIT_COLUMNS = {
    "range": Column("m", ["max_range", "max_distance", "radius"]),
    "azimuth_from": Column("deg", ["azimuth_start"]),
    "azimuth_to": Column("deg", ["azimuth_end"]),
    "pitch_low": Column("deg", ["pitch_min"]),
    "pitch_high": Column("deg", ["pitch_max"]),
}
_ORIENTATION_COLUMNS = {
    "facing": Column("deg", ["azimuth", "orientation", "aspect", "direction", "faces", "heading"]),
    "tilt": Column("deg", ["slope", "inclination"]),
    **{name: Column() for name in ("nx", "ny", "nz")},
}
_OBSERVER_COLUMNS = (
    POSITION_COLUMNS | _LABEL_COLUMNS | {"height": Column("m", _HEIGHT_TITLES)} | _LIMIT_COLUMNS
)
_POINT_COLUMNS = (
    POSITION_COLUMNS
    | _LABEL_COLUMNS
    | {"height": Column("m", [*_HEIGHT_TITLES, *height_titles("target_height")])}
    | _ORIENTATION_COLUMNS
)


class Points(NamedTuple):
    """The rows of a table of target points. NaN stands for a value that the table does not give."""

    #: (N, 3), in the scene's CRS. A point with no z lies on the ground.
    positions: Floats
    #: (N,) metres above each position.
    heights: Floats
    #: None if the table has neither names nor ids.
    names: list[str] | None
    #: (N,) azimuths that the points face, in degrees clockwise from north.
    facings: Floats
    #: (N,) degrees by which their surfaces tilt from level, so that a wall has 90.
    tilts: Floats
    #: (N, 3) surface normals, as the table gives them.
    normals: Floats


def read_points(
    path: PathLike,
    scene: Scene,
    crs: str | None,
    layer: str | None = None,
    encoding: str | None = None,
    *,
    oriented: bool = False,
) -> Points:
    """Reads target points, and if `oriented` also their facings and normals. See `read_table`."""
    with reading(path) as file:
        located = read_table(file, _POINT_COLUMNS, scene, crs, layer, encoding)
        table = located.table
        if not oriented:
            for title in filter(None, map(table.title_of, _ORIENTATION_COLUMNS)):
                warn(f"{file}: the column '{title}' is ignored, since a point can be seen from any side")
        unknown = np.full(len(table), np.nan)
        facings, tilts = (table.bearings("facing"), table.numbers("tilt")) if oriented else (unknown, unknown)
        for is_wrong, problem in (
            (
                (tilts < 0) | (tilts > 180),
                "a tilt runs from 0 for a level surface, through 90 for a wall, to 180",
            ),
            ((tilts > 0) & np.isnan(facings), "a tilt needs the azimuth that it faces, in a column `facing`"),
        ):
            if is_wrong.any():
                raise InputError(f"{table.locations[is_wrong.argmax()]}: {problem}")
        return Points(
            positions=located.positions_in(scene),
            heights=table.numbers("height"),
            names=table.row_names("Point") if "name" in table or "id" in table else None,
            facings=facings,
            tilts=tilts,
            normals=np.column_stack([table.numbers(name) for name in ("nx", "ny", "nz")]),
        )


def load_observers(
    path: PathLike,
    scene: Scene | None = None,
    *,
    layer: str | None = None,
    encoding: str | None = None,
    **defaults: Any,
) -> list[Observer]:
    """Read observers from a CSV file, a workbook or a vector file of points.

    Parameters
    ----------
    path : str or path-like
        Text with any usual delimiter and decimal mark, or an ``.xlsx``, ``.xls`` or ``.ods`` workbook, with
        the columns ``x`` and ``y``, or ``longitude`` and ``latitude`` in degrees. Or points in a format such
        as GeoJSON, GeoPackage or KML, which keep their CRS and their z. These columns or attributes are
        optional, and cells may be empty:

        - ``z``, in metres. An observer with none stands on the ground.
        - ``height``, the eye's metres above that, and ``range``, in metres.
        - ``azimuth_from`` and ``azimuth_to``, in degrees clockwise from north. Give both or neither.
        - ``pitch_low`` and ``pitch_high``, in degrees above the horizontal.

        A title or a cell may state another unit, as in ``Height (ft)`` or ``2 km``. An unknown column that
        seems to hold a height, a range or an angle is an error.
    scene : Scene, optional
        The scene that they will stand in. It is needed only for GeoJSON in a scene's own coordinates,
        where those could be mistaken for degrees.
    layer : str, optional
        The sheet of a workbook, or the layer of a vector file, if several hold positions.
    encoding : str, optional
        The encoding of a CSV file that is not UTF-8, such as ``"cp1252"`` or ``"gbk"``.
    **defaults
        Keywords of `Observer`, for the values that the file leaves out. ``crs`` is that of x and y, if
        it is not the scene's and the file does not state it.

    Returns
    -------
    list of Observer
        One for each row, in the file's order.
    """
    with reading(path) as file:
        given_crs = as_crs(defaults.get("crs"))
        table, positions, defaults["crs"] = read_table(
            file, _OBSERVER_COLUMNS, scene, given_crs, layer, encoding
        )
        columns = {name: table.numbers(name) for name in ("height", *_LIMIT_COLUMNS)}
        observers = []
        for index, (location, position) in enumerate(zip(table.locations, positions, strict=True)):
            row = {name: column[index] for name, column in columns.items() if not np.isnan(column[index])}
            with about(location):
                observers.append(
                    Observer(position[np.isfinite(position)], **_observer_settings(row, defaults))
                )
        return observers


def _observer_settings(row: dict[str, float], defaults: dict[str, Any]) -> dict[str, Any]:
    """Returns the keywords of `Observer` from the cells of a row that are not empty, and the defaults."""
    settings = defaults | {name: row[name] for name in ("height", "range") if name in row}
    if ("azimuth_from" in row) != ("azimuth_to" in row):
        raise InputError("give both azimuth_from and azimuth_to, or neither")
    if "azimuth_from" in row:
        settings["azimuth"] = row["azimuth_from"], row["azimuth_to"]
    if "pitch_low" in row or "pitch_high" in row:
        default_low, default_high = defaults.get("pitch", (-90, 90))
        settings["pitch"] = row.get("pitch_low", default_low), row.get("pitch_high", default_high)
    return settings
