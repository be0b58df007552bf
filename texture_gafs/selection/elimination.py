"""The elimination route: learn the additive model on all features, then drop them by its own objective."""

import numpy as np
from sklearn.base import is_classifier

from texture_gafs.criteria import Problem, SmoothAccuracy
from texture_gafs.rules import AQClassifier, AQRegressor
from texture_gafs.rules.protocols import Judged, SubsetJudge
from texture_gafs.search import Search, SearchResult, Space
from texture_gafs.search.base import Proposals
from texture_gafs.search.checkpoint import Checkpoint
from texture_gafs.search.driver import Limits
from texture_gafs.selection.base import Run, Setting, is_too_sparse, relevance_of
from texture_gafs.selection.constants import SELECTION

_ROWS_TO_JUDGE = 4000
_CELLS_TO_JUDGE = 500_000  # a table with fewer is judged on all its rows


class Elimination(Search):
    """Backward elimination by the additive model's own objective: its training loss plus its penalties.

    The criterion gives the `parsimony`, and scores the subsets on the way for `result_`, but does not choose.
    With another estimator, an additive model chooses its features for it.
    """

    def propose(self, space: Space, rng: np.random.Generator) -> Proposals:
        yield np.array(space.seeds)


def judge_for(problem: Problem) -> SubsetJudge | None:
    """The problem's own learner, if that is additive, or else the default one. None if it has nothing to learn from."""
    if is_too_sparse(problem):
        return None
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


class EliminationPath:
    """`steps` are the models on ever fewer features, for as long as one may not pay or a constraint is broken."""

    def __init__(self, judge: SubsetJudge | None, space: Space, parsimony: float) -> None:
        self.judge = judge
        self.steps: list[Judged] = []
        self._space = space
        if judge is not None:
            costs = space.feature_costs / (space.feature_costs.mean() or 1) * ~space.kept
            penalty = parsimony * SELECTION.nats_a_row * judge.effective_n * judge.width**2
            self._penalties = penalty * costs
            self._eliminate(judge, costs, penalty)

    def _eliminate(self, judge: SubsetJudge, costs: np.ndarray, penalty: float) -> None:
        least = np.inf
        for step, least_worth in judge.path(costs):
            self.steps.append(step)
            if self._is_allowed(step):
                total = self.total(step)
                if total >= least or least_worth > SELECTION.surely_worth * penalty:
                    return
                least = total

    def _is_allowed(self, step: Judged) -> bool:
        return self._space.allows(self._space.genes(self._space.widened(step.mask)))

    def has_allowed_step(self) -> bool:
        return any(map(self._is_allowed, self.steps))

    def total(self, step: Judged) -> float:
        """With the penalty for its features."""
        return step.cost + float(self._penalties @ self._space.widened(step.mask))

    def best(self, space: Space, rivals: np.ndarray) -> np.ndarray:
        """Of the steps and some allowed `rivals`, the subset that `space` allows whose model has the least total."""
        if self.judge is None:
            return rivals[0]
        known = {step.mask.tobytes() for step in self.steps}
        steps = self.steps + [self.judge.judge(mask) for mask in rivals if mask.tobytes() not in known]
        allowed = [step for step in steps if len(space.allowed_among([space.widened(step.mask)]))]
        return space.widened(min(allowed, key=self.total).mask) if allowed else rivals[0]

    def leaves_room_for_search(self, n_rows: int) -> bool:
        """Whether the features have costs, a constraint binds, or some that matter only together may be missed."""
        space = self._space
        if self.judge is None:
            return True
        if not self.judge.has_signal:
            return not self._is_allowed(self.steps[0])
        if np.ptp(space.feature_costs) or space.sizes.max(initial=1) > 1:
            return True
        if not self.steps[0].mask.any():
            return n_rows > space.n_features or space.least > 1
        is_wide = space.n_features > SELECTION.offered_by_rank
        return not space.allows(space.genes(min(self.steps, key=self.total).mask)) or (
            is_wide and self.judge.has_interactions
        )


class EliminationRun(Run):
    def __init__(self, setting: Setting, search: Elimination, path: EliminationPath) -> None:
        super().__init__(setting, search)
        self.judge = path.judge if self._is_additive else None
        space = self.space
        if not path.has_allowed_step() or path.steps[-1].mask.sum() < space.least:
            space.rank_by(relevance_of(self.problem, setting.seed))  # the best-ranked features make up the subset
        self._masks = space.allowed_among(space.widened(step.mask) for step in path.steps)
        rivals = self._masks[:0] if len(self._masks) else space.features(space.top(np.inf)[None])
        self._best = path.best(space, rivals)

    def search_for(self, limits: Limits, checkpoint: Checkpoint | None) -> SearchResult:
        masks = self.space.allowed_among([self._best, *self._masks])
        self.space.seeds = list(map(self.space.genes, masks))
        self._scorer = self._bound_to(np.asarray(masks.any(axis=0)))
        return self._search(self._scorer, limits, checkpoint)

    def _winning_mask(self, result: SearchResult) -> np.ndarray:
        return self._best
