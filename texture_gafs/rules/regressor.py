"""Rules for a numeric target."""

from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.utils import check_array, check_consistent_length, check_random_state, column_or_1d

from texture_gafs._parallel import one_blas_thread
from texture_gafs.rules.aq import AQClassifier
from texture_gafs.rules.aq_base import RefinedRules, categories_in
from texture_gafs.rules.conditions import Rule
from texture_gafs.rules.encoding import Encoded
from texture_gafs.rules.engine import CoveringFold
from texture_gafs.rules.refining.finishing import Finished
from texture_gafs.rules.refining.learning import TrainingRows
from texture_gafs.rules.refining.losses import SquaredError
from texture_gafs.rules.refining.tuning import CRISP_REGRESSION, REGRESSION, Tuning
from texture_gafs.rules.ruleset import RuleSet
from texture_gafs.rules.units import in_units
from texture_gafs.rules.weighting import as_counts, checked_weights, distinct_rows, sample_rows


def encode_target(y: Any) -> np.ndarray:
    return check_array(column_or_1d(y, warn=True), ensure_2d=False, dtype=np.float64, input_name="y")


class AQRegressor(RegressorMixin, RefinedRules):
    """Readable rules whose points add up to a number, for numeric, categorical and missing values.

    AQ covers the low, middle and high targets, and those rules are refined against the squared error.

    Parameters
    ----------
    crisp, max_conditions, max_rule_length, max_rules, penalty, min_coverage, nominal, max_samples, random_state
        As for `AQClassifier`.

    Attributes
    ----------
    ruleset_ : RuleSet
    feature_importances_, n_features_in_, feature_names_in_

    Examples
    --------
    >>> model = AQRegressor().fit([[x] for x in range(20)], [3] * 10 + [8] * 10)
    >>> model.predict([[2], [15]]).round(1)
    array([3., 8.])
    """

    def __init__(
        self,
        *,
        crisp: bool = False,
        max_conditions: int | None = None,
        max_rule_length: int | None = None,
        max_rules: int | None = None,
        penalty: float = 1.0,
        min_coverage: float = 0,
        nominal: Sequence[int | str] | None = None,
        max_samples: int | None = 50_000,
        random_state: Any = 0,
    ) -> None:
        self.crisp = crisp
        self.max_conditions = max_conditions
        self.max_rule_length = max_rule_length
        self.max_rules = max_rules
        self.penalty = penalty
        self.min_coverage = min_coverage
        self.nominal = nominal
        self.max_samples = max_samples
        self.random_state = random_state

    @property
    def _tuning(self) -> Tuning:
        return CRISP_REGRESSION if self.crisp else REGRESSION

    def _training_rows(self, table: Encoded, y: np.ndarray, weights: np.ndarray, most_rows: int | None) -> TrainingRows:
        alike = np.zeros(len(y), int)
        weights = as_counts(weights)
        rows, weights = distinct_rows(
            table, y, *sample_rows(alike, weights, most_rows, check_random_state(self.random_state))
        )
        return TrainingRows(table.take(rows), SquaredError(y[rows], weights), weights)

    def prepare_fold(
        self, table: Encoded, classes: np.ndarray, labels: np.ndarray, weights: np.ndarray, split: Any
    ) -> CoveringFold:
        """A search's fast fitness: the cover of `labels`, which are ranges of the target."""
        learner = AQClassifier(penalty=self.penalty, max_samples=self.max_samples, random_state=self.random_state)
        return learner.prepare_fold(table, classes, labels, weights, split)

    def _ruleset(self, found: Finished, loss: SquaredError, table: Encoded, target: str) -> RuleSet:
        if self.crisp:
            unit = float(f"{found.unit * loss.deviation:.3g}")
            points = found.points[:, 0].tolist()
            points[0] += round(loss.mean / unit)
        else:
            unit = 1.0
            digits = 3 - int(np.ceil(np.log10(loss.deviation)))
            scaled = found.points[:, 0] * loss.deviation + loss.mean * (np.arange(len(found.points)) == 0)
            points = [round(each, digits) for each in scaled.tolist()]
        order = (rule for rule in np.argsort(-found.strengths, kind="stable") if rule and points[rule])
        rules = tuple(Rule(found.premises[rule], ((target, points[rule]),)) for rule in order)
        categories = categories_in(found.premises, table)
        return RuleSet(rules, (target,), table.names, "sum", (points[0] + 0.0,), unit, categories=categories)

    def rulesets(self, X: Any, y: Any, sample_weight: Any = None) -> Iterator[RuleSet]:
        self._limits()
        target = name if isinstance(name := getattr(y, "name", None), str) else "y"
        X, table = self._encoded(X, y)
        y = encode_target(y)
        check_consistent_length(X, y)
        given = checked_weights(sample_weight, len(y))
        training = self._training_rows(table, y, given, self.max_samples)
        assert isinstance(training.loss, SquaredError)
        for found in self._refine(training):
            yield in_units(self._ruleset(found, training.loss, table, target), table).counted_on(X, y, given)

    @one_blas_thread
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn the rules. Whole-number weights count as repeated rows; other weights are relative."""
        self.ruleset_ = next(self.rulesets(X, y, sample_weight))
        return self

    def predict(self, X: Any) -> np.ndarray:
        """The target of each row."""
        X = self._checked(X)
        return self.ruleset_.predict(X)
