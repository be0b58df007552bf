"""Masks that lie among the images to learn from, where they would be taken for pictures of a class."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from texture_gafs.data.files.folders import MASK_WORD
from texture_gafs.data.images.reading import open_image
from texture_gafs.data.masks.label_images import looks_like_a_mask
from texture_gafs.data.masks.pairing import masks_of
from texture_gafs.errors import InputError

_MOST_NAMESAKES = 20
_FILES_TO_JUDGE = 5  # of each folder


def _named_as_masks(files: Sequence[Path]) -> Iterator[tuple[Path, Path]]:
    """Pairs whose names suggest a mask and its image: x.png beside x.jpg, x_mask.png, or masks/x.png."""
    by_stem = defaultdict(list)
    by_place = defaultdict(list)
    for file in files:
        by_stem[file.stem].append(file)
        by_place[file.parent, file.stem].append(file)
    for file in files:
        stem = MASK_WORD.sub("", file.stem)
        others = by_place[file.parent, stem]
        if stem != file.stem or MASK_WORD.search(file.parent.name):
            others = others + by_stem[stem][:_MOST_NAMESAKES]
        yield from ((file, other) for other in dict.fromkeys(others) if other != file)


def _in_folders_of_masks(files: Sequence[Path]) -> Iterator[tuple[Path, Path]]:
    """Pairs of which the first lies in a folder of any name, whose pictures all look like masks."""
    by_folder = defaultdict(list)
    for file in files:
        by_folder[file.parent].append(file)
    flat = []
    for folder, own in by_folder.items() if len(by_folder) > 1 else ():
        sample = own[:: -(-len(own) // _FILES_TO_JUDGE)]
        is_flat = all(looks_like_a_mask(open_image(file)) for file in sample)
        if is_flat and any(np.ptp(open_image(file).pixels) for file in sample):
            flat.append(folder)
    images = [file for file in files if file.parent not in flat]
    for folder in flat[:_MOST_NAMESAKES] if images else ():
        masks = masks_of(images, by_folder[folder], folder)
        yield from ((mask, image) for mask, image in zip(masks, images, strict=True) if mask is not None)


def refuse_masks_among(files: Sequence[Path]) -> None:
    for pairs in (_named_as_masks, _in_folders_of_masks):
        for mask_path, image_path in pairs(files):
            mask = open_image(mask_path)
            if (
                looks_like_a_mask(mask)
                and not looks_like_a_mask(image := open_image(image_path))
                and mask.size == image.size
            ):
                raise InputError(
                    f"{mask_path} seems to be the mask of {image_path}, not an image to learn from. "
                    "Name the masks' folder with --masks or --labels."
                )
