"""Moves worth appraising: new rules where residuals remain, and other forms of the present ones."""

from collections.abc import Iterator

import numpy as np

from texture_gafs.rules.additive import _growing
from texture_gafs.rules.additive._literals import LITERAL
from texture_gafs.rules.additive.constants import Constants
from texture_gafs.rules.additive.drafts import Body, Draft, as_body, matches_of
from texture_gafs.rules.additive.moves import NO_RULE, Move

_MOST_SEEDS = 48  # in one round
_MOST_PER_ROUND = 48  # of each other kind of move, or a round's time would grow with the square of the classes


def _without(body: Body, position: int) -> Body:
    return body[:position] + body[position + 1 :]


def repointings(draft: Draft) -> list[Move]:
    """Each rule as it is, which lets it give points to other outputs."""
    return [Move(rule, body) for rule, body in enumerate(draft.bodies) if rule and draft.points.shape[1] > 1]


def removals(draft: Draft) -> list[Move]:
    """Of each rule, and of each literal."""
    moves = [Move(rule, ()) for rule in range(1, len(draft.bodies))]
    for rule, body in enumerate(draft.bodies):
        moves += [Move(rule, _without(body, position)) for position in range(len(body)) if len(body) > 1]
    return moves


class Proposer:
    """Takes the seeds, and the rules to revise, in turn over the rounds."""

    def __init__(
        self,
        binned: _growing.BinnedColumns,
        columns: np.ndarray,
        seeds: list[Body],
        max_length: int,
        constants: Constants,
    ) -> None:
        self._values = binned.values
        self._columns = columns
        if len(columns) < len(binned.kind):
            by_column = {
                name: getattr(binned, name)[columns] for name in binned._fields if name not in ("codes", "ramps")
            }
            binned = binned._replace(codes=np.ascontiguousarray(binned.codes[:, columns]), **by_column)
        self._binned = binned
        self._seeds = seeds
        self._max_length = max_length
        self._constants = constants
        self._rng = np.random.default_rng(0)
        n_columns, n_rows = binned.values.shape
        self._scratch = _growing.Scratch(
            np.zeros((n_columns, 64, 4), np.float32),
            np.empty((2, n_rows), np.float32),
            np.empty((5, _growing.N_RAMPS), np.float32),
            np.empty(64, np.int64),
            np.empty((2, n_columns)),
            np.zeros((2, n_columns), LITERAL),
        )

    def _extensions(
        self, body: Body, gradients: np.ndarray, hessians: np.ndarray, ridge: float, beam: int, depth: int
    ) -> Iterator[Body]:
        rules = np.zeros((beam, min(len(body) + depth, self._max_length)), LITERAL)
        lengths = np.empty(beam, np.int64)
        if body:
            rules[:, : len(body)] = list(map(tuple, body))
            rules["column"] = np.searchsorted(self._columns, rules["column"])
        _growing.extend(self._binned, gradients, hessians, ridge, len(body), self._scratch, rules, lengths)
        rules["column"] = self._columns[rules["column"]]
        for rule, length in zip(rules, lengths.tolist(), strict=True):
            grown = as_body(rule[:length])
            yield from (grown[:stop] for stop in range(len(body) + 1, length + 1))

    def _some(self, items: list, count: int) -> list:
        return items if len(items) <= count else [items[each] for each in self._rng.permutation(len(items))[:count]]

    def best_literals(self, draft: Draft) -> list[Body]:
        """For each output, the best literal of every column on offer."""
        pairs = zip(draft.gradients, draft.hessians, strict=True)
        return [
            body for pair in pairs for body in self._extensions((), *pair, self._constants.ridge, len(self._columns), 1)
        ]

    def _new_rules(self, draft: Draft) -> Iterator[Body]:
        n_outputs = len(draft.gradients)
        constants = self._constants
        yield from self._some(self._seeds, _MOST_SEEDS + min(n_outputs, _MOST_PER_ROUND))
        # Outputs with more left to explain are tried more often.
        urgency = np.square(draft.gradients).sum(axis=1) * self._rng.exponential(size=n_outputs)
        for output in np.argsort(-urgency)[: min(4 + n_outputs // 3, _MOST_PER_ROUND)]:
            statistics = draft.gradients[output], draft.hessians[output]
            yield from self._extensions(
                (), *statistics, constants.ridge, -(-constants.beam // n_outputs), constants.depth
            )

    def _revisions(self, draft: Draft) -> Iterator[Move]:
        places = [
            (rule, position)
            for rule, body in enumerate(draft.bodies)
            for position in range(len(body) + (0 < len(body) < self._max_length))
        ]
        places = self._some(places, min(self._constants.n_revised + len(places) // 10, _MOST_PER_ROUND))
        matches = matches_of([draft.bodies[rule] for rule, _ in places], self._values)
        for (rule, position), match in zip(places, matches, strict=True):
            # The loss along the rule's own points, as if the rule were not there.
            body = draft.bodies[rule]
            outputs = np.flatnonzero(draft.points[rule])
            points = draft.points[rule, outputs].astype(np.float32)
            points = np.abs(points) if len(draft.gradients) == 1 else points  # so that a direction keeps its meaning
            own_sign = float(np.sign(draft.points[rule, outputs] @ points))
            gradients = points @ draft.gradients[outputs]
            hessians = np.square(points) @ draft.hessians[outputs]
            ridge = self._constants.ridge * float(points @ points)
            rest = _without(body, position)
            for found in self._extensions(rest, gradients - own_sign * hessians * match, hessians, ridge, 2, 1):
                yield Move(rule, found)
                yield Move(NO_RULE, found)

    def additions(self, draft: Draft) -> list[Move]:
        moves = [*(Move(NO_RULE, body) for body in self._new_rules(draft)), *self._revisions(draft)]
        return list({(move.replaced, frozenset(move.body)): move for move in moves}.values())
