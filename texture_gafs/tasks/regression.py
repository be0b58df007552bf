"""Predict a number: the sum of the rules' points."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np

from texture_gafs import rules
from texture_gafs.errors import InputError, check_choice
from texture_gafs.evaluation.estimate import Estimate
from texture_gafs.evaluation.intervals import Figures, with_intervals
from texture_gafs.metrics import r2
from texture_gafs.rules.columns import as_numbers
from texture_gafs.rules.ruleset import RuleSet
from texture_gafs.tasks.answers import Answers
from texture_gafs.tasks.base import Columns, Settings
from texture_gafs.tasks.row_task import Outcomes, RowTask, with_bank_costs

if TYPE_CHECKING:
    from texture_gafs.dataset import Dataset, Fold
    from texture_gafs.model import Model
    from texture_gafs.report.model_page import ModelPage

_NO_PROBABILITIES = "This model predicts a number, which has no class probabilities."


@dataclass(frozen=True)
class RegressionEstimate(Estimate):
    task: Literal["regression"] = "regression"

    name: ClassVar[str] = "r2"

    def _remarks(self) -> list[str]:
        return ["That is no better than predicting the mean."] if self.accuracy <= 0 else []


class NumberAnswers(Answers):
    @cached_property
    def winners(self) -> np.ndarray:
        return np.zeros(self.owners[-1] + 1, np.intp)

    def predicted(self) -> np.ndarray:
        return self._mean_by_example(self.ruleset.predictor.predictions(self.values))

    def probabilities(self, n_classes: int = 0) -> np.ndarray:
        return np.zeros((len(self.winners), 0))

    def truth(self, y: Any) -> tuple[np.ndarray, list[Any]]:
        numbers = as_numbers(np.asarray(y), "y")
        if np.isnan(numbers).any():
            raise InputError("Every example needs a target.")
        return numbers, []

    def _accounts(self) -> Columns:
        if not self.is_pooled:
            return self.ruleset.explainer.accounts(self.values, self.winners)
        predicted = self.predicted()
        typical = self._row_with_least(np.abs(self.ruleset.predictor.predictions(self.values) - predicted[self.owners]))
        return self.ruleset.explainer.accounts(self.values[:, typical]) | {"prediction": predicted}


@dataclass(frozen=True)
class Regression(RowTask):
    kind: Literal["regression"] = "regression"

    estimate_type = RegressionEstimate
    answers_type = NumberAnswers

    def classes_among(self, y: np.ndarray) -> list[Any]:
        return []

    def strata(self, y: np.ndarray) -> None:
        return None

    def settle(self, settings: Settings, dataset: "Dataset") -> Settings:
        if settings.plan.classifiers != ("aq",) or settings.plan.balanced:
            raise InputError("Numbers are learnt by the classifier aq, without --balanced.")
        if settings.goal.metric is not None:
            check_choice("--metric", settings.goal.metric, ("r2", "rmse"))
        if settings.goal.moves_threshold:
            raise InputError("A threshold can be moved only for classes, with the classifier aq.")
        settings = with_bank_costs(settings, dataset)
        return replace(settings, plan=replace(settings.plan, component_prior=False))

    def _new_learner(self, fold: "Fold", settings: Settings) -> Any:
        return rules.AQRegressor(max_rules=settings.plan.max_rules, **settings.plan.shape)

    def _decide(self, ruleset: RuleSet, fold: "Fold", settings: Settings, offered: list[str]) -> RuleSet:
        """The points go to the target, by its name."""
        target = fold.dataset.target
        named = tuple(replace(rule, points=((target, rule.weight),)) for rule in ruleset)
        return replace(ruleset, rules=named, classes=(target,))

    def _baseline(self, fold: "Fold") -> tuple[np.ndarray, np.ndarray]:
        from texture_gafs.evaluation import baseline

        model = baseline.fit_baseline(baseline.ridge_regression(), fold, baseline.training_rows(fold))
        return model.predict(fold.X_test), np.zeros((len(fold.test), 0))

    def _encode(self, y: np.ndarray, classes: list[Any]) -> np.ndarray:
        return y

    def _as_series(self, y: np.ndarray) -> np.ndarray:
        return y[:, None]

    def _predict_fold(self, ruleset: RuleSet, fold: "Fold") -> tuple[np.ndarray, np.ndarray]:
        return ruleset.predict(fold.X_test), np.zeros((len(fold.test), 0))

    def _headline(self, outcomes: Outcomes) -> float:
        return r2(outcomes.truth, outcomes.predicted, outcomes.weights)

    def score(
        self, outcomes: Outcomes, classes: list[Any], blocks: np.ndarray, unit: str, widening: float = 1.0
    ) -> Estimate:
        errors = outcomes.truth - outcomes.predicted

        def measure(weights: np.ndarray) -> Figures:
            shares = weights / weights.sum()
            return {
                (None, "r2"): r2(outcomes.truth, outcomes.predicted, weights),
                (None, "rmse"): np.sqrt(np.square(errors) @ shares),
                (None, "mae"): np.abs(errors) @ shares,
            }

        metrics = with_intervals(measure, blocks, outcomes.weights, widening=widening)[None]
        metrics.setdefault("r2", (0.0, None, None))
        return RegressionEstimate(accuracy=metrics["r2"][0], unit=unit, metrics=metrics)

    def _page_type(self) -> type["ModelPage"]:
        from texture_gafs.report.regression_page import RegressionPage

        return RegressionPage

    def check(self, model: "Model") -> None:
        super().check(model)
        if not model.ruleset.is_regression:
            raise ValueError("a regression needs rules whose decision is a sum")

    def _probability_columns(self, answers: Answers) -> Columns:
        raise InputError(_NO_PROBABILITIES)

    def predict_proba(self, model: "Model", X: Any, measurements: Any) -> np.ndarray:
        raise InputError(_NO_PROBABILITIES)
