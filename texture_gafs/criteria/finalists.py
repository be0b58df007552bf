"""The search's winner is partly lucky in its folds, so the best subsets meet again on fresh ones."""

import numpy as np

from texture_gafs._parallel import workers_for
from texture_gafs.criteria.base import Criterion, Problem
from texture_gafs.rules import RuleSet
from texture_gafs.search import History, Point, Space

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
    wanted = masks.any(axis=0)  # binding prepares every column in every fold, and most are no longer wanted
    scorer = criterion.bind(fresh.narrowed_to(wanted))
    with workers_for(scorer, n_jobs, getattr(scorer, "releases_gil", False)) as workers:
        scores = np.concatenate(list(workers.map(np.array_split(masks[:, wanted], min(workers.count, len(masks))))))
    objectives = np.nan_to_num(criterion.objective(fresh, scores, masks), nan=-np.inf)
    return int(finalists[np.lexsort((history.costs[finalists], -objectives))[0]])


def without_idle_features(winner: Point, problem: Problem, space: Space) -> Point:
    """Drop the features whose absence leaves AQ's rules on all the rows as they are. The score stays the winner's."""

    def rules_on(genes: np.ndarray) -> RuleSet:
        mask = space.features(genes[None])[0]
        narrowed = problem.narrowed_to(mask)
        ruleset = narrowed.estimator.fit(narrowed.X, problem.y, problem.sample_weight).ruleset_
        return ruleset.renamed([problem.names[feature] for feature in np.flatnonzero(mask)])

    genes = space.genes(np.isin(np.arange(space.n_features), winner.features))
    ruleset = rules_on(genes)
    for gene in np.flatnonzero(genes & ~space.genes(np.isin(problem.names, ruleset.features_used))):
        fewer = genes & (np.arange(len(genes)) != gene)
        if space.allows(fewer) and rules_on(fewer).rules == ruleset.rules:
            genes = fewer
    mask = space.features(genes[None])[0]
    return Point(tuple(np.flatnonzero(mask).tolist()), winner.score, float(space.feature_costs[mask].sum()))
