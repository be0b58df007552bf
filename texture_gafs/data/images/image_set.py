"""Labelled images that are read on demand, and what one pass over them finds."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter

from texture_gafs.data.images.image_files import ImageFiles
from texture_gafs.data.images.near_duplicates import copies_among, groups_of_matches, keypoints_of, matching_images
from texture_gafs.data.leakage.grouping import Grouping
from texture_gafs.data.leakage.linking import joined
from texture_gafs.data.options import Options
from texture_gafs.data.tables.loading import TableRows
from texture_gafs.datatypes.image import Image, as_image
from texture_gafs.errors import InputError, listed
from texture_gafs.features.colour_spaces import plane
from texture_gafs.features.grey_levels import for_display
from texture_gafs.features.pixel_format import FormatFinder, PixelFormat, range_of
from texture_gafs.tasks import Classification, Task
from texture_gafs.utils.parallel import workers_for

_FILLING = 6  # pixels
_FEW = 50  # images, which may be too large to hold several of


@dataclass(frozen=True)
class ImageSource:
    """One image with its class or target. `region`, if set, gives the pixels that belong to the class."""

    label: Any
    name: str
    read: Callable[[], Image | np.ndarray]
    region: Callable[[], np.ndarray] | None = None


def sources_of(images: ImageFiles, labels: Sequence[Any]) -> list[ImageSource]:
    return [
        ImageSource(label, str(path), partial(images.open, position))
        for position, (label, path) in enumerate(zip(labels, images.paths, strict=True))
    ]


@dataclass(frozen=True, eq=False)
class ImageSet(Sequence[Image]):
    """Images from any form of data, in one pixel format.

    Attributes
    ----------
    sources, shapes : of each image
    originals : for each image, the position of the first with the same pixels
    title, notes : for the reader
    is_masked : whether masks say which pixels count
    manifest, column : what a manifest says of each image, and its column that names them
    """

    sources: list[ImageSource]
    shapes: np.ndarray
    originals: np.ndarray
    pixel_format: PixelFormat
    grouping: Grouping
    title: str
    notes: Sequence[str] = ()
    is_masked: bool = False
    manifest: TableRows | None = None
    column: str | None = None

    def __len__(self) -> int:
        return len(self.sources)

    def __getitem__(self, position: Any) -> Any:
        return self.pixel_format.conform(as_image(self.sources[position].read()))

    @cached_property
    def y(self) -> np.ndarray:
        return np.array([source.label for source in self.sources], object) if self.manifest is None else self.manifest.y

    @property
    def task(self) -> Task:
        return Classification() if self.manifest is None else self.manifest.task

    @property
    def groups(self) -> np.ndarray | None:
        return self.grouping.groups

    @property
    def aim(self) -> str:
        """The title, and what is predicted."""
        classes = self.task.classes_among(self.y)
        return f"{self.title}: {self.manifest.aim if self.manifest and not classes else f'{len(classes)} classes'}"

    def distinct_by_class(self) -> dict[str, list[int]]:
        first_of: dict[str, dict[int, int]] = defaultdict(dict)
        for position, source in enumerate(self.sources):
            first_of[source.label].setdefault(self.originals[position], position)
        return {label: list(positions.values()) for label, positions in first_of.items()}

    def clash(self) -> str | None:
        """Two identical images that were given different classes, if there are any."""
        for source, original in zip(self.sources, self.originals, strict=True):
            if source.label != self.sources[original].label:
                return f"{self.sources[original].name} and {source.name} are the same picture, in different classes."
        return None

    def duplicate_notes(self) -> list[str]:
        notes = []
        duplicates = [
            source.name for position, source in enumerate(self.sources) if self.originals[position] != position
        ]
        if duplicates:
            notes.append(f"Kept on the same side of every split as an identical image: {listed(duplicates, 3)}.")
        if clash := self.clash():
            notes.append(clash)
        return notes

    def view(self, position: int) -> tuple[str, np.ndarray]:
        return self.sources[position].name, for_display(self[position])


class _Inspection(NamedTuple):
    image: Image
    digest: bytes
    mask_digest: bytes
    keypoints: np.ndarray | None


def _grey_of(image: Image) -> np.ndarray:
    grey = plane(PixelFormat.with_range(image.bands, range_of(image)).conform(image), None)
    if image.valid is None:
        return grey
    # Filled smoothly, or the edges of like masks would make any two images seem copies.
    known = np.where(image.valid, grey, np.float32(0))
    shares = gaussian_filter(image.valid.astype(np.float32), _FILLING)
    filling = (gaussian_filter(known, _FILLING) + 1e-3 * known[image.valid].mean()) / (shares + 1e-3)
    return np.where(image.valid, grey, filling)


def _inspect(seeks_duplicates: bool, source: ImageSource) -> _Inspection:
    image = as_image(source.read())
    if image.valid is not None and not image.valid.any():
        raise InputError(f"{source.name} has no pixel that counts: all are NaN, masked or transparent.")
    digest = hashlib.sha256(np.ascontiguousarray(image.pixels).data).digest()
    mask_digest = b"" if image.valid is None else hashlib.sha256(image.valid.tobytes()).digest()
    return _Inspection(image, digest, mask_digest, keypoints_of(_grey_of(image)) if seeks_duplicates else None)


def _near_duplicates(keypoints: list[np.ndarray], originals: np.ndarray, sources: list[ImageSource]) -> Grouping:
    pairs = copies_among(matching_images(keypoints), lambda position: _grey_of(as_image(sources[position].read())))
    pairs = pairs[:, originals[pairs[0]] != originals[pairs[1]]]
    if not pairs.size:
        return Grouping()
    classes = [source.label if isinstance(source.label, str) else "" for source in sources]
    example = " and ".join("/".join(Path(sources[position].name).parts[-2:]) for position in pairs[:, 0])
    description = (
        f"{len(np.unique(pairs)):,} images are flips, turns, re-saves or overlapping crops of others, such as "
        f"{example}. They stay on one side of every split."
    )
    return Grouping(groups_of_matches(pairs, pd.factorize(np.array(classes, object))[0]), description=description)


def inspect_images(
    sources: list[ImageSource], title: str, grouping: Grouping, options: Options, n_jobs: int | None = None
) -> ImageSet:
    """Read every image once, so that a broken one is named before any long work begins, and find the duplicates."""
    # Aligned images are all alike by design, and regions of one image are split by tile.
    is_settled = options.splits.shuffle or grouping.is_given
    seeks_duplicates = not is_settled and options.form.features != "eigen" and sources[0].region is None
    finder = FormatFinder(options.pixels.grey_range)
    first_with: dict[tuple[Any, ...], int] = {}
    firsts = []
    shapes = []
    keypoints = []
    with workers_for(
        partial(_inspect, seeks_duplicates), n_jobs if len(sources) > _FEW else 1, releases_gil=True
    ) as workers:
        for position, (source, inspection) in enumerate(zip(sources, workers.map(sources), strict=True)):
            image = inspection.image
            try:
                finder.add(image[None])
            except InputError as error:
                raise InputError(f"{source.name}: {error}") from error
            # Different masked parts of one image are not duplicates of each other.
            part = None if image.valid is None and source.region is None else (source.label, inspection.mask_digest)
            firsts.append(first_with.setdefault((inspection.digest, image.size, part), position))
            shapes.append(image.size)
            keypoints.append(inspection.keypoints)
    originals = np.array(firsts)
    if options.splits.shuffle:
        grouping = Grouping()
    elif not grouping.is_given:
        near = _near_duplicates(keypoints, originals, sources) if seeks_duplicates else Grouping()
        exact = originals if len(first_with) < len(sources) else None
        grouping = replace(
            grouping,
            groups=joined([grouping.groups, near.groups, exact]),
            description=f"{grouping.description} {near.description}".strip(),
        )
    return ImageSet(sources, np.array(shapes), originals, finder.result(), grouping, title)
