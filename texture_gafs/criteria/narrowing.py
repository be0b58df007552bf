"""Some of a table's rows or columns, and an estimator that knows which columns are left."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline

from texture_gafs.rules.base import RuleClassifier
from texture_gafs.rules.encoding import positions_of


def take(X: Any, rows: Any, mask: np.ndarray) -> Any:
    columns = np.flatnonzero(mask)
    return X.iloc[rows, columns] if isinstance(X, pd.DataFrame) else X[:, columns][rows]


def take_rows(values: Any, rows: np.ndarray) -> Any:
    """Rows of a frame, an array or a list. None stays None."""
    if isinstance(values, pd.DataFrame):
        return values.iloc[rows]
    return None if values is None else np.asanyarray(values)[rows]


def _still_there(columns: Any, names: tuple[str, ...], mask: np.ndarray) -> Any:
    """One of a ColumnTransformer's selections, as positions among the columns in `mask`."""
    if callable(columns):
        return columns
    places = pd.Series(np.where(mask, np.cumsum(mask) - 1, -1), names)
    by_name = any(
        isinstance(each, str)
        for each in np.ravel([columns.start, columns.stop] if isinstance(columns, slice) else columns).tolist()
    )
    found = (places.loc if by_name else places.iloc)[columns]
    return found[found >= 0].tolist() if np.ndim(found) else int(found) if found >= 0 else []


def estimator_for(estimator: Any, names: tuple[str, ...], mask: np.ndarray) -> Any:
    """A fresh copy for some of the columns. Settings that name columns follow them to their new places."""
    fresh = first = clone(estimator)
    while isinstance(first, Pipeline):
        first = first[0]
    if isinstance(first, RuleClassifier) and first.nominal is not None:
        first.nominal = _still_there(positions_of(first.nominal, names, "nominal"), names, mask)
    if isinstance(first, ColumnTransformer):
        first.transformers = [(name, step, _still_there(own, names, mask)) for name, step, own in first.transformers]
    return fresh
