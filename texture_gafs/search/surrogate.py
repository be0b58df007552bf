"""What the subsets scored so far say about their neighbours, before those are scored."""

import numpy as np
from scipy.linalg import cho_solve, cholesky, solve_triangular
from scipy.stats import rankdata

from texture_gafs.utils.parallel import one_blas_thread

# The subsets that it remembers.
_BEST = 100
_OTHERS = 100
_REACH = 6.0  # genes, over which likeness falls to 1/e
_NOISE = 0.05
_BOLDNESS = 1.0  # standard deviations of hope


@one_blas_thread
def promise(genes: np.ndarray, scores: np.ndarray, candidates: np.ndarray) -> np.ndarray:
    """An upper confidence bound on each candidate's rank, from a Gaussian process on the Hamming distance."""
    ranks = rankdata(scores) / len(scores)
    order = np.argsort(-ranks, kind="stable")
    known = np.r_[order[:_BEST], order[_BEST :: max((len(order) - _BEST) // _OTHERS, 1)]]
    varies = (genes[known] != genes[known[0]]).any(axis=0) | (candidates != genes[known[0]]).any(axis=0)
    points = genes[known][:, varies] * 1.0
    wanted = candidates[:, varies] * 1.0
    heights = np.square(ranks[known])
    heights = (heights - heights.mean()) / (heights.std() or 1)

    def likeness(some: np.ndarray) -> np.ndarray:
        return np.exp((2 * some @ points.T - some.sum(axis=1)[:, None] - points.sum(axis=1)) / _REACH)

    root = cholesky(likeness(points) + _NOISE * np.eye(len(points)), lower=True)
    near = likeness(wanted)
    doubt = np.sqrt(np.maximum(1 - np.square(solve_triangular(root, near.T, lower=True)).sum(axis=0), 0))
    return (near @ cho_solve((root, True), heights) + _BOLDNESS * doubt).round(6)  # so that rounding breaks no tie
