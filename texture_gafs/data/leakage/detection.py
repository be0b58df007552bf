"""Find how a table's rows depend on each other."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from texture_gafs.data.leakage import subjects, time_order
from texture_gafs.data.leakage.grouping import Grouping
from texture_gafs.data.leakage.identifiers import (
    Screened,
    are_more_than_chance,
    is_numbering,
    may_be_time_stamp,
    other_names,
    row_numbers,
)
from texture_gafs.data.leakage.linking import (
    agreement,
    joined,
    joined_while_splittable,
    normal_scores,
    pairs_within,
)
from texture_gafs.data.leakage.repeated_measures import find_subjects
from texture_gafs.errors import listed
from texture_gafs.utils.formatting import show

_SAMPLED_ROWS = 20_000
_MOST_COLUMNS = 500
_MOST_CATEGORIES = 12


@dataclass
class Rows:
    """A table's features and its labels, as positions. `copies` gives equal rows one number."""

    X: pd.DataFrame
    labels: np.ndarray
    copies: np.ndarray
    rng: np.random.Generator = field(default_factory=lambda: np.random.default_rng(0))

    def __post_init__(self) -> None:
        self._numeric = np.array(
            [name for name, kind in self.X.dtypes.items() if kind.kind == "f"][:_MOST_COLUMNS], object
        )
        self._scores = normal_scores(self.X[self._numeric].to_numpy(), self.rng)
        self._firsts = np.flatnonzero(~pd.Series(self.copies).duplicated().to_numpy())
        self._shuffled = self.rng.permutation(self._firsts)
        # In coarse columns, rows clump and repeat whatever their source.
        is_fine = np.count_nonzero(np.diff(np.sort(self._scores[self._shuffled[:300]], axis=0), axis=0), axis=0) >= 10
        self._measured = self._scores if is_fine.all() else self._scores[:, is_fine]

    def _periods(self, values: np.ndarray) -> np.ndarray | None:
        """Times, if a column's runs are days, say, and no subjects: the mean of each resembles that of the last."""
        if values.dtype == object or np.isnan(values).any():
            return None
        runs = np.append(0, np.diff(values) != 0).cumsum()
        if runs[-1] > len(runs) / 2:
            return None
        comes_round = runs[-1] >= 2 * len(np.unique(values))  # as the day of the month does
        if comes_round and self._follows(runs):
            return runs.astype(float)
        means = pd.DataFrame(self._measured).groupby(runs).mean().to_numpy()
        if not time_order.measurement_follows_on(np.arange(len(means)), means, np.zeros(len(means), int), self.rng):
            return None
        return values if time_order.is_in_order(values) else runs.astype(float)

    def by_design(self) -> Grouping | None:
        found = find_subjects(self.X.iloc[:, :_MOST_COLUMNS], self.labels, self.rng)
        if found is None:
            return None
        if not isinstance(found, str):
            how = "Rows with the same attributes seem to be of one subject, and stay on one side of every split."
            return Grouping(found, description=how, is_in_doubt=True)
        values = self.X[found].to_numpy()
        if (times := self._periods(values)) is not None:
            how = f"The rows are in order of {show(found)}, so each split tests later rows."
            return Grouping(times=times, column=found, description=how, is_in_doubt=True)
        how = f"Rows with the same {show(found)} seem to be of one subject, and stay on one side of every split."
        # A number with a fraction may tell subjects apart, but is still a measurement.
        is_id = values.dtype == object or is_numbering(self.X[found]) or not np.nansum(values % 1)
        return Grouping(values, column=found if is_id else None, description=how, is_in_doubt=True)

    def _by_value(self) -> Grouping | None:
        rows = self._shuffled[:_SAMPLED_ROWS]
        X = self.X.iloc[rows, :_MOST_COLUMNS]
        blocks = [self._scores[rows]]
        owners = list(self._numeric)
        for name in (name for name, kind in X.dtypes.items() if kind.kind != "f"):
            codes = pd.factorize(X[name])[0]
            blocks.append(
                np.float32(np.sqrt(2)) * (codes[:, None] == np.argsort(-np.bincount(codes + 1))[:_MOST_CATEGORIES] - 1)
            )
            owners += [name] * blocks[-1].shape[1]
        name = subjects.subject_column(X, np.hstack(blocks), np.array(owners, object), self.labels[rows], self.rng)
        if name is None:
            return None
        how = f"Rows with the same {show(name)} resemble each other, and stay on one side of every split."
        # A measurement that is the same for all of a subject's rows, such as an age, is still a measurement.
        is_id = self.X[name].dtype == object or is_numbering(self.X[name])
        return Grouping(self.X[name].to_numpy(), column=name if is_id else None, description=how, is_in_doubt=True)

    def _by_likeness(self) -> Grouping | None:
        found = subjects.near_copies(self._measured[self._shuffled], self.labels[self._shuffled], self.rng)
        if found is None:
            return None
        group_of = np.zeros(self.copies.max() + 1, int)
        group_of[self.copies[self._shuffled]] = found
        how = (
            f"The rows fall into {len(set(found.tolist())):,} groups of near-copies, "
            f"which stay on one side of every split."
        )
        return Grouping(group_of[self.copies], None, None, how, True)

    def _follows(self, times: np.ndarray) -> bool:
        in_order = self._firsts[np.argsort(times[self._firsts], kind="stable")]
        if not time_order.is_a_series(in_order, self._measured, self.labels, self.rng):
            return False
        return not time_order.is_sorted_by_class_within_a_column(in_order, self._scores, self.labels)

    def by_time(self, dates: dict[str, np.ndarray], counters: dict[str, np.ndarray]) -> Grouping | None:
        for name, times in dates.items():
            is_sorted_by_class = (
                np.count_nonzero(np.diff(self.labels[np.argsort(times, kind="stable")])) <= self.labels.max()
            )
            if not is_sorted_by_class and (time_order.is_in_order(times) or self._follows(times)):
                return Grouping(
                    None, times, name, f"The rows are in order of {show(name)}, so each split tests later rows."
                )
        for name, times in {**counters, "": np.arange(len(self.X), dtype=float)}.items():
            if self._follows(times):
                how = (
                    f"In order of {show(name) if name else 'the file'}, each row resembles "
                    f"the last, so each split tests later rows."
                )
                return Grouping(None, times, name or None, how, True)
        return None

    def grouping(self, dates: dict[str, np.ndarray], counters: dict[str, np.ndarray]) -> Grouping:
        """`dates` and `counters` are columns that may give the order of time."""
        subjects_found = self.by_design() or self._by_value()
        return subjects_found or self.by_time(dates, counters) or self._by_likeness() or Grouping()


class Leakage(NamedTuple):
    """How to split a table, and the further columns that rules must not use."""

    grouping: Grouping
    left_out: list[str]
    notes: list[str]


def _times_in(columns: dict[str, pd.Series], names: list[str]) -> dict[str, np.ndarray]:
    parsed = {name: time_order.as_times(columns[name].ffill().bfill()) for name in names[:3]}
    return {name: times for name, times in parsed.items() if times is not None}


def _by_ids(ids: dict[str, pd.Series], rows: Rows) -> Grouping:
    """All are kept whole if that leaves something to split. The one that tells most of the target comes first."""
    codes = {name: joined([column.to_numpy()]) for name, column in ids.items()}
    shuffled = rows.rng.permutation(len(rows.labels))

    def purity(name: str) -> float:
        pairs = pairs_within(np.asarray(codes[name])[shuffled], rows.rng, _SAMPLED_ROWS)
        return agreement(*rows.labels[shuffled[pairs]])

    names = sorted(ids, key=purity, reverse=True)
    unnamed = rows.by_design() or Grouping()
    if (name := unnamed.group_column) and rows.X[name].nunique() > max(column.nunique() for column in ids.values()):
        codes[name] = joined([unnamed.groups])
        names.insert(0, name)
    groups = joined_while_splittable([codes[name] for name in names])
    whole = [show(name) for name in names if pd.Series(groups).groupby(codes[name]).nunique().max() == 1]
    description = f"Rows with the same {' or '.join(whole)} stay on one side of every split."
    return Grouping(groups, column=names[0], description=description)


def _found_grouping(rows: Rows, screened: Screened, columns: dict[str, pd.Series]) -> Grouping:
    if screened.repeating:
        return _by_ids({name: columns[name] for name in screened.repeating}, rows)
    counters = [name for name in screened.identifiers if columns[name].dtype != object]
    counters += [name for name, column in rows.X.iloc[:, :200].items() if may_be_time_stamp(column)]
    return rows.grouping(_times_in(columns, screened.dates), _times_in(columns, counters))


def _stated_grouping(rows: Rows, screened: Screened, columns: dict[str, pd.Series]) -> Grouping:
    """By ids and dates alone. An id that only the copies of one row share names no group."""
    is_first = ~pd.Series(rows.copies).duplicated().to_numpy()
    ids = {name: columns[name] for name in screened.repeating if columns[name][is_first].dropna().duplicated().any()}
    found = _by_ids(ids, rows) if ids else rows.by_time(_times_in(columns, screened.dates), {})
    return Grouping() if found is None or found.is_in_doubt else found


def _are_cells(copies: np.ndarray, labels: np.ndarray) -> bool:
    """Of a contingency table. With one class of a cell held out, a model would learn that the cell has none of it."""
    n_cells = copies.max() + 1
    return bool(
        1 < n_cells <= 0.8 * len(copies) and not pd.DataFrame({"cell": copies, "label": labels}).duplicated().any()
    )


def find_leakage(
    X: pd.DataFrame,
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
        grouping = _stated_grouping(Rows(X, labels, lines), screened, columns)
    else:
        copies = np.arange(len(X)) if has_images else row_numbers(X)
        grouping = _found_grouping(Rows(X, labels, copies), screened, columns)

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
