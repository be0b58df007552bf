"""The class of each pixel of some images, and the parts of them that cross-validation holds out whole."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy import ndimage

from texture_gafs.data.images.image_set import ImageSet
from texture_gafs.data.masks.mask_set import MaskSet
from texture_gafs.stats.splits import FOLDS

_FEWEST_STROKES = 3  # of each class, for one to be held out while two train
_TILES_A_SIDE = 6
_LEAST_TILE = 16
_MOST_STROKE_SHARE = 0.5  # of an image
_IMAGES_TO_JUDGE = 20
_MOST_PIXELS_HELD = 10**8


class PixelLabels(Sequence[np.ndarray]):
    """For each image, each pixel's position among the classes, or −1."""

    def __init__(self, images: ImageSet, masks: MaskSet) -> None:
        self.images = images
        self.n_classes = len(masks.legend.entries)
        self._masks = masks
        self._held: dict[int, np.ndarray] = {}
        self._can_hold = images.shapes.prod(axis=1).sum() <= _MOST_PIXELS_HELD

    def __len__(self) -> int:
        return len(self.images)

    def __getitem__(self, position: Any) -> Any:
        if position in self._held:
            return self._held[position]
        labels = self._masks.labels(position, self.images[position])
        if self._can_hold:
            self._held[position] = labels
        return labels

    def _strokes(self, position: int) -> np.ndarray:
        return ndimage.label(self[position] >= 0, np.ones((3, 3)))[0]

    def _group_of(self, position: int) -> int:
        return position if self.images.groups is None else self.images.groups[position]

    @cached_property
    def are_strokes(self) -> bool:
        """Whether so little is labelled that it cannot show how common a class is."""
        n_labelled = n_valid = 0
        for position in range(0, len(self), -(-len(self) // _IMAGES_TO_JUDGE)):
            valid = self.images[position].valid
            n_labelled += int(np.count_nonzero(self[position] >= 0))
            n_valid += self[position].size if valid is None else int(np.count_nonzero(valid))
        return bool(n_labelled < _MOST_STROKE_SHARE * n_valid)

    @cached_property
    def held_out(self) -> Literal["images", "strokes", "tiles"]:
        """Images, if the classes are in several. Otherwise strokes, if every class has a few, and otherwise tiles."""
        groups_by_class: list[set[int]] = [set() for _ in range(self.n_classes)]
        for position in range(len(self)):
            for label in set(pd.unique(self[position].ravel())) - {-1}:
                groups_by_class[label].add(self._group_of(position))
            n_groups = sorted(map(len, groups_by_class))
            # Among many images, one rare class must not turn the others' estimate into one of images seen before.
            if n_groups[0] >= 2 or (self.n_classes > 2 and n_groups[-2] >= FOLDS):
                return "images"
        if not self.are_strokes:
            return "tiles"
        n_strokes = np.zeros(self.n_classes, int)
        for position in range(len(self)):
            labels = self[position]
            is_labelled = labels >= 0
            pairs = self._strokes(position)[is_labelled] * self.n_classes + labels[is_labelled]
            n_strokes += np.bincount(pd.unique(pairs) % self.n_classes, minlength=self.n_classes)
        return "strokes" if n_strokes.min() >= _FEWEST_STROKES else "tiles"

    def parts(self, position: int) -> np.ndarray:
        """Each pixel's part: a number that no other image's parts share, unless the two are in one group."""
        size = tuple(self.images.shapes[position])
        if self.held_out == "images":
            return np.broadcast_to(self._group_of(position), size)
        if self.held_out == "strokes":
            return self._strokes(position) * len(self) + position
        rows, columns = (
            np.arange(length, dtype=np.int32) // max(-(-length // _TILES_A_SIDE), _LEAST_TILE) for length in size
        )
        return (rows[:, None] * _TILES_A_SIDE + columns) * len(self) + self._group_of(position)
