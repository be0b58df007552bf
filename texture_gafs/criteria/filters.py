"""Criteria that fit no estimator, and so use all the rows and no folds."""

from itertools import combinations

import numpy as np

from texture_gafs.criteria.base import Criterion, Problem, Scorer
from texture_gafs.criteria.relevance import discretise, shared_information, standardise
from texture_gafs.errors import InputError


class _Separability:
    def __init__(self, problem: Problem) -> None:
        table = problem.table
        labels = problem.classes_and_labels[1]
        # A categorical column becomes one indicator for each value, which the mask turns on and off together.
        blocks = [
            column[:, None] if found is None else column[:, None] == np.arange(min(len(found), 256))
            for column, found in zip(table.values.T, table.categories, strict=True)
        ]
        self._feature_of = np.repeat(np.arange(len(blocks)), [block.shape[1] for block in blocks])
        values = standardise(np.hstack(blocks, dtype=float))
        members = [rows for label in range(labels.max() + 1) if problem.weights[rows := labels == label].any()]
        if len(members) < 2:
            raise InputError("Separability needs at least two classes; got 1 class.")
        shares = [problem.weights[rows] / problem.weights[rows].sum() for rows in members]
        self._means = np.array([share @ values[rows] for rows, share in zip(members, shares, strict=True)])
        self._deviations = [
            np.sqrt(share)[:, None] * (values[rows] - mean)
            for rows, share, mean in zip(members, shares, self._means, strict=True)
        ]

    def _score(self, mask: np.ndarray) -> float:
        columns = mask[self._feature_of]
        means = self._means[:, columns]
        lines = means[:, None] - means
        lengths = np.linalg.norm(lines, axis=2)
        along = [
            np.square(own[:, columns] @ line.T).sum(axis=0) for own, line in zip(self._deviations, lines, strict=True)
        ]
        variances = np.array(along) / np.maximum(lengths, 1e-12) ** 2
        pairs = np.triu_indices(len(means), 1)
        spreads = np.sqrt((variances + variances.T)[pairs] / 2)
        return float(1 / np.mean((spreads + 1e-9) / np.maximum(lengths[pairs], 1e-12)))

    def __call__(self, masks: np.ndarray) -> np.ndarray:
        return np.array([self._score(mask) for mask in masks])


class EuclideanSeparability(Criterion):
    """How far apart the classes lie, on standardised features.

    For each pair of classes: the Euclidean distance between their means, divided by their spread along the
    line that joins them. The score is the harmonic mean over the pairs, so the closest pairs count most.
    An informative feature raises it and a noisy one lowers it, so it peaks between one feature and all.
    """

    label = "separability"

    def bind(self, problem: Problem) -> Scorer:
        return _Separability(problem)


class _RelevanceRedundancy:
    def __init__(self, problem: Problem, redundancy_weight: float) -> None:
        self._codes = discretise(problem.unitless_table)
        self._weights = problem.weights
        self._redundancy_weight = redundancy_weight
        labels = problem.classes_and_labels[1]
        # Less a further 2/n, so that a useless feature lowers the score instead of leaving it to chance.
        self._relevance = np.array([shared_information(codes, labels, self._weights) for codes in self._codes])
        self._relevance -= 2 / len(labels)
        self._shared: dict[tuple[int, int], float] = {}  # filled on demand: most pairs never meet

    def _score(self, mask: np.ndarray) -> float:
        features = np.flatnonzero(mask).tolist()
        redundancy = 0.0
        for first, second in combinations(features, 2):
            if (first, second) not in self._shared:
                shared = shared_information(self._codes[first], self._codes[second], self._weights)
                self._shared[first, second] = max(shared, 0.0)
            redundancy += 2 * self._shared[first, second] / (len(features) - 1)
        return float(self._relevance[features].sum() - self._redundancy_weight * redundancy)

    def __call__(self, masks: np.ndarray) -> np.ndarray:
        return np.array([self._score(mask) for mask in masks])


class RelevanceRedundancy(Criterion):
    """The sum, over the features, of the information shared with the target less the mean shared with the others.

    Parameters
    ----------
    redundancy_weight : float, default=1.0
    """

    label = "relevance − redundancy"

    def __init__(self, redundancy_weight: float = 1.0) -> None:
        self.redundancy_weight = redundancy_weight

    def bind(self, problem: Problem) -> Scorer:
        return _RelevanceRedundancy(problem, self.redundancy_weight)
