"""The energy of Haar wavelets, at several scales."""

import math
from collections.abc import Iterator

import numpy as np

from texture_gafs.features.batch import Batch
from texture_gafs.features.feature import (
    Feature,
    Meaning,
    columns,
    direction_in_words,
)
from texture_gafs.utils._jit import REORDER, helper, kernel

_LEVELS = (1, 2, 3, 4)


@helper(fastmath=REORDER)
def _halve(upper: np.ndarray, lower: np.ndarray, means: np.ndarray, sums: np.ndarray) -> None:
    across = down = diagonal = count = np.float32(0)
    for column in range(len(means)):
        first = upper[2 * column]
        second = upper[2 * column + 1]
        third = lower[2 * column]
        fourth = lower[2 * column + 1]
        means[column] = mean = (first + second + third + fourth) * np.float32(0.25)
        is_valid = not math.isnan(mean)
        none = np.float32(0)
        across += abs(first - second + third - fourth) if is_valid else none
        down += abs(first + second - third - fourth) if is_valid else none
        diagonal += abs(first - second - third + fourth) if is_valid else none
        count += np.float32(is_valid)
    sums[0] = sums[0] + across
    sums[1] = sums[1] + down
    sums[2] = sums[2] + diagonal
    sums[3] = sums[3] + count


@kernel
def _haar_kernel(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One level of Haar's wavelets, on float32 patches: the block means, and the details' sizes with their mean."""
    means = np.empty((len(values), values.shape[1] // 2, values.shape[2] // 2), np.float32)
    out = np.zeros((len(values), 4))
    for patch in range(len(values)):
        sums = out[patch]
        for row in range(means.shape[1]):
            _halve(values[patch, 2 * row], values[patch, 2 * row + 1], means[patch, row], sums)
        for detail in range(3):
            sums[detail] /= 4 * sums[3]
        sums[3] = (sums[0] + sums[1] + sums[2]) / 3
    return means, out


def haar(batch: Batch, level: int) -> tuple[np.ndarray, np.ndarray]:
    before = batch.pixels.values if level == 1 else batch.run((haar, level - 1))[0]
    return _haar_kernel(before.astype(np.float32, copy=False))


def wavelets(batch: Batch, level: int) -> np.ndarray:
    """The mean absolute detail across, down and on the diagonal, and the mean of the three."""
    return batch.run((haar, level))[1]


def features() -> Iterator[Feature]:
    for level in _LEVELS:
        meaning = Meaning(f"Haar wavelet energy, level {level}", f"detail about {2**level} pixels wide")
        meanings = {
            f"wavelet_{way}{level}": meaning.qualified(direction_in_words(way, True)) for way in ("h", "v", "d", "avg")
        }
        yield from columns(meanings, (wavelets, level), cost=1.0)


def ratios(known: dict[str, Feature]) -> Iterator[Feature]:
    for level in _LEVELS:
        mean = known[f"wavelet_avg{level}"]
        for way in "hvd":
            yield known[f"wavelet_{way}{level}"].divided_by(mean, f"wavelet_{way}{level}_vs_avg", "all directions")
        yield mean.divided_by(known["std"], f"{mean.name}_rel", "the standard deviation")
        yield mean.divided_by(known["mean"], f"{mean.name}_vs_mean", "the mean")
        for coarse in _LEVELS[level:]:
            yield mean.divided_by(known[f"wavelet_avg{coarse}"], f"{mean.name}_vs_{coarse}", f"level {coarse}")
