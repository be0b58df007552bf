"""The wrapper route: a search proposes subsets, a criterion scores them, and the best meet again on fresh folds."""

from dataclasses import replace

import numpy as np

from texture_gafs.criteria.base import Scorer
from texture_gafs.criteria.estimator import Parsimonious
from texture_gafs.criteria.refitting import RefittingScorer, weight_arguments
from texture_gafs.criteria.relevance import rate_features
from texture_gafs.search import SearchResult
from texture_gafs.search.checkpoint import Checkpoint
from texture_gafs.search.driver import Limits, NothingScoredError
from texture_gafs.selection import finalists
from texture_gafs.selection.base import MOST_ROWS_FOR_COVERS, Run
from texture_gafs.selection.constants import SELECTION
from texture_gafs.selection.elimination import judge_for
from texture_gafs.selection.folds import growing
from texture_gafs.stats.splits import FOLDS


class WrapperRun(Run):
    """Any search on any criterion, with every feature on offer."""

    def _prepare(self) -> Scorer:
        """Rank the features for the search, and bind the criterion."""
        by = self.search.relevance_needed(self.space)
        self.space.rank_by(rate_features(self.problem, by, np.random.default_rng(self.setting.seed)))
        return self.criterion.bind(self.problem)

    def search_for(self, limits: Limits, checkpoint: Checkpoint | None) -> SearchResult:
        self._scorer = self._prepare()
        has_custom_scoring = callable(getattr(self.criterion, "scoring", None))
        if checkpoint is not None and has_custom_scoring:
            checkpoint.check_scorer(self._scorer, self.space.n_features)
        try:
            result = self._search(self._scorer, limits, checkpoint)
        except NothingScoredError:
            scorer = self.criterion.bind(self.problem)
            if isinstance(scorer, RefittingScorer):  # let the estimator say what is wrong
                scorer.score(self.space.features(self.space.top(1)[None])[0])
            raise
        if np.isnan(result.history.scores).any():
            scorer = self.criterion.bind(self.problem)
            if isinstance(scorer, RefittingScorer):
                scorer.refuse_unusable_columns(result)
        return result

    # Choosing the winner: the finalists meet again on fresh folds, with the real model.

    def _finalists(self, result: SearchResult) -> list[np.ndarray]:
        """The additive model is slow to fit, so fewer subsets get the chance."""
        count = max(SELECTION.n_finalists // 4, 1) if self._is_additive else SELECTION.n_finalists
        return list(finalists.leaders(result.history, count))

    def _without_idle_features(self, mask: np.ndarray) -> np.ndarray:
        """A feature may earn its place in the folds and yet appear in no rule on all the rows."""
        narrowed = self.problem.narrowed_to(mask)
        used = mask.copy()
        weights = weight_arguments(narrowed.estimator, narrowed.sample_weight, narrowed.are_counts)
        used[mask] = narrowed.estimator.fit(narrowed.X, narrowed.y, **weights).feature_importances_ > 0
        return self._whole_space.allowed_among([self.space.widened(used) & mask, mask])[0]

    def _doubt_if_noise(self, winner: np.ndarray) -> None:
        """Columns that were picked from noise pass a test of their own, so that of all the columns must decide."""
        judge = judge_for(self.problem)
        if judge is not None and not judge.has_signal:
            own = judge_for(self.problem.narrowed_to(winner))
            self.judge = None if own is not None and own.has_interactions else judge

    def _winning_mask(self, result: SearchResult) -> np.ndarray:
        assert isinstance(self.criterion, Parsimonious)
        if not self._is_additive and not self.setting.fresh_splits:
            return result.mask  # the search has already scored the real model on the only splits
        fresh = replace(self.problem, splits=self.setting.fresh_splits or self.problem.splits)
        if self._is_additive and self.setting.may_thin_rows:
            fresh = replace(
                fresh, splits=growing(fresh, MOST_ROWS_FOR_COVERS, self.setting.seed, MOST_ROWS_FOR_COVERS)[:FOLDS]
            )
        winner = finalists.best_on_folds(
            self._whole_space.allowed_among(self._finalists(result)), self.criterion, fresh, self.setting.n_jobs
        )
        if self._is_additive and self.judge is None:
            self._doubt_if_noise(winner)
        return self._without_idle_features(winner) if self._is_additive and self.criterion.parsimony else winner
