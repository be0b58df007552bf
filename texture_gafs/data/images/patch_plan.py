"""Which images give patches to train, validate and test in each split.

A class with several images is split by image. An image that must serve several roles is dealt out in tiles.
"""

from collections import Counter
from collections.abc import Iterator
from itertools import cycle
from typing import NamedTuple

import numpy as np
import pandas as pd

from texture_gafs.criteria.subsetting import take_rows
from texture_gafs.data.images.image_set import ImageSet
from texture_gafs.data.options import SplitOptions
from texture_gafs.stats.splits import FOLDS, make_folds

TRAIN, VALIDATION, TEST, FINAL = range(4)
_ALL_ROLES = (TRAIN, VALIDATION, TEST)
_FOR_THE_MODEL = 2  # times a split's patches: they come from all tiles, and must show how the texture drifts


class Quota(NamedTuple):
    """In one split, an image gives `n_patches` to each of `roles`. The final model's split is −1."""

    split: int
    roles: tuple[int, ...]
    n_patches: int
    by_tile: bool


def _roles_by_image(images: ImageSet, positions: list[int], options: SplitOptions) -> np.ndarray:
    """Splits × images: each one's role. Each class of these images has several groups."""
    y = images.y[positions]
    groups = take_rows(images.groups, np.array(positions))
    fewest_groups = pd.Series(positions if groups is None else groups).groupby(y).nunique().min()
    splits = make_folds(len(y), y, groups, min(FOLDS, fewest_groups), options.repeats, options.seed)
    roles = np.full((options.repeats, len(positions)), TEST)
    for split_roles, (train, _) in zip(roles, cycle(splits), strict=False):
        split_roles[train] = TRAIN
        if len(np.unique(train if groups is None else groups[train])) > 1:
            _, validation = make_folds(len(train), y[train], take_rows(groups, train), 2, 1, options.seed)[0]
            split_roles[train[validation]] = VALIDATION
    return roles


def _roles(images: ImageSet, options: SplitOptions) -> dict[int, list[tuple[int, ...]]]:
    """For each different image, the roles that it serves in each split."""
    classes = list(images.distinct_by_class().values())
    groups = np.arange(len(images)) if images.groups is None else images.groups
    divisible = [position for positions in classes if len(set(groups[positions])) > 1 for position in positions]
    single_role = {}
    if divisible:
        single_role = dict(zip(divisible, _roles_by_image(images, divisible, options).T.tolist(), strict=True))
    roles: dict[int, list[tuple[int, ...]]] = {}
    for first, *others in classes:
        if first not in single_role:  # its tiles serve all three roles, and its near-duplicates none
            roles[first] = [_ALL_ROLES] * options.repeats
            roles.update({position: [()] * options.repeats for position in others})
            continue
        positions = [first, *others]
        filled = [{single_role[position][split] for position in positions} - {TEST} for split in range(options.repeats)]
        for position in positions:  # where a class has no image for one of the two roles, the other's images serve both
            pairs = zip(single_role[position], filled, strict=True)
            roles[position] = [(TRAIN, VALIDATION) if own == {role} else (role,) for role, own in pairs]
    return roles


def plan_patches(images: ImageSet, n_patches: int, options: SplitOptions) -> Iterator[tuple[int, list[Quota]]]:
    """Each image's quotas, so that a class has `n_patches` to train and validate on in every split."""
    roles = _roles(images, options)
    for positions in images.distinct_by_class().values():
        n_sharing = Counter(duty for position in positions for duty in enumerate(roles[position]))
        is_one_image = roles[positions[0]][0] == _ALL_ROLES
        for position in positions:
            quotas = [Quota(-1, (FINAL,), -(-_FOR_THE_MODEL * n_patches // len(positions)), is_one_image)]
            for split, own in enumerate(roles[position]):
                if own:
                    quotas.append(Quota(split, own, -(-(n_patches // 2) // n_sharing[split, own]), len(own) > 1))
            yield position, quotas
