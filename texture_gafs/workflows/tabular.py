"""A table as a data set: its class, its groups, and the columns that rules may use."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from texture_gafs.errors import InputError, listed
from texture_gafs.evaluation.sample import Sample
from texture_gafs.io.tables import Table, read_table
from texture_gafs.model import TableInput
from texture_gafs.workflows.dataset import Dataset, Reading, check_classes, note_lone_classes
from texture_gafs.workflows.identifiers import copied_rows, gives_class_away, holds_dates, why_an_identifier

_NO_LABEL = ("?", "#N/A")


def find_columns(table: Table, names: str | Sequence[str]) -> list[str]:
    """Several names may be joined by commas, unless a column has that very name."""
    names = [names] if isinstance(names, str) else names
    return [table.find(part) for name in names for part in ([name] if name in table.names else name.split(","))]


def _check_header(table: Table, target: str, labels: pd.Series) -> None:
    numbers = pd.to_numeric(pd.Series(table.names), errors="coerce")
    counts_columns = (numbers.diff().iloc[1:] == 1).all()
    if table.may_lack_header and not counts_columns and ((labels == target).any() or numbers.notna().all()):
        raise InputError(f"{table.path} seems to have no header: its first row is {listed(table.names, 4)}. Add one.")


def _labels(table: Table, target: str) -> tuple[np.ndarray, list[str]]:
    """The labels as typed. Rows that have none are taken out of the table."""
    labels, where = table.text(target), f"Column {target!r} of {table.path}"
    _check_header(table, target, labels)
    is_labelled = labels.notna() & ~labels.isin(_NO_LABEL)
    unlabelled = list(labels.index[~is_labelled])
    notes = [f"Left out, as they have no {target}: {table.row_word} {listed(unlabelled)}."] if unlabelled else []
    table.cells, labels = table.cells[is_labelled], labels[is_labelled]
    classes = sorted(labels.unique())
    numbers = pd.to_numeric(pd.Series(classes, dtype=object).str.replace(",", "."), errors="coerce")
    is_measured = len(classes) > 20 and numbers.notna().all() and (numbers % 1 != 0).any()
    if is_measured or len(classes) > max(len(labels) / 2, 10):
        raise InputError(
            f"{where} has {len(classes):,} different values in {len(labels):,} rows, so it does not hold classes. "
            "Name the column that does with --target."
        )
    check_classes(classes, where)
    alike = defaultdict(list)
    for label in classes:
        alike[label.casefold()].append(repr(label))
    twins = [" and ".join(each) for each in alike.values() if len(each) > 1]
    notes += [f"Labels stay as typed, so these are different classes: {listed(twins)}."] if twins else []
    return labels.to_numpy(object), notes


def _one_spelling(column: pd.Series) -> pd.Series:
    if column.dtype != object:
        return column
    commonest: dict[str, str] = {}
    spelling = {value: commonest.setdefault(TableInput.word(value), value) for value in column.value_counts().index}
    return column.map(spelling).astype(object).where(column.notna(), None)


def _groups(keys: list[Any]) -> np.ndarray | None:
    """Rows that agree on any key, directly or through other rows, share a number. A missing key joins nothing."""
    if not keys:
        return None
    rows, links = np.arange(len(keys[0])), []
    for key in keys:
        numbers = pd.factorize(key)[0]
        _, first_rows, places = np.unique(numbers, return_index=True, return_inverse=True)
        links.append(np.where(numbers < 0, rows, first_rows[places]))
    graph = coo_array(
        (np.ones(len(keys) * len(rows)), (np.tile(rows, len(keys)), np.concatenate(links))), (len(rows),) * 2
    )
    return connected_components(graph, directed=False)[1]


def _screen(columns: dict[str, pd.Series], y: np.ndarray, used: list[str]) -> tuple[list[str], list[str], list[str]]:
    """The columns to leave out, the identifiers among them that repeat, and notes."""
    doubted = [name for name in columns if name not in used] if len(columns) > 1 else []
    dates = [name for name in doubted if holds_dates(columns[name])]
    found = {name: why for name in doubted if name not in dates and (why := why_an_identifier(columns[name], y))}
    reasons = listed([f"{name} ({why})" for name, why in found.items()])
    notes = [f"Not used in rules, as they seem only to identify rows: {reasons}. Undo with --use."] if found else []
    notes += [f"Dates are not used in rules: {listed(dates)}. Give an age or a month as a number."] if dates else []
    for name in doubted:
        if name not in [*found, *dates] and gives_class_away(columns[name], y):
            notes.append(f"{name} alone gives the class. If it names a batch or a person, give it to --groups.")
    return [*found, *dates], [name for name in found if columns[name].dropna().duplicated().any()], notes


def table_dataset(path: Path, reading: Reading) -> Dataset:
    table = read_table(path, sheet=reading.sheet, decimal=reading.decimal)
    dropped, nominal, used = (find_columns(table, each) for each in (reading.drop, reading.nominal, reading.use))
    grouping = [] if reading.groups is None else [table.find(reading.groups)]
    remaining = [name for name in table.names if name not in dropped + grouping]
    if len(remaining) < 2 - (reading.target is not None):
        raise InputError(
            f"{path} needs a column of classes and at least one other; it has {listed(remaining) or 'none'}."
        )
    target = remaining[-1] if reading.target is None else table.find(reading.target)
    y, notes = _labels(table, target)

    columns = {name: (table.nominal if name in nominal else table.typed)(name) for name in remaining if name != target}
    identifiers, repeating, more_notes = _screen(columns, y, used)
    notes += more_notes
    X = pd.DataFrame({name: _one_spelling(column) for name, column in columns.items() if name not in identifiers})
    if not X.shape[1]:
        raise InputError(f"{path} has no column left to learn from. {' '.join(notes)}".strip())
    if not grouping and repeating:
        grouping = [min(repeating, key=lambda name: columns[name].nunique())]
        notes.append(f"Rows with the same {grouping[0]} stay on one side of every split. Choose another with --groups.")
    keys = [table.nominal(name) for name in grouping]
    if (copies := copied_rows(X)) is not None:
        keys.append(copies)
        notes.append(f"{len(X) - copies.max() - 1:,} rows are copies of others, and stay on their side of every split.")
    groups = _groups(keys)
    notes += note_lone_classes(y, groups, path)

    values = {name: sorted(columns[name].dropna().unique()) for name in X if X[name].dtype == object}
    sample = Sample(X.reset_index(drop=True), y, groups, reading.folds(y, groups))
    description = (
        f"{path.name}: {len(set(y))} classes of {target}, {len(y):,} rows, {X.shape[1]} feature{'s' * (X.shape[1] > 1)}"
    )
    how = TableInput("table", target, values)
    return Dataset(sample, reading, description, "rows", np.arange(len(y)), how, table.notes + notes)
