"""A page about a saved model, for someone who did not fit it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.colors import to_hex

from texture_gafs.estimate import NAMES
from texture_gafs.model import Model
from texture_gafs.report import model_plots, wording
from texture_gafs.report.maps import class_colours
from texture_gafs.report.page import commonest_confusions, fill
from texture_gafs.report.pictures import Picture
from texture_gafs.rules.printing import list_names
from texture_gafs.values import as_text, rounded, show

View = Callable[[int], tuple[str, np.ndarray | None]]  # a row's name, and its picture if it has one
_MOST_RULES, _MOST_FEATURES, _MOST_VALUES, _MISTAKES, _EXAMPLES = 30, 24, 12, 12, 3


@dataclass(frozen=True)
class Examples:
    """`values` is what the model's predictor reads. `truth` holds positions in the estimate's classes, or numbers."""

    values: np.ndarray
    truth: np.ndarray
    view: View


@dataclass(frozen=True)
class Trials:
    """Answers on data that the rules had not seen, in the same form."""

    truth: np.ndarray
    predicted: np.ndarray
    probabilities: np.ndarray
    view: View


@dataclass
class ModelPage:
    model: Model
    title: str
    examples: Examples | None = None
    trials: Trials | None = None
    path: pd.DataFrame | None = None
    overlays: list[list[Picture]] = field(default_factory=list)

    def __post_init__(self) -> None:
        assert self.model.estimate is not None
        self._estimate, self._ruleset = self.model.estimate, self.model.ruleset
        self._classes = list(self._estimate.by_class)
        # With many classes, the colours go to those that are missed most.
        order = sorted(range(len(self._classes)), key=lambda label: self._estimate.recalls.get(self._classes[label], 2))
        self._colour_of = dict(zip(sorted(order[: len(model_plots.COLOURS)]), model_plots.COLOURS, strict=False))
        if self.overlays and len(self._classes) <= len(model_plots.COLOURS):  # then one key serves the maps too
            tints = np.nan_to_num(class_colours(self._classes), nan=0.2)
            self._colour_of = {label: to_hex(tuple(tint)) for label, tint in enumerate(tints.tolist())}

    def _label(self, value: Any) -> str:
        return self._classes[value] if self._classes else rounded(value)

    def _pictures(self, rows: np.ndarray) -> list[Picture]:
        assert self.examples is not None
        views = ((self.examples.truth[row], *self.examples.view(row)) for row in rows.tolist())
        return [Picture.of(pixels, self._label(truth), longest=112) for truth, _, pixels in views if pixels is not None]

    def _rules(self) -> Iterator[dict[str, Any]]:
        predictor, names = self._ruleset.predictor, list_names(self._ruleset)
        rows = np.random.default_rng(0).permutation(0 if self.examples is None else len(self.examples.truth))[:5000]
        matches = None if self.examples is None else predictor.matches(self.examples.values[:, rows])
        for number, rule in enumerate(self._ruleset.rules[:_MOST_RULES]):
            order = None if matches is None else rows[np.argsort(-matches[number], kind="stable")]
            most, least = ([] if order is None else self._pictures(order[::step][:_EXAMPLES]) for step in (1, -1))
            words = wording.in_words(rule, self._ruleset, self.model.input.meaning, self._estimate.unit)
            yield {"premise": rule.premise(names.get), "words": words, "most": most, "least": least}

    def _by_value(self, name: str, codes: np.ndarray, truth: np.ndarray) -> list[list[str]]:
        """For the commonest values, how many rows have each, and the classes' shares or the mean target."""
        names = [*map(show, self._ruleset.vocabularies[name]), "(other)", "(missing)"]
        rows = [["value", "rows", *([self._classes[label] for label in self._colour_of] or ["mean"])]]
        for code, count in (
            pd.Series(np.nan_to_num(codes, nan=-1).astype(int)).value_counts().iloc[:_MOST_VALUES].items()
        ):
            own = truth[np.nan_to_num(codes, nan=-1) == code]
            rows.append(
                [
                    names[code],
                    f"{count:,}",
                    *([f"{np.mean(own == label):.0%}" for label in self._colour_of] or [rounded(own.mean())]),
                ]
            )
        return rows

    def _features(self) -> Iterator[dict[str, Any]]:
        estimate, ruleset = self._estimate, self._ruleset
        for name in list(dict.fromkeys(each.feature for each in ruleset.conditions))[:_MOST_FEATURES]:
            found: dict[str, Any] = {
                "name": name,
                "meaning": self.model.input.meaning(name),
                "plot": None,
                "table": None,
            }
            if self.examples is not None:
                values, truth = self.examples.values[ruleset.predictor.features.index(name)], self.examples.truth
                if name in ruleset.vocabularies:
                    found["table"] = self._by_value(name, values, truth)
                else:
                    rows_of = (
                        {model_plots.OTHERS: ~np.isin(truth, list(self._colour_of))}
                        if len(self._classes) > len(self._colour_of)
                        else {}
                    )
                    rows_of |= {colour: truth == label for label, colour in self._colour_of.items()}
                    conditions = [each for each in ruleset.conditions if each.feature == name and each.is_numeric]
                    found["plot"] = model_plots.distribution(
                        values, rows_of, None if self._classes else truth, conditions
                    )
            yield found | {
                "frequency": estimate.frequencies.get(name, 0) if estimate.frequencies else None,
                "stand_ins": estimate.stand_ins.get(name, {}),
            }

    def _plots(self) -> Iterator[Picture]:
        if self.path is not None:
            name = NAMES[self._estimate.name]
            yield model_plots.size_path(self.path, self._ruleset.n_conditions, name[0].upper() + name[1:])
        if (trials := self.trials) is not None and self._classes:
            yield from model_plots.class_curves(trials.truth, trials.probabilities, self._colour_of)
        elif trials is not None:
            yield model_plots.fit_of_numbers(trials.truth, trials.predicted)

    def _mistakes(self) -> Iterator[dict[str, Any]]:
        if (trials := self.trials) is None:
            return
        if self._classes:
            sureness = trials.probabilities[np.arange(len(trials.truth)), trials.predicted]
            badness = (trials.predicted != trials.truth) * (1e-9 + sureness)
        else:
            badness = np.abs(trials.predicted - trials.truth)
        for row in np.argsort(-badness, kind="stable")[: min(_MISTAKES, np.count_nonzero(badness))].tolist():
            (name, pixels), truth = trials.view(row), self._label(trials.truth[row])
            said = self._label(trials.predicted[row]) + (f" ({badness[row]:.0%})" if self._classes else "")
            picture = (
                None
                if pixels is None
                else Picture.of(pixels, f"{truth}, taken for {said}", name.replace("\\", "/").rpartition("/")[2])
            )
            yield {"name": name, "truth": truth, "said": said, "picture": picture}

    def render(self) -> str:
        ruleset, estimate = self._ruleset, self._estimate
        aim = (
            f"predicts {as_text(ruleset.classes[0])}"
            if ruleset.is_regression
            else f"tells {len(ruleset.classes)} classes apart"
        )
        size = (
            f"{len(ruleset)} rule{'s' * (len(ruleset) > 1)} on {len(ruleset.features_used)} "
            f"feature{'s' * (len(ruleset.features_used) > 1)}"
        )
        return fill(
            "model.html.jinja",
            title=self.title,
            model=self.model,
            estimate=estimate,
            summary=f"This model {aim} with {size}.",
            classes=self._classes,
            key={self._classes[label]: colour for label, colour in self._colour_of.items()},
            rules=list(self._rules()),
            features=list(self._features()),
            plots=list(self._plots()),
            confusions=commonest_confusions(self._classes, estimate.confusion),
            mistakes=list(self._mistakes()),
            overlays=self.overlays,
        )
