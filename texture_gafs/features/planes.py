"""A piece of an image as flat planes of floats, and the operations from which dense features are made."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from texture_gafs.features import convolution

Recipe = tuple[Any, ...]  # a function of Planes, and its other arguments


def radius(sigma: float) -> int:
    return int(2.5 * sigma + 0.5)


@cache
def _gaussian(sigma: float) -> np.ndarray:
    taps = np.exp(-0.5 * (np.arange(-radius(sigma), radius(sigma) + 1) / sigma) ** 2)
    return (taps / taps.sum()).astype(np.float32)


class Planes:
    """Each plane is one float32 run of pixels with room to spare. A filter leaves junk within its reach of an edge.

    A pixel's value depends on its surroundings alone, to the last bit, which is why tiles leave no seams.
    """

    def __init__(self, pixels: np.ndarray) -> None:
        self.shape = pixels.shape
        self._done = dict[Recipe, np.ndarray]()
        self.values = self.flat(pixels)
        self._spare = np.zeros_like(self.values)

    def flat(self, pixels: np.ndarray) -> np.ndarray:
        values = np.zeros(pixels.size + convolution.LANES, np.float32)
        self.image(values)[:] = pixels
        return values

    def image(self, plane: np.ndarray, margin: int = 0) -> np.ndarray:
        height, width = self.shape
        return plane[: height * width].reshape(height, width)[margin : height - margin, margin : width - margin]

    def get(self, function: Callable[..., np.ndarray], *arguments: Any) -> np.ndarray:
        if (recipe := (function, *arguments)) not in self._done:
            self._done[recipe] = function(self, *arguments)
        return self._done[recipe]

    def _unwritten(self, edge: int) -> np.ndarray:
        """A plane with zeros at the two ends that a filter leaves alone. Clearing the rest would cost a pass."""
        out = np.empty_like(self.values)
        out[:edge] = 0
        out[-edge:] = 0
        return out

    def blur(self, plane: np.ndarray, sigma: float) -> np.ndarray:
        if not sigma:
            return plane
        out = self._unwritten((radius(sigma) + 1) * (self.shape[1] + 1) + 2 * convolution.LANES)
        convolution.smooth(plane, self.shape[1], _gaussian(sigma), self._spare, out)
        return out

    def around(self, combine: Callable[..., np.ndarray], plane: np.ndarray, down: int, across: int) -> np.ndarray:
        """Combine the pixel that lies so far ahead with the one as far behind."""
        shift = down * self.shape[1] + across
        out = self._unwritten(shift)
        combine(plane[2 * shift :], plane[: len(plane) - 2 * shift], out=out[shift:-shift])
        return out

    def extreme(self, combine: Callable[..., np.ndarray], plane: np.ndarray, reach: int) -> np.ndarray:
        """The least or greatest value within a square whose `reach` is a power of two."""
        for down, across in ((0, 1), (1, 0)):
            plane = combine(plane, self.around(combine, plane, down, across))
            for step in (1 << power for power in range(reach.bit_length() - 1)):
                plane = self.around(combine, plane, down * step, across * step)
        return plane
