"""Aligned images, described by their projections on principal components or linear discriminants."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

import numpy as np

from texture_gafs.features.featurizers.base import (
    ComparisonDefaults,
    Features,
    FoldFeatures,
    Illustration,
    ImageFeaturizer,
    SearchHints,
)
from texture_gafs.features.flattening import flatten
from texture_gafs.features.pixel_format import PixelFormat
from texture_gafs.image import Image

if TYPE_CHECKING:
    from texture_gafs.dataset import Dataset
    from texture_gafs.datasets.aligned_images import AlignedImages

_EIGEN_IMAGES_SHOWN = 12
_RECONSTRUCTIONS_SHOWN = 6


@dataclass(frozen=True, kw_only=True)
class EigenFeaturizer(ImageFeaturizer):
    """`mean` and each of the `components` have a number for each pixel. Before it is fitted, there are none."""

    kind: Literal["eigen"] = "eigen"
    shape: tuple[int, int]
    pixel_format: PixelFormat
    equalise: bool
    mean: list[float]
    components: dict[str, list[float]]

    comparison: ClassVar[ComparisonDefaults] = ComparisonDefaults(
        "eigen", methods=("all", "top-k-mean", "top-k", "sfbs", "sun-bebis", "ga"), classifier="svm"
    )

    def __post_init__(self) -> None:
        vectors = [self.mean, *self.components.values()] if self.components else []
        if any(len(vector) != self.shape[0] * self.shape[1] for vector in vectors):
            raise ValueError("the mean and each component need one number a pixel")

    def fit_transform(
        self, examples: "AlignedImages", train: np.ndarray, y: np.ndarray, test: np.ndarray
    ) -> FoldFeatures:
        import pandas as pd

        eigen = examples.fit(train, y)
        fitted = replace(
            self,
            pixel_format=eigen.pixel_format_,
            mean=eigen.mean_.tolist(),
            components=dict(zip(eigen.names_, eigen.components_.tolist(), strict=True)),
        )
        X, X_test = (
            pd.DataFrame(eigen.transform(examples.X[rows]) if len(rows) else None, columns=eigen.names_)
            for rows in (train, test)
        )
        return FoldFeatures(fitted, X, X_test, eigen.explained_variance_ratio_)

    def search_hints(self, examples: "AlignedImages") -> SearchHints:
        return SearchHints(is_ordered=examples.transformer.method == "pca")

    def illustrate(self, dataset: "Dataset", subsets: dict[str, np.ndarray]) -> Illustration:
        examples: AlignedImages = dataset.examples
        train, test = dataset.splits[0]
        eigen = examples.fit(train, dataset.y[train])
        components = eigen.components_[:_EIGEN_IMAGES_SHOWN].reshape(-1, *self.shape)
        pictures = (128 + 127 * component / np.abs(component).max() for component in components)
        rows = test[np.linspace(0, len(test) - 1, min(_RECONSTRUCTIONS_SHOWN, len(test))).astype(int)]
        reconstructions = {"original": eigen.as_seen(examples.X[rows])}
        for name, mask in subsets.items():
            reconstructions[f"{name} ({mask.sum()})"] = eigen.reconstruct(examples.X[rows], mask)
        return Illustration(dict(zip(eigen.names_, pictures, strict=False)), reconstructions, rows)

    def restrict(self, names: list[str]) -> Self:
        if set(names) - set(self.components):
            raise ValueError("a feature has no component")
        return replace(self, components={name: self.components[name] for name in names})

    @cached_property
    def _vectors(self) -> dict[str | None, np.ndarray]:
        return {name: np.array(vector) for name, vector in [(None, self.mean), *self.components.items()]}

    def transform(self, X: Any, names: list[str], measurements: Any = None) -> Features:
        mean = self._vectors[None]
        components = np.array([self._vectors[name] for name in names])

        def project(image: Image) -> np.ndarray:
            (rows,) = flatten([self.pixel_format.check(image)], self.pixel_format, self.shape, self.equalise)
            return (rows - mean) @ components.T

        return self._transform_each(X, project, names)

    def meaning(self, name: str) -> str:
        axis = "linear discriminant" if name.startswith("ld") else "principal component"
        return f"projection on {axis} {name[2:]}"

    def method(self) -> list[str]:
        equalised = ", and its histogram is equalised" if self.equalise else ""
        return [
            self._range_in_words(),
            f"The image, {self.shape[1]} by {self.shape[0]}, is made grey{equalised}.",
            "A feature is the pixels, row by row, less input.mean, times its entry of input.components "
            "in the model file.",
        ]
