"""Cox's proportional hazards. Given the baseline hazard, it is a Poisson loss whose exposure is that hazard so far."""

from copy import copy
from typing import Self

import numpy as np
from scipy.optimize import minimize_scalar

from texture_gafs.rules.additive._literals import padded
from texture_gafs.rules.additive.losses.base import Loss, Pilot
from texture_gafs.rules.additive.losses.log_link import LogLinkKernel, Poisson
from texture_gafs.rules.additive.losses.squared_error import low_middle_and_high
from texture_gafs.stats.risk_sets import RiskSets
from texture_gafs.stats.time_to_event import EVENT

_ROUNDS = 2


class ProportionalHazards(Poisson):
    def __init__(self, y: np.ndarray, weights: np.ndarray) -> None:
        events = y["status"] == EVENT
        self._risk_sets = RiskSets(y, weights)
        self.targets = events.astype(np.float32)[None]
        self.kernel = self._kernel_for(np.zeros(len(y)), weights)
        self.labels = low_middle_and_high(events - self.kernel.exposures[: len(y)], weights)

    def _kernel_for(self, scores: np.ndarray, weights: np.ndarray) -> LogLinkKernel:
        exposures = self._risk_sets.exposures(scores)
        return LogLinkKernel(padded(exposures * self._risk_sets.n_events.sum() / (exposures @ weights or 1)))

    def _refitted(self, scores: np.ndarray, weights: np.ndarray) -> Self:
        """The scores' scale is fitted too, since it and the baseline would otherwise follow each other slowly."""
        found = minimize_scalar(lambda scale: self._risk_sets.partial_loss(scale * scores)[0], bounds=(1, 1.5))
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
