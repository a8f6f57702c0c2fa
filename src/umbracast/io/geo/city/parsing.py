"""Keeps the parsing of a large file within bounds of size and time."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from umbracast.errors import InputError


def check_size(file: Path, limit: int) -> None:
    """Raises InputError if the file has more bytes than `limit`."""
    if (size := file.stat().st_size) > limit:
        raise InputError(f"{size / 1e9:,.1f} GB is past the limit of {limit / 1e9:g} GB; split it into tiles")


@contextmanager
def pausing_collection() -> Iterator[None]:
    """Pauses the cycle collector, whose passes over a parser's many small lists would double its time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
