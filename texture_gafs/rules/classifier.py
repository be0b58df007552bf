"""The additive learner, or classic AQ, as a scikit-learn classifier."""

from collections.abc import Iterator, Sequence
from numbers import Real
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from texture_gafs.errors import InputError, check_choice, check_count
from texture_gafs.rules.additive.constants import CLASSIFICATION, SCORECARD, Constants
from texture_gafs.rules.additive.estimator import AdditiveLearner, Targets
from texture_gafs.rules.additive.finishing import Finished, Style
from texture_gafs.rules.additive.losses import LogLoss, Loss, Ordinal
from texture_gafs.rules.base import RuleClassifier, encode_labels
from texture_gafs.rules.covering.binning import MAX_BINS
from texture_gafs.rules.covering.engine import PREFERENCES, TRIMS, CoveringFold, CoverOptions, Engine
from texture_gafs.rules.preprocessing.encoding import Encoded, plain_value
from texture_gafs.rules.preprocessing.units import in_units
from texture_gafs.rules.preprocessing.weighting import RowWeights, class_weighted, sample_rows
from texture_gafs.rules.ruleset.conditions import Rule
from texture_gafs.rules.ruleset.ruleset import RuleSet
from texture_gafs.utils.formatting import Value

_USUAL_PDO = 20
_USUAL_BASE_SCORE = 600
_NEED_ADDITIVE = ("crisp", "order", "max_conditions", "max_rule_length", "monotonic_cst", "design_effect")


def _by_class(points: np.ndarray, lifts: np.ndarray, classes: tuple[Value, ...]) -> tuple[tuple[Value, float], ...]:
    """First the class whose share among the rule's rows bears its points out best, and then the highest."""
    if len(points) < len(classes):
        return ((classes[int(points[0] > 0)], abs(float(points[0]))),)
    own = int(np.where(points != 0, points * lifts, -np.inf).argmax())
    others = (position for position in np.argsort(-points, kind="stable") if points[position] and position != own)
    return tuple((classes[position], float(points[position])) for position in (own, *others))


def declared_order(y: Any) -> list[Any] | None:
    return y.dtype.categories.tolist() if getattr(getattr(y, "dtype", None), "ordered", False) else None


def _graded(found: Finished, names: tuple[str, ...], classes: tuple[Value, ...], grades: np.ndarray) -> RuleSet:
    """The cut points are fitted last, and take up the base points."""
    assert isinstance(found.loss, Ordinal)
    points = found.points[:, 0].round(2) + 0.0
    intercepts = found.loss.intercepts_for(found.scores, found.weights)
    steps = found.loss.steps
    cuts = (-np.diff(intercepts) / (steps * found.unit) - found.points[0, 0]).round(2)
    base_points = (0.0 - np.append(0, steps * cuts).cumsum().round(4))[grades]
    in_order = tuple(classes[position] for position in np.argsort(grades))
    pairs = zip(found.premises[1:], points[1:].tolist(), strict=True)
    rules = tuple(Rule(premise, ((in_order[-1], own),)) for premise, own in pairs)
    return RuleSet(
        rules,
        classes,
        names,
        "vote",
        tuple(base_points.tolist()),
        found.unit,
        grades=in_order,
        steps=tuple(steps.tolist()),
    )


class AQClassifier(RuleClassifier, AdditiveLearner):
    """Readable rules for numeric, categorical and missing values.

    Each feature that matters gets one effect: a few bands or slopes, whose points add up to the log-odds. Rules that
    join features, which Michalski's AQ proposes, are added where they pay on held-out rows.

    Parameters
    ----------
    mode : {"tolerant", "classic"}, default="tolerant"
        "classic" is AQ15 itself: a cover that is consistent with the binned training rows, in which the
        best-matching rule decides.
    crisp : bool, default=False
        Thresholds only, and whole points: a scorecard to use by hand. Otherwise a condition may be a ramp.
    order : sequence, optional
        The classes from lowest to highest, if they are ordered grades. They then share one score, with a cut point
        between each grade and the next. By default, the order of y if that is an ordered categorical.
    pdo, base_score : float, optional
        With `crisp` and two classes, scale the points as a credit score: `pdo` (20) more double the odds of the
        commoner class, and `base_score` (600) stands for even odds.
    monotonic_cst : dict or sequence, optional
        1 for a feature that may only raise the probability of `classes_[1]` of two classes, or the grade, −1 for one
        that may only lower it, and 0 for any other.
    keep : sequence of int or str, optional
        Features that get an effect whatever it is worth.
    max_conditions : int, optional
        At most this many in all. By default the data choose the size; `size_path` shows what a cap would cost.
    max_rule_length : int, optional
        At most this many conditions in a rule; 5 by default.
    maxstar : int, optional
        How many partial rules the star keeps: by default 1 when tolerant and 5 when classic.
    penalty : float, default=1.0
        Scales the evidence that a rule or condition must bring (tolerant). Higher gives fewer.
    max_rules : int, optional
        Keep at most this many rules.
    min_coverage : float, default=0
        Add no rule that covers fewer rows. Classic AQ drops those with a lower t-weight, except each class's heaviest.
    preferences : sequence of {"new", "total", "conditions"}, default=("new", "conditions")
        How the classic star ranks rules: most newly covered positives, most positives, fewest conditions.
    trim : {"general", "minimal", "specific"}, default="general"
        Leave a classic rule as wide as the negatives allow, shrink its conditions to the positives that it
        covers, or also describe those positives on every other feature.
    n_bins : int, default=16
        Quantile bins in which AQ covers a numeric column. Up to 15 cuts at class boundaries are added.
    nominal : sequence of int or str, optional
        Columns of numbers that are codes. Text, categorical and boolean columns are always categorical, and an
        ordered categorical is tested against thresholds.
    class_weight : dict or "balanced", optional
    design_effect : float, optional
        How many rows are worth one independent row, as with repeated measures or copies. By default each is worth one.
    max_samples : int or None, default=50_000
        Past this many rows the tolerant learner works on a stratified sample that spares rare classes.
    random_state : int, RandomState or None, default=0
        Draws that sample. Nothing else is random.

    Attributes
    ----------
    ruleset_ : RuleSet
    classes_, feature_importances_, n_features_in_, feature_names_in_

    References
    ----------
    R. S. Michalski, I. Mozetic, J. Hong and N. Lavrac, "The multi-purpose incremental learning system AQ15 and its
    testing application to three medical domains", AAAI 1986.

    Examples
    --------
    >>> model = AQClassifier().fit([[0], [1], [2], [7], [8], [9]], list("aaabbb"))
    >>> print(model.ruleset_.rules[0])
    if x0 > 4 then b
    """

    def __init__(
        self,
        mode: str = "tolerant",
        *,
        crisp: bool = False,
        order: Sequence[Any] | None = None,
        pdo: float | None = None,
        base_score: float | None = None,
        monotonic_cst: Any = None,
        keep: Sequence[int | str] | None = None,
        max_conditions: int | None = None,
        max_rule_length: int | None = None,
        maxstar: int | None = None,
        penalty: float = 1.0,
        max_rules: int | None = None,
        min_coverage: float = 0,
        preferences: Sequence[str] = ("new", "conditions"),
        trim: str = "general",
        n_bins: int = 16,
        nominal: Sequence[int | str] | None = None,
        class_weight: Any = None,
        design_effect: float | None = None,
        max_samples: int | None = 50_000,
        random_state: Any = 0,
    ) -> None:
        self.mode = mode
        self.crisp = crisp
        self.order = order
        self.pdo = pdo
        self.base_score = base_score
        self.monotonic_cst = monotonic_cst
        self.keep = keep
        self.max_conditions = max_conditions
        self.max_rule_length = max_rule_length
        self.maxstar = maxstar
        self.penalty = penalty
        self.max_rules = max_rules
        self.min_coverage = min_coverage
        self.preferences = preferences
        self.trim = trim
        self.n_bins = n_bins
        self.nominal = nominal
        self.class_weight = class_weight
        self.design_effect = design_effect
        self.max_samples = max_samples
        self.random_state = random_state

    @property
    def _constants(self) -> Constants:
        return SCORECARD if self.crisp else CLASSIFICATION

    def _options(self) -> CoverOptions:
        check_choice("mode", self.mode, ("tolerant", "classic"))
        check_choice("trim", self.trim, TRIMS)
        check_count("n_bins", self.n_bins, 2, MAX_BINS)
        for preference in self.preferences:
            check_choice("Each of preferences", preference, PREFERENCES)
        if self.maxstar is not None:
            check_count("maxstar", self.maxstar)
        classic = self.mode == "classic"
        for name in _NEED_ADDITIVE if classic else ():
            if getattr(self, name) is not None and getattr(self, name) is not False:
                raise InputError(f"{name} needs the additive model, which classic AQ lacks.")
        return CoverOptions(
            classic=classic,
            maxstar=int(self.maxstar or (5 if classic else 1)),
            penalty=float(self.penalty),
            n_bins=int(self.n_bins),
            preferences=self.preferences,
            trim=self.trim,
            min_coverage=self.min_coverage,
            max_rules=self.max_rules,
        )

    def _style(self) -> Style:
        if self.pdo is None and self.base_score is None:
            return super()._style()
        if not self.crisp:
            raise InputError("pdo and base_score scale a scorecard, and need crisp.")
        pdo = _USUAL_PDO if self.pdo is None else self.pdo
        if not isinstance(pdo, Real) or not 1 <= float(pdo) <= 1e6:
            raise InputError(f"pdo must be a number from 1 to 1,000,000; got {pdo!r}.")
        if not isinstance(self.base_score, Real | None) or not abs(self.base_score or 0) <= 1e9:
            raise InputError(f"base_score must be a number; got {self.base_score!r}.")
        return Style(True, float(np.log(2) / pdo))

    def _read(self, X: Any, y: Any) -> tuple[Any, Encoded, np.ndarray]:
        self._options()
        return self._start_fit(X, y)

    def _grades(self, y: Any, classes: np.ndarray) -> np.ndarray | None:
        """Each class's place in the order, if the classes have one and are more than two."""
        order = declared_order(y) if self.order is None else list(self.order)
        if order is None or (self.order is None and len(classes) < 3):
            return None
        place_of = {label: place for place, label in enumerate(order)}
        for label in classes.tolist():
            if label not in place_of:
                raise InputError(f"order must list every class, but lacks {label!r}.")
        return np.argsort(np.argsort([place_of[label] for label in classes.tolist()])) if len(classes) > 1 else None

    def _targets(self, y: Any, weights: np.ndarray) -> Targets:
        classes, labels = encode_labels(y)
        grades = self._grades(y, classes)
        weights = class_weighted(weights, labels, classes, self.class_weight)
        return Targets(labels, labels, weights) if grades is None else Targets(grades[labels], labels, weights, True)

    def _loss(self, targets: Targets, rows: np.ndarray, weights: np.ndarray) -> Loss:
        n_classes = targets.values.max() + 1
        if (n_classes > 2 or targets.are_grades) and self._style().unit is not None:
            raise InputError(f"pdo and base_score need two classes with no order; there are {n_classes}.")
        return (Ordinal if targets.are_grades else LogLoss)(targets.values[rows], n_classes, weights)

    def make_engine(
        self, table: Encoded, classes: np.ndarray, labels: np.ndarray, weights: np.ndarray, rows: np.ndarray
    ) -> Engine:
        """Bin and index some rows for covering."""
        options = self._options()
        weights = class_weighted(self._independent(weights[rows]), labels[rows], classes, self.class_weight)
        most_rows = None if options.classic else self.max_samples
        sampled, weights = sample_rows(labels[rows], weights, most_rows, check_random_state(self.random_state))
        return Engine(table, labels, rows[sampled], weights, options)

    def prepare_fold(
        self, table: Encoded, classes: np.ndarray, labels: np.ndarray, weights: np.ndarray, split: Any
    ) -> CoveringFold:
        """A search's fast fitness: the cover alone."""
        return CoveringFold(self.make_engine(table, classes, labels, weights, split[0]), table, labels, split[1])

    def _classic(self, X: Any, y: Any, sample_weight: Any, counts: Any) -> RuleSet:
        X, table, labels = self._read(X, y)
        weights = RowWeights.of(sample_weight, counts, len(labels)).tally
        self._constraints(table)
        engine = self.make_engine(table, self.classes_, labels, weights, np.arange(len(labels)))
        cover = engine.induce(np.ones((1, len(table.names)), bool))
        classes = tuple(map(plain_value, self.classes_))
        order = np.argsort(-cover.weight, kind="stable")  # so that a tie goes to the greater t-weight
        rules = tuple(
            Rule(engine.conditions(cover, rule, table), ((classes[cover.label[rule]], float(cover.weight[rule])),))
            for rule in order[cover.weight[order] > 0]
        )
        base_points = tuple((cover.base_votes[0] + 0.0).tolist())
        ruleset = RuleSet(rules, classes, table.names, "best", base_points, categories=table.categories_used_by(rules))
        return in_units(ruleset, table).counted_on(X, labels, weights)

    def _ruleset(self, found: Finished, names: tuple[str, ...], y: Any) -> RuleSet:
        classes = tuple(map(plain_value, self.classes_))
        grades = self._grades(y, self.classes_)
        if grades is not None:
            return _graded(found, names, classes, grades)
        points = found.points.round(2) + 0.0
        parts = zip(found.premises[1:], points[1:], found.lifts[1:], strict=True)
        rules = tuple(Rule(premise, _by_class(own, lifts, classes)) for premise, own, lifts in parts)
        base_points = (0.0,) * (len(classes) - points.shape[1]) + tuple(points[0].tolist())
        base_score = None
        if self._style().unit is not None:
            base_score = float(_USUAL_BASE_SCORE if self.base_score is None else self.base_score)
        return RuleSet(rules, classes, names, "vote", base_points, found.unit, base_score=base_score)

    def rulesets(self, X: Any, y: Any, sample_weight: Any = None, counts: Any = None) -> Iterator[RuleSet]:
        if self._options().classic:
            return iter([self._classic(X, y, sample_weight, counts)])
        return super().rulesets(X, y, sample_weight, counts)
