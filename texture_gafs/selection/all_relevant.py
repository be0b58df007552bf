"""Which features are relevant at all, and which could stand in for a chosen one."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.stats import rankdata

from texture_gafs.criteria.relevance import discretise, standardise
from texture_gafs.rules.base import encode_labels, is_measurement
from texture_gafs.rules.preprocessing.encoding import Encoded, encode, positions_of
from texture_gafs.stats.risk_sets import RiskSets
from texture_gafs.stats.splits import quantile_bins
from texture_gafs.stats.time_to_event import EVENT, checked_follow_up, is_follow_up

_MOST_ROWS = 2500
_SHUFFLES = 399
_MOST_CLASSES = 12
_CELLS = (4, 8, 16) * 4  # in each of several partitions of the rows
_PARTS = 3  # of the features: each is tested in cells that the others make
_COLUMNS_AT_ONCE = 256
_MOST_STAND_INS = 3


def _scores(table: Encoded) -> tuple[np.ndarray, np.ndarray]:
    """Standardised ranks, with a column for each common category, and each column's feature."""
    blocks = [
        rankdata(column, nan_policy="omit")[:, None]
        if found is None
        else column[:, None] == pd.Series(column).value_counts().index[:32].to_numpy()
        for column, found in zip(table.values.T, table.categories, strict=True)
    ]
    owners = np.repeat(np.arange(len(blocks)), [block.shape[1] for block in blocks])
    return standardise(np.hstack(blocks, dtype=float)).astype(np.float32), owners


def _outcomes(y: np.ndarray) -> np.ndarray:
    """Outputs × rows, each centred and scaled: one for each class, or the events less those that were expected.

    Bins of the times would also tell which features bear on the censoring.
    """
    if is_follow_up(y):
        residuals = (y["status"] == EVENT) - RiskSets(y, np.ones(len(y))).exposures(np.zeros(len(y)))
        return standardise(residuals[:, None]).T.astype(np.float32)
    labels = np.unique(y, return_inverse=True)[1] % _MOST_CLASSES
    members = labels == np.arange(labels.max() == 1, labels.max() + 1)[:, None]
    shares = members.mean(axis=1, keepdims=True)
    return ((members - shares) / np.sqrt(shares)).astype(np.float32)


def _alone(table: Encoded, scores: np.ndarray, owners: np.ndarray, outcomes: np.ndarray) -> list[np.ndarray]:
    """Shuffles × features: how far the outcomes change with a feature's rank, and over its bins."""
    codes = discretise(table)
    _, n_rows, n_shuffles = outcomes.shape
    starts = np.r_[0, (codes.max(axis=1) + 1).cumsum()]
    places = (codes + starts[:-1, None]).ravel(), np.tile(np.arange(n_rows), len(codes))
    bins = csr_array((np.ones(codes.size, np.float32), places), (starts[-1], n_rows))
    by_feature = np.zeros((len(codes), n_shuffles))
    np.add.at(by_feature, owners, sum(np.square(scores.T @ own) for own in outcomes))
    by_bin = sum(np.square(bins @ own) for own in outcomes) / np.maximum(bins.sum(axis=1), 1)[:, None]
    return [np.cbrt(by_feature.T), np.cbrt(np.add.reduceat(by_bin, starts[:-1]).T)]  # cube roots are nearly normal


def _locally(
    scores: np.ndarray, owners: np.ndarray, outcomes: np.ndarray, guides: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Shuffles × features: how far the outcomes change with a feature among rows that are near each other.

    As in ReliefF, that shows features which matter only together with others. Nearness is judged without the feature,
    or the shape of the cells would tie it to those that do matter.
    """
    found = np.zeros((scores.shape[1], outcomes.shape[2]))
    for n_cells in _CELLS:
        parts = rng.permutation(owners.max() + 1)[owners] % _PARTS
        anchors = guides[rng.permutation(len(guides))[: max(min(n_cells, len(guides) // 20), 1)]]
        for is_tested in (parts == part for part in np.unique(parts)):
            blind = anchors * ~is_tested
            cells = (np.square(blind).sum(axis=1) - 2 * guides @ blind.T).round(3).argmin(axis=1)
            tested = scores[:, is_tested]
            for rows in (np.flatnonzero(cells == cell) for cell in np.unique(cells)):
                centred = tested[rows] - tested[rows].mean(axis=0)
                found[is_tested] += np.square(centred.T @ outcomes[:, rows]).sum(axis=0) / len(rows)
    by_feature = np.zeros((owners.max() + 1, outcomes.shape[2]))
    np.add.at(by_feature, owners, found)
    return np.cbrt(by_feature.T)


def _standardised(statistics: np.ndarray) -> np.ndarray:
    """The real classes, in the first row, are treated as one of the shuffles, which keeps the test exact."""
    return (statistics - statistics.mean(axis=0)) / np.maximum(statistics.std(axis=0), 1e-6)


def _linked(scores: np.ndarray) -> np.ndarray:
    """Each column's weight in the distance between rows: more where other columns share its variation.

    It does not look at the classes. Without it, neighbours among hundreds of noisy columns are hardly near.
    """
    shared = np.zeros(scores.shape[1])
    for start in range(0, scores.shape[1], _COLUMNS_AT_ONCE):
        correlations = scores[:, start : start + _COLUMNS_AT_ONCE].T @ scores / len(scores)
        shared[start : start + _COLUMNS_AT_ONCE] = np.sort(np.square(correlations))[:, -min(2, scores.shape[1])]
    return np.sqrt(shared, dtype=np.float32)


def relevant_features(
    X: Any, y: Any, *, groups: Any = None, alpha: float = 0.02, random_state: Any = 0
) -> pd.DataFrame:
    """Test every feature against shuffled copies of the classes, alone and together with the others.

    Parameters
    ----------
    X : table of numbers and categories
    y : classes, events with their times, or a numeric target, which is cut at its quintiles
    groups : array, optional
        One row of each group is used, since a group's rows are no independent evidence.
    alpha : float, default=0.02
        The chance of calling any feature relevant where none is.

    Returns
    -------
    DataFrame
        For each feature, `p_value`, which allows for the number of features, and whether it is `relevant`.

    References
    ----------
    P. Westfall and S. Young, "Resampling-based multiple testing", Wiley, 1993: the step-down maximum.
    """
    table = encode(X)
    rng = np.random.default_rng(random_state)
    if is_follow_up(y):
        y = checked_follow_up(y)
    else:
        y = np.asarray(y).ravel()
        y = encode_labels(quantile_bins(y, 5) if is_measurement(y) else y)[1]
    rows = rng.permutation(len(y))
    rows = (rows if groups is None else rows[~pd.Series(np.asarray(groups)[rows]).duplicated()])[:_MOST_ROWS]
    table = table.take(rows)
    orders = np.array([np.arange(len(rows)), *(rng.permutation(len(rows)) for _ in range(_SHUFFLES))])
    shuffled = np.ascontiguousarray(_outcomes(y[rows])[:, orders.T])  # outputs × rows × shuffles
    scores, owners = _scores(table)
    statistics = _alone(table, scores, owners, shuffled)
    statistics += [_locally(scores, owners, shuffled, guides, rng) for guides in (scores, scores * _linked(scores))]
    evidence = np.max(list(map(_standardised, statistics)), axis=0)
    weakest_first = np.argsort(evidence[0], kind="stable")
    rivals = np.maximum.accumulate(evidence[:, weakest_first], axis=1)
    p_values = np.empty(len(table.names))
    p_values[weakest_first] = np.maximum.accumulate((rivals >= evidence[0, weakest_first]).mean(axis=0)[::-1])[::-1]
    return pd.DataFrame({"p_value": p_values, "relevant": p_values <= alpha}, table.names)


def stand_ins(X: Any, chosen: Sequence[int | str], least: float = 0.8) -> dict[str, dict[str, float]]:
    """For each chosen feature, up to three others that carry nearly the same information, with their likeness.

    Likeness is the rank correlation, with its sign. With categories it is the size of that of the best-matched pairs
    of values. `least` bounds its size.
    """
    table = encode(X)
    positions = positions_of(chosen, table.names, "chosen")
    table = table.take(np.random.default_rng(0).permutation(len(table.values))[:_MOST_ROWS])
    scores, owners = _scores(table)
    are_numbers = ~table.is_categorical
    found = {}
    for position in positions:
        own = scores[:, owners == position]
        correlations = own.T @ scores / len(scores)
        squares = np.square(correlations)
        by_value = np.zeros((len(squares), len(table.names)))
        np.maximum.at(by_value.T, owners, squares.T)
        likeness = np.sqrt(by_value.mean(axis=0)).clip(0, 1) if len(squares) else np.zeros(len(table.names))
        likeness[positions] = 0
        best = np.argsort(-likeness, kind="stable")[:_MOST_STAND_INS]
        signs = np.where(
            are_numbers & are_numbers[position],
            np.sign(np.bincount(owners, correlations.sum(axis=0), len(likeness))),
            1,
        )
        found[table.names[position]] = {
            table.names[each]: round(float(signs[each] * likeness[each]), 2) for each in best if likeness[each] >= least
        }
    return found
