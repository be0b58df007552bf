"""A table's column of weights, or of counts.

The cases of a counted row must fall on both sides of a split, as they would in the expanded table. So they are dealt at
random into a few parts, and the row is repeated once for each part that got some. Splits keep a part whole.
"""

import numpy as np

from texture_gafs.data.options import ColumnOptions
from texture_gafs.data.tables.reading import Table
from texture_gafs.errors import InputError
from texture_gafs.evaluation.intervals import MOST_BLOCKS
from texture_gafs.rules.preprocessing.weighting import relative

_MOST_CASES = 10**12


def _read_column(table: Table, option: str, are_whole: bool) -> np.ndarray:
    name = table.find(option)
    numbers = table.numeric(name).to_numpy()
    is_unusable = ~(numbers >= 0) | (are_whole & (numbers != np.floor(numbers)))
    if is_unusable.any():
        rule = "a count must be a whole number" if are_whole else "a weight must be a number"
        raise InputError(f"{table.place(name, int(is_unusable.argmax()))}: {rule}, at least 0.")
    if not numbers.any():
        raise InputError(f"Every {'count' if are_whole else 'weight'} in column {name!r} of {table.path} is 0.")
    return numbers


def deal_cases(table: Table, options: ColumnOptions, seed: int) -> None:
    """With --counts, repeat the table's rows, and give it their `parts` and `counts`."""
    if options.counts is None:
        return
    counts = _read_column(table, options.counts, are_whole=True)
    if counts.sum() > _MOST_CASES:
        raise InputError(f"{table.path} has more than the limit of {_MOST_CASES:,} cases.")
    dealt = np.random.default_rng(seed).multinomial(counts.astype(np.int64), np.full(MOST_BLOCKS, 1 / MOST_BLOCKS))
    rows, parts = np.nonzero(dealt)
    table.keep_rows(rows)
    table.parts = parts
    table.counts = dealt[rows, parts].astype(float)


def read_weights(table: Table, options: ColumnOptions) -> np.ndarray | None:
    """The counts, or else the weights of --weights or of the file itself, with a mean of 1."""
    if table.counts is not None:
        return table.counts
    weights = table.weights if options.weights is None else _read_column(table, options.weights, are_whole=False)
    return None if weights is None else relative(weights)
