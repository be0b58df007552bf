"""How near each search comes to the best of all 262,143 subsets: python -m benchmarks.regret DATA_FOLDER"""

from collections.abc import Callable, Iterator

import numpy as np

from benchmarks import data
from benchmarks.measuring import arguments, print_table
from texture_gafs import SubsetSelector, workflows
from texture_gafs.criteria import Criterion, MatchScore, Problem, SmoothAccuracy
from texture_gafs.search import Exhaustive, Genesis, Genetic, RandomSearch

_SEEDS = 60
_BUDGET = 1000
_BITS = 1 << np.arange(18)


def regrets(dataset: workflows.Dataset, criterion: Criterion) -> Iterator[np.ndarray]:
    """For each search, its distance from the optimum in points, and its count of subsets, under each seed."""
    X, y, split = data.halves(dataset)
    everything = SubsetSelector(search=Exhaustive(), criterion=criterion, cv=[split], n_jobs=-1).fit(X, y).result_
    scores = np.zeros(2**18)
    scores[everything.history.masks @ _BITS] = everything.history.objectives

    class Known(Criterion):
        def bind(self, problem: Problem) -> Callable[[np.ndarray], np.ndarray]:
            return lambda masks: scores[masks @ _BITS]

    for search in (Genetic(), Genesis(), Genesis(n_trials=10**6), RandomSearch()):
        selector = SubsetSelector(search=search, criterion=Known(), cv=[split], max_evaluations=_BUDGET)
        found = [selector.set_params(random_state=seed).fit(X, y).result_ for seed in range(_SEEDS)]
        yield np.array([(100 * (scores.max() - result.score), result.n_evaluated) for result in found])


def _row(name: str, by_search: np.ndarray) -> list[str]:
    return [
        name,
        *(f"{np.mean(own < 1e-9):.0%} / {own.mean():.3f} / {n.mean():,.0f}" for own, n in by_search.transpose(0, 2, 1)),
    ]


def main() -> None:
    folder, _ = arguments(__doc__)
    papers, harder = data.brodatz(folder, data.PAPERS_FOUR), data.brodatz(folder, data.SIMILAR_EIGHT)
    datasets = {
        "the paper's four": workflows.load(papers),
        "the same, disturbed": workflows.load(papers, noise=10, lighting=0.2),
        "eight similar textures": workflows.load(harder),
    }
    for criterion in (MatchScore(), SmoothAccuracy()):
        found = {name: np.array(list(regrets(dataset, criterion))) for name, dataset in datasets.items()}
        found["all three"] = np.hstack(list(found.values()))
        headings = type(criterion).__name__, "Genetic", "Genesis", "Genesis, repeats free", "random"
        print_table(headings, (_row(*each) for each in found.items()))


if __name__ == "__main__":
    main()
