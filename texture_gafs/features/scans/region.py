"""The outlined part of a scan, on the grid and in the grey levels that the features are computed from."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from texture_gafs.datatypes.volume import Box, Scan, bounding_box
from texture_gafs.errors import InputError
from texture_gafs.features.batch import Framed
from texture_gafs.features.families.neighbourhoods import Neighbourhoods, count_neighbourhoods
from texture_gafs.features.scans.processing import DEFAULT_LEVELS, MOST_LEVELS, Processing

_MOST_VOXELS = 100_000_000  # in the box around an outline, once resampled


@dataclass(frozen=True, eq=False)
class Region:
    """Intensities in a box around the outline. Shape is that of `outline`, and all else of the `counted` voxels.

    Attributes
    ----------
    original : the same region before resampling, if the intensity statistics are to be its own
    nearest : along each axis, the voxel of this region that is nearest to each of the original's
    """

    values: np.ndarray
    outline: np.ndarray
    counted: np.ndarray
    spacing: np.ndarray
    processing: Processing
    original: "Region | None" = None
    nearest: tuple[np.ndarray, ...] = ()

    @classmethod
    def of(cls, values: np.ndarray, outline: np.ndarray, spacing: np.ndarray, processing: Processing) -> Self:
        if not outline.any():
            raise InputError("the outline is smaller than a voxel. Give a finer --spacing.")
        counted = outline & np.isfinite(values)
        if processing.resegment is not None:
            counted &= (values >= processing.resegment[0]) & (values <= processing.resegment[1])
        if not counted.any():
            raise InputError("no voxel of the outline has an intensity that counts. Check --resegment.")
        return cls(values, outline, counted, spacing, processing)

    def with_outline(self, outline: np.ndarray) -> Self:
        """Or with the old one, if no voxel of the new one counts."""
        if not (outline & self.counted).any():
            return self
        original = self.original and self.original.with_outline(outline[np.ix_(*self.nearest)])
        redrawn = self.of(self.values, outline, self.spacing, self.processing)
        return replace(redrawn, original=original, nearest=self.nearest)

    def filtered(self, response: np.ndarray) -> Self:
        """A filter's response has no unit, so it gets a fixed number of bins."""
        processing = replace(self.processing, levels=self.processing.levels or DEFAULT_LEVELS, bin_width=None)
        return replace(self, values=response, processing=processing, original=None)

    def normalised(self, mean: float, deviation: float) -> Self:
        original = self.original and self.original.normalised(mean, deviation)
        return replace(self.filtered((self.values - mean) / deviation), original=original)

    @property
    def measured(self) -> np.ndarray:
        """What the intensity statistics describe."""
        return (self.original or self).intensities

    @property
    def excluded_share(self) -> float:
        return 1 - np.count_nonzero(self.counted) / np.count_nonzero(self.outline)

    @cached_property
    def box(self) -> Box:
        return bounding_box(self.outline)

    @cached_property
    def intensities(self) -> np.ndarray:
        return self.values[self.counted]

    @cached_property
    def discretised(self) -> np.ndarray:
        """The level of each of `intensities`, from 0."""
        lowest = self.intensities.min()
        n_levels = self.processing.levels
        if n_levels is not None:
            levels = n_levels * (self.intensities - lowest) / (np.ptp(self.intensities) or 1)
            return np.minimum(levels, n_levels - 1).astype(np.uint16)
        start = lowest if self.processing.resegment is None else self.processing.resegment[0]
        levels = (self.intensities - start) / self.processing.bin_width
        if not levels.max() < MOST_LEVELS:
            raise InputError(f"it would have more than the limit of {MOST_LEVELS:,} bins. Give a larger --bin-width.")
        return levels.astype(np.uint16)

    @cached_property
    def n_levels(self) -> int:
        return self.processing.levels or int(self.discretised.max()) + 1

    @cached_property
    def levels(self) -> np.ndarray:
        """In the outline's bounding box, with `n_levels` for the voxels that do not count."""
        counted = self.counted[self.box]
        levels = np.full(counted.shape, self.n_levels, np.uint16)
        levels[counted] = self.discretised
        return levels

    @cached_property
    def framed(self) -> Framed:
        return Framed(self.levels[None], self.n_levels)

    @cached_property
    def neighbourhoods(self) -> Neighbourhoods:
        return count_neighbourhoods(self.framed)


def _interpolated(values: np.ndarray, places: list[np.ndarray]) -> np.ndarray:
    """Trilinear interpolation, one axis at a time, starting with the one that shrinks most."""
    for axis in np.argsort([len(own) / length for own, length in zip(places, values.shape, strict=True)]):
        below = places[axis].astype(int)
        above = np.minimum(below + 1, values.shape[axis] - 1)
        shares = (places[axis] - below).reshape(-1, *[1] * (2 - axis))
        values = values.take(below, axis) * (1 - shares) + values.take(above, axis) * shares
    return values


def _grid_along(length: int, step: float, start: float, stop: float) -> np.ndarray:
    """The new voxels' places among the old, from `start` to `stop`. The two grids share their centre."""
    count = int(np.ceil(round(length / step, 4)))
    first = (length - 1 - step * (count - 1)) / 2
    numbers = np.arange(max(np.floor((start - first) / step), 0), min(np.ceil((stop - first) / step) + 1, count))
    return (first + step * numbers).clip(0, length - 1)


def region_of(scan: Scan, processing: Processing, margin: float = 0.0) -> Region:
    """Only the outline's surroundings are resampled: `margin` millimetres of them, and at least a voxel."""
    image = scan.image
    spacing = image.spacing if processing.spacing is None else np.full(3, processing.spacing)
    steps = spacing / image.spacing
    reach = margin / image.spacing
    starts = scan.corner - 1 - reach
    stops = scan.corner + scan.mask.shape + reach
    if np.prod((np.minimum(stops, image.voxels.shape) - starts.clip(0)) / steps) > _MOST_VOXELS:
        raise InputError(f"the outline spans more than the limit of {_MOST_VOXELS:,} voxels. Give a coarser --spacing.")
    places = list(map(_grid_along, image.voxels.shape, steps, starts, stops))
    box = tuple(slice(int(own[0]), int(np.ceil(own[-1])) + 1) for own in places)
    places = [own - side.start for own, side in zip(places, box, strict=True)]

    stored = image.voxels[box]
    mask = np.zeros(stored.shape, bool)
    corner = scan.corner - [side.start for side in box]
    overlap = tuple(map(slice, corner.clip(0), corner + scan.mask.shape))
    mask[overlap] = scan.mask[tuple(map(slice, (-corner).clip(0), mask.shape - corner))]

    def region(values: np.ndarray, outline: np.ndarray, sides: np.ndarray) -> Region:
        return Region.of(np.rint(values) if processing.modality == "ct" else values, outline, sides, processing)

    if (steps == 1).all():
        return region(image.values(box), mask, spacing)
    values = _interpolated(stored, places) * image.slope + image.intercept
    resampled = region(values, _interpolated(mask, places) >= 0.5 - 1e-9, spacing)
    if not processing.has_own_intensities:
        return resampled
    nearest = tuple(
        np.rint((np.arange(length) - own[0]) / step).astype(int).clip(0, len(own) - 1)
        for length, own, step in zip(stored.shape, places, steps, strict=True)
    )
    return replace(resampled, original=region(image.values(box), mask, image.spacing), nearest=nearest)
