"""Kernels: the mean magnitude of a patch's response to a separable filter.

A patch is one flat run of pixels, so a step across is 1 and a step down is its width. Responses that
wrap around an edge are computed with the rest and never read.
"""

import math

import numpy as np

from texture_gafs._jit import REORDER, helper, kernel

_BLOCK = 2048  # pixels whose sums stay in the first-level cache


@helper(fastmath=REORDER)
def _add_correlation(source: np.ndarray, taps: np.ndarray, step: int, out: np.ndarray) -> None:
    length = len(source) - (len(taps) - 1) * step
    for start in range(0, length, _BLOCK):
        block = out[start : min(start + _BLOCK, length)]
        for tap in range(len(taps)):
            shifted, weight = source[start + tap * step :], taps[tap]
            if weight != 0:
                for pixel in range(len(block)):
                    block[pixel] += weight * shifted[pixel]


@helper(fastmath=REORDER)
def _mean_magnitude(real: np.ndarray, imaginary: np.ndarray, width: int, wanted: np.ndarray) -> float:
    total, count = 0.0, 0
    for row in range(len(wanted)):
        is_wanted, real_line, imaginary_line = wanted[row], real[row * width :], imaginary[row * width :]
        for column in range(len(is_wanted)):
            magnitude = math.sqrt(real_line[column] ** 2 + imaginary_line[column] ** 2)
            total += magnitude if is_wanted[column] else 0.0
            count += is_wanted[column]
    return total / count


@kernel
def filter_energy(
    patches: np.ndarray, width: int, down_taps: np.ndarray, across_taps: np.ndarray, wanted: np.ndarray
) -> np.ndarray:
    """The mean over the `wanted` places, each counted from the filter's upper left corner.

    Taps are rows of real part, imaginary part and minus the imaginary part.
    """
    out, buffers = np.empty(len(patches)), np.empty((4, patches.shape[1]), np.float32)
    real_across, imaginary_across, real, imaginary = buffers[0], buffers[1], buffers[2], buffers[3]
    is_complex_across = across_taps[1].any()
    for patch in range(len(patches)):
        buffers.fill(0)
        _add_correlation(patches[patch], across_taps[0], 1, real_across)
        _add_correlation(real_across, down_taps[0], width, real)
        _add_correlation(real_across, down_taps[1], width, imaginary)
        if is_complex_across:
            _add_correlation(patches[patch], across_taps[1], 1, imaginary_across)
            _add_correlation(imaginary_across, down_taps[2], width, real)
            _add_correlation(imaginary_across, down_taps[0], width, imaginary)
        out[patch] = _mean_magnitude(real, imaginary, width, wanted[patch])
    return out
