"""Reads GeoParquet, in which Overture publishes its buildings. pyogrio's GDAL is built without it."""

import importlib
import json
from pathlib import Path
from typing import Any

import numpy as np

from umbracast.errors import InputError
from umbracast.geo import geodesy
from umbracast.io.geo.vector import shapes
from umbracast.io.geo.vector.layer import Features, Shape, check_feature_count, refuse_layer

#: The nested columns that are read: each holds OpenStreetMap's tags. Others, such as sources, are large.
_TAG_COLUMNS = ("tags", "all_tags", "other_tags")


def read(file: Path, layer: str | None, only: Shape | None) -> Features:
    try:
        pyarrow, parquet = map(importlib.import_module, ("pyarrow", "pyarrow.parquet"))
    except ImportError:
        raise InputError("GeoParquet needs an extra: pip install 'umbracast[parquet]'") from None
    refuse_layer(layer)
    with file.open("rb") as stream, parquet.ParquetFile(stream) as source:
        check_feature_count(source.metadata.num_rows)
        geometry_title, crs = _geometry_column(source)
        titles = [
            field.name
            for field in source.schema_arrow
            if not pyarrow.types.is_nested(field.type) or field.name in _TAG_COLUMNS
        ]
        table = source.read(titles, use_threads=False)
    table.validate(full=True)
    fields = {title: table[title].to_numpy() for title in titles}
    records = fields.pop(geometry_title)
    for title in fields.keys() & _TAG_COLUMNS:
        tags = (dict(each) if isinstance(each, list) else each for each in table[title].to_pylist())
        fields[title] = np.fromiter(tags, object)
    return Features(shapes.from_wkb(records), fields, crs)


def _geometry_column(source: Any) -> tuple[str, str | None]:
    """Returns the name of the column of geometries, and its CRS."""
    metadata = source.metadata.metadata or {}
    if b"geo" not in metadata:
        raise InputError("this is Parquet, but it does not describe a geometry column; export GeoParquet")
    description = json.loads(metadata[b"geo"])
    title = description["primary_column"]
    column = description["columns"][title]
    if column["encoding"].upper() != "WKB":
        raise InputError("its geometry is in GeoArrow's encoding; export it with the WKB encoding")
    # A CRS that is left out is WGS 84, and one that is null is unknown.
    crs = column.get("crs", geodesy.LONLAT)
    return title, json.dumps(crs) if isinstance(crs, dict) else crs
