"""Survival curves and their scores, beside scikit-survival and statsmodels."""

import io

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sksurv.linear_model.coxph import BreslowEstimator
from sksurv.metrics import brier_score, concordance_index_censored
from sksurv.nonparametric import cumulative_incidence_competing_risks, kaplan_meier_estimator
from sksurv.util import Surv
from statsmodels.duration.hazard_regression import PHReg
from statsmodels.duration.survfunc import CumIncidenceRight

from texture_gafs import AQSurvival, InputError, Model, RuleSet, workflows
from texture_gafs.stats.concordance import Concordance
from texture_gafs.stats.risk_sets import RiskSets
from texture_gafs.stats.time_to_event import brier_losses, cumulative_incidence, follow_up

pytestmark = pytest.mark.filterwarnings("ignore::texture_gafs.errors.DataNote")
DESIGNS = {"plain": (0, 2.0), "ties": (0.25, 2.0), "heavy censoring": (0, 0.15), "both": (0.05, 0.15)}


def cohort(seed, step=0.0, followed=2.0, competing=0.0, n_rows=400, effect=1.0):
    """Times are rounded up to `step`. A row is followed for `followed` on average."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=n_rows)
    ends = [followed, np.exp(-effect * x), 1 / (competing or 1e-9)]
    ends = np.array([rng.exponential(mean, n_rows) for mean in ends])
    times = np.ceil(ends.min(axis=0) / step) * step if step else ends.min(axis=0)
    return pd.DataFrame({"x": x, "time": times, "status": ends.argmin(axis=0)})


def records(rows):
    return follow_up(rows.status, rows.time)


@pytest.mark.parametrize("followed", [2.0, 0.15])
@pytest.mark.parametrize("seed", range(3))
def test_without_ties_the_curves_are_breslows_steps(seed, followed):
    rows = cohort(seed, followed=followed)
    model = AQSurvival().fit(rows[["x"]], records(rows))
    scores = np.log(model.predict(rows[["x"]]))
    breslow = BreslowEstimator().fit(scores, (rows.status == 1).to_numpy(), rows.time.to_numpy())
    times = np.r_[rows.time, np.linspace(rows.time.min(), rows.time.max(), 50)]
    expected = [curve(times) for curve in breslow.get_survival_function(scores[:20])]
    assert len(model.ruleset_)
    assert_allclose(model.predict_survival(rows[["x"]][:20], times), expected, atol=1e-4)


@pytest.mark.parametrize("design", DESIGNS.values(), ids=DESIGNS)
def test_the_partial_likelihood_is_efrons_and_counts_are_tied_rows(design):
    rows = cohort(0, *design)
    counts = np.random.default_rng(0).integers(1, 4, len(rows))
    expanded = rows.loc[rows.index.repeat(counts)]
    reference = PHReg(expanded.time, expanded[["x"]], expanded.status, ties="efron")
    value, gradients = RiskSets(records(rows), counts.astype(float)).partial_loss(0.8 * rows.x.to_numpy())
    assert value == pytest.approx(-reference.loglike(np.array([0.8])))
    assert gradients @ rows.x == pytest.approx(-reference.score(np.array([0.8]))[0])


def test_fine_and_grays_likelihood_is_the_plain_one():
    rows = cohort(0, competing=0.7, n_rows=80)
    risks = np.exp(0.8 * rows.x.to_numpy())
    times, followed = kaplan_meier_estimator(rows.status > 0, rows.time, reverse=True)
    before = np.append(1, followed)[np.searchsorted(times, rows.time)]
    expected = 0.0
    for row in np.flatnonzero(rows.status == 1):
        stays = np.where(rows.time >= rows.time[row], 1, (rows.status == 2) * before[row] / before)
        expected += np.log(stays @ risks / risks[row])

    def loss(scale):
        return RiskSets(records(rows), np.ones(80)).partial_loss(scale * rows.x.to_numpy())

    assert loss(0.8)[0] == pytest.approx(expected)
    assert loss(0.8)[1] @ rows.x == pytest.approx((loss(0.8001)[0] - loss(0.7999)[0]) / 0.0002, rel=1e-5)


@pytest.mark.parametrize("design", DESIGNS.values(), ids=DESIGNS)
def test_the_plotted_curves_equal_those_of_two_libraries(design):
    rows = cohort(1, *design, competing=0.7)
    weights = np.random.default_rng(0).integers(1, 4, len(rows))
    times, incidence = cumulative_incidence(records(rows), np.ones(len(rows)))
    assert_allclose(incidence, cumulative_incidence_competing_risks(rows.status, rows.time)[1][1], atol=1e-12)
    weighted = CumIncidenceRight(rows.time.to_numpy(), rows.status.to_numpy(), freq_weights=weights)
    assert_allclose(cumulative_incidence(records(rows), weights)[1], weighted.cinc[0], atol=1e-12)
    alone = cumulative_incidence(follow_up(rows.status == 1, rows.time), np.ones(len(rows)))[1]
    assert_allclose((times, 1 - alone), kaplan_meier_estimator(rows.status == 1, rows.time), atol=1e-12)


@pytest.mark.parametrize("design", DESIGNS.values(), ids=DESIGNS)
@pytest.mark.parametrize("most", [1, 4])
def test_the_scores_equal_those_of_scikit_survival(design, most):
    rows = cohort(2, *design).assign(survival=lambda own: (1 / (1 + np.exp(own.x))).round(1))
    counts = np.random.default_rng(0).integers(1, most + 1, len(rows))
    expanded = rows.loc[rows.index.repeat(counts)]
    y = Surv.from_arrays(expanded.status == 1, expanded.time)
    horizon = rows.time.median()
    concordance = concordance_index_censored(expanded.status == 1, expanded.time, -expanded.survival)[0]
    assert Concordance(records(rows), -rows.survival.to_numpy())(counts) == pytest.approx(concordance, abs=1e-12)
    losses = brier_losses(records(rows), rows.survival.to_numpy(), horizon, counts)
    assert np.average(losses, weights=counts) == pytest.approx(brier_score(y, y, expanded.survival, horizon)[1][0])


def test_a_competing_event_outlasts_all_and_counts_as_no_event():
    rows = cohort(3, 0.25, followed=1e9, competing=0.7)
    outlasting = rows.time.where(rows.status == 1, 1e6)
    concordance = concordance_index_censored(rows.status == 1, outlasting, rows.x)[0]
    assert Concordance(records(rows), rows.x.to_numpy())(np.ones(400)) == pytest.approx(concordance)
    assert_allclose(brier_losses(records(rows), np.full(400, 0.8), 0.5, np.ones(400)), ((outlasting > 0.5) - 0.8) ** 2)


def test_evaluate_gives_scikit_survivals_figures_for_the_predicted_curves():
    model = workflows.fit(workflows.load(cohort(0, 0.05), target="time", event="status", repeats=1))
    new = cohort(1, 0.05)
    estimate = model.evaluate(new, records(new))
    answers = model.predict(new, times=[estimate.horizon])
    y = Surv.from_arrays(new.status == 1, new.time)
    assert estimate.metrics["brier"][0] == pytest.approx(brier_score(y, y, answers.iloc[:, -1], estimate.horizon)[1][0])
    assert estimate.accuracy == pytest.approx(concordance_index_censored(y["event"], new.time, answers.prediction)[0])


def test_yearly_visits_and_deaths_on_the_first_day_give_the_counted_shares():
    rows = cohort(0, 1, followed=1e9, n_rows=3000, effect=0.5)
    rows.time -= 1
    model = AQSurvival().fit(rows[["x"]], records(rows))
    times = [0, 0.5, 1, 1.99, 2]
    counted = (rows.time.to_numpy()[:, None] > times).mean(axis=0)
    assert_allclose(model.predict_survival(rows[["x"]], times).mean(axis=0), counted, atol=0.01)
    exported = {}
    exec(RuleSet.from_json(model.ruleset_.to_json()).to_python(), exported)
    by_export = [exported["predict_survival"]({"x": 0.3}, time) for time in times]
    assert_allclose(by_export, model.predict_survival(pd.DataFrame({"x": [0.3]}), times)[0])


def test_a_study_that_ends_on_one_day_gets_a_brier_score_before_that():
    rows = cohort(0, followed=1e9).assign(
        status=lambda own: (own.time < 0.2) * 1, time=lambda own: own.time.clip(0, 0.2)
    )
    estimate = workflows.fit(workflows.load(rows, target="time", event="status", repeats=2)).estimate
    share = (rows.time <= estimate.horizon).mean()
    assert estimate.horizon < 0.2 and 0.7 < estimate.metrics["brier"][0] / (share * (1 - share)) < 1.1


@pytest.mark.parametrize("names", [(0, 1, 2), ("Alive", "relapse", "died of another cause")])
@pytest.mark.parametrize("effect", [0, 1])
def test_competing_events_give_the_cumulative_incidence(cli, names, effect):
    rows = cohort(0, 0.01, competing=1.5, n_rows=1500, effect=effect)
    rows.assign(status=np.array(names)[rows.status]).to_csv("t.csv", index=False)
    fitted = cli(
        "fit", "t.csv", "--target", "time", "--event", f"status={names[1]}", "-o", "m.json", "--report", "m.html"
    )
    assert "competing" in fitted.err and "cumulative incidence" in fitted.out
    answers = pd.read_csv(io.StringIO(cli("predict", "m.json", "t.csv", "--times", "0.3,1").out))
    times, incidence = cumulative_incidence_competing_risks(rows.status, rows.time)
    expected = incidence[1][np.searchsorted(times, [0.3, 1], "right") - 1]
    assert_allclose(answers[["incidence_0.3", "incidence_1"]].mean(), expected, atol=0.01)
    assert "survival_1" not in answers
    model = Model.load("m.json")
    assert workflows.evaluate(model, "t.csv").estimate.metrics == model.evaluate(rows, records(rows)).metrics


def test_the_user_says_which_values_are_censored_where_that_is_not_plain():
    rows = cohort(0, competing=1).assign(status=lambda own: np.array([2, 1, 3])[own.status])
    with pytest.raises(InputError, match="--censored"):
        workflows.load(rows, target="time", event="status=1")
    for censored, statuses in (("2", [1, 0, 2]), ("2,3", [1, 0, 0])):
        dataset = workflows.load(rows, target="time", event="status=1", censored=censored)
        assert np.array_equal(dataset.y["status"], np.array(statuses)[rows.status - 1])


@pytest.mark.parametrize(
    "name",
    [
        "survival",
        "still_active",
        "isalive",
        "censored",
        "is_censored",
        "CNSR",
        "alive",
        "isAlive",
        "cens",
        "event-free",
        "Survived",
    ],
)
@pytest.mark.parametrize("values", [(0, 1), ("no", "yes"), (1, 2)])
def test_a_column_that_is_named_for_no_event_is_not_guessed_at(name, values):
    rows = cohort(0)
    table = rows.drop(columns="status").assign(**{name: np.array(values)[1 - rows.status]})
    with pytest.raises(InputError, match=f"--event {name}=VALUE"):
        workflows.load(table, target="time", event=name)
    assert np.array_equal(workflows.load(table, target="time", event=f"{name}={values[0]}").y["status"], rows.status)


@pytest.mark.parametrize(
    ("values", "option", "is_plain"),
    [
        (("censored", "uncensored"), "status", True),
        (("Censored", "not censored"), "status", True),
        (("Survivor", "Non-survivor"), "status", True),
        (("lost to follow-up", "relapse", "Died disease free"), "status=relapse", True),
        (("Active", "Lost"), "status", False),
        (("Enrolled", "Withdrawn"), "status", False),
        (("Open", "Won", "Lost"), "status=Won", False),
        (("alive", "dead", "unknown"), "status=dead", False),
        ((0, 1, 9), "status=1", False),
    ],
)
def test_the_values_of_an_event_column_are_read_as_meant_or_not_at_all(values, option, is_plain):
    rows = cohort(0, competing=len(values) - 2)
    table = rows.assign(status=np.array(values)[rows.status])
    if is_plain:
        assert np.array_equal(workflows.load(table, target="time", event=option).y["status"], rows.status)
    else:
        with pytest.raises(InputError, match="Say which"):
            workflows.load(table, target="time", event=option)
