"""95% confidence intervals: Clopper and Pearson's for a share, and the block jackknife for any other figure."""

from collections.abc import Callable, Sequence

import numpy as np

from texture_gafs.evaluation.estimate import Figure
from texture_gafs.stats.sample_design import SampleDesign, Support

Figures = dict[tuple[int | None, str], float]  # by class (None for all) and metric
RestsOn = dict[tuple[int | None, str], list[Support]]
# Folds share their training rows. This is Nadeau and Bengio's correction for five of them: √(1 + 5/4).
CROSS_VALIDATION_WIDENING = 1.5
MOST_BLOCKS = 20
_LARGEST_FACTOR = 100.0  # so that a bound stays a number that can be read
_CHI_SQUARED_95 = 3.84
_TAIL = 0.025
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
    n_parts = min(int(ranks.max()) + 1, MOST_BLOCKS)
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


def _unseen_share(n_examples: float) -> float:
    """The largest share of cases that so many examples may all have missed."""
    return 1 - _TAIL ** (1 / n_examples)


def _with_unseen_cases(figure: Figure, supports: Sequence[Support]) -> Figure:
    """The jackknife knows only the cases that it has met, and those that it has not may all go the other way.

    The figure is a mean over as many kinds of example as there are `supports`, and the rarest kind hides the most.
    """
    value, low, high = figure
    assert low is not None and high is not None
    sizes = [each.n_blocks if value in (0, 1) else each.n_examples for each in supports]
    unseen = _unseen_share(min(sizes)) / len(sizes)
    return value, min(low, value * (1 - unseen)), max(high, value + (1 - value) * unseen)


def with_intervals(
    measure: Callable[[np.ndarray], Figures],
    design: SampleDesign,
    rests_on: RestsOn | None = None,
    widening: float = 1.0,
) -> dict[int | None, dict[str, Figure]]:
    """Each figure that the data define, with its interval if more than one block shows how it varies.

    Parameters
    ----------
    measure : gives the figures for some row weights
    design : of the rows
    rests_on : for a figure that does not rest on all rows alike, each kind of example that it is a mean over
    widening : a factor on the half-widths, for luck that the blocks do not show
    """
    with np.errstate(all="ignore"):
        values = measure(design.weights)
        half_widths = widening * _half_widths(measure, design.blocks, design.weights)
    everything = [design.support]
    figures: dict[int | None, dict[str, Figure]] = {}
    for ((label, name), value), half_width in zip(values.items(), half_widths, strict=True):
        if not np.isfinite(value):
            continue
        supports = [each for each in (rests_on or {}).get((label, name), ()) if each.n_blocks] or everything
        figure: Figure = (float(value), None, None)
        if np.isfinite(half_width) and sum(each.n_blocks for each in supports) > len(supports):
            low, high = _bounds(name, value, half_width)
            figure = (float(value), low, high)
            figure = figure if name in _UNBOUNDED else _with_unseen_cases(figure, supports)
        figures.setdefault(label, {})[name] = figure
    return figures


def shares_with_intervals(
    is_hit: np.ndarray, categories: np.ndarray, n_categories: int, design: SampleDesign, widening: float = 1.0
) -> dict[int, Figure]:
    """The share of hits in each category that has rows, with Clopper and Pearson's interval.

    Weighted or clustered rows count as their effective number (Korn and Graubard, 1998).
    """
    from scipy.special import betaincinv, stdtrit

    totals = np.bincount(categories, design.weights, n_categories)
    shares = (np.bincount(categories, design.weights * is_hit, n_categories) / totals.clip(1e-300)).clip(0, 1)
    sizes, n_blocks = np.transpose(design.supports(categories, n_categories))
    if design.is_clustered:
        squares = design.squared_block_sums(is_hit - shares[categories], categories, n_categories)
        with np.errstate(all="ignore"):
            variances = squares / totals**2 * n_blocks / (n_blocks - 1)
            doubt = np.square(stdtrit(n_blocks - 1, 1 - _TAIL) / stdtrit(sizes - 1, 1 - _TAIL))
            by_variance = shares * (1 - shares) / (variances * doubt)
        # No block counts for less than one example. Where none has a miss, or none a hit, each counts for no more.
        sizes = np.fmin(sizes, np.fmax(by_variance, n_blocks))
    hits = sizes * shares / widening**2
    misses = sizes * (1 - shares) / widening**2
    lows = np.where(hits > 0, betaincinv(hits, misses + 1, _TAIL), 0.0)
    highs = np.where(misses > 0, betaincinv(hits + 1, misses, 1 - _TAIL), 1.0)
    return {each: (shares.item(each), lows.item(each), highs.item(each)) for each in np.flatnonzero(totals).tolist()}


def add_class_shares(
    figures: dict[int | None, dict[str, Figure]],
    truth: np.ndarray,
    predicted: np.ndarray,
    n_classes: int,
    design: SampleDesign,
    widening: float = 1.0,
) -> None:
    """Put the accuracy before the other figures, and give each class its precision and recall."""
    is_right = truth == predicted
    accuracy = shares_with_intervals(is_right, np.zeros_like(truth), 1, design, widening)[0]
    figures[None] = {"accuracy": accuracy} | figures.get(None, {})
    for name, labels in (("precision", predicted), ("recall", truth)):
        for label, figure in shares_with_intervals(is_right, labels, n_classes, design, widening).items():
            figures.setdefault(label, {})[name] = figure
