"""Rule learners beside their peers: python -m benchmarks.rules DATA_FOLDER [PART or LEARNER ...]

The parts are tables, more, others. DATA_FOLDER holds tables/, tables_more/ and tables_as_published/.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import gmean
from sklearn.datasets import load_diabetes, make_friedman1
from sklearn.ensemble import RandomForestRegressor
from sklearn.model_selection import KFold, cross_validate

from benchmarks import data, learners
from benchmarks.measuring import arguments, print_table
from texture_gafs import AQClassifier, AQRegressor, SubsetSelector

_LEARNERS = ("AQ", "crisp", "AQ15", "JRip", "BOOMER", "EBM", "logistic", "forest")
_LEAST_PROBABILITY = 1e-3  # or one certain mistake would make a learner's log loss infinite


def _figures(name: str, X: pd.DataFrame, y: np.ndarray) -> np.ndarray:
    """Accuracy, log loss, calibration error, conditions, points and seconds."""
    labels, folds, held_out = np.unique(y, return_inverse=True)[1], [], np.zeros(len(y))
    for train, test in data.FOLDS.split(X, y):
        probabilities, *sizes = learners.run(name, X, labels, train, test)
        given, held_out[test] = probabilities[np.arange(len(test)), labels[test]], probabilities[:, -1]
        accuracy = 100 * np.mean(probabilities.argmax(axis=1) == labels[test])
        folds.append((accuracy, -np.log(given.clip(_LEAST_PROBABILITY)).mean(), *sizes))
    gaps = np.bincount((held_out * 10).astype(int).clip(0, 9), held_out - (labels == labels.max()))
    return np.insert(np.mean(folds, axis=0), 2, 100 * np.abs(gaps).sum() / len(y))


def _cell(figure: float, form: str) -> str:
    return "" if np.isnan(figure) else format(figure, form)


def _accuracies(folder: Path, tables: Sequence[str], names: Sequence[str]) -> Iterator[list[str]]:
    found = []
    for table in tables:
        found.append([_figures(name, *data.table(folder, table)) for name in names])
        yield [table, *(f"{each[0]:.1f} / {_cell(each[3], ',.0f')}".rstrip("/ ") for each in found[-1])]
    means, geometric = np.mean(found, axis=0), gmean(found)
    for title, figures, form in (
        ("mean accuracy", means[:, 0], ".1f"),
        ("mean log loss", means[:, 1], ".3f"),
        ("conditions, geometric mean", geometric[:, 3], ",.1f"),
        ("points, geometric mean", geometric[:, 4], ",.1f"),
        ("seconds to fit, geometric mean", geometric[:, 5], ".3f"),
    ):
        yield [title, *(_cell(each, form) for each in figures)]


def _regressions(folder: Path) -> Iterator[list[str]]:
    wine = pd.read_csv(folder / "tables_more/wine-quality.csv")
    tables = {
        "diabetes": load_diabetes(return_X_y=True),
        "wine-quality": (wine.iloc[:, :-1], wine.iloc[:, -1]),
        "Friedman 1": make_friedman1(1000, noise=1, random_state=0),
    }
    for name, (X, y) in tables.items():
        # Wine-quality repeats rows, which a forest recalls across a shuffled split.
        for title, rows in {name: slice(None), f"{name}, no copies": ~pd.DataFrame(X).duplicated().to_numpy()}.items():
            if title == name or not np.all(rows):
                ours, forest = (
                    cross_validate(
                        model, X[rows], y[rows], cv=KFold(5, shuffle=True, random_state=0), return_estimator=True
                    )
                    for model in (AQRegressor(), RandomForestRegressor(random_state=0))
                )
                size = np.mean([each.ruleset_.n_conditions for each in ours["estimator"]])
                yield [title, f"{ours['test_score'].mean():.3f}", f"{size:.0f}", f"{forest['test_score'].mean():.3f}"]


def _monk(folder: Path, number: int) -> list[str]:
    train, test = (pd.read_csv(folder / f"monks-{number}-{part}.csv", dtype=str) for part in ("train", "test"))
    models = AQClassifier(), SubsetSelector(random_state=0), AQClassifier("classic")
    fitted = (model.fit(train.iloc[:, :-1], train["class"]) for model in models)
    return [f"MONK-{number}", *(f"{100 * model.score(test.iloc[:, :-1], test['class']):.1f}" for model in fitted)]


def _others(folder: Path) -> None:
    telco = data.table(folder / "tables_as_published", "telco")
    rows = ([name, *_figures(name, *telco)[:3].round(3)] for name in ("AQ", "logistic", "forest"))
    print_table(("telco", "Accuracy, %", "Log loss", "Calibration error, points"), rows)
    print_table(("Regression", "Our R²", "Conditions", "A forest's R²"), _regressions(folder))
    monks = (_monk(folder / "tables", number) for number in (1, 2, 3))
    print_table(("Test file, %", "AQ", "AQ with selection", "classic AQ15"), monks)


def main() -> None:
    folder, wanted = arguments(__doc__)
    parts, names = (
        set(wanted) - set(_LEARNERS) or {"tables", "more", "others"},
        [each for each in wanted if each in _LEARNERS] or _LEARNERS,
    )
    AQClassifier().fit(*data.noisy_rows(100))  # loads the kernels
    if "tables" in parts:
        print_table(("Accuracy % / conditions", *names), _accuracies(folder / "tables", data.TABLES, names))
    if "more" in parts:
        names = [name for name in names if name != "AQ15"]  # whose time is quadratic in the rows
        print_table(("Accuracy % / conditions", *names), _accuracies(folder / "tables_more", data.MORE_TABLES, names))
    if "others" in parts:
        _others(folder)


if __name__ == "__main__":
    main()
