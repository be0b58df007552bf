"""Label each pixel by rules on its dense features."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np

from texture_gafs.datatypes.image import Image
from texture_gafs.features.dense import Dense, compute_dense, reach_of
from texture_gafs.features.planes import Planes, radius
from texture_gafs.features.tiles import TILE, by_tiles
from texture_gafs.maps.strip import Strip
from texture_gafs.rules.ruleset import _scoring
from texture_gafs.rules.ruleset.predictor import Predictor, softmax
from texture_gafs.rules.ruleset.ruleset import RuleSet
from texture_gafs.stats.novelty import Novelty


def inner(array: np.ndarray, margin: int) -> np.ndarray:
    return array[..., margin : array.shape[-2] - margin, margin : array.shape[-1] - margin]


def probabilities_of(predictor: Predictor, values: np.ndarray) -> np.ndarray:
    """Classes × rows × columns, from the predictor's features × rows × columns, in float32."""
    bounds = np.hstack(predictor.bounds[1:]).astype(np.float32)
    factors = np.ascontiguousarray(predictor.factors.T)
    points = (predictor.points * predictor.unit).astype(np.float32)
    planes = np.ascontiguousarray(values).reshape(len(values), -1)
    totals = _scoring.add_up(planes, predictor.bounds.source, bounds, factors, points)
    return softmax(totals.clip(-40, 40)).reshape(-1, *values.shape[1:])  # beyond that lie the slow subnormal numbers


def blurred(scores: np.ndarray, sigma: int) -> np.ndarray:
    """Without the margin that the blur spoils."""
    if not sigma:
        return scores
    planes = Planes(scores[0])
    return np.array([planes.image(planes.blur(planes.flat(each), sigma), radius(sigma)) for each in scores])


def likeliest(probabilities: np.ndarray, factors: np.ndarray) -> np.ndarray:
    """As argmax over the first axis after weighing each class, but several times as fast for a few classes."""
    best = probabilities[0] * np.float32(factors[0])
    labels = np.zeros(probabilities.shape[1:], np.int16)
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
        is_own = labels == value
        places = np.flatnonzero(is_own)
        objects = label(is_own, np.ones((3, 3)))[0].ravel()[places]
        labels.flat[places[np.bincount(objects)[objects] < least_size]] = 0
    return labels


@dataclass(frozen=True)
class Segmenter:
    """Probabilities are blurred by `smoothing`, and objects of under `least_size` pixels become the first class."""

    ruleset: RuleSet
    features: list[Dense]
    novelty: Novelty | None = None
    smoothing: int = 0
    least_size: int = 0

    def _unfamiliar(self, values: np.ndarray) -> np.ndarray:
        is_unfamiliar = np.zeros(values.shape[1:], bool)
        if self.novelty is None:
            return is_unfamiliar
        plane_of = dict(zip(self.ruleset.predictor.features, values, strict=True))
        for name, low, high in zip(self.novelty.features, self.novelty.low, self.novelty.high, strict=True):
            plane = plane_of.get(name)
            if plane is not None and (plane.min() < low or plane.max() > high):
                is_unfamiliar |= (plane < low) | (plane > high)
        return is_unfamiliar

    def _label_tile(self, tile: Image) -> tuple[np.ndarray, ...]:
        predictor = self.ruleset.predictor
        reach = reach_of(self.features, tile)
        spoilt = reach + radius(self.smoothing)
        values = compute_dense(tile, self.features, reach)
        probabilities = blurred(probabilities_of(predictor, values), self.smoothing)
        labels = likeliest(probabilities, np.exp(predictor.offsets[:, 0] * predictor.unit))
        if tile.valid is not None:
            labels[~inner(tile.valid, spoilt)] = -1
        return labels, probabilities, self._unfamiliar(inner(values, radius(self.smoothing)))

    def _without_specks(self, strips: Iterator[Strip]) -> Iterator[Strip]:
        """An object that reaches `least_size` rows past a strip is large enough to stay, so a strip waits for those."""
        waiting: deque[Strip] = deque()
        above: list[np.ndarray] = []
        for arrived in chain(strips, [None]):
            if arrived is not None:
                waiting.append(arrived)
            while waiting:
                n_below = sum(len(each.labels) for each in waiting) - len(waiting[0].labels)
                if arrived is not None and n_below < self.least_size:
                    break
                strip = waiting.popleft()
                top = sum(map(len, above))
                bottom = top + len(strip.labels)
                rows = np.concatenate([*above, strip.labels, *(each.labels[: self.least_size] for each in waiting)])
                above = [rows[:bottom][-self.least_size :].copy()]
                yield strip._replace(labels=without_specks(rows, self.least_size)[top:bottom])

    def strips(self, image: Image, n_jobs: int | None = None, side: int = TILE) -> Iterator[Strip]:
        margin = reach_of(self.features, image) + radius(self.smoothing)
        strips = (Strip(*parts) for parts in by_tiles(self._label_tile, image, margin, side, n_jobs))
        return self._without_specks(strips) if self.least_size else strips
