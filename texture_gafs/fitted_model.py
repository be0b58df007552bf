"""A model in use, and what it asks of its task. Each refers to the other, so they share this module."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from html import escape
from typing import TYPE_CHECKING, Any, ClassVar, Generic, NamedTuple, Protocol, TypeVar

import numpy as np

from texture_gafs import __version__
from texture_gafs.datatypes.legend import Legend
from texture_gafs.errors import InputError, check_choice, listed
from texture_gafs.evaluation.estimate import Estimate
from texture_gafs.evaluation.labelled_data import LabelledData
from texture_gafs.features.featurizers import Featurizer
from texture_gafs.maps.strip import Strip
from texture_gafs.rules.ruleset import exports
from texture_gafs.rules.ruleset.footnotes import NOTHING_FOUND
from texture_gafs.rules.ruleset.ruleset import RuleSet
from texture_gafs.stats.novelty import Novelty
from texture_gafs.stats.overlap import RowSketch
from texture_gafs.utils.formatting import counted, show

if TYPE_CHECKING:
    import pandas as pd

Columns = dict[str, np.ndarray]
AnyModel = TypeVar("AnyModel", bound="FittedModel")


class Page(Protocol):
    def render(self) -> str:
        """A report, as HTML."""


@dataclass(frozen=True)
class Extras:
    """What `predict` was asked for beyond its usual columns."""

    probabilities: bool = False
    interval: float | None = None
    times: Sequence[float] | None = None

    def refuse(self, kind_of_model: str) -> None:
        for name, value in vars(self).items():
            if value is not None and value is not False:
                raise InputError(f"--{name} does not apply to {kind_of_model}.")


class Review(NamedTuple, Generic[AnyModel]):
    """A model on new labelled data.

    Attributes
    ----------
    model : the same, with the estimate and the rules' counts of these data
    has_counts : False if the task does not count its rules on new data
    unfamiliar : the share of the examples that are
    page : makes the report
    """

    model: AnyModel
    has_counts: bool
    unfamiliar: float | None
    page: Callable[[], Page]


class FittedTask(ABC):
    """Turns the rules' points into answers. Each kind is a frozen dataclass, which the model's file holds as it is."""

    kind: str
    estimate_type: ClassVar[type[Estimate]]
    map_scores: ClassVar[str] = "probabilities"  # what the scores of its maps are

    # Using

    @abstractmethod
    def check(self, model: "FittedModel") -> None:
        """Raise a ValueError if the parts of a model that was read from a file do not suit this task."""

    def classes(self, ruleset: RuleSet) -> tuple[Any, ...]:
        """Those that `predict` and `map` choose among."""
        return ruleset.classes

    @abstractmethod
    def predict(self, model: "FittedModel", X: Any, measurements: Any, extras: Extras) -> Columns:
        """A row for each example."""

    @abstractmethod
    def column_names(self, model: "FittedModel", extras: Extras) -> list[str]:
        """Those that `predict` gives, before there is any example."""

    def predict_proba(self, model: "FittedModel", X: Any, measurements: Any) -> np.ndarray:
        raise InputError("This model labels pixels, so its probabilities are those of `map_strips`.")

    @abstractmethod
    def evaluate(self, model: "FittedModel", data: LabelledData) -> Estimate:
        """The figures alone."""

    @abstractmethod
    def review(self, model: AnyModel, data: LabelledData) -> Review[AnyModel]:
        """The figures, with all else that the command `evaluate` shows."""

    def map_strips(self, model: "FittedModel", image: Any, step: int | None, n_jobs: int | None) -> Iterator[Strip]:
        raise InputError("Only a model that classifies by texture features alone can map an image.")

    def map(self, model: "FittedModel", image: Any, step: int | None, n_jobs: int | None) -> np.ndarray:
        labels = np.empty(np.shape(getattr(image, "pixels", image))[:2], np.int16)
        top = 0
        for strip in self.map_strips(model, image, step, n_jobs):
            labels[top : top + len(strip.labels)] = strip.labels
            top += len(strip.labels)
        return labels

    def stored_scores(self, scores: np.ndarray) -> np.ndarray:
        """A map's scores as its file holds them."""
        return (255 * scores + 0.5).astype(np.uint8)

    # Describing

    def legend_of(self, ruleset: RuleSet) -> Legend:
        return Legend.of_classes(self.classes(ruleset))

    def features_shown(self, model: "FittedModel") -> list[str]:
        return model.ruleset.features_used

    def postprocessing(self) -> list[str]:
        """What happens to the rules' probabilities before they become an answer."""
        return []

    def describe(self, model: "FittedModel") -> list[str]:
        """The printed model, after its features."""
        ruleset = model.ruleset
        lines = [
            f"Rules ({len(ruleset)}, with {counted(ruleset.n_conditions, 'condition')}):",
            str(ruleset),
            *self.postprocessing(),
        ]
        if not len(ruleset):
            lines.insert(0, NOTHING_FOUND)
        if not ruleset.is_counted:
            lines.append(
                "Edited since it was measured: its counts and estimate are out of date until `evaluate` renews them."
            )
        if model.estimate is not None:
            lines += ["", str(model.estimate)]
        return lines

    def describe_as_html(self, model: "FittedModel") -> tuple[list[str], str]:
        """For a notebook: some lines of text, and then HTML."""
        sentences = [] if model.estimate is None else model.estimate.sentences()
        return [*sentences, *model.feature_lines()], model.ruleset._repr_html_()

    def exported_rules(self, model: "FittedModel") -> RuleSet:
        return model.ruleset


@dataclass(frozen=True)
class FittedModel:
    """All of a `Model` but its file, which must know every kind of task. Tasks and reports use this."""

    ruleset: RuleSet
    featurizer: Featurizer
    task: FittedTask
    estimate: Estimate | None = None
    novelty: Novelty | None = None
    written_by: str = f"texture-gafs {__version__}"
    training_rows: RowSketch | None = None

    @property
    def classes(self) -> tuple[Any, ...]:
        """Those that `predict` and `map` choose among."""
        return self.task.classes(self.ruleset)

    @property
    def legend(self) -> Legend:
        """Each class's colour in a map and, if it was learnt from masks, what it was drawn as."""
        return self.task.legend_of(self.ruleset)

    @cached_property
    def needed(self) -> list[str]:
        """The features that are computed."""
        watched = () if self.novelty is None else self.novelty.features
        return self.featurizer.needed(self.ruleset.features_used, watched) or list(self.ruleset.feature_names[:1])

    # Using

    def columns(self, X: Any, measurements: Any = None, **extras: Any) -> Columns:
        """`predict` as plain arrays."""
        return self.task.predict(self, X, measurements, Extras(**extras))

    def predict(self, X: Any, measurements: Any = None, **extras: Any) -> "pd.DataFrame":
        """A row for each image, or each row of a table.

        Parameters
        ----------
        **extras
            `probabilities=True` adds each class's. For a number, `interval=0.9` adds `lower` and `upper`. For the time
            to an event, `times` are those at which the chance of survival is given.

        Returns
        -------
        DataFrame
            `prediction` and `confidence`; the deciding `rule`, with its `rule_number`, `match` and what was `missed`;
            the `reasons`, which are the largest contributions;
            and whether the example is `unfamiliar`, with what is `out_of_range`. Then the confidence is at most chance.
            An image that is read by patches gets their mean probabilities, and the account of the most telling one.
        """
        import pandas as pd

        return pd.DataFrame(
            self.columns(X, measurements, **extras), X.index if isinstance(X, pd.DataFrame) else None, copy=False
        )

    def predict_proba(self, X: Any, measurements: Any = None) -> np.ndarray:
        """Examples × classes: the rules' own probabilities, which know nothing of being unfamiliar."""
        return self.task.predict_proba(self, X, measurements)

    def evaluate(self, X: Any, y: Any, measurements: Any = None, groups: Any = None) -> Estimate:
        """Figures on labelled data. For a model of pixels, y holds label images with values as `map` gives them."""
        n_examples = len(next(iter(X.values())) if isinstance(X, dict) else X)
        if n_examples != len(y):
            raise InputError(f"There are {len(y)} labels for {n_examples} examples.")
        blocks = np.arange(len(y)) if groups is None else np.unique(groups, return_inverse=True)[1]
        return self.task.evaluate(self, LabelledData(X, y, blocks, measurements, is_clustered=groups is not None))

    def map_strips(self, image: Any, step: int | None = None, n_jobs: int | None = None) -> Iterator[Strip]:
        """`map` a few rows at a time, with each class's probabilities and what is unfamiliar."""
        return self.task.map_strips(self, image, step, n_jobs)

    def map(self, image: Any, step: int | None = None, n_jobs: int | None = None) -> np.ndarray:
        """Each pixel's class, as a position in `classes`; −1 where the pixel is left out.

        A model of patches classifies windows `step` apart. For a binary mask, 0 is the background and 1 the object.
        """
        return self.task.map(self, image, step, n_jobs)

    # Describing

    def _facts_about(self, name: str) -> list[str]:
        facts = [self.featurizer.meaning(name)]
        if self.estimate is not None:
            if self.estimate.frequencies:
                facts.append(f"chosen in {self.estimate.frequencies.get(name, 0):.0%} of the splits")
            stand_ins = self.estimate.stand_ins.get(name, {})
            if stand_ins:
                others = (f"{show(other)} ({likeness:.2f})" for other, likeness in stand_ins.items())
                facts.append(f"stand-ins: {', '.join(others)}")
        return list(filter(None, facts))

    def feature_lines(self) -> list[str]:
        """Each feature's meaning, how often it was chosen, and what could stand in for it."""
        facts = {name: self._facts_about(name) for name in self.ruleset.features_used}
        lines = [f"{show(name)}: {'; '.join(own)}" for name, own in facts.items() if own]
        if self.estimate is not None and self.estimate.selection:
            lines.append(f"Chosen by {self.estimate.selection}.")
        if self.estimate is not None and self.estimate.relevant is not None:
            relevant = list(map(show, self.estimate.relevant))
            lines.append(f"Shown to be relevant ({len(relevant)}): {listed(relevant, 30) or 'none'}")
        return lines

    def __str__(self) -> str:
        names = self.task.features_shown(self)
        heading = f"Features ({len(names)}): {', '.join(map(show, names))}"
        return "\n".join([heading, *(f"  {line}" for line in self.feature_lines()), *self.task.describe(self)])

    def _repr_html_(self) -> str:
        lines, table = self.task.describe_as_html(self)
        return f"<p>{'<br>'.join(map(escape, lines))}</p>{table}"

    def export(self, form: str, table: str = "data") -> str | bytes:
        """As "python", "sql" or "onnx". That of an image model starts with how its features are computed."""
        check_choice("The form", form, exports.FORMS)
        ruleset = self.task.exported_rules(self)
        meanings = {name: self.featurizer.meaning(name) for name in ruleset.features_used}
        notes = [
            f"Exported by texture-gafs {__version__}.",
            *self.featurizer.method(),
            *self.task.postprocessing(),
            *(f"{name}: {meaning}." for name, meaning in meanings.items() if meaning),
        ]
        return exports.FORMS[form].write(ruleset, [ascii(note)[1:-1] for note in notes], table)
