"""What the refinement minimises. The rest of it knows neither classes nor targets."""

from typing import Protocol

import numpy as np

from texture_gafs.rules.refining import _losses


class Loss(Protocol):
    """`targets` is outputs × rows, and `kind` names the kernel that differentiates the loss."""

    kind: int
    targets: np.ndarray
    labels: np.ndarray  # classes for AQ to cover

    def base_points(self, weights: np.ndarray) -> np.ndarray:
        """The best constant scores."""

    def of_rows(self, scores: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """The loss of each of some rows, given their scores."""


class LogLoss:
    """Two classes share one output, the log-odds of the second. More have one each."""

    kind = _losses.LOG_LOSS

    def __init__(self, labels: np.ndarray, n_classes: int) -> None:
        self.labels = labels
        self.targets = (labels == np.arange(n_classes == 2, n_classes)[:, None]).astype(np.float32)

    def base_points(self, weights: np.ndarray) -> np.ndarray:
        mass = self.targets @ weights + 0.01
        return np.log(mass / (weights.sum() + 0.02 - mass if len(mass) == 1 else mass.mean()))

    def of_rows(self, scores: np.ndarray, rows: np.ndarray) -> np.ndarray:
        if len(scores) == 1:
            return np.logaddexp(0, np.where(self.labels[rows], -scores[0], scores[0]))
        scores = scores - scores.max(axis=0)
        return np.log(np.exp(scores).sum(axis=0)) - scores[self.labels[rows], np.arange(len(rows))]


class SquaredError:
    """Gaussian noise of unknown size, on the standardised target."""

    kind = _losses.SQUARED_ERROR

    def __init__(self, y: np.ndarray, weights: np.ndarray) -> None:
        self.mean = float(np.average(y, weights=weights))
        size = np.abs(y - self.mean).max() or 1.0  # so that squares cannot overflow
        self.deviation = float(size * np.sqrt(np.average(((y - self.mean) / size) ** 2, weights=weights))) or 1.0
        self.targets = ((y - self.mean) / self.deviation).astype(np.float32)[None]
        self.labels = np.unique(np.digitize(self.targets[0], [-0.5, 0.5]), return_inverse=True)[1]

    def base_points(self, weights: np.ndarray) -> np.ndarray:
        return np.zeros(1)

    def of_rows(self, scores: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return (scores[0] - self.targets[0, rows]) ** 2 / 2
