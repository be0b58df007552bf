"""The passes over a stack of patches. Each gives patches × features; `bank.py` names the columns."""

from functools import cache, cached_property
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from texture_gafs.features import _filters, _patterns, _statistics
from texture_gafs.features.pixels import band_of, rescale, to_pixels
from texture_gafs.image import Image

PERCENTILES = (0, 5, 50, 95, 100)
LAWS_TAPS = {
    "L5": (1, 4, 6, 4, 1),
    "E5": (-1, -2, 0, 2, 1),
    "S5": (-1, 0, 2, 0, -1),
    "W5": (-1, 2, 0, -2, 1),
    "R5": (1, -4, 6, -4, 1),
}
_RUN_LEVELS = 8
_SIGMA_PER_WAVELENGTH = 3 / np.pi * np.sqrt(np.log(2) / 2)  # a bandwidth of one octave
_logs = cache(_statistics.make_logs)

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
        self._done: dict[Pass, np.ndarray] = {}

    def of_band(self, band: str) -> "Batch":
        return Batch(self.stack, self.pixels.n_levels, self._normalise_lighting, band)

    def run(self, step: Pass) -> np.ndarray:
        if step not in self._done:
            self._done[step] = step[0](self, *step[1:])
        return self._done[step]

    @cached_property
    def valid(self) -> np.ndarray:
        return ~np.isnan(self.pixels.values)

    @cached_property
    def centred(self) -> np.ndarray:
        return self.pixels.centred()[0].astype(np.float32)


def first_order(batch: Batch) -> np.ndarray:
    return _statistics.first_order(batch.flat_values, batch.flat_levels, batch.pixels.n_levels, batch.logs)


def percentiles(batch: Batch) -> np.ndarray:
    """`PERCENTILES`, then how far the brightest and the darkest pixel lie from the median."""
    ordered = np.sort(batch.flat_values.astype(float), axis=1)  # NaN last
    place = np.outer(np.maximum(batch.valid.sum(axis=(1, 2)) - 1, 0), PERCENTILES) / 100
    below, above = (np.take_along_axis(ordered, edge(place).astype(int), axis=1) for edge in (np.floor, np.ceil))
    found = below + (above - below) * (place % 1)
    return np.column_stack([found, found[:, -1] - found[:, 2], found[:, 2] - found[:, 0]])


def colour(batch: Batch, band: str) -> np.ndarray:
    """A colour's moments, whatever is done to the lighting. A grey picture has three equal colours."""
    values = np.where(batch.valid, rescale(*band_of(batch.stack, band)), np.nan).reshape(batch.size, -1)
    return _statistics.first_order(values, batch.flat_levels, batch.pixels.n_levels, batch.logs)[:, :3]


def cooccurrence(batch: Batch, down: int, across: int) -> np.ndarray:
    return _statistics.cooccurrence(batch.flat_levels, batch.width, batch.pixels.n_levels, down, across, batch.logs)


def haralick(batch: Batch, down: int, across: int) -> np.ndarray:
    return _statistics.haralick(batch.flat_levels, batch.width, batch.pixels.n_levels, down, across, batch.logs)


def run_lengths(batch: Batch, vertical: bool) -> np.ndarray:
    levels = batch.pixels.levels * np.uint16(_RUN_LEVELS) // np.uint16(batch.pixels.n_levels)
    return _patterns.run_lengths(np.ascontiguousarray(levels.transpose(0, 2, 1) if vertical else levels), _RUN_LEVELS)


@cache
def _uniform_classes() -> np.ndarray:
    """256 × 10: a pattern with one run of bright neighbours counts under their number, any other under 9."""
    bits = np.arange(256)[:, None] >> np.arange(_patterns.NEIGHBOURS) & 1
    is_uniform = (bits != np.roll(bits, 1, axis=1)).sum(axis=1) <= 2
    return np.eye(_patterns.NEIGHBOURS + 2)[np.where(is_uniform, bits.sum(axis=1), _patterns.NEIGHBOURS + 1)]


def binary_patterns(batch: Batch, radius: int) -> np.ndarray:
    angles = 2 * np.pi * np.arange(_patterns.NEIGHBOURS) / _patterns.NEIGHBOURS
    circle = np.round(radius * np.column_stack([-np.sin(angles), np.cos(angles)]), 5)
    counts = (
        _patterns.binary_patterns(batch.flat_values.astype(float), batch.width, circle, radius) @ _uniform_classes()
    )
    with np.errstate(invalid="ignore"):
        return counts / counts.sum(axis=1, keepdims=True)


def _energy(patches: np.ndarray, down: np.ndarray, across: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    taps = (np.array([each.real, each.imag, -each.imag], np.float32).round(9) for each in (down, across))
    return _filters.filter_energy(patches.reshape(len(patches), -1), patches.shape[2], *taps, wanted)[:, None]


def _whole_windows(batch: Batch) -> np.ndarray:
    """Where a 5 × 5 window holds no pixel that is left out."""
    if batch.valid.all():
        return np.ones((batch.size, batch.height - 4, batch.width - 4), bool)
    return np.ascontiguousarray(sliding_window_view(batch.valid, (5, 5), axis=(1, 2)).all(axis=(3, 4)))


def laws(batch: Batch, down: str, across: str) -> np.ndarray:
    if min(batch.height, batch.width) < 5:
        return np.full((batch.size, 1), np.nan)
    taps = (np.array(LAWS_TAPS[name]) / np.abs(LAWS_TAPS[name]).sum() for name in (down, across))
    return _energy(batch.centred, next(taps), next(taps), batch.run((_whole_windows,)))


def gabor_half_width(wavelength: float) -> int:
    return int(np.ceil(3 * _SIGMA_PER_WAVELENGTH * wavelength))


def _mirrored(batch: Batch, margin: int) -> np.ndarray:
    return np.pad(batch.centred, ((0, 0), (margin, margin), (margin, margin)), mode="symmetric")


def gabor(batch: Batch, wavelength: float, down: int, across: int) -> np.ndarray:
    """The wave runs along the direction (`down`, `across`)."""
    margin, sigma = gabor_half_width(wavelength), _SIGMA_PER_WAVELENGTH * wavelength
    steps = np.arange(-margin, margin + 1)
    envelope = np.exp(-(steps**2) / (2 * sigma**2)) / (sigma * np.sqrt(2 * np.pi))
    phase = 2j * np.pi * steps / wavelength / np.hypot(down, across)
    taps = envelope * np.exp(phase * down), envelope * np.exp(phase * across)
    return _energy(batch.run((_mirrored, margin)), *taps, batch.valid)


def average(batch: Batch, *steps: Pass) -> np.ndarray:
    return np.mean([batch.run(step) for step in steps], axis=0)


def ratio(batch: Batch, step: Pass, column: int, whole: Pass, whole_column: int) -> np.ndarray:
    """One feature as a multiple of another; 0 where that is 0, as on a flat patch."""
    part, divisor = batch.run(step)[:, [column]], batch.run(whole)[:, [whole_column]]
    return part / np.where(np.abs(divisor) < 1e-9, np.inf, divisor)
