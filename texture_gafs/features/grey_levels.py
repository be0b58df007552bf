"""One band of a stack of images, or their grey, on the scale that the kernels work on."""

from dataclasses import dataclass

import numpy as np

from texture_gafs.datatypes.image import GREY, RGB, Image, Range

DISPLAY_SIDE = 1600
_LUMA = np.array([0.299, 0.587, 0.114])  # ITU-R 601, which JPEG and Pillow use too


def rescale(pixels: np.ndarray, grey_range: Range) -> np.ndarray:
    """Floats on which the range runs from 0 to 255."""
    low, high = grey_range
    values = np.array(pixels, np.float64, order="C")
    if grey_range != (0, 255):
        values -= low
        values *= 255
        values /= high - low
    return values


def band_of(image: Image, band: str | None) -> tuple[np.ndarray, Range]:
    """A band's pixels and range. None gives grey: the luma of red, green and blue, or else the mean of all bands."""
    assert image.ranges is not None
    if band is not None or image.bands == GREY:
        position = 0 if image.bands == GREY else image.bands.index(str(band))
        return image.pixels[..., position], image.ranges[position]
    if not image.is_multiband:
        grey = _LUMA[0] * image.pixels[..., 0]
        for channel in (1, 2):
            grey += _LUMA[channel] * image.pixels[..., channel]
        return (grey if image.pixels.dtype.kind == "f" else np.rint(grey)).astype(image.pixels.dtype), image.ranges[0]
    has_rgb = set(RGB) <= set(image.bands)
    weights = zip(RGB, _LUMA, strict=True) if has_rgb else ((each, 1 / len(image.bands)) for each in image.bands)
    return np.asarray(sum(weight * rescale(*band_of(image, name)) for name, weight in weights)), (0.0, 255.0)


def for_display(image: Image) -> np.ndarray:
    """Grey or RGB from 0 to 255, thinned to at most about DISPLAY_SIDE pixels. What is left out is black."""
    step = -(-max(image.size) // DISPLAY_SIDE)
    image = image[::step, ::step]
    bands = [rescale(*band_of(image, band)) for band in (RGB if set(RGB) <= set(image.bands) else [None])]
    shown = np.dstack(bands) if bands[1:] else bands[0]
    if image.valid is not None:
        shown[~image.valid] = 0
    return shown


def _quantise(grey: np.ndarray, grey_range: Range, n_levels: int) -> np.ndarray:
    low, high = grey_range
    if grey.dtype == np.uint8 and grey_range == (0, 255):
        return np.multiply(grey, n_levels, dtype=np.uint16, order="C") >> 8
    width = high - low + (grey.dtype.kind != "f" or grey_range == (0, 255))
    levels = np.nan_to_num((np.array(grey, np.float64, order="C") - low) * n_levels / width)
    return levels.clip(0, n_levels - 1).astype(np.uint16)


@dataclass(frozen=True)
class GreyLevels:
    """A stack as the kernels take it. A pixel that is left out has the value NaN and the level `n_levels`.

    `values` are floats, except that plain 8-bit pixels stay bytes, which is an eighth of the memory to pass over.
    """

    values: np.ndarray
    levels: np.ndarray
    n_levels: int

    def centred(self) -> tuple[np.ndarray, np.ndarray]:
        """Each picture less its mean, with 0 for the pixels left out, and its standard deviation."""
        valid = ~np.isnan(self.values)
        count = np.maximum(valid.sum(axis=(1, 2), keepdims=True), 1)
        mean = np.where(valid, self.values, 0).sum(axis=(1, 2), keepdims=True) / count
        centred = np.where(valid, self.values - mean, 0)
        return centred, np.sqrt(np.square(centred).sum(axis=(1, 2), keepdims=True) / count)


def to_grey_levels(
    stack: Image, n_levels: int, normalise_lighting: bool = False, band: str | None = None
) -> GreyLevels:
    grey, grey_range = band_of(stack, band)
    invalid = None if stack.valid is None or stack.valid.all() else ~stack.valid
    is_plain = grey.dtype == np.uint8 and grey_range == (0, 255) and invalid is None and not normalise_lighting
    values = np.array(grey, order="C") if is_plain else rescale(grey, grey_range)
    pixels = GreyLevels(values, _quantise(grey, grey_range, n_levels), n_levels)
    if invalid is not None:
        pixels.values[invalid] = np.nan
    if normalise_lighting:
        # Mean 128 and deviation 40 leave three deviations on either side within the grey levels.
        centred, deviation = pixels.centred()
        pixels.values[:] = 128 + 40 * centred / np.where(deviation > 1e-9, deviation, np.inf)
        pixels.levels[:] = _quantise(pixels.values, (0, 255), n_levels)
    if invalid is not None:
        pixels.values[invalid] = np.nan
        pixels.levels[invalid] = n_levels
    return pixels
