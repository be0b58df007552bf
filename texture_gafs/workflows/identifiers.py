"""Tell columns that merely identify rows, or groups of rows, from those that describe them."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from texture_gafs.dependence.linking import agreement
from texture_gafs.dependence.order import looks_like_dates
from texture_gafs.errors import listed

_IDENTIFYING = re.compile(
    r"(.* )?(id|timestamp|uuid|guid|idx|serial|serial number|serial no)|id .*|unnamed \d+|#|"
    r"(row|record|case|sample|subject|patient|specimen|customer|order|ticket|invoice|part|item|file|image)? ?"
    r"(|index|key|name|no|nr|num|number|code number)"
)
_ENOUGH_ROWS = 20  # below this, any measurement may be sorted or all different by chance
_ENOUGH_GROUPS = 10
_TOO_MANY_CATEGORIES, _MOST_ROWS_A_SUBJECT = 20, 25


def _has_identifying_name(name: str) -> bool:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()
    return bool(_IDENTIFYING.fullmatch(" ".join(re.split(r"[\s_.:-]+", words)).strip()))


def _is_counter(numbers: np.ndarray) -> bool:
    """Numbers that count up or down the file, or that are such a count shuffled."""
    steps = np.diff(numbers)
    if (numbers % 1 != 0).any():
        return bool(steps[0] != 0 and np.allclose(steps, steps[0]))
    is_dense = np.ptp(numbers) < 1.5 * len(numbers) and len(np.unique(numbers)) == len(numbers)
    is_regular = np.median(np.abs(steps)) <= 2 or np.ptp(steps) == 0  # unlike a measurement that was sorted on
    return bool(is_dense or (is_regular and ((steps > 0).all() or (steps < 0).all())))


def _why_it_names_rows(column: pd.Series) -> str | None:
    known = column.dropna()
    if len(known) <= 3 or known.nunique() < 0.9 * len(known):
        return None
    if known.dtype == object:
        return "nearly all different" if len(known) >= _ENOUGH_ROWS or known.is_unique else None
    if _has_identifying_name(str(column.name)) and (known % 1 == 0).all():
        return "an id"
    return "it counts the rows" if len(known) >= _ENOUGH_ROWS and _is_counter(known.to_numpy()) else None


def is_numbering(column: pd.Series) -> bool:
    """Whole numbers that run from about 0 or 1 with few gaps, or that are too large for a measurement."""
    values = column.dropna().unique()
    is_dense = np.ptp(values) < 1.5 * len(values) and values.min() in (0, 1)
    return bool((values % 1 == 0).all() and (is_dense or values.min() >= 100))


def _names_subjects(column: pd.Series, labels: np.ndarray) -> bool:
    """Text with many values, of few rows each, nearly all of which have one class. An honest category has more rows."""
    codes, values = pd.factorize(column) if column.dtype == object else (labels, ())
    if len(values) < max(_TOO_MANY_CATEGORIES, 3 * (labels.max() + 1)) or len(codes) > _MOST_ROWS_A_SUBJECT * len(
        values
    ):
        return False
    order = np.argsort(codes, kind="stable")
    places = np.flatnonzero((np.diff(codes[order]) == 0) & (codes[order][1:] >= 0))
    return len(places) >= len(codes) / 4 and agreement(labels[order[places]], labels[order[places + 1]]) > 0.9


def _why_an_identifier(column: pd.Series, labels: np.ndarray) -> str | None:
    if reason := _why_it_names_rows(column):
        return reason
    if _has_identifying_name(str(column.name)) and column.nunique() >= _ENOUGH_GROUPS:
        return "an id" if column.dtype == object or (column.dropna() % 1 == 0).all() else None
    return "each of its many values has one class" if _names_subjects(column, labels) else None


class Screened(NamedTuple):
    """The columns that rules must not use. `repeating` are the identifiers that several rows share."""

    identifiers: list[str]
    repeating: list[str]
    dates: list[str]
    notes: list[str]

    @property
    def left_out(self) -> list[str]:
        return self.identifiers + self.dates


def screen(columns: dict[str, pd.Series], labels: np.ndarray, doubted: list[str]) -> Screened:
    dates = [name for name in doubted if looks_like_dates(columns[name])]
    found = {name: why for name in doubted if name not in dates and (why := _why_an_identifier(columns[name], labels))}
    reasons = listed([f"{name} ({why})" for name, why in found.items()])
    notes = [f"Not used in rules, as they seem only to identify rows: {reasons}. Undo with --use."] if found else []
    notes += [f"Dates are not used in rules: {listed(dates)}. Give an age or a month as a number."] if dates else []
    return Screened(list(found), [name for name in found if columns[name].dropna().duplicated().any()], dates, notes)


def row_numbers(X: pd.DataFrame) -> np.ndarray:
    """A number for each row, which its copies share."""
    return pd.factorize(pd.util.hash_pandas_object(X, index=False))[0]


def are_more_than_chance(numbers: np.ndarray, X: pd.DataFrame) -> bool:
    """Whether rows repeat, although the columns have too many values for that to happen by chance."""
    n_distinct, n_copies = numbers.max() + 1, len(X) - numbers.max() - 1
    agreements = (np.square(column.value_counts(normalize=True, dropna=False)).sum() for _, column in X.items())
    return bool(n_copies and n_distinct**2 / 2 * np.prod(list(agreements)) < n_copies / 100)
