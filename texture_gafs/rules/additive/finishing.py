"""Turn a draft into what is printed: one effect for each feature, round numbers, and points fitted to those."""

from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from texture_gafs.rules.additive._literals import SET
from texture_gafs.rules.additive.bands import Segment, consecutive, do_overlap
from texture_gafs.rules.additive.drafts import Draft
from texture_gafs.rules.additive.losses import Loss
from texture_gafs.rules.additive.stepwise import Stepwise
from texture_gafs.rules.additive.to_conditions import Writer, Written
from texture_gafs.rules.preprocessing.encoding import Encoded
from texture_gafs.rules.ruleset.conditions import Condition

_LARGEST_WHOLE_POINTS = (3, 4, 5, 6, 7, 8, 9, 10, 12, 15, 20, 25, 30, 40, 50, 100)
_ROWS_TO_COMPARE = 2000


class Style(NamedTuple):
    """How the rules are written: with thresholds and whole points or not, and in what unit if that is given.

    A unit is given for a credit score, whose points count for the commoner class.
    """

    crisp: bool = False
    unit: float | None = None


class Finished(NamedTuple):
    """The first rule has no conditions, and holds the base points."""

    premises: list[tuple[Condition, ...]]
    points: np.ndarray  # rules × outputs
    unit: float
    means: np.ndarray  # of each rule's match, over the training rows
    deviations: np.ndarray
    lifts: np.ndarray  # rules × outputs: the mean target of the rows that a rule matches, less that of all
    special_codes: dict[str, tuple[float, ...]]
    loss: Loss
    scores: np.ndarray  # outputs × rows: what the points give the training rows, which have these weights
    weights: np.ndarray

    @classmethod
    def constant(cls, loss: Loss, weights: np.ndarray) -> "Finished":
        points = loss.base_points(weights)
        scores = np.repeat(points[:, None], len(weights), axis=1)
        return cls([()], points[None], 1.0, np.ones(1), np.zeros(1), np.zeros((1, 1)), {}, loss, scores, weights)

    def renamed(self, new_name: dict[str, str]) -> "Finished":
        premises = [tuple(replace(each, feature=new_name[each.feature]) for each in own) for own in self.premises]
        codes = {new_name[name]: own for name, own in self.special_codes.items() if name in new_name}
        return self._replace(premises=premises, special_codes=codes)

    def printed_order(self) -> list[int]:
        """The effects, strongest first and each from its low end, and then the rules that join features."""
        strengths = self.deviations * np.linalg.norm(self.points, axis=1)
        features = [frozenset(each.feature for each in premise) for premise in self.premises]
        totals = defaultdict[frozenset, float](float)
        for own, strength in zip(features, strengths.tolist(), strict=True):
            totals[own] += strength

        def place(rule: int) -> tuple[bool, float, float]:
            first = self.premises[rule][0]
            if len(features[rule]) > 1:
                return True, -strengths[rule], 0.0
            return False, -totals[features[rule]], first.ends[0] if first.is_numeric else np.inf

        return sorted(range(1, len(self.premises)), key=place)


class _Term(NamedTuple):
    written: tuple[Written, ...]
    points: np.ndarray


def _segment(term: _Term) -> Segment:
    return Segment(*term.written[0].condition.ends)


class Finisher:
    """`favoured` is the sign that a single score's effects should have, so that each starts from 0."""

    def __init__(self, stepwise: Stepwise, table: Encoded, favoured: int) -> None:
        self._stepwise = stepwise
        self._table = table
        self._favoured = favoured
        self._shares = stepwise.weights / stepwise.weights.sum()
        self._writer = Writer(table, stepwise.columns, stepwise.binned.present.tolist(), stepwise.weights)

    def _is_backwards(self, points: np.ndarray, share: float) -> bool:
        """A rule of one literal can be about either side. It takes the one that earns points, or else the rarer."""
        if len(points) == 1:
            return bool(points[0] * self._favoured < 0)
        if points.min() * points.max() >= 0:
            return bool(points.min() < 0)
        return share + 2e-6 * (points[0] < 0) > 0.5 + 1e-6

    def _opposite(self, written: Written) -> Written:
        if written.condition.is_ramp:
            low, high = written.condition.ends
            zero, one = (high, low) if written.literal.sign > 0 else (low, high)
            return self._writer.ramp(written.literal.column, zero, one)
        return self._writer.write(self._writer.opposite(written.literal))

    def _as_bands(self, terms: list[_Term], hessians: np.ndarray) -> list[_Term]:
        """The rules on one numeric column, with no overlap. The base points are left to the last fit."""
        segments = list(map(_segment, terms))
        if not do_overlap(segments):
            return terms
        number = terms[0].written[0].literal.column
        values = self._table.values[:, self._stepwise.columns[number].feature]
        rising = np.array([term.points * term.written[0].literal.sign for term in terms])
        rows = np.flatnonzero(~np.isnan(values))[:: len(values) // _ROWS_TO_COMPARE + 1]
        weights = np.abs(rising).sum(axis=0) @ hessians[:, rows] + 1e-9
        chosen, points = consecutive(segments, rising, values[rows], weights)
        steps = {segment: term.written[0] for segment, term in zip(segments, terms, strict=True)}
        pieces = [self._writer.ramp(number, *each) if each.low < each.high else steps[each] for each in chosen]
        return [_Term((piece,), own * piece.literal.sign) for piece, own in zip(pieces, points, strict=True)]

    def _terms(self, draft: Draft) -> list[_Term]:
        terms = []
        by_column: dict[int, list[_Term]] = defaultdict(list)
        for body, points in zip(draft.bodies[1:], draft.points[1:], strict=True):
            written = sorted(
                map(self._writer.write, body), key=lambda each: (each.condition.feature, -each.literal.sign)
            )
            if len({literal.column for literal in body}) == 1 and body[0].kind != SET:
                # A range is its rise plus its fall, but for a constant.
                by_column[body[0].column] += [_Term((each,), points) for each in written]
            else:
                terms.append(_Term(tuple(written), points))
        return terms + [term for own in by_column.values() for term in self._as_bands(own, draft.hessians)]

    def _covers_a_row(self, term: _Term) -> bool:
        alone = [(each.literal,) for each in term.written]
        return len(alone) == 1 or bool((self._stepwise.matches(alone) >= 0.5).all(axis=0).any())

    def _one_way_columns(self, draft: Draft) -> list[int]:
        """For each column, the direction that the last fit must keep: the user's, or that of an effect with no turn."""
        directions = self._stepwise.binned.direction.tolist()
        signs = defaultdict(set)
        for body, points in zip(draft.bodies, draft.points[:, 0], strict=True):
            for literal in body:
                signs[literal.column].add(literal.sign * int(np.sign(points)))
        for column, own in signs.items():
            if len(own) == 1 and draft.points.shape[1] == 1:
                directions[column] = directions[column] or own.pop()
        return directions

    def _whole_points(self, draft: Draft, matches: np.ndarray, unit: float | None) -> tuple[float, np.ndarray]:
        """The points in the given unit or, if none is given, in the largest that costs little."""
        stepwise = self._stepwise
        highest = np.abs(draft.points[1:]).max(initial=0.1)
        units = [unit] if unit else [float(f"{highest / largest:.2g}") for largest in _LARGEST_WHOLE_POINTS]
        allowed = (
            draft.nats * stepwise.loss_of(draft.points.T @ matches)
            + stepwise.constants.rounding_loss * stepwise.effective_n
        )
        for tried in units:
            whole = np.rint(draft.points / tried)
            # The base points take up what rounding the others has shifted.
            shift = matches[1:] @ self._shares @ (draft.points / tried - whole)[1:]
            whole[0] = np.rint(draft.points[0] / tried + shift)
            if draft.nats * stepwise.loss_of(tried * whole.T @ matches) <= allowed:
                break
        return tried, whole

    def _last_fit(self, draft: Draft) -> tuple[Draft, dict[tuple, tuple[Condition, ...]]]:
        """To the conditions as they are printed, with the premise of each body. Rules that came out alike are one."""
        stepwise = self._stepwise
        terms = self._terms(draft)
        terms = [term for term in terms if self._covers_a_row(term)]
        shares = stepwise.matches([tuple(each.literal for each in term.written) for term in terms]) @ self._shares
        bodies: dict[tuple[Condition, ...], tuple] = {(): ()}
        points = defaultdict[tuple[Condition, ...], np.ndarray](float, {(): np.zeros(draft.points.shape[1])})  # type: ignore[arg-type]
        for (written, own), share in zip(terms, shares.tolist(), strict=True):
            if len(written) == 1 and self._is_backwards(own, share):
                written = (self._opposite(written[0]),)
                own = -own
            premise = tuple(each.condition for each in written)
            bodies[premise] = tuple(each.literal for each in written)
            points[premise] = points[premise] + own
        start = np.array(list(points.values()))
        mean_scores = stepwise.scores(draft) @ self._shares
        start[0] = mean_scores - stepwise.matches(list(bodies.values())) @ self._shares @ start
        final = stepwise.shrunk(list(bodies.values()), start, self._one_way_columns(draft))
        return final, {body: premise for premise, body in bodies.items()}

    def finish(self, draft: Draft, in_whole_points: bool, unit: float | None = None) -> Finished:
        stepwise = self._stepwise
        final, premise_of = self._last_fit(draft)
        premises = [premise_of[body] for body in final.bodies]
        matches = stepwise.matches(final.bodies)
        means = matches @ self._shares
        deviations = np.sqrt(np.square(matches - means[:, None]) @ self._shares)
        unit, points = self._whole_points(final, matches, unit) if in_whole_points else (1.0, final.points)
        lifts = (matches / means.clip(1e-9)[:, None] - 1) * self._shares @ stepwise.loss.targets.T
        codes: dict[str, tuple[float, ...]] = {}
        for column in stepwise.columns:
            if column.special_codes:
                name = self._table.names[column.feature]
                codes[name] = codes.get(name, ()) + column.special_codes
        scores = unit * points.T @ matches
        return Finished(
            premises, points, unit, means, deviations, lifts, codes, stepwise.loss, scores, stepwise.weights
        )
