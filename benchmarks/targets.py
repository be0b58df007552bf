"""Other kinds of target: python -m benchmarks.targets DATA_FOLDER [survival amounts grades intervals]

The survival peers need scikit-survival.
"""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.metrics import log_loss, mean_tweedie_deviance
from sklearn.model_selection import KFold

from benchmarks import data
from benchmarks.measuring import print_table, run_parts
from texture_gafs import AQClassifier, AQRegressor, AQSurvival, SubsetSelector, workflows
from texture_gafs.evaluation.baseline import linear_regression, on_numbers

_AMOUNTS = {
    "PhDPublications": ("articles", "poisson"),
    "DoctorVisits": ("visits", "poisson"),
    "NMES1988": ("visits", "poisson"),
    "insurance": ("charges", "gamma"),
    "SaratogaHouses": ("price", "gamma"),
}
_FOLDS = KFold(5, shuffle=True, random_state=0)


def _field_table(folder: Path, name: str) -> pd.DataFrame:
    return pd.read_csv(folder / f"field_tables/{name}.csv").drop(columns="rownames", errors="ignore")


def _concordance_and_seconds(model: Any, X: pd.DataFrame, y: np.ndarray) -> np.ndarray:
    found = []
    for train, test in data.FOLDS.split(X, y["event"]):
        started = time.perf_counter()
        fitted = clone(model).fit(X.iloc[train], y[train])
        seconds = time.perf_counter() - started
        n_features = fitted.support_.sum() if isinstance(fitted, SubsetSelector) else X.shape[1]
        found.append([fitted.score(X.iloc[test], y[test]), seconds, n_features])
    return np.mean(found, axis=0)


def survival(folder: Path) -> None:
    from sksurv.ensemble import RandomSurvivalForest
    from sksurv.linear_model import CoxPHSurvivalAnalysis
    from sksurv.util import Surv

    models = {
        "ours": SubsetSelector(AQSurvival(), random_state=0),
        "Cox": on_numbers(CoxPHSurvivalAnalysis(alpha=1)),
        "survival forest": on_numbers(RandomSurvivalForest(min_samples_leaf=15, random_state=0)),
    }
    found = {}
    for path in sorted(folder.glob("survival_tables/*.csv")):
        X = pd.read_csv(path)
        y = Surv.from_arrays(X.pop("event"), X.pop("days"))
        clone(models["ours"]).fit(X, y)  # loads the kernels
        found[path.stem] = [_concordance_and_seconds(model, X, y) for model in models.values()]
    found["mean"] = np.mean(list(found.values()), axis=0)
    rows = ([name, *("{:.3f} / {:.2f} / {:.1f}".format(*each) for each in own)] for name, own in found.items())
    print_table(("Concordance / seconds / features", *models), rows)


def _deviance(model: Any, X: pd.DataFrame, y: np.ndarray, power: int) -> float:
    predicted = np.empty(len(y))
    for train, test in _FOLDS.split(X):
        predicted[test] = clone(model).fit(X.iloc[train], y[train]).predict(X.iloc[test])
    return mean_tweedie_deviance(y, predicted, power=power)


def _log_normal() -> Iterator[list[str]]:
    for deviation in (0.5, 1.0, 1.5):
        errors = []
        for seed in range(10):
            rng = np.random.default_rng(seed)
            X = rng.normal(size=(6000, 8))
            centre = 0.6 * X[:, 0] - 0.4 * X[:, 1] + 0.5 * (X[:, 2] > 0)
            logarithms = (centre + rng.normal(0, deviation, 6000))[:1000]
            by_default = np.log(AQRegressor().fit(X[:1000], np.exp(logarithms)).predict(X[1000:])) - deviation**2 / 2
            by_hand = AQRegressor().fit(X[:1000], logarithms).predict(X[1000:])
            errors.append([np.sqrt(np.mean((each - centre[1000:]) ** 2)) for each in (by_default, by_hand)])
        yield [f"{deviation}", *(f"{error:.3f}" for error in np.mean(errors, axis=0))]


def amounts(folder: Path) -> None:
    rows = []
    ratios = []
    for name, (target, loss) in _AMOUNTS.items():
        X = _field_table(folder, name)
        y = X.pop(target).to_numpy(float)
        boosting = HistGradientBoostingRegressor(loss=loss, random_state=0)
        models = (
            SubsetSelector(AQRegressor(), random_state=0),
            on_numbers(linear_regression(loss)),
            on_numbers(boosting),
        )
        ours, *peers = (_deviance(model, X, y, 1 if loss == "poisson" else 2) for model in models)
        ratios.append(ours / min(peers))
        rows.append([name, loss, *(f"{each:.4g}" for each in (ours, *peers)), f"{ratios[-1]:.3f}"])
    rows.append(["mean", "", "", "", "", f"{np.mean(ratios):.3f}"])
    print_table(("Held-out deviance", "Loss", "Ours", "Linear", "Boosting", "Ours over the better"), rows)
    print_table(("Deviation of the logarithm", "Error by default", "Error with logarithms by hand"), _log_normal())


def _loss_and_points(model: AQClassifier, X: pd.DataFrame, y: np.ndarray) -> list[str]:
    found = []
    for train, test in data.FOLDS.split(X, y):
        probabilities = model.fit(X.iloc[train], y[train]).predict_proba(X.iloc[test])
        found.append([log_loss(y[test], probabilities, labels=model.classes_), model.ruleset_.n_points])
    return list(map(format, np.mean(found, axis=0), (".4f", ".1f")))


def grades(folder: Path) -> None:
    wine = pd.read_csv(folder / "tables_more/wine-quality.csv")
    tables = {
        "WVS": (_field_table(folder, "WVS"), "poverty", ["Too Little", "About Right", "Too Much"]),
        "wine-quality": (wine, "quality", list(range(11))),
    }
    rows = []
    for name, (X, target, order) in tables.items():
        y = X.pop(target).to_numpy()
        rows.append([name, *_loss_and_points(AQClassifier(order=order), X, y), *_loss_and_points(AQClassifier(), X, y)])
    print_table(("", "Ordered: log loss", "Points", "Unordered: log loss", "Points"), rows)


def intervals(folder: Path) -> None:
    rows = []
    for name, target in ({name: own[0] for name, own in _AMOUNTS.items()} | {"Credit": "Balance"}).items():
        table = _field_table(folder, name)
        parts = []
        for train, test in _FOLDS.split(table):
            model = workflows.fit(workflows.load(table.iloc[train], target=target), n_jobs=-1)
            parts.append(model.predict(table.iloc[test], interval=0.9))
        answers = pd.concat(parts).sort_values("prediction", kind="stable")
        is_covered = table[target][answers.index].between(answers.lower, answers.upper).to_numpy()
        rows.append([name, *(f"{100 * own.mean():.1f}" for own in (is_covered, *np.array_split(is_covered, 2)))])
    print_table(("90% intervals cover, %", "All rows", "Lower half", "Upper half"), rows)


if __name__ == "__main__":
    run_parts(__doc__, survival, amounts, grades, intervals)
