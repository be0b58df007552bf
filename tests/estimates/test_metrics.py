import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics
from sklearn.datasets import load_diabetes

from benchmarks.coverage import one_run
from texture_gafs import InputError, Model, workflows
from texture_gafs.datatypes.legend import Legend
from texture_gafs.segmentation.task import score_pixels
from texture_gafs.stats.sample_design import SampleDesign
from texture_gafs.tasks import Classification, Regression
from texture_gafs.tasks.row_task import Outcomes


def score_classes(truth, said, shares, classes, blocks, weights=None):
    weights = np.ones(len(truth)) if weights is None else weights
    return Classification().score(
        Outcomes(blocks, truth, said, shares, weights, 0 * blocks),
        list(classes),
        SampleDesign.of(blocks, weights),
        "rows",
    )


def score_numbers(truth, said, blocks):
    return Regression().score(
        Outcomes(blocks, truth, said, np.zeros((len(said), 0)), np.ones(len(said)), 0 * blocks),
        [],
        SampleDesign.of(blocks),
        "rows",
    )


@given(st.integers(0, 999), st.sampled_from([2, 4]))
def test_the_figures_equal_scikit_learns(seed, count):
    rng = np.random.default_rng(seed)
    truth, scores = np.arange(100) % (count + 1) % count, rng.integers(1, 6, (100, count))
    shares, average = scores / scores.sum(axis=1, keepdims=True), "binary" if count == 2 else "macro"
    said, ranked = shares.argmax(axis=1), slice(int(count == 2), None)
    found, hot = score_classes(truth, said, shares, range(count), np.arange(100)), np.eye(count)[truth]
    assert {name: figure[0] for name, figure in found.metrics.items()} == pytest.approx(
        {
            "accuracy": metrics.accuracy_score(truth, said),
            "balanced_accuracy": metrics.balanced_accuracy_score(truth, said),
            "f1": metrics.f1_score(truth, said, average=average),
            "roc_auc": metrics.roc_auc_score(hot[:, ranked], shares[:, ranked]),
            "average_precision": metrics.average_precision_score(hot[:, ranked], shares[:, ranked]),
            "log_loss": metrics.log_loss(truth, shares),
        }
    )
    assert [each["precision"][0] for each in found.by_class.values()] == pytest.approx(
        metrics.precision_score(truth, said, average=None)
    )
    assert np.array_equal(found.confusion, metrics.confusion_matrix(truth, said))
    assert score_numbers(truth, shares[:, 0], np.arange(100)).accuracy == pytest.approx(
        metrics.r2_score(truth, shares[:, 0])
    )
    overlap = score_pixels(np.array([found.confusion]), Legend.of_classes("abcd"[:count]), np.zeros(1)).accuracy
    assert overlap == pytest.approx(metrics.jaccard_score(truth, said, average="macro"))


def test_rows_are_ranked_within_each_fold():
    rows = np.arange(40)
    truth = (rows % 4 == 0).astype(int)
    folds = rows // 20
    risk = 0.1 * truth + 0.1 + 0.5 * folds
    outcomes = Outcomes(rows, truth, truth, np.c_[1 - risk, risk], np.ones(40), folds)
    figures = Classification().score(outcomes, ["a", "b"], SampleDesign.of(rows), "rows").metrics
    assert figures["roc_auc"][0] == figures["average_precision"][0] == 1


@pytest.mark.parametrize("group_size", [1, 10])
def test_intervals_hold_the_truth_19_times_in_20_even_for_groups(group_size):
    rng, units, n_held = np.random.default_rng(0), np.arange(600) // group_size, 0
    for _ in range(200):
        truth = np.arange(600) % 2
        said = truth ^ (rng.random(600) < 0.3)[units]
        _, low, high = score_classes(truth, said, np.eye(2)[said], "ab", units).metrics["accuracy"]
        n_held += low < 0.7 < high
    assert 182 <= n_held <= 198


def test_no_mistake_in_a_few_rows_is_no_certainty():
    truth = np.arange(50) // 40
    found = score_classes(truth, truth, np.eye(2)[truth], "ab", np.arange(50))
    assert found.metrics["accuracy"] == pytest.approx((1, 0.929, 1), abs=1e-3)
    assert found.by_class["b"]["recall"] == pytest.approx((1, 0.692, 1), abs=1e-3)


def rare(seed, n_rows=4000):
    rng = np.random.default_rng(seed)
    y = rng.random(n_rows) < 0.05
    return pd.DataFrame(rng.normal(size=(n_rows, 3)) + y[:, None] * [1.5, 1, 0], columns=list("abc")).assign(
        y=np.where(y, "bad", "ok")
    )


@pytest.mark.parametrize(
    ("goal", "figure", "low", "high"),
    [
        ({}, "recall", 0.1, 0.45),
        ({"min_recall": 0.9}, "recall", 0.85, 0.96),
        ({"min_precision": "bad=0.7"}, "precision", 0.62, 0.9),
        ({"cost": ["bad=19"]}, "recall", 0.72, 0.88),
        ({"metric": "balanced_accuracy"}, "recall", 0.72, 0.88),
        ({"metric": "f1"}, "recall", 0.35, 0.65),
        ({"metric": "average_precision"}, "recall", 0.1, 0.45),
    ],
    ids=str,
)
def test_a_goal_is_met_on_new_rows(goal, figure, low, high):
    model, new = workflows.fit(workflows.load(rare(0), repeats=1), **goal), rare(1, 40_000)
    assert low < model.evaluate(new, new.y).by_class["bad"][figure][0] < high
    assert model.predict_proba(new)[:, 0].mean() == pytest.approx(0.05, abs=0.01)


def test_a_required_precision_is_met_for_most_samples_of_4000_rows():
    new = rare(99, 40_000)
    models = [
        workflows.fit(workflows.load(rare(seed, 4000), repeats=1), "all", min_precision="bad=0.7") for seed in range(6)
    ]
    assert sum(model.evaluate(new, new.y).by_class["bad"]["precision"][0] >= 0.7 for model in models) >= 4


def test_intervals_cover_a_log_normal_target():
    covered = np.array([one_run("log-normal", 100, 1, seed) for seed in range(30)])[..., 0]
    assert covered.mean(axis=0).min() >= 0.9


@pytest.mark.parametrize(
    ("goal", "message"),
    [
        ({"cost": "worse=2"}, "not a class"),
        ({"min_recall": 2}, "at most 1"),
        ({"metric": "r2"}, "must be one of"),
        ({"cost": 2, "min_recall": 0.5}, "Give one"),
    ],
)
def test_a_bad_goal_is_named(parts, goal, message):
    with pytest.raises(InputError, match=message):
        workflows.fit(workflows.load(parts), **goal)


def test_evaluate_scores_new_rows_and_renews_an_edited_model(cli, parts):
    parts.to_csv("old.csv", index=False)
    parts.assign(verdict=parts.verdict.str.upper().mask(parts.index < 10, "rework")).iloc[:, ::-1].to_csv(
        "new.csv", index=False
    )
    cli("fit", "old.csv", "-o", "m.json", "--crisp", "--repeats", 1)
    before, ran = Path("m.json").read_text(), cli("evaluate", "m.json", "new.csv", "--json")
    found = json.loads(ran.out)
    assert (found["accuracy"], found["classes"]) == (0.95, ["good", "scrap", "rework"]) and "rework" in ran.err
    assert (
        found["rules"][0]["coverage"] == Model.load("m.json").ruleset.rules[0].coverage
        and Path("m.json").read_text() == before
    )

    content = json.loads(before)
    rule = content["ruleset"]["rules"][0]
    rule["points"] = [["good", 99]]
    Path("m.json").write_text(json.dumps(content))
    assert (
        "out of date" in cli("show", "m.json").out and "true \\ predicted" in cli("evaluate", "m.json", "old.csv").out
    )
    assert Model.load("m.json").estimate.accuracy == (parts.verdict == "good").mean()


def test_a_number_with_many_values_is_a_regression(cli):
    load_diabetes(as_frame=True).frame.to_csv("t.csv", index=False)
    assert (
        "Held-out R²" in cli("fit", "t.csv", "-o", "m.json").out and 0.4 < Model.load("m.json").estimate.accuracy < 0.55
    )
    predicted = workflows.predict(Model.load("m.json"), "t.csv").prediction
    found = json.loads(cli("evaluate", "m.json", "t.csv", "--json").out)
    assert found["r2"] == pytest.approx(metrics.r2_score(load_diabetes().target, predicted))
    assert cli("predict", "m.json", "t.csv").out.startswith("line,prediction,rule_number")


def test_a_constant_target_and_a_class_that_is_only_predicted_score_as_in_scikit_learn():
    constant, rows = np.full(20, 0.1), np.arange(20)
    for said in (constant, constant + 1):
        assert score_numbers(constant, said, rows).accuracy == metrics.r2_score(constant * 10, said * 10)
    truth, said = rows % 2, np.where(rows < 2, 2, rows % 2)
    f1 = score_classes(truth, said, np.eye(3)[said], "abc", rows).metrics["f1"][0]
    assert f1 == pytest.approx(metrics.f1_score(truth, said, average="macro"))
