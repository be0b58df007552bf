"""How well a selector does on data that it has not seen."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.base import clone, is_classifier
from sklearn.metrics import check_scoring
from sklearn.utils import check_consistent_length, check_random_state

from texture_gafs.criteria.refitting import own_score
from texture_gafs.criteria.subsetting import take_rows
from texture_gafs.dataset import TrainingSet
from texture_gafs.errors import InputError, check_count
from texture_gafs.evaluation.nested_cv import NestedCV, uninterrupted
from texture_gafs.evaluation.statistics import held_out_ratio, paired_interval, spread, stability
from texture_gafs.rules.preprocessing.encoding import as_table, column_names
from texture_gafs.rules.preprocessing.weighting import RowWeights
from texture_gafs.rules.protocols import ScoresMasks
from texture_gafs.selection import SubsetSelector
from texture_gafs.stats.splits import Split, given_folds, make_folds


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
        baseline = f"All {len(self.feature_names)} features, held out: {self.all_features_scores.mean():.3f}"
        if self.interval is not None:
            baseline += "; 95% interval of the gain {:+.3f} to {:+.3f}".format(*self.interval)
        lines = [
            f"Held out: {self.score:.3f} ± {spread(self.scores):.3f}, with {self.n_features:.1f} features",
            baseline,
            f"The search's own {self.search_label} (optimised, so no estimate): {self.search_scores.mean():.3f}",
        ]
        if self.stability is not None:
            lines.append(f"Stability: {self.stability:.2f}")
        return "\n".join(lines)


def evaluate_selection(
    selector: SubsetSelector,
    X: Any,
    y: Any,
    *,
    groups: Any = None,
    times: Any = None,
    sample_weight: Any = None,
    cv: Any = 5,
    scoring: Any = None,
    n_jobs: int | None = None,
    random_state: Any = 0,
) -> Evaluation:
    """Run the selector inside each outer split and score it, and its estimator on all features, on the rest.

    `cv` is a number of shuffled folds, stratified and keeping `groups` whole, or any splitter. Given `times`,
    the folds test later rows. `scoring` is as in scikit-learn, and by default the estimator's own score.
    """
    if not isinstance(selector, SubsetSelector):
        raise InputError("Give a SubsetSelector. To evaluate a pipeline that holds one, use cross_val_score.")
    X = X.tocsr() if issparse(X) else as_table(X)
    estimator = selector.estimator_for(y)
    selector = clone(selector).set_params(estimator=estimator)
    y = np.asarray(y)
    weights = None if sample_weight is None else RowWeights.of(sample_weight, None, len(y)).tally
    check_consistent_length(X, y, groups, times, sample_weight)
    if selector.checkpoint is not None or isinstance(selector.cv, list | tuple):
        raise InputError("A checkpoint or a list of splits fits one set of rows, so it cannot serve every outer split.")
    if isinstance(cv, Integral):
        check_count("cv", cv, 2)
        seed = random_state if isinstance(random_state, Integral) else check_random_state(random_state).randint(2**31)
        splits = make_folds(len(y), y if is_classifier(estimator) else None, groups, int(cv), int(cv), int(seed), times)
    else:
        splits = given_folds(cv, X, y, groups, times)

    def run(split: Split) -> tuple[Any, ...]:
        train, test = split
        training = TrainingSet(
            take_rows(X, train),
            y[train],
            groups=take_rows(groups, train),
            times=take_rows(times, train),
            weights=take_rows(weights, train),
        )
        fitted = uninterrupted(training.fit(selector))
        baseline = training.fit(fitted.seeded_estimator_)
        measure = own_score if scoring is None else check_scoring(baseline, scoring)
        weighted = {} if weights is None else {"sample_weight": weights[test]}
        scores = [measure(model, take_rows(X, test), y[test], **weighted) for model in (fitted, baseline)]
        return *scores, fitted.result_.score, fitted.support_, fitted.criterion_.label

    nested = NestedCV(splits.__getitem__, len(splits), {"selector": run}, n_jobs, isinstance(estimator, ScoresMasks))
    scores, baselines, own, masks, labels = map(np.array, zip(*nested.run()["selector"], strict=True))
    return Evaluation(scores, baselines, own, str(labels[0]), masks, column_names(X), held_out_ratio(splits))
