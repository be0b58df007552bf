"""Give each example a class: the one to which the rules give the most points."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple

import numpy as np

from texture_gafs import evaluation
from texture_gafs.errors import InputError, listed, notify
from texture_gafs.evaluation.estimate import Estimate, with_interval
from texture_gafs.evaluation.intervals import Figures, add_class_shares, with_intervals
from texture_gafs.evaluation.labelled_data import LabelledData
from texture_gafs.fitted_model import AnyModel, Columns, Extras, FittedModel, Review
from texture_gafs.maps.strip import Strip
from texture_gafs.rules.ruleset.ruleset import RuleSet
from texture_gafs.stats.metrics import (
    LEAST_PROBABILITY,
    area_under_precision,
    area_under_roc,
    class_metrics,
    mean_of_defined,
)
from texture_gafs.stats.sample_design import SampleDesign
from texture_gafs.tasks.answers import Answers
from texture_gafs.tasks.base import Settings
from texture_gafs.tasks.calibration import tempered
from texture_gafs.tasks.label_matching import positions_among
from texture_gafs.tasks.row_task import Outcomes, RowTask, with_bank_costs
from texture_gafs.utils.formatting import as_text, show

if TYPE_CHECKING:
    from texture_gafs.criteria import Criterion
    from texture_gafs.dataset import Dataset, Fold
    from texture_gafs.report.model_page import ModelPage

_RARE = 0.2  # of an even share: below this, a class hardly shows in plain accuracy


@dataclass(frozen=True)
class ClassificationEstimate(Estimate):
    task: Literal["classification"] = "classification"

    @property
    def rare_class(self) -> tuple[str, float] | None:
        """The rarest class and its share, if that is far below an even one."""
        sizes = {label: sum(row) for label, row in zip(self.by_class, self.confusion, strict=True) if sum(row)}
        if len(sizes) < 2:
            return None
        size, label = min((size, label) for label, size in sizes.items())
        share = size / sum(sizes.values())
        return (label, share) if share < _RARE / len(self.by_class) else None

    def _leading(self) -> list[str]:
        if self.rare_class is None or self.metric != "accuracy":
            return super()._leading()
        telling = ["average_precision", "balanced_accuracy"] if len(self.confusion) == 2 else ["balanced_accuracy"]
        return [name for name in telling if name in self.metrics]

    def _remarks(self) -> list[str]:
        lines = []
        if self.rare_class is not None:
            label, share = self.rare_class
            figures = ", ".join(
                f"{name} {with_interval(name, figure)}" for name, figure in self.by_class[label].items()
            )
            lines.append(f"The rarest class, {show(label)}, is {share:.1%} of the {self.unit}: {figures}.")
        low = self.metrics.get("roc_auc", (1, 1, 1))[1]
        if low is None or low <= 0.5:
            lines.append("These data do not show that the model ranks better than chance.")
        lines.append(f"Majority-class baseline: {self.commonest:.1%}.")
        weak = [f"{show(label)} ({recall:.0%})" for label, recall in self.recalls.items() if recall < 0.5]
        if weak:
            lines.append(f"Recall is below 50% for: {listed(weak, 10)}.")
        return lines


class ClassAnswers(Answers):
    @cached_property
    def _mean_probabilities(self) -> np.ndarray:
        """Classes × examples."""
        return self._mean_by_example(self.ruleset.predictor.probabilities(self.values))

    @cached_property
    def winners(self) -> np.ndarray:
        predictor = self.ruleset.predictor
        if not self.is_pooled:
            return predictor.positions(self.values)
        return (self._mean_probabilities * np.exp(predictor.offsets * predictor.unit)).argmax(axis=0)

    def predicted(self) -> np.ndarray:
        return self.winners

    def probabilities(self, n_classes: int = 0) -> np.ndarray:
        n_unknown = n_classes - len(self.ruleset.classes)
        return (
            np.pad(self._mean_probabilities.T, ((0, 0), (0, n_unknown)))
            if n_unknown > 0
            else self._mean_probabilities.T
        )

    def truth(self, y: Any) -> tuple[np.ndarray, list[Any]]:
        known = self.ruleset.classes
        positions, classes = positions_among(known, y)
        if positions.min() >= len(known):
            raise InputError(
                f"The labels are {listed(classes[len(known) :])}, but the model's classes are {listed(known)}."
            )
        return positions, classes

    def _accounts(self) -> Columns:
        if not self.is_pooled:
            return self.ruleset.explainer.accounts(self.values, self.winners)
        by_row = self.ruleset.predictor.probabilities(self.values)
        surest = self._row_with_least(-by_row[self.winners[self.owners], np.arange(len(self.owners))])
        confidence = self._mean_probabilities[self.winners, np.arange(len(surest))]
        return self.ruleset.explainer.accounts(self.values[:, surest], self.winners) | {"confidence": confidence}

    def columns(self) -> Columns:
        """The confidence of an unfamiliar example is at most chance."""
        columns = super().columns()
        capped = np.minimum(columns["confidence"], 1 / len(self.ruleset.classes))
        return columns | {"confidence": np.where(columns["unfamiliar"], capped, columns["confidence"])}

    def recounted(self, truth: np.ndarray, weights: np.ndarray | None) -> RuleSet:
        return super().recounted(np.where(truth < len(self.ruleset.classes), truth, -1), weights)


class _Ranking(NamedTuple):
    """Some rows, sorted once for many weightings. Each probability has two bins: positives, then negatives."""

    rows: np.ndarray
    bins: np.ndarray

    @classmethod
    def of(cls, rows: np.ndarray, is_positive: np.ndarray, probabilities: np.ndarray) -> "_Ranking":
        return cls(rows, 2 * np.unique(-probabilities, return_inverse=True)[1] + ~is_positive)

    def curve(self, weights: np.ndarray) -> np.ndarray:
        """The weight of the positives, and of the negatives, that reach each probability."""
        return np.bincount(self.bins, weights[self.rows], (self.bins.max() | 1) + 1).reshape(-1, 2).cumsum(axis=0).T


def _probabilities_among(classes: list[Any], ruleset: RuleSet, X: Any) -> np.ndarray:
    """With a column for each of `classes`, of which the training rows may have lacked some."""
    probabilities = np.zeros((len(X), len(classes)))
    probabilities[:, list(map(classes.index, ruleset.classes))] = ruleset.predict_proba(X)
    return probabilities


def _event_class(dataset: "Dataset") -> Any:
    """Of two classes, the one whose probability a user means: yes, true or 1, and otherwise the rarer."""
    for label in dataset.classes:
        if as_text(label).lower() in ("yes", "y", "true", "1", "positive"):
            return label
    return min(reversed(dataset.classes), key=lambda label: np.average(dataset.y == label, weights=dataset.weights))


@dataclass(frozen=True)
class Classification(RowTask):
    kind: Literal["classification"] = "classification"

    estimate_type: ClassVar[type[ClassificationEstimate]] = ClassificationEstimate
    answers_type = ClassAnswers

    def comparison_notes(self) -> list[str]:
        return []

    # Fitting

    def settle(self, settings: Settings, dataset: "Dataset") -> Settings:
        settings.goal.check(tuple(dataset.classes))
        if settings.goal.moves_threshold and settings.plan.classifiers != ("aq",):
            raise InputError("A threshold can be moved only for classes, with the classifier aq.")
        if settings.plan.directions and len(dataset.classes) == 2:
            notify(f"--increasing and --decreasing refer to the probability of {show(_event_class(dataset))}.")
        return with_bank_costs(settings, dataset)

    def _new_learner(self, fold: "Fold", settings: Settings) -> Any:
        plan = settings.plan
        return evaluation.make_classifier(plan.classifiers[0], fold.X, plan.max_rules, plan.balanced, **plan.shape)

    def _criterion(self, fold: "Fold", settings: Settings) -> "Criterion | None":
        return settings.goal.criterion(len(set(fold.y)))

    def _directions(self, fold: "Fold", directions: dict[str, int]) -> dict[str, int]:
        sign = 1 if _event_class(fold.dataset) == fold.dataset.classes[-1] else -1
        return {name: sign * direction for name, direction in directions.items()}

    def _baseline(self, fold: "Fold") -> tuple[np.ndarray, np.ndarray]:
        from texture_gafs.evaluation import baseline

        classes = fold.dataset.classes
        rows = baseline.training_rows(fold)
        probabilities = np.zeros((len(fold.test), len(classes)))
        if len(set(fold.y[rows])) < 2:
            probabilities[:, classes.index(fold.y[rows[0]])] = 1
        else:
            model = baseline.fit_baseline(baseline.logistic_regression(fold.y[rows]), fold, rows)
            probabilities[:, self._encode(model.classes_, classes)] = model.predict_proba(fold.X_test)
        return probabilities.argmax(axis=1), probabilities

    def _validate(
        self, classes: list[Any], fold: "Fold", settings: Settings, offered: list[str]
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The training rows' classes, their out-of-fold probabilities, and what they are worth."""
        from texture_gafs.stats.splits import FOLDS

        learner = self._learner(fold, settings)
        tested = []
        probabilities = []
        for train, test in fold.inner_splits(fold.y, FOLDS):
            inner = fold.fit(learner, offered, train).ruleset_
            tested.append(test)
            probabilities.append(_probabilities_among(classes, inner, fold.X[offered].iloc[test]))
        rows = np.concatenate(tested)
        weights = fold.row_weights.evidence[rows] / np.bincount(rows)[rows]
        return self._encode(fold.y[rows], classes), np.concatenate(probabilities), weights

    def _decide(self, ruleset: RuleSet, fold: "Fold", settings: Settings, offered: list[str]) -> RuleSet:
        """Calibrate on held-out groups, and move the decision threshold where the goal asks for that."""
        goal = settings.goal
        if len(ruleset.classes) < 2:
            return ruleset
        needs_calibration = fold.has_repeated_measures and ruleset.decision == "vote"
        if needs_calibration or goal.needs_validation:
            truth, probabilities, weights = self._validate(list(ruleset.classes), fold, settings, offered)
            if needs_calibration:
                ruleset, probabilities = tempered(ruleset, truth, probabilities, weights)
            if goal.needs_validation:
                return goal.with_tuned_threshold(ruleset, truth, probabilities, weights)
        return goal.with_fixed_threshold(ruleset) if goal.moves_threshold else ruleset

    def _encode(self, y: np.ndarray, classes: list[Any]) -> np.ndarray:
        import pandas as pd

        return pd.Index(classes).get_indexer(y)

    def as_numbers(self, y: np.ndarray) -> np.ndarray:
        return (y[:, None] == np.unique(y)).astype(float)

    def _novelty_labels(self, ruleset: RuleSet, y: np.ndarray) -> np.ndarray:
        return self._encode(y, list(ruleset.classes))

    def _predict_fold(self, ruleset: RuleSet, fold: "Fold") -> tuple[np.ndarray, np.ndarray]:
        classes = fold.dataset.classes
        return self._encode(ruleset.predict(fold.X_test), classes), _probabilities_among(classes, ruleset, fold.X_test)

    # Scoring

    def _losses(self, outcomes: Outcomes) -> np.ndarray:
        return -np.log(outcomes.probabilities[np.arange(len(outcomes.truth)), outcomes.truth].clip(LEAST_PROBABILITY))

    def _headline(self, outcomes: Outcomes) -> float:
        return float(np.average(outcomes.predicted == outcomes.truth, weights=outcomes.weights))

    def score(
        self, outcomes: Outcomes, classes: list[Any], design: SampleDesign, unit: str, widening: float = 1.0
    ) -> Estimate:
        """Of two classes, F1 and the ranking figures are the rarer one's. Of more, they are macro averages."""
        _, truth, predicted, probabilities, row_weights, folds = outcomes
        n_classes = len(classes)
        sizes = np.bincount(truth, row_weights, n_classes)
        averaged = [int(sizes[1] <= sizes[0])] if n_classes == 2 else list(range(n_classes))
        # Each fold's model has its own offset, so rows are ranked within a fold only.
        rankings = [
            _Ranking.of(rows, truth[rows] == label, probabilities[rows, label])
            for rows in (np.flatnonzero(folds == fold) for fold in np.unique(folds))
            for label in averaged
            if sizes[label]
        ]
        losses = self._losses(outcomes)

        def confusion_of(weights: np.ndarray) -> np.ndarray:
            return np.bincount(truth * n_classes + predicted, weights, n_classes**2).reshape(n_classes, n_classes)

        def measure(weights: np.ndarray) -> Figures:
            by_class = class_metrics(confusion_of(weights))
            curves = [ranking.curve(weights) for ranking in rankings]
            curves = [curve for curve in curves if curve[1][-1]]  # a fold with no negative ranks nothing
            return {
                (None, "balanced_accuracy"): mean_of_defined(by_class["recall"]),
                (None, "f1"): mean_of_defined(by_class["dice"][averaged]),
                (None, "roc_auc"): mean_of_defined([area_under_roc(*curve) for curve in curves]),
                (None, "average_precision"): mean_of_defined([area_under_precision(*curve) for curve in curves]),
                (None, "log_loss"): losses @ weights / weights.sum(),
            }

        supports = design.supports(truth, n_classes)
        of_averaged = [supports[label] for label in averaged]
        behind = {
            "balanced_accuracy": supports,
            "roc_auc": supports,
            "f1": of_averaged,
            "average_precision": of_averaged,
        }
        figures = with_intervals(measure, design, {(None, name): own for name, own in behind.items()}, widening)
        add_class_shares(figures, truth, predicted, n_classes, design, widening)
        return self.estimate_type.of_classes(figures, confusion_of(row_weights), classes, unit)

    def _page_type(self) -> type["ModelPage"]:
        from texture_gafs.report.classification_page import ClassificationPage

        return ClassificationPage

    # Using

    def check(self, model: FittedModel) -> None:
        super().check(model)
        if model.ruleset.is_regression:
            raise ValueError("a classification needs rules that choose a class")

    def _extra_columns(self, answers: Answers, extras: Extras) -> Columns:
        replace(extras, probabilities=False).refuse("a model of classes")
        if not extras.probabilities:
            return {}
        names = (f"probability_{as_text(label)}" for label in answers.ruleset.classes)
        return dict(zip(names, answers.probabilities().T, strict=True))

    def predict_proba(self, model: FittedModel, X: Any, measurements: Any) -> np.ndarray:
        features = model.featurizer.transform(X, model.ruleset.features_used or model.needed, measurements)
        return ClassAnswers(model.ruleset, None, features).probabilities()

    def review(self, model: AnyModel, data: LabelledData) -> Review[AnyModel]:
        review = super().review(model, data)
        unknown = positions_among(model.classes, data.y)[1][len(model.classes) :]
        if unknown:
            notify(f"The model does not know these classes, which count as mistakes: {listed(unknown)}.")
        return review

    def map_strips(self, model: FittedModel, image: Any, step: int | None, n_jobs: int | None) -> Iterator[Strip]:
        from texture_gafs.maps.windows import window_strips

        windows = model.featurizer.windows(image, model.needed, step, len(model.classes), n_jobs)
        return window_strips(model.ruleset, model.novelty, model.needed, windows)

    def map(self, model: FittedModel, image: Any, step: int | None, n_jobs: int | None) -> np.ndarray:
        """Labels alone need none of the features that novelty detection watches."""
        return super().map(replace(model, novelty=None), image, step, n_jobs)
