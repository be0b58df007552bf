"""The page of a regression."""

from typing import Any

import numpy as np

from texture_gafs.report import model_plots
from texture_gafs.report.effect_plots import EffectPlots
from texture_gafs.report.effect_sentences import Outcome
from texture_gafs.report.model_page import ModelPage, Predictions, Sample
from texture_gafs.report.pictures import Picture
from texture_gafs.rules import Condition, Rule
from texture_gafs.utils.formatting import as_text, rounded, show

_VARIANCE_POWERS = {"squared_error": 0, "poisson": 1, "gamma": 2}


class RegressionPage(ModelPage):
    baseline_name = "a linear model on all features"

    def _aim(self) -> str:
        return f"predicts {as_text(self.ruleset.classes[0])}"

    def _label(self, target: Any) -> str:
        return rounded(target)

    def _effect(self, rule: Rule) -> str:
        if self.ruleset.link == "log":
            return f"multiply by {rounded(np.exp(rule.weight * self.ruleset.unit), 3)}"
        return f"{'add' if rule.weight > 0 else 'subtract'} {rounded(abs(rule.weight) * self.ruleset.unit)}"

    def _evidence(self, rule: Rule, usual: float) -> list[str]:
        covered = f"{rule.coverage:,.0f} {self.estimate.unit}"
        return [f"It covers {covered}, whose mean is {rounded(rule.precision)}, against {rounded(usual)} overall."]

    def _summary_of(self, truth: np.ndarray, weights: np.ndarray) -> dict[str, str]:
        return {"mean": rounded(np.average(truth, weights=weights))}

    def _distribution(self, values: np.ndarray, sample: Sample, conditions: list[Condition]) -> Picture:
        return model_plots.target_against_feature(values, sample.truth, conditions)

    def _prediction_plots(self, predictions: Predictions) -> list[Picture]:
        return [model_plots.true_against_predicted(predictions.truth, predictions.predicted)]

    def _badness(self, predictions: Predictions) -> np.ndarray:
        return np.abs(predictions.predicted - predictions.truth)

    def _curvatures(self, sample: Sample) -> np.ndarray:
        """Under a log link, the variance is taken to be a power of the mean, as the loss has it."""
        predicted = self.ruleset.predictor.predictions(sample.values)
        errors = predicted - sample.truth
        slopes = self.ruleset.unit * (predicted if self.ruleset.link == "log" else np.ones(len(errors)))
        variances = predicted ** _VARIANCE_POWERS[getattr(self.model.task, "loss", "squared_error")]
        return np.square(slopes) / (
            variances * np.average(np.square(errors) / variances, weights=sample.weights) + 1e-300
        )

    def _rows_by_colour(self, truth: np.ndarray) -> dict[str, np.ndarray]:
        return {model_plots.OTHERS: np.ones(len(truth), bool)}

    def _effect_plots(self, sample: Sample) -> EffectPlots:
        plots = EffectPlots(self.ruleset, sample.values, sample.weights, self._rows_by_colour(sample.truth))
        plots.add_curve(
            model_plots.COLOURS[0], self.ruleset.points_matrix[:, 0], sample.evidence * self._curvatures(sample)
        )
        return plots

    def _moved(self) -> str:
        return f"the predicted {show(self.ruleset.classes[0])}"

    def _size_of(self, points: float) -> str:
        if self.ruleset.link == "log":
            return f"by a factor of {rounded(np.exp(min(points * self.ruleset.unit, 99)), 2)}"
        return f"by {rounded(points * self.ruleset.unit, 3)}"

    def _has_even_points(self) -> bool:
        """They are not where a negative total is raised to 0."""
        if self.ruleset.link != "not negative":
            return True
        in_effects = sum(min(min(*band.start, *band.stop) for band in each.bands) for each in self.printer.effects)
        in_rules = self.ruleset.printed_points[self.printer.other_rules].clip(None, 0).sum()
        return bool(self.ruleset.base_points[0] + in_effects + in_rules >= 0)

    def _outcome(self) -> Outcome:
        return Outcome(self._moved(), self.ruleset.predictor.predictions, lambda number: rounded(number, 3))

    def _outcome_of(self, values: np.ndarray) -> str:
        return f"The prediction is {rounded(self.ruleset.predictor.predictions(values)[0])}."
