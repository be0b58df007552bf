"""The log loss of a softmax, and its derivatives on a block of rows in single precision."""

from copy import copy
from typing import NamedTuple

import numpy as np
from scipy.special import expit, softmax

from texture_gafs.rules.additive._literals import fill
from texture_gafs.rules.additive.losses.base import Loss, LossKernel
from texture_gafs.rules.additive.losses.exp_log import exp_of_negative, log_above_one
from texture_gafs.utils._jit import helper


@helper(fastmath=True)
def _log_loss(scores: np.ndarray, targets: np.ndarray, start: int, weights: np.ndarray, spare: np.ndarray) -> float:
    """Turns the scores into probabilities. A single output is set against a class that scores 0."""
    n_rows = len(weights)
    has_reference = len(scores) == 1
    highest = spare[0, :n_rows]
    total = spare[1, :n_rows]
    fill(highest, np.float32(0 if has_reference else -1e30))
    for output in range(len(scores)):
        own = scores[output]
        for row in range(n_rows):
            highest[row] = own[row] if own[row] > highest[row] else highest[row]
    fill(total, np.float32(0))
    loss = np.float32(0)
    if has_reference:
        target = targets[0, start:]
        for row in range(n_rows):
            total[row] = exp_of_negative(-highest[row])
            loss += weights[row] * (np.float32(1) - target[row]) * highest[row]
    for output in range(len(scores)):
        own = scores[output]
        target = targets[output, start:]
        for row in range(n_rows):
            behind = own[row] - highest[row]
            loss -= weights[row] * target[row] * behind
            own[row] = exp_of_negative(behind)
            total[row] += own[row]
    for row in range(n_rows):
        loss += weights[row] * log_above_one(total[row])
        total[row] = np.float32(1) / total[row]
    for output in range(len(scores)):
        own = scores[output]
        for row in range(n_rows):
            own[row] *= total[row]
    return loss


@helper(fastmath=True)
def _differentiate(
    constants: "LogLossKernel",
    scores: np.ndarray,
    targets: np.ndarray,
    start: int,
    weights: np.ndarray,
    spare: np.ndarray,
    hessians: np.ndarray,
) -> float:
    loss = _log_loss(scores, targets, start, weights, spare)
    least_curvature = np.float32(1 / constants.longest_step)
    for output in range(len(scores)):
        predicted = scores[output]
        target = targets[output, start:]
        if len(hessians):
            hessian = hessians[output]
            for row in range(len(weights)):
                least = abs(predicted[row] - target[row]) * least_curvature
                variance = predicted[row] * (np.float32(1) - predicted[row])
                hessian[row] = weights[row] * (variance if variance > least else least)
        for row in range(len(weights)):
            predicted[row] = weights[row] * (predicted[row] - target[row])
    return loss


@helper
def _in_nats(_: "LogLossKernel", loss: float, total_weight: float) -> tuple[float, float]:
    return loss, 1.0


class LogLossKernel(NamedTuple):
    # Where a row is badly wrong the log loss is nearly straight, and Newton's step would have no bound.
    longest_step: float = 3.0

    differentiate = _differentiate  # type: ignore[misc]
    in_nats = _in_nats  # type: ignore[misc]


class LogLoss(Loss):
    """Two classes share one output, the log-odds of the second. More have one each."""

    kernel: LossKernel = LogLossKernel()

    def __init__(self, labels: np.ndarray, n_classes: int, weights: np.ndarray) -> None:
        self.labels = labels
        outputs = np.arange(1 if n_classes == 2 else 0, n_classes)
        self.targets = (labels == outputs[:, None]).astype(np.float32)
        self.favoured = 1 if 2 * self.targets[0] @ weights <= weights.sum() else -1  # the rarer class

    def base_points(self, weights: np.ndarray) -> np.ndarray:
        mass = self.targets @ weights + 0.01
        return np.log(mass / (weights.sum() + 0.02 - mass if len(mass) == 1 else mass.mean()))

    def of_rows(self, scores: np.ndarray, rows: np.ndarray) -> np.ndarray:
        if len(scores) == 1:
            return np.logaddexp(0, scores[0]) - self.targets[0, rows] * scores[0]
        scores = scores - scores.max(axis=0)
        return np.log(np.exp(scores).sum(axis=0)) - np.einsum("kr,kr->r", scores, self.targets[:, rows])

    def are_wrong(self, scores: np.ndarray) -> np.ndarray:
        return (scores[0] > 0 if len(scores) == 1 else scores.argmax(axis=0)) != self.labels

    def blended(self, scores: np.ndarray, share: float, weights: np.ndarray) -> "LogLoss":
        predicted = expit(scores) if len(scores) == 1 else softmax(scores, axis=0)
        blend = copy(self)
        blend.targets = (self.targets + share * (predicted - self.targets)).astype(np.float32)
        return blend
