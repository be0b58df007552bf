"""Weights are relative, and counts stand for the expanded table."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

from texture_gafs import AQClassifier, AQRegressor, AQSurvival, InputError, SubsetSelector, workflows
from texture_gafs.stats.time_to_event import follow_up

pytestmark = pytest.mark.filterwarnings("ignore::texture_gafs.errors.DataNote")
KINDS = {
    "classes": {},
    "rare": {},
    "three": {},
    "number": {},
    "counts": {"loss": "poisson"},
    "amounts": {"loss": "gamma"},
    "grades": {"task": "ordinal"},
    "survival": {"event": "died"},
}


def table(kind, seed, n_rows=200):
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame(rng.normal(size=(n_rows, 3)).round(1), columns=list("abc"))
    rows["shop"] = rng.choice(["north", "south", "west"], n_rows)
    score = (rows.a + (rows.shop == "west") + rng.normal(size=n_rows)).to_numpy()
    if kind == "survival":
        return rows.assign(died=rng.integers(0, 2, n_rows), y=np.ceil(10 * np.exp(-score / 2)))
    targets = {
        "classes": np.where(score > 0.5, "bad", "good"),
        "rare": np.where(score > np.quantile(score, 0.96), "bad", "good"),
        "three": np.array(["x", "y", "z"])[np.digitize(score, [-0.5, 1])],
        "number": score,
        "counts": rng.poisson(np.exp(score / 2)),
        "amounts": np.exp(score),
        "grades": np.digitize(score, [-1, 0, 1]),
    }
    return rows.assign(y=targets[kind])


def fitted(rows, kind, **options):
    return workflows.fit(workflows.load(rows, target="y", repeats=options.pop("repeats", 2), **KINDS[kind], **options))


@settings(max_examples=12)
@given(st.sampled_from(list(KINDS)), st.integers(0, 999), st.sampled_from([1e-9, 0.37, 3, 1e12]))
def test_scaling_all_weights_changes_nothing(kind, seed, factor):
    rows = table(kind, seed)
    weights = np.random.default_rng(seed).integers(0, 900, len(rows))
    plain, scaled = (fitted(rows.assign(w=own), kind, weights="w") for own in (weights, factor * weights))
    assert plain == scaled


@pytest.mark.parametrize(
    "estimator",
    [
        AQClassifier(),
        AQClassifier("classic"),
        AQRegressor(),
        AQSurvival(),
        SubsetSelector(random_state=0),
        SubsetSelector(LogisticRegression(), max_evaluations=8, random_state=0),
    ],
    ids=str,
)
def test_weights_are_relative_in_the_library_too(estimator):
    rows = table("survival", 0)
    X = rows[list("abc")]
    y = follow_up(rows.died, rows.y) if isinstance(estimator, AQSurvival) else (rows.y > 9) * 1
    weights = np.random.default_rng(0).integers(1, 5, len(rows))

    def answers(sample_weight):
        estimator.fit(X, y, sample_weight=sample_weight)
        return getattr(estimator, "predict_proba", estimator.predict)(X).tolist()

    assert answers(weights) == answers(weights * 50_000) == answers(weights / 7) != answers(None)
    assert answers(np.full(len(rows), 1000)) == answers(None)


def test_very_unequal_weights_do_not_turn_noise_into_evidence():
    n_found = 0
    for seed in range(30):
        rng = np.random.default_rng(seed)
        weights = np.rint(1000 * rng.lognormal(0, 1.2, 400))
        n_found += bool(len(AQRegressor().fit(rng.normal(size=(400, 5)), rng.normal(size=400), weights).ruleset_))
    assert n_found <= 6


@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=2)
@given(st.integers(0, 999))
def test_counts_give_the_model_and_the_estimate_of_the_expanded_table(kind, seed):
    rows = table(kind, seed, 100)
    counts = np.random.default_rng(seed).integers(0, 12, len(rows))
    counted = fitted(rows.assign(n=counts), kind, counts="n", repeats=5)
    expanded = fitted(rows.loc[rows.index.repeat(counts)], kind, shuffle=True, repeats=5)
    assert str(counted.ruleset) == str(expanded.ruleset)
    for name, (value, low, high) in expanded.estimate.metrics.items():  # the folds are other random ones
        assert counted.estimate.metrics[name][0] == pytest.approx(value, abs=high - low)


def sklearn_figures(kind, truth, answers, weights):
    def measured(function, *arguments, **settings):
        return function(*arguments, sample_weight=weights, **settings)

    if kind in ("number", "counts", "amounts"):
        functions = {
            "r2": metrics.r2_score,
            "rmse": metrics.root_mean_squared_error,
            "mae": metrics.mean_absolute_error,
        }
        deviances = {"counts": metrics.mean_poisson_deviance, "amounts": metrics.mean_gamma_deviance}
        functions |= {"deviance": deviances[kind]} if kind in deviances else {}
        return {name: measured(function, truth, answers.prediction) for name, function in functions.items()}
    truth = truth.astype(str)
    shares = answers.filter(like="probability_").to_numpy()
    labels = sorted(set(truth))
    if len(labels) == 2:
        labels = [min(labels, key=lambda label: np.average(truth == label, weights=weights))]
    is_own = truth.to_numpy()[:, None] == np.array(labels, object)
    own_shares = answers[[f"probability_{label}" for label in labels]]
    return {
        "accuracy": measured(metrics.accuracy_score, truth, answers.prediction),
        "balanced_accuracy": measured(metrics.balanced_accuracy_score, truth, answers.prediction),
        "f1": measured(metrics.f1_score, truth, answers.prediction, labels=labels, average="macro"),
        "roc_auc": measured(metrics.roc_auc_score, is_own, own_shares),
        "average_precision": measured(metrics.average_precision_score, is_own, own_shares),
        "log_loss": measured(metrics.log_loss, truth, shares),
    }


@pytest.mark.parametrize("option", [None, "weights", "counts"])
@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "survival"])
def test_every_metric_equals_scikit_learns(tmp_path, kind, option):
    model = fitted(table(kind, 0), kind, repeats=1)
    new = table(kind, 1).assign(n=np.random.default_rng(1).integers(1, 60, 200))
    new.to_csv(tmp_path / "new.csv", index=False)
    estimate = workflows.evaluate(model, tmp_path / "new.csv", **({option: "n"} if option else {})).estimate
    answers = model.predict(new, probabilities=not model.ruleset.is_regression)
    expected = sklearn_figures(kind, new.y, answers, new.n if option else None)
    assert {name: figure[0] for name, figure in estimate.metrics.items()} == pytest.approx(expected, rel=1e-5)
    if estimate.recalls:
        recalls = metrics.recall_score(
            new.y.astype(str), answers.prediction, average=None, sample_weight=new.n if option else None
        )
        assert list(estimate.recalls.values()) == pytest.approx(recalls, rel=1e-5)


def bands(scale=1):
    """A row for each band and outcome."""
    n_bad = np.rint(300 / (1 + np.exp(3 - 0.4 * np.arange(10))))
    counts = np.c_[n_bad, 300 - n_bad].ravel() * scale
    return pd.DataFrame({"arrears": np.arange(20) // 2, "accounts": counts, "outcome": ["bad", "good"] * 10})


@pytest.mark.parametrize("scale", [1, 10**6])
def test_a_row_for_each_band_and_outcome(tmp_path, scale):
    rows = bands(scale)
    dataset = workflows.load(rows, counts="accounts")
    estimate = workflows.fit(dataset, report=tmp_path / "page.html").estimate
    expected = metrics.roc_auc_score(rows.outcome == "bad", rows.arrears, sample_weight=rows.accounts)
    assert estimate.metrics["roc_auc"][0] == pytest.approx(expected, abs=0.01)
    assert np.sum(estimate.confusion) == 3000 * scale and len(dataset.y) <= 400
    assert f"{3000 * scale:,} cases" in (tmp_path / "page.html").read_text()


def test_evaluate_counts_the_rows_as_the_fit_did(cli):
    bands(1).to_csv("t.csv", index=False)
    cli("fit", "t.csv", "--counts", "accounts", "-o", "m.json")
    assert cli("evaluate", "m.json", "t.csv").out == cli("evaluate", "m.json", "t.csv", "--counts", "accounts").out


@pytest.mark.parametrize("seed", range(3))
def test_counts_that_are_given_as_weights_do_not_rank_below_chance(seed):
    dataset = workflows.load(bands(), weights="accounts", seed=seed)
    assert "--counts" in " ".join(dataset.notes)
    assert workflows.fit(dataset).estimate.metrics["roc_auc"][0] >= 0.5


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"accounts": 1.5}, {}, "row 1, column 'accounts': a count must be a whole number"),
        ({"accounts": -1}, {}, "at least 0"),
        ({"accounts": 0}, {}, "Every count"),
        ({"accounts": 1e15}, {}, "limit"),
        ({}, {"weights": "accounts"}, "not both"),
    ],
)
def test_bad_counts_are_refused(change, options, message):
    with pytest.raises(InputError, match=message):
        workflows.load(bands().assign(**change), counts="accounts", **options)
