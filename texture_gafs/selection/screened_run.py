"""The default run, for `Genetic` on a cross-validated criterion: it screens the columns, seeds the GA, and races.

Refined rules select their own features, and a search seldom betters those. It is run only where it can.
"""

from dataclasses import replace

import numpy as np

from texture_gafs.criteria import Criterion, SmoothAccuracy
from texture_gafs.criteria.base import FoldScorer, Scorer
from texture_gafs.criteria.estimator import Parsimonious
from texture_gafs.criteria.racing import Race
from texture_gafs.errors import InputError
from texture_gafs.rules.protocols import SubsetJudge
from texture_gafs.search import Genetic, Search, SearchResult, Space
from texture_gafs.search.base import Proposals
from texture_gafs.search.checkpoint import Checkpoint
from texture_gafs.search.driver import Limits
from texture_gafs.selection import finalists
from texture_gafs.selection.folds import growing
from texture_gafs.selection.run import MOST_ROWS_FOR_COVERS, Run
from texture_gafs.selection.warm_start import OFFERED_BY_RANK, Start, widened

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


class _Seeds(Search):
    """Scores the subsets that the start has found, and no others."""

    def propose(self, space: Space, rng: np.random.Generator) -> Proposals:
        yield np.array(space.seeds)


class ScreenedRun(Run):
    criterion: Parsimonious

    @staticmethod
    def suits(search: Search, criterion: Criterion) -> bool:
        return isinstance(search, Genetic) and isinstance(criterion, Parsimonious)

    @property
    def judge(self) -> SubsetJudge | None:
        return self._start.judge if self._has_rules else None

    @property
    def _is_judged(self) -> bool:
        """On independent rows, the refined rules' own objective is a better judge than any folds, and a quicker one."""
        return self.judge is not None and isinstance(self.criterion, SmoothAccuracy) and not self.is_dependent

    def _can_search_win(self) -> bool:
        """Whether the features have costs, a constraint binds, or some that matter only together may be missed."""
        space = self.space
        if self.judge is not None and not self.judge.has_signal:
            return not space.allows(space.genes(widened(self._start.judged[0].mask, space)))
        if not self._is_judged or self.judge is None or np.ptp(space.feature_costs) or space.sizes.max(initial=1) > 1:
            return True
        used = self._start.judged[0].mask
        if not used.any():
            return len(self.problem.y) > space.n_features or space.least > 1
        best = min(self._start.judged, key=lambda judged: self._start.total(judged, space))
        is_wide = space.n_features > OFFERED_BY_RANK
        return not space.allows(space.genes(best.mask)) or (is_wide and self.judge.has_joins)

    def search_for(self, limits: Limits, checkpoint: Checkpoint | None) -> SearchResult:
        self._start = Start(self.problem, self.space, self.seed, self.criterion.component_prior)
        self._start.eliminate(self.space, self.criterion.parsimony)
        is_asked_for = limits.max_evaluations is not None or limits.max_time is not None
        self._is_settled = not is_asked_for and not self._can_search_win()
        if not self._is_settled or limits.callback is not None or checkpoint is not None:
            return super().search_for(limits, checkpoint)
        masks = self._allowed([widened(judged.mask, self.space) for judged in self._start.judged])
        self.space.seeds = list(map(self.space.genes, masks))
        self.search = _Seeds()
        self._scorer = self._bound_to(np.asarray(masks.any(axis=0)))
        return super()._search(self._scorer, limits, None)

    def _screen(self) -> None:
        """Offer only the promising columns, and seed the search with good subsets of them."""
        if not self._is_settled:
            self._start.try_again_on_offered(self.space.least)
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
        return self._bound_to(self.space.features(np.ones((1, self.space.n_genes), bool))[0])

    def _bound_to(self, offered: np.ndarray) -> Scorer:
        problem = self.problem
        if self.may_thin_rows:
            most_rows = MOST_ROWS_FOR_COVERS if self._has_rules else np.inf
            problem = replace(problem, splits=growing(problem, most_rows, self.seed))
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
        if not self._is_judged:
            return super()._winning_mask(result)
        if self._is_settled:
            return finalists.best_by_own_objective([], self._start, self._whole_space)
        masks = [result.mask, *finalists.consensus(result.history, self.space)[1:]]
        best_that_fit = self.space.top(np.inf)
        if not best_that_fit.all():  # on its way down to a cap, elimination may have lost the strongest feature
            masks.append(self.space.features(best_that_fit[None])[0])
        return finalists.best_by_own_objective(list(self._allowed(masks)), self._start, self.space)
