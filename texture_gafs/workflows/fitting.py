"""From a data set to a model, with an estimate of how it does on unseen data."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from texture_gafs.criteria.splits import FOLDS, make_folds
from texture_gafs.errors import InputError, check_choice
from texture_gafs.estimate import Estimate
from texture_gafs.evaluation.goals import ByClass, Goal
from texture_gafs.evaluation.methods import METHODS, RULE_LEARNERS
from texture_gafs.evaluation.nested import OnStep, nested_run
from texture_gafs.evaluation.sample import Sample, Trial
from texture_gafs.evaluation.statistics import frequencies, spread
from texture_gafs.familiar import Familiar, familiar_classes, familiar_ranges
from texture_gafs.model import Model
from texture_gafs.rules import RuleSet
from texture_gafs.scoring import score_classes, score_numbers
from texture_gafs.search import Progress
from texture_gafs.selection import relevant_features, stand_ins
from texture_gafs.workflows.dataset import Dataset
from texture_gafs.workflows.feature_sources import WATCHED, Textures
from texture_gafs.workflows.learning import Procedure, make_plan, probabilities_for
from texture_gafs.workflows.paths import FilePath

# Those that use a single hold-out need a split's own, and are there to be compared.
FIT_METHODS = [name for name, method in METHODS.items() if method.criterion == "default"]
_MILD = 0.05  # the power of a feature's cost that it pays by default, which breaks ties
_OF_A_BANK = 0.002  # the parsimony for features that are only computed, where a table's must be measured
_DISCOUNT = 0.5  # a bank's rules are few, and one more condition on a chosen feature costs no time
_TABLE_SLACK = 0.5  # of a column's range, at either end
_SHUFFLED_SPLITS = 2


class Tested(NamedTuple):
    """One split's answers: numbers, or positions among all the classes with the probabilities."""

    rows: np.ndarray
    predicted: np.ndarray
    probabilities: np.ndarray
    features: list[str]


def _familiar(ruleset: RuleSet, dataset: Dataset, trial: Trial) -> Familiar:
    numeric = [name for name in ruleset.features_used if name not in ruleset.vocabularies]
    # Where some value was seen only once, new ones are to be expected.
    closed = tuple(
        name for name in ruleset.vocabularies if (trial.X[name].value_counts() == 1).sum() <= len(trial.X) / 200
    )
    source, values = dataset.examples.source, trial.X[numeric]
    if dataset.kind == "table":
        return replace(familiar_ranges(numeric, values.to_numpy(float), _TABLE_SLACK), closed=closed)
    if isinstance(source, Textures):
        values = source.frame(list(dict.fromkeys([*numeric, *WATCHED]))).iloc[trial.train].dropna(axis=1, how="all")
    labels = np.zeros(len(values), int) if ruleset.is_regression else pd.Index(ruleset.classes).get_indexer(trial.y)
    units = pd.factorize(trial.sample.units(trial.train))[0]
    return replace(
        familiar_classes(list(values), values.to_numpy(float), labels, len(ruleset.classes), units), closed=closed
    )


def with_used_features(ruleset: RuleSet, description: str) -> RuleSet:
    if not ruleset.features_used:
        raise InputError(f"No rule could be learnt from {description}. No feature varies with the target.")
    return replace(ruleset, feature_names=tuple(ruleset.features_used))


def _test(procedure: Procedure, classes: list[Any], trial: Trial) -> Tested:
    ruleset, _, is_interrupted = procedure(trial)
    if is_interrupted:
        raise KeyboardInterrupt
    predicted = ruleset.predict(trial.X_test)
    if ruleset.is_regression:
        return Tested(trial.test, predicted, np.zeros((len(predicted), 0)), ruleset.features_used)
    positions = pd.Index(classes).get_indexer(predicted)
    return Tested(trial.test, positions, probabilities_for(ruleset, trial.X_test, classes), ruleset.features_used)


def _pooled(tests: list[Tested], sample: Sample, change: str = "") -> Tested:
    """The answers of all splits, on the originals or on the copies with one change."""
    rows, predicted, probabilities = (np.concatenate([test[part] for test in tests]) for part in range(3))
    is_wanted = slice(None) if sample.changes is None else sample.changes[rows] == change
    return Tested(rows[is_wanted], predicted[is_wanted], probabilities[is_wanted], [])


def _headline(tested: Tested, truth: np.ndarray) -> float:
    """Accuracy, or R²."""
    if tested.probabilities.size:
        return float(np.mean(tested.predicted == truth[tested.rows]))
    return float(1 - np.mean(np.square(tested.predicted - truth[tested.rows])) / (truth[tested.rows].var() or 1))


def _estimate(
    dataset: Dataset, procedure: Procedure, tests: list[Tested], run: Callable[[Sample], Any]
) -> tuple[Estimate, Tested]:
    sample, seed, classes = dataset.examples, procedure.plan.seed, dataset.classes
    truth, pooled = pd.Index(classes).get_indexer(sample.y) if classes else sample.y, _pooled(tests, sample)
    true, units = truth[pooled.rows], sample.units(pooled.rows)
    if classes:
        estimate = score_classes(true, pooled.predicted, pooled.probabilities, classes, units, dataset.unit)
    else:
        estimate = score_numbers(true, pooled.predicted, units, dataset.unit)
    shuffled = None
    if dataset.is_in_doubt:
        splits = make_folds(len(truth), truth if classes else None, None, FOLDS, _SHUFFLED_SPLITS, seed)
        with run(replace(sample, groups=None, times=None, splits=splits)) as finish:
            shuffled = _headline(_pooled(finish()["fit"], sample), truth)
    estimate = replace(
        estimate,
        spread=spread([_headline(_pooled([test], sample), truth) for test in tests]),
        n_splits=len(tests),
        metric=procedure.goal.metric or "accuracy",
        split=dataset.split,
        shuffled=shuffled,
        changed={change: _headline(_pooled(tests, sample, change), truth) for change in dataset.reading.changes},
        frequencies=frequencies([test.features for test in tests]),
    )
    return estimate, pooled


def _with_alternatives(estimate: Estimate, model: Model, dataset: Dataset, trial: Trial) -> Estimate:
    """Relevance is tested for tables whose rows can be shuffled. In a bank of textures nearly everything is."""
    relevant = None
    if dataset.kind == "table" and trial.times is None:
        tested = relevant_features(trial.X, trial.y, groups=trial.groups, random_state=trial.seed)
        relevant = tuple(tested.index[tested["relevant"]])
    return replace(estimate, stand_ins=stand_ins(trial.X, model.ruleset.features_used), relevant=relevant)


def _show(on_step: OnStep, progress: Progress) -> None:
    on_step("Selecting features", progress.n_evaluated, progress.expected or progress.n_evaluated)


def fit(
    dataset: Dataset,
    method: str = "ga",
    classifier: str = "aq",
    *,
    metric: str | None = None,
    cost: ByClass | None = None,
    min_recall: ByClass | None = None,
    min_precision: ByClass | None = None,
    weigh_costs: bool = False,
    checkpoint: FilePath | None = None,
    report: FilePath | None = None,
    n_jobs: int | None = None,
    on_step: OnStep | None = None,
    **limits: Any,
) -> Model:
    """Select features and learn rules on all the data. Then repeat both inside every split, for the estimate.

    After Ctrl-C the model is the best found so far, and has no estimate. `limits` are `max_features`, `max_rules`,
    `max_conditions`, `max_rule_length`, `crisp`, `balanced`, `max_evaluations` and `max_time`.
    """
    check_choice("The method", method, FIT_METHODS)
    check_choice("The classifier", classifier, RULE_LEARNERS)
    plan, goal = (
        make_plan(dataset, [method], [classifier], weigh_costs, **limits),
        Goal(metric, cost, min_recall, min_precision),
    )
    sample = dataset.examples
    source: Any = sample.source
    is_of_a_bank = hasattr(source, "offered") and dataset.reading.features in (None, "all")
    if is_of_a_bank and plan.costs is None:
        plan = replace(plan, costs={name: cost**_MILD for name, cost in source.offered().items()}, parsimony=_OF_A_BANK)
    if (dataset.is_regression or dataset.kind == "pixels") and (classifier != "aq" or plan.balanced):
        raise InputError("Numbers and pixels are learnt by the classifier aq, without --balanced.")
    search = {"n_jobs": n_jobs, "checkpoint": checkpoint, "callback": on_step and partial(_show, on_step)}
    if dataset.reading.one_class:
        from texture_gafs.workflows.one_class import fit_one_class

        for name in [*limits, *goal.given, *["report"] * bool(report), *["checkpoint"] * bool(checkpoint)]:
            raise InputError(f"--{name.replace('_', '-')} does not apply to one class.")
        return fit_one_class(dataset, n_jobs)
    if dataset.kind == "pixels":
        from texture_gafs.workflows.segmenting import fit_pixels

        if goal.moves_threshold or goal.metric not in (None, "iou"):
            raise InputError("A model of pixels aims at IoU, so --metric, --cost and required rates do not apply.")
        return fit_pixels(dataset, plan, search, report, on_step)
    goal.check(tuple(dataset.classes) or None, classifier == "aq")
    procedure, trial = (
        Procedure(plan, goal, dataset.target, _DISCOUNT if is_of_a_bank and classifier == "aq" else 1.0),
        Trial(sample, dataset.final_rows, dataset.final_rows[:0], -1, plan.seed),
    )
    tests, is_compiled = {"fit": partial(_test, procedure, dataset.classes)}, classifier != "ripper"
    run = partial(nested_run, procedures=tests, seed=plan.seed, n_jobs=n_jobs, on_threads=is_compiled, on_step=on_step)
    with run(sample) as finish:
        learnt = procedure(trial, **search)
        ruleset = with_used_features(learnt.ruleset, dataset.description)
        model = Model(ruleset, trial.features.input.restricted(ruleset.features_used))
        try:
            model = replace(model, familiar=_familiar(ruleset, dataset, trial))
            if not learnt.is_interrupted:
                estimate, tested = _estimate(dataset, procedure, finish()["fit"], run)
                model = replace(model, estimate=_with_alternatives(estimate, model, dataset, trial))
        except KeyboardInterrupt:
            return model
    if report is not None and model.estimate is not None:
        from texture_gafs.workflows.reporting import report_fit

        report_fit(report, model, dataset, trial, procedure.learner(trial), *tested[:3])
    return model
