"""A table's different rows as standardised numbers, on which the ways to hold some out are tried."""

from functools import cached_property

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from texture_gafs.data.leakage.identifiers import is_numbering

_COLUMNS_AT_EACH_END = 250  # of a wider table, since that is where ids stand
_MOST_REPEATING = 100
_MOST_CATEGORIES = 12
_ROWS_FOR_SCALE = 2000
_FINE_LEVELS = 10  # in a coarser column, rows clump and repeat whatever their source


def _normal_scores(numbers: np.ndarray) -> np.ndarray:
    """Columns in float32 with mean 0 and deviation 1, their outliers drawn in, and a missing value mid-range."""
    sample = np.sort(np.random.default_rng(0).permutation(len(numbers))[:_ROWS_FOR_SCALE])
    low, high = pd.DataFrame(numbers[sample]).quantile([0.02, 0.98]).to_numpy()
    with np.errstate(all="ignore"):
        scores = ((numbers - (low + high) / 2) / (high - low)).astype(np.float32).clip(-0.7, 0.7)
    scores = np.nan_to_num(scores, copy=False)
    deviations = scores[sample].std(axis=0)
    return (scores - scores[sample].mean(axis=0)) / np.where(deviations > 1e-6, deviations, 1)


def _indicators(codes: np.ndarray) -> np.ndarray:
    commonest = np.argsort(-np.bincount(codes + 1), kind="stable")[:_MOST_CATEGORIES] - 1
    return (codes[:, None] == commonest).astype(np.float32)


def _likelihood_as_id(column: pd.Series) -> tuple[bool, int]:
    """Text and numberings come first, and then columns with many levels."""
    return column.dtype == object or is_numbering(column), column.nunique()


class DistinctRows:
    """`labels` are classes or the thirds of a numeric `y`, as positions. `copies` gives equal rows one number.

    Attributes
    ----------
    distinct : the first of each set of equal rows, which alone are evidence
    numbers : the numeric columns, which `numeric_names` names
    """

    def __init__(self, X: pd.DataFrame, y: np.ndarray, labels: np.ndarray, copies: np.ndarray) -> None:
        self.X = X.drop(columns=X.columns[_COLUMNS_AT_EACH_END:-_COLUMNS_AT_EACH_END])
        self.labels = labels
        self.copies = copies
        self.rng = np.random.default_rng(0)
        self.distinct = np.flatnonzero(~pd.Series(copies).duplicated().to_numpy())
        self.numeric_names = [name for name, kind in self.X.dtypes.items() if kind.kind == "f"]
        self.numbers = _normal_scores(self.X[self.numeric_names].to_numpy(float))
        self._y = y

    @cached_property
    def measurements(self) -> np.ndarray:
        """The numeric columns that are finely measured."""
        sample = np.sort(self.numbers[self.rng.permutation(self.distinct)[:300]], axis=0)
        is_fine = np.count_nonzero(np.diff(sample, axis=0), axis=0) >= _FINE_LEVELS
        return self.numbers if is_fine.all() else self.numbers[:, is_fine]

    @cached_property
    def repeating(self) -> dict[str, np.ndarray]:
        """The columns that repeat their values, as codes in the order of those values, with −1 for a missing one."""
        sample = self.X.iloc[self.rng.permutation(self.distinct)[: 10 * _ROWS_FOR_SCALE]]
        names = [name for name, column in sample.items() if column.nunique() < 0.9 * column.count()]
        if len(names) > _MOST_REPEATING:
            likely_ids = sorted(names, key=lambda name: _likelihood_as_id(sample[name]), reverse=True)
            names = [name for name in names if name in likely_ids[:_MOST_REPEATING]]
        return {name: pd.factorize(self.X[name], sort=True)[0].astype(np.int32) for name in names}

    def features(self, rows: np.ndarray, without: str | None) -> np.ndarray:
        """Numbers, and an indicator for each common category."""
        numeric = [position for position, name in enumerate(self.numeric_names) if name != without]
        categories = (codes for name, codes in self.repeating.items() if name not in [*self.numeric_names, without])
        return np.hstack([self.numbers[rows][:, numeric], *(_indicators(codes[rows]) for codes in categories)])

    def targets(self, rows: np.ndarray) -> np.ndarray:
        """Rows × outputs: the ranks of a number, or an indicator for each common class."""
        return _indicators(self.labels[rows]) if self._y.dtype == object else rankdata(self._y[rows])[:, None]
