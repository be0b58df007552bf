"""DEAP's operators on a private generator, and the individual that they work on."""

import random
from types import FunctionType, ModuleType, SimpleNamespace

import numpy as np
from deap import base
from deap.tools import crossover, emo, mutation, selection

from texture_gafs.errors import InputError

CROSSOVERS = ("one_point", "two_point", "uniform")


def check_probability(name: str, value: float) -> None:
    if not 0 <= value <= 1:
        raise InputError(f"{name} must be a probability, from 0 to 1; got {value!r}.")


class Fitness(base.Fitness):
    weights: tuple[float, ...] = (1.0,)


class Individual(bytearray):
    """A byte a gene. Slices are copies, as DEAP's crossovers need, and NumPy views it for free."""

    score: float = -np.inf
    fitness: base.Fitness  # set only where one of DEAP's operators reads it

    @property
    def genes(self) -> np.ndarray:
        return np.frombuffer(self, bool)


def _drawing_from(generator: random.Random, module: ModuleType) -> SimpleNamespace:
    """A module's functions, with `generator` in place of the global `random`.

    Swapping the global state under a lock would still let any other thread, such as a Dask client's,
    draw from it in the middle of a generation.
    """
    names = {**vars(module), "random": generator}
    for name, function in vars(module).items():
        if isinstance(function, FunctionType) and function.__module__ == module.__name__:
            names[name] = FunctionType(function.__code__, names, name, function.__defaults__, function.__closure__)
    return SimpleNamespace(**names)


class Operators:
    def __init__(self, rng: np.random.Generator) -> None:
        self.random = random.Random(int(rng.integers(2**63)))
        self.selection = _drawing_from(self.random, selection)
        self.pareto = _drawing_from(self.random, emo)
        self._crossover = _drawing_from(self.random, crossover)
        self._mutation = _drawing_from(self.random, mutation)

    def cross(self, kind: str, first: Individual, second: Individual) -> None:
        """Exchange genes in place."""
        if kind == "uniform":
            # Swapping equal genes changes nothing, and sparse subsets agree nearly everywhere.
            differing = (first.genes != second.genes).nonzero()[0].tolist()
            ours, _ = self._crossover.cxUniform([1] * len(differing), [0] * len(differing), 0.5)
            for gene, stays in zip(differing, ours, strict=True):
                if not stays:
                    first[gene], second[gene] = second[gene], first[gene]
        elif kind == "two_point":
            # DEAP never swaps gene 0 and needs two genes, so give it a dummy in front.
            padded = self._crossover.cxTwoPoint(bytearray(1) + first, bytearray(1) + second)
            first[:] = padded[0][1:]
            second[:] = padded[1][1:]
        elif len(first) > 1:
            self._crossover.cxOnePoint(first, second)

    def flip_bits(self, individual: Individual, probability: float) -> None:
        self._mutation.mutFlipBit(individual, probability)

    def tournament(self, population: list[Individual], count: int) -> list[Individual]:
        return self.selection.selTournament(population, count, 2, fit_attr="score")

    def best(self, population: list[Individual], count: int) -> list[Individual]:
        return self.selection.selBest(population, count, fit_attr="score")
