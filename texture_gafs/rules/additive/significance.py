"""Whether the effects that were found say more than chance would.

The prices keep weak effects beside strong ones, so alone they would let most tables of noise keep one.
"""

import numpy as np
from scipy.stats import rankdata

from texture_gafs.rules.additive.drafts import Draft
from texture_gafs.rules.additive.refiner import Refiner
from texture_gafs.rules.additive.ridge import effect_basis

_DRAWS = 499
_CELLS_AT_ONCE = 2**22
# Effects that gain so many nats more than so many times their price need no test.
_CERTAIN_NATS = 10
_CERTAIN_PRICES = 3


def p_value_of_no_effect(refiner: Refiner) -> float:
    """A score test against many weak effects (Goeman's) and against one strong one, whichever speaks more clearly.

    Resampled residuals give their joint distribution, whatever the loss and however the columns correlate.
    """
    weights = refiner.weights
    shares = weights / weights.sum()
    basis = effect_basis(refiner.grid, shares.astype(np.float32), refiner.tuning)
    gradients = refiner.empty.gradients[:, : len(weights)]
    residuals = (gradients / weights).astype(np.float32)
    squares = [np.square(gradients @ basis.T).sum(axis=0, keepdims=True)]
    basis *= np.sqrt(weights).astype(np.float32)  # a row's residual is the mean of those of its cases
    variances = np.square(basis).sum(axis=1) + 1e-30
    rng = np.random.default_rng(0)
    step = max(_CELLS_AT_ONCE // len(weights), 1)
    for start in range(0, _DRAWS, step):
        drawn = rng.choice(len(weights), (min(step, _DRAWS - start), len(weights)), p=shares)
        squares.append(sum(np.square(own[drawn] @ basis.T) for own in residuals))
    by_draw = np.concatenate(squares)
    statistics = np.array([by_draw.sum(axis=1), (by_draw / variances).max(axis=1)])
    best_ranks = rankdata(-statistics, "max", axis=1).min(axis=0)
    return float(np.mean(best_ranks <= best_ranks[0]))


def is_beyond_chance(refiner: Refiner, effects: Draft) -> bool:
    """`refiner` has the raw targets, whichever the effects were fitted to."""
    if not refiner.limits.penalty:
        return True
    fitted = refiner.converged(effects.bodies, effects.points)
    gain = refiner.empty.objective - fitted.objective
    if gain > _CERTAIN_NATS + _CERTAIN_PRICES * refiner.prices.of_draft(fitted):
        return True
    return p_value_of_no_effect(refiner) <= refiner.tuning.significance
