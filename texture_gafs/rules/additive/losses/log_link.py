"""Losses whose score is the logarithm of the mean: Poisson for counts, and gamma for positive amounts."""

from copy import copy
from typing import NamedTuple, Self

import numpy as np

from texture_gafs.rules.additive._literals import padded
from texture_gafs.rules.additive.losses.base import Loss, Pilot
from texture_gafs.rules.additive.losses.exp_log import exp
from texture_gafs.rules.additive.losses.squared_error import SquaredError, low_middle_and_high
from texture_gafs.utils._jit import helper

_LONGEST_STEP = 3.0  # far from its target a row's loss is nearly straight, and Newton's step would have no bound
_LEAST_DISPERSION = 0.01  # of that of a constant: rules do not chase a fit any closer


@helper(fastmath=True)
def _differentiate(
    constants: "LogLinkKernel",
    scores: np.ndarray,
    targets: np.ndarray,
    start: int,
    weights: np.ndarray,
    spare: np.ndarray,
    hessians: np.ndarray,
) -> float:
    score = scores[0]
    target = targets[0, start:]
    exposure = constants.exposures[start:]
    curvature = spare[0]
    loss = np.float32(0)
    if constants.is_gamma:
        for row in range(len(weights)):
            ratio = target[row] * exp(-score[row])
            loss += weights[row] * (ratio + score[row])
            curvature[row] = 1
            score[row] = np.float32(1) - ratio
    else:
        for row in range(len(weights)):
            mean = exposure[row] * exp(score[row])
            loss += weights[row] * (mean - target[row] * score[row])
            curvature[row] = mean
            score[row] = mean - target[row]
    if len(hessians):
        hessian = hessians[0]
        for row in range(len(weights)):
            hessian[row] = weights[row] * max(curvature[row], abs(score[row]) * np.float32(1 / _LONGEST_STEP))
    for row in range(len(weights)):
        score[row] *= weights[row]
    return loss


@helper
def _in_nats(constants: "LogLinkKernel", loss: float, total_weight: float) -> tuple[float, float]:
    return loss / constants.dispersion, 1 / constants.dispersion


class LogLinkKernel(NamedTuple):
    exposures: np.ndarray  # float32, padded as the rows are
    is_gamma: bool = False
    dispersion: float = 1.0

    differentiate = _differentiate  # type: ignore[misc]
    in_nats = _in_nats  # type: ignore[misc]


class Poisson(Loss):
    """Quasi-Poisson: the variance is a multiple of the mean, which the residuals give. Targets are over their mean."""

    kernel: LogLinkKernel
    favoured = 1
    has_log_link = True
    variance_power = 1

    def __init__(self, y: np.ndarray, weights: np.ndarray) -> None:
        self.mean = float(np.average(y, weights=weights)) or 1.0
        self.targets = (y / self.mean).astype(np.float32)[None]
        self.labels = low_middle_and_high(np.sqrt(self.targets[0]), weights)
        self.kernel = LogLinkKernel(padded(np.ones(len(y))), self.variance_power == 2)
        self.kernel = self.kernel._replace(dispersion=self._dispersion(np.zeros((1, len(y))), weights) or 1.0)

    def _means(self, scores: np.ndarray, rows: np.ndarray | slice) -> np.ndarray:
        return self.kernel.exposures[: len(self.labels)][rows] * np.exp(scores[0].clip(-25, 25))

    def _dispersion(self, scores: np.ndarray, weights: np.ndarray) -> float:
        """Pearson's."""
        means = self._means(scores, slice(None))
        return float(np.average(np.square(self.targets[0] - means) / means**self.variance_power, weights=weights))

    def _with_dispersion_of(self, scores: np.ndarray, weights: np.ndarray) -> Self:
        fitted = copy(self)
        dispersion = max(self._dispersion(scores, weights), _LEAST_DISPERSION * self.kernel.dispersion)
        fitted.kernel = self.kernel._replace(dispersion=min(dispersion, self.kernel.dispersion))
        return fitted

    def base_points(self, weights: np.ndarray) -> np.ndarray:
        return np.zeros(1)

    def of_rows(self, scores: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return self._means(scores, rows) - self.targets[0, rows] * scores[0]

    def calibrated(self, pilot: Pilot, weights: np.ndarray) -> Loss:
        return self._with_dispersion_of(pilot.scores(self), weights)

    def blended(self, scores: np.ndarray, share: float, weights: np.ndarray) -> Self:
        blend = copy(self)
        blend.targets = (self.targets + share * (self._means(scores, slice(None)) - self.targets)).astype(np.float32)
        return blend

    def in_target_units(self, scores: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
        return float(np.log(self.mean)), 1.0


class LogNormal(SquaredError):
    """Least squares on the logarithms. Duan's smearing turns their mean into that of the amounts."""

    has_log_link = True

    def __init__(self, y: np.ndarray, weights: np.ndarray) -> None:
        self._logarithms = np.log(y)
        super().__init__(self._logarithms, weights)

    def in_target_units(self, scores: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
        residuals = self._logarithms - self.mean - self.deviation * scores[0]
        return self.mean + float(np.log(np.average(np.exp(residuals), weights=weights))), self.deviation


class Gamma(Poisson):
    """The deviation is a multiple of the mean."""

    variance_power = 2

    def __init__(self, y: np.ndarray, weights: np.ndarray) -> None:
        super().__init__(y, weights)
        self._on_logarithms = LogNormal(y, weights)
        self.labels = self._on_logarithms.labels

    def of_rows(self, scores: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return self.targets[0, rows] / self._means(scores, rows) + scores[0]

    def calibrated(self, pilot: Pilot, weights: np.ndarray) -> Loss:
        """With a long tail, the logarithms give the same effects with less noise, if that noise is alike in all rows.

        Hausman's test shows whether it is: the gamma loss must then gain little by refitting their points.
        """
        on_logarithms = self._on_logarithms
        standardised = pilot.scores(on_logarithms)
        offset, deviation = on_logarithms.in_target_units(standardised, weights)
        by_logarithms = offset - np.log(self.mean) + deviation * standardised
        scores = pilot.scores(self)
        fitted = self._with_dispersion_of(scores, weights)
        rows = np.arange(len(weights))
        gain = (self.of_rows(by_logarithms, rows) - self.of_rows(scores, rows)) @ weights / fitted.kernel.dispersion
        variance = deviation**2 * np.average(np.square(on_logarithms.targets - standardised)[0], weights=weights)
        is_steadier = variance < self._dispersion(by_logarithms, weights)
        return on_logarithms if is_steadier and gain < pilot.n_parameters / 2 + 3 else fitted
