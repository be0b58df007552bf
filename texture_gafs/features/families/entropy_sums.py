"""Sums of c·log₂c in fixed point, so that a sliding window never drifts from the patch that it covers."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from texture_gafs.utils._jit import helper


class Logs(NamedTuple):
    """c·log₂c in fixed point, tabulated for small counts."""

    table: np.ndarray
    scale: float


@cache
def make_logs(n_pixels: int) -> Logs:
    counts = np.arange(min(n_pixels, 2**16) + 1)
    scale = 2.0 ** (56 - n_pixels.bit_length())
    return Logs((counts * np.log2(np.maximum(counts, 1)) * scale).astype(np.int64), scale)


def logs_for(n_cells: int) -> Logs:
    """One table serves all patches up to the next power of two."""
    return make_logs(1 << n_cells.bit_length())


@helper(inline="always")
def information_of(logs: Logs, count: int) -> int:
    return logs.table[np.uint64(count)] if count < len(logs.table) else int(count * math.log2(count) * logs.scale)
