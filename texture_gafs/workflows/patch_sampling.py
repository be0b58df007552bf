"""Draw patches for each held-out split, so that those which train, validate and test share no pixel.

A class with several images is split by image. An image that must serve several parts is dealt out in tiles.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import cycle, product
from typing import NamedTuple

import numpy as np
import pandas as pd

from texture_gafs._parallel import workers_for
from texture_gafs.criteria.narrowing import take_rows
from texture_gafs.criteria.splits import FOLDS, make_folds
from texture_gafs.errors import InputError
from texture_gafs.evaluation.sample import FeatureSource, Sample
from texture_gafs.features.changes import changed
from texture_gafs.features.extractor import Extractor
from texture_gafs.features.patches import cut, disturb, tile, valid_region
from texture_gafs.features.stacks import stacked
from texture_gafs.workflows.dataset import Reading
from texture_gafs.workflows.sources import Survey

TRAIN, VALIDATION, TEST, FINAL = range(4)
_FOR_THE_MODEL = 2  # times a split's patches: they come from all tiles, and must show how the texture drifts
COLUMNS = ["image", "split", "part", "top", "left", "tile", "copy"]


class _Duty(NamedTuple):
    """In one split, an image gives `n_patches` to each of `parts`."""

    split: int
    parts: tuple[int, ...]
    n_patches: int
    by_tile: bool


def _by_image(images: Survey, positions: list[int], reading: Reading) -> np.ndarray:
    """Splits × images: each one's part, from the one splitter. Each of these classes has several groups."""
    y, groups = images.y[positions], None if images.groups is None else images.groups[positions]
    n_folds = min(FOLDS, pd.Series(positions if groups is None else groups).groupby(y).nunique().min())
    parts = np.full((reading.repeats, len(positions)), TEST)
    for own, (train, _) in zip(
        parts, cycle(make_folds(len(y), y, groups, n_folds, reading.repeats, reading.seed)), strict=False
    ):
        own[train] = TRAIN
        if len(np.unique(train if groups is None else groups[train])) > 1:
            own[train[make_folds(len(train), y[train], take_rows(groups, train), 2, 1, reading.seed)[0][1]]] = (
                VALIDATION
            )
    return parts


def _served(images: Survey, reading: Reading) -> dict[int, list[tuple[int, ...]]]:
    """For each different image, the parts that it serves in each split."""
    classes = list(images.distinct_by_class().values())
    groups = np.arange(len(images)) if images.groups is None else images.groups
    several = [position for positions in classes if len(set(groups[positions])) > 1 for position in positions]
    parts = dict(zip(several, _by_image(images, several, reading).T.tolist(), strict=True)) if several else {}
    served: dict[int, list[tuple[int, ...]]] = {}
    for positions in classes:
        for position in positions:
            if position not in parts:  # its tiles serve all three, and its near-copies none
                served[position] = [(TRAIN, VALIDATION, TEST) * (position == positions[0])] * reading.repeats
                continue
            trains = [{parts[each][split] for each in positions} - {TEST} for split in range(reading.repeats)]
            served[position] = [
                (TRAIN, VALIDATION) if own == {part} else (part,)
                for part, own in zip(parts[position], trains, strict=True)
            ]
    return served


def _duties(images: Survey, reading: Reading) -> Iterator[tuple[int, list[_Duty]]]:
    served = _served(images, reading)
    for positions in images.distinct_by_class().values():
        counts = Counter(each for position in positions for each in enumerate(served[position]))
        for position in positions:
            duties = [
                _Duty(
                    -1,
                    (FINAL,),
                    -(-_FOR_THE_MODEL * reading.patches // len(positions)),
                    len(served[positions[0]][0]) == 3,
                )
            ]
            for split, parts in enumerate(served[position]):
                duties += [
                    _Duty(split, parts, -(-(reading.patches // 2) // counts[split, parts]), len(parts) > 1)
                ] * bool(parts)
            yield position, duties


def _draw(images: Survey, position: int, duties: list[_Duty], reading: Reading, size: int) -> Iterator[tuple]:
    """For each part of each duty: its patches, and a table that says where they came from."""
    source, image = images.sources[position], images[position]
    regions = [each for each in (valid_region(image), source.region and source.region()) if each is not None]
    least = 2 * max(len(duty.parts) for duty in duties) if any(duty.by_tile for duty in duties) else 1
    tiling = tile(image.size, size, least, source.name, np.logical_and.reduce(regions) if regions else None)
    for duty in duties:
        rng = np.random.default_rng([reading.seed, position, duty.split + 1])
        (disturbing,) = rng.spawn(1)  # of its own, so that the same patches are drawn with and without noise
        dealt = tiling.deal(len(duty.parts), rng)
        for number, part in enumerate(duty.parts):
            corners, tiles = tiling.draw(np.flatnonzero(dealt == number), duty.n_patches, rng)
            patches = cut(image, corners, size)
            if reading.noise or reading.lighting:
                patches = disturb(patches, reading.noise, reading.lighting, disturbing)
            place = np.column_stack([corners, tiles if duty.by_tile else np.full(len(tiles), -1)])
            place = np.hstack(
                [np.tile([position, duty.split, part], (len(place), 1)), place, np.zeros((len(place), 1), int)]
            )
            yield patches, place
            for number, (change, copy) in enumerate(product(reading.changes, (0, 1)), 1):
                copies = (changed(patches[row], change, copy, disturbing) for row in range(len(patches)))
                yield stacked(list(copies)), place + number * (np.arange(len(COLUMNS)) == len(COLUMNS) - 1)


@dataclass(frozen=True)
class Patches:
    """The same patches whenever they are drawn. One image is held at a time."""

    images: Survey
    reading: Reading
    size: int

    def _of_image(self, extractor: Extractor, task: tuple[int, list[_Duty]]) -> tuple[np.ndarray, np.ndarray]:
        drawn = list(_draw(self.images, *task, self.reading, self.size))
        return np.concatenate([extractor.transform(patches) for patches, _ in drawn]), np.concatenate(
            [place for _, place in drawn]
        )

    def describe(self, extractor: Extractor, n_jobs: int | None = None) -> tuple[np.ndarray, pd.DataFrame]:
        """Their features, and each one's image, split, part, top, left, tile and copy (0 if it is unchanged)."""
        if clash := self.images.clash():
            raise InputError(clash)
        with workers_for(partial(self._of_image, extractor), n_jobs, releases_gil=True) as workers:
            features, places = map(np.concatenate, zip(*workers.map(_duties(self.images, self.reading)), strict=True))
        return features, pd.DataFrame(places, columns=COLUMNS)

    def sample(self, source: FeatureSource, origins: pd.DataFrame) -> Sample:
        split_of, part_of, image_of = (origins[name].to_numpy() for name in ("split", "part", "image"))
        splits, hold_outs = [], []
        for split in range(self.reading.repeats):
            train, test = (
                np.flatnonzero((split_of == split) & wanted) for wanted in (part_of != TEST, part_of == TEST)
            )
            splits.append((train, test))
            hold_outs.append((np.flatnonzero(part_of[train] == TRAIN), np.flatnonzero(part_of[train] == VALIDATION)))
        specimens = (
            image_of
            if self.images.groups is None
            else np.where(origins["tile"] < 0, -1 - self.images.groups[image_of], image_of)
        )
        groups = origins.groupby([specimens, "tile"]).ngroup().to_numpy()
        changes = np.array(["", *np.repeat(self.reading.changes, 2)])[origins["copy"]] if self.reading.changes else None
        return Sample(source, self.images.y[image_of], groups, splits, hold_outs, changes=changes)
