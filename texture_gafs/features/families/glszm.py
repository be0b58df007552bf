"""Features of the grey-level size-zone matrix (GLSZM), for any number of axes."""

import math
from collections.abc import Iterator

import numpy as np

from texture_gafs.features.batch import Batch, Framed, Offset, framed
from texture_gafs.features.families import size_matrix
from texture_gafs.features.families.size_matrix import N_STATISTICS, describe_sizes
from texture_gafs.features.feature import (
    Feature,
    columns,
)
from texture_gafs.utils._jit import helper, kernel

_MEANINGS = size_matrix.meanings(
    "GLSZM", small="small zone", large="large zone", size="zone size", thing="zone", things="zones"
)
_LARGEST_TABULATED = 256  # size of a zone that has a row of its own


@helper
def _root(parents: np.ndarray, zone: int) -> int:
    while parents[zone] != zone:
        parents[zone] = parents[parents[zone]]
        zone = parents[zone]
    return zone


@helper
def _join_zones(line: np.ndarray, earlier: Offset, n_levels: int, parents: np.ndarray, sizes: np.ndarray) -> None:
    """Leave each connected zone's size at one of its pixels, and 0 at the others."""
    for pixel in range(-earlier[-1], len(line) + earlier[-1]):
        level = line[pixel]
        root = pixel
        parents[pixel] = pixel
        sizes[pixel] = level < n_levels
        for step in earlier:
            other = pixel + step
            found = _root(parents, other) if line[other] == level and level < n_levels else root
            if found != root:
                first = min(root, found)
                second = max(root, found)
                parents[second] = first
                sizes[first] = sizes[first] + sizes[second]
                sizes[second] = 0
                root = first


@kernel
def _kernel(levels: np.ndarray, n_levels: int, earlier: Offset) -> np.ndarray:
    """`BY_SIZE` of the zones. `earlier` steps to the neighbours that come before a cell, the farthest last."""
    n_pixels = levels.shape[1]
    n_rows = _LARGEST_TABULATED + int(math.sqrt(2 * n_pixels)) + 1  # different sizes sum to at most the pixels
    out = np.empty((len(levels), N_STATISTICS))
    counts = np.empty((n_rows, n_levels), np.int32)
    parents = np.zeros(n_pixels, np.int32)
    areas = np.zeros(n_pixels, np.int32)
    sizes = np.arange(1, n_rows + 1)
    by_level = np.empty((3, n_levels))
    for patch in range(len(levels)):
        _join_zones(levels[patch], earlier, n_levels, parents, areas)
        counts.fill(0)
        n_used = _LARGEST_TABULATED
        for pixel in range(n_pixels):
            if areas[pixel]:
                row = min(areas[pixel] - 1, _LARGEST_TABULATED)
                while _LARGEST_TABULATED <= row < n_used and sizes[row] != areas[pixel]:
                    row += 1
                sizes[row] = areas[pixel]
                n_used = max(n_used, row + 1)
                counts[row, levels[patch, pixel]] += 1
        describe_sizes(counts, sizes[:n_used], np.bool_(False), by_level, out[patch])
    return out


def zone_statistics(patches: Framed) -> np.ndarray:
    earlier = tuple(step for step in reversed(patches.neighbour_steps) if step < 0)
    return _kernel(patches.levels, patches.n_levels, earlier)


def size_zones(batch: Batch) -> np.ndarray:
    return zone_statistics(batch.run((framed, batch.n_levels)))


def features() -> Iterator[Feature]:
    return columns(_MEANINGS, (size_zones,), cost=14.0)
