"""Criteria that cross-validate the selector's estimator."""

from functools import partial
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin, is_classifier
from sklearn.metrics import check_scoring

from texture_gafs.criteria.base import Criterion, Problem, Scorer
from texture_gafs.criteria.compiled import CompiledScorer, is_compiled, mean_by_row
from texture_gafs.criteria.refitting import RefittingScorer, own_score
from texture_gafs.errors import InputError
from texture_gafs.rules.covering._voting import Verdicts
from texture_gafs.rules.preprocessing.weighting import class_factors
from texture_gafs.rules.protocols import ScoresMasks
from texture_gafs.search.driver import cost_of
from texture_gafs.stats.metrics import average_precision, roc_auc

_PARSIMONY = 0.05
_RARER = "rarer_average_precision"
_TRUST_IN_WORTH = 24.0
# How fast a row's credit rises with its margin, which is in log-odds for rules and in margin widths for an SVM.
_RULE_SHARPNESS = 1.0
_SVM_SHARPNESS = 3.0


def _is_right(verdicts: Verdicts, truth: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return mean_by_row(verdicts.predicted == truth, weights)


def _is_safely_right(sharpness: float, verdicts: Verdicts, truth: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return mean_by_row(0.5 + 0.5 * np.tanh(verdicts.margin * (sharpness / 2)), weights)


def _log_likelihood(verdicts: Verdicts, truth: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Of the true class against its best rival."""
    return -mean_by_row(np.logaddexp(0, -verdicts.margin), weights)


def _ranking(measure: Any, own: int, verdicts: Verdicts, truth: np.ndarray, weights: np.ndarray) -> np.ndarray:
    is_own = truth == own
    return np.array([measure(is_own, np.where(is_own, margins, -margins), weights) for margins in verdicts.margin])


def _rarer_average_precision(rarer: Any, model: Any, X: Any, y: np.ndarray, sample_weight: Any = 1.0) -> float:
    scores = (model.predict_proba(X) * (model.classes_ == rarer)).sum(axis=1)
    return average_precision(y == rarer, scores, np.broadcast_to(sample_weight, len(y)))


def _rarer(problem: Problem) -> int:
    return int(np.bincount(problem.classes_and_labels[1]).argmin())


def _of_covers(problem: Problem) -> dict[str, Any]:
    """The scorings that AQ's cover can stand in for."""
    rankings = {
        "roc_auc": (roc_auc, 1),
        "average_precision": (average_precision, 1),
        _RARER: (average_precision, _rarer(problem)),
    }
    of_two = {
        name: partial(_ranking, *each) for name, each in rankings.items() if len(problem.classes_and_labels[0]) == 2
    }
    return {"neg_log_loss": _log_likelihood} | of_two


def _accuracy(model: Any, X: Any, y: np.ndarray, sample_weight: np.ndarray | None = None) -> float:
    """scikit-learn's, less the checks that take longer than fitting a small model."""
    return float(np.average(np.ravel(model.predict(X)) == y, weights=sample_weight))


def _brier_skill(
    classes: np.ndarray, factors: np.ndarray, model: Any, X: Any, y: np.ndarray, sample_weight: Any = 1.0
) -> float:
    """1 less half the Brier score. Unlike smooth accuracy, it does not reward a model for being too sure."""
    probabilities = model.predict_proba(X)
    errors = np.square(probabilities).sum(axis=1) + 1 - 2 * (probabilities * (y[:, None] == model.classes_)).sum(axis=1)
    return 1 - float(np.average(errors, weights=factors[np.searchsorted(classes, y)] * sample_weight)) / 2


def _balanced_weights(problem: Problem, rows: np.ndarray) -> np.ndarray:
    labels = problem.classes_and_labels[1][rows]
    weights = problem.weights[rows]
    return weights / np.maximum(np.bincount(labels, weights), 1e-300)[labels]


def _accuracy_scorer(problem: Problem) -> Scorer:
    if is_compiled(problem):
        return CompiledScorer.of(problem, _is_right, problem.weights.take)
    return RefittingScorer(problem, _accuracy)


class Parsimonious(Criterion):
    parsimony: float
    component_prior: bool
    rescores_finalists = True

    def _is_rate(self) -> bool:
        """Whether the score is at best 1, with a binomial error. Any other's error is taken to follow its size."""
        return True

    def judge(self, problem: Problem) -> Scorer:
        """Scores subsets by the model that the user will get, which for the additive model `bind` does not."""
        return (
            RefittingScorer(problem, self._measure(problem))
            if SmoothAccuracy.suits_rules(problem)
            else self.bind(problem)
        )

    def _measure(self, problem: Problem) -> Any:
        if (scoring := getattr(self, "scoring", None)) == _RARER:
            return partial(_rarer_average_precision, problem.classes_and_labels[0][_rarer(problem)])
        return own_score if scoring is None else check_scoring(problem.estimator, scoring)

    def objective(self, problem: Problem, scores: np.ndarray, masks: np.ndarray) -> np.ndarray:
        """Each feature must earn `parsimony` standard errors; one of twice the mean cost, twice that."""
        costs = np.ones(masks.shape[1]) if problem.costs is None else problem.costs / (problem.costs.mean() or 1)
        penalty = self.parsimony * cost_of(masks, costs) / np.sqrt(problem.n_validated)
        if self.parsimony and self.component_prior:
            worth = problem.component_worth
            # The more components there are to a row, the more of a cross-validated gain is luck.
            trust = _TRUST_IN_WORTH * len(worth) / len(problem.y)
            penalty += trust * cost_of(masks != (worth > 0), np.abs(worth))
        return scores - penalty * (np.sqrt(np.abs(1 - scores)) if self._is_rate() else np.abs(scores) / (1 + penalty))


class EstimatorScore(Parsimonious):
    """The cross-validated score of the selector's estimator: any classifier, regressor or pipeline.

    Parameters
    ----------
    scoring : str or callable, optional
        As in scikit-learn, or "rarer_average_precision" for that of the rarest class. By default,
        the estimator's own `score`.
    parsimony : float, default=0.05
        What each feature must add, in standard errors of the score, so that a smaller subset wins unless it
        is measurably worse. With 0 the highest score wins.
    component_prior : bool, default=False
        Say that the columns are principal components. Then favour those that part the classes' means and have a large
        variance. It has no effect where `parsimony` is 0.
    """

    def __init__(self, scoring: Any = None, *, parsimony: float = _PARSIMONY, component_prior: bool = False) -> None:
        self.scoring = scoring
        self.parsimony = parsimony
        self.component_prior = component_prior

    def _is_rate(self) -> bool:
        return self.scoring is None or (
            isinstance(self.scoring, str) and not self.scoring.startswith(("neg_", "positive_"))
        )

    @property
    def label(self) -> str:  # type: ignore[override]
        return self.scoring if isinstance(self.scoring, str) else "score"

    def bind(self, problem: Problem) -> Scorer:
        estimator = problem.estimator
        last_step = estimator[-1] if hasattr(estimator, "steps") else estimator
        scores_accuracy = getattr(type(last_step), "score", None) is ClassifierMixin.score
        if self.scoring == "accuracy" or (self.scoring is None and scores_accuracy):
            return _accuracy_scorer(problem)
        if self.scoring == "balanced_accuracy" and is_compiled(problem):
            return CompiledScorer.of(problem, _is_right, partial(_balanced_weights, problem))
        if isinstance(estimator, ScoresMasks) and is_classifier(estimator) and SmoothAccuracy.suits(problem):
            measures = _of_covers(problem)
            if isinstance(self.scoring, str) and self.scoring in measures:
                return CompiledScorer.of(problem, measures[self.scoring], problem.weights.take)
        return RefittingScorer(problem, self._measure(problem))


class SmoothAccuracy(Parsimonious):
    """Cross-validated accuracy in which a row earns more the more clearly it is right.

    A count of right answers jumps with every row near the boundary, and a search learns those jumps. This
    is the default for tolerant `AQClassifier` and for an RBF `SVC`, whose margins have a known scale.

    Parameters
    ----------
    parsimony : float, default=0.05
    component_prior : bool, default=False
        Both as for `EstimatorScore`.
    """

    label = "smooth accuracy"

    def __init__(self, *, parsimony: float = _PARSIMONY, component_prior: bool = False) -> None:
        self.parsimony = parsimony
        self.component_prior = component_prior

    def _measure(self, problem: Problem) -> Any:
        if not is_classifier(problem.estimator):
            return super()._measure(problem)
        classes, labels = problem.classes_and_labels
        factors = class_factors(problem.estimator.class_weight, classes, np.bincount(labels, problem.weights))
        return partial(_brier_skill, classes, factors)

    @staticmethod
    def suits_rules(problem: Problem) -> bool:
        return isinstance(problem.estimator, ScoresMasks) and SmoothAccuracy.suits(problem)

    @staticmethod
    def suits(problem: Problem) -> bool:
        return is_compiled(problem) and getattr(problem.estimator, "mode", None) != "classic"

    def bind(self, problem: Problem) -> Scorer:
        if not self.suits(problem):
            raise InputError("SmoothAccuracy needs tolerant AQ or a plain RBF SVC; use EstimatorScore.")
        if isinstance(problem.estimator, ScoresMasks):
            # The search must want what the learner was told to want.
            classes, labels = problem.classes_and_labels
            wanted = getattr(problem.estimator, "class_weight", None)
            factors = class_factors(wanted, classes, np.bincount(labels, problem.weights))
            weights = problem.weights * factors[labels]
            sharpness = _RULE_SHARPNESS
        else:
            weights = problem.weights
            sharpness = _SVM_SHARPNESS
        return CompiledScorer.of(problem, partial(_is_safely_right, sharpness), weights.take, margins_only=True)


class AccuracyAndZeros(Criterion):
    """Sun and Bebis's fitness: `accuracy_weight` × accuracy + `zero_weight` × the features left out.

    The score is the accuracy, and the fitness is the objective.

    Parameters
    ----------
    accuracy_weight : float, default=10_000
    zero_weight : float, default=0.5
    """

    label = "accuracy"

    def __init__(self, accuracy_weight: float = 1e4, zero_weight: float = 0.5) -> None:
        self.accuracy_weight = accuracy_weight
        self.zero_weight = zero_weight

    def bind(self, problem: Problem) -> Scorer:
        if not is_classifier(problem.estimator):
            raise InputError("AccuracyAndZeros needs a classifier.")
        return _accuracy_scorer(problem)

    def objective(self, problem: Problem, scores: np.ndarray, masks: np.ndarray) -> np.ndarray:
        return self.accuracy_weight * scores + self.zero_weight * (~masks).sum(axis=1)
