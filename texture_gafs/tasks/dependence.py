"""What rows are worth that depend on each other, as copies, repeated measures and a series do.

Classes that come in runs do not show that the features do too. So the target gives only an upper bound, and held-out
groups or later rows decide.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from texture_gafs.errors import InputError
from texture_gafs.sample_design import SampleDesign
from texture_gafs.splits import Split
from texture_gafs.tasks.tuning import ROWS

if TYPE_CHECKING:
    from texture_gafs.dataset import Fold


def _is_clear(gains: np.ndarray, design: SampleDesign) -> bool:
    """Whether their mean is over one standard error."""
    mean = np.average(gains, weights=design.weights)
    squares = design.squared_block_sums(gains - mean, np.zeros(len(gains), int), 1)[0]
    return bool(mean > np.sqrt(squares) / design.weights.sum())


def validated_design_effect(
    fold: "Fold",
    targets: np.ndarray,
    strata: np.ndarray | None,
    held_out_losses: Callable[[float, list[Split]], np.ndarray],
) -> float:
    """How many of a fold's rows the rules should count as one. `held_out_losses` tries such a number on some splits."""
    if fold.learning_groups is None and fold.learning_times is None:
        return 1.0
    bound = fold.dataset.design(fold.train).design_effect(targets)
    if bound < ROWS.least_design_effect:
        return 1.0
    try:
        splits = fold.inner_splits(strata, ROWS.design_effect_folds)
        as_independent = held_out_losses(1.0, splits)
    except InputError:  # too few times, or events, to hold any out
        return 1.0
    design = fold.dataset.design(fold.train[np.concatenate([test for _, test in splits])])
    chosen = 1.0
    best_gain = 0.0
    for effect in (bound**0.5, bound):
        gains = as_independent - held_out_losses(effect, splits)
        gain = float(np.average(gains, weights=design.weights))
        if not gain >= best_gain:
            break
        best_gain = gain
        if _is_clear(gains, design) or not gains.any():
            chosen = effect
    return chosen
