"""The ways in which a table's rows might depend on each other. Listing them needs no model of the target."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from texture_gafs.data.leakage import time_order
from texture_gafs.data.leakage.constants import LEAKAGE
from texture_gafs.data.leakage.distinct_rows import DistinctRows
from texture_gafs.data.leakage.grouping import Grouping
from texture_gafs.data.leakage.holdout_cost import sample_of_blocks
from texture_gafs.data.leakage.identifiers import is_numbering
from texture_gafs.data.leakage.linking import can_be_split, classes_span_groups
from texture_gafs.data.leakage.near_copies import cuts_of
from texture_gafs.stats.splits import FOLDS
from texture_gafs.utils.formatting import show

_ROWS_A_PERIOD = 4
_SLIPS = 0.02  # the share of typing errors that a design may have
_TOGETHER = "stay on one side of every split"
_LATER = "so each split tests later rows"


class Candidate(NamedTuple):
    """`blocks` numbers the rows that would be held out together, and `grouping` says so to the splitter.

    Attributes
    ----------
    if_smooth : the grouping if adjacent blocks are alike in their errors. None for an honest factor, such as age
    column : the feature that gives the blocks, if one does
    least_share, least_loss : what holding the blocks out must cost
    """

    blocks: np.ndarray
    grouping: Grouping
    if_smooth: Grouping | None
    column: str | None = None
    least_share: float = LEAKAGE.least_share
    least_loss: float = 0.0


def _are_groups(blocks: np.ndarray, rows: DistinctRows) -> bool:
    """Whether there are enough to fill the folds, most rows have fellows, and the blocks are not just the classes."""
    own = blocks[rows.distinct]
    sizes = np.bincount(own[own >= 0])
    has_fellows = sizes[sizes > 1].sum() >= len(own) / 2
    return (
        len(sizes) >= FOLDS
        and has_fellows
        and can_be_split(own)
        and classes_span_groups(own, rows.labels[rows.distinct])
    )


# Subjects that a column names


def _likeness(name: str, sample: np.ndarray, rows: DistinctRows) -> np.ndarray:
    """For each other feature, the share of its variance that a level's rows share, and the next level's do not."""
    levels = rows.repeating[name][sample]
    features = rows.features(sample, name)
    firsts = np.flatnonzero((np.diff(levels) == 0) & (levels[:-1] < levels[-1]))
    next_start = np.searchsorted(levels, levels[firsts], "right")
    in_next_level = rows.rng.integers(next_start, np.searchsorted(levels, levels[next_start], "right"))
    within = np.square(features[firsts] - features[firsts + 1]).sum(axis=0)
    across = np.square(features[firsts] - features[in_next_level])
    varies = np.count_nonzero(across, axis=0) > max(LEAKAGE.clear_count, len(firsts) / 10)  # unlike bands of the column
    return 1 - within[varies] / across[:, varies].sum(axis=0)


def _n_pairs(keys: np.ndarray) -> float:
    sizes = np.bincount(pd.factorize(keys)[0])
    return float(sizes @ (sizes - 1) / 2)


def _occasions(name: str, sample: np.ndarray, rows: DistinctRows) -> list[str]:
    """The columns of which a level never has a value twice, as it would by chance: each subject is measured once."""
    levels = rows.repeating[name][sample].astype(np.int64)
    share_of_fellows = _n_pairs(levels) / (len(levels) * (len(levels) - 1) / 2)
    found = []
    for other, codes in rows.repeating.items():
        own = codes[sample] + 1
        expected = share_of_fellows * _n_pairs(own)
        if expected >= LEAKAGE.clear_count and _n_pairs(levels * (own.max() + 1) + own) <= _SLIPS * expected:
            found.append(other)
    return found


def _is_in_runs(name: str, rows: DistinctRows) -> bool:
    levels = rows.repeating[name]
    return bool(np.count_nonzero(np.diff(levels)) < 2 * levels.max())


def _is_id(name: str, rows: DistinctRows) -> bool:
    """A finely rounded measurement has as many digits as an id, but neither fills its range nor comes in runs."""
    column = rows.X[name]
    return column.dtype == object or is_numbering(column, may_have_gaps=_is_in_runs(name, rows))


def _has_design_of_subjects(name: str, rows: DistinctRows) -> bool:
    """Its levels are near-copies, have attributes, or are measured once an occasion. An honest category's are not."""
    levels = rows.repeating[name]
    sample = sample_of_blocks(levels, rows)
    likeness = _likeness(name, sample, rows)
    are_copies = likeness.size and np.median(likeness) > LEAKAGE.copy_likeness
    occasions = _occasions(name, sample, rows)
    if levels.max() + 1 >= LEAKAGE.many_levels:
        return bool(are_copies or occasions or (likeness > LEAKAGE.attribute_likeness).any())
    is_followed = _is_in_runs(name, rows) and any(rows.X[each].dtype != object for each in occasions)
    return _is_id(name, rows) and bool(are_copies or is_followed)


def _periods(values: np.ndarray, rows: DistinctRows) -> np.ndarray | None:
    """Times, if a column's runs are days, say, and no subjects: the mean of each resembles that of the last."""
    if np.isnan(values).any():
        return None
    runs = np.append(0, np.diff(values) != 0).cumsum()
    if runs[-1] > len(runs) / 2:
        return None
    means = pd.DataFrame(rows.measurements).groupby(runs).mean().to_numpy()
    if not time_order.measurement_follows_on(np.arange(len(means)), means, np.zeros(len(means), int), rows.rng):
        return None
    return values if time_order.is_in_order(values) else runs.astype(float)


def _of_column(name: str, rows: DistinctRows) -> Candidate | None:
    column = rows.X[name]
    levels = rows.repeating[name]
    is_text = column.dtype == object
    is_id = _is_id(name, rows)
    is_long_numbering = is_id and not is_text and levels.max() + 1 >= LEAKAGE.many_levels
    if not (is_long_numbering or _has_design_of_subjects(name, rows)):
        return None
    least_share = LEAKAGE.least_share_of_id if is_id else LEAKAGE.least_share
    if not is_text and (times := _periods(column.to_numpy(), rows)) is not None:
        how = f"The rows of each {show(name)} resemble those of the one before, {_LATER}."
        series = Grouping(None, times, name, how, is_in_doubt=True)
        return Candidate(levels, series, series, name, least_share)
    how = f"Rows with the same {show(name)} seem to be of one subject, and {_TOGETHER}."
    # A measurement that is the same in all of a subject's rows, such as an age, is still a measurement.
    names_subjects = is_text or is_numbering(column)
    subjects = Grouping(column.to_numpy(), None, name if names_subjects else None, how, is_in_doubt=True)
    # Subjects are often numbered in order of their size or outcome, so in a panel a smooth effect proves nothing.
    is_panel = is_id and _is_in_runs(name, rows) and _occasions(name, sample_of_blocks(levels, rows), rows)
    return Candidate(levels, subjects, subjects if is_text or is_panel else None, name, least_share)


def by_columns(rows: DistinctRows, of_ids: bool) -> Iterator[Candidate]:
    """Either text and numberings, or measurements."""
    names = (
        name for name, levels in rows.repeating.items() if _is_id(name, rows) == of_ids and _are_groups(levels, rows)
    )
    return filter(None, (_of_column(name, rows) for name in names))


# Subjects with no id


def by_attributes(rows: DistinctRows) -> Iterator[Candidate]:
    """A subject's attributes were joined to each of its rows, so their combinations repeat."""
    coarse = {name: codes for name, codes in rows.repeating.items() if codes.max() < len(codes) / 4}
    if not 2 <= len(coarse) < rows.X.shape[1]:
        return
    blocks = pd.DataFrame(coarse).groupby(list(coarse), sort=False).ngroup().to_numpy()
    sizes = np.bincount(blocks[rows.distinct])
    chance = np.prod([np.square(np.bincount(codes + 1) / len(codes)).sum() for codes in coarse.values()])
    repeat_often = sizes @ (sizes - 1.0) >= LEAKAGE.profile_excess * chance * len(rows.distinct) ** 2
    if repeat_often and len(sizes) >= LEAKAGE.many_levels and sizes[sizes > 1].sum() >= 0.9 * sizes.sum():
        how = f"Rows with the same attributes seem to be of one subject, and {_TOGETHER}."
        if _are_groups(blocks, rows):
            grouping = Grouping(blocks, description=how, is_in_doubt=True)
            yield Candidate(blocks, grouping, grouping)


def by_near_copies(rows: DistinctRows) -> Iterator[Candidate]:
    """Clusters are numbered along their tree. Adjacent ones that are alike are only the parts of a class."""
    shuffled = rows.rng.permutation(rows.distinct)
    for cut in cuts_of(rows.measurements[shuffled], rows.rng):
        blocks = np.full(len(rows.X), -1)
        blocks[shuffled[cut.probed]] = cut.clusters
        group_of = np.zeros(rows.copies.max() + 1, int)
        group_of[rows.copies[shuffled]] = cut.groups
        groups = group_of[rows.copies]
        if _are_groups(groups, rows):
            how = f"The rows fall into {len(np.unique(cut.groups)):,} groups of near-copies, which {_TOGETHER}."
            grouping = Grouping(groups, description=how, is_in_doubt=True)
            if cut.is_clear:
                yield Candidate(blocks, grouping, grouping)
            else:
                yield Candidate(blocks, grouping, None, least_loss=LEAKAGE.least_loss)


# Series


def by_order(rows: DistinctRows, orders: dict[str, np.ndarray]) -> Iterator[Candidate]:
    """Those of the orders in which a measurement follows on from the row before. The file's own has no name."""
    for name, times in orders.items():
        order = rows.distinct[np.argsort(times[rows.distinct], kind="stable")]
        if time_order.is_sorted_by_class(order, rows.numbers, rows.labels):
            continue
        if time_order.measurement_follows_on(order, rows.measurements, rows.labels, rows.rng):
            blocks = np.full(len(times), -1)
            blocks[order] = np.arange(len(order)) // _ROWS_A_PERIOD
            how = f"In order of {show(name) if name else 'the file'}, each row resembles the last, {_LATER}."
            grouping = Grouping(None, times, name or None, how, is_in_doubt=True)
            yield Candidate(blocks, grouping, grouping, name or None)
