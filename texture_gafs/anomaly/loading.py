"""Images of good parts as a dataset, and good and defective ones as data to score a saved model on."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from texture_gafs.anomaly.constants import ANOMALY
from texture_gafs.anomaly.good_parts import GoodParts
from texture_gafs.anomaly.scoring import GOOD
from texture_gafs.anomaly.task import AnomalyDetection
from texture_gafs.data.files.folders import find_classes
from texture_gafs.data.files.matching import is_good_folder
from texture_gafs.data.files.paths import image_files
from texture_gafs.data.images.labelled_images import class_files
from texture_gafs.data.images.new_data import NewImages
from texture_gafs.data.leakage.grouping import given_grouping
from texture_gafs.data.masks.annotated_images import AnnotatedImages, annotated_test_images
from texture_gafs.data.masks.label_images import read_objects
from texture_gafs.data.masks.stray_masks import refuse_masks_among
from texture_gafs.data.new_labelled_data import OnDemand, labelled
from texture_gafs.data.options import Options
from texture_gafs.data.tables.reading import Table
from texture_gafs.dataset import Dataset
from texture_gafs.errors import InputError, listed, notify
from texture_gafs.evaluation.labelled_data import LabelledData
from texture_gafs.features.featurizers import PixelFeaturizer
from texture_gafs.segmentation.loading import dense_names, unlabelled_image_set
from texture_gafs.utils.formatting import counted


def anomaly_dataset(found: AnnotatedImages, options: Options, n_jobs: int | None) -> Dataset:
    """It has no outer splits, since good parts give no accuracy. The task cross-validates its limit."""
    of_manifest = options.of_manifest if found.is_from_manifest else []
    options.allow_only("one class", "features", "one_class", options.pixels, options.anomalies, *of_manifest)
    images = unlabelled_image_set(found, options, n_jobs)
    featurizer = PixelFeaturizer(pixel_format=images.pixel_format)
    candidates = dense_names(options, images.pixel_format.bands, ANOMALY.longest_reach)
    featurizer.restrict(candidates)
    is_masked = found.images.masks is not None and all(image.valid is not None for image in images)
    defects = []
    if options.anomalies.defects is not None:
        files = image_files(options.anomalies.defects, None)
        positions = np.unique(np.linspace(0, len(files) - 1, ANOMALY.selecting_images).astype(int))
        defects = [featurizer.checked(files.open(position), candidates) for position in positions]
    return Dataset(
        examples=GoodParts(images, candidates, defects),
        y=np.full(len(images), GOOD, object),
        featurizer=featurizer,
        task=AnomalyDetection(false_alarms=options.anomalies.false_alarms, is_masked=is_masked),
        splits=[],
        groups=images.groups,
        description=f"{images.title}: good parts, in {counted(len(images), 'image')}",
        unit="images",
        notes=[*images.notes, *images.duplicate_notes()],
        split=images.grouping.description,
    )


def good_and_defective(reader: NewImages, paths: list[Path], table: Table | None, options: Options) -> LabelledData:
    """A class is good if it is named so. With masks, an image is defective if its mask shows anything."""
    y: Any
    if options.labels.labels is not None:
        found = annotated_test_images(paths, table, options)
        images, grouping, masks = found.images, found.grouping, found.annotations or []
        y = OnDemand(len(images), lambda position: read_objects(images.open(position), masks[position])[0] >= 0)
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
            images = reader.listed_in(table)
            grouping = given_grouping(table, options.columns)
        y = np.array([not is_good_folder(str(label)) for label in labels])
        if y.all():
            names = listed(sorted(set(map(str, labels))))
            raise InputError(
                f"None of the classes is named good, ok, normal or free, as that of good parts must be: {names}."
            )
    return replace(labelled(reader.of(images), y, grouping), X=OnDemand(len(images), images.open))
