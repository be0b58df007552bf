"""An image with all that its file declares about it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from os import PathLike
from typing import Any

import numpy as np

from texture_gafs.errors import InputError

Range = tuple[float, float]
GREY: tuple[str, ...] = ("grey",)
RGB: tuple[str, ...] = ("red", "green", "blue")
LABELS_SOFTWARE = "texture-gafs labels"  # marks our label images, whose palette is only for display
_LEAST_ON_OR_OFF = 0.8  # of a bare array's last channel, for it to be alpha


def numbered_bands(count: int) -> tuple[str, ...]:
    return GREY if count == 1 else tuple(f"band{number + 1}" for number in range(count))


@dataclass(frozen=True, eq=False)
class Image:
    """Pixels, their bands, and which of them count. Indexing crops, and leading axes make a stack of images.

    Attributes
    ----------
    pixels : ndarray of shape (..., height, width, bands)
    bands : tuple of str
    valid : bool ndarray of shape (..., height, width), or None if every pixel counts
    ranges : the values of black and white in each band, or None where they are not known
    georeference : GeoTIFF tags, as tifffile writes them
    orientation : the EXIF orientation, from 1 to 8, by which the file's pixels were turned upright
    palette : ndarray of shape (colours, 3), if the pixels are positions in one
    is_lossy : whether the file's compression has moved the values
    """

    pixels: np.ndarray
    bands: tuple[str, ...]
    valid: np.ndarray | None = None
    ranges: tuple[Range, ...] | None = None
    georeference: tuple[Any, ...] = ()
    orientation: int = 1
    palette: np.ndarray | None = None
    is_lossy: bool = False

    def __getitem__(self, index: Any) -> "Image":
        return replace(self, pixels=self.pixels[index], valid=None if self.valid is None else self.valid[index])

    def __len__(self) -> int:
        return len(self.pixels)

    @property
    def size(self) -> tuple[int, int]:
        """Height and width."""
        return self.pixels.shape[-3], self.pixels.shape[-2]

    @property
    def is_multiband(self) -> bool:
        return self.bands not in (GREY, RGB)

    @property
    def has_colour(self) -> bool:
        parts = self.pixels[..., ::16, ::16, :], self.pixels  # a sample nearly always settles it
        return self.bands == RGB and any((each[..., 1:] != each[..., :1]).any() for each in parts)

    def middle(self, side: int) -> "Image":
        """At most `side` pixels each way."""
        top, left = (max(length - side, 0) // 2 for length in self.size)
        return self[top : top + side, left : left + side]

    def within(self, region: Any) -> "Image":
        """The same image, in which only the pixels of `region` count."""
        if region is None or region.all():
            return self
        return replace(self, valid=region if self.valid is None else self.valid & region)

    def to_array(self) -> np.ndarray:
        """(height, width) or (height, width, bands), masked where pixels do not count."""
        pixels: Any = self.pixels
        if self.valid is not None:
            pixels = np.ma.masked_array(pixels, np.repeat(~self.valid[..., None], len(self.bands), axis=-1))
        return pixels[..., 0] if len(self.bands) == 1 else pixels


def _is_opacity(channel: np.ndarray) -> bool:
    opaque = 1 if channel.dtype.kind == "f" else np.iinfo(channel.dtype).max
    return bool(channel.any() and np.mean((channel == 0) | (channel == opaque)) >= _LEAST_ON_OR_OFF)


def from_pixels(pixels: np.ndarray, bands: Sequence[str], alpha: np.ndarray | None = None) -> Image:
    """An image in which NaN, infinite and fully transparent pixels do not count."""
    if pixels.dtype == bool:
        pixels = pixels.astype(np.uint8) * np.uint8(255)
    if pixels.dtype.kind not in "uif":
        raise InputError(f"Pixels must be real numbers; got {pixels.dtype}.")
    image = Image(pixels.astype(pixels.dtype.newbyteorder("="), copy=False), tuple(bands))
    if pixels.dtype.kind == "f":
        image = image.within(np.isfinite(pixels).all(axis=-1))
    # Some programs write an alpha channel and leave it empty.
    return image.within(alpha != 0) if alpha is not None and alpha.any() else image


def as_stack(arrays: Any, expected: tuple[str, ...] | None = None) -> Image:
    """Images of one size, stacked along the first axis.

    A bare array declares nothing, so its last axis is taken for the `expected` bands. If none are expected, one
    channel is grey, three are RGB, a second or fourth that is nearly all on or off is alpha, and others are numbered.
    """
    if isinstance(arrays, Image):
        return arrays
    arrays = np.asanyarray(arrays)
    if arrays.dtype.kind == "U" or (arrays.dtype == object and isinstance(next(arrays.flat, None), PathLike)):
        raise InputError("An image must be an array, not a name. Read it with io.read_image, or use workflows.predict.")
    if arrays.ndim not in (3, 4) or 0 in arrays.shape:
        raise InputError(
            f"Each image must have the shape (height, width) or (height, width, bands); got {arrays.shape[1:]}. "
            "Pass a single image as [image]."
        )
    arrays = arrays[..., None] if arrays.ndim == 3 else arrays
    pixels = np.ma.getdata(arrays)
    alpha = None
    count = pixels.shape[-1]
    if expected is not None and count == len(expected):
        bands = expected
    else:
        may_be_alpha = count in (2, 4) and pixels.dtype.kind in "uif"
        if may_be_alpha and (expected in (GREY, RGB) or (expected is None and _is_opacity(pixels[..., -1]))):
            alpha = pixels[..., -1]
            pixels = pixels[..., :-1]
            count -= 1
        bands = RGB if count == 3 else numbered_bands(count)
    stack = from_pixels(pixels, bands, alpha)
    return stack.within(~np.ma.getmaskarray(arrays).any(axis=-1)) if np.ma.is_masked(arrays) else stack


def as_image(image: Any, expected: tuple[str, ...] | None = None) -> Image:
    """One image, from an array as for `as_stack`."""
    return image if isinstance(image, Image) else as_stack(np.asanyarray(image)[None], expected)[0]
