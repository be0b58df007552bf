"""The literals that each column offers, and their penalties."""

import numpy as np
from scipy.special import gammaln

from texture_gafs.rules.additive._growing import N_BINS, N_RAMPS, NUMERIC, UNORDERED, BinnedColumns
from texture_gafs.rules.additive._literals import LITERAL, N_KNOTS, RAMP, padded
from texture_gafs.rules.additive.columns import KNOT_SCORES, Column
from texture_gafs.rules.additive.constants import Constants
from texture_gafs.utils._jit import kernel

_EDGE_SCORES = np.linspace(-2.75, 2.75, N_BINS - 1)
_CENTRES = np.linspace(-2.25, 2.25, N_RAMPS // 4)


def quantiles(knots: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Columns × scores: each column's values at some normal scores."""
    places = np.interp(scores, KNOT_SCORES, np.arange(N_KNOTS))
    below = np.minimum(places.astype(int), N_KNOTS - 2)
    return knots[:, below] + (places - below) * (knots[:, below + 1] - knots[:, below])


@kernel
def _bin(binned: BinnedColumns, edges: np.ndarray, n_rows: int, counts: np.ndarray) -> None:
    """Fill the binned's `codes` and `bin_values`, and count the rows with each code."""
    for column in range(len(binned.kind)):
        is_numeric = binned.kind[column] == NUMERIC
        for row in range(n_rows):
            value = binned.values[column, row]
            code = 0 if is_numeric else np.int64(value)
            if is_numeric:
                for edge in edges[column]:
                    code += edge < value
                binned.bin_values[column, code] += (value - binned.bin_values[column, code]) / (
                    counts[column, code] + 1
                )
            binned.codes[row, column] = code
            counts[column, code] += 1


def _bin_edges(knots: np.ndarray) -> np.ndarray:
    edges = quantiles(knots, _EDGE_SCORES).astype(np.float32, order="C")
    top = edges[:, -1:]
    edges = np.where(edges == top, np.nextafter(top, np.float32(-np.inf)), edges)  # a tie there gets its own bin
    return np.maximum(edges, knots[:, :1].astype(np.float32))


def _ramps(constants: Constants) -> np.ndarray:
    ramps = np.zeros(N_RAMPS, LITERAL)
    widths = constants.usual_width * np.exp(np.array([-2.0, 0.0]) / np.sqrt(constants.width_pull + 1))
    signs, log_widths, centres = np.meshgrid([-1, 1], np.log(widths), _CENTRES)
    ramps["kind"] = RAMP
    ramps["sign"] = signs.ravel()
    ramps["log_width"] = log_widths.ravel()
    ramps["centre"] = centres.ravel()
    return ramps


def _ends(knots: np.ndarray, ramps: np.ndarray) -> np.ndarray:
    half_widths = ramps["sign"] * np.exp(ramps["log_width"])
    zero = quantiles(knots, ramps["centre"] - half_widths).astype(np.float32)
    one = quantiles(knots, ramps["centre"] + half_widths).astype(np.float32)
    least = 1e-6 * np.abs(zero) + 1e-20
    one = np.where(np.abs(one - zero) > least, one, zero + ramps["sign"] * least)
    return np.stack([zero, one], axis=1).astype(np.float32, order="C")


def _penalties(kinds: np.ndarray, n_present: np.ndarray, constants: Constants) -> np.ndarray:
    """A literal pays for naming its column among all, and a set for naming its values too."""
    sizes = np.arange(65)
    counts = np.arange(1, 65)[:, None]
    subsets = gammaln(counts + 1) - gammaln(sizes + 1) - gammaln(np.maximum(counts - sizes, 0) + 1)
    named = np.where(kinds[:, None] == UNORDERED, subsets.clip(0)[n_present - 1], np.log(n_present)[:, None])
    of_set = constants.set_penalty + constants.value_penalty * (named - np.log(2))
    own = np.where(kinds[:, None] == NUMERIC, constants.condition_penalty, of_set)
    return own + constants.choice_penalty * np.log(max(len(kinds) / constants.usual_n_columns, 1))


def bin_columns(columns: list[Column], constants: Constants) -> BinnedColumns:
    """With no column held to a direction."""
    values = padded(np.array([column.values for column in columns], np.float32))
    no_knots = np.zeros(N_KNOTS)
    knots = np.array([no_knots if column.knots is None else column.knots for column in columns])
    ramps = _ramps(constants)
    binned = BinnedColumns(
        values=values,
        knots=knots,
        codes=np.zeros(values.shape[::-1], np.uint8),
        kind=np.array([column.kind for column in columns]),
        direction=np.zeros(len(columns), np.int64),
        present=np.zeros(len(columns), np.uint64),
        penalty=np.zeros((len(columns), 65)),
        bin_values=np.zeros((len(columns), N_BINS), np.float32),
        ends=_ends(knots, ramps),
        ramps=ramps,
    )
    counts = np.zeros((len(columns), 64), np.int64)
    _bin(binned, _bin_edges(knots), len(columns[0].values), counts)
    present = np.packbits(counts > 0, axis=1, bitorder="little").view("<u8").ravel()
    return binned._replace(
        present=present, penalty=_penalties(binned.kind, np.count_nonzero(counts, axis=1), constants)
    )
