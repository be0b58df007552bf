"""Kernels: local binary patterns and grey-level run lengths."""

import math

import numpy as np

from texture_gafs._jit import helper, kernel

NEIGHBOURS = 8
RUN_LENGTH = ("short_runs", "long_runs", "run_level_nonuniformity", "run_length_nonuniformity", "run_percentage")
_LEFT_OUT = 1 << NEIGHBOURS


@helper
def _mark_neighbour(
    pixels: np.ndarray, width: int, start: int, down: float, across: float, bit: int, patterns: np.ndarray
) -> None:
    """Set `bit` where the neighbour, interpolated, is at least as bright as the centre."""
    above, below = start + math.floor(down) * width, start + math.ceil(down) * width
    left, right = math.floor(across), math.ceil(across)
    lower_share, right_share = down - math.floor(down), across - left
    centres, upper_left, upper_right = pixels[start:], pixels[above + left :], pixels[above + right :]
    lower_left, lower_right = pixels[below + left :], pixels[below + right :]
    for pixel in range(len(patterns)):
        centre = centres[pixel]
        upper = (1 - right_share) * (upper_left[pixel] - centre) + right_share * (upper_right[pixel] - centre)
        lower = (1 - right_share) * (lower_left[pixel] - centre) + right_share * (lower_right[pixel] - centre)
        excess = (1 - lower_share) * upper + lower_share * lower
        # The allowance keeps a tie a tie, at whatever depth the picture was saved.
        patterns[pixel] |= _LEFT_OUT if math.isnan(excess) else (bit if excess > -1e-4 else 0)


@kernel
def binary_patterns(values: np.ndarray, width: int, circle: np.ndarray, radius: int) -> np.ndarray:
    """Patches × 256: how often each pattern occurs at the pixels whose whole circle lies in the patch."""
    height = values.shape[1] // width
    counts = np.zeros((len(values), _LEFT_OUT), np.int64)
    if min(height, width) <= 2 * radius:
        return counts
    start = radius * width + radius
    patterns = np.empty(values.shape[1] - 2 * start, np.int64)
    for patch in range(len(values)):
        patterns.fill(0)
        for neighbour in range(NEIGHBOURS):
            down, across = circle[neighbour, 0], circle[neighbour, 1]
            _mark_neighbour(values[patch], width, start, down, across, 1 << neighbour, patterns)
        for row in range(height - 2 * radius):
            for pattern in patterns[row * width : (row + 1) * width - 2 * radius]:
                if pattern < _LEFT_OUT:
                    counts[patch, pattern] += 1
    return counts


@helper
def _describe_runs(by_level: np.ndarray, by_length: np.ndarray, out: np.ndarray) -> None:
    runs = pixels = short = long = level_squares = length_squares = 0.0
    for length in range(1, len(by_length)):
        count = by_length[length]
        runs, pixels, length_squares = runs + count, pixels + count * length, length_squares + count**2
        short, long = short + count / length**2, long + count * length**2
    for count in by_level:
        level_squares += count**2
    out[0], out[1], out[4] = short / runs, long / runs, runs / pixels
    out[2], out[3] = level_squares / runs**2, length_squares / runs**2


@kernel
def run_lengths(levels: np.ndarray, n_levels: int) -> np.ndarray:
    """`RUN_LENGTH` along the rows of each patch. A pixel that is left out ends a run."""
    n_patches, height, width = levels.shape
    out, by_level, by_length = np.empty((n_patches, len(RUN_LENGTH))), np.empty(n_levels), np.empty(width + 1)
    for patch in range(n_patches):
        by_level.fill(0)
        by_length.fill(0)
        for row in range(height):
            line, start = levels[patch, row], 0
            for stop in range(1, width + 1):
                if stop == width or line[stop] != line[start]:
                    if line[start] < n_levels:
                        by_level[line[start]] += 1
                        by_length[stop - start] += 1
                    start = stop
        _describe_runs(by_level, by_length, out[patch])
    return out
