"""The search for the draft with the least objective plus price: grow leniently, prune, and repeat."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from texture_gafs.rules.additive._fitting import Problem
from texture_gafs.rules.additive._growing import Grid
from texture_gafs.rules.additive._literals import padded
from texture_gafs.rules.additive.columns import Column
from texture_gafs.rules.additive.drafts import Body, Draft, fit_draft, matches_of
from texture_gafs.rules.additive.losses import Loss
from texture_gafs.rules.additive.moves import NO_RULE, Appraisal, Move
from texture_gafs.rules.additive.pricing import Limits, Prices, goes_against
from texture_gafs.rules.additive.proposals import Proposer, removals, repointings
from texture_gafs.rules.additive.tuning import Tuning

_MOST_ROUNDS = 60
_MOST_MOVES = 64  # that are made together
_PATIENCE = 2
_STEPS_A_ROUND = 20
_STEPS_TO_CONVERGE = 300
_MANY_CONDITIONS = 100  # from there on a round is slow, and must gain more
_OVERSHOOT = 1.4  # times a cap, before pruning back to it


class Refiner:
    def __init__(
        self, columns: list[Column], grid: Grid, loss: Loss, weights: np.ndarray, limits: Limits, tuning: Tuning
    ) -> None:
        self.columns = columns
        self.grid = grid
        self.loss = loss
        self.weights = weights
        self.limits = limits
        self.tuning = tuning
        total = float(weights.sum())
        self.problem = Problem(
            values=grid.values,
            knots=grid.knots,
            targets=padded(loss.targets),
            weights=padded(weights),
            loss=loss.kernel,
            total_weight=total,
            ridge=tuning.ridge,
            centre_pull=tuning.centre_pull,
            width_pull=tuning.width_pull,
            usual_log_width=float(np.log(tuning.usual_width)),
        )
        self._directions = grid.direction.tolist() if grid.direction.any() else []
        self.empty = fit_draft(self.problem, [()], loss.base_points(weights)[None], 5, 0.0)
        # What there is to explain, which a rare class makes small however many rows there are.
        self.at_stake = min(total, 4 * float(self.empty.hessians.sum()))
        self.prices = Prices(grid, len(loss.targets), total, self.at_stake, limits.penalty, tuning)

    def with_changes(self, **changes: Any) -> "Refiner":
        parts: dict[str, Any] = {
            "loss": self.loss,
            "weights": self.weights,
            "limits": self.limits,
            "tuning": self.tuning,
        }
        return Refiner(self.columns, self.grid, **(parts | changes))

    def without_joins(self) -> "Refiner":
        return self.with_changes(limits=replace(self.limits, max_rule_length=1))

    def on_rows(self, is_used: np.ndarray) -> "Refiner":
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
        return draft.objective + share * self.prices.of_draft(draft)

    def _rank(self, draft: Draft) -> tuple[bool, float]:
        """Less is better."""
        return max(self.limits.excess(draft)) > 0, self.cost(draft)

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
        tolerance *= self.prices.unit * (1 + len(bodies) / 20)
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
        return self._fit(bodies, points, _STEPS_TO_CONVERGE, 1e-4, directions, self.tuning.shrinkage)

    # Searching

    def _proposer(self, columns: np.ndarray, seeds: list[Body]) -> Proposer:
        length = int(min(self.limits.max_rule_length, self.limits.max_conditions))
        usable = set(columns.tolist())
        seeds = [body for body in seeds if len(body) <= length and all(each.column in usable for each in body)]
        return Proposer(self.grid._replace(price=self.prices.of_literals), columns, seeds, length, self.tuning)

    def _repeats_a_feature(self, body: Body) -> bool:
        """As a measurement and as a special code or a missing value, which belong to its effect."""
        columns = {literal.column for literal in body}
        return len({self.columns[column].feature for column in columns}) < len(columns)

    def _appraise(self, draft: Draft, moves: list[Move], share: float) -> tuple[Appraisal, np.ndarray, np.ndarray]:
        """Also each move's profit, and the price of what it adds."""
        appraisal = Appraisal(draft, moves, self.problem.values, self.tuning.ridge, share * self.prices.of_point)
        added = self.prices.added_by(draft, moves, appraisal.new_points[0])
        profits = np.where(appraisal.is_idle, -np.inf, appraisal.gains - share * added)
        if self.limits.min_coverage and draft.n_rules:
            profits[appraisal.matches @ self.problem.weights < self.limits.min_coverage] = -np.inf
        is_joined = np.array([len(move.body) > 1 for move in moves])
        if is_joined.any():
            profits[[self._repeats_a_feature(move.body) for move in moves]] = -np.inf
            agreement = self.agreement(appraisal.matches[is_joined], appraisal.new_points.T[is_joined])
            profits[np.flatnonzero(is_joined)[agreement < self.tuning.least_agreement]] = -np.inf
        if self._directions:
            pairs = zip(moves, appraisal.new_points[0], strict=True)
            profits[[goes_against(move.body, points, self._directions) for move, points in pairs]] = -np.inf
        return appraisal, profits, added

    def with_effect_of(self, draft: Draft, columns: np.ndarray) -> Draft:
        """With the best rule on one of the columns, whatever it costs."""
        moves = [Move(NO_RULE, body) for body in self._proposer(columns, []).best_literals(draft)]
        appraisal, profits, _ = self._appraise(draft, moves, 0.0)
        return self.converged(*appraisal.made([int(profits.argmax())]))

    def _grow_once(self, draft: Draft, proposer: Proposer) -> Draft:
        moves = proposer.additions(draft) + repointings(draft)
        if not moves:
            return draft
        appraisal, profits, added = self._appraise(draft, moves, self.tuning.leniency)
        most = min(1 + draft.n_rules // 3 + len(draft.gradients) // 3, _MOST_MOVES)
        ranked = np.argsort(-profits, kind="stable")[
            : min(np.count_nonzero(profits > 0.1 * self.prices.unit), 6 * most)
        ]
        if len(ranked):
            return self._fitted(*appraisal.made(appraisal.compatible(ranked, profits + added.clip(0), most)))
        # Fitting the ramps often finds more than the appraisal promised.
        profits[[len(move.body) <= len(draft.bodies[move.replaced]) for move in moves]] = -np.inf
        return self._fitted(*appraisal.made([int(profits.argmax())])) if profits.max() > -np.inf else draft

    def _grow(self, draft: Draft, proposer: Proposer) -> list[Draft]:
        """The last draft, and the best."""
        best = draft
        least = self.cost(draft, self.tuning.leniency)
        n_idle = 0
        for _ in range(_MOST_ROUNDS):
            draft = self._grow_once(draft, proposer)
            best = min(best, draft, key=self._rank)
            cost = self.cost(draft, self.tuning.leniency)
            least_gain = 0.1 + draft.n_conditions / 100 + max(draft.n_conditions - _MANY_CONDITIONS, 0) / 10
            n_idle = 0 if cost < least - self.prices.unit * least_gain else n_idle + 1
            least = min(least, cost)
            if n_idle >= _PATIENCE or max(self.limits.excess(draft, _OVERSHOOT)) > 1:
                break
        return [draft, best]

    def _prune_once(self, draft: Draft, limits: Limits) -> Draft:
        moves = removals(draft)
        over_conditions, over_rules = limits.excess(draft)
        moves = [move for move in moves if not move.body] if over_rules > 0 else moves + repointings(draft)
        appraisal, profits, added = self._appraise(draft, moves, 1.0)
        n_gone = np.array([len(draft.bodies[move.replaced]) - len(move.body) for move in moves])
        profits = np.where(n_gone > 0, appraisal.gains - added, profits)
        if max(over_conditions, over_rules) > 0:
            # The cheapest for each condition that has to go.
            rates = np.where(n_gone > 0, profits / (1 if over_rules > 0 else n_gone.clip(1, over_conditions)), -np.inf)
            most = min(int(max(over_rules, over_conditions / 2) // 3 + 1), _MOST_MOVES)
            ranked = np.argsort(-rates, kind="stable")[: min(2 * most, np.count_nonzero(n_gone))]
            if most > 1:
                return self._fitted(*appraisal.made(appraisal.compatible(ranked, np.abs(profits) - added, most)))
        else:
            ranked = np.argsort(-profits, kind="stable")
            if n_profitable := np.count_nonzero(profits > 0.05 * self.prices.unit):
                most = min(1 + draft.n_rules // 3, _MOST_MOVES)
                taken = appraisal.compatible(ranked[: min(n_profitable, 3 * most)], profits - added, most)
                if self.cost(pruned := self._fitted(*appraisal.made(taken))) < self.cost(draft):
                    return pruned
            ranked = ranked[n_gone[ranked] > 0]
        # The appraisal cannot see the other ramps move to fill a gap, so a few are tried.
        tried = []
        for number in ranked[:3]:
            tried.append(self._fitted(*appraisal.made([number])))
            if self.cost(tried[-1]) < self.cost(draft):
                break
        return min(tried, key=self.cost)

    def prune(self, draft: Draft, limits: Limits) -> Draft:
        """The best draft within the limits that removing things leads to."""
        best = None
        n_idle = 0
        while True:
            if max(limits.excess(draft)) <= 0:
                gain = np.inf if best is None else self.cost(best) - self.cost(draft)
                best = draft if best is None or gain > 0 else best
                n_idle = 0 if gain > self.prices.unit * draft.n_conditions / 200 else n_idle + 1
                if n_idle >= _PATIENCE or not draft.n_rules:
                    return best
            draft = self._prune_once(draft, limits)

    def removal_losses(self, draft: Draft) -> Iterator[tuple[int, int, float, bool]]:
        """For each literal: its rule, its column, what it costs to do without, and whether the rule should go too."""
        gains = self._appraise(draft, removals(draft), 1.0)[0].gains
        singly = iter(gains[draft.n_rules :].tolist())
        for rule, (body, whole) in enumerate(zip(draft.bodies[1:], gains.tolist(), strict=False), 1):
            for literal in body:
                alone = next(singly) if len(body) > 1 else -np.inf
                yield rule, literal.column, max(-max(alone, whole), 0.0), whole > alone

    def refine(
        self, seeds: list[Body], offered: np.ndarray | None = None, start: Draft | None = None, n_cycles: int = 0
    ) -> Draft:
        """`offered` marks the columns that rules may use. From a `start`, one cycle is usually enough."""
        columns = np.arange(len(self.columns)) if offered is None else np.flatnonzero(offered)
        if not len(columns):
            return self.empty
        proposer = self._proposer(columns, seeds)
        best = start or self.empty
        for _ in range(n_cycles or (1 if start else self.tuning.n_cycles)):
            grown, on_the_way = self._grow(best, proposer)
            before = best
            best = min(self.prune(grown, self.limits), on_the_way, best, key=self._rank)
            if self.cost(before) - self.cost(best) < self.prices.unit * best.n_conditions / 30:
                break
        return self.converged(best.bodies, best.points)
