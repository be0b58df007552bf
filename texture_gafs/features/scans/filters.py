"""Filtered versions of a region: Laplacians of Gaussians, and the bands of an undecimated wavelet transform."""

from itertools import product

import numpy as np
from scipy import ndimage

from texture_gafs.features.scans.region import Region

_SIGMAS = {"log2": 2.0, "log4": 4.0}  # mm
_TRUNCATION = 4.0  # sigmas
# LeGall's 5/3 wavelet (bior2.2) is symmetric, so it does not shift the image against its outline.
_WAVELET = {"l": np.array([-1, 2, 6, 2, -1]) / 32**0.5, "h": np.array([1, -2, 1]) / 8**0.5}
_BANDS = {f"wavelet_{''.join(band)}": band for band in product("lh", repeat=3)}

FILTERS = {name: f"after a Laplacian of Gaussian of {sigma:g} mm" for name, sigma in _SIGMAS.items()}
FILTERS |= {name: f"in the wavelet band {''.join(band).upper()}" for name, band in _BANDS.items()}


def reach_of(name: str, spacing: float) -> float:
    """In millimetres, where `spacing` is the longest side of a voxel."""
    return _TRUNCATION * _SIGMAS[name] + spacing if name in _SIGMAS else 3 * spacing


def apply_filter(region: Region, name: str) -> Region:
    values = np.where(np.isfinite(region.values), region.values, region.intensities.mean())
    if name in _SIGMAS:
        sigmas = _SIGMAS[name] / region.spacing
        values = ndimage.gaussian_filter(values, sigmas, truncate=_TRUNCATION)
        # Differences of the blurred image sum to 0 on a constant, which a sampled derivative of a Gaussian does not.
        curvatures = (ndimage.correlate1d(values, [1, -2, 1], axis) / region.spacing[axis] ** 2 for axis in range(3))
        return region.filtered(np.sum(list(curvatures), axis=0))
    for axis, half in zip((2, 1, 0), _BANDS[name], strict=True):
        values = ndimage.correlate1d(values, _WAVELET[half], axis)
    return region.filtered(values)
