"""Metrics on weighted rows, with NumPy alone."""

import numpy as np
from numpy.typing import ArrayLike

LEAST_PROBABILITY = 1e-6  # or one certain mistake would make the log loss infinite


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


def r2(truth: np.ndarray, predicted: np.ndarray, weights: np.ndarray) -> float:
    """Of a constant target it is 1 for perfect predictions and otherwise 0, as in scikit-learn."""
    shares = weights / weights.sum()
    error = np.square(truth - predicted) @ shares
    counted = truth[weights > 0]
    if len(counted) and counted.min() == counted.max():
        return float(error == 0)
    return float(1 - error / (np.square(truth - truth @ shares) @ shares))


def deviances(truth: np.ndarray, predicted: np.ndarray, loss: str) -> np.ndarray:
    """Of each row, under the loss "poisson" or "gamma". It is NaN for a target that the loss cannot take."""
    with np.errstate(all="ignore"):
        ratios = truth / predicted
        if loss == "gamma":
            return 2 * (ratios - 1 - np.log(ratios))
        return 2 * (np.where(truth == 0, 0, truth * np.log(ratios)) - truth + predicted)


def mean_of_defined(values: ArrayLike) -> float:
    defined = np.asarray(values)[np.isfinite(values)]
    return float(defined.mean()) if len(defined) else np.nan


def class_metrics(confusion: np.ndarray) -> dict[str, np.ndarray]:
    """Each class's IoU, Dice (which is its F1), precision and recall, from true classes × predicted ones."""
    right = confusion.diagonal()
    true = confusion.sum(axis=1)
    predicted = confusion.sum(axis=0)
    return {
        "iou": right / (true + predicted - right),
        "dice": 2 * right / (true + predicted),
        "precision": right / predicted,
        "recall": right / true,
    }


def pixel_confusion(truth: np.ndarray, predicted: np.ndarray, n_classes: int) -> np.ndarray:
    """Of two label images, in which −1 does not count."""
    counts = np.zeros((n_classes + 1) ** 2, int)
    for top in range(0, len(truth), 256):
        pairs = (truth[top : top + 256].astype(int) + 1) * (n_classes + 1) + predicted[top : top + 256] + 1
        counts += np.bincount(pairs.ravel(), minlength=len(counts))
    return counts.reshape(n_classes + 1, -1)[1:, 1:]
