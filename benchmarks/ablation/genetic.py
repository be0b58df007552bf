"""How near the GA comes to the best of all subsets of 17 columns, without each of its parts."""

from functools import cache
from typing import Any
from unittest.mock import patch

import numpy as np

from benchmarks.ablation.trials import Change, trials
from benchmarks.measuring import print_table
from benchmarks.tuning_tables import Task, splits_of
from texture_gafs import SubsetSelector
from texture_gafs.criteria import SmoothAccuracy
from texture_gafs.search import Exhaustive, Genetic, genetic, maximise

_TABLES = ("satimage", "texture", "bands", "twonorm")
_N_BITS = 17
_POWERS = 1 << np.arange(_N_BITS)
_N_SEEDS = 40
_BUDGET = 400


def _at_random(genes: np.ndarray, scores: np.ndarray, candidates: np.ndarray) -> np.ndarray:
    return np.random.default_rng(len(scores)).random(len(candidates))


_WITHOUT: dict[str, dict[str, Any]] = {
    "nothing": {},
    "the model of the scores so far": {"promise": _at_random},
    "the neighbours of good subsets": {"_SWEPT": 0},
    "the distance between survivors": {"_NICHE": 0},
}


@cache
def _all_scores(name: str) -> np.ndarray:
    X, y, _, _ = next(splits_of(Task(name, n_rows=300)))
    X = X.iloc[:, :: max(X.shape[1] // _N_BITS, 1)].iloc[:, :_N_BITS]
    halves = np.array_split(np.arange(len(y)), 2)
    history = (
        SubsetSelector(search=Exhaustive(), criterion=SmoothAccuracy(parsimony=0), cv=[halves])
        .fit(X, y)
        .result_.history
    )
    scores = np.zeros(2**_N_BITS)
    scores[history.masks @ _POWERS] = history.scores
    return scores


def _regrets(change: Change, name: str) -> list[float]:
    scores = _all_scores(name)
    with patch.dict(vars(genetic), change):
        found = [
            maximise(
                lambda bits: scores[bits @ _POWERS], _N_BITS, Genetic(), max_evaluations=_BUDGET, random_state=seed
            )
            for seed in range(_N_SEEDS)
        ]
    return [scores.max() - each.score for each in found]


def main(_: list[Change]) -> None:
    found = trials(_regrets, list(_WITHOUT.values()), _TABLES)
    rows = (
        [name, f"{np.mean(own < 1e-9):.0%}", f"{100 * own.mean():.2f}"]
        for name, own in zip(_WITHOUT, found, strict=True)
    )
    print_table(("Without", "Runs that reach the optimum", "Mean regret, points"), rows)
