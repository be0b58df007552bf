"""A table as a data set: its class, its groups, and the columns that rules may use."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from texture_gafs.errors import InputError, listed
from texture_gafs.evaluation.sample import Sample
from texture_gafs.inputs import TableInput
from texture_gafs.io.tables import Table, read_table
from texture_gafs.values import word
from texture_gafs.workflows.dataset import Dataset, Reading, check_classes, note_lone_classes
from texture_gafs.workflows.identifiers import copied_rows, gives_class_away, holds_dates, why_an_identifier

_NO_LABEL = ("?", "#N/A")
_COLUMNS_TO_JUDGE = 50


def _check_header(table: Table, target: str, labels: pd.Series) -> None:
    """A header is missing if the first row would pass for data in nearly every column."""
    numbers = pd.to_numeric(pd.Series(table.names).str.replace(",", "."), errors="coerce")
    counts_columns = (numbers.diff().iloc[1:] == 1).all()
    if not table.grid.may_lack_header or counts_columns or not ((labels == target).any() or numbers.notna().all()):
        return
    names = zip(table.names[:_COLUMNS_TO_JUDGE], numbers.notna(), strict=False)
    if np.mean([is_number or (table.text(name) == name).any() for name, is_number in names]) > 0.6:
        raise InputError(f"{table.path} seems to have no header: its first row is {listed(table.names, 4)}. Add one.")


def _one_spelling(column: pd.Series, key: Callable[[str], str] = word) -> pd.Series:
    """Each value in its commonest spelling."""
    if column.dtype != object:
        return column
    commonest: dict[str, str] = {}
    spelling = {value: commonest.setdefault(key(value), value) for value in column.value_counts().index}
    return column.map(spelling).astype(object).where(column.notna(), None)


def _label_key(label: str) -> str:
    """1 and 1.0 are one class, but 007 and 7 are two."""
    return label.replace(",", ".").rstrip("0").rstrip(".") if re.fullmatch(r"-?\d+[.,]0+", label) else word(label)


def _labels(table: Table, target: str) -> tuple[np.ndarray, list[str]]:
    """The labels as typed. Rows that have none are taken out of the table."""
    labels, where = table.text(target), f"Column {target!r} of {table.path}"
    _check_header(table, target, labels)
    is_labelled = labels.notna() & ~labels.isin(_NO_LABEL)
    unlabelled = list(labels.index[~is_labelled])
    notes = [f"Left out, as they have no {target}: {table.row_word} {listed(unlabelled)}."] if unlabelled else []
    table.keep_rows(is_labelled.to_numpy())
    typed, labels = labels[is_labelled], _one_spelling(labels[is_labelled], _label_key)
    if respelt := [
        f"{one!r} as {other!r}" for one, other in dict(zip(typed, labels, strict=True)).items() if one != other
    ]:
        notes.append(f"Labels that differ only in spelling are one class: {listed(respelt)}.")
    classes = sorted(labels.unique())
    numbers = pd.to_numeric(pd.Series(classes, dtype=object).str.replace(",", "."), errors="coerce")
    is_measured = len(classes) > 20 and numbers.notna().all() and (numbers % 1 != 0).any()
    if is_measured or len(classes) > max(len(labels) / 2, 10):
        raise InputError(
            f"{where} has {len(classes):,} different values in {len(labels):,} rows, so it does not hold classes. "
            "Name the column that does with --target."
        )
    check_classes(classes, where)
    return labels.to_numpy(object), notes


def _without_missing_spellings(column: pd.Series, spellings: set[str]) -> pd.Series:
    """A file that writes NA for missing numbers does so for text too, unless it stands among codes such as EU."""
    if column.dtype != object or not spellings or column.isna().any():
        return column
    is_missing = column.isin(spellings)
    are_codes = all(re.fullmatch("[A-Z]{2,}", value) for value in column[~is_missing].unique())
    return column if are_codes else column.where(~is_missing, None)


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
    table = read_table(path, sheet=reading.sheet, decimal=reading.decimal, encoding=reading.encoding)
    dropped, nominal, used = map(table.find_all, (reading.drop, reading.nominal, reading.use))
    dropped += [name for name in table.declared(table.grid.ignored) if name not in used]
    grouping = [] if reading.groups is None else [table.find(reading.groups)]
    remaining = [name for name in table.names if name not in dropped + grouping]
    table.refuse_repeats(remaining)
    if len(remaining) < 2 - (reading.target is not None):
        raise InputError(
            f"{path} needs a column of classes and at least one other; it has {listed(remaining) or 'none'}."
        )
    target = table.find(reading.target or (table.declared([table.grid.target]) or remaining)[-1])
    y, notes = _labels(table, target)

    columns = {name: (table.nominal if name in nominal else table.typed)(name) for name in remaining if name != target}
    spellings = {each for each in table.missing_spellings if each.lower() != "none"}  # often a real category
    columns = {name: _without_missing_spellings(column, spellings) for name, column in columns.items()}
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
    how = TableInput("table", target, values, table.decimal, table.grid.delimiter, tuple(sorted(spellings)))
    return Dataset(sample, reading, description, "rows", np.arange(len(y)), how, table.notes + notes)
