"""How far each pixel's surroundings depart from those in good parts."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from texture_gafs.familiar import Familiar
from texture_gafs.features.dense import Dense, compute_dense, reach_of
from texture_gafs.features.planes import radius
from texture_gafs.image import Image
from texture_gafs.inputs import PixelInput
from texture_gafs.maps.pixels import blurred, inner
from texture_gafs.maps.tiles import TILE, Strip, Tile, by_tiles

_ROWS_AT_ONCE = 8192


def departures(familiar: Familiar, values: np.ndarray) -> np.ndarray:
    """For rows × features: the Mahalanobis distance to the nearest Gaussian, as a multiple of the limit."""
    found = np.full(len(values), np.inf, np.float32)
    for rows in (slice(start, start + _ROWS_AT_ONCE) for start in range(0, len(values), _ROWS_AT_ONCE)):
        scaled = familiar.scaled(values[rows])
        for whitened in (familiar.whitened(scaled, component) for component in range(len(familiar.centres))):
            np.minimum(found[rows], np.einsum("ij,ij->i", whitened, whitened), out=found[rows])
    return np.sqrt(found) / np.float32(familiar.limit)


def _heat(familiar: Familiar, features: list[Dense], reach: int, smoothing: int, tile: Tile) -> Strip:
    values = compute_dense(tile.window, features, reach)
    heat = blurred(departures(familiar, values.reshape(len(values), -1).T).reshape(1, *values.shape[1:]), smoothing)
    labels = (heat[0] > 1).astype(np.int16)
    if tile.window.valid is not None:
        is_left_out = ~inner(tile.window.valid, reach + radius(smoothing))
        labels[is_left_out], heat[0, is_left_out] = -1, 0
    return Strip(labels, heat, np.zeros(labels.shape, bool))


def departure_strips(familiar: Familiar, how: PixelInput, image: Image, n_jobs: int | None = None) -> Iterator[Strip]:
    features = how.look_up(list(familiar.features))
    reach = reach_of(features, image)
    heat = partial(_heat, familiar, features, reach, how.smoothing)
    return map(Strip._make, by_tiles(heat, image, reach + radius(how.smoothing), TILE, n_jobs))
