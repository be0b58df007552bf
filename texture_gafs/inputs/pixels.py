"""Images in which every pixel is an example, described by its surroundings."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, Self

from texture_gafs.errors import InputError, check_count
from texture_gafs.features.pixel_format import PixelFormat
from texture_gafs.image import Image, as_image
from texture_gafs.inputs.described import Described, range_in_words

if TYPE_CHECKING:
    from texture_gafs.features.dense import Dense


@dataclass(frozen=True)
class PixelInput:
    """Probabilities are blurred by `smoothing`, and objects of under `least_size` pixels become the first class."""

    kind: Literal["pixels"]
    pixel_format: PixelFormat
    smoothing: int = 0
    least_size: int = 0
    unlabelled: str | None = None  # the value of the training labels that was no class

    def __post_init__(self) -> None:
        check_count("smoothing", self.smoothing, 0, 64)
        check_count("least_size", self.least_size, 0, 1024)

    def look_up(self, names: list[str]) -> list["Dense"]:
        from texture_gafs.features.dense import look_up_dense

        return look_up_dense(names, self.pixel_format.bands)

    def checked(self, image: Any, names: list[str]) -> Image:
        needs_colour = any(each.source for each in self.look_up(names))
        return self.pixel_format.check(as_image(image, self.pixel_format.bands), needs_colour)

    def describe(self, X: Any, names: list[str], measurements: Any = None) -> Described:
        raise InputError("This model labels pixels: use map.")

    def restricted(self, names: list[str]) -> Self:
        self.look_up(names)
        return self

    def meaning(self, name: str) -> str:
        return self.look_up([name])[0].meaning

    def method(self) -> list[str]:
        dropped = f" It drops objects of under {self.least_size} pixels."
        return [
            range_in_words(self.pixel_format),
            "A row is a pixel. Blurs are Gaussian, cut at 2.5 sigma, with the image mirrored at its edges.",
            (
                "`texture-gafs map MODEL IMAGE --feature NAME -o NAME.tif` computes a "
                "feature; docs/features.md gives the formulas."
            ),
            f"A map blurs the probabilities with a sigma of {self.smoothing} first.{dropped * bool(self.least_size)}",
        ]
