"""Data augmentation: copies of an image as it might have been taken on another day."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from texture_gafs.datatypes.image import Image

COPIES = 2  # for each change
# For each change, the spans from which its two copies draw a gain, a blur, an angle, a zoom, a deviation,
# or the pixels by which an outline grows.
AUGMENTATIONS = {
    "lighting": ((0.4, 0.8), (0.7, 1.5)),
    "focus": ((0.5, 1.0), (0.9, 1.6)),
    "rotation": ((0.0, 180.0), (180.0, 360.0)),
    "scale": ((0.65, 0.9), (1.1, 1.5)),
    "noise": ((2.0, 6.0), (6.0, 14.0)),
    "outline": ((-1.5, -0.5), (0.5, 1.5)),
}
_WOBBLE_LENGTH = 4.0  # pixels


def _warped(plane: np.ndarray, change: str, amount: float, order: int) -> np.ndarray:
    cos = np.cos(np.radians(amount))
    sin = np.sin(np.radians(amount))
    matrix = np.array([[cos, -sin], [sin, cos]]) if change == "rotation" else np.eye(2) / amount
    middle = (np.array(plane.shape) - 1) / 2
    return ndimage.affine_transform(plane, matrix, middle - matrix @ middle, order=order, mode="reflect")


def redrawn(mask: np.ndarray, growth: float, rng: np.random.Generator) -> np.ndarray:
    """A mask of any number of axes as another hand might draw it: its edge moves by `growth`, give or take a pixel."""
    depth = np.where(mask, ndimage.distance_transform_edt(mask) - 0.5, 0.5 - ndimage.distance_transform_edt(~mask))
    wobble = ndimage.gaussian_filter(rng.standard_normal(mask.shape, np.float32), _WOBBLE_LENGTH, mode="wrap")
    moved = depth + growth + ((wobble - wobble.mean()) / (wobble.std() or 1)).clip(-2, 2) > 0
    return moved if moved.any() else mask


def augmented(image: Image, change: str, copy: int, rng: np.random.Generator) -> Image:
    """Of the same size and type. The image must have its ranges."""
    assert image.ranges is not None
    amount = rng.uniform(*AUGMENTATIONS[change][copy])
    if change == "outline":
        if image.valid is None:
            return image
        return replace(image, valid=redrawn(image.valid, amount, rng) & np.isfinite(image.pixels).all(axis=-1))
    low, high = np.transpose(image.ranges)
    valid = image.valid
    values = image.pixels.astype(np.float32)
    if valid is not None:
        values[~valid] = values[valid].mean(axis=0)
    if change == "lighting":
        values = low + (values - low) * amount
    elif change == "focus":
        values = ndimage.gaussian_filter(values, (amount, amount, 0))
    elif change == "noise":
        values = values + rng.normal(0, amount, values.shape) * (high - low) / 255
    else:
        values = np.dstack([_warped(plane, change, amount, 3) for plane in np.moveaxis(values, 2, 0)])
        valid = None if valid is None else _warped(valid.astype(np.uint8), change, amount, 0) > 0
    if image.pixels.dtype.kind != "f":
        values = np.rint(values).clip(np.minimum(low, image.pixels.min()), np.maximum(high, image.pixels.max()))
    return replace(image, pixels=values.astype(image.pixels.dtype), valid=valid)
