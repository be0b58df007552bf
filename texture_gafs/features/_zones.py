"""Kernels: the run-length, size-zone, dependence and tone-difference features of the IBSI standard, in 2-D.

A patch is a flat run of uint16 levels with a border one pixel wide. The border, and any pixel that is left out, has
the level `n_levels`. As in the standard, the formulas count levels from 1.
"""

import math

import numpy as np

from texture_gafs._jit import REORDER, helper, kernel

# Of a matrix that counts things (runs, zones or pixels) by level and by size.
BY_SIZE = (
    "small_emphasis",
    "large_emphasis",
    "low_level_emphasis",
    "high_level_emphasis",
    "small_low_emphasis",
    "small_high_emphasis",
    "large_low_emphasis",
    "large_high_emphasis",
    "level_nonuniformity",
    "level_nonuniformity_norm",
    "size_nonuniformity",
    "size_nonuniformity_norm",
    "percentage",
    "level_variance",
    "size_variance",
    "entropy",
    "energy",
)
TONE = ("coarseness", "contrast", "busyness", "complexity", "strength")
_LARGEST_TABULATED = 256  # size of a zone that has a row of its own


@helper(fastmath=REORDER)
def _describe(
    counts: np.ndarray, sizes: np.ndarray, counts_pixels: bool, by_level: np.ndarray, out: np.ndarray
) -> None:
    """`BY_SIZE`, from sizes × levels. `by_level` is scratch, 3 × levels."""
    by_level.fill(0)
    plain, small, large = by_level[0], by_level[1], by_level[2]
    size_sum = size_squares = information = squares = 0.0
    for row in range(len(sizes)):
        line, square, total = counts[row], float(sizes[row]) ** 2, 0
        for level in range(len(plain)):
            total += line[level]
        for level in range(len(plain) * (total > 0)):
            count = float(line[level])
            plain[level], squares = plain[level] + count, squares + count * count
            small[level], large[level] = small[level] + count * (1 / square), large[level] + count * square
        for level in range(len(plain) * (total > 1)):
            information += line[level] * math.log2(line[level]) if line[level] > 1 else 0.0
        size_sum, size_squares = size_sum + float(total) * sizes[row], size_squares + float(total) ** 2
    out.fill(0)
    total_count = level_sum = level_squares = 0.0
    for level in range(len(plain)):
        square = (level + 1.0) ** 2
        total_count, level_sum = total_count + plain[level], level_sum + plain[level] * (level + 1)
        level_squares += plain[level] ** 2
        out[0], out[4], out[5] = out[0] + small[level], out[4] + small[level] / square, out[5] + small[level] * square
        out[1], out[6], out[7] = out[1] + large[level], out[6] + large[level] / square, out[7] + large[level] * square
        out[2], out[3] = out[2] + plain[level] / square, out[3] + plain[level] * square
    out[8], out[10] = level_squares, size_squares
    for position in range(11):
        out[position] /= total_count
    out[9], out[11] = out[8] / total_count, out[10] / total_count
    out[12] = total_count / (total_count if counts_pixels else size_sum)
    out[13], out[14] = out[3] - (level_sum / total_count) ** 2, out[1] - (size_sum / total_count) ** 2
    out[15], out[16] = math.log2(total_count) - information / total_count, squares / total_count**2


@helper
def _lengths_so_far(levels: np.ndarray, step: int, n_levels: int, lengths: np.ndarray) -> None:
    """How far the run that reaches each pixel has come; 0 where the pixel is left out."""
    if step == 1:
        length = np.int32(0)
        for pixel in range(1, len(levels)):
            here = levels[np.uint64(pixel)]
            length = np.int32((length & -np.int32(here == levels[np.uint64(pixel - 1)])) + 1)
            lengths[np.uint64(pixel)] = length & -np.int32(here < n_levels)
        return
    for start in range(step, len(levels), step):  # a row at a time, which can be vectorised
        here, before, own, earlier = (
            levels[start : start + step],
            levels[start - step :],
            lengths[start:],
            lengths[start - step :],
        )
        for pixel in range(len(here)):
            own[pixel] = ((earlier[pixel] & -np.int32(here[pixel] == before[pixel])) + 1) & -np.int32(
                here[pixel] < n_levels
            )


@kernel
def run_lengths(levels: np.ndarray, width: int, n_levels: int, down: int, across: int) -> np.ndarray:
    """`BY_SIZE` of the runs in one direction."""
    longest, stride = max(width, levels.shape[1] // width), n_levels + 1
    out, counts = np.empty((len(levels), len(BY_SIZE))), np.zeros((longest + 1, stride), np.int32)
    lengths, sizes, by_level = np.zeros(levels.shape[1], np.int32), np.arange(1, longest + 1), np.empty((3, n_levels))
    tally = counts.reshape(-1)
    for patch in range(len(levels)):
        line, most = levels[patch], 0
        _lengths_so_far(line, down * width + across, n_levels, lengths)
        for pixel in range(len(line)):
            most = max(most, lengths[pixel])
        # With no branch, this counts the runs that are at least so long. Differences then give the exact counts.
        for pixel in range(len(line)):
            tally[np.uint32(lengths[pixel] * stride + line[pixel])] += 1
        for cell in range(stride, most * stride):
            tally[cell] -= tally[cell + stride]
        _describe(counts[1:], sizes[:most], np.bool_(False), by_level, out[patch])
        tally[: (most + 1) * stride].fill(0)
    return out


@helper
def _root(parents: np.ndarray, zone: int) -> int:
    while parents[zone] != zone:
        parents[zone] = parents[parents[zone]]
        zone = parents[zone]
    return zone


@helper
def _join_zones(line: np.ndarray, width: int, n_levels: int, parents: np.ndarray, sizes: np.ndarray) -> None:
    """Leave each 8-connected zone's size at one of its pixels, and 0 at the others."""
    for pixel in range(width + 1, len(line) - width - 1):
        level, root = line[pixel], pixel
        parents[pixel], sizes[pixel] = pixel, level < n_levels
        for other in (pixel - 1, pixel - width - 1, pixel - width, pixel - width + 1):
            found = _root(parents, other) if line[other] == level and level < n_levels else root
            if found != root:
                first, second = min(root, found), max(root, found)
                parents[second], sizes[first], sizes[second], root = first, sizes[first] + sizes[second], 0, first


@kernel
def size_zones(levels: np.ndarray, width: int, n_levels: int) -> np.ndarray:
    """`BY_SIZE` of the zones."""
    n_pixels = levels.shape[1]
    n_rows = _LARGEST_TABULATED + int(math.sqrt(2 * n_pixels)) + 1  # different sizes sum to at most the pixels
    out, counts = np.empty((len(levels), len(BY_SIZE))), np.empty((n_rows, n_levels), np.int32)
    parents, areas = np.zeros(n_pixels, np.int32), np.zeros(n_pixels, np.int32)
    sizes, by_level = np.arange(1, n_rows + 1), np.empty((3, n_levels))
    for patch in range(len(levels)):
        _join_zones(levels[patch], width, n_levels, parents, areas)
        counts.fill(0)
        n_used = _LARGEST_TABULATED
        for pixel in range(n_pixels):
            if areas[pixel]:
                row = min(areas[pixel] - 1, _LARGEST_TABULATED)
                while _LARGEST_TABULATED <= row < n_used and sizes[row] != areas[pixel]:
                    row += 1
                sizes[row], n_used = areas[pixel], max(n_used, row + 1)
                counts[row, levels[patch, pixel]] += 1
        _describe(counts, sizes[:n_used], np.bool_(False), by_level, out[patch])
    return out


@helper
def _survey_neighbours(line: np.ndarray, width: int, n_levels: int, found: np.ndarray) -> None:
    """From pixel (1, 1) on: how many of the 8 neighbours are equal, how many count, and those levels' sum."""
    found.fill(0)
    centres, equal, counted, total = line[width + 1 : len(line) - width - 1], found[0], found[1], found[2]
    for shift in (0, 1, 2, width, width + 2, 2 * width, 2 * width + 1, 2 * width + 2):
        others = line[shift:]
        for pixel in range(len(centres)):
            counts = np.uint16(others[pixel] < n_levels)
            equal[pixel] += np.uint16(others[pixel] == centres[pixel])
            counted[pixel] += counts
            total[pixel] += others[pixel] * counts


@helper
def _describe_tones(counts: np.ndarray, differences: np.ndarray, out: np.ndarray) -> None:
    n_pixels = n_present = difference_sum = weighted = 0.0
    for level in range(len(counts)):
        n_pixels, n_present = n_pixels + counts[level], n_present + (counts[level] > 0)
        difference_sum, weighted = difference_sum + differences[level], weighted + counts[level] * differences[level]
    contrast = spread = complexity = strength = 0.0
    for one in range(len(counts)):
        for other in range(len(counts) * (counts[one] > 0)):
            if counts[other] > 0:
                first, second, gap = counts[one] / n_pixels, counts[other] / n_pixels, abs(one - other)
                contrast, strength = contrast + first * second * gap**2, strength + (first + second) * gap**2
                spread += abs((one + 1) * first - (other + 1) * second)
                complexity += gap * (first * differences[one] + second * differences[other]) / (first + second)
    weighted /= n_pixels
    out[0] = min(1 / weighted, 1e6) if weighted else 1e6
    out[1] = contrast / (n_present * (n_present - 1)) * difference_sum / n_pixels if n_present > 1 else 0.0
    out[2], out[3] = weighted / spread if spread else 0.0, complexity / n_pixels
    out[4] = strength / difference_sum if difference_sum else 0.0
    if n_pixels == 0:
        out.fill(np.nan)


@kernel
def neighbourhoods(levels: np.ndarray, width: int, n_levels: int) -> np.ndarray:
    """`BY_SIZE` of the dependence counts, and then `TONE`."""
    out, found = np.empty((len(levels), len(BY_SIZE) + len(TONE))), np.empty((3, levels.shape[1]), np.uint16)
    counts, tones, by_level = (
        np.empty((9, n_levels + 1), np.int32),
        np.empty((2, n_levels + 1)),
        np.empty((3, n_levels)),
    )
    sizes = np.arange(1, 10)
    for patch in range(len(levels)):
        _survey_neighbours(levels[patch], width, n_levels, found)
        counts.fill(0)
        tones.fill(0)
        centres, equal, counted, total = levels[patch, width + 1 : -width - 1], found[0], found[1], found[2]
        for pixel in range(len(centres)):
            level = centres[pixel]
            counts[equal[pixel], level] += 1
            if counted[pixel]:
                tones[0, level] += 1
                tones[1, level] += abs(level - total[pixel] / counted[pixel])
        _describe(counts, sizes, np.bool_(True), by_level, out[patch, : len(BY_SIZE)])
        _describe_tones(tones[0, :n_levels], tones[1, :n_levels], out[patch, len(BY_SIZE) :])
    return out
