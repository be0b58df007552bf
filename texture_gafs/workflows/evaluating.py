"""`evaluate`: a saved model and new labelled data in, its figures out."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from texture_gafs.anomaly.loading import good_and_defective
from texture_gafs.data.files.paths import FilePath, Paths, as_paths
from texture_gafs.data.images.labelled_images import title_of
from texture_gafs.data.new_data import Sources
from texture_gafs.data.new_labelled_data import labelled_rows
from texture_gafs.data.options import Options
from texture_gafs.evaluation.estimate import Estimate
from texture_gafs.evaluation.labelled_data import LabelledData
from texture_gafs.features.featurizers import ImageError
from texture_gafs.fitted_model import Page
from texture_gafs.model import Model
from texture_gafs.rules import RuleSet
from texture_gafs.segmentation.loading import labelled_pixels
from texture_gafs.utils.atomic_writes import write_atomically
from texture_gafs.utils.formatting import aligned, show
from texture_gafs.workflows.loading import table_among
from texture_gafs.workflows.prediction_data import reader_for

_MOST_CLASSES_SHOWN = 20
# By the task's kind. Every other task has one answer for each example.
_TRUTH_READERS: dict[str, Callable[..., LabelledData]] = {
    "anomaly": good_and_defective,
    "segmentation": labelled_pixels,
}


@dataclass(frozen=True)
class Scorecard:
    """`counted` has the rules' counts on this data. `renewed` is the model with those, if it had been edited."""

    estimate: Estimate
    counted: RuleSet | None
    unfamiliar: float | None
    renewed: Model | None
    page: Callable[[], Page] = field(repr=False)

    def __str__(self) -> str:
        lines = [str(self.estimate)]
        if self.unfamiliar:
            lines.append(f"Unfamiliar to the model: {self.unfamiliar:.1%} of the {self.estimate.unit}.")
        names = list(map(show, self.estimate.by_class))
        if 0 < len(names) <= _MOST_CLASSES_SHOWN:
            rows = [["true \\ predicted", *names]]
            rows += (
                [name, *map("{:,}".format, counts)] for name, counts in zip(names, self.estimate.confusion, strict=True)
            )
            lines += ["", *aligned(rows)]
        if self.counted is not None:
            lines += ["", "The rules, counted on this data:", str(self.counted)]
        return "\n".join(lines)

    def to_dict(self) -> dict[str, Any]:
        rules = []
        if self.counted is not None:
            rules = self.counted.to_frame().reset_index().replace({np.nan: None}).to_dict("records")
        return self.estimate.to_dict() | {
            "classes": list(self.estimate.by_class),
            "unfamiliar": self.unfamiliar,
            "rules": rules,
        }

    def save_report(self, path: FilePath) -> None:
        write_atomically(path, self.page().render())


def _labelled_data(model: Model, paths: list[Path], options: Options) -> LabelledData:
    reader = reader_for(model, Sources(options.pixels.masks, options.manifest.images, options.scans.roi))
    table = table_among(paths, options, model.featurizer.layout)
    read = _TRUTH_READERS.get(model.task.kind, labelled_rows)
    return replace(read(reader, paths, table, options), title=title_of(paths))


def evaluate(model: Model, data: Paths, *, report: FilePath | None = None, **options: Any) -> Scorecard:
    """Score a model on a table, a manifest, folders of classes, or images with `labels=`.

    `options` are `target`, `event`, `censored`, `groups`, `weights`, `counts`, `images`, `masks`, `labels`,
    `unlabelled`, `sheet`, `decimal`, `encoding` and `no_header`.
    """
    examples = _labelled_data(model, as_paths(data), Options.of(**options))
    try:
        review = model.task.review(model, examples)
    except ImageError as error:
        raise error.naming(examples.name(error.position)) from error
    assert review.model.estimate is not None
    scorecard = Scorecard(
        estimate=review.model.estimate,
        counted=review.model.ruleset if review.has_counts else None,
        unfamiliar=review.unfamiliar,
        renewed=None if model.ruleset.is_counted else review.model,
        page=review.page,
    )
    if report is not None:
        scorecard.save_report(report)
    return scorecard
