"""Images, described by texture features."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np

from texture_gafs.errors import InputError, check_count, listed
from texture_gafs.features.pixel_format import PixelFormat
from texture_gafs.image import Image
from texture_gafs.inputs.described import Described, describe_each, range_in_words
from texture_gafs.inputs.table import TableInput
from texture_gafs.rules.columns import by_name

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
    pooling: int = 1  # times that a map averages probabilities over a window
    manifest: TableInput | None = None  # the table that listed the training images
    column: str | None = None  # its column of images
    measurements: tuple[str, ...] = ()  # its columns that are features too

    def __post_init__(self) -> None:
        check_count("levels", self.levels, 2, 256)
        check_count("window", self.window)
        check_count("pooling", self.pooling, 0, 100)

    def extractor(self, names: list[str], n_jobs: int | None = None) -> "Extractor":
        from texture_gafs.features.extractor import Extractor

        return Extractor(names, self.pixel_format, self.levels, self.normalise_lighting, n_jobs)

    def checked(self, image: Image, names: list[str]) -> Image:
        from texture_gafs.features.bank import uses_colour

        return self.pixel_format.check(image, uses_colour(names, self.pixel_format.bands))

    def _of_pixels(self, names: list[str]) -> list[str]:
        return [name for name in names if name not in self.measurements] or ["mean"]

    def describe(self, X: Any, names: list[str], measurements: Any = None) -> Described:
        own, measured = self._of_pixels(names), [name for name in names if name in self.measurements]
        if measured and measurements is None:
            raise InputError(
                f"This model also needs the measurements {listed(measured)}: give a manifest that has them."
            )
        extractor = self.extractor(own)

        def describe(image: Image) -> np.ndarray:
            image = self.checked(image, own)
            if not self.by_patches:
                return extractor.describe(image[None], is_conformed=True)
            from texture_gafs.features.patches import cut, spread_corners

            return extractor.transform(cut(image, spread_corners(image, self.window), self.window))

        columns, owners = describe_each(X, self.pixel_format, describe, own)
        for name, column in zip(measured, by_name(measurements, measured, measured) if measured else (), strict=True):
            if len(column) != len(X):
                raise InputError(f"There are {len(column)} rows of measurements for {len(X)} images.")
            columns[name] = column if owners is None else column.take(owners)
        return Described(columns, owners)

    def restricted(self, names: list[str]) -> Self:
        from texture_gafs.features.bank import look_up

        look_up(self._of_pixels(names), self.pixel_format.bands)
        return replace(self, measurements=tuple(name for name in self.measurements if name in names))

    def meaning(self, name: str) -> str:
        from texture_gafs.features.meanings import feature_meaning

        return (
            "a column of the manifest" if name in self.measurements else feature_meaning(name, self.pixel_format.bands)
        )

    def method(self) -> list[str]:
        lines = [
            range_in_words(self.pixel_format),
            f"Grey is 0.299 R + 0.587 G + 0.114 B, cut into {self.levels} equal levels.",
        ]
        lines += ["Each image or patch is first given the mean 128 and the deviation 40."] * self.normalise_lighting
        lines += ["Pixels that are black in the image's mask are left out."] * self.masked
        patches = (
            f"A row is a patch of {self.window} pixels a side. An image's probabilities are the mean of its patches'."
        )
        command = (
            "`texture-gafs extract IMAGE --model MODEL` computes the features; docs/features.md gives their formulas."
        )
        return [*lines, patches if self.by_patches else "A row is a whole image.", command]
