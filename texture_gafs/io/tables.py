"""Read a table from CSV, TSV, a workbook, Parquet or ARFF, and give its columns as numbers or as text."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Container, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from texture_gafs.errors import InputError, listed
from texture_gafs.io import numbers
from texture_gafs.io.delimited import read_delimited
from texture_gafs.io.grid import Cells, Grid
from texture_gafs.io.names import PARQUET_SUFFIXES, WORKBOOK_SUFFIXES
from texture_gafs.io.text import check_encoding
from texture_gafs.io.typed_formats import read_arff, read_frame, read_parquet
from texture_gafs.values import as_text

if TYPE_CHECKING:
    import pandas as pd

_REMEDY = " Correct it, remove its row, or name the column with --nominal or --drop."


def _loosely(name: str) -> str:
    return re.sub(r"[\s_]+", " ", name).strip().casefold()


def _tidy(text: str) -> str:
    """With one kind of space between words, none around them, and one way to write each accent."""
    if text.isascii():
        return text.strip()
    return unicodedata.normalize("NFC", re.sub("[\u00a0\u202f]", " ", re.sub("[\u200b\ufeff]", "", text)).strip())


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

    `decimal` settles the decimal mark. `usual` is the mark and delimiter of a model's training file, whose mark
    serves a file of the same delimiter that leaves it in doubt.
    """

    def __init__(
        self, path: Path, grid: Grid, decimal: str | None = None, usual: tuple[str | None, str | None] = (None, None)
    ) -> None:
        if not len(grid.lines):
            raise InputError(f"{path} has a header but no rows.")
        self.path, self.grid, self.notes, self.line_numbers = path, grid, list(grid.notes), grid.lines
        self._given_decimal, self._usual = decimal, usual
        self._rows: np.ndarray | None = None
        self._latest: tuple[Any, Any] = None, None
        self._evidence: dict[str, tuple[str | None, int]] = {}
        self.missing_spellings: set[str] = set()  # met so far among numbers
        named = [(" ".join(_tidy(name).split()), position) for position, name in enumerate(grid.header)]
        named = [(name or f"Unnamed {n + 1}", n) for name, n in named if name or self._holds_anything(n)]
        self._position_of, self._counts = dict(named), Counter(name for name, _ in named)

    def _holds_anything(self, position: int) -> bool:
        cells = self.grid.column(position)
        return cells.typed is not None or any(text.strip() for text in cells.text.drop_null().unique().to_pylist())

    @property
    def names(self) -> list[str]:
        return list(self._position_of)

    @cached_property
    def lines(self) -> "pd.Index":
        import pandas as pd

        return pd.Index(self.line_numbers)

    def _series(self, name: str, cells: np.ndarray) -> "pd.Series":
        """pandas is loaded only here, since `predict` needs none of it."""
        import pandas as pd

        return pd.Series(cells, self.lines, cells.dtype, name, copy=False)

    @property
    def row_word(self) -> str:
        return "line" if self.grid.delimiter else "row"

    def declared(self, positions: Container[int | None]) -> list[str]:
        """The names of the columns at some of the grid's positions."""
        return [name for name, position in self._position_of.items() if position in positions]

    def find(self, name: str) -> str:
        """The column of this name or, failing that, the one that differs only in case or spacing."""
        alike = [name] if name in self._counts else [each for each in self.names if _loosely(each) == _loosely(name)]
        if len(alike) != 1:
            raise InputError(f"{self.path} has no column {name!r}. Its columns are: {listed(self.names, 20)}.")
        return alike[0]

    def find_all(self, names: str | Sequence[str]) -> list[str]:
        """Several names may be joined by commas, unless a column has that very name."""
        names = [names] if isinstance(names, str) else names
        return [self.find(part) for name in names for part in ([name] if name in self._counts else name.split(","))]

    def keep_rows(self, is_kept: np.ndarray) -> None:
        if not is_kept.all():
            self._rows = np.flatnonzero(is_kept) if self._rows is None else self._rows[is_kept]
            self.line_numbers, self._evidence = self.line_numbers[is_kept], {}
            self.__dict__.pop("lines", None)

    def _cells(self, name: str) -> Cells:
        with _naming(self.path):
            cells = self.grid.column(self._position_of[name])
        return cells if self._rows is None else cells.take(self._rows)

    def refuse_repeats(self, names: Sequence[str]) -> None:
        for name in (name for name in names if self._counts[name] > 1):
            raise InputError(f"{self.path} has {self._counts[name]} columns named {name!r}; rename all but one.")

    def _only(self, name: str) -> Cells:
        self.refuse_repeats([name])
        return self._cells(name)

    def place(self, name: str, row: int) -> str:
        return f"{self.path}, {self.row_word} {self.line_numbers[row]}, column {name!r}"

    # Text

    def _distinct(self, name: str, text: pa.Array) -> tuple[pa.Array, pa.Array]:
        """Kept for the latest column, which is usually asked about twice."""
        if self._latest[0] != (name, len(text)):
            self._latest = (name, len(text)), numbers.distinct(text)
        return self._latest[1]

    def _as_text(self, name: str, respell: Callable[[str], str]) -> np.ndarray:
        text, typed = self._only(name)
        found, positions = self._distinct(name, text)
        spelt = np.array([*(respell(_tidy(each)) or None for each in found.to_pylist()), None], object)
        cells = spelt[positions.fill_null(-1).to_numpy()]
        if typed is not None:
            found, codes = np.unique(typed, return_inverse=True)
            cells = np.where(np.isnan(typed), cells, np.array(list(map(as_text, found.tolist())), object)[codes])
        return cells

    def texts(self, name: str) -> np.ndarray:
        """The cells as typed; an empty one is None."""
        return self._as_text(name, str)

    def text(self, name: str) -> "pd.Series":
        return self._series(name, self.texts(name))

    def first_text(self, name: str) -> str | None:
        """Of the first few cells, the first that is text. A column of bare numbers is not read for it."""
        if self._position_of[name] in self.grid.parsed:
            return None
        return next(filter(None, map(_tidy, self._cells(name).text[:50].drop_null().to_pylist())), None)

    def categories(self, name: str) -> np.ndarray:
        """As `texts`, but "?" is missing too, and the code 3.0 is the code 3."""
        return self._as_text(name, lambda text: "" if text == "?" else re.sub(r"^(-?\d+)\.0$", r"\1", text))

    def nominal(self, name: str) -> "pd.Series":
        return self._series(name, self.categories(name))

    # Numbers

    def _evidence_in(self, name: str) -> tuple[str | None, int]:
        if name not in self._evidence:
            parsed = self.grid.parsed.get(self._position_of[name])
            self._evidence[name] = (parsed.decimal, 0) if parsed else numbers.decimal_evidence(self._cells(name).text)
        return self._evidence[name]

    @cached_property
    def _decimals_shown(self) -> set[str | None]:
        return {self._evidence_in(name)[0] for name in self.names} & {".", ","}

    @property
    def decimal(self) -> Any:
        """The decimal mark that was given, or the one that the file shows."""
        return self._given_decimal or (next(iter(self._decimals_shown)) if len(self._decimals_shown) == 1 else None)

    def _decimal_of(self, name: str, text: pa.Array) -> str:
        """1,234 and 1.234 are read as the rest of their column is, or else as the rest of the file."""
        if self._given_decimal is not None:
            return self._given_decimal
        mark, row = self._evidence_in(name)
        if mark != numbers.AMBIGUOUS:
            return mark or "."
        if self.decimal is not None:
            return self.decimal
        cell, delimiter, (usual, usual_delimiter) = text[row].as_py(), self.grid.delimiter, self._usual
        if usual is not None and not self._decimals_shown and delimiter == usual_delimiter:
            return usual
        is_conventional = delimiter == "," or ("," not in cell and delimiter != ";")
        if is_conventional and usual != "," and not self._decimals_shown:
            return "."
        raise InputError(
            f"{self.place(name, row)}: is the {'comma' if ',' in cell else 'point'} in {cell} a decimal mark? "
            "Give --decimal , or --decimal ."
        )

    def _parse(self, name: str, cells: Cells) -> tuple[np.ndarray, np.ndarray]:
        """The numbers, and the rows that hold neither a finite number nor a missing value."""
        text, typed = cells
        if typed is not None and text.null_count == len(text):
            return typed, np.flatnonzero(np.isinf(typed))
        parsed, others, spellings = numbers.to_numbers(text, self._decimal_of(name, text))
        if spellings and not len(others) and (typed is not None or np.isfinite(parsed).any()):
            self.missing_spellings |= set(map(_tidy, spellings)) - {""}
        return parsed if typed is None else np.where(np.isnan(typed), parsed, typed), others

    def _numbers(self, name: str, parsed: np.ndarray, others: np.ndarray, remedy: str) -> np.ndarray:
        for row in others[:1]:
            raise InputError(f"{self.place(name, row)}: {self.texts(name)[row]!r} is not a finite number.{remedy}")
        return parsed

    def _already_parsed(self, name: str) -> np.ndarray | None:
        self.refuse_repeats([name])
        parsed = self.grid.parsed.get(self._position_of[name])
        if parsed is None or (parsed.decimal and self._given_decimal not in (None, parsed.decimal)):
            return None
        values = parsed.numbers() if self._rows is None else parsed.numbers()[self._rows]
        self.missing_spellings |= parsed.missing
        return self._numbers(name, values, np.flatnonzero(np.isinf(values)), _REMEDY)

    def numbers(self, name: str) -> np.ndarray:
        if (column := self._already_parsed(name)) is not None:
            return column
        return self._numbers(name, *self._parse(name, self._only(name)), "")

    def numeric(self, name: str) -> "pd.Series":
        return self._series(name, self.numbers(name))

    def typed(self, name: str) -> "pd.Series":
        return self._series(name, self._typed(name))

    def _typed(self, name: str) -> np.ndarray:
        """Numbers if that is what the column holds, otherwise text. A word among measurements is an error."""
        if (column := self._already_parsed(name)) is not None:
            return column
        if self._position_of[name] in self.grid.categorical or numbers.are_padded_codes(
            (cells := self._only(name)).text
        ):
            return self.categories(name)
        starts_with_a_word = cells.typed is None and not numbers.has_digits(cells.text[:1])
        found = self._distinct(name, cells.text)[0] if starts_with_a_word else None
        if found is not None and not numbers.has_digits(found) and not numbers.is_missing(found).all():
            return self.categories(name)
        parsed, others = self._parse(name, cells)
        if len(others):
            known, texts = (
                parsed[np.isfinite(parsed)],
                (cells.text if len(others) == len(parsed) else cells.text.take(others))
                .unique()
                .drop_null()
                .to_pylist(),
            )
            if not numbers.are_measurements(known, len(others), list(map(_tidy, texts))):
                if len(known) > len(others):
                    self.notes.append(
                        f"Column {name!r} mixes numbers with text such as {texts[0]!r}, so it is read as categories."
                    )
                return self.categories(name)
        has_unit = len(others) > 0 and not np.isfinite(parsed).any()
        return self._numbers(name, parsed, others, " Move the unit to the header." * has_unit + _REMEDY)


def frame_table(frame: "pd.DataFrame", decimal: str | None = None) -> Table:
    """Files that it names are looked for from the working folder."""
    return Table(Path("DataFrame"), read_frame(frame), decimal)


def read_table(
    path: str | os.PathLike[str],
    *,
    sheet: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    usual: tuple[str | None, str | None] = (None, None),
    needed: Sequence[str] = (),
) -> Table:
    """The format follows from the suffix. `decimal` is needed only where the file leaves it in doubt."""
    path = Path(path)
    suffix = path.suffix.lower()
    if decimal not in (None, ".", ","):
        raise InputError(f"The decimal mark must be . or , and not {decimal!r}.")
    check_encoding(encoding)
    if suffix == ".numbers":
        raise InputError(f"Cannot read {path}: export it as xlsx or CSV.")
    with _naming(path):
        if suffix in PARQUET_SUFFIXES:
            grid = read_parquet(path)
        elif suffix in WORKBOOK_SUFFIXES:
            from texture_gafs.io.workbooks import read_workbook

            grid = read_workbook(path, sheet)
        else:
            grid = read_arff(path, encoding) if suffix == ".arff" else read_delimited(path, encoding, needed)
        return Table(path, grid, decimal, usual)
