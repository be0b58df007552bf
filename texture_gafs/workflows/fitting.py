"""`fit`: from a dataset to a model, with a cross-validated estimate of how it does on unseen data."""

from dataclasses import replace
from functools import partial
from typing import Any

from texture_gafs.data.files.paths import FilePath
from texture_gafs.dataset import Dataset, Fold
from texture_gafs.errors import check_choice, notify
from texture_gafs.evaluation.methods import METHODS, RULE_LEARNERS, make_plan
from texture_gafs.evaluation.nested_cv import NestedCV, OnStep
from texture_gafs.model import Model
from texture_gafs.search import Progress
from texture_gafs.tasks.base import FitRun, Learnt, Settings, Task
from texture_gafs.tasks.metric_and_threshold import ByClass, Goal
from texture_gafs.utils.atomic_writes import write_atomically
from texture_gafs.workflows.loading import load

__all__ = ["Dataset", "fit", "load", "run_fit", "write_report"]

# The others validate on a single hold-out, as published, and are there to be compared.
FIT_METHODS = [name for name, method in METHODS.items() if method.criterion == "default"]


def _model_of(learnt: Learnt, fold: Fold) -> Model:
    return Model(learnt.ruleset, fold.featurizer, learnt.task, novelty=learnt.novelty)


def _learn_and_test(settings: Settings, fold: Fold) -> Any:
    learnt = fold.dataset.task.learn(fold, settings)
    if learnt.is_interrupted:
        raise KeyboardInterrupt
    return learnt.task.test(_model_of(learnt, fold), fold)


def _show_search(on_step: OnStep, progress: Progress) -> None:
    on_step("Selecting features", progress.n_evaluated, progress.expected or progress.n_evaluated)


def run_fit(
    dataset: Dataset[Task],
    method: str = "auto",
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
) -> FitRun[Model]:
    """`fit`, but for writing the report, so that a caller can save the model first."""
    check_choice("The method", method, FIT_METHODS)
    check_choice("The classifier", classifier, RULE_LEARNERS)
    asked = Settings(
        plan=make_plan(dataset, [method], [classifier], weigh_costs, **limits),
        goal=Goal(metric, cost, min_recall, min_precision),
        given=tuple(name for name, value in (limits | {"report": report, "checkpoint": checkpoint}).items() if value),
    )
    settings = dataset.task.settle(asked, dataset)

    def nested_cv(data: Dataset) -> NestedCV:
        procedures = {"fit": partial(_learn_and_test, settings)}
        return NestedCV(data.fold, len(data.splits), procedures, n_jobs, classifier != "ripper", on_step)

    fold = dataset.final_fold()
    callback = None if on_step is None else partial(_show_search, on_step)
    with nested_cv(dataset).started() as finish:
        learnt = dataset.task.learn(fold, settings, n_jobs=n_jobs, checkpoint=checkpoint, callback=callback)
        model = learnt.task.complete(_model_of(learnt, fold), fold)
        model = replace(model, featurizer=model.featurizer.restrict(model.needed))
        run = FitRun(model, fold, learnt.rows, settings, [], lambda data: nested_cv(data).run()["fit"], n_jobs)
        if learnt.is_interrupted:
            return run
        try:
            tested = replace(run, results=finish()["fit"])
            model = model.task.assess(tested)
            assert model.estimate is not None
            selection = METHODS[learnt.method].description if learnt.method else ""
            return replace(tested, model=replace(model, estimate=replace(model.estimate, selection=selection)))
        except KeyboardInterrupt:
            return run


def write_report(run: FitRun[Model], path: FilePath) -> None:
    write_atomically(path, run.model.task.page(run).render())


def fit(dataset: Dataset, method: str = "auto", classifier: str = "aq", **options: Any) -> Model:
    """Select features and learn rules on all the data. Then repeat both inside every fold, for the estimate.

    Parameters
    ----------
    dataset : Dataset
        From `load`.
    method, classifier : str
        How features are selected, and the rule learner.
    **options
        What to aim at: `metric`, `cost`, `min_recall` and `min_precision`. The limits: `max_features`, `max_rules`,
        `max_conditions`, `max_rule_length`, `crisp`, `balanced`, `weigh_costs`, `max_evaluations` and `max_time`.
        What is known: `increasing`, `decreasing` and `keep`. A scorecard's `pdo` and `base_score`.
        The paths of a `checkpoint` and a `report`. `n_jobs`, and `on_step`, which is told of the progress.

    Returns
    -------
    Model
        After Ctrl-C it is the best found so far, and has no estimate. It is returned even if the report fails.
    """
    run = run_fit(dataset, method, classifier, **options)
    if options.get("report") is not None and run.model.estimate is not None:
        try:
            write_report(run, options["report"])
        except Exception as error:  # whatever it is, it must not cost the model
            notify(f"The model was fitted, but its report failed: {error}")
    return run.model
