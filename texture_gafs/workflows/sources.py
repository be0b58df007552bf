"""Labelled images that are read on demand, and what one pass over them finds."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import skimage.data

from texture_gafs.errors import InputError, listed
from texture_gafs.features.pixels import as_stack, fit_grey_ranges, for_display, is_coloured, left_out
from texture_gafs.io.folders import find_classes, find_masks
from texture_gafs.io.images import read_image, read_labels, read_masked
from texture_gafs.workflows.dataset import Reading, as_paths, check_classes

EMBEDDED = ("brick", "grass", "gravel", "moon")


@dataclass(frozen=True)
class Source:
    """One image of one class. `region`, if set, gives the pixels that belong to the class."""

    label: str
    name: str
    read: Callable[[], np.ndarray]
    region: Callable[[], np.ndarray] | None = None


@dataclass(frozen=True)
class Survey(Sequence[np.ndarray]):
    """The images of `sources`, as a sequence. `originals` gives each the position of the first with its pixels."""

    sources: list[Source]
    originals: np.ndarray
    shapes: np.ndarray
    grey_ranges: Any
    has_colour: bool

    def __len__(self) -> int:
        return len(self.sources)

    def __getitem__(self, position: Any) -> Any:
        return self.sources[position].read()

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
        return self.sources[position].name, for_display(self[position], self.grey_ranges)


def survey(sources: list[Source]) -> Survey:
    """Read every image once, so that a broken one is named before any long work begins."""
    first_with: dict[Any, int] = {}
    originals, shapes, colours = [], [], []

    def stacks() -> Iterator[np.ndarray]:
        for position, source in enumerate(sources):
            stack = as_stack(source.read()[None])
            if (invalid := left_out(stack)) is not None and invalid.all():
                raise InputError(f"{source.name} has no pixel that counts: all are NaN, masked or transparent.")
            digest = hashlib.sha256(np.ascontiguousarray(np.ma.getdata(stack)).data).digest()
            # Classes that share an image, each in its own masked part, are not copies of each other.
            part = None if invalid is None and source.region is None else source.label
            originals.append(first_with.setdefault((digest, stack.shape, part), position))
            shapes.append(stack.shape[1:3])
            colours.append(is_coloured(stack))
            yield stack

    grey_ranges = fit_grey_ranges(stacks())
    return Survey(sources, np.array(originals), np.array(shapes), grey_ranges, any(colours))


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
    masks = [None] * len(files) if reading.masks is None else find_masks(files, as_paths(reading.masks)[0])
    pairs = zip(labelled, masks, strict=True)
    return [Source(label, str(file), partial(read_masked, file, mask)) for (label, file), mask in pairs], notes


def from_label_image(paths: list[Path], reading: Reading) -> tuple[list[Source], list[str]]:
    if len(paths) != 1 or paths[0].is_dir() or reading.labels is None or reading.masks is not None:
        raise InputError("--labels goes with exactly one image, and without --masks.")
    image, (classes, names) = read_image(paths[0]), read_labels(reading.labels)
    if classes.shape != image.shape[:2]:
        raise InputError(f"The label image {reading.labels} is not the size of {paths[0]}.")
    unlabelled = None if reading.unlabelled is None else str(reading.unlabelled).lower()
    if unlabelled is not None and unlabelled not in names:
        raise InputError(f"{reading.labels} has no value {unlabelled}; its values are {listed(names)}.")
    sources = [
        Source(name, f"Class {name} of {reading.labels}", image.view, partial(np.equal, classes, number))
        for number, name in enumerate(names)
        if name != unlabelled
    ]
    check_classes([source.label for source in sources], reading.labels)
    note = f"Every value of {reading.labels} is a class: {listed(names)}. Leave one out with --unlabelled."
    return sources, [note] if unlabelled is None else []
