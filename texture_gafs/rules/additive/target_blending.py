"""Blend the targets with the predictions of a ridge regression on all the columns.

Rules that are fitted to few rows pick features for their luck. Fitted to a blend of the labels and of a reference
model's predictions, they pick those that sum up many weak ones, and claim no more than those support. This is
projection predictive selection (Piironen, Paasiniemi and Vehtari, 2020).
"""

from dataclasses import replace

from texture_gafs.rules.additive.ridge import ridge_scores
from texture_gafs.rules.additive.state import State

_LEAST_SHARE = 0.2  # of the reference; less is not worth its time


def blend_with_reference(state: State) -> State:
    """The fewer the rows, the greater the reference's share."""
    stepwise = state.stepwise
    constants = stepwise.constants
    share = constants.reference_share / (1 + stepwise.effective_n / constants.half_share_rows)
    if share <= _LEAST_SHARE:
        return state
    scores = ridge_scores(stepwise.binned, stepwise.loss, stepwise.weights, constants)
    if scores is None:
        return state
    noise = (1 - share) ** 2  # the share of the targets' noise that is left, which the penalties guard against
    discount = constants.least_penalty + (1 - constants.least_penalty) * noise
    for_width = constants.narrow_penalty + (1 - constants.narrow_penalty) * stepwise.width
    blended = stepwise.with_changes(
        loss=stepwise.loss.blended(scores, share, stepwise.weights),
        constraints=replace(stepwise.constraints, penalty=discount * for_width * stepwise.constraints.penalty),
        constants=replace(
            constants, shrinkage=noise * constants.shrinkage, penalty_per_row=constants.penalty_per_row / discount
        ),
    )
    return replace(state, stepwise=blended, draft=blended.empty)
