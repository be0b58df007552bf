"""A feature may earn its place in the folds and yet appear in no rule on all the rows."""

import numpy as np

from texture_gafs.criteria.base import Problem
from texture_gafs.rules import RuleSet
from texture_gafs.search import Point, Space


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
