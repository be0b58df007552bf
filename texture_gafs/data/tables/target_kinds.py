"""Whether whole numbers are counts, ordered grades or codes of classes. They stay classes unless the data are clear."""

from typing import Literal

import numpy as np
import pandas as pd
from scipy.stats import spearmanr

_SAMPLED_ROWS = 5000
_MOST_COLUMNS = 60
_MOST_CATEGORIES = 12
_FEWEST_GRADES = 5  # fewer classes fall in order by chance too often
_MOST_GRADES = 20
_LINEAR_SHARE = 0.7  # of the differences between the classes, that a trend along their order must explain
_CLEAR = 3  # times what chance gives


def _whitened(X: pd.DataFrame, rows: np.ndarray) -> np.ndarray:
    """Rows × directions, orthonormal and centred."""
    parts = [np.zeros((len(rows), 1))]
    for _, column in X.iloc[rows, :: X.shape[1] // _MOST_COLUMNS + 1].items():
        if column.dtype.kind == "f":
            parts.append(column.rank(pct=True).fillna(0.5).to_numpy()[:, None])
        else:
            codes = pd.factorize(column)[0]
            parts.append(codes[:, None] == np.argsort(-np.bincount(codes + 1))[:_MOST_CATEGORIES] - 1)
    design = np.hstack(parts).astype(float)
    directions, sizes, _ = np.linalg.svd(design - design.mean(axis=0), full_matrices=False)
    return directions[:, sizes > 1e-6 * sizes[0]][:, : len(rows) // 5]


def _class_differences(X: pd.DataFrame, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """Each class's sum along each direction, over the root of its size; those roots; and the variance by chance."""
    rows = np.random.default_rng(0).permutation(len(labels))[:_SAMPLED_ROWS]
    members = labels[rows] == np.arange(labels.max() + 1)[:, None]
    roots = np.sqrt(members.sum(axis=1))
    return members @ _whitened(X, rows) / roots.clip(1)[:, None], roots, 1 / len(rows)


def is_ordered(X: pd.DataFrame, labels: np.ndarray) -> bool | None:
    """Whether the features change steadily from the first class to the last. None if they hardly tell classes apart."""
    differences, roots, by_chance = _class_differences(X, labels)
    n_classes, n_directions = differences.shape
    between = np.square(differences).sum() - (n_classes - 1) * n_directions * by_chance
    if between <= _CLEAR * by_chance * np.sqrt(2 * (n_classes - 1) * n_directions):
        return None
    positions = np.cumsum(roots**2) - roots**2 / 2  # mid-ranks, so that a long tail has little say
    trend = roots * (positions - np.average(positions, weights=roots**2))
    linear = np.square(trend @ differences).sum() / (trend @ trend) - n_directions * by_chance
    return bool(linear >= _LINEAR_SHARE * between)


def order_in_the_data(X: pd.DataFrame, labels: np.ndarray) -> np.ndarray:
    """The classes along the first discriminant, from the end that has more rows."""
    differences, roots, _ = _class_differences(X, labels)
    if not differences.size:
        return np.arange(len(roots))
    order = np.argsort(np.linalg.svd(differences, full_matrices=False)[0][:, 0] / roots.clip(1))
    return order if roots[order[0]] >= roots[order[-1]] else order[::-1]


def _has_the_tail_of_counts(levels: np.ndarray, sizes: np.ndarray) -> bool:
    after_mode = sizes[sizes.argmax() :]
    if levels[0] not in (0, 1) or len(after_mode) < 5 or np.ptp(after_mode) == 0:
        return False
    is_thin = sizes[levels > levels[-1] / 2].sum() < 0.15 * sizes.sum()
    return bool(is_thin and spearmanr(after_mode, np.arange(len(after_mode))).statistic < -0.7)


def kind_of_whole_numbers(numbers: np.ndarray, X: pd.DataFrame) -> Literal["counts", "grades", "classes"]:
    levels, labels, sizes = np.unique(numbers, return_inverse=True, return_counts=True)
    if len(levels) < _FEWEST_GRADES or (levels % 1).any():
        return "classes"
    ordered = is_ordered(X, labels)
    if _has_the_tail_of_counts(levels, sizes) and (ordered or (levels[0] == 0 and _may_be_counts(X, labels))):
        return "counts"
    return "grades" if ordered and len(levels) <= _MOST_GRADES else "classes"


def _may_be_counts(X: pd.DataFrame, labels: np.ndarray) -> bool:
    """Zeros often differ from other counts in ways of their own, so only the rest must not be plainly out of order."""
    return is_ordered(X[labels > 0], labels[labels > 0] - 1) is not False
