"""The plain model that a reader will ask about: a penalised linear one on all the features."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.exceptions import ConvergenceWarning
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from texture_gafs.criteria.refitting import weight_arguments
from texture_gafs.dataset import Fold

_MOST_ROWS = 20_000
_INNER_FOLDS = 3


def on_numbers(estimator: Any) -> Any:
    """The estimator, after missing values are filled, numbers standardised and categories one-hot encoded."""
    numbers = make_pipeline(SimpleImputer(keep_empty_features=True), StandardScaler())
    texts = OneHotEncoder(handle_unknown="ignore", sparse_output=False, max_categories=64)
    columns = make_column_transformer((numbers, make_column_selector(dtype_include="number")), remainder=texts)
    return make_pipeline(columns, estimator)


def logistic_regression(y: np.ndarray) -> Any:
    """Its penalty is cross-validated, if every class has enough rows for that."""
    model = LogisticRegression(max_iter=200)
    if pd.Series(y).value_counts().min() < _INNER_FOLDS:
        return model
    return GridSearchCV(model, {"C": [0.001, 0.01, 0.1, 1, 10]}, scoring="neg_log_loss", cv=_INNER_FOLDS)


def ridge_regression() -> Any:
    return RidgeCV(np.geomspace(0.01, 1e5, 15))


def training_rows(fold: Fold) -> np.ndarray:
    """In random order. A linear model gains little from more."""
    return np.random.default_rng(fold.seed).permutation(len(fold.y))[:_MOST_ROWS]


def fit_baseline(estimator: Any, fold: Fold, rows: np.ndarray) -> Any:
    model = on_numbers(estimator)
    weights = None if fold.weights is None else fold.weights[rows]
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # at the weakest penalties
        return model.fit(fold.X.iloc[rows], fold.y[rows], **weight_arguments(model, weights))
