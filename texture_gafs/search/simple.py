"""Searches that do not adapt to the scores."""

from collections.abc import Iterator
from itertools import combinations, islice
from math import comb

import numpy as np

from texture_gafs.errors import InputError, check_choice, check_count
from texture_gafs.search.base import Proposals, Search, budget_for
from texture_gafs.search.space import Space

_BATCH = 8192


def count_subsets(space: Space, enough: int) -> int:
    """How many subsets have an allowed number of genes, counting no further than `enough` requires."""
    total = 0
    for count in space.gene_counts():
        total += comb(space.n_genes, count)
        if total > enough:
            break
    return total


def all_subsets(space: Space) -> Iterator[np.ndarray]:
    """Batches of every allowed subset, smallest first."""
    for count in space.gene_counts():
        remaining = combinations(range(space.n_genes), count)
        while chosen := list(islice(remaining, _BATCH)):
            genes = np.zeros((len(chosen), space.n_genes), bool)
            np.put_along_axis(genes, np.array(chosen, int), True, axis=1)
            yield genes[space.allows(genes)]


class Exhaustive(Search):
    """Score every allowed subset.

    Parameters
    ----------
    max_subsets : int, default=2**22
        Refuse at once if there are more. The default admits 22 features, or many more under `max_features`.
    """

    def __init__(self, max_subsets: int = 2**22) -> None:
        self.max_subsets = max_subsets

    def expected_evaluations(self, space: Space) -> int:
        return count_subsets(space, self.max_subsets)

    def propose(self, space: Space, rng: np.random.Generator) -> Proposals:
        if self.expected_evaluations(space) > self.max_subsets:
            raise InputError(
                f"{space.n_features} features have more than {self.max_subsets:,} subsets, too many to try them all. "
                "Set max_features, or use the Genetic search."
            )
        for genes in all_subsets(space):  # noqa: UP028 - `yield from` would pass the scores on
            yield genes


class RandomSearch(Search):
    """Toss a coin for each feature: the baseline that any GA must beat at the same budget.

    Parameters
    ----------
    n_trials : int, optional
        Subsets to draw, repeats included. By default it draws until the budget of distinct subsets is spent.
    """

    def __init__(self, n_trials: int | None = None) -> None:
        self.n_trials = n_trials

    def default_budget(self, space: Space) -> int:
        return self.n_trials or budget_for(space)

    def propose(self, space: Space, rng: np.random.Generator) -> Proposals:
        if self.n_trials is not None:
            check_count("n_trials", self.n_trials)
        remaining = self.n_trials or np.inf
        idle = 0
        seen = set[bytes]()
        while remaining > 0 and idle < 10:  # a small space runs out of new subsets
            tosses = rng.random((int(min(remaining, 50)), space.n_genes)) < 0.5
            batch = np.array([space.repair(genes, rng) for genes in tosses])
            yield batch
            known = len(seen)
            seen.update(genes.tobytes() for genes in np.packbits(batch, axis=1))
            remaining = remaining - len(batch)
            idle = idle + 1 if len(seen) == known else 0


class Ranking(Search):
    """The top k features of a ranking.

    Parameters
    ----------
    by : {"mutual_information", "relieff", "order"}, default="mutual_information"
        "order" is the order of the columns, as for principal components.
    k : int or sequence of int, optional
        The sizes to try. By default the criterion chooses among every k to 50, then steps of a tenth.
    """

    def __init__(self, by: str = "mutual_information", k: int | list[int] | None = None) -> None:
        self.by = by
        self.k = k

    def relevance_needed(self, space: Space) -> str:
        check_choice("by", self.by, ("mutual_information", "relieff", "order"))
        return self.by

    def _sizes(self, space: Space) -> list[int]:
        if self.k is not None:
            sizes = np.atleast_1d(self.k).tolist()
            for size in sizes:
                check_count("k", size)
            return [size - int(space.kept.sum()) for size in sizes]
        sizes = [space.least]
        while sizes[-1] < space.most:
            sizes.append(min(sizes[-1] + (1 if sizes[-1] < 50 else sizes[-1] // 10), space.most))
        return sizes

    def expected_evaluations(self, space: Space) -> int:
        return len(self._sizes(space))

    def propose(self, space: Space, rng: np.random.Generator) -> Proposals:
        yield np.array([space.top(size) for size in self._sizes(space)])
