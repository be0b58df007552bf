"""The one loop that every genetic search runs."""

from typing import Any

import numpy as np

from texture_gafs.errors import check_choice, check_count
from texture_gafs.search.base import Proposals, Search
from texture_gafs.search.operators import CROSSOVERS, Individual, Operators
from texture_gafs.search.space import Space


class Breeder:
    """The state of one run. A subclass says how to start, who survives, and how to breed."""

    def __init__(self, settings: Any, space: Space, rng: np.random.Generator) -> None:
        self.settings = settings
        self.space = space
        self.rng = rng
        self.operators = Operators(rng)
        self.population: list[Individual] = []
        self.generation = 0

    def allowed(self, genes: np.ndarray) -> Individual:
        return Individual(self.space.repair(genes, self.rng).tobytes())

    def start(self) -> list[Individual]:
        raise NotImplementedError

    def survive(self, scored: list[Individual]) -> None:
        raise NotImplementedError

    def breed(self) -> list[Individual]:
        """The next individuals to score; none to end the run."""
        raise NotImplementedError


class Evolution(Search):
    _breeder: type[Breeder]
    population_size: int
    crossover: str

    def _check(self) -> None:
        check_count("population_size", self.population_size, 2)
        check_choice("crossover", self.crossover, CROSSOVERS)

    def propose(self, space: Space, rng: np.random.Generator) -> Proposals:
        self._check()
        breeder = self._breeder(self, space, rng)
        offspring = breeder.start()
        while offspring:
            scores = yield np.frombuffer(b"".join(offspring), bool).reshape(len(offspring), space.n_genes)
            for individual, score in zip(offspring, scores.tolist(), strict=True):
                individual.score = score
            breeder.survive(offspring)
            breeder.generation += 1
            offspring = breeder.breed()
