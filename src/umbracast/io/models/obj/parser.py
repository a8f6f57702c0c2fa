"""Parses the text of a Wavefront OBJ file into arrays.

A Python loop over the lines would be too slow for large models. The text is instead cut into chunks of
whole lines. NumPy classifies a chunk's lines by keyword, and all the lines of one kind are then
converted together. The statements read are `v`, `vt`, `vn`, `f`, `o`, `g`, `s`, `usemtl` and `mtllib`.
"""

import math
import re
import string
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from umbracast.core.arrays import Floats, Integers
from umbracast.errors import InputError
from umbracast.io.models.attributes import zero_bad_rows
from umbracast.io.models.obj import wavefront

#: The index of the texture coordinate or normal of a corner that has none.
ABSENT = -1
#: Large enough to spread the fixed cost of each NumPy call, and small enough for temporaries to stay cached.
CHUNK_BYTES = 1 << 19

_OUT_OF_RANGE = np.iinfo(np.int32).max
_MAX_KEYWORD_BYTES = len("usemtl")
#: A corner is `v`, `v/vt`, `v//vn` or `v/vt/vn`. Indices of up to nine digits fit in an int32.
_CORNER = rb"[ \t\r]++-?+\d{1,9}+(?:/-?+\d{0,9}+){0,2}+"
_VALID_FACES = re.compile(rb"(?:(?:%b){3,}+[ \t\r]*+\n)*+" % _CORNER)
_OMITTED_INDEX = re.compile(rb"/-?+(?!\d)")
_STRICT_NUMBER = re.compile(wavefront.NUMBER + rb"(?=#|\Z)")
#: By byte value, whether it can come after the first letter of a line: white space or more of a keyword.
_MAY_FOLLOW_LETTER = np.zeros(256, bool)
_MAY_FOLLOW_LETTER[list((string.whitespace + string.ascii_letters + string.digits + "_").encode())] = True
_REQUIREMENTS = {
    b"v": "a vertex needs three finite numbers",
    b"f": "a face needs three corners, each a whole number",
}
#: What the indices of a corner refer to, in the order in which they are written.
_ATTRIBUTES = {b"v": "vertex", b"vt": "texture", b"vn": "normal"}


@dataclass
class ObjData:
    """The contents of an OBJ file. A corner is one vertex of one face, and indices start at zero."""

    #: Shape (vertices, 3).
    positions: Floats
    #: Shape (vertices, 3), on the file's own scale, and NaN for a vertex with no colour. None if none has.
    colors: Floats | None
    #: Shape (N, 2), with v running upwards.
    uv: Floats
    #: Shape (N, 3).
    normals: Floats
    #: For each corner of each face in turn, an index into `positions`.
    position_indices: Integers
    #: For each corner, an index into `uv`, or ABSENT.
    uv_indices: Integers
    #: For each corner, an index into `normals`, or ABSENT.
    normal_indices: Integers
    #: The number of corners of each face.
    face_sizes: Integers
    #: For each `usemtl` statement, the number of faces before it and the name that it gives.
    material_changes: list[tuple[int, bytes]]
    #: The same for each `o` statement, each `g` statement and each `s` statement.
    object_changes: list[tuple[int, bytes]]
    group_changes: list[tuple[int, bytes]]
    smoothing_changes: list[tuple[int, bytes]]
    #: The arguments of each `mtllib` statement.
    libraries: list[bytes]
    #: What could not be read, in words.
    omissions: list[str]


def parse_obj(text: bytes) -> ObjData:
    """Parses text from `wavefront.read_text`. Raises InputError for a bad vertex or face."""
    parser = _Parser()
    for chunk in _split_into_chunks(text):
        parser.parse(chunk)
    return parser.finish()


class _Chunk:
    """The whole lines in `text[start:end]`, indexed so that those with one keyword can be picked out."""

    def __init__(self, text: bytes, start: int, end: int) -> None:
        self._text = text
        self._offset = start
        # The padding lets the last line be compared with any keyword.
        self._bytes = np.frombuffer(text[start:end] + bytes(_MAX_KEYWORD_BYTES), np.uint8)
        self._ends = np.flatnonzero(self._bytes == ord("\n")) + 1
        self._starts = np.concatenate([[0], self._ends[:-1]])
        if _is_indentation(self._bytes[self._starts]).any():
            others = np.flatnonzero(~_is_indentation(self._bytes))
            self._starts = others[np.searchsorted(others, self._starts)]
        self._initials = self._bytes[self._starts]

    def find(self, keyword: bytes) -> Integers:
        """The indices of the lines whose first word is `keyword`."""
        lines = np.flatnonzero(self._initials == keyword[0])
        for column in range(1, len(keyword)):
            if not len(lines):
                return lines
            lines = lines[self._bytes[self._starts[lines] + column] == keyword[column]]
        return lines[_is_space(self._bytes[self._starts[lines] + len(keyword)])]

    def find_damaged(self, letter: bytes) -> Integers:
        """The indices of the lines in which a one-letter keyword runs into what follows, as in `v-1 0 0`."""
        lines = np.flatnonzero(self._initials == letter[0])
        return np.asarray(lines[~_MAY_FOLLOW_LETTER[self._bytes[self._starts[lines] + 1]]])

    def arguments(self, keyword: bytes, lines: Integers) -> bytes:
        """The text of some lines that `find` gave, at least one, with their keyword blanked out."""
        starts = self._starts[lines]
        blanked = self._bytes.copy()
        for column in range(len(keyword)):
            blanked[starts + column] = ord(" ")
        # The bytes between these boundaries are skipped and kept in turn.
        boundaries = np.empty(2 * len(lines) + 1, int)
        boundaries[0] = 0
        boundaries[1::2] = starts
        boundaries[2::2] = self._ends[lines]
        keep = np.zeros(2 * len(lines), bool)
        keep[1::2] = True
        return blanked[: boundaries[-1]][keep.repeat(boundaries[1:] - boundaries[:-1])].tobytes()

    def error(self, line: int, problem: str) -> InputError:
        """An error that quotes one of the chunk's lines, with its number in the file."""
        start = self._offset + self._starts[line]
        number = 1 + self._text.count(b"\n", 0, start) + self._text.count(wavefront.CONTINUATION, 0, start)
        statement = wavefront.decode(self._text[start : self._offset + self._ends[line]])
        return InputError(f"line {number} is '{statement[:60]}', but {problem}")


def _split_into_chunks(text: bytes) -> Iterator[_Chunk]:
    start = 0
    while start < len(text):
        end = text.find(b"\n", start + CHUNK_BYTES) + 1 or len(text)
        yield _Chunk(text, start, end)
        start = end


class _Parser:
    """Collects the arrays of one chunk after another."""

    def __init__(self) -> None:
        #: How many statements with each keyword the earlier chunks held.
        self._counts = dict.fromkeys([*_ATTRIBUTES, b"f"], 0)
        self._values: dict[bytes, list[Floats]] = {
            b"v": [np.empty((0, 3))],
            b"vt": [np.empty((0, 2))],
            b"vn": [np.empty((0, 3))],
        }
        self._indices: dict[bytes, list[Integers]] = {key: [np.empty(0, np.int32)] for key in _ATTRIBUTES}
        self._face_sizes: list[Integers] = [np.empty(0, int)]
        #: For each chunk that has vertex colours, the index of its first vertex and the colours.
        self._colors: list[tuple[int, Floats]] = []
        self._changes: dict[bytes, list[tuple[int, bytes]]] = {b"usemtl": [], b"o": [], b"g": [], b"s": []}
        self._surface_count = 0
        self._libraries: list[bytes] = []

    def parse(self, chunk: _Chunk) -> None:
        # Skipping a damaged vertex as an unknown statement would shift the index of every later one.
        for keyword, requirement in _REQUIREMENTS.items():
            if len(damaged := chunk.find_damaged(keyword)):
                raise chunk.error(damaged[0], requirement)
        lines = {keyword: chunk.find(keyword) for keyword in self._counts}
        if len(lines[b"v"]):
            self._parse_vertices(chunk, lines[b"v"])
        for keyword, width in (b"vt", 2), (b"vn", 3):
            if len(lines[keyword]):
                # Exporters write all manner of NaNs for degenerate faces, which must not cost the model.
                rows = _parse_rows(chunk.arguments(keyword, lines[keyword]), width, wavefront.leading_number)
                if keyword == b"vt":
                    rows[np.isnan(rows[:, 1]), 1] = 0  # v is optional.
                self._values[keyword].append(zero_bad_rows(rows))
        if len(lines[b"f"]):
            self._parse_faces(chunk, lines)
        for keyword, changes in self._changes.items():
            if len(found := chunk.find(keyword)):
                faces_before = self._counts[b"f"] + np.searchsorted(lines[b"f"], found)
                names = chunk.arguments(keyword, found).split(b"\n")[:-1]
                changes += zip(faces_before.tolist(), names, strict=True)
        if len(libraries := chunk.find(b"mtllib")):
            self._libraries += chunk.arguments(b"mtllib", libraries).split(b"\n")[:-1]
        self._surface_count += len(chunk.find(b"surf"))
        for keyword in self._counts:
            self._counts[keyword] += len(lines[keyword])

    def _parse_vertices(self, chunk: _Chunk, lines: Integers) -> None:
        """Reads `x y z`, which may be followed by a weight, which is ignored, or by `r g b`."""
        rows = _parse_rows(chunk.arguments(b"v", lines), 6, _strict_number)
        finite = np.isfinite(rows)
        if not finite[:, :3].all():
            raise chunk.error(lines[finite[:, :3].all(1).argmin()], _REQUIREMENTS[b"v"])
        self._values[b"v"].append(rows[:, :3].copy())
        if finite[:, 5].any():
            colors = np.where(finite[:, 3:].all(1, keepdims=True), rows[:, 3:], np.nan)
            self._colors.append((self._counts[b"v"], colors))

    def _parse_faces(self, chunk: _Chunk, lines: dict[bytes, Integers]) -> None:
        """Reads the faces, and makes their indices absolute. `lines` has the chunk's lines by keyword."""
        text = wavefront.strip_comments(chunk.arguments(b"f", lines[b"f"]))
        valid = _VALID_FACES.match(text)
        assert valid  # It matches at least the empty string.
        if valid.end() < len(text):
            line = lines[b"f"][text.count(b"\n", 0, valid.end())]
            raise chunk.error(line, _REQUIREMENTS[b"f"])

        sizes = _count_words(text)
        self._face_sizes.append(sizes)
        for keyword, written in zip(_ATTRIBUTES, _parse_corners(text, sizes.sum()), strict=True):
            indices = written - 1  # An omitted index is zero, and so becomes ABSENT.
            if keyword == b"v" and not written.all():
                line = lines[b"f"].repeat(sizes)[(written == 0).argmax()]
                raise chunk.error(line, "vertex index 0 is out of range: the first vertex is 1")
            if (relative := written < 0).any():
                # A negative index counts back from the last statement before the face.
                defined = self._counts[keyword] + np.searchsorted(lines[keyword], lines[b"f"])
                np.copyto(indices, written + defined.repeat(sizes), where=relative)
                invalid = relative & (indices < 0)
                if keyword == b"v" and invalid.any():
                    problem = f"vertex index {written[invalid.argmax()]} is out of range"
                    raise chunk.error(lines[b"f"].repeat(sizes)[invalid.argmax()], problem)
                indices[invalid] = _OUT_OF_RANGE
            self._indices[keyword].append(indices)

    def finish(self) -> ObjData:
        """Joins the chunks' arrays. Only now can positive indices be checked, as they may point ahead."""
        indices = {keyword: np.concatenate(self._indices.pop(keyword)) for keyword in _ATTRIBUTES}
        omissions = []
        if self._surface_count:
            omissions.append(
                f"its free-form surfaces ({self._surface_count:,}) are left out; export them as polygons"
            )
        for keyword, attribute in _ATTRIBUTES.items():
            count = self._counts[keyword]
            if not count and keyword != b"v":
                # Some exporters leave out the normals or texture coordinates but still write their indices.
                indices[keyword] = np.broadcast_to(np.int32(ABSENT), indices[keyword].shape)
            elif (highest := indices[keyword].max(initial=ABSENT)) >= count:
                if keyword == b"v":
                    raise InputError(
                        f"a face has vertex index {highest + 1}, out of range for the {count} given"
                    )
                invalid = indices[keyword] >= count
                indices[keyword][invalid] = ABSENT
                omissions.append(
                    f"the {attribute} indices that are out of range ({invalid.sum():,}) are ignored"
                )
        colors = None
        if self._colors:
            colors = np.full((self._counts[b"v"], 3), np.nan)
            for first, rows in self._colors:
                colors[first : first + len(rows)] = rows
        return ObjData(
            positions=np.concatenate(self._values[b"v"]),
            colors=colors,
            uv=np.concatenate(self._values[b"vt"]),
            normals=np.concatenate(self._values[b"vn"]),
            position_indices=indices[b"v"],
            uv_indices=indices[b"vt"],
            normal_indices=indices[b"vn"],
            face_sizes=np.concatenate(self._face_sizes),
            material_changes=self._changes[b"usemtl"],
            object_changes=self._changes[b"o"],
            group_changes=self._changes[b"g"],
            smoothing_changes=self._changes[b"s"],
            libraries=self._libraries,
            omissions=omissions,
        )


def _parse_rows(text: bytes, width: int, parse_word: Callable[[bytes], float]) -> Floats:
    """The first `width` numbers of each line, as an array (lines, width) with NaN for any that are missing.

    `parse_word` converts the words one at a time if any of them is not a plain number.
    """
    text = wavefront.strip_comments(text)
    words = text.split()
    numbers = None
    if b"_" not in text:  # Python would read 1_0 as 10.
        with suppress(ValueError):
            numbers = np.fromiter(map(float, words), float, len(words))
    if numbers is None:
        numbers = np.fromiter(map(parse_word, words), float, len(words))
    return _pad_rows(numbers, _count_words(text), width, np.nan)


def _parse_corners(text: bytes, count: int) -> Integers:
    """The indices of the `count` corners in valid `f` lines, as written: (3, count), and 0 where omitted."""
    if b"/" in text:
        text = _OMITTED_INDEX.sub(b"/0", text.replace(b"//", b"/0/"))
        characters = np.frombuffer(text, np.uint8)
        in_number = (characters > ord(" ")) & (characters != ord("/"))
        separators = characters[:-1][in_number[1:] > in_number[:-1]]
        lengths = np.diff(np.flatnonzero(separators != ord("/")), append=len(separators))
        text = text.replace(b"/", b" ")
    else:
        lengths = np.ones(count, int)
    return _pad_rows(np.fromstring(text, np.int32, sep=" "), lengths, 3, 0).T


def _pad_rows(values: NDArray[Any], lengths: Integers, width: int, fill: float) -> NDArray[Any]:
    """Turns rows of the given lengths, stored end to end, into rows that are cut or padded to `width`."""
    rows = np.full((len(lengths), width), fill, values.dtype)
    if lengths.min() == lengths.max():
        rows[:, : lengths[0]] = values.reshape(len(lengths), lengths[0])[:, :width]
        return rows
    starts = np.cumsum(lengths) - lengths
    for column in range(width):
        present = lengths > column
        rows[present, column] = values[starts[present] + column]
    return rows


def _count_words(text: bytes) -> Integers:
    """The number of words on each line, for text that starts with white space."""
    characters = np.frombuffer(text, np.uint8)
    space = _is_space(characters)
    word_starts = np.flatnonzero(space[:-1] > space[1:]) + 1
    return np.diff(np.searchsorted(word_starts, np.flatnonzero(characters == ord("\n"))), prepend=0)


def _strict_number(word: bytes) -> float:
    """The word's value, or NaN unless all of it is a number. `1,5` must not become a coordinate of 1."""
    match = _STRICT_NUMBER.match(word)
    return float(match[0]) if match else math.nan


def _is_space(characters: NDArray[np.uint8]) -> NDArray[np.bool_]:
    """Marks the bytes at which `bytes.split` splits."""
    return np.asarray((characters == ord(" ")) | ((characters >= ord("\t")) & (characters <= ord("\r"))))


def _is_indentation(characters: NDArray[np.uint8]) -> NDArray[np.bool_]:
    return np.asarray(_is_space(characters) & (characters != ord("\n")))
