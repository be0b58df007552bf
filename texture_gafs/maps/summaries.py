"""What a map comes to: each class's area and objects, an image's score, and the agreement with a label image."""

from collections.abc import Iterable
from typing import Any, Protocol

import numpy as np

from texture_gafs.errors import InputError
from texture_gafs.estimate import Estimate
from texture_gafs.features.stacks import images_of
from texture_gafs.inputs import ImageError
from texture_gafs.maps.tiles import Strip
from texture_gafs.scoring import confusion_of, objects_among, score_pixels
from texture_gafs.values import as_text


class Mapper(Protocol):
    @property
    def input(self) -> Any: ...
    @property
    def classes(self) -> tuple[Any, ...]: ...
    @property
    def is_one_class(self) -> bool: ...
    def map(self, image: Any) -> np.ndarray: ...
    def map_strips(self, image: Any) -> Iterable[Strip]: ...


def areas(labels: np.ndarray, n_classes: int) -> np.ndarray:
    strips = (labels[top : top + 256].ravel() + 1 for top in range(0, len(labels), 256))
    return np.sum([np.bincount(strip, minlength=n_classes + 1)[1:] for strip in strips], axis=0)


def count_objects(labels: np.ndarray, value: int, rows_at_once: int = 1024) -> int:
    """The 8-connected objects of one class. Strips share a row, through which their objects are joined."""
    from scipy.ndimage import label
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    total, pairs, last = 0, [np.zeros((2, 0), int)], None
    for top in range(0, max(len(labels) - 1, 1), rows_at_once):
        objects, count = label(labels[top : top + rows_at_once + 1] == value, np.ones((3, 3)))
        if last is not None:
            pairs.append(np.array([last, objects[0] + total - 1])[:, objects[0] > 0])
        last, total = objects[-1] + total - 1, total + count
    links = np.hstack(pairs)
    return connected_components(coo_array((np.ones(links.shape[1]), links), (total, total)))[0] if links.size else total


def _summary(model: Mapper, image: Any) -> dict[str, Any]:
    counts, n_unfamiliar, peak, top, place = np.zeros(len(model.classes)), 0, 0.0, 0, ""
    for labels, scores, is_unfamiliar in model.map_strips(image):
        counts, n_unfamiliar = counts + areas(labels, len(counts)), n_unfamiliar + is_unfamiliar[labels >= 0].sum()
        if model.is_one_class and scores.max() > peak:
            row, column = np.unravel_index(scores.argmax(), labels.shape)
            peak, place = float(scores.max()), f"the surroundings of x {column}, y {top + row}"
        top += len(labels)
    if model.is_one_class:
        return {
            "prediction": model.classes[peak > 1],
            "score": peak,
            "unfamiliar": peak > 1,
            "out_of_range": place * (peak > 1),
        }
    shares, is_strange = counts / max(counts.sum(), 1), bool(n_unfamiliar > counts.sum() / 2)
    first = objects_among(model.classes).start if counts[1:].any() else 0
    found = {
        "prediction": model.classes[first + counts[first:].argmax()],
        "unfamiliar": is_strange,
        "out_of_range": "most pixels" * is_strange,
    }
    return found | {f"share_{as_text(label)}": share for label, share in zip(model.classes, shares, strict=True)}


def summarise(model: Mapper, images: Any) -> dict[str, np.ndarray]:
    """For each image, its highest score, or else each class's share and the largest that is no background."""
    rows = []
    for position, image in enumerate(images_of(images, model.input.pixel_format.bands)):
        try:
            rows.append(_summary(model, image))
        except InputError as error:
            raise ImageError(position, str(error)) from error
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}


def score_maps(model: Mapper, images: Any, truths: Any, units: np.ndarray) -> Estimate:
    confusions, n_classes = [], len(model.classes)
    for position, (image, truth) in enumerate(
        zip(images_of(images, model.input.pixel_format.bands), truths, strict=True)
    ):
        if np.shape(truth) != image.size or not -1 <= np.min(truth) <= np.max(truth) < n_classes:
            raise ImageError(position, f"its labels must have its size, and run from -1 to {n_classes - 1}.")
        confusions.append(confusion_of(np.asarray(truth), model.map(image), n_classes))
    return score_pixels(np.array(confusions), model.classes, units)
