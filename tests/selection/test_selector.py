import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_wine, make_regression
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

from texture_gafs import AQClassifier, AQRegressor, InputError, SubsetSelector
from texture_gafs.criteria import EstimatorScore
from texture_gafs.evaluation import evaluate_selection, paired_interval, stability
from texture_gafs.search import NSGA2, Genesis, Genetic, Ranking, Sequential
from texture_gafs.selection import Elimination

WINE = load_wine(return_X_y=True, as_frame=True)


def expected_failures(selector):
    by_default = {"check_classifiers_regression_target": "with no estimator given, such a target means regression"}
    relative = {
        f"check_sample_weight_equivalence_on_{kind}_data": "weights are relative" for kind in ("dense", "sparse")
    }
    return relative | (by_default if selector.estimator is None else {})


@parametrize_with_checks(
    [SubsetSelector(each, max_evaluations=20, random_state=0) for each in (None, AQRegressor())],
    expected_failed_checks=expected_failures,
)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("estimator", [None, AQRegressor()])
def test_a_count_leads_the_search_where_as_many_copies_of_the_row_do(estimator, seed):
    rng = np.random.default_rng(seed)
    X, y, weights = rng.random((40, 12)), rng.integers(3, size=40), rng.integers(4, size=40)

    def subsets(rows, counts):
        halves = [np.flatnonzero(rows % 2 == half) for half in (0, 1)]
        selector = SubsetSelector(estimator, cv=[halves, halves[::-1]], max_evaluations=20, random_state=0)
        return selector.fit(X[rows], y[rows], counts=counts).result_.history.masks_at(np.arange(20))

    assert np.array_equal(subsets(np.arange(40), weights), subsets(np.arange(40).repeat(weights), None))


def xor(n_noise):
    X = np.random.default_rng(0).integers(2, size=(200, 2 + n_noise))
    return X, X[:, 0] ^ X[:, 1]


@pytest.mark.parametrize(("search", "n_noise"), [(None, 10), (Sequential(), 0)])
@pytest.mark.parametrize("estimator", [None, DecisionTreeClassifier()])
def test_both_columns_of_xor_are_kept(estimator, search, n_noise):
    selector = SubsetSelector(estimator, search=search, max_evaluations=100, random_state=0).fit(*xor(n_noise))
    assert selector.result_.best.features == (0, 1)
    assert selector.score(*xor(n_noise)) == 1


def test_two_of_2000_columns_are_found():
    X = np.random.default_rng(0).normal(size=(400, 2000))
    selector = SubsetSelector(max_evaluations=300, random_state=0).fit(X, (X[:, 700] > 0) & (X[:, 1900] > -0.5))
    assert selector.result_.best.features == (700, 1900)
    assert selector.estimator_.ruleset_.features_used == ["x700", "x1900"]


def test_a_feature_that_no_rule_needs_is_dropped_unless_a_constraint_holds_it():
    X = np.random.default_rng(0).normal(size=(100, 3))
    for settings, expected in (({}, (0,)), ({"keep": [2]}, (0, 2)), ({"together": [[0, 1]]}, (0, 1))):
        selector = SubsetSelector(search=Ranking("order", 3), **settings).fit(X, X[:, 0] > 0)
        assert selector.result_.best.features == expected


def test_a_regressor():
    X, y, coefficients = make_regression(150, 8, n_informative=3, noise=5, coef=True, random_state=0)
    assert_array_equal(SubsetSelector(LinearRegression(), random_state=0).fit(X, y).support_, coefficients > 0)


def test_of_two_equal_features_the_cheaper_is_kept():
    X = pd.DataFrame({"dear": np.arange(60), "cheap": np.arange(60)})
    selector = SubsetSelector(costs={"dear": 9, "cheap": 1}, random_state=0).fit(X, X.dear > 29)
    assert selector.get_feature_names_out().tolist() == ["cheap"]


def test_nominal_columns_keep_their_meaning_in_a_subset():
    X = np.column_stack([np.random.default_rng(0).normal(size=120), np.arange(120) % 6])
    selector = SubsetSelector(AQClassifier(nominal=[1]), random_state=0).fit(X, X[:, 1] % 2)
    assert "x1 in {1, 3, 5}" in str(selector.estimator_.ruleset_.rules[0])


def test_nan_with_a_pipeline_that_imputes():
    X, y = xor(2)
    X = np.where(np.random.default_rng(1).random(X.shape) < 0.05, np.nan, X)
    imputing = make_pipeline(SimpleImputer(), DecisionTreeClassifier())
    assert SubsetSelector(imputing, random_state=0).fit(X, y).result_.best.features == (0, 1)


def test_an_estimator_that_always_fails_says_why():
    with pytest.raises(ValueError, match="'C' parameter"), pytest.warns(UserWarning, match="passed over"):
        SubsetSelector(LogisticRegression(C=-1)).fit(*xor(0))


@pytest.mark.parametrize("estimator", [LogisticRegression(), make_pipeline(StandardScaler(), SVC())])
@pytest.mark.filterwarnings("ignore:Subsets on which")
def test_a_column_that_the_estimator_cannot_take_is_named(estimator, parts):
    with pytest.raises(InputError, match="cannot use column 'metal'"):
        SubsetSelector(estimator).fit(parts.iloc[:, :3], parts.verdict)
    with pytest.raises(InputError, match="cannot use column 'heat'"):
        SubsetSelector(estimator).fit(parts[["heat", "noise"]].replace(parts.heat[0], np.nan), parts.verdict)


@pytest.mark.parametrize("numbers", [["heat", "noise"], [0, 2], slice(0, 3, 2), [True, False, True, False]])
def test_a_pipeline_may_name_its_columns(parts, numbers):
    X = parts.iloc[:, :3].assign(day=pd.date_range("2020-01-01", periods=200))
    columns = make_column_transformer((OneHotEncoder(), ["metal"]), (StandardScaler(), numbers))
    selector = SubsetSelector(make_pipeline(columns, DecisionTreeClassifier()), keep=["heat"], cv=2, random_state=0)
    assert selector.fit(X, parts.verdict).get_feature_names_out().tolist() == ["heat", "metal"]
    assert np.isfinite(selector.result_.history.scores).all()


def test_transform_keeps_the_types_of_a_mixed_frame(parts):
    X = parts.iloc[:, :3].astype({"metal": "category"}).assign(flag=pd.array([True, None] * 100))
    pipeline = make_pipeline(SubsetSelector(random_state=0), AQClassifier()).fit(X, parts.verdict)
    assert pipeline[0].transform(X).equals(X[["heat", "metal"]])


@pytest.mark.parametrize("model", [AQClassifier(), SubsetSelector()])
def test_numbered_columns_in_another_order_are_refused(model):
    X, y = xor(1)
    with pytest.raises(InputError, match="same order"):
        model.fit(pd.DataFrame(X), y).predict(pd.DataFrame(X).iloc[:, ::-1])


def test_weights_decide_which_rows_count():
    X = np.random.default_rng(0).normal(size=(300, 3))
    is_early = np.arange(300) < 100
    y = np.where(is_early, X[:, 0] > 0, X[:, 1] > 0)
    for estimator in (None, GaussianNB()):
        assert SubsetSelector(estimator, random_state=0).fit(
            X, y, sample_weight=is_early * 1.0
        ).result_.best.features == (0,)


def test_it_lives_in_scikit_learn():
    selector = SubsetSelector(max_evaluations=40, random_state=0).set_output(transform="pandas")
    grid = GridSearchCV(make_pipeline(selector, GaussianNB()), {"subsetselector__max_features": [1, 4]}, cv=3).fit(
        *WINE
    )
    fitted = pickle.loads(pickle.dumps(grid.best_estimator_[0]))
    assert grid.best_params_ == {"subsetselector__max_features": 4}
    assert fitted.transform(WINE[0]).columns.tolist() == WINE[0].columns[fitted.support_].tolist()


def test_another_point_of_the_front_needs_no_new_search():
    selector = SubsetSelector(search=NSGA2(), max_evaluations=150, random_state=0).fit(*WINE)
    history, smallest = selector.result_.history, selector.result_.front[0]
    selector.choose(smallest, *WINE)
    assert selector.result_.history is history
    assert selector.support_.sum() == len(selector.estimator_.ruleset_.features_used) == 1


@pytest.mark.parametrize(
    ("settings", "route"),
    [
        ({}, Elimination),
        ({"search": Genetic()}, Genetic),
        ({"max_evaluations": 50}, Genetic),
        ({"max_features": 2}, Genetic),
        ({"estimator": GaussianNB()}, Genetic),
        ({"search": Elimination(), "max_features": 2}, Elimination),
        ({"search": Elimination(), "estimator": GaussianNB()}, Elimination),
    ],
)
def test_the_route_is_named_and_watching_it_changes_nothing(settings, route, tmp_path):
    plain = SubsetSelector(random_state=0, **settings).fit(*WINE)
    watched = SubsetSelector(
        random_state=0, callback=lambda _: None, checkpoint=tmp_path / "c", verbose=True, **settings
    )
    assert type(plain.search_) is route and (plain.result_.n_evaluated >= 50) == (route is Genetic)
    assert watched.fit(*WINE).result_ == plain.result_
    assert_array_equal(watched.predict_proba(WINE[0]), plain.predict_proba(WINE[0]))
    assert plain.support_.sum() <= settings.get("max_features", 13)


def test_elimination_makes_up_the_least_size_with_the_best_ranked_features():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 10))
    X[:, :2] = 1
    y = X[:, 9] > 0
    support = SubsetSelector(search=Elimination(), min_features=3, random_state=0).fit(X, y).support_
    assert support.sum() == 3 and support[9] and not support[:2].any()


def test_elimination_refuses_a_sparse_table_that_it_cannot_learn_from():
    X = sparse.random(200, 1100, 0.02, "csr", random_state=0)
    with pytest.raises(InputError, match="at most 1,000 sparse columns"):
        SubsetSelector(LogisticRegression(), search=Elimination()).fit(X, np.arange(200) % 2)


def test_selection_on_wine_is_as_good_as_all_its_features():
    found = evaluate_selection(SubsetSelector(random_state=0), *WINE)
    assert found.score >= found.all_features_scores.mean() - 0.012  # two of 178 rows


@pytest.mark.parametrize("estimator", [make_pipeline(StandardScaler(), SVC()), GaussianNB(), None])
@pytest.mark.parametrize("seed", range(2))
def test_of_a_column_and_its_copy_one_is_kept(estimator, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(200, 5)), columns=list("abcde"))
    y = 3 * X.a + X.b + rng.normal(size=200) > 0
    chosen = SubsetSelector(estimator, random_state=0).fit(X.assign(copy=X.a), y).get_feature_names_out()
    assert len({"a", "copy"}.intersection(chosen)) == 1


def test_weak_features_of_a_small_narrow_table_are_kept_and_shrunk():
    effects = np.array([1.2, 0.5, 0.4, 0.4, 0.3, 0.3])
    sizes = []
    slopes = []
    for seed in range(12):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(2150, 6))
        y = X @ effects + rng.logistic(size=2150) > 0
        selector = SubsetSelector(random_state=0).fit(X[:150], y[:150])
        sizes.append(selector.support_.sum())
        log_odds = np.diff(np.log(selector.predict_proba(X[150:])))
        slopes.append(LogisticRegression(C=1e6).fit(log_odds, y[150:]).coef_.item())
    assert np.mean(sizes) >= 4.5
    assert 0.85 < np.mean(slopes) < 1.3  # the calibration slope: they claim no more than they bear out


def test_ctrl_c_keeps_the_best_so_far():
    def press(progress):
        if progress.n_evaluated > 30:
            raise KeyboardInterrupt

    with pytest.warns(UserWarning, match="Interrupted"):
        selector = SubsetSelector(search=Genetic(), callback=press, random_state=0).fit(*WINE)
    assert selector.result_.stop_reason == "interrupted"
    assert selector.score(*WINE) > 0.9


def test_progress_and_the_time_limit(capsys):
    told = []
    selector = SubsetSelector(max_time=1e-9, callback=told.append, verbose=True).fit(*WINE)
    assert (selector.result_.stop_reason, told[0].expected, told[0].seconds_left) == ("time", 200, 0)
    assert "Subsets" in capsys.readouterr().err


@pytest.mark.parametrize(
    "settings",
    [
        {"max_features": 0},
        {"keep": ["nothing"]},
        {"costs": [1]},
        {"search": "genetic"},
        {"max_cost": 0.5},
        {"keep": [0, 1], "max_features": 1},
    ],
)
def test_impossible_settings_are_named(settings):
    with pytest.raises(InputError, match=next(iter(settings))):
        SubsetSelector(**settings).fit(*WINE)


def test_no_image_is_on_both_sides_of_any_fold():
    groups, seen = np.repeat(np.arange(8), 10), []

    class Watched(GaussianNB):
        def fit(self, X, y):
            self.images_ = set(X[:, 0])
            return super().fit(X, y)

        def predict(self, X):
            seen.append(self.images_ & set(X[:, 0]))
            return super().predict(X)

    X = np.column_stack([groups, np.random.default_rng(0).normal(size=(80, 2))])
    evaluate_selection(SubsetSelector(Watched(), keep=[0], random_state=0), X, groups % 2, groups=groups, cv=4)
    assert len(seen) > 100 and not any(seen)
    with pytest.raises(InputError, match="both sides"):
        SubsetSelector(cv=KFold(3)).fit(X, groups % 2, groups=groups)


def test_noise_is_reported_near_chance_and_the_search_score_is_labelled():
    rng = np.random.default_rng(0)
    found = evaluate_selection(
        SubsetSelector(search=Genesis(), criterion=EstimatorScore(parsimony=0), max_evaluations=400, random_state=0),
        rng.normal(size=(60, 100)),
        np.arange(60) % 2,
    )
    assert found.score < 0.6 < found.search_scores.mean()
    assert evaluate_selection(SubsetSelector(random_state=0), rng.normal(size=(60, 100)), np.arange(60) % 2).score < 0.6
    assert found.interval == (0, 0)  # with or without selection, the rules find nothing
    assert "optimised, so no estimate" in str(found)
    assert found.frequencies.sum() == pytest.approx(found.n_features)


def test_the_interval_and_the_stability_index_by_hand():
    assert paired_interval([1, 2, 3], 2 / 3) == pytest.approx((2 - 4.303, 2 + 4.303), abs=1e-3)
    assert stability([[1, 0, 0], [1, 0, 0]]) == 1
    assert stability([[1, 1, 0, 0], [1, 0, 1, 0]]) == 0
