"""Rules that join features. AQ's covers and a screen of pairs propose them, and held-out rows say whether they pay."""

from dataclasses import replace

import numpy as np

from texture_gafs.rules.additive.cover_candidates import as_bodies, as_seeds
from texture_gafs.rules.additive.drafts import Body, Draft
from texture_gafs.rules.additive.pairs import pair_seeds
from texture_gafs.rules.additive.state import State
from texture_gafs.rules.additive.thresholds import hardened

_FOLDS = 3
_ENOUGH_HELD_OUT = 1000  # rows' worth, after which no further fold is tried


def _can_show_interactions(state: State) -> bool:
    """With fewer rows than columns, some pair of them always seems to go together."""
    return bool(state.raw.weights.sum() > len(state.raw.columns))


def _cover_seeds(state: State, rows: np.ndarray | None = None) -> list[Body]:
    constants = state.raw.constants
    return as_seeds(state.cover_of(rows), state.raw.columns, state.table, constants.seed_width * constants.usual_width)


def _on_raw_targets(state: State) -> Draft:
    """The reference knows no interactions, so they are sought, and judged, on the true targets."""
    if state.stepwise.loss is state.raw.loss:
        return state.draft
    return state.raw.without_interactions().search(start=state.raw.converged(state.draft.bodies, state.draft.points))


def _with_interactions(state: State, draft: Draft) -> State:
    return replace(state, stepwise=state.raw, draft=draft, seeds=tuple(_cover_seeds(state)))


def _held_out_gain(state: State) -> float:
    """In nats a row: how much better the interactions do than effects alone, when both are searched for anew."""
    raw = state.raw
    rows = np.arange(len(raw.weights))  # they are in the order of their hashes, which is as good as random
    gain = 0.0
    tested = 0.0
    for fold in range(_FOLDS):
        is_held_out = rows % _FOLDS == fold
        training = raw.on_rows(~is_held_out)
        effects = training.without_interactions().search()
        seeds = _cover_seeds(state, rows[~is_held_out]) + pair_seeds(training, effects)
        joined = training.search(seeds, start=effects)
        losses = [
            raw.loss_of(raw.scores(training.shrunk(each.bodies, each.points)), is_held_out)
            for each in (effects, joined)
        ]
        gain += effects.nats * (losses[0] - losses[1])
        tested += raw.effective_n / _FOLDS
        if tested >= _ENOUGH_HELD_OUT:
            break
    return gain / tested


def add_interactions(state: State) -> State:
    raw = state.raw
    if raw.constraints.max_rule_length == 1 or not _can_show_interactions(state):
        return state
    effects = _on_raw_targets(state)
    joined = raw.search(_cover_seeds(state) + pair_seeds(raw, effects), start=effects)
    profit = raw.cost(effects) - raw.cost(joined)
    least_profit = raw.constants.interaction_gain * raw.effective_n
    if joined.n_conditions == joined.n_rules or profit < least_profit:
        return state
    # No search finds by luck a gain that is so far above what it has paid for.
    is_certain = profit > max(raw.constants.certain_profit * raw.penalties.of_draft(joined), 3 * least_profit)
    if is_certain or _held_out_gain(state) >= raw.constants.interaction_gain:
        return _with_interactions(state, joined)
    return state


def try_exact_cover(state: State) -> State:
    """Take AQ's cover itself, if it makes no mistake. Ramps start wide, and may never find so sharp a concept."""
    raw = state.raw
    if not _can_show_interactions(state):
        return state
    bodies = as_bodies(state.cover_of(None)[: raw.constants.most_exact_rules], raw.columns, state.table, 0)
    if not bodies or not all(0 < len(body) <= raw.constraints.max_rule_length for body in bodies):
        return state
    covers = raw.matches(bodies) > 0
    if not covers.any(axis=0).all() or any(not rows.any() or np.ptp(raw.loss.labels[rows]) for rows in covers):
        return state
    if (covers @ raw.weights).min() < raw.constraints.min_coverage:
        return state
    means = np.array([raw.loss.targets[:, rows].mean(axis=1) for rows in covers], float)
    points = np.vstack([np.zeros(means.shape[1]), means - 0.5 * (means.shape[1] == 1)])
    exact = raw.prune(raw.converged([(), *bodies], points), raw.constraints)
    rival = hardened(raw, _on_raw_targets(state))
    return _with_interactions(state, exact) if raw.cost(exact) < raw.cost(rival) + raw.penalties.unit else state
