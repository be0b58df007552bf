"""The features of some examples, and checking images one by one on the way to them."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from texture_gafs.errors import InputError
from texture_gafs.features.pixel_format import PixelFormat
from texture_gafs.features.stacks import images_of
from texture_gafs.image import Image


class Described(NamedTuple):
    """`columns` is anything that a rule set reads. Where an example has several rows, `owners` gives each row's."""

    columns: Any
    owners: np.ndarray | None = None


class ImageError(InputError):
    """One image cannot be classified. `position` lets a caller name its file."""

    def __init__(self, position: int, reason: str) -> None:
        super().__init__(f"Image {position}: {reason}")
        self.position, self.reason = position, reason


def describe_each(
    images: Any, pixel_format: PixelFormat, describe: Callable[[Image], np.ndarray], names: list[str]
) -> Described:
    """The rows that `describe` gives for each image."""
    parts = []
    for position, image in enumerate(images_of(images, pixel_format.bands)):
        try:
            parts.append(describe(image))
        except InputError as error:
            raise ImageError(position, str(error)) from error
        if np.isnan(parts[-1]).all():
            raise ImageError(position, "it has too few pixels to describe.")
    values = np.concatenate(parts)
    owners = None if len(values) == len(parts) else np.repeat(np.arange(len(parts)), list(map(len, parts)))
    return Described(dict(zip(names, values.T, strict=True)), owners)


def range_in_words(pixel_format: PixelFormat) -> str:
    spans = (
        f"{kind} pixels from {low:g} to {high:g}"
        for kind, ranges in pixel_format.ranges.items()
        for low, high in dict.fromkeys(ranges)
    )
    return f"Bands: {', '.join(pixel_format.bands)}. Scaled to run from 0 to 255: {'; '.join(spans)}."
