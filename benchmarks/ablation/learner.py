"""The additive learner without each of its stages, and with each of its constants halved and doubled."""

import time
from collections.abc import Iterator
from functools import cache
from itertools import islice
from typing import Any

import numpy as np

from benchmarks import tuning_tables
from benchmarks.ablation.trials import Change, changed, halved_and_doubled, title_of, trials, with_error
from benchmarks.measuring import print_table
from benchmarks.tuning_tables import Task
from texture_gafs import AQClassifier, AQRegressor
from texture_gafs.rules.additive.constants import CLASSIFICATION, REGRESSION
from texture_gafs.rules.additive.stages import FINISHING_STAGES, SEARCH_STAGES

_CLASSES = [
    *tuning_tables.GENERAL,
    *tuning_tables.RISK,
    *tuning_tables.NARROW,
    *tuning_tables.WIDE,
    *tuning_tables.LONG,
]
_NUMBERS = [*tuning_tables.REGRESSION, *tuning_tables.COUNTS_AND_AMOUNTS]
_HEADINGS = ("Log loss × 1,000", "Accuracy, points", "Conditions", "Time")


@cache
def _splits(task: Task) -> list[tuple[Any, ...]]:
    return list(islice(tuning_tables.splits_of(task, task in _CLASSES), 1 if task.n_rows > 1000 else 3))


def _figures(change: Change, task: Task) -> np.ndarray:
    """Log loss, accuracy or R² in per cent, the logarithm of the size, and seconds."""
    has_classes = task in _CLASSES
    found = []
    with changed(CLASSIFICATION if has_classes else REGRESSION, change):
        for X, y, X_test, y_test in _splits(task):
            started = time.process_time()
            model = (AQClassifier() if has_classes else AQRegressor()).fit(X, y)
            seconds = time.process_time() - started
            X_test, y_test = X_test[:1500], y_test[:1500]
            loss = 0.0
            if has_classes:
                given = (model.predict_proba(X_test) * (y_test[:, None] == model.classes_)).sum(axis=1)
                loss = -np.log(given.clip(1e-3)).mean()
            found.append((loss, 100 * model.score(X_test, y_test), np.log1p(model.ruleset_.n_conditions), seconds))
    return np.mean(found, axis=0)


def _rows(changes: list[Change], tasks: list[Task]) -> Iterator[list[str]]:
    """Each against the learner as it is."""
    found = trials(_figures, [{}, *changes], tasks)
    usual = next(found)
    for own in found:
        loss, score, size, _ = (own - usual).T
        cells = [with_error(1000 * loss[: len(_CLASSES)]), with_error(score[: len(_CLASSES)], 2)]
        cells += [f"{np.expm1(size.mean()):+.0%}", f"{own[:, 3].sum() / usual[:, 3].sum() - 1:+.0%}"]
        yield cells + ([with_error(score[len(_CLASSES) :], 2)] if len(tasks) > len(_CLASSES) else [])


def stages(_: list[Change]) -> None:
    names = [stage.__name__ for stage in (*SEARCH_STAGES, *FINISHING_STAGES)]
    rows = _rows([{"skipped_stages": frozenset([name])} for name in names], [*_CLASSES, *_NUMBERS])
    print_table(
        ("Without", *_HEADINGS, "R², points"), ([f"`{name}`", *row] for name, row in zip(names, rows, strict=True))
    )


def constants(changes: list[Change]) -> None:
    changes = changes or halved_and_doubled(CLASSIFICATION)
    rows = _rows(changes, _CLASSES)
    print_table(("With", *_HEADINGS), ([title_of(change), *row] for change, row in zip(changes, rows, strict=True)))
