"""Whether rules that join features pay, on rows that they were not fitted to."""

from collections.abc import Callable

import numpy as np

from texture_gafs.rules.additive.drafts import Body, Draft
from texture_gafs.rules.additive.pairs import pair_seeds
from texture_gafs.rules.additive.refiner import Refiner

_FOLDS = 3
_ENOUGH_HELD_OUT = 1000  # rows' worth, after which no further fold is tried


def _held_out_gain(refiner: Refiner, seeds_for: Callable[[np.ndarray], list[Body]]) -> float:
    """In nats a row: how much better the joined rules do than effects alone, when both are searched for anew."""
    rows = np.arange(len(refiner.weights))  # they are in the order of their hashes, which is as good as random
    gain = 0.0
    tested = 0.0
    for fold in range(_FOLDS):
        is_held_out = rows % _FOLDS == fold
        training = refiner.on_rows(~is_held_out)
        effects = training.without_joins().refine([])
        joined = training.refine(seeds_for(rows[~is_held_out]) + pair_seeds(training, effects), start=effects)
        losses = [
            refiner.loss_of(refiner.scores(training.shrunk(each.bodies, each.points)), is_held_out)
            for each in (effects, joined)
        ]
        gain += effects.nats * (losses[0] - losses[1])
        tested += refiner.at_stake / _FOLDS
        if tested >= _ENOUGH_HELD_OUT:
            break
    return gain / tested


def with_joins(refiner: Refiner, effects: Draft, seeds_for: Callable[[np.ndarray], list[Body]]) -> Draft | None:
    """The draft that joins features, if it pays. `seeds_for` gives AQ's cover of some rows."""
    tuning = refiner.tuning
    seeds = seeds_for(np.arange(len(refiner.weights))) + pair_seeds(refiner, effects)
    joined = refiner.refine(seeds, start=effects)
    profit = refiner.cost(effects) - refiner.cost(joined)
    if joined.n_conditions == joined.n_rules or profit < tuning.join_gain * refiner.at_stake:
        return None
    # No search finds by luck a gain that is so far above what it has paid for.
    price = refiner.prices.of_draft(joined)
    is_certain = profit > tuning.certain_profit * price and profit > 3 * tuning.join_gain * refiner.at_stake
    if not is_certain and _held_out_gain(refiner, seeds_for) < tuning.join_gain:
        return None
    return joined
