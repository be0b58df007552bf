"""A page about a saved model, for someone who did not fit it. Each task has a subclass."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from operator import itemgetter
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from texture_gafs.evaluation.estimate import NAMES, Estimate, with_interval
from texture_gafs.fitted_model import FittedModel
from texture_gafs.report import model_plots
from texture_gafs.report.conditions import premise_in_words
from texture_gafs.report.effect_plots import EffectPlots, has_numeric_axis
from texture_gafs.report.effect_sentences import Outcome, average_sentence, classes_sentence, exact_sentence
from texture_gafs.report.page import commonest_confusions, fill
from texture_gafs.report.partial_dependence import PartialDependence
from texture_gafs.report.pictures import Picture
from texture_gafs.rules import Condition, Rule
from texture_gafs.rules.ruleset.footnotes import NOTHING_FOUND, instructions
from texture_gafs.rules.ruleset.printing import Printer, signed
from texture_gafs.utils.formatting import counted, rounded, show

View = Callable[[int], tuple[str, np.ndarray | None]]  # a row's name, and its picture if it has one
_MOST_RULES = 30
_MOST_FEATURES = 24
_MOST_EXAMPLE_CLASSES = 6
_MOST_VALUES = 12
_MOST_MISTAKES = 12
_EXAMPLES_A_RULE = 3
_ROWS_SEARCHED = 5000


@dataclass(frozen=True)
class Sample:
    """Rows that illustrate the rules. `values` is what the predictor reads, and `truth` numbers or positions.

    `weights` are what the rows count for, and `evidence` what they are worth in independent rows.
    """

    values: np.ndarray
    truth: np.ndarray
    view: View
    weights: np.ndarray
    evidence: np.ndarray


@dataclass(frozen=True)
class Predictions:
    """Answers on data that the rules had not seen, in the same form."""

    truth: np.ndarray
    predicted: np.ndarray
    probabilities: np.ndarray
    view: View
    weights: np.ndarray


class ModelPage(ABC):
    baseline_name: ClassVar[str]

    def __init__(
        self,
        model: FittedModel,
        title: str,
        sample: Sample | None = None,
        predictions: Predictions | None = None,
        size_path: pd.DataFrame | None = None,
        baseline: Estimate | None = None,
        rivals: dict[str, Estimate] | None = None,
    ) -> None:
        assert model.estimate is not None
        self.model = model
        self.ruleset = model.ruleset
        self.estimate = model.estimate
        self.title = title
        self.sample = sample
        self.predictions = predictions
        self.size_path = size_path
        self.baseline = baseline
        self.rivals = rivals or {}
        self.printer = Printer(model.ruleset)

    # What a subclass supplies

    @abstractmethod
    def _aim(self) -> str:
        """What the model does, after the words "This model"."""

    @abstractmethod
    def _label(self, target: Any) -> str:
        """One of `truth` in words."""

    @abstractmethod
    def _effect(self, rule: Rule) -> str:
        """What a rule does where it applies."""

    @abstractmethod
    def _effect_plots(self, sample: Sample) -> EffectPlots:
        pass

    @abstractmethod
    def _moved(self) -> str:
        """What a single total stands for, as in "raises the odds of bad"."""

    @abstractmethod
    def _size_of(self, points: float) -> str:
        """What so many points of a single total amount to."""

    @abstractmethod
    def _outcome(self) -> Outcome:
        """What is averaged, where a single total's points do not amount to the same for every example."""

    def _has_even_points(self) -> bool:
        """Whether a point always amounts to the same."""
        return True

    @abstractmethod
    def _outcome_of(self, values: np.ndarray) -> str:
        """The answer for one row, as a sentence."""

    @abstractmethod
    def _evidence(self, rule: Rule, usual: float) -> list[str]:
        """What the examples that a rule covers are like, where `usual` is the same figure for all."""

    @abstractmethod
    def _summary_of(self, truth: np.ndarray, weights: np.ndarray) -> dict[str, str]:
        """The targets of some rows, as the cells of a table under their headings."""

    @abstractmethod
    def _distribution(self, values: np.ndarray, sample: Sample, conditions: list[Condition]) -> Picture:
        pass

    @abstractmethod
    def _prediction_plots(self, predictions: Predictions) -> list[Picture]:
        pass

    @abstractmethod
    def _badness(self, predictions: Predictions) -> np.ndarray:
        """Of each answer; 0 if it is right."""

    def _answer(self, predicted: Any, badness: float) -> str:
        return self._label(predicted)

    def _extras(self) -> dict[str, Any]:
        """Further values for the template."""
        return {}

    # The sections

    def _pictures(self, sample: Sample, rows: np.ndarray) -> list[Picture]:
        views = ((sample.truth[row], sample.view(row)[1]) for row in rows[:_EXAMPLES_A_RULE].tolist())
        return [Picture.of(pixels, self._label(truth), longest=112) for truth, pixels in views if pixels is not None]

    def _words(self, rule: Rule) -> list[str]:
        words = [f"{premise_in_words(rule, self.model.featurizer.meaning)}, {self._effect(rule)}."]
        if self.ruleset.is_counted and rule.coverage and self.ruleset.base_rates:
            words += self._evidence(rule, self.ruleset.base_rates[self.ruleset.classes.index(rule.label)])
        return words

    def _examples(self, sample: Sample, strengths: Callable[[np.ndarray], np.ndarray]) -> list[list[Picture]]:
        """The examples with the most of something, and those with the least, if examples have pictures."""
        rows = np.random.default_rng(0).permutation(len(sample.truth))[:_ROWS_SEARCHED]
        best_first = rows[np.argsort(-strengths(sample.values[:, rows]), kind="stable")]
        return [self._pictures(sample, best_first), self._pictures(sample, best_first[::-1])]

    def _rules(self) -> Iterator[dict[str, Any]]:
        for number in self.printer.other_rules[:_MOST_RULES]:
            rule = self.ruleset.rules[number]
            most: list[Picture] = []
            least: list[Picture] = []
            if self.sample is not None:
                most, least = self._examples(self.sample, lambda values: self.ruleset.predictor.matches(values)[number])  # noqa: B023
            premise = rule.premise(self.printer.name_list)
            yield {"number": number + 1, "premise": premise, "words": self._words(rule), "most": most, "least": least}

    def _effect_in_words(self, name: str, is_joined: bool) -> str:
        if self.sample is None:
            return ""
        dependence = PartialDependence.of(self.ruleset, name, self.sample.values, self.sample.weights)
        if len(self.printer.base) > 1:
            return classes_sentence(dependence, list(map(show, self.ruleset.classes)))
        if is_joined or not self._has_even_points():
            return average_sentence(dependence, self._outcome(), self.estimate.unit)
        return exact_sentence(dependence, self._moved(), self._size_of)

    def _about(self, name: str) -> dict[str, Any]:
        frequencies = self.estimate.frequencies
        return {
            "name": name,
            "meaning": self.model.featurizer.meaning(name),
            "frequency": frequencies.get(name, 0) if frequencies else None,
            "stand_ins": self.estimate.stand_ins.get(name, {}),
        }

    def _effects(self) -> Iterator[dict[str, Any]]:
        joined = {each.feature for rule in self.printer.other_rules for each in self.ruleset.rules[rule].conditions}
        plots = None if self.sample is None or not self.printer.effects else self._effect_plots(self.sample)
        for effect in self.printer.effects[:_MOST_FEATURES]:
            highest: list[Picture] = []
            lowest: list[Picture] = []
            table = self.printer.band_table(effect).without_empty_columns().rows
            if not has_numeric_axis(effect):
                table[1:] = [[f"{number}. {row[0]}", *row[1:]] for number, row in enumerate(table[1:], 1)]
            elif self.sample is not None:
                position = self.ruleset.predictor.features.index(effect.feature)
                highest, lowest = self._examples(self.sample, itemgetter(position))
            yield self._about(effect.feature) | {
                "words": self._effect_in_words(effect.feature, effect.feature in joined),
                "is_joined": effect.feature in joined,
                "plot": None if plots is None else plots.picture(effect),
                "table": table,
                "highest": highest,
                "lowest": lowest,
            }

    def _value_in_words(self, name: str, value: float) -> str:
        if np.isnan(value):
            return "(missing)"
        if name in self.ruleset.vocabularies:
            return [*map(show, self.ruleset.vocabularies[name]), "(any other)"][int(value)]
        return rounded(value, 5)

    def _slope_in_words(self, value_of: dict[str, float]) -> str:
        """How the points of the first value that lies on a slope are found."""
        for effect in self.printer.effects if len(self.printer.base) == 1 else ():
            value = value_of[effect.feature]
            band = effect.bands[effect.band_of(np.array([value]))[0]]
            if band.start != band.stop:
                (start,), (stop,) = band.start, band.stop
                way = (value - band.low) / (band.high - band.low)
                return (
                    f"{effect.feature} is {way:.0%} of the way from {show(band.low)} to {show(band.high)}, "
                    f"so its points are {way:.0%} of the way from {show(start)} to {show(stop)}."
                )
        return ""

    def _worked_example(self) -> dict[str, Any] | None:
        """One example's points, line by line."""
        ruleset = self.ruleset
        printer = self.printer
        if self.sample is None or not printer.effects or len(printer.base) > _MOST_EXAMPLE_CLASSES:
            return None
        values = self.sample.values[:, :1]
        entries = ruleset.predictor.matches(values)[:-1] * ruleset.printed_points
        base = np.array([points for _, points in printer.base])
        value_of = dict(zip(ruleset.predictor.features, values[:, 0].tolist(), strict=True))

        def line(title: str, features: Iterable[str], points: np.ndarray) -> list[str]:
            own = ", ".join(self._value_in_words(name, value_of[name]) for name in features)
            return [title, own, *(signed(float(rounded(each))) for each in points)]

        rows = [["", "value", *(map(show, printer.labels) if len(base) > 1 else ["points"])], line("base", (), base)]
        for effect in printer.effects:
            rows.append(line(effect.feature, [effect.feature], entries[list(effect.rules)].sum(axis=0)))
        for number in printer.other_rules:
            if entries[number].any():
                names = dict.fromkeys(each.feature for each in ruleset.rules[number].conditions)
                rows.append(line(f"rule {number + 1}", names, entries[number]))
        rows.append(line("total", (), base + entries.sum(axis=0)))
        name = self.sample.view(0)[0].replace("\\", "/").rpartition("/")[2]
        return {
            "name": name,
            "slope": self._slope_in_words(value_of),
            "table": rows,
            "outcome": self._outcome_of(values),
        }

    def _comparison(self) -> list[list[str]]:
        if self.baseline is None:
            return []
        rows = [["", "this model", self.baseline_name]]
        for name, figure in self.estimate.metrics.items():
            if name in self.baseline.metrics:
                rows.append(
                    [NAMES[name], with_interval(name, figure), with_interval(name, self.baseline.metrics[name])]
                )
        return rows

    def _against_rivals(self) -> Iterator[str]:
        metric = "roc_auc" if "roc_auc" in self.estimate.metrics else self.estimate.name
        ours, least, _ = self.estimate.metrics[metric]
        for name, rival in self.rivals.items():
            theirs = rival.metrics[metric][0]
            verdict = "does not beat" if ours <= theirs else "does not clearly beat"
            if least is not None and least > theirs:
                verdict = "beats"
            yield (
                f"The model {verdict} a linear one on {name}: its {NAMES[metric]} is "
                f"{with_interval(metric, self.estimate.metrics[metric])}, "
                f"against {with_interval(metric, rival.metrics[metric])}."
            )

    def _by_value(self, name: str, codes: np.ndarray, sample: Sample) -> list[list[str]]:
        """For the commonest values of a categorical feature, how many rows have each, and what their targets are."""
        names = [*map(show, self.ruleset.vocabularies[name]), "(other)", "(missing)"]
        codes = np.nan_to_num(codes, nan=-1).astype(int)
        rows = [["value", "rows", *self._summary_of(sample.truth, sample.weights)]]
        sizes = pd.Series(sample.weights).groupby(codes).sum()
        for code, size in sizes[sizes > 0].nlargest(_MOST_VALUES).items():
            summary = self._summary_of(sample.truth[codes == code], sample.weights[codes == code])
            rows.append([names[code], f"{size:,.0f}", *summary.values()])
        return rows

    def _features(self) -> Iterator[dict[str, Any]]:
        """Those that have no effect of their own."""
        ruleset = self.ruleset
        with_effects = {effect.feature for effect in self.printer.effects}
        names = dict.fromkeys(each.feature for each in ruleset.conditions if each.feature not in with_effects)
        for name in list(names)[:_MOST_FEATURES]:
            entry = self._about(name) | {"plot": None, "table": None}
            if self.sample is not None:
                values = self.sample.values[ruleset.predictor.features.index(name)]
                if name in ruleset.vocabularies:
                    entry["table"] = self._by_value(name, values, self.sample)
                else:
                    conditions = [each for each in ruleset.conditions if each.feature == name and each.is_numeric]
                    entry["plot"] = self._distribution(values, self.sample, conditions)
            yield entry

    def _plots(self) -> Iterator[Picture]:
        if self.size_path is not None:
            metric = NAMES[self.estimate.name]
            yield model_plots.size_path(self.size_path, self.ruleset.n_conditions, metric[0].upper() + metric[1:])
        if self.predictions is not None:
            yield from self._prediction_plots(self.predictions)

    def _mistakes(self) -> Iterator[dict[str, Any]]:
        if self.predictions is None:
            return
        badness = self._badness(self.predictions)
        shown: set[str] = set()  # an example may be tested several times
        for row in np.argsort(-badness, kind="stable")[: np.count_nonzero(badness)].tolist():
            name, pixels = self.predictions.view(row)
            if len(shown) == _MOST_MISTAKES:
                return
            if name in shown:
                continue
            shown.add(name)
            truth = self._label(self.predictions.truth[row])
            said = self._answer(self.predictions.predicted[row], badness[row])
            picture = None
            if pixels is not None:
                picture = Picture.of(pixels, f"{truth}, taken for {said}", name.replace("\\", "/").rpartition("/")[2])
            yield {"name": name, "truth": truth, "said": said, "picture": picture}

    def render(self) -> str:
        classes = list(self.estimate.by_class)
        n_rules = len(self.printer.other_rules)
        summary = f"This model {self._aim()}, using {counted(len(self.ruleset.features_used), 'feature')}"
        summary += f", with {counted(n_rules, 'rule')} on several at once." if n_rules and self.printer.effects else "."
        risks = self.printer.last_table()
        values = {
            "title": self.title,
            "model": self.model,
            "estimate": self.estimate,
            "summary": summary if len(self.ruleset) else NOTHING_FOUND,
            "comparison": self._comparison(),
            "rivals": list(self._against_rivals()),
            "effects": list(self._effects()),
            "n_effects": len(self.printer.effects),
            "n_rules": n_rules,
            "instructions": instructions(self.ruleset, self.printer),
            "base": [f"{signed(points)} for {show(label)}" for label, points in self.printer.base],
            "example": self._worked_example(),
            "risks": None if risks is None else risks.rows,
            "classes": classes,
            "rules": list(self._rules()),
            "features": list(self._features()),
            "plots": list(self._plots()),
            "confusions": commonest_confusions(classes, self.estimate.confusion),
            "mistakes": list(self._mistakes()),
            "context": "",
            "key": {},
            "legend": [],
            "overlays": [],
        }
        return fill("report/model.html.jinja", **values | self._extras())
