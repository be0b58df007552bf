"""What the default search knows before it starts: good subsets, a ranking, and the columns worth offering."""

from functools import cached_property

import numpy as np
from scipy.sparse import issparse
from sklearn.base import is_classifier
from sklearn.feature_selection import f_classif

from texture_gafs.criteria import Problem, SmoothAccuracy
from texture_gafs.criteria.relevance import rate_features
from texture_gafs.rules import AQClassifier, AQRegressor
from texture_gafs.rules.protocols import Judged, SubsetJudge
from texture_gafs.search import Space

OFFERED_BY_RANK = 64
_MOST_SPARSE_COLUMNS = 1000  # that are made dense, to be ranked
_ROWS_TO_RANK = 50_000
_ROWS_TO_JUDGE = 4000
_CELLS_TO_JUDGE = 500_000  # a table with fewer is judged on all its rows
_NATS_A_ROW = 0.04  # times the parsimony: what a feature must take off the mean loss of refined rules
_PATIENCE = 2
_SURELY_WORTH = 4  # times its price: a feature that seems worth so much is not tried without


def widened(mask: np.ndarray, space: Space) -> np.ndarray:
    """With the features that must be kept, that go with these, or that make up the least size."""
    return space.features(space.fill(space.ranking, space.least, space.genes(mask))[None])[0]


class Start:
    """`judged` are the refined rules on some subsets. `judge` is None where there are no such rules."""

    def __init__(self, problem: Problem, space: Space, seed: int, component_prior: bool) -> None:
        self._problem = problem
        self._seed = seed
        self._component_prior = component_prior
        self._is_too_sparse = issparse(problem.X) and len(problem.names) > _MOST_SPARSE_COLUMNS
        self.judge = None if component_prior or self._is_too_sparse else self._make_judge()
        self.judged: list[Judged] = []
        self._prices = np.zeros(space.n_features)  # in the judge's nats

    def _make_judge(self) -> SubsetJudge | None:
        problem = self._problem
        learner = problem.estimator
        if not SmoothAccuracy.suits_rules(problem):
            learner = AQClassifier() if is_classifier(learner) else AQRegressor()
        n_classes = len(problem.classes_and_labels[0])
        most_rows = max(_ROWS_TO_JUDGE, 100 * n_classes)
        if learner is problem.estimator and len(problem.y) * len(problem.names) <= _CELLS_TO_JUDGE:
            most_rows = len(problem.y)
        judge = learner.subset_judge(problem.unitless_table, problem.y, problem.evidence, most_rows)
        if judge is None or judge.has_signal or judge.has_all_rows:
            return judge
        # What a sample does not show, all the rows still may.
        return learner.subset_judge(problem.unitless_table, problem.y, problem.evidence, len(problem.y))

    @cached_property
    def relevance(self) -> np.ndarray:
        problem = self._problem
        if self._component_prior:
            return problem.component_worth
        if self._is_too_sparse:
            with np.errstate(all="ignore"):
                return np.nan_to_num(f_classif(problem.X, problem.classes_and_labels[1])[0])
        return rate_features(problem.merged(_ROWS_TO_RANK, self._seed), "both", np.random.default_rng(self._seed))

    def offered(self, least: int) -> np.ndarray:
        """The best-ranked features, and those that rules use."""
        ranks = np.argsort(np.argsort(-self.relevance, kind="stable"))
        return np.any([ranks < max(OFFERED_BY_RANK, 4 * least), *(each.mask for each in self.judged)], axis=0)

    def total(self, judged: Judged, space: Space) -> float:
        """With the price of its features."""
        return judged.cost + float(self._prices @ widened(judged.mask, space))

    def eliminate(self, space: Space, parsimony: float) -> None:
        """Backward elimination, for as long as a feature may not be worth its price, or the constraints are broken."""
        if self.judge is None:
            return
        costs = space.feature_costs / (space.feature_costs.mean() or 1) * ~space.kept
        price = parsimony * _NATS_A_ROW * self.judge.n_rows
        self._prices = price * costs
        least = np.inf
        n_worse = 0
        for judged, least_worth in self.judge.path(costs):
            self.judged.append(judged)
            if space.allows(space.genes(widened(judged.mask, space))):
                total = self.total(judged, space)
                n_worse = 0 if total < least else n_worse + 1
                least = min(least, total)
                if n_worse >= _PATIENCE or least_worth > _SURELY_WORTH * price:
                    return

    def try_again_on_offered(self, least: int) -> None:
        """Among many columns, one greedy start may go astray."""
        offered = self.offered(least)
        if self.judge is not None and not offered.all():
            self.judged.append(self.judge.judge(offered))
