"""Finds a table of positions among the sheets of a workbook, with its merged titles and headings."""

from collections.abc import Sequence
from pathlib import Path

from umbracast.errors import InputError, about
from umbracast.io.tables import layout
from umbracast.io.tables.sheets import Sheet, read_sheets
from umbracast.io.tables.table import Row, Table, cell_text
from umbracast.io.tables.titles import Columns, TitleMatcher

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")


def read_workbook(file: Path, columns: Columns, sheet_name: str | None = None) -> Table:
    """Reads the named sheet, or else the only visible one that holds such a table."""
    sheets = read_sheets(file, sheet_name)
    matcher = TitleMatcher(columns)
    headers = [(sheet, _find_header(sheet, matcher)) for sheet in sheets]
    headed = [(sheet, index) for sheet, index in headers if index is not None]
    tables = {}
    for sheet, header_index in headed or headers:
        with about(f"sheet '{sheet.name}'"):
            table = _read_table(sheet, header_index, columns)
        if table is not None:
            tables[sheet.name] = table
    if not tables:
        raise InputError(layout.NO_HEADER)
    filled = [name for name, table in tables.items() if len(table)] or list(tables)[:1]
    if len(filled) > 1:
        raise InputError(f"several sheets hold positions; choose one with `layer=`: {', '.join(filled)}")
    return tables[filled[0]]


def _find_header(sheet: Sheet, matcher: TitleMatcher) -> int | None:
    """Returns the index of the header's last row. Merged titles make a header several rows tall."""
    rows = sheet.rows
    for index, row in enumerate(rows[: layout.MAX_HEADER_ROW]):
        if layout.names_coordinates(row, matcher) and not (
            index + 1 < len(rows) and layout.names_coordinates(rows[index + 1], matcher)
        ):
            return index
    return None


def _read_table(sheet: Sheet, header_index: int | None, columns: Columns) -> Table | None:
    """Reads the rows under a header, or with none a sheet of bare numbers. Returns None for any other."""
    rows = sheet.rows
    # A row that is one merged cell, such as "North wing", is the heading of those under it.
    headings = {
        index
        for (top, left), (bottom, right) in sheet.merges
        if right > left
        for index in range(top, min(bottom + 1, len(rows)))
        if rows[index].count("") == len(rows[index]) - 1
    }
    start = 0 if header_index is None else header_index + 1
    left_out = headings | {
        index for index, row in enumerate(rows) if type(row[-1]) is not float and not any(map(cell_text, row))
    }
    records = rows[start:]
    numbers: Sequence[int] = range(start + 1, len(rows) + 1)
    if max(left_out, default=-1) >= start:
        numbers = [number for number in numbers if number - 1 not in left_out]
        records = [rows[number - 1] for number in numbers]
    if header_index is None:
        titles = layout.implied_titles(records[0]) if records else None
    else:
        titles = _titles(sheet, header_index, TitleMatcher(columns))
    if not titles:
        return None
    # Nothing says in which country a number that is stored as text was typed.
    return layout.table_under(titles, records, numbers, columns, row_word="row", decimal_mark=None)


def _titles(sheet: Sheet, header_index: int, matcher: TitleMatcher) -> list[str]:
    """The header's titles, completed from the row above, as "Azimuth" completes "From" and "To"."""
    titles = [cell_text(cell) for cell in sheet.rows[header_index]]
    above: Row = sheet.rows[header_index - 1] if header_index else []
    groups = [cell_text(cell) for cell in above]
    for (top, left), (bottom, right) in sheet.merges:
        if top <= header_index - 1 <= bottom:
            groups[left : right + 1] = [groups[left]] * len(groups[left : right + 1])
    is_sheet_title = len(set(groups) - {""}) == 1
    for index, (group, title) in enumerate(zip(groups, titles, strict=False)):
        joined = f"{group} {title}".strip()
        if group != title and (matcher.match(joined) or not (title or is_sheet_title)):
            titles[index] = joined
    return titles
