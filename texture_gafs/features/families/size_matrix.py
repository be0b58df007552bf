"""The statistics of a matrix that counts runs, zones or neighbourhoods by grey level and by size.

As in the IBSI standard, the formulas count levels from 1.
"""

import math

import numpy as np

from texture_gafs.features.feature import (
    Meaning,
)
from texture_gafs.utils._jit import REORDER, helper

BY_SIZE = {
    "small_emphasis": Meaning("{small} emphasis", "a fine texture"),
    "large_emphasis": Meaning("{large} emphasis", "a coarse texture"),
    "low_level_emphasis": Meaning("low grey level emphasis", "many dark {things}"),
    "high_level_emphasis": Meaning("high grey level emphasis", "many bright {things}"),
    "small_low_emphasis": Meaning("{small} low grey level emphasis", "fine, dark detail"),
    "small_high_emphasis": Meaning("{small} high grey level emphasis", "fine, bright detail"),
    "large_low_emphasis": Meaning("{large} low grey level emphasis", "large dark areas"),
    "large_high_emphasis": Meaning("{large} high grey level emphasis", "large bright areas"),
    "level_nonuniformity": Meaning("grey level non-uniformity", "many {things} of one grey level"),
    "level_nonuniformity_norm": Meaning("normalised grey level non-uniformity", "{things} in few grey levels"),
    "size_nonuniformity": Meaning("{size} non-uniformity", "many {things} of one size"),
    "size_nonuniformity_norm": Meaning("normalised {size} non-uniformity", "{things} in few sizes"),
    "percentage": Meaning("{thing} percentage", "a fine texture"),
    "level_variance": Meaning("grey level variance", "{things} of very different brightness"),
    "size_variance": Meaning("{size} variance", "{things} of very different sizes"),
    "entropy": Meaning("{thing} entropy", "{things} of many sizes and grey levels"),
    "energy": Meaning("{thing} energy", "{things} of few sizes and grey levels"),
}
N_STATISTICS = len(BY_SIZE)


def meanings(family: str, has_energy: bool = False, **words: str) -> dict[str, Meaning]:
    """`BY_SIZE` under a family's names, in its own `words`."""
    return {
        f"{family.lower()}_{name}": Meaning(f"{family} {title.format(**words)}", high_for.format(**words))
        for name, (title, high_for) in BY_SIZE.items()
        if has_energy or name != "energy"
    }


@helper(fastmath=REORDER)
def describe_sizes(
    counts: np.ndarray, sizes: np.ndarray, counts_pixels: bool, by_level: np.ndarray, out: np.ndarray
) -> None:
    """`BY_SIZE`, from sizes × levels. `by_level` is scratch, 3 × levels."""
    by_level.fill(0)
    plain = by_level[0]
    small = by_level[1]
    large = by_level[2]
    size_sum = size_squares = information = squares = 0.0
    for row in range(len(sizes)):
        line = counts[row]
        square = float(sizes[row]) ** 2
        total = 0
        for level in range(len(plain)):
            total += line[level]
        for level in range(len(plain) * (total > 0)):
            count = float(line[level])
            plain[level] = plain[level] + count
            squares = squares + count * count
            small[level] = small[level] + count * (1 / square)
            large[level] = large[level] + count * square
        for level in range(len(plain) * (total > 1)):
            information += line[level] * math.log2(line[level]) if line[level] > 1 else 0.0
        size_sum = size_sum + float(total) * sizes[row]
        size_squares = size_squares + float(total) ** 2
    out.fill(0)
    total_count = level_sum = level_squares = 0.0
    for level in range(len(plain)):
        square = (level + 1.0) ** 2
        total_count = total_count + plain[level]
        level_sum = level_sum + plain[level] * (level + 1)
        level_squares += plain[level] ** 2
        out[0] = out[0] + small[level]
        out[4] = out[4] + small[level] / square
        out[5] = out[5] + small[level] * square
        out[1] = out[1] + large[level]
        out[6] = out[6] + large[level] / square
        out[7] = out[7] + large[level] * square
        out[2] = out[2] + plain[level] / square
        out[3] = out[3] + plain[level] * square
    out[8] = level_squares
    out[10] = size_squares
    for position in range(11):
        out[position] /= total_count
    out[9] = out[8] / total_count
    out[11] = out[10] / total_count
    out[12] = total_count / (total_count if counts_pixels else size_sum)
    out[13] = out[3] - (level_sum / total_count) ** 2
    out[14] = out[1] - (size_sum / total_count) ** 2
    out[15] = math.log2(total_count) - information / total_count
    out[16] = squares / total_count**2
