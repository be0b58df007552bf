"""Run one method with one classifier on one outer split."""

import time
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.base import clone

from texture_gafs.criteria import EstimatorScore, EuclideanSeparability, MatchScore, Problem
from texture_gafs.evaluation.methods import METHODS, Plan, make_classifier, make_selector
from texture_gafs.evaluation.nested import fit_uninterrupted
from texture_gafs.evaluation.sample import Trial
from texture_gafs.rules import RuleSet
from texture_gafs.rules.base import RuleClassifier
from texture_gafs.selection import SubsetSelector

_CURVE_POINTS = 60


@dataclass
class Outcome:
    """`search_accuracy` is on the rows that guided the search. `details` are kept for the first split only."""

    accuracy: float
    n_features: float
    seconds: float
    names: list[str]
    mask: np.ndarray | None = None
    predicted: np.ndarray | None = None
    ruleset: RuleSet | None = None
    fitness: float | None = None
    variance_kept: float | None = None
    n_evaluated: int = 0
    stop_reason: str | None = None
    search_accuracy: float | None = None
    details: dict[str, Any] = field(default_factory=dict)


def _fitness(problem: Problem, masks: np.ndarray) -> list[Any]:
    """Every method's subsets are put on the 1992 scale, on the same hold-out, whatever it optimised."""
    if not isinstance(problem.estimator, RuleClassifier):
        return [None] * len(masks)
    return MatchScore.fitness(MatchScore().bind(problem)(masks)).tolist()


def _details(selector: SubsetSelector, problem: Problem) -> dict[str, Any]:
    history = selector.result_.history
    leaders = history.leaders()
    changes = np.flatnonzero(np.diff(leaders, prepend=-1))
    changes = changes[np.linspace(0, len(changes) - 1, min(len(changes), _CURVE_POINTS)).astype(int)]
    trials = np.append(changes, len(leaders) - 1)
    masks = history.masks_at(leaders[trials])
    curves = {
        "trials": (trials + 1).tolist(),
        "n_features": masks.sum(axis=1).tolist(),
        "separability": EuclideanSeparability().bind(problem)(masks).tolist(),
        "fitness": _fitness(problem, masks),
    }
    front = [{"n_features": len(point.features), "score": point.score} for point in selector.result_.front]
    return {"curves": curves, "front": front, "criterion": selector.criterion_.label}


def _mean_over_k(classifier: Any, trial: Trial) -> tuple[float, float]:
    total = trial.X.shape[1]
    sizes = range(10, total + 1, 10) if total >= 10 else range(1, total + 1)
    fitted = ((clone(classifier).fit(trial.X.iloc[:, :size], trial.y), size) for size in sizes)
    accuracies = [model.score(trial.X_test.iloc[:, :size], trial.y_test) for model, size in fitted]
    return float(np.mean(accuracies)), float(np.mean(sizes))


def run_method(method: str, classifier_name: str, trial: Trial, plan: Plan, number: int) -> Outcome:
    classifier = make_classifier(classifier_name, trial.X, plan.max_rules, plan.balanced)
    names, started = list(trial.X.columns), time.perf_counter()
    if method == "top-k-mean":
        return Outcome(*_mean_over_k(classifier, trial), time.perf_counter() - started, names)
    selector = None
    if METHODS[method].search is None:
        model, mask = clone(classifier).fit(trial.X, trial.y), np.ones(len(names), bool)
    else:
        selector = make_selector(method, classifier, plan, plan.seed + number, trial)
        fit_uninterrupted(selector, trial.X, trial.y, groups=trial.groups)
        model, mask = selector.estimator_, selector.support_
    seconds = time.perf_counter() - started

    predicted = model.predict(trial.X_test.loc[:, mask])
    outcome = Outcome(float(np.mean(predicted == trial.y_test)), int(mask.sum()), seconds, names, mask, predicted)
    on_guide = Problem(trial.X, trial.y, classifier, [trial.guide])
    outcome.ruleset, outcome.fitness = getattr(model, "ruleset_", None), _fitness(on_guide, mask[None])[0]
    if trial.eigen is not None:
        outcome.variance_kept = float(trial.eigen.explained_variance_ratio_[mask].sum())
    if selector is not None:
        outcome.n_evaluated, outcome.stop_reason = selector.result_.n_evaluated, selector.result_.stop_reason
        if METHODS[method].criterion != "separability":
            own = Problem(trial.X.loc[:, mask], trial.y, classifier, selector.splits_)
            outcome.search_accuracy = float(EstimatorScore("accuracy").bind(own)(mask[None, mask])[0])
        if number == 0:
            outcome.details = _details(selector, on_guide)
    return outcome
