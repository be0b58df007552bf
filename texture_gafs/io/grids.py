"""Delimited text and spreadsheets as a grid of text cells, with the header found."""

import csv
import io
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

import pandas as pd
from bs4 import UnicodeDammit

from texture_gafs.errors import InputError
from texture_gafs.io.limits import check_limit

Row = tuple[int, list[str]]  # a line's number, and its cells
_DELIMITERS = "\t;|,"  # a tie goes to the earlier, since commas also occur in numbers and prose
_ROWS_TO_JUDGE = 200


def read_text(path: Path) -> str:
    return UnicodeDammit(path.read_bytes(), user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""


def as_text(value: Any) -> str:
    """A typed cell as a spreadsheet would show it, in full."""
    if isinstance(value, bool):
        return str(value).upper()
    return "" if value is None else repr(value).removesuffix(".0") if isinstance(value, float) else str(value)


def _lines(text: str) -> Iterator[str]:
    """With their endings, and without the copy at four bytes a character that StringIO would make."""
    return (line[0] for line in re.finditer(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+", text))


def _agreement(lines: list[str], delimiter: str) -> int:
    """How many rows this delimiter splits into the same number of cells, the header among them."""
    try:
        widths = Counter(len(row) for row in csv.reader(lines, delimiter=delimiter, skipinitialspace=True))
    except csv.Error:
        return 0
    return max((count for width, count in widths.items() if width > 1), default=0)


def delimited_rows(path: Path) -> tuple[Iterator[Row], str]:
    """The rows, and the delimiter."""
    text = read_text(path).removesuffix("\x1a")
    if "\0" in text:
        raise InputError(f"{path} is not a text table. Save it as CSV or xlsx.")
    check_limit("rows", text.count("\n") - 1, path)
    declared = re.match(r'"?sep=(.)"?\s*?[\r\n]', text, re.IGNORECASE)
    sample = list(islice(_lines(text), _ROWS_TO_JUDGE))
    delimiter = declared[1] if declared else max(_DELIMITERS, key=lambda each: _agreement(sample, each))
    if not _agreement(sample, delimiter):
        delimiter = "\t"  # a single column

    def rows() -> Iterator[Row]:
        reader = csv.reader(_lines(text), delimiter=delimiter, skipinitialspace=True)
        start = 1
        try:
            for cells in reader:
                if reader.line_num > start and sum(cell.count(delimiter) for cell in cells if "\n" in cell) > 20:
                    raise InputError(f"{path}, line {start}: a quotation mark is not closed.")
                if not (declared and start == 1):
                    yield start, cells
                start = reader.line_num + 1
        except csv.Error as error:
            raise InputError(f"{path}, line {start}: {error}. Is a quotation mark left open?") from error

    return rows(), delimiter


def sheet_rows(path: Path, sheet: str | None) -> tuple[Iterator[Row], list[str]]:
    """The rows of the named sheet, or of the first that holds a table, and notes."""
    import openpyxl

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about styles and extensions, which we do not read
        book = openpyxl.load_workbook(io.BytesIO(path.read_bytes()), read_only=True, data_only=True)

    def rows(name: str) -> Iterator[Row]:
        book[name].reset_dimensions()  # some writers state them wrongly
        for number, values in enumerate(book[name].iter_rows(values_only=True), 1):
            yield number, [as_text(value) for value in values]

    def holds_table(name: str) -> bool:
        return sum(_n_filled(cells) > 1 for _, cells in islice(rows(name), _ROWS_TO_JUDGE)) > 1

    if sheet is not None and sheet not in book.sheetnames:
        raise InputError(f"{path} has no sheet {sheet!r}; its sheets are {', '.join(book.sheetnames)}.")
    visible = [each.title for each in book.worksheets if each.sheet_state == "visible"]
    names = [sheet] if sheet else [name for name in visible if holds_table(name)] or visible[:1]
    notes = [f"Read the sheet {names[0]!r} of {path}; choose another with --sheet."] if names[1:] else []
    return rows(names[0]), notes


def _n_filled(cells: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _header_position(rows: list[Row]) -> int:
    """The first row that is about as full as the fullest. Titles and comments above it are narrower."""
    filled = [0 if cells[0].startswith("# ") else _n_filled(cells) for _, cells in rows]
    usual = sorted(filled)[(3 * len(filled)) // 4]
    enough = usual - 1 if usual > 3 else usual  # a saved index has no name
    for position, (_, cells) in enumerate(rows):
        if filled[position] >= enough or (filled[position] == usual - 1 > 1 and not cells[0].strip()):
            return position
    return 0


def to_frame(rows: Iterable[Row], path: Path, is_delimited: bool) -> pd.DataFrame:
    """Text cells under their header, indexed by line. Empty rows and repeated headers are dropped."""
    rows = (row for row in rows if "".join(row[1]).strip())
    first = list(islice(rows, _ROWS_TO_JUDGE))
    if not first:
        raise InputError(f"{path} is empty.")
    position = _header_position(first)
    header_line, header = first[position]
    check_limit("columns", len(header), path)
    width, n_named = len(header), len(header) - next(n for n, cell in enumerate(reversed(header)) if cell.strip())

    def fitted(line: int, cells: list[str]) -> list[str]:
        is_short = is_delimited and len(cells) < n_named
        if is_short or _n_filled(cells[width:]):
            raise InputError(
                f"{path}, line {line} has {len(cells)} cells, but the header on line {header_line} has {width}."
            )
        return (cells + [""] * width)[:width]

    body = chain(first[position + 1 :], rows)
    body_rows = (row for row in body if row[1] != header and not (row[1][0].startswith("#") and len(row[1]) < n_named))
    parts, n_rows = [], 0
    while batch := list(islice(body_rows, max(500_000 // width, 1))):
        n_rows += len(batch)
        check_limit("rows", n_rows, path)
        check_limit("cells", n_rows * width, path)
        cells = [row if len(row) == width else fitted(line, row) for line, row in batch]
        parts.append(pd.DataFrame(cells, index=[line for line, _ in batch], dtype="string[pyarrow]"))
    if not parts:
        raise InputError(f"{path} has a header but no rows.")
    return pd.concat(parts).set_axis(header, axis=1)
