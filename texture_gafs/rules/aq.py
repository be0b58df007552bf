"""The AQ rule learner as a scikit-learn classifier."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.utils import check_random_state

from texture_gafs._parallel import one_blas_thread
from texture_gafs.errors import InputError, check_choice, check_count
from texture_gafs.rules.aq_base import RefinedRules, categories_in
from texture_gafs.rules.base import RuleClassifier, encode_labels
from texture_gafs.rules.binning import MAX_BINS
from texture_gafs.rules.conditions import Rule
from texture_gafs.rules.encoding import Encoded, plain_value
from texture_gafs.rules.engine import PREFERENCES, TRIMS, CoveringFold, Engine, Options
from texture_gafs.rules.refining.finishing import Finished
from texture_gafs.rules.refining.learning import TrainingRows
from texture_gafs.rules.refining.losses import LogLoss
from texture_gafs.rules.refining.tuning import CRISP, GRADED, Tuning
from texture_gafs.rules.ruleset import RuleSet
from texture_gafs.rules.units import in_units
from texture_gafs.rules.weighting import checked_weights, distinct_rows, evidence_weights, sample_rows
from texture_gafs.values import Value


def _by_class(points: np.ndarray, classes: tuple[Value, ...]) -> tuple[tuple[Value, float], ...]:
    """The most favoured class first or, if none is favoured, the least."""
    if len(points) < len(classes):
        points = np.array([-points[0], points[0]]).clip(0)
    order = np.argsort(-points if points.max() > 0 else points, kind="stable")
    return tuple((classes[position], float(points[position])) for position in order if points[position])


class AQClassifier(RuleClassifier, RefinedRules):
    """Readable rules for numeric, categorical and missing values.

    Michalski's AQ covers each class with rules. These are then refined against the log loss: rules are added where
    residuals remain, points and thresholds are fitted together, and what does not earn its price is pruned.

    Parameters
    ----------
    mode : {"tolerant", "classic"}, default="tolerant"
        "classic" is AQ15, with no refinement: a cover that is consistent with the binned training rows, in which the
        best-matching rule decides.
    crisp : bool, default=False
        Thresholds only, and whole points: a scorecard to use by hand. Otherwise a condition may be a ramp.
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
        max_samples: int | None = 50_000,
        random_state: Any = 0,
    ) -> None:
        self.mode = mode
        self.crisp = crisp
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
        self.max_samples = max_samples
        self.random_state = random_state

    @property
    def _tuning(self) -> Tuning:
        return CRISP if self.crisp else GRADED

    def _options(self) -> Options:
        check_choice("mode", self.mode, ("tolerant", "classic"))
        check_choice("trim", self.trim, TRIMS)
        check_count("n_bins", self.n_bins, 2, MAX_BINS)
        for preference in self.preferences:
            check_choice("Each of preferences", preference, PREFERENCES)
        if self.maxstar is not None:
            check_count("maxstar", self.maxstar)
        self._limits()
        classic = self.mode == "classic"
        if classic and (self.crisp or self.max_conditions or self.max_rule_length):
            raise InputError("crisp, max_conditions and max_rule_length need the refinement, which classic AQ lacks.")
        return Options(
            classic=classic,
            maxstar=int(self.maxstar or (5 if classic else 1)),
            penalty=float(self.penalty),
            n_bins=int(self.n_bins),
            preferences=self.preferences,
            trim=self.trim,
            min_coverage=self.min_coverage,
            max_rules=self.max_rules,
        )

    def _sampled(
        self, classes: np.ndarray, labels: np.ndarray, weights: np.ndarray, rows: np.ndarray, most_rows: int | None
    ) -> tuple[np.ndarray, np.ndarray]:
        weights = evidence_weights(weights[rows], labels[rows], classes, self.class_weight)
        sampled, weights = sample_rows(labels[rows], weights, most_rows, check_random_state(self.random_state))
        return rows[sampled], weights

    def _training_rows(self, table: Encoded, y: np.ndarray, weights: np.ndarray, most_rows: int | None) -> TrainingRows:
        classes, labels = encode_labels(y)
        sampled = self._sampled(classes, labels, weights, np.arange(len(labels)), most_rows)
        rows, weights = distinct_rows(table, labels, *sampled)
        return TrainingRows(table.take(rows), LogLoss(labels[rows], len(classes)), weights)

    def make_engine(
        self, table: Encoded, classes: np.ndarray, labels: np.ndarray, weights: np.ndarray, rows: np.ndarray
    ) -> Engine:
        """Bin and index some rows for covering."""
        options = self._options()
        sampled = self._sampled(classes, labels, weights, rows, None if options.classic else self.max_samples)
        return Engine(table, labels, *sampled, options)

    def prepare_fold(
        self, table: Encoded, classes: np.ndarray, labels: np.ndarray, weights: np.ndarray, split: Any
    ) -> CoveringFold:
        """A search's fast fitness: the cover, with no refinement."""
        return CoveringFold(self.make_engine(table, classes, labels, weights, split[0]), table, labels, split[1])

    def _classic(self, table: Encoded, labels: np.ndarray, weights: np.ndarray) -> RuleSet:
        engine = self.make_engine(table, self.classes_, labels, weights, np.arange(len(labels)))
        cover = engine.induce(np.ones((1, len(table.names)), bool))
        classes = tuple(map(plain_value, self.classes_))
        order = np.argsort(-cover.weight, kind="stable")  # so that a tie goes to the greater t-weight
        rules = (
            Rule(engine.conditions(cover, rule, table), ((classes[cover.label[rule]], float(cover.weight[rule])),))
            for rule in order[cover.weight[order] > 0]
        )
        return RuleSet(tuple(rules), classes, table.names, "best", tuple((cover.base_votes[0] + 0.0).tolist()))

    def _ruleset(self, found: Finished, table: Encoded) -> RuleSet:
        classes = tuple(map(plain_value, self.classes_))
        points = found.points.round(2) + 0.0
        order = (rule for rule in np.argsort(-found.strengths, kind="stable") if rule and points[rule].any())
        rules = tuple(Rule(found.premises[rule], _by_class(points[rule], classes)) for rule in order)
        base = (0.0,) * (len(classes) - points.shape[1]) + tuple(points[0].tolist())
        return RuleSet(rules, classes, table.names, "vote", base, found.unit)

    def rulesets(self, X: Any, y: Any, sample_weight: Any = None) -> Iterator[RuleSet]:
        options = self._options()
        X, table, labels = self._start_fit(X, y)
        given = checked_weights(sample_weight, len(labels))
        if options.classic:
            found = iter([self._classic(table, labels, given)])
        else:
            training = self._training_rows(table, self.classes_[labels], given, self.max_samples)
            found = (self._ruleset(each, table) for each in self._refine(training))
        for ruleset in found:
            categories = categories_in([rule.conditions for rule in ruleset], table)
            yield in_units(replace(ruleset, categories=categories), table).counted_on(X, labels, given)

    @one_blas_thread
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn the rules. Whole-number weights count as repeated rows; other weights are relative."""
        self.ruleset_ = next(self.rulesets(X, y, sample_weight))
        return self
