"""Checks the paths in files whose sources GDAL or FFmpeg opens by itself: VRTs and playlists.

Those libraries know nothing of `check_reference`, so each source is checked here before they see the file.
"""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from xml.etree import ElementTree

from umbracast.errors import InputError
from umbracast.io.files import check_reference, reporting_damage

#: GDAL and FFmpeg tell a format from no more than this many of a file's first bytes.
_SNIFFED_BYTES = 1024
#: A source that is not a plain path, such as /vsizip/a.zip or NETCDF:a.nc:z, and may wrap any other.
_WRAPPED_PATH = re.compile(r"\s*(?:[/\\]vsi|[^/\\:]{2,}:|<)", re.IGNORECASE)
_PLAYLIST_URI = re.compile(r'^[ \t]*([^#\s].*)|URI="?([^"\r\n]*)', re.MULTILINE)


def check_vrt(file: Path) -> None:
    """Raises InputError if the file is a VRT that names a share or a device, itself or through another."""
    _check_sources(file, b"<VRTDataset", _vrt_sources)


def check_playlist(file: Path) -> None:
    """Likewise for an HLS playlist."""
    _check_sources(file, b"#EXTM3U", _playlist_sources)


def _check_sources(file: Path, signature: bytes, sources_in: Callable[[bytes], Iterator[str]]) -> None:
    pending, seen = [file], set()
    while pending:
        file = pending.pop()
        if not file.is_file() or file.resolve() in seen:
            continue
        seen.add(file.resolve())
        with file.open("rb") as stream:
            if signature not in stream.read(_SNIFFED_BYTES):
                continue
        for source in sources_in(file.read_bytes()):
            if _WRAPPED_PATH.match(check_reference(source)):
                raise InputError(f"its source '{source[:80]}' is not the path of a file")
            # A VRT's source may be relative to the working folder instead.
            pending += file.parent / source, Path(source)


def _vrt_sources(data: bytes) -> Iterator[str]:
    with reporting_damage("VRT"):
        root = ElementTree.fromstring(data.decode("utf-8-sig", "replace"))
    for element in root.iter():
        # GDAL takes a value from an element or from an attribute, in any letter case.
        for name, value in (element.tag, element.text), *element.items():
            if value and value.strip() and name.lower().endswith(("filename", "dataset", "dempath")):
                yield value.strip()


def _playlist_sources(data: bytes) -> Iterator[str]:
    text = data.decode("utf-8-sig", "replace").replace("\r", "\n")
    return ((line or uri).strip() for line, uri in _PLAYLIST_URI.findall(text))
