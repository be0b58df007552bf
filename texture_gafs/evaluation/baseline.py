"""The plain model that a reader will ask about: a penalised linear one on all the features."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.exceptions import ConvergenceWarning
from sklearn.impute import SimpleImputer
from sklearn.linear_model import GammaRegressor, LogisticRegression, PoissonRegressor, RidgeCV
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from texture_gafs.criteria.refitting import weight_arguments
from texture_gafs.dataset import Fold
from texture_gafs.stats.risk_sets import RiskSets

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


def linear_regression(loss: str) -> Any:
    if loss == "squared_error":
        return RidgeCV(np.geomspace(0.01, 1e5, 15))
    model = PoissonRegressor(max_iter=200) if loss == "poisson" else GammaRegressor(max_iter=200)
    return GridSearchCV(model, {"alpha": [0.001, 0.03, 1, 30]}, cv=_INNER_FOLDS)


def training_rows(fold: Fold) -> np.ndarray:
    """In random order. A linear model gains little from more."""
    rows = np.arange(len(fold.y)) if fold.weights is None else np.flatnonzero(fold.weights)
    return np.random.default_rng(fold.seed).permutation(rows)[:_MOST_ROWS]


def fit_baseline(estimator: Any, fold: Fold, rows: np.ndarray) -> Any:
    model = on_numbers(estimator)
    weights = None if fold.weights is None else fold.weights[rows]
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # at the weakest penalties
        return model.fit(fold.X.iloc[rows], fold.y[rows], **weight_arguments(model, weights))


def cox_regression(fold: Fold, horizon: float) -> tuple[np.ndarray, np.ndarray]:
    """The test rows' risks, and their chances of lasting to the horizon. The ridge is 1, or more on a wide table."""
    rows = training_rows(fold)
    weights = np.ones(len(rows)) if fold.weights is None else fold.weights[rows]
    prepare = on_numbers("passthrough")
    design = prepare.fit_transform(fold.X.iloc[rows])
    cox = RiskSets(fold.y[rows], weights)
    ridge = max(1.0, design.shape[1] ** 2 / cox.n_events.sum())

    def objective(coefficients: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradients = cox.partial_loss(design @ coefficients)
        return value + ridge * coefficients @ coefficients / 2, gradients @ design + ridge * coefficients

    coefficients = minimize(objective, np.zeros(design.shape[1]), jac=True, method="L-BFGS-B").x
    hazards = np.append(0, cox.cumulative_hazard(design @ coefficients))
    risks = np.exp((prepare.transform(fold.X_test) @ coefficients).clip(-25, 25))
    return risks, np.exp(-risks * hazards[np.searchsorted(cox.times, horizon, "right")])
