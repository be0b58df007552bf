"""The one table of labelled examples, and the folds into which cross-validation cuts it."""

from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Generic, Protocol, TypeVar

import numpy as np
import pandas as pd
from sklearn.base import clone

from texture_gafs.criteria.refitting import weight_arguments
from texture_gafs.criteria.subsetting import estimator_for, take_rows
from texture_gafs.datatypes.cells import CellFormat
from texture_gafs.features.featurizers import Featurizer
from texture_gafs.rules.preprocessing.weighting import RowWeights
from texture_gafs.selection import SubsetSelector
from texture_gafs.stats.sample_design import SampleDesign, draw_cases
from texture_gafs.stats.splits import Split, make_folds, quantile_bins

_TIME_BLOCKS = 10
_MOST_CASES = 20_000


class _Targets(Protocol):
    def classes_among(self, y: np.ndarray) -> list[Any]: ...


TaskType = TypeVar("TaskType", bound=_Targets)  # a task is given its dataset, so that cannot name it


@dataclass(frozen=True, eq=False, kw_only=True)
class Dataset(Generic[TaskType]):
    """Labelled examples, with the featurizer and the task that suit them, and their cross-validation splits.

    Attributes
    ----------
    examples, y : the examples, and each one's class or number
    featurizer, task : how the examples become features, and what is to be learnt from those
    splits : the training and test rows of each outer fold
    groups, times, weights : of each example, where there are any. A split keeps a group whole, and tests later times.
    parts : if the weights count cases, the random part of the cases that each row belongs to
    augmentations : what was done to each augmented copy; empty for an original
    final_rows : those that train the model that is kept, if not all do
    hold_outs, hold_out_folds : for the published methods, which validate on one hold-out of the training rows: either
        that of each split, or the number of parts of which one is held out
    description, unit, target, notes : for the reader
    split : how the splits were drawn. If `is_in_doubt`, a plain shuffle is measured too.
    guides_learning : whether the search and the rules heed the groups and times, as the estimate does
    cells : how a table wrote its cells, which the exports must know
    options : those that the data were loaded with
    """

    examples: Any = field(repr=False)
    y: np.ndarray = field(repr=False)
    featurizer: Featurizer = field(repr=False)
    task: TaskType = field(repr=False)
    splits: list[Split] = field(repr=False)
    groups: np.ndarray | None = field(default=None, repr=False)
    times: np.ndarray | None = field(default=None, repr=False)
    weights: np.ndarray | None = field(default=None, repr=False)
    parts: np.ndarray | None = field(default=None, repr=False)
    augmentations: np.ndarray | None = field(default=None, repr=False)
    final_rows: np.ndarray | None = field(default=None, repr=False)
    hold_outs: list[Split] | None = field(default=None, repr=False)
    hold_out_folds: int = 2
    description: str
    unit: str
    target: str = "y"
    notes: list[str] = field(default_factory=list)
    split: str = ""
    is_in_doubt: bool = False
    guides_learning: bool = True
    cells: CellFormat = field(default_factory=CellFormat, repr=False)
    seed: int = 0
    options: dict[str, Any] = field(default_factory=dict, repr=False)

    @property
    def X(self) -> Any:
        """The table, the paper's texture features unless others were named, the aligned images, or pixels."""
        return self.examples.X

    @cached_property
    def classes(self) -> list[Any]:
        return self.task.classes_among(self.y)

    def for_comparison(self) -> "Dataset":
        return replace(self, examples=self.examples.as_published())

    def fold(self, number: int) -> "Fold":
        return Fold(self, *self.splits[number], number)

    @property
    def final_train(self) -> np.ndarray:
        return np.arange(len(self.y)) if self.final_rows is None else self.final_rows

    def final_fold(self) -> "Fold":
        """The rows that train the model that is kept. It has no test rows."""
        return Fold(self, self.final_train, self.final_train[:0], None)

    def blocks(self, rows: np.ndarray) -> np.ndarray:
        """For each row, a number that the rows which are not independent of it share."""
        if self.groups is not None:
            return self.groups[rows]
        if self.times is not None:
            return quantile_bins(self.times[rows], _TIME_BLOCKS)
        return rows if self.parts is None else self.parts[rows]

    def design(self, rows: np.ndarray) -> SampleDesign:
        """An example that is among the rows several times still counts once."""
        shares = 1 / np.bincount(rows)[rows]
        weights = shares if self.weights is None else shares * self.weights[rows]
        is_clustered = self.groups is not None or self.times is not None
        return SampleDesign(self.blocks(rows), weights, shares if self.parts is None else weights, is_clustered)


def _if_varied(values: np.ndarray | None) -> np.ndarray | None:
    """One group, or one moment, may be all that an outer split leaves. Inner folds can then only divide its rows."""
    return None if values is None or len(pd.unique(values)) < 2 else values


def narrowed(estimator: Any, X: pd.DataFrame, columns: list[str]) -> Any:
    """For some of the columns, which must be in the order that they have in X."""
    return estimator_for(estimator, tuple(X.columns), X.columns.isin(columns))


class TrainingSet:
    """Features and targets to learn from, with all that an inner cross-validation must respect.

    `weights` are relative unless they `are_counts`. The folds keep `parts` whole where there are no groups.
    """

    def __init__(
        self,
        X: Any,
        y: np.ndarray,
        *,
        groups: np.ndarray | None = None,
        times: np.ndarray | None = None,
        weights: np.ndarray | None = None,
        are_counts: bool = False,
        parts: np.ndarray | None = None,
        seed: int = 0,
        guides_learning: bool = True,
    ) -> None:
        self.X = X
        self.y = y
        self.groups = _if_varied(groups)
        self.times = _if_varied(times)
        self.learning_groups = self.groups if guides_learning else None
        self.learning_times = self.times if guides_learning else None
        self.weights = weights
        self.are_counts = are_counts
        self.parts = _if_varied(parts) if self.groups is None and self.times is None else None
        self.seed = seed

    def inner_splits(self, strata: np.ndarray | None, n_folds: int) -> list[Split]:
        groups = self.groups if self.parts is None else self.parts
        return make_folds(len(self.y), strata, groups, n_folds, n_folds, self.seed, self.times)

    @property
    def hold_out(self) -> Split:
        """The rows that train, and those that validate, for a method that uses a single hold-out."""
        return self.inner_splits(self.y, 2)[0]

    def fit(self, estimator: Any, columns: list[str] | None = None, rows: np.ndarray | None = None) -> Any:
        """A copy of the estimator, fitted on all of the features and rows or on some."""
        X = self.X if columns is None else self.X[columns]
        estimator = estimator if columns is None else narrowed(estimator, self.X, columns)
        groups = self.learning_groups if self.parts is None else self.parts
        by_row = [X, self.y, groups, self.learning_times, self.weights]
        X, y, groups, times, weights = by_row if rows is None else (take_rows(each, rows) for each in by_row)
        dependence = {"groups": groups, "times": times} if isinstance(estimator, SubsetSelector) else {}
        return clone(estimator).fit(X, y, **dependence, **weight_arguments(estimator, weights, self.are_counts))

    @property
    def row_weights(self) -> RowWeights:
        sample_weight, counts = (None, self.weights) if self.are_counts else (self.weights, None)
        return RowWeights.of(sample_weight, counts, len(self.y))

    def cases(self) -> np.ndarray | slice:
        """For what takes no weights: a row for each of a sample of the cases, if the rows are counted."""
        if self.weights is None or not self.are_counts:
            return slice(None)
        return draw_cases(self.weights, _MOST_CASES, self.seed)


class Fold(TrainingSet):
    """One outer split, with features that were fitted on its training rows alone. The final fold has no `number`."""

    def __init__(self, dataset: Dataset, train: np.ndarray, test: np.ndarray, number: int | None) -> None:
        features = dataset.examples.fold_features(dataset.featurizer, train, dataset.y[train], test)
        super().__init__(
            features.X,
            dataset.y[train],
            groups=take_rows(dataset.groups, train),
            times=take_rows(dataset.times, train),
            weights=take_rows(dataset.weights, train),
            are_counts=dataset.parts is not None,
            parts=take_rows(dataset.parts, train),
            seed=dataset.seed + (number or 0),
            guides_learning=dataset.guides_learning,
        )
        self.dataset = dataset
        self.train = train
        self.test = test
        self.number = number
        self.featurizer = features.featurizer
        self.variance_shares = features.variance_shares
        self.X_test = features.X_test
        self.y_test = dataset.y[test]
        self.weights_test = take_rows(dataset.weights, test)
        self.design_effect = 1.0  # until its task has measured it

    def testing(self, rows: np.ndarray) -> "Fold":
        """With some of its training rows in place of the test rows, for an inner split."""
        fold = copy(self)
        fold.test = self.train[rows]
        fold.X_test = self.X.iloc[rows]
        fold.y_test = self.y[rows]
        fold.weights_test = take_rows(self.weights, rows)
        return fold

    def with_features(self, X: pd.DataFrame | None) -> "Fold":
        """The same split of other features, which have a row for each example. None leaves it as it is."""
        fold = copy(self)
        if X is not None:
            fold.X = X.iloc[self.train]
            fold.X_test = X.iloc[self.test]
        return fold

    @property
    def blocks(self) -> np.ndarray:
        """Those of the training rows, numbered from 0."""
        return pd.factorize(self.dataset.blocks(self.train))[0]

    @property
    def has_repeated_measures(self) -> bool:
        """Whether groups have two rows or more on average, not counting patches or augmented copies of an image."""
        if self.groups is None or self.dataset.hold_outs is not None or self.dataset.augmentations is not None:
            return False
        return len(self.groups) >= 2 * len(pd.unique(self.groups))

    @cached_property
    def hold_out(self) -> Split:
        if self.dataset.hold_outs is not None and self.number is not None:
            return self.dataset.hold_outs[self.number]
        return self.inner_splits(self.y, self.dataset.hold_out_folds)[0]
