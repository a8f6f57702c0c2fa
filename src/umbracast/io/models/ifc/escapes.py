"""Mends text that exporters write into an IFC file without the escapes that its format requires.

IfcOpenShell drops the letters that are not ASCII, and refuses a whole file for one Windows path.
"""

import codecs
import re

#: A backslash, and the rest of the escape if it starts one.
_BACKSLASH = re.compile(rb"\\(\\|X\\[0-9A-Fa-f]{2}|X[24]\\[0-9A-Fa-f]*\\X0\\|S\\.|P[A-I]\\)?")
_NOT_ASCII = re.compile(rb"[\x80-\xff]+")


def mend_escapes(text: bytes) -> bytes:
    """Doubles stray backslashes, escapes UTF-8, and takes off a byte order mark."""
    text = text.removeprefix(codecs.BOM_UTF8)
    if not all(_BACKSLASH.findall(text)):
        text = _BACKSLASH.sub(lambda match: match[0] if match[1] else rb"\\", text)
    return text if text.isascii() else _NOT_ASCII.sub(_escape, text)


def _escape(match: re.Match[bytes]) -> bytes:
    digits = match[0].decode(errors="replace").encode("utf-16-be").hex().upper()
    return f"\\X2\\{digits}\\X0\\".encode()
