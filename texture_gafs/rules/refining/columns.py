"""A table's columns as the kernels want them, with the literals that each offers and their prices."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import gammaln, ndtr

from texture_gafs.rules.binning import code_categories
from texture_gafs.rules.encoding import Encoded
from texture_gafs.rules.refining._growing import N_BINS, N_RAMPS, NUMERIC, ORDERED, UNORDERED, Grid
from texture_gafs.rules.refining._literals import KNOT_STEP, LEAST_SCORE, LITERAL, MISSING_CODE, N_KNOTS, RAMP
from texture_gafs.rules.refining.tuning import Tuning

KNOT_SCORES = LEAST_SCORE + KNOT_STEP * np.arange(N_KNOTS)
_KNOT_SHARES = np.array([0, *ndtr(KNOT_SCORES[1:-1]), 1])
_EDGE_SCORES = np.linspace(-2.75, 2.75, N_BINS - 1)
_CENTRES = np.linspace(-2.25, 2.25, N_RAMPS // 4)
_FEWEST_COLUMNS_PRICED = 20  # so that the few columns which a search has picked come no cheaper
_LARGEST = 1e15  # in single precision, products of two such values are still finite


@dataclass(frozen=True)
class Column:
    """A column of the table, or whether it is missing.

    A NUMERIC one holds (value − `offset`) / `scale`. The others hold codes: `code_of` gives each category's,
    and `levels` the values of a column that has two.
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

    @cached_property
    def codes(self) -> np.ndarray:
        if self.knots is None:
            return self.values.astype(np.uint8)
        edges = np.interp(_EDGE_SCORES, KNOT_SCORES, self.knots).astype(np.float32)
        edges[edges == edges[-1]] = np.nextafter(edges[-1], np.float32(-np.inf))  # a tie at the top gets its own bin
        edges[edges < np.float32(self.knots[0])] = self.knots[0]
        return np.where(np.isnan(self.values), MISSING_CODE, np.searchsorted(edges, self.values)).astype(np.uint8)


def _numeric(feature: int, values: np.ndarray, is_missing: np.ndarray, weights: np.ndarray) -> list[Column]:
    levels, places = np.unique(values[~is_missing], return_inverse=True)
    if len(levels) <= 2:
        codes = np.where(is_missing, MISSING_CODE, np.searchsorted(levels, values))
        return [Column(feature, ORDERED, codes, levels=levels)]
    mass = np.bincount(places, weights[~is_missing])
    knots = np.interp(_KNOT_SHARES, (np.cumsum(mass) - mass / 2) / mass.sum(), levels / 4)
    low, high = knots[[N_KNOTS // 2 - 3, N_KNOTS // 2 + 3]]
    gaps = np.diff(levels / 4)  # which a sentinel such as 3.4e38 does not stretch
    offset = min(max(0.0, low), high)
    scale = 2.0 ** np.ceil(np.log2(np.quantile(gaps, 0.25, method="lower") or 1))
    with np.errstate(over="ignore"):
        scaled, knots = (np.clip((each - offset) / scale, -_LARGEST, _LARGEST) for each in (values / 4, knots))
    knots = knots.astype(np.float32).astype(float)  # no finer than the values, whose last digits depend on the unit
    column = Column(feature, NUMERIC, scaled.astype(np.float32), knots, 4 * float(offset), 4 * float(scale))
    return [column, Column(feature, UNORDERED, is_missing * MISSING_CODE)] if is_missing.any() else [column]


def _categorical(
    table: Encoded, feature: int, is_missing: np.ndarray, labels: np.ndarray, weights: np.ndarray
) -> Column:
    count = len(table.categories[feature] or ())
    known = table.values[~is_missing, feature].astype(int)
    if feature in table.ordered:
        code_of = np.arange(count) * min(count, MISSING_CODE) // max(count, 1)
        other = 0
    else:
        n_classes = labels.max() + 1
        tally = np.bincount(known * n_classes + labels[~is_missing], weights[~is_missing], count * n_classes)
        code_of, other = code_categories(tally.reshape(count, n_classes))
    codes = np.full(len(labels), MISSING_CODE)
    codes[~is_missing] = code_of[known]
    return Column(feature, ORDERED if feature in table.ordered else UNORDERED, codes, code_of=code_of, other=other)


def make_columns(table: Encoded, labels: np.ndarray, weights: np.ndarray) -> list[Column]:
    """Those that vary."""
    columns = []
    for feature, values in enumerate(table.values.T):
        is_missing = np.isnan(values)
        if table.categories[feature] is None:
            columns += _numeric(feature, values, is_missing, weights)
        else:
            columns.append(_categorical(table, feature, is_missing, labels, weights))
    return [column for column in columns if column.kind == NUMERIC or np.ptp(column.values)]


def _prices(columns: list[Column], n_present: np.ndarray, tuning: Tuning) -> np.ndarray:
    """A literal pays for naming its column among all, and a set for naming its values too."""
    sizes = np.arange(65)
    counts = n_present[:, None]
    named = gammaln(counts + 1) - gammaln(sizes + 1) - gammaln(np.maximum(counts - sizes, 0) + 1)
    kinds = np.array([column.kind for column in columns])[:, None]
    named = np.where(kinds == UNORDERED, named.clip(0), np.log(counts)) - np.log(2)
    own = np.where(kinds == NUMERIC, tuning.condition_price, tuning.set_price + tuning.value_price * named)
    return own + tuning.choice_price * np.log(max(len(columns) / _FEWEST_COLUMNS_PRICED, 1))


def make_grid(columns: list[Column], n_padded: int, tuning: Tuning) -> tuple[Grid, np.ndarray]:
    """The literals on offer, and the columns' knots."""
    n_rows = len(columns[0].values)
    ramps = np.zeros(N_RAMPS, LITERAL)
    widths = tuning.usual_width * np.exp(np.array([-2.0, 0.0]) / np.sqrt(tuning.width_pull + 1))
    ramps["sign"], ramps["log_width"], ramps["centre"] = (
        each.ravel() for each in np.meshgrid([-1, 1], np.log(widths), _CENTRES)
    )
    ramps["kind"] = RAMP
    scores = ramps["centre"] + np.outer([-1, 1], ramps["sign"] * np.exp(ramps["log_width"]))
    values = np.zeros((len(columns), n_padded), np.float32)
    codes = np.zeros((len(columns), n_padded), np.uint8)
    knots = np.zeros((len(columns), N_KNOTS))
    ends = np.zeros((len(columns), 2, N_RAMPS), np.float32)
    counts = np.zeros((len(columns), 64), int)
    bin_values = np.zeros((len(columns), N_BINS), np.float32)
    for number, column in enumerate(columns):
        values[number, :n_rows] = column.values
        codes[number, :n_rows] = column.codes
        counts[number] = np.bincount(column.codes, minlength=64)
        if column.knots is not None:
            knots[number] = column.knots
            ends[number] = np.interp(scores, KNOT_SCORES, column.knots)
            bin_values[number] = np.bincount(column.codes, column.values, 64)[:N_BINS] / counts[number, :N_BINS].clip(1)
    least = 1e-6 * np.abs(ends[:, 0]) + 1e-20
    ends[:, 1] = np.where(np.abs(ends[:, 1] - ends[:, 0]) > least, ends[:, 1], ends[:, 0] + ramps["sign"] * least)
    present = np.packbits(counts > 0, axis=1, bitorder="little").view("<u8").ravel()
    kinds = np.array([column.kind for column in columns])
    prices = _prices(columns, (counts > 0).sum(axis=1), tuning)
    return Grid(values, np.ascontiguousarray(codes.T), kinds, present, prices, bin_values, ends, ramps), knots
