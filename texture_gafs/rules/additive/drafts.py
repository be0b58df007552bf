"""A model under way, and fitting one."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, chain, pairwise
from typing import NamedTuple

import numpy as np

from texture_gafs.rules.additive import _fitting
from texture_gafs.rules.additive._literals import BLOCK, LITERAL, Rules, match_rules


class Literal(NamedTuple):
    """A record of the type LITERAL."""

    column: int
    kind: int
    sign: int
    allowed: int
    centre: float = 0.0
    log_width: float = 0.0
    zero: float = 0.0
    one: float = 1.0


Body = tuple[Literal, ...]


@dataclass(frozen=True)
class Draft:
    """Fitted rules. The first has no literals, and holds the base points."""

    bodies: list[Body]
    points: np.ndarray  # rules × outputs, 0 where a rule gives none
    objective: float  # the loss and the priors' penalties, in nats
    loss: float
    gradients: np.ndarray  # outputs × rows, in nats
    hessians: np.ndarray
    nats: float  # in one unit of `Loss.of_rows`

    @property
    def n_conditions(self) -> int:
        return sum(map(len, self.bodies))

    @property
    def n_rules(self) -> int:
        return len(self.bodies) - 1


def _packed(bodies: Sequence[Body]) -> Rules:
    first = np.array([0, *accumulate(map(len, bodies))])
    return Rules(first, np.array(list(map(tuple, chain.from_iterable(bodies))), LITERAL))


def as_body(literals: np.ndarray) -> Body:
    return tuple(map(Literal._make, literals.tolist()))


def matches_of(bodies: Sequence[Body], values: np.ndarray) -> np.ndarray:
    """Rules × rows."""
    matches = np.empty((len(bodies), values.shape[1]), np.float32)
    match_rules(_packed(bodies), values, np.empty(values.shape[1], np.float32), matches)
    return matches


def fit_draft(
    problem: _fitting.Objective,
    bodies: Sequence[Body],
    points: np.ndarray,
    most_steps: int,
    tolerance: float,
    shrinkage: float = 0.0,
) -> Draft:
    """Start from the given points and ramps. Points that are 0 stay so, and a rule with no others goes.

    `shrinkage` tightens each rule's prior, until its present points cost half as many nats a condition.
    """
    is_free = points != 0
    is_free[0] = True
    kept = np.flatnonzero(is_free.any(axis=1))
    rules = _packed([bodies[rule] for rule in kept.tolist()])
    points = points[kept]
    is_free = is_free[kept]
    owners, outputs = np.nonzero(is_free)
    literals = rules.literals
    parameters = np.empty(len(outputs) + 2 * len(literals))
    parameters[: len(outputs)] = points[is_free]
    parameters[len(outputs) :: 2] = literals["centre"]
    parameters[len(outputs) + 1 :: 2] = literals["log_width"]
    scratch = _fitting.Scratch(
        met=np.empty((len(literals), BLOCK), np.float32),
        matches=np.empty((len(kept), BLOCK), np.float32),
        gradients=np.empty((points.shape[1], BLOCK), np.float32),
        hessians=np.empty((points.shape[1], BLOCK), np.float32),
        spare=np.empty((3, BLOCK), np.float32),
        by_literal=np.empty((len(literals), 4)),
        by_parameter=np.empty((8 + 2 * _fitting.MEMORY, len(parameters))),
        by_pair=np.empty((2, _fitting.MEMORY)),
    )
    statistics = _fitting.Statistics(*np.empty((2, *problem.targets.shape), np.float32))
    ridges = problem.ridge + shrinkage * np.diff(rules.first) / (np.square(points).sum(axis=1) + 1e-6)
    ridges[0] = _fitting.BASE_RIDGE
    given = _fitting.Points(np.searchsorted(owners, np.arange(len(kept) + 1)), outputs.copy(), ridges[owners])
    objective, loss, nats = _fitting.minimise(
        problem, rules, given, parameters, most_steps, tolerance, scratch, statistics
    )
    points[is_free] = parameters[: len(outputs)]
    fitted = as_body(literals)
    first = rules.first.tolist()
    bodies = [fitted[start:stop] for start, stop in pairwise(first)]
    gradients, hessians = (each if nats == 1 else each * np.float32(nats) for each in statistics)
    return Draft(bodies, points, objective, loss, gradients, hessians, nats)
