"""Aligned images, described by their projections."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np

from texture_gafs.features.flattening import flatten
from texture_gafs.features.pixel_format import PixelFormat
from texture_gafs.image import Image
from texture_gafs.inputs.described import Described, describe_each, range_in_words


@dataclass(frozen=True)
class EigenInput:
    kind: Literal["eigen"]
    shape: tuple[int, int]
    pixel_format: PixelFormat
    equalise: bool
    mean: list[float]
    components: dict[str, list[float]]

    def __post_init__(self) -> None:
        if any(len(vector) != self.shape[0] * self.shape[1] for vector in (self.mean, *self.components.values())):
            raise ValueError("the mean and each component need one number a pixel")

    @cached_property
    def _vectors(self) -> dict[str | None, np.ndarray]:
        return {name: np.array(vector) for name, vector in [(None, self.mean), *self.components.items()]}

    def describe(self, X: Any, names: list[str], measurements: Any = None) -> Described:
        mean, components = self._vectors[None], np.array([self._vectors[name] for name in names])

        def describe(image: Image) -> np.ndarray:
            (rows,) = flatten([self.pixel_format.check(image)], self.pixel_format, self.shape, self.equalise)
            return (rows - mean) @ components.T

        return describe_each(X, self.pixel_format, describe, names)

    def restricted(self, names: list[str]) -> Self:
        if set(names) - set(self.components):
            raise ValueError("a feature has no component")
        return replace(self, components={name: self.components[name] for name in names})

    def meaning(self, name: str) -> str:
        return (
            f"how much of {'discriminant' if name.startswith('ld') else 'principal component'} "
            f"{name[2:]} the image holds"
        )

    def method(self) -> list[str]:
        grey = (
            f"The image, {self.shape[1]} by {self.shape[0]}, is made "
            f"grey{', and its histogram is equalised' * self.equalise}."
        )
        product = (
            "A feature is the pixels, row by row, less input.mean, times its "
            "entry of input.components in the model file."
        )
        return [range_in_words(self.pixel_format), grey, product]
