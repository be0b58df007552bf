"""Our rule learners and their peers, behind one call."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.jrip import run_jrip
from texture_gafs import AQClassifier


class Boomer:
    """With one-hot classes, max(8, 2 × classes) rules of up to 3 conditions, and no shrinkage: about our size."""

    def fit(self, X: pd.DataFrame, y: np.ndarray) -> "Boomer":
        from mlrl.boosting import BoomerClassifier

        targets = (y[:, None] == np.unique(y)).astype(np.uint8)
        self.model_ = BoomerClassifier(
            max_rules=max(8, 2 * targets.shape[1]) + 1,
            rule_induction="top-down-greedy{max_conditions=3}",
            shrinkage=1.0,
            head_type="complete",
            feature_sampling="none",
            random_state=1,
        ).fit(np.asarray(X, np.float32), targets)
        self.n_conditions = 3 * max(8, 2 * targets.shape[1])  # at most
        return self

    def predict_proba(self, X: pd.DataFrame) -> np.ndarray:
        shares = 1 / (1 + np.exp(-self.model_.decision_function(np.asarray(X, np.float32))))
        return shares / shares.sum(axis=1, keepdims=True)


def _boosting_machine(n_classes: int) -> Any:
    from interpret.glassbox import ExplainableBoostingClassifier

    pairs = 10 if n_classes == 2 else 0
    return ExplainableBoostingClassifier(
        outer_bags=1, max_rounds=1000, learning_rate=0.04, interactions=pairs, n_jobs=1
    )


LEARNERS: dict[str, Callable[[int], Any]] = {
    "AQ": lambda _: AQClassifier(),
    "crisp": lambda _: AQClassifier(crisp=True),
    "AQ15": lambda _: AQClassifier("classic"),
    "BOOMER": lambda _: Boomer(),
    "EBM": _boosting_machine,
    "logistic": lambda _: make_pipeline(SimpleImputer(), StandardScaler(), LogisticRegression(max_iter=1000)),
    "forest": lambda _: RandomForestClassifier(random_state=0),
}


def run(name: str, X: pd.DataFrame, labels: np.ndarray, train: np.ndarray, test: np.ndarray) -> tuple[Any, ...]:
    """Every class's probability on the test rows; then the conditions, the points and the fit's seconds, or NaN."""
    if name == "JRip":
        return *run_jrip(X, labels, train, test), np.nan, np.nan
    if name in ("BOOMER", "logistic", "forest"):
        X = pd.get_dummies(X, dtype=float)
    model, started = LEARNERS[name](labels.max() + 1), time.perf_counter()
    model.fit(X.iloc[train], labels[train])
    seconds, probabilities = time.perf_counter() - started, np.zeros((len(test), labels.max() + 1))
    probabilities[:, np.unique(labels[train])] = model.predict_proba(X.iloc[test])
    if name == "forest":
        return probabilities, sum(tree.get_n_leaves() - 1 for tree in model.estimators_), np.nan, seconds
    sized = getattr(model, "ruleset_", model)
    return probabilities, getattr(sized, "n_conditions", np.nan), getattr(sized, "n_points", np.nan), seconds
