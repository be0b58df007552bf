"""Tell columns that merely identify rows, or groups of rows, from those that describe them."""

import re

import numpy as np
import pandas as pd

_IDENTIFYING = re.compile(
    r"(.* )?(id|uuid|guid|idx|serial|serial number|serial no)|id .*|unnamed \d+|#|"
    r"(row|record|case|sample|subject|patient|specimen|customer|order|part|item|file|image)? ?"
    r"(|index|key|name|no|nr|num|number|code number)"
)
_ENOUGH_ROWS = 20  # below this, any measurement may be sorted or all different by chance
_ENOUGH_GROUPS = 10


def _has_identifying_name(name: str) -> bool:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()
    return bool(_IDENTIFYING.fullmatch(" ".join(re.split(r"[\s_.:-]+", words)).strip()))


def _is_counter(numbers: np.ndarray) -> bool:
    """Numbers that count up or down the file, or that are such a count shuffled."""
    steps = np.diff(numbers)
    if (numbers % 1 != 0).any():
        return bool(steps[0] != 0 and np.allclose(steps, steps[0]))
    is_dense = np.ptp(numbers) < 1.5 * len(numbers) and len(np.unique(numbers)) == len(numbers)
    return bool(is_dense or (steps > 0).all() or (steps < 0).all())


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


def identifies_groups(column: pd.Series, y: np.ndarray) -> bool:
    """Many values, and either an identifier's name or text of which each value has one class only."""
    n_values, is_text = column.nunique(), column.dtype == object
    if n_values < _ENOUGH_GROUPS or not (is_text or (column.dropna() % 1 == 0).all()):
        return False
    if _has_identifying_name(str(column.name)):
        return True
    is_pure = is_text and pd.Series(y, column.index).groupby(column).nunique().max() == 1
    return bool(is_pure and n_values >= 3 * len(set(y)))
