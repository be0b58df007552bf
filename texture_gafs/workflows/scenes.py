"""Images with a label at some or all of their pixels, and the pixels that are drawn from them to learn on."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import ndimage

from texture_gafs._parallel import workers_for
from texture_gafs.errors import InputError
from texture_gafs.features.dense import Dense, compute_dense, mirrored, reach_of
from texture_gafs.image import Image
from texture_gafs.inputs import PixelInput
from texture_gafs.io.labels import read_labels
from texture_gafs.maps.pixels import feature_strips
from texture_gafs.maps.tiles import spans
from texture_gafs.workflows.sources import Survey

_POOL, _LEAST_AN_IMAGE, _MOST_AN_IMAGE = 240_000, 600, 40_000  # pixels
_SALIENT = ["detail_1_rel", "detail_4_rel"]
_FEWEST_STROKES, _TILES_A_SIDE, _LEAST_TILE = 3, 6, 16
_MOST_PIXELS_HELD = 10**8


def read_truth(path: Path, class_of: dict[str, int], image: Image) -> np.ndarray:
    """Each pixel's position among the classes, or −1. `class_of` has an entry for each value of the label image."""
    codes, names = read_labels(path)
    if codes.shape != image.size:
        raise InputError(
            f"The label image {path} is {codes.shape[1]}×{len(codes)}, but its image is {image.size[1]}×{len(image)}."
        )
    truth = np.array([*(class_of[name] for name in names), -1], np.int16)[codes]
    return truth if image.valid is None else np.where(image.valid, truth, np.int16(-1))


def windows(shape: tuple[int, ...], side: int) -> Iterator[tuple[slice, ...]]:
    return (
        tuple(slice(span.start, span.stop) for span in pair)
        for pair in product(*(spans(length, side) for length in shape))
    )


def features_in(image: Image, window: tuple[slice, ...], features: list[Dense]) -> np.ndarray:
    reach = reach_of(features, image)
    return compute_dense(
        mirrored(image, *(range(each.start - reach, each.stop + reach) for each in window)), features, reach
    )


class Pool(NamedTuple):
    """Drawn pixels. `places` has each one's image, row, column, label, part, and the pixels that it `stands_for`."""

    X: pd.DataFrame
    places: pd.DataFrame


@dataclass
class Scenes:
    """A *part* is what is held out whole: an image, or else a stroke or a tile. `label_files` is None for one class."""

    images: Survey
    label_files: list[Path] | None
    class_of: dict[str, int]
    classes: list[str]
    input: PixelInput
    parts_are: str = "images"

    def __post_init__(self) -> None:
        self._held: dict[int, np.ndarray] = {}

    def truth(self, position: int) -> np.ndarray:
        if position in self._held:
            return self._held[position]
        image = self.images[position]
        if self.label_files is None:
            return np.zeros(image.size, np.int16) if image.valid is None else image.valid.astype(np.int16) - 1
        truth = read_truth(self.label_files[position], self.class_of, image)
        if self.images.shapes.prod(axis=1).sum() <= _MOST_PIXELS_HELD:
            self._held[position] = truth
        return truth

    def _strokes(self, position: int) -> np.ndarray:
        return ndimage.label(self.truth(position) >= 0, np.ones((3, 3)))[0]

    def parts(self, position: int) -> np.ndarray:
        """Each pixel's part: a number that no other image's parts share, unless the two are in one group."""
        groups, size = self.images.groups, tuple(self.images.shapes[position])
        if self.parts_are == "images":
            return np.broadcast_to(position if groups is None else groups[position], size)
        if self.parts_are == "strokes":
            return self._strokes(position) * len(self.images) + position
        rows, columns = (
            np.arange(length, dtype=np.int32) // max(-(-length // _TILES_A_SIDE), _LEAST_TILE) for length in size
        )
        return (rows[:, None] * _TILES_A_SIDE + columns) * len(self.images) + position

    def settle_parts(self) -> None:
        """Images, if every class is in several. Otherwise strokes, if every class has a few, and otherwise tiles."""
        positions, count = range(len(self.images)), len(self.classes)
        groups = positions if self.images.groups is None else self.images.groups
        present = {
            (label, groups[position])
            for position in positions
            for label in pd.unique(self.truth(position).ravel())
            if label >= 0
        }
        if np.bincount([label for label, _ in present], minlength=count).min() >= 2:
            return
        pairs = (
            self._strokes(position)[known] * count + truth[known]
            for position in positions
            for truth in [self.truth(position)]
            for known in [truth >= 0]
        )
        n_strokes = sum(np.bincount(pd.unique(each) % count, minlength=count) for each in pairs)
        self.parts_are = "strokes" if np.min(n_strokes) >= _FEWEST_STROKES else "tiles"

    def _chances(self, image: Image, truth: np.ndarray, budget: int) -> np.ndarray:
        """Rare classes are drawn far more often. So are pixels that stand out, where a common class is mistaken."""
        sizes = np.bincount(truth.ravel() + 1, minlength=len(self.classes) + 1)[1:]
        if self.label_files is None:
            return (truth >= 0) * np.float32(budget / max(sizes.sum(), 1))
        strips = feature_strips(self.input.look_up(_SALIENT), image)
        salience = np.concatenate([np.square(strip).sum(axis=0) for strip in strips])
        salience = 1 + (salience / (salience.mean() + np.float32(1e-9))).clip(0, 30)
        quotas = budget * sizes**0.2 / max((sizes**0.2).sum(), 1)
        totals = np.bincount(truth.ravel() + 1, salience.ravel(), len(sizes) + 1)[1:]
        return np.minimum(salience * np.append(quotas / np.maximum(totals, 1), 0).astype(np.float32)[truth], 1)

    def _draw(self, features: list[Dense], seed: int, position: int) -> tuple[np.ndarray, pd.DataFrame]:
        image, truth, rng = self.images[position], self.truth(position), np.random.default_rng([seed, position])
        chances = self._chances(image, truth, int(np.clip(_POOL // len(self.images), _LEAST_AN_IMAGE, _MOST_AN_IMAGE)))
        rows, columns = np.nonzero(rng.random(truth.shape, np.float32) < chances)
        values = np.empty((len(rows), len(features)), np.float32)
        for down, across in windows(truth.shape, 384):
            inside = (down.start <= rows) & (rows < down.stop) & (across.start <= columns) & (columns < across.stop)
            if inside.any():
                values[inside] = features_in(image, (down, across), features)[
                    :, rows[inside] - down.start, columns[inside] - across.start
                ].T
        found = {
            "label": truth[rows, columns],
            "part": self.parts(position)[rows, columns],
            "stands_for": 1 / chances[rows, columns],
        }
        return values, pd.DataFrame({"image": position, "row": rows, "column": columns, **found})

    def draw(self, names: list[str], seed: int, n_jobs: int | None) -> Pool:
        with workers_for(partial(self._draw, self.input.look_up(names), seed), n_jobs, releases_gil=True) as workers:
            values, places = zip(*workers.map(range(len(self.images))), strict=True)
        return Pool(
            pd.DataFrame(np.concatenate(values), columns=names, copy=False), pd.concat(places, ignore_index=True)
        )
