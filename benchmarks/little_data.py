"""Small, wide studies and risk tables: python -m benchmarks.little_data DATA_FOLDER [radiomics risk]"""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV

from benchmarks import data
from benchmarks.measuring import print_table, run_parts
from texture_gafs import AQClassifier, SubsetSelector
from texture_gafs.evaluation.baseline import on_numbers

_LEARNERS: dict[str, Callable[[], Any]] = {
    "ours, with selection": lambda: SubsetSelector(random_state=0),
    "ours, crisp": lambda: SubsetSelector(AQClassifier(crisp=True), random_state=0),
    "lasso, cross-validated": lambda: on_numbers(
        GridSearchCV(
            LogisticRegression(l1_ratio=1, solver="liblinear", intercept_scaling=100, random_state=0),
            {"C": np.geomspace(0.01, 3, 10)},
            scoring="neg_log_loss",
        )
    ),
    "forest": lambda: on_numbers(RandomForestClassifier(random_state=0)),
    "the base rate": DummyClassifier,
}


def _pushes_both_ways(model: SubsetSelector, X: pd.DataFrame, name: str) -> bool:
    """Whether going from its 2nd to its 98th percentile raises one row's log-odds and lowers another's, by over 0.1."""
    low, high = (model.predict_proba(X.assign(**{name: value})) for value in X[name].quantile([0.02, 0.98]))
    change = np.diff(np.log(high / low), axis=1)
    return bool(change.max() > 0.1 and change.min() < -0.1)


def _shape(model: Any, X: pd.DataFrame) -> list[float]:
    """Features; numeric ones, and those that push both ways; rules, and those that join features."""
    if not isinstance(model, SubsetSelector):
        return [np.nan] * 5
    ruleset = model.estimator_.ruleset_
    n_both_ways = sum(_pushes_both_ways(model, X, name) for name in ruleset.numeric_features)
    n_joined = sum(len({each.feature for each in rule.conditions}) > 1 for rule in ruleset)
    return [len(ruleset.features_used), len(ruleset.numeric_features), n_both_ways, len(ruleset), n_joined]


def _figures(name: str, path: Path) -> np.ndarray:
    X = pd.read_csv(path).drop(columns="ID", errors="ignore")
    y = pd.factorize(X.pop("Target" if "Target" in X else X.columns[-1]), sort=True)[0]
    found = []
    for train, test in data.FOLDS.split(X, y):
        started = time.perf_counter()
        model = _LEARNERS[name]().fit(X.iloc[train], y[train])
        seconds = time.perf_counter() - started
        probabilities = model.predict_proba(X.iloc[test])
        loss = -np.log(probabilities[np.arange(len(test)), y[test]].clip(1e-3)).mean()
        found.append([roc_auc_score(y[test], probabilities[:, 1]), loss, seconds, *_shape(model, X.iloc[test])])
    return np.mean(found, axis=0)


def _compare(title: str, paths: list[Path]) -> None:
    rows = []
    for name in _LEARNERS:
        by_table = np.array(Parallel(-1)(delayed(_figures)(name, path) for path in paths))
        auc, loss, _, n_features, n_numeric, n_both_ways, n_rules, n_joined = by_table.mean(axis=0)
        shape = [f"{n_features:.1f}", f"{n_both_ways / n_numeric:.0%}", f"{n_joined / n_rules:.0%}"]
        figures = [f"{auc:.3f}", f"{loss:.3f}", f"{np.median(by_table[:, 2]):.2f}"]
        rows.append([name, *figures, *([""] * 3 if np.isnan(n_features) else shape)])
    print_table(
        (title, "ROC AUC", "Log loss", "Seconds, median", "Features", "Push both ways", "Rules that join"), rows
    )


def radiomics(folder: Path) -> None:
    _compare("Radiomics studies", sorted(folder.glob("radiomics_tables/*.gz")))


def risk(folder: Path) -> None:
    _compare("Risk tables", sorted(folder.glob("risk_tables/*.csv")))


if __name__ == "__main__":
    run_parts(__doc__, radiomics, risk)
