"""What every table reader gives: named columns of cells, as text or as the numbers that the file has."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from texture_gafs.data.files.limits import check_limit
from texture_gafs.data.tables import arrow
from texture_gafs.utils.formatting import as_text


class Cells(NamedTuple):
    """One column. `typed` holds the cells that the file stores as numbers, which are null in `text`."""

    text: arrow.Column
    typed: np.ndarray | None = None

    def take(self, rows: np.ndarray) -> "Cells":
        return Cells(arrow.take(self.text, rows), None if self.typed is None else self.typed[rows])


@dataclass(frozen=True)
class Grid:
    """A file's cells. Columns are known by their positions.

    Attributes
    ----------
    header : the names as the file writes them
    column : reads the cells of one column
    lines : each row's number, as an editor shows it
    has_header : False if the names were made up
    categorical, ignored, target : what the file declares its columns to be
    ordered : the categories of each ordered column, from the lowest up
    weights : of the rows, if the file gives any
    """

    header: list[str]
    column: Callable[[int], Cells]
    lines: np.ndarray
    delimiter: str | None = None
    has_header: bool = True
    notes: list[str] = field(default_factory=list)
    categorical: frozenset[int] = frozenset()
    ignored: frozenset[int] = frozenset()
    target: int | None = None
    ordered: dict[int, list[str]] = field(default_factory=dict)
    weights: np.ndarray | None = None


def _is_exact_number(value: Any) -> bool:
    return type(value) is float or (type(value) is int and abs(value) <= 2**53)


def cells_of(values: Sequence[Any]) -> Cells:
    """From Python values, in which a number is never text."""
    texts = [None if _is_exact_number(value) else as_text(value) or None for value in values]
    text = pa.array(texts, pa.large_string())
    if not any(map(_is_exact_number, values)):
        return Cells(text)
    return Cells(text, np.array([value if _is_exact_number(value) else np.nan for value in values], float))


def check_shape(n_rows: int, n_columns: int, path: object) -> None:
    check_limit("rows", n_rows, path)
    check_limit("columns", n_columns, path)
    check_limit("cells", n_rows * n_columns, path)
