"""Vafaie and De Jong's fitness."""

from functools import partial
from typing import Any

import numpy as np

from texture_gafs.criteria.base import Criterion, Problem, Scorer
from texture_gafs.criteria.compiled import CompiledScorer, is_compiled, mean_by_row
from texture_gafs.criteria.refitting import RefittingScorer
from texture_gafs.errors import InputError
from texture_gafs.rules.base import RuleClassifier
from texture_gafs.rules.covering._voting import Verdicts
from texture_gafs.rules.preprocessing.weighting import class_factors


def _signed_match(verdicts: Verdicts, truth: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return mean_by_row(np.where(verdicts.predicted == truth, verdicts.match, -verdicts.match), weights)


def _measure(
    classes: np.ndarray, factors: np.ndarray, model: Any, X: Any, y: np.ndarray, sample_weight: Any = 1.0
) -> float:
    found = model.ruleset_.explainer.accounts(model.ruleset_.predictor.read(X))
    signed = np.where(found["prediction"] == y, found["match"], -found["match"])
    return float(np.average(signed, weights=factors[np.searchsorted(classes, y)] * sample_weight))


class MatchScore(Criterion):
    """Reward right answers, and punish wrong ones, by how well the deciding rule matched.

    With S that rule's match and W the weight of the row's class, F = Σ S·W over the right answers less
    Σ S·W over the wrong ones. The score is F / Σ W, from −1 to 1; `fitness` gives the paper's form of it.

    Parameters
    ----------
    class_weight : dict or "balanced", optional
        The recognition weights W; 1 for every class by default.
    """

    label = "match score"

    def __init__(self, class_weight: Any = None) -> None:
        self.class_weight = class_weight

    @staticmethod
    def fitness(score: Any) -> Any:
        """100 − 100·F/TW: from 0 to 200, and lower is better."""
        return 100 - 100 * score

    def bind(self, problem: Problem) -> Scorer:
        if not isinstance(problem.estimator, RuleClassifier):
            raise InputError("MatchScore needs rules: use AQClassifier or RipperClassifier, or else EstimatorScore.")
        classes, labels = problem.classes_and_labels
        factors = class_factors(self.class_weight, classes, np.bincount(labels, problem.weights))
        if is_compiled(problem):
            return CompiledScorer.of(problem, _signed_match, (problem.weights * factors[labels]).take)
        return RefittingScorer(problem, partial(_measure, classes, factors))
