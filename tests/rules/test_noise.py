"""Noise gives the base rate, and a model that found nothing works as any other does."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from PIL import Image
from scipy.ndimage import gaussian_filter, gaussian_filter1d

from tests.estimates.test_weights import KINDS, table
from tests.rules.test_runtimes import check, run  # noqa: F401
from texture_gafs import AQClassifier, AQRegressor, AQSurvival, Model, SubsetSelector, workflows
from texture_gafs.stats.time_to_event import follow_up
from texture_gafs.tasks.calibration import tempered

pytestmark = pytest.mark.filterwarnings("ignore::texture_gafs.errors.DataNote")
TARGETS = {
    "two classes": lambda rng: rng.integers(0, 2, 300),
    "a rare class": lambda rng: rng.permutation(300) < 25,
    "four classes": lambda rng: rng.integers(0, 4, 300),
    "a number": lambda rng: rng.normal(size=300),
    "an amount": lambda rng: rng.lognormal(size=300),
    "survival": lambda rng: follow_up(rng.random(300) < 0.6, rng.exponential(size=300)),
}


def test_at_most_one_table_of_noise_in_five_keeps_a_feature():
    kept = np.zeros((len(TARGETS), 25), bool)
    for (place, seed), _ in np.ndenumerate(kept):
        rng = np.random.default_rng([place, seed])
        X = rng.normal(size=(300, 5))
        kept[place, seed] = len(
            SubsetSelector(random_state=0).fit(X, list(TARGETS.values())[place](rng)).estimator_.ruleset_
        )
    assert kept.mean() <= 0.2 and kept.mean(axis=1).max() <= 0.33


@pytest.mark.parametrize("learner", [AQClassifier(), AQRegressor(), AQSurvival()], ids=str)
def test_a_pair_that_matters_only_together_is_found_and_noise_is_seldom_joined(learner):
    n_with_noise = 0
    for seed in range(8):
        rng = np.random.default_rng(seed)
        X = pd.DataFrame(rng.normal(size=(500, 23)), columns=["a", "b", "c", *(f"noise{n}" for n in range(20))])
        score = (1.5 * np.sign(X.a * X.b) + X.c).to_numpy()
        times = rng.exponential(np.exp(-score))
        y = {
            AQClassifier: score + rng.logistic(size=500) > 0,
            AQRegressor: score + rng.normal(0, 1.5, 500),
            AQSurvival: follow_up(times < 1, times.clip(0, 1)),
        }[type(learner)]
        features = [{each.feature for each in rule.conditions} for rule in learner.fit(X, y).ruleset_]
        assert any({"a", "b"} <= own for own in features)
        n_with_noise += any(len(own) > 1 and not own <= {"a", "b", "c"} for own in features)
    assert n_with_noise <= 1


@pytest.mark.parametrize("first", ["a", "shop"])
@pytest.mark.parametrize("kind", KINDS)
def test_a_model_that_found_nothing_works_in_every_command(cli, run, kind, first):  # noqa: F811
    half = table(kind, 0, 60)
    # Each value of the one feature has the very same targets.
    rows = pd.concat([half.assign(a=1.5, shop="north"), half.assign(a=2.5, shop="south")])
    rows[[first, *rows.columns[4:]]].to_csv("t.csv", index=False)
    options = [text for name, value in KINDS[kind].items() for text in (f"--{name}", value)]
    fitted = cli("fit", "t.csv", "--target", "y", *options, "--shuffle", "-o", "m.json", "--report", "m.html")
    assert "Nothing was found" in fitted.out and "Nothing was found" in Path("m.html").read_text()
    model = Model.load("m.json")
    answers = pd.read_csv(io.StringIO(cli("predict", "m.json", "t.csv").out))
    assert len(answers) == 120 and answers.prediction.nunique() == 1
    if model.ruleset.is_regression:
        assert answers.prediction[0] == pytest.approx(1 if kind == "survival" else rows.y.mean(), rel=0.01, abs=0.005)
    else:
        assert_allclose(answers.confidence, rows.y.value_counts(normalize=True).max(), atol=0.01)
    assert cli("evaluate", "m.json", "t.csv", "--report", "e.html").code == 0
    assert all(cli("show", "m.json", "--format", form).code == 0 for form in ("text", "csv", "json"))
    check(run, model, Path("t.csv"))


def test_turned_copies_of_images_with_random_classes_are_no_evidence(cli):
    rng = np.random.default_rng(0)
    for number in range(80):
        pixels = gaussian_filter(rng.normal(size=(64, 64)), rng.uniform(0.8, 2.5))
        pixels = (rng.uniform(100, 150) + rng.uniform(15, 30) * pixels / pixels.std()).clip(0, 255).astype(np.uint8)
        Path(f"set/{number % 2}").mkdir(parents=True, exist_ok=True)
        for turn in range(4):
            Image.fromarray(np.rot90(pixels, turn)).save(f"set/{number % 2}/{number}-{turn}.png")
    fitted = cli("fit", "set", "-o", "m.json", "--repeats", 1)
    assert "flips, turns" in fitted.err and "Nothing was found" in fitted.out
    assert len(cli("predict", "m.json", "set/0").out.splitlines()) == 161
    assert cli("map", "m.json", "set/0/0-0.png", "-o", "maps").code == 0


def weather(n_days=1400):
    """Wet days are snow below freezing, and both come in spells."""
    rng = np.random.default_rng(0)
    warmth = 7 + 8 * np.sin(np.arange(n_days) / 58) + 15 * gaussian_filter1d(rng.normal(size=n_days), 3)
    rain = (gaussian_filter1d(rng.normal(size=n_days), 3) * 20).clip(0).round(1)
    days = pd.DataFrame({"date": pd.date_range("2012-01-01", periods=n_days).astype(str), "rain": rain})
    return days.assign(warmth=warmth.round(1), sky=np.select([rain == 0, warmth < -4], ["sun", "snow"], "rain"))


def test_a_series_gets_the_model_of_a_shuffle_unless_that_is_worthless_later():
    found, shuffled = (workflows.load(weather(), repeats=1, shuffle=each) for each in (False, True))
    model = workflows.fit(found)
    assert found.times is not None and model.ruleset == workflows.fit(shuffled).ruleset
    assert model.predict({"rain": [5], "warmth": [-9]}, probabilities=True).probability_snow[0] > 0.9

    n_rules = []
    for seed in range(8):
        waves = gaussian_filter1d(np.random.default_rng(seed).normal(size=(5, 1000)), 10)
        drift = pd.DataFrame(waves[:4].T, columns=list("abcd"))
        drift = drift.assign(date=weather(1000).date, y=np.where(waves[4] > 0, "fault", "ok"))
        n_rules.append(len(workflows.fit(workflows.load(drift, repeats=1)).ruleset))
    assert np.median(n_rules) == 0 and max(n_rules) <= 3


@pytest.mark.parametrize("options", [{}, {"groups": "patient_id"}])
def test_other_names_of_the_same_subjects_are_no_features(options):
    rng = np.random.default_rng(0)
    subjects = pd.DataFrame(
        {
            "patient_id": np.arange(60),
            "locker": rng.permutation(60) + 201,
            "chart": rng.choice(900_000, 60, replace=False) + 100_000,
            "alias": [f"K{number}x" for number in rng.permutation(60)],
            "height": rng.normal(170, 9, 60).round(2),
            "income": rng.lognormal(10.5, 0.6, 60).round(),
            "y": rng.normal(size=60),
        }
    )
    rows = subjects.loc[subjects.index.repeat(8)].assign(dose=rng.normal(size=480))
    rows["y"] += rows.dose + rng.normal(size=480)
    assert list(workflows.load(rows, target="y", **options).X) == ["height", "income", "dose"]
    assert "chart" in workflows.load(rows, target="y", use="chart", **options).X


@pytest.mark.parametrize("share", [0.95, 0.7, 0.45, 0.1])
@pytest.mark.parametrize("common", [0, 9999])
def test_a_blank_scores_as_the_median_row_does(common, share):
    rng = np.random.default_rng(0)
    loss = np.where(rng.random(2000) < share, common, rng.normal(1900, 150, 2000).round())
    y = rng.random(2000) < np.where(loss == common, 0.15, 0.7)
    model = AQClassifier().fit(loss[:, None], y)
    blank, median = model.predict_proba([[np.nan], [np.median(loss)]])[:, 1]
    assert blank == pytest.approx(median, abs=0.03)
    assert bool(model.ruleset_.special_codes) == (common == 9999 or share < 0.5)


@pytest.mark.parametrize("values", [5.0 * np.arange(1, 41), np.random.default_rng(1).integers(20_000, 90_000, 40)])
def test_a_dose_or_an_income_that_differs_for_each_subject_is_a_feature(values):
    rng = np.random.default_rng(0)
    subjects = np.repeat(np.arange(40), 5)
    rows = pd.DataFrame({"subject": subjects, "amount": values[subjects], "x": rng.normal(size=200)})
    rows["y"] = rows.amount / rows.amount.std() + rng.normal(0, 0.5, 200)
    assert list(workflows.load(rows, groups="subject").X) == ["amount", "x"]


@pytest.mark.parametrize("effect", [0, 1.5])
def test_calibration_on_groups_keeps_the_base_rate(effect):
    rng = np.random.default_rng(0)
    subjects = np.repeat(np.arange(60), 6)
    traits = rng.normal(size=(60, 3))
    is_ill = np.argsort(np.argsort(effect * traits[:, 0] + rng.normal(size=60))) >= 48
    rows = pd.DataFrame(traits[subjects] + rng.normal(0, 0.2, (360, 3)), columns=list("abc"))
    model = AQClassifier().fit(rows, is_ill[subjects], counts=np.full(360, 1 if effect else 0.01))
    overconfident = model.predict_proba(rows)[rng.permutation(360)] if effect else np.tile([0.99, 0.01], (360, 1))
    ruleset, _ = tempered(model.ruleset_, is_ill[subjects].astype(int), overconfident, np.ones(360))
    assert ruleset.predict_proba(rows)[:, 1].mean() == pytest.approx(0.2, abs=0.02)
