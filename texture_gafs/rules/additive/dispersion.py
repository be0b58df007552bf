"""Set those constants of a loss that depend on the fit, such as a variance, from a pilot model."""

from dataclasses import replace

import numpy as np

from texture_gafs.rules.additive.drafts import Draft
from texture_gafs.rules.additive.losses import Loss
from texture_gafs.rules.additive.state import State
from texture_gafs.rules.additive.stepwise import Stepwise


class _Pilot:
    def __init__(self, stepwise: Stepwise) -> None:
        self._stepwise = stepwise
        self._draft: Draft | None = None
        self.n_parameters = 0

    def scores(self, loss: Loss) -> np.ndarray:
        stepwise = self._stepwise.with_changes(loss=loss)
        if self._draft is None:
            self._draft = stepwise.search(n_cycles=1)
        else:
            self._draft = stepwise.converged(self._draft.bodies, self._draft.points)
        self.n_parameters = 1 + 2 * self._draft.n_rules  # a ramp's two ends are held in part by their prior
        return stepwise.scores(self._draft)


def estimate_dispersion(state: State) -> State:
    loss = state.raw.loss.calibrated(_Pilot(state.stepwise), state.raw.weights)
    if loss is state.raw.loss:
        return state
    raw = state.raw.with_changes(loss=loss)
    return replace(state, raw=raw, stepwise=raw.without_interactions(), draft=raw.empty)
