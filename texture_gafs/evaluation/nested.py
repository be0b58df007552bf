"""How well a selector does on data that it has not seen."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone, is_classifier
from sklearn.metrics import check_scoring
from sklearn.utils import check_consistent_length, check_random_state

from texture_gafs._parallel import workers_for
from texture_gafs.criteria.narrowing import take_rows
from texture_gafs.criteria.refitting import weight_arguments
from texture_gafs.criteria.splits import Split, given_folds, make_folds
from texture_gafs.errors import InputError, check_count
from texture_gafs.evaluation.statistics import held_out_ratio, paired_interval, spread, stability
from texture_gafs.rules import AQClassifier
from texture_gafs.rules.encoding import as_table, column_names
from texture_gafs.selection import SubsetSelector


@dataclass(frozen=True, eq=False)
class Evaluation:
    """One entry for each outer split. `search_scores` are what the searches optimised, named by `search_label`."""

    scores: np.ndarray
    all_features_scores: np.ndarray
    search_scores: np.ndarray
    search_label: str
    masks: np.ndarray
    feature_names: tuple[str, ...]
    test_to_train: float

    @property
    def score(self) -> float:
        """The mean held-out score."""
        return float(self.scores.mean())

    @property
    def n_features(self) -> float:
        return float(self.masks.sum(axis=1).mean())

    @property
    def interval(self) -> tuple[float, float] | None:
        """A 95% interval for the gain over all features."""
        return paired_interval(self.scores - self.all_features_scores, self.test_to_train)

    @property
    def frequencies(self) -> pd.Series:
        """The share of splits that chose each feature, greatest first."""
        return pd.Series(self.masks.mean(axis=0), self.feature_names).sort_values(ascending=False, kind="stable")

    @property
    def stability(self) -> float | None:
        return stability(self.masks)

    def __str__(self) -> str:
        interval = (
            "" if self.interval is None else "; 95% interval of the gain {:+.3f} to {:+.3f}".format(*self.interval)
        )
        lines = [
            f"Held out: {self.score:.3f} ± {spread(self.scores):.3f}, with {self.n_features:.1f} features",
            f"All {len(self.feature_names)} features, held out: {self.all_features_scores.mean():.3f}{interval}",
            f"The search's own {self.search_label} (optimised, so no estimate): {self.search_scores.mean():.3f}",
        ]
        return "\n".join(lines + ([] if self.stability is None else [f"Stability: {self.stability:.2f}"]))


def fit_uninterrupted(selector: SubsetSelector, X: Any, y: Any, **arguments: Any) -> SubsetSelector:
    """A selector takes Ctrl-C as the end of its own search. Here it must end the whole evaluation."""
    if selector.fit(X, y, **arguments).result_.stop_reason == "interrupted":
        raise KeyboardInterrupt
    return selector


def evaluate_selection(
    selector: SubsetSelector,
    X: Any,
    y: Any,
    *,
    groups: Any = None,
    sample_weight: Any = None,
    cv: Any = 5,
    scoring: Any = None,
    n_jobs: int | None = None,
    random_state: Any = 0,
) -> Evaluation:
    """Run the selector inside each outer split and score it, and its estimator on all features, on the rest.

    `cv` is a number of shuffled folds, stratified and keeping `groups` whole, or any splitter. `scoring` is as
    in scikit-learn, and by default the estimator's own score.
    """
    if not isinstance(selector, SubsetSelector):
        raise InputError("Give a SubsetSelector. To evaluate a pipeline that holds one, use cross_val_score.")
    X, y = as_table(X), np.asarray(y)
    check_consistent_length(X, y, groups, sample_weight)
    if selector.checkpoint is not None or isinstance(selector.cv, list | tuple):
        raise InputError("A checkpoint or a list of splits fits one set of rows, so it cannot serve every outer split.")
    if isinstance(cv, Integral):
        check_count("cv", cv, 2)
        seed = random_state if isinstance(random_state, Integral) else check_random_state(random_state).randint(2**31)
        splits = make_folds(len(y), y if is_classifier(selector) else None, groups, int(cv), int(cv), int(seed))
    else:
        splits = given_folds(cv, X, y, groups)
    estimator = AQClassifier() if selector.estimator is None else selector.estimator
    scorer = check_scoring(estimator, scoring)

    def run(split: Split) -> tuple[Any, ...]:
        train, test = split
        (X_train, y_train, train_groups, train_weights), (X_test, y_test, _, test_weights) = (
            [take_rows(each, rows) for each in (X, y, groups, sample_weight)] for rows in (train, test)
        )
        fitted = fit_uninterrupted(clone(selector), X_train, y_train, groups=train_groups, sample_weight=train_weights)
        baseline = clone(fitted.seeded_estimator_).fit(X_train, y_train, **weight_arguments(estimator, train_weights))
        weighted = {} if test_weights is None else {"sample_weight": test_weights}
        scores = [scorer(model, X_test, y_test, **weighted) for model in (fitted, baseline)]
        return *scores, fitted.result_.score, fitted.support_, fitted.criterion_.label

    with workers_for(run, n_jobs, releases_gil=isinstance(estimator, AQClassifier)) as workers:
        scores, baselines, own, masks, labels = map(np.array, zip(*workers.map(splits), strict=True))
    return Evaluation(scores, baselines, own, str(labels[0]), masks, column_names(X), held_out_ratio(splits))
