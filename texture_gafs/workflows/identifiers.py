"""Tell columns that merely identify rows, or groups of rows, from those that describe them."""

import re

import numpy as np
import pandas as pd

_IDENTIFYING = re.compile(
    r"(.* )?(id|timestamp|uuid|guid|idx|serial|serial number|serial no)|id .*|unnamed \d+|#|"
    r"(row|record|case|sample|subject|patient|specimen|customer|order|ticket|invoice|part|item|file|image)? ?"
    r"(|index|key|name|no|nr|num|number|code number)"
)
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


def identifies_rows(column: pd.Series) -> bool:
    known = column.dropna()
    is_nearly_unique = len(known) > 3 and known.nunique() >= 0.9 * len(known)
    if not is_nearly_unique:
        return False
    if known.dtype == object:
        return len(known) >= _ENOUGH_ROWS or known.is_unique
    if _has_identifying_name(str(column.name)) and (known % 1 == 0).all():
        return True
    return len(known) >= _ENOUGH_ROWS and _is_counter(known.to_numpy())


def gives_class_away(column: pd.Series, y: np.ndarray) -> bool:
    """Text with many more values than there are classes, each of which has one class only."""
    if column.dtype != object or column.nunique() < max(_ENOUGH_GROUPS, 3 * len(set(y))):
        return False
    return bool(pd.Series(y, column.index).groupby(column).nunique().max() == 1)


def identifies_groups(column: pd.Series, y: np.ndarray) -> bool:
    n_values, is_discrete = column.nunique(), column.dtype == object or (column.dropna() % 1 == 0).all()
    if n_values >= _ENOUGH_GROUPS and is_discrete and _has_identifying_name(str(column.name)):
        return True
    return n_values >= _TOO_MANY_CATEGORIES and gives_class_away(column, y)


def copied_rows(X: pd.DataFrame) -> np.ndarray | None:
    """A number for each row that its copies share. None if there are none, or if chance alone would repeat rows."""
    numbers = pd.factorize(pd.util.hash_pandas_object(X, index=False))[0]
    if numbers.max() + 1 == len(X):
        return None
    agreements = (np.square(column.value_counts(normalize=True, dropna=False)).sum() for _, column in X.items())
    n_distinct, n_copies = numbers.max() + 1, len(X) - numbers.max() - 1
    return numbers if n_distinct**2 / 2 * np.prod(list(agreements)) < n_copies / 100 else None
