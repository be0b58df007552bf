"""What every table reader gives: named columns of cells, as text or as the numbers that the file has."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from texture_gafs.errors import InputError
from texture_gafs.io.limits import check_limit
from texture_gafs.values import as_text

ROWS_TO_JUDGE = 200
_NUMBER, _UNIT = re.compile(r"[+-]?[\d.,]+|"), re.compile(r"(\D.{0,11})?")


class Cells(NamedTuple):
    """One column. `typed` holds the cells that the file stores as numbers, which are null in `text`."""

    text: pa.Array | pa.ChunkedArray
    typed: np.ndarray | None = None

    def take(self, rows: np.ndarray) -> "Cells":
        return Cells(self.text.take(rows), None if self.typed is None else self.typed[rows])


class Parsed(NamedTuple):
    """A column of text that its reader has already found to hold bare numbers."""

    numbers: Callable[[], np.ndarray]
    decimal: str | None
    missing: frozenset[str]


@dataclass(frozen=True)
class Grid:
    """`lines` numbers the rows as an editor shows them. Columns are known by their positions."""

    header: list[str]
    column: Callable[[int], Cells]
    lines: np.ndarray
    delimiter: str | None = None
    may_lack_header: bool = False
    notes: list[str] = field(default_factory=list)
    categorical: frozenset[int] = frozenset()
    ignored: frozenset[int] = frozenset()
    target: int | None = None
    parsed: dict[int, Parsed] = field(default_factory=dict)


def cells_of(values: Sequence[Any]) -> Cells:
    """From Python values, in which a number is never text."""
    is_number = [type(value) in (int, float) and not (type(value) is int and abs(value) > 2**53) for value in values]
    pairs = list(zip(values, is_number, strict=True))
    text = pa.array([None if typed else as_text(value) or None for value, typed in pairs], pa.large_string())
    return Cells(
        text, np.array([value if typed else np.nan for value, typed in pairs], float) if any(is_number) else None
    )


def check_shape(n_rows: int, n_columns: int, path: object) -> None:
    for what, count in (("rows", n_rows), ("columns", n_columns), ("cells", n_rows * n_columns)):
        check_limit(what, count, path)


def n_filled(cells: Iterable[Any]) -> int:
    return sum(map(bool, map(str.strip, map(str, cells))))


def header_position(rows: Sequence[Sequence[Any]], path: object) -> int:
    """The first row that is about as full as the fullest. Titles and comments above it are narrower."""
    filled = [0 if not row or str(row[0]).startswith("# ") else n_filled(row) for row in rows]
    if not any(filled):
        raise InputError(f"{path} is empty.")
    counts = sorted(filter(None, filled))
    usual = counts[(3 * len(counts)) // 4]
    enough = usual - 1 if usual > 3 else usual  # a saved index has no name
    for position, row in enumerate(rows):
        if filled[position] >= enough or (filled[position] == usual - 1 > 1 and not str(row[0]).strip()):
            return position
    return 0


def has_units_row(below: Sequence[Sequence[Any]]) -> bool:
    """Whether the first row under a header holds a unit above each column of numbers, and nothing else."""
    first, *others = ([str(cell).strip() for cell in row] for row in below[:4] or [[]])
    over_numbers = [
        bool(cells) and all(_NUMBER.fullmatch(cell) for cell in cells) for cells in zip(*others, strict=False)
    ]
    pairs = zip(first, over_numbers, strict=False)
    return (
        any(over_numbers)
        and any(first)
        and all(_UNIT.fullmatch(cell) if is_over_numbers else cell in ("", "-") for cell, is_over_numbers in pairs)
        and not all(over_numbers[: len(first)])
    )
