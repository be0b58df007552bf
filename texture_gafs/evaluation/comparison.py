"""Run every method on every split, and sum the outcomes up as one record of plain data."""

from collections import defaultdict
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from texture_gafs.dataset import Dataset
from texture_gafs.evaluation.methods import METHODS, Plan
from texture_gafs.evaluation.nested_cv import NestedCV, OnStep
from texture_gafs.evaluation.one_split import Outcome, run_method
from texture_gafs.evaluation.statistics import held_out_ratio, paired_interval, spread, stability

_COMPILED = {"aq", "aq15", "svm", "svm-unscaled"}


def _mean(values: list[Any]) -> float | None:
    return None if None in values else float(np.mean(values))


def _choices(outcomes: list[Outcome]) -> dict[str, Any]:
    """What was chosen. Splits may differ in their number of eigen-features."""
    if outcomes[0].mask is None:
        return {"features": None, "frequencies": None, "stability": None}
    masks = pd.DataFrame([pd.Series(each.mask, each.names, float) for each in outcomes]).fillna(0)
    frequencies = masks.mean().sort_values(ascending=False, kind="stable")
    return {
        "features": np.array(outcomes[0].names, object)[outcomes[0].mask].tolist(),
        "frequencies": frequencies[frequencies > 0].to_dict(),
        "stability": stability(masks),
    }


@dataclass(frozen=True)
class Comparison:
    """`outcomes[classifier, method]` has an entry for each of the dataset's splits."""

    dataset: Dataset
    outcomes: dict[tuple[str, str], list[Outcome]]

    def _confusion(self, outcomes: list[Outcome]) -> list[list[int]] | None:
        pairs: dict[tuple[Any, Any], float] = defaultdict(float)
        for outcome, (_, test) in zip(outcomes, self.dataset.splits, strict=True):
            if outcome.predicted is None:
                return None
            weights = np.ones(len(test)) if self.dataset.weights is None else self.dataset.weights[test]
            for truth, predicted, weight in zip(self.dataset.y[test], outcome.predicted, weights, strict=True):
                pairs[truth, predicted] += weight
        classes = self.dataset.classes
        return [[round(pairs[truth, predicted]) for predicted in classes] for truth in classes]

    def _against_others(self, classifier: str, outcomes: list[Outcome]) -> dict[str, Any]:
        found: dict[str, Any] = {"gain": None, "gain_interval": None, "regret": None}
        everything, optimum = (self.outcomes.get((classifier, name)) for name in ("all", "exhaustive"))
        if everything is not None and everything is not outcomes:
            gains = [own.accuracy - other.accuracy for own, other in zip(outcomes, everything, strict=True)]
            interval = paired_interval(gains, held_out_ratio(self.dataset.splits))
            found.update(gain=float(np.mean(gains)), gain_interval=interval and np.clip(interval, -1, 1).tolist())
        if optimum is not None:
            own, best = (_mean([each.fitness for each in runs]) for runs in (outcomes, optimum))
            found["regret"] = None if own is None or best is None else own - best
        return found

    def _summary(self, classifier: str, method: str) -> dict[str, Any]:
        outcomes = self.outcomes[classifier, method]
        first = outcomes[0]
        accuracies = [each.accuracy for each in outcomes]
        ran = sorted({each.method or method for each in outcomes})
        return {
            "name": method if ran == [method] else f"{method} ({' or '.join(ran)})",
            "classifier": classifier,
            "description": METHODS[method].description,
            "accuracy": float(np.mean(accuracies)),
            "accuracy_spread": spread(accuracies),
            "accuracies": accuracies,
            "search_accuracy": _mean([each.search_accuracy for each in outcomes]),
            "n_features": _mean([each.n_features for each in outcomes]),
            "n_features_offered": _mean([len(each.names) for each in outcomes]),
            "n_rules": _mean([None if each.ruleset is None else len(each.ruleset) for each in outcomes]),
            "fitness": _mean([each.fitness for each in outcomes]),
            "variance_kept": _mean([each.variance_kept for each in outcomes]),
            "evaluations": _mean([each.n_evaluated for each in outcomes]),
            "stop_reasons": [each.stop_reason for each in outcomes],
            "seconds": _mean([each.seconds for each in outcomes]),
            **self._against_others(classifier, outcomes),
            **_choices(outcomes),
            "rules": None if first.ruleset is None else str(first.ruleset).splitlines(),
            "confusion": self._confusion(outcomes),
            **first.details,
        }

    def summaries(self) -> list[dict[str, Any]]:
        """Means over the splits. The features, rules, curves and front are those of the first split."""
        return [self._summary(*key) for key in self.outcomes]


def run_comparison(
    dataset: Dataset, plan: Plan, n_jobs: int | None = None, on_step: OnStep | None = None
) -> Comparison:
    keys = product(plan.classifiers, plan.methods)
    procedures = {(classifier, method): partial(run_method, method, classifier, plan) for classifier, method in keys}
    releases_gil = _COMPILED.issuperset(plan.classifiers)
    nested = NestedCV(dataset.fold, len(dataset.splits), procedures, n_jobs, releases_gil, on_step)
    return Comparison(dataset, nested.run())
