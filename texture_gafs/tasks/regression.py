"""Predict a number: the sum of the rules' points."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np

from texture_gafs import rules
from texture_gafs.errors import InputError, check_choice
from texture_gafs.evaluation.estimate import Estimate
from texture_gafs.evaluation.intervals import Figures, with_intervals
from texture_gafs.fitted_model import AnyModel, Columns, Extras, FittedModel
from texture_gafs.rules.ruleset.columns import as_numbers
from texture_gafs.rules.ruleset.ruleset import RuleSet
from texture_gafs.stats.metrics import deviances, r2
from texture_gafs.stats.sample_design import SampleDesign
from texture_gafs.stats.time_to_event import as_plain_target
from texture_gafs.tasks.answers import Answers
from texture_gafs.tasks.base import FitRun, Settings
from texture_gafs.tasks.prediction_intervals import ErrorBands, Scale
from texture_gafs.tasks.row_task import Outcomes, RowTask, pooled, with_bank_costs

if TYPE_CHECKING:
    from texture_gafs.dataset import Dataset, Fold
    from texture_gafs.report.model_page import ModelPage

_ERROR_SCALES: dict[str, Scale] = {"squared_error": "linear", "poisson": "root", "gamma": "log"}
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


class NumberTask(RowTask):
    """The rules' points add up to one number."""

    answers_type = NumberAnswers
    metrics: ClassVar[tuple[str, ...]]  # that --metric may name

    def classes_among(self, y: np.ndarray) -> list[Any]:
        return []

    def settle(self, settings: Settings, dataset: "Dataset") -> Settings:
        if settings.plan.classifiers != ("aq",) or settings.plan.balanced:
            raise InputError("Numbers are learnt by the classifier aq, without --balanced.")
        if settings.goal.metric is not None:
            check_choice("--metric", settings.goal.metric, self.metrics)
        if settings.plan.pdo is not None or settings.plan.base_score is not None:
            raise InputError("--pdo and --base-score need two classes.")
        if settings.goal.moves_threshold:
            raise InputError("A threshold can be moved only for classes, with the classifier aq.")
        settings = with_bank_costs(settings, dataset)
        return replace(settings, plan=replace(settings.plan, component_prior=False))

    def _decide(self, ruleset: RuleSet, fold: "Fold", settings: Settings, offered: list[str]) -> RuleSet:
        return ruleset

    def _encode(self, y: np.ndarray, classes: list[Any]) -> np.ndarray:
        return y

    def as_numbers(self, y: np.ndarray) -> np.ndarray:
        return as_plain_target(y)[:, None]

    def check(self, model: FittedModel) -> None:
        super().check(model)
        if not model.ruleset.is_regression:
            raise ValueError("a regression needs rules whose decision is a sum")

    def predict_proba(self, model: FittedModel, X: Any, measurements: Any) -> np.ndarray:
        raise InputError(_NO_PROBABILITIES)


@dataclass(frozen=True)
class Regression(NumberTask):
    """`error_bands` are the errors on held-out rows, from which `predict` gives an interval."""

    kind: Literal["regression"] = "regression"
    loss: Literal["squared_error", "poisson", "gamma"] = "squared_error"
    error_bands: ErrorBands | None = None

    estimate_type = RegressionEstimate
    metrics: ClassVar[tuple[str, ...]] = ("r2", "rmse")

    def aim(self, target: str, y: np.ndarray) -> str:
        return f"the number {target}"

    def strata(self, y: np.ndarray) -> None:
        return None

    def _new_learner(self, fold: "Fold", settings: Settings) -> Any:
        loss = self.loss if fold.y.any() else "squared_error"  # a rare count may be 0 in all of a fold
        return rules.AQRegressor(loss=loss, max_rules=settings.plan.max_rules, **settings.plan.shape)

    def _decide(self, ruleset: RuleSet, fold: "Fold", settings: Settings, offered: list[str]) -> RuleSet:
        """The points go to the target, by its name."""
        target = fold.dataset.target
        named = tuple(replace(rule, points=((target, rule.weight),)) for rule in ruleset)
        return replace(ruleset, rules=named, classes=(target,))

    def _baseline(self, fold: "Fold") -> tuple[np.ndarray, np.ndarray]:
        from texture_gafs.evaluation import baseline

        model = baseline.fit_baseline(baseline.linear_regression(self.loss), fold, baseline.training_rows(fold))
        return model.predict(fold.X_test), np.zeros((len(fold.test), 0))

    def _predict_fold(self, ruleset: RuleSet, fold: "Fold") -> tuple[np.ndarray, np.ndarray]:
        return ruleset.predict(fold.X_test), np.zeros((len(fold.test), 0))

    def _losses(self, outcomes: Outcomes) -> np.ndarray:
        if self.loss == "squared_error":
            return np.square(outcomes.truth - outcomes.predicted)
        return deviances(outcomes.truth, outcomes.predicted, self.loss)

    def _headline(self, outcomes: Outcomes) -> float:
        return r2(outcomes.truth, outcomes.predicted, outcomes.weights)

    def score(
        self, outcomes: Outcomes, classes: list[Any], design: SampleDesign, unit: str, widening: float = 1.0
    ) -> Estimate:
        errors = outcomes.truth - outcomes.predicted
        own_deviances = self._losses(outcomes)

        def measure(weights: np.ndarray) -> Figures:
            shares = weights / weights.sum()
            figures: Figures = {
                (None, "r2"): r2(outcomes.truth, outcomes.predicted, weights),
                (None, "rmse"): np.sqrt(np.square(errors) @ shares),
                (None, "mae"): np.abs(errors) @ shares,
            }
            return figures if self.loss == "squared_error" else figures | {(None, "deviance"): own_deviances @ shares}

        metrics = with_intervals(measure, design, widening=widening)[None]
        metrics.setdefault("r2", (0.0, None, None))
        return RegressionEstimate(accuracy=metrics["r2"][0], unit=unit, metrics=metrics)

    def assess(self, run: FitRun[AnyModel]) -> AnyModel:
        dataset = run.fold.dataset
        rows, truth, predicted, *_ = pooled(run.results, dataset)
        bands = ErrorBands.of(truth, predicted, dataset.design(rows), _ERROR_SCALES[self.loss])
        return replace(super().assess(run), task=replace(self, error_bands=bands))

    def _page_type(self) -> type["ModelPage"]:
        from texture_gafs.report.regression_page import RegressionPage

        return RegressionPage

    def _extra_columns(self, answers: Answers, extras: Extras) -> Columns:
        if extras.probabilities:
            raise InputError(_NO_PROBABILITIES)
        replace(extras, interval=None).refuse("a model of a number")
        if extras.interval is None:
            return {}
        if self.error_bands is None or not answers.ruleset.is_counted:
            raise InputError(
                "This model was edited, interrupted or fitted by an earlier release: fit it again for --interval."
            )
        lower, upper = self.error_bands.around(answers.predicted(), extras.interval)
        return {"lower": lower if answers.ruleset.link == "identity" else lower.clip(0), "upper": upper}
