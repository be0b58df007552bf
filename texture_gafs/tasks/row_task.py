"""What classification and regression share: each example is a row of features, with one answer."""

from abc import abstractmethod
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np

from texture_gafs import evaluation
from texture_gafs.errors import InputError, notify
from texture_gafs.evaluation.estimate import Estimate
from texture_gafs.evaluation.intervals import CROSS_VALIDATION_WIDENING
from texture_gafs.evaluation.labelled_data import LabelledData
from texture_gafs.features.featurizers.base import Features
from texture_gafs.fitted_model import AnyModel, Columns, Extras, FittedModel, Review
from texture_gafs.rules.ruleset.ruleset import RuleSet
from texture_gafs.stats.overlap import RowSketch
from texture_gafs.stats.sample_design import SampleDesign
from texture_gafs.tasks.answers import Answers
from texture_gafs.tasks.base import FitRun, Learnt, Settings, Task
from texture_gafs.tasks.constants import BANK, ROWS

if TYPE_CHECKING:
    from texture_gafs.criteria import Criterion
    from texture_gafs.dataset import Dataset, Fold
    from texture_gafs.report.model_page import ModelPage
    from texture_gafs.stats.splits import Split

_ROWS_PER_SINGLETON = 200  # with more values that were seen only once, a category is expected to bring new ones


class Outcomes(NamedTuple):
    """Answers beside the truth: numbers, or positions among all the classes with the probabilities.

    `folds` numbers the model that answered.
    """

    rows: np.ndarray
    truth: np.ndarray
    predicted: np.ndarray
    probabilities: np.ndarray
    weights: np.ndarray
    folds: np.ndarray

    def where(self, is_kept: np.ndarray) -> "Outcomes":
        return Outcomes(*(part[is_kept] for part in self))


class FoldResult(NamedTuple):
    outcomes: Outcomes
    features: list[str]


def pooled(results: list[FoldResult], dataset: "Dataset", augmentation: str = "") -> Outcomes:
    """The outcomes of some folds, on the originals or on the copies with one augmentation."""
    outcomes = Outcomes(*map(np.concatenate, zip(*(result.outcomes for result in results), strict=True)))
    times_tested = np.bincount(outcomes.rows)[outcomes.rows]
    outcomes = outcomes._replace(weights=outcomes.weights / times_tested)  # so that each row counts once
    if dataset.augmentations is None:
        return outcomes
    return outcomes.where(dataset.augmentations[outcomes.rows] == augmentation)


def _have_same_counts(one: RuleSet, other: RuleSet) -> bool:
    """Two samples hardly ever agree in size, in class shares and in the coverage of every rule."""
    counts = [[each.n_rows, *each.base_rates, *(rule.coverage for rule in each.rules)] for each in (one, other)]
    return len(counts[0]) == len(counts[1]) and np.allclose(counts[0], counts[1], rtol=1e-4)


def _relevant_features(fold: "Fold") -> tuple[str, ...] | None:
    """All that matter. Of an image's features nearly all do, and the test cannot shuffle a series."""
    from texture_gafs.selection import relevant_features

    if not fold.dataset.examples.search_hints().is_measured or fold.times is not None:
        return None
    rows = fold.cases()
    groups = None if fold.groups is None else fold.groups[rows]
    tested = relevant_features(fold.X.iloc[rows], fold.y[rows], groups=groups, random_state=fold.seed)
    return tuple(tested.index[tested["relevant"]])


def with_bank_costs(settings: Settings, dataset: "Dataset") -> Settings:
    """Among a whole bank's features, the cheap ones are mildly preferred."""
    hints = dataset.examples.search_hints()
    if not hints.is_bank or hints.costs is None or settings.plan.costs is not None:
        return settings
    costs = {name: cost**BANK.cost_exponent for name, cost in hints.costs.items()}
    return replace(settings, plan=replace(settings.plan, costs=costs, parsimony=BANK.parsimony))


class RowTask(Task):
    answers_type: ClassVar[type[Answers]]

    # What a subclass supplies

    @abstractmethod
    def _new_learner(self, fold: "Fold", settings: Settings) -> Any:
        """An unfitted estimator that has a `ruleset_` once it is fitted."""

    def _criterion(self, fold: "Fold", settings: Settings) -> "Criterion | None":
        """What the search should aim at, if not the default."""
        return None

    @abstractmethod
    def _decide(self, ruleset: RuleSet, fold: "Fold", settings: Settings, offered: list[str]) -> RuleSet:
        """The rules as they will answer. They were learnt on the features `offered`."""

    @abstractmethod
    def _encode(self, y: np.ndarray, classes: list[Any]) -> np.ndarray:
        """Targets in the form of `Outcomes.truth`."""

    @abstractmethod
    def as_numbers(self, y: np.ndarray) -> np.ndarray:
        """Targets as columns of numbers, whose correlations can be measured."""

    @abstractmethod
    def _predict_fold(self, ruleset: RuleSet, fold: "Fold") -> tuple[np.ndarray, np.ndarray]:
        """The `predicted` and `probabilities` of its test rows."""

    @abstractmethod
    def _losses(self, outcomes: Outcomes) -> np.ndarray:
        """Of each row, under a proper scoring rule."""

    @abstractmethod
    def _headline(self, outcomes: Outcomes) -> float:
        """The figure that `Estimate.accuracy` holds."""

    @abstractmethod
    def score(
        self, outcomes: Outcomes, classes: list[Any], design: SampleDesign, unit: str, widening: float = 1.0
    ) -> Estimate:
        """All the figures, with their intervals."""

    @abstractmethod
    def _page_type(self) -> type["ModelPage"]:
        pass

    def _novelty_labels(self, ruleset: RuleSet, y: np.ndarray) -> np.ndarray:
        return np.zeros(len(y), int)

    def _directions(self, fold: "Fold", directions: dict[str, int]) -> dict[str, int]:
        """--increasing and --decreasing, as the learner's `monotonic_cst`."""
        return directions

    @abstractmethod
    def _baseline(self, fold: "Fold") -> tuple[np.ndarray, np.ndarray]:
        """A linear model's `predicted` and `probabilities` for a fold's test rows."""

    # Fitting

    def _held_out_losses(
        self, learner: Any, fold: "Fold", splits: list["Split"], columns: list[str] | None = None, **settings: Any
    ) -> np.ndarray:
        from sklearn.base import clone

        learner = clone(learner).set_params(**settings)
        losses = []
        for train, test in splits:
            inner = fold.testing(test)
            predictions = self._predict_fold(fold.fit(learner, columns, train).ruleset_, inner)
            losses.append(self._losses(self._outcomes(inner, *predictions)))
        return np.concatenate(losses)

    def _design_effect(self, fold: "Fold", settings: Settings) -> float:
        """Rows count as independent ones, unless counting them for less does better on held-out groups or times."""
        from texture_gafs.tasks.design_effect import validated_design_effect

        learner = self._learner(fold, settings)
        if getattr(learner, "design_effect", None) is None:
            return 1.0
        return validated_design_effect(
            fold,
            self.as_numbers(fold.y),
            self.strata(fold.y),
            partial(self._held_out_losses, learner, fold),
        )

    def _learner(self, fold: "Fold", settings: Settings) -> Any:
        from texture_gafs.rules.additive.estimator import AdditiveLearner

        learner = self._new_learner(fold, settings)
        if not isinstance(learner, AdditiveLearner) or getattr(learner, "mode", None) == "classic":
            return learner
        plan = settings.plan
        is_bank = fold.dataset.examples.search_hints().is_bank
        penalty = BANK.penalty_factor if is_bank and plan.methods != ("all",) else 1.0
        directions = self._directions(fold, plan.directions) if plan.directions else None
        return learner.set_params(
            penalty=penalty, monotonic_cst=directions, keep=list(plan.keep) or None, design_effect=fold.design_effect
        )

    def learn(self, fold: "Fold", settings: Settings, **search: Any) -> Learnt:
        plan = settings.plan
        fold.design_effect = self._design_effect(fold, settings)
        learner = self._learner(fold, settings)
        selectors = evaluation.make_selectors(plan.methods[0], learner, plan, fold)
        if not selectors:
            ruleset = fold.fit(learner).ruleset_
            return Learnt(self._decide(ruleset, fold, settings, list(fold.X)), self, fold.train)

        criterion = self._criterion(fold, settings) or selectors[0].criterion
        selector = fold.fit(selectors[0].set_params(criterion=criterion, **search))
        method = evaluation.method_that_ran(plan.methods[0], selector)
        offered = list(selector.get_feature_names_out())
        ruleset = self._decide(selector.estimator_.ruleset_, fold, settings, offered)
        return Learnt(ruleset, self, fold.train, selector.result_.stop_reason == "interrupted", method=method)

    def _outcomes(self, fold: "Fold", predicted: np.ndarray, probabilities: np.ndarray) -> Outcomes:
        truth = self._encode(fold.y_test, fold.dataset.classes)
        weights = np.ones(len(truth)) if fold.weights_test is None else fold.weights_test
        return Outcomes(fold.test, truth, predicted, probabilities, weights, np.full(len(truth), fold.number or 0))

    def test(self, model: FittedModel, fold: "Fold") -> FoldResult:
        return FoldResult(self._outcomes(fold, *self._predict_fold(model.ruleset, fold)), model.ruleset.features_used)

    def complete(self, model: AnyModel, fold: "Fold") -> AnyModel:
        used = model.ruleset.features_used
        if not used and fold.X.nunique(dropna=False).max() < 2:
            raise InputError(f"No rule could be learnt from {fold.dataset.description}. No feature varies.")
        names = tuple(used) or model.ruleset.feature_names[:1]
        ruleset = replace(model.ruleset, feature_names=names, cells=fold.dataset.cells.restricted(used))
        cases = fold.X[list(ruleset.vocabularies)].iloc[fold.cases()]
        most_singletons = len(cases) / _ROWS_PER_SINGLETON
        closed = [name for name in cases if (cases[name].value_counts() == 1).sum() <= most_singletons]
        watched = fold.dataset.examples.watched(fold.X[ruleset.numeric_features], fold.train)
        novelty = model.featurizer.fit_novelty(ruleset, watched, self._novelty_labels(ruleset, fold.y), fold.blocks)
        complete = [name for name in used if fold.X[name].notna().all()]
        novelty = replace(novelty, closed=tuple(closed), complete=tuple(complete))
        sketch = RowSketch.of(ruleset.predictor.read(fold.X))
        return replace(model, ruleset=ruleset, novelty=novelty, training_rows=sketch)

    def _shuffled_headline(self, run: FitRun) -> float:
        from texture_gafs.stats.splits import FOLDS, make_folds

        dataset = run.fold.dataset
        splits = make_folds(len(dataset.y), self.strata(dataset.y), None, FOLDS, ROWS.shuffled_splits, dataset.seed)
        shuffled = replace(dataset, groups=None, times=None, splits=splits)
        return self._headline(pooled(run.cross_validate(shuffled), shuffled))

    def _cross_validated(self, results: list[FoldResult], dataset: "Dataset") -> Estimate:
        outcomes = pooled(results, dataset)
        return self.score(
            outcomes, dataset.classes, dataset.design(outcomes.rows), dataset.unit, CROSS_VALIDATION_WIDENING
        )

    def _baseline_estimate(self, dataset: "Dataset", X: Any = None) -> Estimate:
        """On the folds' own features, or on those in X."""
        folds = (dataset.fold(number).with_features(X) for number in range(len(dataset.splits)))
        results = [FoldResult(self._outcomes(fold, *self._baseline(fold)), []) for fold in folds]
        return self._cross_validated(results, dataset)

    def assess(self, run: FitRun[AnyModel]) -> AnyModel:
        from texture_gafs.selection import stand_ins

        dataset = run.fold.dataset
        augmentations = (
            [] if dataset.augmentations is None else filter(None, dict.fromkeys(dataset.augmentations.tolist()))
        )
        estimate = replace(
            self._cross_validated(run.results, dataset),
            spread=evaluation.spread([self._headline(pooled([result], dataset)) for result in run.results]),
            n_splits=len(run.results),
            metric=run.settings.goal.metric or "accuracy",
            split=dataset.split,
            shuffled=self._shuffled_headline(run) if dataset.is_in_doubt else None,
            changed={name: self._headline(pooled(run.results, dataset, name)) for name in augmentations},
            frequencies=evaluation.frequencies([result.features for result in run.results]),
            stand_ins=stand_ins(run.fold.X.iloc[run.fold.cases()], run.model.ruleset.features_used),
            relevant=_relevant_features(run.fold),
        )
        return replace(run.model, estimate=estimate)

    def page(self, run: FitRun) -> "ModelPage":
        from texture_gafs.criteria.refitting import weight_arguments
        from texture_gafs.dataset import narrowed
        from texture_gafs.report.model_page import Predictions, Sample

        fold = run.fold
        ruleset = run.model.ruleset
        view = fold.dataset.examples.view
        truth = self._encode(fold.y, fold.dataset.classes)
        sample = Sample(
            ruleset.predictor.read(fold.X),
            truth,
            lambda row: view(fold.train[row]),
            fold.row_weights.tally,
            fold.row_weights.evidence / fold.design_effect,
        )
        rows, truth, predicted, probabilities, weights, _ = pooled(run.results, fold.dataset)
        predictions = Predictions(truth, predicted, probabilities, lambda row: view(rows[row]), weights)
        size_path = None
        if run.settings.plan.classifiers == ("aq",) and ruleset.n_conditions > 1:
            splits = fold.inner_splits(self.strata(fold.y), ROWS.size_path_folds)
            learner = narrowed(self._learner(fold, run.settings), fold.X, ruleset.features_used).set_params(keep=None)
            size_path = learner.size_path(
                fold.X[ruleset.features_used],
                fold.y,
                cv=splits,
                **weight_arguments(learner, fold.weights, fold.are_counts),
            )
        baseline = self._baseline_estimate(fold.dataset)
        plainer = fold.dataset.examples.rivals()
        rivals = {name: self._baseline_estimate(fold.dataset, X) for name, X in plainer.items()}
        return self._page_type()(run.model, fold.dataset.description, sample, predictions, size_path, baseline, rivals)

    # Using

    def check(self, model: FittedModel) -> None:
        if model.novelty is not None and len(model.novelty.centres) not in (0, len(model.ruleset.classes)):
            raise ValueError("each class needs a familiar centre")

    def _answers(self, model: FittedModel, X: Any, measurements: Any) -> Answers:
        return self.answers_type(
            model.ruleset, model.novelty, model.featurizer.transform(X, model.needed, measurements)
        )

    def predict(self, model: FittedModel, X: Any, measurements: Any, extras: Extras) -> Columns:
        answers = self._answers(model, X, measurements)
        return answers.columns() | self._extra_columns(answers, extras)

    def column_names(self, model: FittedModel, extras: Extras) -> list[str]:
        blank = Features({name: np.full(1, np.nan) for name in model.ruleset.feature_names})
        answers = self.answers_type(model.ruleset, None, blank)
        return [*answers.columns(), *self._extra_columns(answers, extras)]

    @abstractmethod
    def _extra_columns(self, answers: Answers, extras: Extras) -> Columns:
        pass

    def _probabilities_of(self, answers: Answers, n_classes: int) -> np.ndarray:
        """In the form of `Outcomes.probabilities`."""
        return answers.probabilities(n_classes)

    def _score_answers(self, answers: Answers, data: LabelledData, unit: str) -> tuple[Outcomes, Estimate]:
        truth, classes = answers.truth(data.y)
        weights = np.ones(len(truth)) if data.weights is None else data.weights
        rows = np.arange(len(truth))
        outcomes = Outcomes(
            rows,
            truth,
            answers.predicted(),
            self._probabilities_of(answers, len(classes)),
            weights,
            np.zeros_like(rows),
        )
        return outcomes, self.score(outcomes, classes, data.design, "cases" if data.are_counts else unit)

    def evaluate(self, model: FittedModel, data: LabelledData) -> Estimate:
        return self._score_answers(self._answers(model, data.X, data.measurements), data, model.featurizer.unit)[1]

    def review(self, model: AnyModel, data: LabelledData) -> Review[AnyModel]:
        answers = self._answers(model, data.X, data.measurements)
        outcomes, estimate = self._score_answers(answers, data, model.featurizer.unit)
        measured = replace(model, ruleset=answers.recounted(outcomes.truth, data.weights), estimate=estimate)

        if _have_same_counts(model.ruleset, measured.ruleset):
            notify("These seem to be the examples that the model learnt from, so the figures flatter it.")
        elif model.training_rows is not None and (share := model.training_rows.share_seen(answers.values)):
            notify(f"The model learnt from about {share:.0%} of these examples, so the figures flatter it.")

        def page() -> "ModelPage":
            from texture_gafs.report.model_page import Predictions, Sample

            owners = answers.owners
            weights = outcomes.weights[owners]
            evidence = weights * data.design.support.n_examples / weights.sum()
            sample = Sample(
                answers.values, outcomes.truth[owners], lambda row: data.view(owners[row]), weights, evidence
            )
            predictions = Predictions(
                outcomes.truth, outcomes.predicted, outcomes.probabilities, data.view, outcomes.weights
            )
            return self._page_type()(measured, data.title, sample, predictions)

        return Review(measured, True, float(answers.columns()["unfamiliar"].mean()), page)
