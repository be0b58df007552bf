"""Estimators and settings that scikit-learn's users bring."""

import joblib
import numpy as np
import pytest
import sklearn
from scipy.sparse import csr_array
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_diabetes, load_wine
from sklearn.decomposition import PCA
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier

from texture_gafs import AQClassifier, AQRegressor, InputError, SubsetSelector
from texture_gafs.criteria import Problem
from texture_gafs.criteria.compiled import is_compiled

CODES = np.column_stack([np.random.default_rng(0).normal(size=(180, 2)), np.arange(180) % 6])
IS_ODD = CODES[:, 2] % 2
STUMP = DecisionTreeClassifier(max_depth=3)
ONE_HOT = make_column_transformer((OneHotEncoder(), [2]), remainder="passthrough")


@pytest.mark.parametrize(
    "estimator",
    [
        make_pipeline(SimpleImputer(), ONE_HOT, STUMP),
        GridSearchCV(make_pipeline(ONE_HOT, STUMP), {"decisiontreeclassifier__max_depth": [3]}, cv=2),
        HistGradientBoostingClassifier(categorical_features=[2], max_iter=5, max_depth=1),
    ],
)
def test_positions_follow_the_subset(estimator):
    selector = SubsetSelector(estimator, cv=2, random_state=0).fit(CODES, IS_ODD)
    assert selector.result_.best.features == (2,) and selector.score(CODES, IS_ODD) == 1


def test_positions_that_cannot_follow_are_refused():
    with pytest.raises(InputError, match="cannot follow a subset"):
        SubsetSelector(make_pipeline(PCA(), ONE_HOT, STUMP)).fit(CODES, IS_ODD)


@pytest.mark.parametrize("backend", ["loky", "threading", "multiprocessing"])
def test_the_configuration_reaches_every_worker(backend):
    X, y = load_wine(return_X_y=True, as_frame=True)
    with (
        sklearn.config_context(transform_output="pandas", enable_metadata_routing=True),
        joblib.parallel_config(backend),
    ):
        estimator = make_pipeline(StandardScaler(), STUMP)
        one, two = (
            SubsetSelector(estimator, max_evaluations=30, n_jobs=n, random_state=0).fit(X, y).result_ for n in (1, 2)
        )
    assert one.best == two.best and np.array_equal(one.history.scores, two.history.scores)


def test_sparse_columns_weights_and_nested_settings():
    y = CODES[:, 1] > 0
    assert SubsetSelector(STUMP, random_state=0).fit(csr_array(CODES), y).result_.best.features == (1,)
    grid = GridSearchCV(STUMP, {"max_depth": [1]}, cv=2)
    assert SubsetSelector(grid, cv=2).fit(CODES, y, sample_weight=1 + IS_ODD).result_.best.features == (1,)
    search = GridSearchCV(SubsetSelector(random_state=0), {"estimator__penalty": [2.0]}, cv=2)
    assert search.fit(CODES, y, sample_weight=1 + IS_ODD).best_estimator_.estimator_.penalty == 2


def test_a_measured_target_means_regression():
    selector = SubsetSelector(random_state=0).fit(*load_diabetes(return_X_y=True, as_frame=True))
    assert isinstance(selector.estimator_, AQRegressor) and {"bmi", "s5"} <= set(selector.get_feature_names_out())


def test_a_subclass_keeps_the_fast_path():
    class Mine(AQClassifier):
        pass

    assert is_compiled(Problem(CODES, IS_ODD, Mine(), []))
