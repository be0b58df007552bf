"""Find a table's header among its first rows: below any titles and comments, and above any row of units."""

import re
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from texture_gafs.datatypes.cells import is_missing_number, read_number
from texture_gafs.errors import InputError, listed
from texture_gafs.utils.formatting import as_text

ROWS_TO_JUDGE = 200
_COLUMNS_TO_JUDGE = 50
_NUMBER = re.compile(r"[+-]?[\d.,]+|")
_UNIT = re.compile(r"(\D.{0,11})?")

Row = Sequence[Any]


class Header(NamedTuple):
    """`n_above` counts the rows before the first row of data."""

    names: list[str]
    n_above: int
    is_given: bool = True


def numbered_columns(count: int) -> list[str]:
    return [f"column{number + 1}" for number in range(count)]


def n_filled(cells: Iterable[Any]) -> int:
    return sum(bool(str(cell).strip()) for cell in cells)


def _is_comment(row: Row) -> bool:
    return bool(row) and (row[0] == "#" or str(row[0]).startswith("# "))


def _as_number(cell: Any) -> float | None:
    text = as_text(cell)
    number = read_number(text, ".")
    return read_number(text, ",") if number is None else number


def _is_an_axis(row: Row) -> bool:
    """Whether a row's numbers step evenly, as those of a header do that counts columns, years or wavelengths."""
    numbers = np.array([number for number in map(_as_number, row) if number is not None])
    steps = np.diff(numbers)
    if len(steps) >= 8:
        return bool((steps > 0).all() or (steps < 0).all())
    return len(steps) >= 2 and bool((steps == 1).all())


def _looks_like_data(row: Row, below: Sequence[Row]) -> bool:
    """Whether a row has numbers above the columns of numbers, and recurring values above the categories."""
    n_like = 0
    n_unlike = 0
    others = [each for each in below if len(each) >= len(row) and n_filled(each) and each != row]  # a header may recur
    columns = zip(*others, strict=False)
    for cell, column in islice(zip(row, columns, strict=False), _COLUMNS_TO_JUDGE):
        values = [as_text(each).strip() for each in column]
        known = [value for value in values if not is_missing_number(value)]
        text = as_text(cell).strip()
        if not known or is_missing_number(text):
            continue
        if all(_as_number(value) is not None for value in known[:20]):
            if _as_number(text) is None:
                return False
            n_like += 1
        elif text in known:
            n_like += 1
        elif len(set(known)) <= len(known) / 10:
            n_unlike += 1
    return n_like > 4 * n_unlike and not _is_an_axis(row)


def _first_full_row(rows: Sequence[Row], path: object) -> int:
    """The first row that is about as full as the fullest. Titles and comments above it are narrower."""
    filled = [0 if _is_comment(row) else n_filled(row) for row in rows]
    if not any(filled):
        raise InputError(f"{path} is empty.")
    counts = sorted(filter(None, filled))
    usual = counts[(3 * len(counts)) // 4]
    enough = usual - 1 if usual > 3 else usual  # a saved index has no name
    for position, row in enumerate(rows):
        lacks_first_name = filled[position] == usual - 1 > 1 and not str(row[0]).strip()
        if filled[position] >= enough or lacks_first_name:
            return position
    return 0


def _has_units_row(below: Sequence[Row]) -> bool:
    """Whether the first row under a header holds a unit above each column of numbers, and nothing else."""
    first, *others = ([str(cell).strip() for cell in row] for row in below[:4] or [[]])
    is_numeric = [all(map(_NUMBER.fullmatch, cells)) for cells in zip(*others, strict=False)]
    if not any(is_numeric) or not any(first) or all(is_numeric[: len(first)]):
        return False
    pairs = zip(first, is_numeric, strict=False)
    return all(_UNIT.fullmatch(cell) if over_numbers else cell in ("", "-") for cell, over_numbers in pairs)


def _without_header(rows: Sequence[Row], position: int) -> Header:
    width = len(rows[position])
    while position and len(rows[position - 1]) == width and n_filled(rows[position - 1]) > 1:
        if _is_comment(rows[position - 1]):
            break
        position -= 1  # a row with many empty cells is data too
    return Header(numbered_columns(width), position, is_given=False)


def _commented_header(row: Row, width: int) -> list[str] | None:
    """A header may start with #: as `numpy.savetxt` writes it, or in a name such as "# of parts"."""
    names = list(row[1:] if row and row[0] == "#" and len(row) > width else row)
    return names if _is_comment(row) and n_filled(names) == width else None


def find_header(rows: Sequence[Row], path: object, no_header: bool | None) -> Header:
    """`no_header` says that there is none. If it is None, a missing header is allowed but not assumed."""
    position = _first_full_row(rows, path)
    if no_header:
        return _without_header(rows, position)
    row = rows[position]
    below = rows[position + 1 :]
    commented = _commented_header(rows[position - 1], len(row)) if position else None
    if commented and (not below or _looks_like_data(row, below) or _is_an_axis(row)):
        return Header(list(map(as_text, commented)), position)
    if _looks_like_data(row, below) or (no_header is None and any(_as_number(cell) is not None for cell in row)):
        if no_header is None:
            return _without_header(rows, position)
        raise InputError(
            f"{path} seems to have no header: its first row is {listed(list(map(as_text, row)), 4)}. "
            "Give --no-header, or add a row of names that are not numbers."
        )
    return Header(list(map(as_text, row)), position + 1 + _has_units_row(below))
