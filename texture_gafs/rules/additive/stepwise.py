"""The stepwise search for the draft with the least objective plus penalty: grow leniently, prune, and repeat."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from texture_gafs.rules.additive._fitting import Objective
from texture_gafs.rules.additive._growing import BinnedColumns
from texture_gafs.rules.additive._literals import padded
from texture_gafs.rules.additive.columns import Column
from texture_gafs.rules.additive.constants import Constants
from texture_gafs.rules.additive.drafts import Body, Draft, fit_draft, matches_of
from texture_gafs.rules.additive.losses import Loss
from texture_gafs.rules.additive.moves import NO_RULE, Appraisal, Move
from texture_gafs.rules.additive.penalties import Constraints, Penalties, goes_against
from texture_gafs.rules.additive.proposals import Proposer, removals, repointings

_MOST_ROUNDS = 60
_MOST_MOVES = 64  # that are made together
_STEPS_A_ROUND = 20
_STEPS_TO_CONVERGE = 300
_MANY_CONDITIONS = 100  # from there on a round is slow, and must gain more
_OVERSHOOT = 1.4  # times a cap, before pruning back to it


class Stepwise:
    def __init__(
        self,
        columns: list[Column],
        binned: BinnedColumns,
        loss: Loss,
        weights: np.ndarray,
        constraints: Constraints,
        constants: Constants,
    ) -> None:
        self.columns = columns
        self.binned = binned
        self.loss = loss
        self.weights = weights
        self.constraints = constraints
        self.constants = constants
        total = float(weights.sum())
        self.problem = Objective(
            values=binned.values,
            knots=binned.knots,
            targets=padded(loss.targets),
            weights=padded(weights),
            loss=loss.kernel,
            total_weight=total,
            ridge=constants.ridge,
            centre_pull=constants.centre_pull,
            width_pull=constants.width_pull,
            usual_log_width=float(np.log(constants.usual_width)),
        )
        self._directions = binned.direction.tolist() if binned.direction.any() else []
        self.empty = fit_draft(self.problem, [()], loss.base_points(weights)[None], 5, 0.0)
        # What there is to explain, which a rare class makes small however many rows there are.
        self.effective_n = min(total, 4 * float(self.empty.hessians.sum()))
        self.penalties = Penalties(binned, len(loss.targets), total, self.effective_n, constraints.penalty, constants)

    @property
    def width(self) -> float:
        """1 for a table of many features, and less for a narrow one."""
        return min(len({column.feature for column in self.columns}) / self.constants.usual_n_columns, 1)

    def with_changes(self, **changes: Any) -> "Stepwise":
        parts: dict[str, Any] = {
            "loss": self.loss,
            "weights": self.weights,
            "constraints": self.constraints,
            "constants": self.constants,
        }
        return Stepwise(self.columns, self.binned, **(parts | changes))

    def without_interactions(self) -> "Stepwise":
        return self.with_changes(constraints=replace(self.constraints, max_rule_length=1))

    def on_rows(self, is_used: np.ndarray) -> "Stepwise":
        return self.with_changes(weights=self.weights * is_used)

    # Measuring

    def matches(self, bodies: Sequence[Body]) -> np.ndarray:
        """Rules × rows, without the padding."""
        return matches_of(bodies, self.problem.values)[:, : len(self.weights)]

    def scores(self, draft: Draft) -> np.ndarray:
        return draft.points.T @ self.matches(draft.bodies)

    def loss_of(self, scores: np.ndarray, is_counted: np.ndarray | bool = True) -> float:
        return float(self.loss.of_rows(scores, np.arange(len(self.weights))) @ (self.weights * is_counted))

    def agreement(self, matches: np.ndarray, points: np.ndarray) -> np.ndarray:
        """How far each rule is true by itself: the correlation of the points that it gives with the targets.

        `matches` is rules × padded rows. One that only corrects other rules has none, and would mislead a reader.
        """
        weights = self.problem.weights
        residuals = self.empty.gradients
        squares = (np.square(matches) @ weights - np.square(matches @ weights) / weights.sum()).clip(1e-9)
        spreads = np.square(points) @ (np.square(residuals) @ (1 / weights.clip(1e-20)))
        return -((matches @ residuals.T) * points).sum(axis=1) / np.sqrt(squares * spreads + 1e-30)

    def cost(self, draft: Draft, share: float = 1.0) -> float:
        return draft.objective + share * self.penalties.of_draft(draft)

    def _rank(self, draft: Draft) -> tuple[bool, float]:
        """Less is better."""
        return max(self.constraints.excess(draft)) > 0, self.cost(draft)

    # Fitting

    def _fit(
        self,
        bodies: list[Body],
        points: np.ndarray,
        n_steps: int,
        tolerance: float,
        directions: Sequence[int],
        shrinkage: float = 0.0,
    ) -> Draft:
        """A rule whose points come out against a column's direction is dropped, and the others are fitted again."""
        tolerance *= self.penalties.unit * (1 + len(bodies) / 20)
        while True:
            draft = fit_draft(self.problem, bodies, points, n_steps, tolerance, shrinkage)
            if not directions:
                return draft
            bodies = draft.bodies
            is_wrong = [
                goes_against(body, own, directions) for body, own in zip(bodies, draft.points[:, 0], strict=True)
            ]
            if not any(is_wrong):
                return draft
            points = np.where(np.array(is_wrong)[:, None], 0, draft.points)

    def _fitted(self, bodies: list[Body], points: np.ndarray) -> Draft:
        return self._fit(bodies, points, _STEPS_A_ROUND, 0.01, self._directions)

    def converged(self, bodies: list[Body], points: np.ndarray) -> Draft:
        return self._fit(bodies, points, _STEPS_TO_CONVERGE, 2e-3, self._directions)

    def shrunk(self, bodies: list[Body], points: np.ndarray, directions: Sequence[int] = ()) -> Draft:
        """The last fit."""
        directions = directions or self._directions
        return self._fit(bodies, points, _STEPS_TO_CONVERGE, 1e-4, directions, self.constants.shrinkage)

    # Searching

    def _proposer(self, columns: np.ndarray, seeds: Sequence[Body]) -> Proposer:
        length = int(min(self.constraints.max_rule_length, self.constraints.max_conditions))
        usable = set(columns.tolist())
        seeds = [body for body in seeds if len(body) <= length and all(each.column in usable for each in body)]
        return Proposer(
            self.binned._replace(penalty=self.penalties.of_literals), columns, seeds, length, self.constants
        )

    def _repeats_a_feature(self, body: Body) -> bool:
        """As a measurement and as a special code or a missing value, which belong to its effect."""
        columns = {literal.column for literal in body}
        return len({self.columns[column].feature for column in columns}) < len(columns)

    def _appraise(
        self, draft: Draft, moves: list[Move], share: float = 1.0
    ) -> tuple[Appraisal, np.ndarray, np.ndarray]:
        """Also each move's profit, and the penalty of what it adds."""
        appraisal = Appraisal(draft, moves, self.problem.values, self.constants.ridge, share * self.penalties.of_point)
        added = self.penalties.added_by(draft, moves, appraisal.new_points[0])
        profits = np.where(appraisal.is_idle, -np.inf, appraisal.gains - share * added)
        if self.constraints.min_coverage:
            coverage = appraisal.matches @ self.problem.weights
            rest = self.problem.weights.sum() - coverage  # points for all but a few rows are points against those
            profits[np.minimum(coverage, rest) < self.constraints.min_coverage] = -np.inf
        is_interaction = np.array([len(move.body) > 1 for move in moves])
        if is_interaction.any():
            profits[[self._repeats_a_feature(move.body) for move in moves]] = -np.inf
            agreement = self.agreement(appraisal.matches[is_interaction], appraisal.new_points.T[is_interaction])
            profits[np.flatnonzero(is_interaction)[agreement < self.constants.least_agreement]] = -np.inf
        if self._directions:
            pairs = zip(moves, appraisal.new_points[0], strict=True)
            profits[[goes_against(move.body, points, self._directions) for move, points in pairs]] = -np.inf
        return appraisal, profits, added

    def with_effect_of(self, draft: Draft, columns: np.ndarray) -> Draft:
        """With the best rule on one of the columns, whatever it costs."""
        moves = [Move(NO_RULE, body) for body in self._proposer(columns, []).best_literals(draft)]
        appraisal, profits, _ = self._appraise(draft, moves, 0.0)
        return self.converged(*appraisal.made([int(profits.argmax())]))

    def _with_moves(self, appraisal: Appraisal, ranked: np.ndarray, worth: np.ndarray, most: int) -> Draft:
        return self._fitted(*appraisal.made(appraisal.compatible(ranked, worth, most, self.constants.most_shared)))

    def _grow_once(self, draft: Draft, proposer: Proposer) -> Draft:
        moves = proposer.additions(draft) + repointings(draft)
        if not moves:
            return draft
        appraisal, profits, added = self._appraise(draft, moves, self.constants.leniency)
        most = min(1 + draft.n_rules // 3 + len(draft.gradients) // 3, _MOST_MOVES)
        ranked = np.argsort(-profits, kind="stable")[
            : min(np.count_nonzero(profits > 0.1 * self.penalties.unit), 6 * most)
        ]
        return self._with_moves(appraisal, ranked, profits + added.clip(0), most) if len(ranked) else draft

    def _grow(self, draft: Draft, proposer: Proposer) -> list[Draft]:
        """The last draft, and the best."""
        best = draft
        least = self.cost(draft, self.constants.leniency)
        n_idle = 0
        for _ in range(_MOST_ROUNDS):
            draft = self._grow_once(draft, proposer)
            best = min(best, draft, key=self._rank)
            cost = self.cost(draft, self.constants.leniency)
            least_gain = 0.1 + draft.n_conditions / 100 + max(draft.n_conditions - _MANY_CONDITIONS, 0) / 10
            n_idle = 0 if cost < least - self.penalties.unit * least_gain else n_idle + 1
            least = min(least, cost)
            if n_idle >= self.constants.patience or max(self.constraints.excess(draft, _OVERSHOOT)) > 1:
                break
        return [draft, best]

    def _prune_once(self, draft: Draft, constraints: Constraints) -> Draft:
        moves = removals(draft)
        over_conditions, over_rules = constraints.excess(draft)
        moves = [move for move in moves if not move.body] if over_rules > 0 else moves + repointings(draft)
        appraisal, profits, added = self._appraise(draft, moves)
        n_gone = np.array([len(draft.bodies[move.replaced]) - len(move.body) for move in moves])
        profits = np.where(n_gone > 0, appraisal.gains - added, profits)
        if max(over_conditions, over_rules) > 0:
            # The cheapest for each condition that has to go.
            rates = np.where(n_gone > 0, profits / (1 if over_rules > 0 else n_gone.clip(1, over_conditions)), -np.inf)
            most = min(int(max(over_rules, over_conditions / 2) // 3 + 1), _MOST_MOVES)
            ranked = np.argsort(-rates, kind="stable")[: min(2 * most, np.count_nonzero(n_gone))]
            return self._with_moves(appraisal, ranked, np.abs(profits) - added, most)
        ranked = np.argsort(-profits, kind="stable")
        if n_profitable := np.count_nonzero(profits > 0.05 * self.penalties.unit):
            most = min(1 + draft.n_rules // 3, _MOST_MOVES)
            pruned = self._with_moves(appraisal, ranked[: min(n_profitable, 3 * most)], profits - added, most)
            if self.cost(pruned) < self.cost(draft):
                return pruned
        # The appraisal cannot see the other ramps move to fill a gap, so the best removal is tried anyway.
        return self._fitted(*appraisal.made([ranked[n_gone[ranked] > 0][0]]))

    def prune(self, draft: Draft, constraints: Constraints) -> Draft:
        """The best draft within the constraints that removing things leads to."""
        best = None
        n_idle = 0
        while True:
            if max(constraints.excess(draft)) <= 0:
                gain = np.inf if best is None else self.cost(best) - self.cost(draft)
                best = draft if best is None or gain > 0 else best
                n_idle = 0 if gain > self.penalties.unit * draft.n_conditions / 200 else n_idle + 1
                if n_idle >= self.constants.patience or not draft.n_rules:
                    return best
            draft = self._prune_once(draft, constraints)

    def removal_losses(self, draft: Draft) -> Iterator[tuple[int, int, float, bool]]:
        """For each literal: its rule, its column, what it costs to do without, and whether the rule should go too."""
        gains = self._appraise(draft, removals(draft))[0].gains
        singly = iter(gains[draft.n_rules :].tolist())
        for rule, (body, whole) in enumerate(zip(draft.bodies[1:], gains.tolist(), strict=False), 1):
            for literal in body:
                alone = next(singly) if len(body) > 1 else -np.inf
                yield rule, literal.column, max(-max(alone, whole), 0.0), whole > alone

    def search(
        self,
        seeds: Sequence[Body] = (),
        offered: np.ndarray | None = None,
        start: Draft | None = None,
        n_cycles: int = 0,
    ) -> Draft:
        """`offered` marks the columns that rules may use. From a `start`, one cycle is usually enough."""
        columns = np.arange(len(self.columns)) if offered is None else np.flatnonzero(offered)
        if not len(columns):
            return self.empty
        proposer = self._proposer(columns, seeds)
        best = start or self.empty
        for _ in range(n_cycles or (1 if start else self.constants.n_cycles)):
            grown, on_the_way = self._grow(best, proposer)
            before = best
            best = min(self.prune(grown, self.constraints), on_the_way, best, key=self._rank)
            if self.cost(before) - self.cost(best) < self.penalties.unit * best.n_conditions / 30:
                break
        return self.converged(best.bodies, best.points)
