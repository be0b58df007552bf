"""The columns that rules read, from an array or from any frame, with NumPy alone."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from texture_gafs.errors import InputError
from texture_gafs.rules.spelling import MISSING, Spelling, is_missing


def as_numbers(column: Any, name: str) -> np.ndarray:
    """Floats, with NaN where a value is missing."""
    if column.dtype.kind in "cmM":
        raise InputError(f"Column {name!r} has type {column.dtype}; turn it into real numbers or drop it.")
    try:
        if column.dtype == np.float64:
            numbers = np.asarray(getattr(column, "values", column))
        elif hasattr(column, "to_numpy") and column.dtype != object:
            numbers = column.to_numpy(dtype=np.float64, na_value=np.nan)
        elif column.dtype == object:
            numbers = np.array([np.nan if is_missing(each) else each for each in column.tolist()], np.float64)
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
    for name in wanted:
        if (count := labels.count(name)) != 1:
            raise InputError(f"The rules need one column named {name!r}; the table has {count}.")
    return [each if hasattr(each, "dtype") else np.array(each, object) for each in map(X.__getitem__, wanted)]


def _check_width(width: int, names: Sequence[str]) -> None:
    if width != len(names):
        raise InputError(f"X has {width} columns, but the rules were learnt on {len(names)}.")


class Reader:
    """Gives the `wanted` features × rows, with a code for each category and NaN for a missing value.

    Columns are found by name if X names them, and otherwise by their position in `names`.
    """

    def __init__(self, names: Sequence[str], wanted: Sequence[str], spellings: Mapping[str, Spelling]) -> None:
        self._names, self._wanted, self._spellings = names, wanted, spellings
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
            columns, n_rows = X.T[self._positions], len(X)
            if X.dtype.kind in "fiu" and not self._spellings and not np.isinf(columns).any():
                return np.asarray(columns, np.float64)
        values = np.empty((len(self._wanted), n_rows))
        for name, column, out in zip(self._wanted, columns, values, strict=True):
            out[:] = _codes(column, self._spellings[name]) if name in self._spellings else as_numbers(column, name)
        return values
