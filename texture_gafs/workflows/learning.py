"""The procedure that `fit` runs on all the data, and again inside every split."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone

from texture_gafs.criteria.splits import FOLDS, make_folds
from texture_gafs.errors import InputError
from texture_gafs.evaluation.goals import Goal
from texture_gafs.evaluation.methods import Plan, make_classifier, make_selectors
from texture_gafs.evaluation.sample import Trial
from texture_gafs.rules import AQClassifier, AQRegressor, RuleSet
from texture_gafs.workflows.dataset import Dataset


def make_plan(
    dataset: Dataset, methods: Sequence[str], classifiers: Sequence[str], weigh_costs: bool, **limits: Any
) -> Plan:
    source: Any = dataset.examples.source
    if weigh_costs and not hasattr(source, "offered"):
        raise InputError("--weigh-costs applies to texture features only.")
    costs = source.offered() if weigh_costs else None
    methods, classifiers = (
        tuple(dict.fromkeys([names] if isinstance(names, str) else names)) for names in (methods, classifiers)
    )
    has_components = dataset.kind == "eigen" and not (dataset.reading.lda or dataset.is_regression)
    return Plan(methods, classifiers, dataset.reading.seed, costs=costs, component_prior=has_components, **limits)


class Learnt(NamedTuple):
    """`offered` are the features that the rules were given."""

    ruleset: RuleSet
    offered: list[str]
    is_interrupted: bool


def probabilities_for(ruleset: RuleSet, X: pd.DataFrame, classes: list[Any]) -> np.ndarray:
    """With a column for each of `classes`, of which the training rows may have lacked some."""
    found = np.zeros((len(X), len(classes)))
    found[:, list(map(classes.index, ruleset.classes))] = ruleset.predict_proba(X)
    return found


def _rows_an_example(trial: Trial) -> float:
    """A changed copy is no whole new example, nor is a row of a series whose target follows from the last."""
    count = 1.0 if trial.sample.changes is None else float(1 / np.mean(trial.sample.changes == ""))
    if trial.times is None or len(set(trial.y)) < 2:
        return count
    y = trial.y[np.argsort(trial.times, kind="stable")]
    series = pd.get_dummies(y).to_numpy(float) if y.dtype == object else y[:, None]
    likeness = np.clip(1 - np.square(np.diff(series, axis=0)).mean() / (2 * series.var(axis=0).mean()), 0, 0.9)
    return max(count, (1 + likeness) / (1 - likeness))


@dataclass(frozen=True)
class Procedure:
    """`discount` scales the price of conditions once the features are chosen."""

    plan: Plan
    goal: Goal
    target: str
    discount: float = 1.0

    def learner(self, trial: Trial) -> Any:
        plan = self.plan
        if trial.y.dtype != object:
            learner = AQRegressor(max_rules=plan.max_rules, **plan.shape)
        else:
            learner = make_classifier(plan.classifiers[0], trial.X, plan.max_rules, plan.balanced, **plan.shape)
        if isinstance(learner, AQClassifier | AQRegressor):
            learner.penalty = float(np.sqrt(_rows_an_example(trial)))
        return learner

    def _validated(
        self, learner: Any, X: pd.DataFrame, trial: Trial, classes: list[Any]
    ) -> tuple[np.ndarray, np.ndarray]:
        """The classes and probabilities of training rows, each from rules that were fitted without it."""
        folds = make_folds(len(X), trial.y, trial.groups, FOLDS, FOLDS, trial.seed, trial.times)
        found = [
            probabilities_for(clone(learner).fit(X.iloc[train], trial.y[train]).ruleset_, X.iloc[test], classes)
            for train, test in folds
        ]
        return pd.Index(classes).get_indexer(np.concatenate([trial.y[test] for _, test in folds])), np.concatenate(
            found
        )

    def __call__(self, trial: Trial, **search: Any) -> Learnt:
        """`search` holds further settings of the selector."""
        learner, offered, is_interrupted = self.learner(trial), list(trial.X), False
        if selectors := make_selectors(self.plan.methods[0], learner, self.plan, trial):
            criterion = self.goal.criterion(len(set(trial.y))) if trial.y.dtype == object else None
            selector = trial.fitted(selectors[0].set_params(criterion=criterion or selectors[0].criterion, **search))
            ruleset, offered = selector.estimator_.ruleset_, list(selector.get_feature_names_out())
            is_interrupted = selector.result_.stop_reason == "interrupted"
            if not ruleset.features_used and self.plan.classifiers == ("aq",):
                # Nothing beat a constant in the folds. The estimate will show what the best single rule is worth.
                ruleset, offered = trial.fitted(learner.set_params(max_conditions=1)).ruleset_, list(trial.X)
            elif self.discount != 1 and not is_interrupted:
                learner.penalty *= self.discount
                ruleset = clone(learner).fit(trial.X[offered], trial.y).ruleset_
        else:
            ruleset = trial.fitted(learner).ruleset_
        if ruleset.is_regression:
            rules = tuple(replace(rule, points=((self.target, rule.weight),)) for rule in ruleset)
            ruleset = replace(ruleset, rules=rules, classes=(self.target,))
        elif self.goal.moves_threshold and len(ruleset.classes) > 1:
            validated = (
                self._validated(learner, trial.X[offered], trial, list(ruleset.classes))
                if self.goal.needs_validation
                else (None, None)
            )
            ruleset = self.goal.decided(ruleset, *validated)
        return Learnt(ruleset, offered, is_interrupted)
