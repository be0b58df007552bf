"""Features of the neighbourhood grey-tone difference matrix (NGTDM)."""

from collections.abc import Iterator

import numpy as np

from texture_gafs.features.batch import Batch
from texture_gafs.features.families.neighbourhoods import neighbourhoods
from texture_gafs.features.feature import Feature, Meaning, columns
from texture_gafs.utils._jit import helper, kernel

MEANINGS = {
    "ngtdm_coarseness": Meaning("NGTDM coarseness", "pixels that resemble their surroundings"),
    "ngtdm_contrast": Meaning("NGTDM contrast", "a wide range of tones that change sharply"),
    "ngtdm_busyness": Meaning("NGTDM busyness", "rapid changes from pixel to pixel"),
    "ngtdm_complexity": Meaning("NGTDM complexity", "many different, sharp changes"),
    "ngtdm_strength": Meaning("NGTDM strength", "large, distinct elements"),
}
_N_FEATURES = len(MEANINGS)


@helper
def _describe_tones(counts: np.ndarray, differences: np.ndarray, out: np.ndarray) -> None:
    n_pixels = n_present = difference_sum = weighted = 0.0
    for level in range(len(counts)):
        n_pixels = n_pixels + counts[level]
        n_present = n_present + (counts[level] > 0)
        difference_sum = difference_sum + differences[level]
        weighted = weighted + counts[level] * differences[level]
    contrast = spread = complexity = strength = 0.0
    for one in range(len(counts)):
        for other in range(len(counts) * (counts[one] > 0)):
            if counts[other] > 0:
                first = counts[one] / n_pixels
                second = counts[other] / n_pixels
                gap = abs(one - other)
                contrast = contrast + first * second * gap**2
                strength = strength + (first + second) * gap**2
                spread += abs((one + 1) * first - (other + 1) * second)
                complexity += gap * (first * differences[one] + second * differences[other]) / (first + second)
    weighted /= n_pixels
    out[0] = min(1 / weighted, 1e6) if weighted else 1e6
    out[1] = contrast / (n_present * (n_present - 1)) * difference_sum / n_pixels if n_present > 1 else 0.0
    out[2] = weighted / spread if spread else 0.0
    out[3] = complexity / n_pixels
    out[4] = strength / difference_sum if difference_sum else 0.0
    if n_pixels == 0:
        out.fill(np.nan)


@kernel
def tone_statistics(tones: np.ndarray) -> np.ndarray:
    out = np.empty((len(tones), _N_FEATURES))
    for patch in range(len(tones)):
        _describe_tones(tones[patch, 0, :-1], tones[patch, 1, :-1], out[patch])
    return out


def tone_differences(batch: Batch) -> np.ndarray:
    return tone_statistics(batch.run((neighbourhoods,)).tones)


def features() -> Iterator[Feature]:
    return columns(MEANINGS, (tone_differences,), cost=4.0)
