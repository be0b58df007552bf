"""Filtered versions of a region, as the second part of the IBSI standard defines them (Whybra and others, 2024)."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from texture_gafs.errors import InputError
from texture_gafs.features.scans.region import Region

_TRUNCATION = 4.0  # sigmas
_WIDEST_SIGMA = 50  # voxels
_LAPLACIAN_NAME = re.compile(r"log_(\d+(?:\.\d+)?)mm")
# LeGall's 5/3 wavelet (bior2.2) is symmetric, so it does not shift the image against its outline.
_WAVELET = {"l": np.array([-1, 2, 6, 2, -1]) / 32**0.5, "h": np.array([1, -2, 1]) / 8**0.5}


def laplacian_of_gaussian(values: np.ndarray, spacing: np.ndarray, sigma: float) -> np.ndarray:
    """The standard's curvature is per voxel², so values compare only between scans of one spacing."""
    return ndimage.gaussian_laplace(values, sigma / spacing, truncate=_TRUNCATION)


def _differences_of_gaussian(values: np.ndarray, spacing: np.ndarray, sigma: float) -> np.ndarray:
    blurred = ndimage.gaussian_filter(values, sigma / spacing, truncate=_TRUNCATION)
    return np.sum([ndimage.correlate1d(blurred, [1, -2, 1], axis) / spacing[axis] ** 2 for axis in range(3)], axis=0)


def wavelet_band(values: np.ndarray, kernels: Sequence[np.ndarray]) -> np.ndarray:
    """The first level of an undecimated transform, with a kernel for each of x, y and z."""
    for axis, kernel in zip((2, 1, 0), kernels, strict=True):
        values = ndimage.convolve1d(values, kernel, axis)
    return values


class Filter(NamedTuple):
    """`sigma` is in millimetres, and 0 for a wavelet."""

    respond: Callable[[np.ndarray, np.ndarray], np.ndarray]
    words: str
    sigma: float = 0.0

    def reach(self, spacing: float) -> float:
        """In millimetres, where `spacing` is the longest side of a voxel."""
        return _TRUNCATION * self.sigma + spacing if self.sigma else 3 * spacing

    def is_too_wide(self, spacing: float) -> bool:
        return self.sigma > _WIDEST_SIGMA * spacing

    def apply(self, region: Region) -> Region:
        if self.is_too_wide(region.spacing.min()):
            raise InputError(f"a filter of {self.sigma:g} mm is over {_WIDEST_SIGMA} voxels wide. Name a narrower one.")
        values = np.where(np.isfinite(region.values), region.values, region.intensities.mean())
        return region.filtered(self.respond(values, region.spacing))


def _laplacian(sigma: float) -> Filter:
    return Filter(partial(laplacian_of_gaussian, sigma=sigma), f"after a Laplacian of Gaussian of {sigma:g} mm", sigma)


def _wavelet(band: str) -> Filter:
    kernels = [_WAVELET[half] for half in band]
    return Filter(lambda values, _: wavelet_band(values, kernels), f"in the wavelet band {band.upper()}")


FILTERS = {f"log_{sigma}mm": _laplacian(sigma) for sigma in (2, 4)}
FILTERS |= {f"wavelet_{band}": _wavelet(band) for band in map("".join, product("lh", repeat=3))}
# Models and rule sets of format 3 use these, which are not the standard's.
STORED_FILTERS = {
    f"log{sigma}": Filter(
        partial(_differences_of_gaussian, sigma=sigma), f"after second differences of a Gaussian of {sigma} mm", sigma
    )
    for sigma in (2, 4)
}


def filter_named(name: str) -> Filter | None:
    """A Laplacian of Gaussian may have any width."""
    found = _LAPLACIAN_NAME.fullmatch(name)
    if found and float(found[1]) > 0:
        return _laplacian(float(found[1]))
    return (FILTERS | STORED_FILTERS).get(name)
