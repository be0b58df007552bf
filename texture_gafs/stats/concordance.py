"""Harrell's concordance index, in time n log n."""

import numpy as np

from texture_gafs.stats.time_to_event import COMPETING, EVENT
from texture_gafs.utils._jit import helper, kernel

_TIED = 1e-8  # risks that differ by no more are tied, as in scikit-survival


@helper
def _weight_below(tree: np.ndarray, rank: int) -> float:
    total = 0.0
    while rank > 0:
        total += tree[rank]
        rank &= rank - 1
    return total


@kernel
def _count_pairs(steps: np.ndarray, weights: np.ndarray, tree: np.ndarray) -> tuple[float, float]:
    """A Fenwick tree holds the weight, by rank of risk, of the rows that outlast the present one."""
    concordant = 0.0
    comparable = 0.0
    for row, rank, n_lower, n_not_higher in steps:
        if rank < 0:
            concordant += weights[row] * (_weight_below(tree, n_lower) + _weight_below(tree, n_not_higher)) / 2
            comparable += weights[row] * _weight_below(tree, len(tree) - 1)
        place = rank + 1
        while 0 < place < len(tree):
            tree[place] += weights[row]
            place += place & -place
    return concordant, comparable


class Concordance:
    """Sorted once, for many weightings. An event is compared with later rows, and with censored ones of its time.

    A row with a competing event never has the event, so it outlasts all (Wolbers and others, 2009).
    """

    def __init__(self, y: np.ndarray, risks: np.ndarray) -> None:
        times = np.where(y["status"] == COMPETING, np.inf, y["time"])
        events = y["status"] == EVENT
        levels, ranks = np.unique(risks, return_inverse=True)
        self._n_levels = len(levels)
        entries = np.c_[np.arange(len(times)), ranks, np.zeros((len(times), 2), int)]
        asking = np.flatnonzero(events)
        n_lower = np.searchsorted(levels, risks[asking] - _TIED)
        n_not_higher = np.searchsorted(levels, risks[asking] + _TIED, "right")
        questions = np.c_[asking, np.full(len(asking), -1), n_lower, n_not_higher]
        # From the last time back: the censored rows enter, the events are compared, and then they enter too.
        turns = np.r_[np.where(events, 2, 0), np.ones(len(asking))]
        self._steps = np.vstack([entries, questions])[np.lexsort((turns, -np.r_[times, times[asking]]))]

    def __call__(self, weights: np.ndarray) -> float:
        """NaN if no pair can be compared."""
        concordant, comparable = _count_pairs(self._steps, weights.astype(float), np.zeros(self._n_levels + 1))
        return concordant / comparable if comparable > 1e-12 else np.nan
