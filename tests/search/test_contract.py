"""What every search must do."""

import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression

from texture_gafs import InputError, SubsetSelector
from texture_gafs.criteria import Criterion, EstimatorScore
from texture_gafs.search import (
    NSGA2,
    CrossGenerational,
    Exhaustive,
    Genesis,
    Genetic,
    RandomSearch,
    Ranking,
    Sequential,
)

SEARCHES = [
    Genetic(),
    Genetic(crossover="one_point"),
    Genetic(crossover="two_point"),
    Genesis(),
    CrossGenerational(30, 10),
    CrossGenerational(30, 10, mutate_per="bit"),
    NSGA2(),
    *(Sequential(direction, floating) for direction in ("forward", "backward") for floating in (False, True)),
    Ranking(),
    Ranking("relieff"),
    Ranking("order"),
    Exhaustive(),
    RandomSearch(),
]
pytestmark = pytest.mark.parametrize("search", SEARCHES, ids=repr)


class Formula(Criterion):
    def __init__(self, function):
        self.function = function

    def bind(self, problem):
        def scorer(masks):
            return np.array([self.function(mask) for mask in masks], float)

        scorer.releases_gil = True
        return scorer


def rugged(mask):
    return np.sin(np.flatnonzero(mask) * 7.3).sum() + np.cos(mask @ np.arange(len(mask)))


def data(n_columns, n_rows=40):
    return np.random.default_rng(0).normal(size=(n_rows, n_columns)), np.arange(n_rows) % 2


def searched(search, n_columns=12, function=rugged, **settings):
    settings = {"max_evaluations": 300, "random_state": 0, **settings}
    return SubsetSelector(search=search, criterion=Formula(function), **settings).fit(*data(n_columns)).result_


def test_a_seed_gives_one_history_and_touches_no_global_state(search):
    before = random.getstate(), np.random.get_state()[1].tolist()
    with ThreadPoolExecutor(2) as pool:
        first, *others = pool.map(lambda n_jobs: searched(search, n_jobs=n_jobs), (1, 1, 2))
    assert others == [first, first]
    assert (random.getstate(), np.random.get_state()[1].tolist()) == before


def test_the_best_scored_is_the_result_and_none_is_scored_twice(search):
    scored = []
    result = searched(search, function=lambda mask: scored.append(mask.tobytes()) or rugged(mask), max_evaluations=100)
    assert len(scored) == len(set(scored)) == result.n_evaluated <= 100
    assert result.score == rugged(result.mask) == result.history.scores.max()


def test_three_of_200_columns(search):
    assert set(searched(search, 200, max_features=3).history.sizes) <= {1, 2, 3}


@settings(max_examples=5)
@given(seed=st.integers(0, 999))
def test_every_scored_subset_obeys_every_constraint(search, seed):
    costs = np.random.default_rng(seed).integers(1, 4, 14)
    limits = {"min_features": 3, "max_features": 7, "keep": [2], "together": [[0, 5], [5, 9], [3, 4]], "max_cost": 13}
    masks = searched(search, 14, costs=costs, random_state=seed, **limits).history.masks
    assert set(masks.sum(axis=1)) <= {3, 4, 5, 6, 7}
    assert masks[:, 2].all() and (masks @ costs <= 13).all()
    assert (masks[:, [0, 5, 3]] == masks[:, [5, 9, 4]]).all()


def test_a_negative_score_finds_the_column_that_is_the_class(search):
    X, y = data(5)
    X[:, 3] = y
    selector = SubsetSelector(
        LogisticRegression(), search=search, criterion=EstimatorScore("neg_log_loss"), cv=2, random_state=0
    )
    chosen = selector.fit(X, y).result_.best.features
    assert chosen == ((0, 1, 2, 3) if getattr(search, "by", None) == "order" else (3,))


def test_nan_never_wins_and_all_nan_is_an_error(search):
    result = searched(search, 6, lambda mask: np.nan if mask.sum() % 2 else -mask.sum())
    assert result.mask.sum() % 2 == 0
    with pytest.raises(InputError, match="every score was NaN"):
        searched(search, 6, lambda mask: np.nan)


@pytest.mark.parametrize("n_columns", [1, 4])
def test_a_small_space_ends_under_a_large_budget(search, n_columns):
    assert 1 <= searched(search, n_columns, max_evaluations=10**6).n_evaluated <= 2**n_columns - 1


def test_a_tie_goes_to_the_smaller_subset(search):
    result = searched(search, 6, lambda mask: 1.0)
    assert result.mask.sum() == result.history.sizes.min()


def test_a_stopped_run_resumes_to_the_unbroken_result(search, tmp_path):
    path = tmp_path / "search.json"
    stopped = searched(search, checkpoint=path, callback=lambda progress: progress.n_evaluated >= 1)
    assert stopped.stop_reason == "callback"
    assert searched(clone(search), checkpoint=path) == searched(search)
