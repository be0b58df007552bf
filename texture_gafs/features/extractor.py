"""Named texture features of images, or of every window of one, under settings that are all fixed."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from texture_gafs.datatypes.image import Image, as_image
from texture_gafs.errors import InputError, check_count
from texture_gafs.features import bank
from texture_gafs.features.batch import Batch
from texture_gafs.features.families.entropy_sums import make_logs
from texture_gafs.features.grey_levels import to_grey_levels
from texture_gafs.features.pixel_format import PixelFormat
from texture_gafs.features.sliding import sliding_windows
from texture_gafs.features.stacks import stacks_of
from texture_gafs.utils.parallel import workers_for

_STRIP_CELLS = 2**20  # windows × features in one strip of a map


def _windows(strip: Image, size: int, step: int) -> Image:
    """Every `step`th window along an image that is `size` rows high, as a stack."""

    def cut(array: np.ndarray) -> np.ndarray:
        return np.moveaxis(sliding_window_view(array, size, axis=1)[:, ::step], (1, -1), (0, 2))

    return replace(strip, pixels=cut(strip.pixels), valid=None if strip.valid is None else cut(strip.valid))


@dataclass(frozen=True)
class Extractor:
    names: list[str]
    pixel_format: PixelFormat
    levels: int = 32
    normalise_lighting: bool = False
    n_jobs: int | None = None

    def describe(self, stack: Image, is_conformed: bool = False) -> np.ndarray:
        """Images × features, of one stack."""
        stack = stack if is_conformed else self.pixel_format.conform(stack)
        return bank.compute(Batch(stack, self.levels, self.normalise_lighting), self.names)

    def transform(self, images: Any, masks: Any = None) -> np.ndarray:
        """Images × features, of any collection."""
        with workers_for(self.describe, self.n_jobs, releases_gil=True) as workers:
            return np.concatenate(list(workers.map(stacks_of(images, masks, self.pixel_format.bands))))

    def map_strips(self, image: Any, size: int, step: int) -> Iterator[np.ndarray]:
        """The features of every window, a few rows of windows at a time."""
        check_count("size", size, 2)
        check_count("step", step)
        image = self.pixel_format.conform(as_image(image, self.pixel_format.bands))
        height, width = image.size
        if min(height, width) < size:
            raise InputError(f"A {width}×{height} image is too small for {size}×{size} windows.")

        def slide(strip: Image) -> np.ndarray:
            pixels = to_grey_levels(strip[None], self.levels)
            transposed = np.ascontiguousarray(pixels.values[0].T, float), np.ascontiguousarray(pixels.levels[0].T)
            features = sliding_windows(*transposed, self.levels, int(size), make_logs(size**2))
            return features.take([bank.DEFAULT_NAMES.index(name) for name in self.names], axis=2)

        def crop(strip: Image) -> np.ndarray:
            batches = (
                Batch(each, self.levels, self.normalise_lighting) for each in stacks_of(_windows(strip, size, step))
            )
            return np.concatenate([bank.compute(batch, self.names) for batch in batches])[None]

        # Only the default features can be updated from one window to the next.
        slides = step == 1 and not self.normalise_lighting and set(self.names) <= set(bank.DEFAULT_NAMES)
        n_rows = max(_STRIP_CELLS // (width * len(bank.DEFAULT_NAMES)), 1) if slides else 1
        strips = (image[top : top + n_rows + size - 1] for top in range(0, height - size + 1, n_rows * step))
        with workers_for(slide if slides else crop, self.n_jobs, releases_gil=True) as workers:
            yield from workers.map(strips)

    def map(self, image: Any, size: int, step: int) -> np.ndarray:
        """Rows × columns × features: cell (i, j) describes the window with its corner at (i·step, j·step)."""
        out = None
        top = 0
        for strip in self.map_strips(image, size, step):
            if out is None:
                out = np.empty(((len(image) - size) // step + 1, *strip.shape[1:]))
            out[top : top + len(strip)] = strip
            top += len(strip)
        return np.asarray(out)
