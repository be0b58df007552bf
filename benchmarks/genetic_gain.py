"""What the GA adds to elimination: python -m benchmarks.genetic_gain DATA_FOLDER"""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from benchmarks import data
from benchmarks.measuring import arguments, print_table
from texture_gafs import SubsetSelector, workflows
from texture_gafs.selection import Elimination

Table = tuple[pd.DataFrame, np.ndarray]
Settings = Callable[[int], dict[str, Any]]  # of the selector, for so many columns
_BUDGET = 400


def _costs(n_columns: int) -> np.ndarray:
    return np.random.default_rng(0).lognormal(size=n_columns)


def _both_ways(table: Table, settings: Settings) -> np.ndarray:
    """Accuracy and seconds without the GA and with it, and whether it changed the subset."""
    X, y = table
    found = []
    for train, test in data.FOLDS.split(X, y):
        own = []
        supports = []
        for search in ({"search": Elimination()}, {"max_evaluations": _BUDGET}):
            started = time.perf_counter()
            selector = SubsetSelector(random_state=0, **search, **settings(X.shape[1]))
            selector.fit(X.iloc[train], y[train])
            seconds = time.perf_counter() - started
            own += [100 * selector.score(X.iloc[test], y[test]), seconds]
            supports.append(selector.support_)
        found.append([*own, 100 * (supports[0] != supports[1]).any()])
    return np.mean(found, axis=0)


def _wide(path: Path) -> Table:
    table = pd.read_csv(path)
    return table.drop(columns=["ID", "Target"]), table["Target"].to_numpy()


def main() -> None:
    folder, _ = arguments(__doc__)
    small = [data.table(folder / "tables", name) for name in data.FOUR_TABLES]
    wide = list(map(_wide, sorted(folder.glob("radiomics_tables/*.gz"))[::4]))
    folds = (
        workflows.load(folder / name, whole_images=True).final_fold() for name in ("kth_colour", "solar_cells/test")
    )
    banks = [(fold.X, fold.y) for fold in folds]
    cases: dict[str, tuple[list[Table], Settings]] = {
        "small tables": (small, lambda _: {}),
        "wide tables": (wide, lambda _: {}),
        "texture banks": (banks, lambda _: {}),
        "Madelon": ([data.table(folder / "tables", "madelon")], lambda _: {}),
        "small, at most 3 features": (small, lambda _: {"max_features": 3}),
        "banks, at most 3 features": (banks, lambda _: {"max_features": 3}),
        "small, costs and a budget": (small, lambda n: {"costs": _costs(n), "max_cost": 3}),
        "small, groups of 3 and a cap of 6": (
            small,
            lambda n: {"together": np.arange(n // 3 * 3).reshape(-1, 3).tolist(), "max_features": 6},
        ),
        "small, SVM": (small, lambda _: {"estimator": make_pipeline(StandardScaler(), SVC())}),
        "small, nearest neighbours": (small, lambda _: {"estimator": KNeighborsClassifier()}),
        "small, naive Bayes": (small, lambda _: {"estimator": GaussianNB()}),
    }
    rows = []
    for name, (tables, settings) in cases.items():
        figures = np.mean(Parallel(-1)(delayed(_both_ways)(table, settings) for table in tables), axis=0)
        rows.append([name, *map(format, figures, (".1f", ".2f", ".1f", ".2f", ".0f"))])
    print_table(("", "Elimination, %", "Seconds", "Genetic, %", "Seconds", "Subsets changed, %"), rows)


if __name__ == "__main__":
    main()
