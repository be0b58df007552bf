"""The 18 default features of every window, updated as the window slides.

The picture is transposed, so that the line that enters or leaves is contiguous.
"""

import numpy as np

from texture_gafs.features.families.entropy_sums import Logs, information_of
from texture_gafs.features.families.firstorder import describe_histogram, write_moments
from texture_gafs.features.families.glcm import INFORMATION, LEVEL_SQUARES, LEVEL_SUM, SQUARES, describe_pairs
from texture_gafs.utils._jit import helper, kernel


@helper
def _update_pairs(
    first: np.ndarray,
    second: np.ndarray,
    change: int,
    counts: np.ndarray,
    differences: np.ndarray,
    sums: np.ndarray,
    logs: Logs,
) -> None:
    """Add (`change` 1) or take out (−1) the pairs along two lines of pixels."""
    squares = information = level_sum = level_squares = 0
    for position in range(len(second)):
        higher = max(first[position], second[position])
        lower = min(first[position], second[position])
        if higher < len(differences):
            difference = np.uint64(higher - lower)
            before = np.int64(counts[difference, higher])
            counts[difference, higher] = before + change
            differences[difference] += change
            squares += (2 * before * change + 1) << (difference == 0)
            information += information_of(logs, before + change) - information_of(logs, before)
            level_sum += np.int64(higher) + np.int64(lower)
            level_squares += np.int64(higher) ** 2 + np.int64(lower) ** 2
    sums[SQUARES] += squares
    sums[INFORMATION] += information
    sums[LEVEL_SUM] += change * level_sum
    sums[LEVEL_SQUARES] += change * level_squares


@kernel
def sliding_windows(values: np.ndarray, levels: np.ndarray, n_levels: int, size: int, logs: Logs) -> np.ndarray:
    """The 18 features of every size × size window, as top × left × feature. The inputs are transposed."""
    width, height = levels.shape
    out = np.empty((height - size + 1, width - size + 1, 18))
    histogram = np.empty(n_levels + 1, np.int32)
    counts = np.empty((2, n_levels + 1, n_levels + 1), np.int32)
    differences = np.empty((2, n_levels), np.int64)
    sums = np.empty((2, 4), np.int64)
    band = np.empty(width * size)
    for top in range(len(out)):
        histogram.fill(0)
        counts.fill(0)
        differences.fill(0)
        sums.fill(0)
        for column in range(width):
            for row in range(size):  # a window is then one run of `band`
                band[column * size + row] = values[column, top + row]
            left = column - size + 1
            for edge, inner, change in ((left - 1, left, -1), (column, column - 1, 1)):
                if edge < 0:
                    continue
                line = levels[edge, top : top + size]
                for row in range(size):
                    histogram[line[row]] += change
                if inner >= 0:
                    beside = levels[inner, top : top + size]
                    _update_pairs(line, beside, change, counts[0], differences[0], sums[0], logs)
                _update_pairs(line, line[1:], change, counts[1], differences[1], sums[1], logs)
            if left >= 0:
                features = out[top, left]
                write_moments(band[left * size : (column + 1) * size], features)
                describe_histogram(histogram, logs, features)
                describe_pairs(differences[0], sums[0], logs, features[6:12])
                describe_pairs(differences[1], sums[1], logs, features[12:])
    return out
