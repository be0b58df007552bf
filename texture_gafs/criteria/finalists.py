"""The search's winner is partly lucky in its folds, so the best subsets meet again on fresh ones."""

import numpy as np

from texture_gafs._parallel import workers_for
from texture_gafs.criteria.base import Criterion, Problem
from texture_gafs.search import History

_FINALISTS = 24


def _finalists(history: History, count: int) -> np.ndarray:
    """The best subsets and, for breadth, the best few of those that lead at their own size."""
    ranked = history.ranked()
    ranked = ranked[np.isfinite(history.objectives[ranked])]
    first_of_its_size = np.sort(np.unique(history.sizes[ranked], return_index=True)[1])
    return ranked[np.union1d(first_of_its_size[: count // 4], np.arange(min(count, len(ranked))))]


def rescore_finalists(history: History, criterion: Criterion, fresh: Problem, n_jobs: int | None) -> int:
    """The position of the finalist that does best on the splits of `fresh`."""
    finalists = _finalists(history, min(_FINALISTS, max(len(history) // 8, 4)))
    masks = history.masks_at(finalists)
    wanted = np.asarray(masks.any(axis=0))  # binding prepares every column in every fold, and most are no longer wanted
    scorer = criterion.bind(fresh.narrowed_to(wanted))
    with workers_for(scorer, n_jobs, getattr(scorer, "releases_gil", False)) as workers:
        scores = np.concatenate(list(workers.map(np.array_split(masks[:, wanted], min(workers.count, len(masks))))))
    objectives = np.nan_to_num(criterion.objective(fresh, scores, masks), nan=-np.inf)
    return int(finalists[np.lexsort((history.costs[finalists], -objectives))[0]])
