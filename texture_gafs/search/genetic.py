"""The default search: a GA that starts sparse, never repeats itself, and refines its best subsets."""

import heapq
from collections.abc import Callable, Iterator
from itertools import islice

import numpy as np

from texture_gafs.errors import check_count
from texture_gafs.search.base import Proposals, budget_for
from texture_gafs.search.evolution import Breeder, Evolution
from texture_gafs.search.operators import Individual
from texture_gafs.search.simple import all_subsets, count_subsets
from texture_gafs.search.space import Space

_LARGEST_START = 32  # features in a first individual
_RANKS_ALIKE = 15  # a feature's chance to be added halves over this many ranks
_ATTEMPTS = 20
_SMALL_SPACE = 256
_REFINED_SHARE = 0.2  # of a generation, at most, for single moves around the best
_MOST_GENES_TO_SWEEP, _SWEPT_SHARE = 24, 0.8
_NICHE = 2  # survivors differ in more genes than this
_MUTATION_RATE = 0.3


class NovelBreeder(Breeder):
    """Breeds only subsets that have not been scored yet."""

    def start(self) -> list[Individual]:
        space, size = self.space, self.settings.population_size
        self.seen: set[bytes] = set()
        # Measurement noise would swamp a uniform draw from thousands of features, so follow the filters.
        self.chances = np.empty(space.n_genes)
        self.chances[space.ranking] = (1 + np.arange(space.n_genes) / _RANKS_ALIKE) ** -1.5
        self.chances /= self.chances.sum()
        self._promising = self._draw_promising()
        largest = max(min(space.most, _LARGEST_START), space.least, 1)
        sizes = np.unique(np.geomspace(max(space.least, 1), largest, max(size // 4, 1)).round())
        promising = [*filter(space.allows, space.seeds), *(space.top(count) for count in (space.least, *sizes))]
        leaders = [Individual(genes.tobytes()) for genes in promising]
        first = [leader for leader in leaders if self.is_new(leader)]

        def scattered() -> list[Individual]:
            count = min(int(self.rng.integers(1, largest + 1)), space.n_genes)
            genes = np.zeros(space.n_genes, bool)
            genes[self.rng.choice(space.n_genes, count, replace=False, p=self.chances)] = True
            return [Individual(genes.tobytes())]

        return first + self.collect(scattered, size - len(first))

    def _draw_promising(self) -> Iterator[int]:
        while True:
            yield from self.rng.choice(self.space.n_genes, 256, p=self.chances).tolist()

    def is_new(self, individual: Individual) -> bool:
        """True the first time that it is asked about a subset."""
        key = bytes(individual)
        is_new = key not in self.seen
        self.seen.add(key)
        return is_new

    def move(self, child: Individual) -> None:
        """Add, drop or swap one gene. Unlike a bit flip, this has no pull towards half of all features."""
        random = self.operators.random
        kind, present = random.random(), child.genes.nonzero()[0]
        if kind < 2 / 3:
            absent = (gene for gene, _ in zip(self._promising, range(_ATTEMPTS), strict=False) if not child[gene])
            child[next(absent, random.randrange(len(child)))] = 1
        if kind > 1 / 3 and len(present):
            child[present[random.randrange(len(present))]] = 0

    def collect(self, make: Callable[[], list[Individual]], count: int) -> list[Individual]:
        """About `count` new and allowed individuals. A repeat is moved on until it is new."""
        found: list[Individual] = []
        failures = 0
        while len(found) < count and failures < _ATTEMPTS:
            for child in make():
                for _ in range(_ATTEMPTS):
                    if bytes(child) not in self.seen and self.is_new(child := self.allowed(child.genes)):
                        found.append(child)
                        break
                    self.move(child)
                else:
                    failures += 1
        return found

    def mate(self, first: Individual, second: Individual) -> list[Individual]:
        children = [Individual(first), Individual(second)]
        self.operators.cross(self.settings.crossover, *children)
        for child in children:
            if self.operators.random.random() < _MUTATION_RATE:
                self.move(child)
        return children


class _GeneticBreeder(NovelBreeder):
    def start(self) -> list[Individual]:
        self._since_gain = 0
        self._unswept: list[tuple[float, int, Individual]] = []  # a heap, best first
        self._scores_met: set[float] = set()
        return super().start()

    def survive(self, scored: list[Individual]) -> None:
        """Keep the best, but pass over those that differ from a better survivor in only a gene or two."""
        for individual in sorted(scored, key=lambda each: each.count(1)):
            if individual.score not in self._scores_met:  # an equal score nearly always means the same model
                self._scores_met.add(individual.score)
                heapq.heappush(self._unswept, (-individual.score, individual.count(1), individual))
        best_before = self.population[0].score if self.population else -np.inf
        ranked = sorted(self.population + scored, key=lambda each: (-each.score, each.count(1)))
        self._since_gain = 0 if ranked[0].score > best_before else self._since_gain + len(scored)
        apart, crowded, niches = [], [], list[int]()
        for individual in ranked:
            bits = int.from_bytes(individual)
            if any((bits ^ niche).bit_count() <= _NICHE for niche in niches):
                crowded.append(individual)
            else:
                apart.append(individual)
                niches.append(bits)
                if len(apart) == self.settings.population_size:
                    break
        self.population = (apart + crowded)[: self.settings.population_size]

    def _neighbour(self) -> list[Individual]:
        """One move from the best individual that still has neighbours untried."""
        for leader in self.population:
            for _ in range(_ATTEMPTS // 4):
                child = Individual(leader)
                self.move(child)
                if bytes(child) not in self.seen:
                    return [child]
        return [child]

    def _sweep(self, count: int) -> list[Individual]:
        """Flip half of the genes, one at a time, of each of the best subsets that have not been swept yet."""
        n_genes, found = self.space.n_genes, list[Individual]()
        while len(found) < count and self._unswept:
            parent = heapq.heappop(self._unswept)[2]
            genes = self.operators.random.sample(range(n_genes), n_genes)
            flipped = (self.allowed(parent.genes ^ (np.arange(n_genes) == gene)) for gene in genes)
            found += islice(filter(self.is_new, flipped), n_genes // 2)
        return found

    def breed(self) -> list[Individual]:
        if self.settings.patience is not None and self._since_gain >= self.settings.patience:
            return []
        size = self.settings.population_size
        # Sweeps finish a search well where there are few genes, and would eat the budget where there are many.
        swept = self._sweep(int(size * _SWEPT_SHARE)) if self.space.n_genes <= _MOST_GENES_TO_SWEEP else []
        refined = swept + self.collect(self._neighbour, min(int(size * _REFINED_SHARE), (size - len(swept)) // 2))
        return refined + self.collect(
            lambda: self.mate(*self.operators.tournament(self.population, 2)), max(size - len(refined), size // 8)
        )


class NovelEvolution(Evolution):
    def relevance_needed(self, space: Space) -> str:
        return "both"

    def default_budget(self, space: Space) -> int:
        return budget_for(space)

    def propose(self, space: Space, rng: np.random.Generator) -> Proposals:
        yield from super().propose(space, rng)
        if count_subsets(space, _SMALL_SPACE) <= _SMALL_SPACE:
            yield np.concatenate(list(all_subsets(space)))  # last, so that a small budget goes to the promising ones


class Genetic(NovelEvolution):
    """The default search, for a handful of features or for thousands.

    It starts from small subsets that mutual information and ReliefF suggest. Each generation is part crossover
    and part single moves around the best subsets; no subset is proposed twice; and survivors must differ from
    each other. With at most 24 features the single moves are most of a generation. It ends by trying everything
    if there are at most 256 subsets.

    Parameters
    ----------
    population_size : int, default=32
    crossover : {"uniform", "one_point", "two_point"}, default="uniform"
    patience : int or None, default=1000
        Stop after this many subsets in a row bring no gain.
    """

    _breeder = _GeneticBreeder

    def __init__(self, population_size: int = 32, *, crossover: str = "uniform", patience: int | None = 1000) -> None:
        self.population_size = population_size
        self.crossover = crossover
        self.patience = patience

    def _check(self) -> None:
        super()._check()
        if self.patience is not None:
            check_count("patience", self.patience)
