"""The GA of Sun and Bebis."""

from texture_gafs.errors import check_choice, check_count
from texture_gafs.search.evolution import Breeder, Evolution
from texture_gafs.search.operators import Individual, check_probability
from texture_gafs.search.space import Space


class _CrossGenerationalBreeder(Breeder):
    def start(self) -> list[Individual]:
        allowed = self.space.gene_counts()
        counts = self.rng.integers(allowed.start, allowed.stop, self.settings.population_size)
        return [self.allowed(self.rng.permutation(self.space.n_genes) < count) for count in counts]

    def survive(self, scored: list[Individual]) -> None:
        self.population = self.operators.best(self.population + scored, self.settings.population_size)

    def _mutate(self, child: Individual) -> None:
        if self.settings.mutate_per == "bit":
            self.operators.flip_bits(child, self.settings.mutation_rate)
        elif self.operators.random.random() < self.settings.mutation_rate:
            child[self.operators.random.randrange(len(child))] ^= 1

    def breed(self) -> list[Individual]:
        if self.generation > self.settings.n_generations:
            return []
        children = [Individual(parent) for parent in self.population]
        self.operators.random.shuffle(children)
        for first, second in zip(children[::2], children[1::2], strict=False):
            if self.operators.random.random() < self.settings.crossover_rate:
                self.operators.cross(self.settings.crossover, first, second)
        for child in children:
            self._mutate(child)
        return [self.allowed(child.genes) for child in children]


class CrossGenerational(Evolution):
    """Parents mate at random, and the best of parents and offspring together survive.

    A first individual draws its number of features uniformly, then scatters them. The defaults are the
    published settings, which score up to 402,000 subsets.

    Parameters
    ----------
    population_size : int, default=2000
    n_generations : int, default=200
    crossover : {"uniform", "one_point", "two_point"}, default="uniform"
    crossover_rate : float, default=0.66
    mutation_rate : float, default=0.04
    mutate_per : {"individual", "bit"}, default="individual"
        Whether the rate is the chance that a child has one bit flipped, or that each bit flips. The
        published text does not say.
    """

    _breeder = _CrossGenerationalBreeder

    def __init__(
        self,
        population_size: int = 2000,
        n_generations: int = 200,
        *,
        crossover: str = "uniform",
        crossover_rate: float = 0.66,
        mutation_rate: float = 0.04,
        mutate_per: str = "individual",
    ) -> None:
        self.population_size = population_size
        self.n_generations = n_generations
        self.crossover = crossover
        self.crossover_rate = crossover_rate
        self.mutation_rate = mutation_rate
        self.mutate_per = mutate_per

    def _check(self) -> None:
        super()._check()
        check_count("n_generations", self.n_generations, 0)
        check_choice("mutate_per", self.mutate_per, ("individual", "bit"))
        check_probability("crossover_rate", self.crossover_rate)
        check_probability("mutation_rate", self.mutation_rate)

    def expected_evaluations(self, space: Space) -> int:
        return self.population_size * (self.n_generations + 1)
