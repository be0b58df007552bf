"""What the cells of good parts look like at one resolution, and how far those of a new image lie from that."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from texture_gafs.errors import check_count

Table = tuple[tuple[float, ...], ...]
_CELLS_AT_ONCE = 4096


class _Arrays(NamedTuple):
    shifts: np.ndarray
    means: np.ndarray
    spreads: np.ndarray
    whitener: np.ndarray
    prototypes: np.ndarray


def stretched(grid: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """With its first two axes at another size, by the nearest cell."""
    rows, columns = (
        ((np.arange(new) + 0.5) * old / new).astype(int) for old, new in zip(grid.shape[:2], shape[:2], strict=True)
    )
    return grid[rows][:, columns]


def rings(shape: tuple[int, ...]) -> np.ndarray:
    """How many cells lie between each cell and the image's edge."""
    down, across = (np.minimum(np.arange(length), np.arange(length)[::-1]) for length in shape[:2])
    return np.minimum.outer(down, across)


def neighbourhood_means(plane: np.ndarray) -> np.ndarray:
    """Half of each cell, and a quarter of each neighbour, along both axes."""
    padded = np.pad(plane, 1, mode="edge")
    padded = padded[:-2] + 2 * padded[1:-1] + padded[2:]
    return np.asarray(padded[:, :-2] + 2 * padded[:, 1:-1] + padded[:, 2:]) / 16


@dataclass(frozen=True)
class Normality:
    """A cell is log(feature + shift), less the mean at its place, whitened. Its distance is to the nearest prototype.

    Attributes
    ----------
    reduction, cell : the image is reduced by the first, and cut into cells with the second as their side
    n_rows, means, spreads : a grid over an aligned part, row by row, with each place's mean features and usual
        distance. Parts that are not aligned have one place.
    edge_spreads : the usual distance in the outermost ring of cells, in the next, and so on; the last holds within
    usual : the greatest distance that most good images stay under
    """

    reduction: int
    cell: int
    features: tuple[str, ...]
    shifts: tuple[float, ...]
    n_rows: int
    means: Table
    whitener: Table
    prototypes: Table
    spreads: tuple[float, ...]
    edge_spreads: tuple[float, ...] = (1.0,)
    usual: float = 1.0

    def __post_init__(self) -> None:
        for name in ("reduction", "cell", "n_rows"):
            check_count(name, getattr(self, name), 1, 256)
        rows = [self.shifts, self.whitener, *self.means, *self.whitener, *self.prototypes]
        has_places = len(self.means) == len(self.spreads) and len(self.means) % self.n_rows == 0
        is_whole = has_places and self.means and self.prototypes and self.edge_spreads
        if not is_whole or any(len(row) != len(self.features) for row in rows):
            raise ValueError("each resolution needs its places and prototypes, with one number for each feature")
        if min(*self.shifts, *self.spreads, *self.edge_spreads, self.usual) <= 0:
            raise ValueError("shifts and spreads must be above 0")

    @property
    def is_aligned(self) -> bool:
        return len(self.means) > 1

    @cached_property
    def _arrays(self) -> _Arrays:
        shifts, means, spreads, whitener, prototypes = (
            np.array(each, np.float32)
            for each in (self.shifts, self.means, self.spreads, self.whitener, self.prototypes)
        )
        return _Arrays(
            shifts, means.reshape(self.n_rows, -1, len(shifts)), spreads.reshape(self.n_rows, -1), whitener, prototypes
        )

    def _whitened(self, cells: np.ndarray) -> np.ndarray:
        gaps = np.log(cells + self._arrays.shifts) - stretched(self._arrays.means, cells.shape)
        return np.asarray(gaps @ self._arrays.whitener)

    def raw_distances(self, cells: np.ndarray) -> np.ndarray:
        """For rows × columns × features; NaN where a cell does not count."""
        points = self._whitened(cells).reshape(-1, len(self.features))
        prototypes = self._arrays.prototypes
        halves = np.square(prototypes).sum(axis=1, keepdims=True) / 2
        squares = np.square(points).sum(axis=1)
        for start in range(0, len(points), _CELLS_AT_ONCE):
            some = slice(start, start + _CELLS_AT_ONCE)
            closeness = prototypes @ points[some].T
            closeness -= halves
            squares[some] -= 2 * closeness.max(axis=0)
        return np.sqrt(squares.clip(0)).reshape(cells.shape[:2])

    def scores(self, cells: np.ndarray) -> np.ndarray:
        """The distances against those that are usual at each place, as multiples of `usual`."""
        spreads = stretched(self._arrays.spreads, cells.shape) * np.take(
            self.edge_spreads, rings(cells.shape), mode="clip"
        )
        return neighbourhood_means(np.nan_to_num(self.raw_distances(cells)) / spreads) / self.usual

    def oddest_feature(self, cells: np.ndarray, row: int, column: int) -> tuple[str, float]:
        """The one that adds most to a cell's distance, and the standard deviations by which it is too high."""
        whitener = self._arrays.whitener.astype(float)
        gaps = np.nan_to_num(self._whitened(cells)[row, column]) - self._arrays.prototypes
        gap = gaps[np.square(gaps).sum(axis=1).argmin()]
        unwhitener = np.linalg.inv(whitener)
        in_features = gap @ unwhitener
        worst = int((in_features * (whitener @ gap)).argmax())
        return self.features[worst], float(in_features[worst] / np.linalg.norm(unwhitener[:, worst]))
