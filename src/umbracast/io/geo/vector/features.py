"""Chooses the reader for a vector file. The readers are imported when needed, because GDAL loads slowly."""

import importlib
import warnings
from pathlib import Path
from typing import TYPE_CHECKING

from umbracast.errors import InputError
from umbracast.io.files import reporting_damage
from umbracast.io.geo.city.parsing import pausing_collection

if TYPE_CHECKING:
    from umbracast.io.geo.vector.layer import Features, Shape

#: For each lower-case extension, the module in `readers` whose `read` function takes such a file.
_READERS = {
    **dict.fromkeys((".geojson", ".json", ".geojsonl", ".geojsons", ".ndjson", ".topojson"), "geojson"),
    **dict.fromkeys((".gpkg", ".shp", ".fgb", ".gdb", ".tab", ".mif", ".sqlite"), "gdal"),
    **dict.fromkeys((".gml", ".gpx", ".xml"), "gml"),
    **dict.fromkeys((".kml", ".kmz"), "kml"),
    **dict.fromkeys((".osm", ".pbf"), "osm"),
    **dict.fromkeys((".parquet", ".geoparquet"), "geoparquet"),
    **dict.fromkeys((".zip", ".shz"), "archive"),
}
#: The lower-case extensions of the files that `read_features` takes.
VECTOR_SUFFIXES = tuple(_READERS)


def read_features(file: Path, layer: str | None = None, *, only: "Shape | None" = None) -> "Features":
    """Reads one layer of a vector file, by default one of polygons.

    With `only`, every feature must be wholly of that shape, and the first that is not raises InputError.
    `layer` must choose among the file's layers if several of them may hold the shape.
    """
    if not (name := _READERS.get(file.suffix.lower())):
        raise InputError(f"the name must end in {', '.join(VECTOR_SUFFIXES)}")
    reader = importlib.import_module(f"{__package__}.readers.{name}")
    with reporting_damage("file"), pausing_collection(), warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # These are GDAL's notes on what it has repaired.
        warnings.filterwarnings("ignore", "Measured|Non-linear|More than one layer")  # These are pyogrio's.
        features: Features = reader.read(file, layer, only)
        features.check(only)
    return features
