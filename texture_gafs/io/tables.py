"""Read a table from CSV, TSV, xlsx, Parquet or ARFF, and give its columns as numbers or as text."""

import os
import re
import unicodedata
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from texture_gafs.errors import InputError
from texture_gafs.io import grids, numbers
from texture_gafs.io.limits import check_limit

_TEXT_SUFFIXES = (".csv", ".tsv", ".tab", ".txt", ".dat", ".data")
_OTHER_SPREADSHEETS = (".xls", ".ods", ".numbers")
_TYPED_SUFFIXES = (".parquet", ".pq", ".arff")


def is_table_name(path: Path) -> bool:
    suffixes = (*_TEXT_SUFFIXES, ".xlsx", ".xlsm", *_TYPED_SUFFIXES, *_OTHER_SPREADSHEETS)
    return path.suffix.lower() in suffixes and not path.is_dir()


def _loosely(name: str) -> str:
    return re.sub(r"[\s_]+", " ", name).strip().casefold()


@dataclass
class Table:
    """Columns as the file has them: text, or numbers where its format has types. Rows are indexed by line."""

    path: Path
    cells: pd.DataFrame
    declared_nominal: set[str] = field(default_factory=set)
    delimiter: str | None = None
    given_decimal: str | None = None
    notes: list[str] = field(default_factory=list)

    @property
    def names(self) -> list[str]:
        return list(self.cells.columns)

    @property
    def row_word(self) -> str:
        return "line" if self.delimiter else "row"

    @property
    def may_lack_header(self) -> bool:
        return self.path.suffix.lower() not in _TYPED_SUFFIXES

    def find(self, name: str) -> str:
        """The column of this name or, failing that, the one that differs only in case or spacing."""
        alike = [name] if name in self.cells else [each for each in self.names if _loosely(each) == _loosely(name)]
        if len(alike) != 1:
            listed = ", ".join(self.names[:20]) + (", …" if self.names[20:] else "")
            raise InputError(f"{self.path} has no column {name!r}. Its columns are: {listed}.")
        return alike[0]

    def _is_typed(self, name: str) -> bool:
        return self.cells[name].dtype.kind in "fiu"

    def _place(self, name: str, line: object) -> str:
        return f"{self.path}, {self.row_word} {line}, column {name!r}"

    @cached_property
    def decimal(self) -> str:
        """One decimal mark serves the whole file, so that 1,234 is read as its neighbours are."""
        if self.given_decimal is not None:
            return self.given_decimal
        texts = (self.cells[name] for name in self.names if not self._is_typed(name))
        n_points, n_commas, doubtful = numbers.decimal_evidence(texts)
        if doubtful and not n_points and not n_commas and self.delimiter != ",":
            name, line, cell = doubtful
            raise InputError(
                f"{self._place(name, line)}: is the comma in {cell} a decimal mark? Give --decimal , or --decimal ."
            )
        return "," if n_commas > n_points else "."

    def text(self, name: str) -> pd.Series:
        """The cells as typed; an empty one is None."""
        column = self.cells[name]
        if self._is_typed(name):
            column = column.astype(object).map(grids.as_text, na_action="ignore").fillna("")
        return column.astype(object).where(column != "", None)

    def nominal(self, name: str) -> pd.Series:
        """As `text`, but "?" is missing too, and the code 3.0 is the code 3."""
        text = self.text(name).astype("string[pyarrow]").str.replace(r"^(-?\d+)\.0$", r"\1", regex=True)
        return text.astype(object).where(text.fillna("?") != "?", None)

    def _parse(self, name: str) -> tuple[pd.Series, pd.Series]:
        """The numbers, and which cells are neither a number nor missing."""
        column = self.cells[name]
        if self._is_typed(name):
            return column.astype(float), np.isinf(column.astype(float))
        parsed = numbers.to_numbers(column, self.decimal)
        is_other = ~np.isfinite(parsed)
        return parsed, is_other & ~numbers.is_missing(column) if is_other.any() else is_other

    def _refuse_text(self, name: str, is_text: pd.Series, remedy: str) -> None:
        if is_text.any():
            line = is_text.idxmax()
            raise InputError(
                f"{self._place(name, line)}: {str(self.cells[name][line])!r} is not a finite number.{remedy}"
            )

    def numeric(self, name: str) -> pd.Series:
        parsed, is_text = self._parse(name)
        self._refuse_text(name, is_text, "")
        return parsed

    def typed(self, name: str) -> pd.Series:
        """Numbers if that is what the column holds, otherwise text. A stray word among measurements is an error."""
        if name in self.declared_nominal or (not self._is_typed(name) and numbers.are_padded_codes(self.cells[name])):
            return self.nominal(name)
        parsed, is_text = self._parse(name)
        if is_text.any() and not self._is_typed(name) and numbers.carry_a_unit(self.cells[name][is_text]):
            self._refuse_text(
                name, is_text, " Move the unit to the header, or name the column with --nominal or --drop."
            )
        n_numbers, n_texts = parsed.notna().sum(), is_text.sum()
        is_mostly_measured = n_numbers > 2 * n_texts and (parsed.nunique() > 10 or (parsed.dropna() % 1 != 0).any())
        if n_texts and not is_mostly_measured and not self._is_typed(name):
            return self.nominal(name)
        self._refuse_text(name, is_text, " Correct it, or name the column with --nominal or --drop.")
        return parsed


def _read_parquet(path: Path) -> Table:
    import pyarrow.parquet

    shape = pyarrow.parquet.read_metadata(path)
    check_limit("rows", shape.num_rows, path)
    check_limit("columns", shape.num_columns, path)
    check_limit("cells", shape.num_rows * shape.num_columns, path)
    frame = pd.read_parquet(path)
    frame = frame if frame.index.names == [None] else frame.reset_index()[[*frame.index.names, *frame.columns]]
    nominal = {str(name) for name in frame if isinstance(frame[name].dtype, pd.CategoricalDtype)}
    return _from_values(path, frame, nominal)


def _read_arff(path: Path) -> Table:
    import arff

    content = arff.loads("\n".join(grids.read_text(path).splitlines()))
    check_limit("rows", len(content["data"]), path)
    check_limit("columns", len(content["attributes"]), path)
    frame = pd.DataFrame(content["data"], columns=[name for name, _ in content["attributes"]])
    return _from_values(path, frame, {name for name, kind in content["attributes"] if isinstance(kind, list)})


def _from_values(path: Path, frame: pd.DataFrame, nominal: set[str]) -> Table:
    if frame.empty:
        raise InputError(f"{path} has no rows.")
    frame = frame.rename(columns=str).set_axis(range(1, len(frame) + 1))
    for name in frame:
        if frame[name].dtype.kind not in "fiu":
            texts = frame[name].astype(object).map(grids.as_text, na_action="ignore")
            frame[name] = texts.astype("string[pyarrow]").fillna("")
    return Table(path, frame, nominal)


def _tidy(table: Table) -> Table:
    """Trim cells and names, drop columns that hold nothing at all, and refuse a name that occurs twice."""
    kept = []
    for position, (name, column) in enumerate(table.cells.items(), 1):
        if column.dtype.kind not in "fiu":
            column = column.str.strip()
            if not column.str.isascii().all():
                column = column.str.normalize("NFC").astype(column.dtype)
        name = unicodedata.normalize("NFC", " ".join(str(name).split()))
        if name or (column != "").any():
            kept.append((name or f"Unnamed {position}", column))
    for name, count in Counter(name for name, _ in kept).items():
        if count > 1:
            raise InputError(f"{table.path} has {count} columns named {name!r}; rename all but one.")
    table.cells = pd.DataFrame(dict(kept))
    return table


def read_table(path: str | os.PathLike[str], *, sheet: str | None = None, decimal: str | None = None) -> Table:
    """The format follows from the suffix. `decimal` is needed only where the file leaves it in doubt."""
    path = Path(path)
    suffix = path.suffix.lower()
    if decimal not in (None, ".", ","):
        raise InputError(f"The decimal mark must be . or , and not {decimal!r}.")
    if suffix in _OTHER_SPREADSHEETS:
        raise InputError(f"Cannot read {path}: save it as xlsx or CSV.")
    try:
        if suffix in (".parquet", ".pq"):
            table = _read_parquet(path)
        elif suffix == ".arff":
            table = _read_arff(path)
        elif suffix in (".xlsx", ".xlsm"):
            rows, notes = grids.sheet_rows(path, sheet)
            table = Table(path, grids.to_frame(rows, path, is_delimited=False), notes=notes)
        else:
            rows, delimiter = grids.delimited_rows(path)
            table = Table(path, grids.to_frame(rows, path, is_delimited=True), delimiter=delimiter)
    except InputError:
        raise
    except Exception as error:  # each format's library has exceptions of its own
        raise InputError(f"Cannot read the table {path}: {getattr(error, 'strerror', None) or error}") from error
    table.given_decimal = decimal
    return _tidy(table)
