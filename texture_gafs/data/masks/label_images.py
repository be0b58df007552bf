"""Annotations that are images: one label image with all the classes, or a mask for each class."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from texture_gafs.data.images.reading import open_image
from texture_gafs.data.masks.blending import flat_pixels, sharpened
from texture_gafs.data.masks.drawing import (
    BACKGROUND,
    Annotation,
    Drawing,
    Region,
    aligned_with,
    painted,
    value_of,
    with_names,
)
from texture_gafs.data.masks.labelmap import names_beside
from texture_gafs.data.masks.overpainting import without_picture
from texture_gafs.datatypes.image import Image
from texture_gafs.errors import InputError

_CHANNEL_WEIGHTS = np.array([2.0**32, 2.0**16, 1])  # which give each colour a number of its own
_VOID = 255  # labelme's number for what it ignores
_LEAST_FLAT_SHARE = 0.6  # of a mask's pixels; no photograph comes near it


def _distinct_colours(pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's position among the different colours, and those colours."""
    if pixels.dtype.kind == "f":
        pixels = np.nan_to_num(pixels, posinf=0, neginf=0)
    keys = pixels[..., 0] if pixels.shape[2] == 1 else pixels @ _CHANNEL_WEIGHTS
    codes, found = pd.factorize(keys.ravel(), sort=True)
    codes = codes.astype(np.int32).reshape(keys.shape)
    if pixels.shape[2] == 1:
        return codes, np.repeat(found[:, None], 3, axis=1).astype(float)
    colours = np.empty((len(found), 3))
    colours[codes] = pixels
    return codes, colours


@dataclass(frozen=True)
class LabelImage:
    """A palette is read by its colours, since programs renumber it as they save, unless its names are beside it."""

    path: Path
    picture: Path | None = None

    def read(self) -> Drawing:
        image = open_image(self.path, as_labels=True)
        if len(image.bands) not in (1, 3):
            raise InputError(f"{self.path} has {len(image.bands)} bands, but a mask or label image is grey or RGB.")
        codes, colours = _distinct_colours(image.pixels)
        indices = {}
        numbers = colours[:, 0].astype(int)
        labels = names_beside(self.path) if len(image.bands) == 1 and not image.is_lossy else []
        if labels and set(numbers.tolist()) <= {*range(len(labels)), *([] if image.palette is None else [_VOID])}:
            numbered = np.where(numbers < len(labels), numbers, -1)[codes]
            return replace(with_names(numbered, labels), is_upright=image.orientation != 1)
        palette = image.palette
        if palette is not None and numbers.max() < len(palette) and np.ptp(palette, axis=0).any():
            indices = {value_of(palette[number]): str(number) for number in numbers}
            colours, places = np.unique(palette[numbers].astype(float), axis=0, return_inverse=True)
            codes = places.ravel().astype(np.int32)[codes]
        if image.valid is not None:
            codes[~image.valid] = -1
        drawing = Drawing(codes, colours, is_lossy=image.is_lossy, is_upright=image.orientation != 1, indices=indices)
        return drawing if self.picture is None else without_picture(drawing, self.path, self.picture)


@dataclass(frozen=True)
class ClassMasks:
    """A mask for each class, or each object. Where they overlap the smaller wins, as a cup does within a disc."""

    files: tuple[tuple[str, Path], ...]
    picture: Path | None = None

    @property
    def path(self) -> Path:
        return self.files[0][1]

    def read(self) -> Drawing:
        regions = [
            (name, objects_in(sharpened(LabelImage(path, self.picture).read()))[0] >= 0) for name, path in self.files
        ]
        size = regions[0][1].shape
        for (_, path), (_, region) in zip(self.files, regions, strict=True):
            if region.shape != size:
                raise InputError(f"The masks {self.path} and {path} belong to one image, but differ in size.")
        regions.sort(key=lambda each: -np.count_nonzero(each[1]))
        return painted(size, ((name, Region(mask)) for name, mask in regions))


@dataclass(frozen=True)
class NoObjects:
    """Of a good part, at `path`, that has no mask."""

    path: Path

    def read(self) -> Drawing:
        return Drawing(np.zeros(open_image(self.path).size, np.int32), names=(BACKGROUND,), is_upright=True)


def objects_in(drawing: Drawing) -> tuple[np.ndarray, list[str]]:
    """Each pixel's position among the values that are neither black nor a background, or −1, and those values."""
    values = np.array(drawing.values)
    is_object = ~np.isin(values, ("0", BACKGROUND))
    positions = np.where(is_object, is_object.cumsum() - 1, -1)
    return np.append(positions, -1)[drawing.codes], values[is_object].tolist()


def read_objects(image: Image, mask: Annotation) -> tuple[np.ndarray, list[str]]:
    """`objects_in` a mask that says which part of an image counts. It is read by itself, whatever the others hold."""
    return objects_in(aligned_with(image, sharpened(mask.read()), mask.path))


def apply_mask(image: Image, mask: Annotation) -> Image:
    """Leave out the pixels that are black or transparent in the mask."""
    inside = read_objects(image, mask)[0] >= 0
    if not inside.any():
        raise InputError(f"The mask {mask.path} leaves out every pixel.")
    return image.within(inside)


def looks_like_a_mask(image: Image) -> bool:
    middle = image.pixels[len(image) // 2, :, 0]
    if image.is_multiband or np.mean(middle[1:] == middle[:-1]) < _LEAST_FLAT_SHARE / 2:  # most photographs end here
        return False
    return bool(flat_pixels(image.pixels[..., 0]).mean() > _LEAST_FLAT_SHARE)
