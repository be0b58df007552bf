"""Settle what kind of target a table has, once its features are known, and say so in a line."""

import numpy as np
import pandas as pd

from texture_gafs.data.options import ColumnOptions
from texture_gafs.data.tables.reading import Table
from texture_gafs.data.tables.target_kinds import kind_of_whole_numbers, order_in_the_data
from texture_gafs.data.tables.targets import Targets
from texture_gafs.errors import InputError, listed
from texture_gafs.rules.regressor import loss_for, unusable_for
from texture_gafs.stats.time_to_event import EVENT
from texture_gafs.tasks import Grading, Regression, Survival
from texture_gafs.tasks.survival import usual_times
from texture_gafs.utils.formatting import label_key, show

Rows = np.ndarray | slice


def _as_numbers(labels: np.ndarray) -> np.ndarray | None:
    """None unless every label is a number as it stands. 007 is a code."""
    classes, positions = np.unique(labels, return_inverse=True)
    numbers = pd.to_numeric(pd.Series(classes, dtype=object), errors="coerce").to_numpy(float)
    has_codes = any(label[0] == "0" and label[1:2].isdigit() for label in classes)
    return None if has_codes or not np.isfinite(numbers).all() else numbers[positions]


def _number(y: np.ndarray, table: Table, target: str, loss: str | None, was_in_doubt: bool) -> Targets:
    notes = []
    if loss is None:
        loss = "poisson" if was_in_doubt else loss_for(y, table.counts)
        if loss != "squared_error":
            what = "counts" if loss == "poisson" and not (y % 1).any() else "a skewed amount"
            remedy = "--loss squared_error or --task classification" if was_in_doubt else "--loss squared_error"
            notes.append(f"{show(target)} is taken as {what}, so effects multiply (loss {loss}). Undo with {remedy}.")
    if unusable := unusable_for(loss, y):
        raise InputError(f"{table.place(target, unusable[0])}: it is {y[unusable[0]]:g}, but {unusable[1]}.")
    return Targets(y, Regression(loss=loss), notes)  # type: ignore[arg-type]


def _in_given_order(y: np.ndarray, order: list[str], where: str) -> list[str]:
    place_of = {label_key(label.strip()): place for place, label in enumerate(order)}
    for label in set(y):
        if label_key(label) not in place_of:
            raise InputError(f"--order must list every grade of {where}, but lacks {label!r}.")
    return sorted(set(y), key=lambda label: place_of[label_key(label)])


def _grades(y: np.ndarray, table: Table, target: str, X: pd.DataFrame, options: ColumnOptions, cases: Rows) -> Targets:
    given = [options.order] if isinstance(options.order, str) else list(options.order)
    order = [part for text in given for part in ([text] if text in set(y) else text.split(","))] or table.order_of(
        target
    )
    numbers = _as_numbers(y)
    remedy = "" if options.task or options.order else " Undo with --task classification or --task regression."
    if order:
        grades = _in_given_order(y, order, f"column {target!r} of {table.path}")
    elif numbers is not None:
        grades = list(pd.unique(y[np.argsort(numbers)]))
    else:
        classes, labels = np.unique(y, return_inverse=True)
        grades = classes[order_in_the_data(X.iloc[cases], labels[cases])].tolist()
        remedy = " That order is the one that the features suggest; give --order to set it."
    note = f"{show(target)} is taken as ordered grades: {' < '.join(map(show, grades))}.{remedy}"
    return Targets(y, Grading(grades=tuple(grades)), [note])


def _settled(
    targets: Targets, table: Table, target: str, X: pd.DataFrame, options: ColumnOptions, cases: Rows
) -> Targets | None:
    y = targets.y
    if isinstance(targets.task, Regression):
        return _number(y, table, target, options.loss, was_in_doubt=False)
    if options.task == "ordinal" or options.order:
        return _grades(y, table, target, X, options, cases)
    if options.task or target in table.find_all(options.nominal):
        return None
    if table.order_of(target) is not None:
        return _grades(y, table, target, X, options, cases) if len(set(y)) > 2 else None
    numbers = _as_numbers(y)
    kind = "classes" if numbers is None else kind_of_whole_numbers(numbers[cases], X.iloc[cases])
    if kind == "counts" and numbers is not None:
        return _number(numbers, table, target, None, was_in_doubt=True)
    return _grades(y, table, target, X, options, cases) if kind == "grades" else None


def _time_to_event(targets: Targets, table: Table, cases: Rows) -> Targets:
    assert targets.coding is not None
    event, competing = targets.coding
    is_event = targets.y["status"] == EVENT
    n_events = int(is_event.sum() if table.counts is None else is_event @ table.counts)
    if n_events < 2:
        raise InputError(f"{table.path} has {n_events or 'no'} rows with {event}: too few events to learn from.")
    note = f"The event is {event}, and there are {n_events:,}; other rows are censored."
    if competing:
        note = (
            f"The event is {event}, and there are {n_events:,}. Taken for competing events, which rule it out: "
            f"{listed(competing)}. Other rows are censored, and the risk is the cumulative incidence. "
            "Change that with --censored."
        )
    return targets._replace(task=Survival(times=usual_times(targets.y["time"][cases])), notes=[*targets.notes, note])


def settled(
    targets: Targets, table: Table, target: str, X: pd.DataFrame, options: ColumnOptions, cases: Rows
) -> Targets:
    """`cases` are the rows to judge by."""
    if isinstance(targets.task, Survival):
        return _time_to_event(targets, table, cases)
    found = _settled(targets, table, target, X, options, cases)
    return targets if found is None else found._replace(notes=[*targets.notes, *found.notes])
