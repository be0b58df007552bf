"""What the additive estimators share: check the settings, prepare the rows, run the stages, and write a rule set."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from numbers import Real
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn.base import clone, is_classifier
from sklearn.model_selection import check_cv
from sklearn.utils import _safe_indexing, check_random_state

from texture_gafs.errors import InputError, check_count
from texture_gafs.rules.additive.columns import make_columns
from texture_gafs.rules.additive.constants import Constants
from texture_gafs.rules.additive.finishing import Finished, Style
from texture_gafs.rules.additive.losses import Loss
from texture_gafs.rules.additive.penalties import Constraints
from texture_gafs.rules.additive.stages import (
    SEARCH_STAGES,
    TrainingRows,
    ever_smaller_models,
    initial_state,
    run_stages,
    smaller_sizes,
)
from texture_gafs.rules.additive.state import Cover, State
from texture_gafs.rules.additive.subset_judge import AdditiveSubsets
from texture_gafs.rules.base import RuleLearner
from texture_gafs.rules.covering.engine import CoverOptions, Engine
from texture_gafs.rules.preprocessing.encoding import Encoded, positions_of
from texture_gafs.rules.preprocessing.ordering import canonical_order
from texture_gafs.rules.preprocessing.units import in_units
from texture_gafs.rules.preprocessing.weighting import RowWeights, sample_rows
from texture_gafs.rules.protocols import SubsetJudge
from texture_gafs.rules.ruleset.conditions import Rule
from texture_gafs.rules.ruleset.ruleset import RuleSet
from texture_gafs.utils.parallel import one_blas_thread


class Targets(NamedTuple):
    """As numbers. `strata` are what a sample must keep in proportion, and `weights` are on the scale of row counts."""

    values: np.ndarray
    strata: np.ndarray
    weights: np.ndarray
    are_grades: bool = False


def directions_of(monotonic_cst: Any, table: Encoded) -> dict[str, int]:
    """From either of scikit-learn's forms: a mapping from features, or a number for each feature."""
    if monotonic_cst is None:
        return {}
    if isinstance(monotonic_cst, Mapping):
        positions = positions_of(list(monotonic_cst), table.names, "monotonic_cst")
        signs = list(monotonic_cst.values())
    else:
        positions = list(range(len(table.names)))
        signs = np.ravel(monotonic_cst).tolist()
    if len(signs) != len(positions) or any(sign not in (-1, 0, 1) for sign in signs):
        raise InputError(f"monotonic_cst needs -1, 0 or 1 for each feature that it covers; got {monotonic_cst!r}.")
    directions = {}
    for position, sign in zip(positions, signs, strict=True):
        if sign and table.categories[position] is not None and position not in table.ordered:
            raise InputError(f"{table.names[position]!r} holds categories with no order, so it cannot be monotonic.")
        if sign:
            directions[table.names[position]] = int(sign)
    return directions


class AdditiveLearner(RuleLearner):
    crisp: bool
    penalty: float
    max_conditions: int | None
    max_rules: int | None
    max_rule_length: int | None
    design_effect: float | None
    max_samples: int | None
    min_coverage: float
    monotonic_cst: Any
    keep: Sequence[int | str] | None
    random_state: Any

    # What a subclass supplies

    @property
    def _constants(self) -> Constants:
        raise NotImplementedError

    def _read(self, X: Any, y: Any) -> tuple[Any, Encoded, np.ndarray]:
        """Check the data, and give the table with each row's target as `RuleSet.counted_on` takes it."""
        raise NotImplementedError

    def _targets(self, y: Any, weights: np.ndarray) -> Targets:
        raise NotImplementedError

    def _loss(self, targets: Targets, rows: np.ndarray, weights: np.ndarray) -> Loss:
        raise NotImplementedError

    def _ruleset(self, found: Finished, names: tuple[str, ...], y: Any) -> RuleSet:
        """With a rule for each premise after the first, even if its points are 0."""
        raise NotImplementedError

    def _counted(self, ruleset: RuleSet, X: Any, y: Any, truth: np.ndarray, weights: np.ndarray) -> RuleSet:
        """With all that the training rows say of the rules as they are printed."""
        return ruleset.counted_on(X, truth, weights)

    def _options(self) -> CoverOptions:
        return CoverOptions()

    def _style(self) -> Style:
        return Style(bool(self.crisp))

    # Learning

    def _independent(self, weights: np.ndarray) -> np.ndarray:
        """What the rows are worth in independent ones."""
        if self.design_effect is None:
            return weights
        if not isinstance(self.design_effect, Real) or not 1 <= self.design_effect < np.inf:
            raise InputError(f"design_effect must be a number, at least 1; got {self.design_effect!r}.")
        return weights / self.design_effect

    def _constraints(self, table: Encoded) -> Constraints:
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
        kept = () if self.keep is None else positions_of(self.keep, table.names, "keep")
        if len(set(kept)) > min(caps.get("max_conditions", np.inf), caps.get("max_rules", np.inf)):
            raise InputError("keep names more features than max_conditions or max_rules allows.")
        return Constraints(
            **caps,
            min_coverage=self.min_coverage,
            penalty=self.penalty,
            directions=directions_of(self.monotonic_cst, table),
            kept=frozenset(table.names[position] for position in kept),
        )

    def _training_rows(self, table: Encoded, targets: Targets, most_rows: int | None) -> TrainingRows:
        columns, rows, weights = canonical_order(table, targets.values, targets.weights)
        sampled, weights = sample_rows(targets.strata[rows], weights, most_rows, check_random_state(self.random_state))
        rows = rows[sampled]
        return TrainingRows(table.take(rows).in_order(columns), self._loss(targets, rows, weights), weights)

    def _searched(self, training: TrainingRows, constraints: Constraints) -> State | None:
        """None if there is nothing to learn."""
        table, loss, weights = training
        if constraints.directions and len(loss.targets) > 1:
            raise InputError(
                "A feature can be monotonic for two classes, ordered grades or a number, but not for more classes."
            )
        columns = make_columns(table, loss.labels, weights, constraints.directions)
        if not columns or not np.ptp(loss.labels):
            return None
        options = replace(self._options(), max_rules=None)

        def cover(rows: np.ndarray) -> Cover:
            engine = Engine(table, loss.labels, rows, weights[rows], options)
            covered = engine.induce(np.ones((1, len(table.names)), bool), weighed=False)
            return [engine.conditions(covered, rule, table) for rule in range(len(covered.label))]

        whole_cover = cache(lambda: cover(np.arange(len(weights))))

        def cover_of(rows: np.ndarray | None) -> Cover:
            return whole_cover() if rows is None else cover(rows)

        constants = self._constants
        if (self.design_effect or 1) > 1:  # among rows that depend on each other, a weak effect is mostly drift
            constants = replace(constants, narrow_penalty=1)
        state = initial_state(columns, training, cover_of, constraints, constants, bool(self.crisp))
        return run_stages(SEARCH_STAGES, state)

    def _written(self, found: Finished, table: Encoded, y: Any) -> RuleSet:
        """In the user's units, with the rules in the order in which they are printed."""
        ruleset = self._ruleset(found, table.names, y)
        rules: list[Rule] = []
        for number in found.printed_order():
            rule = ruleset.rules[number - 1]
            if rule.weight:
                rules.append(replace(rule, mean_match=round(float(found.means[number]), 4)))
        used = {condition.feature for rule in rules for condition in rule.conditions}
        categories = table.categories_used_by(rules)
        if not rules and table.categories[0] is not None:  # an export counts the rows in the first column
            categories = {table.names[0]: table.categories[0][:1]}
        codes = {name: own for name, own in found.special_codes.items() if name in used}
        return in_units(replace(ruleset, rules=tuple(rules), categories=categories, special_codes=codes), table)

    def rulesets(self, X: Any, y: Any, sample_weight: Any = None, counts: Any = None) -> Iterator[RuleSet]:
        """What `fit` keeps and then, as they are asked for, ever smaller rule sets that are pruned from it."""
        X, table, truth = self._read(X, y)
        weights = RowWeights.of(sample_weight, counts, len(truth))
        constraints = self._constraints(table)
        style = self._style()
        targets = self._targets(y, self._independent(weights.evidence))
        training = self._training_rows(table, targets, self.max_samples)
        state = self._searched(training, constraints)
        models = (
            [Finished.constant(training.loss, training.weights)] if state is None else ever_smaller_models(state, style)
        )
        for found in models:
            yield self._counted(self._written(found, table, y), X, y, truth, weights.tally)

    @one_blas_thread
    def fit(self, X: Any, y: Any, sample_weight: Any = None, counts: Any = None) -> Self:
        """Learn the rules. `sample_weight` is relative, whatever its scale. With `counts`, a row is so many cases."""
        self.ruleset_ = next(self.rulesets(X, y, sample_weight, counts))
        return self

    # For a selector

    def subset_judge(self, table: Encoded, y: np.ndarray, weights: np.ndarray, most_rows: int) -> SubsetJudge | None:
        """Judges subsets by these rules' own objective, on a sample of the rows. None for classic AQ."""
        if self._options().classic:
            return None
        constraints = self._constraints(table)
        most_samples = self.max_samples or len(y)
        targets = self._targets(y, self._independent(weights))
        training = self._training_rows(table, targets, min(most_rows, most_samples))
        state = self._searched(training, constraints)
        has_all_rows = most_rows >= min(len(y), most_samples)
        return None if state is None else AdditiveSubsets(state, table.names, self._style(), has_all_rows)

    def fit_finished(self, X: Any, y: Any, tally: np.ndarray, found: Finished, names: Sequence[str]) -> Self:
        """Take a judge's rules on the columns of X, which it knew by `names`. `tally` weighs their counts.

        They were held to a reference on all the columns. A new fit on these alone would trust them for their luck.
        """
        X, table, truth = self._read(X, y)
        ruleset = self._written(found.renamed(dict(zip(names, table.names, strict=True))), table, y)
        self.ruleset_ = self._counted(ruleset, X, y, truth, tally)
        return self

    @one_blas_thread
    def size_path(
        self, X: Any, y: Any, *, cv: Any = 5, groups: Any = None, sample_weight: Any = None, counts: Any = None
    ) -> pd.DataFrame:
        """Cross-validated score against size, from which to choose `max_conditions`.

        Returns
        -------
        DataFrame
            A row for each `max_conditions`, the last for none, with the means over the folds of `n_conditions` and
            of the held-out `score`: accuracy, or R². The best row's score is optimistic, having been chosen.
        """
        tally = RowWeights.of(sample_weight, counts, len(y)).tally
        kind = "sample_weight" if counts is None else "counts"
        folds = []
        for train, test in check_cv(cv, y, classifier=is_classifier(self)).split(X, y, groups):
            learner = clone(self)
            figures = []
            for ruleset in learner.rulesets(_safe_indexing(X, train), _safe_indexing(y, train), **{kind: tally[train]}):
                learner.ruleset_ = ruleset
                score = learner.score(_safe_indexing(X, test), _safe_indexing(y, test), tally[test])
                figures.append((ruleset.n_conditions, score))
            folds.append(figures)
        largest = max(figures[0][0] for figures in folds)
        smallest = max(min(figures)[0] for figures in folds)  # kept features are never pruned
        caps = [*(size for size in reversed(smaller_sizes(largest)) if size >= smallest), np.inf]
        means = [np.mean([next(each for each in own if each[0] <= cap) for own in folds], axis=0) for cap in caps]
        return pd.DataFrame(
            means, pd.Index([*caps[:-1], None], object, name="max_conditions"), ["n_conditions", "score"]
        )
