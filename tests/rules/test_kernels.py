import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.special import log_softmax
from sklearn.metrics import log_loss

from tests.rules import reference
from tests.rules.tables import messy_table
from texture_gafs import AQClassifier
from texture_gafs.rules.preprocessing.encoding import encode
from texture_gafs.rules.ruleset.conditions import Rule

ROW_COUNTS = st.sampled_from([40, 63, 64, 65, 128, 129])


def small_integers(seed, n_rows):
    rng = np.random.default_rng(seed)
    X = rng.permuted(np.tile(np.arange(n_rows)[:, None] % 5, 4), axis=0)
    y = np.where(rng.random(n_rows) < 0.1, rng.integers(3, size=n_rows), (X[:, 0] > 1) * 1 + (X[:, 1] + X[:, 2] > 4))
    order = np.argsort(y, kind="stable")
    return X[order], y[order]


def induced_cover(learner, X, y):
    """Before the votes are weighed, which may silence a rule."""
    table, frame = encode(X), pd.DataFrame(X).add_prefix("x")
    engine = learner.make_engine(table, np.unique(y), y, np.ones(len(y)), np.arange(len(y)))
    rules = engine.induce(np.ones((1, X.shape[1]), bool))
    conditions = (engine.conditions(rules, rule, table) for rule in range(len(rules.label)))
    rows = (reference.rows_of(Rule(each, ((0, 1.0),)), frame) for each in conditions)
    return list(zip(rules.label, rows, strict=True))


@given(st.integers(0, 999), ROW_COUNTS, st.sampled_from([1, 3]))
def test_the_classic_cover_equals_plain_aq(seed, n_rows, maxstar):
    X, y = small_integers(seed, n_rows)
    assert induced_cover(AQClassifier("classic", maxstar=maxstar), X, y) == reference.classic_cover(X, y, maxstar)


@given(st.integers(0, 999), ROW_COUNTS)
def test_the_tolerant_cover_equals_its_plain_form(seed, n_rows):
    X, y = small_integers(seed, n_rows)
    assert induced_cover(AQClassifier(), X, y) == reference.tolerant_cover(X, y)


@given(st.integers(0, 999), ROW_COUNTS, st.sampled_from(["general", "minimal", "specific"]))
def test_a_classic_cover_is_complete_and_consistent(seed, n_rows, trim):
    X, y = small_integers(seed, n_rows)
    X = pd.DataFrame(X).add_prefix("x").astype({"x1": str}).mask(np.random.default_rng(seed).random(X.shape) < 0.1)
    is_first = ~X.duplicated()
    X, y = X[is_first], y[is_first]
    rules = AQClassifier("classic", trim=trim).fit(X, y).ruleset_
    for label in np.unique(y):
        own = [reference.rows_of(rule, X) for rule in rules if rule.label == label]
        assert set().union(*own) == set(np.flatnonzero(y == label))


@given(st.integers(0, 999), st.sampled_from(["tolerant", "classic"]))
def test_the_counts_on_a_rule_are_those_of_its_printed_conditions(seed, mode):
    X, y = messy_table(seed, 65)
    rules = AQClassifier(mode).fit(X, y).ruleset_
    rows = [reference.rows_of(rule, X) for rule in rules]
    right = [{row for row in own if y[row] == rule.label} for rule, own in zip(rules, rows, strict=True)]
    for number, rule in enumerate(rules):
        unique = right[number].difference(*right[:number], *right[number + 1 :])
        assert (rule.coverage, rule.t_weight, rule.u_weight) == (len(rows[number]), len(right[number]), len(unique))


@pytest.mark.parametrize("seed", range(3))
def test_the_votes_come_near_the_optimum_of_their_likelihood(seed):
    X, y = messy_table(seed, 400)
    model = reference.Cover(AQClassifier()).fit(X, y)
    rules, truth = model.ruleset_, np.searchsorted(model.classes_, y)
    matches = rules.predictor.matches(rules.predictor.read(X))[:-1]
    owner = np.array([[rule.label == label for label in rules.classes] for rule in rules])

    def loss(votes):
        scores = votes[:3] + (matches.T * votes[3:]) @ owner
        return -log_softmax(scores, axis=1)[np.arange(400), truth].sum() + 0.05 * votes[3:] @ votes[3:]

    ours = np.array([*rules.base_points, *(rule.weight for rule in rules)])
    assert loss(ours) < 1.08 * minimize(loss, ours, bounds=[(None, None)] * 3 + [(0, None)] * len(rules)).fun
    assert_allclose(400 * log_loss(y, rules.predict_proba(X)), loss(ours) - 0.05 * ours[3:] @ ours[3:])
