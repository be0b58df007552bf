"""wittgenstein's RIPPER and IREP as a multiclass scikit-learn classifier that gives a `RuleSet`."""

import random
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils import Tags, check_random_state

from texture_gafs.errors import check_choice, check_count
from texture_gafs.rules.base import RuleClassifier
from texture_gafs.rules.covering._cuts import short_number_between
from texture_gafs.rules.preprocessing.encoding import Encoded, plain_value
from texture_gafs.rules.preprocessing.units import in_units
from texture_gafs.rules.ruleset.conditions import Condition, Rule
from texture_gafs.rules.ruleset.ruleset import RuleSet

_GLOBAL_RANDOM = threading.Lock()
_MISSING = -1
_FEW_ROWS = 20


@contextmanager
def _borrowed_random() -> Iterator[None]:
    """wittgenstein reseeds the global generators, so take turns and put them back."""
    # It also warns, past any filter, of every class for which it finds no rule.
    with _GLOBAL_RANDOM, warnings.catch_warnings(record=True):
        states = random.getstate(), np.random.get_state()
        try:
            yield
        finally:
            random.setstate(states[0])
            np.random.set_state(states[1])


def _equal_frequency_cuts(column: np.ndarray, n_bins: int) -> np.ndarray:
    known = column[~np.isnan(column)]
    distinct = np.unique(known)
    below = distinct
    if len(distinct) > n_bins:
        below = np.unique(np.quantile(known, np.arange(1, n_bins) / n_bins, method="inverted_cdf"))
    below = below[below < distinct.max(initial=-np.inf)]
    # A cut at a training value would put that value on either side, as it is stored in single or double precision.
    above = distinct[np.searchsorted(distinct, below) + 1]
    return np.array(list(map(short_number_between, below, above)))


def _conditions(table: Encoded, cuts: dict[int, np.ndarray], feature: int, code: int) -> list[Condition]:
    name = table.names[feature]
    categories = table.categories[feature]
    if code == _MISSING:
        return [Condition(name, "is missing")]
    if categories is not None:
        return [Condition(name, "in", values=(categories[code],))]
    edges = cuts[feature].tolist()
    lower = [Condition(name, ">", edges[code - 1])] if code > 0 else []
    upper = [Condition(name, "<=", edges[code])] if code < len(edges) else []
    return lower + upper or [Condition(name, "is known")]


class RipperClassifier(RuleClassifier):
    """RIPPER or IREP, by wittgenstein, for any number of classes.

    As in Cohen's RIPPER, classes are learnt from the rarest up and the commonest is the default. The first
    rule that a row meets decides. Numeric columns are binned here, so that the thresholds are exact.

    Parameters
    ----------
    algorithm : {"ripper", "irep"}, default="ripper"
    n_bins : int, default=10
        Equal-frequency bins for a numeric column.
    nominal : sequence of int or str, optional
        Columns of numbers that are codes.
    random_state : int, RandomState or None, default=0

    Attributes
    ----------
    ruleset_ : RuleSet
    classes_, n_features_in_, feature_names_in_
    """

    def __init__(
        self,
        algorithm: str = "ripper",
        *,
        n_bins: int = 10,
        nominal: Sequence[int | str] | None = None,
        random_state: Any = 0,
    ) -> None:
        self.algorithm = algorithm
        self.n_bins = n_bins
        self.nominal = nominal
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # wittgenstein tests one bin at a time, not a threshold
        return tags

    def _learn_class(self, codes: np.ndarray, is_positive: np.ndarray, seed: int) -> list[list[tuple[int, int]]]:
        """Rules as lists of (feature, code)."""
        import wittgenstein

        # Of a handful of rows it would prune on too few, and keep no rule, so each is shown several times.
        copies = 1 if len(codes) >= _FEW_ROWS else 10
        codes = codes.repeat(copies, axis=0)
        is_positive = is_positive.repeat(copies)
        # It reads the index and the names as its own, and would bin numbers again.
        frame = pd.DataFrame(np.char.add("v", codes.astype(str)), dtype=object).add_prefix("f")
        learner = {"ripper": wittgenstein.RIPPER, "irep": wittgenstein.IREP}[self.algorithm](random_state=seed)
        with _borrowed_random():
            learner.fit(frame, is_positive.astype(int), pos_class=1)
        return [[(int(test.feature[1:]), int(test.val[1:])) for test in rule.conds] for rule in learner.ruleset_.rules]

    def fit(self, X: Any, y: Any) -> Self:
        """Learn the rules."""
        check_choice("algorithm", self.algorithm, ("ripper", "irep"))
        check_count("n_bins", self.n_bins, 2)
        X, table, labels = self._start_fit(X, y)
        seed = int(check_random_state(self.random_state).randint(1, 2**31 - 1))
        codes = table.values.copy()
        cuts = {}
        for feature in np.flatnonzero(~table.is_categorical).tolist():
            cuts[feature] = _equal_frequency_cuts(codes[:, feature], self.n_bins)
            codes[:, feature] = np.searchsorted(cuts[feature], codes[:, feature])
        codes = np.where(np.isnan(table.values), _MISSING, codes).astype(int)

        classes = tuple(map(plain_value, self.classes_))
        sizes = np.bincount(labels)
        *rarer, commonest = np.argsort(sizes, kind="stable")
        rules = []
        remaining = np.ones(len(labels), bool)
        for label in rarer:
            for tests in self._learn_class(codes[remaining], labels[remaining] == label, seed):
                conditions = [each for test in tests for each in _conditions(table, cuts, *test)]
                rules.append(Rule(tuple(conditions), ((classes[label], 1.0),)))
            remaining &= labels != label
        rules.append(Rule((), ((classes[commonest], 1.0),)))
        log_priors = tuple(np.log(sizes / sizes.sum()).tolist())
        categories = table.categories_used_by(rules)
        ruleset = RuleSet(tuple(rules), classes, table.names, "best", log_priors, categories=categories)
        self.ruleset_ = in_units(ruleset, table).counted_on(X, labels, np.ones(len(labels)))
        return self
