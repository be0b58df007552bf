"""Images in which every pixel is an example, described by filters of its surroundings."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, Self

from texture_gafs.datatypes.image import Image, as_image
from texture_gafs.errors import InputError
from texture_gafs.features.featurizers.base import Features, ImageFeaturizer
from texture_gafs.features.pixel_format import PixelFormat

if TYPE_CHECKING:
    import numpy as np

    from texture_gafs.features.dense import Dense


@dataclass(frozen=True, kw_only=True)
class PixelFeaturizer(ImageFeaturizer):
    kind: Literal["pixels"] = "pixels"
    pixel_format: PixelFormat

    def look_up(self, names: list[str]) -> list["Dense"]:
        from texture_gafs.features.dense import look_up_dense

        return look_up_dense(names, self.pixel_format.bands)

    def checked(self, image: Any, names: list[str]) -> Image:
        needs_colour = any(feature.source for feature in self.look_up(names))
        return self.pixel_format.check(as_image(image, self.pixel_format.bands), needs_colour)

    def restrict(self, names: list[str]) -> Self:
        self.look_up(names)
        return self

    def transform(self, X: Any, names: list[str], measurements: Any = None) -> Features:
        raise InputError("This model labels pixels: use `map`, or `map_strips` for the probabilities.")

    def feature_strips(self, image: Image, name: str, step: int | None, n_jobs: int | None) -> Iterator["np.ndarray"]:
        from texture_gafs.features.tiles import dense_strips

        return dense_strips(self.look_up([name]), self.checked(image, [name]), n_jobs)

    def meaning(self, name: str) -> str:
        return str(self.look_up([name])[0].meaning)

    def method(self) -> list[str]:
        return [
            self._range_in_words(),
            "A row is a pixel. Blurs are Gaussian, cut at 2.5 sigma, with the image mirrored at its edges.",
            "`texture-gafs map MODEL IMAGE --feature NAME -o NAME.tif` computes a feature; docs/features.md gives "
            "the formulas.",
        ]
