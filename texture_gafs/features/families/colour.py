"""Colour features: the moments of red, green and blue, of CIE L*a*b*, and of two bands' normalised difference."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from texture_gafs.datatypes.image import RGB
from texture_gafs.features import colour_spaces
from texture_gafs.features.batch import Batch
from texture_gafs.features.families.entropy_sums import logs_for
from texture_gafs.features.families.firstorder import MOMENTS, first_order_kernel, moments_kernel
from texture_gafs.features.feature import (
    Feature,
    Meaning,
    columns,
)
from texture_gafs.features.grey_levels import band_of, rescale

_MOMENT_TITLES = {"mean": "mean {}", "std": "standard deviation of {}", "skewness": "skewness of {}"}
_LAB_PLANES = {"lab_l": "lightness (CIE L*)", "lab_a": "redness (CIE a*)", "lab_b": "yellowness (CIE b*)"}
_OF_HUE = {
    "hue": Meaning("mean hue in degrees (about 40 is red, 100 yellow, 135 green and −55 blue)"),
    "chroma": Meaning("chroma of the mean colour", "a vivid colour"),
    "colour_spread": Meaning("standard deviation of the colour, lightness aside"),
}


def channel_moments(batch: Batch, band: str) -> np.ndarray:
    """A colour's moments, whatever is done to the lighting. A grey picture has three equal colours."""
    values = np.where(batch.valid, rescale(*band_of(batch.stack, band)), np.nan).reshape(batch.size, -1)
    return first_order_kernel(values, batch.flat_levels, batch.n_levels, logs_for(batch.height * batch.width))[:, :3]


def plane_moments(batch: Batch, derive: Any, *arguments: Any) -> np.ndarray:
    """The moments of each plane that is derived from the bands, in its own units."""
    planes = derive(batch.stack, *arguments).reshape(-1, batch.size, batch.height * batch.width)
    if not batch.is_whole:
        planes = np.where(batch.valid.reshape(batch.size, -1), planes, np.float32(np.nan))
    return np.hstack(list(map(moments_kernel, planes)))


def hue(batch: Batch) -> np.ndarray:
    """The angle, in degrees, and the length of the mean (a*, b*), and the spread around it."""
    found = batch.run((plane_moments, colour_spaces.lab, RGB))
    a, b = found[:, [3, 6]].T
    spread = np.hypot(found[:, 4], found[:, 7])
    return np.column_stack([np.degrees(np.arctan2(b, a)), np.hypot(a, b), spread])


def _moment_meanings(planes: dict[str, str]) -> dict[str, Meaning]:
    return {
        f"{name}_{moment}": Meaning(_MOMENT_TITLES[moment].format(words))
        for (name, words), moment in product(planes.items(), MOMENTS)
    }


def _of_colour(meanings: dict[str, Meaning], step: tuple[Any, ...], cost: float) -> Iterator[Feature]:
    return (replace(feature, is_of_colour=True) for feature in columns(meanings, step, cost))


def rgb_features() -> Iterator[Feature]:
    for band in RGB:
        yield from _of_colour(_moment_meanings({band: f"{band} intensity"}), (channel_moments, band), cost=1.5)


def lab_features() -> Iterator[Feature]:
    yield from _of_colour(_moment_meanings(_LAB_PLANES), (plane_moments, colour_spaces.lab, RGB), cost=8.0)
    yield from _of_colour(_OF_HUE, (hue,), cost=8.0)


def normalised_difference_features(one: str, other: str) -> Iterator[Feature]:
    meanings = _moment_meanings({f"nd_{one}_{other}": f"normalised difference of {one} and {other}"})
    return _of_colour(meanings, (plane_moments, colour_spaces.normalised_difference, one, other), cost=2.0)
