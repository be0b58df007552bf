"""What a learner can offer to a search, beyond `fit` and `predict`."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np

from texture_gafs.rules._voting import Verdicts
from texture_gafs.rules.encoding import Encoded


@runtime_checkable
class ScoresMasks(Protocol):
    def prepare_fold(
        self, table: Encoded, classes: np.ndarray, labels: np.ndarray, weights: np.ndarray, split: Any
    ) -> Callable[[np.ndarray], Verdicts]:
        """A function from masks (subsets × features) to verdicts on the split's validation rows."""


class Judged(NamedTuple):
    """The features that a model uses, the training rows' worth, and its loss on them plus the price of its size.

    Rows are worth less than their number where a class is rare.
    """

    mask: np.ndarray
    n_rows: float
    cost: float


class SubsetJudge(Protocol):
    def path(self, allowed: np.ndarray, costs: np.ndarray) -> Iterator[Judged]:
        """The model on the allowed features, and then what is left as those of least worth for their cost go."""

    def judge(self, allowed: np.ndarray) -> Judged:
        """The model on the allowed features."""
