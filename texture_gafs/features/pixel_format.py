"""The bands and ranges of a set of images, and bringing another image into line with them."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from texture_gafs.datatypes.image import GREY, RGB, Image, Range, numbered_bands
from texture_gafs.errors import InputError, listed

PixelType = Literal["uint8", "integer", "float"]
_LEAST_SHARE_OF_RANGE = 1 / 8
# Shares of the pixels, at either end.
_STRAYS = 0.02
_MOST_STRAYS_PAST_A_GAP = 0.1
_SAMPLED_PIXELS = 100_000


def pixel_type(image: Image) -> PixelType:
    return "uint8" if image.pixels.dtype == np.uint8 else "float" if image.pixels.dtype.kind == "f" else "integer"


def _counted(image: Image) -> np.ndarray:
    """Pixels × bands, of those that count."""
    return image.pixels.reshape(-1, len(image.bands)) if image.valid is None else image.pixels[image.valid]


def refuse_if_empty(image: Image) -> None:
    if image.valid is not None and not image.valid.any():
        raise InputError("no pixel counts: all are NaN, masked or transparent.")


def _upper_end_of_bulk(ordered: np.ndarray) -> float:
    """Of values in rising order: the greatest one that is neither among the last few nor beyond a wide gap."""
    last = len(ordered) - 1 - int(np.ceil(_STRAYS * len(ordered)))
    tail = ordered[int((1 - _MOST_STRAYS_PAST_A_GAP) * len(ordered)) : last + 1]
    spans = tail - ordered[len(ordered) // 10]
    gaps = np.flatnonzero((spans[:-1] > 0) & (spans[:-1] < _LEAST_SHARE_OF_RANGE * spans[1:]))
    return float(tail[gaps[0]] if len(gaps) else ordered[last])


def _extremes(values: np.ndarray) -> tuple[float, float, float, float]:
    """The least and greatest value, then the same without strays."""
    if not values.size:
        return np.inf, -np.inf, np.inf, -np.inf
    low = float(values.min())
    high = float(values.max())
    if values.size < 100:
        return low, high, low, high
    ordered = np.sort(values.ravel()[:: values.size // _SAMPLED_PIXELS | 1]).astype(float)
    return low, high, -_upper_end_of_bulk(-ordered[::-1]), _upper_end_of_bulk(ordered)


def _usual_range(kind: str, extremes: list[tuple[float, float, float, float]]) -> Range:
    """0 to 2ⁿ − 1 or 0 to 1 where the pixels fit and use a fair share of it; otherwise their own range."""
    low, _, bulk_low, _ = np.min(extremes, 0).tolist()
    _, high, _, bulk_high = np.max(extremes, 0).tolist()
    if low > high:
        return 0.0, 1.0
    # Glints and dead pixels must not squeeze all the others into one grey level.
    if 0 < bulk_high - bulk_low < _LEAST_SHARE_OF_RANGE * (high - low):
        low = bulk_low
        high = bulk_high
    top = 1.0 if kind == "float" and high <= 1 else 2.0 ** max(8, int(np.ceil(abs(high))).bit_length()) - 1
    if low >= 0 and (high - low >= _LEAST_SHARE_OF_RANGE * top or low == high):
        return 0.0, top
    return low, high if high > low else low + 1


def range_of(image: Image) -> Range:
    """One range for all bands, from this image alone."""
    if image.ranges is not None:
        return image.ranges[0]
    kind = pixel_type(image)
    return (0.0, 255.0) if kind == "uint8" else _usual_range(kind, [_extremes(_counted(image))])


def checked_range(given: object, name: str) -> Range:
    try:
        low, high = np.array(given.split(",") if isinstance(given, str) else given, float).tolist()
    except (TypeError, ValueError):
        low = high = 0.0
    if not -np.inf < low < high < np.inf:
        raise InputError(f"{name} must be two numbers, low and high, with low < high; got {given!r}.")
    return low, high


def _described(bands: tuple[str, ...]) -> str:
    return {GREY: "one grey band", RGB: "RGB colour"}.get(bands, f"{len(bands)} bands ({listed(bands)})")


def _peaks(stack: Image) -> np.ndarray:
    """Each image's greatest value."""
    counts = True if stack.valid is None else stack.valid[..., None]
    return stack.pixels.max(axis=(1, 2, 3), where=counts, initial=np.nanmin(stack.pixels)).astype(float)


@dataclass(frozen=True)
class PixelFormat:
    """What a set of images held.

    Attributes
    ----------
    bands : tuple of str
    ranges : for each type of pixel seen, the range of each band. Red, green and blue alone share one range.
    dimmest : the least share of the range that any deep image reached, or 0 if there was none
    has_grey : whether any image had no colour
    """

    bands: tuple[str, ...]
    ranges: dict[PixelType, tuple[Range, ...]]
    dimmest: float = 0.0
    has_grey: bool = True

    def __post_init__(self) -> None:
        for ranges in self.ranges.values() or [()]:
            if len(ranges) != len(self.bands) or not all(low < high for low, high in ranges):
                raise ValueError("each band needs a range, with low < high")

    @classmethod
    def with_range(cls, bands: tuple[str, ...], given: Range) -> "PixelFormat":
        ranges = (given,) * len(bands)
        return cls(bands, {"uint8": ranges, "integer": ranges, "float": ranges})

    @property
    def is_multiband(self) -> bool:
        return self.bands not in (GREY, RGB)

    def _with_own_bands(self, image: Image) -> Image:
        if image.bands == self.bands or not (image.is_multiband or self.is_multiband):
            return image
        if sorted(image.bands) == sorted(self.bands):
            return replace(image, pixels=image.pixels[..., list(map(image.bands.index, self.bands))], bands=self.bands)
        wanted = RGB if self.bands == GREY else self.bands
        numbers = numbered_bands(len(image.bands))
        if len(image.bands) == len(wanted) and all(
            own == other or number in (own, other)
            for own, other, number in zip(image.bands, wanted, numbers, strict=True)
        ):
            return replace(image, bands=wanted)
        raise InputError(f"it has {_described(image.bands)}, but the other images have {_described(self.bands)}.")

    def _ranges_for(self, image: Image) -> tuple[Range, ...]:
        """The fitted ranges or, for a type that the fit did not see, that type's full range."""
        kind = pixel_type(image)
        if kind in self.ranges:
            return self.ranges[kind]
        seen, ranges = next(iter(self.ranges.items()))
        low, high = _extremes(_counted(image))[:2]
        least = np.min(ranges)
        most = np.max(ranges)
        if kind == "uint8" or low > high:
            return ((0.0, 255.0),) * len(ranges)
        if kind == "float" and 0 <= low <= high <= 1:
            return ((0.0, 1.0),) * len(ranges)
        if least <= low <= high <= most:
            return ranges  # the same numbers in another type
        if kind == "integer" and low >= 0 and 2**12 <= high < 2**16:
            return ((0.0, 65535.0),) * len(ranges)
        raise InputError(
            f"its {image.pixels.dtype} pixels run from {low:g} to {high:g}, but the training images were {seen}, "
            f"from {least:g} to {most:g}. Save it at the training images' depth."
        )

    def conform(self, image: Image) -> Image:
        """The image, or stack, with these bands in this order, and with a range for each."""
        image = self._with_own_bands(image)
        ranges = self._ranges_for(image)
        return replace(image, ranges=ranges if self.is_multiband else ranges[:1] * len(image.bands))

    def check(self, image: Image, needs_colour: bool = False) -> Image:
        """`conform`, but refuse an image with no data, of another depth, or that lacks the colour that is needed."""
        refuse_if_empty(image)
        image = self.conform(image)
        if needs_colour and not self.has_grey and not self.is_multiband and not image.has_colour:
            raise InputError("it is grey, but the model uses colour. Give the colour image, or fit on grey ones.")
        assert image.ranges is not None
        if pixel_type(image) == "uint8" and set(image.ranges) == {(0, 255)}:
            return image
        values = _counted(image[:: image.size[0] // 200 | 1, :: image.size[1] // 200 | 1])
        if not values.size:
            return image
        lows, highs = np.transpose(image.ranges)
        middles = np.median(values, axis=0)
        low = lows.min()
        high = highs.max()
        peak = _peaks(image[None])[0]
        advice = f"but the training images ran from {low:g} to {high:g}. Save it at their depth."
        is_far = np.abs(middles - (lows + highs) / 2) > highs - lows
        if is_far.any():
            raise InputError(f"its pixels lie around {middles[is_far][0]:g}, {advice}")
        if self.dimmest > 0 and (peak - low) / (high - low) < min(self.dimmest / 2, _LEAST_SHARE_OF_RANGE):
            raise InputError(f"its pixels reach only {peak:g}, {advice}")
        return image


class FormatFinder:
    """Settles a `PixelFormat` from images shown one stack at a time."""

    def __init__(self, given: Range | None = None) -> None:
        self._given = given
        self._bands = GREY
        self._has_grey = False
        self._extremes: dict[PixelType, list[list[tuple[float, float, float, float]]]] = defaultdict(list)
        self._declared: dict[PixelType, set[Range | None]] = defaultdict(set)
        self._least_peak: dict[PixelType, float] = {}

    def _add_bands(self, stack: Image) -> Image:
        if stack.is_multiband and not self._declared:
            self._bands = stack.bands
        stack = PixelFormat.with_range(self._bands, (0, 1))._with_own_bands(stack)
        if not stack.is_multiband:
            is_coloured = (stack.pixels[..., 1:] != stack.pixels[..., :1]).any(axis=(1, 2, 3))
            self._bands = RGB if is_coloured.any() else self._bands
            self._has_grey = self._has_grey | ~is_coloured.all()
        return stack

    def add(self, stack: Image) -> None:
        kind = pixel_type(stack)
        stack = self._add_bands(stack)
        self._declared[kind].add((0.0, 255.0) if kind == "uint8" else stack.ranges[0] if stack.ranges else None)
        if kind != "uint8":
            values = _counted(stack)
            self._extremes[kind].append(list(map(_extremes, values.T if stack.is_multiband else [values])))
            self._least_peak[kind] = min(self._least_peak.get(kind, np.inf), _peaks(stack).min())

    def _ranges(self, kind: PixelType) -> tuple[Range, ...]:
        declared = next(iter(self._declared[kind])) if len(self._declared[kind]) == 1 else None
        ranges = (
            [declared]
            if declared
            else [_usual_range(kind, list(each)) for each in zip(*self._extremes[kind], strict=True)]
        )
        return tuple(ranges * (len(self._bands) // len(ranges)))

    def result(self) -> PixelFormat:
        if self._given is None:
            ranges = {kind: self._ranges(kind) for kind in self._declared}
        else:
            ranges = PixelFormat.with_range(self._bands, self._given).ranges
        shares = ((peak - np.min(ranges[kind])) / np.ptp(ranges[kind]) for kind, peak in self._least_peak.items())
        return PixelFormat(self._bands, ranges, max(float(min(shares, default=0)), 0.0), bool(self._has_grey))


def fit_pixel_format(stacks: Iterable[Image], given: Range | None = None) -> PixelFormat:
    """One range for each type of pixel in a data set, never one for each image."""
    finder = FormatFinder(given)
    for stack in stacks:
        finder.add(stack)
    return finder.result()
