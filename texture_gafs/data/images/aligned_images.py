"""Aligned images of one size, on which eigen-features are fitted anew in each fold."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from sklearn.base import clone

from texture_gafs.data.files.limits import check_limit
from texture_gafs.data.images.image_set import ImageSet
from texture_gafs.data.images.whole_images import dataset_of_images
from texture_gafs.data.options import Options
from texture_gafs.dataset import Dataset
from texture_gafs.errors import InputError
from texture_gafs.features import EigenFeatures
from texture_gafs.features.examples import Examples, FoldFeatures, Illustration, SearchHints
from texture_gafs.features.featurizers import EigenFeaturizer
from texture_gafs.stats.splits import Split

_EIGEN_IMAGES_SHOWN = 12
_RECONSTRUCTIONS_SHOWN = 6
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

    def fold_features(
        self, featurizer: EigenFeaturizer, train: np.ndarray, y: np.ndarray, test: np.ndarray
    ) -> FoldFeatures:
        eigen = self.fit(train, y)
        fitted = replace(
            featurizer,
            pixel_format=eigen.pixel_format_,
            mean=eigen.mean_.tolist(),
            components=dict(zip(eigen.names_, eigen.components_.tolist(), strict=True)),
        )
        X, X_test = (
            pd.DataFrame(eigen.transform(self.held[rows]) if len(rows) else None, columns=eigen.names_)
            for rows in (train, test)
        )
        return FoldFeatures(fitted, X, X_test, eigen.explained_variance_ratio_)

    def search_hints(self) -> SearchHints:
        return SearchHints(is_ordered=self.transformer.method == "pca")

    def illustrate(self, split: Split, y: np.ndarray, subsets: dict[str, np.ndarray]) -> Illustration:
        train, test = split
        eigen = self.fit(train, y[train])
        components = eigen.components_[:_EIGEN_IMAGES_SHOWN].reshape(-1, *self.images.shapes[0])
        pictures = (128 + 127 * component / np.abs(component).max() for component in components)
        rows = test[np.linspace(0, len(test) - 1, min(_RECONSTRUCTIONS_SHOWN, len(test))).astype(int)]
        reconstructions = {"original": eigen.as_seen(self.held[rows])}
        for name, mask in subsets.items():
            reconstructions[f"{name} ({mask.sum()})"] = eigen.reconstruct(self.held[rows], mask)
        return Illustration(dict(zip(eigen.names_, pictures, strict=False)), reconstructions, rows)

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
