"""A quick linear model, by which a loader judges whether costly features are worth computing."""

import numpy as np

from texture_gafs.criteria.relevance import standardise

_MOST_ROWS = 2000


def left_out_ridge(values: np.ndarray, targets: np.ndarray, penalty: float) -> tuple[np.ndarray, np.ndarray]:
    """Some rows of the targets, and a ridge regression's leave-one-out predictions of them."""
    step = -(-len(targets) // _MOST_ROWS)
    targets = targets[::step]
    scores = standardise(values[::step]).clip(-4, 4)
    scores = np.column_stack([scores, np.full(len(scores), penalty)])
    solved = np.linalg.solve(scores.T @ scores + penalty * np.eye(scores.shape[1]), scores.T)
    leverages = (scores * solved.T).sum(axis=1, keepdims=True)
    return targets, targets - (targets - scores @ (solved @ targets)) / (1 - leverages)
