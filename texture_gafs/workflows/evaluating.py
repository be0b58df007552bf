"""A saved model and new labelled data in; its figures out."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from texture_gafs.answers import Answers
from texture_gafs.dependence.linking import joined
from texture_gafs.errors import InputError, listed, notify
from texture_gafs.estimate import Estimate
from texture_gafs.features.pixels import for_display
from texture_gafs.inputs import ImageError, PixelInput, TableInput
from texture_gafs.io.folders import find_classes, find_masks
from texture_gafs.io.image_files import ImageFiles
from texture_gafs.io.labels import values_in
from texture_gafs.io.tables import Table
from texture_gafs.model import Model
from texture_gafs.rules import RuleSet
from texture_gafs.values import aligned, show
from texture_gafs.workflows import applying, gathering, masked
from texture_gafs.workflows.dataset import Reading
from texture_gafs.workflows.loading import table_among
from texture_gafs.workflows.paths import FilePath, Paths, as_paths
from texture_gafs.workflows.scenes import read_truth
from texture_gafs.workflows.tabular import given_dependence, read_targets

_MOST_CLASSES_SHOWN = 20


@dataclass(frozen=True)
class Scorecard:
    """`counted` has the rules' counts on this data. `renewed` is the model with those, if it had been edited."""

    estimate: Estimate
    counted: RuleSet | None
    unfamiliar: float | None = None
    renewed: Model | None = None

    def __str__(self) -> str:
        lines, names = [str(self.estimate)], list(map(show, self.estimate.by_class))
        if self.unfamiliar:
            lines.append(f"Unfamiliar to the model: {self.unfamiliar:.1%} of the {self.estimate.unit}.")
        if 0 < len(names) <= _MOST_CLASSES_SHOWN:
            rows = (
                [name, *(f"{count:,}" for count in row)]
                for name, row in zip(names, self.estimate.confusion, strict=True)
            )
            lines += ["", *aligned([["true \\ predicted", *names], *rows])]
        return "\n".join(
            lines + ([] if self.counted is None else ["", "The rules, counted on this data:", str(self.counted)])
        )

    def to_dict(self) -> dict[str, Any]:
        rules = (
            []
            if self.counted is None
            else self.counted.to_frame().reset_index().replace({np.nan: None}).to_dict("records")
        )
        return self.estimate.to_dict() | {
            "classes": list(self.estimate.by_class),
            "unfamiliar": self.unfamiliar,
            "rules": rules,
        }


class _Examples(NamedTuple):
    X: Any
    y: np.ndarray
    measurements: Any
    groups: Any
    names: Callable[[int], str]


def _from_table(model: Model, table: Table, reading: Reading) -> _Examples:
    how = model.input if isinstance(model.input, TableInput) else getattr(model.input, "manifest", None)
    target = table.find(reading.target or (table.names[-1] if how is None else how.target))
    y, notes = read_targets(
        table, target, replace(reading, task="regression" if model.ruleset.is_regression else "classification")
    )
    notify(*table.notes, *notes)
    columns, groups = applying.read_features(model, table), given_dependence(table, reading).groups
    if isinstance(model.input, TableInput):
        return _Examples(columns, y, None, groups, lambda row: f"{table.row_word} {table.line_numbers[row]}")
    images = applying.listed_images(model, table, reading.images, reading.masks)
    return _Examples(images, y, columns, groups, lambda row: str(images.paths[row]))


def _from_folders(model: Model, paths: list[Path], reading: Reading) -> _Examples:
    if isinstance(model.input, TableInput) or model.ruleset.is_regression:
        raise InputError(f"This model needs a table or manifest with its target, but {listed(paths)} is none.")
    classes, notes = find_classes(paths)
    if len(paths) == 1 and paths[0].resolve().name in model.classes and not set(classes) & set(model.classes):
        classes = {paths[0].resolve().name: [file for own in classes.values() for file in own]}
    notify(*notes)
    files, y = (
        [file for own in classes.values() for file in own],
        np.repeat(np.array(list(classes), object), list(map(len, classes.values()))),
    )
    images = ImageFiles(files, None if reading.masks is None else find_masks(files, as_paths(reading.masks)[0]))
    return _Examples(images, y, None, gathering.specimens(classes).groups, lambda row: str(files[row]))


def _of_pixels(
    model: Model, paths: list[Path], table: Table | None, reading: Reading, report: FilePath | None
) -> Estimate:
    if table is None and reading.labels is None:
        raise InputError("This model labels pixels: give the label images with --labels.")
    assert isinstance(model.input, PixelInput)
    if table is None:
        collection, labels = masked.from_files(paths, reading)
    else:
        collection, labels = masked.from_manifest(
            table, gathering.manifest_columns(table, table.names, reading) or table.names[:1], reading
        )
    assert labels is not None
    unlabelled = model.input.unlabelled if reading.unlabelled is None else str(reading.unlabelled).lower()
    values = values_in(labels, model.classes)
    if unknown := sorted(set(values.values()) - {*model.classes, unlabelled}):
        raise InputError(
            f"The label images have the values {listed(unknown)}, but the model's classes are {listed(model.classes)}. "
            f"If {unknown[0]} marks no class, give --unlabelled '{unknown[0]}'."
        )
    class_of = {name: -1 if value == unlabelled else model.classes.index(value) for name, value in values.items()}
    images: Any = ImageFiles([Path(source.name) for source in collection.sources])
    reads: list[Any] = [source.read for source in collection.sources]
    truths = [
        partial(lambda path, read: read_truth(path, class_of, read()), path, read)
        for path, read in zip(labels, reads, strict=True)
    ]
    try:
        estimate = model.evaluate(_Lazy(reads), _Lazy(truths), groups=joined([collection.dependence.groups]))
    except ImageError as error:
        raise InputError(f"{images.paths[error.position]}: {error.reason}") from error
    if report is not None:
        from texture_gafs.workflows.reporting import report_pixels

        report_pixels(
            report,
            replace(model, estimate=estimate),
            collection.title,
            list(zip(map(str, images.paths), reads, truths, strict=True)),
        )
    return estimate


class _Lazy(list):
    """Calls each item as it is iterated over, so that one image is held at a time."""

    def __iter__(self) -> Any:
        return (read() for read in super().__iter__())


def evaluate(model: Model, data: Paths, *, report: FilePath | None = None, **options: Any) -> Scorecard:
    """Score a model on a table, a manifest, folders of classes, or images with `labels=`.

    `options` are `target`, `groups`, `images`, `masks`, `labels`, `unlabelled`, `sheet`, `decimal` and `encoding`.
    """
    reading, paths = Reading(**options), as_paths(data)
    table, is_edited = table_among(paths, reading, applying.usual_marks(model)), not model.ruleset.is_counted
    if model.is_one_class:
        raise InputError("A model of one class has no accuracy. `predict` gives each image's score.")
    if isinstance(model.input, PixelInput):
        estimate = _of_pixels(model, paths, table, reading, report)
        uncounted = tuple(replace(rule, t_weight=0.0, u_weight=0.0, coverage=0.0) for rule in model.ruleset)
        renewed = replace(model, ruleset=replace(model.ruleset, rules=uncounted, is_counted=True), estimate=estimate)
        return Scorecard(estimate, None, None, renewed if is_edited else None)
    if reading.labels is not None:
        raise InputError("--labels applies to a model that was fitted on pixels.")
    X, y, measurements, groups, names = (
        _from_folders(model, paths, reading) if table is None else _from_table(model, table, reading)
    )
    if isinstance(X, ImageFiles):
        applying.check_masks(model, X)
    try:
        answers: Answers = model.answers(X, measurements)
    except ImageError as error:
        raise InputError(f"Cannot classify {names(error.position)}: {error.reason}") from error
    units = np.arange(len(y)) if groups is None else np.asarray(joined([groups]))
    estimate, counted = (
        answers.scored(y, units, "images" if isinstance(X, ImageFiles) else "rows"),
        answers.recounted(y),
    )
    if strangers := list(estimate.by_class)[len(model.classes) :]:
        notify(f"The model does not know these classes, which count as mistakes: {listed(strangers)}.")
    measured = replace(model, ruleset=counted, estimate=estimate)
    if report is not None:
        from texture_gafs.workflows.reporting import report_answers

        def view(row: int) -> tuple[str, np.ndarray | None]:
            if isinstance(model.input, TableInput):
                return names(row), None
            return names(row), for_display(model.input.pixel_format.conform(X.open(row)))

        report_answers(report, measured, gathering.title_of(paths), answers, y, view)
    return Scorecard(estimate, counted, float(answers.columns()["unfamiliar"].mean()), measured if is_edited else None)
