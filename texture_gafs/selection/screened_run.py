"""The default run, for `Genetic` on a cross-validated criterion: it screens the columns, seeds the GA, and races."""

from dataclasses import replace

import numpy as np

from texture_gafs.criteria import Criterion, SmoothAccuracy
from texture_gafs.criteria.base import FoldScorer, Scorer
from texture_gafs.criteria.estimator import Parsimonious
from texture_gafs.criteria.racing import Race
from texture_gafs.errors import InputError
from texture_gafs.search import Genetic, Search, SearchResult
from texture_gafs.search.checkpoint import Checkpoint
from texture_gafs.search.driver import Limits
from texture_gafs.selection import finalists
from texture_gafs.selection.folds import growing
from texture_gafs.selection.run import MOST_ROWS_FOR_COVERS, Run
from texture_gafs.selection.warm_start import Start, make_start, widened

_SUBSETS_A_GENE = 14
_BUDGET = (200, 1000)  # the fewest and the most subsets that are scored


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


class ScreenedRun(Run):
    criterion: Parsimonious

    @staticmethod
    def suits(search: Search, criterion: Criterion) -> bool:
        return isinstance(search, Genetic) and isinstance(criterion, Parsimonious)

    def _screen(self) -> None:
        """Offer only the promising columns, and seed the search with good subsets of them."""
        if self.criterion.component_prior:
            self._start = Start(self.problem.component_worth)
        else:
            self._start = make_start(self.problem, self.space, self.criterion.parsimony, self.seed)
        try:
            self.space = self.make_space(offered=self._start.offered(self.space.least))
        except InputError:  # only screened-out features meet the constraints
            self.space = self.make_space()
        self.space.rank_by(self._start.relevance)
        if self.criterion.component_prior:
            self.space.seeds = [self.space.top(int(np.count_nonzero(self._start.relevance > 0)))]
        else:
            self.space.seeds = [self.space.genes(widened(each.mask, self.space)) for each in self._start.judged]

    def _prepare(self) -> Scorer:
        self._screen()
        problem = self.problem
        if self.may_thin_rows:
            most_rows = MOST_ROWS_FOR_COVERS if self._has_rules else np.inf
            problem = replace(problem, splits=growing(problem, most_rows, self.seed))
        offered = self.space.features(np.ones((1, self.space.n_genes), bool))[0]
        if offered.all():
            return self.criterion.bind(problem)
        scorer = self.criterion.bind(problem.narrowed_to(offered))
        assert isinstance(scorer, FoldScorer)
        return _OnColumns(scorer, offered)

    def _search(self, scorer: Scorer | Race, limits: Limits, checkpoint: Checkpoint | None) -> SearchResult:
        assert isinstance(scorer, FoldScorer)
        pacers = [*self.space.seeds[-2:], *(self.space.top(size) for size in (4, 8, 16))]
        race = Race(scorer, self._objective, np.unique(self.space.features(np.array(pacers)), axis=0))
        budget = limits.max_evaluations or int(np.clip(_SUBSETS_A_GENE * self.space.n_genes, *_BUDGET))
        return super()._search(race, replace(limits, max_evaluations=budget), checkpoint)

    def _finalists(self, result: SearchResult) -> list[np.ndarray]:
        """The subsets that seeded the search compete too."""
        best_first = sorted(self._start.judged, key=lambda judged: self._start.total(judged, self.space))
        seeds = [widened(judged.mask, self.space) for judged in best_first]
        if self._has_rules:
            return [*super()._finalists(result), *seeds[:1], *seeds[-1:]]
        everything = np.ones(self.space.n_features, bool)
        return [*super()._finalists(result), *finalists.consensus(result.history, self.space), *seeds, everything]

    def _winning_mask(self, result: SearchResult) -> np.ndarray:
        """On independent rows, the refined rules' own objective is a better judge than any folds, and a quicker one."""
        is_judged = self._has_rules and self._start.judge is not None and isinstance(self.criterion, SmoothAccuracy)
        if not is_judged or self.is_dependent:
            return super()._winning_mask(result)
        masks = [result.mask, *finalists.consensus(result.history, self.space)[1:]]
        return finalists.best_by_own_objective(self._allowed(masks), self._start, self.space)
