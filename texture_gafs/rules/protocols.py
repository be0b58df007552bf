"""What a learner can offer to a search, beyond `fit` and `predict`."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np

from texture_gafs.rules.covering._voting import Verdicts
from texture_gafs.rules.preprocessing.encoding import Encoded


@runtime_checkable
class ScoresMasks(Protocol):
    def prepare_fold(
        self, table: Encoded, classes: np.ndarray, labels: np.ndarray, weights: np.ndarray, split: Any
    ) -> Callable[[np.ndarray], Verdicts]:
        """A function from masks (subsets × features) to verdicts on the split's validation rows."""


class Judged(NamedTuple):
    """The features that a model uses, and its loss on the training rows plus the penalty of its size, in nats."""

    mask: np.ndarray
    cost: float


class SubsetJudge(Protocol):
    has_all_rows: bool
    has_signal: bool  # whether all the features together say more than chance would
    has_interactions: bool  # whether the rules on all features have some
    effective_n: float  # what the training rows are worth, which is less than their number where a class is rare
    width: float  # 1 for a table of many features, and less for a narrow one

    def path(self, costs: np.ndarray) -> Iterator[tuple[Judged, float]]:
        """The model on all features, and then what is left as those of least worth for their cost go.

        With each comes that least worth, in nats for a unit of cost.
        """

    def judge(self, allowed: np.ndarray) -> Judged:
        """The model on the allowed features."""

    def finished(self, allowed: np.ndarray) -> Any:
        """That model, for the learner's `fit_finished`."""
