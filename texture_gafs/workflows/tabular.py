"""A table as a data set: its class, its groups, and the columns that rules may use."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from texture_gafs.dependence.linking import joined
from texture_gafs.dependence.order import as_times
from texture_gafs.dependence.rows import Dependence, Rows
from texture_gafs.errors import InputError, listed
from texture_gafs.evaluation.sample import Columns, Sample
from texture_gafs.inputs import TableInput
from texture_gafs.io.tables import Table
from texture_gafs.rules.base import is_measurement
from texture_gafs.values import as_text, label_key, show, word
from texture_gafs.workflows.dataset import Dataset, Reading, check_classes, note_lone_classes
from texture_gafs.workflows.identifiers import Screened, are_more_than_chance, is_numbering, row_numbers, screen

_NO_LABEL = ("?", "#N/A")
_COLUMNS_TO_JUDGE, _MOST_CODES = 50, 20
_LEAST_STAMP = 1e7  # of a column that may hold dates as 20140131, or seconds since 1970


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


def _numbers(table: Table, target: str, reading: Reading) -> pd.Series | None:
    """The targets, if they call for regression."""
    if reading.task == "regression":
        return table.numeric(target)
    if reading.task == "classification" or target in table.find_all(reading.nominal):
        return None
    try:
        numbers = table.numeric(target)
    except InputError:
        texts = table.text(target).dropna().drop_duplicates()
        if (
            len(texts) > _MOST_CODES
            and texts.str.fullmatch(r"[^\w]*[\d., ]+[^\w]*").mean() > 0.9
            and len(texts) > len(table.lines) / 5
        ):
            raise  # a measurement with a stray word
        return None
    return numbers if is_measurement(numbers.dropna().to_numpy()) and table.typed(target).dtype != object else None


def read_targets(table: Table, target: str, reading: Reading) -> tuple[np.ndarray, list[str]]:
    """Floats for a regression, or else the labels as typed. Rows that have none are taken out of the table."""
    labels, where = table.text(target), f"Column {target!r} of {table.path}"
    _check_header(table, target, labels)
    labels = labels if (numbers := _numbers(table, target, reading)) is None else numbers
    is_labelled = labels.notna() & ~labels.isin(_NO_LABEL)
    unlabelled = list(labels.index[~is_labelled])
    notes = [f"Left out, as they have no {target}: {table.row_word} {listed(unlabelled)}."] if unlabelled else []
    table.keep_rows(is_labelled.to_numpy())
    if not is_labelled.any():
        raise InputError(f"{where} is empty.")
    if numbers is not None:
        return numbers[is_labelled].to_numpy(), notes
    typed, labels = labels[is_labelled], _one_spelling(labels[is_labelled], label_key)
    if respelt := [
        f"{one!r} as {other!r}" for one, other in dict(zip(typed, labels, strict=True)).items() if one != other
    ]:
        notes.append(f"Labels that differ only in spelling are one class: {listed(respelt)}.")
    return labels.to_numpy(object), notes


def _check_targets(y: np.ndarray, where: str) -> None:
    classes = pd.unique(y)
    if y.dtype == object and len(classes) > max(len(y) / 2, 10):
        raise InputError(
            f"{where} has {len(classes):,} different values in {len(y):,} rows, so it does not hold classes. "
            "Name the column that does with --target."
        )
    check_classes(sorted(classes) if y.dtype == object else classes[:2].tolist(), where)


def _without_missing_spellings(column: pd.Series, spellings: set[str]) -> pd.Series:
    """A file that writes NA for missing numbers does so for text too, unless it stands among codes such as EU."""
    if column.dtype != object or not spellings or column.isna().any():
        return column
    is_missing = column.isin(spellings)
    are_codes = all(re.fullmatch("[A-Z]{2,}", value) for value in column[~is_missing].unique())
    return column if are_codes else column.where(~is_missing, None)


@dataclass(frozen=True)
class Labelled:
    """A table's targets and features, and how its rows depend on each other."""

    target: str
    y: np.ndarray
    X: pd.DataFrame
    dependence: Dependence
    input: TableInput
    notes: list[str]


def as_positions(y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's class, or the third that its target lies in, and the classes."""
    return pd.factorize(y if y.dtype == object else np.searchsorted(np.quantile(y, [1 / 3, 2 / 3]), y), sort=True)


def given_dependence(table: Table, reading: Reading) -> Dependence:
    groups, times, how = None, None, []
    if reading.groups is not None:
        groups = table.nominal(name := table.find(reading.groups)).to_numpy()
        how.append(f"Rows with the same {show(name)} stay on one side of every split.")
    if reading.time is not None:
        column = table.typed(name := table.find(reading.time))
        if (times := as_times(column)) is None:
            raise InputError(
                f"Column {name!r} of {table.path} must hold numbers or dates, all spelt alike, for --time."
            )
        for row in np.flatnonzero(np.isnan(times))[:1]:
            raise InputError(f"{table.place(name, row)}: there is no time.")
        how.append(f"Each split tests rows with a later {show(name)}.")
    return Dependence(groups, times, None, " ".join(how))


def _found_dependence(rows: Rows, screened: Screened, columns: dict[str, pd.Series]) -> Dependence:
    if screened.repeating:
        name = min(screened.repeating, key=lambda name: columns[name].nunique())
        return Dependence(
            columns[name].to_numpy(), None, name, f"Rows with the same {show(name)} stay on one side of every split."
        )
    stamps = [
        name for name, column in rows.X.iloc[:, :200].items() if column.dtype != object and column.min() >= _LEAST_STAMP
    ]
    dates, counters = (
        {name: times for name in names[:3] if (times := as_times(columns[name].ffill().bfill())) is not None}
        for names in (
            screened.dates,
            [name for name in [*screened.identifiers, *stamps] if columns[name].dtype != object],
        )
    )
    return rows.dependence(dates, counters)


def _only_names_rows(column: pd.Series, dependence: Dependence) -> bool:
    """A measurement that is the same for all of a subject's rows, such as an age, is still a measurement."""
    return dependence.times is not None or column.dtype == object or is_numbering(column)


def _columns(table: Table, names: list[str], reading: Reading) -> tuple[dict[str, pd.Series], TableInput]:
    nominal = table.find_all(reading.nominal)
    columns = {name: (table.nominal if name in nominal else table.typed)(name) for name in names}
    spellings = {each for each in table.missing_spellings if each.lower() != "none"}  # often a real category
    how = TableInput("table", "", table.decimal, table.grid.delimiter, tuple(sorted(spellings)))
    return {name: _without_missing_spellings(column, spellings) for name, column in columns.items()}, how


def usable_columns(table: Table, reading: Reading) -> list[str]:
    """All but those that are dropped, or that give the groups or the time."""
    used = table.find_all(reading.use)
    apart = table.find_all(reading.drop) + [name for name in table.declared(table.grid.ignored) if name not in used]
    apart += [table.find(name) for name in (reading.groups, reading.time) if name is not None]
    remaining = [name for name in table.names if name not in apart]
    table.refuse_repeats(remaining)
    return remaining


def target_among(table: Table, names: list[str], reading: Reading) -> str:
    if not names and reading.target is None:
        raise InputError(f"{table.path} needs a column of classes and at least one other.")
    return table.find(reading.target or (table.declared([table.grid.target]) or names)[-1])


def read_labelled(table: Table, names: list[str], reading: Reading, is_manifest: bool = False) -> Labelled:
    """`names` are the usable columns. Identifiers and dates are left out, but may say how to split."""
    target, used = target_among(table, names, reading), table.find_all(reading.use)
    y, notes = read_targets(table, target, reading)
    _check_targets(
        y, f"Column {target!r} of {table.path}" + ", the target unless --target names another," * (not reading.target)
    )
    (labels, classes), (columns, how) = (
        as_positions(y),
        _columns(table, [name for name in names if name != target], reading),
    )
    screened = screen(
        columns, labels, [name for name in columns if name not in used] if len(columns) + is_manifest > 1 else []
    )
    X = pd.DataFrame(
        {name: _one_spelling(each) for name, each in columns.items() if name not in screened.left_out}, table.lines
    )
    if not X.shape[1] and not is_manifest:
        remarks = (
            " ".join(screened.notes) or f"It needs a column of classes and at least one other; it has {listed(names)}."
        )
        raise InputError(f"{table.path} has no column left to learn from. {remarks}")
    X, notes = X.reset_index(drop=True), notes + screened.notes
    copies = np.arange(len(y)) if is_manifest else row_numbers(X)
    rows, dependence = Rows(X, labels, copies), given_dependence(table, reading)
    if not (reading.shuffle or dependence.how):
        dependence = _found_dependence(rows, screened, columns)
    name = dependence.column
    if name in X and name not in used and X.shape[1] + is_manifest > 1 and _only_names_rows(X[name], dependence):
        notes.append(f"Not used in rules, as it seems only to identify rows: {show(str(name))}. Undo with --use.")
        rows.X = X = X.drop(columns=name)
    notes += rows.giveaways(classes) if y.dtype == object else []
    are_copies = not reading.shuffle and dependence.times is None and are_more_than_chance(copies, X)
    notes += [
        f"Copies of other rows ({len(X) - copies.max() - 1:,}) stay on their original's side of every split."
    ] * are_copies
    dependence = replace(dependence, groups=joined([dependence.groups, copies if are_copies else None]))
    return Labelled(target, y, X, dependence, replace(how, target=target), table.notes + notes)


def table_dataset(table: Table, reading: Reading, frame: pd.DataFrame | None = None) -> Dataset:
    """A `frame` that the table was made from lends its ordered categories."""
    found = read_labelled(table, usable_columns(table, reading), reading)
    X, y, dependence = found.X, found.y, found.dependence
    for name, kind in () if frame is None else frame.dtypes.items():
        if str(name) in X and getattr(kind, "ordered", False):
            X[str(name)] = pd.Categorical(X[str(name)], list(map(as_text, kind.categories.tolist())), ordered=True)
    notes = found.notes + note_lone_classes(y, dependence.groups, table.path, dependence.how)
    splits = reading.folds(y, dependence.groups, dependence.times)
    sample = Sample(Columns(X, found.input), y, dependence.groups, splits, times=dependence.times)
    what = f"{len(set(y))} classes of {found.target}" if y.dtype == object else f"the number {found.target}"
    description = f"{table.path.name}: {what}, {len(y):,} rows, {X.shape[1]} feature{'s' * (X.shape[1] > 1)}"
    rows = np.arange(len(y))
    return Dataset(
        sample,
        reading,
        "table",
        description,
        "rows",
        rows,
        notes,
        dependence.how,
        dependence.is_in_doubt,
        found.target,
        lines=table.lines.rename(table.row_word),
    )
