"""Judge changes to a draft by a quadratic model of its loss, in which all the other points may adjust.

The model treats each output alone. Every change has one form: a rule, or none, is replaced by a rule, or none.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from texture_gafs.rules.additive._fitting import BASE_RIDGE
from texture_gafs.rules.additive.drafts import Body, Draft, matches_of

NO_RULE = 0  # the base points are never replaced
_ROWS_TO_REGRESS = 1500
_FEW_ROWS = 10  # drawn rows, from which a rule's curvature would often come out too low
_ROWS_TO_COMPARE = 2048


class Move(NamedTuple):
    replaced: int
    body: Body  # empty for none


class _Output(NamedTuple):
    """For one output. `explained` is each new rule's regression on the `active` ones."""

    active: np.ndarray
    inverse: np.ndarray
    explained: np.ndarray
    place: np.ndarray  # of each move's old rule among the active ones, or 0


def _rows_to_regress_on(hessians: np.ndarray) -> np.ndarray | None:
    """Each is drawn with a chance in proportion to its Hessian, or for certain if that is large. None for all."""
    if len(hessians) <= _ROWS_TO_REGRESS:
        return None
    chances = np.minimum(hessians / (hessians.sum(dtype=float) / _ROWS_TO_REGRESS), 1)
    rows = np.flatnonzero(np.diff(np.floor(chances.cumsum() + 1e-9), prepend=0))
    return rows if len(rows) < 0.4 * len(hessians) else None


class Appraisal:
    """`gains` is what each move would take off the objective, with the penalty of its points paid."""

    def __init__(
        self, draft: Draft, moves: Sequence[Move], values: np.ndarray, ridge: float, point_penalty: float
    ) -> None:
        self._draft = draft
        self._moves = moves
        self._replaced = replaced = np.array([move.replaced for move in moves])
        matches = matches_of([*draft.bodies, *(move.body for move in moves)], values)
        self._all_matches = matches
        self._old = matches[: len(draft.bodies)]
        self.matches = matches[len(draft.bodies) :]
        self._old_slopes = draft.gradients @ self._old.T
        slopes = (draft.gradients @ self.matches.T).astype(float)
        curvatures = np.empty(slopes.shape)
        savings = np.empty(slopes.shape)
        self._outputs = []
        wholes = draft.hessians @ np.square(self.matches).T
        for output, own_points in enumerate(draft.points.T):
            own, slope, curvatures[output] = self._regress(output, ridge, wholes[output])
            self._outputs.append(own)
            # Without the old rule, the new one finds more to explain.
            old_points = own_points[own.active[own.place]] * (own.place > 0)
            stiffness = (own.place > 0) / own.inverse.diagonal()[own.place]
            overlap = own.explained[own.place, np.arange(len(moves))]
            slopes[output] -= slope + old_points * overlap * stiffness
            curvatures[output] += overlap**2 * stiffness
            savings[output] = point_penalty * (own.place > 0) - old_points**2 * stiffness / 2
        gains = slopes**2 / (2 * curvatures) - point_penalty
        is_given = ((gains > 0) | (gains == gains.max(axis=0))) & np.array([bool(move.body) for move in moves])
        self.new_points = np.where(is_given, -slopes / curvatures, 0)
        self.gains = (gains * is_given + savings).sum(axis=0)
        self.is_idle = (is_given == (draft.points[replaced].T != 0)).all(axis=0) & np.array(
            [move.body is draft.bodies[move.replaced] for move in moves]
        )

    @cached_property
    def _by_row(self) -> np.ndarray:
        """Rows × rules, from which rows are quick to draw."""
        return np.ascontiguousarray(self._all_matches.T)

    def _regress(self, output: int, ridge: float, whole: np.ndarray) -> tuple[_Output, np.ndarray, np.ndarray]:
        """Also the part of each new rule's slope that the active ones explain, and the curvature that they leave."""
        points = self._draft.points[:, output]
        hessians = self._draft.hessians[output]
        is_active = points != 0
        is_active[0] = True
        active = np.flatnonzero(is_active)
        ridges = np.where(active > 0, ridge, BASE_RIDGE)
        slopes = self._old_slopes[output, active] + ridges * points[active]
        rows = _rows_to_regress_on(hessians)
        if rows is None:
            old = self._old[active]
            new = self.matches
        else:
            by_row = self._by_row.take(rows, axis=0)
            old = by_row.take(active, axis=1).T
            new = by_row[:, len(self._old) :].T
            hessians = np.maximum(hessians[rows], np.float32(hessians.sum(dtype=float) / _ROWS_TO_REGRESS))
        weighted = old * hessians
        gram = (weighted @ old.T).astype(float)
        shared = (weighted @ new.T).astype(float)
        gram.flat[:: len(gram) + 1] += ridges + 1e-5 * gram.diagonal()  # above single precision's noise
        inverse = np.linalg.inv(gram)
        explained = inverse @ shared
        drawn = np.square(new) @ hessians
        with np.errstate(over="ignore"):  # from counts in the billions, where nothing is left unseen
            unseen = np.maximum(whole - drawn, 0) * np.exp(-drawn / (_FEW_ROWS * hessians.min() + 1e-30))
        left = np.maximum(drawn - (shared * explained).sum(axis=0), 0) + unseen + ridge
        place = ((np.cumsum(is_active) - 1) * is_active)[self._replaced]
        return _Output(active, inverse, explained, place), slopes @ explained, left

    def _steps(self, numbers: np.ndarray) -> np.ndarray:
        """Moves × outputs × rules: how each of the moves changes the draft's points."""
        steps = np.zeros((len(numbers), *self._draft.points.T.shape))
        for output, own in enumerate(self._outputs):
            place = own.place[numbers]
            new_points = self.new_points[output, numbers]
            excess = new_points * own.explained[place, numbers] - self._draft.points[own.active[place], output]
            removal = own.inverse[:, place] * (excess * (place > 0) / own.inverse.diagonal()[place])
            steps[:, output, own.active] = (removal - own.explained[:, numbers] * new_points).T
        return steps

    def compatible(self, ranked: np.ndarray, worth: np.ndarray, most: int, most_shared: float) -> list[int]:
        """The first of the ranked moves, and those that hardly interfere with any taken before them."""
        if most == 1 or len(ranked) == 1:
            return [ranked[0]]
        draft = self._draft
        steps = self._steps(ranked)
        replaced = self._replaced[ranked]
        stride = -(-draft.hessians.shape[1] * max(len(draft.hessians) // 16, 1) // _ROWS_TO_COMPARE)
        shifts = steps.astype(np.float32).reshape(-1, len(self._old)) @ np.ascontiguousarray(self._old[:, ::stride])
        shifts = shifts.reshape(*steps.shape[:2], -1)
        shifts += self.new_points.T[ranked, :, None].astype(np.float32) * self.matches[ranked, None, ::stride]
        shifts = (shifts * np.sqrt(stride * draft.hessians[:, ::stride])).reshape(len(ranked), -1)
        shared = np.abs(shifts @ shifts.T)
        # A rule that one move takes away must not be what another leans on.
        leaning = np.linalg.norm(steps[:, :, replaced], axis=1) > 0.25 * np.linalg.norm(draft.points[replaced], axis=1)
        leaning &= replaced != NO_RULE
        shared[leaning | leaning.T] = np.inf
        taken = list[int]()
        burden = np.zeros(len(ranked))
        for place, number in enumerate(ranked):
            if len(taken) < most and (not taken or burden[place] < most_shared * worth[number]):
                taken.append(number)
                burden += shared[place]
        return taken

    def made(self, numbers: Sequence[int]) -> tuple[list[Body], np.ndarray]:
        """The rules after some moves, and a first guess at their points."""
        taken = np.array(numbers)
        old = self._draft.points
        points = old + self._steps(taken).sum(axis=0).T
        replaced = self._replaced[taken]
        points[replaced[replaced != NO_RULE]] = 0
        bodies = [*self._draft.bodies, *(self._moves[number].body for number in numbers)]
        return bodies, np.vstack([points, self.new_points.T[taken]])
