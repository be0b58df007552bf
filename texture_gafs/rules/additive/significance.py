"""Whether the effects that were found say more than chance would.

The penalties keep weak effects beside strong ones, so alone they would let most tables of noise keep one.
"""

from dataclasses import replace

import numpy as np

from texture_gafs.rules.additive.ridge import effect_basis
from texture_gafs.rules.additive.state import State
from texture_gafs.rules.additive.stepwise import Stepwise

_DRAWS = 499
_CELLS_AT_ONCE = 2**22
# Effects that gain so many nats more than so many times their penalty need no test.
_CERTAIN_NATS = 10
_CERTAIN_PENALTIES = 3


def p_values_of_no_effect(stepwise: Stepwise) -> tuple[float, float]:
    """Of a score test against many weak effects (Goeman's), and of one against a single strong one.

    Resampled residuals give their distributions, whatever the loss and however the columns correlate.
    """
    weights = stepwise.weights
    shares = weights / weights.sum()
    basis = effect_basis(stepwise.binned, shares.astype(np.float32))
    gradients = stepwise.empty.gradients[:, : len(weights)]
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
    of_many, of_strongest = np.mean(statistics >= statistics[:, :1], axis=1)
    return of_many, of_strongest


def drop_if_noise(state: State) -> State:
    """Leave the base rate, unless the effects are significant or a stage has accepted interactions on its own test."""
    raw = state.raw
    if state.allows_interactions or not raw.constraints.penalty:
        return state
    fitted = raw.converged(state.draft.bodies, state.draft.points)
    if raw.empty.objective - fitted.objective > _CERTAIN_NATS + _CERTAIN_PENALTIES * raw.penalties.of_draft(fitted):
        return state
    of_many, of_strongest = p_values_of_no_effect(raw)
    if of_many <= raw.constants.significance or of_strongest <= raw.constants.significance_of_strongest:
        return state
    return replace(state, draft=state.stepwise.empty, has_signal=False)
