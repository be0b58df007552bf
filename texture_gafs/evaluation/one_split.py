"""Run one method with one classifier on one outer split."""

import time
import warnings
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from texture_gafs.criteria import EstimatorScore, EuclideanSeparability, MatchScore, Problem
from texture_gafs.dataset import Fold
from texture_gafs.errors import InputError
from texture_gafs.evaluation.methods import METHODS, Plan, make_classifier, make_selectors, method_that_ran
from texture_gafs.evaluation.nested_cv import uninterrupted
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
    method: str = ""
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


def _outcome(method: str, estimator: Any, classifier: Any, fold: Fold) -> Outcome:
    started = time.perf_counter()
    fitted = uninterrupted(fold.fit(estimator))
    seconds = time.perf_counter() - started
    is_selector = isinstance(fitted, SubsetSelector)
    model = fitted.estimator_ if is_selector else fitted
    mask = fitted.support_ if is_selector else np.ones(fold.X.shape[1], bool)
    predicted = model.predict(fold.X_test.loc[:, mask])
    problem = partial(Problem, sample_weight=fold.weights, are_counts=fold.are_counts)
    on_hold_out = problem(fold.X, fold.y, classifier, [fold.hold_out])
    outcome = Outcome(
        accuracy=float(np.average(predicted == fold.y_test, weights=fold.weights_test)),
        n_features=int(mask.sum()),
        seconds=seconds,
        names=list(fold.X.columns),
        mask=mask,
        predicted=predicted,
        ruleset=getattr(model, "ruleset_", None),
        fitness=_fitness(on_hold_out, mask[None])[0],
    )
    if fold.variance_shares is not None:
        outcome.variance_kept = float(fold.variance_shares[mask].sum())
    if is_selector:
        outcome.n_evaluated = fitted.result_.n_evaluated
        outcome.stop_reason = fitted.result_.stop_reason
        outcome.method = method_that_ran(method, fitted)
        if METHODS[method].criterion != "separability":
            own = problem(fold.X.loc[:, mask], fold.y, classifier, fitted.splits_)
            outcome.search_accuracy = float(EstimatorScore("accuracy").bind(own)(mask[None, mask])[0])
        if fold.number == 0:
            outcome.details = _details(fitted, on_hold_out)
    return outcome


def run_method(method: str, classifier_name: str, plan: Plan, fold: Fold) -> Outcome:
    """A method of several searches has their mean figures, and no subset of its own."""
    classifier = make_classifier(classifier_name, fold.X, plan.max_rules, plan.balanced, **plan.shape)
    # The network's iterations are capped on purpose.
    quiet = warnings.catch_warnings(action="ignore", category=ConvergenceWarning)
    try:
        with quiet if classifier_name == "nn" else nullcontext():
            estimators = make_selectors(method, classifier, plan, fold) or [classifier]
            outcomes = [_outcome(method, estimator, classifier, fold) for estimator in estimators]
    except ValueError as error:  # such as scikit-learn's, at too few rows
        raise InputError(f"Cannot run {method} with {classifier_name} on this data: {error}") from error
    if len(outcomes) == 1:
        return outcomes[0]
    return Outcome(
        accuracy=float(np.mean([outcome.accuracy for outcome in outcomes])),
        n_features=float(np.mean([outcome.n_features for outcome in outcomes])),
        seconds=sum(outcome.seconds for outcome in outcomes),
        names=outcomes[0].names,
    )
