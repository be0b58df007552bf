from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax
from sklearn.datasets import load_wine, make_friedman1

from tests.rules.tables import messy_table
from texture_gafs import AQClassifier, AQRegressor
from texture_gafs.rules import classifier
from texture_gafs.rules.additive import _fitting, _literals
from texture_gafs.rules.additive.drafts import fit_draft, matches_of
from texture_gafs.rules.additive.stages import FINISHING_STAGES, SEARCH_STAGES, fit_effects
from texture_gafs.rules.preprocessing.encoding import encode

WINE = load_wine(return_X_y=True, as_frame=True)


def plain_match(body, values):
    match = np.ones(values.shape[1])
    for literal in body:
        column = values[literal.column].astype(float)
        if literal.kind == _literals.SET:
            match *= [literal.allowed >> int(code) & 1 for code in column]
        else:
            match *= ((column - literal.zero) / (literal.one - literal.zero)).clip(0, 1)
    return match


def learning(seed, n_classes):
    (X, y), learner = messy_table(seed, 300, n_classes), AQClassifier()
    table = encode(X)
    training = learner._training_rows(table, learner._targets(y, np.ones(300)), None)
    return learner._searched(training, learner._constraints(table))


@settings(max_examples=8)
@given(st.integers(0, 999), st.sampled_from([2, 3]))
def test_the_fitting_kernel_has_the_plain_loss_and_reaches_its_optimum(seed, n_classes):
    prepared = learning(seed, n_classes)
    problem, draft = prepared.stepwise.problem, prepared.stepwise.search(prepared.seeds)
    fixed = [
        tuple(each._replace(kind=_literals.FIXED) if each.kind else each for each in body) for body in draft.bodies
    ]
    draft, matches = (
        fit_draft(problem, fixed, draft.points / 3, 500, 1e-7),
        [plain_match(each, problem.values) for each in fixed],
    )
    assert_allclose(matches_of(fixed, problem.values), matches, atol=1e-4)
    targets = np.vstack([1 - problem.targets, problem.targets]) if n_classes == 2 else problem.targets
    is_free, ridges = draft.points != 0, np.array([_fitting.BASE_RIDGE] + [problem.ridge] * draft.n_rules)

    def scores(points):
        return np.pad(points.T @ matches, ((int(n_classes == 2), 0), (0, 0)))

    def objective(free):
        points = np.zeros(is_free.shape)
        points[is_free] = free
        loss = -(log_softmax(scores(points), axis=0) * targets).sum(axis=0) @ problem.weights
        return loss + ridges @ np.square(points).sum(axis=1) / 2

    assert draft.objective == pytest.approx(objective(draft.points[is_free]), rel=1e-4)
    assert draft.objective == pytest.approx(minimize(objective, draft.points[is_free]).fun, rel=1e-4)
    residuals = (softmax(scores(draft.points), axis=0) - targets) * problem.weights
    assert_allclose(draft.gradients, residuals[int(n_classes == 2) :], atol=1e-3)


@pytest.mark.parametrize("learner", [AQClassifier(), AQClassifier(crisp=True), AQRegressor()])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_ledger_sums_to_the_score_that_gives_the_answer(learner, n_classes):
    X, y = messy_table(0, 400, n_classes)
    y = np.unique(y, return_inverse=True)[1]
    ledger, rules = learner.fit(X, y).explain(X), learner.ruleset_
    assert_allclose(ledger.filter(regex=r"^(base|rule \d+)$").sum(axis=1), ledger.score)
    assert (ledger.prediction == learner.predict(X)).all()
    if rules.is_regression:
        assert_allclose((ledger.score * rules.unit).clip(0), learner.predict(X))
    elif n_classes == 2:
        assert_allclose(1 / (1 + np.exp(-rules.unit * ledger.score)), learner.predict_proba(X)[:, rules.positive])


def test_a_crisp_model_has_thresholds_and_whole_points():
    rules = AQClassifier(crisp=True).fit(*WINE).ruleset_
    assert not any(each.is_ramp or each.is_flexible for each in rules.conditions)
    assert all(points % 1 == 0 for points in [*rules.base_points, *(each for rule in rules for _, each in rule.points)])
    assert (rules.predict(WINE[0]) == WINE[1]).mean() > 0.95


@settings(max_examples=10)
@given(st.integers(0, 999), st.integers(1, 9), st.integers(1, 3), st.integers(1, 5))
def test_the_caps_hold_and_no_two_rules_are_alike(seed, conditions, length, n_rules):
    learner = AQClassifier(max_conditions=conditions, max_rule_length=length, max_rules=n_rules)
    rules = learner.fit(*messy_table(seed, 300)).ruleset_
    assert 0 < rules.n_conditions <= conditions and len(rules) <= n_rules
    assert max(len(rule.conditions) for rule in rules) <= length
    assert len({frozenset(rule.conditions) for rule in rules}) == len(rules)


def test_classes_far_apart_get_no_twin_rules():
    y = np.arange(6000) % 2
    rules = AQClassifier(penalty=0.1).fit(np.random.default_rng(0).normal(size=(6000, 1)) + 7 * y[:, None], y).ruleset_
    assert len(rules) == 1


def test_the_path_of_accuracy_against_size():
    path = AQClassifier().size_path(*WINE)
    assert (path.n_conditions[:-1] <= path.index[:-1]).all() and path.n_conditions.is_monotonic_increasing
    assert path.score.iloc[0] < path.score.iloc[-1] > 0.92
    # One threshold can name only two of the three classes, where one ramp may name all.
    assert AQClassifier(crisp=True).size_path(*WINE).score.iloc[0] < 0.8


def test_regression_finds_friedmans_five_features():
    X, y = make_friedman1(2000, noise=1, random_state=0)
    model = AQRegressor().fit(X[:1000], y[:1000])
    assert model.score(X[1000:], y[1000:]) > 0.9 and model.ruleset_.n_conditions <= 40
    assert model.feature_importances_[:5].sum() > 0.95 and model.feature_importances_.sum() == pytest.approx(1)


def test_an_ordered_category_gets_a_threshold_and_a_long_set_gets_a_name():
    codes = np.arange(2800)
    grades = pd.DataFrame({"grade": pd.Categorical.from_codes(codes % 7, list("GFEDCBA"), ordered=True)})
    assert [rule.premise() for rule in AQClassifier().fit(grades, codes % 7 > 3).ruleset_] == ["grade >= C"]
    towns = pd.DataFrame({"town": [f"town{code % 200}" for code in codes]})
    rules = AQClassifier().fit(towns, codes % 2).ruleset_
    assert max(map(len, str(rules).partition("Add the points")[0].splitlines())) < 80
    assert rules.explain(towns).rule.str.len().max() < 60 and (rules.predict(towns) == codes % 2).mean() > 0.98


@pytest.mark.parametrize("stage", [*SEARCH_STAGES, *FINISHING_STAGES], ids=lambda stage: stage.__name__)
def test_each_stage_can_be_switched_off(stage, monkeypatch):
    constants = replace(classifier.CLASSIFICATION, skipped_stages=frozenset([stage.__name__]))
    monkeypatch.setattr(classifier, "CLASSIFICATION", constants)
    X, y = WINE
    accuracy = AQClassifier().fit(X[::2], y[::2]).score(X[1::2], y[1::2])
    assert accuracy < 0.5 if stage is fit_effects else accuracy > 0.85


def test_the_path_of_sizes_stops_at_what_the_kept_features_need():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 5))
    path = AQClassifier(keep=[0, 1]).size_path(X, X.sum(axis=1) + rng.normal(size=300) > 0, cv=2)
    assert len(path) > 1 and all(2 <= size <= cap for cap, size in path.n_conditions[:-1].items())


def test_the_first_rule_and_an_exact_cover_need_their_coverage_too():
    rng = np.random.default_rng(0)
    is_rare = np.arange(400) < 15
    X = np.c_[is_rare, rng.normal(size=(400, 2))]
    y = is_rare | (rng.random(400) < 0.05)
    assert min(rule.coverage for rule in AQClassifier().fit(X, y).ruleset_.rules) == 15
    assert all(rule.coverage >= 100 for rule in AQClassifier(min_coverage=100).fit(X, y).ruleset_.rules)
