"""A range around a predicted number, from the errors on held-out rows (conformal prediction, in bins)."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from texture_gafs.errors import InputError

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
    """

    scale: Scale
    edges: tuple[float, ...]
    lows: tuple[tuple[float, ...], ...]
    highs: tuple[tuple[float, ...], ...]

    def __post_init__(self) -> None:
        are_whole = all(len(own) == len(LEVELS) for own in (*self.lows, *self.highs))
        if not are_whole or not len(self.edges) + 1 == len(self.lows) == len(self.highs):
            raise ValueError("the error bands need two ends at each level, for each of their bins")

    @classmethod
    def of(
        cls, truth: np.ndarray, predicted: np.ndarray, weights: np.ndarray, blocks: np.ndarray, scale: Scale
    ) -> Self:
        """Rows that share one of the `blocks` are not independent, and count as one towards the margin of safety."""
        scaled = _on_scale(predicted, scale)
        errors = _on_scale(truth, scale) - scaled
        rows = np.flatnonzero(weights > 0)
        n_independent = np.sqrt(len(np.unique(blocks[rows])) * len(rows))
        n_bins = int(np.clip(n_independent // _ROWS_A_BIN, 1 + (n_independent >= _FEWEST_ROWS_TO_HALVE), _MOST_BINS))
        edges = np.unique(np.quantile(predicted[rows], np.arange(1, n_bins) / n_bins, method="lower"))
        edges = edges[edges < predicted[rows].max()]
        bin_of = np.searchsorted(edges, predicted[rows])
        bins = [rows[bin_of == number] for number in range(len(edges) + 1)]
        lows = []
        highs = []
        for own in bins:
            outside = (1 - np.array(LEVELS) * (1 + 1 / len(np.unique(blocks[own])))).clip(0)
            # Where zeros are too common to leave out, the interval starts at 0, and all that it misses lie above it.
            zeros = np.average(truth[own] == 0, weights=weights[own]) if scale == "root" else 0.0
            starts_at_zero = zeros > outside / 2
            low = _quantiles(errors[own], weights[own], outside / 2)
            lows.append(_rounded(np.where(starts_at_zero, -2 * scaled[own].max(), low)))
            highs.append(
                _rounded(_quantiles(errors[own], weights[own], 1 - np.where(starts_at_zero, 1, 0.5) * outside))
            )
        return cls(scale, tuple(edges.tolist()), tuple(lows), tuple(highs))

    def around(self, predicted: np.ndarray, level: float) -> tuple[np.ndarray, np.ndarray]:
        """The lower and the upper ends, which always hold the prediction between them."""
        if not LEVELS[0] <= level <= LEVELS[-1]:
            raise InputError(f"--interval must be from {LEVELS[0]} to {LEVELS[-1]}; got {level:g}.")
        by_bin = ([np.interp(level, LEVELS, own) for own in side] for side in (self.lows, self.highs))
        ends = _on_scale(predicted, self.scale) + np.array(list(by_bin))[:, np.searchsorted(self.edges, predicted)]
        lower, upper = ends if self.scale == "linear" else ends.clip(0) ** 2 if self.scale == "root" else np.exp(ends)
        return np.minimum(lower, predicted), np.maximum(upper, predicted)
