"""A table as CSV that a spreadsheet will read as intended."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from texture_gafs.utils.formatting import printable

_FORMULA = re.compile(r"\s*[=+@-].|[\t\r]", re.DOTALL)
_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?([eE][+-]?\d+)?")
_NEEDS_QUOTES = re.compile('[",\r\n]')


def _cell(value: Any) -> str:
    """A leading apostrophe keeps a spreadsheet from running text as a formula."""
    if not isinstance(value, str):
        return "" if value is None or value != value else str(value)
    value = printable(value)
    value = f"'{value}" if _FORMULA.match(value) and not _NUMBER.fullmatch(value) else value
    return '"' + value.replace('"', '""') + '"' if _NEEDS_QUOTES.search(value) else value


def _cells(column: np.ndarray) -> Iterable[str]:
    if column.dtype.kind in "iub" and len(column) and np.ptp(column.astype(int)) < len(column) // 2:
        least = int(column.min())
        values = np.arange(least, int(column.max()) + 1).astype(column.dtype)
        return np.array(list(map(str, values.tolist())), object)[column.astype(int) - least].tolist()
    if column.dtype.kind in "iub":
        return map(str, column.tolist())
    if column.dtype.kind == "f":
        values, places = np.unique(column, return_inverse=True)
        return np.array(list(map(_cell, values.tolist())), object)[places].tolist()
    cells = column.tolist()
    return map({cell: _cell(cell) for cell in set(cells)}.__getitem__, cells)


def _as_array(column: Any) -> np.ndarray:
    return np.array(column, object) if isinstance(column, list) else np.asarray(column)


def csv_parts(parts: Iterable[Mapping[str, Any]]) -> Iterator[str]:
    """The text of tables that follow each other under one header. Each different cell is written once."""
    for number, part in enumerate(parts):
        lines = map(",".join, zip(*(_cells(_as_array(part[name])) for name in part), strict=True))
        header = [] if number else [",".join(map(_cell, part))]
        yield "\n".join([*header, *lines, ""])


def to_csv(table: Mapping[str, Any]) -> str:
    """Of a frame, or of a mapping from name to column."""
    return "".join(csv_parts([table]))
