import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import log_loss
from sklearn.utils.estimator_checks import parametrize_with_checks

from tests.rules.tables import messy_table
from texture_gafs import AQClassifier, AQRegressor, InputError, RipperClassifier

both_modes = pytest.mark.parametrize("mode", ["tolerant", "classic"])


def column(*values):
    return np.array(values)[:, None]


def noisy(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 8))
    concept = (X[:, 0] > 0) & (X[:, 1] > -0.5)
    return X, concept ^ (rng.random(n_rows) < 0.1), concept


def expected_failures(estimator):
    reasons = {"check_sample_weight_equivalence_on_dense_data": "weights are relative; `counts` repeat rows"}
    if getattr(estimator, "mode", None) == "classic":
        reasons["check_class_weight_classifiers"] = "a consistent cover fits every row, whatever its weight"
    return reasons


@parametrize_with_checks(
    [AQClassifier(), AQClassifier(crisp=True), AQClassifier("classic"), AQRegressor(), RipperClassifier()],
    expected_failed_checks=expected_failures,
)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("learner", [AQClassifier(), AQClassifier("classic"), RipperClassifier()])
def test_three_classes_on_a_line(learner):
    X, y = column(0, 1, 10, 11, 20, 21), list("aabbcc")
    model = learner.fit(X, y)
    assert model.predict(X).tolist() == y
    assert model.predict_proba(X).shape == (6, 3)
    assert_allclose(model.predict_proba(X).sum(axis=1), 1)


@pytest.mark.parametrize("learner", [AQClassifier(), RipperClassifier()])
@pytest.mark.parametrize("labels", [("no", "yes"), (2, 7), (False, True), ("007", "7")])
def test_labels_come_back_as_given(learner, labels):
    X, y = np.repeat(column(0, 1), 15, axis=0), np.repeat(labels, 15)
    predicted = learner.fit(X, y).predict(X)
    assert (predicted.tolist(), predicted.dtype) == (y.tolist(), y.dtype)


@both_modes
def test_rules_reach_past_the_training_range(mode):
    model = AQClassifier(mode).fit(column(*range(10)), np.arange(10) > 4)
    assert model.predict(column(7.01, 100, -100)).tolist() == [True, True, False]


@both_modes
@pytest.mark.parametrize(
    "values", [(1e-7, 2e-7, 8e-7, 9e-7), (1e15, 1e15 + 1, 1e15 + 2, 1e15 + 3), (-1e300, -1, 1, 1e300)]
)
def test_printed_thresholds_separate_at_any_scale(mode, values):
    model = AQClassifier(mode).fit(column(*values), list("aabb"))
    _, _, operator, threshold, _, label = str(model.ruleset_.rules[0]).split()
    assert (operator, label) == (("<=", "a") if mode == "classic" else (">", "b"))
    assert values[1] <= float(threshold) < values[2]
    assert model.predict(column(*values)).tolist() == list("aabb")


@pytest.mark.parametrize("sentinel", [-9999, 3.4e38, -1e300])
def test_a_common_sentinel_does_not_hide_the_other_values(sentinel):
    x = np.where(np.arange(400) % 3, np.random.default_rng(0).normal(size=400), sentinel)
    y = (x > 0.2) & (x < 5)
    assert AQClassifier().fit(x[:, None], y).score(x[:, None], y) > 0.99


def test_a_repeated_column_name_is_refused():
    with pytest.raises(InputError, match="'a' appears twice"):
        AQClassifier().fit(pd.DataFrame([[1, 2, 3], [4, 5, 6]], columns=list("aba")), [0, 1])


def test_reordered_columns_are_refused_by_the_estimator_and_matched_by_its_rules():
    X, y = messy_table(0)
    model, reordered = AQClassifier().fit(X, y), X.iloc[:, ::-1]
    with pytest.raises(ValueError, match="same order"):
        model.predict(reordered)
    assert_array_equal(model.ruleset_.predict(reordered), model.predict(X))


@pytest.mark.parametrize("n_rows", [1000, 120_000])
def test_noise_leaves_the_rules_few_and_right(n_rows):
    X, y, _ = noisy(n_rows)
    unseen, truth, concept = noisy(5000, seed=1)
    model = AQClassifier().fit(X, y)
    assert len(model.ruleset_) <= 8
    assert model.score(unseen, concept) > 0.97
    assert log_loss(truth, model.predict_proba(unseen)) < 0.38  # the noise alone gives 0.325


def test_equal_rows_of_different_classes_go_to_the_majority():
    model = AQClassifier("classic").fit(column(0, 0, 0, 1, 1, 1), list("aababb"))
    assert model.predict(column(0, 1)).tolist() == ["a", "b"]


@pytest.mark.parametrize("form", [str, "category", "codes"])
def test_value_sets(form):
    codes = np.arange(240) % 6
    X = pd.DataFrame({"code": codes if form == "codes" else pd.Series(codes).astype(form)})
    model = AQClassifier(nominal=["code"] if form == "codes" else None).fit(X, codes % 2)
    assert [len(rule.conditions[0].values) for rule in model.ruleset_] == [3]
    assert model.score(X, codes % 2) == 1


def test_hundreds_of_nominal_values():
    codes = np.arange(3000) % 300
    X = pd.DataFrame({"code": codes.astype(str)})
    assert AQClassifier().fit(X, codes % 3).score(X, codes % 3) > 0.97


def test_being_missing_can_be_the_rule():
    X = column(*[np.nan] * 20, *range(20))
    model = AQClassifier().fit(X, np.isnan(X[:, 0]))
    assert list(map(str, model.ruleset_)) == ["if x0 is missing then True"]


@both_modes
def test_counts_equal_repeated_rows(mode):
    X, y = messy_table(1)
    weights = np.random.default_rng(0).integers(0, 4, len(y))
    repeated = AQClassifier(mode).fit(X.loc[X.index.repeat(weights)], y.repeat(weights))
    assert_allclose(AQClassifier(mode).fit(X, y, counts=weights).predict_proba(X), repeated.predict_proba(X), atol=0.02)


def test_class_weights_shift_the_boundary():
    rng = np.random.default_rng(0)
    y = np.arange(2000) < 100
    X = rng.normal(size=(2000, 1)) + 1.5 * y[:, None]
    plain, balanced = (AQClassifier(class_weight=each).fit(X, y).predict(X[y]).mean() for each in (None, "balanced"))
    assert plain < 0.5 < 0.65 < balanced


def test_a_rare_class_survives_sampling():
    X = np.random.default_rng(0).normal(size=(100_000, 2))
    y = np.where(np.arange(100_000) < 15, "rare", np.where(X[:, 0] > 0, "a", "b"))
    X[:15, 1] += 12
    assert set(AQClassifier().fit(X, y).predict(X[:15])) == {"rare"}


def test_a_cap_keeps_a_classic_rule_for_every_class():
    rules = AQClassifier("classic", max_rules=3).fit(*messy_table(0, 600)).ruleset_
    assert sorted(rule.label for rule in rules) == sorted(rules.classes)


def test_truncation_drops_light_rules():
    X, y = messy_table(0, 600)
    whole, truncated = (AQClassifier("classic", min_coverage=least).fit(X, y).ruleset_ for least in (0, 10))
    assert [rule.conditions for rule in truncated] == [rule.conditions for rule in whole if rule.t_weight >= 10]


def test_explain_gives_the_papers_match_score_and_what_was_missed():
    X = pd.DataFrame({"a": [0, 1, 9, 10], "b": [0, 1, 9, 10]})
    model = AQClassifier("classic", trim="specific").fit(X, list("xxyy"))
    met, missed = model.explain(pd.DataFrame({"a": [0, 0], "b": [0, 8]})).to_dict("records")
    assert (met["prediction"], met["match"], met["missed"]) == ("x", 1, "")
    assert (missed["prediction"], missed["match"], missed["missed"]) == ("x", pytest.approx(1 - 3 / 10), "b <= 5")


@pytest.mark.parametrize("algorithm", ["ripper", "irep"])
def test_ripper_is_multiclass_and_leaves_the_global_generators_alone(algorithm):
    codes = np.arange(120) % 3
    X, before = pd.DataFrame({"code": codes.astype(str)}, index=codes), np.random.get_state()[1].copy()
    assert RipperClassifier(algorithm).fit(X, codes).score(X, codes) == 1
    assert_array_equal(np.random.get_state()[1], before)


@pytest.mark.parametrize(
    "settings", [{"mode": "fast"}, {"maxstar": 0}, {"penalty": -1}, {"nominal": ["z"]}, {"n_bins": 99}]
)
def test_bad_settings_are_named(settings):
    with pytest.raises(InputError, match=next(iter(settings))):
        AQClassifier(**settings).fit(column(0, 1), [0, 1])
