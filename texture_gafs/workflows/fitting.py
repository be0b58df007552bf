"""From a data set to a model, with an estimate of its accuracy on unseen data."""

from dataclasses import replace
from functools import partial
from typing import Any

from texture_gafs.criteria.narrowing import take_rows
from texture_gafs.errors import InputError, check_choice
from texture_gafs.evaluation.comparison import OnStep, run_comparison
from texture_gafs.evaluation.methods import METHODS, RULE_LEARNERS, Plan, make_classifier, make_selector
from texture_gafs.features import EigenFeatures
from texture_gafs.inputs import EigenInput, TableInput
from texture_gafs.model import Estimate, Model
from texture_gafs.rules import RuleSet
from texture_gafs.search import Progress
from texture_gafs.workflows.comparing import make_plan
from texture_gafs.workflows.dataset import Dataset
from texture_gafs.workflows.paths import FilePath

# Those that use a single hold-out need a split's own, and are there to be compared.
FIT_METHODS = [name for name, method in METHODS.items() if method.criterion == "default" and name != "top-k-mean"]


def _as_model(ruleset: RuleSet, dataset: Dataset, eigen: EigenFeatures | None) -> Model:
    """With only what its rules read."""
    names, how = ruleset.features_used, dataset.input or _eigen_input(eigen)
    if not names:
        raise InputError(f"No rule could be learnt from {dataset.description}. No feature tells the classes apart.")
    ruleset = replace(ruleset, feature_names=tuple(names))
    if isinstance(how, TableInput):
        rules = (replace(rule, conditions=tuple(map(how.with_all_spellings, rule.conditions))) for rule in ruleset)
        ruleset = replace(ruleset, rules=tuple(rules))
    return Model(ruleset, how.restricted(names))


def _eigen_input(eigen: EigenFeatures | None) -> EigenInput:
    assert eigen is not None
    components = dict(zip(eigen.names_, eigen.components_.tolist(), strict=True))
    return EigenInput(
        "eigen", eigen.image_shape_, eigen.pixel_format_, eigen.equalise, eigen.mean_.tolist(), components
    )


def _show(on_step: OnStep, progress: Progress) -> None:
    on_step("Selecting features", progress.n_evaluated, progress.expected or progress.n_evaluated)


def _estimate(dataset: Dataset, plan: Plan, n_jobs: int | None, on_step: OnStep | None) -> Estimate:
    comparison = run_comparison(dataset.sample, plan, n_jobs, on_step)
    (summary,) = comparison.summaries()
    counts = [sum(row) for row in summary["confusion"]]
    recalls = {label: summary["confusion"][n][n] / counts[n] for n, label in enumerate(comparison.classes) if counts[n]}
    figures = summary["accuracy"], summary["accuracy_spread"], len(summary["accuracies"])
    return Estimate(*figures, dataset.unit, max(counts) / sum(counts), recalls)


def fit(
    dataset: Dataset,
    method: str = "ga",
    classifier: str = "aq",
    *,
    weigh_costs: bool = False,
    checkpoint: FilePath | None = None,
    n_jobs: int | None = None,
    on_step: OnStep | None = None,
    **limits: Any,
) -> Model:
    """Select features and induce rules on all the data. Then repeat both inside every split, for the estimate.

    After Ctrl-C the model is the best found so far, and has no estimate.
    `limits` are `max_features`, `max_rules`, `balanced`, `max_evaluations` and `max_time`.
    """
    check_choice("The method", method, FIT_METHODS)
    check_choice("The classifier", classifier, RULE_LEARNERS)
    plan = make_plan(dataset, [method], [classifier], weigh_costs, **limits)
    sample, rows = dataset.sample, dataset.final_rows
    eigen, (X,) = sample.features(rows)
    learner = make_classifier(classifier, X, plan.max_rules, plan.balanced)
    if METHODS[method].search is None:
        model = _as_model(learner.fit(X, sample.y[rows]).ruleset_, dataset, eigen)
    else:
        selector = make_selector(method, learner, plan, plan.seed)
        selector.set_params(n_jobs=n_jobs, checkpoint=checkpoint, callback=on_step and partial(_show, on_step))
        selector.fit(X, sample.y[rows], groups=take_rows(sample.groups, rows))
        model = _as_model(selector.estimator_.ruleset_, dataset, eigen)
        if selector.result_.stop_reason == "interrupted":
            return model
    try:
        return replace(model, estimate=_estimate(dataset, plan, n_jobs, on_step))
    except KeyboardInterrupt:
        return model
