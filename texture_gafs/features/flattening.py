"""Aligned images as rows of grey pixels, ready to be projected."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from texture_gafs.errors import InputError
from texture_gafs.features.grey_levels import band_of, rescale
from texture_gafs.features.pixel_format import PixelFormat
from texture_gafs.features.stacks import stacks_of


def as_images(X: Any) -> Any:
    """Rows of flattened pixels count as images that are one pixel high."""
    is_flat = len(getattr(X, "shape", ())) == 2
    return np.asarray(X)[:, None, :] if is_flat else X


def flatten(X: Any, pixel_format: PixelFormat, shape: tuple[int, int], equalise: bool) -> Iterator[np.ndarray]:
    """Images × pixels from 0 to 255, a stack at a time."""
    for stack in stacks_of(as_images(X), bands=pixel_format.bands):
        if stack.size not in (shape, (1, shape[0] * shape[1])):
            raise InputError(
                f"Eigen-features need aligned images of one size, {shape[1]}×{shape[0]}; "
                f"got one of {stack.size[1]}×{stack.size[0]}."
            )
        if stack.valid is not None and not stack.valid.all():
            raise InputError("Eigen-features need every pixel, but an image has NaN or transparent ones.")
        rows = rescale(*band_of(pixel_format.conform(stack), None)).reshape(len(stack), -1)
        if equalise:
            rows = np.array([np.searchsorted(np.sort(row), row, "right") for row in rows]) * (255 / rows.shape[1])
        yield rows
