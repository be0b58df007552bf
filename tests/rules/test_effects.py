"""One effect a feature, modest claims on little data, and what the user knows."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_breast_cancer
from sklearn.metrics import log_loss

from tests.rules.tables import messy_table
from tests.rules.test_printed import classes_of, table
from texture_gafs import AQClassifier, AQRegressor, InputError, Model, SubsetSelector, workflows
from texture_gafs.rules.additive.bands import Segment, consecutive, do_overlap
from texture_gafs.rules.additive.columns import _KNOT_SHARES, _find_knots
from texture_gafs.rules.additive.special_codes import count_codes


def applicants(seed, n_rows=3000):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.lognormal(size=(n_rows, 4)), columns=["income", "expenses", "debt", "noise"])
    X["job"] = rng.choice(["fixed", "part", "none"], n_rows)
    risk = np.log(X.expenses / X.income) + 0.3 * X.debt.clip(0, 4) + (X.job == "none") - 2
    return X, np.where(rng.logistic(risk) > 0, "bad", "good")


def joined_rules(ruleset):
    return [rule for rule in ruleset if len({condition.feature for condition in rule.conditions}) > 1]


@pytest.mark.parametrize("seed", range(3))
def test_an_additive_risk_gets_one_effect_a_feature_that_runs_one_way(seed):
    ruleset = AQClassifier().fit(*applicants(seed)).ruleset_
    bands = ruleset.effects().dropna(subset="low")
    slopes = (bands.points_at_high - bands.points).groupby(bands.feature)
    assert not joined_rules(ruleset)
    assert slopes.min()["expenses"] >= 0 and slopes.max()["income"] <= 0
    assert str(ruleset).count("expenses") == 1


@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_effects_add_up_to_the_score(n_classes):
    X, score = table(0)
    y = classes_of(score, n_classes)
    ruleset = AQClassifier(max_rule_length=1).fit(X, y).ruleset_
    frame = ruleset.effects()
    assert_allclose(frame.groupby(["feature", "label"]).rows.sum(), 400)
    for name in ruleset.numeric_features:
        inner = frame[(frame.feature == name) & np.isfinite(frame.high)]
        ledger = ruleset.explain(X.iloc[[0] * len(inner)].assign(**{name: inner.high.to_numpy()}))
        own = [f"rule {number}" for number, rule in enumerate(ruleset, 1) if rule.conditions[0].feature == name]
        is_shown = (ledger.prediction.to_numpy() == inner.label) | (n_classes == 2)
        assert_allclose(ledger[own].sum(axis=1)[is_shown.to_numpy()], inner.points_at_high[is_shown], atol=1e-9)


def test_a_clear_turn_is_kept():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(2000, 1))
    model = AQClassifier().fit(x, rng.logistic(2 * np.abs(x[:, 0]) - 2) > 0)
    low, middle, high = model.predict_proba([[-2], [0], [2]])[:, 1]
    assert middle < 0.25 and min(low, high) > 0.7


def test_joins_are_learnt_where_they_pay_and_are_true_by_themselves():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1500, 5))
    y = (X[:, 0] * X[:, 1] > 0) ^ (rng.random(1500) < 0.05)
    model = AQClassifier().fit(X[:1000], y[:1000])
    assert model.score(X[1000:], y[1000:]) > 0.9
    assert all(rule.coverage and rule.precision > 0.6 for rule in joined_rules(model.ruleset_))


def test_noise_gives_the_base_rate():
    rng = np.random.default_rng(0)
    excess = []
    for _ in range(10):
        X = rng.normal(size=(1100, 300))
        y = np.arange(1100) % 3 == 0
        model = SubsetSelector(random_state=0).fit(X[:100], y[:100])
        excess.append(log_loss(y[100:], model.predict_proba(X[100:])) - log_loss(y, np.full(1100, 1 / 3)))
    assert np.mean(excess) < 0.005 and np.median(excess) < 0.001


def test_fit_says_when_nothing_was_found_and_the_model_can_be_used(tmp_path):
    rows = pd.DataFrame({"a": np.arange(120) // 3 % 8, "b": np.arange(120) // 24, "y": np.arange(120) % 3 == 0})
    workflows.fit(workflows.load(rows, shuffle=True), report=tmp_path / "page.html").save(tmp_path / "model.json")
    model = Model.load(tmp_path / "model.json")
    assert "Nothing was found" in str(model) and "Nothing was found" in (tmp_path / "page.html").read_text()
    assert_allclose(model.predict(rows).confidence, 2 / 3, atol=0.01)


@pytest.mark.parametrize("make", [AQClassifier, lambda: AQClassifier(crisp=True), AQRegressor, SubsetSelector])
@settings(max_examples=4)
@given(seed=st.integers(0, 999), as_array=st.booleans())
def test_the_order_of_rows_and_columns_changes_nothing(make, seed, as_array):
    X, y = messy_table(seed, 300)
    y = np.unique(y, return_inverse=True)[1]
    X = X.select_dtypes("number") if as_array else X
    rows = np.random.default_rng(seed).permutation(300)
    first, second = ((each.to_numpy() if as_array else each) for each in (X, X.iloc[:, ::-1]))
    one = make().fit(first, y)
    other = make().fit(second[rows] if as_array else second.iloc[rows], y[rows])
    method = "predict_proba" if hasattr(one, "predict_proba") else "predict"
    assert_allclose(getattr(one, method)(first), getattr(other, method)(second), atol=1e-9)


def test_a_sample_does_not_depend_on_the_order_either():
    X, y = applicants(0)
    one, other = (AQClassifier(max_samples=500).fit(X[::step], y[::step]).predict_proba(X) for step in (1, -1))
    assert_allclose(one, other, atol=1e-9)


@pytest.mark.parametrize("make", [AQClassifier, lambda **given: AQClassifier(crisp=True, **given), AQRegressor])
@settings(max_examples=6)
@given(seed=st.integers(0, 999), signs=st.lists(st.sampled_from([-1, 1]), min_size=3, max_size=3))
def test_a_monotonic_feature_is_so_for_every_input(make, seed, signs):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(800, 4))
    X[:, 2] = X[:, 2] > 0
    X[rng.random(800) < 0.1, 1] = -9
    y = (2 * X[:, 0] * X[:, 3] + np.sin(2 * X[:, 1]) + X[:, 2] + X[:, 0] + rng.normal(0, 0.3, 800) > 0).astype(int)
    model = make(monotonic_cst=[*signs, 0]).fit(X, y)
    answer = (lambda rows: model.predict_proba(rows)[:, 1]) if hasattr(model, "classes_") else model.predict
    probes = 3 * rng.normal(size=(2000, 4))
    for column, sign in enumerate(signs):
        raised = probes + rng.exponential(size=(2000, 1)) * (np.arange(4) == column)
        assert (sign * (answer(raised) - answer(probes))).min() >= -1e-12


def test_constraints_follow_the_selector_and_an_ordered_category():
    X, y = applicants(0)
    X["job"] = pd.Categorical(X.job, ["fixed", "none", "part"], ordered=True)
    learner = AQClassifier(monotonic_cst={"job": -1, "expenses": 1})
    effects = SubsetSelector(learner, random_state=0).fit(X, y).estimator_.ruleset_.effects()
    assert "expenses" not in set(effects.feature)
    assert effects.query("feature == 'job'").points[:-2].is_monotonic_increasing


@pytest.mark.parametrize(
    ("settings", "n_classes", "message"),
    [
        ({"monotonic_cst": {"job": 1}}, 2, "no order"),
        ({"monotonic_cst": {"wage": 1}}, 2, "wage"),
        ({"monotonic_cst": [1]}, 2, "each feature"),
        ({"monotonic_cst": {"debt": 1}}, 3, "two classes"),
        ({"pdo": 20}, 2, "crisp"),
        ({"pdo": 20, "crisp": True}, 3, "two classes"),
        ({"pdo": 0, "crisp": True}, 2, "pdo must"),
        ({"keep": ["debt", "job"], "max_conditions": 1}, 2, "keep"),
    ],
)
def test_knowledge_that_cannot_be_used_is_refused(settings, n_classes, message):
    with pytest.raises(InputError, match=message):
        AQClassifier(**settings).fit(applicants(0, 60)[0], np.arange(60) % n_classes)


@pytest.mark.parametrize("limits", [{}, {"crisp": True}, {"max_conditions": 2}, {"max_features": 2}, {"method": "all"}])
def test_a_kept_feature_is_in_the_model(limits):
    X, y = applicants(0, 1000)
    model = workflows.fit(workflows.load(X.assign(y=y), repeats=1), keep=["Noise"], **limits)
    assert np.ptp(model.predict_proba(X.iloc[[0] * 200].assign(noise=np.geomspace(0.01, 99, 200)))[:, 0]) > 0
    assert model.ruleset.n_conditions <= limits.get("max_conditions", np.inf)


@pytest.mark.parametrize(("labels", "sign"), [(("bad", "good"), 1), (("no", "yes"), -1)])
def test_increasing_means_yes_or_else_the_rarer_class(labels, sign):
    X, y = applicants(0, 1000)
    rows = X.assign(y=np.where(y == "bad", *labels))
    with pytest.warns(UserWarning, match="refer to the probability of (bad|yes)"):
        model = workflows.fit(workflows.load(rows, repeats=1), increasing="expenses")
    assert ("expenses" in model.ruleset.features_used) == (sign > 0)


def test_a_column_of_counts_stands_for_repeated_rows():
    X, y = applicants(0, 400)
    counts = np.random.default_rng(0).integers(1, 4, 400)
    weighted = workflows.fit(workflows.load(X.assign(n=counts, y=y), counts="n", repeats=1), "all")
    repeated = AQClassifier().fit(X.loc[X.index.repeat(counts)], y.repeat(counts))
    assert_allclose(weighted.predict_proba(X), repeated.predict_proba(X), atol=1e-9)
    with pytest.raises(InputError, match="a weight must be"):
        workflows.load(X.assign(n=counts - 2, y=y), weights="n")


def test_a_missing_value_counts_as_a_typical_one_and_is_marked():
    X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    model = workflows.fit(workflows.load(X.assign(y=y), repeats=1))
    for names in ([model.ruleset.features_used[0]], list(X)):
        blank, typical = (X.assign(**fill) for fill in (dict.fromkeys(names, np.nan), X[names].median()))
        assert model.predict(blank).unfamiliar.all()
        assert_allclose(model.predict_proba(blank), model.predict_proba(typical), atol=0.1)


@pytest.mark.parametrize("codes", [(-9, -8, -7), (997, 998, 999)])
def test_special_codes_get_bands_of_their_own(codes):
    rng = np.random.default_rng(0)
    months = rng.integers(100, size=6000)
    kind = rng.choice(4, 6000, p=[0.1, 0.1, 0.1, 0.7])
    log_odds = np.choose(kind, [1, -1, 0.5, months / 25 - 2])
    X = pd.DataFrame({"months": np.choose(kind, [*codes, months])})
    model = AQClassifier().fit(X, rng.logistic(log_odds) > 0)
    said = model.predict_proba(pd.DataFrame({"months": [*codes, 10, 90]}))[:, 1]
    assert_allclose(said, 1 / (1 + np.exp(-np.array([1, -1, 0.5, -1.6, 1.6]))), atol=0.07)
    assert model.ruleset_.special_codes == {"months": codes}
    assert max(abs(rule.weight) for rule in model.ruleset_) < 5


@pytest.mark.parametrize(
    "values",
    [np.arange(-3, 30), np.arange(100), np.arange(-2, 3), np.geomspace(1, 1e6, 50), np.arange(-20, 20) / 4],
)
def test_an_ordinary_scale_has_no_special_codes(values):
    mass = np.where(values % 1 == 0, 10.0, 1.0) if values.max() < 1e6 else np.ones(50)
    assert count_codes(values.astype(float), mass, 0) == (0, 0)


def test_the_demo_is_a_few_plain_thresholds_each_with_a_reason():
    dataset = workflows.load(repeats=1)
    model = workflows.fit(dataset)
    assert model.ruleset.n_conditions <= 6 and not any(each.is_ramp for each in model.ruleset.conditions)
    assert all(rule.coverage for rule in model.ruleset)
    assert model.ruleset.explain(dataset.final_fold().X).reasons.str.len().min() > 0


def test_the_reasons_are_the_largest_contributions():
    X, y = applicants(0)
    ruleset = AQClassifier().fit(X, y).ruleset_
    ledger = ruleset.explain(X)
    entries = ledger.filter(regex=r"^rule \d+$").T.groupby([rule.conditions[0].feature for rule in ruleset]).sum().T
    contributions = entries - entries.mean()
    name, points = ledger.reasons.str.split("; ").str[0].str.split(" ", expand=True).T.to_numpy()
    given = contributions.to_numpy()[np.arange(len(X)), contributions.columns.get_indexer(name)]
    assert_allclose(np.abs(given), contributions.abs().max(axis=1), atol=0.005)
    assert_allclose(points.astype(float), given, atol=0.06)


def test_memory_grows_no_faster_than_the_classes():
    def peak(n_classes):
        rng = np.random.default_rng(0)
        y = np.arange(1500) % n_classes
        X = rng.normal(size=(n_classes, 5))[y] + rng.normal(0, 0.3, (1500, 5))
        tracemalloc.start()
        AQClassifier().fit(X, y)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    peak(3)
    assert peak(300) < 1.5 * 3 * peak(100)


@given(st.integers(0, 999))
def test_the_knots_are_the_plain_weighted_quantiles(seed):
    rng = np.random.default_rng(seed)
    values = np.sort(rng.integers(12, size=40)).astype(float)
    weights = rng.integers(1, 4, 40).astype(float)
    levels, places = np.unique(values, return_inverse=True)
    mass = np.bincount(places, weights)
    knots = np.empty((1, len(_KNOT_SHARES)))
    _find_knots(values[None], weights[None], _KNOT_SHARES, knots)
    assert_allclose(knots[0], np.interp(_KNOT_SHARES, (mass.cumsum() - mass / 2) / mass.sum(), levels))


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(0, 9)), min_size=1, max_size=5))
def test_consecutive_segments_do_not_overlap_and_are_no_more(ends):
    segments = [Segment(*sorted(map(float, pair))) for pair in ends]
    values = np.linspace(-1, 10, 100)
    chosen, points = consecutive(segments, np.ones((len(segments), 1)), values, np.ones(100))
    assert not do_overlap(chosen) and len(chosen) <= len(segments)
    if not do_overlap(segments):
        assert_array_equal(chosen, sorted(segments))
        assert_allclose(points, 1)
