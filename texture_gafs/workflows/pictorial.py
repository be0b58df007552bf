"""Labelled images as a data set: of patches, of whole images, or of eigen-features."""

import numpy as np
import pandas as pd

from texture_gafs.errors import InputError
from texture_gafs.evaluation.sample import Sample
from texture_gafs.features import EigenFeatures
from texture_gafs.features.bank import names_for
from texture_gafs.features.pixels import for_display
from texture_gafs.inputs import TextureInput
from texture_gafs.io.limits import check_limit
from texture_gafs.workflows.dataset import Dataset, Reading, note_lone_classes
from texture_gafs.workflows.patch_sampling import FINAL, sample_patches
from texture_gafs.workflows.sources import Survey

_PATCH_SIZE = 30
_ENOUGH_IMAGES = 10  # in the largest class, to learn from whole images


def texture_input(images: Survey, reading: Reading, window: int, by_patches: bool) -> TextureInput:
    return TextureInput(
        "texture",
        reading.levels,
        images.pixel_format,
        reading.normalise_lighting,
        window,
        by_patches,
        reading.masks is not None,
    )


def _wants_patches(images: Survey, reading: Reading) -> bool:
    if reading.whole_images:
        return False
    if reading.patch_size or reading.noise or reading.lighting or reading.patches != Reading.patches:
        return True
    most = max(map(len, images.distinct_by_class().values()))
    return most == 1 or (most < _ENOUGH_IMAGES and images.shapes.min() >= 2 * _PATCH_SIZE)


def _of_patches(images: Survey, names: list[str], reading: Reading, title: str, n_jobs: int | None) -> Dataset:
    size = reading.patch_size or _PATCH_SIZE
    how = texture_input(images, reading, size, by_patches=True)
    sample, origins = sample_patches(images, how.extractor(names, n_jobs), reading, size)

    def view(row: int) -> tuple[str, np.ndarray]:
        position, top, left = origins.loc[row, ["image", "top", "left"]]
        patch = images[position][top : top + size, left : left + size]
        return f"{images.sources[position].name}, at {left}, {top}", for_display(patch)

    def view_whole(row: int) -> tuple[str, np.ndarray]:
        return images.view(origins["image"][row])

    final_rows = np.flatnonzero(origins["part"] == FINAL)
    description = f"{title}: {len(set(images.y))} classes, {len(names)} texture features of {size}×{size} patches"
    if reading.noise or reading.lighting:
        description += f", with noise of {reading.noise:g} grey levels and lighting within ±{reading.lighting:.0%}"
    return Dataset(sample, reading, description, "patches", final_rows, how, images.notes(), view, view_whole)


def _of_whole_images(images: Survey, names: list[str], reading: Reading, title: str, n_jobs: int | None) -> Dataset:
    reading.allow_only("features whole_images levels range normalise_lighting masks", "whole images")
    notes = images.notes() + note_lone_classes(images.y, images.groups, title)
    if not reading.whole_images and len(images) < _ENOUGH_IMAGES * len(set(images.y)):
        notes.append("Learning from whole images, of which there are few. --patch-size would learn from patches.")
    how = texture_input(images, reading, int(np.median(images.shapes.min(axis=1))), by_patches=False)
    X = pd.DataFrame(how.extractor(names, n_jobs).transform(images), columns=names)
    sample = Sample(X, images.y, images.groups, reading.folds(images.y, images.groups))
    description = f"{title}: {len(set(images.y))} classes, {len(names)} texture features of {len(images):,} images"
    return Dataset(sample, reading, description, "images", np.arange(len(images)), how, notes, images.view)


def texture_dataset(images: Survey, reading: Reading, title: str, n_jobs: int | None) -> Dataset:
    make = _of_patches if _wants_patches(images, reading) else _of_whole_images
    return make(images, names_for(reading.features, images.pixel_format.bands), reading, title, n_jobs)


def eigen_dataset(images: Survey, reading: Reading, title: str) -> Dataset:
    """Unlike texture features, PCA needs all the images at once."""
    notes = images.notes() + note_lone_classes(images.y, images.groups, title)
    check_limit("cells", int(images.shapes.prod(axis=1).sum()), title)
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
    if reading.lda:
        notes.append("The discriminants see every training label, so only the held-out figures mean anything.")
    components = int(reading.components) if reading.components >= 1 else reading.components
    eigen = EigenFeatures(components, method="lda" if reading.lda else "pca", equalise=reading.equalise)
    sample = Sample(held, images.y, images.groups, reading.folds(images.y, images.groups), eigen=eigen)
    description = f"{title}: {len(set(images.y))} classes, eigen-features of {len(images):,} images of {width}×{height}"
    return Dataset(sample, reading, description, "images", np.arange(len(images)), None, notes, images.view)
