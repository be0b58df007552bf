"""Rules for a numeric target."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.utils import check_array, check_consistent_length, column_or_1d

from texture_gafs.errors import InputError, check_choice
from texture_gafs.rules.additive.constants import REGRESSION, Constants, as_crisp
from texture_gafs.rules.additive.estimator import AdditiveLearner, Targets
from texture_gafs.rules.additive.finishing import Finished
from texture_gafs.rules.additive.losses import Gamma, Loss, Poisson, SquaredError
from texture_gafs.rules.classifier import AQClassifier
from texture_gafs.rules.covering.engine import CoveringFold
from texture_gafs.rules.preprocessing.encoding import Encoded
from texture_gafs.rules.ruleset.conditions import Rule
from texture_gafs.rules.ruleset.ruleset import RuleSet
from texture_gafs.rules.ruleset.schema import Link

LOSSES: dict[str, Callable[[np.ndarray, np.ndarray], Loss]] = {
    "squared_error": SquaredError,
    "poisson": Poisson,
    "gamma": Gamma,
}
_LEAST_SKEWNESS = 1.0
_LEAST_SKEWNESS_OF_COUNTS = 0.5
_LEAST_VARIATION = 0.3  # the deviation over the mean; with less, a logarithm is nearly straight
_LARGEST_MEAN_COUNT = 20


def encode_target(y: Any) -> np.ndarray:
    return check_array(column_or_1d(y, warn=True), ensure_2d=False, dtype=np.float64, input_name="y")


def loss_for(y: np.ndarray, weights: np.ndarray | None = None) -> str:
    """Poisson for counts and for skewed amounts with zeros, gamma for those without, or else the squared error."""
    weights = np.ones(len(y)) if weights is None else weights
    y, weights = y[weights > 0], weights[weights > 0]
    if y.min() < 0 or len(np.unique(y)) < 3:
        return "squared_error"
    mean = np.average(y, weights=weights)
    variation = np.sqrt(np.average((y / mean - 1) ** 2, weights=weights))
    skewness = np.average((y / mean - 1) ** 3, weights=weights) / variation**3
    are_counts = mean <= _LARGEST_MEAN_COUNT and not (y % 1).any() and y.min() <= 1
    if variation < _LEAST_VARIATION or skewness < (_LEAST_SKEWNESS_OF_COUNTS if are_counts else _LEAST_SKEWNESS):
        return "squared_error"
    return "poisson" if are_counts or y.min() == 0 else "gamma"


def unusable_for(loss: str, y: np.ndarray) -> tuple[int, str] | None:
    """The first target that a loss cannot take, and why."""
    if loss == "poisson" and y.min() < 0:
        return int((y < 0).argmax()), "the loss poisson is for counts, which cannot be negative"
    if loss == "gamma" and y.min() <= 0:
        return int((y <= 0).argmax()), "the loss gamma needs amounts above 0; poisson takes zeros"
    return None


class NumberRules(RegressorMixin, AdditiveLearner):
    """Rules whose points add up to one number."""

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
        design_effect: float | None = None,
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
        self.design_effect = design_effect
        self.max_samples = max_samples
        self.random_state = random_state

    def _read(self, X: Any, y: Any) -> tuple[Any, Encoded, np.ndarray]:
        X, table = self._encoded(X, y)
        y = encode_target(y)
        check_consistent_length(X, y)
        return X, table, y

    def prepare_fold(
        self, table: Encoded, classes: np.ndarray, labels: np.ndarray, weights: np.ndarray, split: Any
    ) -> CoveringFold:
        """A search's fast fitness: the cover of `labels`, which are ranges of the target."""
        learner = AQClassifier(penalty=self.penalty, max_samples=self.max_samples, random_state=self.random_state)
        return learner.prepare_fold(table, classes, labels, self._independent(weights), split)

    def _summed(self, found: Finished, names: tuple[str, ...], target: str, link: Link) -> RuleSet:
        offset, scale = found.loss.in_target_units(found.scores, found.weights)
        if self.crisp:
            unit = float(f"{found.unit * scale:.3g}")
            points = found.points[:, 0].tolist()
            points[0] += round(offset / unit)
        else:
            unit = 1.0
            digits = 3 - int(np.ceil(np.log10(scale)))
            scaled = scale * found.points[:, 0]
            scaled[0] += offset
            points = [round(each, digits) for each in scaled.tolist()]
        pairs = zip(found.premises[1:], points[1:], strict=True)
        rules = tuple(Rule(premise, ((target, own),)) for premise, own in pairs)
        return RuleSet(rules, (target,), names, "sum", (points[0] + 0.0,), unit, link=link)

    def predict(self, X: Any) -> np.ndarray:
        """The target of each row."""
        X = self._checked(X)
        return self.ruleset_.predict(X)


class AQRegressor(NumberRules):
    """Readable effects whose points add up to a number, for numeric, categorical and missing values.

    A target that is never negative gets no negative prediction.

    Parameters
    ----------
    loss : {"auto", "squared_error", "poisson", "gamma"}, default="auto"
        With the last two the points add up to the logarithm of the mean, so that each effect is a factor. "auto" takes
        "poisson" for counts and for skewed amounts with zeros, and "gamma" for skewed amounts without.
    monotonic_cst : dict or sequence, optional
        1 for a feature that may only raise the prediction, −1 for one that may only lower it, and 0 for any other.
    crisp, keep, max_conditions, max_rule_length, max_rules, penalty, min_coverage, nominal
        As for `AQClassifier`.
    design_effect, max_samples, random_state
        Likewise.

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
        loss: str = "auto",
        crisp: bool = False,
        monotonic_cst: Any = None,
        keep: Sequence[int | str] | None = None,
        max_conditions: int | None = None,
        max_rule_length: int | None = None,
        max_rules: int | None = None,
        penalty: float = 1.0,
        min_coverage: float = 0,
        nominal: Sequence[int | str] | None = None,
        design_effect: float | None = None,
        max_samples: int | None = 50_000,
        random_state: Any = 0,
    ) -> None:
        self.loss = loss
        super().__init__(
            crisp=crisp,
            monotonic_cst=monotonic_cst,
            keep=keep,
            max_conditions=max_conditions,
            max_rule_length=max_rule_length,
            max_rules=max_rules,
            penalty=penalty,
            min_coverage=min_coverage,
            nominal=nominal,
            design_effect=design_effect,
            max_samples=max_samples,
            random_state=random_state,
        )

    @property
    def _constants(self) -> Constants:
        return as_crisp(REGRESSION) if self.crisp else REGRESSION

    def _targets(self, y: Any, weights: np.ndarray) -> Targets:
        check_choice("loss", self.loss, ("auto", *LOSSES))
        y = encode_target(y)
        if unusable := unusable_for(self.loss, y):
            raise InputError(f"y is {y[unusable[0]]:g} in row {unusable[0]}, but {unusable[1]}.")
        if self.loss == "poisson" and not y @ weights:
            raise InputError("y is 0 in every row, so the loss poisson has no mean to scale.")
        return Targets(y, np.zeros(len(y), int), weights)

    def _loss(self, targets: Targets, rows: np.ndarray, weights: np.ndarray) -> Loss:
        name = loss_for(targets.values, targets.weights) if self.loss == "auto" else self.loss
        return LOSSES[name](targets.values[rows], weights)

    def _ruleset(self, found: Finished, names: tuple[str, ...], y: Any) -> RuleSet:
        target = name if isinstance(name := getattr(y, "name", None), str) else "y"
        if found.loss.has_log_link:
            return self._summed(found, names, target, "log")
        return self._summed(found, names, target, "identity" if encode_target(y).min() < 0 else "not negative")
