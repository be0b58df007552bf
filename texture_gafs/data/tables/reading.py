"""Read a table from CSV, TSV, a workbook, Parquet or ARFF, and give its columns as numbers or as text."""

import os
from collections import Counter
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from texture_gafs.data.files.table_suffixes import PARQUET_SUFFIXES, WORKBOOK_SUFFIXES
from texture_gafs.data.files.text import check_encoding
from texture_gafs.data.tables import arrow, numbers
from texture_gafs.data.tables.arff import read_arff
from texture_gafs.data.tables.columnar import read_arrow, read_pandas, read_parquet
from texture_gafs.data.tables.delimited import read_delimited
from texture_gafs.data.tables.grid import Cells, Grid
from texture_gafs.datatypes.cells import (
    CellFormat,
    DecimalMark,
    column_key,
    column_name,
    is_missing_number,
    read_category,
    tidy,
)
from texture_gafs.datatypes.table_layout import TableLayout
from texture_gafs.errors import InputError, listed
from texture_gafs.utils.formatting import as_text

if TYPE_CHECKING:
    import pandas as pd

_REMEDY = " Correct it, remove its row, or name the column with --nominal or --drop."


@contextmanager
def _naming(path: object) -> Iterator[None]:
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:  # each format's library has exceptions of its own
        raise InputError(f"Cannot read the table {path}: {getattr(error, 'strerror', None) or error}") from error


class Table:
    """A file's columns, each parsed only when it is asked for. Rows are indexed by their line in the file.

    Parameters
    ----------
    path, grid
        The file, and its cells.
    decimal : {".", ","}, optional
        Settles the decimal mark.
    training : TableLayout, optional
        That of a model's training file, whose decimal mark serves a file of the same delimiter that leaves it in doubt.
    """

    def __init__(self, path: Path, grid: Grid, decimal: str | None = None, training: TableLayout | None = None) -> None:
        if not len(grid.lines):
            raise InputError(f"{path} has a header but no rows.")
        if decimal not in (None, ".", ","):
            raise InputError(f"The decimal mark must be . or , and not {decimal!r}.")
        self.path = path
        self.grid = grid
        self.notes = list(grid.notes)
        self.missing_spellings: set[str] = set()  # met so far among numbers
        self.counts: np.ndarray | None = None  # of the cases that each row stands for
        self.parts: np.ndarray | None = None  # the random part of all cases that those belong to
        self._rows = np.arange(len(grid.lines))
        self._has_all_rows = True
        self._given_decimal = cast(DecimalMark | None, decimal)
        self._training = training or TableLayout()
        self._evidence: dict[str, numbers.DecimalEvidence] = {}
        self._position_of: dict[str, int] = {}
        self._counts = Counter[str]()
        for position, header in enumerate(grid.header):
            name = column_name(header)
            if name or self._holds_anything(position):
                name = name or f"Unnamed {position + 1}"
                self._position_of[name] = position
                self._counts[name] += 1

    def _holds_anything(self, position: int) -> bool:
        cells = self.grid.column(position)
        return cells.typed is not None or any(text.strip() for text in arrow.distinct(cells.text)[0])

    def __len__(self) -> int:
        return len(self._rows)

    @property
    def names(self) -> list[str]:
        return list(self._position_of)

    @cached_property
    def line_numbers(self) -> np.ndarray:
        return self.grid.lines[self._rows]

    @property
    def weights(self) -> np.ndarray | None:
        return None if self.grid.weights is None else self.grid.weights[self._rows]

    @property
    def row_word(self) -> str:
        return "line" if self.grid.delimiter else "row"

    def _series(self, name: str, cells: np.ndarray) -> "pd.Series":
        import pandas as pd  # only here, since `predict` needs none of it

        return pd.Series(cells, self.line_numbers, cells.dtype, name, copy=False)

    def declared(self, positions: Container[int | None]) -> list[str]:
        """The names of the columns at some of the grid's positions."""
        return [name for name, position in self._position_of.items() if position in positions]

    def order_of(self, name: str) -> list[str] | None:
        """The categories of an ordered column, from the lowest up."""
        order = self.grid.ordered.get(self._position_of[name])
        return None if order is None else list(dict.fromkeys(filter(None, map(read_category, order))))

    def find(self, name: str) -> str:
        """The column of this name or, failing that, the one that differs only in case or spacing."""
        if name.isdigit() and not self.grid.has_header:
            name = f"column{name}"
        if name in self._counts:
            return name
        alike = [each for each in self.names if column_key(each) == column_key(name)]
        if len(alike) != 1:
            raise InputError(f"{self.path} has no column {name!r}. Its columns are: {listed(self.names, 20)}.")
        return alike[0]

    def find_all(self, names: str | Sequence[str]) -> list[str]:
        """Several names may be joined by commas, unless a column has that very name."""
        names = [names] if isinstance(names, str) else names
        return [self.find(part) for name in names for part in ([name] if name in self._counts else name.split(","))]

    def keep_rows(self, kept: np.ndarray) -> None:
        """By a mask, or by positions, which may repeat."""
        self._rows = self._rows[kept]
        self._has_all_rows = False
        if self.counts is not None and self.parts is not None:
            self.counts = self.counts[kept]
            self.parts = self.parts[kept]
        self.line_numbers = self.grid.lines[self._rows]
        self._evidence = {}

    def _cells(self, name: str) -> Cells:
        with _naming(self.path):
            cells = self.grid.column(self._position_of[name])
        return cells if self._has_all_rows else cells.take(self._rows)

    def refuse_repeats(self, names: Sequence[str]) -> None:
        for name in names:
            if self._counts[name] > 1:
                raise InputError(f"{self.path} has {self._counts[name]} columns named {name!r}; rename all but one.")

    def place(self, name: str, row: int) -> str:
        return f"{self.path}, {self.row_word} {self.line_numbers[row]}, column {name!r}"

    # Text

    def _as_text(self, name: str, read: Callable[[str], str | None]) -> np.ndarray:
        self.refuse_repeats([name])
        text, typed = self._cells(name)
        found, positions = arrow.distinct(text)
        cells = np.array([*(read(each) or None for each in found), None], object)[positions]
        if typed is None:
            return cells
        values, positions = np.unique(typed, return_inverse=True)
        return np.where(np.isnan(typed), cells, np.array(list(map(as_text, values.tolist())), object)[positions])

    def texts(self, name: str) -> np.ndarray:
        """The cells as typed; an empty one is None."""
        return self._as_text(name, tidy)

    def text(self, name: str) -> "pd.Series":
        return self._series(name, self.texts(name))

    def first_text(self, name: str) -> str | None:
        """Of the first few cells, the first that is text."""
        return next(filter(None, map(tidy, self._cells(name).text[:50].drop_null().to_pylist())), None)

    def categories(self, name: str) -> np.ndarray:
        return self._as_text(name, read_category)

    def nominal(self, name: str) -> "pd.Series":
        return self._series(name, self.categories(name))

    # Numbers

    def _evidence_in(self, name: str) -> numbers.DecimalEvidence:
        if name not in self._evidence:
            self._evidence[name] = numbers.decimal_evidence(self._cells(name).text)
        return self._evidence[name]

    @cached_property
    def _decimals_shown(self) -> set[DecimalMark]:
        return {mark for name in self.names if (mark := self._evidence_in(name).mark)}

    @property
    def decimal(self) -> DecimalMark | None:
        """The decimal mark that was given, or the one that the file shows."""
        if self._given_decimal is None and len(self._decimals_shown) == 1:
            return min(self._decimals_shown)
        return self._given_decimal

    def _decimal_of(self, name: str) -> DecimalMark:
        """1,234 and 1.234 are read as the rest of their column is, or else as the rest of the file."""
        if self._given_decimal is not None:
            return self._given_decimal
        mark, row = self._evidence_in(name)
        if row is None:
            return mark or "."
        if self.decimal is not None:
            return self.decimal
        cell = self._cells(name).text[row].as_py()
        delimiter = self.grid.delimiter
        if not self._decimals_shown:
            if self._training.decimal is not None and delimiter == self._training.delimiter:
                return self._training.decimal
            is_conventional = delimiter == "," or ("," not in cell and delimiter != ";")
            if is_conventional and self._training.decimal != ",":
                return "."
        raise InputError(
            f"{self.place(name, row)}: is the {'comma' if ',' in cell else 'point'} in {cell} a decimal mark? "
            "Give --decimal , or --decimal ."
        )

    def _parse(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        """The numbers, and the rows that hold neither a finite number nor a missing value."""
        self.refuse_repeats([name])
        text, typed = self._cells(name)
        if typed is not None and text.null_count == len(text):
            return typed, np.flatnonzero(np.isinf(typed))
        values, unreadable, missing = numbers.read_numbers(text, self._decimal_of(name))
        if typed is not None:
            values = np.where(np.isnan(typed), values, typed)
        if missing and not len(unreadable) and np.isfinite(values).any():
            self.missing_spellings |= set(map(tidy, missing)) - {""}
        return values, unreadable

    def _not_a_number(self, name: str, row: int, remedy: str = "") -> InputError:
        return InputError(f"{self.place(name, row)}: {self.texts(name)[row]!r} is not a finite number.{remedy}")

    def numbers(self, name: str) -> np.ndarray:
        values, unreadable = self._parse(name)
        if len(unreadable):
            raise self._not_a_number(name, unreadable[0])
        return values

    def numeric(self, name: str) -> "pd.Series":
        return self._series(name, self.numbers(name))

    def _holds_words(self, cells: Cells) -> bool:
        if cells.typed is not None or arrow.matches(cells.text[:50], r".*\d.*").any():
            return False
        found = cells.text.unique().drop_null()
        return not arrow.matches(found, r".*\d.*").any() and not all(map(is_missing_number, found.to_pylist()))

    def typed(self, name: str) -> "pd.Series":
        """Numbers if that is what the column holds, otherwise text. A word among measurements is an error."""
        cells = self._cells(name)
        is_declared = self._position_of[name] in self.grid.categorical
        if is_declared or numbers.are_padded_codes(cells.text) or self._holds_words(cells):
            return self.nominal(name)
        values, unreadable = self._parse(name)
        if not len(unreadable):
            return self._series(name, values)
        known = values[np.isfinite(values)]
        texts = list(map(tidy, arrow.distinct(arrow.take(cells.text, unreadable))[0]))
        if numbers.are_measurements(known, len(unreadable), texts):
            remedy = _REMEDY if len(known) else f" Move the unit to the header.{_REMEDY}"
            raise self._not_a_number(name, unreadable[0], remedy)
        if len(known) > len(unreadable):
            self.notes.append(
                f"Column {name!r} mixes numbers with text such as {texts[0]!r}, so it is read as categories."
            )
        return self.nominal(name)

    def cell_format(self, names: Iterable[str], numeric: Sequence[str]) -> CellFormat:
        """How these columns are written, of which some are `numeric`."""
        marks = {name: self._given_decimal or self._evidence_in(name).mark for name in numeric}
        shown = Counter(filter(None, marks.values()))
        decimal = shown.most_common(1)[0][0] if shown else self.decimal or "."
        headers = {name: self.grid.header[self._position_of[name]] for name in names}
        return CellFormat(
            decimal=decimal,
            grouped=tuple(name for name in numeric if numbers.has_thousands_marks(self._cells(name).text, decimal)),
            exceptions=tuple(name for name, mark in marks.items() if mark not in (None, decimal)),
            headers={name: header for name, header in headers.items() if header.strip() and header != name},
        )


def is_frame(data: object) -> bool:
    return hasattr(data, "__arrow_c_stream__") and hasattr(data, "columns")


def frame_table(frame: Any, decimal: str | None = None) -> Table:
    """Of a pandas, polars or Arrow frame. Files that it names are looked for from the working folder."""
    grid = read_pandas(frame) if hasattr(frame, "iloc") else read_arrow(frame)
    return Table(Path("DataFrame"), grid, decimal)


def read_table(
    path: str | os.PathLike[str],
    *,
    sheet: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    no_header: bool = False,
    training: TableLayout | None = None,
) -> Table:
    """Read a table, whose format follows from its suffix.

    Parameters
    ----------
    path : path
    sheet : str, optional
        Of a workbook. By default, the first that holds a table.
    decimal : {".", ","}, optional
        Needed only where the file leaves the decimal mark in doubt.
    encoding : str, optional
        Of a text file that is not UTF-8.
    no_header : bool, default=False
        The first row is data, and the columns are named column1, column2 and so on.
    training : TableLayout, optional
        How a model's training file was written.
    """
    path = Path(path)
    suffix = path.suffix.lower()
    check_encoding(encoding)
    if suffix == ".numbers":
        raise InputError(f"Cannot read {path}: export it as xlsx or CSV.")
    may_lack_header = training is not None and not training.has_header
    lacks_header = None if may_lack_header and not no_header else no_header
    with _naming(path):
        if suffix in PARQUET_SUFFIXES:
            grid = read_parquet(path)
        elif suffix in WORKBOOK_SUFFIXES:
            from texture_gafs.data.tables.workbooks import read_workbook

            grid = read_workbook(path, sheet, lacks_header)
        elif suffix == ".arff":
            grid = read_arff(path, encoding)
        else:
            grid = read_delimited(path, encoding, lacks_header)
        return Table(path, grid, decimal, training)
