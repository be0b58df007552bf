"""A page about a saved model, for someone who did not fit it. Each task has a subclass."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from texture_gafs.evaluation.estimate import NAMES
from texture_gafs.report import model_plots
from texture_gafs.report.conditions import premise_in_words
from texture_gafs.report.page import commonest_confusions, fill
from texture_gafs.report.pictures import Picture
from texture_gafs.rules import Condition, Rule
from texture_gafs.rules.printing import list_names
from texture_gafs.values import counted, show

if TYPE_CHECKING:
    from texture_gafs.model import Model

View = Callable[[int], tuple[str, np.ndarray | None]]  # a row's name, and its picture if it has one
_MOST_RULES = 30
_MOST_FEATURES = 24
_MOST_VALUES = 12
_MOST_MISTAKES = 12
_EXAMPLES_A_RULE = 3
_ROWS_SEARCHED = 5000


@dataclass(frozen=True)
class Sample:
    """Rows that illustrate the rules. `values` is what the predictor reads, and `truth` numbers or positions."""

    values: np.ndarray
    truth: np.ndarray
    view: View


@dataclass(frozen=True)
class Predictions:
    """Answers on data that the rules had not seen, in the same form."""

    truth: np.ndarray
    predicted: np.ndarray
    probabilities: np.ndarray
    view: View


class ModelPage(ABC):
    def __init__(
        self,
        model: "Model",
        title: str,
        sample: Sample | None = None,
        predictions: Predictions | None = None,
        size_path: pd.DataFrame | None = None,
    ) -> None:
        assert model.estimate is not None
        self.model = model
        self.ruleset = model.ruleset
        self.estimate = model.estimate
        self.title = title
        self.sample = sample
        self.predictions = predictions
        self.size_path = size_path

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
    def _evidence(self, rule: Rule, usual: float) -> list[str]:
        """What the examples that a rule covers are like, where `usual` is the same figure for all."""

    @abstractmethod
    def _summary_of(self, truth: np.ndarray) -> dict[str, str]:
        """The targets of some rows, as the cells of a table under their headings."""

    @abstractmethod
    def _distribution(self, values: np.ndarray, truth: np.ndarray, conditions: list[Condition]) -> Picture:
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

    def _rules(self) -> list[dict[str, Any]]:
        names = list_names(self.ruleset)
        rules = self.ruleset.rules[:_MOST_RULES]
        entries: list[dict[str, Any]] = [
            {"premise": rule.premise(names.get), "words": self._words(rule), "most": [], "least": []} for rule in rules
        ]
        if self.sample is not None:
            rows = np.random.default_rng(0).permutation(len(self.sample.truth))[:_ROWS_SEARCHED]
            for entry, matches in zip(
                entries, self.ruleset.predictor.matches(self.sample.values[:, rows]), strict=False
            ):
                best_first = rows[np.argsort(-matches, kind="stable")]
                entry["most"] = self._pictures(self.sample, best_first)
                entry["least"] = self._pictures(self.sample, best_first[::-1])
        return entries

    def _by_value(self, name: str, codes: np.ndarray, truth: np.ndarray) -> list[list[str]]:
        """For the commonest values of a categorical feature, how many rows have each, and what their targets are."""
        names = [*map(show, self.ruleset.vocabularies[name]), "(other)", "(missing)"]
        codes = np.nan_to_num(codes, nan=-1).astype(int)
        rows = [["value", "rows", *self._summary_of(truth)]]
        for code, count in pd.Series(codes).value_counts().iloc[:_MOST_VALUES].items():
            rows.append([names[code], f"{count:,}", *self._summary_of(truth[codes == code]).values()])
        return rows

    def _features(self) -> Iterator[dict[str, Any]]:
        ruleset = self.ruleset
        frequencies = self.estimate.frequencies
        for name in list(dict.fromkeys(condition.feature for condition in ruleset.conditions))[:_MOST_FEATURES]:
            entry: dict[str, Any] = {
                "name": name,
                "meaning": self.model.featurizer.meaning(name),
                "frequency": frequencies.get(name, 0) if frequencies else None,
                "stand_ins": self.estimate.stand_ins.get(name, {}),
                "plot": None,
                "table": None,
            }
            if self.sample is not None:
                values = self.sample.values[ruleset.predictor.features.index(name)]
                if name in ruleset.vocabularies:
                    entry["table"] = self._by_value(name, values, self.sample.truth)
                else:
                    conditions = [each for each in ruleset.conditions if each.feature == name and each.is_numeric]
                    entry["plot"] = self._distribution(values, self.sample.truth, conditions)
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
        for row in np.argsort(-badness, kind="stable")[: min(_MOST_MISTAKES, np.count_nonzero(badness))].tolist():
            name, pixels = self.predictions.view(row)
            truth = self._label(self.predictions.truth[row])
            said = self._answer(self.predictions.predicted[row], badness[row])
            picture = None
            if pixels is not None:
                picture = Picture.of(pixels, f"{truth}, taken for {said}", name.replace("\\", "/").rpartition("/")[2])
            yield {"name": name, "truth": truth, "said": said, "picture": picture}

    def render(self) -> str:
        classes = list(self.estimate.by_class)
        size = f"{counted(len(self.ruleset), 'rule')} on {counted(len(self.ruleset.features_used), 'feature')}"
        values = {
            "title": self.title,
            "model": self.model,
            "estimate": self.estimate,
            "summary": f"This model {self._aim()} with {size}.",
            "classes": classes,
            "rules": self._rules(),
            "features": list(self._features()),
            "plots": list(self._plots()),
            "confusions": commonest_confusions(classes, self.estimate.confusion),
            "mistakes": list(self._mistakes()),
            "start": "",
            "key": {},
            "legend": [],
            "overlays": [],
        }
        return fill("model.html.jinja", **values | self._extras())
