"""Pairs of columns that matter only together, which a search that adds one condition at a time may never meet.

Every pair is scored at once by the product of its halves, much as in FAST (Lou, Caruana, Gehrke and Hooker, 2013).
"""

from itertools import product

import numpy as np

from texture_gafs.rules.additive._growing import NUMERIC, ORDERED
from texture_gafs.rules.additive._literals import MISSING_CODE, RAMP, SET
from texture_gafs.rules.additive.binning import quantiles
from texture_gafs.rules.additive.drafts import Body, Draft, Literal
from texture_gafs.rules.additive.stepwise import Stepwise

_MOST_CATEGORIES = 4  # of a column, the commonest first
_MOST_PRODUCTS = 2e9  # halves² × rows × outputs; a larger table is scored on fewer rows


def _halves(stepwise: Stepwise, number: int) -> list[tuple[Literal, Literal]]:
    """Ways to divide a column's rows in two."""
    column = stepwise.columns[number]
    width = stepwise.constants.seed_width
    if column.kind == NUMERIC:
        low, high = quantiles(stepwise.binned.knots[[number]], np.array([-width, width]))[0].tolist()
        if low == high:
            return []
        rising = Literal(number, RAMP, 1, 0, 0.0, float(np.log(width)), low, high)
        return [(rising, rising._replace(sign=-1, zero=high, one=low))]
    present = int(stepwise.binned.present[number])
    sizes = np.bincount(column.values, stepwise.weights, MISSING_CODE + 1)
    if column.kind == ORDERED:
        reached = sizes[:MISSING_CODE].cumsum()
        lower = (2 << int(np.abs(reached - reached[-1] / 2).argmin())) - 1
        upper = present & ~lower & ~(1 << MISSING_CODE)
        sides = Literal(number, SET, -1, present & lower), Literal(number, SET, 1, upper)
        return [sides] if all(side.allowed for side in sides) else []
    codes = np.argsort(-sizes, kind="stable")[: min(_MOST_CATEGORIES, np.count_nonzero(sizes) - 1)].tolist()
    return [(Literal(number, SET, 0, 1 << code), Literal(number, SET, 0, present & ~(1 << code))) for code in codes]


def pair_seeds(stepwise: Stepwise, effects: Draft) -> list[Body]:
    """The four corners of each pair that explains more of what the effects leave than the best would by chance."""
    halves = [each for number in range(len(stepwise.columns)) for each in _halves(stepwise, number)]
    if len(halves) < 2:
        return []
    rows = slice(min(int(_MOST_PRODUCTS / (len(halves) ** 2 * len(effects.gradients))) + 1, len(stepwise.weights)))
    matches = stepwise.matches([(first,) for first, _ in halves])[:, rows]
    matches -= matches.mean(axis=1, keepdims=True)
    squares = np.square(matches)
    gains = np.zeros((len(halves), len(halves)))
    for gradients, hessians in zip(effects.gradients[:, rows], effects.hessians[:, rows], strict=True):
        curvatures = (squares * hessians) @ squares.T + stepwise.constants.ridge
        gains = np.maximum(gains, np.square((matches * gradients) @ matches.T) / (2 * curvatures))
    features = np.array([stepwise.columns[first.column].feature for first, _ in halves])
    gains[features[:, None] >= features] = 0
    by_chance = np.log(len(halves) ** 2 * len(effects.gradients) / 2)
    best = np.argsort(-gains, axis=None, kind="stable")[
        : min(stepwise.constants.n_pairs, np.count_nonzero(gains > by_chance))
    ]
    pairs = zip(*np.unravel_index(best, gains.shape), strict=True)
    return [corner for one, other in pairs for corner in product(halves[one], halves[other])]
