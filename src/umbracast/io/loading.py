"""One way in for every kind of file."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from umbracast.errors import InputError, warn
from umbracast.io.files import Paths, paths_of, reading
from umbracast.io.geo.cityjson import has_land
from umbracast.io.models import PLACING, format_of, load_model
from umbracast.io.scene_reader import read_scene
from umbracast.scene import staging
from umbracast.scene.geo.earth import as_crs
from umbracast.scene.geo.local import Local
from umbracast.scene.scene import Scene

_TERRAIN_OPTIONS = ("above", "image", "crop", "nodata", "units", "crs", "geoid")


def load(path: Paths, **options: Any) -> Scene:
    """A scene file, or any number of models, city models, tilesets, footprints and elevation rasters.

    Each option of `load_model` and `load_terrain` goes to the files that take it. The scene's CRS is
    the terrain's, or else that of the first file with one. With no land, a ground catches shadows.
    """
    files = paths_of(path)
    options = {name: value for name, value in options.items() if value is not None}
    if not files:
        raise InputError("there are no files to load")
    if own := next((file for file in files if file.suffix.lower() == ".toml"), None):
        if len(files) > 1:
            raise InputError(f"{own}: a scene file cannot go with other files; name them in it")
        if options:
            raise InputError(
                f"{own}: a scene file sets `{'` and `'.join(options)}` itself, in each [[model]] or [terrain]"
            )
        return read_scene(own)

    takes: dict[Path, Sequence[str]] = {}
    for file in files:
        with reading(file):
            kind = format_of(file)
        takes[file] = (*kind.options, *PLACING) if kind else _TERRAIN_OPTIONS
    if unused := [name for name in options if not any(name in names for names in takes.values())]:
        raise InputError(f"{', '.join(unused)} does not apply to {', '.join(map(str, files))}")
    if "units" in options and len({file.suffix.lower() for file in files if "units" in takes[file]}) > 1:
        raise InputError("units could mean several kinds of file here; give each its own in a scene file")

    def given(file: Path) -> dict[str, Any]:
        return {name: value for name, value in options.items() if name in takes[file]}

    rasters = [file for file in takes if takes[file] is _TERRAIN_OPTIONS]
    scene = Scene()
    if rasters:
        from umbracast.io.geo.elevation import load_terrain  # rasterio is slow to import

        scene.add(load_terrain(rasters, **given(rasters[0])))
    for file in takes:
        if file not in rasters:
            scene.add(load_model(file, **given(file)))
    if "crs" in options and all(getattr(item, "crs", None) != as_crs(options["crs"]) for item in scene.items):
        warn(f"{', '.join(map(str, files))}: the CRS given is not used, since it is for files that name none")
    scene.ground = not rasters and not has_land(scene.meshes)
    Local(scene)  # refuses layers that do not fit together
    scene.camera = staging.close_up(scene)
    return scene
