"""One run of a selector: from a problem to the subset that wins."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from texture_gafs.criteria import Criterion, Problem, SmoothAccuracy
from texture_gafs.criteria.base import Scorer
from texture_gafs.criteria.estimator import Parsimonious
from texture_gafs.criteria.racing import Race
from texture_gafs.criteria.refitting import RefittingScorer, weight_arguments
from texture_gafs.criteria.relevance import rate_features
from texture_gafs.rules.protocols import SubsetJudge
from texture_gafs.search import Point, Search, SearchResult, Space
from texture_gafs.search.checkpoint import Checkpoint
from texture_gafs.search.driver import Limits, NothingScoredError, run_search
from texture_gafs.selection import finalists
from texture_gafs.selection.folds import growing
from texture_gafs.selection.warm_start import widened
from texture_gafs.stats.splits import FOLDS, Split

MOST_ROWS_FOR_COVERS = 2400  # the cover only nominates, so it need not see every row


@dataclass
class Run:
    """Any search on any criterion, with every feature on offer.

    Attributes
    ----------
    make_space : takes the features on offer
    fresh_splits : others than the search's, on which the best subsets meet again
    may_thin_rows : whether the splits are the selector's own, so that they may be cut down
    is_dependent : whether the rows are far from independent
    """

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
        self._objective = partial(self.criterion.objective, self.problem)

    @property
    def judge(self) -> SubsetJudge | None:
        """That of the problem's own rules, if the run has made one."""
        return None

    # Searching

    def _prepare(self) -> Scorer:
        """Rank the features for the search, and bind the criterion."""
        by = self.search.relevance_needed(self.space)
        self.space.rank_by(rate_features(self.problem, by, np.random.default_rng(self.seed)))
        return self.criterion.bind(self.problem)

    def _search(self, scorer: Scorer | Race, limits: Limits, checkpoint: Checkpoint | None) -> SearchResult:
        return run_search(
            self.search,
            scorer,
            self.space,
            self.seed,
            objective=self._objective,
            limits=limits,
            checkpoint=checkpoint,
            n_jobs=self.n_jobs,
        )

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

    def _allowed(self, masks: list[np.ndarray]) -> np.ndarray:
        return finalists.allowed_among(masks, self._whole_space)

    def _finalists(self, result: SearchResult) -> list[np.ndarray]:
        """Refined rules are slow to fit, so fewer subsets get the chance."""
        count = 3 if self._has_rules else int(np.clip(len(result.history) // 8, 4, 12))
        return list(finalists.leaders(result.history, count))

    def _without_idle_features(self, mask: np.ndarray) -> np.ndarray:
        """A feature may earn its place in the folds and yet appear in no rule on all the rows."""
        narrowed = self.problem.narrowed_to(mask)
        used = mask.copy()
        weights = weight_arguments(narrowed.estimator, narrowed.sample_weight, narrowed.are_counts)
        used[mask] = narrowed.estimator.fit(narrowed.X, narrowed.y, **weights).feature_importances_ > 0
        return self._allowed([widened(used, self.space) & mask, mask])[0]

    def _winning_mask(self, result: SearchResult) -> np.ndarray:
        assert isinstance(self.criterion, Parsimonious)
        if not self._has_rules and not self.fresh_splits:  # the search has already scored the real model on them
            return result.mask
        fresh = replace(self.problem, splits=self.fresh_splits or self.problem.splits)
        if self._has_rules and self.may_thin_rows:
            fresh = replace(fresh, splits=growing(fresh, MOST_ROWS_FOR_COVERS, self.seed, MOST_ROWS_FOR_COVERS)[:FOLDS])
        winner = finalists.best_on_folds(self._allowed(self._finalists(result)), self.criterion, fresh, self.n_jobs)
        return self._without_idle_features(winner) if self._has_rules and self.criterion.parsimony else winner

    def winner(self, result: SearchResult) -> Point:
        """Its score is on the search's scale."""
        mask = self._winning_mask(result)
        was_on_offer = (self.space.features(self.space.genes(mask)[None])[0] == mask).all()
        scorer = self._scorer if was_on_offer else self.criterion.bind(self.problem)
        features = tuple(np.flatnonzero(mask).tolist())
        return Point(features, float(scorer(mask[None])[0]), float(self.problem.costs @ mask))
