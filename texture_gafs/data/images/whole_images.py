"""Whole images as examples, each followed by its augmented copies."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import product

import numpy as np

from texture_gafs.criteria.subsetting import take_rows
from texture_gafs.data.images.image_set import ImageSet
from texture_gafs.data.images.texture_table import TextureTable, texture_featurizer
from texture_gafs.data.options import Options
from texture_gafs.data.tables.targets import note_lone_classes
from texture_gafs.dataset import Dataset
from texture_gafs.datatypes.cells import CellFormat
from texture_gafs.features.augmentation import COPIES, augmented
from texture_gafs.features.examples import Examples
from texture_gafs.features.extractor import Extractor
from texture_gafs.features.featurizers import Featurizer, TextureFeaturizer
from texture_gafs.utils.parallel import workers_for

ENOUGH_IMAGES = 10  # in a class, to learn from whole images
_PIXELS_A_JOB = 2**19


@dataclass(frozen=True)
class WholeImages:
    images: ImageSet
    featurizer: TextureFeaturizer
    augmentations: list[str]
    seed: int
    n_jobs: int | None

    @property
    def n_versions(self) -> int:
        return 1 + COPIES * len(self.augmentations)

    @property
    def image_of(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.images)), self.n_versions)

    def _compute_some(self, extractor: Extractor, positions: np.ndarray) -> np.ndarray:
        versions = []
        for position in positions.tolist():
            image = self.images[position]
            rng = np.random.default_rng([self.seed, position])
            versions.append(image)
            versions += (augmented(image, name, copy, rng) for name, copy in product(self.augmentations, range(COPIES)))
        return extractor.transform(versions)

    def compute(self, names: list[str]) -> np.ndarray:
        n_pixels = self.n_versions * int(self.images.shapes.prod(axis=1).sum())
        batches = np.array_split(np.arange(len(self.images)), min(n_pixels // _PIXELS_A_JOB + 1, len(self.images)))
        compute_some = partial(self._compute_some, self.featurizer.extractor(names))
        with workers_for(compute_some, self.n_jobs, releases_gil=True) as workers:
            return np.concatenate(list(workers.map(batches)))

    def view(self, row: int) -> tuple[str, np.ndarray]:
        return self.images.view(row // self.n_versions)


def dataset_of_images(
    images: ImageSet, examples: Examples, featurizer: Featurizer, what: str, options: Options
) -> Dataset:
    """With one example for each image. `what` says how they are described."""
    grouping = images.grouping
    notes = images.duplicate_notes() + note_lone_classes(images.y, grouping.groups, images.title, grouping.description)
    manifest = images.manifest
    return Dataset(
        examples=examples,
        y=images.y,
        featurizer=featurizer,
        task=images.task,
        splits=grouping.splits(len(images), images.task.strata(images.y), options.splits),
        groups=grouping.groups,
        times=grouping.times,
        weights=None if manifest is None else manifest.weights,
        description=f"{images.aim}, {what}",
        unit="images",
        target="y" if manifest is None else manifest.featurizer.target,
        notes=notes,
        split=grouping.description,
        cells=CellFormat() if manifest is None else manifest.cells,
    )


def with_copies(dataset: Dataset, augmentations: list[str]) -> Dataset:
    """The copies of an image follow it into every split."""
    image_of = np.repeat(np.arange(len(dataset.y)), 1 + COPIES * len(augmentations))
    splits = [
        (np.flatnonzero(np.isin(image_of, train)), np.flatnonzero(np.isin(image_of, test)))
        for train, test in dataset.splits
    ]
    return replace(
        dataset,
        y=dataset.y[image_of],
        splits=splits,
        groups=image_of if dataset.groups is None else dataset.groups[image_of],
        times=take_rows(dataset.times, image_of),
        weights=take_rows(dataset.weights, image_of),
        augmentations=np.tile(["", *np.repeat(augmentations, COPIES)], len(dataset.y)),
    )


def whole_image_dataset(images: ImageSet, options: Options, n_jobs: int | None) -> Dataset:
    of_manifest = options.of_manifest if images.manifest else []
    options.allow_only("whole images", "features", "whole_images", options.pixels, options.textures, *of_manifest)
    featurizer = texture_featurizer(images, options, int(np.median(images.shapes.min(axis=1))), by_patches=False)
    pictures = WholeImages(images, featurizer, options.textures.augmentations, options.splits.seed, n_jobs)
    examples = TextureTable.of(images, pictures, options, has_shape=images.is_masked)
    dataset = dataset_of_images(images, examples, featurizer, f"texture features of {len(images):,} images", options)
    if not options.form.whole_images and len(images) < ENOUGH_IMAGES * len(dataset.classes):
        dataset.notes.append(
            "Learning from whole images, of which there are few. --patch-size would learn from patches."
        )
    return with_copies(dataset, pictures.augmentations) if pictures.augmentations else dataset
