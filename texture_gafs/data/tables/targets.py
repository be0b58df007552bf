"""A table's target column: its classes or numbers, and the task that they call for."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from texture_gafs.data.files.limits import check_limit
from texture_gafs.data.options import ColumnOptions
from texture_gafs.data.tables.events import EventCoding, check_times, find_coding, read_statuses
from texture_gafs.data.tables.reading import Table
from texture_gafs.errors import InputError, listed
from texture_gafs.rules.base import is_measurement
from texture_gafs.stats.time_to_event import as_plain_target, follow_up
from texture_gafs.tasks import Classification, Regression, Survival, Task
from texture_gafs.utils.formatting import label_key, word

_NO_LABEL = {"?", "#N/A"}
_USUALLY_NO_LABEL = {"na", "n/a", "n.a.", "nan", "null", "<na>", "\\n"}  # as R, pandas and databases write none
_REGION = re.compile(r"(?i)eu|eur|europe|asia|apac|emea|latam|africa|oceania|(south|latin) america")
_MOST_CODES = 20


class Targets(NamedTuple):
    """`y` holds floats for a number, records for a time to an event, and otherwise the labels as they were typed."""

    y: np.ndarray
    task: Task
    notes: list[str]
    coding: EventCoding | None = None


def one_spelling(column: pd.Series, key: Callable[[str], str] = word) -> pd.Series:
    """Each text in its commonest spelling."""
    if column.dtype != object:
        return column
    commonest: dict[str, str] = {}
    spelling = {value: commonest.setdefault(key(value), value) for value in column.value_counts().index}
    return column.map(spelling).astype(object).where(column.notna(), None)


def _looks_measured(table: Table, target: str) -> bool:
    texts = table.text(target).dropna().drop_duplicates()
    is_varied = len(texts) > max(_MOST_CODES, len(table) / 5)
    return is_varied and texts.str.fullmatch(r"[^\w]*[\d., ]+[^\w]*").mean() > 0.9


def _numbers(table: Table, target: str, options: ColumnOptions) -> pd.Series | None:
    """The targets, if they call for regression."""
    if options.task == "regression" or options.loss or options.event:
        return table.numeric(target)
    if options.task or options.order or table.order_of(target) or target in table.find_all(options.nominal):
        return None
    try:
        numbers = table.numeric(target)
    except InputError:
        if _looks_measured(table, target):
            raise  # a measurement with a stray word
        return None
    return numbers if is_measurement(numbers.dropna().to_numpy()) and table.typed(target).dtype != object else None


def _spellings_of_no_label(labels: set[str], known_classes: Collection[str] | None) -> set[str]:
    """NA is no label, unless it is North America or Namibia among others, or one of just two classes."""
    doubtful = {label for label in labels - _NO_LABEL if label.lower() in _USUALLY_NO_LABEL}
    if known_classes is not None:
        return _NO_LABEL | (doubtful - set(known_classes))
    others = labels - doubtful - _NO_LABEL
    if len(others) < 2:
        return _NO_LABEL
    are_codes = all(re.fullmatch("[A-Z]{2}", label) for label in others) and "OK" not in others
    if are_codes or any(map(_REGION.fullmatch, others)):
        doubtful.discard("NA")
    return _NO_LABEL | doubtful


def read_targets(
    table: Table,
    target: str,
    options: ColumnOptions,
    known_classes: Collection[str] | None = None,
    coding: EventCoding | None = None,
) -> Targets:
    """Rows that have no target are taken out of the table. `known_classes` and `coding` are a model's."""
    numbers = _numbers(table, target, options)
    if numbers is None:
        column = table.text(target)
        column = column.where(~column.isin(_spellings_of_no_label(set(column.dropna().unique()), known_classes)), None)
    else:
        column = numbers
    if options.event is not None:
        coding = coding or find_coding(table, options.event, options.censored)
        column = column.where(~np.isnan(read_statuses(table, coding)))
    elif options.censored:
        raise InputError("--censored needs --event, the column whose values it names.")
    if column.isna().all():
        raise InputError(f"Column {target!r} of {table.path} is empty.")
    notes = []
    if column.isna().any():
        lacking = target if coding is None else f"{target} or no {coding.event.rpartition('=')[0]}"
        lines = list(column.index[column.isna()].unique())
        notes.append(f"Left out, as they have no {lacking}: {table.row_word} {listed(lines)}.")
        table.keep_rows(column.notna().to_numpy())
        column = column.dropna()
    if coding is not None:
        check_times(table, target, column.to_numpy())
        y = follow_up(read_statuses(table, coding), column.to_numpy())
        return Targets(y, Survival(), notes, coding)
    if numbers is not None:
        return Targets(column.to_numpy(), Regression(), notes)
    labels = one_spelling(column, label_key)
    respelt = {typed: label for typed, label in zip(column, labels, strict=True) if typed != label}
    if respelt:
        pairs = [f"{typed!r} as {label!r}" for typed, label in respelt.items()]
        notes.append(f"Labels that differ only in spelling are one class: {listed(pairs)}.")
    return Targets(labels.to_numpy(object), Classification(), notes)


def check_classes(classes: Sequence[Any], where: object) -> None:
    check_limit("classes", len(classes), where)
    if len(classes) < 2:
        found = f"only one class, {classes[0]!r}" if len(classes) else "no class"
        raise InputError(f"{where} gives {found}; at least two are needed.")


def check_targets(y: np.ndarray, where: str) -> None:
    values = pd.unique(as_plain_target(y))
    if y.dtype != object:
        return check_classes(values[:2].tolist(), where)
    if len(values) > max(len(y) / 2, 10):
        raise InputError(
            f"{where} has {len(values):,} different values in {len(y):,} rows, so it does not hold classes. "
            "Name the column that does with --target."
        )
    check_classes(sorted(values), where)


def note_lone_classes(y: np.ndarray, groups: np.ndarray | None, where: object, split: str) -> list[str]:
    """A class with one example, or one group, is never both learnt and tested. `split` says what the groups are."""
    if y.dtype != object:
        return []
    if groups is None:
        counts = Counter(y)
        unit = "example"
        cause = ""
    else:
        counts = Counter(label for label, _ in set(zip(y, groups, strict=True)))
        unit = "group"
        cause = f" {split} --shuffle ignores the groups, and may give too high an estimate."
    lone = sorted(label for label, count in counts.items() if count == 1)
    if len(lone) == len(counts):
        raise InputError(f"{where} has only one {unit} of each class, so none can be held out for testing.{cause}")
    return [f"With only one {unit}, these classes count as errors when held out: {listed(lone)}."] if lone else []
