"""The page of a model of the time to an event."""

from typing import Any

import numpy as np

from texture_gafs.report import model_plots
from texture_gafs.report.effect_sentences import Outcome
from texture_gafs.report.model_page import Predictions, Sample
from texture_gafs.report.pictures import Picture
from texture_gafs.report.plots import as_picture, make_axes
from texture_gafs.report.regression_page import RegressionPage
from texture_gafs.rules import Condition, Rule
from texture_gafs.stats.time_to_event import CENSORED, COMPETING, EVENT, cumulative_incidence
from texture_gafs.utils.formatting import rounded, show

_STATUSES = {CENSORED: "censored", EVENT: "event", COMPETING: "competing event"}
_RISK_GROUPS = ("low risk", "middle", "high risk")


class SurvivalPage(RegressionPage):
    @property
    def baseline_name(self) -> str:  # type: ignore[override]
        return f"{'Fine-Gray' if self.ruleset.has_competing_events else 'Cox'} regression on all features"

    def _aim(self) -> str:
        return "gives the risk of the event over time"

    def _label(self, target: Any) -> str:
        return f"{_STATUSES[target['status']]} at {rounded(target['time'])}"

    def _moved(self) -> str:
        return "the subdistribution hazard" if self.ruleset.has_competing_events else "the hazard"

    def _outcome(self) -> Outcome:
        return super()._outcome()._replace(name=f"{self._moved()} ratio")

    def _evidence(self, rule: Rule, usual: float) -> list[str]:
        covered = f"{rule.coverage:,.0f} {self.estimate.unit}"
        return [f"It covers {covered}, of which {rule.precision:.0%} had the event, against {usual:.0%} overall."]

    def _summary_of(self, truth: np.ndarray, weights: np.ndarray) -> dict[str, str]:
        return {"events": f"{np.average(truth['status'] == EVENT, weights=weights):.0%}"}

    def _rows_by_colour(self, truth: np.ndarray) -> dict[str, np.ndarray]:
        events = truth["status"] == EVENT
        return {model_plots.COLOURS[0]: events, model_plots.OTHERS: ~events}

    def _distribution(self, values: np.ndarray, sample: Sample, conditions: list[Condition]) -> Picture:
        return model_plots.histograms(values, sample.weights, self._rows_by_colour(sample.truth), conditions)

    def _curvatures(self, sample: Sample) -> np.ndarray:
        """Each row's expected number of events."""
        hazards = self.ruleset.cumulative_hazard(sample.truth["time"])
        return hazards * self.ruleset.predictor.predictions(sample.values) * self.ruleset.unit**2

    def _outcome_of(self, values: np.ndarray) -> str:
        risk = self.ruleset.predictor.predictions(values)
        time = self.printer.times[len(self.printer.times) // 2]
        survival = self.ruleset.survival(risk, [time])[0, 0]
        chance = f"The chance of no event up to time {show(time)} is {survival:.0%}."
        if self.ruleset.has_competing_events:
            chance = f"The cumulative incidence up to time {show(time)} is {1 - survival:.0%}."
        return f"{self._moved().capitalize()} is {rounded(risk[0], 3)} times that of an average case. {chance}"

    def _prediction_plots(self, predictions: Predictions) -> list[Picture]:
        """With competing events, 1 less Kaplan and Meier's curve would overstate the risk."""
        competes = self.ruleset.has_competing_events
        weights = predictions.weights
        cuts = np.quantile(predictions.predicted, [1 / 3, 2 / 3], weights=weights, method="inverted_cdf")
        groups = np.searchsorted(cuts, predictions.predicted)
        axes = make_axes("Time", "Cumulative incidence" if competes else "Share with no event")
        for group, (name, colour) in enumerate(zip(_RISK_GROUPS, ("#2a9d5c", "#e69f00", "#c0392b"), strict=True)):
            rows = groups == group
            if weights[rows].any():
                times, incidence = cumulative_incidence(predictions.truth[rows], weights[rows])
                heights = np.r_[0, incidence] if competes else 1 - np.r_[0, incidence]
                curve = model_plots.few(np.r_[0, times], heights)
                axes.step(*curve, where="post", color=colour, label=f"{name} ({weights[rows].sum():,.0f})")
        axes.set(ylim=(0, 1.02), xlim=(0, None))
        kind = "Aalen-Johansen" if competes else "Kaplan-Meier"
        caption = f"{kind} curves of the thirds with the lowest, middle and highest held-out risk scores"
        return [as_picture(axes, f"{caption}, which part at {rounded(cuts[0], 2)} and {rounded(cuts[1], 2)}.")]

    def _badness(self, predictions: Predictions) -> np.ndarray:
        """One outcome cannot show a risk to be a mistake."""
        return np.zeros(len(predictions.truth))

    def _extras(self) -> dict[str, Any]:
        others = "censored, or had a competing event" if self.ruleset.has_competing_events else "censored"
        return {"key": {"had the event": model_plots.COLOURS[0], others: model_plots.OTHERS}}
