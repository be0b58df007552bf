"""What a dataset's examples offer, whatever their form: a fold's features, hints for a search, and pictures."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from texture_gafs.features.featurizers import Featurizer
from texture_gafs.stats.splits import Split


class FoldFeatures(NamedTuple):
    """A featurizer as it was fitted on a fold's training rows, with the features of those and of the test rows.

    `variance_shares` is set where each feature explains a share of the examples' variance.
    """

    featurizer: Featurizer
    X: pd.DataFrame
    X_test: pd.DataFrame
    variance_shares: np.ndarray | None = None


class SearchHints(NamedTuple):
    """What a search for features should know of them.

    Attributes
    ----------
    costs : each feature's time to compute, where that is known
    is_bank : whether the features are a whole bank, which no user chose and none has to measure
    is_measured : whether they are a table's columns, of which each is worth testing for relevance
    is_ordered : whether they come in falling order of variance
    """

    costs: dict[str, float] | None = None
    is_bank: bool = False
    is_measured: bool = False
    is_ordered: bool = False


class Illustration(NamedTuple):
    """Grey pictures from 0 to 255: one for each of some features, and the examples `rows` under each subset."""

    features: dict[str, np.ndarray]
    reconstructions: dict[str, np.ndarray]
    rows: np.ndarray


class Examples(ABC):
    @property
    @abstractmethod
    def X(self) -> Any:
        """A row for each example."""

    def fold_features(self, featurizer: Any, train: np.ndarray, y: np.ndarray, test: np.ndarray) -> FoldFeatures:
        """Learn whatever the features need from the training rows alone, whose targets are `y`."""
        X = self.offered(train, y)
        return FoldFeatures(featurizer, X.iloc[train], X.iloc[test])

    def offered(self, train: np.ndarray, y: np.ndarray) -> pd.DataFrame:
        """The features that the training rows show to be worth computing, for every example."""
        return self.X

    def search_hints(self) -> SearchHints:
        return SearchHints()

    def as_published(self) -> Self:
        """As the published methods should see them."""
        return self

    def watched(self, used: pd.DataFrame, train: np.ndarray) -> pd.DataFrame:
        """For novelty detection: the training rows' features that the rules use, and perhaps others."""
        return used

    def rivals(self) -> dict[str, pd.DataFrame]:
        """Plainer features that a model must beat to be of use, under their descriptions."""
        return {}

    @abstractmethod
    def view(self, row: int) -> tuple[str, np.ndarray | None]:
        """An example's name, and its picture from 0 to 255 if it has one."""

    def view_source(self, row: int) -> tuple[str, np.ndarray | None]:
        """The same of the whole image, where the example is a part of one."""
        return self.view(row)

    def illustrate(self, split: Split, y: np.ndarray, subsets: dict[str, np.ndarray]) -> Illustration:
        """Pictures of a split's features, and of what some subsets of them keep."""
        return Illustration({}, {}, np.zeros(0, int))
