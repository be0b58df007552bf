"""Tell columns that merely identify rows, or groups of rows, from those that describe them.

No test here depends on a column's unit: numbers are judged in steps of their own last digit.
"""

import re
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import kruskal, kstest

from texture_gafs.data.leakage.linking import agreement
from texture_gafs.data.leakage.time_order import is_in_order, looks_like_dates
from texture_gafs.errors import listed

_SURE_NAME = re.compile(r"(.* )?(id|timestamp|uuid|guid|idx|serial|serial number|serial no)|id .*|unnamed \d+|#")
_LIKELY_NAME = re.compile(
    r"(row|record|case|sample|subject|patient|specimen|customer|order|ticket|invoice|part|item|file|image)? ?"
    r"(|index|key|name|no|nr|num|number|code number)"
)
_MOST_DIGITS = 13  # of an id or a time stamp, in milliseconds
_ENOUGH_ROWS = 20  # below this, any measurement may be sorted or all different by chance
_ENOUGH_NEIGHBOURS = 20  # half as many ties are expected, so none come by chance once in 20,000 columns
_ENOUGH_GROUPS = 10
_TOO_MANY_CATEGORIES = 20
_MOST_ROWS_A_SUBJECT = 25
_RELATED = 0.05
_LEAST_CODE = 500  # below that lie ages, weights and most other whole measurements


def in_own_steps(numbers: np.ndarray) -> np.ndarray | None:
    """Whole numbers with the same digits, so that 0.25 and 2500 both give 25. None if the digits do not end."""
    largest = np.abs(numbers).max(initial=0)
    if not 1e-290 < largest < np.inf:
        return None
    scaled = numbers * 10.0 ** (_MOST_DIGITS - 1 - np.floor(np.log10(largest) + 1e-12))
    if np.abs(scaled - np.rint(scaled)).max() > 0.01:
        return None
    steps = np.rint(scaled).astype(np.int64)
    divisor = str(np.gcd.reduce(steps))
    return steps // 10 ** (len(divisor) - len(divisor.rstrip("0")))


def _is_dense(steps: np.ndarray) -> bool:
    return bool(np.ptp(steps) < 1.5 * len(np.unique(steps)))


def _is_named_as_id(column: pd.Series) -> bool:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(column.name)).lower()
    name = " ".join(re.split(r"[\s_.:-]+", words)).strip()
    if _SURE_NAME.fullmatch(name):
        return True
    if not _LIKELY_NAME.fullmatch(name):
        return False
    if column.dtype == object:
        return True
    steps = in_own_steps(column.dropna().to_numpy())
    return steps is not None and (name != "index" or _is_dense(steps))  # an index is as often a measurement


def _is_counter(numbers: np.ndarray) -> bool:
    """Numbers that count up or down the file, or that are such a count shuffled."""
    gaps = np.diff(numbers)
    if gaps[0] != 0 and np.allclose(gaps, gaps[0], rtol=1e-5, atol=0):
        return True
    steps = in_own_steps(numbers)
    if steps is None:
        return False
    is_monotonic = (gaps > 0).all() or (gaps < 0).all()
    if is_monotonic and np.median(np.abs(np.diff(steps))) <= 2:  # unlike a measurement that was sorted on
        return True
    return len(np.unique(steps)) == len(steps) and _is_dense(steps)


def _never_collides(numbers: np.ndarray) -> bool:
    """All different, though a measurement with so many values one step apart would have ties as well."""
    steps = in_own_steps(numbers)
    if steps is None:
        return False
    gaps = np.diff(np.sort(steps))
    return bool(gaps.min() > 0 and np.count_nonzero(gaps == 1) >= _ENOUGH_NEIGHBOURS)


def is_numbering(column: pd.Series, may_have_gaps: bool = True) -> bool:
    """Numbers with few gaps that start at 0, 1 or past 100, or that have more digits than a measurement would."""
    steps = in_own_steps(column.dropna().unique())
    if steps is None:
        return False
    if _is_dense(steps):
        return bool(steps.min() in (0, 1) or steps.min() >= 100)
    return bool(may_have_gaps and steps.min() >= 10_000)


def may_be_time_stamp(column: pd.Series) -> bool:
    """Dates such as 20140131, or seconds since 1970: many digits, of which the first hardly change."""
    if column.dtype == object or not column.max() < 3 * column.min():
        return False
    steps = in_own_steps(column.dropna().to_numpy())
    return steps is not None and bool(steps.min() >= 1e7)


def _is_free_text(column: pd.Series) -> bool:
    if column.dtype != object:
        return False
    counts = column.value_counts()
    if len(counts) < _TOO_MANY_CATEGORIES or (counts == 1).sum() < counts.sum() / 4:
        return False
    return bool(np.median([len(text.split()) for text in counts.index[:1000]]) >= 3)


def _why_it_names_rows(column: pd.Series) -> str | None:
    known = column.dropna()
    if len(known) <= 3 or known.nunique() < 0.9 * len(known):
        return None
    if known.dtype == object:
        return "nearly all different" if len(known) >= _ENOUGH_ROWS or known.is_unique else None
    if _is_named_as_id(known):
        return "an id"
    if len(known) < _ENOUGH_ROWS:
        return None
    numbers = known.to_numpy()
    if _is_counter(numbers):
        return "it counts the rows"
    if may_be_time_stamp(known) and is_in_order(numbers):
        return "a time stamp"
    return "no number comes twice" if _never_collides(numbers) else None


def _names_subjects(column: pd.Series, labels: np.ndarray) -> bool:
    """Text with many values, of few rows each, nearly all of which have one class. An honest category has more rows."""
    if column.dtype != object:
        return False
    codes, values = pd.factorize(column)
    has_many_values = len(values) >= max(_TOO_MANY_CATEGORIES, 3 * (labels.max() + 1))
    if not has_many_values or len(codes) > _MOST_ROWS_A_SUBJECT * len(values):
        return False
    order = np.argsort(codes, kind="stable")
    places = np.flatnonzero((np.diff(codes[order]) == 0) & (codes[order][1:] >= 0))
    return len(places) >= len(codes) / 4 and agreement(labels[order[places]], labels[order[places + 1]]) > 0.9


def _why_an_identifier(column: pd.Series, labels: np.ndarray) -> str | None:
    if reason := _why_it_names_rows(column):
        return reason
    if _is_named_as_id(column) and column.nunique() >= _ENOUGH_GROUPS:
        return "an id"
    return "each of its many values has one class" if _names_subjects(column, labels) else None


def _bears_on(numbers: np.ndarray, labels: np.ndarray) -> bool:
    by_class = [numbers[labels == label] for label in np.unique(labels)]
    return len(by_class) > 1 and kruskal(*by_class).pvalue < _RELATED


def _reads_as_a_code(values: pd.Series, labels: np.ndarray) -> bool:
    """Of one value and one label for each subject, in the order of their ids. A measurement or a dose is none."""
    if values.dtype == object or _is_named_as_id(values):
        return True
    labels = labels[values.notna()]
    numbers = values.dropna().to_numpy()
    if (numbers % 1).any():
        return False
    if _is_dense(numbers) and is_numbering(values):
        return True
    if numbers.max() < _LEAST_CODE:
        return False
    gaps = np.diff(numbers)
    if ((gaps > 0).all() or (gaps < 0).all()) and np.ptp(gaps):  # given out one after another
        return True
    # Codes are drawn evenly from their range, where most measurements crowd in its middle or at one end.
    is_even = kstest((numbers - numbers.min()) / np.ptp(numbers), "uniform").pvalue > 0.05
    return is_even and not _bears_on(numbers, labels)


def other_names(X: pd.DataFrame, subjects: Any, labels: np.ndarray) -> list[str]:
    """The columns that name the same subjects: each has a value of its own in all its rows, but for a few slips."""
    codes = pd.factorize(np.asarray(subjects), sort=True)[0]
    rows = np.flatnonzero(codes >= 0)
    _, firsts, places = np.unique(codes[rows], return_index=True, return_inverse=True)
    if not _ENOUGH_GROUPS <= len(firsts) <= len(rows) / 1.5:
        return []
    found = []
    for name, column in X.items():
        values = column.iloc[rows[firsts]]
        if values.nunique() >= 0.9 * len(values):
            is_constant = np.mean(column.to_numpy()[rows] == values.to_numpy()[places]) >= 0.95
            if is_constant and _reads_as_a_code(values, labels[rows[firsts]]):
                found.append(str(name))
    return found


class Screened(NamedTuple):
    """The columns that rules must not use. `repeating` are the identifiers that several rows share."""

    left_out: list[str]
    identifiers: list[str]
    repeating: list[str]
    dates: list[str]
    notes: list[str]


def screen(columns: dict[str, pd.Series], labels: np.ndarray, is_only_evidence: bool) -> Screened:
    """A column that is all there is to learn from is left out only if it is free text."""
    dates = [] if is_only_evidence else [name for name, column in columns.items() if looks_like_dates(column)]
    texts = [name for name, column in columns.items() if name not in dates and _is_free_text(column)]
    others = [] if is_only_evidence else [name for name in columns if name not in dates and name not in texts]
    reasons = {name: reason for name in others if (reason := _why_an_identifier(columns[name], labels))}
    notes = []
    if reasons:
        named = listed([f"{name} ({reason})" for name, reason in reasons.items()])
        notes.append(f"Not used in rules, as they seem only to identify rows: {named}. Undo with --use.")
    if texts:
        notes.append(f"Free text is not used in rules: {listed(texts)}. Give what matters in it a column of its own.")
    if dates:
        notes.append(f"Dates are not used in rules: {listed(dates)}. Give an age or a month as a number.")
    repeating = [name for name in reasons if columns[name].dropna().duplicated().any()]
    return Screened([*reasons, *texts, *dates], list(reasons), repeating, dates, notes)


def row_numbers(X: pd.DataFrame) -> np.ndarray:
    """A number for each row, which its duplicates share."""
    return pd.factorize(pd.util.hash_pandas_object(X, index=False))[0]


def are_more_than_chance(numbers: np.ndarray, X: pd.DataFrame) -> bool:
    """Whether rows repeat, although the columns have too many values for that to happen by chance."""
    n_distinct = numbers.max() + 1
    n_duplicates = len(X) - n_distinct
    if not n_duplicates:
        return False
    agreements = [np.square(column.value_counts(normalize=True, dropna=False)).sum() for _, column in X.items()]
    by_chance = n_distinct**2 / 2 * np.prod(agreements)
    return bool(by_chance < min(n_duplicates / 100, n_distinct / 10))
