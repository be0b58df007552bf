"""Annotated images as a dataset of pixels, or as data to score a saved model on."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from texture_gafs.data.images.image_set import ImageSet, inspect_images, sources_of
from texture_gafs.data.images.new_data import NewImages
from texture_gafs.data.leakage.linking import joined
from texture_gafs.data.masks.annotated_images import AnnotatedImages, annotated_test_images
from texture_gafs.data.masks.mask_set import read_by_legend, settle_legend
from texture_gafs.data.new_labelled_data import OnDemand, labelled
from texture_gafs.data.options import Options
from texture_gafs.data.tables.reading import Table
from texture_gafs.dataset import Dataset
from texture_gafs.datatypes.image import Image
from texture_gafs.errors import InputError
from texture_gafs.evaluation.labelled_data import LabelledData
from texture_gafs.features.dense import Dense, dense_bank, look_up_dense
from texture_gafs.features.featurizers import PixelFeaturizer
from texture_gafs.features.tiles import dense_in, dense_strips, tile_slices
from texture_gafs.segmentation.pixel_labels import PixelLabels
from texture_gafs.segmentation.pixel_sample import PixelSample
from texture_gafs.segmentation.task import Segmentation
from texture_gafs.stats.splits import FOLDS, make_folds
from texture_gafs.tasks import Task
from texture_gafs.utils.formatting import counted
from texture_gafs.utils.parallel import workers_for

# The sample is large enough that each fold can mine its hard pixels from it, and fits in about 100 MB.
_PIXELS = 240_000
_PIXELS_AN_IMAGE = (600, 40_000)
_AREA_EXPONENT = 0.2  # a class's share of the sample is this power of its area
_SALIENT = ["detail_1_rel", "detail_4_rel"]
_TILE = 384


def _chances(image: Image, labels: np.ndarray, n_classes: int, budget: int) -> np.ndarray:
    """Rare classes are drawn far more often. So are pixels that stand out, where a common class is mistaken."""
    sizes = np.bincount(labels.ravel() + 1, minlength=n_classes + 1)[1:]
    strips = dense_strips(look_up_dense(_SALIENT, image.bands), image)
    salience = np.concatenate([np.square(strip).sum(axis=0) for strip in strips])
    salience = 1 + (salience / (salience.mean() + np.float32(1e-9))).clip(0, 30)
    quotas = budget * sizes**_AREA_EXPONENT / max((sizes**_AREA_EXPONENT).sum(), 1)
    totals = np.bincount(labels.ravel() + 1, salience.ravel(), n_classes + 1)[1:]
    rates = np.append(quotas / np.maximum(totals, 1), 0).astype(np.float32)  # the last is for unlabelled pixels
    return np.minimum(salience * rates[labels], 1)


def _draw(all_labels: PixelLabels, features: list[Dense], seed: int, position: int) -> tuple[np.ndarray, pd.DataFrame]:
    image = all_labels.images[position]
    labels = all_labels[position]
    budget = int(np.clip(_PIXELS // len(all_labels), *_PIXELS_AN_IMAGE))
    chances = _chances(image, labels, all_labels.n_classes, budget)
    rows, columns = np.nonzero(np.random.default_rng([seed, position]).random(labels.shape, np.float32) < chances)
    values = np.empty((len(rows), len(features)), np.float32)
    for down, across in tile_slices(labels.shape, _TILE):
        inside = (down.start <= rows) & (rows < down.stop) & (across.start <= columns) & (columns < across.stop)
        if inside.any():
            planes = dense_in(image, (down, across), features)
            values[inside] = planes[:, rows[inside] - down.start, columns[inside] - across.start].T
    places = {
        "image": position,
        "row": rows,
        "column": columns,
        "label": labels[rows, columns],
        "part": all_labels.parts(position)[rows, columns],
        "stands_for": 1 / chances[rows, columns],
    }
    return values, pd.DataFrame(places)


def dense_names(options: Options, bands: tuple[str, ...], longest_reach: float = np.inf) -> list[str]:
    if options.form.features is not None and not isinstance(options.form.features, str):
        return list(options.form.features)
    if options.form.features not in (None, "all"):
        raise InputError(f"--features {options.form.features} is no bank of pixels. Leave it out, or give names.")
    return [name for name, feature in dense_bank(bands).items() if feature.reach <= longest_reach]


def _sample_pixels(labels: PixelLabels, options: Options, n_jobs: int | None) -> PixelSample:
    featurizer = PixelFeaturizer(pixel_format=labels.images.pixel_format)
    names = dense_names(options, featurizer.pixel_format.bands)
    labels.held_out  # noqa: B018 - settled here, and not by each worker
    draw = partial(_draw, labels, featurizer.look_up(names), options.splits.seed)
    with workers_for(draw, n_jobs, releases_gil=True) as workers:
        values, places = zip(*workers.map(range(len(labels))), strict=True)
    features = pd.DataFrame(np.concatenate(values), columns=names, copy=False)
    is_bank = options.form.features in (None, "all")
    return PixelSample(features, pd.concat(places, ignore_index=True), labels, featurizer, is_bank)


def _rarest_class_of_group(places: pd.DataFrame, groups: np.ndarray) -> np.ndarray:
    """For each row. Folds are stratified by it, so that each has its share of the rare classes."""
    areas = places.groupby("label")["stands_for"].sum()
    rarest_first = np.argsort(places["label"].map(areas).to_numpy(), kind="stable")
    return places["label"].iloc[rarest_first].groupby(groups[rarest_first]).first().to_numpy()[groups]


def _describe_split(labels: PixelLabels) -> str:
    if labels.held_out != "images":
        return (
            f"Whole {labels.held_out} are held out, from the very images that the model learns on. So the estimate "
            "covers those images, and others may score much lower. Label each class in several to measure that."
        )
    sentences = ["Whole images are held out.", labels.images.grouping.description]
    if labels.are_strokes:
        sentences.append("The estimate covers the labelled strokes, which are easier than whole images.")
    return " ".join(filter(None, sentences))


def _dataset(
    labels: PixelLabels, classes: tuple[str, ...], task: Task, aim: str, options: Options, n_jobs: int | None
) -> Dataset:
    images = labels.images
    sample = _sample_pixels(labels, options, n_jobs)
    places = sample.places
    y = np.array(classes, object)[places["label"]]
    missing = set(classes) - set(y)
    if missing:
        raise InputError(f"The class {min(missing)} has no pixel that counts.")
    groups = joined([places["part"]])
    assert groups is not None
    times = None if images.grouping.times is None else images.grouping.times[places["image"]]
    size = f"{sample.X.shape[1]} features of the pixels of {counted(len(images), 'image')}"
    strata = _rarest_class_of_group(places, groups)
    return Dataset(
        examples=sample,
        y=y,
        featurizer=sample.featurizer,
        task=task,
        splits=make_folds(len(y), strata, groups, FOLDS, options.splits.repeats, options.splits.seed, times),
        groups=groups,
        times=times,
        description=f"{images.title}: {aim}, {size}",
        unit="pixels",
        notes=[*images.notes, *images.duplicate_notes()],
        split=_describe_split(labels),
    )


def unlabelled_image_set(found: AnnotatedImages, options: Options, n_jobs: int | None) -> ImageSet:
    sources = sources_of(found.images, [""] * len(found.images))
    return replace(inspect_images(sources, found.title, found.grouping, options, n_jobs), notes=found.notes)


def segmentation_dataset(found: AnnotatedImages, options: Options, n_jobs: int | None) -> Dataset:
    assert found.annotations is not None
    of_manifest = options.of_manifest if found.is_from_manifest else []
    options.allow_only("pixels", "features", options.pixels, options.labels, *of_manifest)
    images = unlabelled_image_set(found, options, n_jobs)
    masks = settle_legend(found.annotations, images, options.labels, found.where)
    images = replace(images, notes=[*images.notes, *masks.notes, *masks.legend_notes(found.where)])
    names = masks.legend.names
    task = Segmentation(legend=masks.legend)
    return _dataset(PixelLabels(images, masks), names, task, f"{len(names)} classes", options, n_jobs)


def labelled_pixels(reader: NewImages, paths: list[Path], table: Table | None, options: Options) -> LabelledData:
    found = annotated_test_images(paths, table, options)
    assert found.annotations is not None
    images = found.images
    masks = read_by_legend(found.annotations, reader.model.legend, options.labels)
    labels = OnDemand(len(images), lambda position: masks.labels(position, images.open(position)))
    return replace(labelled(reader.of(images), labels, found.grouping), X=OnDemand(len(images), images.open))
