"""Labelled images as a data set: of patches, of whole images, or of eigen-features."""

from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from texture_gafs._parallel import workers_for
from texture_gafs.criteria.narrowing import take_rows
from texture_gafs.errors import InputError
from texture_gafs.evaluation.sample import FeatureSource, Sample
from texture_gafs.features import EigenFeatures
from texture_gafs.features.bank import names_for
from texture_gafs.features.changes import changed
from texture_gafs.features.extractor import Extractor
from texture_gafs.features.pixels import for_display
from texture_gafs.inputs import TextureInput
from texture_gafs.io.limits import check_limit
from texture_gafs.workflows.dataset import Dataset, Reading, note_lone_classes
from texture_gafs.workflows.feature_sources import WATCHED, Projections, Textures
from texture_gafs.workflows.patch_sampling import FINAL, Patches
from texture_gafs.workflows.sources import Survey

_PATCH_SIZE = 30
_POOLING = 4  # a texture drifts across an image, which leaves mistakes in blobs larger than one window
_PIXELS_A_TASK = 2**19
_ENOUGH_IMAGES = 10  # in the largest class, to learn from whole images


def _texture_input(images: Survey, reading: Reading, window: int, by_patches: bool) -> TextureInput:
    found = images.collection
    how = TextureInput(
        "texture",
        reading.levels,
        images.pixel_format,
        reading.normalise_lighting,
        window,
        by_patches,
        found.is_masked,
        _POOLING if by_patches else 1,
    )
    return (
        how
        if found.table is None
        else replace(how, manifest=found.table.input, column=found.column, measurements=tuple(found.table.X))
    )


def _textures(images: Survey, reading: Reading, how: TextureInput, describe: Any, image_of: np.ndarray) -> Textures:
    names = None if reading.features is None else names_for(reading.features, images.pixel_format.bands)
    table = images.collection.table
    for name in set(how.measurements) & {*WATCHED, *(names or names_for("all", images.pixel_format.bands))}:
        raise InputError(
            f"The column {name!r} has the name of a texture feature. Rename it, or leave it out with --drop."
        )
    return Textures(
        describe, how, names, pd.DataFrame() if table is None else table.X.iloc[image_of].reset_index(drop=True)
    )


def _wants_patches(images: Survey, reading: Reading) -> bool:
    """Numbers to predict, and times, belong to whole images."""
    if reading.whole_images or images.y.dtype != object or images.collection.dependence.times is not None:
        return False
    if reading.patch_size or reading.noise or reading.lighting or reading.patches != Reading.patches or reading.labels:
        return True
    most = max(map(len, images.distinct_by_class().values()))
    return most == 1 or (most < _ENOUGH_IMAGES and images.shapes.min() >= 2 * _PATCH_SIZE)


def _what(images: Survey, reading: Reading) -> str:
    table = images.collection.table
    target = (
        f"{len(set(images.y))} classes" if images.y.dtype == object or table is None else f"the number {table.target}"
    )
    return f"{images.collection.title}: {target}, {'eigen-' if reading.features == 'eigen' else 'texture '}features of"


def _of_patches(images: Survey, reading: Reading, n_jobs: int | None) -> Dataset:
    reading.allow_only("patches", images.collection.table is not None)
    size = reading.patch_size or _PATCH_SIZE
    how, patches = _texture_input(images, reading, size, by_patches=True), Patches(images, reading, size)
    first = names_for(reading.features or "default", images.pixel_format.bands)
    values, origins = patches.describe(how.extractor(first), n_jobs)
    source = _textures(
        images,
        reading,
        how,
        lambda names: patches.describe(how.extractor(names), n_jobs)[0],
        origins["image"].to_numpy(),
    )
    source.computed.update(zip(first, values.T, strict=True))

    def view(row: int) -> tuple[str, np.ndarray]:
        position, top, left = origins.loc[row, ["image", "top", "left"]]
        patch = images[position][top : top + size, left : left + size]
        return f"{images.sources[position].name}, at {left}, {top}", for_display(patch)

    def view_whole(row: int) -> tuple[str, np.ndarray]:
        return images.view(origins["image"][row])

    description = f"{_what(images, reading)} {size}×{size} patches"
    if reading.noise or reading.lighting:
        description += f", with noise of {reading.noise:g} grey levels and lighting within ±{reading.lighting:.0%}"
    split = f"{images.split} Training and test patches share no pixel.".strip()
    sample, final_rows = patches.sample(source, origins), np.flatnonzero(origins["part"] == FINAL)
    return Dataset(
        sample,
        reading,
        "texture",
        description,
        "patches",
        final_rows,
        images.notes(),
        split,
        view=view,
        view_whole=view_whole,
    )


def _describe_some(images: Survey, reading: Reading, extractor: Extractor, positions: np.ndarray) -> np.ndarray:
    """Each image, followed by its changed copies."""
    found = []
    for position in positions.tolist():
        image, rng = images[position], np.random.default_rng([reading.seed, position])
        found += [image, *(changed(image, change, copy, rng) for change, copy in product(reading.changes, (0, 1)))]
    return extractor.transform(found)


def _whole_sample(images: Survey, reading: Reading, source: FeatureSource, n_copies: int) -> Sample:
    """The images are split once. Their copies follow them."""
    times, image_of = images.collection.dependence.times, np.repeat(np.arange(len(images)), n_copies)
    splits = reading.folds(images.y, images.groups, times)
    if n_copies == 1:
        return Sample(source, images.y, images.groups, splits, times=times)
    splits = [
        (np.flatnonzero(np.isin(image_of, train)), np.flatnonzero(np.isin(image_of, test))) for train, test in splits
    ]
    groups, changes = (
        image_of if images.groups is None else images.groups[image_of],
        np.tile(["", *np.repeat(reading.changes, 2)], len(images)),
    )
    return Sample(source, images.y[image_of], groups, splits, times=take_rows(times, image_of), changes=changes)


def _whole_dataset(images: Survey, reading: Reading, sample: Sample, kind: Any, size: str = "") -> Dataset:
    notes = images.notes() + note_lone_classes(images.y, images.groups, images.collection.title, images.split)
    n_copies, table = len(sample.y) // len(images), images.collection.table
    description, rows = f"{_what(images, reading)} {len(images):,} images{size}", np.arange(len(sample.y))
    target = "y" if table is None else table.target
    return Dataset(
        sample,
        reading,
        kind,
        description,
        "images",
        rows,
        notes,
        images.split,
        False,
        target,
        lambda row: images.view(row // n_copies),
    )


def _of_whole_images(images: Survey, reading: Reading, n_jobs: int | None) -> Dataset:
    reading.allow_only("whole images", images.collection.table is not None)
    how = _texture_input(images, reading, int(np.median(images.shapes.min(axis=1))), by_patches=False)
    n_copies = 1 + 2 * len(reading.changes)

    def describe(names: list[str]) -> np.ndarray:
        n_tasks = min(n_copies * int(images.shapes.prod(axis=1).sum()) // _PIXELS_A_TASK + 1, len(images))
        with workers_for(
            partial(_describe_some, images, reading, how.extractor(names)), n_jobs, releases_gil=True
        ) as workers:
            return np.concatenate(list(workers.map(np.array_split(np.arange(len(images)), n_tasks))))

    source = _textures(images, reading, how, describe, np.repeat(np.arange(len(images)), n_copies))
    dataset = _whole_dataset(images, reading, _whole_sample(images, reading, source, n_copies), "texture")
    if not (reading.whole_images or dataset.is_regression) and len(images) < _ENOUGH_IMAGES * len(set(images.y)):
        dataset.notes.append(
            "Learning from whole images, of which there are few. --patch-size would learn from patches."
        )
    return dataset


def texture_dataset(images: Survey, reading: Reading, n_jobs: int | None) -> Dataset:
    return (_of_patches if _wants_patches(images, reading) else _of_whole_images)(images, reading, n_jobs)


def eigen_dataset(images: Survey, reading: Reading) -> Dataset:
    """Unlike texture features, PCA needs all the images at once."""
    reading.allow_only("eigen-features", images.collection.table is not None)
    check_limit("cells", int(images.shapes.prod(axis=1).sum()), images.collection.title)
    height, width = images.shapes[0]
    held = np.empty(len(images), object)
    for position, source in enumerate(images.sources):
        held[position] = image = images[position]
        if image.size != (height, width):
            raise InputError(
                f"Eigen-features need aligned images of one size, but {source.name} is "
                f"{image.size[1]}×{image.size[0]} and {images.sources[0].name} is {width}×{height}."
            )
        if image.valid is not None:
            raise InputError(f"Eigen-features need every pixel, but {source.name} has NaN or transparent ones.")
    components = int(reading.components) if reading.components >= 1 else reading.components
    eigen = EigenFeatures(components, method="lda" if reading.lda else "pca", equalise=reading.equalise)
    sample = replace(_whole_sample(images, reading, Projections(held, eigen), 1), hold_out_folds=7)
    dataset = _whole_dataset(images, reading, sample, "eigen", f" of {width}×{height}")
    if reading.lda:
        dataset.notes.append("The discriminants see every training label, so only the held-out figures mean anything.")
    return dataset
