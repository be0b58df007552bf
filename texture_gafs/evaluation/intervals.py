"""95% confidence intervals for any figures that are measured on weighted rows, by the block jackknife."""

from collections.abc import Callable

import numpy as np

from texture_gafs.evaluation.estimate import Figure

Figures = dict[tuple[int | None, str], float]  # by class (None for all) and metric
# Folds share their training rows. This is Nadeau and Bengio's correction for five of them: √(1 + 5/4).
CROSS_VALIDATION_WIDENING = 1.5
_MOST_BLOCKS = 20
_LARGEST_FACTOR = 100.0  # so that a bound stays a number that can be read
_CHI_SQUARED_95 = 3.84
_UNBOUNDED = {
    "log_loss": (0, np.inf),
    "rmse": (0, np.inf),
    "mae": (0, np.inf),
    "deviance": (0, np.inf),
    "r2": (-np.inf, 1),
}


def _half_widths(measure: Callable[[np.ndarray], Figures], blocks: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Whole blocks are left out in turn, so that rows which depend on each other do not count as many."""
    from scipy.special import stdtrit

    ranks = np.unique(blocks, return_inverse=True)[1]
    n_parts = min(int(ranks.max()) + 1, _MOST_BLOCKS)
    parts = np.random.default_rng(0).permutation(ranks.max() + 1)[ranks] % n_parts
    replicates = np.array([list(measure(weights * (parts != part)).values()) for part in range(n_parts)])
    variances = replicates.var(axis=0)
    # A variance that rests on a few blocks is itself unsure, and has fewer degrees of freedom (Satterthwaite's).
    kurtoses = np.nan_to_num(((replicates - replicates.mean(axis=0)) ** 4).mean(axis=0) / variances**2)
    freedom = np.minimum(n_parts - 1, 2 * n_parts / np.maximum(kurtoses - 1, 1))
    return stdtrit(freedom, 0.975) * np.sqrt((n_parts - 1) * variances)


def _upper_factor(relative_half_width: float) -> float:
    """The 95% upper bound of a mean of errors, over that mean, from a chi-squared variable of equal spread."""
    from scipy.special import chdtri

    freedom = 2 * _CHI_SQUARED_95 / max(relative_half_width, 1e-6) ** 2
    return freedom / max(chdtri(freedom, 0.975), freedom / _LARGEST_FACTOR)


def _bounds(name: str, value: float, half_width: float) -> list[float]:
    """An error is more likely to be far above its estimate than far below."""
    low = value - half_width
    high = value + half_width
    if name == "rmse" and value > 0:
        high = max(high, value * np.sqrt(_upper_factor(2 * half_width / value)))
    elif name in ("mae", "deviance", "log_loss") and value > 0:
        high = max(high, value * _upper_factor(half_width / value))
    elif name == "r2" and value < 1:
        low = min(low, 1 - (1 - value) * _upper_factor(half_width / (1 - value)))
    return np.clip([low, high], *_UNBOUNDED.get(name, (0, 1))).tolist()


def with_intervals(
    measure: Callable[[np.ndarray], Figures],
    blocks: np.ndarray,
    weights: np.ndarray | None = None,
    counts: Figures | None = None,
    widening: float = 1.0,
) -> dict[int | None, dict[str, Figure]]:
    """Each figure that the data define, with its interval.

    Parameters
    ----------
    measure : gives the figures for some row weights
    blocks : for each row, a number that the rows which are not independent of it share
    weights : of the rows
    counts : how many rows stand behind some of the figures
    widening : a factor on the half-widths, for luck that the blocks do not show
    """
    weights = np.ones(len(blocks)) if weights is None else weights
    with np.errstate(all="ignore"):
        values = measure(weights)
        half_widths = widening * _half_widths(measure, blocks, weights)
    n_blocks = len(np.unique(blocks))
    figures: dict[int | None, dict[str, Figure]] = {}
    for ((label, name), value), half_width in zip(values.items(), half_widths, strict=True):
        low, high = _bounds(name, value, half_width)
        if value in (0, 1) and name not in _UNBOUNDED:  # no block differs, so Wilson's interval stands in
            n_behind = min((counts or {}).get((label, name), np.inf), n_blocks)
            doubt = _CHI_SQUARED_95 / (_CHI_SQUARED_95 + n_behind)
            low, high = (1 - doubt, 1.0) if value else (0.0, doubt)
        if np.isfinite(value):
            figure = (float(value), low, high) if np.isfinite(half_width) else (float(value), None, None)
            figures.setdefault(label, {})[name] = figure
    return figures
