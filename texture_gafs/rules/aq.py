"""The AQ rule learner as a scikit-learn classifier."""

from collections.abc import Sequence
from numbers import Real
from typing import Any, Self

import numpy as np
from sklearn.utils import check_random_state

from texture_gafs.errors import InputError, check_choice, check_count
from texture_gafs.rules.base import RuleClassifier
from texture_gafs.rules.binning import MAX_BINS
from texture_gafs.rules.conditions import Rule
from texture_gafs.rules.encoding import Encoded, plain_value
from texture_gafs.rules.engine import PREFERENCES, TRIMS, Engine, Options
from texture_gafs.rules.ruleset import RuleSet
from texture_gafs.rules.weighting import checked_weights, evidence_weights, sample_rows


class AQClassifier(RuleClassifier):
    """Readable rules by Michalski's AQ covering algorithm, for numeric, nominal and missing values.

    Parameters
    ----------
    mode : {"tolerant", "classic"}, default="tolerant"
        "tolerant" keeps only significant rules and conditions, and lets the rules vote. "classic" is AQ15:
        a cover that is consistent with the binned training rows, in which the best-matching rule decides.
    maxstar : int, optional
        How many partial rules the star keeps: by default 1 when tolerant and 5 when classic.
    penalty : float, default=1.0
        Scales the evidence that a rule or condition must bring (tolerant). Higher gives fewer.
    max_rules : int, optional
        Keep at most this many rules. Each class's best rule is the last to go.
    min_coverage : float, default=0
        Truncation: drop rules whose t-weight is lower, except each class's heaviest.
    preferences : sequence of {"new", "total", "conditions"}, default=("new", "conditions")
        How the classic star ranks rules: most newly covered positives, most positives, fewest conditions.
    trim : {"general", "minimal", "specific"}, default="general"
        Leave a classic rule as wide as the negatives allow, shrink its conditions to the positives that it
        covers, or also describe those positives on every other feature.
    n_bins : int, default=16
        Quantile bins for a numeric column. Up to 15 cuts at class boundaries are added.
    nominal : sequence of int or str, optional
        Columns of numbers that are codes. Text, categorical and boolean columns are always nominal.
    class_weight : dict or "balanced", optional
    max_samples : int or None, default=50_000
        Past this many rows the tolerant learner works on a stratified sample that spares rare classes.
    random_state : int, RandomState or None, default=0
        Draws that sample. Nothing else is random.

    Attributes
    ----------
    ruleset_ : RuleSet
    classes_, n_features_in_, feature_names_in_

    Examples
    --------
    >>> model = AQClassifier().fit([[0], [1], [2], [7], [8], [9]], list("aaabbb"))
    >>> print(model.ruleset_.rules[0])
    if x0 <= 4 then a
    """

    def __init__(
        self,
        mode: str = "tolerant",
        *,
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

    def _options(self) -> Options:
        check_choice("mode", self.mode, ("tolerant", "classic"))
        check_choice("trim", self.trim, TRIMS)
        check_count("n_bins", self.n_bins, 2, MAX_BINS)
        for preference in self.preferences:
            check_choice("Each of preferences", preference, PREFERENCES)
        for name in ("maxstar", "max_rules", "max_samples"):
            if getattr(self, name) is not None:
                check_count(name, getattr(self, name))
        for name in ("penalty", "min_coverage"):
            if not isinstance(getattr(self, name), Real) or not getattr(self, name) >= 0:
                raise InputError(f"{name} must be a number, at least 0; got {getattr(self, name)!r}.")
        classic = self.mode == "classic"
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

    def make_engine(
        self, table: Encoded, classes: np.ndarray, labels: np.ndarray, weights: np.ndarray, rows: np.ndarray
    ) -> Engine:
        """Bin and index some rows as `fit` would. Criteria use this to try many subsets on one fold."""
        options = self._options()
        weights = evidence_weights(weights[rows], labels[rows], classes, self.class_weight)
        limit = None if options.classic else self.max_samples
        sampled, weights = sample_rows(labels[rows], weights, limit, check_random_state(self.random_state))
        return Engine(table, labels, rows[sampled], weights, options)

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Induce the rules. Whole-number weights count as repeated rows; other weights are relative."""
        X, table, labels = self._start_fit(X, y)
        weights = checked_weights(sample_weight, len(labels))
        engine = self.make_engine(table, self.classes_, labels, weights, np.arange(len(labels)))
        induced = engine.induce(np.ones((1, len(table.names)), bool))
        classes = tuple(map(plain_value, self.classes_))
        rules = [
            Rule(engine.conditions(induced, rule, table), classes[label], float(weight))
            for rule, (label, weight) in enumerate(zip(induced.label, induced.weight, strict=True))
            if weight > 0
        ]
        if engine.options.classic:
            rules.sort(key=lambda rule: -rule.weight)  # so that a tie goes to the greater t-weight
        decision: Any = "best" if engine.options.classic else "vote"
        base_votes = tuple((induced.base_votes[0] + 0.0).tolist())
        ruleset = RuleSet(tuple(rules), classes, table.names, decision, base_votes, induced.near, induced.unknown)
        self.ruleset_ = ruleset.counted_on(X, labels, weights)
        return self
