"""Score subsets by fitting any scikit-learn estimator on each fold."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from sklearn import config_context, get_config
from sklearn.model_selection._search import BaseSearchCV
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from texture_gafs.criteria.base import FoldScorer, Problem
from texture_gafs.criteria.subsetting import COLUMN_SETTINGS, estimator_for, take, take_rows
from texture_gafs.errors import InputError
from texture_gafs.rules.protocols import ScoresMasks
from texture_gafs.search import SearchResult

Measure = Callable[..., float]  # scikit-learn's scorer signature: (fitted, X, y, sample_weight=...)


def weight_arguments(estimator: Any, weights: np.ndarray | None, are_counts: bool = False) -> dict[str, np.ndarray]:
    """How to hand weights to `fit`. A pipeline gives them to its last step.

    scikit-learn's own estimators take counts as sample weights.
    """
    if weights is None:
        return {}
    if isinstance(estimator, Pipeline):
        if get_config()["enable_metadata_routing"]:
            return {"sample_weight": weights}
        inner = weight_arguments(estimator[-1], weights, are_counts)
        return {f"{estimator.steps[-1][0]}__{name}": value for name, value in inner.items()}
    if isinstance(estimator, BaseSearchCV):
        is_routed = get_config()["enable_metadata_routing"]
        return {"sample_weight": weights} if is_routed else weight_arguments(estimator.estimator, weights, are_counts)
    if are_counts and has_fit_parameter(estimator, "counts"):
        return {"counts": weights}
    if not has_fit_parameter(estimator, "sample_weight"):
        lacking = "counts. Repeat the rows, or choose another classifier" if are_counts else "sample weights"
        raise InputError(f"{type(estimator).__name__} takes no {lacking}.")
    return {"sample_weight": weights}


def own_score(model: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
    """`model.score`, which for a parameter search takes no weights unless metadata is routed."""
    if sample_weight is None:
        return model.score(X, y)
    if isinstance(model, BaseSearchCV) and not get_config()["enable_metadata_routing"]:
        scorer = model.scorer_[model.refit] if model.multimetric_ else model.scorer_
        return scorer(model.best_estimator_, X, y, sample_weight=sample_weight)
    return model.score(X, y, sample_weight=sample_weight)


class RefittingScorer(FoldScorer):
    """The mean of `measure` over the folds. A subset on which the estimator fails scores NaN."""

    def __init__(self, problem: Problem, measure: Measure) -> None:
        self._estimator = problem.estimator
        self._names = problem.names
        self._measure = measure
        self._X = problem.X
        self._y = problem.y
        self._weights = problem.sample_weight
        self._are_counts = problem.are_counts
        self._splits = problem.splits
        weight_arguments(self._estimator, self._weights)
        estimator_for(self._estimator, self._names, np.arange(len(self._names)) > 0)  # refuses what cannot follow
        self.releases_gil = isinstance(self._estimator, ScoresMasks)
        is_simple = not any("__" in name for name in self._estimator.get_params())
        is_simple &= not any(isinstance(getattr(self._estimator, name, None), dict) for name in COLUMN_SETTINGS)
        if is_simple and isinstance(self._X, pd.DataFrame) and (self._X.dtypes == np.float64).all():
            self._X = self._X.to_numpy()  # only a composite estimator can need the names, and frames are slow

    @property
    def n_folds(self) -> int:
        return len(self._splits)

    def score(self, mask: np.ndarray, number: int = 0) -> float:
        """One subset's score on one fold; a failure is raised."""
        train, validation = self._splits[number]
        fit_weights, score_weights = (take_rows(self._weights, rows) for rows in (train, validation))
        with config_context(skip_parameter_validation=number > 0):
            model = estimator_for(self._estimator, self._names, mask)
            model.fit(
                take(self._X, train, mask), self._y[train], **weight_arguments(model, fit_weights, self._are_counts)
            )
            arguments = {} if score_weights is None else {"sample_weight": score_weights}
            return float(self._measure(model, take(self._X, validation, mask), self._y[validation], **arguments))

    def _score_or_nan(self, mask: np.ndarray, number: int) -> float:
        try:
            return self.score(mask, number)
        except Exception as error:  # as scikit-learn's own searches do
            warnings.warn(f"Subsets on which the estimator fails are passed over: {error}", stacklevel=1)
            return np.nan

    def refuse_unusable_columns(self, result: SearchResult) -> None:
        """A column on which the estimator always fails must not pass for one that does not matter."""
        history = result.history
        has_failed = np.isnan(history.scores)
        if not has_failed.any():
            return
        in_failed, in_scored = (np.bitwise_or.reduce(history.packed_masks[rows]) for rows in (has_failed, ~has_failed))
        for column in np.flatnonzero(np.unpackbits(in_failed & ~in_scored)):
            try:
                for number in range(self.n_folds):
                    self.score(result.mask | (np.arange(len(self._names)) == column), number)
            except Exception as error:
                raise InputError(f"The estimator cannot use column {self._names[column]!r}: {error}") from error

    def on_fold(self, number: int, masks: np.ndarray) -> np.ndarray:
        return np.array([self._score_or_nan(mask, number) for mask in masks])
