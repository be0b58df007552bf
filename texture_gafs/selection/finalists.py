"""The search's winner is partly lucky in its folds, and its score may be a proxy, so the best subsets meet again."""

import numpy as np

from texture_gafs.criteria import Problem
from texture_gafs.criteria.estimator import Parsimonious
from texture_gafs.search import History, Space
from texture_gafs.selection.warm_start import Start, widened
from texture_gafs.utils.parallel import workers_for

_ELITE = 32


def leaders(history: History, count: int) -> np.ndarray:
    """The best subsets and, for breadth, the best few of those that lead at their own size."""
    ranked = history.ranked()
    ranked = ranked[np.isfinite(history.objectives[ranked])]
    first_of_its_size = np.sort(np.unique(history.sizes[ranked], return_index=True)[1])
    return history.masks_at(ranked[np.union1d(first_of_its_size[: count // 3], np.arange(min(count, len(ranked))))])


def consensus(history: History, space: Space) -> list[np.ndarray]:
    """The features that most, half and some of the best subsets share. No one fold's luck picks these."""
    shares = history.masks_at(history.ranked()[:_ELITE]).mean(axis=0)
    return [widened(shares >= least, space) for least in (0.7, 0.5, 0.3) if (shares >= least).any()]


def allowed_among(masks: list[np.ndarray], space: Space) -> np.ndarray:
    """Each once, in order."""
    found = {mask.tobytes(): mask for mask in masks if mask.any() and space.allows(space.genes(mask))}
    return np.array(list(found.values()))


def best_on_folds(masks: np.ndarray, criterion: Parsimonious, problem: Problem, n_jobs: int | None) -> np.ndarray:
    """The finalist whose real model does best on the problem's splits."""
    wanted = np.asarray(masks.any(axis=0))  # binding prepares every column in every fold, and most are no longer wanted
    scorer = criterion.judge(problem.narrowed_to(wanted))
    with workers_for(scorer, n_jobs, getattr(scorer, "releases_gil", False)) as workers:
        scores = np.concatenate(list(workers.map(np.array_split(masks[:, wanted], min(workers.count, len(masks))))))
    objectives = np.nan_to_num(criterion.objective(problem, scores, masks), nan=-np.inf)
    return masks[np.lexsort((masks.sum(axis=1), masks @ problem.costs, -objectives))[0]]


def best_by_own_objective(masks: list[np.ndarray], start: Start, space: Space) -> np.ndarray:
    """The finalist, or the step of the start's path, whose refined rules cost least with their features' prices."""
    assert start.judge is not None
    known = {each.mask.tobytes() for each in start.judged}
    judged = start.judged + [start.judge.judge(mask) for mask in masks if mask.tobytes() not in known]
    judged = [each for each in judged if len(allowed_among([widened(each.mask, space)], space))]
    return widened(min(judged, key=lambda each: start.total(each, space)).mask, space) if judged else masks[0]
