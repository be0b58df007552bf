"""Pictures of any type and depth, brought to one scale.

A picture is (h, w) grey, or (h, w, channels) with grey + alpha, RGB or RGBA. NaN, masked and fully
transparent pixels are left out of every feature.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from texture_gafs.errors import InputError

Range = tuple[float, float]
_LUMA = np.array([0.299, 0.587, 0.114])  # ITU-R 601, which JPEG and Pillow use too
_LEAST_SHARE_OF_RANGE = 1 / 8


def as_stack(pictures: Any) -> np.ndarray:
    """Check pictures of one shape, stacked along the first axis."""
    stack = np.asanyarray(pictures)
    if stack.dtype == bool:
        stack = stack.astype(np.uint8) * np.uint8(255)
    if stack.dtype.kind not in "uif":
        raise InputError(f"Pixels must be real numbers; got {stack.dtype}.")
    if not (stack.ndim == 3 or (stack.ndim == 4 and stack.shape[-1] <= 4)) or 0 in stack.shape:
        raise InputError(
            f"Each image must have the shape (height, width) or (height, width, channels); got {stack.shape[1:]}. "
            "Pass a single image as [image]."
        )
    return stack


def _colours(stack: np.ndarray) -> np.ndarray:
    """(n, h, w, 1 or 3), without alpha."""
    data = np.ma.getdata(stack)
    return data[..., None] if data.ndim == 3 else data[..., : 3 if data.shape[-1] > 2 else 1]


def left_out(stack: np.ndarray) -> np.ndarray | None:
    """(n, h, w), true where a pixel is masked, transparent or not finite. None if there is no such pixel."""
    data, flags = np.ma.getdata(stack), list[Any]()
    if np.ma.is_masked(stack):
        flags.append(np.ma.getmaskarray(stack))
    if data.dtype.kind == "f":
        flags.append(~np.isfinite(data))
    if data.ndim == 4 and data.shape[-1] % 2 == 0:
        flags.append(data[..., -1] == 0)
    flags = [flag if flag.ndim == 3 else flag.any(axis=-1) for flag in flags if flag.any()]
    return np.logical_or.reduce(flags) if flags else None


def is_coloured(stack: np.ndarray) -> bool:
    colours = _colours(stack)
    return colours.shape[-1] == 3 and bool((np.ptp(colours, axis=-1) > 0).any())


def to_grey(stack: np.ndarray) -> np.ndarray:
    """(n, h, w) in the stack's own type."""
    colours = _colours(stack)
    if colours.shape[-1] == 1:
        return colours[..., 0]
    grey = np.zeros(colours.shape[:-1])
    for channel, weight in enumerate(_LUMA):
        grey += weight * colours[..., channel]
    return (grey if stack.dtype.kind == "f" else np.rint(grey)).astype(stack.dtype)


def pixel_type(stack: np.ndarray) -> str:
    return "uint8" if stack.dtype == np.uint8 else "float" if stack.dtype.kind == "f" else "integer"


def _extremes(stack: np.ndarray) -> tuple[float, float, float, float]:
    """The least and greatest value, then the same without the outermost thousandth of the pixels."""
    if stack.dtype == np.uint8:
        return 0.0, 255.0, 0.0, 255.0
    invalid = left_out(stack)
    values = (_colours(stack) if invalid is None else _colours(stack)[~invalid]).ravel()
    if not values.size:
        return np.inf, -np.inf, np.inf, -np.inf
    sampled = np.sort(values[:: values.size // 100_000 | 1])
    n_strays = -(-len(sampled) // 1000) if len(sampled) >= 100 else 0
    return float(values.min()), float(values.max()), float(sampled[n_strays]), float(sampled[-1 - n_strays])


def _usual_range(kind: str, low: float, high: float) -> Range:
    """0 to 2ⁿ − 1 or 0 to 1 where the pixels fit and use a fair share of it; otherwise their own range."""
    if low > high:
        return 0.0, 1.0
    top = 1.0 if kind == "float" and high <= 1 else 2.0 ** max(8, int(np.ceil(abs(high))).bit_length()) - 1
    if low >= 0 and (high - low >= _LEAST_SHARE_OF_RANGE * top or low == high):
        return 0.0, top
    return low, high if high > low else low + 1


def fit_grey_ranges(stacks: Iterable[np.ndarray]) -> dict[str, Range]:
    """One range for each type of pixel in a data set, never one for each picture."""
    seen, ranges = defaultdict(list), {}
    for stack in stacks:
        seen[pixel_type(stack)].append(_extremes(stack))
    for kind, extremes in seen.items():
        (low, _, bulk_low, _), (_, high, _, bulk_high) = (
            np.min(extremes, axis=0).tolist(),
            np.max(extremes, axis=0).tolist(),
        )
        # A few hot or dead pixels must not squeeze all the others into one grey level.
        has_strays = 0 < bulk_high - bulk_low < _LEAST_SHARE_OF_RANGE * (high - low)
        ranges[kind] = _usual_range(kind, *((bulk_low, bulk_high) if has_strays else (low, high)))
    return ranges


def grey_range_for(stack: np.ndarray, fitted: dict[str, Range]) -> Range:
    """The fitted range or, for a type that the fit did not see, that type's full range."""
    kind = pixel_type(stack)
    if kind in fitted:
        return fitted[kind]
    (low, high), (least, most) = _extremes(stack)[:2], next(iter(fitted.values()))
    if kind == "uint8" or low > high:
        return 0.0, 255.0
    if kind == "float" and 0 <= low <= high <= 1:
        return 0.0, 1.0
    if least <= low <= high <= most:
        return least, most  # the same numbers in another type
    if kind == "integer" and low >= 0 and 2**12 <= high < 2**16:
        return 0.0, 65535.0
    raise InputError(
        f"These {stack.dtype} pixels run from {low:g} to {high:g}, but the training images were {next(iter(fitted))}, "
        f"from {least:g} to {most:g}. Save the images at the training images' depth."
    )


def check_in_range(image: np.ndarray, fitted: Any) -> None:
    """Refuse an image that lies mostly beyond the grey levels, as 16 bits do after training on 12."""
    stack = as_stack(image[None])
    stack = stack[:, :: len(image) // 200 | 1, :: image.shape[1] // 200 | 1]
    (low, high), invalid = grey_range_for(stack, fitted), left_out(stack)
    grey = to_grey(stack) if invalid is None else to_grey(stack)[~invalid]
    if grey.size and not low - (high - low) / 2 <= (middle := float(np.median(grey))) <= high + (high - low) / 2:
        raise InputError(f"its pixels lie around {middle:g}, but the training images ran from {low:g} to {high:g}.")


def rescale(pixels: np.ndarray, grey_range: Range) -> np.ndarray:
    """Floats on which the grey range runs from 0 to 255."""
    low, high = grey_range
    values = np.array(pixels, np.float64, order="C")
    if grey_range != (0, 255):
        values -= low
        values *= 255
        values /= high - low
    return values


def for_display(image: np.ndarray, fitted: Any, longest: int = 1600) -> np.ndarray:
    """Grey or RGB from 0 to 255, thinned to at most about `longest` pixels a side. What is left out is black."""
    step = -(-max(image.shape[:2]) // longest)
    stack = as_stack(image[None, ::step, ::step])
    shown, invalid = rescale(_colours(stack), grey_range_for(stack, fitted)), left_out(stack)
    if invalid is not None:
        shown[invalid] = 0
    return shown[0] if shown.shape[-1] == 3 else shown[0, ..., 0]


def _quantise(grey: np.ndarray, grey_range: Range, n_levels: int) -> np.ndarray:
    low, high = grey_range
    if grey.dtype == np.uint8 and grey_range == (0, 255):
        return np.multiply(grey, n_levels, dtype=np.uint16, order="C") >> 8
    width = high - low + (grey.dtype.kind != "f" or grey_range == (0, 255))
    levels = np.nan_to_num((np.array(grey, np.float64, order="C") - low) * n_levels / width)
    return levels.clip(0, n_levels - 1).astype(np.uint16)


@dataclass(frozen=True)
class Pixels:
    """A stack as the kernels take it. A pixel that is left out has the value NaN and the level `n_levels`.

    `values` are floats, except that plain 8-bit pixels stay bytes, which is an eighth of the memory to pass over.
    """

    values: np.ndarray
    levels: np.ndarray
    n_levels: int
    source: np.ndarray
    grey_range: Range

    def channel(self, position: int) -> np.ndarray:
        """Red, green or blue on the scale of `values`. A grey picture has three equal channels."""
        colours = _colours(self.source)
        channel = rescale(colours[..., position % colours.shape[-1]], self.grey_range)
        channel[np.isnan(self.values)] = np.nan
        return channel

    def centred(self) -> tuple[np.ndarray, np.ndarray]:
        """Each picture less its mean, with 0 for the pixels left out, and its standard deviation."""
        valid = ~np.isnan(self.values)
        count = np.maximum(valid.sum(axis=(1, 2), keepdims=True), 1)
        mean = np.where(valid, self.values, 0).sum(axis=(1, 2), keepdims=True) / count
        centred = np.where(valid, self.values - mean, 0)
        return centred, np.sqrt(np.square(centred).sum(axis=(1, 2), keepdims=True) / count)


def to_pixels(stack: np.ndarray, grey_range: Range, n_levels: int, normalise_lighting: bool = False) -> Pixels:
    grey, invalid = to_grey(stack), left_out(stack)
    is_plain = grey.dtype == np.uint8 and grey_range == (0, 255) and invalid is None and not normalise_lighting
    values = np.array(grey, order="C") if is_plain else rescale(grey, grey_range)
    pixels = Pixels(values, _quantise(grey, grey_range, n_levels), n_levels, stack, grey_range)
    if invalid is not None:
        pixels.values[invalid] = np.nan
    if normalise_lighting:
        # Mean 128 and deviation 40 leave three deviations on either side within the grey levels.
        centred, deviation = pixels.centred()
        pixels.values[:] = 128 + 40 * centred / np.where(deviation > 1e-9, deviation, np.inf)
        pixels.levels[:] = _quantise(pixels.values, (0, 255), n_levels)
    if invalid is not None:
        pixels.values[invalid], pixels.levels[invalid] = np.nan, n_levels
    return pixels
