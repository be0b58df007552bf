"""The one table of examples: where their features come from, their targets, groups and times, and the outer splits."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np
import pandas as pd
from sklearn.base import clone

from texture_gafs.criteria.narrowing import take_rows
from texture_gafs.criteria.refitting import weight_arguments
from texture_gafs.criteria.splits import Split, make_folds
from texture_gafs.selection import SubsetSelector


class Features(Protocol):
    """`input` is what a model needs to compute them."""

    @property
    def input(self) -> Any: ...

    def of(self, rows: np.ndarray) -> Any:
        """A table with a row for each of these examples."""


class FeatureSource(Protocol):
    @property
    def X(self) -> Any:
        """The examples as they are held."""

    def fit(self, rows: np.ndarray, y: np.ndarray) -> Features:
        """Settle, from these examples alone, whatever the features must learn."""


@dataclass(frozen=True)
class Columns:
    """Features that learn nothing."""

    X: Any
    input: Any = None

    def fit(self, rows: np.ndarray, y: np.ndarray) -> "Columns":
        return self

    def of(self, rows: np.ndarray) -> Any:
        return take_rows(self.X, rows)


@dataclass(frozen=True)
class Sample:
    """`hold_outs` divides each split's training rows for the methods that use one hold-out.

    `changes` names what was done to each example that is a changed copy, and is empty for an original.
    """

    source: FeatureSource
    y: np.ndarray
    groups: np.ndarray | None
    splits: list[Split]
    hold_outs: list[Split] | None = None
    times: np.ndarray | None = None
    weights: np.ndarray | None = None
    changes: np.ndarray | None = None
    hold_out_folds: int = 2  # the papers' shares: one half for textures, and one seventh for eigen-features

    @property
    def X(self) -> Any:
        return self.source.X

    def trial(self, number: int, seed: int) -> "Trial":
        return Trial(self, *self.splits[number], number, seed + number)

    def units(self, rows: np.ndarray) -> np.ndarray:
        """For each row, a number that the rows which depend on it share."""
        if self.groups is not None:
            return self.groups[rows]
        return (
            rows
            if self.times is None
            else np.searchsorted(np.quantile(self.times[rows], np.arange(1, 10) / 10), self.times[rows])
        )


class Trial:
    """One outer split or, with no `test` rows, the rows of the model that is kept."""

    def __init__(self, sample: Sample, train: np.ndarray, test: np.ndarray, number: int, seed: int) -> None:
        self.sample, self.train, self.test, self.number, self.seed = sample, train, test, number, seed
        self.y, self.y_test = sample.y[train], sample.y[test]
        self.groups, self.times, self.weights = (
            take_rows(each, train) for each in (sample.groups, sample.times, sample.weights)
        )
        # One group, or one moment, is all that the outer split may leave. Inner folds can then only divide its rows.
        self.groups, self.times = (
            None if each is None or len(pd.unique(each)) < 2 else each for each in (self.groups, self.times)
        )
        self.features = sample.source.fit(train, self.y)
        self.X = self.features.of(train)
        self.X_test: Any = self.features.of(test) if len(test) else None

    @cached_property
    def hold_out(self) -> Split:
        """The training rows that train, and those that validate."""
        if self.sample.hold_outs is not None:
            return self.sample.hold_outs[self.number]
        return make_folds(len(self.y), self.y, self.groups, self.sample.hold_out_folds, 1, self.seed, self.times)[0]

    def fitted(self, estimator: Any) -> Any:
        """A copy, fitted on the training rows. A selector's own folds respect the same groups and order."""
        if not isinstance(estimator, SubsetSelector):
            return clone(estimator).fit(self.X, self.y, **weight_arguments(estimator, self.weights))
        return clone(estimator).fit(self.X, self.y, groups=self.groups, sample_weight=self.weights, times=self.times)
