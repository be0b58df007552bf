"""NSGA-II: the whole trade-off between score and size or cost, in one run."""

from texture_gafs.search.genetic import NovelBreeder, NovelEvolution
from texture_gafs.search.operators import Fitness, Individual


class _ScoreAndCost(Fitness):
    weights = (1.0, -1.0)


class _NSGA2Breeder(NovelBreeder):
    def survive(self, scored: list[Individual]) -> None:
        for individual in scored:
            # A finite stand-in for −inf, which would make the crowding distances NaN.
            individual.fitness = _ScoreAndCost((max(individual.score, -1e300), individual.genes @ self.space.costs))
        self.population = self.operators.pareto.selNSGA2(self.population + scored, self.settings.population_size)

    def _parent(self) -> Individual:
        """A binary tournament: by dominance, then by the room around each."""
        first, second = self.operators.selection.selRandom(self.population, 2)
        if first.fitness.dominates(second.fitness) or second.fitness.dominates(first.fitness):
            return first if first.fitness.dominates(second.fitness) else second
        return first if first.fitness.crowding_dist >= second.fitness.crowding_dist else second

    def breed(self) -> list[Individual]:
        return self.collect(lambda: self.mate(self._parent(), self._parent()), self.settings.population_size)


class NSGA2(NovelEvolution):
    """Spread the search along the front of score against cost, which is the size unless `costs` are given.

    Read the front from `selector.result_.front`, and switch to any point with `selector.choose`.

    Parameters
    ----------
    population_size : int, default=40
    crossover : {"uniform", "one_point", "two_point"}, default="uniform"
    """

    _breeder = _NSGA2Breeder
    weighs_cost_itself = True

    def __init__(self, population_size: int = 40, *, crossover: str = "uniform") -> None:
        self.population_size = population_size
        self.crossover = crossover
