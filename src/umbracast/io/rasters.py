"""Grids as GeoTIFF and as GeoJSON polygons, through rasterio."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
import rasterio
from rasterio import features
from rasterio.io import MemoryFile

from umbracast.io.files import PathLike, writing
from umbracast.scene.geo import earth
from umbracast.scene.values import Floats

Cells = np.ma.MaskedArray[Any, Any]


def save_geotiff(
    cells: Cells, transform: Floats, crs: str | None, path: PathLike, tags: Mapping[str, object]
) -> None:
    """Masked cells are NaN, or among whole numbers the largest of the smallest type that leaves it free."""
    whole = cells.dtype.kind != "f"
    kind = np.min_scalar_type(int(cells.data.max()) + 1) if whole else cells.dtype
    nodata, (height, width) = np.iinfo(kind).max if whole else np.nan, cells.shape
    packing = {"compress": "deflate", "zlevel": 1, "blockysize": 128, "num_threads": "all_cpus"}
    # In memory first, because GDAL can report a full disk by a log line alone.
    with MemoryFile() as memory:
        with memory.open(
            "GTiff", width, height, 1, crs, rasterio.Affine(*transform.flat), kind.name, nodata, **packing
        ) as raster:
            raster.write(np.ma.filled(cells.astype(kind, copy=False), nodata)[None])
            raster.update_tags(**tags)
        with writing(path) as scratch:
            scratch.write_bytes(memory.read())


def save_polygons(
    counts: Cells, transform: Floats, crs: str | None, cell_area: float, path: PathLike
) -> None:
    """One polygon, with its holes, for each patch of cells that the same number of observers see.

    With a CRS they are in longitude and latitude, and outlines always run anticlockwise, as RFC 7946 asks.
    """
    found = []
    for shape, count in features.shapes(counts.filled(0), counts.filled(0) > 0):
        cells = [np.array(ring) for ring in shape["coordinates"]]
        areas = [abs(_signed_area(ring)) * cell_area for ring in cells]
        rings = [
            earth.reproject(ring @ transform[:, :2].T + transform[:, 2], crs, earth.LONLAT) for ring in cells
        ]
        wound = [
            (ring if (_signed_area(ring) > 0) == (index == 0) else ring[::-1]).round(9).tolist()
            for index, ring in enumerate(rings)
        ]
        properties = {"observers": int(count), "area": round(2 * areas[0] - sum(areas), 9)}
        found.append(
            {
                "type": "Feature",
                "properties": properties,
                "geometry": {"type": "Polygon", "coordinates": wound},
            }
        )
    with writing(path) as scratch:
        scratch.write_text(json.dumps({"type": "FeatureCollection", "features": found}), "utf-8")


def _signed_area(ring: Any) -> float:
    x, y = (ring - ring[0]).T
    return float(x[:-1] @ y[1:] - y[:-1] @ x[1:]) / 2
