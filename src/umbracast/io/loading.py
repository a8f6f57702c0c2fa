"""One way in for every kind of file."""

from pathlib import Path

from umbracast.errors import InputError
from umbracast.io.files import PathLike
from umbracast.io.models import load_model
from umbracast.io.scene_reader import read_scene
from umbracast.scene.scene import Scene


def load(path: PathLike, *, up: str | None = None, units: str | float | None = None) -> Scene:
    """A scene file, or a model on a shadow-catching ground. See `load_model` for `up` and `units`."""
    if Path(path).suffix.lower() != ".toml":
        return Scene([load_model(path, up=up, units="m" if units is None else units)], ground=True)
    if up is not None or units is not None:
        raise InputError(f"{path}: a scene file sets `up` and `units` itself, in each [[model]]")
    return read_scene(path)
