"""No result depends on the unit that a column is in."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.datasets import load_breast_cancer

from texture_gafs import AQClassifier, AQRegressor, RipperClassifier, workflows

POWERS = st.lists(st.integers(-15, 15), min_size=8, max_size=8)


def table(seed):
    rng = np.random.default_rng(seed)
    X = load_breast_cancer(as_frame=True).data.iloc[rng.permutation(569)[:240], [0, 1, 4, 27]].reset_index(drop=True)
    X = X.assign(count=rng.poisson(3, 240) * 1.0, computed=rng.normal(size=240), position=np.arange(240.0))
    X["batch"] = rng.integers(1, 13, 240) * 1.0
    return X, ((X - X.mean()) / X.std()).iloc[:, :6].sum(axis=1) + rng.normal(size=240)


@settings(max_examples=6)
@given(st.integers(0, 99), POWERS)
def test_a_power_of_ten_changes_no_prediction_of_fit(seed, powers):
    X, score = table(seed)
    found = []
    for each in (X, X * 10.0 ** np.array(powers)):
        dataset = workflows.load(each[:200].assign(y=score > 0), repeats=1)
        model = workflows.fit(dataset, max_evaluations=40)
        found.append((dataset.notes, model.estimate.accuracy, model.predict(each)))
    (notes, accuracy, plain), (scaled_notes, scaled_accuracy, scaled) = found
    assert (notes, accuracy) == (scaled_notes, scaled_accuracy)
    pd.testing.assert_frame_equal(*(each[["prediction", "confidence", "unfamiliar"]] for each in (plain, scaled)))


@pytest.mark.parametrize(
    "learner",
    [AQClassifier(), AQClassifier(crisp=True), AQClassifier("classic"), RipperClassifier(), AQRegressor()],
    ids=repr,
)
@settings(max_examples=5)
@given(st.integers(0, 99), POWERS)
def test_a_power_of_ten_changes_no_learners_answer(learner, seed, powers):
    X, score = table(seed)
    y = score if isinstance(learner, AQRegressor) else score > 0
    answers = [learner.fit(each, y).predict(each) * 1.0 for each in (X, X * 10.0 ** np.array(powers))]
    assert_allclose(*answers, atol=1e-9)


def test_nanoamps_decide_as_amps_do():
    current = np.random.default_rng(0).normal(5, 1, 200)
    dataset = workflows.load(pd.DataFrame({"current": current * 1e-9, "noise": current[::-1], "y": current > 5}))
    assert workflows.fit(dataset, "all").estimate.accuracy > 0.97
