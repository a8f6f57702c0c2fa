"""Finds from a workbook's XML how far its sheets' values reach, before memory is taken for their cells.

One stray value in a far corner makes a sheet of billions of cells, in a file of a few kilobytes. The counts
here are lower bounds, which look only at what could make a sheet too large.
"""

import html
import re
from collections.abc import Iterator

_MAX_COLUMNS = 16_384
#: The start of an Excel cell that is not empty, with a place for the pattern of its column's letters.
_FILLED_CELL = rb' r="(%b)(\d+)"[^>]*(?<!/)>(?!</)'
_TABLE_NAME = re.compile(rb'table:name="([^"]*)"')
_REPEATED_ROWS = re.compile(rb'number-rows-repeated="(\d+)"')
#: A run of OpenDocument cells, and then a value.
_GAP_BEFORE_VALUE = re.compile(rb'number-columns-repeated="(\d+)"[^>]*/>\s*<[^>]*value-type')


def column_number(letters: bytes) -> int:
    """Returns 1 for column A, and 27 for AA."""
    return int(sum((letter - 64) * 26**place for place, letter in enumerate(letters[::-1])))


def count_excel_cells(xml: bytes, limit: int) -> int:
    """Counts the cells of an .xlsx sheet up to its last value. The count may be too low if under `limit`."""
    last_value = max(xml.rfind(b"v>"), xml.rfind(b"is>"))
    last_cell = re.compile(_FILLED_CELL % rb"[A-Z]{1,3}").match(xml, xml.rfind(b' r="', 0, last_value))
    if not last_cell or (height := int(last_cell[2])) * _MAX_COLUMNS <= limit:
        return 0
    far_columns = rb"[A-Z]{1,3}" if height * 26 > limit else rb"[A-Z]{2,3}"
    columns = {cell[1] for cell in re.finditer(_FILLED_CELL % far_columns, xml)}
    return height * max(map(column_number, columns), default=1)


def count_opendocument_cells(xml: bytes) -> Iterator[tuple[str, int]]:
    """Yields the name of each sheet of an .ods file, and the least number of cells up to its last value."""
    for table in xml.split(b"<table:table ")[1:]:
        filled = table[: table.rfind(b"value-type") + len(b"value-type")]
        height = sum(int(count) - 1 for count in _REPEATED_ROWS.findall(filled))
        height += filled.count(b"<table:table-row")
        width = max(map(int, _GAP_BEFORE_VALUE.findall(filled)), default=0) + 1
        name = _TABLE_NAME.search(filled)
        yield html.unescape(name[1].decode(errors="replace")) if name else "", height * width
