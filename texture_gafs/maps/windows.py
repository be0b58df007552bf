"""Label each pixel by the texture features of the windows around it."""

from collections.abc import Iterator

import numpy as np
from scipy.ndimage import uniform_filter

from texture_gafs.errors import InputError
from texture_gafs.familiar import Familiar
from texture_gafs.image import Image
from texture_gafs.inputs import TextureInput
from texture_gafs.maps.tiles import Strip
from texture_gafs.rules.ruleset import RuleSet

_MOST_CELLS = 2**25  # windows × classes, unless the user sets the step
_STRIP_CELLS = 2**22  # pixels × classes


def checked_step(how: TextureInput, image: Image, step: int | None, n_classes: int) -> int:
    if min(image.size) < how.window and not how.by_patches:
        raise InputError(f"The model learnt from whole images of {how.window} pixels a side. Fit it with a patch size.")
    return (
        max(how.window // 10, int(np.sqrt(np.prod(image.size) * n_classes / _MOST_CELLS)) + 1) if step is None else step
    )


def nearest_windows(image: Image, size: int, step: int) -> list[np.ndarray]:
    """For each row, and for each column, the window whose centre is nearest."""
    return [
        np.rint((np.arange(length) - (size - 1) / 2) / step).astype(int).clip(0, (length - size) // step)
        for length in image.size
    ]


def window_strips(
    ruleset: RuleSet,
    how: TextureInput,
    familiar: Familiar | None,
    names: list[str],
    image: Image,
    step: int | None,
    n_jobs: int | None,
) -> Iterator[Strip]:
    """Windows `step` apart are classified, and neighbouring windows pool their probabilities."""
    size, n_classes = how.window, len(ruleset.classes)
    step, cells = checked_step(how, image, step, n_classes), []
    for strip in how.extractor(names, n_jobs).map_strips(image, size, step):
        values = strip.reshape(-1, len(names))
        probabilities = ruleset.predict_proba(dict(zip(names, values.T, strict=True)))
        is_strange = np.zeros(len(values))
        if familiar is not None:
            is_strange = familiar.is_strange(
                values[:, list(map(names.index, familiar.features))], probabilities.argmax(axis=1)
            )
        cells.append(np.column_stack([probabilities, is_strange]).astype(np.float32).reshape(*strip.shape[:2], -1))
    pooled = np.moveaxis(np.concatenate(cells), 2, 0)
    for _ in range(how.pooling):
        pooled = uniform_filter(pooled, (1, size // step | 1, size // step | 1), mode="nearest")
    factors = np.exp(ruleset.predictor.offsets[..., None] * ruleset.unit).astype(np.float32)
    winners = (pooled[:-1] * factors).argmax(axis=0).astype(np.int16)
    rows, columns = nearest_windows(image, size, step)
    height = max(_STRIP_CELLS // (len(columns) * n_classes), 1)
    for top in range(0, len(rows), height):
        labels, scores = (
            each.take(rows[top : top + height], axis=-2).take(columns, axis=-1) for each in (winners, pooled)
        )
        labels = labels if image.valid is None else np.where(image.valid[top : top + height], labels, np.int16(-1))
        # A window across a boundary is like neither side, so only a whole neighbourhood of strange ones counts.
        yield Strip(labels, scores[:-1], scores[-1] > 0.9)
