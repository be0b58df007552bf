"""New examples with their true answers, on which a saved model is scored."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from texture_gafs.stats.sample_design import SampleDesign


@dataclass(frozen=True)
class LabelledData:
    """New examples to score a model on. Rows that share one of the `blocks` are left out together."""

    X: Any
    y: Any
    blocks: np.ndarray
    measurements: Any = None
    weights: np.ndarray | None = None
    are_counts: bool = False
    is_clustered: bool = False
    title: str = ""
    name: Callable[[int], str] = "row {}".format
    picture: Callable[[int], np.ndarray] | None = None

    @property
    def design(self) -> SampleDesign:
        ones = np.ones(len(self.blocks))
        weights = ones if self.weights is None else self.weights
        return SampleDesign(self.blocks, weights, weights if self.are_counts else ones, self.is_clustered)

    def view(self, row: int) -> tuple[str, np.ndarray | None]:
        return self.name(row), None if self.picture is None else self.picture(row)
