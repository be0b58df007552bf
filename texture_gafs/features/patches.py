"""Cut patches so that those which train, validate and test share no pixel.

An image is cut into tiles, and a patch never crosses a tile's edge. Patches of one tile may overlap, so a
tile is a group that no split may divide.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import binary_opening, minimum_filter

from texture_gafs.datatypes.image import GREY, Image
from texture_gafs.errors import InputError
from texture_gafs.features.grey_levels import band_of, rescale

_ENOUGH_TILES = 24


@dataclass(frozen=True)
class Tiling:
    """Where patches may start: `corners[i]` holds the (top, left) pairs of tile i, in serpentine order."""

    corners: list[np.ndarray]

    def deal(self, n_parts: int, rng: np.random.Generator) -> np.ndarray:
        """A part for each tile. Each run of neighbours gets every part once, so all parts span the image."""
        n_runs = -(-len(self.corners) // n_parts)
        return rng.permuted(np.tile(np.arange(n_parts), (n_runs, 1)), axis=1).ravel()[: len(self.corners)]

    def draw(self, tiles: np.ndarray, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Up to `count` different corners, spread evenly over `tiles`, and the tile of each."""
        tiles = rng.permutation(tiles)
        shares = np.bincount(np.arange(count) % len(tiles))
        drawn = [
            rng.choice(self.corners[tile], min(share, len(self.corners[tile])), replace=False)
            for tile, share in zip(tiles, shares, strict=False)
        ]
        return np.concatenate(drawn), np.repeat(tiles[: len(drawn)], [len(corners) for corners in drawn])


def _corners_by_tile(fits: np.ndarray, shape: tuple[int, int], size: int, side: float) -> list[np.ndarray]:
    tops, lefts = (np.linspace(0, length, max(int(length / side), 1) + 1).astype(int) for length in shape)
    # A very large image needs only some of its tiles' corners, or the list would outgrow the image.
    stride = max(int(np.sqrt(shape[0] * shape[1] / 2**21)), 1)
    found = []
    for row, top in enumerate(tops[:-1]):
        for column in range(len(lefts) - 1)[:: -1 if row % 2 else 1]:
            inside = fits[top : tops[row + 1] - size + 1, lefts[column] : lefts[column + 1] - size + 1]
            found.append(np.argwhere(inside[::stride, ::stride]) * stride + (top, lefts[column]))
    return [corners for corners in found if len(corners)]


def whole_patch_corners(shape: tuple[int, int], size: int, region: np.ndarray | None) -> np.ndarray:
    """True at each (top, left) from which a whole patch lies inside the image and the region."""
    places = shape[0] - size + 1, shape[1] - size + 1
    if region is None:
        return np.broadcast_to(True, places)
    return minimum_filter(region, size)[size // 2 :, size // 2 :][: places[0], : places[1]]


def tile(shape: tuple[int, int], size: int, least: int, name: str, region: np.ndarray | None = None) -> Tiling:
    """Tiles of twice the patch's side, or smaller ones if that gives too few."""
    corners: list[np.ndarray] = []
    if min(shape) >= size:
        fits = whole_patch_corners(shape, size, region)
        for factor in (2.0, 1.5, 1.2, 1.0):
            corners = _corners_by_tile(fits, shape, size, factor * size)
            if len(corners) >= (_ENOUGH_TILES if factor > 1.2 else least):
                return Tiling(corners)
    raise InputError(
        f"{name} is too small to split: it holds {len(corners)} separate {size}×{size} patches, and training "
        f"and testing need {least}. Use a larger image or smaller patches."
    )


def cut(image: Image, corners: np.ndarray, size: int) -> Image:
    """The patches at `corners`, as a stack."""
    steps = np.arange(size)
    return image[corners[:, 0, None, None] + steps[:, None], corners[:, 1, None, None] + steps]


def disturb(patches: Image, noise: float, lighting: float, rng: np.random.Generator) -> Image:
    """Each patch with a gain drawn from 1 ± `lighting`, then Gaussian noise (in 255ths of the range).

    Colour patches become grey first.
    """
    bands = patches.bands if patches.is_multiband else (None,)
    gain = rng.uniform(1 - lighting, 1 + lighting, (len(patches), 1, 1))
    disturbed = []
    for band, (low, high) in (band_of(patches, name) for name in bands):
        values = (rescale(band, (low, high)) * gain + rng.normal(0, noise, band.shape)).clip(0, 255)
        disturbed.append(low + values * (high - low) / 255)
    pixels = np.stack(disturbed, axis=-1)
    kind = patches.pixels.dtype
    pixels = (pixels if kind.kind == "f" else np.rint(pixels)).astype(kind)
    return replace(patches, pixels=pixels, bands=patches.bands if patches.is_multiband else GREY)


def valid_region(image: Image) -> np.ndarray | None:
    """The pixels that count, or None if all do. Stray NaN pixels do not bar a patch."""
    return None if image.valid is None else ~binary_opening(~image.valid, np.ones((2, 2)))


def spread_corners(image: Image, size: int, most: int = 400) -> np.ndarray:
    """Up to `most` patches, half overlapping, spread over the pixels of the image that count."""
    if min(image.size) < size:
        raise InputError(f"it is smaller than the {size}×{size} patches.")
    fits = whole_patch_corners(image.size, size, valid_region(image))
    step = max(size // 2, 1)
    corners = np.argwhere(fits[::step, ::step]) * step
    corners = corners if len(corners) else np.argwhere(fits)
    if not len(corners):
        raise InputError(f"no {size}×{size} patch fits inside its mask.")
    return corners[np.linspace(0, len(corners) - 1, min(most, len(corners))).astype(int)]
