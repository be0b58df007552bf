"""Pairs of columns that matter only together, which a search that adds one condition at a time may never meet.

Every pair is scored at once by the product of its halves, much as in FAST (Lou, Caruana, Gehrke and Hooker, 2013).
"""

from itertools import product

import numpy as np

from texture_gafs.rules.additive._growing import NUMERIC, ORDERED
from texture_gafs.rules.additive._literals import MISSING_CODE, RAMP, SET
from texture_gafs.rules.additive.drafts import Body, Draft, Literal
from texture_gafs.rules.additive.grid import quantiles
from texture_gafs.rules.additive.refiner import Refiner

_HALF_WIDTH = 0.6  # in normal scores
_MOST_CATEGORIES = 4  # of a column, the commonest first
_MOST_PAIRS = 3
_MOST_PRODUCTS = 2e9  # halves² × rows × outputs; a larger table is scored on fewer rows


def _halves(refiner: Refiner, number: int) -> list[tuple[Literal, Literal]]:
    """Ways to divide a column's rows in two."""
    column = refiner.columns[number]
    if column.kind == NUMERIC:
        low, high = quantiles(refiner.grid.knots[[number]], np.array([-_HALF_WIDTH, _HALF_WIDTH]))[0].tolist()
        if low == high:
            return []
        rising = Literal(number, RAMP, 1, 0, 0.0, float(np.log(_HALF_WIDTH)), low, high)
        return [(rising, rising._replace(sign=-1, zero=high, one=low))]
    present = int(refiner.grid.present[number])
    sizes = np.bincount(column.values, refiner.weights, MISSING_CODE + 1)
    if column.kind == ORDERED:
        reached = sizes[:MISSING_CODE].cumsum()
        lower = (2 << int(np.abs(reached - reached[-1] / 2).argmin())) - 1
        upper = present & ~lower & ~(1 << MISSING_CODE)
        sides = Literal(number, SET, -1, present & lower), Literal(number, SET, 1, upper)
        return [sides] if all(side.allowed for side in sides) else []
    codes = np.argsort(-sizes, kind="stable")[: min(_MOST_CATEGORIES, np.count_nonzero(sizes) - 1)].tolist()
    return [(Literal(number, SET, 0, 1 << code), Literal(number, SET, 0, present & ~(1 << code))) for code in codes]


def pair_seeds(refiner: Refiner, effects: Draft) -> list[Body]:
    """The four corners of each pair that explains more of what the effects leave than the best would by chance."""
    halves = [each for number in range(len(refiner.columns)) for each in _halves(refiner, number)]
    if len(halves) < 2:
        return []
    rows = slice(min(int(_MOST_PRODUCTS / (len(halves) ** 2 * len(effects.gradients))) + 1, len(refiner.weights)))
    matches = refiner.matches([(first,) for first, _ in halves])[:, rows]
    matches -= matches.mean(axis=1, keepdims=True)
    squares = np.square(matches)
    gains = np.zeros((len(halves), len(halves)))
    for gradients, hessians in zip(effects.gradients[:, rows], effects.hessians[:, rows], strict=True):
        curvatures = (squares * hessians) @ squares.T + refiner.tuning.ridge
        gains = np.maximum(gains, np.square((matches * gradients) @ matches.T) / (2 * curvatures))
    features = np.array([refiner.columns[first.column].feature for first, _ in halves])
    gains[features[:, None] >= features] = 0
    by_chance = np.log(len(halves) ** 2 * len(effects.gradients) / 2)
    best = np.argsort(-gains, axis=None, kind="stable")[: min(_MOST_PAIRS, np.count_nonzero(gains > by_chance))]
    pairs = zip(*np.unravel_index(best, gains.shape), strict=True)
    return [corner for one, other in pairs for corner in product(halves[one], halves[other])]
