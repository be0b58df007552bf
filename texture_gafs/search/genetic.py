"""A GA that starts sparse, never repeats itself, and refines its best subsets."""

import heapq
from collections.abc import Callable, Iterator

import numpy as np

from texture_gafs.errors import check_count
from texture_gafs.search.base import Proposals, budget_for
from texture_gafs.search.evolution import Breeder, Evolution
from texture_gafs.search.operators import Individual
from texture_gafs.search.simple import all_subsets, count_subsets
from texture_gafs.search.space import Space
from texture_gafs.search.surrogate import promise

_LARGEST_START = 32  # features in a first individual
_RANKS_ALIKE = 15  # a feature's chance to be added halves over this many ranks
_ATTEMPTS = 20
_SMALL_SPACE = 256
_SWEPT = 3  # good subsets whose neighbours are new to a generation
_SWEPT_SHARE = 0.7  # of a generation, that those neighbours may fill
_PARENTS = 8  # survivors whose neighbours compete with the offspring
_ADDITIONS = 16  # neighbours that add a gene
_NICHE = 3  # survivors differ in more genes than this
_MUTATION_RATE = 0.3


class NovelBreeder(Breeder):
    """Breeds only subsets that have not been scored yet."""

    def start(self) -> list[Individual]:
        space = self.space
        size = self.settings.population_size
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
        kind = random.random()
        present = child.genes.nonzero()[0]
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
        self._scored: list[Individual] = []
        return super().start()

    def survive(self, scored: list[Individual]) -> None:
        """Keep the best, but pass over those that differ from a better survivor in only a gene or two."""
        self._scored += scored
        for individual in sorted(scored, key=lambda each: each.count(1)):
            if individual.score not in self._scores_met:  # an equal score nearly always means the same model
                self._scores_met.add(individual.score)
                heapq.heappush(self._unswept, (-individual.score, individual.count(1), individual))
        best_before = self.population[0].score if self.population else -np.inf
        ranked = sorted(self.population + scored, key=lambda each: (-each.score, each.count(1)))
        self._since_gain = 0 if ranked[0].score > best_before else self._since_gain + len(scored)
        apart = []
        crowded = []
        niches = list[int]()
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

    def _unseen(self, genes: np.ndarray) -> np.ndarray:
        keys = dict.fromkeys(
            np.ascontiguousarray(genes[self.space.allows(genes)]).view(f"V{genes.shape[1]}").ravel().tolist()
        )
        return np.frombuffer(b"".join(key for key in keys if key not in self.seen), bool).reshape(-1, genes.shape[1])

    def _taken(self, genes: np.ndarray) -> list[Individual]:
        return list(filter(self.is_new, (Individual(each.tobytes()) for each in genes)))

    def _removals(self) -> list[Individual]:
        """Each subset that is one gene smaller than the leader."""
        leader = self.population[0].genes
        return self._taken(self._unseen(leader & (np.arange(len(leader)) != np.flatnonzero(leader)[:, None])))

    def _neighbours(self, parents: list[Individual]) -> np.ndarray:
        """Each with one gene flipped: any of its own, or one of the promising others."""
        genes = np.array([each.genes for each in parents])
        flips = self.rng.exponential(size=genes.shape) / self.chances * ~genes
        rows, flipped = np.nonzero(
            np.argsort(np.argsort(flips, axis=1), axis=1) < genes.sum(axis=1)[:, None] + _ADDITIONS
        )
        return genes[rows] ^ (np.arange(genes.shape[1]) == flipped[:, None])

    def _most_promising(self, candidates: np.ndarray, count: int) -> list[Individual]:
        if not len(candidates := self._unseen(candidates)):
            return []
        scores = np.array([each.score for each in self._scored])
        genes = np.frombuffer(b"".join(self._scored), bool).reshape(len(scores), -1)
        return self._taken(candidates[np.argsort(-promise(genes, scores, candidates), kind="stable")[:count]])

    def breed(self) -> list[Individual]:
        if self.settings.patience is not None and self._since_gain >= self.settings.patience:
            return []
        size = self.settings.population_size
        found = self._removals()
        if unswept := [heapq.heappop(self._unswept)[2] for _ in range(min(_SWEPT, len(self._unswept)))]:
            found += self._most_promising(self._neighbours(unswept), int((size - len(found)) * _SWEPT_SHARE) + 1)
        mated = (
            child.genes for _ in range(size) for child in self.mate(*self.operators.tournament(self.population, 2))
        )
        candidates = np.vstack([*mated, self._neighbours(self.population[:_PARENTS])])
        found += self._most_promising(candidates, max(size - len(found), size // 8, 1))
        return found + self.collect(
            lambda: self.mate(*self.operators.tournament(self.population, 2)), size - len(found)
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
    """A GA for a handful of features or for thousands.

    It starts from small subsets that elimination, mutual information and ReliefF suggest. Each generation tries every
    removal from the leader, and then those offspring and neighbours of the best subsets that a model of the scores so
    far finds most promising. No subset is proposed twice, and survivors must differ from each other.
    It ends by trying everything if there are at most 256 subsets.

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
