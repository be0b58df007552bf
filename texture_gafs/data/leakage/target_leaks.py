"""Target leakage: a column that alone tells the target, and so may not be known when predicting."""

from typing import Any

import numpy as np
import pandas as pd

from texture_gafs.utils.formatting import show

_SAMPLED_ROWS = 5000
_FEWEST_ROWS = 30
_MOST_COLUMNS = 500
_MOST_NOTES = 3
_ERRORS_LEFT = 0.1  # by one threshold, as a share of those of always guessing the commoner class
_RANK_CORRELATION = 0.97


def _filled_for_one_class(codes: np.ndarray, labels: np.ndarray, classes: list[Any]) -> str | None:
    sizes = np.bincount(labels, minlength=len(classes))
    states = {"filled": codes >= 0, "empty": codes < 0} if len(classes) == 2 else {"filled": codes >= 0}
    for state, is_in_state in states.items():
        own = np.unique(labels[is_in_state])
        if len(own) == 1 and is_in_state.sum() >= max(10, sizes[own[0]] / 2) and sizes[own[0]] <= len(labels) - 10:
            return f"is {state} only for the class {show(classes[own[0]])}"
    return None


def _sorts_the_classes(codes: np.ndarray, labels: np.ndarray, is_text: bool) -> bool:
    sizes = np.bincount(labels)
    n_minority = len(labels) - sizes.max()
    n_changes = np.count_nonzero(np.diff(labels[np.argsort(codes, kind="stable")]))
    n_runs = min(codes.max() + 2, len(labels) // 5) if is_text else len(sizes)
    return bool(n_changes < min(n_runs + 0.02 * n_minority, n_minority / 2))


def _splits_two_classes(codes: np.ndarray, labels: np.ndarray) -> bool:
    sizes = np.bincount(labels, minlength=2)
    surplus_below = np.bincount(codes + 1, 2.0 * labels - 1).cumsum()
    n_errors = min(sizes[0] + surplus_below.min(), sizes[1] - surplus_below.max())
    return bool(sizes.min() >= _FEWEST_ROWS and n_errors <= _ERRORS_LEFT * sizes.min())


def _how_it_tells_the_class(column: pd.Series, labels: np.ndarray, classes: list[Any]) -> str | None:
    is_text = column.dtype == object
    codes = pd.factorize(column, sort=not is_text)[0]
    if how := _filled_for_one_class(codes, labels, classes):
        return how
    if _sorts_the_classes(codes, labels, is_text):
        return "alone gives the class"
    if len(classes) == 2 and not is_text and _splits_two_classes(codes, labels):
        return "alone nearly gives the class"
    return None


def target_leaks(X: pd.DataFrame, y: np.ndarray, classes: list[Any]) -> list[str]:
    """A note for each such column. With no `classes`, y is a number."""
    if len(X) < _FEWEST_ROWS:
        return []
    rows = np.random.default_rng(0).permutation(len(X))[:_SAMPLED_ROWS]
    sample = X.iloc[rows, :_MOST_COLUMNS].reset_index(drop=True)
    if classes:
        labels = pd.Index(classes).get_indexer(y[rows])
        hows = {name: _how_it_tells_the_class(column, labels, classes) for name, column in sample.items()}
    else:
        with np.errstate(all="ignore"):  # a constant column has no correlation
            ranks = sample.select_dtypes("number").dropna(axis=1, thresh=_FEWEST_ROWS).rank()
            correlations = ranks.corrwith(pd.Series(y[rows]).rank()).abs()
        hows = dict.fromkeys(correlations.index[correlations >= _RANK_CORRELATION], "alone nearly gives the target")
    advice = "If it is not known when predicting, leave it out with --drop."
    return [f"{show(str(name))} {how}. {advice}" for name, how in hows.items() if how][:_MOST_NOTES]
