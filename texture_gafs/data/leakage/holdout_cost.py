"""What it costs to hold out whole blocks of rows: how much of the error a row's fellows would have given away."""

from typing import NamedTuple

import numpy as np

from texture_gafs.data.leakage.constants import LEAKAGE
from texture_gafs.data.leakage.distinct_rows import DistinctRows
from texture_gafs.stats.splits import FOLDS

_MOST_ROWS = 2000
_FEWEST_BLOCKS = 30  # in a sample
_BLOCKS_A_RUN = 10
_MOST_FEATURES = 64


class Cost(NamedTuple):
    """`share` is the intraclass correlation of the held-out errors, and `z` its distance from 0 in standard errors.

    `loss` is the same in R². It `is_smooth` if the block next to a held-out one could stand in for it.
    """

    share: float
    loss: float
    z: float
    is_smooth: bool


def sample_of_blocks(blocks: np.ndarray, rows: DistinctRows) -> np.ndarray:
    """Rows of some runs of blocks, block by block, since a sample of rows would part fellows. −1 is in no block."""
    usable = rows.distinct[blocks[rows.distinct] >= 0]
    n_blocks = blocks.max() + 1
    step = max(min(len(usable) // _MOST_ROWS, n_blocks // _FEWEST_BLOCKS), 1)
    sample = rows.rng.permutation(usable[blocks[usable] // _BLOCKS_A_RUN % step == 0])[:_MOST_ROWS]
    return sample[np.argsort(blocks[sample], kind="stable")]


def _ridge_errors(features: np.ndarray, targets: np.ndarray, folds: np.ndarray) -> np.ndarray:
    """Each feature's effect may bend at its mean."""
    basis = np.hstack([features, features.clip(0)], dtype=float)
    basis -= basis.mean(axis=0)
    errors = targets.copy()
    gram = basis.T @ basis + features.shape[1] * np.eye(basis.shape[1])
    moments = basis.T @ targets
    for fold in range(FOLDS):
        is_held_out = folds == fold
        own = basis[is_held_out]
        errors[is_held_out] -= own @ np.linalg.solve(gram - own.T @ own, moments - own.T @ targets[is_held_out])
    return errors


def _held_out_errors(features: np.ndarray, targets: np.ndarray, folds: np.ndarray) -> np.ndarray:
    """Of a ridge regression, which the errors of the nearest rows in the other folds then correct, if they can."""
    errors = _ridge_errors(features, targets, folds)
    nearby = np.zeros_like(errors)
    for fold in np.unique(folds):
        is_held_out = folds == fold
        others = features[~is_held_out]
        distances = np.square(others).sum(axis=1) - 2 * features[is_held_out] @ others.T
        count = min(LEAKAGE.n_neighbours, len(others) - 1)
        nearby[is_held_out] = errors[~is_held_out][distances.argpartition(count)[:, : max(count, 1)]].mean(axis=1)
    slope = np.vdot(errors, nearby) / (np.vdot(nearby, nearby) + 1e-12)
    return errors - slope.clip(0, 1) * nearby


def cost_of_holding_out(
    blocks: np.ndarray, rows: DistinctRows, column: str | None = None, is_series: bool = False
) -> Cost:
    """A one-way analysis of variance of the errors, against the differences of adjacent blocks (von Neumann, 1941).

    `column` is the one that gives the blocks, which the model does without. A series is held out in long stretches.
    """
    sample = sample_of_blocks(blocks, rows)
    _, starts, places, sizes = np.unique(blocks[sample], True, True, True)
    n_blocks = len(sizes)
    if n_blocks < 2 or n_blocks == len(sample):
        return Cost(0.0, 0.0, 0.0, False)
    targets = rows.targets(sample).astype(float)
    targets -= targets.mean(axis=0)
    folds = places * FOLDS // n_blocks if is_series else places % FOLDS
    errors = _held_out_errors(rows.features(sample, column)[:, :_MOST_FEATURES], targets, folds)
    means = np.add.reduceat(errors, starts) / sizes[:, None]
    within = np.square(errors - means[places]).sum() / (len(sample) - n_blocks) + 1e-12
    between = sizes @ np.square(means - errors.mean(axis=0)).sum(axis=1) / (n_blocks - 1)
    adjacent = np.mean(np.square(np.diff(means, axis=0)).sum(axis=1) / (1 / sizes[1:] + 1 / sizes[:-1]))
    shared = (between - within) / sizes.mean()
    share = shared / (shared + within)
    loss = shared / (targets.var(axis=0).sum() + 1e-12)
    z = np.log(between / within + 1e-12) / np.sqrt(2 / (n_blocks - 1) + 2 / (len(sample) - n_blocks))
    return Cost(float(share), float(loss), float(z), bool(adjacent < LEAKAGE.smoothness * between))
