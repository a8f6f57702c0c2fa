import numpy as np
import pytest
import rasterio


@pytest.fixture
def raster(tmp_path):
    """Writes a GeoTIFF. Further keywords are set on the open file."""

    def write(
        cells,
        transform=(10, 0, 500_000, 0, -10, 5_780_000),
        crs="EPSG:32632",
        name="dem.tif",
        nodata=None,
        **more,
    ):
        bands = np.reshape(cells, (-1, *np.shape(cells)[-2:]))
        count, height, width = bands.shape
        with rasterio.open(
            tmp_path / name,
            "w",
            "GTiff",
            width,
            height,
            count,
            crs,
            rasterio.Affine(*transform),
            bands.dtype,
            nodata,
        ) as file:
            file.write(bands)
            for key, value in more.items():
                setattr(file, key, value)
        return tmp_path / name

    return write
