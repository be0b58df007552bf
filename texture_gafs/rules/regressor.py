"""Rules for a numeric target."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.utils import check_array, check_consistent_length, column_or_1d

from texture_gafs.rules.aq import AQClassifier
from texture_gafs.rules.aq_base import RefinedRules, Targets
from texture_gafs.rules.conditions import Rule
from texture_gafs.rules.encoding import Encoded
from texture_gafs.rules.engine import CoveringFold
from texture_gafs.rules.refining.finishing import Finished
from texture_gafs.rules.refining.losses import SquaredError
from texture_gafs.rules.refining.tuning import CRISP_REGRESSION, REGRESSION, Tuning
from texture_gafs.rules.ruleset import RuleSet
from texture_gafs.rules.weighting import as_counts


def encode_target(y: Any) -> np.ndarray:
    return check_array(column_or_1d(y, warn=True), ensure_2d=False, dtype=np.float64, input_name="y")


class AQRegressor(RegressorMixin, RefinedRules):
    """Readable rules whose points add up to a number, for numeric, categorical and missing values.

    AQ covers the low, middle and high targets, and those rules are refined against the squared error.

    Parameters
    ----------
    monotonic_cst : dict or sequence, optional
        1 for a feature that may only raise the prediction, −1 for one that may only lower it, and 0 for any other.
    crisp, keep, max_conditions, max_rule_length, max_rules, penalty, min_coverage, nominal, max_samples, random_state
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
        monotonic_cst: Any = None,
        keep: Sequence[int | str] | None = None,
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
        self.monotonic_cst = monotonic_cst
        self.keep = keep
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

    def _read(self, X: Any, y: Any) -> tuple[Any, Encoded, np.ndarray]:
        X, table = self._encoded(X, y)
        y = encode_target(y)
        check_consistent_length(X, y)
        return X, table, y

    def _targets(self, y: Any, weights: np.ndarray) -> Targets:
        return Targets(encode_target(y), np.zeros(len(weights), int), as_counts(weights))

    def _loss(self, targets: Targets, rows: np.ndarray, weights: np.ndarray) -> SquaredError:
        return SquaredError(targets.values[rows], weights)

    def prepare_fold(
        self, table: Encoded, classes: np.ndarray, labels: np.ndarray, weights: np.ndarray, split: Any
    ) -> CoveringFold:
        """A search's fast fitness: the cover of `labels`, which are ranges of the target."""
        learner = AQClassifier(penalty=self.penalty, max_samples=self.max_samples, random_state=self.random_state)
        return learner.prepare_fold(table, classes, labels, weights, split)

    def _ruleset(self, found: Finished, names: tuple[str, ...], y: Any) -> RuleSet:
        target = name if isinstance(name := getattr(y, "name", None), str) else "y"
        loss = found.loss
        assert isinstance(loss, SquaredError)
        if self.crisp:
            unit = float(f"{found.unit * loss.deviation:.3g}")
            points = found.points[:, 0].tolist()
            points[0] += round(loss.mean / unit)
        else:
            unit = 1.0
            digits = 3 - int(np.ceil(np.log10(loss.deviation)))
            scaled = found.points[:, 0] * loss.deviation + loss.mean * (np.arange(len(found.points)) == 0)
            points = [round(each, digits) for each in scaled.tolist()]
        pairs = zip(found.premises[1:], points[1:], strict=True)
        rules = tuple(Rule(premise, ((target, own),)) for premise, own in pairs)
        return RuleSet(rules, (target,), names, "sum", (points[0] + 0.0,), unit)

    def predict(self, X: Any) -> np.ndarray:
        """The target of each row."""
        X = self._checked(X)
        return self.ruleset_.predict(X)
