"""Labelled rows with their outer splits: what every comparison runs on."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from texture_gafs.criteria.narrowing import take_rows
from texture_gafs.criteria.splits import Split, make_folds
from texture_gafs.features import EigenFeatures


@dataclass(frozen=True)
class Trial:
    """One outer split. `guide` divides the training rows into those that induce and those that guide."""

    X: pd.DataFrame
    y: np.ndarray
    groups: np.ndarray | None
    guide: Split
    X_test: pd.DataFrame
    y_test: np.ndarray
    eigen: EigenFeatures | None


@dataclass(frozen=True)
class Sample:
    """`X` holds features or, if `eigen` is set, the images on which it is fitted anew in each split."""

    X: Any
    y: np.ndarray
    groups: np.ndarray | None
    splits: list[Split]
    guides: list[Split] | None = None
    eigen: EigenFeatures | None = None

    def features(self, train: np.ndarray, *others: np.ndarray) -> tuple[EigenFeatures | None, list[pd.DataFrame]]:
        """The features of each set of rows, and the eigen-features that were fitted on the first."""
        parts = [take_rows(self.X, rows) for rows in (train, *others)]
        if self.eigen is None:
            return None, parts
        eigen = clone(self.eigen).fit(parts[0], self.y[train])
        return eigen, [pd.DataFrame(eigen.transform(part), columns=eigen.names_) for part in parts]

    def trial(self, number: int, seed: int) -> Trial:
        train, test = self.splits[number]
        eigen, (X, X_test) = self.features(train, test)
        y, groups = self.y[train], take_rows(self.groups, train)
        if self.guides is not None:
            guide = self.guides[number]
        else:  # the papers' shares: one half for textures, and one seventh for eigen-features
            guide = make_folds(len(y), y, groups, 2 if eigen is None else 7, 1, seed + number)[0]
        return Trial(X, y, groups, guide, X_test, self.y[test], eigen)
