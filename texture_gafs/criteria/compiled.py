"""Score subsets with AQ or an SVM without going through scikit-learn: in far less time.

The SVM and classic AQ give their models' predictions. Tolerant AQ gives those of its cover alone.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from texture_gafs.criteria import _svm
from texture_gafs.criteria.base import FoldScorer, Problem
from texture_gafs.rules.covering._voting import Verdicts
from texture_gafs.rules.protocols import ScoresMasks
from texture_gafs.stats.splits import Split

_MOST_SVM_ROWS = 5000  # the whole kernel matrix is held
_MOST_CELLS = 2**17  # subsets × validation rows in one call


def _svm_parts(estimator: Any) -> tuple[Any, Any]:
    """(scaler or None, last step). A StandardScaler treats each column alone, so it can run before the subset."""
    if type(estimator) is Pipeline and len(estimator) == 2 and type(estimator[0]) is StandardScaler:
        return estimator[0], estimator[1]
    return None, estimator


class _SVMFold:
    """Unless only the margins are read, a close call is left to `SVC` itself."""

    def __init__(self, problem: Problem, split: Split, margins_only: bool) -> None:
        self._margins_only = margins_only
        scaler, self._svm = _svm_parts(problem.estimator)
        classes, labels = problem.classes_and_labels
        rows = split[0][np.argsort(labels[split[0]], kind="stable")]
        train = problem.table.values[rows]
        validation = problem.table.values[split[1]]
        if scaler is not None:
            scaler = clone(scaler).set_output(transform="default").fit(train)
            train = scaler.transform(train)
            validation = scaler.transform(validation)
        self._means = train.mean(axis=0)
        self._variances = train.var(axis=0)
        first_row = np.searchsorted(labels[rows], np.arange(len(classes) + 1))
        columns = np.ascontiguousarray(train.T), np.ascontiguousarray(validation.T)
        self._fold = _svm.Fold(columns[0], first_row, columns[1], labels[split[1]])

    def _gamma(self, features: np.ndarray) -> float:
        if self._svm.gamma != "scale":
            return 1 / len(features) if self._svm.gamma == "auto" else float(self._svm.gamma)
        means = self._means[features]
        total_variance = self._variances[features].sum() + np.square(means - means.sum() / len(means)).sum()
        return 1 / total_variance if total_variance else 1.0

    def __call__(self, masks: np.ndarray) -> Verdicts:
        fold = self._fold
        cost = float(self._svm.C)
        tolerance = float(self._svm.tol)
        votes = np.zeros((len(masks), len(fold.first_row) - 1, len(fold.truth)), np.int32)
        is_trained = np.diff(fold.first_row) > 0
        votes[:, is_trained] = 1  # so that a lone class wins
        margin = np.tile(np.where(is_trained[fold.truth], np.inf, -np.inf), (len(masks), 1))
        predicted = np.empty(margin.shape, int)
        for position, mask in enumerate(masks):
            features = np.flatnonzero(mask)
            gamma = self._gamma(features)
            is_in_doubt = _svm.fit_and_predict(
                fold, features, gamma, cost, tolerance, votes[position], margin[position]
            )
            predicted[position] = votes[position].argmax(axis=0)
            if is_in_doubt and not self._margins_only:
                labels = np.repeat(np.arange(len(is_trained)), np.diff(fold.first_row))
                fitted = clone(self._svm).fit(fold.train[features].T, labels)
                predicted[position] = fitted.predict(fold.validation[features].T)
        return Verdicts(predicted, np.ones(margin.shape), margin)


def _is_plain_svm(problem: Problem) -> bool:
    svm = _svm_parts(problem.estimator)[1]
    if type(svm) is not SVC or problem.sample_weight is not None or len(problem.y) > _MOST_SVM_ROWS:
        return False
    has_usual_settings = (svm.kernel, svm.class_weight, svm.break_ties, svm.max_iter) == ("rbf", None, False, -1)
    has_valid_settings = 0 < svm.C <= 1e6 and svm.tol >= 1e-6 and (svm.gamma in ("scale", "auto") or svm.gamma >= 0)
    is_numeric = not problem.table.is_categorical.any() and np.isfinite(problem.table.values).all()
    return bool(has_usual_settings and has_valid_settings and is_numeric)


def is_compiled(problem: Problem) -> bool:
    return isinstance(problem.estimator, ScoresMasks) or _is_plain_svm(problem)


Measure = Callable[[Verdicts, np.ndarray, np.ndarray], np.ndarray]  # each subset's score, given labels and weights


@dataclass(frozen=True)
class CompiledScorer(FoldScorer):
    folds: list[tuple[Callable[[np.ndarray], Verdicts], np.ndarray, np.ndarray]]  # model, truth, row weights
    measure: Measure
    releases_gil = True

    @classmethod
    def of(
        cls,
        problem: Problem,
        measure: Measure,
        weigh_rows: Callable[[np.ndarray], np.ndarray],
        margins_only: bool = False,
    ) -> "CompiledScorer":
        classes, labels = problem.classes_and_labels
        prepare: Any = partial(_SVMFold, problem, margins_only=margins_only)
        if isinstance(problem.estimator, ScoresMasks):
            prepare = partial(problem.estimator.prepare_fold, problem.unitless_table, classes, labels, problem.evidence)
        return cls([(prepare(split), labels[split[1]], weigh_rows(split[1])) for split in problem.splits], measure)

    @property
    def n_folds(self) -> int:
        return len(self.folds)

    def on_fold(self, number: int, masks: np.ndarray) -> np.ndarray:
        classify, truth, weights = self.folds[number]
        step = max(_MOST_CELLS // len(truth), 1)
        parts = (classify(masks[start : start + step]) for start in range(0, len(masks), step))
        return np.concatenate([self.measure(verdicts, truth, weights) for verdicts in parts])


def mean_by_row(earned: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Not a matrix product, whose last digit depends on the size of the batch."""
    return (earned * weights).sum(axis=1) / weights.sum()
