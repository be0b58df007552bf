"""Choose the refinement's constants: python -m benchmarks.tuning [--crisp | --regression] [NAME=VALUE,VALUE ...]

Each named constant is tried at each value, with the others as they are. With no names, each is tried a third up and
down. The tables are those of `tuning_tables`.
"""

import argparse
import warnings
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict, replace
from functools import partial

import numpy as np
from scipy.stats import gmean

from benchmarks import tuning_tables
from benchmarks.measuring import print_table
from benchmarks.tuning_tables import Task, splits_of
from texture_gafs import AQClassifier, AQRegressor
from texture_gafs.rules.additive.tuning import CRISP, GRADED, REGRESSION, Tuning

_KINDS = {"general": tuning_tables.GENERAL, "risk": tuning_tables.RISK, "wide": tuning_tables.WIDE}


class TunedRegressor(AQRegressor):
    _tuning = REGRESSION


class Tuned(AQClassifier):
    _tuning = GRADED


def _figures(model: Tuned | TunedRegressor, task: Task) -> np.ndarray:
    """Accuracy or R² in per cent, log loss and conditions."""
    found = []
    for X, y, X_test, y_test in splits_of(task, isinstance(model, Tuned)):
        model.fit(X, y)
        loss = 0.0
        if isinstance(model, Tuned):
            given = (model.predict_proba(X_test) * (y_test[:, None] == model.classes_)).sum(axis=1)
            loss = -np.log(given.clip(1e-3)).mean()
        found.append((100 * model.score(X_test, y_test), loss, max(model.ruleset_.n_conditions, 0.5)))
    return np.mean(found, axis=0)


def _cell(pool: ProcessPoolExecutor, model: Tuned | TunedRegressor, tuning: Tuning, tasks: list[Task]) -> str:
    model._tuning = tuning
    scores, losses, sizes = np.transpose(list(pool.map(partial(_figures, model), tasks)))
    return f"{scores.mean():.2f} / {losses.mean():.4f} / {gmean(sizes):.1f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--crisp", action="store_true")
    parser.add_argument("--regression", action="store_true")
    parser.add_argument("trials", nargs="*")
    given = parser.parse_args()
    warnings.simplefilter("ignore")  # classes with fewer rows than folds
    tuning = REGRESSION if given.regression else CRISP if given.crisp else GRADED
    model = TunedRegressor() if given.regression else Tuned(crisp=given.crisp)
    kinds = {"regression": tuning_tables.REGRESSION} if given.regression else _KINDS
    usual = asdict(tuning)
    named = (trial.split("=") for trial in given.trials)
    trials = [(name, float(value)) for name, values in named for value in values.split(",")]
    trials = trials or [(name, value * factor) for name, value in usual.items() for factor in (3 / 4, 4 / 3)]
    changes = [{}, *({name: type(usual[name])(value)} for name, value in trials)]
    with ProcessPoolExecutor() as pool:
        rows = (
            [change or "as it is", *(_cell(pool, model, replace(tuning, **change), tasks) for tasks in kinds.values())]
            for change in changes
        )
        print_table(("Score, % / log loss / conditions", *kinds), rows)


if __name__ == "__main__":
    main()
