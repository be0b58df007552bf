"""Choose, on validation pixels, how probabilities become labels: the blur, each class's cut, and the least object."""

from typing import NamedTuple

import numpy as np

from texture_gafs.features.planes import radius
from texture_gafs.maps.pixels import blurred, likeliest, without_specks
from texture_gafs.scoring import confusion_of

_SMOOTHINGS, _LEAST_SIZES = (0, 1, 2, 4, 8, 16), (16, 48)
_PIXELS_A_CLASS = 150_000
_STEPS = np.arange(-8, 8.1, 0.25)  # of an offset, in log-odds
_WORTHWHILE = 0.01  # IoU that a cut or a least size must add, so that neither follows the luck of a few images


class Cut(NamedTuple):
    offsets: np.ndarray
    smoothing: int
    least_size: int


def _mean_iou(confusions: np.ndarray, objects: slice) -> np.ndarray:
    right = confusions.diagonal(axis1=-2, axis2=-1)
    return (right / np.maximum(confusions.sum(axis=-1) + confusions.sum(axis=-2) - right, 1e-9))[..., objects].mean(
        axis=-1
    )


def _best_offsets(
    scores: np.ndarray, truth: np.ndarray, weights: np.ndarray, objects: slice, least_gain: float
) -> tuple[np.ndarray, float]:
    """One class at a time, from the logarithms of the probabilities (classes × pixels)."""
    count, offsets, reached = len(scores), np.zeros(len(scores)), 0.0
    for label in range(count == 2, count):
        rivals = np.where(np.arange(count)[:, None] == label, -np.inf, scores + offsets[:, None])
        rival, needed = rivals.argmax(axis=0), np.searchsorted(_STEPS, rivals.max(axis=0) - scores[label], "right")
        tally = np.bincount((needed * count + truth) * count + rival, weights, (len(_STEPS) + 1) * count**2).reshape(
            -1, count, count
        )
        won = tally.cumsum(axis=0)[:-1]
        confusions = tally.sum(axis=0) - won
        confusions[:, :, label] = won.sum(axis=2)
        found, plain = _mean_iou(confusions, objects), len(_STEPS) // 2
        best = int(np.convolve(found, [1, 2, 1], "same").argmax())
        best = best if found[best] > found[plain] + least_gain else plain
        offsets[label], reached = _STEPS[best], float(found[best])
    return offsets, reached


def _blurred(probabilities: np.ndarray, sigma: int) -> np.ndarray:
    return blurred(np.pad(probabilities, ((0, 0), *[(radius(sigma),) * 2] * 2), mode="symmetric"), sigma)


def choose_cut(maps: list[np.ndarray], truths: list[np.ndarray], objects: slice, are_strokes: bool) -> Cut:
    """`maps` are classes × rows × columns. The greatest blur that costs nothing is taken, since it steadies a map."""
    count, rng = len(maps[0]), np.random.default_rng(0)
    sizes = np.sum([np.bincount(truth.ravel() + 1, minlength=count + 1)[1:] for truth in truths], axis=0)
    shares = np.append(np.minimum(2 * _PIXELS_A_CLASS / count / np.maximum(sizes, 1), 1), 0).astype(np.float32)
    drawn = [np.flatnonzero(rng.random(truth.shape, np.float32) < shares[truth]) for truth in truths]
    truth = np.concatenate([each.ravel()[own] for each, own in zip(truths, drawn, strict=True)]).astype(int)
    least_gain = np.inf if are_strokes else _WORTHWHILE  # strokes do not show how common a class is
    cut, best = Cut(np.zeros(count), 0, 0), -1.0
    for sigma in _SMOOTHINGS:
        found = np.hstack(
            [_blurred(each, sigma).reshape(count, -1)[:, own] for each, own in zip(maps, drawn, strict=True)]
        )
        offsets, reached = _best_offsets(np.log(found + 1e-12), truth, 1 / shares[truth], objects, least_gain)
        if reached < best - 3 * _WORTHWHILE:
            break
        cut, best = Cut(offsets, sigma, 0) if reached >= best - 1e-3 else cut, max(best, reached)
    if are_strokes or not objects.start:  # there is no background for specks to join
        return cut
    labels = [likeliest(_blurred(each, cut.smoothing), np.exp(cut.offsets)) for each in maps]

    def reached_with(size: int) -> float:
        pairs = zip(truths, labels, strict=True)
        confusions = [confusion_of(truth, without_specks(own, size), count) for truth, own in pairs]
        return float(_mean_iou(np.sum(confusions, axis=0), objects)) - _WORTHWHILE * bool(size)

    return cut._replace(least_size=max((0, *_LEAST_SIZES), key=reached_with))
