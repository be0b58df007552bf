"""The anomaly map of a stored model of format 2: each pixel's distance from a mixture of Gaussians."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from texture_gafs.datatypes.image import Image
from texture_gafs.features.dense import Dense, compute_dense, reach_of
from texture_gafs.features.planes import radius
from texture_gafs.features.tiles import TILE, by_tiles
from texture_gafs.maps.segments import blurred, inner
from texture_gafs.maps.strip import Strip
from texture_gafs.stats.novelty import Novelty

_ROWS_AT_ONCE = 8192


def anomaly_scores(mixture: Novelty, values: np.ndarray) -> np.ndarray:
    """For rows × features: the Mahalanobis distance to the nearest Gaussian, as a multiple of the limit."""
    squares = np.full(len(values), np.inf, np.float32)
    for start in range(0, len(values), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        scaled = mixture.scaled(values[rows])
        for component in range(len(mixture.centres)):
            whitened = mixture.whitened(scaled, component)
            np.minimum(squares[rows], np.einsum("ij,ij->i", whitened, whitened), out=squares[rows])
    return np.sqrt(squares) / np.float32(mixture.limit)


def _score_tile(
    mixture: Novelty, features: list[Dense], reach: int, smoothing: int, tile: Image
) -> tuple[np.ndarray, ...]:
    values = compute_dense(tile, features, reach)
    scores = anomaly_scores(mixture, values.reshape(len(values), -1).T)
    (heat,) = blurred(scores.reshape(1, *values.shape[1:]), smoothing)
    labels = (heat > 1).astype(np.int16)
    if tile.valid is not None:
        is_left_out = ~inner(tile.valid, reach + radius(smoothing))
        labels[is_left_out] = -1
        heat[is_left_out] = 0
    return labels, heat


def mixture_strips(
    mixture: Novelty, features: list[Dense], smoothing: int, image: Image, n_jobs: int | None = None
) -> Iterator[Strip]:
    reach = reach_of(features, image)
    score_tile = partial(_score_tile, mixture, features, reach, smoothing)
    for labels, heat in by_tiles(score_tile, image, reach + radius(smoothing), TILE, n_jobs):
        yield Strip(labels, heat[None], np.zeros(labels.shape, bool), heat)
