"""Aligned images of one size, on which eigen-features are fitted anew in each fold."""

from dataclasses import dataclass, replace

import numpy as np
from sklearn.base import clone

from texture_gafs.dataset import Dataset, Examples
from texture_gafs.datasets.image_set import ImageSet
from texture_gafs.datasets.options import Options
from texture_gafs.datasets.whole_images import dataset_of_images
from texture_gafs.errors import InputError
from texture_gafs.features import EigenFeatures
from texture_gafs.features.featurizers import EigenFeaturizer
from texture_gafs.io.limits import check_limit

_HOLD_OUT_FOLDS = 7  # Sun and Bebis validate on one seventh of the training images


@dataclass(frozen=True)
class AlignedImages(Examples):
    """Unlike texture features, PCA needs all the images at once, so they are `held` in memory."""

    images: ImageSet
    held: np.ndarray
    transformer: EigenFeatures

    @property
    def X(self) -> np.ndarray:
        return self.held

    def fit(self, rows: np.ndarray, y: np.ndarray) -> EigenFeatures:
        return clone(self.transformer).fit(self.held[rows], y)

    def view(self, row: int) -> tuple[str, np.ndarray]:
        return self.images.view(row)


def _read_all(images: ImageSet) -> np.ndarray:
    check_limit("cells", int(images.shapes.prod(axis=1).sum()), images.title)
    height, width = images.shapes[0]
    held = np.empty(len(images), object)
    for position, source in enumerate(images.sources):
        image = images[position]
        if image.size != (height, width):
            raise InputError(
                f"Eigen-features need aligned images of one size, but {source.name} is "
                f"{image.size[1]}×{image.size[0]} and {images.sources[0].name} is {width}×{height}."
            )
        if image.valid is not None:
            raise InputError(f"Eigen-features need every pixel, but {source.name} has NaN or transparent ones.")
        held[position] = image
    return held


def eigen_dataset(images: ImageSet, options: Options) -> Dataset:
    options.allow_only("eigen-features", "features", options.eigen, *(options.of_manifest if images.manifest else []))
    eigen = options.eigen
    transformer = EigenFeatures(
        int(eigen.components) if eigen.components >= 1 else eigen.components,
        method="lda" if eigen.lda else "pca",
        equalise=eigen.equalise,
    )
    examples = AlignedImages(images, _read_all(images), transformer)
    height, width = images.shapes[0].tolist()
    featurizer = EigenFeaturizer(
        shape=(height, width), pixel_format=images.pixel_format, equalise=eigen.equalise, mean=[], components={}
    )
    what = f"eigen-features of {len(images):,} images of {width}×{height}"
    dataset = dataset_of_images(images, examples, featurizer, what, options)
    if eigen.lda:
        dataset.notes.append("The discriminants see every training label, so only the held-out figures mean anything.")
    return replace(dataset, hold_out_folds=_HOLD_OUT_FOLDS)
