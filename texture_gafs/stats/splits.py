"""The one splitter. Its folds respect classes, groups and time, for the search inside and the evaluation outside."""

import threading
import warnings
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import GroupKFold, KFold, StratifiedGroupKFold, StratifiedKFold, check_cv

from texture_gafs.errors import InputError

Split = tuple[np.ndarray, np.ndarray]
_WARNING_FILTERS = threading.Lock()  # they are global, so threads take turns to change them
FOLDS = 5
_FIRST_TRAINING_SHARE = 0.4  # of the rows, in time order
_GAP = 0.01  # of the rows, left out between training and testing
_MOST_GROUPS_TO_PLACE = 100  # scikit-learn places them one by one, and so many balance out by chance


def _partition(
    labels: np.ndarray | None, groups: np.ndarray | None, n_folds: int, n_rows: int, seed: int
) -> list[Split]:
    n_units = n_rows if groups is None else int(groups.max()) + 1
    if n_units < 2:
        raise InputError(f"Cannot hold anything out of 1 {'sample' if groups is None else 'group'}; give at least 2.")
    if groups is not None and n_units > _MOST_GROUPS_TO_PLACE:
        # Deal out whole groups, each under the class of its first row.
        first_rows = np.unique(groups, return_index=True)[1]
        dealt = _partition(None if labels is None else labels[first_rows], None, n_folds, n_units, seed)
        held_out = (np.isin(groups, tested) for _, tested in dealt)
        return [(np.flatnonzero(~rows), np.flatnonzero(rows)) for rows in held_out]
    n_folds = min(n_folds, n_units)
    stratify = labels is not None and np.bincount(labels).max() >= n_folds
    if groups is None:
        kind = StratifiedKFold if stratify else KFold
    else:
        kind = StratifiedGroupKFold if stratify else GroupKFold
    return list(kind(n_folds, shuffle=True, random_state=seed).split(np.empty((n_rows, 0)), labels, groups))


def _numbered(values: Any) -> np.ndarray | None:
    return None if values is None else pd.factorize(np.asarray(values).ravel(), sort=True, use_na_sentinel=False)[0]


def _forward(times: np.ndarray, groups: np.ndarray | None, n_splits: int) -> list[Split]:
    """Each split trains on the rows before some time, but for a gap, and tests on all after it.

    The next block alone would flatter a model that has to last. A group goes by its median time.
    """
    if groups is not None:
        middles = pd.Series(times).groupby(groups).median().rank(method="first")
        times = middles.to_numpy()[groups]
    ordered = np.sort(times)
    first = max(_FIRST_TRAINING_SHARE, 1 - n_splits / FOLDS)
    starts = np.unique(ordered[(np.linspace(first, 1, n_splits, endpoint=False) * len(times)).astype(int)])
    splits = []
    for start in starts:
        last = ordered[max(int(np.searchsorted(ordered, start)) - 1 - int(_GAP * len(times)), 0)]
        splits.append((np.flatnonzero((times <= last) & (times < start)), np.flatnonzero(times >= start)))
    if not any(len(train) for train, _ in splits):
        raise InputError("Cannot test on later rows: nearly all rows have the same time.")
    return [split for split in splits if len(split[0])]


def make_folds(
    n_rows: int, labels: Any, groups: Any, n_folds: int, n_splits: int, seed: int, times: Any = None
) -> list[Split]:
    """`n_splits` splits from shuffled `n_folds`-fold partitions, stratified unless `labels` is None.

    A partition has fewer folds if the data allow no more. With `times`, nothing is shuffled: later rows test.
    """
    labels = _numbered(labels)
    groups = _numbered(groups)
    if times is not None:
        if pd.isna(times).any():
            raise InputError(f"Row {np.argmax(pd.isna(times))} has no time.")
        return _forward(np.asarray(_numbered(times)), groups, min(n_splits, 2 * n_folds))
    splits: list[Split] = []
    with _WARNING_FILTERS, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class|The number of unique classes")
        for repeat in range(-(-n_splits // n_folds)):
            splits += _partition(labels, groups, n_folds, n_rows, (seed + repeat) % 2**32)
    return [split for split in splits if len(split[0]) and len(split[1])][:n_splits]


def given_folds(cv: Any, X: Any, y: np.ndarray, groups: Any, times: Any = None) -> list[Split]:
    """The splits of a user's splitter or list. They must keep each group on one side."""
    rows = np.arange(len(y))
    splits = [(rows[train], rows[validation]) for train, validation in check_cv(cv).split(X, y, groups)]
    if not splits or not all(len(train) and len(validation) for train, validation in splits):
        raise InputError("cv must give at least one split, with rows on both sides.")
    numbered = _numbered(groups)
    if numbered is not None and any(np.isin(numbered[one], numbered[other]).any() for one, other in splits):
        raise InputError("cv puts rows of one group on both sides of a split. Use a group splitter, or leave cv unset.")
    if (order := _numbered(times)) is not None and any(order[one].max() > order[other].min() for one, other in splits):
        raise InputError("cv trains on rows that are later than those it tests. Leave cv unset, or give no times.")
    return splits


def quantile_bins(values: np.ndarray, n_bins: int, weights: np.ndarray | None = None) -> np.ndarray:
    """Each number's bin, of `n_bins` that hold equal shares. They stand in for classes where a number is stratified."""
    shares = np.arange(1, n_bins) / n_bins
    method: Any = "linear" if weights is None else "inverted_cdf"
    return np.searchsorted(np.quantile(values, shares, method=method, weights=weights), values)
