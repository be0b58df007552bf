"""Give each feature that the user keeps the best effect that it can have, in place of others if need be."""

from dataclasses import replace

import numpy as np

from texture_gafs.rules.additive.drafts import Draft
from texture_gafs.rules.additive.state import State
from texture_gafs.rules.additive.thresholds import hardened


def _lacking(kept: list[np.ndarray], draft: Draft) -> list[np.ndarray]:
    used = [literal.column for body in draft.bodies for literal in body]
    return [is_own for is_own in kept if not is_own[used].any()]


def add_kept_features(state: State) -> State:
    stepwise = state.stepwise
    caps = stepwise.constraints
    names = [state.table.names[column.feature] for column in stepwise.columns]
    kept = [np.equal(names, name) for name in sorted(caps.kept) if name in names]
    draft = state.draft
    for n_added in range(len(_lacking(kept, draft)), len(kept) + 1):
        room = replace(caps, max_conditions=caps.max_conditions - n_added, max_rules=caps.max_rules - n_added)
        if max(room.excess(draft)) > 0:
            draft = stepwise.prune(draft, room)
        if len(_lacking(kept, draft)) <= n_added:
            break
    absent = _lacking(kept, draft)
    for is_own in absent:
        draft = stepwise.with_effect_of(draft, np.flatnonzero(is_own))
    if state.crisp and absent:
        draft = hardened(stepwise, draft, every_ramp=True)
    return replace(state, draft=draft)
