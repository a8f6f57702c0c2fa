"""Prints tables on the terminal."""

from collections.abc import Mapping
from typing import Any

import typer

#: A longer table is cut short, since the whole of it is in the output file.
_MAX_ROWS = 40
#: The unit to print after a column's title, by the first word of the title.
_UNITS = {
    "area": " m²",
    "required": " px/m",
    "least": " px/m",
    "longest": " h",
}
#: The titles of columns that are in the unit of a study's values, and do not say so.
_STUDY_TITLES = "before", "after", "loss", "irradiation", "mean_irradiation"


def print_table(
    columns: Mapping[str, Any], *, every_row: bool = False, unit: str = "", decimals: int = 2
) -> None:
    """Prints aligned columns under their titles. Each column is an array of numbers or a list of text.

    `unit` is that of a study's values.
    """
    row_count = len(next(iter(columns.values())))
    limit = row_count if every_row else _MAX_ROWS
    formatted = [_format_column(title, column[:limit], unit, decimals) for title, column in columns.items()]
    for row in zip(*formatted, strict=True):
        typer.echo("  ".join(row).rstrip())
    if row_count > limit:
        typer.echo(f"and {row_count - limit:,} more")


def _format_column(title: str, column: Any, unit: str, decimals: int) -> list[str]:
    """Returns the title and the values at one width, with text on the left and numbers on the right."""
    from rich.cells import cell_len

    is_text = isinstance(column, list)
    if is_text:
        values = [_sanitize(text) for text in column]
    elif title.startswith("share"):
        values = [f"{number:.1%}" for number in column]
    elif column.dtype.kind == "f":
        values = [f"{number:,.{decimals}f}" for number in column]
    else:
        values = [f"{number:,}" for number in column]
    suffix = f" {unit}".rstrip() if title in _STUDY_TITLES else _UNITS.get(title.partition("_")[0], "")
    cells = [title.replace("_", " ") + suffix, *values]
    width = max(map(cell_len, cells))
    paddings = [" " * (width - cell_len(cell)) for cell in cells]
    return [cell + pad if is_text else pad + cell for cell, pad in zip(cells, paddings, strict=True)]


def _sanitize(text: str) -> str:
    """Removes line breaks and control characters, so that a name from a file cannot disturb the terminal."""
    return "".join(letter if letter.isprintable() else "?" for letter in " ".join(text.split()))
