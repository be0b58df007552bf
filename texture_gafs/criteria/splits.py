"""Folds that respect classes and groups, for the search inside and the evaluation outside."""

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


def make_folds(n_rows: int, labels: Any, groups: Any, n_folds: int, n_splits: int, seed: int) -> list[Split]:
    """`n_splits` splits from shuffled `n_folds`-fold partitions, stratified unless `labels` is None.

    A partition has fewer folds if the data allow no more.
    """
    labels, groups = _numbered(labels), _numbered(groups)
    splits: list[Split] = []
    with _WARNING_FILTERS, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class|The number of unique classes")
        for repeat in range(-(-n_splits // n_folds)):
            splits += _partition(labels, groups, n_folds, n_rows, (seed + repeat) % 2**32)
    return [split for split in splits if len(split[0]) and len(split[1])][:n_splits]


def given_folds(cv: Any, X: Any, y: np.ndarray, groups: Any) -> list[Split]:
    """The splits of a user's splitter or list. They must keep each group on one side."""
    rows = np.arange(len(y))
    splits = [(rows[train], rows[validation]) for train, validation in check_cv(cv).split(X, y, groups)]
    if not splits or not all(len(train) and len(validation) for train, validation in splits):
        raise InputError("cv must give at least one split, with rows on both sides.")
    numbered = _numbered(groups)
    if numbered is not None and any(np.isin(numbered[one], numbered[other]).any() for one, other in splits):
        raise InputError("cv puts rows of one group on both sides of a split. Use a group splitter, or leave cv unset.")
    return splits
