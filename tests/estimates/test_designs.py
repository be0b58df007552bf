"""Subjects are told from honest factors, and series from sorted files, whatever the columns are called."""

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy.ndimage import gaussian_filter
from sklearn.datasets import load_iris

from benchmarks.estimates import subjects
from tests.estimates.test_dependence import is_whole
from texture_gafs import workflows
from texture_gafs.data.leakage.distinct_rows import DistinctRows
from texture_gafs.data.leakage.holdout_cost import cost_of_holding_out


def growth(n_animals, seed):
    rng = np.random.default_rng(seed)
    animal, day = np.divmod(np.arange(n_animals * 12), 12)
    weight = 40 + 9 * day + rng.normal(0, 8, n_animals)[animal] + rng.normal(size=len(day))
    return pd.DataFrame({"q": animal + 1, "day": day, "weight": weight})


def cohort(seed, n_rows=2000):
    rng = np.random.default_rng(seed)
    age = rng.integers(50, 95, n_rows)
    dose = rng.integers(0, 25, n_rows)
    table = pd.DataFrame(
        {"age": age, "dose": dose, "marker": rng.normal(age / 20, 1), "site": rng.integers(3, size=n_rows)}
    )
    return table.assign(y=np.where(rng.normal(age / 8 - dose / 10, 1) > 8, "died", "lived"))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("n_animals", [8, 50])
def test_animals_weighed_over_time_are_split_by_animal(n_animals, seed):
    table = growth(n_animals, seed)
    dataset = workflows.load(table)
    assert is_whole(table.q.to_numpy(), dataset) and list(dataset.X) == ["day"]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("order", [[], ["age"], ["age", "y"], ["marker"]])
def test_age_and_dose_are_no_subjects_and_sorting_makes_no_series(order, seed):
    dataset = workflows.load(cohort(seed).sort_values(order))
    assert dataset.groups is None and dataset.times is None and {"age", "dose"} <= set(dataset.X)


def test_of_two_crossed_ids_the_one_that_tells_the_class_is_kept_whole():
    table = subjects(40, 400, 0).rename(columns={"who": "patient_id"})
    table.insert(0, "batch_id", np.random.default_rng(0).integers(12, size=400))
    assert is_whole(table.patient_id.to_numpy(), workflows.load(table))


def test_attributes_joined_to_each_row_show_the_subject():
    rng = np.random.default_rng(0)
    people = pd.DataFrame({"age": rng.integers(20, 60, 60), "kids": rng.integers(4, size=60)})
    people = people.assign(region=rng.choice(list("NESW"), 60), plan=rng.choice(["basic", "gold"], 60))
    person = rng.integers(60, size=600)
    table = people.iloc[person].assign(spent=rng.normal(size=600), y=rng.choice(["a", "b"], 60)[person])
    assert is_whole(person, workflows.load(table))


def test_given_groups_are_not_merged_through_equal_rows():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(20, 3))[rng.integers(20, size=400)], columns=list("abc"))
    table = table.assign(child=np.arange(400) // 4, y=rng.choice(["a", "b"], 400))
    assert len(set(workflows.load(table, groups="child").groups)) == 100


@pytest.mark.parametrize("kind", ["sparse id", "time stamp"])
def test_a_column_that_says_who_or_when_is_no_feature(kind):
    rng = np.random.default_rng(0)
    stamps = 1_700_000_000 + rng.integers(1, 900, 700).cumsum()
    table = cohort(0, 700)
    table.insert(0, "q", stamps if kind == "time stamp" else rng.choice(1800, 700, replace=False))
    assert list(workflows.load(table).X) == ["age", "dose", "marker", "site"]


def test_probabilities_on_new_subjects_are_modest():
    model = workflows.fit(workflows.load(subjects(40, 400, 0), repeats=1))
    confidence = model.predict_proba(subjects(200, 2000, 1)).max(axis=1)
    assert confidence.max() < 0.95 and confidence.mean() < 0.65


def test_counts_are_of_rows_however_often_they_are_tested():
    estimate = workflows.fit(workflows.load(cohort(0, 300), repeats=10), "all").estimate
    assert np.sum(estimate.confusion) == pytest.approx(300, abs=2)


def test_evaluate_uses_the_groups_of_the_model(tmp_path):
    model = workflows.fit(workflows.load(subjects(40, 400, 0), groups="who"), "all")
    subjects(30, 600, 1).to_csv(tmp_path / "new.csv", index=False)
    by_default = workflows.evaluate(model, tmp_path / "new.csv").estimate.metrics
    assert by_default == workflows.evaluate(model, tmp_path / "new.csv", groups="who").estimate.metrics


@pytest.mark.parametrize("target", ["class", "number"])
def test_a_measurement_that_leaks_the_target_is_named(target):
    rng = np.random.default_rng(0)
    amount = rng.lognormal(size=600)
    has_card = rng.random(600) < 0.7
    spent = amount * has_card * (rng.random(600) < 0.985)
    y = np.where(has_card, "yes", "no") if target == "class" else spent * 1.2 + rng.normal(0, 0.001, 600)
    notes = workflows.load(pd.DataFrame({"age": rng.normal(size=600), "spent": spent, "y": y})).notes
    assert len(notes) == 1 and notes[0].startswith("spent alone")


def test_a_shared_layout_makes_no_copies(tmp_path):
    rng = np.random.default_rng(0)
    layout = np.full((200, 200), 180.0)
    for top, left in rng.integers(20, 170, (25, 2)):
        layout[top : top + 5, left : left + 9] = 40
    for number in range(24):
        part = gaussian_filter(layout, 1) + 30 * gaussian_filter(rng.normal(size=layout.shape), 1)
        (tmp_path / "ab"[number % 2]).mkdir(exist_ok=True)
        Image.fromarray(part.astype(np.uint8)).save(tmp_path / "ab"[number % 2] / f"{number}.png")
    assert workflows.load(tmp_path, whole_images=True).groups is None


@pytest.mark.parametrize("target", ["y", "marker"])
def test_evaluate_says_when_it_is_given_the_training_rows(tmp_path, target, recwarn):
    for seed in range(2):
        cohort(seed, 300).to_csv(tmp_path / f"{seed}.csv", index=False)
    model = workflows.fit(workflows.load(tmp_path / "0.csv", target=target), "all")
    workflows.evaluate(model, tmp_path / "1.csv")
    assert not recwarn
    workflows.evaluate(model, tmp_path / "0.csv")
    assert "learnt from" in str(recwarn.pop().message)


@pytest.mark.parametrize("seed", range(3))
def test_rows_that_oversampling_made_up_are_not_used(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(450, 8))
    parents = rng.integers(50, size=350)
    nearest = np.linalg.norm(X[:50, None] - X[:50], axis=2).argsort(axis=1)[parents, rng.integers(1, 6, 350)]
    made_up = X[parents] + rng.random((350, 1)) * (X[nearest] - X[parents])
    y = np.repeat(["rare", "common", "rare"], [50, 400, 350])
    table = pd.DataFrame(np.vstack([X, made_up])).add_prefix("x").assign(y=y)
    assert workflows.load(table.iloc[:450]).final_rows is None
    used = workflows.load(table).final_fold().train
    assert set(range(450)) <= set(used) and len(used) < 460


def test_the_day_of_the_month_is_no_subject():
    rng = np.random.default_rng(0)
    hours = pd.date_range("2020-01-01", periods=24 * 120, freq="h")
    smog, pressure = gaussian_filter(rng.normal(size=(2, len(hours))), (0, 15))
    temperature = gaussian_filter(rng.normal(size=len(hours)), 60)
    table = pd.DataFrame({"day": hours.day, "hour": hours.hour, "pressure": pressure, "temperature": temperature})
    splits = workflows.load(table.assign(y=np.where(smog > 0, "high", "low"))).splits
    assert all(train.max() < test.min() for train, test in splits)


def test_a_smooth_image_and_its_coarse_jpeg_are_copies(tmp_path):
    rng = np.random.default_rng(0)
    for number in range(12):
        grey = 128 + 60 * gaussian_filter(rng.normal(size=(160, 160)), 4) + rng.normal(0, 1.5, (160, 160))
        (tmp_path / "ab"[number % 2]).mkdir(exist_ok=True)
        for quality in (95, 70):
            Image.fromarray(grey.astype(np.uint8)).save(
                tmp_path / "ab"[number % 2] / f"{number}-{quality}.jpg", quality=quality
            )
    assert len(set(workflows.load(tmp_path, whole_images=True).groups)) == 12


def test_a_finely_rounded_measurement_is_no_id_even_in_duplicated_rows():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"density": rng.normal(0.995, 0.01, 1500).round(5), "sugar": rng.normal(size=1500)})
    table = table.assign(y=rng.choice(["good", "poor"], 1500))
    assert "density" in workflows.load(table.iloc[rng.integers(1500, size=3000)]).X


def test_evaluate_says_when_some_of_its_rows_trained_the_model(tmp_path):
    table = cohort(0, 3000).drop(columns="age")  # so that the rules use the finely measured marker
    model = workflows.fit(workflows.load(table.iloc[:2000]), "all")
    table.iloc[1000:].to_csv(tmp_path / "mixed.csv", index=False)
    with pytest.warns(UserWarning, match=r"learnt from about [456]\d%"):
        workflows.evaluate(model, tmp_path / "mixed.csv")


def test_a_guess_from_resemblance_leaves_the_rules_as_a_shuffle_has_them():
    table = subjects(40, 400, 0).drop(columns="who")
    guessed, shuffled = (workflows.fit(workflows.load(table, repeats=1, shuffle=each)) for each in (False, True))
    assert guessed.estimate.accuracy < shuffled.estimate.accuracy - 0.2
    assert guessed.ruleset.rules == shuffled.ruleset.rules


def test_spectra_are_no_groups_of_near_copies():
    rng = np.random.default_rng(0)
    thickness, fat = rng.normal(size=(2, 215, 1))
    channels = np.linspace(0, 1, 100)
    spectra = 3 + 0.5 * thickness + 0.05 * fat * np.exp(-(((channels - 0.4) / 0.1) ** 2)) + channels
    table = pd.DataFrame(spectra).add_prefix("x").assign(fat=fat[:, 0] + thickness[:, 0])
    assert workflows.load(table).groups is None


def test_a_file_with_all_its_zeros_last_is_no_series():
    rng = np.random.default_rng(0)
    visits = np.r_[1 + rng.poisson(0.7, 300), np.zeros(1200, int)]
    income = np.r_[np.tile(np.sort(rng.normal(size=30)), 10), np.tile(np.sort(rng.normal(size=30)), 40)]
    assert workflows.load(pd.DataFrame({"income": income, "age": rng.normal(size=1500), "y": visits})).times is None


def test_measurements_that_are_missing_together_name_no_subjects():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.normal(370, 150, (420, 3)).round(), columns=["fat", "salt", "sugar"])
    rows["enzyme"] = 1.55 * rng.poisson(rng.gamma(5, 16, 420))
    rows.loc[310:, :] = np.nan
    rows["y"] = np.where(rng.random(420) < 0.4, "ill", "well")
    dataset = workflows.load(rows.assign(age=rng.normal(50, 9, 420)), target="y")
    assert dataset.groups is None and list(dataset.X) == ["fat", "salt", "sugar", "enzyme", "age"]


def test_the_cost_of_holding_out_is_the_intraclass_correlation_of_what_the_features_leave():
    rng = np.random.default_rng(0)
    subject = np.repeat(np.arange(300), 6)
    X = pd.DataFrame({"dose": rng.normal(size=1800)})
    y = X.dose.to_numpy() + rng.normal(size=300)[subject] + rng.normal(size=1800)
    rows = DistinctRows(X, y, (y > 0).astype(int), np.arange(1800))
    cost = cost_of_holding_out(subject, rows)
    assert cost.share == pytest.approx(1 / 2, abs=0.06) and cost.loss == pytest.approx(1 / 3, abs=0.06)
    assert abs(cost_of_holding_out(rng.permutation(subject), rows).z) < 3


def test_a_measurement_that_tells_the_class_is_no_subject():
    assert not workflows.load(load_iris(as_frame=True).frame).split


@pytest.mark.parametrize(("n_columns", "n_levels"), [(110, 4), (600, 10**6)])
def test_an_id_is_found_at_the_end_of_a_wide_table(n_columns, n_levels):
    rng = np.random.default_rng(0)
    farm = rng.permutation(np.arange(600) // 10)
    table = pd.DataFrame(rng.integers(n_levels, size=(600, n_columns)) / 3).add_prefix("q")
    table.insert(0, "height", rng.normal(size=60)[farm].round(3))
    table = table.assign(farm=[f"f{each}" for each in farm], y=rng.normal(size=60)[farm] + rng.normal(0, 0.2, 600))
    assert is_whole(farm, workflows.load(table))


def test_the_date_that_runs_down_the_file_is_found_among_many():
    rng = np.random.default_rng(0)
    days = pd.date_range("2020-01-01", periods=400).astype(str)
    others = {f"born_{number}": rng.permutation(days) for number in range(4)}
    table = pd.DataFrame({**others, "date": days, "a": rng.normal(size=400), "y": rng.choice(["p", "q"], 400)})
    assert np.all(np.diff(workflows.load(table).times) > 0)


def test_columns_with_a_period_or_one_rare_value_are_scaled_like_others():
    rows = np.arange(30_000)
    table = pd.DataFrame({"side": rows % 2, "rare": rows == 12_345}, dtype=float)
    numbers = DistinctRows(table, rows * 1.0, rows % 3, rows).numbers
    assert numbers[:, 0].std() == pytest.approx(1, abs=0.01) and np.abs(numbers[:, 1]).max() < 50
