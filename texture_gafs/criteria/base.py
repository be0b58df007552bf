"""What a criterion is, and the problem that it is bound to."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, is_classifier

from texture_gafs.criteria.pca_prior import component_worth
from texture_gafs.criteria.subsetting import estimator_for, take, take_rows
from texture_gafs.errors import InputError
from texture_gafs.rules.base import RuleLearner, encode_labels
from texture_gafs.rules.preprocessing.encoding import Encoded, column_names, encode
from texture_gafs.rules.preprocessing.ordering import canonical_order
from texture_gafs.rules.preprocessing.units import without_units
from texture_gafs.rules.preprocessing.weighting import RowWeights, sample_rows
from texture_gafs.stats.splits import Split, quantile_bins
from texture_gafs.stats.time_to_event import as_plain_target

Scorer = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Problem:
    """Data, an estimator and fixed splits. `costs` has one entry for each column.

    `sample_weight` has a mean of 1, unless the weights `are_counts`.
    """

    X: Any
    y: np.ndarray
    estimator: Any
    splits: list[Split]
    sample_weight: np.ndarray | None = None
    costs: np.ndarray | None = None
    are_counts: bool = False

    def narrowed_to(self, mask: np.ndarray) -> "Problem":
        X = take(self.X, slice(None), mask)
        estimator = estimator_for(self.estimator, self.names, mask)
        return replace(self, X=X, estimator=estimator, costs=None if self.costs is None else self.costs[mask])

    @cached_property
    def names(self) -> tuple[str, ...]:
        return column_names(self.X)

    def _encode(self) -> Encoded:
        if isinstance(self.estimator, RuleLearner):
            return encode(self.X, self.estimator.nominal)
        if isinstance(self.X, pd.DataFrame) and any(kind.kind in "mM" for kind in self.X.dtypes):
            # A pipeline may know what to do with dates. For the filters their order is enough.
            return encode(self.X.apply(lambda column: column.rank() if column.dtype.kind in "mM" else column))
        return encode(self.X.toarray() if issparse(self.X) else self.X)

    @cached_property
    def table(self) -> Encoded:
        return self._encode()

    @cached_property
    def unitless_table(self) -> Encoded:
        """For rules and rankings, which must not depend on a column's unit."""
        return without_units(self._encode())

    @cached_property
    def classes_and_labels(self) -> tuple[np.ndarray, np.ndarray]:
        """For a regressor, the target is cut at its quintiles, which is what the filters need."""
        if is_classifier(self.estimator):
            return encode_labels(self.y)
        return encode_labels(quantile_bins(as_plain_target(self.y), 5, self.weights))

    @cached_property
    def weights(self) -> np.ndarray:
        return np.ones(len(self.y)) if self.sample_weight is None else self.sample_weight

    @cached_property
    def evidence(self) -> np.ndarray:
        """What each row is worth, in rows of equal weight."""
        return self.weights if self.are_counts else RowWeights.of(self.weights, None, len(self.y)).evidence

    @cached_property
    def component_worth(self) -> np.ndarray:
        if not is_classifier(self.estimator) or self.table.is_categorical.any() or np.isnan(self.table.values).any():
            raise InputError("component_prior needs a classifier, and columns that are principal components.")
        return component_worth(self.table.values, self.classes_and_labels[1])

    @cached_property
    def n_validated(self) -> float:
        """How many rows the splits score on. Each counts once, or as its weight says."""
        rows = np.unique(np.concatenate([validation for _, validation in self.splits]))
        return float(self.evidence[rows].sum())

    def merged(self, most_rows: int, seed: int) -> "Problem":
        """Each different row of a sample once, with its copies' weight. The splits no longer apply."""
        labels = self.classes_and_labels[1]
        _, rows, weights = canonical_order(self.unitless_table, labels, self.weights)
        sampled, weights = sample_rows(labels[rows], weights, most_rows, np.random.RandomState(seed))
        rows = rows[sampled]
        return replace(
            self, X=take_rows(self.X, rows), y=self.y[rows], splits=[], sample_weight=weights, are_counts=True
        )


class FoldScorer:
    """A scorer that is a mean over folds, and so can be raced."""

    @property
    def n_folds(self) -> int:
        raise NotImplementedError

    def on_fold(self, number: int, masks: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def __call__(self, masks: np.ndarray) -> np.ndarray:
        return sum((self.on_fold(number, masks) for number in range(self.n_folds)), np.zeros(len(masks))) / self.n_folds


class Criterion(BaseEstimator):
    """Settings only. `bind` does the work that all subsets share, once."""

    label = "score"
    rescores_finalists = False

    def bind(self, problem: Problem) -> Scorer:
        """A pure, picklable function from masks (subsets × features) to scores, higher better.

        If it has `releases_gil = True`, it is run on threads instead of processes.
        """
        raise NotImplementedError

    def objective(self, problem: Problem, scores: np.ndarray, masks: np.ndarray) -> np.ndarray:
        """What the search maximises."""
        return scores
