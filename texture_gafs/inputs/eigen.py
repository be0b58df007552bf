"""Aligned images, described by their projections."""

from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from texture_gafs.features.flattening import flatten
from texture_gafs.features.pixel_format import PixelFormat
from texture_gafs.image import Image
from texture_gafs.inputs.images import describe_each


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

    def features(self, X: Any, names: list[str]) -> pd.DataFrame:
        mean, components = np.array(self.mean), np.array([self.components[name] for name in names])

        def describe(image: Image) -> np.ndarray:
            (rows,) = flatten([self.pixel_format.check(image)], self.pixel_format, self.shape, self.equalise)
            return (rows - mean) @ components.T

        return describe_each(X, self.pixel_format, describe, names)

    def restricted(self, names: list[str]) -> Self:
        if set(names) - set(self.components):
            raise ValueError("a feature has no component")
        return replace(self, components={name: self.components[name] for name in names})
