"""Label each pixel by rules on its dense features."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from texture_gafs.familiar import Familiar
from texture_gafs.features.dense import Dense, compute_dense, reach_of
from texture_gafs.features.planes import Planes, radius
from texture_gafs.image import Image
from texture_gafs.inputs import PixelInput
from texture_gafs.maps.tiles import TILE, Strip, Tile, by_tiles
from texture_gafs.rules import _scoring
from texture_gafs.rules.predictor import Predictor, softmax
from texture_gafs.rules.ruleset import RuleSet


def inner(array: np.ndarray, margin: int) -> np.ndarray:
    return array[..., margin : array.shape[-2] - margin, margin : array.shape[-1] - margin]


def probabilities_of(predictor: Predictor, values: np.ndarray) -> np.ndarray:
    """Classes × rows × columns, from the predictor's features × rows × columns, in float32."""
    bounds, factors = np.hstack(predictor.bounds[1:]).astype(np.float32), np.ascontiguousarray(predictor.factors.T)
    points = (predictor.points * predictor.unit).astype(np.float32)
    totals = _scoring.add_up(
        np.ascontiguousarray(values).reshape(len(values), -1), predictor.bounds.source, bounds, factors, points
    )
    return softmax(totals.clip(-40, 40)).reshape(-1, *values.shape[1:])  # beyond that lie the slow subnormal numbers


def blurred(scores: np.ndarray, sigma: int) -> np.ndarray:
    """Without the margin that the blur spoils."""
    if not sigma:
        return scores
    planes = Planes(scores[0])
    return np.array([planes.image(planes.blur(planes.flat(each), sigma), radius(sigma)) for each in scores])


def likeliest(probabilities: np.ndarray, factors: np.ndarray) -> np.ndarray:
    """As argmax over the first axis after weighing each class, but several times as fast for a few classes."""
    best, labels = probabilities[0] * np.float32(factors[0]), np.zeros(probabilities.shape[1:], np.int16)
    for label in range(1, len(probabilities)):
        own = probabilities[label] * np.float32(factors[label])
        np.maximum(labels, (own > best) * np.int16(label), out=labels)
        np.maximum(best, own, out=best)
    return labels


def without_specks(labels: np.ndarray, least_size: int) -> np.ndarray:
    """8-connected objects of under `least_size` pixels take the first class."""
    if least_size <= 1 or labels.max() <= 0:
        return labels
    from scipy.ndimage import label

    labels = labels.copy()
    for value in range(1, labels.max() + 1):
        places = np.flatnonzero(is_own := labels == value)
        objects = label(is_own, np.ones((3, 3)))[0].ravel()[places]
        labels.flat[places[np.bincount(objects)[objects] < least_size]] = 0
    return labels


@dataclass(frozen=True)
class _Labeller:
    ruleset: RuleSet
    how: PixelInput
    familiar: Familiar | None
    features: list[Dense]
    reach: int

    @property
    def margin(self) -> int:
        """An object that reaches from a tile past `least_size` pixels of margin is large enough to stay."""
        return self.reach + radius(self.how.smoothing) + self.how.least_size

    def __call__(self, tile: Tile) -> Strip:
        predictor, least = self.ruleset.predictor, self.how.least_size
        values = compute_dense(tile.window, self.features, self.reach)
        probabilities = blurred(probabilities_of(predictor, values), self.how.smoothing)
        labels = likeliest(probabilities, np.exp(predictor.offsets[:, 0] * predictor.unit))
        if tile.window.valid is not None:
            labels[~inner(tile.window.valid, self.margin - least)] = -1
        above, below, left, right = (max(each - self.margin + least, 0) for each in tile.outside)
        within = slice(above, len(labels) - below), slice(left, labels.shape[1] - right)
        labels[within] = without_specks(labels[within], least)
        labels, values = inner(labels, least), inner(values, self.margin - self.reach)
        is_unfamiliar, familiar = np.zeros(labels.shape, bool), self.familiar
        for name, low, high in zip(familiar.features, familiar.low, familiar.high, strict=True) if familiar else ():
            plane = values[predictor.features.index(name)] if name in predictor.features else np.float32(low)
            if plane.min() < low or plane.max() > high:
                is_unfamiliar |= (plane < low) | (plane > high)
        return Strip(labels, inner(probabilities, least), is_unfamiliar)


def pixel_strips(
    ruleset: RuleSet,
    how: PixelInput,
    familiar: Familiar | None,
    image: Image,
    n_jobs: int | None = None,
    side: int = TILE,
) -> Iterator[Strip]:
    features = how.look_up(ruleset.features_used or list(ruleset.feature_names[:1]))
    labeller = _Labeller(ruleset, how, familiar, features, reach_of(features, image))
    return map(Strip._make, by_tiles(labeller, image, labeller.margin, side, n_jobs))


def _features_of(features: list[Dense], reach: int, tile: Tile) -> tuple[np.ndarray]:
    return (compute_dense(tile.window, features, reach),)


def feature_strips(features: list[Dense], image: Image, n_jobs: int | None = None) -> Iterator[np.ndarray]:
    """Features × rows × columns."""
    reach = reach_of(features, image)
    return (values for (values,) in by_tiles(partial(_features_of, features, reach), image, reach, TILE, n_jobs))
