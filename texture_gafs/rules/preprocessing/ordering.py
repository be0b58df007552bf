"""An order of the rows and the columns that depends on their contents alone, so that the rules do too."""

import numpy as np

from texture_gafs.rules.preprocessing.encoding import Encoded
from texture_gafs.utils._jit import helper, kernel

_TRAILING_BITS = np.uint64(32)  # of a number, which its unit may have changed
_MOST_REFINEMENTS = 3


@helper
def _mixed(key: np.uint64, bits: np.uint64) -> np.uint64:
    """SplitMix64's finaliser."""
    bits = (key ^ bits) + np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@helper
def _leading(bits: np.uint64) -> np.uint64:
    return (bits + (np.uint64(1) << (_TRAILING_BITS - np.uint64(1)))) >> _TRAILING_BITS


@kernel
def _hash_rows(cells: np.ndarray, column_keys: np.ndarray, exact: np.ndarray, leading: np.ndarray) -> None:
    for column in range(len(cells)):
        key = _mixed(column_keys[column], np.uint64(0))
        for row in range(len(exact)):
            exact[row] += _mixed(key, cells[column, row])
            leading[row] += _mixed(key, _leading(cells[column, row]))


@kernel
def _hash_columns(cells: np.ndarray, row_keys: np.ndarray, counts: np.ndarray, out: np.ndarray) -> None:
    for column in range(len(cells)):
        total = np.uint64(0)
        for row in range(len(counts)):
            total += counts[row] * _mixed(row_keys[row], _leading(cells[column, row]))
        out[column] = total


def _bits(values: np.ndarray) -> np.ndarray:
    """With one pattern for zero, and one for a missing value."""
    return np.ascontiguousarray(np.where(np.isnan(values), np.inf, values + 0.0)).view(np.uint64)


def _row_keys(cells: np.ndarray, column_keys: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """A hash of each row, and another of its leading digits."""
    keys = np.zeros((2, cells.shape[1]), np.uint64)
    _hash_rows(cells, column_keys, *keys)
    _hash_rows(targets, np.arange(len(targets), dtype=np.uint64), *keys)
    return keys


def _column_order(cells: np.ndarray, targets: np.ndarray, weights: np.ndarray, names: tuple[str, ...]) -> np.ndarray:
    """Columns that relate alike to the target are told apart by how they relate to the others, and at last by name."""
    counts = np.rint(1024 * weights.astype(float)).clip(1, 2**62).astype(np.uint64)
    keys = np.zeros(len(cells), np.uint64)
    row_keys = _row_keys(cells[:0], keys, targets)[1]
    for _ in range(_MOST_REFINEMENTS):
        _hash_columns(cells, row_keys, counts, keys)
        if len(np.unique(keys)) == len(keys):
            break
        row_keys = _row_keys(cells, keys, targets)[1]
    return np.lexsort((np.array(names), keys))


def canonical_order(table: Encoded, y: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The columns, each different row that has weight, and the weight of its copies. `y` is numeric."""
    rows = np.flatnonzero(weights > 0)
    cells = _bits(table.values.T if len(rows) == len(weights) else table.values.T[:, rows])
    targets = _bits(np.atleast_2d(y.T)[:, rows].astype(float))
    columns = _column_order(cells, targets, weights[rows], table.names)
    exact, leading = _row_keys(cells, np.argsort(columns).astype(np.uint64) + np.uint64(len(targets)), targets)
    _, first, places = np.unique(exact, return_index=True, return_inverse=True)
    order = np.argsort(leading[first], kind="stable")
    return columns, rows[first[order]], np.bincount(places, weights[rows])[order]
