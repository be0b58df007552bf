"""The mean magnitude of the response to one-octave Gabor filters."""

from collections.abc import Iterator
from functools import cache

import numpy as np

from texture_gafs.features import convolution
from texture_gafs.features.batch import Batch
from texture_gafs.features.families.firstorder import centred
from texture_gafs.features.feature import DIRECTIONS, Feature, Meaning, in_each_direction

WAVELENGTHS = (3, 6, 12)
_SIGMA_PER_WAVELENGTH = 3 / np.pi * np.sqrt(np.log(2) / 2)  # a bandwidth of one octave


def gabor_half_width(wavelength: float) -> int:
    return int(np.ceil(3 * _SIGMA_PER_WAVELENGTH * wavelength))


def _mirrored(batch: Batch, margin: int) -> np.ndarray:
    padding = (0, 0), (margin, margin), (margin, margin)
    return np.pad(batch.run((centred,)), padding, mode="symmetric")


@cache
def _gabor_taps(wavelength: float, share: float) -> np.ndarray:
    """Along one axis, which takes `share` of the wave's frequency."""
    sigma = _SIGMA_PER_WAVELENGTH * wavelength
    half = gabor_half_width(wavelength)
    steps = np.arange(-half, half + 1)
    taps = np.exp(-(steps**2) / (2 * sigma**2) + 2j * np.pi * steps * share / wavelength) / (sigma * np.sqrt(2 * np.pi))
    return np.array([taps.real, taps.imag] if share else [taps.real], np.float32)


def _gabor_energies(batch: Batch, wavelength: float, down: int, across: int) -> np.ndarray:
    margin = gabor_half_width(wavelength)
    taps = (_gabor_taps(wavelength, each / np.hypot(down, across)) for each in (down, across))
    patches = batch.run((_mirrored, margin))
    valid = batch.valid[:1] if batch.is_whole else batch.valid
    width = patches.shape[2]
    return convolution.complex_energies(
        patches.reshape(batch.size, -1), width, *taps, convolution.laid_out(valid, width)
    )


def gabor(batch: Batch, wavelength: float, down: int, across: int) -> np.ndarray:
    """The wave runs along the direction (`down`, `across`). The two diagonals share a pass."""
    return batch.run((_gabor_energies, wavelength, down, abs(across)))[:, int(across < 0), None]


def features() -> Iterator[Feature]:
    for wavelength in WAVELENGTHS:
        meaning = Meaning(f"Gabor energy, wavelength {wavelength}", f"stripes {wavelength} pixels apart")
        plain = Feature("gabor", (), 0, 2.0 + wavelength / 2, meaning)
        steps = {name: (gabor, wavelength, *direction) for name, direction in DIRECTIONS.items()}
        yield from in_each_direction([plain], steps, str(wavelength))
