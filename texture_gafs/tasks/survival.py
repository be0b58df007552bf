"""Predict the time to an event: a risk score, and the chance of lasting to stated times."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np

from texture_gafs import rules
from texture_gafs.evaluation.estimate import Estimate
from texture_gafs.evaluation.intervals import Figures, RestsOn, with_intervals
from texture_gafs.fitted_model import Columns, Extras, FittedModel
from texture_gafs.rules.ruleset.ruleset import RuleSet
from texture_gafs.stats.metrics import mean_of_defined
from texture_gafs.stats.sample_design import SampleDesign
from texture_gafs.stats.time_to_event import EVENT, brier_losses, checked_follow_up
from texture_gafs.tasks.answers import Answers
from texture_gafs.tasks.base import Settings
from texture_gafs.tasks.regression import NumberAnswers, NumberTask
from texture_gafs.tasks.row_task import Outcomes
from texture_gafs.utils.formatting import show

if TYPE_CHECKING:
    from texture_gafs.dataset import Fold
    from texture_gafs.report.model_page import ModelPage


@dataclass(frozen=True)
class SurvivalEstimate(Estimate):
    """`horizon` is the time at which the Brier score is taken."""

    task: Literal["survival"] = "survival"
    horizon: float = 0.0
    n_events: float = 0.0

    name: ClassVar[str] = "concordance"

    def _remarks(self) -> list[str]:
        brier = "The Brier score is that at" if "brier" in self.metrics else "A Brier score needs rows that outlast"
        lines = [f"There are {self.n_events:,.0f} events. {brier} time {show(self.horizon)}."]
        low = self.metrics[self.name][1]
        if low is None or low <= 0.5:
            lines.append("These data do not show that the model ranks better than chance.")
        return lines


class SurvivalAnswers(NumberAnswers):
    def truth(self, y: Any) -> tuple[np.ndarray, list[Any]]:
        return checked_follow_up(y), []

    def recounted(self, truth: np.ndarray, weights: np.ndarray | None) -> RuleSet:
        return super().recounted((truth["status"] == EVENT).astype(float), weights)


def usual_times(times: np.ndarray) -> tuple[float, ...]:
    """Round times near the quartiles of the follow-up. Some rows must outlast them, to show who had no event."""
    earlier = times[times < times.max()] if np.ptp(times) else times
    rounded = {float(f"{time:.2g}") for time in np.quantile(earlier, [0.25, 0.5, 0.75])}
    return tuple(sorted(time for time in rounded if 0 < time < times.max())) or (float(earlier.max()),)


@dataclass(frozen=True)
class Survival(NumberTask):
    """`times` are those that `predict` reports unless it is told others. The Brier score is taken at the middle one."""

    kind: Literal["survival"] = "survival"
    times: tuple[float, ...] = (1.0,)

    estimate_type = SurvivalEstimate
    answers_type = SurvivalAnswers
    metrics: ClassVar[tuple[str, ...]] = ("concordance",)

    @property
    def horizon(self) -> float:
        return self.times[len(self.times) // 2]

    def aim(self, target: str, y: np.ndarray) -> str:
        return f"the time to an event ({target})"

    def strata(self, y: np.ndarray) -> np.ndarray:
        return y["status"]

    def _new_learner(self, fold: "Fold", settings: Settings) -> Any:
        return rules.AQSurvival(max_rules=settings.plan.max_rules, **settings.plan.shape)

    def _at_horizon(self, ruleset: RuleSet, risks: np.ndarray) -> np.ndarray:
        return ruleset.survival(risks, [min(self.horizon, ruleset.baseline_hazard[-1][0])])

    def _predict_fold(self, ruleset: RuleSet, fold: "Fold") -> tuple[np.ndarray, np.ndarray]:
        risks = ruleset.predict(fold.X_test)
        return risks, self._at_horizon(ruleset, risks)

    def _probabilities_of(self, answers: Answers, n_classes: int) -> np.ndarray:
        return self._at_horizon(answers.ruleset, answers.predicted())

    def _baseline(self, fold: "Fold") -> tuple[np.ndarray, np.ndarray]:
        from texture_gafs.evaluation.baseline import cox_regression

        risks, survival = cox_regression(fold, self.horizon)
        return risks, survival[:, None]

    def _losses(self, outcomes: Outcomes) -> np.ndarray:
        return brier_losses(outcomes.truth, outcomes.probabilities[:, 0], self.horizon, outcomes.weights)

    def _headline(self, outcomes: Outcomes) -> float:
        return self.score(outcomes, [], SampleDesign.of(np.zeros(len(outcomes.rows)), outcomes.weights), "").accuracy

    def score(
        self, outcomes: Outcomes, classes: list[Any], design: SampleDesign, unit: str, widening: float = 1.0
    ) -> Estimate:
        from texture_gafs.stats.concordance import Concordance

        _, truth, risks, _, row_weights, folds = outcomes
        # Each fold's model has its own scale, so rows are ranked within a fold only.
        parts = [np.flatnonzero(folds == fold) for fold in np.unique(folds)]
        concordances = [(rows, Concordance(truth[rows], risks[rows])) for rows in parts]
        losses = self._losses(outcomes)

        def measure(weights: np.ndarray) -> Figures:
            return {
                (None, "concordance"): mean_of_defined([own(weights[rows]) for rows, own in concordances]),
                (None, "brier"): losses @ weights / weights.sum(),
            }

        is_event = truth["status"] == EVENT
        events = design.supports(is_event.astype(int), 2)[1]
        rests_on: RestsOn = {(None, "concordance"): [events, events]}  # an event is on both sides of the pairs
        metrics = {"concordance": (0.5, None, None)} | with_intervals(measure, design, rests_on, widening).get(None, {})
        n_events = float(row_weights @ is_event)
        return SurvivalEstimate(
            metrics["concordance"][0], unit=unit, metrics=metrics, horizon=self.horizon, n_events=n_events
        )

    def _page_type(self) -> type["ModelPage"]:
        from texture_gafs.report.survival_page import SurvivalPage

        return SurvivalPage

    def check(self, model: FittedModel) -> None:
        super().check(model)
        if not model.ruleset.baseline_hazard or not self.times:
            raise ValueError("a survival model needs a baseline hazard, and times to report")

    def _extra_columns(self, answers: Answers, extras: Extras) -> Columns:
        replace(extras, times=None).refuse("a model of the time to an event")
        last = answers.ruleset.baseline_hazard[-1][0]
        times = [time for time in self.times if time <= last] if extras.times is None else extras.times
        survival = answers.ruleset.survival(answers.predicted(), times)
        name, chances = ("incidence", 1 - survival) if answers.ruleset.has_competing_events else ("survival", survival)
        return {f"{name}_{show(float(time))}": own for time, own in zip(times, chances.T, strict=True)}
