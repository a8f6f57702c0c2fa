"""Looks up features' attributes by name, among their fields and the OpenStreetMap tags packed into one."""

import functools
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

#: The fields that hold many tags: as PostgreSQL's hstore, which GDAL writes, or as JSON.
_PACKED_FIELDS = ("othertags", "alltags", "tags")
_HSTORE_PAIR = re.compile(r'"([^"\\]*(?:\\.[^"\\]*)*)"\s*=>\s*"([^"\\]*(?:\\.[^"\\]*)*)"')
#: A Shapefile cuts the names of fields to this many characters.
_SHAPEFILE_NAME_LENGTH = 10


class Tags:
    """The attributes of `count` features. Names match in any letter case and with any punctuation."""

    def __init__(self, fields: dict[str, Any], count: int) -> None:
        self.count = count
        self._fields = fields
        #: For each packed tag, its value by the index of each feature that has it.
        self._packed: dict[str, dict[int, Any]] = defaultdict(dict)
        for title, column in fields.items():
            if normalize(title) in _PACKED_FIELDS:
                for index, value in enumerate(column):
                    for key, tag in _unpack(value):
                        self._packed[key][index] = tag
        #: The names of all fields and tags, as the file writes them.
        self.titles = [*dict.fromkeys([*fields, *self._packed])]

    def columns(self, names: Sequence[str]) -> Iterator[tuple[str, str, Any]]:
        """Yields the name, the file's title and the values of each of these attributes that is present."""
        for name in names:
            for title in self.titles:
                is_cut_short = len(title) == _SHAPEFILE_NAME_LENGTH < len(name)
                if normalize(title) == normalize(name[: len(title)] if is_cut_short else name):
                    if title in self._fields:
                        yield name, title, self._fields[title]
                    if packed := self._packed.get(title):
                        yield name, title, np.fromiter(map(packed.get, range(self.count)), object)

    def has(self, *names: str) -> bool:
        return next(self.columns(names), None) is not None

    def texts(self, *names: str) -> Any:
        """Returns each feature's first value among these attributes, as text that is empty if it has none."""
        texts = np.full(self.count, "", object)
        for _, _, column in self.columns(names):
            values = np.array([_as_text(value) for value in column.tolist()], object)
            texts = np.where(texts == "", values, texts)
        return texts

    def is_any_of(self, name: str, words: Sequence[str]) -> Any:
        """Whether each feature's attribute is one of these lower-case words."""
        if not self.has(name):
            return np.full(self.count, "" in words)
        return np.array([text.lower() in words for text in self.texts(name)], bool)


@functools.lru_cache(4096)
def normalize(title: str) -> str:
    return re.sub(r"[\W_]", "", title.casefold())


def _as_text(value: object) -> str:
    """GDAL gives a field of whole numbers as floats if any is missing, with NaN for those."""
    if isinstance(value, float):
        return "" if value != value else str(value).removesuffix(".0")
    return "" if value is None else str(value).strip()


def _unpack(value: object) -> Iterable[tuple[str, Any]]:
    if isinstance(value, str):
        if not value.startswith("{"):
            return list(_HSTORE_PAIR.findall(value)) if "\\" not in value else _unescaped_pairs(value)
        with suppress(ValueError):
            value = json.loads(value)
    return value.items() if isinstance(value, dict) else ()


def _unescaped_pairs(text: str) -> list[tuple[str, str]]:
    return [(key, re.sub(r"\\(.)", r"\1", value)) for key, value in _HSTORE_PAIR.findall(text)]
