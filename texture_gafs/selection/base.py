"""What the two routes of a selector share: scoring subsets, and reporting the winner on that scale."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.sparse import issparse
from sklearn.feature_selection import f_classif

from texture_gafs.criteria import Criterion, Problem, SmoothAccuracy
from texture_gafs.criteria.base import FoldScorer, Scorer
from texture_gafs.criteria.racing import Race
from texture_gafs.criteria.relevance import rate_features
from texture_gafs.rules.protocols import SubsetJudge
from texture_gafs.search import Point, Search, SearchResult, Space
from texture_gafs.search.checkpoint import Checkpoint
from texture_gafs.search.driver import Limits, run_search
from texture_gafs.selection.folds import growing
from texture_gafs.stats.splits import Split

MOST_ROWS_FOR_COVERS = 2400  # the cover only nominates, so it need not see every row
MOST_SPARSE_COLUMNS = 1000  # that are made dense
_ROWS_TO_RANK = 50_000


class _OnColumns(FoldScorer):
    """A scorer that was bound to some of the columns."""

    def __init__(self, scorer: FoldScorer, columns: np.ndarray) -> None:
        self._scorer = scorer
        self._columns = columns
        self.releases_gil = getattr(scorer, "releases_gil", False)

    @property
    def n_folds(self) -> int:
        return self._scorer.n_folds

    def on_fold(self, number: int, masks: np.ndarray) -> np.ndarray:
        return self._scorer.on_fold(number, masks[:, self._columns])


@dataclass(frozen=True)
class Setting:
    """What a run is given.

    Attributes
    ----------
    make_space : takes the features on offer
    fresh_splits : others than the search's, on which the best subsets meet again
    may_thin_rows : whether the splits are the selector's own, so that they may be cut down
    """

    problem: Problem
    criterion: Criterion
    make_space: Callable[..., Space]
    fresh_splits: list[Split]
    seed: int
    n_jobs: int | None
    may_thin_rows: bool


def is_too_sparse(problem: Problem) -> bool:
    return issparse(problem.X) and len(problem.names) > MOST_SPARSE_COLUMNS


def relevance_of(problem: Problem, seed: int) -> np.ndarray:
    """A number for each feature, higher better."""
    if is_too_sparse(problem):
        with np.errstate(all="ignore"):
            return np.nan_to_num(f_classif(problem.X, problem.classes_and_labels[1])[0])
    return rate_features(problem.merged(_ROWS_TO_RANK, seed), "both", np.random.default_rng(seed))


class Run(ABC):
    """`judge` is that of the problem's own additive model, if the run has made one."""

    judge: SubsetJudge | None = None
    _scorer: Scorer

    def __init__(self, setting: Setting, search: Search) -> None:
        self.setting = setting
        self.search = search
        self.problem = setting.problem
        self.criterion = setting.criterion
        self.space = self._whole_space = setting.make_space()
        self._is_additive = SmoothAccuracy.suits_rules(self.problem)
        self._objective = partial(self.criterion.objective, self.problem)

    @abstractmethod
    def search_for(self, limits: Limits, checkpoint: Checkpoint | None) -> SearchResult:
        pass

    @abstractmethod
    def _winning_mask(self, result: SearchResult) -> np.ndarray:
        pass

    def _bound_to(self, offered: np.ndarray) -> Scorer:
        """The criterion on some of the columns, and on folds of growing size."""
        problem = self.problem
        if self.setting.may_thin_rows:
            most_rows = MOST_ROWS_FOR_COVERS if self._is_additive else np.inf
            problem = replace(problem, splits=growing(problem, most_rows, self.setting.seed))
        if offered.all():
            return self.criterion.bind(problem)
        scorer = self.criterion.bind(problem.narrowed_to(offered))
        assert isinstance(scorer, FoldScorer)
        return _OnColumns(scorer, offered)

    def _search(self, scorer: Scorer | Race, limits: Limits, checkpoint: Checkpoint | None) -> SearchResult:
        return run_search(
            self.search,
            scorer,
            self.space,
            self.setting.seed,
            objective=self._objective,
            limits=limits,
            checkpoint=checkpoint,
            n_jobs=self.setting.n_jobs,
        )

    def winner(self, result: SearchResult) -> Point:
        """Its score is on the search's scale."""
        mask = self._winning_mask(result)
        was_on_offer = (self.space.features(self.space.genes(mask)[None])[0] == mask).all()
        scorer = self._scorer if was_on_offer else self.criterion.bind(self.problem)
        features = tuple(np.flatnonzero(mask).tolist())
        return Point(features, float(scorer(mask[None])[0]), float(self.problem.costs @ mask))
