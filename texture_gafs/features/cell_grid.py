"""The mean size of each dense feature in the square cells of a grid, on an image at a lower resolution."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from texture_gafs.datatypes.image import Image
from texture_gafs.features.dense import look_up_dense
from texture_gafs.features.tiles import dense_in, tile_slices

_TILE = 384  # pixels a side


class CellGrid(NamedTuple):
    """The image is reduced by `reduction`, and a cell has `cell` of those pixels a side."""

    reduction: int
    cell: int

    @property
    def side(self) -> int:
        """Of a cell, in the image's own pixels."""
        return self.reduction * self.cell


def block_means(array: np.ndarray, side: int, first_axis: int = 0) -> np.ndarray:
    """Over squares in two neighbouring axes, whose lengths are multiples of `side`."""
    for axis in (first_axis, first_axis + 1):
        before = (slice(None),) * axis
        total = array[(*before, slice(0, None, side))].astype(np.float32)
        for start in range(1, side):
            total += array[(*before, slice(start, None, side))]
        array = total
    return array / np.float32(side**2)


def _reduced(image: Image, grid: CellGrid) -> Image:
    """Mirrored at its far edges, to a whole number of cells."""
    padding = [(0, -length % grid.side) for length in image.size]
    pixels = np.pad(image.pixels, [*padding, (0, 0)], mode="symmetric")
    if image.valid is None:
        return Image(block_means(pixels, grid.reduction), image.bands, None, image.ranges)
    valid = np.pad(image.valid, padding, mode="symmetric")
    shares = block_means(valid, grid.reduction)
    pixels = block_means(np.where(valid[..., None], pixels, 0), grid.reduction) / shares.clip(1e-6)[..., None]
    return Image(pixels, image.bands, shares > 0, image.ranges)


def cell_features(image: Image, names: Sequence[str], grid: CellGrid) -> np.ndarray:
    """Rows × columns × features, with NaN in a cell of which under half counts."""
    features = look_up_dense(names, image.bands)
    small = _reduced(image, grid)
    shape = tuple(length // grid.cell for length in small.size)
    out = np.empty((*shape, len(names)), np.float32)
    for down, across in tile_slices(shape, _TILE // grid.cell):
        tile = tuple(slice(side.start * grid.cell, side.stop * grid.cell) for side in (down, across))
        planes = np.abs(dense_in(small, tile, features))
        out[down, across] = block_means(planes, grid.cell, first_axis=1).transpose(1, 2, 0)
    if small.valid is not None:
        out[block_means(small.valid, grid.cell) < 0.5] = np.nan
    return out
