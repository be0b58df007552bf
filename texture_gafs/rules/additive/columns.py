"""A table's columns as the kernels want them."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from texture_gafs.rules.additive._growing import NUMERIC, ORDERED, UNORDERED
from texture_gafs.rules.additive._literals import KNOT_STEP, LEAST_SCORE, MISSING_CODE, N_KNOTS
from texture_gafs.rules.additive.special_codes import count_codes, may_have_codes
from texture_gafs.rules.covering.binning import code_categories
from texture_gafs.rules.preprocessing.encoding import Encoded
from texture_gafs.utils._jit import kernel

KNOT_SCORES = LEAST_SCORE + KNOT_STEP * np.arange(N_KNOTS)
MEDIAN_KNOT = N_KNOTS // 2
_KNOT_SHARES = np.array([0, *ndtr(KNOT_SCORES[1:-1]), 1])
_LARGEST = 1e15  # in single precision, products of two such values are still finite
_FEWEST_MISSING = 10
_CELLS_AT_ONCE = 2**20


@dataclass(frozen=True)
class Column:
    """A column of the table, whether it is missing, or which special code it holds.

    A NUMERIC one holds (value − `offset`) / `scale`, with the median for a missing value. The others hold codes:
    `code_of` gives each category's, and `levels` the number that each stands for.
    """

    feature: int
    kind: int
    values: np.ndarray
    knots: np.ndarray | None = None
    offset: float = 0.0
    scale: float = 1.0
    code_of: np.ndarray | None = None
    other: int = 0  # the code of the categories that have none of their own
    levels: np.ndarray | None = None
    special_codes: tuple[float, ...] = ()  # those among the `levels`
    typical: float = 0.0  # what `values` holds for a missing number: that of the median row


@kernel
def _find_knots(ordered: np.ndarray, weights: np.ndarray, shares: np.ndarray, out: np.ndarray) -> None:
    """Each sorted column's quantiles. A value stands at the middle of its weight, and one without weight is skipped."""
    for column in range(len(ordered)):
        values = ordered[column]
        total = weights[column].sum()
        knot = 0
        below = 0.0
        mass = 0.0
        last_value = np.nan
        last_share = -1.0
        for row in range(len(values)):
            mass += weights[column, row]
            if mass > 0 and (row + 1 == len(values) or values[row + 1] != values[row]):
                share = (below + mass / 2) / total
                while knot < len(shares) and shares[knot] <= share:
                    behind = (share - shares[knot]) / (share - last_share)
                    out[column, knot] = values[row] - (0.0 if last_share < 0 else behind * (values[row] - last_value))
                    knot += 1
                below += mass
                mass = 0.0
                last_value = values[row]
                last_share = share
        for rest in range(knot, len(shares)):
            out[column, rest] = last_value


def _with_missing(codes: np.ndarray, is_missing: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """A few missing values say nothing, and would join whichever set they suited. They count as the commonest code."""
    if not is_missing.any():
        return codes
    is_few = weights[is_missing].sum() < min(_FEWEST_MISSING, 0.02 * weights.sum())
    return np.where(is_missing, np.bincount(codes, weights * ~is_missing).argmax() if is_few else MISSING_CODE, codes)


def _on_levels(feature: int, values: np.ndarray, weights: np.ndarray) -> Column:
    is_missing = np.isnan(values)
    levels = np.unique(values[~is_missing])
    return Column(feature, ORDERED, _with_missing(np.searchsorted(levels, values), is_missing, weights), levels=levels)


def _code_columns(
    table: Encoded, feature: int, ordered: np.ndarray, weights: np.ndarray, median: float
) -> Iterator[Column]:
    """A column for the special codes at each end that has any. Their `weights` are set to 0."""
    is_known = ~np.isnan(ordered)
    levels, places = np.unique(ordered[is_known], return_inverse=True)
    exponent = table.exponents.get(table.names[feature], 0)
    n_low, n_high = count_codes(levels, np.bincount(places, weights[is_known]), exponent)
    if not n_low and not n_high:
        return
    weights[(ordered < levels[n_low]) | (ordered > levels[-1 - n_high])] = 0
    values = np.nan_to_num(table.values[:, feature], nan=median)
    low = levels[: n_low + 1]
    high = levels[-1 - n_high :]
    for own, special in ((low, low[:-1]), (high, high[1:])):
        if len(special):
            codes = np.searchsorted(own, values.clip(own[0], own[-1]))
            typical = float(np.searchsorted(own, np.clip(median, own[0], own[-1])))
            yield Column(feature, ORDERED, codes, levels=own, special_codes=tuple(special.tolist()), typical=typical)


def _numeric(table: Encoded, features: np.ndarray, weights: np.ndarray, plain: Collection[str]) -> Iterator[Column]:
    values = table.values.T[features]
    is_missing = np.isnan(values)
    order = np.argsort(values, axis=1)
    ordered = np.take_along_axis(values, order, axis=1)
    own_weights = np.where(np.isnan(ordered), 0, weights[order])
    reached = own_weights.cumsum(axis=1)
    medians = np.take_along_axis(ordered, (reached >= reached[:, -1:] / 2).argmax(axis=1)[:, None], axis=1)
    # Quarters, so that no difference overflows.
    gaps = np.diff(ordered / 4, axis=1, prepend=np.nan)
    n_gaps = np.count_nonzero(gaps > 0, axis=1)
    for place in np.flatnonzero(may_have_codes(ordered, own_weights, len(weights) - is_missing.sum(axis=1))).tolist():
        if n_gaps[place] > 1 and table.names[features[place]] not in plain:
            yield from _code_columns(table, features[place], ordered[place], own_weights[place], medians.item(place))

    knots = np.empty((len(features), N_KNOTS))
    _find_knots(np.ascontiguousarray(ordered / 4), np.ascontiguousarray(own_weights), _KNOT_SHARES, knots)
    offsets = np.clip(0.0, knots[:, [MEDIAN_KNOT - 3]], knots[:, [MEDIAN_KNOT + 3]])
    # A small gap sets the scale, since a sentinel such as 3.4e38 does not stretch that.
    small_gaps = np.take_along_axis(np.sort(np.where(gaps > 0, gaps, np.inf)), n_gaps[:, None] // 4, axis=1)
    scales = 2.0 ** np.ceil(np.log2(small_gaps))
    with np.errstate(over="ignore", invalid="ignore"):
        scaled, knots, typical = (
            np.clip((quarters - offsets) / scales, -_LARGEST, _LARGEST).astype(np.float32)
            for quarters in (values / 4, knots, medians / 4)
        )
    scaled = np.where(is_missing, typical, scaled)
    knots = knots.astype(float)  # but no finer than the values, whose last digits depend on the unit
    has_missing = is_missing.any(axis=1)
    for place, feature in enumerate(features.tolist()):
        if n_gaps[place] <= 1:
            yield _on_levels(feature, values[place], weights)
            continue
        yield Column(
            feature,
            NUMERIC,
            scaled[place],
            knots[place],
            4 * offsets.item(place),
            4 * scales.item(place),
            typical=typical.item(place),
        )
        if has_missing[place]:
            yield Column(feature, UNORDERED, is_missing[place] * MISSING_CODE)


def _categorical(table: Encoded, feature: int, labels: np.ndarray, weights: np.ndarray) -> Column:
    is_known = ~np.isnan(table.values[:, feature])
    count = len(table.categories[feature] or ())
    known = table.values[is_known, feature].astype(int)
    if feature in table.ordered:
        code_of = np.arange(count) * min(count, MISSING_CODE) // max(count, 1)
        other = 0
    else:
        n_classes = labels.max() + 1
        tally = np.bincount(known * n_classes + labels[is_known], weights[is_known], count * n_classes)
        code_of, other = code_categories(tally.reshape(count, n_classes))
    codes = np.zeros(len(labels), int)
    codes[is_known] = code_of[known]
    codes = _with_missing(codes, ~is_known, weights)
    return Column(feature, ORDERED if feature in table.ordered else UNORDERED, codes, code_of=code_of, other=other)


def make_columns(table: Encoded, labels: np.ndarray, weights: np.ndarray, plain: Collection[str] = ()) -> list[Column]:
    """Those that vary. The features named in `plain` have no special codes."""
    columns = [
        _categorical(table, feature, labels, weights) for feature in np.flatnonzero(table.is_categorical).tolist()
    ]
    numeric = np.flatnonzero(~table.is_categorical)
    step = _CELLS_AT_ONCE // len(labels) + 1
    for start in range(0, len(numeric), step):
        columns += _numeric(table, numeric[start : start + step], weights, plain)
    varying = [column for column in columns if column.kind == NUMERIC or np.ptp(column.values)]
    return sorted(varying, key=lambda column: column.feature)
