"""Rows in time order: dates in any spelling, and series in which each row resembles the one before."""

import re
import warnings

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from texture_gafs.data.leakage.constants import LEAKAGE

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    rf"([a-z]+,? )?(\d{{1,4}}([-/.])\d\d?\3\d{{1,4}}|(19|20)\d\d[-/]\d\d|\d\d?(st|nd|rd|th|\.)?[-/ "
    rf"]?{_MONTH}[-/, ]*\d{{2,4}}"
    rf"|{_MONTH}[-/ ]\d{{1,4}}((st|nd|rd|th)?,? \d{{2,4}})?|\d\d?:\d\d(:\d\d(\.\d+)?)?|\d{{8}}T\d+Z?)($|[ T,_].*)",
    re.IGNORECASE,
)
_SHORT_YEARS = [
    day + clock
    for day in ("%d/%m/%y", "%m/%d/%y", "%y/%m/%d", "%d/%b/%y", "%b/%y")
    for clock in ("", " %H:%M", " %H:%M:%S")
]
_MOST_TO_GUESS_SINGLY = 50_000
_PAIRS = 4000
_FEWEST_STEPS = 50


def looks_like_dates(column: pd.Series) -> bool:
    known = column.iloc[:2000].dropna().iloc[:200] if column.dtype == object else ()
    return bool(len(known)) and all(_DATE.fullmatch(each) for each in known)


def as_times(column: pd.Series) -> np.ndarray | None:
    """Numbers that rise with time, or None if the column holds neither numbers nor dates.

    Where the spelling leaves day and month in doubt, the reading that puts the rows most nearly in order is taken.
    """
    if column.dtype != object:
        return column.to_numpy(float)
    codes, texts = pd.factorize(column)
    if not len(texts):
        return None
    with warnings.catch_warnings(action="ignore"):  # pandas remarks on each guess
        guesses = [guess_datetime_format(texts[0], dayfirst=first) for first in (False, True)]
        separator = (re.findall(r"[-./]", texts[0]) or ["/"])[0]
        readings = [
            {"format": each}
            for each in dict.fromkeys([*guesses, *(each.replace("/", separator) for each in _SHORT_YEARS)])
            if each
        ]
        fitting = [
            each for each in readings if pd.to_datetime(texts[:3], errors="coerce", utc=True, **each).notna().all()
        ]
        singly = []
        if len(texts) <= _MOST_TO_GUESS_SINGLY:
            singly = [{"format": "mixed", "dayfirst": first} for first in (False, True)]
        for attempts in (fitting, singly):
            parsed = (pd.to_datetime(texts, errors="coerce", utc=True, **each) for each in attempts)
            if found := [
                np.asarray((each - each.min()) / pd.Timedelta(seconds=1)) for each in parsed if each.notna().all()
            ]:
                seconds = min(found, key=lambda each: np.abs(np.diff(each)).sum())
                return np.append(seconds, np.nan)[codes]
    return None


def is_in_order(times: np.ndarray) -> bool:
    """Rising or falling down the file, but for a few slips, over enough different times to split at."""
    steps = np.diff(times[~np.isnan(times)])
    rises = np.count_nonzero(steps > 0)
    falls = np.count_nonzero(steps < 0)
    return bool(max(rises, falls) >= 9 and min(rises, falls) <= 0.02 * max(rises, falls))


def is_sorted_by_class(order: np.ndarray, scores: np.ndarray, labels: np.ndarray) -> bool:
    """Whether the classes, or the commonest, come in a run or two: in all, or within each value of a sorted column."""
    is_commonest = labels[order] == np.bincount(labels).argmax()
    if (
        np.count_nonzero(np.diff(labels[order])) <= 2 * (labels.max() + 1)
        or np.count_nonzero(np.diff(is_commonest)) <= 2
    ):
        return True
    sample = np.diff(scores[order[:: len(order) // _PAIRS + 1]], axis=0)
    for column in np.flatnonzero((sample >= 0).all(axis=0) ^ (sample <= 0).all(axis=0)):
        levels = pd.factorize(scores[order, column])[0]
        cells = 2 * levels + is_commonest
        if levels.max() < len(order) / 10 and np.count_nonzero(np.diff(cells)) < len(np.unique(cells)):
            return True
    return False


def measurement_follows_on(order: np.ndarray, scores: np.ndarray, labels: np.ndarray, rng: np.random.Generator) -> bool:
    """Whether some column is much more alike in neighbours of one class than a little further on."""
    if len(order) < _FEWEST_STEPS or not scores.size:
        return False
    labels = labels[order]
    lag = max(len(order) // 25, 5)
    steps = []
    for lags in (1, rng.integers(1, 2 * lag, _PAIRS)):
        starts = rng.integers(len(order) - 2 * lag, size=_PAIRS)
        is_alike = labels[starts] == labels[starts + lags]
        steps.append(np.square(scores[order[starts]] - scores[order[starts + lags]])[is_alike].mean(axis=0))
    by_chance = np.sqrt((8 + 2 * np.log(scores.shape[1] + 1)) * 2 / len(order))
    starts = rng.integers(len(order) - 1, size=_PAIRS)
    signs = np.sign(scores[order[starts + 1]] - scores[order[starts]])
    has_trend_only = (np.abs(signs.sum(axis=0)) > 0.8 * np.abs(signs).sum(axis=0)) | (steps[1] < 0.01)
    follows_on = (steps[0] < min(LEAKAGE.series_step, 1 - by_chance) * steps[1]) & ~has_trend_only
    places = np.arange(0, len(order), len(order) // _PAIRS + 1)
    with np.errstate(all="ignore"):  # a constant column has no correlation
        trends = pd.DataFrame(scores[order[places]][:, follows_on]).rank().corrwith(pd.Series(places)).abs().to_numpy()
    return bool((trends < LEAKAGE.sort_correlation).any())
