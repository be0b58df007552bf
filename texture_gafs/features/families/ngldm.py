"""Features of the neighbouring grey-level dependence matrix (NGLDM), which pyradiomics calls GLDM."""

from collections.abc import Iterator

import numpy as np

from texture_gafs.features.batch import Batch
from texture_gafs.features.families import size_matrix
from texture_gafs.features.families.neighbourhoods import neighbourhoods
from texture_gafs.features.families.size_matrix import N_STATISTICS, describe_sizes
from texture_gafs.features.feature import Feature, columns
from texture_gafs.utils._jit import kernel

_MEANINGS = size_matrix.meanings(
    "NGLDM",
    has_energy=True,
    small="low dependence",
    large="high dependence",
    size="dependence count",
    thing="dependence count",
    things="groups of equal neighbours",
)


@kernel
def dependence_statistics(counts: np.ndarray) -> np.ndarray:
    out = np.empty((len(counts), N_STATISTICS))
    sizes = np.arange(1, counts.shape[1] + 1)
    by_level = np.empty((3, counts.shape[2] - 1))
    for patch in range(len(counts)):
        describe_sizes(counts[patch], sizes, np.bool_(True), by_level, out[patch])
    return out


def dependence(batch: Batch) -> np.ndarray:
    return dependence_statistics(batch.run((neighbourhoods,)).dependence)


def features() -> Iterator[Feature]:
    return columns(_MEANINGS, (dependence,), cost=4.0)
