"""What a draft pays for its size and its shape, and what the user allows it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from texture_gafs.rules.additive._growing import BinnedColumns
from texture_gafs.rules.additive._literals import SET
from texture_gafs.rules.additive.constants import Constants
from texture_gafs.rules.additive.drafts import Body, Draft
from texture_gafs.rules.additive.moves import Move


@dataclass(frozen=True)
class Constraints:
    """`directions` gives +1 or −1 for the features that may only raise the score or only lower it."""

    max_conditions: float = np.inf
    max_rules: float = np.inf
    max_rule_length: int = 5
    min_coverage: float = 0.0
    penalty: float = 1.0
    directions: dict[str, int] = field(default_factory=dict)
    kept: frozenset[str] = frozenset()

    def excess(self, draft: Draft, slack: float = 1.0) -> tuple[float, float]:
        """Conditions and rules past the caps."""
        return draft.n_conditions - slack * self.max_conditions, draft.n_rules - slack * self.max_rules


def goes_against(body: Body, points: float, directions: Sequence[int]) -> bool:
    """A rule is a product of conditions that are never negative, so each of them moves it one way."""
    return any(literal.sign * directions[literal.column] * points < 0 for literal in body)


def _slope(body: Body, points: float) -> tuple[int, bool] | None:
    """For a rule on one ordered column: that column, and whether the score rises with it."""
    return (body[0].column, body[0].sign * points > 0) if len(body) == 1 and body[0].sign and points else None


def _slopes(draft: Draft) -> list[tuple[int, bool] | None]:
    return list(map(_slope, draft.bodies, draft.points[:, 0].tolist()))


def _joined_columns(body: Body) -> set[int]:
    columns = {literal.column for literal in body}
    return columns if len(columns) > 1 else set()


class Penalties:
    """In nats. `unit` is about what one condition costs."""

    def __init__(
        self,
        binned: BinnedColumns,
        n_outputs: int,
        total_weight: float,
        effective_n: float,
        penalty: float,
        constants: Constants,
    ) -> None:
        scale = penalty * min(total_weight / constants.rows_for_full_penalty, 1)
        scale *= 1 + constants.penalty_per_row * effective_n / constants.condition_penalty
        self.unit = max(scale, 0.1) * constants.condition_penalty
        self.of_literals = scale * binned.penalty
        self.of_point = scale * constants.point_penalty if n_outputs > 1 else 0.0
        # A class that lies between two others must turn, so only a single score pays for that.
        self._of_turn = scale * constants.turn_penalty if n_outputs == 1 else 0.0
        self._of_product = min(scale, penalty) * constants.product_penalty
        # Among so many pairs of columns, some always seem to go together.
        self._of_joining = min(scale, penalty) * constants.joining_penalty * np.log(len(binned.kind))

    def of_body(self, body: Body) -> float:
        sizes = (each.allowed.bit_count() if each.kind == SET else 0 for each in body)
        penalty = sum(self.of_literals.item(each.column, size) for each, size in zip(body, sizes, strict=True))
        return penalty + self._of_product * max(len(body) - 1, 0)

    def of_draft(self, draft: Draft) -> float:
        penalty = sum(map(self.of_body, draft.bodies)) + self.of_point * np.count_nonzero(draft.points[1:])
        penalty += self._of_joining * len(set().union(*map(_joined_columns, draft.bodies)))
        if not self._of_turn:
            return penalty
        slopes = set(filter(None, _slopes(draft)))
        return penalty + self._of_turn * (len(slopes) - len({column for column, _ in slopes}))

    def _newly_joined(self, draft: Draft, moves: Sequence[Move]) -> np.ndarray:
        """By how many each move changes the columns that rules join."""
        joined = list(map(_joined_columns, draft.bodies))
        counts = Counter(column for own in joined for column in own)
        changes = []
        for move in moves:
            old = joined[move.replaced]
            new = _joined_columns(move.body)
            changes.append(sum(not counts[each] for each in new - old) - sum(counts[each] == 1 for each in old - new))
        return np.array(changes)

    def added_by(self, draft: Draft, moves: Sequence[Move], new_points: np.ndarray) -> np.ndarray:
        """The penalty of the literals and the turns that each move adds. `new_points` are those of the first output."""
        old_penalties = list(map(self.of_body, draft.bodies))
        added = np.array([self.of_body(move.body) - old_penalties[move.replaced] for move in moves])
        added += self._of_joining * self._newly_joined(draft, moves)
        if not self._of_turn:
            return added
        old_slopes = _slopes(draft)
        counts = Counter(old_slopes)
        for number, (move, points) in enumerate(zip(moves, new_points.tolist(), strict=True)):
            old = old_slopes[move.replaced]
            new = _slope(move.body, points)
            if old and old != new and counts[old] == 1 and counts[old[0], not old[1]]:
                added[number] -= self._of_turn
            if new and not counts[new] and counts[new[0], not new[1]] > (old == (new[0], not new[1])):
                added[number] += self._of_turn
        return added
