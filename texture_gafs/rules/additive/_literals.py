"""Kernel: conditions as records, and how far rows meet them."""

from typing import NamedTuple

import numpy as np

from texture_gafs.utils._jit import REORDER, helper, kernel

MISSING_CODE = 63
BLOCK = 256  # rows at a time, which keeps a model's working arrays in the cache
_VECTOR = 32  # rows are padded to a multiple, with no weight, so that vector loops have no tail
# A column's quantiles at these normal scores are its knots.
N_KNOTS = 17
KNOT_STEP = 0.5
LEAST_SCORE = -KNOT_STEP * (N_KNOTS - 1) / 2

SET, RAMP, FIXED = range(3)
# A SET counts 1 for the codes in `allowed`. Any other literal rises from 0 at `zero` to 1 at `one`, and a RAMP takes
# those ends from the quantiles at the normal scores `centre` ∓ `sign` × exp(`log_width`).
# A SET of ordered codes has a `sign` too: +1 for the high ones, and −1 for the low.
LITERAL = np.dtype(
    [
        ("column", "i8"),
        ("kind", "i8"),
        ("sign", "i8"),
        ("allowed", "u8"),
        ("centre", "f8"),
        ("log_width", "f8"),
        ("zero", "f8"),
        ("one", "f8"),
    ]
)


class Rules(NamedTuple):
    """Rule r is the product of `literals[first[r] : first[r + 1]]`."""

    first: np.ndarray  # int64
    literals: np.ndarray  # LITERAL


def padded(by_row: np.ndarray) -> np.ndarray:
    """In single precision. The rows are the last axis."""
    n_rows = by_row.shape[-1]
    out = np.zeros((*by_row.shape[:-1], n_rows + -n_rows % _VECTOR), np.float32)
    out[..., :n_rows] = by_row
    return out


@helper
def quantile(knots: np.ndarray, score: float) -> tuple[float, float]:
    """The column's value at a normal score, and its slope there."""
    place = (score - LEAST_SCORE) / KNOT_STEP
    if place <= 0:
        return knots[0], 0.0
    if place >= N_KNOTS - 1:
        return knots[N_KNOTS - 1], 0.0
    below = int(place)
    rise = knots[below + 1] - knots[below]
    return knots[below] + (place - below) * rise, rise / KNOT_STEP


@helper
def ramp_ends(knots: np.ndarray, sign: int, centre: float, width: float) -> tuple[float, float, float, float]:
    """Where a ramp counts 0 and 1, and how fast each end moves with its normal score."""
    zero, zero_slope = quantile(knots, centre - sign * width)
    one, one_slope = quantile(knots, centre + sign * width)
    least = 1e-6 * abs(zero) + 1e-20  # what single precision can tell apart
    return zero, one if sign * (one - zero) > least else zero + sign * least, zero_slope, one_slope


@helper(fastmath=REORDER)
def meet(literal: np.void, values: np.ndarray, out: np.ndarray) -> None:
    """Write what each value counts."""
    allowed = literal["allowed"]
    if literal["kind"] == SET:
        low = np.uint32(allowed)
        high = np.uint32(allowed >> np.uint64(32))
        for row in range(len(out)):
            code = np.uint32(np.int32(values[row]))
            out[row] = np.int32(np.uint32((low if code < 32 else high) >> (code & np.uint32(31))) & np.uint32(1))
    else:
        zero = np.float32(literal["zero"])
        slope = np.float32(1 / (literal["one"] - literal["zero"]))
        for row in range(len(out)):
            risen = (values[row] - zero) * slope
            risen = risen if risen > 0 else np.float32(0)
            out[row] = risen if risen < 1 else np.float32(1)


@helper
def fill(out: np.ndarray, value: np.float32) -> None:
    for row in range(len(out)):
        out[row] = value


@helper
def multiply(out: np.ndarray, by: np.ndarray) -> None:
    for row in range(len(out)):
        out[row] *= by[row]


@helper
def match(literals: np.ndarray, values: np.ndarray, spare: np.ndarray, out: np.ndarray) -> None:
    fill(out, np.float32(1))
    for literal in literals:
        meet(literal, values[literal["column"]], spare)
        multiply(out, spare)


@kernel
def match_rules(rules: Rules, values: np.ndarray, spare: np.ndarray, out: np.ndarray) -> None:
    """`values` is columns × rows, `spare` one row and `out` rules × rows, all float32."""
    for rule in range(len(out)):
        match(rules.literals[rules.first[rule] : rules.first[rule + 1]], values, spare, out[rule])
