"""Grids of whole numbers as GeoTIFF and as GeoJSON polygons, through rasterio."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
import rasterio
from rasterio import features
from rasterio.io import MemoryFile

from umbracast.io.files import PathLike, writing

#: The west and north edges, and the side of a cell.
Corner = tuple[float, float, float]
Counts = np.ma.MaskedArray[Any, Any]


def _transform(corner: Corner) -> Any:
    west, north, side = corner
    return rasterio.Affine(side, 0, west, 0, -side, north)


def save_geotiff(counts: Counts, corner: Corner, path: PathLike, tags: Mapping[str, object]) -> None:
    """Masked cells take the largest value of the smallest type that leaves it free."""
    kind = np.min_scalar_type(int(counts.max()) + 1)
    nodata, (height, width) = np.iinfo(kind).max, counts.shape
    # In memory first, because GDAL can report a full disk by a log line alone.
    with MemoryFile() as memory:
        with memory.open(
            "GTiff", width, height, 1, None, _transform(corner), kind.name, nodata, compress="deflate"
        ) as raster:
            raster.write(counts.filled(nodata).astype(kind), 1)
            raster.update_tags(**tags)
        with writing(path) as scratch:
            scratch.write_bytes(memory.read())


def save_polygons(counts: Counts, corner: Corner, path: PathLike) -> None:
    """One polygon, with its holes, for each patch of cells that the same number of observers see."""
    found = []
    for shape, count in features.shapes(counts.filled(0), counts.filled(0) > 0, transform=_transform(corner)):
        rings = [np.array(ring) for ring in shape["coordinates"]]
        areas = [_signed_area(ring) for ring in rings]
        # RFC 7946 wants outlines anticlockwise and holes clockwise.
        wound = [
            (ring if (area > 0) == (index == 0) else ring[::-1]).round(9).tolist()
            for index, (ring, area) in enumerate(zip(rings, areas, strict=True))
        ]
        properties = {"observers": int(count), "area": round(2 * abs(areas[0]) - sum(map(abs, areas)), 9)}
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
