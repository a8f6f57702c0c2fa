"""Finds and reads what the URIs of a tileset name, without leaving its folder."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from umbracast.errors import InputError
from umbracast.io.files import file_in_folder, reading, reporting_damage
from umbracast.io.models.gltf.decoders import decode_data_uri, gunzip, is_data_uri


class Resource(NamedTuple):
    """A file, or the data of a data URI together with the file that holds the URI."""

    file: Path
    inline_data: bytes | None = None


class TilesetFolder:
    """The folder of the `root` file, which is all that a tileset may refer to."""

    def __init__(self, root: Path) -> None:
        self.root = Resource(root.resolve())
        self._resolved: dict[tuple[Path, str], Resource] = {}

    def resolve(self, referrer: Path, uri: str) -> Resource:
        """Returns what a URI in the file `referrer` names. Its query and its fragment are for servers."""
        if (referrer, uri) not in self._resolved:
            if is_data_uri(uri):
                resource = Resource(referrer, decode_data_uri(uri))
            elif file := self._within(referrer, unquote(uri.partition("?")[0].partition("#")[0])):
                resource = Resource(file)
            else:
                raise InputError(f"'{uri[:80]}' is not in the tileset's folder, which is all that is read")
            self._resolved[referrer, uri] = resource
        return self._resolved[referrer, uri]

    def find_file(self, referrer: Path, path: str) -> Path | None:
        """Returns the file at a path that a tile names, such as a texture that many share, if it is there."""
        file = self._within(referrer, path)
        if not (file and file.is_file()):
            return None
        with reading(file):
            return file

    @contextmanager
    def opened(self, resource: Resource, what: str) -> Iterator[bytes]:
        """Yields a resource's bytes, decompressed. An error in the block names the file, and `what` it is."""
        # The caller already puts the name of the root file in messages.
        is_root = resource.file == self.root.file
        with nullcontext() if is_root else reading(resource.file), reporting_damage(what):
            yield gunzip(resource.file.read_bytes() if resource.inline_data is None else resource.inline_data)

    def _within(self, referrer: Path, path: str) -> Path | None:
        return file_in_folder(self.root.file.parent, referrer, path)
