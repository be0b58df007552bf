"""A user's table as one matrix of floats, with categorical values numbered and missing ones NaN."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_array
from sklearn.utils.validation import validate_data

from texture_gafs.errors import InputError
from texture_gafs.rules.ruleset.columns import as_numbers
from texture_gafs.rules.ruleset.conditions import Rule
from texture_gafs.utils.formatting import Value

_NUMBER_KINDS = {"integer", "floating", "mixed-integer-float", "decimal", "empty"}


@dataclass(frozen=True)
class Encoded:
    """`values` is rows × columns; `categories[j]` lists a categorical column's values and is None otherwise."""

    values: np.ndarray
    names: tuple[str, ...]
    categories: tuple[tuple[Value, ...] | None, ...]
    ordered: frozenset[int] = frozenset()  # the columns whose categories rise in that order
    exponents: dict[str, int] = field(default_factory=dict)  # the powers of ten that columns were divided by

    def take(self, rows: np.ndarray) -> "Encoded":
        return replace(self, values=self.values.T.take(rows, axis=1).T)

    def in_order(self, columns: np.ndarray) -> "Encoded":
        return replace(
            self,
            values=self.values.T[columns].T,
            names=tuple(self.names[column] for column in columns),
            categories=tuple(self.categories[column] for column in columns),
            ordered=frozenset(place for place, column in enumerate(columns.tolist()) if column in self.ordered),
        )

    def categories_used_by(self, rules: Iterable[Rule]) -> dict[str, tuple[Value, ...]]:
        used = {condition.feature for rule in rules for condition in rule.conditions}
        return {name: own for name, own in zip(self.names, self.categories, strict=True) if own and name in used}

    @property
    def is_categorical(self) -> np.ndarray:
        return np.array([categories is not None for categories in self.categories])


def as_table(X: Any) -> pd.DataFrame | np.ndarray:
    """Check that X is a dense table with rows and distinct column names, without changing its types."""
    if not isinstance(X, pd.DataFrame) and hasattr(X, "to_pandas"):
        X = X.to_pandas()
    if not isinstance(X, pd.DataFrame):
        array = check_array(X, dtype=None, ensure_all_finite=False)
        # NumPy turns the numbers in a mixed list of rows into text.
        return np.array(X, dtype=object) if array.dtype.kind in "US" else array
    if X.columns.has_duplicates:
        raise InputError(f"Column {X.columns[X.columns.duplicated()][0]!r} appears twice; rename one.")
    if X.empty:
        raise InputError(f"The table has {X.shape[0]} rows and {X.shape[1]} columns; it needs some of each.")
    return X


def column_names(table: pd.DataFrame | np.ndarray) -> tuple[str, ...]:
    if isinstance(table, pd.DataFrame) and all(isinstance(name, str) for name in table.columns):
        return tuple(map(str, table.columns))
    return tuple(f"x{position}" for position in range(table.shape[1]))


def validate_columns(estimator: Any, table: Any, y: Any = "no_validation", reset: bool = True) -> Any:
    """scikit-learn's check of the columns. That ignores labels which are not text, so those are compared here."""
    validate_data(estimator, table, y, reset=reset, skip_check_array=True)
    labels = list(table.columns) if isinstance(table, pd.DataFrame) else None
    if reset:
        estimator._column_labels = labels
    elif labels and (fitted := estimator._column_labels) and labels != fitted and set(labels) == set(fitted):
        raise InputError("The columns must be in the same order as they were in fit.")
    return table


def column_at(table: pd.DataFrame | np.ndarray, position: int) -> Any:
    return table.iloc[:, position] if isinstance(table, pd.DataFrame) else table[:, position]


def positions_of(columns: Sequence[int | str], names: Sequence[str], setting: str) -> list[int]:
    """Turn column names or numbers into positions."""
    lookup: dict[int | str, int] = {position: position for position in range(len(names))}
    lookup.update({name: position for position, name in enumerate(names)})
    columns = [columns] if isinstance(columns, str) else list(columns)
    for column in columns:
        if isinstance(column, bool | np.bool_) or column not in lookup:
            raise InputError(f"{setting} names {column!r}, which is not a column's name or position.")
    return [lookup[column] for column in columns]


def as_categories(column: Any) -> tuple[np.ndarray, tuple[Value, ...]]:
    """Return each row's position (−1 if missing) in the column's sorted values, and those values."""
    try:
        positions, found = pd.factorize(column)
    except TypeError:  # unhashable cells, such as lists
        positions, found = pd.factorize(pd.Series(column).map(str, na_action="ignore"))
    values = [plain_value(value) for value in found]
    ordered = sorted(set(values), key=lambda value: (isinstance(value, str), value))
    rank = {value: position for position, value in enumerate(ordered)}
    return np.array([*(rank[value] for value in values), -1])[positions], tuple(ordered)


def plain_value(value: Any) -> Value:
    """A value as JSON, Python source and SQL can all hold it."""
    value = value.item() if isinstance(value, np.generic) else value
    return value if type(value) in (bool, int, float, str) else str(value)


def _looks_categorical(column: Any) -> bool:
    if column.dtype == object:
        return pd.api.types.infer_dtype(column[pd.notna(column)]) not in _NUMBER_KINDS
    return column.dtype.kind in "bOSUT"


def encode(X: Any, nominal: Sequence[int | str] | None = None) -> Encoded:
    """Text and booleans are categorical too, as are the columns that `nominal` names."""
    table = as_table(X)
    names = column_names(table)
    named = set() if nominal is None else set(positions_of(nominal, names, "nominal"))
    kinds = set(table.dtypes) if isinstance(table, pd.DataFrame) else {table.dtype}
    if not named and all(isinstance(kind, np.dtype) and kind.kind in "fiu" for kind in kinds):
        values = np.array(table, np.float64, order="F")
        if not np.isinf(values).any():  # which is refused below, by its column's name
            return Encoded(values, names, (None,) * len(names))
    values = np.empty(table.shape, order="F")
    categories: list[tuple[Value, ...] | None] = []
    ordered = set()
    for position, name in enumerate(names):
        column = column_at(table, position)
        if getattr(column.dtype, "ordered", False):
            values[:, position] = column.cat.codes.where(column.notna())
            categories.append(tuple(map(plain_value, column.cat.categories)))
            ordered.add(position)
        elif position in named or _looks_categorical(column):
            numbered, found = as_categories(column)
            values[:, position] = np.where(numbered < 0, np.nan, numbered)
            categories.append(found)
        else:
            values[:, position] = as_numbers(column, name)
            categories.append(None)
    return Encoded(values, names, tuple(categories), frozenset(ordered))
