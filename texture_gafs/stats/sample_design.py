"""How some rows were sampled, and so how much they can show."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np


class Support(NamedTuple):
    """The effective numbers of examples that a figure rests on, and of independent blocks among them."""

    n_examples: float
    n_blocks: float


@dataclass(frozen=True)
class SampleDesign:
    """Each attribute has an entry for each row.

    Attributes
    ----------
    blocks : a number that the rows which are left out together share
    weights : in the figures
    cases : how many examples the row stands for: its count, or a fraction if its example is tested several times
    is_clustered : whether the examples of a block depend on each other
    """

    blocks: np.ndarray
    weights: np.ndarray
    cases: np.ndarray
    is_clustered: bool

    @classmethod
    def of(cls, blocks: np.ndarray, weights: np.ndarray | None = None) -> "SampleDesign":
        """With one example for each row."""
        ones = np.ones(len(blocks))
        return cls(blocks, ones if weights is None else weights, ones, len(np.unique(blocks)) < len(blocks))

    def squared_block_sums(self, values: np.ndarray, categories: np.ndarray, n_categories: int) -> np.ndarray:
        """For each category of rows, the sum over the blocks of the square of their weighted sum."""
        ranks = np.unique(self.blocks, return_inverse=True)[1]
        cells, cell_of = np.unique(ranks * n_categories + categories, return_inverse=True)
        return np.bincount(cells % n_categories, np.square(np.bincount(cell_of, self.weights * values)), n_categories)

    def supports(self, categories: np.ndarray, n_categories: int) -> list[Support]:
        """Of each category of rows, by Kish's formula."""
        totals = np.bincount(categories, self.weights, n_categories)
        by_example = np.bincount(categories, np.square(self.weights) / self.cases, n_categories)
        by_block = by_example
        if self.is_clustered:
            by_block = self.squared_block_sums(np.ones(len(categories)), categories, n_categories)
        sizes = np.square(totals) / np.maximum([by_example, by_block], 1e-300)
        return list(map(Support, *sizes.tolist()))

    @property
    def support(self) -> Support:
        return self.supports(np.zeros(len(self.blocks), int), 1)[0]

    def design_effect(self, values: np.ndarray) -> float:
        """How many examples tell as much of the mean of some columns as one independent example would."""
        if not self.is_clustered:
            return 1.0
        ranks = np.unique(self.blocks, return_inverse=True)[1]
        centred = values - np.average(values, axis=0, weights=self.weights)
        between = sum(np.square(np.bincount(ranks, self.weights * column)).sum() for column in centred.T)
        within = (np.square(self.weights) / self.cases) @ np.square(centred).sum(axis=1)
        return max(float(between / within), 1.0) if within else 1.0


def draw_cases(counts: np.ndarray, most: int, seed: int) -> np.ndarray:
    """The row of each case, or of a sample of them, in order."""
    ends = counts.astype(np.int64).cumsum()
    cases = np.random.default_rng(seed).choice(ends[-1], min(most, ends[-1]), replace=False)
    return np.searchsorted(ends, np.sort(cases), "right")
