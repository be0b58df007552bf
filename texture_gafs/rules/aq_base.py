"""What AQ's classifier and regressor share: cover the rows, refine the rules, and write them as a rule set."""

from collections.abc import Iterator
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone, is_classifier
from sklearn.model_selection import check_cv
from sklearn.utils import _safe_indexing

from texture_gafs._parallel import one_blas_thread
from texture_gafs.errors import InputError, check_count
from texture_gafs.rules.base import RuleLearner
from texture_gafs.rules.conditions import Condition
from texture_gafs.rules.encoding import Encoded
from texture_gafs.rules.engine import Engine, Options
from texture_gafs.rules.protocols import SubsetJudge
from texture_gafs.rules.refining.columns import make_columns
from texture_gafs.rules.refining.finishing import Finished
from texture_gafs.rules.refining.learning import Learning, TrainingRows, smaller_sizes
from texture_gafs.rules.refining.refiner import Limits
from texture_gafs.rules.refining.subsets import RefinedSubsets
from texture_gafs.rules.refining.tuning import Tuning
from texture_gafs.rules.ruleset import RuleSet
from texture_gafs.values import Value


def categories_in(premises: list[tuple[Condition, ...]], table: Encoded) -> dict[str, tuple[Value, ...]]:
    used = {condition.feature for premise in premises for condition in premise}
    return {name: found for name, found in zip(table.names, table.categories, strict=True) if found and name in used}


class RefinedRules(RuleLearner):
    crisp: bool
    penalty: float
    max_conditions: int | None
    max_rules: int | None
    max_rule_length: int | None
    max_samples: int | None
    min_coverage: float

    @property
    def _tuning(self) -> Tuning:
        raise NotImplementedError

    def _limits(self) -> Limits:
        caps = {name: getattr(self, name) for name in ("max_conditions", "max_rules", "max_rule_length", "max_samples")}
        caps = {name: cap for name, cap in caps.items() if cap is not None}
        for name, cap in caps.items():
            check_count(name, cap)
        for name in ("penalty", "min_coverage"):
            if not isinstance(getattr(self, name), Real) or not getattr(self, name) >= 0:
                raise InputError(f"{name} must be a number, at least 0; got {getattr(self, name)!r}.")
        if not isinstance(self.crisp, bool | np.bool_):
            raise InputError(f"crisp must be True or False; got {self.crisp!r}.")
        caps.pop("max_samples", None)
        return Limits(**caps, min_coverage=self.min_coverage, penalty=self.penalty)

    def _options(self) -> Options:
        self._limits()
        return Options()

    def _training_rows(self, table: Encoded, y: np.ndarray, weights: np.ndarray, most_rows: int | None) -> TrainingRows:
        raise NotImplementedError

    def _prepare(self, training: TrainingRows) -> Learning | None:
        table, loss, weights = training
        if not (columns := make_columns(table, loss.labels, weights)) or not loss.labels.any():
            return None
        options = replace(self._options(), max_rules=None)
        engine = Engine(table, loss.labels, np.arange(len(weights)), weights, options)
        covered = engine.induce(np.ones((1, len(table.names)), bool), weighed=False)
        cover = [engine.conditions(covered, rule, table) for rule in range(len(covered.label))]
        return Learning(columns, training, cover, self._limits(), self._tuning)

    def _refine(self, training: TrainingRows) -> Iterator[Finished]:
        if (prepared := self._prepare(training)) is None:
            return iter([Finished([()], training.loss.base_points(training.weights)[None], 1.0, np.zeros(1))])
        return prepared.models(self.crisp)

    def subset_judge(self, table: Encoded, y: np.ndarray, weights: np.ndarray, most_rows: int) -> SubsetJudge | None:
        """Judges subsets by these rules' own objective, on a sample of the rows. None if they are not refined."""
        if self._options().classic:
            return None
        prepared = self._prepare(self._training_rows(table, y, weights, min(most_rows, self.max_samples or most_rows)))
        return None if prepared is None else RefinedSubsets(prepared.refiner, prepared.seeds, len(table.names))

    def rulesets(self, X: Any, y: Any, sample_weight: Any = None) -> Iterator[RuleSet]:
        """What `fit` keeps and then, as they are asked for, ever smaller rule sets that are pruned from it."""
        raise NotImplementedError

    @one_blas_thread
    def size_path(self, X: Any, y: Any, *, cv: Any = 5, groups: Any = None) -> pd.DataFrame:
        """Cross-validated score against size, from which to choose `max_conditions`.

        Returns
        -------
        DataFrame
            A row for each `max_conditions`, the last for none, with the means over the folds of `n_conditions` and
            of the held-out `score`: accuracy, or R². The best row's score is optimistic, having been chosen.
        """
        folds = []
        for train, test in check_cv(cv, y, classifier=is_classifier(self)).split(X, y, groups):
            learner = clone(self)
            figures = []
            for ruleset in learner.rulesets(_safe_indexing(X, train), _safe_indexing(y, train)):
                learner.ruleset_ = ruleset
                figures.append((ruleset.n_conditions, learner.score(_safe_indexing(X, test), _safe_indexing(y, test))))
            folds.append(figures)
        caps = [*reversed(smaller_sizes(max(figures[0][0] for figures in folds))), np.inf]
        means = [np.mean([next(each for each in own if each[0] <= cap) for own in folds], axis=0) for cap in caps]
        return pd.DataFrame(
            means, pd.Index([*caps[:-1], None], object, name="max_conditions"), ["n_conditions", "score"]
        )
