"""Labelled images that are read on demand, and what one pass over them finds."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import skimage.data

from texture_gafs.errors import InputError, listed
from texture_gafs.features.pixel_format import FormatFinder, PixelFormat
from texture_gafs.features.pixels import for_display
from texture_gafs.image import Image, Range, as_image
from texture_gafs.io.folders import find_classes, find_masks, masks_among
from texture_gafs.io.image_files import ImageFiles
from texture_gafs.io.images import open_image
from texture_gafs.io.labels import looks_like_a_mask, read_labels
from texture_gafs.workflows.dataset import Reading, check_classes
from texture_gafs.workflows.paths import as_paths

EMBEDDED = ("brick", "grass", "gravel", "moon")


@dataclass(frozen=True)
class Source:
    """One image of one class. `region`, if set, gives the pixels that belong to the class."""

    label: str
    name: str
    read: Callable[[], Image | np.ndarray]
    region: Callable[[], np.ndarray] | None = None


@dataclass(frozen=True)
class Survey(Sequence[Image]):
    """The images of `sources`, as a sequence. `originals` gives each the position of the first with its pixels."""

    sources: list[Source]
    originals: np.ndarray
    shapes: np.ndarray
    pixel_format: PixelFormat

    def __len__(self) -> int:
        return len(self.sources)

    def __getitem__(self, position: Any) -> Any:
        return self.pixel_format.conform(as_image(self.sources[position].read()))

    @cached_property
    def y(self) -> np.ndarray:
        return np.array([source.label for source in self.sources], object)

    @cached_property
    def groups(self) -> np.ndarray | None:
        return None if len(set(self.originals)) == len(self) else self.originals

    def distinct_by_class(self) -> dict[str, list[int]]:
        found: dict[str, dict[int, int]] = defaultdict(dict)
        for position, source in enumerate(self.sources):
            found[source.label].setdefault(self.originals[position], position)
        return {label: list(positions.values()) for label, positions in found.items()}

    def clash(self) -> str | None:
        """Two identical images that were given different classes, if there are any."""
        for source, original in zip(self.sources, self.originals, strict=True):
            if source.label != self.sources[original].label:
                return f"{self.sources[original].name} and {source.name} are the same picture, in different classes."
        return None

    def notes(self) -> list[str]:
        copies = [source.name for position, source in enumerate(self.sources) if self.originals[position] != position]
        kept = [f"Kept on the same side of every split as an identical image: {listed(copies, 3)}."] if copies else []
        return kept + ([clash] if (clash := self.clash()) else [])

    def view(self, position: int) -> tuple[str, np.ndarray]:
        return self.sources[position].name, for_display(self[position])


def survey(sources: list[Source], grey_range: Range | None = None) -> Survey:
    """Read every image once, so that a broken one is named before any long work begins."""
    first_with: dict[Any, int] = {}
    originals, shapes, finder = [], [], FormatFinder(grey_range)
    for position, source in enumerate(sources):
        image = as_image(source.read())
        if image.valid is not None and not image.valid.any():
            raise InputError(f"{source.name} has no pixel that counts: all are NaN, masked or transparent.")
        try:
            finder.add(image[None])
        except InputError as error:
            raise InputError(f"{source.name}: {error}") from error
        digest = hashlib.sha256(np.ascontiguousarray(image.pixels).data).digest()
        # Classes that share an image, each in its own masked part, are not copies of each other.
        part = None if image.valid is None and source.region is None else source.label
        originals.append(first_with.setdefault((digest, image.size, part), position))
        shapes.append(image.size)
    return Survey(sources, np.array(originals), np.array(shapes), finder.result())


def embedded_textures() -> list[Source]:
    return [Source(name, name, getattr(skimage.data, name)) for name in EMBEDDED]


def embedded_faces() -> list[Source]:
    """scikit-image's 25×25 crops: 100 faces, then 100 pieces of background."""
    images = skimage.data.lfw_subset()
    labels = ["face"] * 100 + ["other"] * 100
    return [Source(label, f"{label} {n % 100 + 1}", images[n].copy) for n, label in enumerate(labels)]


def from_files(paths: list[Path], reading: Reading) -> tuple[list[Source], list[str]]:
    classes, notes = find_classes(paths)
    check_classes(list(classes), listed(paths))
    labelled = [(label, file) for label, files in classes.items() for file in files]
    files = [file for _, file in labelled]
    for mask, image in masks_among(files):
        if (
            looks_like_a_mask(one := open_image(mask))
            and not looks_like_a_mask(other := open_image(image))
            and one.size == other.size
        ):
            raise InputError(
                f"{mask} seems to be the mask of {image}, not an image to learn from. Move the masks to a folder "
                "of their own, and name it with --masks or --labels."
            )
    images = ImageFiles(files, None if reading.masks is None else find_masks(files, as_paths(reading.masks)[0]))
    return [Source(label, str(file), partial(images.open, n)) for n, (label, file) in enumerate(labelled)], notes


def from_label_image(paths: list[Path], reading: Reading) -> tuple[list[Source], list[str]]:
    if len(paths) != 1 or paths[0].is_dir() or reading.labels is None or reading.masks is not None:
        raise InputError("--labels goes with exactly one image, and without --masks.")
    image, (classes, names) = open_image(paths[0]), read_labels(reading.labels)
    if classes.shape != image.size:
        raise InputError(f"The label image {reading.labels} is not the size of {paths[0]}.")
    unlabelled = None if reading.unlabelled is None else str(reading.unlabelled).lower()
    if unlabelled is not None and unlabelled not in names:
        raise InputError(f"{reading.labels} has no value {unlabelled}; its values are {listed(names)}.")
    sources = [
        Source(name, f"Class {name} of {reading.labels}", lambda: image, partial(np.equal, classes, number))
        for number, name in enumerate(names)
        if name != unlabelled
    ]
    check_classes([source.label for source in sources], reading.labels)
    note = f"Every value of {reading.labels} is a class: {listed(names)}. Leave one out with --unlabelled."
    return sources, [note] if unlabelled is None else []
