"""Loads a terrain from elevation rasters or lidar, with its buildings, its trees and a draped image."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from umbracast.core import validate
from umbracast.errors import InputError, about
from umbracast.geo import geodesy
from umbracast.geo.terrain import Terrain
from umbracast.io.files import PathLike, Paths, paths_of
from umbracast.io.geo.raster import resampling
from umbracast.io.geo.raster.canopy import Verdict, classify
from umbracast.io.geo.raster.dem import ReadOptions, read_dem
from umbracast.io.geo.raster.imagery import read_terrain_image
from umbracast.io.geo.raster.raster_files import open_raster
from umbracast.io.units import metres_in


def load_terrain(
    path: Paths,
    *,
    above: Paths = (),
    buildings: Paths = (),
    canopy: Paths = (),
    image: PathLike | None = None,
    crop: ArrayLike | None = None,
    nodata: float | None = None,
    units: str | float | None = None,
    crs: object = None,
    geoid: float | None = None,
) -> Terrain:
    """Read a terrain from an elevation raster, or from several tiles of one.

    The first band is read, with its nodata value, scale and offset.

    Parameters
    ----------
    path : str, path-like or a sequence of them
        Rasters in any format that rasterio opens from disk. Several are joined on the first one's grid.
    above : str, path-like or a sequence of them, optional
        Rasters of heights above the ground. Each is taken for `buildings` or for `canopy` by its name, its
        metadata or its roughness, and `Terrain.note` says which. The grid becomes the finest of those in
        the terrain's CRS.
    buildings : str, path-like or a sequence of them, optional
        Such rasters that hold buildings. The tallest at each cell becomes `Terrain.cover`.
    canopy : str, path-like or a sequence of them, optional
        Such rasters that hold trees. The tallest at each cell becomes `Terrain.canopy`.
    image : str or path-like, optional
        A picture to drape over the terrain. One with no georeference is stretched to fit.
    crop : array_like, shape (4,), optional
        West, south, east and north, in the raster's CRS. Cells whose centres lie outside are left out.
        Across the antimeridian, give longitudes such as 179 and -179, or 179 and 181.
    nodata : float, optional
        A further stored value that marks holes. The file's own always does, and so do usual ones such as
        -9999, except where the ground around runs smoothly up to them.
    units : str or float, optional
        The unit of the heights, such as ``"m"`` or ``"ft"``, or the metres in one unit. By default it is
        the band's unit, or else the CRS's, or else metres.
    crs : str, int or CRS object, optional
        The CRS of files that name none.
    geoid : float, optional
        The height of the geoid above the ellipsoid, in metres. It is subtracted from heights that are
        above the ellipsoid, and has no effect on others.

    Returns
    -------
    Terrain
        With heights in metres, and NaN in holes.
    """
    tile_files = paths_of(path)
    layer_files = {"above": paths_of(above), "buildings": paths_of(buildings), "canopy": paths_of(canopy)}
    with about("crop"):
        box = None if crop is None else validate.floats(4)(crop).reshape(2, 2)
    with about("units"):
        height_unit = None if units is None else metres_in(units)
    with about("crs"):
        geodesy.as_crs(crs)
    if not tile_files:
        raise InputError("there is no raster to load")
    options = ReadOptions(crop=box, crop_crs=None, height_unit=height_unit, default_crs=crs, nodata=nodata)
    terrain = resampling.mosaic(list(_read_rasters(tile_files, options).values()))
    if any(layer_files.values()):
        terrain = _add_layers(terrain, layer_files, replace(options, crop_crs=terrain.crs))
    if image is not None:
        terrain.image = read_terrain_image(Path(image), terrain)
    if geoid is not None and terrain.datum == "ellipsoid":
        terrain.heights = terrain.heights - validate.finite(geoid)
        terrain.datum = "sea"
    # A scene file saves these arguments in place of the heights.
    arguments: dict[str, Any] = {
        "file": [file.absolute() for file in tile_files],
        **{option: [file.absolute() for file in files] or None for option, files in layer_files.items()},
        "image": image and Path(image).absolute(),
        "units": units,
        "geoid": geoid,
        "nodata": nodata,
        "crop": None if box is None else box.ravel().tolist(),
        "crs": crs and str(crs),
    }
    terrain.source = {name: value for name, value in arguments.items() if value is not None}
    return terrain


def _add_layers(ground: Terrain, files: dict[str, list[Path]], options: ReadOptions) -> Terrain:
    """Stands rasters, listed under their options' names, on the ground, and notes what each was taken for."""
    given: dict[Path, Verdict] = {}
    for option in "buildings", "canopy":
        verdict = Verdict(option == "canopy", "as given")
        for file in files[option]:
            if given.setdefault(file.resolve(), verdict) != verdict:
                raise InputError(f"{file}: it is given as both `buildings=` and `canopy=`")
    buildings: list[Terrain] = []
    trees: list[Terrain] = []
    notes = []
    all_files = list({file.resolve(): file for option in files for file in files[option]}.values())
    for file, raster in _read_rasters(all_files, options).items():
        is_canopy, reason = given.get(file.resolve()) or classify(raster, _read_metadata(file))
        (trees if is_canopy else buildings).append(raster)
        notes.append(f"'{raster.name}' is {'trees' if is_canopy else 'buildings'} ({reason})")
    terrain = resampling.add_layers(ground, buildings, trees)
    terrain.note = ", ".join(notes)
    return terrain


def _read_metadata(path: Path) -> list[str]:
    """Returns the texts in which a raster may say what its first band holds."""
    with open_raster(path) as raster:
        return [raster.descriptions[0] or "", *raster.tags().values(), *raster.tags(1).values()]


def _read_rasters(files: list[Path], options: ReadOptions) -> dict[Path, Terrain]:
    """Reads those of the files that overlap the crop. It is an error if none does."""
    rasters = {file: terrain for file in files if (terrain := read_dem(file, options))}
    if not rasters:
        with open_raster(files[0]) as raster:
            extent = ", ".join(f"{edge:.9g}" for edge in raster.bounds)
            raise InputError(f"`crop=` leaves nothing of it; it spans {extent}")
    return rasters
