"""The page of a model of the time to an event."""

from typing import Any

import numpy as np

from texture_gafs.report import model_plots
from texture_gafs.report.model_page import Predictions, Sample
from texture_gafs.report.pictures import Picture
from texture_gafs.report.plots import as_picture, make_axes
from texture_gafs.report.regression_page import RegressionPage
from texture_gafs.rules import Condition, Rule
from texture_gafs.time_to_event import kaplan_meier, times_and_events
from texture_gafs.values import rounded, show

_RISK_GROUPS = ("low risk", "middle", "high risk")


class SurvivalPage(RegressionPage):
    baseline_name = "Cox regression on all features"

    def _aim(self) -> str:
        return "gives the risk of the event over time"

    def _label(self, target: Any) -> str:
        return f"{'censored' if np.signbit(target) else 'event'} at {rounded(abs(target))}"

    def _moved(self) -> str:
        return "the hazard"

    def _evidence(self, rule: Rule, usual: float) -> list[str]:
        covered = f"{rule.coverage:,.0f} {self.estimate.unit}"
        return [f"It covers {covered}, of which {rule.precision:.0%} had the event, against {usual:.0%} overall."]

    def _summary_of(self, truth: np.ndarray) -> dict[str, str]:
        return {"events": f"{times_and_events(truth)[1].mean():.0%}"}

    def _rows_by_colour(self, truth: np.ndarray) -> dict[str, np.ndarray]:
        events = times_and_events(truth)[1]
        return {model_plots.COLOURS[0]: events, model_plots.OTHERS: ~events}

    def _distribution(self, values: np.ndarray, truth: np.ndarray, conditions: list[Condition]) -> Picture:
        return model_plots.histograms(values, self._rows_by_colour(truth), conditions)

    def _curvatures(self, sample: Sample) -> np.ndarray:
        """Each row's expected number of events."""
        times, hazards = np.transpose([(0, 0), *self.ruleset.baseline_hazard])
        expected = np.interp(np.abs(sample.truth), times, hazards) * self.ruleset.predictor.predictions(sample.values)
        return expected * self.ruleset.unit**2

    def _outcome_of(self, values: np.ndarray) -> str:
        risk = self.ruleset.predictor.predictions(values)
        time = self.ruleset.baseline_hazard[len(self.ruleset.baseline_hazard) // 2][0]
        chance = f"The chance of no event up to time {show(time)} is {self.ruleset.survival(risk, [time])[0, 0]:.0%}."
        return f"The hazard is {rounded(risk[0], 3)} times that of an average case. {chance}"

    def _prediction_plots(self, predictions: Predictions) -> list[Picture]:
        times, events = times_and_events(predictions.truth)
        cuts = np.quantile(predictions.predicted, [1 / 3, 2 / 3])
        groups = np.searchsorted(cuts, predictions.predicted)
        axes = make_axes("Time", "Share with no event")
        for group, (name, colour) in enumerate(zip(_RISK_GROUPS, ("#2a9d5c", "#e69f00", "#c0392b"), strict=True)):
            rows = groups == group
            if rows.any():
                levels, survival = kaplan_meier(times[rows], events[rows], np.ones(rows.sum()))
                curve = model_plots.few(np.r_[0, levels], np.r_[1, survival])
                axes.step(*curve, where="post", color=colour, label=f"{name} ({rows.sum():,})")
        axes.set(ylim=(0, 1.02), xlim=(0, None))
        caption = "Kaplan-Meier curves of the thirds with the lowest, middle and highest held-out risk scores"
        return [as_picture(axes, f"{caption}, which part at {rounded(cuts[0], 2)} and {rounded(cuts[1], 2)}.")]

    def _badness(self, predictions: Predictions) -> np.ndarray:
        """One outcome cannot show a risk to be a mistake."""
        return np.zeros(len(predictions.truth))

    def _extras(self) -> dict[str, Any]:
        return {"key": {"had the event": model_plots.COLOURS[0], "censored": model_plots.OTHERS}}
