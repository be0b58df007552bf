"""What every task does, in the order in which `fit`, `predict`, `evaluate` and `map` ask for it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Protocol

import numpy as np

from texture_gafs.errors import InputError
from texture_gafs.evaluation.estimate import Estimate
from texture_gafs.legend import Legend
from texture_gafs.maps.strip import Strip
from texture_gafs.novelty import Novelty
from texture_gafs.rules.instructions import NOTHING_FOUND
from texture_gafs.rules.ruleset import RuleSet
from texture_gafs.sample_design import SampleDesign
from texture_gafs.values import counted

if TYPE_CHECKING:
    from texture_gafs.dataset import Dataset, Fold
    from texture_gafs.evaluation.methods import Plan
    from texture_gafs.model import Model
    from texture_gafs.tasks.goals import Goal

Columns = dict[str, np.ndarray]


class Page(Protocol):
    def render(self) -> str:
        """A report, as HTML."""


@dataclass(frozen=True)
class Settings:
    """What `fit` was asked for. `given` names the limits and outputs that were set."""

    plan: "Plan"
    goal: "Goal"
    given: tuple[str, ...] = ()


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


class Learnt(NamedTuple):
    """What one fold taught. `task` has any post-processing that was chosen, and `rows` are those that the rules saw."""

    ruleset: RuleSet
    task: "Task"
    rows: np.ndarray
    is_interrupted: bool = False
    novelty: Novelty | None = None


@dataclass(frozen=True)
class FitRun:
    """All that one `fit` found.

    Attributes
    ----------
    model, fold, rows : the model that is kept, its fold, and the dataset's rows that its rules saw
    results : what `Task.test` gave in each outer fold
    cross_validate : gives the same for another dataset
    """

    model: "Model"
    fold: "Fold"
    rows: np.ndarray
    settings: Settings
    results: list[Any]
    cross_validate: Callable[["Dataset"], list[Any]]
    n_jobs: int | None


@dataclass(frozen=True)
class LabelledData:
    """New examples to score a model on. Rows that share one of the `blocks` are left out together."""

    X: Any
    y: Any
    blocks: np.ndarray
    measurements: Any = None
    weights: np.ndarray | None = None
    are_counts: bool = False
    is_clustered: bool = False
    title: str = ""
    name: Callable[[int], str] = "row {}".format
    picture: Callable[[int], np.ndarray] | None = None

    @property
    def design(self) -> SampleDesign:
        ones = np.ones(len(self.blocks))
        weights = ones if self.weights is None else self.weights
        return SampleDesign(self.blocks, weights, weights if self.are_counts else ones, self.is_clustered)

    def view(self, row: int) -> tuple[str, np.ndarray | None]:
        return self.name(row), None if self.picture is None else self.picture(row)


class Review(NamedTuple):
    """A model on new labelled data.

    Attributes
    ----------
    model : the same, with the estimate and the rules' counts of these data
    has_counts : False if the task does not count its rules on new data
    unfamiliar : the share of the examples that are
    page : makes the report
    """

    model: "Model"
    has_counts: bool
    unfamiliar: float | None
    page: Callable[[], Page]


class Task(ABC):
    """Each kind is a frozen dataclass, which the model's file holds as it is."""

    estimate_type: ClassVar[type[Estimate]]
    map_scores: ClassVar[str] = "probabilities"  # what the scores of its maps are

    # The targets

    def classes_among(self, y: np.ndarray) -> list[Any]:
        return sorted(set(y))

    def aim(self, target: str, y: np.ndarray) -> str:
        """What is predicted, in words."""
        return f"{len(self.classes_among(y))} classes of {target}"

    def strata(self, y: np.ndarray) -> np.ndarray | None:
        """What the folds are stratified by."""
        return y

    def comparison_notes(self) -> list[str]:
        """`compare` runs classifiers on the examples' labels. A task that has none refuses."""
        raise InputError("compare needs classes. `fit` takes a numeric target, or one class.")

    # Fitting

    @abstractmethod
    def settle(self, settings: Settings, dataset: "Dataset") -> Settings:
        """Refuse the settings that do not apply, and fill in this task's defaults."""

    @abstractmethod
    def learn(self, fold: "Fold", settings: Settings, **search: Any) -> Learnt:
        """Select features and learn rules on a fold's training rows. `search` holds settings of the selector."""

    @abstractmethod
    def test(self, model: "Model", fold: "Fold") -> Any:
        """What a fold's model does on its test rows."""

    @abstractmethod
    def complete(self, model: "Model", fold: "Fold") -> "Model":
        """Add what only the model that is kept needs, or refuse it if it has learnt nothing."""

    @abstractmethod
    def assess(self, run: FitRun) -> "Model":
        """The model with its estimate."""

    @abstractmethod
    def page(self, run: FitRun) -> Page:
        """The report of a finished run."""

    # Using

    @abstractmethod
    def check(self, model: "Model") -> None:
        """Raise a ValueError if the parts of a model that was read from a file do not suit this task."""

    def classes(self, ruleset: RuleSet) -> tuple[Any, ...]:
        """Those that `predict` and `map` choose among."""
        return ruleset.classes

    @abstractmethod
    def predict(self, model: "Model", X: Any, measurements: Any, extras: Extras) -> Columns:
        """A row for each example."""

    @abstractmethod
    def column_names(self, model: "Model", extras: Extras) -> list[str]:
        """Those that `predict` gives, before there is any example."""

    def predict_proba(self, model: "Model", X: Any, measurements: Any) -> np.ndarray:
        raise InputError("This model labels pixels, so its probabilities are those of `map_strips`.")

    @abstractmethod
    def evaluate(self, model: "Model", data: LabelledData) -> Estimate:
        """The figures alone."""

    @abstractmethod
    def review(self, model: "Model", data: LabelledData) -> Review:
        """The figures, with all else that the command `evaluate` shows."""

    def map_strips(self, model: "Model", image: Any, step: int | None, n_jobs: int | None) -> Iterator[Strip]:
        raise InputError("Only a model that classifies by texture features alone can map an image.")

    def map(self, model: "Model", image: Any, step: int | None, n_jobs: int | None) -> np.ndarray:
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

    def features_shown(self, model: "Model") -> list[str]:
        return model.ruleset.features_used

    def postprocessing(self) -> list[str]:
        """What happens to the rules' probabilities before they become an answer."""
        return []

    def describe(self, model: "Model") -> list[str]:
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

    def describe_as_html(self, model: "Model") -> tuple[list[str], str]:
        """For a notebook: some lines of text, and then HTML."""
        sentences = [] if model.estimate is None else model.estimate.sentences()
        return [*sentences, *model.feature_lines()], model.ruleset._repr_html_()

    def exported_rules(self, model: "Model") -> RuleSet:
        return model.ruleset
