"""Laws' texture energies: the mean absolute response to 5 × 5 masks."""

from collections.abc import Iterator
from itertools import product

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from texture_gafs.features import convolution
from texture_gafs.features.batch import Batch
from texture_gafs.features.families.firstorder import centred
from texture_gafs.features.feature import Feature, Meaning

LAWS_TAPS = {
    "L5": (1, 4, 6, 4, 1),
    "E5": (-1, -2, 0, 2, 1),
    "S5": (-1, 0, 2, 0, -1),
    "W5": (-1, 2, 0, -2, 1),
    "R5": (1, -4, 6, -4, 1),
}
_LAWS = np.array([np.array(taps) / np.abs(taps).sum() for taps in LAWS_TAPS.values()], np.float32)
_SHAPES = {"L5": "no change", "E5": "edges", "S5": "spots", "W5": "waves", "R5": "ripples"}


def _whole_windows(batch: Batch) -> np.ndarray:
    """Where a 5 × 5 window holds no pixel that is left out."""
    if batch.is_whole:
        return convolution.laid_out(np.ones((1, batch.height - 4, batch.width - 4), bool), batch.width)
    return convolution.laid_out(
        np.logical_and.reduce(sliding_window_view(batch.valid, (5, 5), axis=(1, 2)), (3, 4)), batch.width
    )


def laws(batch: Batch, across: str) -> np.ndarray:
    """A column for each of `LAWS_TAPS` down."""
    if min(batch.height, batch.width) < 5:
        return np.full((batch.size, len(LAWS_TAPS)), np.nan)
    patches = batch.run((centred,)).reshape(batch.size, -1)
    own = _LAWS[list(LAWS_TAPS).index(across)]
    return convolution.real_energies(patches, batch.width, _LAWS, own, batch.run((_whole_windows,)))


def features() -> Iterator[Feature]:
    for (column, down), across in product(enumerate(LAWS_TAPS), LAWS_TAPS):
        if (down, across) != ("L5", "L5"):
            meaning = Meaning(f"Laws energy {down}{across}", f"{_SHAPES[down]} going down and {_SHAPES[across]} across")
            yield Feature(f"laws_{down}{across}", (laws, across), column, 2.5, meaning)
