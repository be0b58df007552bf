"""What rules say about some examples. Each part is worked out only when it is asked for."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from texture_gafs.features.featurizers.base import Features
from texture_gafs.rules.ruleset.ruleset import RuleSet
from texture_gafs.stats.novelty import Novelty
from texture_gafs.utils.formatting import show


@dataclass(frozen=True)
class Answers(ABC):
    """An example has one row of features, or several if it is an image that is read by patches."""

    ruleset: RuleSet
    novelty: Novelty | None
    features: Features

    @cached_property
    def values(self) -> np.ndarray:
        """The features in use × rows."""
        return self.ruleset.predictor.read(self.features.columns)

    @cached_property
    def owners(self) -> np.ndarray:
        """Each row's example."""
        return np.arange(self.values.shape[1]) if self.features.owners is None else self.features.owners

    @property
    def is_pooled(self) -> bool:
        return self.features.owners is not None

    @property
    def _first_rows(self) -> np.ndarray:
        return np.flatnonzero(np.diff(self.owners, prepend=-1))

    def _mean_by_example(self, by_row: np.ndarray) -> np.ndarray:
        """The rows are the last axis."""
        if not self.is_pooled:
            return by_row
        return np.add.reduceat(by_row.astype(float), self._first_rows, axis=-1) / np.bincount(self.owners)

    def _row_with_least(self, key: np.ndarray) -> np.ndarray:
        """For each example, one of its rows."""
        return np.lexsort((key, self.owners))[self._first_rows] if self.is_pooled else self.owners

    @cached_property
    @abstractmethod
    def winners(self) -> np.ndarray:
        """Each example's position in the rules' classes."""

    @abstractmethod
    def predicted(self) -> np.ndarray:
        """Each example's answer, in the form of `truth`."""

    @abstractmethod
    def probabilities(self, n_classes: int = 0) -> np.ndarray:
        """Examples × classes, with zeros for any beyond those that the rules know."""

    @abstractmethod
    def truth(self, y: Any) -> tuple[np.ndarray, list[Any]]:
        """The targets, or the labels' positions among the classes that are returned."""

    @abstractmethod
    def _accounts(self) -> dict[str, np.ndarray]:
        """Each example's prediction, and the rule that explains it."""

    def _watched_values(self, novelty: Novelty) -> np.ndarray:
        """Rows × watched features. A table's column that an edit took out of the rules is missing."""
        n_rows = len(self.owners)
        available = dict(self.features.columns) if type(self.features.columns) is dict else {}
        available.update(zip(self.ruleset.predictor.features, self.values, strict=True))
        columns = [available[name] if name in available else np.full(n_rows, np.nan) for name in novelty.features]
        return np.array(columns, float).reshape(-1, n_rows).T

    def _unfamiliar(self) -> tuple[np.ndarray, np.ndarray]:
        """Whether each example is unfamiliar, and why. One of several rows is so if most of them are."""
        if self.novelty is None:
            return np.zeros(len(self.winners), bool), np.full(len(self.winners), "", object)
        predictor = self.ruleset.predictor
        reasons = np.full(len(self.owners), "", object)
        for name in self.novelty.closed:
            if name in predictor.spellings:
                is_new = self.values[predictor.features.index(name)] == predictor.spellings[name].other
                reasons[is_new] = f"{show(name)} has a value that training did not see"
        for name in self.novelty.complete:
            if name in predictor.features:
                is_missing = np.isnan(self.values[predictor.features.index(name)])
                reasons[is_missing] = f"{show(name)} is missing, as it never was in training"
        values = self._watched_values(self.novelty)
        winners = self.winners[self.owners]
        is_novel = self.novelty.is_novel(values, winners)
        is_unfamiliar = self._mean_by_example(is_novel | (reasons != "")) > 0.5
        rows = self._row_with_least(~is_novel)
        for row in rows[is_unfamiliar & is_novel[rows]]:
            reasons[row] = self.novelty.reason(values[row], winners[row])
        return is_unfamiliar, reasons[rows]

    def columns(self) -> dict[str, np.ndarray]:
        is_unfamiliar, reasons = self._unfamiliar()
        accounts = self._accounts()
        contributions = accounts.pop("reasons")
        return accounts | {"unfamiliar": is_unfamiliar, "out_of_range": reasons, "reasons": contributions}

    def recounted(self, truth: np.ndarray, weights: np.ndarray | None) -> RuleSet:
        weights = np.ones(len(truth)) if weights is None else weights
        return self.ruleset.counted_on(self.features.columns, truth[self.owners], weights[self.owners])
