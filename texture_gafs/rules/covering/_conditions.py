"""Kernel: turn the covering loop's masks of codes into conditions in raw units."""

from typing import NamedTuple

import numpy as np

from texture_gafs.rules.covering._bitsets import MISSING_CODE
from texture_gafs.rules.covering._covering import Covers
from texture_gafs.rules.covering._voting import ABOVE, AMONG, AT_MOST, KNOWN, MISSING, Ballots
from texture_gafs.utils._jit import helper, kernel

_ONE = np.uint64(1)


class Scales(NamedTuple):
    """What each feature's codes mean, and how fast a match fades."""

    is_categorical: np.ndarray
    n_codes: np.ndarray
    has_other: np.ndarray  # whether any training row has the categorical code for "any other value"
    threshold: np.ndarray
    reach: np.ndarray
    floor: float  # 0 in classic mode, where a categorical miss scores the share of values allowed


@helper
def _write_numeric(scales: Scales, feature: int, allowed: np.uint64, condition: int, out: Ballots) -> int:
    """Write a condition for each end at which the range is closed. Returns the next free position."""
    lowest = 0
    highest = scales.n_codes[feature] - 1
    while not allowed >> np.uint64(lowest) & _ONE:
        lowest += 1
    while not allowed >> np.uint64(highest) & _ONE:
        highest -= 1
    start = condition
    for operator, cut in ((ABOVE, lowest - 1), (AT_MOST, highest)):
        if 0 <= cut < scales.n_codes[feature] - 1:
            out.operator[condition] = operator
            out.threshold[condition] = scales.threshold[feature, cut]
            out.reach[condition] = scales.reach[feature, cut]
            condition += 1
    if condition == start:
        out.operator[condition] = KNOWN
        condition += 1
    return condition


@helper
def _write_nominal(scales: Scales, feature: int, allowed: np.uint64, condition: int, out: Ballots) -> None:
    n_codes = scales.n_codes[feature]
    n_allowed = 0
    for code in range(n_codes):
        n_allowed += np.int64(allowed >> np.uint64(code) & _ONE)
    other = _ONE << np.uint64(n_codes)
    if not scales.has_other[feature]:
        # Training says nothing of other values, so take the form that lists fewer: "in" or "not in".
        allowed = allowed | other if 2 * n_allowed > n_codes else allowed & ~other
    is_any_value = n_allowed == n_codes and allowed & other
    out.operator[condition] = KNOWN if is_any_value else AMONG
    out.allowed[condition] = allowed
    if scales.floor == 0 and not is_any_value:
        out.floor[condition] = n_allowed / (n_codes + scales.has_other[feature])


@kernel
def write_conditions(covers: Covers, rules: np.ndarray, scales: Scales, out: Ballots) -> None:
    """Fill in the conditions of the given rules. `out.floor` arrives filled with the usual floor."""
    condition = out.first_condition[0] = 0
    for position in range(len(rules)):
        for selector in range(covers.first_selector[rules[position]], covers.first_selector[rules[position] + 1]):
            feature = covers.feature[selector]
            allowed = covers.allowed[selector]
            start = condition
            if allowed >> np.uint64(MISSING_CODE):
                out.operator[condition] = MISSING
                condition += 1
            elif scales.is_categorical[feature]:
                _write_nominal(scales, feature, allowed, condition, out)
                condition += 1
            else:
                condition = _write_numeric(scales, feature, allowed, condition, out)
            out.feature[start:condition].fill(feature)
        out.first_condition[position + 1] = condition
