"""The squared error, for Gaussian noise of unknown size."""

import math
from copy import copy
from typing import NamedTuple

import numpy as np

from texture_gafs.rules.additive.losses.base import Loss, LossKernel
from texture_gafs.utils._jit import helper


@helper(fastmath=True)
def _differentiate(
    _: "SquaredErrorKernel",
    scores: np.ndarray,
    targets: np.ndarray,
    start: int,
    weights: np.ndarray,
    spare: np.ndarray,
    hessians: np.ndarray,
) -> float:
    predicted = scores[0]
    target = targets[0, start:]
    if len(hessians):
        hessian = hessians[0]
        for row in range(len(weights)):
            hessian[row] = weights[row]
    squares = np.float32(0)
    for row in range(len(weights)):
        error = predicted[row] - target[row]
        predicted[row] = weights[row] * error
        squares += predicted[row] * error
    return squares / 2


@helper
def _in_nats(constants: "SquaredErrorKernel", loss: float, total_weight: float) -> tuple[float, float]:
    variance = 2 * loss / total_weight + constants.least_variance  # the likeliest noise
    return total_weight / 2 * math.log(variance), 1 / variance


class SquaredErrorKernel(NamedTuple):
    least_variance: float = 0.01  # of the standardised target: rules do not chase a fit past R² = 0.99

    differentiate = _differentiate  # type: ignore[misc]
    in_nats = _in_nats  # type: ignore[misc]


def low_middle_and_high(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Classes for AQ to cover, which part half a standard deviation either side of the mean."""
    centred = values - np.average(values, weights=weights)
    deviation = np.sqrt(np.average(np.square(centred), weights=weights))
    return np.unique(np.digitize(centred, [-deviation / 2, deviation / 2]), return_inverse=True)[1]


class SquaredError(Loss):
    """On the standardised target."""

    kernel: LossKernel = SquaredErrorKernel()
    favoured = 1

    def __init__(self, y: np.ndarray, weights: np.ndarray) -> None:
        self.mean = float(np.average(y, weights=weights))
        size = np.abs(y - self.mean).max() or 1.0  # so that squares cannot overflow
        self.deviation = float(size * np.sqrt(np.average(((y - self.mean) / size) ** 2, weights=weights))) or 1.0
        self.targets = ((y - self.mean) / self.deviation).astype(np.float32)[None]
        self.labels = low_middle_and_high(self.targets[0], weights)

    def base_points(self, weights: np.ndarray) -> np.ndarray:
        return np.zeros(1)

    def of_rows(self, scores: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return (scores[0] - self.targets[0, rows]) ** 2 / 2

    def in_target_units(self, scores: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
        return self.mean, self.deviation

    def blended(self, scores: np.ndarray, share: float, weights: np.ndarray) -> "SquaredError":
        """The noise that the blend takes out of the targets is added back to the variance, which keeps a nat a nat."""
        blend = copy(self)
        blend.targets = (self.targets + share * (scores - self.targets)).astype(np.float32)
        variance = np.average(np.square(scores - self.targets)[0], weights=weights)
        least = SquaredErrorKernel().least_variance + (1 - (1 - share) ** 2) * float(variance)
        blend.kernel = SquaredErrorKernel(least)
        return blend
