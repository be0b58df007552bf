"""Features of the grey-level run-length matrix (GLRLM), for any number of axes."""

from collections.abc import Iterator

import numpy as np

from texture_gafs.features.batch import Batch, Framed, Offset, framed
from texture_gafs.features.families import size_matrix
from texture_gafs.features.families.size_matrix import N_STATISTICS, describe_sizes
from texture_gafs.features.feature import DIRECTIONS, Feature, average, columns, in_each_direction
from texture_gafs.utils._jit import helper, kernel

_MEANINGS = size_matrix.meanings(
    "GLRLM", small="short run", large="long run", size="run length", thing="run", things="runs"
)
# The extended bank has a few, on fewer grey levels and under names of their own.
_COARSE_LEVELS = 8
_COARSE_NAMES = {
    "short_runs": "glrlm_small_emphasis",
    "long_runs": "glrlm_large_emphasis",
    "run_level_nonuniformity": "glrlm_level_nonuniformity_norm",
    "run_length_nonuniformity": "glrlm_size_nonuniformity_norm",
    "run_percentage": "glrlm_percentage",
}


@helper
def _lengths_so_far(levels: np.ndarray, step: int, n_levels: int, lengths: np.ndarray) -> None:
    """How far the run that reaches each pixel has come; 0 where the pixel is left out."""
    if step == 1:
        length = np.int32(0)
        for pixel in range(1, len(levels)):
            here = levels[np.uint64(pixel)]
            length = np.int32((length & -np.int32(here == levels[np.uint64(pixel - 1)])) + 1)
            lengths[np.uint64(pixel)] = length & -np.int32(here < n_levels)
        return
    for start in range(step, len(levels), step):  # a row at a time, which can be vectorised
        here = levels[start : start + step]
        before = levels[start - step :]
        own = lengths[start:]
        earlier = lengths[start - step :]
        for pixel in range(len(here)):
            own[pixel] = ((earlier[pixel] & -np.int32(here[pixel] == before[pixel])) + 1) & -np.int32(
                here[pixel] < n_levels
            )


@kernel
def _kernel(levels: np.ndarray, n_levels: int, step: int, longest: int) -> np.ndarray:
    """`BY_SIZE` of the runs in one direction."""
    stride = n_levels + 1
    out = np.empty((len(levels), N_STATISTICS))
    counts = np.zeros((longest + 1, stride), np.int32)
    lengths = np.zeros(levels.shape[1], np.int32)
    sizes = np.arange(1, longest + 1)
    by_level = np.empty((3, n_levels))
    tally = counts.reshape(-1)
    for patch in range(len(levels)):
        line = levels[patch]
        most = 0
        _lengths_so_far(line, step, n_levels, lengths)
        for pixel in range(len(line)):
            most = max(most, lengths[pixel])
        # With no branch, this counts the runs that are at least so long. Differences then give the exact counts.
        for pixel in range(len(line)):
            tally[np.uint32(lengths[pixel] * stride + line[pixel])] += 1
        for cell in range(stride, most * stride):
            tally[cell] -= tally[cell + stride]
        describe_sizes(counts[1:], sizes[:most], np.bool_(False), by_level, out[patch])
        tally[: (most + 1) * stride].fill(0)
    return out


def run_statistics(patches: Framed, offset: Offset) -> np.ndarray:
    return _kernel(patches.levels, patches.n_levels, patches.step(offset), max(patches.shape) + 2)


def run_lengths(batch: Batch, offset: Offset, n_levels: int | None = None) -> np.ndarray:
    return run_statistics(batch.run((framed, n_levels or batch.n_levels)), offset)


def features() -> Iterator[Feature]:
    return columns(_MEANINGS, (average, *((run_lengths, offset) for offset in DIRECTIONS.values())), cost=6.0)


def coarse_features() -> Iterator[Feature]:
    plain = [
        Feature(name, (), list(_MEANINGS).index(standard), 2.0, _MEANINGS[standard].qualified("8 grey levels"))
        for name, standard in _COARSE_NAMES.items()
    ]
    return in_each_direction(plain, {way: (run_lengths, DIRECTIONS[way], _COARSE_LEVELS) for way in "hv"})
