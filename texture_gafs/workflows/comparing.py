"""`compare`: selection methods side by side on a dataset, kept as a record and a report."""

import json
import platform
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

from texture_gafs import __version__
from texture_gafs.data.files.paths import FilePath
from texture_gafs.dataset import Dataset
from texture_gafs.errors import InputError, notify
from texture_gafs.evaluation.comparison import run_comparison
from texture_gafs.evaluation.methods import make_plan
from texture_gafs.evaluation.nested_cv import OnStep
from texture_gafs.report import Gallery, featured_method, render, summary_text
from texture_gafs.report.comparison_pictures import make_gallery
from texture_gafs.report.record import FORMAT
from texture_gafs.utils.atomic_writes import taking_turns, write_atomically

_MOST_FEATURES_BACKWARD = 120  # backward selection scores half their square
_LIBRARIES = ("numpy", "numba", "scikit-learn", "scikit-image", "deap")


@dataclass(frozen=True)
class Results:
    """`record` is what results.json holds. Printing gives the table, the chosen features and the rules."""

    record: dict[str, Any]
    gallery: Gallery = field(default_factory=Gallery, repr=False)

    def __str__(self) -> str:
        return summary_text(self.record)

    def save(self, folder: FilePath) -> None:
        """Write results.json, and then report.html."""
        with taking_turns(folder):
            write_atomically(Path(folder, "results.json"), json.dumps(self.record, indent=1, allow_nan=False) + "\n")
            write_atomically(Path(folder, "report.html"), render(self.record, self.gallery))


def _default_methods(dataset: Dataset) -> tuple[Sequence[str], list[str]]:
    methods = dataset.featurizer.comparison.methods
    n_features = dataset.fold(0).X.shape[1]
    if n_features <= _MOST_FEATURES_BACKWARD:
        return methods, []
    note = f"Backward selection is slow on {n_features} features, so it runs only if --methods names it."
    return [method for method in methods if method not in ("sbs", "sfbs")], [note]


def compare(
    dataset: Dataset,
    methods: Sequence[str] | None = None,
    classifiers: Sequence[str] | None = None,
    *,
    weigh_costs: bool = False,
    n_jobs: int | None = None,
    on_step: OnStep | None = None,
    **limits: Any,
) -> Results:
    """Run each method with each classifier inside every split, and score it on the part held out.

    `limits` are those of `fit`, with `population` and `generations`.
    """
    task_notes = dataset.task.comparison_notes()
    dataset = dataset.for_comparison()
    defaults = dataset.featurizer.comparison
    methods, notes = (methods, []) if methods else _default_methods(dataset)
    plan = make_plan(dataset, methods, classifiers or [defaults.classifier], weigh_costs, **limits)
    comparison = run_comparison(dataset, plan, n_jobs, on_step)
    record = {
        "format": FORMAT,
        "data": {
            "description": dataset.description,
            "kind": defaults.kind,
            "unit": dataset.unit,
            "classes": dataset.classes,
            "n_splits": len(dataset.splits),
            "notes": [*dataset.notes, *filter(None, [dataset.split]), *task_notes, *notes],
        },
        "seed": plan.seed,
        "settings": {**dataset.options, **asdict(plan), "costs": bool(plan.costs)},
        "versions": {
            "texture-gafs": __version__,
            "python": platform.python_version(),
            **{name: version(name) for name in _LIBRARIES},
        },
        "methods": comparison.summaries(),
    }
    record = json.loads(json.dumps(record, default=str))  # as it will be read back: lists, and paths as text
    featured = featured_method(record)
    try:
        return Results(record, make_gallery(comparison, featured["classifier"], featured["name"]))
    except InputError as error:  # an image has gone since it was read
        notify(f"The report has no pictures: {error}")
        return Results(record)
