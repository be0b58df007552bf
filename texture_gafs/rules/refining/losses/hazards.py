"""Cox's proportional hazards. Given the baseline hazard, it is a Poisson loss whose exposure is that hazard so far."""

from copy import copy
from typing import Self

import numpy as np
from scipy.optimize import minimize_scalar

from texture_gafs.rules.refining._literals import padded
from texture_gafs.rules.refining.losses.base import Loss, Pilot
from texture_gafs.rules.refining.losses.log_link import LogLinkKernel, Poisson
from texture_gafs.rules.refining.losses.squared_error import low_middle_and_high

_ROUNDS = 2


class ProportionalHazards(Poisson):
    """`times` holds each different time once."""

    def __init__(self, times: np.ndarray, events: np.ndarray, weights: np.ndarray) -> None:
        self.times, self._place_of = np.unique(times, return_inverse=True)
        self.targets = events.astype(np.float32)[None]
        self._events = np.bincount(self._place_of, events * weights)
        self._event_weights = events * weights
        self.kernel = self._kernel_for(np.zeros(len(times)), weights)
        self.labels = low_middle_and_high(events - self.kernel.exposures[: len(times)], weights)

    def _at_risk(self, scores: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return np.bincount(self._place_of, weights * np.exp(scores.clip(-25, 25)))[::-1].cumsum()[::-1]

    def cumulative_hazard(self, scores: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Breslow's estimate at each of `times`, for a score of 0."""
        return np.cumsum(self._events / self._at_risk(scores, weights))

    def partial_loss(self, scores: np.ndarray, weights: np.ndarray) -> tuple[float, np.ndarray]:
        """Cox's negative log partial likelihood, and its gradient."""
        value = self._events @ np.log(self._at_risk(scores, weights)) - self._event_weights @ scores
        expected = self.cumulative_hazard(scores, weights)[self._place_of] * np.exp(scores.clip(-25, 25))
        return float(value), weights * expected - self._event_weights

    def _kernel_for(self, scores: np.ndarray, weights: np.ndarray) -> LogLinkKernel:
        exposures = self.cumulative_hazard(scores, weights)[self._place_of]
        return LogLinkKernel(padded(exposures * self._events.sum() / (exposures @ weights or 1)))

    def _refitted(self, scores: np.ndarray, weights: np.ndarray) -> Self:
        """The scores' scale is fitted too, since it and the baseline would otherwise follow each other slowly."""
        found = minimize_scalar(lambda scale: self.partial_loss(scale * scores, weights)[0], bounds=(1, 1.5))
        fitted = copy(self)
        fitted.kernel = self._kernel_for(found.x * scores, weights)
        return fitted

    def calibrated(self, pilot: Pilot, weights: np.ndarray) -> Loss:
        loss = self
        for _ in range(_ROUNDS):
            loss = loss._refitted(pilot.scores(loss)[0], weights)
        return loss

    def in_target_units(self, scores: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
        """The average score becomes 0, so that a prediction is a hazard ratio to the average row."""
        return -float(np.average(scores[0], weights=weights)), 1.0
