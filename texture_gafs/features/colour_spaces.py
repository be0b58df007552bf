"""Planes that are derived from an image's bands: Lab, hue, saturation, and normalised differences."""

from functools import cache

import numpy as np

from texture_gafs.datatypes.image import Image
from texture_gafs.features.grey_levels import band_of, rescale

_TO_XYZ = np.array([[0.412453, 0.357580, 0.180423], [0.212671, 0.715160, 0.072169], [0.019334, 0.119193, 0.950227]])
_WHITE = np.array([0.95047, 1.0, 1.08883])  # D65
_TO_LAB = np.array([[0, 116, 0], [500, -500, 0], [0, 200, -200]], np.float32)


def _linear(values: np.ndarray) -> np.ndarray:
    """Undo sRGB's gamma, from 0 to 1."""
    return np.where(values > 0.04045, ((values.clip(0) + 0.055) / 1.055) ** 2.4, values / 12.92).astype(np.float32)


@cache
def _linear_bytes() -> np.ndarray:
    return _linear(np.arange(256) / 255)


def plane(image: Image, band: str | None) -> np.ndarray:
    """A band, or grey, in single precision from 0 to 255."""
    pixels, span = band_of(image, band)
    return (pixels if span == (0, 255) else rescale(pixels, span)).astype(np.float32, order="C")


def lab(image: Image, bands: tuple[str, ...]) -> np.ndarray:
    """CIE L*, a* and b* along a new first axis, with the three bands taken for sRGB."""
    channels = [
        _linear_bytes().take(pixels)
        if pixels.dtype == np.uint8 and span == (0, 255)
        else _linear(rescale(pixels, span) / 255)
        for pixels, span in (band_of(image, band) for band in bands)
    ]
    xyz = np.tensordot((_TO_XYZ / _WHITE[:, None]).astype(np.float32), np.array(channels), 1)
    bent = np.where(xyz > 0.008856, np.cbrt(xyz), 7.787 * xyz + np.float32(16 / 116))
    found = np.tensordot(_TO_LAB, bent, 1)
    found[0] -= 16
    return found


def saturation(image: Image, bands: tuple[str, ...]) -> np.ndarray:
    """As in HSV, from 0 to 1."""
    red, green, blue = (plane(image, band) for band in bands)
    brightest = np.maximum(np.maximum(red, green), blue)
    return (brightest - np.minimum(np.minimum(red, green), blue)) / np.maximum(brightest, np.float32(1e-6))


def normalised_difference(image: Image, one: str, other: str) -> np.ndarray:
    """(one − other) / (|one| + |other|), of the stored values, as a vegetation index is."""
    first, second = (band_of(image, band)[0].astype(np.float32) for band in (one, other))
    return (first - second) / np.maximum(np.abs(first) + np.abs(second), np.float32(1e-30))
