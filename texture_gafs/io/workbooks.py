"""A sheet of an Excel or OpenDocument workbook, through python-calamine."""

import re
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from texture_gafs.errors import InputError, listed
from texture_gafs.io.grid import ROWS_TO_JUDGE, Grid, cells_of, check_shape, has_units_row, header_position, n_filled
from texture_gafs.values import as_text

_FORMULA_VALUE = re.compile(rb"(?:</f>|<f [^>]*/>)\s*(?:<v>([^<]*))?")
_EXTENT = re.compile(rb'<dimension ref="\w+:([A-Z]+)(\d+)"')


def _xlsx_sheets(path: Path) -> list[str]:
    if not zipfile.is_zipfile(path):
        return []
    with zipfile.ZipFile(path) as archive:
        return [name for name in archive.namelist() if re.fullmatch(r"xl/worksheets/[^/]+\.xml", name)]


def _check_extents(path: Path) -> None:
    """calamine holds a whole sheet, blank cells too, so its stated extent is checked first."""
    for part in _xlsx_sheets(path):
        with zipfile.ZipFile(path) as archive, archive.open(part) as stream:
            if extent := _EXTENT.search(stream.read(4096)):
                n_columns = sum(26**place * (letter - 64) for place, letter in enumerate(reversed(extent[1])))
                check_shape(int(extent[2]) - 1, n_columns, path)


def _refuse_uncomputed(path: Path, sheet: str) -> None:
    """Programs that write formulas leave their values out, or put 0, for a spreadsheet to compute."""
    if not (parts := _xlsx_sheets(path)):
        return
    with zipfile.ZipFile(path) as archive:
        values = {value for part in parts for value in _FORMULA_VALUE.findall(archive.read(part))}
        awaits_computing = b'fullCalcOnLoad="1"' in archive.read("xl/workbook.xml") and values == {b"0"}
    if b"" not in values and not awaits_computing:
        return
    import openpyxl

    with path.open("rb") as one, path.open("rb") as other:
        formulas, results = (
            openpyxl.load_workbook(stream, read_only=True, data_only=data_only)[sheet].iter_rows()
            for stream, data_only in ((one, False), (other, True))
        )
        for cell, result in (pair for rows in zip(formulas, results, strict=True) for pair in zip(*rows, strict=True)):
            is_absent = result.value is None and result.data_type != "str"  # a formula may give empty text
            if cell.data_type == "f" and (is_absent or awaits_computing):
                raise InputError(
                    f"{path}, cell {cell.coordinate}: its formula has no saved value. "
                    "Open the file in a spreadsheet program and save it again."
                )


def _choose_sheet(book: Any, path: Path, sheet: str | None) -> tuple[str, list[str]]:
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    if sheet is not None:
        if sheet not in book.sheet_names:
            raise InputError(f"{path} has no sheet {sheet!r}; its sheets are {listed(book.sheet_names, 20)}.")
        return sheet, []
    sheets = (each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet)
    visible = [each.name for each in sheets if each.visible == SheetVisibleEnum.Visible] or book.sheet_names
    if len(visible) == 1:
        return visible[0], []
    heads = {
        name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(nrows=ROWS_TO_JUDGE) for name in visible
    }
    names = [name for name, rows in heads.items() if sum(n_filled(row) > 1 for row in rows) > 1] or visible[:1]
    return names[0], [f"Read the sheet {names[0]!r} of {path}; choose another with --sheet."] if names[1:] else []


def read_workbook(path: Path, sheet: str | None) -> Grid:
    """The named sheet, or the first that holds a table."""
    from python_calamine import CalamineWorkbook

    _check_extents(path)
    with path.open("rb") as stream:
        book = CalamineWorkbook.from_filelike(stream)
    name, notes = _choose_sheet(book, path, sheet)
    _refuse_uncomputed(path, name)
    content = book.get_sheet_by_name(name, load_merged_cells=False)
    check_shape(content.height - 1, content.width, path)
    rows = content.to_python(skip_empty_area=False)
    position = header_position(rows[:ROWS_TO_JUDGE], path)
    header = rows[position]
    kept = [
        n
        for n in range(position + 1 + has_units_row(rows[position + 1 : position + 5]), len(rows))
        if rows[n] != header and any(str(cell).strip() for cell in rows[n])
    ]
    return Grid(
        list(map(as_text, header)),
        lambda n: cells_of([rows[row][n] for row in kept]),
        np.array(kept, int) + 1,
        None,
        True,
        notes,
    )
