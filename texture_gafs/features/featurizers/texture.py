"""Images, or patches of them, described by texture features."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np

from texture_gafs.datatypes.image import Image, as_image
from texture_gafs.datatypes.table_layout import TableLayout
from texture_gafs.errors import InputError, check_count
from texture_gafs.features.featurizers.base import Features, ImageFeaturizer, Windows
from texture_gafs.features.featurizers.table import TableFeaturizer, measured_columns
from texture_gafs.features.pixel_format import PixelFormat

if TYPE_CHECKING:
    from texture_gafs.features.extractor import Extractor

_MOST_MAP_CELLS = 2**25  # windows × classes, unless the user sets the step
_STRIP_ROWS = 256


@dataclass(frozen=True, kw_only=True)
class TextureFeaturizer(ImageFeaturizer):
    """Texture features of whole images or, if `by_patches`, of patches with the side `window`.

    Attributes
    ----------
    masked : whether the training images had masks
    pooling : how often a map averages its probabilities over a window
    manifest, column, measurements : the table that listed the training images, its column of images, and its columns
        that are features too
    """

    kind: Literal["texture"] = "texture"
    levels: int
    pixel_format: PixelFormat
    normalise_lighting: bool
    window: int
    by_patches: bool
    masked: bool
    pooling: int = 1
    manifest: TableFeaturizer | None = None
    column: str | None = None
    measurements: tuple[str, ...] = ()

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

    def _textures_among(self, names: list[str]) -> list[str]:
        return [name for name in names if name not in self.measurements] or ["mean"]

    def restrict(self, names: list[str]) -> Self:
        from texture_gafs.features.bank import look_up

        look_up(self._textures_among(names), self.pixel_format.bands)
        return replace(self, measurements=tuple(name for name in self.measurements if name in names))

    @property
    def layout(self) -> TableLayout | None:
        return self.manifest

    def transform(self, X: Any, names: list[str], measurements: Any = None) -> Features:
        from texture_gafs.features.patches import cut, spread_corners

        textures = self._textures_among(names)
        measured = measured_columns(measurements, [name for name in names if name in self.measurements], len(X))
        extractor = self.extractor(textures)

        def extract(image: Image) -> np.ndarray:
            image = self.checked(image, textures)
            if self.by_patches:
                return extractor.transform(cut(image, spread_corners(image, self.window), self.window))
            return extractor.describe(image[None], is_conformed=True)

        columns, owners = self._transform_each(X, extract, textures)
        for name, column in measured.items():
            columns[name] = column if owners is None else column.take(owners)
        return Features(columns, owners)

    def _nearest_windows(self, length: int, step: int) -> np.ndarray:
        centres = (np.arange(length) - (self.window - 1) / 2) / step
        return np.rint(centres).astype(int).clip(0, (length - self.window) // step)

    def windows(self, image: Any, names: list[str], step: int | None, n_classes: int, n_jobs: int | None) -> Windows:
        if any(name in self.measurements or name.startswith("shape_") for name in names):
            return super().windows(image, names, step, n_classes, n_jobs)
        image = self.checked(as_image(image, self.pixel_format.bands), names)
        if min(image.size) < self.window and not self.by_patches:
            raise InputError(
                f"The model learnt from whole images of {self.window} pixels a side. Fit it with a patch size."
            )
        if step is None:
            step = max(self.window // 10, int(np.sqrt(np.prod(image.size) * n_classes / _MOST_MAP_CELLS)) + 1)
        check_count("The step", step)
        return Windows(
            strips=self.extractor(names, n_jobs).map_strips(image, self.window, step),
            rows=self._nearest_windows(image.size[0], step),
            columns=self._nearest_windows(image.size[1], step),
            n_across=self.window // step | 1,
            pooling=self.pooling,
            valid=image.valid,
        )

    def feature_strips(self, image: Image, name: str, step: int | None, n_jobs: int | None) -> Iterator[np.ndarray]:
        windows = self.windows(image, [name], step, 1, n_jobs)
        values = np.concatenate(list(windows.strips))[..., 0].astype(np.float32)
        tops = range(0, len(windows.rows), _STRIP_ROWS)
        return (values[np.ix_(windows.rows[top : top + _STRIP_ROWS], windows.columns)][None] for top in tops)

    # Describing

    def meaning(self, name: str) -> str:
        from texture_gafs.features.bank import feature_meaning

        return "" if name in self.measurements else feature_meaning(name, self.pixel_format.bands)

    def method(self) -> list[str]:
        lines = [self._range_in_words(), f"Grey is 0.299 R + 0.587 G + 0.114 B, cut into {self.levels} equal levels."]
        if self.normalise_lighting:
            lines.append("Each image or patch is first given the mean 128 and the deviation 40.")
        if self.masked:
            lines.append("Pixels that are black in the image's mask are left out.")
        if self.by_patches:
            lines.append(
                f"A row is a patch of {self.window} pixels a side. "
                "An image's probabilities are the mean of its patches'."
            )
        else:
            lines.append("A row is a whole image.")
        lines.append(
            "`texture-gafs extract IMAGE --model MODEL` computes the features; docs/features.md gives their formulas."
        )
        return lines
