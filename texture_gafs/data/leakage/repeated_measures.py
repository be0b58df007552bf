"""Tell a subject's id from an honest factor, such as age or dose, by the design of the table.

A subject is measured once on each occasion, or has attributes that never change, or has an effect on the target that
the next number up knows nothing of. The effect of an honest number is smooth, and an honest category has few levels.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from texture_gafs.data.leakage.identifiers import is_numbering
from texture_gafs.data.leakage.linking import (
    MANY_GROUPS,
    agreement,
    can_be_split,
    classes_span_groups,
    pairs_within,
)

_FEWEST_SUBJECTS = 5  # one for each fold
_SURELY_NO_FACTOR = 100  # levels, numbered in the order of the file
_MOST_ROWS_A_SUBJECT = 25  # on average; a category with more is worth learning
_MOST_COLUMNS = 100
_SAMPLED_ROWS = 20_000
_CLEAR_COUNT = 8  # none of this many expected events happen by chance once in 3,000 tables
_SLIPS = 0.02  # the share of typing errors that a design may have
_STANDARD_ERRORS = 4
_LEAST_VARIANCE_RATIO = 1.5  # in a long table, a few duplicate rows make a smaller one significant


class _Effect(NamedTuple):
    """Of a column's levels on the target. A smooth one changes little from a level to the next."""

    is_smooth: bool
    is_jagged: bool


class _Candidate(NamedTuple):
    name: str
    is_smooth: bool
    n_levels: int
    is_numbering: bool


def _effect(levels: np.ndarray, labels: np.ndarray) -> _Effect:
    """A one-way analysis of variance of the classes, with von Neumann's ratio of the levels' means."""
    levels = np.unique(levels, return_inverse=True)[1]
    sizes = np.bincount(levels)
    n_classes = labels.max() + 1
    counts = np.bincount(levels * n_classes + labels, minlength=len(sizes) * n_classes).reshape(-1, n_classes)
    shares = counts / sizes[:, None]
    within = (counts * (1 - shares)).sum() / max(len(labels) - len(sizes), 1)
    between = sizes @ np.square(shares - counts.sum(axis=0) / len(labels)).sum(axis=1) / max(len(sizes) - 1, 1)
    steps = np.square(np.diff(shares, axis=0)).sum(axis=1) / (1 / sizes[1:] + 1 / sizes[:-1])
    successive = steps.sum() / max(len(steps), 1)
    is_smooth = successive < 0.6 * between and between > 2 * within
    is_jagged = successive > within * max(_LEAST_VARIANCE_RATIO, 1 + _STANDARD_ERRORS * np.sqrt(3 / len(sizes)))
    return _Effect(bool(is_smooth), bool(is_jagged and not is_smooth))


def _cycles(levels: np.ndarray) -> bool:
    """Whether a column counts up again and again down the file, as the days of each subject do."""
    return bool(np.mean(np.diff(levels) > 0) > 0.7)


def _rows_of_first_levels(levels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A sample of whole levels, since one of rows would part a subject's rows."""
    last = np.searchsorted(np.bincount(levels[levels >= 0]).cumsum(), _SAMPLED_ROWS)
    rows = np.flatnonzero((levels >= 0) & (levels <= max(last, _SURELY_NO_FACTOR)))
    return rng.permutation(rows)[:_SAMPLED_ROWS]


class _Design:
    """The columns that repeat their values, as codes in the order of those values."""

    def __init__(self, X: pd.DataFrame, labels: np.ndarray, rng: np.random.Generator) -> None:
        sample = X.iloc[rng.permutation(len(X))[:_SAMPLED_ROWS]]
        repeating = [name for name, column in sample.items() if column.nunique() < 0.99 * column.count()]
        self.X = X
        self.labels = labels
        self.rng = rng
        self.codes = {name: pd.factorize(X[name], sort=True)[0].astype(np.int32) for name in repeating[:_MOST_COLUMNS]}
        self.sizes = {name: np.bincount(codes + 1) for name, codes in self.codes.items()}
        self.chance = {name: np.square(sizes / len(X)).sum() for name, sizes in self.sizes.items()}

    def _chance_among(self, name: str, other: str) -> float:
        """That two rows which have a level of `name` agree in `other`. Columns are often missing together."""
        if not self.sizes[name][0]:
            return self.chance[other]
        codes = self.codes[other][self.codes[name] >= 0]
        return np.square(np.bincount(codes + 1) / len(codes)).sum()

    def _occasions(self, name: str, pairs: np.ndarray) -> list[str]:
        """The columns of which a level never has a value twice, as it would by chance."""
        found = []
        for other, codes in self.codes.items():
            expected = self._chance_among(name, other) * pairs.shape[1]
            n_equal = np.count_nonzero(codes[pairs[0]] == codes[pairs[1]])
            if other != name and expected >= _CLEAR_COUNT / 2 and n_equal <= _SLIPS * expected:
                is_complete = (len(self.sizes[name]) - 1) * (len(self.sizes[other]) - 1) <= len(self.X)
                if is_complete or expected >= _CLEAR_COUNT:
                    found.append(other)
        return found

    def _n_attributes(self, name: str, pairs: np.ndarray, rows: np.ndarray) -> int:
        """How many columns are constant within a level, and no mere bands or recodings of it."""
        one_of_each = rows[np.unique(self.codes[name][rows], return_index=True)[1]]
        count = 0
        for other, codes in self.codes.items():
            expected = (1 - self._chance_among(name, other)) * pairs.shape[1]
            n_different = np.count_nonzero(codes[pairs[0]] != codes[pairs[1]])
            if expected >= _CLEAR_COUNT and n_different <= _SLIPS * expected:
                values = codes[one_of_each]
                if other != name and np.count_nonzero(np.diff(values)) > len(np.unique(values)) + 2:
                    count += 1
        return count

    def _is_followed_over(self, occasion: str, rows: np.ndarray) -> bool:
        is_number = self.X[occasion].dtype != object
        return is_number and _effect(self.codes[occasion][rows], self.labels[rows]).is_smooth

    def candidate(self, name: str) -> _Candidate | None:
        """The column, if it may name subjects."""
        levels = self.codes[name]
        sizes = self.sizes[name][1:]
        if len(sizes) < _FEWEST_SUBJECTS or sizes.max() > len(levels) / 3 or sizes[sizes > 1].sum() < len(levels) / 2:
            return None
        rows = _rows_of_first_levels(levels, self.rng)
        pairs = rows[pairs_within(levels[rows], self.rng, _SAMPLED_ROWS)]
        is_text = self.X[name].dtype == object
        if not is_text and self.X[name].min() < 0:
            return None
        is_in_runs = int(np.count_nonzero(np.diff(levels))) < 2 * len(sizes)
        # A finely rounded measurement has as many digits as an id, but neither fills its range nor comes in runs.
        is_numbered = not is_text and is_numbering(self.X[name], may_have_gaps=is_in_runs)
        effect = _effect(levels[rows], self.labels[rows])
        is_smooth = effect.is_smooth and not is_text
        may_be_occasion = not is_text and not is_in_runs and len(sizes) < _SURELY_NO_FACTOR
        is_occasion = may_be_occasion and (not is_numbered or (_cycles(levels) and not effect.is_jagged))
        occasions = [] if is_occasion else self._occasions(name, pairs)
        if is_smooth:  # as an id is in a file that was sorted by outcome before it was numbered
            is_subject = bool(occasions) and is_numbered and len(sizes) >= _SURELY_NO_FACTOR
        elif len(sizes) < MANY_GROUPS:
            is_subject = any(self._is_followed_over(occasion, rows) for occasion in occasions)
        else:
            is_small = len(levels) <= _MOST_ROWS_A_SUBJECT * len(sizes)
            looks_like_id = is_numbered or (is_text and is_small)
            has_attributes = self._n_attributes(name, pairs, rows) >= (1 if looks_like_id else 2)
            is_subject = bool(occasions) or has_attributes or (is_numbered and effect.is_jagged)
        if not is_subject or not classes_span_groups(levels[rows], self.labels[rows]):
            return None
        return _Candidate(name, is_smooth, len(sizes), is_text or is_numbered)

    def profiles(self) -> np.ndarray | None:
        """Subjects with no id, whose attributes were joined to each of their rows."""
        coarse = [name for name, sizes in self.sizes.items() if len(sizes) <= len(self.X) / 4]
        if not 2 <= len(coarse) < self.X.shape[1]:
            return None
        groups = self.X.groupby(coarse, dropna=False, sort=False).ngroup().to_numpy()
        sizes = np.bincount(groups)
        n_pairs = sizes @ (sizes - 1.0)
        by_chance = len(groups) ** 2 * np.prod([self.chance[name] for name in coarse])
        is_small = len(groups) <= _MOST_ROWS_A_SUBJECT * len(sizes)
        if not is_small or sizes[sizes > 1].sum() < 0.9 * len(groups) or n_pairs < 5 * by_chance:
            return None
        is_pure = agreement(*self.labels[pairs_within(groups, self.rng, _SAMPLED_ROWS)]) > 0.5
        return groups if is_pure and len(sizes) >= MANY_GROUPS and can_be_split(groups) else None


def find_subjects(X: pd.DataFrame, labels: np.ndarray, rng: np.random.Generator) -> str | np.ndarray | None:
    """The column that names subjects or, failing that, a number for each row that a subject's rows share."""
    design = _Design(X, labels, rng)
    candidates = list(filter(None, map(design.candidate, design.codes)))
    if not candidates:
        return design.profiles()
    # Of subjects and the items or days that they are crossed with, there are more subjects.
    return max(candidates, key=lambda each: (not each.is_smooth, each.n_levels, each.is_numbering)).name
