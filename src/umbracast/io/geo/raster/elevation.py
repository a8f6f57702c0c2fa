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
from umbracast.io.geo.lidar import LIDAR_SUFFIXES
from umbracast.io.geo.raster import resampling
from umbracast.io.geo.raster.canopy import Verdict, classify
from umbracast.io.geo.raster.dem import ReadOptions, read_dem
from umbracast.io.geo.raster.imagery import read_terrain_image
from umbracast.io.geo.raster.raster_files import open_raster
from umbracast.io.units import metres_in

#: Metres. No survey has points for cells that are smaller.
_MIN_CELL_SIZE = 0.01


def load_terrain(
    path: Paths,
    *,
    above: Paths = (),
    buildings: Paths = (),
    canopy: Paths = (),
    image: PathLike | None = None,
    crop: ArrayLike | None = None,
    cell_size: float | None = None,
    nodata: float | None = None,
    units: str | float | None = None,
    crs: object = None,
    geoid: float | None = None,
) -> Terrain:
    """Read a terrain from an elevation raster or a lidar point cloud, or from several tiles of either.

    A raster's first band is read, with its nodata value, mask, scale and offset. A point cloud's classes
    give the ground, `Terrain.cover` and `Terrain.canopy`, and `Terrain.note` says what was assumed.

    Parameters
    ----------
    path : str, path-like or a sequence of them
        Rasters in any format that rasterio opens from disk, which are joined on the first one's grid. Or
        LAS, LAZ and COPC files, which are gridded together.
    above : str, path-like or a sequence of them, optional
        Rasters of heights above the ground. Each is taken for `buildings` or for `canopy` by its name, its
        metadata or its roughness, and `Terrain.note` says which. The grid becomes the finest of those in
        the terrain's CRS. A point cloud here gives both its buildings and its trees.
    buildings : str, path-like or a sequence of them, optional
        Such rasters that hold buildings. The tallest at each cell becomes `Terrain.cover`.
    canopy : str, path-like or a sequence of them, optional
        Such rasters that hold trees. The tallest at each cell becomes `Terrain.canopy`.
    image : str or path-like, optional
        A picture to drape over the terrain. One with no georeference is stretched to fit.
    crop : array_like, shape (4,), optional
        West, south, east and north, in the file's CRS. Cells whose centres lie outside are left out.
        Across the antimeridian, give longitudes such as 179 and -179, or 179 and 181.
    cell_size : float, optional
        For lidar, the side of a cell in metres. By default it suits the density of the points.
    nodata : float, optional
        A further stored value that marks holes. The file's own always does, and so do usual ones such as
        -9999, except where the ground around runs smoothly up to them.
    units : str or float, optional
        The unit of the heights, such as ``"m"`` or ``"ft"``, or the metres in one unit. By default it is
        the band's unit, or else the CRS's, or else metres. For lidar with no CRS, it is that of x and y too.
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
    with about("cell_size"):
        cell_size = validate.optional(validate.number(_MIN_CELL_SIZE))(cell_size)
    if not tile_files:
        raise InputError("there is no raster to load")
    options = ReadOptions(
        crop=box, crop_crs=None, height_unit=height_unit, default_crs=crs, nodata=nodata, cell_size=cell_size
    )
    _check_options_apply(
        tile_files, [file for files in layer_files.values() for file in files], cell_size, nodata
    )
    if _is_lidar(tile_files[0]):
        terrain = _read_lidar(tile_files, options, colors=image is None)
    else:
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
        "cell_size": cell_size,
        "crop": None if box is None else box.ravel().tolist(),
        "crs": crs and str(crs),
    }
    terrain.source = {name: value for name, value in arguments.items() if value is not None}
    return terrain


def _is_lidar(file: Path) -> bool:
    return file.suffix.lower() in LIDAR_SUFFIXES


def _check_options_apply(
    tiles: list[Path], layers: list[Path], cell_size: float | None, nodata: float | None
) -> None:
    clouds = [file for file in tiles if _is_lidar(file)]
    if 0 < len(clouds) < len(tiles):
        raise InputError(
            f"{clouds[0]}: lidar and a raster cannot be tiles of one terrain; to stand its buildings and "
            "trees on the raster, give it with `above=`, and to drape a picture, give that with `image=`"
        )
    are_lidar = [_is_lidar(file) for file in (*tiles, *layers)]
    if cell_size is not None and not any(are_lidar):
        raise InputError(f"{tiles[0]}: `cell_size=` is for lidar, and a raster keeps its own cells")
    if nodata is not None and all(are_lidar):
        raise InputError(f"{tiles[0]}: `nodata=` is for rasters, and does not apply to lidar")


def _read_lidar(files: list[Path], options: ReadOptions, *, colors: bool = False) -> Terrain:
    from umbracast.io.geo.lidar.reader import read_lidar  # laspy and SciPy are slow to import.

    return read_lidar(files, options, colors=colors)


def _layer_of(terrain: Terrain, name: str) -> list[Terrain]:
    """A terrain's cover or canopy as a raster of heights above the ground, in a list if it has one."""
    heights = getattr(terrain, name)
    return (
        [] if heights is None else [Terrain(heights, terrain.transform, crs=terrain.crs, name=terrain.name)]
    )


def _add_layers(ground: Terrain, files: dict[str, list[Path]], options: ReadOptions) -> Terrain:
    """Stands rasters, listed under their options' names, on the ground, and notes what each was taken for."""
    given: dict[Path, Verdict] = {}
    for option in "buildings", "canopy":
        verdict = Verdict(option == "canopy", "as given")
        for file in files[option]:
            if given.setdefault(file.resolve(), verdict) != verdict:
                raise InputError(f"{file}: it is given as both `buildings=` and `canopy=`")
    buildings, trees = _layer_of(ground, "cover"), _layer_of(ground, "canopy")
    notes = [ground.note] if ground.note else []
    for option in files:
        if clouds := [file for file in files[option] if _is_lidar(file)]:
            survey = _read_lidar(clouds, options)
            buildings += _layer_of(survey, "cover") if option != "canopy" else []
            trees += _layer_of(survey, "canopy") if option != "buildings" else []
            notes.append(f"'{survey.name}' is {survey.note}")
    all_files = list({file.resolve(): file for option in files for file in files[option]}.values())
    for file, raster in _read_rasters([file for file in all_files if not _is_lidar(file)], options).items():
        is_canopy, reason = given.get(file.resolve()) or classify(raster, _read_metadata(file))
        (trees if is_canopy else buildings).append(raster)
        notes.append(f"'{raster.name}' is {'trees' if is_canopy else 'buildings'} ({reason})")
    terrain = resampling.add_layers(ground, buildings, trees)
    terrain.note = ", ".join(notes)
    terrain.image = ground.image
    return terrain


def _read_metadata(path: Path) -> list[str]:
    """Returns the texts in which a raster may say what its first band holds."""
    with open_raster(path) as raster:
        return [raster.descriptions[0] or "", *raster.tags().values(), *raster.tags(1).values()]


def _read_rasters(files: list[Path], options: ReadOptions) -> dict[Path, Terrain]:
    """Reads those of the files that overlap the crop. It is an error if none does."""
    rasters = {file: terrain for file in files if (terrain := read_dem(file, options))}
    if files and not rasters:
        with open_raster(files[0]) as raster:
            extent = ", ".join(f"{edge:.9g}" for edge in raster.bounds)
            raise InputError(f"`crop=` leaves nothing of it; it spans {extent}")
    return rasters
