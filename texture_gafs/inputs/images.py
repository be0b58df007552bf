"""Check images one by one against those that a model learnt from, and describe each."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from texture_gafs.errors import InputError
from texture_gafs.features.pixel_format import PixelFormat
from texture_gafs.features.stacks import images_of
from texture_gafs.image import Image


class ImageError(InputError):
    """One image cannot be classified. `position` lets a caller name its file."""

    def __init__(self, position: int, reason: str) -> None:
        super().__init__(f"Image {position}: {reason}")
        self.position, self.reason = position, reason


def describe_each(
    images: Any, pixel_format: PixelFormat, describe: Callable[[Image], np.ndarray], names: list[str]
) -> pd.DataFrame:
    """The rows that `describe` gives for each image, indexed by the image's position."""
    parts = []
    for position, image in enumerate(images_of(images, pixel_format.bands)):
        try:
            parts.append(describe(image))
        except InputError as error:
            raise ImageError(position, str(error)) from error
        if np.isnan(parts[-1]).all():
            raise ImageError(position, "it has too few pixels to describe.")
    return pd.DataFrame(np.concatenate(parts), np.repeat(np.arange(len(parts)), list(map(len, parts))), names)
