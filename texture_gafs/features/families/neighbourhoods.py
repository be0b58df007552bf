"""One pass over each cell's neighbours, which gives both the NGLDM and the NGTDM, for any number of axes."""

from typing import NamedTuple

import numpy as np

from texture_gafs.features.batch import Batch, Framed, Offset, framed
from texture_gafs.utils._jit import helper, kernel


class Neighbourhoods(NamedTuple):
    """The last level of each stands for the cells that are left out."""

    dependence: np.ndarray  # patches × equal neighbours × levels: the cells
    tones: np.ndarray  # patches × 2 × levels: the cells that have a neighbour, and their distances from their mean


@helper
def _add_neighbours(line: np.ndarray, steps: Offset, n_levels: int, found: np.ndarray) -> None:
    """For each cell inside the frame: how many neighbours are equal, how many count, and those levels' sum."""
    found.fill(0)
    margin = steps[-1]
    centres = line[margin:-margin]
    n_equal = found[0]
    n_counted = found[1]
    total = found[2]
    for step in steps:
        others = line[margin + step :]
        for pixel in range(len(centres)):
            counts = np.uint16(others[pixel] < n_levels)
            n_equal[pixel] += np.uint16(others[pixel] == centres[pixel])
            n_counted[pixel] += counts
            total[pixel] += others[pixel] * counts


@kernel
def _kernel(levels: np.ndarray, n_levels: int, steps: Offset) -> tuple[np.ndarray, np.ndarray]:
    dependence = np.zeros((len(levels), len(steps) + 1, n_levels + 1), np.int32)
    tones = np.zeros((len(levels), 2, n_levels + 1))
    found = np.empty((3, levels.shape[1]), np.uint16)
    for patch in range(len(levels)):
        _add_neighbours(levels[patch], steps, n_levels, found)
        centres = levels[patch, steps[-1] : -steps[-1]]
        n_equal = found[0]
        n_counted = found[1]
        total = found[2]
        own_dependence = dependence[patch]
        own_tones = tones[patch]
        for pixel in range(len(centres)):
            level = centres[pixel]
            own_dependence[n_equal[pixel], level] += 1
            if n_counted[pixel]:
                own_tones[0, level] += 1
                own_tones[1, level] += abs(level - total[pixel] / n_counted[pixel])
    return dependence, tones


def count_neighbourhoods(patches: Framed) -> Neighbourhoods:
    return Neighbourhoods(*_kernel(patches.levels, patches.n_levels, patches.neighbour_steps))


def neighbourhoods(batch: Batch) -> Neighbourhoods:
    return count_neighbourhoods(batch.run((framed, batch.n_levels)))
