"""Turn a draft into what is printed: thresholds where ramps add nothing, round numbers, and the user's units."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from texture_gafs.rules._cuts import short_number_between
from texture_gafs.rules.conditions import Condition, Operator, exact_sum
from texture_gafs.rules.encoding import Encoded
from texture_gafs.rules.refining._growing import ORDERED
from texture_gafs.rules.refining._literals import FIXED, MISSING_CODE, RAMP, SET
from texture_gafs.rules.refining.columns import Column
from texture_gafs.rules.refining.drafts import Body, Draft, Literal, matches_of
from texture_gafs.rules.refining.refiner import Refiner

_MISSING = 1 << MISSING_CODE
_LARGEST_WHOLE_POINTS = (3, 4, 5, 6, 7, 8, 9, 10, 12, 15, 20, 25, 30, 40, 50, 100)
_ROUNDING_LOSS = 0.002  # nats a row that whole points may cost


class Finished(NamedTuple):
    """The first rule has no conditions, and holds the base points."""

    premises: list[tuple[Condition, ...]]
    points: np.ndarray  # rules × outputs
    unit: float
    strengths: np.ndarray  # how much each rule moves the scores of the training rows


def _with(body: Body, position: int, literal: Literal) -> Body:
    return (*body[:position], literal, *body[position + 1 :])


class Finisher:
    def __init__(self, refiner: Refiner, table: Encoded, weights: np.ndarray) -> None:
        self._refiner = refiner
        self._table = table
        self._weights = weights
        self._present = refiner.grid.present.tolist()

    def matches(self, bodies: list[Body]) -> np.ndarray:
        """Rules × rows, without the padding."""
        return matches_of(bodies, self._refiner.problem.values)[:, : len(self._weights)]

    def _as_threshold(
        self, draft: Draft, scores: np.ndarray, body: Body, position: int, points: np.ndarray
    ) -> tuple[Literal, float]:
        """The median of a threshold's posterior within a ramp, and the log Bayes factor for a threshold."""
        ramp = body[position]
        column = self._refiner.columns[body[position].column]
        others, met = self.matches([body[:position] + body[position + 1 :], (ramp,)])
        rising = ramp.sign * column.values
        low = ramp.sign * ramp.zero
        high = ramp.sign * ramp.one
        rows = np.flatnonzero((rising > low) & (rising < high) & (others > 0))
        rows = rows[np.argsort(rising[rows], kind="stable")]
        own = scores[:, rows]
        weights = self._weights[rows] * draft.nats
        now, at_zero, at_one = (
            weights * self._refiner.loss.of_rows(own + np.outer(points, others[rows] * change), rows)
            for change in (0, -met[rows], 1 - met[rows])
        )
        edges = np.r_[low, rising[rows], high]
        with np.errstate(divide="ignore"):
            odds = np.log(np.diff(edges) / (high - low)) - np.r_[0, np.cumsum(at_zero - at_one)] - (at_one - now).sum()
        evidence = logsumexp(odds)
        gap = min(int(np.searchsorted(np.cumsum(np.exp(odds - evidence)), 0.5)), len(odds) - 1)
        middle = np.clip((edges[gap] + edges[gap + 1]) / 2, np.nanmin(rising), np.nextafter(np.nanmax(rising), -np.inf))
        below = rising[rising <= middle].max()
        above = rising[rising > middle].min()
        return ramp._replace(kind=FIXED, zero=float(ramp.sign * below), one=float(ramp.sign * above)), evidence

    def hardened(self, draft: Draft, least_evidence: float) -> Draft:
        bodies = list(draft.bodies)
        scores = draft.points.T @ self.matches(draft.bodies)
        for rule, points in enumerate(draft.points):
            for position, literal in enumerate(bodies[rule]):
                if literal.kind == RAMP:
                    threshold, evidence = self._as_threshold(draft, scores, bodies[rule], position, points)
                    if evidence >= least_evidence:
                        before, after = self.matches([bodies[rule], _with(bodies[rule], position, threshold)])
                        scores += np.outer(points, after - before)
                        bodies[rule] = _with(bodies[rule], position, threshold)
        return draft if bodies == draft.bodies else self._refiner.converged(bodies, draft.points)

    def _opposite(self, literal: Literal) -> Literal:
        present = self._present[literal.column]
        if literal.kind == SET:
            return literal._replace(allowed=present & ~literal.allowed)
        allowed = (literal.allowed ^ _MISSING) & present
        return literal._replace(sign=-literal.sign, allowed=allowed, zero=literal.one, one=literal.zero)

    def _turned(self, draft: Draft) -> tuple[list[Body], np.ndarray]:
        """A rule of one literal can be about either side. It takes the one that earns points, or else the rarer."""
        bodies = list(draft.bodies)
        points = draft.points.copy()
        shares = self.matches(bodies) @ self._weights / self._weights.sum()
        for rule, (body, own) in enumerate(zip(draft.bodies, draft.points, strict=True)):
            has_one_sign = len(own) > 1 and own.min() * own.max() >= 0
            is_commoner = shares[rule] + 2e-6 * (own[0] < 0) > 0.5 + 1e-6
            if len(body) == 1 and (own.min() < 0 if has_one_sign else is_commoner):
                bodies[rule] = (self._opposite(body[0]),)
                points[0] = points[0] + own
                points[rule] = -own
        return bodies, points

    def _on_numbers(self, literal: Literal, column: Column) -> tuple[Literal, Condition]:
        """With round ends, which the literal then shares."""
        name = self._table.names[column.feature]
        values = self._table.values[:, column.feature]
        operator: Operator = ">" if literal.sign > 0 else "<="
        if_missing = float(literal.allowed >> MISSING_CODE)
        if literal.kind == FIXED:
            low = min(literal.zero, literal.one)
            cut = short_number_between(values[column.values <= low].max(), values[column.values > low].min())
            return literal, Condition(name, operator, cut, if_missing=if_missing)
        zero, one = (end * column.scale + column.offset for end in (literal.zero, literal.one))
        digits = -int(np.floor(np.log10(abs(literal.one - literal.zero) * column.scale / 6)))
        zero = round(zero, digits) + 0.0
        one = round(one, digits) + 0.0
        if not 0 < abs(one - zero) < np.inf:  # narrower or wider than a float can say
            return literal._replace(kind=FIXED), Condition(name, operator, one, if_missing=if_missing)
        start, stop = ((end - column.offset) / column.scale for end in (zero, one))
        condition = Condition(name, operator, one, reach=abs(exact_sum(one, -zero)), near=1.0, if_missing=if_missing)
        return literal._replace(kind=FIXED, zero=start, one=stop), condition

    def _on_codes(self, literal: Literal, column: Column) -> Condition:
        name = self._table.names[column.feature]
        present = self._present[literal.column]
        known = literal.allowed & ~_MISSING
        if_missing = float(literal.allowed >> MISSING_CODE)
        if known in (0, present & ~_MISSING):
            return Condition(name, "is known" if known else "is missing")
        if column.levels is not None:
            cut = short_number_between(*column.levels)
            return Condition(name, "<=" if known & 1 else ">", cut, if_missing=if_missing)
        assert column.code_of is not None
        categories = self._table.categories[column.feature] or ()
        codes = column.code_of.tolist()
        coded = [(value, code) for value, code in zip(categories, codes, strict=True) if present >> code & 1]
        inside, outside = (tuple(value for value, code in coded if known >> code & 1 == side) for side in (1, 0))
        if column.kind == ORDERED:
            is_low = bool(known & present & -present)
            run = (
                categories[: categories.index(inside[-1]) + 1][::-1]
                if is_low
                else categories[categories.index(inside[0]) :]
            )
            return Condition(name, "at most" if is_low else "at least", values=run, if_missing=if_missing)
        # Values too rare for a code of their own share one, which also stands for values never seen.
        if known >> column.other & 1 if present >> column.other & 1 else len(outside) < len(inside):
            return Condition(name, "not in", values=outside, if_missing=if_missing)
        return Condition(name, "in", values=inside, if_missing=if_missing)

    def _written(self, literal: Literal) -> tuple[Literal, Condition]:
        column = self._refiner.columns[literal.column]
        return (literal, self._on_codes(literal, column)) if literal.kind == SET else self._on_numbers(literal, column)

    def _whole_points(self, draft: Draft, matches: np.ndarray) -> tuple[float, np.ndarray]:
        """The largest unit that costs little, and the points in it."""
        rows = np.arange(len(self._weights))
        weights = self._weights

        def loss_of(points: np.ndarray) -> float:
            return draft.nats * weights @ self._refiner.loss.of_rows(points.T @ matches, rows)

        allowed = loss_of(draft.points) + 0.5 + _ROUNDING_LOSS * weights.sum()
        for largest in _LARGEST_WHOLE_POINTS:
            unit = float(f"{np.abs(draft.points[1:]).max(initial=0.1) / largest:.2g}")
            whole = np.rint(draft.points / unit)
            # The base points take up what rounding the others has shifted.
            whole[0] = np.rint(
                draft.points[0] / unit + matches[1:] @ weights @ (draft.points / unit - whole)[1:] / weights.sum()
            )
            if loss_of(whole * unit) <= allowed:
                break
        return unit, whole

    def finish(self, draft: Draft, in_whole_points: bool) -> Finished:
        """The points are fitted last, to the conditions as they are printed. Rules that came out alike are one."""
        bodies = {}
        points = defaultdict[tuple[Condition, ...], np.ndarray](lambda: np.zeros(draft.points.shape[1]))
        for body, own in zip(*self._turned(draft), strict=True):
            written = [self._written(each) for each in sorted(body, key=lambda each: (each.column, -each.sign))]
            premise = tuple(condition for _, condition in written)
            bodies[premise] = tuple(literal for literal, _ in written)
            points[premise] += own
        premise_of = {body: premise for premise, body in bodies.items()}
        final = self._refiner.shrunk(list(bodies.values()), np.array(list(points.values())))
        matches = self.matches(final.bodies)
        shares = self._weights / self._weights.sum()
        deviations = np.sqrt(np.square(matches - (matches @ shares)[:, None]) @ shares)
        strengths = deviations * np.linalg.norm(final.points, axis=1)
        unit, whole = self._whole_points(final, matches) if in_whole_points else (1.0, final.points)
        return Finished([premise_of[body] for body in final.bodies], whole, unit, strengths)
