"""Reads the cells of an Excel or OpenDocument workbook, through calamine."""

import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple
from xml.etree import ElementTree

from umbracast.errors import InputError
from umbracast.io.files import check_size, reporting_damage
from umbracast.io.tables import sheet_extents

#: The most bytes in a workbook, packed or unpacked.
MAX_BYTES = 500_000_000
#: The most cells from a sheet's first corner to its last value.
MAX_CELLS = 20_000_000
#: The end of a formula that has no value beside it, as a script that writes a workbook leaves one.
_NO_VALUE = rb"</f>\s*(?:<v\s*/>|<v></v>|</c>)"
#: Other scripts give every formula the value 0, and ask for the workbook to be calculated when it is opened.
_PLACEHOLDER_VALUE = rb"</f>\s*(?:<v\s*/>|<v>0?</v>|</c>)"
_RECALCULATE = re.compile(rb'fullCalcOnLoad="(?:1|true)"')
_CELL_REFERENCE = re.compile(rb'\br="([A-Z]{1,3})([1-9]\d*)"')
#: Cells that OpenDocument merges down a column, which calamine does not report.
_ROWS_SPANNED = re.compile(rb'number-rows-spanned="(?!1")')


class Sheet(NamedTuple):
    name: str
    #: From the sheet's first row and column on, with "" for an empty cell. A value that is merged down a
    #: column is in each of its rows, and a formula that has no saved value is "=1", so that it is not missed.
    rows: list[list[Any]]
    #: The first and the last (row, column) of each range of merged cells.
    merges: list[tuple[tuple[int, int], tuple[int, int]]]


def read_sheets(file: Path, name: str | None) -> list[Sheet]:
    """Reads the sheet of this name, or else every one that is visible."""
    import python_calamine as calamine

    _check_size(file.stat().st_size)
    with _reporting_damage(), file.open("rb") as stream:
        uncalculated, oversized = _inspect_archive(file) if zipfile.is_zipfile(file) else ({}, {})
        # Given no file name, calamine goes by the contents, so an .xlsx that is called .xls opens too.
        book = calamine.CalamineWorkbook.from_filelike(stream)
        worksheets = [each for each in book.sheets_metadata if each.typ == calamine.SheetTypeEnum.WorkSheet]
        names = [each.name for each in worksheets]
        if name and name not in names:
            raise InputError(f"it has no sheet called '{name}'; choose one with `layer=`: {', '.join(names)}")
        visible = [each.name for each in worksheets if each.visible == calamine.SheetVisibleEnum.Visible]
        chosen = [name] if name else visible
        for each in chosen:
            _check_cell_count(each, oversized.get(each, 0))
        return [_read_sheet(book, each, uncalculated.get(each, [])) for each in chosen]


def _check_size(size: int) -> None:
    check_size(size, MAX_BYTES, "save the table as CSV")


def _check_cell_count(name: str, count: int) -> None:
    if count > MAX_CELLS:
        raise InputError(
            f"sheet '{name}' is past the limit of {MAX_CELLS:,} cells; delete any value far from the table"
        )


@contextmanager
def _reporting_damage() -> Iterator[None]:
    """Reports calamine's errors, and its panics, which Python does not count as exceptions."""
    from python_calamine import PasswordError

    with reporting_damage("workbook"):
        try:
            yield
        except PasswordError:
            raise InputError("the workbook has a password; save a copy without one") from None
        except BaseException as error:
            if type(error).__name__ == "PanicException":
                raise ValueError(str(error)) from None
            raise


def _read_sheet(book: Any, name: str, uncalculated: list[tuple[int, int]]) -> Sheet:
    from python_calamine import MergedCellsNotSupported

    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
        merges = sheet.merged_cell_ranges
    except MergedCellsNotSupported:
        sheet, merges = book.get_sheet_by_name(name, load_merged_cells=False), []
    height, width = (max(ends) + 1 for ends in zip(sheet.end or (0, 0), *uncalculated, strict=True))
    _check_cell_count(name, height * width)
    rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    if uncalculated:
        rows = [row + [""] * (width - len(row)) for row in rows + [[]] * (height - len(rows))]
        for row, column in uncalculated:
            rows[row][column] = "=1"
    merges = [(first, last) for first, last in merges if first[0] < len(rows) and first[1] < width]
    for (top, left), (bottom, _) in merges:
        for cells in rows[top + 1 : bottom + 1]:
            cells[left] = rows[top][left]
    return Sheet(name, rows, merges)


def _inspect_archive(file: Path) -> tuple[dict[str, list[tuple[int, int]]], dict[str, int]]:
    """Looks for cells that calamine would wrongly read as empty, and for sheets that it must not open.

    Returns, by the name of their sheet, the (row, column) of each formula with no saved value, and the
    number of cells in each sheet that has too many.
    """
    uncalculated, oversized = {}, {}
    with zipfile.ZipFile(file) as archive:
        _check_size(sum(member.file_size for member in archive.infolist()))
        members = archive.namelist()
        if "content.xml" in members:
            _check_opendocument(archive.read("content.xml"))
        is_stale = "xl/workbook.xml" in members and _RECALCULATE.search(archive.read("xl/workbook.xml"))
        formula_end = _PLACEHOLDER_VALUE if is_stale else _NO_VALUE
        for member in members:
            if re.fullmatch(r"xl/worksheets/[^/]+\.xml", member):
                xml = archive.read(member)
                if cells := list(_uncalculated_cells(xml, formula_end)):
                    uncalculated[_sheet_name(archive, member)] = cells
                if (count := sheet_extents.count_excel_cells(xml, MAX_CELLS)) > MAX_CELLS:
                    oversized[_sheet_name(archive, member)] = count
    return uncalculated, oversized


def _check_opendocument(xml: bytes) -> None:
    """Calamine lays out all of this format's sheets as soon as it opens the file."""
    if _ROWS_SPANNED.search(xml):
        raise InputError("it has cells that are merged across rows; unmerge them, or save it as .xlsx")
    for name, count in sheet_extents.count_opendocument_cells(xml):
        _check_cell_count(name, count)


def _uncalculated_cells(xml: bytes, formula_end: bytes) -> Iterator[tuple[int, int]]:
    for formula in re.finditer(formula_end, xml):
        tag = xml[xml.rfind(b"<c", 0, formula.start()) : formula.start()].partition(b">")[0]
        # The value of a formula of the type "str" may be an empty text.
        if b't="str"' not in tag and (reference := _CELL_REFERENCE.search(tag)):
            yield int(reference[2]) - 1, sheet_extents.column_number(reference[1]) - 1


def _sheet_name(archive: zipfile.ZipFile, member: str) -> str:
    """The name of the sheet that is stored in this member of an .xlsx file."""
    relations = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    stem = PurePosixPath(member).stem
    ids = {each.get("Id") for each in relations if PurePosixPath(each.get("Target", "")).stem == stem}
    sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind("{*}sheets/{*}sheet")
    return next((each.get("name", "") for each in sheets if ids & {*each.attrib.values()}), "")
