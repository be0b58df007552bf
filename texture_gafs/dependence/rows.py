"""How a table's rows depend on each other, and which of its columns give the class away."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from texture_gafs.dependence import order, subjects
from texture_gafs.dependence.linking import normal_scores
from texture_gafs.values import show

_SAMPLED_ROWS, _MOST_COLUMNS, _MOST_CATEGORIES = 20_000, 500, 12


@dataclass(frozen=True)
class Dependence:
    """`column` names the groups or the times. It is in doubt if only the rows' resemblance shows it."""

    groups: np.ndarray | None = None
    times: np.ndarray | None = None
    column: str | None = None
    how: str = ""
    is_in_doubt: bool = False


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

    def _by_value(self) -> Dependence | None:
        rows = self._shuffled[:_SAMPLED_ROWS]
        X, blocks, owners = self.X.iloc[rows, :_MOST_COLUMNS], [self._scores[rows]], list(self._numeric)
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
        return Dependence(self.X[name].to_numpy(), None, name, how, True)

    def _by_likeness(self) -> Dependence | None:
        found = subjects.near_copies(self._measured[self._shuffled], self.labels[self._shuffled], self.rng)
        if found is None:
            return None
        group_of = np.zeros(self.copies.max() + 1, int)
        group_of[self.copies[self._shuffled]] = found
        how = (
            f"The rows fall into {len(set(found.tolist())):,} groups of near-copies, "
            f"which stay on one side of every split."
        )
        return Dependence(group_of[self.copies], None, None, how, True)

    def _follows(self, times: np.ndarray) -> bool:
        in_order = self._firsts[np.argsort(times[self._firsts], kind="stable")]
        return order.is_a_series(in_order, self._measured, self.labels, self.rng)

    def _by_time(self, dates: dict[str, np.ndarray], counters: dict[str, np.ndarray]) -> Dependence | None:
        for name, times in dates.items():
            is_sorted_by_class = (
                np.count_nonzero(np.diff(self.labels[np.argsort(times, kind="stable")])) <= self.labels.max()
            )
            if not is_sorted_by_class and (order.is_in_order(times) or self._follows(times)):
                return Dependence(
                    None, times, name, f"The rows are in order of {show(name)}, so each split tests later rows."
                )
        for name, times in {**counters, "": np.arange(len(self.X), dtype=float)}.items():
            if self._follows(times):
                how = (
                    f"In order of {show(name) if name else 'the file'}, each row resembles "
                    f"the last, so each split tests later rows."
                )
                return Dependence(None, times, name or None, how, True)
        return None

    def dependence(self, dates: dict[str, np.ndarray], counters: dict[str, np.ndarray]) -> Dependence:
        """`dates` and `counters` are columns that may give the order of time."""
        return self._by_value() or self._by_time(dates, counters) or self._by_likeness() or Dependence()

    def giveaways(self, classes: np.ndarray) -> list[str]:
        """A note for each column that alone tells the class, which may not be known when predicting."""
        rows, notes = self._shuffled[: _SAMPLED_ROWS // 4], []
        labels, sizes = self.labels[rows], np.bincount(self.labels[rows])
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
