"""Rule learners on 13 tables, and MONK's problems: python -m benchmarks.rules TABLES_FOLDER"""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from imodels import FIGSClassifier
from scipy.stats import gmean
from sklearn.ensemble import RandomForestClassifier

from benchmarks import data, peers
from benchmarks.jrip import run_jrip
from benchmarks.measuring import folder_argument, print_table
from texture_gafs import AQClassifier, SubsetSelector

LEARNERS = ("AQ", "classic AQ15", "JRip", "wittgenstein", "FIGS", "tree", "forest")
_LEAST_PROBABILITY = 1e-3  # or one certain mistake would make a learner's log loss infinite


def _run(
    name: str, X: pd.DataFrame, labels: np.ndarray, train: np.ndarray, test: np.ndarray
) -> tuple[np.ndarray, float]:
    """Probabilities for every class, and the number of conditions."""
    if name == "JRip":
        return run_jrip(X, labels, train, test)
    if name in ("FIGS", "tree", "forest"):
        X = pd.get_dummies(X, dtype=float)
        X = X.fillna(X.iloc[train].median()) if name == "FIGS" else X
    model = {
        "AQ": AQClassifier,
        "classic AQ15": lambda: AQClassifier("classic"),
        "wittgenstein": peers.Wittgenstein,
        "FIGS": lambda: FIGSClassifier(random_state=0),
        "tree": peers.tree,
        "forest": lambda: RandomForestClassifier(random_state=0),
    }[name]()
    model.fit(X.iloc[train], labels[train])
    probabilities = np.zeros((len(test), labels.max() + 1))
    probabilities[:, np.unique(labels[train])] = model.predict_proba(X.iloc[test])
    if name in ("tree", "forest"):
        return probabilities, sum(each.get_n_leaves() - 1 for each in getattr(model, "estimators_", [model]))
    return probabilities, model.complexity_ if name == "FIGS" else getattr(model, "ruleset_", model).n_conditions


def _figures(name: str, X: pd.DataFrame, y: np.ndarray) -> np.ndarray:
    """Accuracy, conditions and log loss, as means over the folds."""
    labels, folds = np.unique(y, return_inverse=True)[1], []
    for train, test in data.FOLDS.split(X, y):
        probabilities, conditions = _run(name, X, labels, train, test)
        given = probabilities[np.arange(len(test)), labels[test]].clip(_LEAST_PROBABILITY)
        folds.append((100 * np.mean(probabilities.argmax(axis=1) == labels[test]), conditions, -np.log(given).mean()))
    return np.mean(folds, axis=0)


def _monk(folder: Path, number: int) -> list[str]:
    train, test = (pd.read_csv(folder / f"monks-{number}-{part}.csv", dtype=str) for part in ("train", "test"))
    models = AQClassifier(), SubsetSelector(random_state=0), AQClassifier("classic")
    fitted = (model.fit(train.iloc[:, :-1], train["class"]) for model in models)
    return [f"MONK-{number}", *(f"{100 * model.score(test.iloc[:, :-1], test['class']):.1f}" for model in fitted)]


def main() -> None:
    folder = folder_argument(__doc__)
    warnings.simplefilter("ignore")  # the peers' deprecations, and classes with fewer rows than folds
    figures = np.array([[_figures(name, *data.table(folder, table)) for name in LEARNERS] for table in data.TABLES])
    rows = [
        [table, *(f"{accuracy:.1f} / {size:,.0f}" for accuracy, size, _ in own)]
        for table, own in zip(data.TABLES, figures, strict=True)
    ]
    rows.append(["mean accuracy", *(f"{each:.1f}" for each in figures[..., 0].mean(axis=0))])
    rows.append(["conditions, geometric mean", *(f"{each:,.1f}" for each in gmean(figures[..., 1]))])
    rows.append(["mean log loss", *(f"{each:.3f}" for each in figures[..., 2].mean(axis=0))])
    print_table(("Accuracy % / conditions", *LEARNERS), rows)
    print_table(
        ("Test file, %", "AQ", "AQ with selection", "classic AQ15"), (_monk(folder, number) for number in (1, 2, 3))
    )


if __name__ == "__main__":
    main()
