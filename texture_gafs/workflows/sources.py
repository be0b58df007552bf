"""Labelled images that are read on demand, and what one pass over them finds."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from texture_gafs._parallel import workers_for
from texture_gafs.dependence.linking import joined
from texture_gafs.dependence.pictures import groups_of_matches, marks_of, matching_images
from texture_gafs.dependence.rows import Dependence
from texture_gafs.errors import InputError, listed
from texture_gafs.features.colour import plane
from texture_gafs.features.pixel_format import FormatFinder, PixelFormat, range_of
from texture_gafs.features.pixels import for_display
from texture_gafs.image import Image, as_image
from texture_gafs.workflows.dataset import Reading
from texture_gafs.workflows.tabular import Labelled

_FEW = 50  # images, which may be too large to hold several of


@dataclass(frozen=True)
class Source:
    """One image with its class or target. `region`, if set, gives the pixels that belong to the class."""

    label: Any
    name: str
    read: Callable[[], Image | np.ndarray]
    region: Callable[[], np.ndarray] | None = None


@dataclass(frozen=True)
class Collection:
    """Images from any form of data. `table` holds what a manifest says of each."""

    sources: list[Source]
    title: str
    notes: list[str] = field(default_factory=list)
    dependence: Dependence = field(default_factory=Dependence)
    table: Labelled | None = None
    column: str | None = None
    is_masked: bool = False


@dataclass(frozen=True)
class Survey(Sequence[Image]):
    """The images of a collection, as a sequence. `originals` gives each the position of the first with its pixels."""

    collection: Collection
    originals: np.ndarray
    shapes: np.ndarray
    pixel_format: PixelFormat
    groups: np.ndarray | None
    split: str

    @property
    def sources(self) -> list[Source]:
        return self.collection.sources

    def __len__(self) -> int:
        return len(self.sources)

    def __getitem__(self, position: Any) -> Any:
        return self.pixel_format.conform(as_image(self.sources[position].read()))

    @cached_property
    def y(self) -> np.ndarray:
        return np.array(
            [source.label for source in self.sources], float if isinstance(self.sources[0].label, float) else object
        )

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


def _near_copies(
    marks: list[np.ndarray], originals: np.ndarray, sources: list[Source]
) -> tuple[np.ndarray | None, str]:
    pairs = matching_images(marks)
    pairs = pairs[:, originals[pairs[0]] != originals[pairs[1]]]
    if not pairs.size:
        return None, ""
    labels = pd.factorize(np.array([each.label if isinstance(each.label, str) else "" for each in sources], object))[0]
    example = " and ".join("/".join(Path(sources[position].name).parts[-2:]) for position in pairs[:, 0])
    how = (
        f"{len(np.unique(pairs)):,} images are flips, turns, re-saves or "
        f"overlapping crops of others, such as {example}."
    )
    return groups_of_matches(pairs, labels), f"{how} They stay on one side of every split."


def _look_at(seeks_copies: bool, source: Source) -> tuple[Image, bytes, np.ndarray | None]:
    image = as_image(source.read())
    if image.valid is not None and not image.valid.any():
        raise InputError(f"{source.name} has no pixel that counts: all are NaN, masked or transparent.")
    digest = hashlib.sha256(np.ascontiguousarray(image.pixels).data).digest()
    if not seeks_copies:
        return image, digest, None
    grey = plane(PixelFormat.with_range(image.bands, range_of(image)).conform(image), None)
    return image, digest, marks_of(grey if image.valid is None else np.where(image.valid, grey, np.float32(0)))


def survey(collection: Collection, reading: Reading, n_jobs: int | None = None) -> Survey:
    """Read every image once, so that a broken one is named before any long work begins."""
    first_with: dict[Any, int] = {}
    sources, marks = collection.sources, []
    originals, shapes, finder = [], [], FormatFinder(reading.grey_range)
    # Aligned images are all alike by design, and regions of one image are split by tile.
    seeks_copies = not reading.shuffle and reading.features != "eigen" and sources[0].region is None
    with workers_for(
        partial(_look_at, seeks_copies), n_jobs if len(sources) > _FEW else 1, releases_gil=True
    ) as workers:
        for position, (source, (image, digest, own)) in enumerate(zip(sources, workers.map(sources), strict=True)):
            try:
                finder.add(image[None])
            except InputError as error:
                raise InputError(f"{source.name}: {error}") from error
            # Classes that share an image, each in its own masked part, are not copies of each other.
            part = None if image.valid is None and source.region is None else source.label
            originals.append(first_with.setdefault((digest, image.size, part), position))
            shapes.append(image.size)
            marks.append(own)
    copies, dependence = np.array(originals), collection.dependence
    near, how = _near_copies(marks, copies, sources) if seeks_copies else (None, "")
    groups = (
        None
        if reading.shuffle
        else joined([dependence.groups, near, copies if len(set(originals)) < len(copies) else None])
    )
    split = "" if reading.shuffle else f"{dependence.how} {how}".strip()
    return Survey(collection, copies, np.array(shapes), finder.result(), groups, split)
