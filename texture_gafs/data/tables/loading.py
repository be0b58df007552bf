"""A table as a dataset: its target, its groups, and the columns that rules may use."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from texture_gafs.data.leakage.detection import find_leakage
from texture_gafs.data.leakage.grouping import Grouping, given_grouping
from texture_gafs.data.leakage.identifiers import screen
from texture_gafs.data.leakage.oversampling import interpolated_rows
from texture_gafs.data.leakage.target_leaks import target_leaks
from texture_gafs.data.options import ColumnOptions, Options
from texture_gafs.data.tables.events import event_column
from texture_gafs.data.tables.reading import Table
from texture_gafs.data.tables.row_weights import deal_cases, read_weights
from texture_gafs.data.tables.targets import check_targets, note_lone_classes, one_spelling, read_targets
from texture_gafs.data.tables.task_choice import settled
from texture_gafs.dataset import Dataset
from texture_gafs.datatypes.cells import CellFormat
from texture_gafs.errors import InputError, listed
from texture_gafs.features.examples import Examples, SearchHints
from texture_gafs.features.featurizers import TableFeaturizer
from texture_gafs.stats.sample_design import draw_cases
from texture_gafs.stats.splits import quantile_bins
from texture_gafs.stats.time_to_event import as_plain_target
from texture_gafs.tasks import Task
from texture_gafs.utils.formatting import counted, word

_CASES_TO_JUDGE = 20_000  # what kind of column or target it is, where the rows are counted


@dataclass(frozen=True)
class TableRows:
    """A table's features and targets, with all else that its file says of the rows."""

    features: pd.DataFrame
    cells: CellFormat
    y: np.ndarray
    task: Task
    featurizer: TableFeaturizer
    grouping: Grouping
    notes: list[str]
    weights: np.ndarray | None

    @property
    def aim(self) -> str:
        """What is predicted, in words."""
        return self.task.aim(self.featurizer.target, self.y)


@dataclass(frozen=True)
class TableExamples(Examples):
    """Rows of features. Each is known by its line, or its row, in the file."""

    features: pd.DataFrame
    row_word: str
    line_numbers: np.ndarray

    @property
    def X(self) -> pd.DataFrame:
        return self.features

    def search_hints(self) -> SearchHints:
        return SearchHints(is_measured=True)

    def view(self, row: int) -> tuple[str, None]:
        return f"{self.row_word} {self.line_numbers[row]}", None


def _without_missing_spellings(column: pd.Series, spellings: set[str]) -> pd.Series:
    """A file that writes NA for missing numbers does so for text too, unless it stands among codes such as EU."""
    if column.dtype != object or not spellings or column.isna().any():
        return column
    is_missing = column.isin(spellings)
    are_codes = all(re.fullmatch("[A-Z]{2,}", value) for value in column[~is_missing].unique())
    return column if are_codes else column.where(~is_missing, None)


def _in_declared_order(column: pd.Series, order: list[str] | None) -> pd.Series:
    if order is None or column.dtype != object:
        return column
    spelling = {word(value): value for value in column.dropna().unique()}
    categories = list(dict.fromkeys(spelling.get(word(value), value) for value in order))
    return column.astype(pd.CategoricalDtype(categories, ordered=True))


def usable_columns(table: Table, options: ColumnOptions) -> list[str]:
    """All but those that are dropped, or that give the groups, the time, the weights, the counts or the events."""
    set_aside = set(table.declared(table.grid.ignored)) - set(table.find_all(options.use))
    set_aside.update(table.find_all(options.drop))
    named = (options.groups, options.time, options.weights, options.counts)
    set_aside.update(table.find(name) for name in named if name is not None)
    if options.event is not None:
        set_aside.add(event_column(table, options.event))
    names = [name for name in table.names if name not in set_aside]
    table.refuse_repeats(names)
    return names


def _find_target(table: Table, names: list[str], options: ColumnOptions) -> str:
    if options.event is not None and options.target is None:
        raise InputError("--event needs --target, the column of times.")
    if not names and options.target is None:
        raise InputError(f"{table.path} needs a column of classes and at least one other.")
    return table.find(options.target or (table.declared([table.grid.target]) or names)[-1])


def read_rows(table: Table, names: list[str], options: Options, has_images: bool = False) -> TableRows:
    """`names` are the usable columns. Identifiers and dates are left out, but may say how to split."""
    target = _find_target(table, names, options.columns)
    if has_images and options.columns.counts is not None:
        raise InputError("--counts applies to a table of measurements. For images or scans, give --weights.")
    deal_cases(table, options.columns, options.splits.seed)
    targets = read_targets(table, target, options.columns)
    y = targets.y
    cases = slice(None) if table.counts is None else draw_cases(table.counts, max(len(y), _CASES_TO_JUDGE), 0)
    remark = "" if options.columns.target else ", the target unless --target names another,"
    check_targets(y, f"Column {target!r} of {table.path}{remark}")

    nominal = table.find_all(options.columns.nominal)
    columns = {name: table.nominal(name) if name in nominal else table.typed(name) for name in names if name != target}
    missing = {spelling for spelling in table.missing_spellings if spelling.lower() != "none"}  # often a real category
    columns = {name: _without_missing_spellings(column, missing) for name, column in columns.items()}

    labels = pd.factorize(y if y.dtype == object else quantile_bins(as_plain_target(y), 3), sort=True)[0]
    trusted = table.find_all(options.columns.use)
    doubted = {name: column.iloc[cases] for name, column in columns.items() if name not in trusted}
    screened = screen(doubted, labels[cases], is_only_evidence=len(columns) == 1 and not has_images)
    kept = {name: one_spelling(column) for name, column in columns.items() if name not in screened.left_out}
    if not kept and not has_images:
        remedy = (
            " ".join(screened.notes) or f"It needs a column of classes and at least one other; it has {listed(names)}."
        )
        raise InputError(f"{table.path} has no column left to learn from. {remedy}")
    X = pd.DataFrame(kept, table.line_numbers).reset_index(drop=True)

    leakage = find_leakage(
        X,
        y if y.dtype == object else as_plain_target(y),
        labels,
        columns=columns,
        screened=screened,
        given=given_grouping(table, options.columns),
        trusted=trusted,
        shuffle=options.splits.shuffle,
        has_images=has_images,
        is_weighted=options.columns.weights is not None or table.weights is not None,
        lines=None if table.counts is None else table.line_numbers,
    )
    X = X.drop(columns=leakage.left_out)
    y, task, notes, coding = settled(targets, table, target, X, options.columns, cases)
    leaks = target_leaks(X.iloc[cases], (y["time"] if coding else y)[cases], task.classes_among(y))
    for name in table.declared(table.grid.ordered):
        if name in X:
            X[name] = _in_declared_order(X[name], table.order_of(name))
    featurizer = TableFeaturizer(
        target=target,
        decimal=table.decimal,
        delimiter=table.grid.delimiter,
        missing=tuple(sorted(missing)),
        has_header=table.grid.has_header,
        groups=leakage.grouping.group_column,
        counts=None if options.columns.counts is None else table.find(options.columns.counts),
        event=None if coding is None else coding.event,
        competing=() if coding is None else coding.competing,
    )
    cells = table.cell_format(X, [name for name, dtype in X.dtypes.items() if dtype.kind == "f"])
    notes = [*table.notes, *notes, *screened.notes, *leakage.notes, *leaks]
    return TableRows(X, cells, y, task, featurizer, leakage.grouping, notes, read_weights(table, options.columns))


def _are_measured(rows: TableRows, options: Options) -> np.ndarray:
    """False for the rows that oversampling made up. The gaps of a series may be filled in the same way, and stay."""
    is_settled = options.splits.shuffle or options.columns.counts is not None or rows.grouping.is_given
    if is_settled or rows.grouping.times is not None or rows.y.dtype != object:
        return np.ones(len(rows.y), bool)
    return ~interpolated_rows(rows.features, pd.factorize(rows.y)[0])


def table_dataset(table: Table, options: Options) -> Dataset:
    options.allow_only("a table", options.columns, options.file)
    rows = read_rows(table, usable_columns(table, options.columns), options)
    grouping = rows.grouping
    notes = rows.notes + note_lone_classes(rows.y, grouping.groups, table.path, grouping.description)
    is_by_parts = table.parts is not None and grouping.groups is None and grouping.times is None
    splitter = Grouping(table.parts) if is_by_parts else grouping
    splits = splitter.splits(len(rows.y), rows.task.strata(rows.y), options.splits)
    is_measured = _are_measured(rows, options)
    if not is_measured.all():
        splits = [(train[is_measured[train]], test[is_measured[test]]) for train, test in splits]
        notes.append(
            f"{np.count_nonzero(~is_measured):,} rows lie exactly between two others, as oversampling (SMOTE) makes "
            "them, and are not used. To favour a rare class give --metric balanced_accuracy; to use them, --shuffle."
        )
    size = counted(len(rows.y), "row")
    if table.counts is not None:
        size = f"{counted(int(table.counts.sum()), 'case')} in {counted(len(np.unique(table.line_numbers)), 'row')}"
    size += f", {counted(rows.features.shape[1], 'feature')}"
    return Dataset(
        examples=TableExamples(rows.features, table.row_word, table.line_numbers),
        y=rows.y,
        featurizer=rows.featurizer,
        task=rows.task,
        splits=splits,
        final_rows=None if is_measured.all() else np.flatnonzero(is_measured),
        groups=grouping.groups,
        times=grouping.times,
        weights=rows.weights,
        parts=table.parts,
        description=f"{table.path.name}: {rows.aim}, {size}",
        unit="rows" if table.counts is None else "cases",
        target=rows.featurizer.target,
        notes=notes,
        split=grouping.description,
        is_in_doubt=grouping.is_in_doubt,
        guides_learning=grouping.guides_learning,
        cells=rows.cells,
    )
