"""Reads a zipped vector file, such as a Shapefile or a File Geodatabase, from a temporary copy."""

import tempfile
import zipfile
from pathlib import Path, PurePosixPath

from umbracast.errors import InputError, about
from umbracast.io.files import zipped_files
from umbracast.io.geo.vector.features import VECTOR_SUFFIXES, read_features
from umbracast.io.geo.vector.layer import Features, Shape, check_size, choose_layers, join

#: These are often metadata or other archives, so they are not taken for layers.
_SKIPPED_SUFFIXES = (".json", ".xml", ".zip", ".shz")
#: The types that a Shapefile's header may give each shape, with z and m or without. 31 is a multipatch.
_SHAPEFILE_TYPES = {"point": (1, 11, 21, 8, 18, 28), "polygon": (5, 15, 25, 31)}


def read(file: Path, layer: str | None, only: Shape | None) -> Features:
    """Reads the archive's only dataset, or else the one whose name is `layer`."""
    shape = only or "polygon"
    with zipfile.ZipFile(file) as archive:
        paths = _datasets(archive, shape)
        stems = [path.stem for path in paths]
        datasets = {path.stem if stems.count(path.stem) == 1 else str(path): path for path in paths}
        if not datasets:
            raise InputError(f"it holds no vector file of {shape}s; unzip it, and load what is inside")
        if len(datasets) == 1:
            return _read_dataset(archive, paths[0], None if layer in datasets else layer, only)
        names = choose_layers(list(datasets), layer, shape)
        return join([_read_dataset(archive, datasets[name], None, only) for name in names])


def _datasets(archive: zipfile.ZipFile, shape: Shape) -> list[PurePosixPath]:
    """Lists the vector files and geodatabases that may hold the shape."""
    paths = []
    for member in zipped_files(archive):
        path = _path_of(member)
        suffix = path.suffix.lower()
        if suffix == ".gdbtable":
            paths.append(path.parent)
        elif suffix == ".shp":
            with archive.open(member) as stream:
                if int.from_bytes(stream.read(36)[32:], "little") in _SHAPEFILE_TYPES[shape]:
                    paths.append(path)
        elif suffix in VECTOR_SUFFIXES and suffix not in _SKIPPED_SUFFIXES:
            paths.append(path)
    return list(dict.fromkeys(paths))


def _path_of(member: zipfile.ZipInfo) -> PurePosixPath:
    return PurePosixPath(member.filename.replace("\\", "/"))


def _read_dataset(
    archive: zipfile.ZipFile, dataset: PurePosixPath, layer: str | None, only: Shape | None
) -> Features:
    """Unpacks a geodatabase's files, or a file and those of the same stem, and reads them."""
    paths = {member: _path_of(member) for member in zipped_files(archive)}
    is_folder = any(path.parent == dataset for path in paths.values())
    names = {
        member: f"layer.gdb/{path.name}" if is_folder else f"layer{path.suffix.lower()}"
        for member, path in paths.items()
        if (path.parent == dataset if is_folder else path.with_suffix("") == dataset.with_suffix(""))
    }
    check_size(sum(member.file_size for member in names))
    with tempfile.TemporaryDirectory() as folder, about(dataset):
        for member, name in names.items():
            member.filename = name
            archive.extract(member, folder)
        copy = Path(folder, "layer.gdb" if is_folder else f"layer{dataset.suffix.lower()}")
        return read_features(copy, layer, only=only)
