"""95% confidence intervals for any figures that are measured on weighted rows, by the block jackknife."""

from collections.abc import Callable

import numpy as np

from texture_gafs.evaluation.estimate import Figure

Figures = dict[tuple[int | None, str], float]  # by class (None for all) and metric
_MOST_BLOCKS = 20
_CHI_SQUARED_95 = 3.84
_UNBOUNDED = {"log_loss": (0, np.inf), "rmse": (0, np.inf), "mae": (0, np.inf), "r2": (-np.inf, 1)}


def _half_widths(measure: Callable[[np.ndarray], Figures], blocks: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Whole blocks are left out in turn, so that rows which depend on each other do not count as many."""
    from scipy.special import stdtrit

    ranks = np.unique(blocks, return_inverse=True)[1]
    n_parts = min(int(ranks.max()) + 1, _MOST_BLOCKS)
    parts = np.random.default_rng(0).permutation(ranks.max() + 1)[ranks] % n_parts
    replicates = np.array([list(measure(weights * (parts != part)).values()) for part in range(n_parts)])
    return stdtrit(n_parts - 1, 0.975) * np.sqrt(n_parts - 1) * replicates.std(axis=0)


def with_intervals(
    measure: Callable[[np.ndarray], Figures],
    blocks: np.ndarray,
    weights: np.ndarray | None = None,
    counts: Figures | None = None,
) -> dict[int | None, dict[str, Figure]]:
    """Each figure that the data define, with its interval.

    Parameters
    ----------
    measure : gives the figures for some row weights
    blocks : for each row, a number that the rows which are not independent of it share
    weights : of the rows
    counts : how many rows stand behind some of the figures
    """
    weights = np.ones(len(blocks)) if weights is None else weights
    with np.errstate(all="ignore"):
        values = measure(weights)
        half_widths = _half_widths(measure, blocks, weights)
    n_blocks = len(np.unique(blocks))
    figures: dict[int | None, dict[str, Figure]] = {}
    for ((label, name), value), half_width in zip(values.items(), half_widths, strict=True):
        low, high = np.clip([value - half_width, value + half_width], *_UNBOUNDED.get(name, (0, 1))).tolist()
        if value in (0, 1) and name not in _UNBOUNDED:  # no block differs, so Wilson's interval stands in
            n_behind = min((counts or {}).get((label, name), np.inf), n_blocks)
            doubt = _CHI_SQUARED_95 / (_CHI_SQUARED_95 + n_behind)
            low, high = (1 - doubt, 1.0) if value else (0.0, doubt)
        if not np.isfinite(half_width):
            low = high = None
        if np.isfinite(value):
            figures.setdefault(label, {})[name] = (float(value), low, high)
    return figures
