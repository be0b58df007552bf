"""What the default search knows before it starts: a ranking, the columns worth offering, and good subsets."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from scipy.sparse import issparse
from sklearn.base import is_classifier
from sklearn.feature_selection import f_classif

from texture_gafs.criteria import Problem, SmoothAccuracy
from texture_gafs.criteria.relevance import rate_features
from texture_gafs.rules import AQClassifier, AQRegressor
from texture_gafs.rules.protocols import Judged, SubsetJudge
from texture_gafs.search import Space

_MOST_SPARSE_COLUMNS = 1000  # that are made dense, to be ranked
_OFFERED_BY_RANK = 64
_ROWS_TO_RANK = 50_000
_ROWS_TO_JUDGE = 4000
_NATS_A_ROW = 0.13  # times the parsimony: what a feature must take off the mean loss of refined rules
_PATIENCE = 2


@dataclass
class Start:
    """`judged` are the refined rules on some subsets. `judge` is None where there are no such rules."""

    relevance: np.ndarray
    judge: SubsetJudge | None = None
    judged: list[Judged] = field(default_factory=list)
    prices: np.ndarray = field(default_factory=lambda: np.zeros(0))  # of each feature, in the judge's nats

    def offered(self, least: int) -> np.ndarray:
        """The best-ranked features, and those that rules use."""
        ranks = np.argsort(np.argsort(-self.relevance, kind="stable"))
        return np.any([ranks < max(_OFFERED_BY_RANK, 4 * least), *(each.mask for each in self.judged)], axis=0)

    def total(self, judged: Judged, space: Space) -> float:
        return judged.cost + float(self.prices @ widened(judged.mask, space))


def widened(mask: np.ndarray, space: Space) -> np.ndarray:
    """With the features that must be kept, that go with these, or that make up the least size."""
    return space.features(space.fill(space.ranking, space.least, space.genes(mask))[None])[0]


def _until_worse(start: Start, path: Iterator[Judged], space: Space, costs: np.ndarray, parsimony: float) -> None:
    least = np.inf
    n_worse = 0
    for judged in path:
        if not start.judged:
            start.prices = parsimony * _NATS_A_ROW * judged.n_rows * costs
        start.judged.append(judged)
        if space.allows(space.genes(widened(judged.mask, space))):
            total = start.total(judged, space)
            n_worse = 0 if total < least else n_worse + 1
            least = min(least, total)
            if n_worse >= _PATIENCE:
                return


def _dense_start(problem: Problem, seed: int) -> Start:
    is_own = SmoothAccuracy.suits_rules(problem)
    learner = problem.estimator if is_own else AQClassifier() if is_classifier(problem.estimator) else AQRegressor()
    most_rows = max(_ROWS_TO_JUDGE, 100 * len(problem.classes_and_labels[0]))
    judge = learner.subset_judge(problem.unitless_table, problem.y, problem.weights, most_rows)
    return Start(rate_features(problem.merged(_ROWS_TO_RANK, seed), "both", np.random.default_rng(seed)), judge)


def make_start(problem: Problem, space: Space, parsimony: float, seed: int) -> Start:
    if issparse(problem.X) and len(problem.names) > _MOST_SPARSE_COLUMNS:
        with np.errstate(all="ignore"):
            return Start(np.nan_to_num(f_classif(problem.X, problem.classes_and_labels[1])[0]))
    start = _dense_start(problem, seed)
    if start.judge is not None:
        costs = space.feature_costs / (space.feature_costs.mean() or 1) * ~space.kept
        space.rank_by(start.relevance)
        _until_worse(start, start.judge.path(np.ones(len(costs), bool), costs), space, costs, parsimony)
        if not (offered := start.offered(space.least)).all():  # among many columns, one greedy start may go astray
            start.judged.append(start.judge.judge(offered))
    return start
