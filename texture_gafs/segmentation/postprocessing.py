"""Choose, on validation pixels, how probabilities become labels: the blur, each class's threshold, the least object."""

from typing import NamedTuple

import numpy as np

from texture_gafs.features.planes import radius
from texture_gafs.maps.segments import blurred, likeliest, without_specks
from texture_gafs.segmentation.constants import POSTPROCESSING
from texture_gafs.stats.metrics import pixel_confusion

_OFFSETS = np.arange(-8, 8.1, 0.25)  # those that are tried, in log-odds


class Postprocessing(NamedTuple):
    """`offsets` are added to each class's log-probability."""

    offsets: np.ndarray
    smoothing: int = 0
    least_size: int = 0


def _mean_iou(confusions: np.ndarray, objects: slice) -> np.ndarray:
    intersections = confusions.diagonal(axis1=-2, axis2=-1)
    unions = confusions.sum(axis=-1) + confusions.sum(axis=-2) - intersections
    return (intersections / np.maximum(unions, 1e-9))[..., objects].mean(axis=-1)


def _confusions_by_offset(
    label: int, scores: np.ndarray, offsets: np.ndarray, truth: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """The confusion matrix under each offset of one class, while the others keep theirs."""
    n_classes = len(scores)
    others = np.where(np.arange(n_classes)[:, None] == label, -np.inf, scores + offsets[:, None])
    rivals = others.argmax(axis=0)
    winning_from = np.searchsorted(_OFFSETS, others.max(axis=0) - scores[label], "right")
    cells = (winning_from * n_classes + truth) * n_classes + rivals
    tally = np.bincount(cells, weights, (len(_OFFSETS) + 1) * n_classes**2).reshape(-1, n_classes, n_classes)
    won = tally.cumsum(axis=0)[:-1]
    confusions = tally.sum(axis=0) - won
    confusions[:, :, label] = won.sum(axis=2)
    return confusions


def _best_offsets(
    scores: np.ndarray, truth: np.ndarray, weights: np.ndarray, objects: slice, least_gain: float
) -> tuple[np.ndarray, float]:
    """One class at a time, from the log-probabilities (classes × pixels). The IoU that they reach is returned too."""
    offsets = np.zeros(len(scores))
    zero = len(_OFFSETS) // 2
    reached = 0.0
    for label in [1] if len(scores) == 2 else range(len(scores)):
        ious = _mean_iou(_confusions_by_offset(label, scores, offsets, truth, weights), objects)
        best = int(np.convolve(ious, [1, 2, 1], "same").argmax())
        if ious[best] <= ious[zero] + least_gain:
            best = zero
        offsets[label] = _OFFSETS[best]
        reached = float(ious[best])
    return offsets, reached


def _blurred(probabilities: np.ndarray, sigma: int) -> np.ndarray:
    margin = (radius(sigma), radius(sigma))
    return blurred(np.pad(probabilities, ((0, 0), margin, margin), mode="symmetric"), sigma)


def _choose_blur_and_offsets(
    maps: list[np.ndarray], truths: list[np.ndarray], objects: slice, least_gain: float
) -> Postprocessing:
    n_classes = len(maps[0])
    rng = np.random.default_rng(0)
    sizes = np.sum([np.bincount(truth.ravel() + 1, minlength=n_classes + 1)[1:] for truth in truths], axis=0)
    chances = np.minimum(2 * POSTPROCESSING.pixels_per_class / n_classes / np.maximum(sizes, 1), 1)
    chances = np.append(chances, 0).astype(np.float32)  # the last is for unlabelled pixels
    drawn = [np.flatnonzero(rng.random(truth.shape, np.float32) < chances[truth]) for truth in truths]
    truth = np.concatenate([own.ravel()[pixels] for own, pixels in zip(truths, drawn, strict=True)]).astype(int)

    chosen = Postprocessing(np.zeros(n_classes))
    best_iou = -1.0
    for sigma in POSTPROCESSING.sigmas:
        parts = [
            _blurred(own, sigma).reshape(n_classes, -1)[:, pixels] for own, pixels in zip(maps, drawn, strict=True)
        ]
        offsets, iou = _best_offsets(np.log(np.hstack(parts) + 1e-12), truth, 1 / chances[truth], objects, least_gain)
        if iou < best_iou - 3 * POSTPROCESSING.least_gain:
            break
        if iou >= best_iou - POSTPROCESSING.blur_tolerance:
            chosen = Postprocessing(offsets, sigma)
        best_iou = max(best_iou, iou)
    return chosen


def choose_postprocessing(
    maps: list[np.ndarray], truths: list[np.ndarray], objects: slice, are_strokes: bool
) -> Postprocessing:
    """`maps` are probabilities, as classes × rows × columns, and `objects` the classes whose mean IoU is aimed at."""
    if are_strokes:  # they do not show how common a class is, or how large its objects are
        return _choose_blur_and_offsets(maps, truths, objects, least_gain=np.inf)
    chosen = _choose_blur_and_offsets(maps, truths, objects, POSTPROCESSING.least_gain)
    if not objects.start:  # there is no background for specks to join
        return chosen
    labels = [likeliest(_blurred(own, chosen.smoothing), np.exp(chosen.offsets)) for own in maps]

    def worth(least_size: int) -> float:
        confusions = [
            pixel_confusion(truth, without_specks(own, least_size), len(maps[0]))
            for truth, own in zip(truths, labels, strict=True)
        ]
        iou = float(_mean_iou(np.sum(confusions, axis=0), objects))
        return iou - POSTPROCESSING.least_gain if least_size else iou

    return chosen._replace(least_size=max((0, *POSTPROCESSING.least_sizes), key=worth))
