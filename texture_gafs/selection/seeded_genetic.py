"""The wrapper route for `Genetic` on a cross-validated criterion: it screens the columns, seeds the GA, and races."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.sparse import issparse

from texture_gafs.criteria.base import FoldScorer, Scorer
from texture_gafs.criteria.estimator import Parsimonious
from texture_gafs.criteria.racing import Race
from texture_gafs.errors import InputError
from texture_gafs.search import Genetic, SearchResult
from texture_gafs.search.checkpoint import Checkpoint
from texture_gafs.search.driver import Limits
from texture_gafs.selection.base import Setting, relevance_of
from texture_gafs.selection.constants import SELECTION
from texture_gafs.selection.elimination import EliminationPath
from texture_gafs.selection.wrapper import WrapperRun

_BUDGET = (200, 1000)  # the fewest and the most subsets that are scored


class SeededGeneticRun(WrapperRun):
    """The steps of the `path` are its first subsets. If `trusts_objective`, the path also picks the winner."""

    criterion: Parsimonious

    def __init__(self, setting: Setting, search: Genetic, path: EliminationPath, trusts_objective: bool) -> None:
        super().__init__(setting, search)
        self.judge = path.judge if self._is_additive else None
        self._path = path
        self._trusts_objective = trusts_objective
        self._is_copy = np.zeros(self.space.n_features, bool)

    def _relevance(self) -> np.ndarray:
        if self.criterion.component_prior:
            return self.problem.component_worth
        return relevance_of(self.problem, self.setting.seed)

    def _copies(self, is_used: np.ndarray) -> np.ndarray:
        """Of equal columns, all but the one that is kept, cheapest or used. A copy only reweighs a distance."""
        is_copy = np.zeros(len(is_used), bool)
        if not issparse(self.problem.X):
            order = np.lexsort((~is_used, self.space.feature_costs, ~self.space.kept))
            columns = self.problem.table.values.T
            is_copy[order] = pd.Index([hash(columns[each].tobytes()) for each in order]).duplicated()
        return is_copy & ~is_used

    def _prepare(self) -> Scorer:
        """Offer only the best-ranked columns and those of the path, and seed the search with its steps."""
        path = self._path
        relevance = self._relevance()
        is_used = np.any([self.space.kept, *(step.mask for step in path.steps)], axis=0)
        self._is_copy = self._copies(is_used)
        ranks = np.argsort(np.argsort(-relevance, kind="stable"))
        offered = (is_used | (ranks < max(SELECTION.offered_by_rank, 4 * self.space.least))) & ~self._is_copy
        if path.judge is not None and not offered.all():  # among many columns, one greedy start may go astray
            path.steps.append(path.judge.judge(offered))
        try:
            self.space = self.setting.make_space(offered=offered)
        except InputError:  # only screened-out features meet the constraints
            self.space = self.setting.make_space()
        self.space.rank_by(relevance)
        if self.criterion.component_prior:
            self.space.seeds = [self.space.top(int(np.count_nonzero(relevance > 0)))]
        else:
            self.space.seeds = [self.space.genes(self.space.widened(step.mask)) for step in path.steps]
        return self._bound_to(self.space.features(np.ones((1, self.space.n_genes), bool))[0])

    def _search(self, scorer: Scorer | Race, limits: Limits, checkpoint: Checkpoint | None) -> SearchResult:
        assert isinstance(scorer, FoldScorer)
        yardsticks = [*self.space.seeds[-2:], *(self.space.top(size) for size in (4, 8, 16))]
        masks = np.unique(self.space.features(np.array(yardsticks)), axis=0)
        race = Race(scorer, self._objective, masks, SELECTION.race_doubt)
        budget = limits.max_evaluations or int(np.clip(SELECTION.subsets_a_gene * self.space.n_genes, *_BUDGET))
        return super()._search(race, replace(limits, max_evaluations=budget), checkpoint)

    def _finalists(self, result: SearchResult) -> list[np.ndarray]:
        """The subsets that seeded the search compete too."""
        seeds = [self.space.widened(step.mask) for step in sorted(self._path.steps, key=self._path.total)]
        if self._is_additive:
            return [*super()._finalists(result), *seeds[:1], *seeds[-1:]]
        return [*super()._finalists(result), *seeds, ~self._is_copy]

    def _winning_mask(self, result: SearchResult) -> np.ndarray:
        if not self._trusts_objective:
            return super()._winning_mask(result)
        masks = super()._finalists(result)
        best_that_fit = self.space.top(np.inf)
        if not best_that_fit.all():  # on its way down to a cap, elimination may have lost the strongest feature
            masks.append(self.space.features(best_that_fit[None])[0])
        return self._path.best(self.space, self._whole_space.allowed_among(masks))
