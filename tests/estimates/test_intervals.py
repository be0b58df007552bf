"""An interval counts the examples that its figure rests on."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from statsmodels.stats.proportion import proportion_confint

from tests.estimates.test_metrics import score_classes
from texture_gafs import InputError, workflows
from texture_gafs.anomaly.scoring import score_images
from texture_gafs.datatypes.legend import Legend
from texture_gafs.evaluation.intervals import shares_with_intervals
from texture_gafs.segmentation.task import score_pixels
from texture_gafs.stats.sample_design import SampleDesign
from texture_gafs.tasks.prediction_intervals import LEVELS, ErrorBands


def exact(n_hits, n_trials):
    return pytest.approx((n_hits / n_trials, *proportion_confint(n_hits, n_trials, method="beta")))


@given(st.integers(0, 999), st.sampled_from([0.0, 0.05, 0.4]))
def test_each_share_has_clopper_and_pearsons_interval(seed, error_rate):
    rng = np.random.default_rng(seed)
    truth = np.repeat([0, 1, 2], [200, 30, 3])
    said = np.where(rng.random(233) < error_rate, rng.integers(0, 3, 233), truth)
    found = score_classes(truth, said, np.eye(3)[said], "abc", np.arange(233))
    assert found.metrics["accuracy"] == exact((truth == said).sum(), 233)
    for label, figures in enumerate(found.by_class.values()):
        n_right = ((truth == label) & (said == label)).sum()
        assert figures["recall"] == exact(n_right, (truth == label).sum())
        assert (
            "precision" not in figures
            if label not in said
            else figures["precision"] == exact(n_right, (said == label).sum())
        )


def test_counts_weights_and_copies_count_as_what_they_are():
    is_hit = np.arange(40) % 4 > 0
    weights = np.arange(40) % 5 + 1.0
    rows = np.arange(40)

    def interval(design):
        return shares_with_intervals(is_hit, 0 * rows, 1, design)[0]

    assert interval(SampleDesign(rows, weights, weights, False)) == exact(weights @ is_hit, weights.sum())
    kish = weights.sum() ** 2 / (weights @ weights)
    assert interval(SampleDesign.of(rows, weights)) == exact(kish * np.average(is_hit, weights=weights), kish)
    assert interval(SampleDesign.of(rows % 8)) == exact(6, 8)


def test_ten_defects_that_are_all_caught_are_ten_examples():
    is_defective = np.arange(210) < 10
    estimate = score_images(0.5 + is_defective, is_defective, SampleDesign.of(np.arange(210)), None)
    assert "100.0% (69.2 to 100.0)" in str(estimate) and "0.0% (0.0 to 1.8)" in str(estimate)
    assert estimate.metrics["roc_auc"][1] < 0.85


def test_a_ranking_needs_both_classes_and_its_interval_two_of_each():
    design = SampleDesign.of(np.arange(50))
    scores = np.linspace(0, 2, 50)
    assert "roc_auc" not in score_images(scores, scores > 9, design, None).metrics
    assert score_images(scores, scores == 2, design, None).metrics["roc_auc"] == (1, None, None)


def test_a_class_of_pixels_counts_the_images_that_show_it():
    confusions = np.zeros((50, 3, 3))
    confusions[:, 0, 0] = 9000
    confusions[:4, 1, 1] = confusions[0, 2, 2] = 500
    by_class = score_pixels(confusions, Legend.of_classes("012"), np.arange(50)).by_class
    assert by_class["1"]["recall"] == exact(4, 4)
    assert by_class["2"]["recall"] == (1, None, None)


def test_an_interval_that_the_rows_cannot_show_is_refused():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"x": rng.normal(size=30)}).assign(y=lambda own: own.x + rng.normal(size=30))
    model = workflows.fit(workflows.load(rows))
    with pytest.raises(InputError, match=r"at most --interval 0\.925\. 0\.99 takes about 199"):
        model.predict(rows, interval=0.99)
    assert (model.predict(rows, interval=0.925).eval("upper - lower") > 3).all()


@pytest.mark.parametrize("n_rows", [12, 30, 90, 600])
def test_every_level_that_is_allowed_is_covered(n_rows):
    rng = np.random.default_rng(0)
    covered = []
    for _ in range(300):
        predicted = rng.normal(size=n_rows)
        bands = ErrorBands.of(
            predicted + rng.uniform(-0.5, 0.5, n_rows), predicted, SampleDesign.of(np.arange(n_rows)), "linear"
        )
        levels = [level for level in LEVELS if level <= bands.highest_level]
        covered.append([np.subtract(*bands.around(predicted, level)[::-1]).mean() for level in levels])
    assert (np.mean(covered, axis=0) >= np.array(levels) - 0.01).all()
    assert levels[-1] == max(level for level in LEVELS if level <= (n_rows - 1) / (n_rows + 1))
