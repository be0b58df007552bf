"""The search's winner is partly lucky in its folds, and its score may be a proxy, so the best subsets meet again."""

import numpy as np

from texture_gafs.criteria import Problem
from texture_gafs.criteria.estimator import Parsimonious
from texture_gafs.search import History
from texture_gafs.utils.parallel import workers_for


def leaders(history: History, count: int) -> np.ndarray:
    """The best subsets and, for breadth, the best few of those that lead at their own size."""
    ranked = history.ranked()
    ranked = ranked[np.isfinite(history.objectives[ranked])]
    first_of_its_size = np.sort(np.unique(history.sizes[ranked], return_index=True)[1])
    return history.masks_at(ranked[np.union1d(first_of_its_size[: count // 3], np.arange(min(count, len(ranked))))])


def best_on_folds(masks: np.ndarray, criterion: Parsimonious, problem: Problem, n_jobs: int | None) -> np.ndarray:
    """The finalist whose real model does best on the problem's splits."""
    wanted = np.asarray(masks.any(axis=0))  # binding prepares every column in every fold, and most are no longer wanted
    scorer = criterion.judge(problem.narrowed_to(wanted))
    with workers_for(scorer, n_jobs, getattr(scorer, "releases_gil", False)) as workers:
        scores = np.concatenate(list(workers.map(np.array_split(masks[:, wanted], min(workers.count, len(masks))))))
    objectives = np.nan_to_num(criterion.objective(problem, scores, masks), nan=-np.inf)
    return masks[np.lexsort((masks.sum(axis=1), masks @ problem.costs, -objectives))[0]]
