"""The folds that guide a search, and the fresh ones that judge its finalists."""

from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from texture_gafs.criteria import Problem
from texture_gafs.criteria.compiled import is_compiled
from texture_gafs.criteria.subsetting import take_rows
from texture_gafs.errors import check_count
from texture_gafs.rules.preprocessing.weighting import sample_rows
from texture_gafs.rules.protocols import ScoresMasks
from texture_gafs.stats.splits import FOLDS, Split, given_folds, make_folds

_ENOUGH_VALIDATIONS = 2000
_MOST_PARTITIONS = 3
_ENOUGH_FOR_COVERS = 700  # which only nominate
_FIRST_ROWS = 600  # in a race; each further fold has twice as many


def _default_n_splits(problem: Problem) -> tuple[int, int]:
    """Small data is noisy and cheap, so it is partitioned several times. Large data needs part of one partition."""
    n_rows = len(problem.y)
    if n_rows > 10_000:
        return max(50_000 // n_rows, 1), max(100_000 // n_rows, 1)
    if not is_compiled(problem):
        return FOLDS, 2 * FOLDS
    enough = _ENOUGH_FOR_COVERS if isinstance(problem.estimator, ScoresMasks) else _ENOUGH_VALIDATIONS
    repeats = int(np.clip(enough // n_rows, 1, _MOST_PARTITIONS))
    return FOLDS * repeats, 2 * FOLDS * repeats


def draw_folds(problem: Problem, cv: Any, groups: Any, times: Any, seed: int) -> tuple[list[Split], list[Split]]:
    """The search's splits, and fresh ones if more can be drawn in the same way."""
    if cv is not None and not isinstance(cv, Integral):
        given = given_folds(cv, problem.X, problem.y, groups, times)
        return [split for split in given if problem.weights[split[1]].any()] or given, []
    n_folds = FOLDS if cv is None else int(cv)
    check_count("cv", n_folds, 2)
    n_splits, n_fresh = _default_n_splits(problem) if cv is None else (n_folds, 2 * n_folds)
    if times is not None:
        n_splits = min(n_splits, n_folds)
        n_fresh = min(n_fresh, n_folds - 1)
    rows = np.flatnonzero(problem.weights > 0)
    labels = problem.y[rows] if is_classifier(problem.estimator) else None
    draw = partial(make_folds, len(rows), labels, take_rows(groups, rows), n_folds, times=take_rows(times, rows))
    drawn = draw(n_splits, seed), draw(n_fresh, seed + 1000)
    own, fresh = ([(rows[train], rows[validation]) for train, validation in splits] for splits in drawn)
    return own, fresh


def growing(problem: Problem, most_rows: float, seed: int, first_rows: int = _FIRST_ROWS) -> list[Split]:
    """The problem's splits, thinned so that the first is quick and each is twice the last. Rare classes are spared."""
    labels = problem.classes_and_labels[1]
    rng = np.random.RandomState(seed)
    first_rows = max(first_rows, 40 * (labels.max() + 1))

    def thinned(rows: np.ndarray, number: int) -> np.ndarray:
        limit = int(min(first_rows << min(number, 30), max(most_rows, first_rows)))
        return np.sort(rows[sample_rows(labels[rows], np.ones(len(rows)), limit, rng)[0]])

    return [(thinned(train, number), thinned(test, number)) for number, (train, test) in enumerate(problem.splits)]
