"""The GA that Vafaie and De Jong used: Grefenstette's GENESIS at its standard settings."""

from collections import deque

import numpy as np

from texture_gafs.errors import check_count
from texture_gafs.search.evolution import Breeder, Evolution
from texture_gafs.search.operators import Fitness, Individual, check_probability
from texture_gafs.search.space import Space

_CONVERGED = 0.99
_IDLE_GENERATIONS = 2


class _GenesisBreeder(Breeder):
    def start(self) -> list[Individual]:
        self.worst_scores: deque[float] = deque(maxlen=self.settings.window)
        self.elite: Individual | None = None
        self.population = [self.allowed(genes) for genes in self.rng.random((self._size, self.space.n_genes)) < 0.5]
        self.trials_left = self.settings.n_trials
        return self._as_trials(self.population)

    @property
    def _size(self) -> int:
        return self.settings.population_size

    def _as_trials(self, changed: list[Individual]) -> list[Individual]:
        trials = changed[: self.trials_left]
        self.trials_left -= len(trials)
        return trials

    def survive(self, scored: list[Individual]) -> None:
        if self.elite is not None and self.elite not in self.population:
            self.population[-1] = self.elite
        self.elite = self.operators.best(self.population, 1)[0]
        self.worst_scores.append(min((each.score for each in self.population if each.score > -np.inf), default=np.inf))

    def _has_converged(self) -> bool:
        ones = np.mean([individual.genes for individual in self.population], axis=0)
        return bool(np.maximum(ones, 1 - ones).mean() > _CONVERGED)

    def _select(self) -> list[Individual]:
        # DEAP's sampling reads raw values, which must be positive, and returns its picks sorted.
        leads = np.maximum([each.score for each in self.population], -1e300) - min(self.worst_scores)
        shares = np.maximum(leads / leads.max(), 0) if leads.max() > 0 else np.ones(self._size)
        for individual, share in zip(self.population, shares.tolist(), strict=True):
            individual.fitness = Fitness((share + 1e-9,))
        parents = self.operators.selection.selStochasticUniversalSampling(self.population, self._size)
        self.operators.random.shuffle(parents)
        return parents

    def _next_generation(self) -> list[Individual]:
        """Replace the population, and return those that an operator changed."""
        parents = self._select()
        children = [Individual(parent) for parent in parents]
        for child in children:
            self.operators.flip_bits(child, self.settings.mutation_rate / 2)  # a redrawn bit changes half the time
        for pair in range(int(self.settings.crossover_rate * self._size + 1e-9) // 2):
            self.operators.cross(self.settings.crossover, children[2 * pair], children[2 * pair + 1])
        changed = {position: child for position, child in enumerate(children) if child != parents[position]}
        trials = {position: self.allowed(child.genes) for position, child in changed.items()}
        self.population = [trials.get(position, parent) for position, parent in enumerate(parents)]
        return list(trials.values())

    def breed(self) -> list[Individual]:
        for _ in range(_IDLE_GENERATIONS):
            if self.trials_left == 0 or self._has_converged():
                break
            if changed := self._next_generation():
                return self._as_trials(changed)
            self.survive([])
        return []


class Genesis(Evolution):
    """A generational GA with stochastic universal sampling, a scaling window and one elite.

    A trial is the scoring of a string that an operator changed, even one that was scored before. The run
    ends after `n_trials`, when the population has converged, or after two generations with no trial.

    Parameters
    ----------
    population_size : int, default=50
    n_trials : int, default=1000
    crossover : {"two_point", "one_point", "uniform"}, default="two_point"
    crossover_rate : float, default=0.6
        The fixed share of the population that is crossed.
    mutation_rate : float, default=0.001
        The chance that a bit is redrawn.
    window : int, default=5
        Selection weighs each string's lead over the worst score of this many generations.
    """

    _breeder = _GenesisBreeder

    def __init__(
        self,
        population_size: int = 50,
        n_trials: int = 1000,
        *,
        crossover: str = "two_point",
        crossover_rate: float = 0.6,
        mutation_rate: float = 0.001,
        window: int = 5,
    ) -> None:
        self.population_size = population_size
        self.n_trials = n_trials
        self.crossover = crossover
        self.crossover_rate = crossover_rate
        self.mutation_rate = mutation_rate
        self.window = window

    def _check(self) -> None:
        super()._check()
        check_count("n_trials", self.n_trials)
        check_count("window", self.window)
        check_probability("crossover_rate", self.crossover_rate)
        check_probability("mutation_rate", self.mutation_rate)

    def expected_evaluations(self, space: Space) -> int:
        return self.n_trials
