"""Images, described by texture features."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
import pandas as pd

from texture_gafs.errors import check_count
from texture_gafs.features.pixel_format import PixelFormat
from texture_gafs.image import Image
from texture_gafs.inputs.images import describe_each

if TYPE_CHECKING:
    from texture_gafs.features.extractor import Extractor


@dataclass(frozen=True)
class TextureInput:
    """Texture features of whole images or, if `by_patches`, of patches with the side `window`.

    The kernels are imported on first use, so that a model of a table never loads them.
    """

    kind: Literal["texture"]
    levels: int
    pixel_format: PixelFormat
    normalise_lighting: bool
    window: int
    by_patches: bool
    masked: bool  # in training

    def __post_init__(self) -> None:
        check_count("levels", self.levels, 2, 256)
        check_count("window", self.window)

    def extractor(self, names: list[str], n_jobs: int | None = None) -> "Extractor":
        from texture_gafs.features.extractor import Extractor

        return Extractor(names, self.pixel_format, self.levels, self.normalise_lighting, n_jobs)

    def checked(self, image: Image, names: list[str]) -> Image:
        from texture_gafs.features.bank import uses_colour

        return self.pixel_format.check(image, uses_colour(names, self.pixel_format.bands))

    def features(self, X: Any, names: list[str]) -> pd.DataFrame:
        extractor = self.extractor(names)

        def describe(image: Image) -> np.ndarray:
            image = self.checked(image, names)
            if not self.by_patches:
                return extractor.describe(image[None])
            from texture_gafs.features.patches import cut, spread_corners

            return extractor.transform(cut(image, spread_corners(image, self.window), self.window))

        return describe_each(X, self.pixel_format, describe, names)

    def restricted(self, names: list[str]) -> Self:
        from texture_gafs.features.bank import look_up

        look_up(names, self.pixel_format.bands)
        return self
