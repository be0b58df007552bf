"""A range around a predicted number, from the errors on held-out rows (conformal prediction, in bins)."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from texture_gafs.errors import InputError
from texture_gafs.stats.sample_design import SampleDesign

Scale = Literal["linear", "root", "log"]
LEVELS = (0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.925, 0.95, 0.975, 0.99)
_ROWS_A_BIN = 250
_FEWEST_ROWS_TO_HALVE = 80
_MOST_BINS = 8


def _on_scale(numbers: np.ndarray, scale: Scale) -> np.ndarray:
    return numbers if scale == "linear" else np.sqrt(numbers) if scale == "root" else np.log(numbers)


def _quantiles(values: np.ndarray, weights: np.ndarray, levels: np.ndarray) -> np.ndarray:
    return np.quantile(values, levels, weights=weights, method="inverted_cdf")


def _rounded(numbers: np.ndarray) -> tuple[float, ...]:
    return tuple(float(f"{number:.4g}") for number in numbers)


@dataclass(frozen=True)
class ErrorBands:
    """How large the errors were, for low predictions up to high ones.

    Attributes
    ----------
    scale : on which errors are measured: as they are, of the square roots for counts, or of the logarithms
    edges : the predictions that part the bins
    lows, highs : for each bin, the errors between which each of `LEVELS` of the rows lay
    highest_level : the most that so many rows can show, or 0
    """

    scale: Scale
    edges: tuple[float, ...]
    lows: tuple[tuple[float, ...], ...]
    highs: tuple[tuple[float, ...], ...]
    highest_level: float = LEVELS[-1]

    def __post_init__(self) -> None:
        are_whole = all(len(own) == len(LEVELS) for own in (*self.lows, *self.highs))
        if not are_whole or not len(self.edges) + 1 == len(self.lows) == len(self.highs):
            raise ValueError("the error bands need two ends at each level, for each of their bins")

    @classmethod
    def of(cls, truth: np.ndarray, predicted: np.ndarray, design: SampleDesign, scale: Scale) -> Self:
        """Rows whose errors depend on each other count for fewer. A level that a bin cannot show comes from all."""
        scaled = _on_scale(predicted, scale)
        errors = _on_scale(truth, scale) - scaled
        weights = design.weights
        ranks = np.argsort(np.argsort(errors, kind="stable")) / len(errors)
        n_independent = design.support.n_examples / design.design_effect(ranks[:, None])
        n_bins = int(np.clip(n_independent // _ROWS_A_BIN, 1 + (n_independent >= _FEWEST_ROWS_TO_HALVE), _MOST_BINS))
        edges = np.unique(_quantiles(predicted, weights, np.arange(1, n_bins) / n_bins))
        edges = edges[edges < predicted[weights > 0].max()]
        bin_of = np.searchsorted(edges, predicted)

        def ends_among(rows: np.ndarray | slice) -> tuple[np.ndarray, np.ndarray]:
            """Two rows of errors, and whether they hold each level. A new row is as likely to fall in any gap."""
            own = weights[rows]
            size = n_independent * own.sum() / weights.sum()
            outside = 1 - np.array(LEVELS)
            # Where zeros are too common to leave out, the interval starts at 0, and all that it misses lie above it.
            zeros = np.average(truth[rows] == 0, weights=own) if scale == "root" else 0.0
            starts_at_zero = zeros > outside / 2
            gaps = np.floor((size + 1) * np.where(starts_at_zero, outside, outside / 2) + 1e-6)
            tails = (gaps - 0.5).clip(0) / size
            low = np.where(starts_at_zero, -2 * scaled[rows].max(), _quantiles(errors[rows], own, tails))
            return np.array([low, _quantiles(errors[rows], own, 1 - tails)]), gaps >= 1

        of_all, is_shown = ends_among(slice(None))
        lows = []
        highs = []
        for number in range(len(edges) + 1):
            ends, is_own = ends_among(bin_of == number)
            low, high = np.where(is_own, ends, of_all)
            lows.append(_rounded(np.minimum.accumulate(low)))
            highs.append(_rounded(np.maximum.accumulate(high)))
        highest = max((level for level, own in zip(LEVELS, is_shown, strict=True) if own), default=0.0)
        return cls(scale, tuple(edges.tolist()), tuple(lows), tuple(highs), highest)

    def around(self, predicted: np.ndarray, level: float) -> tuple[np.ndarray, np.ndarray]:
        """The lower and the upper ends, which always hold the prediction between them."""
        if not LEVELS[0] <= level <= LEVELS[-1]:
            raise InputError(f"--interval must be from {LEVELS[0]} to {LEVELS[-1]}; got {level:g}.")
        if level > self.highest_level:
            most = f"at most --interval {self.highest_level:g}" if self.highest_level else "no interval"
            stored = next(own for own in LEVELS if own >= level)
            raise InputError(
                f"The rows that this model learnt from support {most}. "
                f"{level:g} takes about {(1 + stored) / (1 - stored):.0f} independent ones."
            )
        by_bin = ([np.interp(level, LEVELS, own) for own in side] for side in (self.lows, self.highs))
        ends = _on_scale(predicted, self.scale) + np.array(list(by_bin))[:, np.searchsorted(self.edges, predicted)]
        lower, upper = ends if self.scale == "linear" else ends.clip(0) ** 2 if self.scale == "root" else np.exp(ends)
        return np.minimum(lower, predicted), np.maximum(upper, predicted)
