"""Reads any table of positions: CSV, a workbook, or the points of a vector file."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from umbracast.core.arrays import Floats
from umbracast.errors import InputError
from umbracast.geo import geodesy
from umbracast.io.tables.csv_reader import CSV_SUFFIXES, read_csv
from umbracast.io.tables.table import Table
from umbracast.io.tables.titles import Columns, TitleMatcher
from umbracast.io.tables.workbook_reader import WORKBOOK_SUFFIXES, read_workbook
from umbracast.scene.scene import Scene

#: The files that can only be tables, and never part of a scene.
TABLE_SUFFIXES = (*CSV_SUFFIXES, *WORKBOOK_SUFFIXES)
#: The formats whose positions can only be in degrees.
_DEGREE_SUFFIXES = (".kml", ".kmz", ".gpx")
#: The formats of spreadsheet programs that are not read.
_OTHER_WORKBOOK_SUFFIXES = (".xlsb", ".numbers", ".fods")
#: A Shapefile cuts the names of its fields to this many characters.
_SHAPEFILE_TITLE_LENGTH = 10


class LocatedTable(NamedTuple):
    table: Table
    #: (N, 3), with NaN for a z that is not given.
    positions: Floats
    #: The CRS of the positions, or None if they are in the scene's.
    crs: str | None

    def positions_in(self, scene: Scene) -> Floats:
        return geodesy.reproject(self.positions, self.crs, scene.crs)


def is_vector_file(file: Path) -> bool:
    if file.suffix.lower() in TABLE_SUFFIXES:
        return False
    from umbracast.io.geo.vector.features import VECTOR_SUFFIXES

    return file.suffix.lower() in VECTOR_SUFFIXES


def is_text_table(file: Path) -> bool:
    """Whether a file is read as CSV, which is so for any suffix that belongs to no other format."""
    return not (file.suffix.lower() in WORKBOOK_SUFFIXES or is_vector_file(file))


def read_table(
    file: Path,
    columns: Columns,
    scene: Scene | None,
    crs: str | None = None,
    layer: str | None = None,
    encoding: str | None = None,
) -> LocatedTable:
    """Reads a table with a position in each row, and checks the columns that are not known.

    `crs` is that of positions which do not state their own, `layer` is a workbook's sheet or a vector
    file's layer, and `encoding` is that of a CSV file.
    """
    suffix = file.suffix.lower()
    if suffix in _OTHER_WORKBOOK_SUFFIXES:
        raise InputError(f"{suffix} files are not read; save it as .xlsx")
    if is_vector_file(file):
        return _read_points(file, columns, scene, crs, layer)
    if suffix in WORKBOOK_SUFFIXES:
        table = read_workbook(file, columns, layer)
    elif layer:
        raise InputError("a CSV table has no layers; `layer=` is for a GeoPackage or a workbook")
    else:
        table = read_csv(file, columns, encoding)
    table.check_unknown_columns(file)
    if not len(table):
        raise InputError("there are no rows under the header")
    has_xy = "x" in table and "y" in table
    names = ("x", "y") if has_xy else ("longitude", "latitude")
    positions = np.column_stack([*(table.numbers(name, required=True) for name in names), table.numbers("z")])
    return LocatedTable(table, positions, crs if has_xy else geodesy.LONLAT)


def _read_points(
    file: Path, columns: Columns, scene: Scene | None, crs: str | None, layer: str | None
) -> LocatedTable:
    """Takes the positions from the geometry, and the other columns from the attributes."""
    from umbracast.io.geo.vector.features import read_features

    features = read_features(file, layer, only="point")
    positions = features.points()
    fields = features.fields
    if file.suffix.lower() == ".shp":
        complete = TitleMatcher(columns).complete
        fields = {
            complete(title) if len(title) == _SHAPEFILE_TITLE_LENGTH else title: values
            for title, values in fields.items()
        }
    table = Table.from_fields(fields, len(positions), columns)
    table.check_unknown_columns(file)
    own_z = positions[:, 2] * (geodesy.height_unit(features.crs) if geodesy.as_crs(features.crs) else 1)
    if not np.nan_to_num(own_z).any():  # Map editors write a z of 0 for a point that has none.
        own_z[:] = np.nan
    field_z = table.numbers("z")
    positions[:, 2] = np.where(np.isnan(field_z), own_z, field_z)
    return LocatedTable(table, positions, _crs_of_points(file, features, positions, scene, crs))


def _crs_of_points(
    file: Path, features: Any, positions: Floats, scene: Scene | None, given: str | None
) -> str | None:
    """Returns the file's own CRS, unless it has none, or has WGS 84 only because that is the default."""
    stated = geodesy.as_crs(features.crs)
    if stated != geodesy.LONLAT or file.suffix.lower() in _DEGREE_SUFFIXES:
        return stated or given
    may_be_degrees = bool((np.abs(positions[:, :2]) <= (360, 90)).all())
    if given and (geodesy.is_geographic(given) or not may_be_degrees):
        return given
    if scene is not None:
        inferred: str | None = features.infer_crs(scene)
        return inferred
    return stated if may_be_degrees else None
