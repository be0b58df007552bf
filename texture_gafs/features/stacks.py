"""Walk through a collection of images in stacks of one shape, holding only one stack at a time."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from texture_gafs.errors import InputError
from texture_gafs.features.pixels import as_stack

_STACK_PIXELS = 2**19  # enough that threads seldom wait for the GIL, and still within the cache


def _masked(image: Any, mask: Any, position: int) -> np.ndarray:
    image, mask = np.asanyarray(image), np.asarray(mask)
    if mask.shape != image.shape[:2]:
        raise InputError(f"Mask {position} has the shape {mask.shape}, but its image has {image.shape[:2]}.")
    outside = mask == 0 if image.ndim == 2 else np.repeat(mask[..., None] == 0, image.shape[2], axis=2)
    return np.ma.masked_array(image, outside)


def _stacked(images: list[np.ndarray]) -> np.ndarray:
    return as_stack(np.ma.stack(images) if any(map(np.ma.isMaskedArray, images)) else np.stack(images))


def check_collection(images: Any) -> None:
    if isinstance(images, str) or not hasattr(images, "__len__") or len(images) == 0:
        raise InputError("Give at least one image, in an (n, height, width) array or a list of arrays.")
    shape: tuple[int, ...] = getattr(images, "shape", ())
    if len(shape) == 3 and shape[2] in (3, 4) and min(shape[:2]) >= 16:
        raise InputError(f"An array of shape {shape} looks like one colour image. Pass a single image as [image].")


def stacks_of(images: Any, masks: Any = None) -> Iterator[np.ndarray]:
    """`images` is an array, or any sequence of arrays. A mask is nonzero where pixels count."""
    check_collection(images)
    if masks is not None:
        if len(masks) != len(images):
            raise InputError(f"There are {len(masks)} masks for {len(images)} images.")
        images = (_masked(*pair, position) for position, pair in enumerate(zip(images, masks, strict=True)))
    elif isinstance(images, np.ndarray) and images.dtype != object:
        images = as_stack(images)
        count = max(_STACK_PIXELS // (images.shape[1] * images.shape[2]), 1)
        yield from (images[start : start + count] for start in range(0, len(images), count))
        return
    pending: list[np.ndarray] = []
    for image in map(np.asanyarray, images):
        if pending:
            is_alike = (image.shape, image.dtype) == (pending[0].shape, pending[0].dtype)
            if not is_alike or (len(pending) + 1) * image.size > _STACK_PIXELS:
                yield _stacked(pending)
                pending = []
        pending.append(image)
    yield _stacked(pending)
