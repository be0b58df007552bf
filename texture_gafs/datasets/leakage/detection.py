"""Find how a table's rows depend on each other, and which of its columns leak the target."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from texture_gafs.datasets.leakage import subjects, time_order
from texture_gafs.datasets.leakage.grouping import Grouping
from texture_gafs.datasets.leakage.identifiers import (
    Screened,
    are_more_than_chance,
    is_numbering,
    may_be_time_stamp,
    row_numbers,
)
from texture_gafs.datasets.leakage.linking import joined, normal_scores
from texture_gafs.values import show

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
        return Grouping(self.X[name].to_numpy(), None, name, how, True)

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
        return time_order.is_a_series(in_order, self._measured, self.labels, self.rng)

    def _by_time(self, dates: dict[str, np.ndarray], counters: dict[str, np.ndarray]) -> Grouping | None:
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
        return self._by_value() or self._by_time(dates, counters) or self._by_likeness() or Grouping()

    def target_leaks(self, classes: list[Any]) -> list[str]:
        """A note for each column that alone tells the class, which may not be known when predicting."""
        rows = self._shuffled[: _SAMPLED_ROWS // 4]
        notes = []
        labels = self.labels[rows]
        sizes = np.bincount(labels)
        for name, column in self.X.iloc[rows, :_MOST_COLUMNS].items() if len(rows) >= 30 else ():
            codes = pd.factorize(column, sort=column.dtype != object)[0]
            for is_own, state in ((codes >= 0, "filled"), (codes < 0, "empty"))[: 1 + (len(sizes) == 2)]:
                own = np.unique(labels[is_own])
                if len(own) == 1 and is_own.sum() >= max(10, sizes[own[0]] / 2) and sizes[own[0]] <= len(rows) - 10:
                    notes.append(f"{show(str(name))} is {state} only for the class {show(classes[own[0]])}.")
                    break
            else:
                n_changes = np.count_nonzero(np.diff(labels[np.argsort(codes, kind="stable")]))
                n_runs = len(sizes) if column.dtype != object else min(codes.max() + 2, len(rows) // 5)
                if n_changes < n_runs + 0.02 * (len(rows) - sizes.max()) and n_changes < (len(rows) - sizes.max()) / 2:
                    notes.append(f"{show(str(name))} alone gives the class.")
        return [f"{note} If it is not known when predicting, leave it out with --drop." for note in notes[:3]]


class Leakage(NamedTuple):
    """How to split a table, and the further columns that rules must not use."""

    grouping: Grouping
    left_out: list[str]
    notes: list[str]


def _times_in(columns: dict[str, pd.Series], names: list[str]) -> dict[str, np.ndarray]:
    parsed = {name: time_order.as_times(columns[name].ffill().bfill()) for name in names[:3]}
    return {name: times for name, times in parsed.items() if times is not None}


def _found_grouping(rows: Rows, screened: Screened, columns: dict[str, pd.Series]) -> Grouping:
    if screened.repeating:
        name = min(screened.repeating, key=lambda name: columns[name].nunique())
        description = f"Rows with the same {show(name)} stay on one side of every split."
        return Grouping(columns[name].to_numpy(), column=name, description=description)
    counters = [name for name in screened.identifiers if columns[name].dtype != object]
    counters += [name for name, column in rows.X.iloc[:, :200].items() if may_be_time_stamp(column)]
    return rows.grouping(_times_in(columns, screened.dates), _times_in(columns, counters))


def find_leakage(
    X: pd.DataFrame,
    labels: np.ndarray,
    classes: list[Any],
    *,
    columns: dict[str, pd.Series],
    screened: Screened,
    given: Grouping,
    trusted: list[str],
    shuffle: bool,
    has_images: bool,
) -> Leakage:
    """`X` has the features that passed the screen, and `columns` all. The user vouches for those that are `trusted`."""
    copies = np.arange(len(X)) if has_images else row_numbers(X)
    rows = Rows(X, labels, copies)
    grouping = given if shuffle or given.description else _found_grouping(rows, screened, columns)
    left_out = []
    notes = []
    name = grouping.column
    may_leave_out = name in X and name not in trusted and (X.shape[1] > 1 or has_images)
    # A measurement that is the same for all of a subject's rows, such as an age, is still a measurement.
    if name and may_leave_out and (grouping.times is not None or X[name].dtype == object or is_numbering(X[name])):
        notes.append(f"Not used in rules, as it seems only to identify rows: {show(name)}. Undo with --use.")
        left_out.append(name)
        rows.X = X.drop(columns=name)
    if classes:
        notes += rows.target_leaks(classes)
    has_duplicates = not shuffle and grouping.times is None and are_more_than_chance(copies, rows.X)
    if has_duplicates:
        notes.append(f"{len(X) - copies.max() - 1:,} duplicate rows are kept in the same fold as their originals.")
    groups = joined([grouping.groups, copies if has_duplicates else None])
    return Leakage(replace(grouping, groups=groups), left_out, notes)
