"""Give every value of a column a code below 64, so that a set of values is one 64-bit mask."""

from dataclasses import dataclass

import numpy as np

from texture_gafs.rules.covering._bitsets import MISSING_CODE
from texture_gafs.rules.covering._cuts import MAX_BOUNDARIES, Cuts, find_cuts

MAX_BINS = MISSING_CODE - MAX_BOUNDARIES - 1
_MAX_CATEGORY_CODES = MISSING_CODE - 1  # one more is kept for values that training did not single out
_LEAST_ROWS_TO_GROUP = 5


@dataclass(frozen=True)
class Bins:
    """A numeric code counts the cuts below the value. A categorical code is `code_of[feature][category]`."""

    cuts: Cuts
    n_codes: np.ndarray
    code_of: dict[int, np.ndarray]

    def recode_categories(self, values: np.ndarray) -> np.ndarray:
        """Features × rows, with category numbers replaced, in place, by their codes."""
        for feature, code_of in self.code_of.items():
            known = ~np.isnan(values[feature])
            values[feature, known] = code_of[values[feature, known].astype(int)]
        return values

    def codes(self, recoded: np.ndarray) -> np.ndarray:
        codes = np.empty(recoded.shape, np.uint8)
        for feature, column in enumerate(recoded):
            thresholds = self.cuts.threshold[feature, : self.cuts.n_cuts[feature]]
            coded = column if feature in self.code_of else np.searchsorted(thresholds, column)
            codes[feature] = np.where(np.isnan(column), MISSING_CODE, coded)
        return codes


def fit_bins(
    values: np.ndarray, n_categories: dict[int, int], labels: np.ndarray, weights: np.ndarray, n_bins: int
) -> Bins:
    """Bin `values` (features × rows); `n_categories` has an entry for each categorical feature."""
    shape = (len(values), MISSING_CODE)
    cuts = Cuts(np.zeros(len(values), np.int64), np.zeros(shape), np.zeros(shape), np.ones(shape))
    find_cuts(values, np.argsort(values, axis=1), labels, weights, int(labels.max()) + 1, n_bins, cuts)
    n_codes = cuts.n_cuts + 1
    code_of = {}
    for feature, count in n_categories.items():
        known = ~np.isnan(values[feature])
        tally = np.zeros((count, labels.max() + 1))
        np.add.at(tally, (values[feature, known].astype(int), labels[known]), weights[known])
        code_of[feature], n_codes[feature] = code_categories(tally)
    return Bins(cuts, n_codes, code_of)


def code_categories(tally: np.ndarray) -> tuple[np.ndarray, int]:
    """Code the rows of a categories × classes tally. The code after the last stands for any other value."""
    mass = tally.sum(axis=1)
    named = np.flatnonzero(mass > 0)
    if len(named) > _MAX_CATEGORY_CODES:
        # Too many to tell apart: values that lean to the same class, about equally, share a code.
        named = np.flatnonzero(mass >= _LEAST_ROWS_TO_GROUP)
        lean = tally[named] / mass[named, None] - tally.sum(axis=0) / mass.sum()
        named = named[np.lexsort((lean.max(axis=1), lean.argmax(axis=1)))]
    n_codes = min(len(named), _MAX_CATEGORY_CODES)
    code_of = np.full(len(tally), n_codes)
    code_of[named] = np.arange(len(named)) * n_codes // max(len(named), 1)
    return code_of, n_codes
