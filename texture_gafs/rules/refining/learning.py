"""From AQ's cover to finished rules, at the size that the data support and at smaller ones."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from texture_gafs.rules.conditions import Condition
from texture_gafs.rules.encoding import Encoded
from texture_gafs.rules.refining.columns import make_columns
from texture_gafs.rules.refining.finishing import Finished, Finisher
from texture_gafs.rules.refining.losses import Loss
from texture_gafs.rules.refining.refiner import Limits, Refiner
from texture_gafs.rules.refining.seeds import as_seeds
from texture_gafs.rules.refining.tuning import Tuning


def smaller_sizes(n_conditions: int) -> list[int]:
    """Round caps under a size, the largest first."""
    steps = {int(step * 2**power) for step in (1, 1.5) for power in range(14)}
    return sorted((size for size in steps if size < n_conditions), reverse=True)


def learn(
    table: Encoded,
    loss: Loss,
    weights: np.ndarray,
    cover: list[tuple[Condition, ...]],
    limits: Limits,
    tuning: Tuning,
    crisp: bool,
) -> Iterator[Finished]:
    """The model, and then, for as long as they are asked for, those that are left at each of its `smaller_sizes`."""
    columns = make_columns(table, loss.labels, weights)
    if not columns or not loss.labels.any():
        yield Finished([()], loss.base_points(weights)[None], 1.0, np.zeros(1))
        return
    refiner = Refiner(columns, loss, weights, limits, tuning)
    finisher = Finisher(refiner, table, weights)
    draft = refiner.refine(as_seeds(cover, columns, table, 0.6 * tuning.usual_width))
    for size in (None, *smaller_sizes(draft.n_conditions)):
        if size is not None:
            pruned = refiner.prune(draft, replace(limits, max_conditions=size))
            draft = refiner.converged(pruned.bodies, pruned.points)
        yield finisher.finish(finisher.hardened(draft, -np.inf if crisp else tuning.least_evidence), crisp)
