"""Features of the grey-level co-occurrence matrix (GLCM): Haralick's, and the further ones of the IBSI standard.

The symmetric matrix is kept folded: `counts[difference, higher level]`. A pair with a pixel that is left out lands in
the last column, which nothing reads. The kernels take a shape and an offset of three axes; a picture has one slice.
"""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from texture_gafs.features.batch import Batch, Offset
from texture_gafs.features.families.entropy_sums import Logs, information_of, logs_for
from texture_gafs.features.feature import (
    DIRECTIONS,
    Feature,
    Meaning,
    average,
    columns,
    in_each_direction,
)
from texture_gafs.utils._jit import REORDER, helper, kernel

COOCCURRENCE = {
    "contrast": Meaning("GLCM contrast", "large local differences"),
    "dissimilarity": Meaning("GLCM dissimilarity", "large local differences"),
    "homogeneity": Meaning("GLCM homogeneity", "smooth areas"),
    "asm": Meaning("GLCM angular second moment", "a regular texture"),
    "correlation": Meaning("GLCM correlation", "a coarse texture"),
    "glcm_entropy": Meaning("GLCM joint entropy", "an irregular texture"),
}
HARALICK = {
    "glcm_variance": Meaning("GLCM joint variance", "widely spread grey levels"),
    "sum_average": Meaning("GLCM sum average", "a bright image"),
    "sum_variance": Meaning("GLCM sum variance", "large bright and dark areas"),
    "sum_entropy": Meaning("GLCM sum entropy", "irregular brightness"),
    "difference_variance": Meaning("GLCM difference variance", "uneven contrast"),
    "difference_entropy": Meaning("GLCM difference entropy", "irregular contrast"),
    "imc1": Meaning("GLCM information correlation 1", "a fine, random texture"),
    "imc2": Meaning("GLCM information correlation 2", "a coarse texture"),
    "cluster_shade": Meaning("GLCM cluster shade", "bright outliers, and negative for dark ones"),
    "cluster_prominence": Meaning("GLCM cluster prominence", "a few areas that stand far out"),
    "max_probability": Meaning("GLCM maximum probability", "one dominant pair of grey levels"),
}
# The standard counts levels from 1.
STANDARD = {
    "glcm_joint_average": Meaning("GLCM joint average", "a bright image"),
    "glcm_sum_average": HARALICK["sum_average"],
    "glcm_autocorrelation": Meaning("GLCM autocorrelation", "bright, coarse areas"),
    "glcm_imc2": HARALICK["imc2"],
    "glcm_inverse_difference": Meaning("GLCM inverse difference", "smooth areas"),
    "glcm_inverse_difference_norm": Meaning("GLCM normalised inverse difference", "smooth areas"),
    "glcm_homogeneity_norm": Meaning("GLCM normalised inverse difference moment", "few sharp edges"),
    "glcm_inverse_variance": Meaning("GLCM inverse variance", "many slight differences"),
}
DISTANCES = (1, 2, 4, 8)
_N_BASIC = len(COOCCURRENCE)
_N_IN_ALL = len(COOCCURRENCE) + len(HARALICK) + len(STANDARD)
# Running sums over the cells of a folded matrix.
SQUARES, INFORMATION, LEVEL_SUM, LEVEL_SQUARES = range(4)


@helper
def _count_pairs(levels: np.ndarray, shape: Offset, offset: Offset, cells: np.ndarray, counts: np.ndarray) -> None:
    """Count each cell with the one at `offset`, which lies later in the flat array."""
    depth, height, width = shape
    deeper, down, across = offset
    stride = counts.shape[1]
    tally = counts.flat
    counts.fill(0)
    if deeper >= depth or abs(down) >= height or abs(across) >= width:
        return
    # One long vectorised loop finds every cell. Pairs that wrap around an edge are then stepped over.
    partners = levels[(deeper * height + down) * width + across :]
    for pixel in range(len(partners)):
        higher = max(levels[pixel], partners[pixel])
        cells[pixel] = np.uint32(higher - min(levels[pixel], partners[pixel])) * np.uint32(stride) + higher
    for layer in range(depth - deeper):
        for row in range(layer * height + max(-down, 0), (layer + 1) * height - max(down, 0)):
            line = cells[row * width + max(-across, 0) : (row + 1) * width - max(across, 0)]
            for column in range(len(line)):
                tally[line[column]] += 1


@helper
def _sum_cells(counts: np.ndarray, logs: Logs, differences: np.ndarray, sums: np.ndarray) -> None:
    sums.fill(0)
    n_levels = len(differences)
    for difference in range(n_levels):
        line = counts[difference, :n_levels]
        total = 0
        for higher in range(len(line)):
            total += line[higher]
        differences[difference] = total
        if total == 0:
            continue
        squares = first = second = information = 0
        for higher in range(len(line)):
            count = np.int64(line[higher])
            squares = squares + count * count
            first = first + count * higher
            second = second + count * higher * higher
        if total < len(logs.table):
            for higher in range(len(line)):
                information += logs.table[np.uint32(line[higher])]
        else:
            for higher in range(len(line)):
                information += information_of(logs, line[higher])
        sums[SQUARES] += squares * (2 if difference == 0 else 1)  # the diagonal has no mirror image
        sums[INFORMATION] += information
        sums[LEVEL_SUM] += 2 * first - difference * total
        sums[LEVEL_SQUARES] += 2 * second - 2 * difference * first + difference**2 * total


@helper(fastmath=REORDER)
def describe_pairs(differences: np.ndarray, sums: np.ndarray, logs: Logs, out: np.ndarray) -> None:
    pairs = contrast = dissimilarity = 0
    homogeneity = 0.0
    for difference in range(len(differences)):
        count = differences[difference]
        pairs = pairs + count
        dissimilarity = dissimilarity + count * difference
        contrast = contrast + count * difference**2
        homogeneity = homogeneity + count / (1.0 + difference**2)
    if pairs == 0:
        out.fill(np.nan)
        return
    variance = sums[LEVEL_SQUARES] / (2 * pairs) - (sums[LEVEL_SUM] / (2 * pairs)) ** 2
    out[0] = contrast / pairs
    out[1] = dissimilarity / pairs
    out[2] = homogeneity / pairs
    out[3] = sums[SQUARES] / (2 * pairs**2)
    out[4] = 1 - out[0] / (2 * variance) if contrast > 0 else 1.0
    # A pair off the diagonal could lie on either side of it, which is one bit more.
    out[5] = ((information_of(logs, pairs) - sums[INFORMATION]) / logs.scale + (pairs - differences[0])) / pairs


@kernel
def basic_kernel(levels: np.ndarray, shape: Offset, n_levels: int, offset: Offset, logs: Logs) -> np.ndarray:
    """`COOCCURRENCE` of each patch at one offset, from patches × pixels."""
    out = np.empty((len(levels), _N_BASIC))
    counts = np.empty((n_levels + 1, n_levels + 1), np.int32)
    cells = np.empty(levels[0].size, np.uint32)
    differences = np.empty(n_levels, np.int64)
    sums = np.empty(4, np.int64)
    for patch in range(len(levels)):
        _count_pairs(levels[patch], shape, offset, cells, counts)
        _sum_cells(counts, logs, differences, sums)
        describe_pairs(differences, sums, logs, out[patch])
    return out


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
    margin = scratch[0, : len(differences)]
    level_sums = scratch[1]
    pairs = 0
    most = 0
    for difference in range(len(differences)):
        pairs += differences[difference]
        for higher in range(difference, len(differences) if differences[difference] else 0):
            count = counts[difference, higher]
            margin[higher] += count
            margin[higher - difference] += count
            level_sums[2 * higher - difference] += count
            most = max(most, count * (2 if difference == 0 else 1))
    sum_average = _central_moment(level_sums, pairs, 1, 0.0)
    margin_entropy = _entropy(margin, 2 * pairs)
    shared_bits = max(2 * margin_entropy - joint_entropy, 0.0)
    out[0] = _variance(margin, 2 * pairs)
    out[1] = sum_average
    out[2] = _variance(level_sums, pairs)
    out[3] = _entropy(level_sums, pairs)
    out[4] = _variance(differences, pairs)
    out[5] = _entropy(differences, pairs)
    out[6] = -shared_bits / margin_entropy if margin_entropy > 0 else 0.0
    out[7] = math.sqrt(1 - 4.0**-shared_bits)
    out[8] = _central_moment(level_sums, pairs, 3, sum_average)
    out[9] = _central_moment(level_sums, pairs, 4, sum_average)
    out[10] = most / (2 * pairs)
    out[11] = sum_average / 2 + 1
    out[12] = sum_average + 2
    out[14] = math.sqrt(1 - math.exp(-2 * shared_bits))
    out[13] = out[2] / 2 - out[0] + out[11] ** 2
    out[15] = out[16] = out[17] = out[18] = 0.0
    for difference in range(len(differences)):
        share = differences[difference] / pairs
        scaled = difference / len(differences)
        out[15] = out[15] + share / (1 + difference)
        out[16] = out[16] + share / (1 + scaled)
        out[17] = out[17] + share / (1 + scaled**2)
        out[18] = out[18] + (share / difference**2 if difference else 0.0)
    if pairs == 0:
        out.fill(np.nan)


@kernel
def full_kernel(levels: np.ndarray, shape: Offset, n_levels: int, offset: Offset, logs: Logs) -> np.ndarray:
    """`COOCCURRENCE`, `HARALICK` and `STANDARD` of each patch at one offset, from patches × pixels."""
    out = np.empty((len(levels), _N_IN_ALL))
    counts = np.empty((n_levels + 1, n_levels + 1), np.int32)
    cells = np.empty(levels[0].size, np.uint32)
    differences = np.empty(n_levels, np.int64)
    sums = np.empty(4, np.int64)
    scratch = np.empty((2, 2 * n_levels), np.int64)
    for patch in range(len(levels)):
        _count_pairs(levels[patch], shape, offset, cells, counts)
        _sum_cells(counts, logs, differences, sums)
        describe_pairs(differences, sums, logs, out[patch, :_N_BASIC])
        _describe_haralick(counts, differences, out[patch, 5], scratch, out[patch, _N_BASIC:])
    return out


def _run(own_kernel: Any, batch: Batch, down: int, across: int) -> np.ndarray:
    logs = logs_for(batch.height * batch.width)
    return own_kernel(batch.flat_levels, (1, batch.height, batch.width), batch.n_levels, (0, down, across), logs)


def haralick(batch: Batch, down: int, across: int) -> np.ndarray:
    return _run(full_kernel, batch, down, across)


def cooccurrence(batch: Batch, down: int, across: int) -> np.ndarray:
    if batch.has_run((haralick, down, across)):
        return batch.run((haralick, down, across))[:, :_N_BASIC]
    return _run(basic_kernel, batch, down, across)


def distance_suffix(distance: int) -> str:
    return "" if distance == 1 else str(distance)


def _steps(function: Any, distance: int) -> dict[str, Any]:
    return {name: (function, down * distance, across * distance) for name, (down, across) in DIRECTIONS.items()}


def _at_each_distance(meanings: dict[str, Meaning], function: Any, cost: float, first: int) -> Iterator[Feature]:
    for distance in DISTANCES:
        qualified = {name: meaning.qualified(f"distance {distance}") for name, meaning in meanings.items()}
        plain = list(columns(qualified, (), cost, first))
        yield from in_each_direction(plain, _steps(function, distance), distance_suffix(distance))


def features() -> Iterator[Feature]:
    yield from _at_each_distance(COOCCURRENCE, cooccurrence, cost=1.0, first=0)
    # Each direction of these would be 176 more near-copies.
    yield from (each for each in _at_each_distance(HARALICK, haralick, cost=1.2, first=_N_BASIC) if "_avg" in each.name)


def standard_features() -> Iterator[Feature]:
    step = (average, *_steps(haralick, 1).values())
    return columns(STANDARD, step, cost=4.8, first=_N_BASIC + len(HARALICK))
