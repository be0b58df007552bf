"""Ordered grades, by the adjacent-categories logit: one score is the log-odds of each grade against the one below.

A grade's log-probability is then its level × the score + its intercept, but for a constant. The levels are 0, 1, 2
and so on, unless the data clearly want uneven steps, which is Anderson's stereotype model (Agresti, 2010).
"""

from copy import copy
from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp, softmax

from texture_gafs.rules.additive._literals import fill
from texture_gafs.rules.additive.losses.base import Loss, Pilot
from texture_gafs.rules.additive.losses.exp_log import exp_of_negative, log_above_one
from texture_gafs.utils._jit import helper

_ROUNDS = 2
_LONGEST_STEP = 3.0
_STEPS = (0.05, 4.0)  # the least and the greatest
_STEP_PRICE = 3.0  # in nats, for each step that may differ
_PRIOR_ROWS = 0.01  # holds a grade that has no rows


@helper(fastmath=True)
def _differentiate(
    constants: "OrdinalKernel",
    scores: np.ndarray,
    targets: np.ndarray,
    start: int,
    weights: np.ndarray,
    spare: np.ndarray,
    hessians: np.ndarray,
) -> float:
    n_rows = len(weights)
    score = scores[0]
    target = targets[0, start:]
    highest = spare[0, :n_rows]
    total = spare[1, :n_rows]
    excess = spare[2, :n_rows]  # of the expected level over the target, times the total
    fill(highest, np.float32(-1e30))
    fill(total, np.float32(0))
    fill(excess, np.float32(0))
    for grade in range(len(constants.levels)):
        level = constants.levels[grade]
        intercept = constants.intercepts[grade]
        for row in range(n_rows):
            highest[row] = max(highest[row], level * score[row] + intercept)
    if len(hessians):
        fill(hessians[0, :n_rows], np.float32(0))
    for grade in range(len(constants.levels)):
        level = constants.levels[grade]
        intercept = constants.intercepts[grade]
        for row in range(n_rows):
            share = exp_of_negative(level * score[row] + intercept - highest[row])
            total[row] += share
            excess[row] += share * (level - target[row])
            if len(hessians):
                hessians[0, row] += share * (level - target[row]) ** 2
    loss = np.float32(0)
    for row in range(n_rows):
        loss += weights[row] * (highest[row] + log_above_one(total[row]) - target[row] * score[row])
        excess[row] /= total[row]
        score[row] = weights[row] * excess[row]
    for row in range(n_rows if len(hessians) else 0):
        variance = hessians[0, row] / total[row] - excess[row] ** 2
        hessians[0, row] = weights[row] * max(variance, abs(excess[row]) * np.float32(1 / _LONGEST_STEP))
    return loss


@helper
def _in_nats(_: "OrdinalKernel", loss: float, total_weight: float) -> tuple[float, float]:
    return loss, 1.0


class OrdinalKernel(NamedTuple):
    levels: np.ndarray  # float32
    intercepts: np.ndarray  # float32

    differentiate = _differentiate  # type: ignore[misc]
    in_nats = _in_nats  # type: ignore[misc]


class Ordinal(Loss):
    """`labels` are the grades, from 0."""

    kernel: OrdinalKernel
    favoured = 1

    def __init__(self, labels: np.ndarray, n_grades: int, weights: np.ndarray) -> None:
        self.labels = labels
        self._sizes = np.bincount(labels, weights, n_grades) + _PRIOR_ROWS
        self._set(np.ones(n_grades - 1), np.log(self._sizes / self._sizes.sum()))

    def _set(self, steps: np.ndarray, intercepts: np.ndarray) -> None:
        self.steps = steps
        self.kernel = OrdinalKernel(np.append(0, steps).cumsum().astype(np.float32), intercepts.astype(np.float32))
        self.targets = self.kernel.levels[self.labels][None]

    def _logits(self, scores: np.ndarray) -> np.ndarray:
        return np.outer(self.kernel.levels, scores[0]) + self.kernel.intercepts[:, None]

    def base_points(self, weights: np.ndarray) -> np.ndarray:
        return np.zeros(1)

    def of_rows(self, scores: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return logsumexp(self._logits(scores), axis=0) - self.targets[0, rows] * scores[0]

    def _likeliest(
        self, scores: np.ndarray, weights: np.ndarray, basis: np.ndarray, bounds: tuple[float, float]
    ) -> tuple[float, np.ndarray, np.ndarray]:
        """The least loss of these scores, with its intercepts and its steps, which are multiples of `basis`'s rows."""
        n_grades = len(self._sizes)
        levels = np.c_[np.zeros(len(basis)), basis.cumsum(axis=1)]
        observed = np.bincount(self.labels, scores[0] * weights, n_grades)
        units = np.sqrt(np.r_[self._sizes, np.full(len(basis), weights.sum())])  # which even out the curvatures

        def objective(scaled: np.ndarray) -> tuple[float, np.ndarray]:
            intercepts, multiples = np.split(scaled / units, [n_grades])
            logits = np.outer(multiples @ levels, scores[0]) + intercepts[:, None]
            totals = logsumexp(logits, axis=0)
            expected = np.exp(logits - totals) * weights
            value = totals @ weights - self._sizes @ intercepts - multiples @ levels @ observed
            value += _PRIOR_ROWS * n_grades * logsumexp(intercepts)
            by_intercept = expected.sum(axis=1) - self._sizes + _PRIOR_ROWS * n_grades * softmax(intercepts)
            return value, np.r_[by_intercept, levels @ (expected @ scores[0] - observed)] / units

        start = np.r_[self.kernel.intercepts, np.ones(len(basis))] * units
        constraints = [*[(None, None)] * n_grades, *[(bounds[0] * units[-1], bounds[1] * units[-1])] * len(basis)]
        found = minimize(objective, start, jac=True, bounds=constraints)
        intercepts, multiples = np.split(found.x / units, [n_grades])
        return found.fun, intercepts, multiples @ basis

    def intercepts_for(self, scores: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return self._likeliest(scores, weights, self.steps[None], (1, 1))[1]

    def calibrated(self, pilot: Pilot, weights: np.ndarray) -> Loss:
        """The scores' scale is fitted with the intercepts, since the two would otherwise follow each other slowly."""
        loss = self
        for _ in range(_ROUNDS):
            scores = pilot.scores(loss)
            even = loss._likeliest(scores, weights, np.ones((1, len(self.steps))), (1, 2))
            uneven = loss._likeliest(scores, weights, np.eye(len(self.steps)), _STEPS)
            _, intercepts, steps = uneven if uneven[0] + _STEP_PRICE * len(self.steps) < even[0] else even
            loss = copy(loss)
            loss._set((steps / steps.mean()).round(2).clip(_STEPS[0]), intercepts)
        return loss

    def blended(self, scores: np.ndarray, share: float, weights: np.ndarray) -> Self:
        expected = self.kernel.levels @ softmax(self._logits(scores), axis=0)
        blend = copy(self)
        blend.targets = (self.targets + share * (expected - self.targets)).astype(np.float32)
        return blend
