"""MR has no unit, so its intensities are measured against the body's in the same scan, as z-scores."""

import numpy as np

from texture_gafs.datatypes.volume import Volume
from texture_gafs.features.scans.modality import sample_of

_BACKGROUND = 0.1  # of the way from the 2nd percentile to the 98th
METHOD = (
    "Features that start with zscore_ were taken from the image less the mean, and over the standard deviation, of its "
    "foreground: the voxels more than a tenth of the way from the 2nd percentile to the 98th."
)


def foreground_statistics(image: Volume) -> tuple[float, float]:
    """Mean and standard deviation, without the air, of which one scan shows more than another."""
    values = sample_of(image)
    low, high = np.percentile(values, [2, 98])
    foreground = values[values >= low + _BACKGROUND * (high - low)]
    return float(foreground.mean()), float(foreground.std() or values.std() or 1)
