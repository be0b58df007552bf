"""How some examples depend on each other, and the cross-validation splits that respect it."""

from dataclasses import dataclass

import numpy as np

from texture_gafs.data.leakage.time_order import as_times
from texture_gafs.data.options import ColumnOptions, SplitOptions
from texture_gafs.data.tables.reading import Table
from texture_gafs.errors import InputError
from texture_gafs.stats.splits import FOLDS, Split, make_folds
from texture_gafs.utils.formatting import show


@dataclass(frozen=True)
class Grouping:
    """Groups that a split keeps whole, or times of which it tests the later ones.

    Attributes
    ----------
    groups, times : of each example
    column : the table's column that gives them, if one does
    description : for the reader
    is_in_doubt : whether only the rows' resemblance shows it
    is_given : whether the user said so, which is final
    """

    groups: np.ndarray | None = None
    times: np.ndarray | None = None
    column: str | None = None
    description: str = ""
    is_in_doubt: bool = False
    is_given: bool = False

    @property
    def group_column(self) -> str | None:
        return None if self.groups is None else self.column

    @property
    def guides_learning(self) -> bool:
        """A guess from the rows' resemblance alone must not be able to harm the model that is saved."""
        return not self.is_in_doubt or self.column is not None

    def splits(self, n_rows: int, strata: np.ndarray | None, options: SplitOptions) -> list[Split]:
        return make_folds(n_rows, strata, self.groups, FOLDS, options.repeats, options.seed, self.times)


def given_grouping(table: Table, options: ColumnOptions) -> Grouping:
    """As --groups and --time say."""
    groups = None
    column = None
    times = None
    sentences = []
    if options.groups is not None:
        column = table.find(options.groups)
        groups = table.categories(column)
        sentences.append(f"Rows with the same {show(column)} stay on one side of every split.")
    if options.time is not None:
        name = table.find(options.time)
        times = as_times(table.typed(name))
        if times is None:
            raise InputError(
                f"Column {name!r} of {table.path} must hold numbers or dates, all spelt alike, for --time."
            )
        if np.isnan(times).any():
            raise InputError(f"{table.place(name, int(np.isnan(times).argmax()))}: there is no time.")
        sentences.append(f"Each split tests rows with a later {show(name)}.")
    return Grouping(groups, times, column, description=" ".join(sentences), is_given=bool(sentences))
