"""What the training data looked like, so that a model can say when an example is strange to it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from texture_gafs.values import show

_FAMILIAR_SHARE = 0.992  # of held-out training examples
_MOST_OWN_SHAPES = 16  # classes that each get a covariance; more share one
_LEAST_VARIANCE = 1e-5  # of a standardised feature
_FOLDS = 5


@dataclass(frozen=True)
class Familiar:
    """A range for each feature and, for images, a Gaussian for each class.

    Attributes
    ----------
    features, low, high : the numeric features that are watched, and the ranges outside which they are strange
    closed : categorical features in which a new value is strange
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

    def __post_init__(self) -> None:
        rows = [self.low, self.high, *self.centres, *self.whiteners, *(row for each in self.whiteners for row in each)]
        is_whole = not self.centres or (
            len(self.whiteners) in (1, len(self.centres)) and len(self.shifts) == len(self.low)
        )
        if not is_whole or not self.limit > 0 or any(len(row) != len(self.features) for row in rows):
            raise ValueError("the familiar ranges and Gaussians need one number for each feature")

    @cached_property
    def _arrays(self) -> tuple[np.ndarray, ...]:
        whiteners = (
            np.broadcast_to(self.whiteners, (len(self.centres), *[len(self.features)] * 2)) if self.centres else ()
        )
        return tuple(np.array(each, float) for each in (self.low, self.high, self.shifts, self.centres, whiteners))

    def scaled(self, values: np.ndarray) -> np.ndarray:
        """Rows × features, as the Gaussians see them."""
        shifts = self._arrays[2].astype(values.dtype)
        logged = np.log(np.maximum(values + np.nan_to_num(shifts), np.fmin(shifts, 1) / 2))
        return np.where(np.isnan(shifts), values, logged)

    def whitened(self, scaled: np.ndarray, component: int) -> np.ndarray:
        """A missing value counts as usual."""
        centre, whitener = (each[component].astype(scaled.dtype) for each in self._arrays[3:])
        gaps = scaled - centre
        return np.where(gaps == gaps, gaps, 0) @ whitener

    def distances(self, values: np.ndarray, classes: np.ndarray) -> np.ndarray:
        found, scaled = np.zeros(len(values)), self.scaled(values)
        for label in set(classes.tolist()):
            rows = classes == label
            found[rows] = np.sqrt(np.square(self.whitened(scaled[rows], label)).sum(axis=1))
        return found

    def is_strange(self, values: np.ndarray, classes: np.ndarray) -> np.ndarray:
        """`values` is rows × features, and `classes` the position of each row's predicted class."""
        is_outside = np.asarray(((values < self._arrays[0]) | (values > self._arrays[1])).any(axis=1))
        return is_outside | (self.distances(values, classes) > self.limit) if self.centres else is_outside

    def reason(self, row: np.ndarray, label: int) -> str:
        """Of a strange row: the measurement that is farthest out."""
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


def familiar_ranges(names: Sequence[str], values: np.ndarray, slack: float) -> Familiar:
    """The range of each column, widened at each end by `slack` times itself, and by more for few rows."""
    low, high = (np.nan_to_num(end.reduce(values, axis=0)).astype(float) for end in (np.fmin, np.fmax))
    room = np.minimum((high / 2 - low / 2) * 2 * (slack + 10 / len(values)), 1e300) + 1e-5 * np.maximum(
        -low, high
    ).clip(1e-30)
    return Familiar(tuple(names), _rounded((low - room).clip(-1e307)), _rounded((high + room).clip(None, 1e307)))


def with_logarithms(ranges: Familiar, values: np.ndarray) -> Familiar:
    """Most texture features are positive and change by factors."""
    low, middle = np.fmin.reduce(values, axis=0), np.nan_to_num(np.ma.masked_invalid(values).mean(axis=0).filled(0))
    shifts = (
        float(f"{usual / 30:.3g}") if least >= 0 and usual > 0 else None
        for least, usual in zip(low, middle, strict=True)
    )
    return replace(ranges, shifts=tuple(shifts))


def with_gaussians(ranges: Familiar, values: np.ndarray, labels: np.ndarray, n_classes: int) -> Familiar:
    """Each class's covariance leans on the pooled one, and that on its diagonal, the more so the fewer the rows."""
    known = np.ma.masked_invalid(ranges.scaled(values))
    scaled = np.where(known.mask, known.mean(axis=0).filled(0), known.data).astype(float)
    members, width = [labels == label for label in range(n_classes)], scaled.shape[1]
    centres = np.array([scaled[rows if rows.any() else slice(None)].mean(axis=0) for rows in members])
    gaps, least = scaled - centres[labels], np.diag(_LEAST_VARIANCE * scaled.var(axis=0) + 1e-12)
    pooled = gaps.T @ gaps / len(gaps)
    pooled += (np.diag(pooled.diagonal()) - pooled) * (width / 4 / (len(gaps) + width))
    own = [
        (gaps[rows].T @ gaps[rows] + width / 4 * pooled) / (rows.sum() + width / 4)
        for rows in members[:_MOST_OWN_SHAPES]
    ]
    whiteners = [
        np.linalg.inv(np.linalg.cholesky(each + least)).T
        for each in (own if n_classes <= _MOST_OWN_SHAPES else [pooled])
    ]
    return replace(ranges, centres=_rounded(centres), whiteners=_rounded(np.array(whiteners)))


def familiar_classes(
    names: Sequence[str], values: np.ndarray, labels: np.ndarray, n_classes: int, units: np.ndarray
) -> Familiar:
    """Ranges and Gaussians. The limit comes from rows whose `units` the Gaussians had not seen."""
    ranges, distances = with_logarithms(familiar_ranges(names, values, 0.5), values), np.zeros(len(values))
    folds = np.random.default_rng(0).permutation(units.max() + 1)[units] % _FOLDS
    for is_held in (folds == fold for fold in np.unique(folds) if (folds != fold).any()):
        others = with_gaussians(ranges, values[~is_held], labels[~is_held], n_classes)
        distances[is_held] = others.distances(values[is_held], labels[is_held]) * np.isin(
            labels[is_held], labels[~is_held]
        )
    limit = max(
        np.quantile(distances, _FAMILIAR_SHARE, method="higher") * (1 + 5 / len(values)), np.sqrt(len(names)) + 2
    )
    return replace(with_gaussians(ranges, values, labels, n_classes), limit=float(f"{limit:.4g}"))
