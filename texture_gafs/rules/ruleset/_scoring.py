"""Kernel: the predictor's totals in single precision, for the millions of pixels of a map."""

import numpy as np

from texture_gafs.utils._jit import helper, kernel

_BLOCK = 1024


@helper
def _multiply_by(values: np.ndarray, bound: np.ndarray, match: np.ndarray) -> None:
    threshold = bound[0]
    is_above = bound[1] > 0
    slope = bound[2]
    near = bound[3]
    floor = bound[4]
    if_missing = bound[5]
    for row in range(len(match)):
        faded = near - abs(values[row] - threshold) * slope
        met = np.float32(1) if (values[row] > threshold) == is_above else (faded if faded > floor else floor)
        match[row] *= met if values[row] == values[row] else if_missing


@helper
def _add(match: np.ndarray, points: np.float32, totals: np.ndarray) -> None:
    for row in range(len(match)):
        totals[row] += points * match[row]


@kernel
def add_up(
    values: np.ndarray, sources: np.ndarray, bounds: np.ndarray, factors: np.ndarray, points: np.ndarray
) -> np.ndarray:
    """Classes × rows, from features × rows. `bounds` is conditions × 6 and `points` rules × classes, all float32.

    `factors` (rules × places) holds each rule's conditions, padded with a number past the last.
    """
    totals = np.zeros((points.shape[1], values.shape[1]), np.float32)
    spare = np.empty(_BLOCK, np.float32)
    for start in range(0, values.shape[1], _BLOCK):
        match = spare[: min(_BLOCK, values.shape[1] - start)]
        for rule in range(len(points)):
            match.fill(1)
            for condition in factors[rule]:
                if condition < len(bounds):
                    _multiply_by(values[sources[condition], start:], bounds[condition], match)
            for label in range(points.shape[1]):
                if points[rule, label]:
                    _add(match, points[rule, label], totals[label, start:])
    return totals
