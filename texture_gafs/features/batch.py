"""One band of a stack of patches, as the kernels take it."""

from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from texture_gafs.datatypes.image import Image
from texture_gafs.features.grey_levels import to_grey_levels

Pass = tuple[Any, ...]  # a function of a Batch that gives patches × features, and its other arguments
Offset = tuple[int, ...]  # a step along each axis


class Batch:
    """It remembers each pass, since averages and ratios share them. `band` is None for grey."""

    def __init__(self, stack: Image, n_levels: int, normalise_lighting: bool, band: str | None = None) -> None:
        self.stack = stack
        self.n_levels = n_levels
        self.normalise_lighting = normalise_lighting
        self.pixels = to_grey_levels(stack, n_levels, normalise_lighting, band)
        self.size, self.height, self.width = self.pixels.levels.shape
        self.flat_values = self.pixels.values.reshape(self.size, -1)
        self.flat_levels = self.pixels.levels.reshape(self.size, -1)
        self.is_whole = stack.valid is None or bool(stack.valid.all())
        self._done: dict[Pass, Any] = {}

    def has_run(self, step: Pass) -> bool:
        return step in self._done

    def run(self, step: Pass) -> Any:
        if step not in self._done:
            function, *arguments = step
            self._done[step] = function(self, *arguments)
        return self._done[step]

    @cached_property
    def valid(self) -> np.ndarray:
        return np.ones(self.pixels.values.shape, bool) if self.is_whole else ~np.isnan(self.pixels.values)


class Framed:
    """Grey levels of any number of axes in a frame one cell wide, flattened, so that a neighbour is a fixed step away.

    The frame, and any cell that is left out, has the level `n_levels`. The first axis counts the patches.
    """

    def __init__(self, levels: np.ndarray, n_levels: int) -> None:
        self.n_levels = n_levels
        self.shape = levels.shape[1:]
        framed = np.full((len(levels), *(length + 2 for length in self.shape)), n_levels, np.uint16)
        framed[(slice(None), *[slice(1, -1)] * len(self.shape))] = levels
        self.levels = framed.reshape(len(levels), -1)
        self._strides = [stride // framed.itemsize for stride in framed.strides[1:]]

    def step(self, offset: Offset) -> int:
        return sum(length * stride for length, stride in zip(offset, self._strides, strict=True))

    @property
    def neighbour_steps(self) -> tuple[int, ...]:
        """To the 8 neighbours of a pixel or the 26 of a voxel, in rising order."""
        return tuple(self.step(offset) for offset in product((-1, 0, 1), repeat=len(self.shape)) if any(offset))


def framed(batch: Batch, n_levels: int) -> Framed:
    levels = batch.pixels.levels
    if n_levels != batch.n_levels:
        levels = levels * np.uint16(n_levels) // np.uint16(batch.n_levels)
    return Framed(levels, n_levels)
