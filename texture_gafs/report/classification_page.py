"""The page of a classification."""

from functools import cached_property
from typing import Any

import numpy as np

from texture_gafs.datatypes.cells import read_number
from texture_gafs.errors import listed
from texture_gafs.report import model_plots
from texture_gafs.report.effect_plots import EffectPlots
from texture_gafs.report.effect_sentences import Outcome
from texture_gafs.report.model_page import ModelPage, Predictions, Sample
from texture_gafs.report.pictures import Picture
from texture_gafs.rules import Condition, Rule
from texture_gafs.rules.ruleset.printing import signed
from texture_gafs.utils.formatting import as_text, rounded, show


class ClassificationPage(ModelPage):
    baseline_name = "logistic regression on all features"

    @cached_property
    def _classes(self) -> list[str]:
        return list(self.estimate.by_class)

    def _choose_colours(self) -> dict[int, str]:
        """With many classes, the colours go to those that are missed most."""
        recalls = [self.estimate.recalls.get(name, np.inf) for name in self._classes]
        weakest = np.argsort(recalls, kind="stable")[: len(model_plots.COLOURS)]
        return dict(zip(sorted(weakest.tolist()), model_plots.COLOURS, strict=False))

    @cached_property
    def _colour_of(self) -> dict[int, str]:
        return self._choose_colours()

    def _aim(self) -> str:
        if self.ruleset.grades:
            return f"gives one of {len(self.ruleset.grades)} ordered grades"
        return f"tells {len(self.ruleset.classes)} classes apart"

    def _label(self, target: Any) -> str:
        return self._classes[target]

    def _effect(self, rule: Rule) -> str:
        if self.ruleset.decision == "best":
            return f"the class is {show(rule.label)}"
        # Other rules on the same features may outweigh this one, so nothing is said of the odds.
        if self.ruleset.grades:
            return f"the rule gives {signed(rule.weight)} points towards a higher grade"
        points = [f"{signed(own)} to {show(label)}" for label, own in rule.points]
        return f"the rule gives {listed(points, 6)}"

    def _evidence(self, rule: Rule, usual: float) -> list[str]:
        covered = f"{rule.coverage:,.0f} {self.estimate.unit}"
        sentences = [
            f"It covers {covered}, of which {rule.precision:.0%} are {show(rule.label)}, against {usual:.0%} overall."
        ]
        if rule.weight > 0 and rule.precision < usual and not self.ruleset.grades:
            sentences.append("So it says little alone, and serves to correct other rules.")
        return sentences

    def _summary_of(self, truth: np.ndarray, weights: np.ndarray) -> dict[str, str]:
        return {self._classes[label]: f"{np.average(truth == label, weights=weights):.0%}" for label in self._colour_of}

    def _rows_by_colour(self, truth: np.ndarray) -> dict[str, np.ndarray]:
        rows_of = {}
        if len(self._classes) > len(self._colour_of):
            rows_of[model_plots.OTHERS] = ~np.isin(truth, list(self._colour_of))
        return rows_of | {colour: truth == label for label, colour in self._colour_of.items()}

    def _distribution(self, values: np.ndarray, sample: Sample, conditions: list[Condition]) -> Picture:
        return model_plots.histograms(values, sample.weights, self._rows_by_colour(sample.truth), conditions)

    def _effect_plots(self, sample: Sample) -> EffectPlots:
        ruleset = self.ruleset
        plots = EffectPlots(ruleset, sample.values, sample.weights, self._rows_by_colour(sample.truth))
        probabilities = ruleset.predictor.probabilities(sample.values)
        if ruleset.grades:
            variances = ruleset.levels**2 @ probabilities - np.square(ruleset.levels @ probabilities)
            plots.add_curve("#333333", ruleset.printed_points[:, 0], sample.evidence * variances * ruleset.unit**2)
            return plots
        for label, points in zip(self.printer.labels, ruleset.printed_points.T, strict=True):
            position = ruleset.classes.index(label)
            curvatures = sample.evidence * probabilities[position] * (1 - probabilities[position]) * ruleset.unit**2
            plots.add_curve(self._colour_of.get(position, model_plots.OTHERS), points, curvatures)
        return plots

    def _moved(self) -> str:
        if self.ruleset.grades:
            return "the odds of a step up in grade"
        return f"the odds of {show(self.printer.base[0][0])}"

    def _size_of(self, points: float) -> str:
        return f"by a factor of {rounded(np.exp(min(points * self.ruleset.unit, 99)), 2)}"

    def _has_even_points(self) -> bool:
        return set(self.ruleset.steps) <= {1}

    def _outcome(self) -> Outcome:
        ruleset = self.ruleset
        probabilities = ruleset.predictor.probabilities
        if not ruleset.grades:
            name = f"the probability of {show(self.printer.base[0][0])}"
            return Outcome(name, lambda values: probabilities(values)[ruleset.positive], "{:.1%}".format)
        name = "the grade"
        numbers = np.array([read_number(as_text(grade), ".") for grade in ruleset.grades], float)
        if not (np.diff(numbers) > 0).all():
            name = f"the grade (counting {show(ruleset.grades[0])} as 1)"
            numbers = np.arange(1, len(numbers) + 1)
        by_class = numbers[list(map(ruleset.grades.index, ruleset.classes))]
        return Outcome(name, lambda values: by_class @ probabilities(values), lambda grade: rounded(grade, 3))

    def _outcome_of(self, values: np.ndarray) -> str:
        predictor = self.ruleset.predictor
        winner = int(predictor.positions(values)[0])
        label = winner if self.ruleset.positive is None else self.ruleset.positive
        probability = f"The probability of {self._classes[label]} is {predictor.probabilities(values)[label, 0]:.1%}"
        return f"{probability}, and the answer is {self._classes[winner]}."

    def _prediction_plots(self, predictions: Predictions) -> list[Picture]:
        return [
            model_plots.precision_recall(
                predictions.truth, predictions.probabilities, predictions.weights, self._colour_of
            ),
            model_plots.calibration(predictions.truth, predictions.probabilities, predictions.weights),
        ]

    def _badness(self, predictions: Predictions) -> np.ndarray:
        confidence = predictions.probabilities[np.arange(len(predictions.truth)), predictions.predicted]
        return np.where(predictions.predicted == predictions.truth, 0, 1e-9 + confidence)

    def _answer(self, predicted: Any, badness: float) -> str:
        return f"{self._label(predicted)} ({badness:.0%})"

    def _extras(self) -> dict[str, Any]:
        recalls = self.estimate.recalls
        weakest = min(recalls, key=recalls.__getitem__)
        context = (
            f"Always naming the commonest class would be right for {self.estimate.commonest:.1%}. "
            f"The model finds {recalls[weakest]:.0%} of the class {weakest}, which is the one that it misses most."
        )
        return {"context": context, "key": {self._classes[label]: colour for label, colour in self._colour_of.items()}}
