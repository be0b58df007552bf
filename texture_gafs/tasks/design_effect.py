"""What rows are worth that depend on each other, as copies, repeated measures and a series do.

Classes that come in runs do not show that the features do too. So the target gives only an upper bound, and held-out
groups decide. The bound holds where rules do not beat the base rate there, and only then does a series count for less.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from texture_gafs.errors import InputError
from texture_gafs.stats.sample_design import SampleDesign
from texture_gafs.stats.splits import Split
from texture_gafs.tasks.constants import ROWS

if TYPE_CHECKING:
    from texture_gafs.dataset import Fold


_NO_RULES = 1e9  # a penalty that leaves the base rate
_LITTLE_LEFT = 0.2  # of the base rate's loss: such rules gain too little from a discount to pay for trying it


def _is_clear(gains: np.ndarray, design: SampleDesign) -> bool:
    """Whether their mean is over one standard error."""
    mean = np.average(gains, weights=design.weights)
    squares = design.squared_block_sums(gains - mean, np.zeros(len(gains), int), 1)[0]
    return bool(mean > np.sqrt(squares) / design.weights.sum())


def _enough_splits(fold: "Fold", strata: np.ndarray | None) -> list[Split]:
    splits = fold.inner_splits(strata, ROWS.design_effect_folds)
    n_held_out = np.cumsum([len(np.unique(fold.blocks[test])) for _, test in splits])
    return splits[: np.searchsorted(n_held_out, ROWS.enough_held_out_blocks) + 1]


def validated_design_effect(
    fold: "Fold",
    targets: np.ndarray,
    strata: np.ndarray | None,
    held_out_losses: Callable[..., np.ndarray],
) -> float:
    """How many of a fold's rows the rules should count as one.

    `held_out_losses` takes some splits, the columns to use if not all, and settings of the learner.
    """
    if fold.learning_groups is None and fold.learning_times is None:
        return 1.0
    bound = fold.dataset.design(fold.train).design_effect(targets)
    if bound < ROWS.least_design_effect:
        return 1.0
    try:
        splits = _enough_splits(fold, strata)
        as_independent = held_out_losses(splits)
    except InputError:  # too few times, or events, to hold any out
        return 1.0
    design = fold.dataset.design(fold.train[np.concatenate([test for _, test in splits])])
    at_base_rate = held_out_losses(splits, list(fold.X.columns[:1]), penalty=_NO_RULES)

    def beats_base_rate(losses: np.ndarray, share: float = 1.0) -> bool:
        return bool(np.average(share * at_base_rate - losses, weights=design.weights) > 0)

    if beats_base_rate(as_independent, _LITTLE_LEFT):
        return 1.0
    if fold.learning_times is not None:
        # Any drift rewards a blunter model, though the next period need not drift that way.
        return 1.0 if beats_base_rate(as_independent) else bound
    chosen = 1.0
    best_gain = 0.0
    least_losses = as_independent
    for effect in (bound**0.5, bound):
        losses = held_out_losses(splits, design_effect=effect)
        gains = as_independent - losses
        gain = float(np.average(gains, weights=design.weights))
        if not gain >= best_gain:
            break
        best_gain = gain
        least_losses = losses
        if _is_clear(gains, design) or not gains.any():
            chosen = effect
    return chosen if beats_base_rate(least_losses) else bound
