"""Kernel: local binary patterns."""

import math

import numpy as np

from texture_gafs._jit import helper, kernel

NEIGHBOURS = 8
_TIE = -1e-4  # keeps a tie a tie, at whatever depth the picture was saved
_ROWS_AT_ONCE = 12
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
    mark, left_out, none = np.int32(bit), np.int32(_LEFT_OUT), np.int32(0)
    if above == below and left == right:
        for pixel in range(len(patterns)):
            excess = upper_left[pixel] - centres[pixel]
            patterns[pixel] |= left_out if math.isnan(excess) else (mark if excess > _TIE else none)
        return
    for pixel in range(len(patterns)):
        centre = centres[pixel]
        upper = (1 - right_share) * (upper_left[pixel] - centre) + right_share * (upper_right[pixel] - centre)
        lower = (1 - right_share) * (lower_left[pixel] - centre) + right_share * (lower_right[pixel] - centre)
        excess = (1 - lower_share) * upper + lower_share * lower
        patterns[pixel] |= left_out if math.isnan(excess) else (mark if excess > _TIE else none)


@kernel
def binary_patterns(values: np.ndarray, width: int, circle: np.ndarray, radius: int) -> np.ndarray:
    """Patches × 256: how often each pattern occurs at the pixels whose whole circle lies in the patch."""
    height = values.shape[1] // width
    counts, patterns = np.zeros((len(values), 2 * _LEFT_OUT), np.int32), np.empty(width * _ROWS_AT_ONCE, np.int32)
    for patch in range(len(values) * (min(height, width) > 2 * radius)):
        tally = counts[patch]
        for top in range(radius, height - radius, _ROWS_AT_ONCE):
            n_rows = min(_ROWS_AT_ONCE, height - radius - top)
            block = patterns[: n_rows * width - 2 * radius]
            block.fill(0)
            for neighbour in range(NEIGHBOURS):
                down, across = circle[neighbour, 0], circle[neighbour, 1]
                _mark_neighbour(values[patch], width, top * width + radius, down, across, 1 << neighbour, block)
            for row in range(n_rows):
                line = block[row * width : (row + 1) * width - 2 * radius]
                for column in range(len(line)):
                    tally[np.uint32(line[column])] += 1
    return counts[:, :_LEFT_OUT]
