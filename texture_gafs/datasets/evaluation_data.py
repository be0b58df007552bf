"""The labelled examples that a saved model is to be scored on, read as its training data were."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from texture_gafs.datasets.annotated_images import AnnotatedImages, annotated_folders, annotated_manifest
from texture_gafs.datasets.events import EventCoding
from texture_gafs.datasets.image_folders import class_files, title_of
from texture_gafs.datasets.leakage.grouping import Grouping, given_grouping
from texture_gafs.datasets.leakage.linking import joined
from texture_gafs.datasets.loading import table_among
from texture_gafs.datasets.manifest import file_columns
from texture_gafs.datasets.options import Options
from texture_gafs.datasets.prediction_data import Sources, check_masks, manifest_images, manifest_scans, read_features
from texture_gafs.datasets.row_weights import deal_cases, read_weights
from texture_gafs.datasets.targets import read_targets
from texture_gafs.errors import InputError, listed, notify
from texture_gafs.features.featurizers import ScanFeaturizer, TableFeaturizer
from texture_gafs.features.grey_levels import for_display
from texture_gafs.features.scans.describing import picture_of
from texture_gafs.io.annotations.label_images import read_objects
from texture_gafs.io.annotations.mask_set import read_by_legend
from texture_gafs.io.annotations.stray_masks import refuse_masks_among
from texture_gafs.io.folders import find_classes
from texture_gafs.io.image_files import ImageFiles
from texture_gafs.io.matching import is_good_folder
from texture_gafs.io.tables import Table
from texture_gafs.model import Model
from texture_gafs.tasks import AnomalyDetection, Segmentation, Survival
from texture_gafs.tasks.base import LabelledData
from texture_gafs.values import as_text, show


@dataclass(frozen=True)
class _OnDemand(Sequence[Any]):
    """So that one image, or one label image, is held at a time."""

    length: int
    read: Callable[[int], Any]

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, position: Any) -> Any:
        return self.read(range(self.length)[position])


def _blocks(grouping: Grouping, n_examples: int) -> np.ndarray:
    groups = joined([grouping.groups])
    return np.arange(n_examples) if groups is None else groups


def _grouping_of(model: Model, table: Table, options: Options) -> Grouping:
    """The model's own groups, unless others are given or the table lacks them."""
    layout = model.featurizer.layout
    if options.columns.groups is not None or layout is None or layout.groups not in table.names:
        return given_grouping(table, options.columns)
    notify(f"The intervals count rows with the same {show(layout.groups)} as one group, as the fit did.")
    return given_grouping(table, replace(options.columns, groups=layout.groups))


def _of_images(model: Model, images: ImageFiles, y: Any, grouping: Grouping) -> LabelledData:
    check_masks(model, images)
    return LabelledData(
        X=images,
        y=y,
        blocks=_blocks(grouping, len(images)),
        is_clustered=grouping.groups is not None,
        name=lambda row: str(images.paths[row]),
        picture=lambda row: for_display(model.featurizer.conform(images.open(row))),
    )


def _of_table(model: Model, table: Table, options: Options) -> LabelledData:
    layout = model.featurizer.layout
    target = table.find(options.columns.target or (table.names[-1] if layout is None else layout.target))
    if options.columns.event is not None and not isinstance(model.task, Survival):
        raise InputError("--event applies to a model of the time to an event.")
    if options.columns.counts is not None and not isinstance(model.featurizer, TableFeaturizer):
        raise InputError("--counts applies to a table of measurements. For images or scans, give --weights.")
    is_unweighted = options.columns.counts is None and options.columns.weights is None
    if is_unweighted and layout is not None and layout.counts in table.names:
        notify(f"Each row stands for as many cases as {show(layout.counts)} says, as in the fit.")
        options = replace(options, columns=replace(options.columns, counts=layout.counts))
    coding = None
    if isinstance(model.task, Survival) and layout is not None:
        kind = {"event": options.columns.event or layout.event}
        if layout.event is not None and options.columns.event is None and not options.columns.censored:
            coding = EventCoding(layout.event, layout.competing)
    else:
        kind = {"task": "regression" if model.ruleset.is_regression else "classification"}
    deal_cases(table, options.columns, options.splits.seed)
    known = list(map(as_text, model.classes))
    y, _, notes, _ = read_targets(table, target, replace(options.columns, **kind), known, coding)  # type: ignore[arg-type]
    notify(*table.notes, *notes)
    columns = read_features(model, table)
    grouping = _grouping_of(model, table, options)
    rows = LabelledData(
        X=columns,
        y=y,
        blocks=table.parts if table.parts is not None and grouping.groups is None else _blocks(grouping, len(y)),
        is_clustered=grouping.groups is not None,
        are_counts=table.counts is not None,
        weights=read_weights(table, options.columns),
        name=lambda row: f"{table.row_word} {table.line_numbers[row]}",
    )
    if isinstance(model.featurizer, TableFeaturizer):
        return rows
    if isinstance(model.featurizer, ScanFeaturizer):
        sources = Sources(options.pixels.masks, options.manifest.images, options.scans.roi)
        patients = manifest_scans(model.featurizer, table, sources)
        first = model.featurizer.sequences[0]

        def picture(row: int) -> np.ndarray:
            return picture_of(patients[row][first.column].open(first.processing.modality))

        return replace(rows, X=patients, measurements=columns, picture=picture)
    images = manifest_images(model, table, options.manifest.images, options.pixels.masks)
    return replace(_of_images(model, images, y, grouping), measurements=columns, weights=rows.weights)


def _of_class_folders(model: Model, paths: list[Path], options: Options) -> LabelledData:
    if isinstance(model.featurizer, TableFeaturizer | ScanFeaturizer) or model.ruleset.is_regression:
        raise InputError(f"This model needs a table or manifest with its target, but {listed(paths)} is none.")
    classes, notes = find_classes(paths)
    notify(*notes)
    folder_name = paths[0].resolve().name
    if len(paths) == 1 and folder_name in model.classes and not set(classes) & set(model.classes):
        classes = {folder_name: [file for files in classes.values() for file in files]}
    images, labels, grouping = class_files(classes, options.pixels.masks)
    return _of_images(model, images, np.array(labels, object), grouping)


def _annotated(paths: list[Path], table: Table | None, options: Options) -> AnnotatedImages:
    if table is not None:
        found = annotated_manifest(table, file_columns(table, table.names, options) or table.names[:1], options)
    elif options.labels.labels is not None:
        found = annotated_folders(paths, options)
    else:
        raise InputError("This model labels pixels: give the label images with --labels.")
    notify(*found.notes)
    return found


def _of_annotated_images(model: Model, paths: list[Path], table: Table | None, options: Options) -> LabelledData:
    found = _annotated(paths, table, options)
    assert found.annotations is not None
    images = found.images
    masks = read_by_legend(found.annotations, model.legend, options.labels)
    labels = _OnDemand(len(images), lambda position: masks.labels(position, images.open(position)))
    return replace(_of_images(model, images, labels, found.grouping), X=_OnDemand(len(images), images.open))


def _of_good_and_defective(model: Model, paths: list[Path], table: Table | None, options: Options) -> LabelledData:
    """A class is good if it is named so. With masks, an image is defective if its mask shows anything."""
    y: Any
    if options.labels.labels is not None:
        found = _annotated(paths, table, options)
        images, grouping, masks = found.images, found.grouping, found.annotations or []
        y = _OnDemand(len(images), lambda position: read_objects(images.open(position), masks[position])[0] >= 0)
    else:
        if table is None:
            classes, notes = find_classes(paths)
            notify(*notes)
            if len(paths) == 1 and not any(path.is_dir() for path in paths[0].glob("[!.]*")):
                classes = {paths[0].resolve().name: [file for files in classes.values() for file in files]}
            images, labels, grouping = class_files(classes, options.pixels.masks)
            refuse_masks_among(images.paths)
        else:
            labels = table.texts(table.find(options.columns.target or table.names[-1])).tolist()
            images = manifest_images(model, table, options.manifest.images, options.pixels.masks)
            grouping = given_grouping(table, options.columns)
        y = np.array([not is_good_folder(str(label)) for label in labels])
        if y.all():
            names = listed(sorted(set(map(str, labels))))
            raise InputError(
                f"None of the classes is named good, ok, normal or free, as that of good parts must be: {names}."
            )
    return replace(_of_images(model, images, y, grouping), X=_OnDemand(len(images), images.open))


def read_evaluation_data(model: Model, paths: list[Path], options: Options) -> LabelledData:
    table = table_among(paths, options, model.featurizer.layout)
    if isinstance(model.task, AnomalyDetection):
        data = _of_good_and_defective(model, paths, table, options)
    elif isinstance(model.task, Segmentation):
        data = _of_annotated_images(model, paths, table, options)
    elif options.labels.labels is not None:
        raise InputError("--labels applies to a model that was fitted on pixels.")
    elif table is not None:
        data = _of_table(model, table, options)
    else:
        data = _of_class_folders(model, paths, options)
    return replace(data, title=title_of(paths))
