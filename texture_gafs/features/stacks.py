"""Walk through a collection of images in stacks of one shape, holding only one stack at a time."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from texture_gafs.datatypes.image import Image, as_image, as_stack
from texture_gafs.errors import InputError

_STACK_PIXELS = 2**19  # enough that threads seldom wait for the GIL, and still within the cache


def _masked(image: Image, mask: Any, position: int) -> Image:
    if np.shape(mask) != image.size:
        raise InputError(f"Mask {position} has the shape {np.shape(mask)}, but its image has {image.size}.")
    return image.within(np.asarray(mask) != 0)


def stacked(images: list[Image]) -> Image:
    valid = None
    if any(image.valid is not None for image in images):
        valid = np.stack([np.ones(each.size, bool) if each.valid is None else each.valid for each in images])
    return replace(images[0], pixels=np.stack([image.pixels for image in images]), valid=valid)


def _kind_of(image: Image) -> tuple[Any, ...]:
    return image.pixels.shape, image.pixels.dtype, image.bands, image.ranges


def images_of(images: Any, bands: tuple[str, ...] | None = None) -> Iterator[Image]:
    """Each of an array or a sequence. Files are opened as images, so that what they declare is kept."""
    if isinstance(images, str) or not hasattr(images, "__len__") or len(images) == 0:
        raise InputError("Give at least one image, in an (n, height, width) array or a list of arrays.")
    shape: tuple[int, ...] = getattr(images, "shape", ())
    if len(shape) == 3 and shape[2] in (3, 4) and min(shape[:2]) >= 16:
        raise InputError(f"An array of shape {shape} looks like one colour image. Pass a single image as [image].")
    if isinstance(images, Image) and images.pixels.ndim == 3:
        raise InputError("Pass a single image as [image].")
    opened = map(images.open, range(len(images))) if hasattr(images, "open") else images
    return (as_image(image, bands) for image in opened)


def stacks_of(images: Any, masks: Any = None, bands: tuple[str, ...] | None = None) -> Iterator[Image]:
    """`images` is a stack, or any sequence of images. A mask is nonzero where pixels count."""
    each = images_of(images, bands)
    if masks is not None:
        if len(masks) != len(images):
            raise InputError(f"There are {len(masks)} masks for {len(images)} images.")
        each = (_masked(*pair, position) for position, pair in enumerate(zip(each, masks, strict=True)))
    elif isinstance(images, Image) or (isinstance(images, np.ndarray) and images.dtype != object):
        stack = as_stack(images, bands)
        count = max(_STACK_PIXELS // (stack.size[0] * stack.size[1]), 1)
        yield from (stack[start : start + count] for start in range(0, len(stack), count))
        return
    pending: list[Image] = []
    for image in each:
        is_full = (len(pending) + 1) * image.pixels.size > _STACK_PIXELS
        if pending and (is_full or _kind_of(image) != _kind_of(pending[0])):
            yield stacked(pending)
            pending = []
        pending.append(image)
    yield stacked(pending)
