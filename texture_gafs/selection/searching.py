"""One run of a selector: from a problem to the subset that wins."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from texture_gafs.criteria import Criterion, Problem, SmoothAccuracy
from texture_gafs.criteria.base import FoldScorer, Scorer
from texture_gafs.criteria.estimator import Parsimonious
from texture_gafs.criteria.racing import Race
from texture_gafs.criteria.refitting import RefittingScorer
from texture_gafs.criteria.relevance import rate_features
from texture_gafs.errors import InputError
from texture_gafs.search import Genetic, Point, Search, SearchResult, Space
from texture_gafs.search.checkpoint import Checkpoint
from texture_gafs.search.driver import Limits, NothingScoredError, run_search
from texture_gafs.selection import finalists
from texture_gafs.selection.folds import growing
from texture_gafs.selection.start import Start, make_start, widened
from texture_gafs.splits import FOLDS, Split

_MOST_ROWS_FOR_COVERS = 2400  # the cover only nominates, so it need not see every row
_PER_GENE = 14
_FEWEST_SUBSETS = 200
_MOST_SUBSETS = 1000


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


@dataclass
class Run:
    """`make_space` takes the features on offer. `is_dependent` says that rows are far from independent."""

    problem: Problem
    search: Search
    criterion: Criterion
    make_space: Callable[..., Space]
    fresh_splits: list[Split]
    seed: int
    n_jobs: int | None
    may_thin_rows: bool
    is_dependent: bool

    def __post_init__(self) -> None:
        self.space = self._whole_space = self.make_space()
        self._has_rules = SmoothAccuracy.suits_rules(self.problem)
        self._is_default = isinstance(self.search, Genetic) and isinstance(self.criterion, Parsimonious)
        self._start: Start | None = None

    def _prepare_default(self) -> Scorer:
        """Screen the columns, seed the search, and bind the criterion to what is left."""
        problem = self.problem
        criterion = self.criterion
        assert isinstance(criterion, Parsimonious)
        if criterion.component_prior:
            start = Start(problem.component_worth)
        else:
            start = make_start(problem, self.space, criterion.parsimony, self.seed)
        try:
            self.space = self.make_space(offered=start.offered(self.space.least))
        except InputError:  # only screened-out features meet the constraints
            self.space = self.make_space()
        self.space.rank_by(start.relevance)
        self.space.seeds = [self.space.genes(widened(each.mask, self.space)) for each in start.judged]
        if criterion.component_prior:
            self.space.seeds = [self.space.top(int(np.count_nonzero(start.relevance > 0)))]
        self._start = start
        columns = self.space.features(np.ones((1, self.space.n_genes), bool))[0]
        if self.may_thin_rows:
            most_rows = _MOST_ROWS_FOR_COVERS if self._has_rules else np.inf
            problem = replace(problem, splits=growing(problem, most_rows, self.seed))
        scorer: Any = criterion.bind(problem if columns.all() else problem.narrowed_to(columns))
        return scorer if columns.all() else _OnColumns(scorer, columns)

    def _raced(self, scorer: FoldScorer, objective: Any) -> Race:
        space = self.space
        pacers = [*space.seeds[-2:], *(space.top(size) for size in (4, 8, 16))]
        return Race(scorer, objective, np.unique(space.features(np.array(pacers)), axis=0))

    def search_for(self, limits: Limits, checkpoint: Checkpoint | None) -> SearchResult:
        problem, objective = self.problem, partial(self.criterion.objective, self.problem)
        if self._is_default:
            self._scorer: Scorer = self._prepare_default()
            budget = int(np.clip(_PER_GENE * self.space.n_genes, _FEWEST_SUBSETS, _MOST_SUBSETS))
            limits = replace(limits, max_evaluations=limits.max_evaluations or budget)
        else:
            by = self.search.relevance_needed(self.space)
            self.space.rank_by(rate_features(problem, by, np.random.default_rng(self.seed)))
            self._scorer = self.criterion.bind(problem)
        scorer: Any = self._scorer
        is_custom = callable(getattr(self.criterion, "scoring", None))
        if checkpoint is not None and is_custom:
            checkpoint.check_scorer(scorer, self.space.n_features)
        scorer = self._raced(scorer, objective) if self._is_default else scorer
        settings: dict[str, Any] = {
            "objective": objective,
            "limits": limits,
            "checkpoint": checkpoint,
            "n_jobs": self.n_jobs,
        }
        try:
            result = run_search(self.search, scorer, self.space, self.seed, **settings)
        except NothingScoredError:
            if isinstance(own := self.criterion.bind(problem), RefittingScorer):  # let the estimator say what is wrong
                own.score(self.space.features(self.space.top(1)[None])[0])
            raise
        if np.isnan(result.history.scores).any() and isinstance(own := self.criterion.bind(problem), RefittingScorer):
            own.refuse_unusable_columns(result)
        return result

    def _winning_mask(self, result: SearchResult) -> np.ndarray:
        problem = self.problem
        criterion = self.criterion
        space = self.space
        history = result.history
        assert isinstance(criterion, Parsimonious)
        start = self._start
        fresh = replace(problem, splits=self.fresh_splits or problem.splits)
        path = [] if start is None else sorted(start.judged, key=lambda each: start.total(each, space))
        others = [widened(each.mask, space) for each in path]
        if not self._has_rules:
            if not self.fresh_splits:
                return result.mask
            masks = [*finalists.leaders(history, min(12, max(len(history) // 8, 4)))]
            if start is not None:
                masks += [*finalists.consensus(history, space), *others, np.ones(space.n_features, bool)]
            return finalists.best_on_folds(self._allowed(masks), criterion, fresh, self.n_jobs)
        if (
            start is not None
            and start.judge is not None
            and isinstance(criterion, SmoothAccuracy)
            and not self.is_dependent
        ):
            masks = [result.mask, *finalists.consensus(history, space)[1:]]
            return finalists.best_by_own_objective(self._allowed(masks), start, space)
        masks = [*finalists.leaders(history, 3), *others[:1], *others[:: -max(len(others) - 1, 1)]]
        if self.may_thin_rows:
            fresh = replace(
                fresh, splits=growing(fresh, _MOST_ROWS_FOR_COVERS, self.seed, _MOST_ROWS_FOR_COVERS)[:FOLDS]
            )
        winner = finalists.best_on_folds(self._allowed(masks), criterion, fresh, self.n_jobs)
        return self._without_idle_features(winner) if criterion.parsimony else winner

    def _allowed(self, masks: list[np.ndarray]) -> np.ndarray:
        return finalists.allowed_among(masks, self._whole_space)

    def _without_idle_features(self, mask: np.ndarray) -> np.ndarray:
        """A feature may earn its place in the folds and yet appear in no rule on all the rows."""
        narrowed = self.problem.narrowed_to(mask)
        used = mask.copy()
        used[mask] = narrowed.estimator.fit(narrowed.X, narrowed.y, narrowed.sample_weight).feature_importances_ > 0
        return self._allowed([widened(used, self.space) & mask, mask])[0]

    def winner(self, result: SearchResult) -> Point:
        """Its score is on the search's scale."""
        mask = self._winning_mask(result)
        scorer = (
            self._scorer
            if (self.space.features(self.space.genes(mask)[None])[0] == mask).all()
            else self.criterion.bind(self.problem)
        )
        return Point(
            tuple(np.flatnonzero(mask).tolist()), float(scorer(mask[None])[0]), float(self.problem.costs @ mask)
        )
