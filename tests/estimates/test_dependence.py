"""Where the classes were drawn at random for each subject, period or picture, the truth is 50%."""

import numpy as np
import pandas as pd
import pytest
import skimage.data
from PIL import Image
from scipy.ndimage import gaussian_filter
from sklearn.datasets import load_breast_cancer, load_digits, load_wine

from benchmarks.estimates import drift, subjects
from texture_gafs import InputError, SubsetSelector, workflows


def is_whole(units, dataset):
    return all(set(units[train]).isdisjoint(units[test]) for train, test in dataset.splits)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("n_subjects", "n_rows"), [(40, 400), (9, 360), (500, 2000)])
@pytest.mark.parametrize("named", ["number", "text", "not at all"])
def test_a_subjects_rows_stay_together(seed, n_subjects, n_rows, named):
    table = subjects(n_subjects, n_rows, seed)
    shown = {
        "number": table,
        "text": table.assign(who="p" + table.who.astype(str)),
        "not at all": table.drop(columns="who"),
    }
    dataset = workflows.load(shown[named])
    leaks = [np.isin(table.who[test], table.who[train]).mean() for train, test in dataset.splits]
    assert np.mean(leaks) <= (0.03 if named == "not at all" else 0) and "one side of every split" in dataset.split


def test_the_cautious_figure_leads_with_the_other_beside_it():
    table = subjects(60, 600, 0).drop(columns="who")
    estimate = workflows.fit(workflows.load(table), "all").estimate
    assert estimate.accuracy < 0.62 and estimate.shuffled > 0.85 and "--shuffle" in str(estimate)
    assert workflows.fit(workflows.load(table, shuffle=True), "all").estimate.accuracy > 0.85


@pytest.mark.parametrize(
    "spelling", ["%d/%m/%y", "%m/%d/%Y %H:%M", "%Y-%m-%d", "%d.%m.%Y", "%d %b %Y", "%B %d, %Y", None]
)
def test_a_series_is_tested_on_later_rows(spelling):
    table, days = drift(0), pd.date_range("2014-01-01", periods=1000)
    table = table.drop(columns="date") if spelling is None else table.assign(date=days.strftime(spelling))
    order = np.arange(1000) if spelling is None else np.random.default_rng(0).permutation(1000)
    dataset = workflows.load(table.iloc[order])
    assert all(order[train].max() < order[test].min() for train, test in dataset.splits)
    assert "later rows" in dataset.split


def test_inner_folds_keep_the_order_too():
    fold = workflows.load(drift(0)).fold(2)
    splits = fold.fit(SubsetSelector(max_evaluations=10, random_state=0)).splits_
    assert all(fold.times[train].max() < fold.times[test].min() for train, test in splits)


def test_options_settle_the_split(parts):
    table = parts.assign(lot=np.arange(200) % 20, week=np.arange(200) * 7 % 50)
    assert is_whole(table.lot.to_numpy(), workflows.load(table, target="verdict", groups="lot"))
    splits = workflows.load(table, target="verdict", time="week").splits
    assert all(table.week[train].max() < table.week[test].min() for train, test in splits)
    with pytest.raises(InputError, match=r"metal.*numbers or dates"):
        workflows.load(table, target="verdict", time="metal")


@pytest.mark.parametrize("load", [load_wine, load_breast_cancer, load_digits])
def test_a_file_sorted_by_class_or_with_a_strong_category_is_shuffled(load):
    table = load(as_frame=True).frame.sort_values("target")
    odour = np.char.add(
        "odour", (table.target * 3 + np.random.default_rng(0).integers(4, size=len(table))).astype(str).tolist()
    )
    examples = workflows.load(table.assign(odour=odour), target="target")
    assert examples.groups is None and examples.times is None and "odour" in examples.X


def test_a_column_that_gives_the_class_away_is_named(parts):
    table = parts.assign(rework=np.where(parts.verdict == "scrap", parts.noise * 3, np.nan))
    assert "rework is filled only for the class scrap" in " ".join(workflows.load(table, target="verdict").notes)
    assert workflows.load(parts).notes == []


@pytest.mark.parametrize("kind", ["flips", "re-saves", "crops", "resized", "none"])
def test_copies_of_an_image_stay_together(tmp_path, kind):
    for number, corner in enumerate(np.ndindex(4, 4)):
        top, left = 128 * np.array(corner)
        image = Image.fromarray(skimage.data.gravel()[top : top + 128, left : left + 128])
        copies = {
            "flips": [image.transpose(way) for way in (0, 3, 5)],
            "re-saves": [image] * 3,
            "crops": [image.crop((step, step // 2, step + 96, step // 2 + 96)) for step in (0, 14, 28)],
            "resized": [image.resize((side, side)) for side in (128, 100, 160)],
            "none": [
                Image.fromarray(
                    (128 + 200 * gaussian_filter(np.random.default_rng([number, n]).normal(size=(96, 96)), 2)).astype(
                        np.uint8
                    )
                )
                for n in range(3)
            ],
        }[kind]
        (tmp_path / "ab"[number % 2]).mkdir(exist_ok=True)
        for place, copy in enumerate(copies):
            copy.save(
                tmp_path / "ab"[number % 2] / f"{number:02}-{place}.jpg", quality=90 - 20 * place * (kind == "re-saves")
            )
    dataset = workflows.load(tmp_path, whole_images=True)
    assert is_whole(np.arange(48) // 3, dataset) == (dataset.groups is not None) == (kind != "none")
