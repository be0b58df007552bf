"""Find how a table's rows depend on each other: list the candidates, and measure what holding each out costs."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from texture_gafs.data.leakage import candidates, time_order
from texture_gafs.data.leakage.candidates import Candidate
from texture_gafs.data.leakage.constants import LEAKAGE
from texture_gafs.data.leakage.distinct_rows import DistinctRows
from texture_gafs.data.leakage.grouping import Grouping
from texture_gafs.data.leakage.holdout_cost import cost_of_holding_out
from texture_gafs.data.leakage.identifiers import (
    Screened,
    are_more_than_chance,
    may_be_time_stamp,
    other_names,
    row_numbers,
)
from texture_gafs.data.leakage.linking import joined, joined_while_splittable
from texture_gafs.errors import listed
from texture_gafs.utils.formatting import show

_MOST_COUNTERS = 3  # whose order is tried, those that run down the file first


class Leakage(NamedTuple):
    """How to split a table, and the further columns that rules must not use."""

    grouping: Grouping
    left_out: list[str]
    notes: list[str]


def _times_in(columns: dict[str, pd.Series], names: list[str]) -> dict[str, np.ndarray]:
    parsed = {name: time_order.as_times(columns[name].ffill().bfill()) for name in names}
    return {name: times for name, times in parsed.items() if times is not None}


def _dearest(of_one_kind: Iterable[Candidate], rows: DistinctRows) -> Grouping | None:
    """Of the candidates that cost something to hold out."""
    found = None
    most = 0.0
    for candidate in of_one_kind:
        cost = cost_of_holding_out(candidate.blocks, rows, candidate.column, candidate.grouping.times is not None)
        grouping = candidate.if_smooth if cost.is_smooth else candidate.grouping
        is_enough = (
            cost.z >= LEAKAGE.least_z and cost.share >= candidate.least_share and cost.loss >= candidate.least_loss
        )
        if grouping is not None and is_enough and cost.loss > most:
            found = grouping
            most = cost.loss
    return found


def _by_ids(ids: dict[str, pd.Series], rows: DistinctRows) -> Grouping:
    """All are kept whole if that leaves something to split. The dearest to hold out comes first."""
    codes = {name: pd.factorize(column)[0] for name, column in ids.items()}
    names = sorted(ids, key=lambda name: -cost_of_holding_out(codes[name], rows).loss)
    keys = {name: ids[name].to_numpy() for name in names}
    unnamed = _dearest(candidates.by_columns(rows, of_ids=True), rows) or Grouping()
    if (name := unnamed.group_column) and rows.X[name].nunique() > max(column.nunique() for column in ids.values()):
        keys = {name: unnamed.groups} | keys
    groups = joined_while_splittable(list(keys.values()))
    whole = [show(name) for name, key in keys.items() if pd.Series(groups).groupby(key).nunique().max() == 1]
    description = f"Rows with the same {' or '.join(whole)} stay on one side of every split."
    return Grouping(groups, column=next(iter(keys)), description=description)


def _by_dates(dates: dict[str, np.ndarray], rows: DistinctRows) -> Grouping | None:
    """Dates that run down the file say so themselves. Others are candidates."""
    for name, times in sorted(dates.items(), key=lambda each: not time_order.is_in_order(each[1])):
        n_changes = np.count_nonzero(np.diff(rows.labels[np.argsort(times, kind="stable")]))
        if n_changes <= rows.labels.max():  # each class has a period of its own, so none could be tested later
            continue
        if time_order.is_in_order(times) or _dearest(candidates.by_order(rows, {name: times}), rows):
            return Grouping(
                None, times, name, f"The rows are in order of {show(name)}, so each split tests later rows."
            )
    return None


def _found_grouping(rows: DistinctRows, screened: Screened, columns: dict[str, pd.Series]) -> Grouping:
    """The kinds of candidate are tried from the most specific, since subjects in runs look like a series too."""
    if screened.repeating:
        return _by_ids({name: columns[name] for name in screened.repeating}, rows)
    counters = [name for name in screened.identifiers if columns[name].dtype != object]
    counters += [name for name, column in rows.X.items() if may_be_time_stamp(column)]
    counters.sort(key=lambda name: not columns[name].is_monotonic_increasing)
    orders = _times_in(columns, counters[:_MOST_COUNTERS]) | {"": np.arange(len(rows.X), dtype=float)}
    return (
        _dearest(candidates.by_columns(rows, of_ids=True), rows)
        or _dearest(candidates.by_columns(rows, of_ids=False), rows)
        or _dearest(candidates.by_attributes(rows), rows)
        or _by_dates(_times_in(columns, screened.dates), rows)
        or _dearest(candidates.by_order(rows, orders), rows)
        or _dearest(candidates.by_near_copies(rows), rows)
        or Grouping()
    )


def _stated_grouping(rows: DistinctRows, screened: Screened, columns: dict[str, pd.Series]) -> Grouping:
    """By ids and dates alone. An id that only the copies of one row share names no group."""
    firsts = {name: columns[name].iloc[rows.distinct].dropna() for name in screened.repeating}
    ids = {name: columns[name] for name in firsts if firsts[name].duplicated().any()}
    return _by_ids(ids, rows) if ids else _by_dates(_times_in(columns, screened.dates), rows) or Grouping()


def _are_cells(copies: np.ndarray, labels: np.ndarray) -> bool:
    """Of a contingency table. With one class of a cell held out, a model would learn that the cell has none of it."""
    n_cells = copies.max() + 1
    return bool(
        1 < n_cells <= 0.8 * len(copies) and not pd.DataFrame({"cell": copies, "label": labels}).duplicated().any()
    )


def find_leakage(
    X: pd.DataFrame,
    y: np.ndarray,
    labels: np.ndarray,
    *,
    columns: dict[str, pd.Series],
    screened: Screened,
    given: Grouping,
    trusted: list[str],
    shuffle: bool,
    has_images: bool,
    is_weighted: bool,
    lines: np.ndarray | None,
) -> Leakage:
    """`X` has the features that passed the screen, and `columns` all. The user vouches for those that are `trusted`.

    Counted rows have been repeated, and `lines` says which were one. They resemble each other by design.
    """
    copies = None
    if shuffle or given.is_given:
        grouping = given
    elif lines is not None:
        grouping = _stated_grouping(DistinctRows(X, y, labels, lines), screened, columns)
    else:
        copies = np.arange(len(X)) if has_images else row_numbers(X)
        grouping = _found_grouping(DistinctRows(X, y, labels, copies), screened, columns)

    names = [grouping.column] if grouping.column in X else []
    if grouping.group_column is not None:
        subjects_of = columns.get(grouping.group_column, grouping.groups)
        names += [name for name in other_names(X, subjects_of, labels) if name not in names]
    left_out = [str(name) for name in names if name not in trusted][: None if has_images else X.shape[1] - 1]
    notes = []
    if left_out:
        seem = "it seems" if len(left_out) == 1 else "they seem"
        notes.append(
            f"Not used in rules, as {seem} only to identify rows: {listed(list(map(show, left_out)))}. Undo with --use."
        )

    if copies is None or grouping.times is not None:
        copies = None
    elif is_weighted and _are_cells(row_numbers(X.drop(columns=left_out)), labels):
        copies = row_numbers(X.drop(columns=left_out))
        notes.append(
            "Rows that differ only in the target stay in one fold. If the weights count cases, give --counts instead."
        )
    elif are_more_than_chance(copies, X.drop(columns=left_out)):
        notes.append(f"{len(X) - copies.max() - 1:,} duplicate rows are kept in the same fold as their originals.")
    else:
        copies = None
    groups = joined([grouping.groups]) if grouping.is_given else joined_while_splittable([grouping.groups, copies])
    return Leakage(replace(grouping, groups=groups), left_out, notes)
