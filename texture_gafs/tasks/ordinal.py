"""Give each example one of some ordered grades, from one score and its cut points."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from texture_gafs.errors import InputError
from texture_gafs.tasks.base import Settings
from texture_gafs.tasks.classification import Classification, ClassificationEstimate

if TYPE_CHECKING:
    from texture_gafs.dataset import Dataset, Fold


@dataclass(frozen=True)
class GradingEstimate(ClassificationEstimate):
    task: Literal["ordinal"] = "ordinal"  # type: ignore[assignment]


@dataclass(frozen=True)
class Grading(Classification):
    """`grades` run from the lowest to the highest."""

    kind: Literal["ordinal"] = "ordinal"  # type: ignore[assignment]
    grades: tuple[str, ...] = ()

    estimate_type = GradingEstimate

    def settle(self, settings: Settings, dataset: "Dataset") -> Settings:
        if settings.plan.pdo is not None or settings.plan.base_score is not None:
            raise InputError("--pdo and --base-score need two classes, and these are ordered grades.")
        return super().settle(settings, dataset)

    def _new_learner(self, fold: "Fold", settings: Settings) -> Any:
        """Classic AQ and RIPPER know no order, and take the grades as classes."""
        learner = super()._new_learner(fold, settings)
        return learner.set_params(order=self.grades) if settings.plan.classifiers == ("aq",) else learner

    def _directions(self, fold: "Fold", directions: dict[str, int]) -> dict[str, int]:
        return directions
