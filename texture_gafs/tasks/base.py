"""What every task does to be fitted, in the order in which `fit` asks for it."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, NamedTuple

import numpy as np

from texture_gafs.errors import InputError
from texture_gafs.fitted_model import AnyModel, FittedModel, FittedTask, Page
from texture_gafs.rules.ruleset.ruleset import RuleSet
from texture_gafs.stats.novelty import Novelty

if TYPE_CHECKING:
    from texture_gafs.dataset import Dataset, Fold
    from texture_gafs.evaluation.methods import Plan
    from texture_gafs.tasks.metric_and_threshold import Goal


@dataclass(frozen=True)
class Settings:
    """What `fit` was asked for. `given` names the limits and outputs that were set."""

    plan: "Plan"
    goal: "Goal"
    given: tuple[str, ...] = ()


class Learnt(NamedTuple):
    """What one fold taught. `task` has any post-processing that was chosen, and `rows` are those that the rules saw.

    `method` is the selection that ran, if any did.
    """

    ruleset: RuleSet
    task: "Task"
    rows: np.ndarray
    is_interrupted: bool = False
    novelty: Novelty | None = None
    method: str = ""


@dataclass(frozen=True)
class FitRun(Generic[AnyModel]):
    """All that one `fit` found.

    Attributes
    ----------
    model, fold, rows : the model that is kept, its fold, and the dataset's rows that its rules saw
    results : what `Task.test` gave in each outer fold
    cross_validate : gives the same for another dataset
    """

    model: AnyModel
    fold: "Fold"
    rows: np.ndarray
    settings: Settings
    results: list[Any]
    cross_validate: Callable[["Dataset"], list[Any]]
    n_jobs: int | None


class Task(FittedTask):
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
    def test(self, model: FittedModel, fold: "Fold") -> Any:
        """What a fold's model does on its test rows."""

    @abstractmethod
    def complete(self, model: AnyModel, fold: "Fold") -> AnyModel:
        """Add what only the model that is kept needs, or refuse it if it has learnt nothing."""

    @abstractmethod
    def assess(self, run: FitRun[AnyModel]) -> AnyModel:
        """The model with its estimate."""

    @abstractmethod
    def page(self, run: FitRun) -> Page:
        """The report of a finished run."""
