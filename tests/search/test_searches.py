import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.search.test_contract import searched
from texture_gafs import InputError
from texture_gafs.search import (
    NSGA2,
    CrossGenerational,
    Exhaustive,
    Genesis,
    Genetic,
    RandomSearch,
    Sequential,
    maximise,
)
from texture_gafs.search.operators import CROSSOVERS, Individual, Operators


def matches(pattern):
    return lambda bits: np.sum(bits == pattern)


@pytest.mark.parametrize("search", [Genetic(), Genesis(), CrossGenerational(50, 19)], ids=repr)
def test_a_ga_beats_random_search_at_its_budget(search):
    target = matches(np.arange(40) % 3 == 0)
    ours, chance = (
        [maximise(target, 40, each, max_evaluations=1000, random_state=seed).score for seed in range(3)]
        for each in (search, RandomSearch())
    )
    assert np.mean(ours) > np.mean(chance) + 3


def test_genetic_spends_no_trial_on_a_repeat_and_stops_when_it_gains_nothing():
    result = maximise(matches(np.arange(30) < 4), 30, Genetic(patience=200), max_evaluations=10**5, random_state=0)
    assert result.best.features == (0, 1, 2, 3)
    assert result.n_trials == result.n_evaluated < 1000


def test_a_small_budget_on_a_small_space_still_reaches_large_subsets():
    assert maximise(np.sum, 7, Genetic(), max_evaluations=20, random_state=0).score == 7
    assert maximise(np.sum, 7, Genetic(), random_state=0).n_evaluated == 128


def test_genesis_counts_repeats_as_trials_and_keeps_to_its_budget():
    result = maximise(lambda bits: np.sin(bits @ np.arange(18) ** 2), 18, Genesis(), random_state=0)
    assert result.n_evaluated < result.n_trials <= 1000
    assert result.online < result.offline <= result.score


def test_first_sizes_are_uniform_in_the_cross_generational_ga():
    sizes = maximise(np.sum, 100, CrossGenerational(1000, 0), random_state=0).history.sizes
    assert np.histogram(sizes, 4, (0, 100))[0].min() > 200


def test_floating_undoes_a_greedy_step():
    scores = {(0,): 5, (0, 1): 6, (0, 1, 2): 7, (1, 2): 9}

    def score(bits):
        return scores.get(tuple(np.flatnonzero(bits)), 0)

    found = [maximise(score, 5, Sequential("forward", floating)).best.features for floating in (False, True)]
    assert found == [(0, 1, 2), (1, 2)]


def test_exhaustive_scores_everything_or_refuses_at_once():
    assert searched(Exhaustive(), 10, max_evaluations=None).n_evaluated == 1023
    with pytest.raises(InputError, match="too many"):
        searched(Exhaustive(), 5000)


def test_nsga2_finds_the_front_of_score_against_cost():
    worth, costs = 1.5 ** np.arange(11), np.arange(11) % 3 + 1
    exact, found = (
        searched(each, 11, worth.__matmul__, costs=costs, max_evaluations=budget).front
        for each, budget in ((Exhaustive(), None), (NSGA2(), 900))
    )
    assert len(set(exact) & set(found)) >= len(exact) - 1


@given(st.sampled_from(CROSSOVERS), st.integers(1, 9))
def test_crossover_conserves_genes_and_can_part_any_two(kind, length):
    operators, children = Operators(np.random.default_rng(0)), []
    for _ in range(200):
        first, second = Individual(bytes(length)), Individual(b"\1" * length)
        operators.cross(kind, first, second)
        assert (first.genes != second.genes).all()
        children.append(first.genes)
    assert np.diff(children, axis=1).any(axis=0).all()
