"""Draw patches for each held-out split, so that those which induce, guide and test share no pixel.

A class with several images is split by image. An image that must serve several parts is dealt out in tiles.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from texture_gafs.criteria.splits import FOLDS
from texture_gafs.errors import InputError
from texture_gafs.evaluation.sample import Sample
from texture_gafs.features.extractor import Extractor
from texture_gafs.features.patches import cut, disturb, tile, valid_region
from texture_gafs.workflows.dataset import Reading
from texture_gafs.workflows.sources import Survey

INDUCE, GUIDE, TEST, FINAL = range(4)


class _Duty(NamedTuple):
    """In one split, an image gives `n_patches` to each of `parts`."""

    split: int
    parts: tuple[int, ...]
    n_patches: int
    by_tile: bool


def _parts_of(n_images: int, split: int, seed: int) -> list[tuple[int, ...]]:
    """The parts that each of a class's images serves. Successive splits test every image in turn."""
    if n_images == 1:
        return [(INDUCE, GUIDE, TEST)]
    n_folds = min(n_images, FOLDS)
    order = np.random.default_rng([seed, split // n_folds]).permutation(n_images)
    is_tested = order % n_folds == split % n_folds
    if (~is_tested).sum() == 1:
        return [(TEST,) if tested else (INDUCE, GUIDE) for tested in is_tested]
    rank = np.argsort(np.argsort(order + n_images * is_tested))
    return [(TEST,) if tested else ((INDUCE, GUIDE)[place % 2],) for tested, place in zip(is_tested, rank, strict=True)]


def _duties(n_images: int, reading: Reading) -> list[list[_Duty]]:
    duties = [[_Duty(-1, (FINAL,), -(-reading.patches // n_images), n_images == 1)] for _ in range(n_images)]
    for split in range(reading.repeats):
        served = _parts_of(n_images, split, reading.seed)
        for own, parts in zip(duties, served, strict=True):
            own.append(_Duty(split, parts, -(-(reading.patches // 2) // served.count(parts)), len(parts) > 1))
    return duties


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
            yield patches, np.hstack([np.tile([position, duty.split, part], (len(place), 1)), place])


def sample_patches(images: Survey, extractor: Extractor, reading: Reading, size: int) -> tuple[Sample, pd.DataFrame]:
    """The sample, and each row's image, split, part, top, left and tile. One image is held at a time."""
    if clash := images.clash():
        raise InputError(clash)
    features, places = [], []
    for positions in images.distinct_by_class().values():
        for position, duties in zip(positions, _duties(len(positions), reading), strict=True):
            for patches, place in _draw(images, position, duties, reading, size):
                features.append(extractor.transform(patches))
                places.append(place)
    origins = pd.DataFrame(np.concatenate(places), columns=["image", "split", "part", "top", "left", "tile"])
    split_of, part_of = origins["split"].to_numpy(), origins["part"].to_numpy()
    splits, guides = [], []
    for split in range(reading.repeats):
        train, test = (np.flatnonzero((split_of == split) & wanted) for wanted in (part_of != TEST, part_of == TEST))
        splits.append((train, test))
        guides.append((np.flatnonzero(part_of[train] == INDUCE), np.flatnonzero(part_of[train] == GUIDE)))
    X = pd.DataFrame(np.concatenate(features), columns=extractor.names)
    groups = origins.groupby(["image", "tile"]).ngroup().to_numpy()
    return Sample(X, images.y[origins["image"]], groups, splits, guides), origins
