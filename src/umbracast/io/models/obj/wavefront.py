"""The text conventions that Wavefront's OBJ and MTL formats share.

Neither format declares an encoding, so both are handled as bytes. Text is decoded only to name a
thing or to write a message.
"""

import codecs
import math
import re
from pathlib import Path

from umbracast.io.files import printable

#: Stands where a backslash joined two lines. It counts as white space, and keeps line numbers countable.
CONTINUATION = b"\r"
#: A regular expression for a decimal number, with or without an exponent.
NUMBER = rb"[-+]?+(?:\d++\.?+\d*+|\.\d++)(?:[eE][-+]?+\d++)?+"

_LEADING_NUMBER = re.compile(NUMBER)
_COMMENT = re.compile(rb"#(?<=\s#)[^\n]*")
_FILE_EXTENSION = re.compile(rb"\.\w{3,4}\s*\Z")
#: A backslash after a byte that is not ASCII is the second half of a character in Shift-JIS, GBK or Big5.
_LINE_JOIN = re.compile(rb"\\(?<![\x80-\xff]\\)\n")


def read_text(file: Path) -> bytes:
    """Reads a file so that each statement is one line, which ends in a line feed."""
    text = file.read_bytes().removeprefix(codecs.BOM_UTF8)
    if text.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        text = text.decode("utf-16", "replace").encode()
    if b"\r" in text:
        text = text.replace(b"\r\n", b"\n")
        text = text.replace(b"\r", b"\n")
    if b"\\" in text:
        text = _LINE_JOIN.sub(_join_unless_comment, text)
    return text if text.endswith(b"\n") else text + b"\n"


def _join_unless_comment(join: re.Match[bytes]) -> bytes:
    """A comment may end in the path of a Windows folder, and must not swallow the next line."""
    line = join.string[join.string.rfind(b"\n", 0, join.start()) + 1 : join.start()]
    return join[0] if line.lstrip().startswith(b"#") else CONTINUATION


def strip_comments(text: bytes) -> bytes:
    """Removes the rest of each line from a `#` that follows white space."""
    return _COMMENT.sub(b"", text) if b"#" in text else text


def decode(text: bytes) -> str:
    """Decodes part of a statement as UTF-8, escaping any bytes that are in another encoding."""
    return printable(text.replace(CONTINUATION, b" ").strip())


def file_name(text: bytes) -> bytes:
    """Trims the end of a statement that names a file. A `#` before an extension is part of the name."""
    name = text if _FILE_EXTENSION.search(text) else strip_comments(b" " + text)
    return name.replace(CONTINUATION, b" ").strip()


def leading_number(word: bytes) -> float:
    """The number that a word starts with, as C's `strtod` reads it, or NaN if there is none."""
    match = _LEADING_NUMBER.match(word)
    return float(match[0]) if match else math.nan
