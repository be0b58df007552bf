"""Tell columns that merely identify rows, or groups of rows, from those that describe them."""

import re

import numpy as np
import pandas as pd

_IDENTIFYING = re.compile(
    r"(.* )?(id|timestamp|uuid|guid|idx|serial|serial number|serial no)|id .*|unnamed \d+|#|"
    r"(row|record|case|sample|subject|patient|specimen|customer|order|ticket|invoice|part|item|file|image)? ?"
    r"(|index|key|name|no|nr|num|number|code number)"
)
_DATE = r"(\d{4}[-/]\d\d?[-/]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4})($|[ T]\d)"
_ENOUGH_ROWS = 20  # below this, any measurement may be sorted or all different by chance
_ENOUGH_GROUPS = 10
_TOO_MANY_CATEGORIES = 20


def _has_identifying_name(name: str) -> bool:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()
    return bool(_IDENTIFYING.fullmatch(" ".join(re.split(r"[\s_.:-]+", words)).strip()))


def _is_counter(numbers: np.ndarray) -> bool:
    """Numbers that count up or down the file, or that are such a count shuffled."""
    steps = np.diff(numbers)
    if (numbers % 1 != 0).any():
        return bool(steps[0] != 0 and np.allclose(steps, steps[0]))
    is_dense = np.ptp(numbers) < 1.5 * len(numbers) and len(np.unique(numbers)) == len(numbers)
    is_regular = np.median(np.abs(steps)) <= 2 or np.ptp(steps) == 0  # unlike a measurement that was sorted on
    return bool(is_dense or (is_regular and ((steps > 0).all() or (steps < 0).all())))


def _why_it_names_rows(column: pd.Series) -> str | None:
    known = column.dropna()
    if len(known) <= 3 or known.nunique() < 0.9 * len(known):
        return None
    if known.dtype == object:
        return "nearly all different" if len(known) >= _ENOUGH_ROWS or known.is_unique else None
    if _has_identifying_name(str(column.name)) and (known % 1 == 0).all():
        return "an id"
    return "it counts the rows" if len(known) >= _ENOUGH_ROWS and _is_counter(known.to_numpy()) else None


def holds_dates(column: pd.Series) -> bool:
    known = column.dropna().iloc[:1000]
    return bool(known.dtype == object and len(known) and known.str.match(_DATE).all())


def gives_class_away(column: pd.Series, y: np.ndarray) -> bool:
    """Text with many more values than there are classes, each of which has one class only."""
    if column.dtype != object or column.nunique() < max(_ENOUGH_GROUPS, 3 * len(set(y))):
        return False
    return bool(pd.Series(y, column.index).groupby(column).nunique().max() == 1)


def why_an_identifier(column: pd.Series, y: np.ndarray) -> str | None:
    """None for a column that describes its rows."""
    if reason := _why_it_names_rows(column):
        return reason
    n_values, is_discrete = column.nunique(), column.dtype == object or (column.dropna() % 1 == 0).all()
    if n_values >= _ENOUGH_GROUPS and is_discrete and _has_identifying_name(str(column.name)):
        return "an id"
    return (
        "each of its many values has one class"
        if n_values >= _TOO_MANY_CATEGORIES and gives_class_away(column, y)
        else None
    )


def copied_rows(X: pd.DataFrame) -> np.ndarray | None:
    """A number for each row that its copies share. None if there are none, or if chance alone would repeat rows."""
    numbers = pd.factorize(pd.util.hash_pandas_object(X, index=False))[0]
    if numbers.max() + 1 == len(X):
        return None
    agreements = (np.square(column.value_counts(normalize=True, dropna=False)).sum() for _, column in X.items())
    n_distinct, n_copies = numbers.max() + 1, len(X) - numbers.max() - 1
    return numbers if n_distinct**2 / 2 * np.prod(list(agreements)) < n_copies / 100 else None
