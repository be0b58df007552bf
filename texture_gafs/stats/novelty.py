"""Novelty detection: what the training data looked like, so that a model can mark an example as unfamiliar."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from texture_gafs.utils.formatting import show

_FAMILIAR_SHARE = 0.992  # of held-out training examples, so that under 1% of sound ones are marked
_SLACK = 0.5  # of a feature's range, at either end: a little extrapolation is harmless to rules
_MOST_OWN_COVARIANCES = 16  # classes that each get one; more share one, which keeps the file small
_LEAST_VARIANCE = 1e-5  # of a standardised feature
_FOLDS = 5


class _Arrays(NamedTuple):
    low: np.ndarray
    high: np.ndarray
    shifts: np.ndarray
    centres: np.ndarray
    whiteners: np.ndarray


@dataclass(frozen=True)
class Novelty:
    """A range for each feature and, for images, a Gaussian for each class.

    Attributes
    ----------
    features, low, high : the numeric features that are watched, and the ranges outside which they are unfamiliar
    closed : categorical features in which a new value is unfamiliar
    complete : features that had no missing value, so that one is unfamiliar
    shifts : where not None, the Gaussians see the logarithm of the feature plus this
    centres, whiteners : each class's mean, and a triangular matrix for each class or for all
    limit : the greatest Mahalanobis distance, from the predicted class, that is familiar
    """

    features: tuple[str, ...]
    low: tuple[float, ...]
    high: tuple[float, ...]
    closed: tuple[str, ...] = ()
    shifts: tuple[float | None, ...] = ()
    centres: tuple[tuple[float, ...], ...] = ()
    whiteners: tuple[tuple[tuple[float, ...], ...], ...] = ()
    limit: float = 1.0
    complete: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        rows = [self.low, self.high, *self.centres, *self.whiteners, *(row for each in self.whiteners for row in each)]
        has_gaussians = len(self.whiteners) in (1, len(self.centres)) and len(self.shifts) == len(self.low)
        is_whole = has_gaussians or not self.centres
        if not is_whole or not self.limit > 0 or any(len(row) != len(self.features) for row in rows):
            raise ValueError("the familiar ranges and Gaussians need one number for each feature")

    @cached_property
    def _arrays(self) -> _Arrays:
        shape = (len(self.centres), len(self.features), len(self.features))
        whiteners = np.broadcast_to(self.whiteners, shape) if self.centres else ()
        return _Arrays(*(np.array(each, float) for each in (self.low, self.high, self.shifts, self.centres, whiteners)))

    def scaled(self, values: np.ndarray) -> np.ndarray:
        """Rows × features, as the Gaussians see them."""
        shifts = self._arrays.shifts.astype(values.dtype)
        logged = np.log(np.maximum(values + np.nan_to_num(shifts), np.fmin(shifts, 1) / 2))
        return np.where(np.isnan(shifts), values, logged)

    def whitened(self, scaled: np.ndarray, component: int) -> np.ndarray:
        """A missing value counts as usual."""
        gaps = scaled - self._arrays.centres[component].astype(scaled.dtype)
        return np.where(np.isnan(gaps), 0, gaps) @ self._arrays.whiteners[component].astype(scaled.dtype)

    def distances(self, values: np.ndarray, classes: np.ndarray) -> np.ndarray:
        """Each row's Mahalanobis distance from its class."""
        scaled = self.scaled(values)
        distances = np.zeros(len(values))
        for label in set(classes.tolist()):
            rows = classes == label
            distances[rows] = np.sqrt(np.square(self.whitened(scaled[rows], label)).sum(axis=1))
        return distances

    def is_novel(self, values: np.ndarray, classes: np.ndarray) -> np.ndarray:
        """`values` is rows × features, and `classes` the position of each row's predicted class."""
        is_outside = np.asarray(((values < self._arrays.low) | (values > self._arrays.high)).any(axis=1))
        if not self.centres:
            return is_outside
        return is_outside | (self.distances(values, classes) > self.limit)

    def reason(self, row: np.ndarray, label: int) -> str:
        """Of a novel row: the measurement that is farthest out."""
        low, high, _, centres, whiteners = self._arrays
        excess = np.nan_to_num(np.maximum(low - row, row - high) / np.maximum(high - low, 1e-300))
        if excess.max() > 0 or not self.centres:
            worst = int(excess.argmax())
            return f"{show(self.features[worst])} is {row[worst]:.4g}, outside {low[worst]:.4g} to {high[worst]:.4g}"
        gaps = np.nan_to_num(self.scaled(row[None])[0] - centres[label])
        precision = whiteners[label] @ whiteners[label].T
        worst = int((gaps * (precision @ gaps)).argmax())
        side = "high" if gaps[worst] > 0 else "low"
        return f"{show(self.features[worst])} is {row[worst]:.4g}, unusually {side} for the prediction"


def _rounded(numbers: np.ndarray) -> tuple:
    return tuple(float(f"{each:.6g}") if np.ndim(each) == 0 else _rounded(each) for each in numbers)


def fit_ranges(names: Sequence[str], values: np.ndarray, n_rows: float = 0) -> Novelty:
    """The range of each column, widened at each end, and by more for few rows."""
    low = np.nan_to_num(np.fmin.reduce(values, axis=0)).astype(float)
    high = np.nan_to_num(np.fmax.reduce(values, axis=0)).astype(float)
    room = np.minimum((high / 2 - low / 2) * 2 * (_SLACK + 10 / (n_rows or len(values))), 1e300)
    room += 1e-5 * np.maximum(-low, high)  # more than rounding the ends can take
    return Novelty(tuple(names), _rounded((low - room).clip(-1e307)), _rounded((high + room).clip(None, 1e307)))


def with_logarithms(ranges: Novelty, values: np.ndarray) -> Novelty:
    """Most texture features are positive and change by factors."""
    lowest = np.fmin.reduce(values, axis=0)
    means = np.nan_to_num(np.ma.masked_invalid(values).mean(axis=0).filled(0))
    shifts = (
        float(f"{mean / 30:.3g}") if low >= 0 and mean > 0 else None for low, mean in zip(lowest, means, strict=True)
    )
    return replace(ranges, shifts=tuple(shifts))


def with_gaussians(ranges: Novelty, values: np.ndarray, labels: np.ndarray, n_classes: int) -> Novelty:
    """Each class's covariance is shrunk to the pooled one, and that to its diagonal, the more so the fewer the rows."""
    known = np.ma.masked_invalid(ranges.scaled(values))
    scaled = np.where(known.mask, known.mean(axis=0).filled(0), known.data).astype(float)
    members = [labels == label for label in range(n_classes)]
    centres = np.array([scaled[rows if rows.any() else slice(None)].mean(axis=0) for rows in members])
    gaps = scaled - centres[labels]
    n_features = scaled.shape[1]
    prior_rows = n_features / 4
    pooled = gaps.T @ gaps / len(gaps)
    pooled += (np.diag(pooled.diagonal()) - pooled) * (prior_rows / (len(gaps) + n_features))
    if n_classes <= _MOST_OWN_COVARIANCES:
        covariances = [
            (gaps[rows].T @ gaps[rows] + prior_rows * pooled) / (rows.sum() + prior_rows) for rows in members
        ]
    else:
        covariances = [pooled]
    floor = np.diag(_LEAST_VARIANCE * scaled.var(axis=0) + 1e-12)
    whiteners = [np.linalg.inv(np.linalg.cholesky(covariance + floor)).T for covariance in covariances]
    return replace(ranges, centres=_rounded(centres), whiteners=_rounded(np.array(whiteners)))


def fit_class_gaussians(
    names: Sequence[str], values: np.ndarray, labels: np.ndarray, n_classes: int, blocks: np.ndarray
) -> Novelty:
    """Ranges and Gaussians. The limit is cross-validated, with each of the numbered `blocks` of rows held out whole."""
    if not names:  # rules that found nothing, or that use categories alone
        return fit_ranges(names, values)
    ranges = with_logarithms(fit_ranges(names, values), values)
    folds = np.random.default_rng(0).permutation(blocks.max() + 1)[blocks] % _FOLDS
    distances = np.zeros(len(values))
    for fold in np.unique(folds):
        is_held_out = folds == fold
        if not is_held_out.all():
            others = with_gaussians(ranges, values[~is_held_out], labels[~is_held_out], n_classes)
            is_tested = is_held_out & np.isin(labels, labels[~is_held_out])
            distances[is_tested] = others.distances(values[is_tested], labels[is_tested])
    observed = np.quantile(distances, _FAMILIAR_SHARE, method="higher") * (1 + 5 / len(values))
    limit = max(observed, np.sqrt(len(names)) + 2)
    return replace(with_gaussians(ranges, values, labels, n_classes), limit=float(f"{limit:.4g}"))
