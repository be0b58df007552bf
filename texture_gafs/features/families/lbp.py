"""Local binary patterns (LBP): the shares of the rotation-invariant uniform patterns."""

import math
from collections.abc import Iterator
from functools import cache

import numpy as np

from texture_gafs.features.batch import Batch
from texture_gafs.features.feature import (
    Feature,
    Meaning,
    columns,
)
from texture_gafs.utils._jit import helper, kernel

NEIGHBOURS = 8
_RADII = (1, 2, 3)
_TIE = -1e-4  # keeps a tie a tie, at whatever depth the picture was saved
_ROWS_AT_ONCE = 12
_LEFT_OUT = 1 << NEIGHBOURS
# By the number of neighbours that are at least as bright.
_PATTERNS = {
    "0": "bright spots",
    "1": "tips of bright lines",
    "2": "bright corners",
    "3": "bright bends",
    "4": "straight edges",
    "5": "dark bends",
    "6": "dark corners",
    "7": "tips of dark lines",
    "8": "dark spots or flat areas",
    "other": "irregular surroundings",
}


@helper
def _mark_neighbour(
    pixels: np.ndarray, width: int, start: int, down: float, across: float, bit: int, patterns: np.ndarray
) -> None:
    """Set `bit` where the neighbour, interpolated, is at least as bright as the centre."""
    above = start + math.floor(down) * width
    below = start + math.ceil(down) * width
    left = math.floor(across)
    right = math.ceil(across)
    lower_share = down - math.floor(down)
    right_share = across - left
    centres = pixels[start:]
    upper_left = pixels[above + left :]
    upper_right = pixels[above + right :]
    lower_left = pixels[below + left :]
    lower_right = pixels[below + right :]
    mark = np.int32(bit)
    left_out = np.int32(_LEFT_OUT)
    none = np.int32(0)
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
def _count_patterns(values: np.ndarray, width: int, circle: np.ndarray, radius: int) -> np.ndarray:
    """Patches × 256: how often each pattern occurs at the pixels whose whole circle lies in the patch."""
    height = values.shape[1] // width
    counts = np.zeros((len(values), 2 * _LEFT_OUT), np.int32)
    patterns = np.empty(width * _ROWS_AT_ONCE, np.int32)
    for patch in range(len(values) * (min(height, width) > 2 * radius)):
        tally = counts[patch]
        for top in range(radius, height - radius, _ROWS_AT_ONCE):
            n_rows = min(_ROWS_AT_ONCE, height - radius - top)
            block = patterns[: n_rows * width - 2 * radius]
            block.fill(0)
            for neighbour in range(NEIGHBOURS):
                down = circle[neighbour, 0]
                across = circle[neighbour, 1]
                _mark_neighbour(values[patch], width, top * width + radius, down, across, 1 << neighbour, block)
            for row in range(n_rows):
                line = block[row * width : (row + 1) * width - 2 * radius]
                for column in range(len(line)):
                    tally[np.uint32(line[column])] += 1
    return counts[:, :_LEFT_OUT]


def _doubles(batch: Batch) -> np.ndarray:
    return batch.flat_values.astype(float, copy=False)


@cache
def _uniform_classes() -> np.ndarray:
    """256 × 10: a pattern with one run of bright neighbours counts under their number, any other under 9."""
    bits = np.arange(256)[:, None] >> np.arange(NEIGHBOURS) & 1
    is_uniform = (bits != np.roll(bits, 1, axis=1)).sum(axis=1) <= 2
    return np.eye(NEIGHBOURS + 2)[np.where(is_uniform, bits.sum(axis=1), NEIGHBOURS + 1)]


def binary_patterns(batch: Batch, radius: int) -> np.ndarray:
    angles = 2 * np.pi * np.arange(NEIGHBOURS) / NEIGHBOURS
    circle = np.round(radius * np.column_stack([-np.sin(angles), np.cos(angles)]), 5)
    counts = _count_patterns(batch.run((_doubles,)), batch.width, circle, radius) @ _uniform_classes()
    with np.errstate(invalid="ignore"):
        return counts / counts.sum(axis=1, keepdims=True)


def features() -> Iterator[Feature]:
    for radius in _RADII:
        meanings = {
            f"lbp{radius}_{pattern}": Meaning(f"share of LBP pattern {pattern}, radius {radius}", looks)
            for pattern, looks in _PATTERNS.items()
        }
        yield from columns(meanings, (binary_patterns, radius), cost=4.0)
