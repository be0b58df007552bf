"""The selector with each of its constants switched off or much changed, on both of its routes."""

import time
from functools import cache
from itertools import islice, product
from typing import Any

import numpy as np
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier

from benchmarks.ablation.trials import Change, changed, title_of, trials, with_error
from benchmarks.measuring import print_table
from benchmarks.tuning_tables import Task, splits_of
from texture_gafs import SubsetSelector
from texture_gafs.selection.constants import SELECTION

_TASKS = [
    *(Task(name, n_rows=200) for name in ("satimage", "texture", "twonorm", "page-blocks0", "bands", "vowel")),
    Task("modeldata/cells", "class", "case", 200),
    Task("modeldata/pd_speech", "class", n_rows=150),
]
_CASES: dict[str, dict[str, Any]] = {
    "Elimination": {},
    "At most 3 features": {"max_features": 3},
    "Nearest neighbours": {"estimator": KNeighborsClassifier(), "max_evaluations": 200},
    "Naive Bayes": {"estimator": GaussianNB(), "max_evaluations": 200},
}
_CHANGES: list[Change] = [
    {"nats_a_row": 0},
    {"surely_worth": 1e9},
    {"offered_by_rank": 16},
    {"subsets_a_gene": 1},
    {"race_doubt": 1e9},
    {"n_finalists": 1},
]


@cache
def _splits(task: Task) -> list[tuple[Any, ...]]:
    splits = islice(splits_of(task), 1)
    return [(X.select_dtypes("number"), y, X_test.select_dtypes("number"), y_test) for X, y, X_test, y_test in splits]


def _figures(change: Change, trial: tuple[str, Task]) -> np.ndarray:
    """Held-out accuracy, the logarithm of the number of features, and seconds."""
    case, task = trial
    found = []
    with changed(SELECTION, change):
        for X, y, X_test, y_test in _splits(task):
            started = time.process_time()
            selector = SubsetSelector(random_state=0, **_CASES[case]).fit(X, y)
            seconds = time.process_time() - started
            found.append((100 * selector.score(X_test, y_test), np.log(selector.support_.sum()), seconds))
    return np.mean(found, axis=0)


def _cells(own: np.ndarray, usual: np.ndarray) -> list[str]:
    accuracy, size, _ = (own - usual).T
    return [with_error(accuracy), f"{np.expm1(size.mean()):+.0%}", f"{own[:, 2].sum() / usual[:, 2].sum() - 1:+.0%}"]


def main(changes: list[Change]) -> None:
    changes = changes or _CHANGES
    found = trials(_figures, [{}, *changes], list(product(_CASES, _TASKS)))
    usual = next(found)
    routes = slice(len(_TASKS)), slice(len(_TASKS), None)
    rows = (
        [title_of(change), *(cell for route in routes for cell in _cells(own[route], usual[route]))]
        for change, own in zip(changes, found, strict=True)
    )
    print_table(("With", "Elimination: accuracy", "Features", "Time", "Genetic: accuracy", "Features", "Time"), rows)
