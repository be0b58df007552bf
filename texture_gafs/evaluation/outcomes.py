"""Run one method with one classifier on one outer split."""

import time
import warnings
from contextlib import nullcontext
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from texture_gafs.criteria import EstimatorScore, EuclideanSeparability, MatchScore, Problem
from texture_gafs.errors import InputError
from texture_gafs.evaluation.methods import METHODS, Plan, make_classifier, make_selectors
from texture_gafs.evaluation.nested import uninterrupted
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


def _outcome(estimator: Any, classifier: Any, trial: Trial, shows_own_accuracy: bool) -> Outcome:
    names, started = list(trial.X.columns), time.perf_counter()
    fitted = uninterrupted(trial.fitted(estimator))
    seconds, selector = time.perf_counter() - started, fitted if isinstance(fitted, SubsetSelector) else None
    model, mask = (fitted, np.ones(len(names), bool)) if selector is None else (selector.estimator_, selector.support_)
    predicted = model.predict(trial.X_test.loc[:, mask])
    outcome = Outcome(float(np.mean(predicted == trial.y_test)), int(mask.sum()), seconds, names, mask, predicted)
    on_hold_out = Problem(trial.X, trial.y, classifier, [trial.hold_out])
    outcome.ruleset, outcome.fitness = getattr(model, "ruleset_", None), _fitness(on_hold_out, mask[None])[0]
    if (eigen := getattr(trial.features, "eigen", None)) is not None:
        outcome.variance_kept = float(eigen.explained_variance_ratio_[mask].sum())
    if selector is not None:
        outcome.n_evaluated, outcome.stop_reason = selector.result_.n_evaluated, selector.result_.stop_reason
        if shows_own_accuracy:
            own = Problem(trial.X.loc[:, mask], trial.y, classifier, selector.splits_)
            outcome.search_accuracy = float(EstimatorScore("accuracy").bind(own)(mask[None, mask])[0])
        if trial.number == 0:
            outcome.details = _details(selector, on_hold_out)
    return outcome


def run_method(method: str, classifier_name: str, plan: Plan, trial: Trial) -> Outcome:
    """A method of several searches has their mean figures, and no subset of its own."""
    classifier = make_classifier(classifier_name, trial.X, plan.max_rules, plan.balanced, **plan.shape)
    # The network's iterations are capped on purpose.
    quiet = warnings.catch_warnings(action="ignore", category=ConvergenceWarning)
    try:
        with quiet if classifier_name == "nn" else nullcontext():
            estimators = make_selectors(method, classifier, plan, trial) or [classifier]
            found = [
                _outcome(each, classifier, trial, METHODS[method].criterion != "separability") for each in estimators
            ]
    except ValueError as error:  # such as scikit-learn's, at too few rows
        raise InputError(f"Cannot run {method} with {classifier_name} on this data: {error}") from error
    accuracy, n_features, seconds = np.mean(
        [(each.accuracy, each.n_features, each.seconds) for each in found], axis=0
    ).tolist()
    return Outcome(accuracy, n_features, seconds * len(found), found[0].names) if found[1:] else found[0]
