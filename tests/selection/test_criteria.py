import pickle

import numpy as np
import pytest
import skimage.data
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_diabetes, load_wine, make_classification
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import mutual_info_score
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from tests.rules.reference import as_searched
from tests.rules.tables import messy_table
from texture_gafs import AQClassifier, EigenFeatures, RipperClassifier
from texture_gafs.criteria import (
    AccuracyAndZeros,
    EstimatorScore,
    EuclideanSeparability,
    MatchScore,
    Problem,
    RelevanceRedundancy,
    SmoothAccuracy,
)
from texture_gafs.criteria.compiled import CompiledScorer
from texture_gafs.criteria.relevance import rate_features, shared_information


def problem_of(X, y, estimator, **more):
    return Problem(X, y, estimator, list(KFold(3, shuffle=True, random_state=0).split(X)), **more)


def some_masks(n_columns, count=4, seed=0):
    masks = np.random.default_rng(seed).random((count, n_columns)) < 0.6
    masks[:, seed % n_columns] = True
    return masks


@given(st.integers(0, 999), st.sampled_from(["tolerant", "classic"]), st.sampled_from([None, 4]))
def test_the_compiled_scorer_equals_refitting_aq(seed, mode, max_rules):
    X, y = messy_table(seed, 96)
    problem, masks = problem_of(X, y, AQClassifier(mode, max_rules=max_rules)), some_masks(4, 2, seed)
    scorer = pickle.loads(pickle.dumps(EstimatorScore().bind(problem)))
    assert isinstance(scorer, CompiledScorer)
    expected = [
        cross_val_score(as_searched(problem.estimator), X.loc[:, mask], y, cv=problem.splits).mean() for mask in masks
    ]
    assert_allclose(scorer(masks), expected)


@pytest.mark.parametrize("learner", [AQClassifier(), AQClassifier("classic", min_coverage=3), RipperClassifier("irep")])
def test_match_score_is_the_papers_formula(learner):
    (X, y), weights = messy_table(0), {"=1+1": 1, "O'Neil": 3, '"""': 0.5}
    train, test = np.arange(100), np.arange(100, 150)
    explained = as_searched(learner).fit(X.iloc[train], y[train]).explain(X.iloc[test])
    W = np.array([weights[label] for label in y[test]])
    F = np.sum(np.where(explained.prediction == y[test], 1, -1) * explained.match * W)
    score = MatchScore(weights).bind(Problem(X, y, learner, [(train, test)]))(np.ones((1, 4), bool))
    assert MatchScore.fitness(score[0]) == pytest.approx(100 - 100 * F / W.sum())


@pytest.mark.parametrize(
    "svm", [SVC(), SVC(C=30, gamma=0.01), SVC(C=0.05, gamma="auto"), make_pipeline(StandardScaler(), SVC())]
)
@pytest.mark.parametrize("n_classes", [2, 4])
def test_the_fast_svm_predicts_what_svc_does(svm, n_classes):
    X, y = make_classification(
        240, 12, n_informative=5, n_classes=n_classes, scale=np.arange(1, 13) / 4, random_state=0
    )
    problem, masks = problem_of(X, y, svm), some_masks(12, 6)
    for (classify, _, _), (train, test) in zip(EstimatorScore().bind(problem).folds, problem.splits, strict=True):
        assert_array_equal(
            classify(masks).predicted,
            [svm.fit(X[train][:, mask], y[train]).predict(X[test][:, mask]) for mask in masks],
        )


def test_smooth_accuracy_follows_svcs_own_margins():
    X, y = make_classification(200, 6, random_state=0)
    problem = problem_of(X, y, SVC())
    margins = [
        SVC().fit(X[train], y[train]).decision_function(X[test]) * (2 * y[test] - 1) for train, test in problem.splits
    ]
    expected = np.mean([np.mean(1 / (1 + np.exp(-3 * margin))) for margin in margins])
    assert SmoothAccuracy().bind(problem)(np.ones((1, 6), bool))[0] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    ("load", "estimator", "scoring"),
    [
        (load_wine, make_pipeline(StandardScaler(), LogisticRegression()), "neg_log_loss"),
        (load_wine, AQClassifier(), "balanced_accuracy"),
        (load_wine, SVC(kernel="linear"), None),
        (load_diabetes, Ridge(), None),
    ],
)
def test_estimator_score_equals_cross_val_score(load, estimator, scoring):
    X, y = load(return_X_y=True)
    problem, masks = problem_of(X, y, estimator), some_masks(X.shape[1], 2)
    expected = [
        cross_val_score(as_searched(estimator), X[:, mask], y, cv=problem.splits, scoring=scoring).mean()
        for mask in masks
    ]
    assert_allclose(EstimatorScore(scoring).bind(problem)(masks), expected)


@pytest.mark.parametrize("scoring", [None, "r2", "neg_log_loss", lambda *_: 0])
def test_a_higher_score_is_always_better_and_a_larger_subset_worse(scoring):
    problem, scores = problem_of(np.zeros((30, 300)), np.arange(30), Ridge()), np.linspace(-2, 0.99, 300)
    few, many = (
        EstimatorScore(scoring).objective(problem, scores, np.tile(np.arange(300) < size, (300, 1)))
        for size in (2, 300)
    )
    assert (np.diff(few) > 0).all() and (np.diff(many) > 0).all() and (many <= few).all()


def test_sun_and_bebis_fitness():
    assert AccuracyAndZeros().objective(None, np.array([0.9]), np.array([[True, False, False]])).tolist() == [9001]


def test_separability_is_d_prime_and_noise_lowers_it():
    signal, noise = np.repeat([0, 2, 10, 12], 2), np.tile([-1, 1], 4) + np.repeat([0, 1], 4)
    problem = problem_of(np.column_stack([signal, noise]) * 1.0, np.repeat([0, 1], 4), AQClassifier())
    alone, with_noise = EuclideanSeparability().bind(problem)(np.array([[1, 0], [1, 1]], bool))
    # Standardised, the means differ by these, and each class's variances are 1/26 and 1/1.25.
    gaps, variances = np.array([10 / 26**0.5, 1 / 1.25**0.5]), np.array([1 / 26, 1 / 1.25])
    assert alone == pytest.approx(10)
    assert with_noise == pytest.approx(gaps @ gaps / np.sqrt(gaps**2 @ variances)) and with_noise < 0.6 * alone


def test_a_copy_of_a_feature_is_redundant():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(500, 2))
    scorer = RelevanceRedundancy().bind(problem_of(X[:, [0, 0, 1]], X.sum(axis=1) > 0, AQClassifier()))
    copied, alone, both = scorer(np.array([[1, 1, 0], [1, 0, 0], [1, 0, 1]], bool))
    assert copied < alone < both


def test_shared_information_is_scikit_learns_less_its_bias():
    first, second = np.random.default_rng(0).integers(3, size=(2, 200))
    assert shared_information(first, second, np.ones(200)) == pytest.approx(mutual_info_score(first, second) - 4 / 400)


def test_relieff_sees_xor():
    X = np.random.default_rng(0).normal(size=(400, 10))
    rating = rate_features(
        problem_of(X, (X[:, 2] > 0) ^ (X[:, 7] > 0), AQClassifier()), "relieff", np.random.default_rng(0)
    )
    assert set(np.argsort(rating)[-2:]) == {2, 7}


def test_the_leading_components_get_the_prior_worth():
    images, is_face = skimage.data.lfw_subset(), np.arange(200) < 100
    worth = problem_of(EigenFeatures(100).fit_transform(images), is_face, SVC()).component_worth
    assert worth[:5].sum() > 0.4 and (worth[60:] < 0).all()


def test_the_prior_is_never_guessed_from_the_columns():
    X, is_face = EigenFeatures(40).fit_transform(skimage.data.lfw_subset()), np.arange(200) < 100
    problem, masks = problem_of(X, is_face, SVC()), np.eye(40, dtype=bool)
    plain, told = (
        SmoothAccuracy(**each).objective(problem, np.full(40, 0.9), masks) for each in ({}, {"component_prior": True})
    )
    assert np.ptp(plain) == 0 < np.ptp(told)
