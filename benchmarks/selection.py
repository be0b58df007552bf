"""Selectors on 13 tables and Madelon, inside five outer folds: python -m benchmarks.selection TABLES_FOLDER"""

import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from sklearn.model_selection import StratifiedKFold

from benchmarks import data, peers
from benchmarks.measuring import folder_argument, print_table
from texture_gafs import SubsetSelector
from texture_gafs.evaluation import evaluate_selection


def _ours(folder: Path, name: str) -> list[float]:
    X, y = data.table(folder, name)
    found = evaluate_selection(SubsetSelector(random_state=0), X, y, cv=data.FOLDS)
    return [100 * found.score, found.n_features, 100 * found.all_features_scores.mean(), X.shape[1], found.stability]


def _row(name: str, figures: np.ndarray) -> list[str]:
    return [name, *(f"{figure:.2f}" if figure < 1 else f"{figure:.1f}" for figure in figures)]


def _own_rows(folder: Path) -> Iterator[list[str]]:
    figures = {}
    for name in (*data.TABLES, "madelon"):
        if name == "madelon":
            yield _row("mean of the first four", np.mean([figures[each] for each in data.FOUR_TABLES], axis=0))
            yield _row("mean of all 13", np.mean(list(figures.values()), axis=0))
        figures[name] = _ours(folder, name)
        yield _row(name, figures[name])


def _peers(folder: Path, name: str) -> list[float]:
    X, y = data.table(folder, name)
    X, y, inner, folds = (
        X.to_numpy(),
        np.unique(y, return_inverse=True)[1],
        StratifiedKFold(3, shuffle=True, random_state=0),
        [],
    )
    for train, test in data.FOLDS.split(X, y):
        genetic = np.flatnonzero(peers.genetic_opt(X[train], y[train], inner)[0].support_)
        floating = list(peers.floating_search(X[train], y[train], inner)[0].k_feature_idx_)
        ours = SubsetSelector(peers.tree(), cv=inner, max_evaluations=1000, random_state=0).fit(X[train], y[train])
        fitted = (
            (peers.tree().fit(X[train][:, kept], y[train]), kept)
            for kept in (genetic, floating, ours.get_support(True))
        )
        folds.append([(100 * model.score(X[test][:, kept], y[test]), len(kept)) for model, kept in fitted])
    return np.mean(folds, axis=0).ravel().tolist()


def main() -> None:
    folder = folder_argument(__doc__)
    warnings.simplefilter("ignore")  # the peers' deprecations, and classes with fewer rows than folds
    print_table(("Table", "Selected, %", "Features", "AQ on all, %", "Features", "Stability"), _own_rows(folder))
    figures = {name: _peers(folder, name) for name in data.FOUR_TABLES}
    figures["mean"] = np.mean(list(figures.values()), axis=0)
    headings = "Table", "sklearn-genetic-opt, %", "Features", "mlxtend floating, %", "Features", "Ours, %", "Features"
    print_table(headings, (_row(name, own) for name, own in figures.items()))


if __name__ == "__main__":
    main()
