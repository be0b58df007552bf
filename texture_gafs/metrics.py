"""Figures of merit on weighted rows, with NumPy alone, and intervals for them."""

from collections.abc import Callable

import numpy as np

LEAST_PROBABILITY = 1e-6  # or one certain mistake would make the log loss infinite
_BLOCKS = 20
# Student's t at 97.5%, for 1 to 19 degrees of freedom.
_STUDENT = (12.71, 4.3, 3.18, 2.78, 2.57, 2.45, 2.36, 2.31, 2.26, 2.23, 2.2, 2.18,
            2.16, 2.14, 2.13, 2.12, 2.11, 2.1, 2.09)  # fmt: skip


def curve(is_positive: np.ndarray, scores: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, ...]:
    """Each different score, highest first, with the weight of the positives and of the negatives that reach it."""
    levels, places = np.unique(-scores, return_inverse=True)
    return -levels, *(np.bincount(places, weights * side).cumsum() for side in (is_positive, ~is_positive))


def area_under_roc(found: np.ndarray, false: np.ndarray) -> float:
    pairs = found[-1] * false[-1]
    return float(np.trapezoid(np.r_[0, found], np.r_[0, false]) / pairs) if pairs else np.nan


def area_under_precision(found: np.ndarray, false: np.ndarray) -> float:
    precisions = found / np.maximum(found + false, 1e-300)
    return float((np.diff(found, prepend=0) * precisions).sum() / found[-1]) if found[-1] else np.nan


def roc_auc(is_positive: np.ndarray, scores: np.ndarray, weights: np.ndarray) -> float:
    """One half where a class is absent, so that a fold without it favours no subset."""
    return float(np.nan_to_num(area_under_roc(*curve(is_positive, scores, weights)[1:]), nan=0.5))


def average_precision(is_positive: np.ndarray, scores: np.ndarray, weights: np.ndarray) -> float:
    return float(np.nan_to_num(area_under_precision(*curve(is_positive, scores, weights)[1:])))


def jackknife(figures: Callable[[np.ndarray], np.ndarray], units: np.ndarray) -> np.ndarray:
    """Half the width of a 95% interval for each of the figures that some row weights give.

    Blocks of whole `units` are left out in turn, so rows that depend on each other do not count as many.
    """
    ranks = np.unique(units, return_inverse=True)[1]
    n_blocks = min(int(ranks.max()) + 1, _BLOCKS)
    blocks = np.random.default_rng(0).permutation(ranks.max() + 1)[ranks] % n_blocks
    found = np.array([figures((blocks != block) * 1.0) for block in range(n_blocks)])
    return _STUDENT[n_blocks - 2] * np.sqrt(n_blocks - 1) * found.std(axis=0) if n_blocks > 1 else found[0] * np.nan
