"""Kernel: find the literals that best explain a gradient, from histograms. It sees only gradients and Hessians."""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from texture_gafs.rules.additive._literals import MISSING_CODE, RAMP, SET, match
from texture_gafs.utils._jit import helper, kernel

N_BINS = 24
N_RAMPS = 64
NUMERIC, ORDERED, UNORDERED = range(3)
_ONE = np.uint64(1)
_MISSING = np.uint64(1 << MISSING_CODE)
_NEGLIGIBLE = 0.03  # of the mean gradient: a row with less is left out of the histograms
# Where a bin holds Σ g·m, Σ h·m and Σ h·m², for the match m so far.
_GRADIENT, _HESSIAN, _SQUARED = range(3)
_LANES = 4


class BinnedColumns(NamedTuple):
    """The literals on offer. A numeric column's codes are its bins."""

    values: np.ndarray  # float32, columns × rows
    knots: np.ndarray  # float64, columns × N_KNOTS
    codes: np.ndarray  # uint8, rows × columns
    kind: np.ndarray  # int64
    direction: np.ndarray  # int64: +1 or −1 where the score may only rise or only fall with the column, or else 0
    present: np.ndarray  # uint64: the mask of the codes that occur
    penalty: np.ndarray  # float64, columns × 65: in nats, by the number of codes that a literal allows
    bin_values: np.ndarray  # float32, columns × N_BINS
    ends: np.ndarray  # float32, columns × 2 × N_RAMPS: where each ramp counts 0 and 1
    ramps: np.ndarray  # LITERAL, N_RAMPS


class Scratch(NamedTuple):
    histograms: np.ndarray  # float32, columns × 64 × 4
    rows: np.ndarray  # float32, 2 × rows
    sums: np.ndarray  # float32, 5 × N_RAMPS
    order: np.ndarray  # int64, 64
    profits: np.ndarray  # float64, 2 × columns
    found: np.ndarray  # LITERAL, 2 × columns: each column's best literal, at the first level and at later ones


class _Totals(NamedTuple):
    gradient: float
    hessian: float
    ridge: float


@intrinsic
def _add_lanes(_: Any, array: Any, place: Any, first: Any, second: Any, third: Any) -> Any:
    """Add three numbers from a flat position on, in one vector instruction, which numba does not find by itself."""

    def generate(context: Any, builder: Any, signature: Any, given: Any) -> None:
        vector = ir.VectorType(ir.FloatType(), _LANES)
        data = context.make_array(signature.args[0])(context, builder, given[0]).data
        pointer = builder.bitcast(builder.gep(data, [given[1]]), vector.as_pointer())
        added = vector([0.0] * _LANES)
        for lane, number in enumerate(given[2:]):
            added = builder.insert_element(added, number, ir.IntType(32)(lane))
        builder.store(builder.fadd(builder.load(pointer, align=4), added), pointer, align=4)

    return types.void(array, types.int64, types.float32, types.float32, types.float32), generate


@helper
def _tally(
    binned: BinnedColumns,
    gradients: np.ndarray,
    hessians: np.ndarray,
    matches: np.ndarray,
    least: float,
    out: np.ndarray,
) -> None:
    for column in range(len(out)):
        for code in range(N_BINS if binned.kind[column] == NUMERIC else MISSING_CODE):
            for lane in range(_LANES):
                out[column, code, lane] = 0
        for lane in range(_LANES):
            out[column, MISSING_CODE, lane] = 0
    for row in range(len(matches)):
        gradient = gradients[row] * matches[row]
        hessian = hessians[row] * matches[row]
        if abs(gradient) + hessian > least:
            codes = binned.codes[row]
            squared = hessian * matches[row]
            for column in range(len(codes)):
                _add_lanes(out, (64 * column + codes[column]) * _LANES, gradient, hessian, squared)


@helper(fastmath=True)
def _gain(gradient: float, hessian: float, squared: float, totals: _Totals, wanted: int) -> float:
    """Of one Newton step on the rule's points and the base points; 0 if those go against the `wanted` sign."""
    share = hessian / totals.hessian
    slope = gradient - share * totals.gradient
    return (0.0 if slope * wanted > 0 else slope**2) / (2 * (max(squared - share * hessian, 0.0) + totals.ridge))


@helper(fastmath=True)
def _best_ramp(
    binned: BinnedColumns, column: int, bins: np.ndarray, signs: int, totals: _Totals, sums: np.ndarray, out: np.void
) -> float:
    zero = binned.ends[column, 0]
    one = binned.ends[column, 1]
    gradient = sums[0]
    hessian = sums[1]
    squared = sums[2]
    slope = sums[3]
    gains = sums[4]
    for ramp in range(N_RAMPS):
        gradient[ramp] = hessian[ramp] = squared[ramp] = 0
        slope[ramp] = np.float32(1) / (one[ramp] - zero[ramp])
    for code in range(N_BINS):
        value = binned.bin_values[column, code]
        own_gradient = bins[code, _GRADIENT]
        own_hessian = bins[code, _HESSIAN]
        own_squared = bins[code, _SQUARED]
        if own_hessian > 0:
            for ramp in range(len(slope)):
                met = (value - zero[ramp]) * slope[ramp]
                met = met if met > 0 else np.float32(0)
                met = met if met < 1 else np.float32(1)
                gradient[ramp] += met * own_gradient
                hessian[ramp] += met * own_hessian
                squared[ramp] += met * met * own_squared
    best = 0.0
    chosen = 0
    for ramp in range(len(gains)):
        wanted = binned.direction[column] * binned.ramps[ramp]["sign"]
        gains[ramp] = _gain(gradient[ramp], hessian[ramp], squared[ramp], totals, wanted)
    for ramp in range(N_RAMPS):
        if gains[ramp] > best and signs >> (binned.ramps[ramp]["sign"] > 0) & 1:
            best = gains[ramp]
            chosen = ramp
    shape = binned.ramps[chosen]
    out["kind"] = RAMP
    out["sign"] = shape["sign"]
    out["allowed"] = 0
    out["centre"] = shape["centre"]
    out["log_width"] = shape["log_width"]
    out["zero"] = zero[chosen]
    out["one"] = one[chosen]
    return best - binned.penalty[column, 0]


@helper
def _sort_codes(bins: np.ndarray, present: np.uint64, is_ordered: bool, ridge: float, order: np.ndarray) -> int:
    """The best set is a run from one end of this order. Returns the number of codes in it."""
    count = 0
    for code in range(MISSING_CODE + (not is_ordered)):
        if present >> np.uint64(code) & _ONE and (is_ordered or bins[code, _HESSIAN] > 0):
            place = count
            key = bins[code, _GRADIENT] / (bins[code, _HESSIAN] + ridge)
            while place and not is_ordered:
                before = bins[order[place - 1]]
                if before[_GRADIENT] / (before[_HESSIAN] + ridge) <= key:
                    break
                order[place] = order[place - 1]
                place -= 1
            order[place] = code
            count += 1
    return count


@helper
def _best_set(
    binned: BinnedColumns, column: int, bins: np.ndarray, totals: _Totals, order: np.ndarray, out: np.void
) -> float:
    present = binned.present[column]
    is_ordered = binned.kind[column] == ORDERED
    count = _sort_codes(bins, present, is_ordered, 1.0, order)
    n_present = 0
    for code in range(64):
        n_present += np.int64(present >> np.uint64(code) & _ONE)
    best = -np.inf
    unseen = present
    for place in range(count):
        unseen &= ~(_ONE << np.uint64(order[place]))
    for side in range(4 if is_ordered and present & _MISSING else 2):
        gradient = 0.0
        hessian = 0.0
        squared = 0.0
        allowed = np.uint64(0)
        for size in range(1 - side // 2, count + is_ordered - side // 2):
            code = MISSING_CODE if size == 0 else order[size - 1 if side % 2 else count - size]
            gradient = gradient + bins[code, _GRADIENT]
            hessian = hessian + bins[code, _HESSIAN]
            squared = squared + bins[code, _SQUARED]
            allowed = allowed | _ONE << np.uint64(code)
            # Codes of which these rows say nothing go with the larger side, so that fewer are named.
            is_larger = 2 * size > count and not is_ordered
            sign = (-1 if side % 2 else 1) if is_ordered and 0 < size < count else 0
            gain = _gain(gradient, hessian, squared, totals, binned.direction[column] * sign)
            profit = gain - binned.penalty[column, size + is_larger * (n_present - count)]
            if profit > best and allowed != present:
                best = profit
                out["allowed"] = allowed | unseen if is_larger else allowed
                out["sign"] = sign
    out["kind"] = SET
    out["centre"] = 0.0
    out["log_width"] = 0.0
    out["zero"] = 0.0
    out["one"] = 1.0
    return best


@helper
def _scan(
    binned: BinnedColumns,
    rule: np.ndarray,
    gradients: np.ndarray,
    hessians: np.ndarray,
    totals: _Totals,
    least: float,
    level: int,
    scratch: Scratch,
) -> None:
    """For each column, the best literal to add to `rule`, and the longer rule's gain less that literal's penalty."""
    match(rule, binned.values, scratch.rows[0], scratch.rows[1])
    _tally(binned, gradients, hessians, scratch.rows[1], least, scratch.histograms)
    for column in range(len(binned.kind)):
        signs = np.int64(3)
        bins = scratch.histograms[column]
        out = scratch.found[level, column]
        for literal in rule:  # a rule bounds a column once from each side
            if literal["column"] == column:
                signs &= 0 if literal["kind"] == SET else 1 << (literal["sign"] < 0)
        out["column"] = column
        profit = -np.inf
        if signs and binned.kind[column] == NUMERIC:
            profit = _best_ramp(binned, column, bins, signs, totals, scratch.sums, out)
        elif signs:
            profit = _best_set(binned, column, bins, totals, scratch.order, out)
        scratch.profits[level, column] = profit


@helper
def _take_best(profits: np.ndarray) -> tuple[int, float]:
    best = 0
    for column in range(len(profits)):
        best = column if profits[column] > profits[best] else best
    profit = profits[best]
    profits[best] = -np.inf
    return best, profit


@kernel
def extend(
    binned: BinnedColumns,
    gradients: np.ndarray,
    hessians: np.ndarray,
    ridge: float,
    n_given: int,
    scratch: Scratch,
    rules: np.ndarray,
    lengths: np.ndarray,
) -> None:
    """A beam search. Each row of `rules` (LITERAL) arrives with the same `n_given` literals, and leaves with `lengths`.

    The rows take the best next literals of different columns, and each then grows greedily until it stops gaining.
    """
    gradient = 0.0
    hessian = 1e-9
    size = 0.0
    for row in range(len(gradients)):
        gradient = gradient + gradients[row]
        hessian = hessian + hessians[row]
        size = size + abs(gradients[row])
    totals = _Totals(gradient, hessian, ridge)
    least = _NEGLIGIBLE * size / len(gradients)
    for member in range(len(rules)):
        rule = rules[member]
        lengths[member] = n_given
        before = -np.inf
        for length in range(n_given, rules.shape[1]):
            level = np.int64(length > n_given)
            if level or member == 0:
                _scan(binned, rule[:length], gradients, hessians, totals, least, level, scratch)
            column, profit = _take_best(scratch.profits[level])
            if profit == -np.inf or profit < before:
                break
            rule[length] = scratch.found[level, column]
            lengths[member] = length + 1
            before = profit
