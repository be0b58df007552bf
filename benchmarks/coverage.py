"""How often does a 95% interval cover the saved model's true score? python -m benchmarks.coverage [RUNS]"""

import sys
from itertools import product

import numpy as np
import pandas as pd

from benchmarks.measuring import print_table
from texture_gafs import workflows

_METRICS = {"classes": ("accuracy", "roc_auc"), "Gaussian": ("r2", "rmse"), "log-normal": ("r2", "rmse")}


def simulated(target: str, n_rows: int, rows_a_group: int, rng: np.random.Generator) -> pd.DataFrame:
    """Two of four features matter. Half of the variance of features and noise is the group's."""
    group = np.arange(n_rows) // rows_a_group
    draws = (rng.normal(size=(n_rows, 5))[group] + rng.normal(size=(n_rows, 5))) / np.sqrt(2)
    score = 0.6 * draws[:, 0] + 0.4 * draws[:, 1] + 0.7 * draws[:, 4]
    y = {"classes": np.where(score > 0, "yes", "no"), "Gaussian": score, "log-normal": np.exp(score)}[target]
    return pd.DataFrame(draws[:, :4], columns=list("abcd")).assign(group=group, y=y)


def one_run(target: str, n_rows: int, rows_a_group: int, seed: int) -> list[tuple[bool, float]]:
    rng = np.random.default_rng(seed)
    dataset = workflows.load(simulated(target, n_rows, rows_a_group, rng), groups="group", seed=seed)
    model = workflows.fit(dataset, "all")
    new = simulated(target, 20_000, 1, rng)
    truth = model.evaluate(new, new["y"]).metrics
    intervals = {name: model.estimate.metrics[name][1:] for name in _METRICS[target]}
    return [(low <= truth[name][0] <= high, high - low) for name, (low, high) in intervals.items()]


def main(n_runs: int) -> None:
    rows = []
    for target, (n_rows, rows_a_group) in product(_METRICS, [(60, 1), (200, 5), (2000, 1)]):
        runs = np.array([one_run(target, n_rows, rows_a_group, seed) for seed in range(n_runs)])
        figures = [f"{runs[:, each, 0].mean():.0%} ({np.median(runs[:, each, 1]):.2f})" for each in range(2)]
        rows.append([target, f"{n_rows:,}" + (f", in groups of {rows_a_group}" if rows_a_group > 1 else ""), *figures])
    print_table(("Target", "Rows", "Accuracy or R²", "ROC AUC or RMSE"), rows)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 100)
