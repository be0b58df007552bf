"""The columns that rules read, from an array or from any frame, with NumPy alone."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from texture_gafs.datatypes.cells import column_key, decimal_mark_of, is_missing_number, read_number
from texture_gafs.errors import InputError
from texture_gafs.rules.ruleset.category_matching import MISSING, Spelling, is_missing


def _from_cells(column: Any, decimal: str) -> np.ndarray:
    """Text is read as in a file: with the decimal mark that the column shows, or else with `decimal`."""
    cells = column.tolist()
    texts = dict.fromkeys(cell for cell in cells if isinstance(cell, str))
    decimal = decimal_mark_of(texts) or decimal
    numbers = {text: read_number(text, decimal) for text in texts}
    for text, number in numbers.items():
        if number is None and not is_missing_number(text):
            raise ValueError(f"{text!r} in row {cells.index(text)} is not a finite number")
    values = [numbers[cell] if isinstance(cell, str) else None if is_missing(cell) else cell for cell in cells]
    return np.array(values, np.float64)


def as_numbers(column: Any, name: str, decimal: str = ".") -> np.ndarray:
    """Floats, with NaN where a value is missing."""
    if column.dtype.kind in "cmM":
        raise InputError(f"Column {name!r} has type {column.dtype}; turn it into real numbers or drop it.")
    try:
        if column.dtype == np.float64:
            numbers = np.asarray(getattr(column, "values", column))
        elif column.dtype.kind in "OUT":
            numbers = _from_cells(column, decimal)
        elif hasattr(column, "to_numpy"):
            numbers = column.to_numpy(dtype=np.float64, na_value=np.nan)
        else:
            numbers = np.asarray(column, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"Column {name!r} must hold numbers: {error}.") from error
    if np.isinf(numbers).any():
        raise InputError(f"Column {name!r} holds infinity in row {np.isinf(numbers).argmax()}.")
    return numbers


def distinct(column: Any) -> tuple[np.ndarray, list[Any]]:
    """Each cell's position among the column's different values (−1 or its own if missing), and those values."""
    try:
        if hasattr(column, "factorize") and len(column) > 100:
            positions, found = column.factorize()
            return positions, found.tolist()
        seen: dict[Any, int] = {}
        return np.array([seen.setdefault(each, len(seen)) for each in column.tolist()], np.intp), list(seen)
    except TypeError:  # unhashable cells, such as lists
        return distinct(np.array([None if each is None else str(each) for each in column.tolist()], object))


def _codes(column: Any, spelling: Spelling) -> np.ndarray:
    positions, found = distinct(column)
    codes = np.array([*map(spelling.code, found), MISSING], float)
    return np.where(codes == MISSING, np.nan, codes)[positions]


def by_name(X: Any, names: Sequence[str], wanted: Sequence[str]) -> list[Any]:
    labels = list(X) if isinstance(X, Mapping) else X.columns.tolist()
    if not all(isinstance(label, str) for label in labels):
        _check_width(len(labels), names)
        return [X[labels[names.index(name)]] for name in wanted]
    columns = [X[_label_of(name, labels)] for name in wanted]
    return [each if hasattr(each, "dtype") else np.array(each, object) for each in columns]


def _label_of(name: str, labels: list[str]) -> str:
    """The label that is this name or, failing that, differs from it only in letter case or spacing."""
    found = [label for label in labels if label == name]
    found = found or [label for label in labels if column_key(label) == column_key(name)]
    if len(found) != 1:
        raise InputError(f"The rules need one column named {name!r}; the table has {len(found)}.")
    return found[0]


def _check_width(width: int, names: Sequence[str]) -> None:
    if width != len(names):
        raise InputError(f"X has {width} columns, but the rules were learnt on {len(names)}.")


class Reader:
    """Gives the `wanted` features × rows, with a code for each category and NaN for a missing value.

    Columns are found by name if X names them, and otherwise by their position in `names`.
    """

    def __init__(
        self, names: Sequence[str], wanted: Sequence[str], spellings: Mapping[str, Spelling], decimal: str
    ) -> None:
        self._names = names
        self._wanted = wanted
        self._spellings = spellings
        self._decimal = decimal
        position_of = {name: position for position, name in enumerate(names)}
        self._positions = np.array([position_of[name] for name in wanted], np.intp)

    def __call__(self, X: Any) -> np.ndarray:
        X = X.to_pandas() if hasattr(X, "to_pandas") else X
        if hasattr(X, "columns") or isinstance(X, Mapping):
            columns = by_name(X, self._names, self._wanted)
            n_rows = len(next(iter(X.values()))) if isinstance(X, Mapping) else len(X)
        else:
            X = X if isinstance(X, np.ndarray) else np.array(X, object)
            if X.ndim != 2:
                raise InputError(f"X must have rows and columns; it has the shape {X.shape}. Pass one row as [row].")
            _check_width(X.shape[1], self._names)
            columns = X.T[self._positions]
            n_rows = len(X)
            if X.dtype.kind in "fiu" and not self._spellings and not np.isinf(columns).any():
                return np.asarray(columns, np.float64)
        values = np.empty((len(self._wanted), n_rows))
        for name, column, out in zip(self._wanted, columns, values, strict=True):
            if name in self._spellings:
                out[:] = _codes(column, self._spellings[name])
            else:
                out[:] = as_numbers(column, name, self._decimal)
        return values
