"""Aligned images, described by their projections on principal components or linear discriminants."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Literal, Self

import numpy as np

from texture_gafs.datatypes.image import Image
from texture_gafs.features.featurizers.base import ComparisonDefaults, Features, ImageFeaturizer
from texture_gafs.features.flattening import flatten
from texture_gafs.features.pixel_format import PixelFormat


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
