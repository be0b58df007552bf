"""Counts, amounts, ordered grades, times to an event, and intervals around a number."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import approx_fprime
from sklearn.datasets import load_digits, load_iris

from texture_gafs import AQClassifier, AQRegressor, AQSurvival, InputError, Model, SubsetSelector, workflows
from texture_gafs.evaluation import evaluate_selection
from texture_gafs.rules.additive.losses import Gamma, Ordinal, Poisson, ProportionalHazards, derivatives
from texture_gafs.stats.concordance import Concordance
from texture_gafs.stats.time_to_event import brier_losses, follow_up


def features(seed, n_rows):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n_rows, 4)), columns=list("abcd")).assign(
        treated=rng.choice(["no", "yes"], n_rows)
    )
    return X, 0.6 * X.a.clip(-2, 2).to_numpy() - 0.7 * (X.treated == "yes").to_numpy(), rng


def of_kind(kind, seed, n_rows=2000):
    X, score, rng = features(seed, n_rows)
    targets = {
        "counts": lambda: rng.poisson(np.exp(score + 0.5)),
        "amounts": lambda: np.exp(score + rng.normal(0, 0.8, n_rows)),
        "grades": lambda: 1 + np.digitize(2 * score + rng.logistic(size=n_rows), [-3, -1.5, 0, 1.5]),
        "uneven": lambda: 10 * score + rng.normal(size=n_rows) * np.exp(score),
    }
    return X.assign(y=targets[kind]())


def trial(seed, n_rows=1500):
    X, score, rng = features(seed, n_rows)
    times = np.ceil(rng.exponential(400 / np.exp(score)))
    followed = rng.integers(100, 900, n_rows)
    return X.assign(days=np.minimum(times, followed), died=(times <= followed).astype(int))


def records(rows):
    return np.array(list(zip(rows.died, rows.days, strict=True)), [("event", bool), ("time", float)])


@pytest.mark.parametrize("kind", ["poisson", "gamma", "grades", "hazards"])
def test_a_kernel_has_the_gradient_of_the_plain_loss(kind):
    rng = np.random.default_rng(0)
    y = rng.integers(1, 5, 40)
    weights = rng.integers(1, 4, 40).astype(float)
    loss = {
        "poisson": lambda: Poisson(y, weights),
        "gamma": lambda: Gamma(y, weights),
        "grades": lambda: Ordinal(y - 1, 4, weights),
        "hazards": lambda: ProportionalHazards(follow_up(rng.integers(0, 3, 40), y), weights),
    }[kind]()
    scores = rng.normal(size=40)

    def plain(own):
        return loss.of_rows(own[None], np.arange(40)) @ weights

    value, gradients, hessians = derivatives(loss, scores[None], weights)
    assert value == pytest.approx(plain(scores), rel=1e-4) and (hessians > 0).all()
    assert_allclose(gradients[0], approx_fprime(scores, plain, 1e-6), atol=1e-3)


@pytest.mark.parametrize(("kind", "loss"), [("counts", "poisson"), ("amounts", "gamma")])
def test_counts_and_amounts_get_factors_by_default(kind, loss):
    dataset = workflows.load(of_kind(kind, 0), repeats=1)
    model = workflows.fit(dataset)
    untreated, treated = (model.predict(of_kind(kind, 1).assign(treated=each)).prediction for each in ("no", "yes"))
    assert [note for note in dataset.notes if f"loss {loss}" in note and "--loss squared_error" in note]
    assert_allclose(treated / untreated, np.exp(-0.7), atol=0.06)
    assert model.predict(of_kind(kind, 1)).prediction.mean() == pytest.approx(of_kind(kind, 1).y.mean(), rel=0.08)
    assert "×" in str(model) and "deviance" in model.estimate.metrics


def test_a_log_normal_target_is_learnt_as_well_as_its_logarithms():
    errors = []
    for seed in range(5):
        X, score, rng = features(seed, 4000)
        logarithms = (score + rng.normal(0, 1.2, 4000))[:800]
        by_default = np.log(AQRegressor().fit(X[:800], np.exp(logarithms)).predict(X[800:]))
        by_hand = AQRegressor().fit(X[:800], logarithms).predict(X[800:])
        errors.append([np.std(each - score[800:]) for each in (by_default, by_hand)])
    by_default, by_hand = np.mean(errors, axis=0)
    assert by_default < 1.05 * by_hand


def test_a_target_that_is_never_negative_gets_no_negative_prediction():
    X, score, _ = features(0, 500)
    model = AQRegressor(loss="squared_error").fit(X, (score + X.b).clip(0))
    assert model.predict(X).min() == 0


def test_whole_numbers_are_grades_only_where_the_data_show_it():
    dataset = workflows.load(of_kind("grades", 0))
    assert dataset.task.grades == ("1", "2", "3", "4", "5") and "--task classification" in dataset.notes[0]
    shuffled = of_kind("grades", 0).replace({"y": {1: 3, 3: 5, 5: 1}})
    digits, iris = (load(as_frame=True).frame for load in (load_digits, load_iris))
    rare_digits = digits[np.random.default_rng(0).random(len(digits)) < 0.7**digits.target]
    for rows in (shuffled, digits, rare_digits, iris):
        assert workflows.load(rows).task.kind == "classification"


def test_an_ordered_categorical_gets_one_score():
    names = ["none", "mild", "moderate", "severe", "fatal"]
    X = of_kind("grades", 0)
    y = pd.Series(pd.Categorical.from_codes(X.pop("y") - 1, names, ordered=True))
    selector = SubsetSelector(AQClassifier(monotonic_cst={"a": 1}), random_state=0).fit(X, y)
    by_command = workflows.fit(workflows.load(X.assign(y=y), repeats=1))
    for ruleset in (selector.estimator_.ruleset_, AQClassifier().fit(X, y).ruleset_, by_command.ruleset):
        assert ruleset.grades == tuple(names) and ruleset.n_points == len(ruleset)
        shares = pd.DataFrame(ruleset.predict_proba(X), columns=ruleset.classes).mean()
        assert_allclose(shares[names], y.value_counts(normalize=True)[names], atol=0.01)


def test_the_order_of_words_is_found_or_given():
    rows = of_kind("grades", 0)
    rows["y"] = np.array(["none", "mild", "mild", "severe", "severe"])[rows.y - 1]
    assert workflows.load(rows, task="ordinal").task.grades[1] == "mild"
    assert workflows.load(rows, order="Severe, mild,none").task.grades == ("severe", "mild", "none")


def test_survival_recovers_the_hazard_ratio_and_the_curve():
    rows = trial(0, 3000)
    model = AQSurvival().fit(rows.iloc[:, :5], records(rows))
    average = pd.DataFrame({"a": 0, "b": 0, "c": 0, "d": 0, "treated": ["no", "yes"]})
    assert_allclose(
        model.predict_survival(average, [200, 400]), np.exp(-np.outer([1, np.exp(-0.7)], [0.5, 1])), atol=0.04
    )
    with pytest.raises(InputError, match="from 0 to"):
        model.predict_survival(average, [5000])


def test_survival_is_selected_and_evaluated_as_any_target_is():
    rows = trial(0, 600)
    found = evaluate_selection(SubsetSelector(random_state=0), rows.iloc[:, :5], records(rows), cv=3)
    assert 0.62 < found.score < 0.75 and found.frequencies[["a", "treated"]].min() == 1


@pytest.mark.parametrize("coding", [(0, 1), (1, 2), ("alive", "Dead"), (False, True), ("censored", "progressed")])
def test_survival_from_the_command_line(cli, coding):
    for seed in range(2):
        rows = trial(seed, 500)
        rows.assign(died=np.array(coding)[rows.died]).to_csv(f"{seed}.csv", index=False)
    fitted = cli("fit", "0.csv", "--target", "days", "--event", "died", "-o", "m.json", "--repeats", 2)
    model = Model.load("m.json")
    assert "hazard ratio" in fitted.out and 0.6 < model.estimate.accuracy < 0.8 and "died" not in model.needed
    assert "survival_30,survival_365" in cli("predict", "m.json", "1.csv", "--times", "30,365").out
    expected = Concordance(follow_up(rows.died, rows.days), model.predict(rows).prediction.to_numpy())(np.ones(500))
    assert workflows.evaluate(model, "1.csv").estimate.accuracy == pytest.approx(expected)


def test_the_page_of_survival_has_its_curves(tmp_path):
    workflows.fit(workflows.load(trial(0, 400), target="days", event="died"), report=tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert "Kaplan-Meier" in page and "Cox regression" in page


@given(st.integers(0, 9999))
def test_the_concordance_is_the_plain_one_with_ties(seed):
    rng = np.random.default_rng(seed)
    times, risks, weights = rng.integers([[0], [0], [1]], 6, (3, 30)).astype(float)
    events = rng.random(30) < 0.6
    outlasts = (times[:, None] < times) | ((times[:, None] == times) & ~events)
    pairs = np.outer(weights * events, weights) * outlasts
    expected = (pairs * (np.sign(risks[:, None] - risks) + 1) / 2).sum() / pairs.sum()
    assert Concordance(follow_up(events, times), risks)(weights) == pytest.approx(expected)


def test_the_brier_score_by_hand():
    y = follow_up([1, 0, 1, 0, 1], [1, 1, 2, 3, 4])
    assert_allclose(brier_losses(y, np.full(5, 0.75), 2.5, np.ones(5)), [0.75, 0, 0.75, 1 / 12, 1 / 12])


@pytest.mark.parametrize("kind", ["counts", "amounts", "uneven"])
def test_an_interval_covers_low_and_high_predictions_alike(kind):
    new = of_kind(kind, 1, 20_000)
    answers = workflows.fit(workflows.load(of_kind(kind, 0, 3000))).predict(new, interval=0.9)
    is_high = answers.prediction > answers.prediction.median()
    assert new.y.between(answers.lower, answers.upper).groupby(is_high).mean().between(0.87, 0.93).all()
    assert (answers.upper - answers.lower).groupby(is_high).mean().is_monotonic_increasing


def test_an_interval_holds_for_new_groups():
    def subjects(seed, n_subjects):
        rng = np.random.default_rng(seed)
        who = np.arange(8 * n_subjects) // 8
        own = rng.normal(size=(n_subjects, 4))[who] + rng.normal(0, 0.1, (len(who), 4))
        return pd.DataFrame(own[:, :3], columns=list("abc")).assign(who=who, y=own[:, 0] + own[:, 3])

    new = subjects(1, 2000)
    answers = workflows.fit(workflows.load(subjects(0, 200), groups="who")).predict(new, interval=0.9)
    assert 0.86 < new.y.between(answers.lower, answers.upper).mean() < 0.95


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"days": lambda rows: rows.days - 50}, "--event died", r"line \d+.*cannot be negative"),
        ({"died": np.arange(100) % 3}, "--event died", "has 0, 1, 2. Say which is the event"),
        ({"died": 0}, "--event died", "too few events"),
        ({"died": ["p", "q"] * 50}, "--event died", "which is the event"),
        ({"days": lambda rows: rows.days - 50}, "--loss poisson", r"line \d+.*cannot be negative"),
        ({"days": np.arange(100)}, "--loss gamma", r"line 2.*above 0"),
        ({}, "--event died --task ordinal", "different kinds"),
        ({"days": [1, 2, 3, 4] * 25}, "--order 1,2,3", "lacks '4'"),
    ],
)
def test_a_bad_target_gets_one_clear_error(cli, change, options, message):
    trial(0, 100).assign(**change).to_csv("t.csv", index=False)
    ran = cli("fit", "t.csv", "--target", "days", "-o", "m.json", *options.split())
    assert ran.code == 1 and pd.Series([ran.err]).str.contains(f"Error: .*{message}").all()


def test_an_extra_column_that_a_model_lacks_is_refused():
    rows = of_kind("grades", 0, 300)
    model = workflows.fit(workflows.load(rows, repeats=1), "all")
    for extras in ({"interval": 0.9}, {"times": [1]}):
        with pytest.raises(InputError, match="does not apply"):
            model.predict(rows, **extras)
