"""Kernel: where to cut each numeric column."""

import math
from typing import NamedTuple

import numpy as np

from texture_gafs.utils._jit import helper, kernel

BOUNDARY_DEPTH = 4
MAX_BOUNDARIES = 2**BOUNDARY_DEPTH - 1
# A class boundary needs this χ², and 2 more for each class past the first, as it is the best of many.
_BOUNDARY_EVIDENCE = 8.0


class Cuts(NamedTuple):
    """Features × cuts, filled up to `n_cuts`. `spread` is the column's scale around a cut."""

    n_cuts: np.ndarray
    threshold: np.ndarray
    gap: np.ndarray
    spread: np.ndarray


class _Column(NamedTuple):
    """The known values in ascending order, each with its label and weight."""

    values: np.ndarray
    labels: np.ndarray
    weights: np.ndarray


@helper
def _best_boundary(column: _Column, start: int, stop: int, tally: np.ndarray) -> int:
    """The split of rows start..stop with the greatest χ² against the class, or 0 if chance explains it."""
    total = tally[0]
    left = tally[1]
    tally.fill(0.0)
    for row in range(start, stop):
        total[column.labels[row]] += column.weights[row]
    mass = 0.0
    needed = _BOUNDARY_EVIDENCE - 2
    for class_mass in total:
        mass += class_mass
        needed += 2.0 * (class_mass > 0)
    best = 0
    left_mass = 0.0
    left_squares = 0.0
    for row in range(start, stop - 1):
        label = column.labels[row]
        weight = column.weights[row]
        left_squares += weight * (2 * left[label] + weight) / total[label]
        left[label] += weight
        left_mass += weight
        if column.values[row] < column.values[row + 1]:
            chi_square = mass * (mass * left_squares - left_mass**2) / (left_mass * (mass - left_mass))
            if chi_square > needed * (1 + 1e-9):
                best = row + 1
                needed = chi_square
    return best


@helper
def _mark_boundaries(column: _Column, cut_before: np.ndarray, tally: np.ndarray) -> None:
    n_rows = len(column.values)
    for _ in range(BOUNDARY_DEPTH):
        start = 0
        for stop in range(1, n_rows + 1):
            if stop == n_rows or cut_before[stop]:
                boundary = _best_boundary(column, start, stop, tally)
                cut_before[boundary] = boundary > 0
                start = stop


@helper
def _mark_quantiles(column: _Column, cumulative: np.ndarray, n_bins: int, cut_before: np.ndarray) -> None:
    values = column.values
    n_gaps = 0
    for row in range(1, len(values)):
        n_gaps += values[row - 1] < values[row]
    reached = 0
    for row in range(1, len(values)):
        if values[row - 1] < values[row]:
            quantile = int(cumulative[row - 1] * n_bins / cumulative[-1])
            if quantile > reached or n_gaps < n_bins + MAX_BOUNDARIES:
                cut_before[row] = True
            reached = quantile


@helper
def _short_number_between(low: float, high: float) -> float:
    """A number near the middle with few digits, so that a printed threshold is the exact one."""
    middle = low / 2 + high / 2
    digits = -np.floor(math.log10(high / 4 - low / 4))
    scale = 10.0 ** abs(digits)
    short = np.rint(middle * scale) / scale if digits > 0 else np.rint(middle / scale) * scale
    if low < short < high:
        return short + 0.0  # not −0.0
    return middle if middle < high else low


short_number_between = _short_number_between.py_func


@helper
def _deviation(column: _Column, mass: float) -> float:
    mean = 0.0
    variance = 0.0
    for row in range(len(column.values)):
        mean += column.values[row] * column.weights[row] / mass
    for row in range(len(column.values)):
        variance += (column.values[row] - mean) ** 2 * column.weights[row] / mass
    return math.sqrt(variance)


@helper
def _local_spread(values: np.ndarray, cumulative: np.ndarray, row: int) -> float:
    """The deviation that the half of the rows around `row` suggests. Outliers elsewhere do not sway it."""
    mass = cumulative[-1]
    least = max(cumulative[row - 1] - mass / 4, 0.0)
    most = min(cumulative[row - 1] + mass / 4, mass)
    first = row - 1
    last = row
    while first > 0 and cumulative[first - 1] > least:
        first -= 1
    while cumulative[last] < most:
        last += 1
    return (values[last] - values[first]) * mass / (most - least) / 3


@kernel
def find_cuts(
    values: np.ndarray,
    order: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    n_classes: int,
    n_bins: int,
    cuts: Cuts,
) -> None:
    """Cut at quantiles and at significant class boundaries. `order` sorts each feature, NaN last."""
    n_rows = len(labels)
    whole = _Column(np.empty(n_rows), np.empty(n_rows, np.int64), np.empty(n_rows))
    running = np.empty(n_rows)
    cut_before = np.empty(n_rows, np.bool_)
    tally = np.empty((2, n_classes))
    for feature in range(len(values)):
        known = 0
        mass = 0.0
        for row in order[feature]:
            if not math.isnan(values[feature, row]):
                mass += weights[row]
                whole.values[known] = values[feature, row]
                whole.labels[known] = labels[row]
                whole.weights[known] = weights[row]
                running[known] = mass
                known += 1
        column = _Column(whole.values[:known], whole.labels[:known], whole.weights[:known])
        cut_before.fill(False)
        _mark_boundaries(column, cut_before, tally)
        _mark_quantiles(column, running[:known], n_bins, cut_before)
        deviation = _deviation(column, mass)
        for row in range(1, known):
            if cut_before[row]:
                cut = cuts.n_cuts[feature]
                below = column.values[row - 1]
                above = column.values[row]
                cuts.threshold[feature, cut] = _short_number_between(below, above)
                cuts.gap[feature, cut] = above - below
                cuts.spread[feature, cut] = min(deviation, _local_spread(column.values, running[:known], row))
                cuts.n_cuts[feature] += 1
