"""A sheet of an Excel or OpenDocument workbook, through python-calamine."""

import re
import zipfile
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
from python_calamine import CalamineWorkbook, MergedCellsNotSupported, SheetTypeEnum, SheetVisibleEnum

from texture_gafs.data.files.limits import LIMITS
from texture_gafs.data.tables.grid import Grid, cells_of, check_shape
from texture_gafs.data.tables.header import ROWS_TO_JUDGE, find_header, n_filled
from texture_gafs.errors import InputError, listed
from texture_gafs.utils.formatting import as_text

_FORMULA_VALUE = re.compile(rb"(?:</f>|<f [^>]*/>)\s*(?:<v>([^<]*))?")
_STATED_EXTENT = re.compile(rb'<dimension ref="\w+:([A-Z]+)(\d+)"')
_FILLED_CELL = re.compile(rb'<c r="([A-Z]+)(\d+)"[^>/]*><[vif]')
_MERGED_ROWS = re.compile(rb'table:number-rows-spanned="(?!1")')

Rows = list[list[Any]]


def _parts(path: Path, pattern: str) -> list[zipfile.Path]:
    """The files in a workbook's archive whose names match."""
    if not zipfile.is_zipfile(path):
        return []
    with zipfile.ZipFile(path) as archive:
        return [zipfile.Path(path, name) for name in archive.namelist() if re.fullmatch(pattern, name)]


def _xlsx_sheets(path: Path) -> list[zipfile.Path]:
    return _parts(path, r"xl/worksheets/[^/]+\.xml")


def _column_number(letters: bytes) -> int:
    return sum(26**place * (letter - ord("@")) for place, letter in enumerate(reversed(letters)))


def _check_extents(path: Path) -> None:
    """calamine holds every cell between the first value and the last. The stated extent counts styled cells too."""
    for part in _xlsx_sheets(path):
        with part.open("rb") as stream:
            stated = _STATED_EXTENT.search(stream.read(4096))
        if stated is None or _column_number(stated[1]) * int(stated[2]) <= LIMITS["cells"]:
            continue
        n_columns = 0
        with part.open("rb") as stream:
            while chunk := stream.read(2**24):
                for letters, row in _FILLED_CELL.findall(chunk):
                    n_columns = max(n_columns, _column_number(letters))
                    check_shape(int(row) - 1, n_columns, path)


def _refuse_uncomputed(path: Path, sheet: str) -> None:
    """Programs that write formulas leave their values out, or put 0 and ask the spreadsheet to compute them."""
    saved = {value for part in _xlsx_sheets(path) for value in _FORMULA_VALUE.findall(part.read_bytes())}
    awaits_computing = any(b'fullCalcOnLoad="1"' in part.read_bytes() for part in _parts(path, "xl/workbook.xml"))
    if b"" not in saved and not (awaits_computing and b"0" in saved):
        return
    import openpyxl

    results_by_column = defaultdict(list)
    with path.open("rb") as one, path.open("rb") as other:
        formulas = openpyxl.load_workbook(one, read_only=True)[sheet]
        results = openpyxl.load_workbook(other, read_only=True, data_only=True)[sheet]
        for formula_row, result_row in zip(formulas.iter_rows(), results.iter_rows(), strict=True):
            for cell, result in zip(formula_row, result_row, strict=True):
                # A formula may give an error, or empty text.
                if cell.data_type == "f" and result.data_type not in ("e", "str"):
                    results_by_column[cell.column].append((cell.coordinate, result.value))
    for column in results_by_column.values():
        is_all_zero = awaits_computing and not any(value for _, value in column)
        uncomputed = [place for place, value in column if value is None or is_all_zero]
        if uncomputed:
            raise InputError(
                f"{path}, cell {uncomputed[0]}: its formula has no saved value. "
                "Open the file in a spreadsheet program and save it again."
            )


def _choose_sheet(book: Any, path: Path, sheet: str | None) -> tuple[str, list[str]]:
    if sheet is not None:
        if sheet not in book.sheet_names:
            raise InputError(f"{path} has no sheet {sheet!r}; its sheets are {listed(book.sheet_names, 20)}.")
        return sheet, []
    sheets = [each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
    visible = [each.name for each in sheets if each.visible == SheetVisibleEnum.Visible] or book.sheet_names
    if len(visible) == 1:
        return visible[0], []

    def holds_a_table(name: str) -> bool:
        head = book.get_sheet_by_name(name, load_merged_cells=False).to_python(nrows=ROWS_TO_JUDGE)
        return sum(n_filled(row) > 1 for row in head) > 1

    first, *others = list(filter(holds_a_table, visible)) or visible[:1]
    return first, [f"Read the sheet {first!r} of {path}; choose another with --sheet."] if others else []


def _sheet_and_merged_ranges(book: Any, path: Path, name: str) -> tuple[Any, list[Any]]:
    try:
        content = book.get_sheet_by_name(name, load_merged_cells=True)
        return content, content.merged_cell_ranges or []
    except MergedCellsNotSupported as error:
        if any(_MERGED_ROWS.search(part.read_bytes()) for part in _parts(path, "content.xml")):
            raise InputError(f"{path} has cells that are merged across rows. Save it as xlsx.") from error
        return book.get_sheet_by_name(name, load_merged_cells=False), []


def _fill_merged_cells(rows: Rows, ranges: list[Any], first_row: int) -> None:
    """Every cell of a merged range gets its value. A heading that is alone in its row is no value."""
    for (top, left), (bottom, right) in ranges:
        is_in_table = first_row <= top < len(rows) and left < len(rows[top])
        if is_in_table and n_filled(rows[top]) > 1:
            for row in rows[top : bottom + 1]:
                row[left : right + 1] = [rows[top][left]] * len(row[left : right + 1])


def read_workbook(path: Path, sheet: str | None, no_header: bool | None) -> Grid:
    """The named sheet, or the first that holds a table."""
    _check_extents(path)
    with path.open("rb") as stream:
        book = CalamineWorkbook.from_filelike(stream)
    name, notes = _choose_sheet(book, path, sheet)
    _refuse_uncomputed(path, name)
    content, merged_ranges = _sheet_and_merged_ranges(book, path, name)
    check_shape(content.height - 1, content.width, path)
    rows = content.to_python(skip_empty_area=False)
    header = find_header(rows[:ROWS_TO_JUDGE], path, no_header)
    _fill_merged_cells(rows, merged_ranges, header.n_above)

    def is_data(row: list[Any]) -> bool:
        repeats_header = as_text(row[0]) == header.names[0] and list(map(as_text, row)) == header.names
        return any(str(cell).strip() for cell in row) and not repeats_header

    kept = [position for position in range(header.n_above, len(rows)) if is_data(rows[position])]
    return Grid(
        header=header.names,
        column=lambda position: cells_of([rows[row][position] for row in kept]),
        lines=np.array(kept, int) + 1,
        has_header=header.is_given,
        notes=notes,
    )
