"""How much each feature says about the class, taken alone or among its neighbours."""

import numpy as np
from scipy.special import xlogy
from scipy.stats import rankdata

from texture_gafs.criteria.base import Problem
from texture_gafs.rules.preprocessing.encoding import Encoded

_MOST_ROWS = 3000
_MOST_ANCHORS = 1000
_NEIGHBOURS = 10
_ANCHORS_AMONG_FEW = 250
_FEW_COLUMNS = 64  # so few are all offered to a search, and their order is only a hint


def discretise(table: Encoded) -> np.ndarray:
    """Features × rows: up to 10 quantile bins for a numeric column. Missing values get the code 0."""
    n_bins = int(np.clip(np.sqrt(len(table.values)) / 2.5, 2, 10))
    codes = np.zeros(table.values.shape[::-1], np.int32)
    for column, is_categorical, out in zip(table.values.T, table.is_categorical, codes, strict=True):
        known = ~np.isnan(column)
        if is_categorical:
            out[known] = 1 + column[known]
        elif known.any():
            ordered = np.sort(column[known])
            edges = np.unique(ordered)
            if len(edges) > 10:
                edges = np.unique(ordered[np.arange(1, n_bins) * len(ordered) // n_bins])
            out[known] = 1 + np.searchsorted(edges, column[known])
    return codes


def _entropy(codes: np.ndarray, weights: np.ndarray) -> tuple[float, int]:
    """In nats, with the number of values that occur."""
    if codes.max() > 4 * len(codes):
        codes = np.unique(codes, return_inverse=True)[1]
    shares = np.bincount(codes, weights) / weights.sum()
    return float(-xlogy(shares, shares).sum()), int(np.count_nonzero(shares))


def shared_information(first: np.ndarray, second: np.ndarray, weights: np.ndarray) -> float:
    """Mutual information in nats, less what independent columns show by chance. So it may be negative."""
    first_entropy, n_first = _entropy(first, weights)
    second_entropy, n_second = _entropy(second, weights)
    joint_entropy, _ = _entropy(first.astype(np.int64) * (second.max() + 1) + second, weights)
    return first_entropy + second_entropy - joint_entropy - (n_first - 1) * (n_second - 1) / (2 * len(first))


def mutual_information(problem: Problem) -> np.ndarray:
    labels = problem.classes_and_labels[1]
    return np.array(
        [shared_information(codes, labels, problem.weights) for codes in discretise(problem.unitless_table)]
    )


def standardise(values: np.ndarray) -> np.ndarray:
    """Columns with mean 0 and deviation 1, and 0 where a value is missing."""
    known = ~np.isnan(values)
    count = np.maximum(known.sum(axis=0), 1)
    centred = np.where(known, values - np.nansum(values, axis=0) / count, 0)
    deviation = np.sqrt(np.square(centred).sum(axis=0) / count)
    return centred / np.where(deviation > 1e-14 * np.abs(np.nan_to_num(values)).max(axis=0), deviation, np.inf)


def relieff(problem: Problem, rng: np.random.Generator) -> np.ndarray:
    """How much more a feature differs between near rows of different classes than of the same class.

    Unlike mutual information, it sees features that matter only together.
    """
    rows = rng.permutation(np.flatnonzero(problem.weights > 0))[:_MOST_ROWS]
    values = problem.unitless_table.values[rows]
    labels = problem.classes_and_labels[1][rows]
    is_categorical = problem.unitless_table.is_categorical
    numbers = standardise(values[:, ~is_categorical]).clip(-3, 3)
    codes = np.nan_to_num(values[:, is_categorical], nan=-1)
    anchors = slice(_MOST_ANCHORS if values.shape[1] > _FEW_COLUMNS else _ANCHORS_AMONG_FEW)
    # A categorical mismatch counts as much as two random standardised numbers differ: 2, squared.
    distances = np.square(numbers).sum(axis=1) - 2 * numbers[anchors] @ numbers.T
    if is_categorical.any():
        mismatches = np.zeros(distances.shape, np.uint16)
        for column in np.ascontiguousarray(codes.T, np.int32):
            mismatches += column[anchors, None] != column
        distances += 2.0 * mismatches
    distances = distances.round(6)  # the product's last digits depend on the number of threads
    np.fill_diagonal(distances, np.inf)
    relevance = np.zeros(values.shape[1])
    is_same = labels[anchors, None] == labels
    for sign, is_wanted in ((-1, is_same), (1, ~is_same)):
        wanted = np.where(is_wanted, distances, np.inf)
        count = min(_NEIGHBOURS, len(rows))
        nearest = np.argpartition(wanted, count - 1, axis=1)[:, :count]
        exists = np.isfinite(np.take_along_axis(wanted, nearest, axis=1))
        shares = sign * exists * (problem.weights[rows][anchors] / np.maximum(exists.sum(axis=1), 1))[:, None]
        for neighbours, share in zip(nearest.T, shares.T[:, :, None], strict=True):
            relevance[~is_categorical] += (share * np.abs(numbers[anchors] - numbers[neighbours])).sum(axis=0)
            relevance[is_categorical] += (share * np.sqrt(2) * (codes[anchors] != codes[neighbours])).sum(axis=0)
    return relevance / len(distances)


def rate_features(problem: Problem, by: str, rng: np.random.Generator) -> np.ndarray:
    """A number for each feature, higher better. With "both", each counts by the better of its two ranks."""
    if by == "order":
        return -np.arange(len(problem.names), dtype=float)
    if by == "both":
        ranks = rankdata([mutual_information(problem), relieff(problem, rng)], axis=1)
        return ranks.max(axis=0) + ranks.min(axis=0) / (ranks.shape[1] + 1)
    return relieff(problem, rng) if by == "relieff" else mutual_information(problem)
