"""The passes over a stack of patches. Each gives patches × features; `bank.py` names the columns."""

from functools import cache, cached_property
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from texture_gafs.features import _filters, _patterns, _statistics, _zones
from texture_gafs.features import colour as colours
from texture_gafs.features.pixels import band_of, rescale, to_pixels
from texture_gafs.image import GREY, RGB, Image

PERCENTILES = (0, 5, 50, 95, 100)
LAWS_TAPS = {
    "L5": (1, 4, 6, 4, 1),
    "E5": (-1, -2, 0, 2, 1),
    "S5": (-1, 0, 2, 0, -1),
    "W5": (-1, 2, 0, -2, 1),
    "R5": (1, -4, 6, -4, 1),
}
_LAWS = np.array([np.array(taps) / np.abs(taps).sum() for taps in LAWS_TAPS.values()], np.float32)
_SIGMA_PER_WAVELENGTH = 3 / np.pi * np.sqrt(np.log(2) / 2)  # a bandwidth of one octave
_logs = cache(_statistics.make_logs)

DERIVED_BANDS = ("half", "quarter", "saturation")  # grey at a lower resolution, and HSV's saturation
Pass = tuple[Any, ...]  # a function of a Batch, and its other arguments


class Batch:
    """One band of a stack of patches, or its grey. It remembers each pass, since averages and ratios share them."""

    def __init__(self, stack: Image, n_levels: int, normalise_lighting: bool, band: str | None = None) -> None:
        self.stack, self._normalise_lighting = stack, normalise_lighting
        self.pixels = pixels = to_pixels(stack, n_levels, normalise_lighting, band)
        self.size, self.height, self.width = pixels.levels.shape
        self.flat_values = pixels.values.reshape(self.size, -1)
        self.flat_levels = pixels.levels.reshape(self.size, -1)
        self.logs = _logs(1 << (self.height * self.width).bit_length())
        self.is_whole = stack.valid is None or bool(stack.valid.all())
        self._done: dict[Pass, Any] = {}

    def of_band(self, band: str) -> "Batch":
        if band not in DERIVED_BANDS or band in self.stack.bands:
            return Batch(self.stack, self.pixels.n_levels, self._normalise_lighting, band)
        if band == "saturation":
            values, valid = 255 * colours.saturation(self.stack, RGB), self.stack.valid
        else:
            values = self.run((_haar, 1 if band == "half" else 2))[0]
            values = values if values.size else np.full((self.size, 1, 1), np.nan, np.float32)
            valid = None if self.is_whole and values[0].size > 1 else ~np.isnan(values)
        return Batch(Image(values[..., None], GREY, valid, ((0, 255),)), self.pixels.n_levels, False)

    def has_run(self, step: Pass) -> bool:
        return step in self._done

    def run(self, step: Pass) -> Any:
        if step not in self._done:
            self._done[step] = step[0](self, *step[1:])
        return self._done[step]

    @cached_property
    def valid(self) -> np.ndarray:
        return np.ones(self.pixels.values.shape, bool) if self.is_whole else ~np.isnan(self.pixels.values)

    @cached_property
    def centred(self) -> np.ndarray:
        if not self.is_whole:
            return self.pixels.centred()[0].astype(np.float32)
        means = self.run((first_order,))[:, 0, None, None]
        return np.subtract(
            self.pixels.values, means, out=np.empty(self.pixels.values.shape, np.float32), casting="unsafe"
        )

    @cached_property
    def doubles(self) -> np.ndarray:
        return self.flat_values.astype(float, copy=False)


def first_order(batch: Batch) -> np.ndarray:
    return _statistics.first_order(batch.flat_values, batch.flat_levels, batch.pixels.n_levels, batch.logs)


def percentiles(batch: Batch) -> np.ndarray:
    """`PERCENTILES`, then how far the brightest and the darkest pixel lie from the median."""
    is_bytes = batch.flat_values.dtype == np.uint8  # NumPy sorts 32 bits far faster than 8
    ordered = np.sort(batch.flat_values.astype(np.int32) if is_bytes else batch.flat_values, axis=1)  # NaN last
    counts = np.full(batch.size, ordered.shape[1]) if batch.is_whole else batch.valid.sum(axis=(1, 2))
    place, rows = np.outer(np.maximum(counts - 1, 0), PERCENTILES) / 100, np.arange(batch.size)[:, None]
    below, above = (ordered[rows, edge(place).astype(int)] for edge in (np.floor, np.ceil))
    found = below + (above - below) * (place % 1)
    return np.column_stack([found, found[:, -1] - found[:, 2], found[:, 2] - found[:, 0]])


def colour(batch: Batch, band: str) -> np.ndarray:
    """A colour's moments, whatever is done to the lighting. A grey picture has three equal colours."""
    values = np.where(batch.valid, rescale(*band_of(batch.stack, band)), np.nan).reshape(batch.size, -1)
    return _statistics.first_order(values, batch.flat_levels, batch.pixels.n_levels, batch.logs)[:, :3]


def moments(batch: Batch, derive: Any, *arguments: Any) -> np.ndarray:
    """Mean, deviation and skewness of each plane that is derived from the bands, in its own units."""
    planes = derive(batch.stack, *arguments).reshape(-1, batch.size, batch.height * batch.width)
    return np.hstack([_moments_of(batch, plane) for plane in planes])


def _moments_of(batch: Batch, plane: np.ndarray) -> np.ndarray:
    return _statistics.moments(
        plane if batch.is_whole else np.where(batch.valid.reshape(plane.shape), plane, np.float32(np.nan))
    )


def hue(batch: Batch) -> np.ndarray:
    """The angle, in degrees, and the length of the mean (a*, b*), and the spread around it."""
    found = batch.run((moments, colours.lab, RGB))
    (a, b), spread = found[:, [3, 6]].T, np.hypot(found[:, 4], found[:, 7])
    return np.column_stack([np.degrees(np.arctan2(b, a)), np.hypot(a, b), spread])


def cooccurrence(batch: Batch, down: int, across: int) -> np.ndarray:
    if batch.has_run((haralick, down, across)):
        return batch.run((haralick, down, across))[:, : len(_statistics.COOCCURRENCE)]
    return _statistics.cooccurrence(batch.flat_levels, batch.width, batch.pixels.n_levels, down, across, batch.logs)


def haralick(batch: Batch, down: int, across: int) -> np.ndarray:
    return _statistics.haralick(batch.flat_levels, batch.width, batch.pixels.n_levels, down, across, batch.logs)


def _bordered(batch: Batch, n_levels: int) -> np.ndarray:
    own, levels = batch.pixels.n_levels, batch.pixels.levels
    framed = np.full((batch.size, batch.height + 2, batch.width + 2), n_levels, np.uint16)
    framed[:, 1:-1, 1:-1] = levels if n_levels == own else levels * np.uint16(n_levels) // np.uint16(own)
    return framed.reshape(batch.size, -1)


def run_lengths(batch: Batch, down: int, across: int, n_levels: int | None = None) -> np.ndarray:
    n_levels = n_levels or batch.pixels.n_levels
    return _zones.run_lengths(batch.run((_bordered, n_levels)), batch.width + 2, n_levels, down, across)


def size_zones(batch: Batch) -> np.ndarray:
    return _zones.size_zones(batch.run((_bordered, batch.pixels.n_levels)), batch.width + 2, batch.pixels.n_levels)


def neighbourhoods(batch: Batch) -> np.ndarray:
    return _zones.neighbourhoods(batch.run((_bordered, batch.pixels.n_levels)), batch.width + 2, batch.pixels.n_levels)


def _haar(batch: Batch, level: int) -> tuple[np.ndarray, np.ndarray]:
    before = batch.pixels.values if level == 1 else batch.run((_haar, level - 1))[0]
    return _statistics.haar(before.astype(np.float32, copy=False))


def wavelets(batch: Batch, level: int) -> np.ndarray:
    """The mean absolute detail across, down and on the diagonal, and the mean of the three."""
    return batch.run((_haar, level))[1]


@cache
def _uniform_classes() -> np.ndarray:
    """256 × 10: a pattern with one run of bright neighbours counts under their number, any other under 9."""
    bits = np.arange(256)[:, None] >> np.arange(_patterns.NEIGHBOURS) & 1
    is_uniform = (bits != np.roll(bits, 1, axis=1)).sum(axis=1) <= 2
    return np.eye(_patterns.NEIGHBOURS + 2)[np.where(is_uniform, bits.sum(axis=1), _patterns.NEIGHBOURS + 1)]


def binary_patterns(batch: Batch, radius: int) -> np.ndarray:
    angles = 2 * np.pi * np.arange(_patterns.NEIGHBOURS) / _patterns.NEIGHBOURS
    circle = np.round(radius * np.column_stack([-np.sin(angles), np.cos(angles)]), 5)
    counts = _patterns.binary_patterns(batch.doubles, batch.width, circle, radius) @ _uniform_classes()
    with np.errstate(invalid="ignore"):
        return counts / counts.sum(axis=1, keepdims=True)


def _laid_out(wanted: np.ndarray, width: int) -> np.ndarray:
    out = np.zeros((*wanted.shape[:2], width), np.float32)
    out[..., : wanted.shape[2]] = wanted
    return np.ascontiguousarray(out.reshape(len(out), -1)[:, : out[0].size - width + wanted.shape[2]])


def _whole_windows(batch: Batch) -> np.ndarray:
    """Where a 5 × 5 window holds no pixel that is left out."""
    if batch.is_whole:
        return _laid_out(np.ones((1, batch.height - 4, batch.width - 4), bool), batch.width)
    return _laid_out(np.logical_and.reduce(sliding_window_view(batch.valid, (5, 5), axis=(1, 2)), (3, 4)), batch.width)


def laws(batch: Batch, across: str) -> np.ndarray:
    """A column for each of `LAWS_TAPS` down."""
    if min(batch.height, batch.width) < 5:
        return np.full((batch.size, len(LAWS_TAPS)), np.nan)
    patches, own = batch.centred.reshape(batch.size, -1), _LAWS[list(LAWS_TAPS).index(across)]
    return _filters.real_energies(patches, batch.width, _LAWS, own, batch.run((_whole_windows,)))


def gabor_half_width(wavelength: float) -> int:
    return int(np.ceil(3 * _SIGMA_PER_WAVELENGTH * wavelength))


def _mirrored(batch: Batch, margin: int) -> np.ndarray:
    padding = (0, 0), (margin, margin), (margin, margin)
    return np.pad(batch.centred, padding, mode="symmetric")


@cache
def _gabor_taps(wavelength: float, share: float) -> np.ndarray:
    """Along one axis, which takes `share` of the wave's frequency."""
    sigma, steps = _SIGMA_PER_WAVELENGTH * wavelength, np.arange(-(half := gabor_half_width(wavelength)), half + 1)
    taps = np.exp(-(steps**2) / (2 * sigma**2) + 2j * np.pi * steps * share / wavelength) / (sigma * np.sqrt(2 * np.pi))
    return np.array([taps.real, taps.imag][: 1 + bool(share)], np.float32)


def _gabor_energies(batch: Batch, wavelength: float, down: int, across: int) -> np.ndarray:
    margin, taps = (
        gabor_half_width(wavelength),
        (_gabor_taps(wavelength, each / np.hypot(down, across)) for each in (down, across)),
    )
    patches, valid = batch.run((_mirrored, margin)), batch.valid[:1] if batch.is_whole else batch.valid
    width = patches.shape[2]
    return _filters.complex_energies(patches.reshape(batch.size, -1), width, *taps, _laid_out(valid, width))


def gabor(batch: Batch, wavelength: float, down: int, across: int) -> np.ndarray:
    """The wave runs along the direction (`down`, `across`). The two diagonals share a pass."""
    return batch.run((_gabor_energies, wavelength, down, abs(across)))[:, int(across < 0), None]


def average(batch: Batch, *steps: Pass) -> np.ndarray:
    return sum(map(batch.run, steps[1:]), batch.run(steps[0])) / len(steps)
