"""Kernels: first-order and co-occurrence statistics, of whole patches and of sliding windows.

A symmetric co-occurrence matrix is kept folded: `counts[difference, higher level]`. A pair with a pixel
that is left out lands in the last column, which nothing reads. Sums of c·log₂c are kept as integers, so
a sliding window never drifts from the patch that it covers.
"""

import math
from typing import NamedTuple

import numpy as np

from texture_gafs._jit import REORDER, helper, kernel

FIRST_ORDER = ("mean", "std", "skewness", "kurtosis", "entropy", "uniformity")
COOCCURRENCE = ("contrast", "dissimilarity", "homogeneity", "asm", "correlation", "glcm_entropy")
HARALICK = (
    "glcm_variance",
    "sum_average",
    "sum_variance",
    "sum_entropy",
    "difference_variance",
    "difference_entropy",
    "imc1",
    "imc2",
    "cluster_shade",
    "cluster_prominence",
    "max_probability",
)
# The further ones of the IBSI standard, which counts levels from 1.
STANDARD = (
    "glcm_joint_average",
    "glcm_sum_average",
    "glcm_autocorrelation",
    "glcm_imc2",
    "glcm_inverse_difference",
    "glcm_inverse_difference_norm",
    "glcm_homogeneity_norm",
    "glcm_inverse_variance",
)

# Running sums over the cells of a histogram or a folded matrix.
_SQUARES, _INFORMATION, _LEVEL_SUM, _LEVEL_SQUARES = range(4)


class Logs(NamedTuple):
    """c·log₂c in fixed point, tabulated for small counts."""

    table: np.ndarray
    scale: float


def make_logs(n_pixels: int) -> Logs:
    counts = np.arange(min(n_pixels, 2**16) + 1)
    scale = 2.0 ** (56 - n_pixels.bit_length())
    return Logs((counts * np.log2(np.maximum(counts, 1)) * scale).astype(np.int64), scale)


@helper(inline="always")
def _information(logs: Logs, count: int) -> int:
    return logs.table[np.uint64(count)] if count < len(logs.table) else int(count * math.log2(count) * logs.scale)


@helper(fastmath=REORDER)
def _moments(values: np.ndarray, out: np.ndarray) -> None:
    """Mean, deviation, skewness and excess kurtosis. A constant has 0 for the last two."""
    count, total = 0, 0.0
    for pixel in range(len(values)):
        is_valid = not math.isnan(values[pixel])
        count += is_valid
        total += values[pixel] if is_valid else 0.0
    mean = total / count
    second = third = fourth = 0.0
    for pixel in range(len(values)):
        deviation = 0.0 if math.isnan(values[pixel]) else values[pixel] - mean
        square = deviation * deviation
        second += square
        third += square * deviation
        fourth += square * square
    variance = second / count
    out[0] = mean
    if variance < 1e-20:  # all that is left of a constant is the rounding of its mean
        out[1] = out[2] = out[3] = 0.0
    else:
        out[1] = math.sqrt(variance)
        out[2], out[3] = third / count / (variance * out[1]), fourth / count / variance**2 - 3


@helper
def _describe_histogram(histogram: np.ndarray, logs: Logs, out: np.ndarray) -> None:
    total = squares = information = 0
    for level in range(len(histogram) - 1):
        count = np.int64(histogram[level])
        total, squares, information = total + count, squares + count * count, information + _information(logs, count)
    out[4], out[5] = (_information(logs, total) - information) / logs.scale / total, squares / total**2


@kernel
def first_order(values: np.ndarray, levels: np.ndarray, n_levels: int, logs: Logs) -> np.ndarray:
    """`FIRST_ORDER` of each patch, from patches × pixels."""
    out, histogram = np.empty((len(values), len(FIRST_ORDER))), np.empty(n_levels + 1, np.int32)
    for patch in range(len(values)):
        _moments(values[patch], out[patch])
        histogram.fill(0)
        line = levels[patch]
        for pixel in range(len(line)):
            histogram[line[pixel]] += 1
        _describe_histogram(histogram, logs, out[patch])
    return out


@kernel
def moments(values: np.ndarray) -> np.ndarray:
    """The first three of `FIRST_ORDER`, from patches × pixels."""
    out = np.empty((len(values), 4))
    for patch in range(len(values)):
        _moments(values[patch], out[patch])
    return out[:, :3]


@helper(fastmath=REORDER)
def _halve(upper: np.ndarray, lower: np.ndarray, means: np.ndarray, sums: np.ndarray) -> None:
    across = down = diagonal = count = np.float32(0)
    for column in range(len(means)):
        first, second, third, fourth = (
            upper[2 * column],
            upper[2 * column + 1],
            lower[2 * column],
            lower[2 * column + 1],
        )
        means[column] = mean = (first + second + third + fourth) * np.float32(0.25)
        is_valid, none = not math.isnan(mean), np.float32(0)
        across += abs(first - second + third - fourth) if is_valid else none
        down += abs(first + second - third - fourth) if is_valid else none
        diagonal += abs(first - second - third + fourth) if is_valid else none
        count += np.float32(is_valid)
    sums[0], sums[1], sums[2], sums[3] = sums[0] + across, sums[1] + down, sums[2] + diagonal, sums[3] + count


@kernel
def haar(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One level of Haar's wavelets, on float32 patches: the block means, and the details' sizes with their mean."""
    means, out = (
        np.empty((len(values), values.shape[1] // 2, values.shape[2] // 2), np.float32),
        np.zeros((len(values), 4)),
    )
    for patch in range(len(values)):
        sums = out[patch]
        for row in range(means.shape[1]):
            _halve(values[patch, 2 * row], values[patch, 2 * row + 1], means[patch, row], sums)
        for detail in range(3):
            sums[detail] /= 4 * sums[3]
        sums[3] = (sums[0] + sums[1] + sums[2]) / 3
    return means, out


@helper
def _count_pairs(pixels: np.ndarray, width: int, down: int, across: int, cells: np.ndarray, counts: np.ndarray) -> None:
    """Count each pixel with the one `down` rows below and `across` columns to its right (or left)."""
    height, stride, tally = len(pixels) // width, counts.shape[1], counts.flat
    counts.fill(0)
    if down >= height or abs(across) >= width:
        return
    # One long vectorised loop finds every cell. Pairs that wrap around an edge are then stepped over.
    partners = pixels[down * width + across :]
    for pixel in range(len(partners)):
        higher = max(pixels[pixel], partners[pixel])
        cells[pixel] = np.uint32(higher - min(pixels[pixel], partners[pixel])) * np.uint32(stride) + higher
    for row in range(height - down):
        line = cells[row * width + max(-across, 0) : (row + 1) * width - max(across, 0)]
        for column in range(len(line)):
            tally[line[column]] += 1


@helper
def _sum_cells(counts: np.ndarray, logs: Logs, differences: np.ndarray, sums: np.ndarray) -> None:
    sums.fill(0)
    n_levels = len(differences)
    for difference in range(n_levels):
        line, total = counts[difference, :n_levels], 0
        for higher in range(len(line)):
            total += line[higher]
        differences[difference] = total
        if total == 0:
            continue
        squares = first = second = information = 0
        for higher in range(len(line)):
            count = np.int64(line[higher])
            squares, first, second = squares + count * count, first + count * higher, second + count * higher * higher
        if total < len(logs.table):
            for higher in range(len(line)):
                information += logs.table[np.uint32(line[higher])]
        else:
            for higher in range(len(line)):
                information += _information(logs, line[higher])
        sums[_SQUARES] += squares * (2 if difference == 0 else 1)  # the diagonal has no mirror image
        sums[_INFORMATION] += information
        sums[_LEVEL_SUM] += 2 * first - difference * total
        sums[_LEVEL_SQUARES] += 2 * second - 2 * difference * first + difference**2 * total


@helper(fastmath=REORDER)
def _describe_pairs(differences: np.ndarray, sums: np.ndarray, logs: Logs, out: np.ndarray) -> None:
    pairs = contrast = dissimilarity = 0
    homogeneity = 0.0
    for difference in range(len(differences)):
        count = differences[difference]
        pairs, dissimilarity = pairs + count, dissimilarity + count * difference
        contrast, homogeneity = contrast + count * difference**2, homogeneity + count / (1.0 + difference**2)
    if pairs == 0:
        out.fill(np.nan)
        return
    variance = sums[_LEVEL_SQUARES] / (2 * pairs) - (sums[_LEVEL_SUM] / (2 * pairs)) ** 2
    out[0], out[1], out[2] = contrast / pairs, dissimilarity / pairs, homogeneity / pairs
    out[3] = sums[_SQUARES] / (2 * pairs**2)
    out[4] = 1 - out[0] / (2 * variance) if contrast > 0 else 1.0
    # A pair off the diagonal could lie on either side of it, which is one bit more.
    out[5] = ((_information(logs, pairs) - sums[_INFORMATION]) / logs.scale + (pairs - differences[0])) / pairs


@kernel
def cooccurrence(levels: np.ndarray, width: int, n_levels: int, down: int, across: int, logs: Logs) -> np.ndarray:
    """`COOCCURRENCE` of each patch at one offset, from patches × pixels."""
    out, counts = np.empty((len(levels), len(COOCCURRENCE))), np.empty((n_levels + 1, n_levels + 1), np.int32)
    cells, differences, sums = np.empty(levels[0].size, np.uint32), np.empty(n_levels, np.int64), np.empty(4, np.int64)
    for patch in range(len(levels)):
        _count_pairs(levels[patch], width, down, across, cells, counts)
        _sum_cells(counts, logs, differences, sums)
        _describe_pairs(differences, sums, logs, out[patch])
    return out


# The other Haralick statistics


@helper
def _entropy(counts: np.ndarray, total: int) -> float:
    entropy = 0.0
    for count in counts:
        if count > 0:
            entropy -= count / total * math.log2(count / total)
    return entropy


@helper(fastmath=REORDER)
def _central_moment(counts: np.ndarray, total: int, order: int, mean: float) -> float:
    moment = 0.0
    for value in range(len(counts)):
        gap = value - mean
        moment += (
            counts[value]
            * gap
            * (gap if order > 1 else 1.0)
            * (gap if order > 2 else 1.0)
            * (gap if order > 3 else 1.0)
        )
    return moment / total


@helper
def _variance(counts: np.ndarray, total: int) -> float:
    return _central_moment(counts, total, 2, _central_moment(counts, total, 1, 0.0))


@helper
def _describe_haralick(
    counts: np.ndarray, differences: np.ndarray, joint_entropy: float, scratch: np.ndarray, out: np.ndarray
) -> None:
    scratch.fill(0)
    margin, level_sums, pairs, most = scratch[0, : len(differences)], scratch[1], 0, 0
    for difference in range(len(differences)):
        pairs += differences[difference]
        for higher in range(difference, len(differences) if differences[difference] else 0):
            count = counts[difference, higher]
            margin[higher] += count
            margin[higher - difference] += count
            level_sums[2 * higher - difference] += count
            most = max(most, count * (2 if difference == 0 else 1))
    sum_average, margin_entropy = _central_moment(level_sums, pairs, 1, 0.0), _entropy(margin, 2 * pairs)
    shared_bits = max(2 * margin_entropy - joint_entropy, 0.0)
    out[0], out[1], out[2] = _variance(margin, 2 * pairs), sum_average, _variance(level_sums, pairs)
    out[3], out[4], out[5] = _entropy(level_sums, pairs), _variance(differences, pairs), _entropy(differences, pairs)
    out[6] = -shared_bits / margin_entropy if margin_entropy > 0 else 0.0
    out[7] = math.sqrt(1 - 4.0**-shared_bits)
    out[8] = _central_moment(level_sums, pairs, 3, sum_average)
    out[9] = _central_moment(level_sums, pairs, 4, sum_average)
    out[10] = most / (2 * pairs)
    out[11], out[12], out[14] = sum_average / 2 + 1, sum_average + 2, math.sqrt(1 - math.exp(-2 * shared_bits))
    out[13] = out[2] / 2 - out[0] + out[11] ** 2
    out[15] = out[16] = out[17] = out[18] = 0.0
    for difference in range(len(differences)):
        share, scaled = differences[difference] / pairs, difference / len(differences)
        out[15], out[16] = out[15] + share / (1 + difference), out[16] + share / (1 + scaled)
        out[17], out[18] = out[17] + share / (1 + scaled**2), out[18] + (share / difference**2 if difference else 0.0)
    if pairs == 0:
        out.fill(np.nan)


@kernel
def haralick(levels: np.ndarray, width: int, n_levels: int, down: int, across: int, logs: Logs) -> np.ndarray:
    """`COOCCURRENCE`, `HARALICK` and `STANDARD` of each patch at one offset, from patches × pixels."""
    n_basic = len(COOCCURRENCE)
    out, counts = (
        np.empty((len(levels), n_basic + len(HARALICK) + len(STANDARD))),
        np.empty((n_levels + 1, n_levels + 1), np.int32),
    )
    cells, differences, sums = np.empty(levels[0].size, np.uint32), np.empty(n_levels, np.int64), np.empty(4, np.int64)
    scratch = np.empty((2, 2 * n_levels), np.int64)
    for patch in range(len(levels)):
        _count_pairs(levels[patch], width, down, across, cells, counts)
        _sum_cells(counts, logs, differences, sums)
        _describe_pairs(differences, sums, logs, out[patch, :n_basic])
        _describe_haralick(counts, differences, out[patch, 5], scratch, out[patch, n_basic:])
    return out


# Sliding windows. The picture is transposed, so that the line that enters or leaves is contiguous.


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
        higher, lower = max(first[position], second[position]), min(first[position], second[position])
        if higher < len(differences):
            difference = np.uint64(higher - lower)
            before = np.int64(counts[difference, higher])
            counts[difference, higher] = before + change
            differences[difference] += change
            squares += (2 * before * change + 1) << (difference == 0)
            information += _information(logs, before + change) - _information(logs, before)
            level_sum += np.int64(higher) + np.int64(lower)
            level_squares += np.int64(higher) ** 2 + np.int64(lower) ** 2
    sums[_SQUARES] += squares
    sums[_INFORMATION] += information
    sums[_LEVEL_SUM] += change * level_sum
    sums[_LEVEL_SQUARES] += change * level_squares


@kernel
def sliding_windows(values: np.ndarray, levels: np.ndarray, n_levels: int, size: int, logs: Logs) -> np.ndarray:
    """The 18 features of every size × size window, as top × left × feature. The inputs are transposed."""
    width, height = levels.shape
    out = np.empty((height - size + 1, width - size + 1, 18))
    histogram, counts = np.empty(n_levels + 1, np.int32), np.empty((2, n_levels + 1, n_levels + 1), np.int32)
    differences, sums, band = np.empty((2, n_levels), np.int64), np.empty((2, 4), np.int64), np.empty(width * size)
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
                _moments(band[left * size : (column + 1) * size], features)
                _describe_histogram(histogram, logs, features)
                _describe_pairs(differences[0], sums[0], logs, features[6:12])
                _describe_pairs(differences[1], sums[1], logs, features[12:])
    return out
