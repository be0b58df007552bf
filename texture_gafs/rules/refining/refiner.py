"""The search for the draft with the least objective plus price: grow leniently, prune, and repeat."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from texture_gafs.rules.refining._fitting import Problem
from texture_gafs.rules.refining._literals import SET
from texture_gafs.rules.refining.columns import Column, make_grid
from texture_gafs.rules.refining.drafts import Body, Draft, fit_draft
from texture_gafs.rules.refining.losses import Loss
from texture_gafs.rules.refining.moves import Appraisal, Move
from texture_gafs.rules.refining.proposals import Proposer, removals, repointings
from texture_gafs.rules.refining.tuning import Tuning

_VECTOR = 32  # rows are padded to a multiple, with no weight, so that vector loops have no tail
_MOST_ROUNDS = 60
_PATIENCE = 2
_STEPS_A_ROUND = 20
_STEPS_TO_CONVERGE = 300
_ROWS_FOR_FULL_PRICE = 30  # a handful of rows could never pay for the rules that they plainly show
_OVERSHOOT = 1.4  # times a cap, before pruning back to it


@dataclass(frozen=True)
class Limits:
    max_conditions: float = np.inf
    max_rules: float = np.inf
    max_rule_length: int = 5
    min_coverage: float = 0.0
    penalty: float = 1.0

    def excess(self, draft: Draft, slack: float = 1.0) -> tuple[float, float]:
        """Conditions and rules past the caps."""
        return draft.n_conditions - slack * self.max_conditions, draft.n_rules - slack * self.max_rules


class Refiner:
    def __init__(self, columns: list[Column], loss: Loss, weights: np.ndarray, limits: Limits, tuning: Tuning) -> None:
        self.columns = columns
        self.loss = loss
        self.limits = limits
        self.tuning = tuning
        padding = -len(weights) % _VECTOR
        total = float(weights.sum())
        grid, knots = make_grid(columns, len(weights) + padding, tuning)
        self.problem = Problem(
            values=grid.values,
            knots=knots,
            targets=np.pad(loss.targets, ((0, 0), (0, padding))),
            weights=np.pad(weights, (0, padding)).astype(np.float32),
            loss=loss.kernel,
            total_weight=total,
            ridge=tuning.ridge,
            centre_pull=tuning.centre_pull,
            width_pull=tuning.width_pull,
            usual_log_width=float(np.log(tuning.usual_width)),
        )
        self._empty = fit_draft(self.problem, [()], loss.base_points(weights)[None], 5, 0.0)
        # What there is to explain, which a rare class makes small however many rows there are.
        self.at_stake = min(total, 4 * float(self._empty.hessians.sum()))
        scale = (
            limits.penalty
            * min(total / _ROWS_FOR_FULL_PRICE, 1)
            * (1 + tuning.price_per_row * self.at_stake / tuning.condition_price)
        )
        self.grid = grid._replace(price=scale * grid.price)
        self._prices = self.grid.price.tolist()
        self._point_price = scale * tuning.point_price * (len(loss.targets) > 1)
        self._product_price = min(scale, limits.penalty) * tuning.product_price
        self.unit_price = max(scale, 0.1) * tuning.condition_price

    def _price(self, body: Body) -> float:
        prices = (self._prices[each.column][each.allowed.bit_count() * (each.kind == SET)] for each in body)
        return sum(prices) + self._product_price * max(len(body) - 1, 0)

    def cost(self, draft: Draft, share: float = 1.0) -> float:
        price = sum(map(self._price, draft.bodies)) + self._point_price * np.count_nonzero(draft.points[1:])
        return draft.objective + share * price

    def _rank(self, draft: Draft) -> tuple[bool, float]:
        """Less is better. A draft with no rule tells the user nothing, so any other within the caps beats it."""
        return max(self.limits.excess(draft)) > 0 or not draft.n_rules, self.cost(draft)

    def converged(self, bodies: list[Body], points: np.ndarray) -> Draft:
        return fit_draft(
            self.problem, bodies, points, _STEPS_TO_CONVERGE, 2e-3 * self.unit_price * (1 + len(bodies) / 20)
        )

    def shrunk(self, bodies: list[Body], points: np.ndarray) -> Draft:
        """The last fit."""
        tolerance = 1e-4 * self.unit_price * (1 + len(bodies) / 20)
        return fit_draft(self.problem, bodies, points, _STEPS_TO_CONVERGE, tolerance, self.tuning.shrinkage)

    def _fitted(self, bodies: list[Body], points: np.ndarray) -> Draft:
        return fit_draft(self.problem, bodies, points, _STEPS_A_ROUND, 0.01 * self.unit_price * (1 + len(bodies) / 20))

    def _appraise(self, draft: Draft, moves: list[Move], share: float) -> tuple[Appraisal, np.ndarray, np.ndarray]:
        """Also each move's profit, and the price of the literals that it adds."""
        appraisal = Appraisal(draft, moves, self.problem.values, self.tuning.ridge, share * self._point_price)
        old_prices = list(map(self._price, draft.bodies))
        added = np.array([self._price(move.body) - old_prices[move.replaced] for move in moves])
        profits = np.where(appraisal.is_idle, -np.inf, appraisal.gains - share * added)
        if self.limits.min_coverage and draft.n_rules:
            profits[appraisal.matches @ self.problem.weights < self.limits.min_coverage] = -np.inf
        return appraisal, profits, added

    def _grow_once(self, draft: Draft, proposer: Proposer) -> Draft:
        moves = proposer.additions(draft) + repointings(draft)
        if not moves:
            return draft
        appraisal, profits, added = self._appraise(draft, moves, self.tuning.leniency)
        most = 1 + draft.n_rules // 3 + len(draft.gradients) // 3
        ranked = np.argsort(-profits, kind="stable")[: min(np.count_nonzero(profits > 0.1 * self.unit_price), 6 * most)]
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
            n_idle = 0 if cost < least - self.unit_price * (0.1 + draft.n_conditions / 100) else n_idle + 1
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
            most = int(max(over_rules, over_conditions / 2) // 3 + 1)
            ranked = np.argsort(-rates, kind="stable")[: min(2 * most, np.count_nonzero(n_gone))]
            if most > 1:
                return self._fitted(*appraisal.made(appraisal.compatible(ranked, np.abs(profits) - added, most)))
        else:
            ranked = np.argsort(-profits, kind="stable")
            if n_profitable := np.count_nonzero(profits > 0.05 * self.unit_price):
                most = 1 + draft.n_rules // 3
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
        return min(tried, key=lambda each: (not each.n_rules, self.cost(each)))

    def prune(self, draft: Draft, limits: Limits) -> Draft:
        """The best draft within the limits that removing things leads to."""
        best = None
        n_idle = 0
        while True:
            if max(limits.excess(draft)) <= 0:
                gain = np.inf if best is None else self.cost(best) - self.cost(draft)
                best = draft if best is None or (gain > 0 and draft.n_rules) else best
                n_idle = 0 if gain > self.unit_price * draft.n_conditions / 200 else n_idle + 1
                if n_idle >= _PATIENCE or draft.n_conditions <= 1:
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

    def refine(self, seeds: list[Body], offered: np.ndarray | None = None, start: Draft | None = None) -> Draft:
        """`offered` marks the columns that rules may use. From a `start`, one cycle is enough."""
        length = int(min(self.limits.max_rule_length, self.limits.max_conditions))
        columns = np.arange(len(self.columns)) if offered is None else np.flatnonzero(offered)
        usable = set(columns.tolist())
        seeds = [body for body in seeds if len(body) <= length and all(each.column in usable for each in body)]
        proposer = Proposer(self.grid, columns, seeds, length, self.tuning)
        best = start or self._empty
        for _ in range(0 if not usable else 1 if start else self.tuning.n_cycles):
            grown, on_the_way = self._grow(best, proposer)
            before = best
            best = min(self.prune(grown, self.limits), on_the_way, best, key=self._rank)
            if self.cost(before) - self.cost(best) < self.unit_price * best.n_conditions / 30:
                break
        return self.converged(best.bodies, best.points)
