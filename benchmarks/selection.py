"""Selectors, inside five outer folds: python -m benchmarks.selection DATA_FOLDER [rules others madelon time]"""

import time as clock
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import RFECV
from sklearn.model_selection import StratifiedKFold
from sklearn.neighbors import KNeighborsClassifier

from benchmarks import data, peers
from benchmarks.measuring import print_table, run_parts, seconds
from texture_gafs import SubsetSelector
from texture_gafs.evaluation import evaluate_selection
from texture_gafs.selection import relevant_features

_SEEDS = range(3)


def _with_rules(folder: Path, name: str) -> np.ndarray:
    X, y = data.table(folder / "tables", name)
    found = evaluate_selection(SubsetSelector(random_state=0), X, y, cv=data.FOLDS)
    return np.array([100 * found.score, found.n_features, 100 * found.all_features_scores.mean(), X.shape[1]])


def _rows(names: Any, figures: Any) -> Iterator[list[str]]:
    for name, own in (*zip(names, figures, strict=True), ("mean", np.mean(figures, axis=0))):
        yield [name, *(f"{each:.1f}" for each in own)]


def rules(folder: Path) -> None:
    figures = Parallel(-1)(delayed(_with_rules)(folder, name) for name in data.TABLES)
    print_table(("Table", "Selected, %", "Features", "Rules on all, %", "Features"), _rows(data.TABLES, figures))


def _measured(
    select: Callable[[np.ndarray, np.ndarray], np.ndarray], estimator: Any, X: np.ndarray, y: np.ndarray, folds: Any
) -> np.ndarray:
    """Accuracy, features and seconds."""
    found = []
    for train, test in folds.split(X, y):
        started = clock.perf_counter()
        kept, taken = select(X[train], y[train]), clock.perf_counter() - started
        model = clone(estimator).fit(X[train][:, kept], y[train])
        found.append((100 * model.score(X[test][:, kept], y[test]), model.n_features_in_, taken))
    return np.mean(found, axis=0)


def _beside_genetic_opt(folder: Path, name: str, estimator: Any, seed: int) -> np.ndarray:
    X, y = data.table(folder / "tables", name)
    inner = StratifiedKFold(3, shuffle=True, random_state=seed)
    selects = (
        lambda X, y: SubsetSelector(estimator, random_state=seed).fit(X, y).support_,
        lambda X, y: peers.genetic_opt(X, y, inner, estimator, seed)[0].support_,
    )
    return np.concatenate(
        [_measured(select, estimator, X.to_numpy(), pd.factorize(y, sort=True)[0], data.FOLDS) for select in selects]
    )


def others(folder: Path) -> None:
    for title, estimator in {"A tree": peers.tree(), "5 nearest neighbours": KNeighborsClassifier()}.items():
        found = Parallel(-1)(
            delayed(_beside_genetic_opt)(folder, name, estimator, seed) for name in data.FOUR_TABLES for seed in _SEEDS
        )
        figures = np.reshape(found, (len(data.FOUR_TABLES), len(_SEEDS), -1)).mean(axis=1)
        print_table(
            (title, "Ours, %", "Features", "Seconds", "sklearn-genetic-opt, %", "Features", "Seconds"),
            _rows(data.FOUR_TABLES, figures),
        )


def madelon(folder: Path) -> None:
    from boruta import BorutaPy
    from mrmr import mrmr_classif

    X, y = data.table(folder / "tables", "madelon")
    shallow = RandomForestClassifier(max_depth=5, random_state=0)
    selects = {
        "ours": lambda X, y: SubsetSelector(random_state=0).fit(X, y).support_,
        "our relevant set": lambda X, y: relevant_features(X, y)["relevant"].to_numpy(),
        "Boruta": lambda X, y: BorutaPy(shallow, n_estimators=100, max_iter=40, random_state=0).fit(X, y).support_,
        "mRMR, 12 columns": lambda X, y: mrmr_classif(pd.DataFrame(X), pd.Series(y), 12, n_jobs=1, show_progress=False),
        "RFECV": lambda X, y: RFECV(shallow, step=0.1, cv=2).fit(X, y).support_,
    }
    given = RandomForestClassifier(random_state=0), X.to_numpy(), pd.factorize(y)[0]
    rows = ([name, *_measured(select, *given, data.FOLDS).round(1)] for name, select in selects.items())
    print_table(("Madelon", "A forest on its columns, %", "Columns", "Seconds"), rows)
    noises = (np.random.default_rng(seed).normal(size=(200, 50)) for seed in range(200))
    is_empty = [
        not relevant_features(noise, np.arange(200) % 2, random_state=seed)["relevant"].any()
        for seed, noise in enumerate(noises)
    ]
    print(f"On pure noise the relevant set is empty for {np.mean(is_empty):.1%} of 200 seeds.")


def time(folder: Path) -> None:
    """On one thread, on four fifths of each table."""
    rows = {}
    SubsetSelector().fit(*data.noisy_rows(100))  # loads the kernels
    for place, name in [
        *(("tables", each) for each in data.TABLES),
        *(("tables_more", each) for each in (*data.MORE_TABLES, "leukaemia")),
    ]:
        X, y = data.table(folder / place, name)
        train = next(data.FOLDS.split(X, y))[0]
        pairs = (SubsetSelector(random_state=0), X), (RandomForestClassifier(random_state=0), pd.get_dummies(X))
        rows[name] = [seconds(lambda: model.fit(own.iloc[train], y[train]), 1) for model, own in pairs]  # noqa: B023 - it is called at once
    rows["sum, without leukaemia"] = np.sum(list(rows.values())[:-1], axis=0)
    print_table(("Seconds", "Selection", "A forest's fit"), ([name, *np.round(own, 2)] for name, own in rows.items()))


if __name__ == "__main__":
    run_parts(__doc__, rules, others, madelon, time)
