"""The page of a regression."""

from typing import Any

import numpy as np

from texture_gafs.report import model_plots
from texture_gafs.report.model_page import ModelPage, Predictions
from texture_gafs.report.pictures import Picture
from texture_gafs.rules import Condition, Rule
from texture_gafs.values import as_text, rounded


class RegressionPage(ModelPage):
    def _aim(self) -> str:
        return f"predicts {as_text(self.ruleset.classes[0])}"

    def _label(self, target: Any) -> str:
        return rounded(target)

    def _effect(self, rule: Rule) -> str:
        return f"{'add' if rule.weight > 0 else 'subtract'} {rounded(abs(rule.weight) * self.ruleset.unit)}"

    def _evidence(self, rule: Rule, usual: float) -> list[str]:
        covered = f"{rule.coverage:,.0f} {self.estimate.unit}"
        return [f"It covers {covered}, whose mean is {rounded(rule.precision)}, against {rounded(usual)} overall."]

    def _summary_of(self, truth: np.ndarray) -> dict[str, str]:
        return {"mean": rounded(truth.mean())}

    def _distribution(self, values: np.ndarray, truth: np.ndarray, conditions: list[Condition]) -> Picture:
        return model_plots.target_against_feature(values, truth, conditions)

    def _prediction_plots(self, predictions: Predictions) -> list[Picture]:
        return [model_plots.true_against_predicted(predictions.truth, predictions.predicted)]

    def _badness(self, predictions: Predictions) -> np.ndarray:
        return np.abs(predictions.predicted - predictions.truth)

    def _extras(self) -> dict[str, Any]:
        base = self.ruleset.base_points[0] * self.ruleset.unit
        return {"start": f"A prediction starts at {base:.6g}, and each rule that applies changes it. "}
